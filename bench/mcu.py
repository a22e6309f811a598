"""Instructions, flash and stack of `predict` on each emulated core, beside the best peers.

The peers' figures are recorded, not run again: counts repeat exactly, and CMSIS-NN is in no
package registry. They were taken in January 2027 with the same QEMU, as the worst of 200 rows.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import Word, print_table, shared, trigsmith

CORES = ("cortex-m4", "cortex-m0", "riscv32")
# The best peer on the Cortex-M4F and on the Cortex-M0: instructions / flash.
PEERS = {
    "magic_xgb_100x4": ("m2cgen 2,248 / 47 kB", "tl2cgen 16,087 / 34 kB"),
    "magic_lgb_300x31": ("m2cgen 8,747 / 312 kB", ""),
    "magic_mlp_64_32_32": ("CMSIS-NN 8,876 / 6.6 kB", "CMSIS-NN 35,781 / 6.3 kB"),
    "higgs_mlp_12_10": ("CMSIS-NN 750 / 2.7 kB", ""),
}
# Other people's models. Their rows are in the file of expected outputs.
OTHERS = (
    "onnx_conv2d_pool_keras.onnx",
    "onnx_jet_dense_keras.onnx",
    "onnx_cms_track_quality_gbdt.onnx",
)


def cases() -> Iterator[tuple[Path, list[Word], list[Word]]]:
    """Each model, with the options that give its rows to `compile` and to `verify`."""
    for model in sorted(shared("models").iterdir()):
        data = model.name.split("_")[0]
        train, test = (shared(f"data/{data}_{part}.csv") for part in ("train", "test"))
        yield model, ["--data", train, "--label", "target"], ["--data", test, "--label", "target"]
    for name in OTHERS:
        model = shared(f"wild/{name}")
        rows: list[Word] = ["--data", model.with_suffix(".expected.csv"), "--exclude", "out*"]
        yield model, rows, rows


def measure(model: Path, train: list[Word], test: list[Word], goal: str) -> list[str]:
    """Per core: instructions / flash / stack. `verify` fails unless all events take as many."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "out")
        trigsmith("compile", model, *train, "--for", "mcu", "--optimize", goal, "-o", folder)
        run = trigsmith(
            "verify", folder, *test, "--on", ",".join(CORES), "--simulate", 200, "--json"
        )
    targets = json.loads(run.output)["targets"]
    layout = "{instructions_max:,} / {flash_bytes:,} / {stack_bytes:,}"
    return [layout.format(**targets[core]) for core in CORES]


def main() -> None:
    """Measures the models whose names hold any of the arguments, or else all."""
    rows = (
        [model.stem, goal, *measure(model, train, test, goal), *PEERS.get(model.stem, ("", ""))]
        for model, train, test in cases()
        if any(word in model.name for word in sys.argv[1:] or [""])
        for goal in ("speed", "size")
    )
    print("Instructions (not cycles) / bytes of flash / bytes of stack\n")
    print_table(["model", "optimize", *CORES, "best peer, M4F", "best peer, M0"], rows)


if __name__ == "__main__":
    main()
