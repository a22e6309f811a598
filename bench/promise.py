"""How often a design misses promise 2 on fresh rows, over kinds of feature and small samples.

usage: cargo xtask bench promise [RUNS]

Each run calibrates on a new seeded sample. NumPy then measures the rules for rows on 20,000 fresh
ones, with no allowance for sampling, and `verify` measures the probes.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from common import TRIGSMITH, Word, print_table, trigsmith

Draw = Callable[[np.random.Generator, np.ndarray], np.ndarray]

# How two of five features are drawn, given which events are signal. The others are Gaussian.
FEATURES: dict[str, Draw] = {
    "Gaussian": lambda random, y: random.normal(0.7 * y, 1 + 0.3 * y),
    "Pareto": lambda random, y: 20 * (1 + random.pareto(np.where(y, 2, 3))),
    "twelve decades": lambda random, y: 10 ** (12 * random.beta(1 + 0.5 * y, 1) - 6),
    "sparse": lambda random, y: (
        random.exponential(10 + 10 * y) * (random.random(len(y)) < np.where(y, 0.05, 0.01))
    ),
    "counts": lambda random, y: random.poisson(2 + 1.5 * y).astype(float),
}
MODELS = {"trees": "bdt --trees 30 --depth 3", "network": "mlp --hidden 12,8"}
TOLERANCES = [0.01, 0.06]
SAMPLES = [300, 2000]
FRESH = 20_000


def write_events(path: Path, random: np.random.Generator, draw: Draw, rows: int) -> list[Word]:
    y = random.integers(0, 2, rows)
    columns = [draw(random, y), draw(random, y), *random.normal(0.5 * y, 1, (3, rows)), y]
    table = np.stack(columns, axis=1).astype(np.float32)
    np.savetxt(path, table, "%.9g", ",", header="a,b,c,d,e,y", comments="")
    return ["--data", path, "--label", "y"]


def scores(model: Path, events: list[Word]) -> np.ndarray:
    return np.loadtxt(trigsmith("predict", model, *events, "--raw").output.splitlines()[1:])


def tolerance_needed(exact: np.ndarray, fixed: np.ndarray) -> float:
    """By the rules for one output without weights: overall, tails and bulk."""
    order, tail, edge = np.argsort(exact), len(exact) // 100, len(exact) // 20

    def error(rows: np.ndarray, spread: float) -> float:
        return float(np.sqrt(np.mean((fixed - exact)[rows] ** 2)) / spread)

    bulk, spread = order[edge:-edge], exact.std()
    tails = max(error(order[:tail], spread), error(order[-tail:], spread))
    return max(error(order, spread), tails / 3, error(bulk, exact[bulk].std()) / 2)


def probes_need(folder: Path, events: list[Word]) -> float:
    """The same for probes. Only the figures are wanted, so no back end is asked to run."""
    command = list(map(str, (TRIGSMITH, "verify", folder, *events, "--json", "--on", "hls")))
    rules = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["rules"]
    return float(max(rules["probes"] / 4, rules["probe_bias"] or 0))


def sweep(scratch: Path, runs: int) -> Iterator[list[object]]:
    model, folder, missed = scratch / "model.json", scratch / "design", []
    for seed, (feature, draw) in enumerate(FEATURES.items()):
        random = np.random.default_rng(seed)
        for kind, training in MODELS.items():
            events = write_events(scratch / "train.csv", random, draw, FRESH)
            trigsmith("train", *training.split(), *events, "--hold-out", 0, "-o", model)
            fresh = write_events(scratch / "fresh.csv", random, draw, FRESH)
            exact, cells = scores(model, fresh), []
            for tolerance, rows in ((t, rows) for t in TOLERANCES for rows in SAMPLES):
                options: list[Word] = ["--tolerance", tolerance] if tolerance > 0.01 else []
                shares = []
                for _ in range(runs):
                    events = write_events(scratch / "sample.csv", random, draw, rows)
                    trigsmith("compile", model, *events, *options, "--emit", "rust", "-o", folder)
                    on_rows = tolerance_needed(exact, scores(folder, fresh))
                    shares.append(max(on_rows, probes_need(folder, fresh)) / tolerance)
                missed += [share > 1 for share in shares]
                cells.append(f"{sum(missed[-runs:])} ({max(shares):.2f})")
            yield [feature, kind, *cells]
    yield ["all", f"{sum(missed)} of {len(missed)} runs", "", "", "", ""]


def main() -> None:
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    columns = [f"T = {tolerance}, {rows} rows" for tolerance in TOLERANCES for rows in SAMPLES]
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["features", "model", *columns], sweep(Path(scratch), runs))


if __name__ == "__main__":
    main()
