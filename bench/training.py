"""Fitting and float prediction beside LightGBM, XGBoost and scikit-learn.

Arguments pick tables (boosting, huge, magic, higgs, vbf, small, large) and cases. Times are of
the library calls on events in memory (ours the best of three, if short); memory is the peak of the
whole command. Data and the peers' results are kept in target/bench/training: delete that folder to
run the peers again.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from common import CHECKOUT, print_table, run, shared, trigsmith

KEPT = CHECKOUT / "target" / "bench" / "training"
STOPWATCH = CHECKOUT / "target" / "release" / "examples" / "stopwatch"
BDT = "bdt --trees 100 --depth 4 --learning-rate 0.1"
METHODS = {
    "tree": "tree",
    "deep tree": "tree --depth 1000",
    "bagging": "bagging",
    "forest": "forest",
    "deep forest": "forest --depth 1000",
    "adaboost": "adaboost",
    "qda": "qda",
    "fisher": "qda --shared-covariance",
    "knn": "knn",
}
OURS = METHODS | {
    "lightgbm": BDT,
    "xgboost": BDT,
    "adaboost 800x3": "adaboost --trees 800 --depth 3",
}
# At 500,000 rows this takes scikit-learn minutes; name it as a case to run it.
SLOW = {"deep forest"}

Files = tuple[Path, Path]
Figures = dict[str, float]


def synthetic(rows: int, features: int, seed: int) -> Path:
    """Correlated, partly skewed features, and a noisy label that depends on their products."""
    path = KEPT / f"synthetic-{rows}x{features}-{seed}.npz"
    if not path.exists():
        random = np.random.default_rng(seed)
        x = random.standard_normal((rows, features), dtype=np.float32)
        x[:, 1:] += 0.5 * x[:, :-1]
        terms = (np.sin(x[:, i]) * (1 + x[:, i - 3]) / (1 + i / 4) for i in range(features))
        y = sum(terms) + random.logistic(size=rows) > 0
        x[:, ::3] = 30 * np.exp(x[:, ::3] / 2)
        np.savez(path, x=x, y=y.astype(np.int8))
    return path


def made(rows: int, features: int, test_rows: int) -> Files:
    return synthetic(rows, features, 1), synthetic(test_rows, features, 2)


def public(name: str, features: tuple[str, ...] = ()) -> Files:
    def convert(half: str) -> Path:
        path = KEPT / f"{'-'.join((name, *features))}-{half}.npz"
        if not path.exists():
            table = np.genfromtxt(shared(f"data/{name}_{half}.csv"), delimiter=",", names=True)
            names = features or (table.dtype.names or ())[:-1]
            np.savez(path, x=np.stack([table[name] for name in names], 1), y=table["target"])
        return path

    return convert("train"), convert("test")


def peer(case: str, files: Files, threads: int) -> Figures:
    path = KEPT / f"{case}-{files[0].stem}-{threads}.json"
    if not path.exists():
        script = CHECKOUT / "bench" / "peers" / "fit.py"
        done = run(sys.executable, script, case, *files, threads, threads=threads)
        path.write_text(json.dumps(json.loads(done.output) | {"mb": done.peak_mb}))
    return dict(json.loads(path.read_text()))


def ours(case: str, files: Files, threads: int) -> Figures:
    options: list[str | Path] = [*OURS[case].split(), "--data", files[0], "--label", "y"]
    options += ["--hold-out", "0"]
    runs: list[Figures] = []
    while len(runs) < 3 and sum(each["fit"] + each["predict"] for each in runs) < 1:
        timed = run(STOPWATCH, *options, "--test", files[1], threads=threads)
        runs.append(json.loads(timed.output))
    whole = trigsmith("train", *options, "-o", KEPT / "model.json", threads=threads)
    return {key: min(each[key] for each in runs) for key in runs[0]} | {"mb": whole.peak_mb}


def row(label: str, case: str, files: Files, threads: int) -> list[str]:
    theirs, mine = peer(case, files, threads), ours(case, files, threads)
    times = [
        f"{mine[job] * 1e3:,.1f} / {theirs[job] * 1e3:,.1f} ({theirs[job] / mine[job]:.1f}x)"
        for job in ("fit", "predict")
    ]
    auc, memory = (
        f"{mine['auc']:.4f} / {theirs['auc']:.4f}",
        f"{mine['mb']:.0f} / {theirs['mb']:.0f}",
    )
    return [label, case, auc, *times, memory]


def cases(table: str, named: list[str]) -> Iterator[tuple[str, str, Files, int]]:
    """A table's rows: the data's name, the case, the files and the number of threads."""
    if table == "boosting":
        sets = {"magic": public("magic"), "higgs": public("higgs")}
        sets |= {"100 x 8": made(100, 8, 100), "1,000,000 x 28": made(10**6, 28, 10**6)}
        for label, files in sets.items():
            for case in named or ["lightgbm", "xgboost"]:
                yield label, case, files, os.cpu_count() or 1
    elif table == "huge":
        yield "10,000,000 x 8", "lightgbm", made(10**7, 8, 10**6), os.cpu_count() or 1
    elif table == "vbf":
        yield "higgs, 2 features", "adaboost 800x3", public("higgs", ("detajj", "massjj")), 1
    elif table in ("small", "large"):
        rows = 10_000 if table == "small" else 500_000
        for case in named or [case for case in METHODS if table == "small" or case not in SLOW]:
            yield f"{rows:,} x 8", case, made(rows, 8, min(rows, 50_000)), 1
    else:
        yield from ((table, case, public(table), 1) for case in named or METHODS)


def main() -> None:
    KEPT.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cargo", "build", "-q", "--release", "--example", "stopwatch"], check=True)
    named = [word for word in sys.argv[1:] if word in OURS]
    tables = [word for word in sys.argv[1:] if word not in OURS]
    for table in tables or ["boosting", "huge", "magic", "higgs", "vbf", "small", "large"]:
        header = ["data", "case", "AUC, ours / peer", "fit, ms", "predict, ms", "peak MB"]
        print_table(header, (row(*case) for case in cases(table, named)))


if __name__ == "__main__":
    main()
