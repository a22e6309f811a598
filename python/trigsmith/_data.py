"""Turns a call's events and keyword options into what the native module takes."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import Error

File = str | os.PathLike[str]
Data = File | list[str] | list[os.PathLike[str]] | Mapping[str, ArrayLike] | ArrayLike
"""Events: a file or a list of them, an array with a row per event, or named columns (a pandas
frame, a dictionary or a structured array)."""

_FILE_LISTS = ("data", "signal", "background")
_COLUMN_OPTIONS = ("label", "weight", "versus", "event")


@dataclass
class Table:
    """Columns of equal length, each of floats or of text."""

    names: list[str]
    arrays: list[NDArray[Any]]
    rows: int
    is_named: bool

    def append(self, name: str, values: Any) -> None:
        array = _column(values)
        if array.shape != (self.rows,):
            raise Error(f"{name} has the shape {array.shape}, and there are {self.rows} events")
        self.names.append(name)
        self.arrays.append(array)


def prepare(data: Data | None, options: Mapping[str, Any]) -> tuple[list[str], Table | None]:
    """The command line's words, and the events if they are in memory."""
    arrays = [name for name in _COLUMN_OPTIONS if np.ndim(options.get(name, "")) > 0]
    if data is None or files(data):
        if arrays:
            raise TypeError(f"with events in files, {arrays[0]} must be a column's name")
        return words({**options, "data": data}), None
    table = _table(data)
    if table.rows == 0:
        raise Error("there are no events")
    for name in arrays:
        table.append(f"<{name}>", options[name])
    return words({**options, **{name: f"<{name}>" for name in arrays}}), table


def files(data: Any) -> list[File]:
    """The files that `data` names, if it does."""
    items = data if isinstance(data, list | tuple) else [data]
    return list(items) if all(isinstance(item, str | os.PathLike) for item in items) else []


def words(options: Mapping[str, Any]) -> list[str]:
    result = []
    for name, value in options.items():
        flag = "--" + name.removesuffix("_").replace("_", "-")
        if isinstance(value, bool | np.bool_):
            result += [flag] if value else []
        elif name in _FILE_LISTS and value is not None:
            if not files(value):
                raise TypeError(f"{name} must be a file or a list of files")
            result += [f"{flag}={os.fspath(file)}" for file in files(value)]
        elif np.ndim(value) > 0:
            separator = "x" if name == "image" else ","
            result += [f"{flag}={separator.join(map(str, value))}"] if len(value) else []
        elif value is not None:
            result.append(f"{flag}={value}")
    return result


def _table(data: Any) -> Table:
    if hasattr(data, "keys"):
        columns = list(data.items())
    elif fields := getattr(getattr(data, "dtype", None), "names", None):
        columns = [(name, data[name]) for name in fields]
    else:
        array = _column(data)
        if array.ndim < 2:
            kind = type(data).__name__
            raise Error(f"events need a row each, and this {kind} has the shape {array.shape}")
        columns = list(enumerate(flat_rows(array).T))
    # pandas numbers the columns of a frame that has no names.
    is_named = any(isinstance(name, str) for name, _ in columns)
    table = Table([], [], len(columns[0][1]) if columns else 0, is_named)
    for name, values in columns:
        table.append(str(name) if is_named else f"x{name}", values)
    return table


def flat_rows(array: NDArray[Any]) -> NDArray[Any]:
    """Each event's image or tensor as one row."""
    return array if array.ndim == 2 else array.reshape(len(array), int(np.prod(array.shape[1:])))


def _column(values: Any) -> NDArray[Any]:
    """Floats where the values are numbers. pandas' own missing value becomes NaN."""
    if hasattr(values, "to_numpy") and getattr(values, "hasnans", False):
        values = values.astype(object).to_numpy(na_value=np.nan)
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    array = np.asarray(values)
    if array.dtype == object and not any(isinstance(value, str) for value in array.flat):
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError):
            return array
    is_ready = array.dtype in (np.float32, np.float64) and array.flags.aligned
    return array.astype(np.float64) if array.dtype.kind in "biuf" and not is_ready else array
