"""Reads ten million events from each kind of file, beside the usual Python readers.

Arguments: the kinds of file to time; all of them by default.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import uproot

from common import CHECKOUT, print_table, run, shared, trigsmith

ROWS = 10_000_000
FOLDER = CHECKOUT / "target" / "bench"
READER = CHECKOUT / "target" / "release" / "examples" / "column_means"

UPROOT = (
    "from concurrent.futures import ThreadPoolExecutor as Pool; import uproot",
    "uproot.open(path, decompression_executor=Pool())['events'].arrays(library='np')",
)
PEERS = {
    "csv": {
        "pyarrow": ("import pyarrow.csv", "pyarrow.csv.read_csv(path)"),
        "pandas": ("import pandas", "pandas.read_csv(path)"),
    },
    "parquet": {
        "pyarrow": ("import pyarrow.dataset, pyarrow.parquet as pq", "pq.read_table(path)"),
        "pandas": ("import pandas, pyarrow.dataset", "pandas.read_parquet(path)"),
    },
    "ttree": {"uproot": UPROOT},
    "one-basket": {"uproot": UPROOT},
    "rntuple": {"uproot": UPROOT},
}


def events(rows: int) -> pa.Table:
    """Rows drawn from the MAGIC test set, each feature blurred by 10% so that they all differ."""
    source = pyarrow.csv.read_csv(shared("data/magic_test.csv"))
    random = np.random.default_rng(0)
    picks = random.integers(0, len(source), rows)
    columns = {name: source[name].to_numpy().astype("f4")[picks] for name in source.column_names}
    for name in source.column_names[:-1]:
        columns[name] *= 1 + 0.1 * random.standard_normal(rows, "f4")
    return pa.table(columns)


def event_file(kind: str, rows: int = ROWS) -> Path:
    """A file as its usual writer saves it by default. It is kept for later runs."""
    path = FOLDER / f"events-{rows}.{kind}"
    if path.exists():
        return path
    FOLDER.mkdir(exist_ok=True)
    table, partial = events(rows), path.with_suffix(".partial")
    if kind == "csv":
        pyarrow.csv.write_csv(table, partial)
    elif kind == "parquet":
        pyarrow.parquet.write_table(table, partial)
    else:
        step = 100_000 if kind == "ttree" else rows
        columns = {name: table[name].to_numpy() for name in table.column_names}
        first, *later = (
            {name: values[start : start + step] for name, values in columns.items()}
            for start in range(0, rows, step)
        )
        with uproot.recreate(partial) as file:
            tree = (file.mkrntuple if kind == "rntuple" else file.mktree)("events", first)
            for part in later:
                tree.extend(part)
    return partial.rename(path)


def time_python(imports: str, work: str, path: Path) -> tuple[float, float]:
    """The better of two times for `work`, once its imports are done, and the peak memory."""
    script = (
        f"import sys, time; {imports}; path = sys.argv[1]; start = time.perf_counter(); "
        f"{work}; print(time.perf_counter() - start)"
    )
    runs = [run(sys.executable, "-c", script, path) for _ in range(2)]
    return min((float(done.output), done.peak_mb) for done in runs)


def measure(kinds: list[str]) -> Iterator[list[str]]:
    for kind in kinds:
        path = event_file(kind)
        ours = min((run(READER, path) for _ in range(2)), key=lambda done: done.seconds)
        peers = {name: time_python(*peer, path) for name, peer in PEERS[kind].items()}
        model = shared("models/magic_xgb_20x3.json")
        predict = trigsmith("predict", model, "--data", path, keep_output=False)
        yield [
            kind,
            f"{ours.seconds:.2f} s, {ours.peak_mb:.0f} MB",
            "; ".join(f"{name} {s:.2f} s, {mb:.0f} MB" for name, (s, mb) in peers.items()),
            f"{min(seconds for seconds, _ in peers.values()) / ours.seconds:.1f}x",
            f"{predict.seconds:.1f} s, {predict.peak_mb:.0f} MB",
        ]


if __name__ == "__main__":
    build = ["cargo", "build", "-q", "--release", "-p", "trigsmith-data", "--examples"]
    subprocess.run(build, cwd=CHECKOUT, check=True)
    header = ["file", "reading", "peers", "against the fastest", "`predict`"]
    print_table(header, measure(sys.argv[1:] or list(PEERS)))
