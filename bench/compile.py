"""Whole commands: from a model file to its first prediction, and `predict` on few and many rows."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xgboost

from common import print_table, shared, trigsmith

FEATURES = 16


def first_predictions(scratch: Path) -> Iterator[list[str]]:
    for model in sorted(shared("models").iterdir()):
        data = model.name.split("_")[0]
        train, test = (shared(f"data/{data}_{part}.csv") for part in ("train", "test"))
        out = scratch / model.stem
        compiled = trigsmith("compile", model, "--data", train, "--label", "target", "-o", out)
        predicted = trigsmith("predict", out, "--data", test, "--label", "target")
        yield [model.stem, f"{compiled.seconds:.2f}", f"{predicted.seconds:.3f}"]


def events(rows: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return np.exp(rng.standard_normal((rows, FEATURES), dtype=np.float32))


def write(rows: np.ndarray, path: Path) -> Path:
    pq.write_table(pa.table({f"c{i}": rows[:, i] for i in range(FEATURES)}), path)
    return path


def scaling(scratch: Path) -> Iterator[list[str]]:
    """A model and events that nothing was tuned on: 200 trees of depth 6, long-tailed features."""
    train = events(30_000, 0)
    noise = np.random.default_rng(1).standard_normal(len(train))
    label = np.sin(train[:, :8]).sum(1) + np.log(train[:, 8] * train[:, 9]) + noise > 4
    booster = xgboost.train(
        {"max_depth": 6, "eta": 0.1, "objective": "binary:logistic"},
        xgboost.DMatrix(train, label),
        200,
    )
    model, out = scratch / "fresh.json", scratch / "fresh"
    booster.save_model(model)
    trigsmith("compile", model, "--data", write(train, scratch / "train.parquet"), "-o", out)
    for rows in (100, 1_000_000, 10_000_000):
        path = write(events(rows, 2), scratch / "events.parquet")
        run = trigsmith("predict", out, "--data", path, keep_output=False)
        yield [f"{rows:,}", f"{run.seconds:.3f}", f"{run.peak_mb:.0f}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        header = ["model", "compile, all languages (s)", "predict the test file (s)"]
        print_table(header, first_predictions(Path(scratch)))
        print_table(["rows", "predict (s)", "peak MB"], scaling(Path(scratch)))


if __name__ == "__main__":
    main()
