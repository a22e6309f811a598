"""Times `report` on ten million events, beside XGBoost's predict and scikit-learn's roc_curve."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from reading import ROWS, event_file

from common import Word, print_table, run, shared, trigsmith

MODEL = shared("models/magic_xgb_100x4.json")

# Its imports and its reading of the file are not timed.
PEER = """
import sys, time, numpy, pandas, xgboost
from sklearn.metrics import auc, roc_curve
frame = pandas.read_parquet(sys.argv[2])
truth = frame.pop("target").to_numpy()
booster, rows = xgboost.Booster(model_file=sys.argv[1]), numpy.ascontiguousarray(frame)
times = []
for _ in range(3):
    start = time.perf_counter()
    scores = booster.inplace_predict(rows, predict_type="margin", validate_features=False)
    background, signal, _ = roc_curve(truth, scores)
    times.append(time.perf_counter() - start)
print(min(times), auc(background, signal))
"""


def measure(scratch: Path) -> Iterator[list[str]]:
    events, folder = event_file("parquet"), scratch / "design"
    sample: list[Word] = ["--data", shared("data/magic_train.csv")]
    trigsmith("compile", MODEL, *sample, "--label", "target", "--emit", "rust", "-o", folder)
    peer = run(sys.executable, "-c", PEER, MODEL, events)
    seconds, auc = map(float, peer.output.split())
    name = "XGBoost and `roc_curve`"
    yield [name, f"{ROWS:,}", f"{seconds:.2f} s", "", f"{peer.peak_mb:.0f} MB", f"{auc:.6f}"]
    for name, model, copies in [("float", MODEL, 1), ("folder", folder, 1), ("folder", folder, 10)]:
        options = [f"--data={events}"] * copies + ["--label=target", "--rate=5kHz", "--json"]
        line: list[Word] = ["report", model, *options, "-o", scratch / "page.html"]
        runs = [trigsmith(*line) for _ in range(3 if copies == 1 else 1)]
        ours = min(runs, key=lambda done: done.seconds)
        yield [
            f"`report`, {name}",
            f"{ROWS * copies:,}",
            f"{ours.seconds:.2f} s",
            f"{seconds * copies / ours.seconds:.1f}x",
            f"{ours.peak_mb:.0f} MB",
            f"{json.loads(ours.output)['auc']:.6f}",
        ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch_name:
        header = ["job", "rows", "time", "speed-up", "peak memory", "AUC"]
        print_table(header, measure(Path(scratch_name)))
