"""Sites for a given model at the peers' score error, and the plot of sites against that error.

usage: cargo xtask bench area [table] [own] [plot]
"""

import json
import math
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common import CHECKOUT, Word, print_table, shared, trigsmith

# Model, score error, and the sites of TreeLUT and of the best peer. Yosys 0.69 repeats its counts
# exactly, so the peers are not run again. For the networks that is alkaid 0.8.2, in unpaired LUTs.
PEERS: list[tuple[str, float, list[int | None]]] = [
    ("magic_xgb_20x3.json", 0.102, [248, 248]),
    ("magic_xgb_100x4.json", 0.063, [2112, 1690]),
    ("higgs_xgb_100x4.json", 0.058, [2296, 1650]),
    ("digits_xgb_20x3.json", 0.170, [734, 610]),
    ("higgs_mlp_12_10.onnx", 0.125, [None, 2015]),
    ("magic_mlp_64_32_32.onnx", 0.174, [None, 32946]),
]
# Models that play no part in choosing the optimiser's settings: data, training options, error.
OWN = [
    ("higgs", "bdt --trees 25 --depth 4", 0.06),
    ("magic", "forest --trees 6 --depth 6", 0.1),
]
PLOTTED = PEERS[1]
PLOTTED_TOLERANCES = [0.02, 0.04, 0.063, 0.1, 0.2]


@dataclass
class Design:
    """A compiled model."""

    folder: Path
    seconds: float
    test_error: float
    estimate: int
    clocks: int

    def synthesised(self) -> tuple[int, int]:
        """Its sites and levels of logic in Yosys."""
        area = json.loads(trigsmith("synth", self.folder, "--area-only", "--json").output)
        return area["sites"], area["levels"]


def events(data: str, part: str) -> list[Word]:
    return ["--data", shared(f"data/{data}_{part}.csv"), "--label", "target"]


def test_scores(model: Path, data: str) -> np.ndarray:
    lines = trigsmith("predict", model, *events(data, "test"), "--raw").output.splitlines()
    return np.loadtxt(lines[1:], delimiter=",", ndmin=2)


def build(model: Path, data: str, tolerance: float | None, scratch: Path) -> Design:
    folder = scratch / f"{model.stem}-{tolerance}"
    options: list[Word] = ["--tolerance", tolerance] if tolerance else []
    run = trigsmith(
        "compile", model, *events(data, "train"), *options, "--primitives", "-o", folder
    )
    exact, fixed = test_scores(model, data), test_scores(folder, data)
    error = math.sqrt(((fixed - exact) ** 2).sum() / ((exact - exact.mean(axis=0)) ** 2).sum())
    manifest = json.loads((folder / "manifest.json").read_text())
    estimate, clocks = manifest["estimate"]["sites"], manifest["latency_cycles"]
    return Design(folder, run.seconds, error, estimate, clocks)


def beside_peers(scratch: Path) -> Iterator[list[object]]:
    for name, tolerance, peers in PEERS:
        design = build(shared(f"models/{name}"), name.split("_")[0], tolerance, scratch)
        luts, levels = design.synthesised()
        best = min(count for count in peers if count)
        yield [
            Path(name).stem,
            tolerance,
            f"{design.test_error:.3f}",
            *(count or "" for count in peers),
            luts,
            f"{best / luts:.1f}x",
            (design.clocks + 1) * levels,
            f"{design.seconds:.1f}",
        ]


def own_models(scratch: Path) -> Iterator[list[object]]:
    for data, training, tolerance in OWN:
        model = scratch / f"{data}.json"
        trigsmith("train", *training.split(), *events(data, "train"), "-o", model)
        default, shrunk = (build(model, data, wanted, scratch) for wanted in (None, tolerance))
        before, after = default.synthesised()[0], shrunk.synthesised()[0]
        error = f"{shrunk.test_error:.3f}"
        yield [f"{data}, `{training}`", tolerance, error, before, after, f"{before / after:.1f}x"]


def place(error: float, luts: float) -> tuple[int, int]:
    """A point of the plot. Both axes are logarithmic."""
    return round(70 + 290 * math.log10(error / 0.003)), round(330 - 140 * math.log10(luts / 100))


def plot(ours: list[tuple[float, int]]) -> str:
    name, error, peers = PLOTTED
    parts = ['<rect width="660" height="380" fill="white"/>']

    def text(x: int, y: int, words: object, style: str = 'text-anchor="middle"') -> None:
        parts.append(f'<text x="{x}" y="{y}" {style}>{words}</text>')

    for tick in (0.005, 0.01, 0.02, 0.05, 0.1, 0.2):
        x = place(tick, 100)[0]
        parts.append(f'<path d="M{x} 40V330" stroke="#ddd"/>')
        text(x, 348, tick)
    for count in (100, 300, 1000, 3000, 10000):
        y = place(1, count)[1]
        parts.append(f'<path d="M70 {y}H640" stroke="#ddd"/>')
        text(62, y + 4, f"{count:,}", 'text-anchor="end"')
    text(355, 24, f"Sites against score error, {Path(name).stem}")
    text(355, 370, "score error on the test events")
    points = [place(*point) for point in ours]
    line = " ".join(f"{x},{y}" for x, y in points)
    parts.append(f'<polyline points="{line}" fill="none" stroke="#1565c0" stroke-width="2"/>')
    parts += [f'<circle cx="{x}" cy="{y}" r="4" fill="#1565c0"/>' for x, y in points]
    text(
        points[2][0],
        points[2][1] + 28,
        "trigsmith",
        'fill="#1565c0" text-anchor="end"',
    )
    for peer, luts, drop in zip(("TreeLUT", "best peer"), peers, (-2, 12), strict=True):
        x, y = place(error, luts or 1)
        parts.append(f'<circle cx="{x}" cy="{y}" r="4" fill="#b45309"/>')
        text(x + 10, y + drop, peer, 'fill="#b45309"')
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 660 380"'
    return "\n".join([f'{head} font-family="sans-serif" font-size="13">', *parts, "</svg>\n"])


def main() -> None:
    parts = sys.argv[1:] or ["table", "own", "plot"]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        common = ["model", "tolerance", "test error"]
        if "table" in parts:
            tools = ["TreeLUT", "best peer", "trigsmith"]
            print_table([*common, *tools, "gain", "depth", "seconds"], beside_peers(scratch))
        if "own" in parts:
            print_table([*common, "default sites", "sites", "gain"], own_models(scratch))
        if "plot" in parts:
            model = shared(f"models/{PLOTTED[0]}")
            designs = [build(model, "magic", t, scratch) for t in (None, *PLOTTED_TOLERANCES)]
            points = [(design.test_error, design.estimate) for design in designs]
            print_table(["test error", "sites"], ([f"{e:.3f}", n] for e, n in points))
            (CHECKOUT / "docs" / "luts-against-error.svg").write_text(plot(points))


if __name__ == "__main__":
    main()
