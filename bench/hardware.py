"""The hardware back end on models that it was not tuned on.

usage: cargo xtask bench hardware [estimate] [latency] [scaling]
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from common import Word, print_table, shared, trigsmith

Rows = Iterator[list[object]]

# Data, and how the model is trained. None of these shaped the estimate.
UNSEEN = [
    ("higgs", "bdt --trees 8 --depth 4"),
    ("magic", "adaboost --trees 20 --depth 2"),
    ("digits", "tree --depth 6"),
    ("magic", "logistic"),
    ("magic", "mlp --hidden 3"),
]
FORMS = {
    "primitives": ["--primitives"],
    "portable": [],
    "Intel": ["--part", "10AX115N2F45E1SG"],
    "ECP5": ["--part", "LFE5U-85F-8BG756C"],
}
# Trees, their depth, and whether each is a chain.
SHAPES = [(1, 30, True), (50, 10, False), (500, 10, False)]


def events(data: str) -> list[Word]:
    return ["--data", shared(f"data/{data}_train.csv"), "--label", "target"]


def synthesised(folder: Path, *options: str) -> Any:
    return json.loads(trigsmith("synth", folder, "--json", *options).output)


def estimates(scratch: Path) -> Rows:
    for index, (data, method) in enumerate(UNSEEN):
        model, folder = scratch / f"unseen{index}.json", scratch / f"unseen{index}"
        trigsmith("train", *method.split(), *events(data), "-o", model)
        cells = []
        for options in FORMS.values():
            trigsmith("compile", model, *events(data), "--emit", "verilog", *options, "-o", folder)
            report = synthesised(folder, "--area-only")
            cells.append(
                f"{report['sites']} ({report['estimate']['sites'] / report['sites'] - 1:+.0%})"
            )
        yield [f"{data}, `{method}`", *cells]


def latency(scratch: Path) -> Rows:
    model, folder = shared("models/magic_xgb_100x4.json"), scratch / "latency"
    options = ["--tolerance", "0.063", "--emit", "verilog", *FORMS["ECP5"]]
    trigsmith("compile", model, *events("magic"), *options, "-o", folder)
    report = synthesised(folder)
    clock, time = report["ecp5"]["clock_mhz"], report["ecp5"]["latency_ns"]
    yield ["trigsmith", report["latency_cycles"] + 1, f"{clock:.0f}", f"{time:.1f}"]
    yield ["TreeLUT, as measured once", 3, 101, 30]


def random_tree(random: np.random.Generator, depth: int, chain: bool) -> str:
    """A tree in LightGBM's text, with 255 thresholds for each of 40 features."""
    splits = depth if chain else 2**depth - 1
    nodes = np.arange(splits)
    children = [nodes + splits + 1, nodes + 1] if chain else [2 * nodes + 1, 2 * nodes + 2]
    left, right = (np.where(child < splits, child, splits - 1 - child) for child in children)
    # Each split of a chain cuts off a sliver, so that no branch is dead.
    thresholds = nodes // 40 + 0.5 if chain else random.integers(0, 255, splits) + 0.5
    fields = {
        "split_feature": nodes % 40 if chain else random.integers(0, 40, splits),
        "threshold": thresholds,
        "decision_type": np.full(splits, 2),
        "left_child": left,
        "right_child": right,
        "leaf_value": random.normal(size=splits + 1).round(4),
    }
    lines = (f"{name}={' '.join(map(str, values))}\n" for name, values in fields.items())
    return f"num_leaves={splits + 1}\nnum_cat=0\n{''.join(lines)}shrinkage=1\n"


def scaling(scratch: Path) -> Rows:
    random = np.random.default_rng(0)
    header = (
        "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\n"
        "max_feature_idx=39\nobjective=regression\n"
        f"feature_names={' '.join(f'f{i}' for i in range(40))}\n"
        f"feature_infos={' '.join(['[0:255]'] * 40)}\n\n"
    )
    for count, depth, chain in SHAPES:
        model, folder = scratch / f"trees{count}x{depth}.txt", scratch / f"trees{count}x{depth}"
        trees = (f"Tree={i}\n{random_tree(random, depth, chain)}\n\n" for i in range(count))
        model.write_text(f"{header}{''.join(trees)}end of trees\n")
        done = trigsmith("compile", model, "--emit", "hls,verilog,vhdl", "-o", folder)
        luts = json.loads((folder / "manifest.json").read_text())["estimate"]["luts"]
        splits = count * (depth if chain else 2**depth - 1)
        shape = f"a chain of depth {depth}" if chain else f"{count} trees of depth {depth}"
        yield [shape, splits, luts, f"{done.cpu_seconds:.2f}", f"{done.peak_mb:.0f}"]


TABLES = {
    "estimate": (["sites (the estimate's error)", *FORMS], estimates),
    "latency": (["magic_xgb_100x4 on an ECP5", "clocks", "MHz", "ns"], latency),
    "scaling": (["model", "splits", "estimated LUTs", "CPU seconds", "MB"], scaling),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        for name in sys.argv[1:] or TABLES:
            columns, rows = TABLES[name]
            print_table(columns, rows(Path(directory)))
