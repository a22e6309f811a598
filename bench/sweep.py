"""Every command and every Python call, for each kind of model, on few events and on many.

The events are made here, and nothing was tuned on them. Arguments: the kinds; all by default.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from common import Run, Word, print_table, run, trigsmith

SIZES = [100, 100_000, 1_000_000]
FEATURES = 16
KINDS = {
    "bdt": {},
    "adaboost": {},
    "forest": {},
    "bagging": {},
    "tree": {},
    "qda": {},
    "logistic": {},
    "linear": {},
    "mlp": {"epochs": "10"},
    "cnn": {"epochs": "2", "image": "4x4"},
}
COMMANDS = ["train", "compile", "predict MODEL", "predict DIR", "verify", "report"]
CALLS = ["train", "compile", "float predict", "fixed predict", "verify", "report"]

# Its imports and its reading of the file are not timed.
SESSION = """
import json, sys, time, numpy, pandas, trigsmith
frame = pandas.read_parquet(sys.argv[1])
label, rows = frame.pop("target").to_numpy(), numpy.ascontiguousarray(frame)
def timed(call, *arguments, **options):
    start = time.perf_counter()
    result = call(*arguments, **options)
    print(time.perf_counter() - start)
    return result
model = timed(trigsmith.train, sys.argv[2], frame, label=label, **json.loads(sys.argv[3]))
fixed = timed(trigsmith.compile, model, frame)
timed(model.predict, rows)
timed(fixed.predict, rows)
assert timed(fixed.verify, frame, on="rust")
timed(fixed.report, frame, label=label, rate="400kHz")
"""


def write_events(rows: int, path: Path) -> Path:
    """Two classes of correlated, skewed features."""
    mixing = np.random.default_rng(0).normal(size=(FEATURES, FEATURES)) / 8 + np.eye(FEATURES)
    random = np.random.default_rng(rows)
    hidden = random.normal(size=(rows, FEATURES))
    score = hidden[:, :6].sum(1) / 2 + hidden[:, 6] * hidden[:, 7] + np.cos(2 * hidden[:, 8])
    features = np.sinh(hidden @ mixing / 2 + 0.5).astype("f4")
    columns = {f"c{at}": features[:, at] for at in range(FEATURES)}
    pq.write_table(pa.table(columns | {"target": score > random.logistic(size=rows)}), path)
    return path


def seconds(value: float) -> str:
    return f"{value:.3f}" if value < 0.1 else f"{value:.2f}" if value < 10 else f"{value:.0f}"


def cell(done: Run) -> str:
    return f"{seconds(done.seconds)} / {done.peak_mb:.0f}"


def commands(kind: str, file: Path) -> list[str]:
    model, folder = file.with_name(f"{kind}.json"), file.with_name(kind)
    events: list[Word] = ["--data", file, "--label", "target"]
    options = [f"--{name}={value}" for name, value in KINDS[kind].items()]
    lines: list[list[Word]] = [
        ["train", kind, *options, "-o", model],
        ["compile", model, "-o", folder],
        ["predict", model],
        ["predict", folder],
        ["verify", folder, "--on", "rust"],
        ["report", folder, "--rate", "400kHz", "-o", file.with_name("page.html")],
    ]
    return [cell(trigsmith(*line, *events, keep_output=False)) for line in lines]


def calls(kind: str, file: Path) -> list[str]:
    done = run(sys.executable, "-c", SESSION, file, kind, json.dumps(KINDS[kind]))
    return [*(seconds(float(line)) for line in done.output.split()), f"{done.peak_mb:.0f}"]


def others(folder: Path) -> Iterator[list[str]]:
    """The commands whose time does not depend on the events."""
    lines: list[list[Word]] = [
        ["inspect", folder],
        ["emulator", folder, "-o", folder.with_suffix(".so")],
        ["patterns", "write", folder, "-o", folder.with_suffix(".patterns")],
        ["c-library", folder, "--on", "cortex-m4", "-o", folder.with_suffix(".library")],
    ]
    yield [folder.name, *(cell(trigsmith(*line)) for line in lines)]


def main() -> None:
    kinds = sys.argv[1:] or list(KINDS)
    with tempfile.TemporaryDirectory() as name:
        files = {rows: write_events(rows, Path(name, f"{rows}.parquet")) for rows in SIZES}
        jobs = [(kind, f"{rows:,}", file) for kind in kinds for rows, file in files.items()]
        timed = ([kind, rows, *commands(kind, file)] for kind, rows, file in jobs)
        print_table(["kind", "rows", *COMMANDS], timed)
        header = ["kind", "inspect", "emulator", "patterns write", "c-library"]
        print_table(header, (row for kind in kinds for row in others(Path(name, kind))))
        timed = ([kind, rows, *calls(kind, file)] for kind, rows, file in jobs)
        print_table(["kind", "rows", *CALLS, "peak MB"], timed)


if __name__ == "__main__":
    main()
