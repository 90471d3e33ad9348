"""Data frames. The engine encodes them with the code that reads CSV files."""

import sys
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from descend import _core
from descend._columns import engine_column
from descend._labels import Labels
from descend._lists import with_lists_spread
from descend._messages import DataWarning, warn


def is_pandas_frame(X: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(X, pandas.DataFrame)


def with_string_names(X: Any, also_default: bool = False) -> Any:
    """A pandas frame whose columns go by numbers or tuples, unless those are just 0, 1, 2..."""
    if not is_pandas_frame(X) or all(isinstance(label, str) for label in X.columns):
        return X
    if list(X.columns) == list(range(X.shape[1])) and not also_default:
        return X
    levels = (label if isinstance(label, tuple) else (label,) for label in X.columns)
    return X.set_axis([":".join(filter(None, map(str, each))) for each in levels], axis=1)


def column_names(X: Any) -> list[str] | None:
    """The names of the columns of any kind of frame, if all are strings and it has rows."""
    names = any_column_names(X)
    return names if names and len(X) > 0 else None


def any_column_names(X: Any) -> list[str] | None:
    if isinstance(X, np.ndarray):
        return None
    names = list(getattr(X, "column_names", None) or getattr(X, "columns", ()))
    if not names or not all(isinstance(name, str) for name in names):
        return None
    if len(set(names)) < len(names):
        repeated = next(name for name, count in Counter(names).items() if count > 1)
        raise _core.InputError(f"X has several columns named {repeated!r}. Rename or remove one.")
    return names


def columns_of(X: Any, names: list[str]) -> dict[str, Any]:
    return dict(X.items()) if is_pandas_frame(X) else {name: X[name] for name in names}


def take_column(X: Any, name: str) -> tuple[Any, Any]:
    """The frame without a column, and that column."""
    return _without(X, [name]), X[name]


def take_columns(X: Any, names: list[str]) -> tuple[Any, Any]:
    """The frame without some columns, and a frame of those."""
    return _without(X, names), _select(X, names)


def _without(X: Any, taken: list[str]) -> Any:
    names = any_column_names(X)
    if names is None:
        raise _core.InputError(f"{taken[0]!r} names a column, so X must be a data frame here")
    left = dict.fromkeys(names)
    for name in taken:
        if name not in left:
            fault = "is named twice" if name in names else "is not a column of X"
            raise _core.InputError(f"{name!r} {fault}")
        del left[name]
    return _select(X, list(left))


def _select(X: Any, names: list[str]) -> Any:
    return X[names] if is_pandas_frame(X) else X.select(names)


def encode_table(
    columns: Mapping[str, Any], labels: Labels, schema: _core.Schema, options: Mapping[str, object]
) -> _core.Dataset:
    """Encode columns as training did."""
    trained = {column.name: column for column in schema.columns}
    if unused := {column.name for column in schema.left_out}:
        columns = {name: cells for name, cells in columns.items() if name not in unused}
    return warned(_core.encode_frame(*engine_frame(columns, labels, trained), schema, options))


def engine_frame(
    columns: Mapping[str, Any], labels: Labels, trained: Mapping[str, _core.Column]
) -> tuple[list[_core.FrameColumn], str, str]:
    """The columns followed by the labels, and the names that the target and the weight got."""
    columns = with_lists_spread(columns, trained)
    frame = [engine_column(name, cells, trained.get(name)) for name, cells in columns.items()]
    taken = set(columns)

    def add(name: str, values: NDArray[np.float64] | None) -> str:
        if values is None:
            return ""
        while name in taken:
            name += "_"
        taken.add(name)
        frame.append(_core.FrameColumn(name, values))
        return name

    named = isinstance(labels.target_name, str) and labels.target_name
    return frame, add(named or "target", labels.targets), add("sample_weight", labels.weights)


def warned(data: _core.Dataset) -> _core.Dataset:
    missing, unseen, notes = data.mended
    if missing:
        notes.append(
            f"X has {missing} missing values. A missing number counts as its column's training "
            "mean, and a missing category as none of the categories."
        )
    if unseen:
        notes.append(f"X has {unseen} values that training did not see. They count as missing.")
    for note in notes:
        warn(note, DataWarning)
    return data
