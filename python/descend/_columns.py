"""One column of a pandas, polars or pyarrow frame, as the engine takes it.

Each library finds its own column's distinct words, so no cell passes through Python.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from descend import _core
from descend._times import times_in


def engine_column(name: str, cells: Any, trained: _core.Column | None) -> _core.FrameColumn:
    """`trained` is the model's column of that name, if there is a model."""
    library = type(cells).__module__.partition(".")[0]
    if str(getattr(getattr(cells, "dtype", None), "pyarrow_dtype", "")).startswith("dictionary"):
        library, cells = "pyarrow", sys.modules["pyarrow"].array(cells)
    if times := _times(name, library, cells, trained):
        return times
    if library in ("polars", "pyarrow"):
        if coded := (_polars_words if library == "polars" else _arrow_words)(name, cells):
            return coded
        cells = np.asarray(cells)
    kind = cells.dtype.kind
    if kind == "c":
        raise _core.InputError(f"Complex data not supported: column {name!r} must be real")
    if kind == "b":
        # pandas reads true and TRUE as booleans too, where the program keeps the spelling.
        spelling = {word.lower(): word for word in (trained.categories if trained else [])}
        words = [spelling.get(word.lower(), word) for word in ("False", "True")]
        return _core.FrameColumn(name, _numbers(cells), words)
    if kind in "fiu":
        numbers = _numbers(cells)
        if kind == "f" or cells.dtype.itemsize < 8 or _are_exact(numbers):
            return _core.FrameColumn(name, numbers)
        # Long identifiers would lose their last digits.
        return _objects(name, [cell if isinstance(cell, int) else None for cell in cells.tolist()])

    pandas = sys.modules.get("pandas")
    if pandas is None:
        return _objects(name, cells.tolist())
    series = pandas.Series(cells)
    if series.dtype == object and (typed := series.convert_dtypes()).dtype.kind in "bfiu":
        return engine_column(name, typed, trained)
    declared = isinstance(series.dtype, pandas.CategoricalDtype)
    # A declared level that these rows lack may still come in a later call.
    codes, values = (series.cat.codes, series.cat.categories) if declared else series.factorize()
    if values.dtype.kind == "M":
        values = values.astype(str)  # As in a CSV file, with no time if all are at midnight.
    return _words(name, np.where(codes < 0, np.nan, codes), values.tolist(), declared)


def _are_exact(whole_numbers: NDArray[np.floating[Any]]) -> bool:
    least, most = (end.reduce(whole_numbers, initial=0) for end in (np.fmin, np.fmax))
    return bool(max(most, -least) < 2**53)


def _words(name: str, places: Any, words: list[Any], declared: bool) -> _core.FrameColumn:
    """The engine takes text that spells numbers, amounts or dates for those."""
    spelled = ["" if word is None else str(word) for word in words]
    return _core.FrameColumn(name, np.asarray(places, np.float64), spelled, False, declared)


def _polars_words(name: str, column: Any) -> _core.FrameColumn | None:
    polars = sys.modules["polars"]
    declared = isinstance(column.dtype, polars.Enum)
    if not declared and column.dtype not in (polars.String, polars.Categorical):
        return None
    if not declared:
        column = column.cast(polars.String)
        column = column.cast(polars.Enum(column.drop_nulls().unique(maintain_order=True)))
    return _words(name, column.to_physical(), column.dtype.categories.to_list(), declared)


def _arrow_words(name: str, column: Any) -> _core.FrameColumn | None:
    pyarrow = sys.modules["pyarrow"]
    declared = pyarrow.types.is_dictionary(column.type)
    if not declared and str(column.type) not in ("string", "large_string", "string_view"):
        return None
    if not declared:
        column = column.cast(pyarrow.large_string()).dictionary_encode()
    if isinstance(column, pyarrow.ChunkedArray):
        # The chunks' words together may be too many for their own type of index.
        column = column.cast(pyarrow.dictionary(pyarrow.int32(), column.type.value_type))
        column = column.unify_dictionaries().combine_chunks()
    return _words(name, column.indices, column.dictionary.to_pylist(), declared)


def _objects(name: str, cells: list[Any]) -> _core.FrameColumn:
    place_of: dict[Any, int] = {}
    places = [
        place_of.setdefault(None if cell is None else str(cell), len(place_of)) for cell in cells
    ]
    return _words(name, places, list(place_of), False)


def _times(
    name: str, library: str, cells: Any, trained: _core.Column | None
) -> _core.FrameColumn | None:
    if trained is not None and (trained.categories or trained.kind in ("hashed", "crossed")):
        return None  # The model took them as words.
    if hasattr(getattr(cells, "dtype", None), "pyarrow_dtype"):
        library, cells = "pyarrow", sys.modules["pyarrow"].array(cells)
    if (times := times_in(library, cells)) is None:
        return None
    kind = _core.ColumnKind[times.kind]
    return _core.FrameColumn(name, times.milliseconds, kind=kind, zone=times.zone)


def _numbers(cells: Any) -> NDArray[np.floating[Any]]:
    if not isinstance(cells.dtype, np.dtype):  # One of pandas' own, which may hold NA.
        cells = cells.to_numpy(np.float64, na_value=np.nan)
    return np.require(np.asarray(cells), "f4" if cells.dtype == np.float32 else "f8", "A")
