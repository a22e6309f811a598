"""Training of linear models and networks, beside scikit-learn. `large` adds 12 million weights."""

import io
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from common import print_table, shared, trigsmith

# The data set, its features (all if none), and the hidden layers (logistic regression if none).
CASES: list[tuple[str, list[str], list[int]]] = [
    ("higgs", [], []),
    ("magic", [], []),
    ("higgs", ["detajj", "massjj"], [12, 10]),
    ("higgs", [], [12, 10]),
    ("magic", [], [64, 32]),
    ("magic", [], [100, 7, 50]),
]


def predictions(model: Path, data: Path) -> np.ndarray:
    return pd.read_csv(io.StringIO(trigsmith("predict", model, "--data", data).output)).to_numpy()


def classifiers(folder: Path) -> Iterator[list[str]]:
    for name, features, hidden in CASES:
        files = [shared(f"data/{name}_{half}.csv") for half in ("train", "test")]
        train, test = map(pd.read_csv, files)
        columns = features or list(train.columns[:-1])
        peer = (
            MLPClassifier(hidden, early_stopping=True, random_state=0)
            if hidden
            else LogisticRegression()
        )
        start = time.perf_counter()
        fitted = make_pipeline(StandardScaler(), peer).fit(train[columns], train.target)
        seconds = time.perf_counter() - start
        theirs = roc_auc_score(test.target, fitted.predict_proba(test[columns])[:, 1])

        layers = ",".join(map(str, hidden))
        kind = ["mlp", "--hidden", layers] if hidden else ["logistic"]
        data = ["--data", str(files[0]), "--label", "target", "--features", ",".join(columns)]
        run = trigsmith("train", *kind, *data, "--hold-out", 0, "-o", folder / "m.json")
        ours = roc_auc_score(test.target, predictions(folder / "m.json", files[1]))
        yield [
            f"{kind[0]} {layers}".strip() + f", {name}, {len(columns)} features",
            f"{seconds:.2f} s",
            f"{theirs:.4f}",
            f"{run.seconds:.2f} s",
            f"{ours:.4f}",
        ]


def digits(folder: Path) -> Iterator[list[str]]:
    test = shared("data/digits_test.csv")
    data = ["--data", str(shared("data/digits_train.csv")), "--label", "target"]
    for seed in range(3):
        model = folder / "m.json"
        run = trigsmith("train", "cnn", *data, "--seed", seed, "--hold-out", 0, "-o", model)
        right = predictions(model, test).argmax(axis=1) == pd.read_csv(test).target
        yield [f"cnn, digits, seed {seed}", f"{run.seconds:.1f} s", f"{right.mean():.4f}"]


def large(folder: Path) -> Iterator[list[str]]:
    """Noisy copies of ten random 28x28 images."""
    rng = np.random.default_rng(0)
    labels = rng.integers(10, size=2400)
    pixels = (40 * rng.random((10, 784))[labels] + 215 * rng.random((len(labels), 784))).round()
    table = pd.DataFrame(pixels.astype(int)).add_prefix("pixel").assign(target=labels)
    table[:2000].to_csv(folder / "train.csv", index=False)
    table[2000:].to_csv(folder / "test.csv", index=False)
    model, firmware = folder / "large.json", folder / "large"
    train, test = (["--data", str(folder / f"{half}.csv")] for half in ("train", "test"))
    settings = "--label target --hidden 2500,2000,1500,1000,500 --batch-size 128 --hold-out 0"
    steps = {
        "train 3 epochs": ["train", "mlp", *train, *settings.split(), "--epochs", "3"],
        "compile to Rust": ["compile", str(model), *train, "--emit", "rust", "-o", str(firmware)],
        "verify": ["verify", str(firmware), *test, "--on", "rust"],
    }
    steps["train 3 epochs"] += ["--print-loss", "-o", str(model)]
    for step, command in steps.items():
        run = trigsmith(*command)
        losses = [line.split(": ")[-1] for line in run.messages.splitlines() if "Epoch" in line]
        yield [step, f"{run.seconds:.1f} s", f"{run.peak_mb:.0f} MB", " ".join(losses)]


def main() -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if "large" in sys.argv:
            print_table(["784-2500-2000-1500-1000-500-10", "time", "memory", ""], large(folder))
            return
        header = ["model", "scikit-learn", "its test AUC", "trigsmith", "its test AUC"]
        print_table(header, classifiers(folder))
        print_table(["model", "trigsmith", "test accuracy"], digits(folder))


if __name__ == "__main__":
    main()
