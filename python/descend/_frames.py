"""Data frames. The engine encodes them with the code that reads CSV files."""

import sys
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from descend import _core
from descend._labels import Labels
from descend._messages import warn


class DataWarning(UserWarning):
    """A table has missing values, categories that training did not see, or a doubtful column."""


def is_pandas_frame(X: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(X, pandas.DataFrame)


def column_names(X: Any) -> list[str] | None:
    """The names of the columns of any kind of frame, if all are strings."""
    if isinstance(X, np.ndarray):
        return None
    names = list(getattr(X, "column_names", None) or getattr(X, "columns", ()))
    if not names or not all(isinstance(name, str) for name in names) or len(X) == 0:
        return None
    if len(set(names)) < len(names):
        repeated = next(name for name, count in Counter(names).items() if count > 1)
        raise _core.InputError(f"X has several columns named {repeated!r}. Rename or remove one.")
    return names


def columns_of(X: Any, names: list[str]) -> dict[str, Any]:
    if is_pandas_frame(X):
        return dict(X.items())
    return {name: _cells_of(X[name]) for name in names}


class _Declared(NamedTuple):
    cells: list[Any]
    levels: list[Any]


def _cells_of(column: Any) -> Any:
    if type(getattr(column, "dtype", None)).__name__ == "Enum":  # polars
        return _Declared(column.to_list(), column.dtype.categories.to_list())
    # As an array, an Arrow dictionary would have a level in place of each null.
    if hasattr(getattr(column, "type", None), "index_type"):
        chunks = getattr(column, "chunks", [column])
        levels = [level for chunk in chunks for level in chunk.dictionary.to_pylist()]
        return _Declared(column.to_pylist(), levels)
    return np.asarray(column)


def learn_table(
    columns: Mapping[str, Any], labels: Labels, options: Mapping[str, object]
) -> _core.Dataset:
    """Encode columns, and learn from them the categories and the means to fill gaps with."""
    return _warned(_core.learn_frame(*_frame(columns, labels, {}), options))


def encode_table(
    columns: Mapping[str, Any], labels: Labels, schema: _core.Schema, options: Mapping[str, object]
) -> _core.Dataset:
    """Encode columns as training did."""
    categories = {column.name: column.categories for column in schema.columns}
    return _warned(_core.encode_frame(*_frame(columns, labels, categories), schema, options))


def _frame(
    columns: Mapping[str, Any], labels: Labels, categories: Mapping[str, list[str]]
) -> tuple[list[_core.FrameColumn], str, str]:
    """The columns followed by the labels, and the names that the target and the weight got."""
    frame = [_column(name, cells, categories.get(name, [])) for name, cells in columns.items()]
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


def _column(name: str, cells: Any, categories: list[str]) -> _core.FrameColumn:
    if isinstance(cells, _Declared):
        return _column_of_objects(name, *cells)
    kind = cells.dtype.kind
    if kind == "c":
        raise _core.InputError(f"Complex data not supported: column {name!r} must be real")
    if kind == "b":
        # pandas reads true and TRUE as booleans too, where the program keeps the spelling.
        spelling = {category.lower(): category for category in categories}
        words = [spelling.get(word.lower(), word) for word in ("False", "True")]
        return _core.FrameColumn(name, _numbers(cells), words)
    if kind in "fiu":
        return _core.FrameColumn(name, _numbers(cells))

    pandas = sys.modules.get("pandas")
    if pandas is None:
        return _column_of_objects(name, cells.tolist(), [])
    series = pandas.Series(cells)
    if series.dtype == object and (typed := series.convert_dtypes()).dtype.kind in "bfiu":
        return _column(name, typed, categories)
    declared = isinstance(series.dtype, pandas.CategoricalDtype)
    # A declared level that these rows lack may still come in a later call.
    codes, values = (series.cat.codes, series.cat.categories) if declared else series.factorize()
    places = np.where(codes < 0, np.nan, codes)
    return _core.FrameColumn(name, places, [str(value) for value in values], False, declared)


def _column_of_objects(name: str, cells: list[Any], levels: list[Any]) -> _core.FrameColumn:
    """The same without pandas. The engine takes text that spells numbers for numbers."""
    words = dict.fromkeys(str(level) for level in levels if level is not None)
    place_of = {word: place for place, word in enumerate(words)}
    places = [
        np.nan if cell is None else place_of.setdefault(str(cell), len(place_of)) for cell in cells
    ]
    return _core.FrameColumn(
        name, np.array(places, np.float64), list(place_of), False, bool(levels)
    )


def _numbers(cells: Any) -> NDArray[np.floating[Any]]:
    if not isinstance(cells.dtype, np.dtype):  # One of pandas' own, which may hold NA.
        cells = cells.to_numpy(np.float64, na_value=np.nan)
    return np.require(np.asarray(cells), "f4" if cells.dtype == np.float32 else "f8", "A")


def _warned(data: _core.Dataset) -> _core.Dataset:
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
