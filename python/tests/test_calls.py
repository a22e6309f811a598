"""The package does what the command line does, on events in memory too."""

import io
import pickle
import signal

import numpy as np
import pandas as pd
import pytest
from conftest import FEATURES, command, contents, python, score_error

import trigsmith


def test_training_gives_the_command_lines_bytes(trained, csv, tmp_path):
    options = ["--label", "label", "--weight", "w", "--trees", 10, "--depth", 3]
    command("train", "bdt", "--data", csv, *options, "-o", tmp_path / "theirs.json")
    trained.write(tmp_path / "ours.json")
    assert (tmp_path / "ours.json").read_bytes() == (tmp_path / "theirs.json").read_bytes()
    assert "AUC" in repr(trained.quality)


def test_training_takes_arrays_lists_and_a_live_teacher(trained, events):
    x, labels = events[FEATURES].to_numpy(), np.where(events.label, "s", "b")
    network = trigsmith.train("mlp", x, label=labels, hidden=[6, 4], epochs=20, hold_out=0)
    assert network.quality is None
    assert np.corrcoef(network.predict(x), events.label)[0, 1] > 0.4
    student = trigsmith.train("tree", events, teacher=trained, depth=6)
    assert np.corrcoef(student.predict(events), trained.predict(events))[0, 1] > 0.9


def test_a_sweep_gives_each_model_and_its_size(trained, events, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("TRIGSMITH_TOOLS", raising=False)
    largest = trigsmith.train("bdt", events[:99], teacher=trained, trees=5, luts=24, sweep=True)
    models = [largest, *largest.smaller]
    assert [model.size["budget"] for model in models[:2]] == [24, 12]
    assert all(model.size["luts"] <= model.size["budget"] for model in models)
    assert "LUTs" in repr(largest.size)


def test_every_kind_of_table_gives_the_command_lines_predictions(fixed, events, csv, tmp_path):
    fixed.write(tmp_path / "out")
    printed = io.StringIO(command("predict", tmp_path / "out", "--data", csv))
    expected = pd.read_csv(printed).out0.to_numpy()
    x = events[FEATURES].to_numpy()
    for table in [
        csv,
        [str(csv)],
        events[events.columns[::-1]],
        events.convert_dtypes(),
        events.to_dict("list"),
        events.to_records(),
        pd.DataFrame(x),
        x.tolist(),
        np.ascontiguousarray(x),
        np.asfortranarray(x),
        x.astype(">f8"),
        x.astype(np.float32),
        x.reshape(-1, 3, 1),
    ]:
        np.testing.assert_array_equal(fixed.predict(table), expected)
    assert fixed.predict(x[0]).tolist() == [expected[0]]
    assert fixed.predict(x[:0]).shape == (0,)
    np.testing.assert_array_equal(trigsmith.load(tmp_path / "out").predict(x), expected)


def test_raw_scores_keep_the_tolerance(fixed, trained, events):
    raw = fixed.predict(events, raw=True)
    assert 0 < score_error(raw, trained.predict(events, raw=True)) <= 0.01
    np.testing.assert_allclose(fixed.predict(events), 1 / (1 + np.exp(-raw)))


def test_missing_values_follow_the_model_or_are_an_error(fixed, trained, events):
    holed = events[FEATURES].convert_dtypes()
    holed.loc[5, "eta"] = pd.NA
    x = holed.to_numpy(float, na_value=np.nan)
    for table in (holed, x, np.ma.masked_equal(np.nan_to_num(x, nan=7777), 7777)):
        with pytest.raises(trigsmith.Error, match='row 5: "eta" is missing'):
            fixed.predict(table)
    assert trigsmith.compile(trained, events, missing="none").manifest["missing_none"]
    marked = trigsmith.compile(trained, events, missing=-999)
    np.testing.assert_array_equal(marked.predict(np.nan_to_num(x, nan=-999)), marked.predict(holed))


def test_verify_passes_and_can_fail(fixed, events, tmp_path):
    result = fixed.verify(events, on="rust")
    assert result.passed and result["targets"]["rust"]["events"] > len(events)
    fixed.write(tmp_path / "out")
    (tmp_path / "out/rust/src/lib.rs").write_text("#![no_std]\n")
    assert not trigsmith.load(tmp_path / "out").verify(on="rust")


def test_models_pickle(fixed, trained, events, tmp_path):
    for model in (trained, fixed):
        copy = pickle.loads(pickle.dumps(model))
        np.testing.assert_array_equal(copy.predict(events), model.predict(events))
    copy.write(tmp_path / "copy")
    fixed.write(tmp_path / "original")
    assert contents(tmp_path / "copy") == contents(tmp_path / "original")


def test_errors_have_the_command_lines_messages(trained, events, tmp_path):
    (tmp_path / "cut.json").write_text('{"learner": {')
    with pytest.raises(trigsmith.Error) as caught:
        trigsmith.load(tmp_path / "cut.json")
    assert command("inspect", tmp_path / "cut.json", code=2) == f"error: {caught.value}\n"
    for data, options, kind, message in [
        (events, {"tolerence": 0.1}, TypeError, 'did you mean "tolerance"'),
        (events, {"tolerance": 2}, trigsmith.Error, "must be above 0 and below 1"),
        (events, {"emit": ["rust", "cobol"]}, trigsmith.Error, "cobol"),
        (events.rename(columns={"iso": "isol"}), {}, trigsmith.Error, 'did you mean "isol"'),
        (events.assign(pt="high"), {}, trigsmith.Error, '"pt" holds text'),
        (events.to_numpy(), {}, trigsmith.Error, "3 inputs"),
        (events, {"weight": [1, 2]}, trigsmith.Error, "3000 events"),
        (events[:0], {}, trigsmith.Error, "no events"),
        (7, {}, trigsmith.Error, "a row each"),
    ]:
        with pytest.raises(kind, match=message):
            trigsmith.compile(trained, data, **options)
    with pytest.raises(TypeError, match="is not a model"):
        trigsmith.compile(events, trained.predict(events)[:, None])


ENDLESS = """
import signal, threading, numpy as np, trigsmith
# A job that a shell runs in the background starts with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
x = np.random.default_rng(0).normal(size=(20000, 20))
threading.Timer(0.5, print, ["running"], {"flush": True}).start()
try:
    trigsmith.train("mlp", x, label=x[:, 0] > 0, epochs=1000000, validation=0, features="x*")
except KeyboardInterrupt:
    print("stopped")
"""


def test_long_calls_release_the_gil_and_stop_on_ctrl_c():
    with python("-c", ENDLESS) as process:
        try:
            assert process.stdout.readline() == "running\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "stopped\n"
        finally:
            process.kill()


FORKING = """
import multiprocessing, sys, trigsmith
def fit(seed):
    return trigsmith.train("bdt", sys.argv[1], label="label", trees=2, seed=seed).features
fit(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(fit, [1]).get(60), "pandas" in sys.modules)
"""


@pytest.mark.parametrize("threads", ["1", "2"])
def test_it_works_after_a_fork_and_with_numpy_alone(csv, threads):
    out, err = python("-c", FORKING, csv, RAYON_NUM_THREADS=threads).communicate(timeout=120)
    assert out == "['pt', 'eta', 'iso', 'w'] False\n", err
