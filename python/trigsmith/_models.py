"""Float and fixed models, and the three ways to get one."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _frameworks, _native
from ._data import Data, File, files, flat_rows, prepare
from ._options import CompileOptions, EventOptions, Kind, ReportOptions, TrainOptions, VerifyOptions
from ._results import Report, Result, Verification

if TYPE_CHECKING:
    from typing_extensions import Unpack

_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


class _Model:
    def __init__(self, handle: _native.Handle, folder: File | None = None) -> None:
        self._handle = handle
        self._folder = None if folder is None else Path(folder).absolute()
        self._inputs, self._outputs = handle.shape

    @property
    def features(self) -> list[str] | None:
        """The names of the inputs, if they have any."""
        return self._handle.features

    def predict(
        self, x: Data, raw: bool = False, **options: Unpack[EventOptions]
    ) -> NDArray[np.float64]:
        """What the source framework predicts, or with `raw` the scores before the link.

        The result has a value for each event, or a row if the model has several outputs.
        """
        scores = None
        if type(x) is np.ndarray and x.ndim > 0 and not x.dtype.names and not options:
            x = flat_rows(x) if x.ndim > 1 else x.reshape((-1, 1) if self._inputs == 1 else (1, -1))
            if x.shape[1] == self._inputs and x.dtype in _FLOATS:
                scores = self._handle.predict_rows(np.require(x, requirements=["C", "A"]), raw)
        if scores is None:
            scores = self._handle.predict(*prepare(x, options), raw)
        return scores if self._outputs == 1 else scores.reshape(-1, self._outputs)

    def report(
        self, data: Data | None = None, executor: Any = None, **options: Unpack[ReportOptions]
    ) -> Report:
        """Finds the cut for a rate, the signal that it keeps, and what fixed point changed.

        With an `executor`, such as a Dask client, each file of `data` is a task.
        """
        if executor is None:
            return Report(*_native.report(self._handle, *prepare(data, options), self._folder))
        if not files(data):
            raise TypeError("an executor needs `data` to be a list of files with a label column")
        parts = [prepare(os.path.abspath(file), options)[0] for file in files(data)]
        study, forms = _native.begin_study(self._handle, parts[0]), None
        while forms is None:
            tasks = [executor.submit(_accumulate, self, study, words) for words in parts]
            results = (task.result() for task in tasks)
            study, forms = _native.end_round(self._handle, study, results, self._folder)
        return Report(*forms)

    def __repr__(self) -> str:
        return self._handle.describe().rstrip()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_handle": self._handle.store()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _handle=_native.restore(state["_handle"]))


def _accumulate(model: _Model, study: str, words: list[str]) -> str:
    return _native.accumulate(model._handle, study, words)


class FloatModel(_Model):
    """A trained or imported model, in floating point."""

    quality: Result | None = None
    """How good training found the method to be."""
    size: Result | None = None
    """What a model that was trained with `luts` takes of an FPGA."""
    smaller: tuple[FloatModel, ...] = ()
    """The other models of a sweep, the largest first."""

    def write(self, path: File) -> None:
        """Writes trigsmith's own model file."""
        self._handle.write(path)


class FixedModel(_Model):
    """A compiled model. It predicts with the firmware's bits."""

    def __init__(self, handle: _native.Handle, folder: File | None = None) -> None:
        super().__init__(handle, folder)
        self.manifest: dict[str, Any] = json.loads(handle.manifest or "")
        """The ports, options and error figures. Writing adds those of the generated code."""

    def write(self, folder: File) -> None:
        """Generates the code, and writes the folder whole or not at all."""
        self.manifest = json.loads(self._handle.write(folder) or "")

    def verify(self, data: Data | None = None, **options: Unpack[VerifyOptions]) -> Verification:
        """Builds and runs the generated code on edge cases, and on `data` if it is given.

        A model that was loaded from a folder checks the files that are there.
        """
        words, table = prepare(data, options)
        with tempfile.TemporaryDirectory() as scratch:
            folder = self._folder or Path(scratch, "design")
            if self._folder is None:
                self._handle.write(folder)
            return Verification(*_native.verify(self._handle, folder, words, table))


def load(model: Any, example: Any = None) -> FloatModel | FixedModel:
    """Reads a model file, a compiled folder or a framework's live model.

    A PyTorch module needs an `example`: a batch of events, or a tuple with one for each input.
    """
    if isinstance(model, FloatModel | FixedModel):
        return model
    if not isinstance(model, str | os.PathLike):
        return FloatModel(_frameworks.convert(model, example))
    handle = _native.load(model)
    return FloatModel(handle) if handle.manifest is None else FixedModel(handle, model)


def compile(model: Any, data: Data | None = None, **options: Unpack[CompileOptions]) -> FixedModel:
    """Turns a model, as `load` takes it, into fixed point.

    `data` is a sample of events, on which the formats are chosen and the error is measured. Trees
    can do without.
    """
    ports = _take_ports(others := dict(options))
    words, table = prepare(data, others)
    file = model if isinstance(model, str | os.PathLike) else None
    return FixedModel(load(model)._handle.compile(words, table, file, ports))


def train(kind: Kind, data: Data | None = None, **options: Unpack[TrainOptions]) -> FloatModel:
    """Fits a model. `label` and `weight` are columns' names, or arrays with a value per event."""
    ports, teacher = _take_ports(others := dict(options)), None
    if not isinstance(others.get("teacher"), str | os.PathLike | None):
        teacher = load(others.pop("teacher"))._handle
    words, table = prepare(data, others)
    trained = _native.train([*words, "--", kind], table, teacher, ports)
    models = []
    for handle, quality, size in trained:
        models.append(model := FloatModel(handle))
        model.quality, model.size = (found and Result(*found) for found in (quality, size))
    models[0].smaller = tuple(models[1:])
    return models[0]


def _take_ports(options: dict[str, Any]) -> str | None:
    """Removes ports that are given as a mapping, and gives them as JSON."""
    if not isinstance(options.get("ports"), Mapping):
        return None
    return json.dumps(options.pop("ports"), default=lambda number: number.tolist())
