"""Live models compile, follow their framework, and give the bytes of their saved files."""

import lightgbm
import numpy as np
import pytest
import skl2onnx
import xgboost
from conftest import FEATURES, command, contents, make_events, score_error
from sklearn import ensemble, linear_model
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC

import trigsmith

UNSEEN = make_events(3000, seed=1)[FEATURES]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def assert_follows(model, predictions, events):
    exact = trigsmith.load(model)
    np.testing.assert_allclose(exact.predict(UNSEEN), predictions, rtol=1e-3, atol=1e-4)
    fixed = trigsmith.compile(model, events[FEATURES], emit="rust")
    assert score_error(fixed.predict(UNSEEN, raw=True), exact.predict(UNSEEN, raw=True)) <= 0.01
    return fixed


def assert_same_bytes(fixed, file, csv):
    ours, theirs = file.with_name("ours"), file.with_name("theirs")
    fixed.write(ours)
    command("compile", file, "--data", csv, "--exclude", "label,w", "--emit", "rust", "-o", theirs)
    assert contents(ours) == contents(theirs)


def test_xgboost(events, csv, tmp_path):
    model = xgboost.XGBClassifier(n_estimators=10, max_depth=3).fit(events[FEATURES], events.label)
    model.save_model(tmp_path / "model.json")
    for live in (model, model.get_booster()):
        fixed = assert_follows(live, model.predict_proba(UNSEEN)[:, 1], events)
    assert_same_bytes(fixed, tmp_path / "model.json", csv)


def test_xgboost_keeps_its_missing_marker_and_says_where_it_stopped(events, caplog):
    x = events[FEATURES].mask(events.w < 0.5, -999)
    model = xgboost.XGBRegressor(missing=-999, learning_rate=1, early_stopping_rounds=2)
    model.fit(x[:2000], events.w[:2000], eval_set=[(x[2000:], events.w[2000:])], verbose=False)
    np.testing.assert_allclose(trigsmith.load(model).predict(x), model.predict(x), atol=1e-5)
    assert "best iteration" in caplog.text


def test_lightgbm(events, csv, tmp_path):
    model = lightgbm.LGBMClassifier(n_estimators=10, verbose=-1).fit(events[FEATURES], events.label)
    model.booster_.save_model(tmp_path / "model.txt")
    for live in (model, model.booster_):
        fixed = assert_follows(live, model.predict_proba(UNSEEN)[:, 1], events)
    assert_same_bytes(fixed, tmp_path / "model.txt", csv)


def test_onnx(events, csv, tmp_path):
    x = events[FEATURES].to_numpy(np.float32)
    model = make_pipeline(StandardScaler(), MLPClassifier([6], max_iter=20, random_state=0))
    graph = skl2onnx.to_onnx(model.fit(x, events.label), x[:1])
    (tmp_path / "model.onnx").write_bytes(graph.SerializeToString())
    fixed = assert_follows(graph, model.predict_proba(UNSEEN.to_numpy())[:, 1], events)
    assert_same_bytes(fixed, tmp_path / "model.onnx", csv)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), linear_model.LogisticRegression()),
        make_pipeline(MinMaxScaler(), ensemble.GradientBoostingClassifier(n_estimators=5)),
        make_pipeline(StandardScaler(), xgboost.XGBClassifier(n_estimators=5, max_depth=3)),
        make_pipeline(StandardScaler(), lightgbm.LGBMClassifier(n_estimators=5, verbose=-1)),
        make_pipeline(
            make_column_transformer((StandardScaler(), ["iso", "pt"]), remainder="passthrough"),
            MLPClassifier([6], max_iter=20, random_state=0),
        ),
        ensemble.RandomForestClassifier(5, max_depth=4, random_state=0),
        ensemble.AdaBoostClassifier(n_estimators=5),
        LinearDiscriminantAnalysis(),
        QuadraticDiscriminantAnalysis(),
    ],
    ids=lambda model: type(model[-1] if hasattr(model, "steps") else model).__name__,
)
def test_scikit_learn_classifiers(model, events):
    model.fit(events[FEATURES], events.label)
    fixed = assert_follows(model, model.predict_proba(UNSEEN)[:, 1], events)
    assert fixed.features == FEATURES


def test_scikit_learn_models_without_probabilities(events):
    margin = make_pipeline(StandardScaler(), LinearSVC()).fit(events[FEATURES], events.label)
    assert_follows(margin, margin.decision_function(UNSEEN), events)
    line = linear_model.Ridge().fit(events[FEATURES], events.label)
    assert_follows(line, line.predict(UNSEEN), events)


def test_scikit_learn_models_that_would_be_wrong_are_refused(events):
    x, labels = events[FEATURES][:50], events.label[:50]
    with pytest.raises(trigsmith.Error, match="SVMClassifier"):
        trigsmith.load(SVC().fit(x, labels))
    altered = linear_model.Ridge().fit(x, labels)
    altered.predict = lambda x: np.full(len(x), 5.0)
    with pytest.raises(trigsmith.Error, match="does not predict what the model does"):
        trigsmith.load(altered)


def test_a_pytorch_module_needs_an_example():
    module = type("Module", (), {"__module__": "torch.nn"})()
    with pytest.raises(TypeError, match="example="):
        trigsmith.load(module)
