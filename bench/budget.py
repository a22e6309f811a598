"""Quality against LUTs, on magic beside HGQ2, and on other tasks beside our own `--tolerance`.

Arguments: `magic` or `tasks`; both by default.
"""

import io
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

from common import print_table, shared, trigsmith

# HGQ2 0.2's table layers on magic, through alkaid: LUTs, and the test AUC that we must reach there.
PEER = {543: 0.917, 659: 0.922, 1250: 0.928}
KINDS = ["mlp", "bdt"]
# The reference model of each data set, and the tolerances that it is shrunk to.
TASKS = {
    "higgs": ("higgs_xgb_100x4.json", [0.2, 0.1, 0.058]),
    "digits": ("digits_xgb_20x3.json", [0.3, 0.17, 0.1]),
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


def trained(kind: str, name: str, luts: int, seed: int, folder: Path) -> str:
    """The sites of primitives, the figure of the verified Verilog, and the time to train."""
    model, design = folder / "m.json", folder / "design"
    run = trigsmith(
        "train",
        kind,
        *events(name),
        "--luts",
        luts,
        "--seed",
        seed,
        "--json",
        "--primitives",
        "-o",
        model,
        "--hold-out=0",
    )
    size = json.loads(run.output)["size"]
    trigsmith("compile", model, *events(name), "--emit", "verilog", "--primitives", "-o", design)
    trigsmith("verify", design, "--on", "verilog")
    return f"{figure(design, name)} in {size['luts']:,} ({run.seconds:.0f} s)"


def magic(folder: Path) -> Iterator[list[object]]:
    for luts, auc in PEER.items():
        networks = [trained("mlp", "magic", luts, seed, folder) for seed in range(3)]
        yield [luts, auc, "; ".join(networks), trained("bdt", "magic", luts, 0, folder)]
        yield [luts // 2, auc, *(trained(kind, "magic", luts // 2, 0, folder) for kind in KINDS)]


def tasks(folder: Path) -> Iterator[list[object]]:
    for name, (model, tolerances) in TASKS.items():
        for tolerance in tolerances:
            design = folder / "shrunk"
            settings = ["--tolerance", str(tolerance), "--emit", "verilog", "-o", str(design)]
            trigsmith(
                "compile", shared(f"models/{model}"), *events(name), *settings, "--primitives"
            )
            luts = json.loads(trigsmith("synth", design, "--area-only", "--json").output)["sites"]
            shrunk = f"{figure(design, name)} in {luts:,} (T = {tolerance})"
            yield [name, shrunk, *(trained(kind, name, luts, 0, folder) for kind in KINDS)]


def main() -> None:
    parts, ways = sys.argv[1:] or ["magic", "tasks"], [f"`{kind} --luts`" for kind in KINDS]
    with tempfile.TemporaryDirectory() as scratch:
        if "magic" in parts:
            print_table(["budget", "AUC to reach", *ways], magic(Path(scratch)))
        if "tasks" in parts:
            print_table(["data", "`compile --tolerance`", *ways], tasks(Path(scratch)))


if __name__ == "__main__":
    main()
