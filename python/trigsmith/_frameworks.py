"""Live models. Each is saved in its framework's own format and read as the command line would.

A model is known by the classes that it derives from, so no framework is imported in vain.
"""

import copy
import importlib
import math
import tempfile
from pathlib import Path
from typing import Any

from . import _native


def convert(model: Any, example: Any = None) -> _native.Handle:
    packages = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    # A Keras model on the PyTorch back end is a module too.
    if "torch" in packages and "keras" not in packages:
        return _from_torch(model, example)
    if isinstance(model, bytes | bytearray):
        return _native.import_bytes(bytes(model), [], None)
    if "xgboost" in packages:
        return _from_xgboost(model)
    if "lightgbm" in packages:
        text: str = getattr(_fitted(model), "booster_", model).model_to_string()
        return _native.import_bytes(text.encode(), [], None)
    if packages & {"keras", "tf_keras"}:
        return _from_keras(model)
    if type(model).__name__ == "ModelProto":
        return convert(model.SerializeToString())
    if "qonnx" in packages:
        return convert(model.model)
    if "sklearn" in packages:
        from . import _sklearn

        return _sklearn.convert(_fitted(model))
    raise TypeError(
        f"a {type(model).__name__} is not a model: give a path, or a model of XGBoost, LightGBM, "
        "scikit-learn, Keras, PyTorch or ONNX"
    )


def _fitted(model: Any) -> Any:
    if hasattr(model, "fit"):
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(model)
    return model


def _from_xgboost(model: Any) -> _native.Handle:
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    # XGBoost's files leave out the number that its estimators treat as missing.
    marker = getattr(model, "missing", None)
    marker = marker if marker is not None and math.isfinite(marker) else None
    return _native.import_bytes(bytes(booster.save_raw("ubj")), [], marker)


def _from_keras(model: Any) -> _native.Handle:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.keras")
        model.save(str(path))
        return convert(path.read_bytes())


def _from_torch(module: Any, example: Any) -> _native.Handle:
    if example is None:
        raise TypeError("a PyTorch module needs an input to trace: load(module, example=batch)")
    torch = importlib.import_module("torch")
    batches = example if isinstance(example, tuple) else (example,)
    inputs = tuple(torch.as_tensor(batch)[:1].cpu() for batch in batches)
    kind = next((weights.dtype for weights in module.parameters()), torch.float32)
    inputs = tuple(x.to(kind) if x.is_floating_point() else x for x in inputs)
    # A copy, so that the user's module stays on its device and in its mode.
    traced = torch.onnx.export(copy.deepcopy(module).cpu().eval(), inputs, verbose=False)
    return convert(traced.model_proto)
