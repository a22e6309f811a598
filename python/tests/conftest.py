import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trigsmith

os.environ.setdefault("KERAS_BACKEND", "jax")

FEATURES = ["pt", "eta", "iso"]


def make_events(rows, seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, 3))
    frame = pd.DataFrame(np.round(z * [30, 1, 0.1] + [100, 0, 1], 3), columns=FEATURES)
    frame["label"] = (z[:, 0] + z[:, 1] * z[:, 2] + rng.normal(size=rows) > 0.5).astype(int)
    frame["w"] = np.round(rng.normal(1, 0.6, rows), 3)
    return frame


def score_error(fixed, exact):
    return np.sqrt(np.sum((fixed - exact) ** 2) / np.sum((exact - exact.mean(axis=0)) ** 2))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def python(*arguments, **more):
    """Starts another interpreter that has this package."""
    environment = {**os.environ, "PYTHONPATH": str(Path(trigsmith.__file__).parent.parent)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, *map(str, arguments)], env=environment | more, **pipes)


def command(*words, code=0):
    """Runs the command line, and gives what it printed."""
    process = python("-m", "trigsmith", *words)
    out, err = process.communicate()
    assert process.returncode == code, err
    return err if code else out


@pytest.fixture(scope="session")
def events():
    return make_events(3000, seed=0)


@pytest.fixture(scope="session")
def csv(events, tmp_path_factory):
    path = tmp_path_factory.mktemp("events") / "events.csv"
    events.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def trained(events):
    return trigsmith.train("bdt", events, label="label", weight="w", trees=10, depth=3)


@pytest.fixture(scope="session")
def fixed(trained, events):
    return trigsmith.compile(trained, events, emit="rust")
