"""scikit-learn estimators and pipelines, by way of skl2onnx."""

from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from . import _frameworks, _native
from ._data import prepare
from ._native import Error

try:
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType
except ModuleNotFoundError as error:
    raise ImportError("scikit-learn models need skl2onnx: pip install skl2onnx") from error

_PROBES = 256
# Rounding to single precision may put the odd probe on the other side of a threshold.
_STRAY_SHARE = 0.02


def convert(model: Any) -> _native.Handle:
    if hasattr(model, "best_estimator_"):
        return _frameworks.convert(model.best_estimator_)
    steps = model.steps if isinstance(model, Pipeline) else [("only", model)]
    names = [str(name) for name in getattr(model, "feature_names_in_", [])]
    front, last = steps[:-1], steps[-1][1]
    if not hasattr(last, "get_booster") and not hasattr(last, "booster_"):
        last, options = _exportable(last)
        handle = _export([*front, ("last", last)], model, names, FloatTensorType, options)
    elif front:
        # Their thresholds lie on values of the data, so the scalers must keep every digit.
        handle = _export(front, model, names, DoubleTensorType, {}).chain(_frameworks.convert(last))
    else:
        handle = _frameworks.convert(last)
    _check(model, names, handle)
    return handle


def _export(
    steps: list[tuple[str, Any]], model: Any, names: list[str], kind: Any, options: dict[str, bool]
) -> _native.Handle:
    """Reads some steps of `model`. The `options` are those of the last."""
    if names and isinstance(steps[0][1], ColumnTransformer):
        inputs = [(name, kind([None, 1])) for name in names]
    else:
        inputs = [("X", kind([None, model.n_features_in_]))]
    last = steps[-1][1]
    exported = Pipeline(steps) if steps[1:] else last
    try:
        graph = convert_sklearn(exported, "model", inputs, options={id(last): options})
    except Exception as error:
        cause = str(error).partition(". ")[0]
        raise Error(f"skl2onnx cannot export this {type(model).__name__}: {cause}") from error
    return _native.import_bytes(graph.SerializeToString(), names, None)


def _exportable(estimator: Any) -> tuple[Any, dict[str, bool]]:
    """The estimator to export, and the options for that.

    skl2onnx gives binary LDA the wrong link and mishandles linear classifiers that have none, so
    their coefficients go out as those of a logistic regression.
    """
    is_linear = hasattr(estimator, "coef_") and hasattr(estimator, "classes_")
    has_link = hasattr(estimator, "predict_proba")
    if not is_linear or (has_link and not isinstance(estimator, LinearDiscriminantAnalysis)):
        return estimator, {}
    twin = LogisticRegression()
    twin.coef_ = np.atleast_2d(estimator.coef_)
    twin.intercept_ = np.zeros(len(twin.coef_)) + estimator.intercept_
    twin.classes_ = estimator.classes_
    return twin, {"raw_scores": not has_link}


def _check(model: Any, names: list[str], handle: _native.Handle) -> None:
    """Refuses an export that does not predict what the live model does."""
    inputs, outputs = handle.shape
    scales = np.geomspace(0.01, 100, _PROBES)[:, None]
    probes = (np.random.default_rng(0).normal(size=(_PROBES, inputs)) * scales).astype(np.float32)
    ours = handle.predict(*prepare(probes, {}), False).reshape(_PROBES, outputs)
    events: Any = probes.astype(np.float64)
    if names:
        import pandas

        events = pandas.DataFrame(events, columns=names)
    methods = ("predict_proba", "decision_function", "predict", "transform")
    method = next(getattr(model, name) for name in methods if hasattr(model, name))
    with np.errstate(all="ignore"):
        theirs = np.reshape(method(events), (_PROBES, -1))[:, -outputs:]
        agree = np.isclose(ours, theirs, rtol=1e-3, atol=1e-3 * np.median(np.abs(theirs)) + 1e-5)
    if np.mean(~agree.all(axis=1)) > _STRAY_SHARE:
        kind = type(model).__name__
        raise Error(f"skl2onnx's export of this {kind} does not predict what the model does")
