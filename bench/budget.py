"""Quality against LUTs. `tasks` compares the ways to a small design on further data sets."""

import io
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from common import print_table, shared, trigsmith
from sklearn.metrics import roc_auc_score

# HGQ2 0.2's table layers on magic, through alkaid: LUTs, and the test AUC that we must reach there.
PEER = {543: 0.917, 659: 0.922, 1250: 0.928}
# The reference model of each data set, and the tolerances that it is shrunk to.
TASKS = {
    "higgs": ("higgs_xgb_100x4.json", [0.2, 0.1]),
    "digits": ("digits_xgb_20x3.json", [0.3, 0.17]),
}


def figure(design: Path, name: str) -> str:
    """The test AUC, or the accuracy where there are more than two classes."""
    test = shared(f"data/{name}_test.csv")
    printed = trigsmith("predict", design, "--data", test, "--label", "target", "--raw").output
    scores, labels = pd.read_csv(io.StringIO(printed)).to_numpy(), pd.read_csv(test).target
    if scores.shape[1] == 1:
        return f"{roc_auc_score(labels, scores):.4f}"
    return f"{(scores.argmax(axis=1) == labels).mean():.4f}"


def events(name: str) -> list[str]:
    return ["--data", str(shared(f"data/{name}_train.csv")), "--label", "target"]


def trained(name: str, luts: int, seed: int, folder: Path) -> list[object]:
    """Yosys's count, the figure of the verified Verilog, and the time to train."""
    model, design = folder / "m.json", folder / "design"
    run = trigsmith(
        "train", "mlp", *events(name), "--luts", luts, "--seed", seed, "--json", "-o", model
    )
    size = json.loads(run.output)["size"]
    if not size["counted"]:
        sys.exit("this benchmark needs Yosys: run `cargo xtask setup`")
    trigsmith("compile", model, *events(name), "--emit", "verilog", "-o", design)
    trigsmith("verify", design, "--on", "verilog")
    return [size["luts"], figure(design, name), f"{run.cpu_seconds:.0f} s"]


def magic(folder: Path) -> Iterator[list[object]]:
    for luts, auc in PEER.items():
        for budget in luts, luts // 2:
            for seed in range(3):
                yield [auc, luts, budget, seed, *trained("magic", budget, seed, folder)]


def tasks(folder: Path) -> Iterator[list[object]]:
    for name, (model, tolerances) in TASKS.items():
        for tolerance in tolerances:
            design = folder / "shrunk"
            settings = ["--tolerance", str(tolerance), "--emit", "verilog", "-o", str(design)]
            trigsmith("compile", shared(f"models/{model}"), *events(name), *settings)
            area = json.loads(trigsmith("synth", design, "--area-only", "--json").output)
            yield [name, f"--tolerance {tolerance}", area["luts"], figure(design, name), ""]
            yield [name, "mlp --luts", *trained(name, area["luts"], 0, folder)]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if "tasks" in sys.argv:
            print_table(["data", "way", "LUTs", "test figure", "CPU time"], tasks(Path(scratch)))
        else:
            header = [
                "AUC to reach",
                "HGQ2's LUTs",
                "budget",
                "seed",
                "LUTs",
                "test AUC",
                "CPU time",
            ]
            print_table(header, magic(Path(scratch)))


if __name__ == "__main__":
    main()
