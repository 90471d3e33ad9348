"""Columns whose cells are lists of numbers, such as embeddings. Each element is a feature."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from descend._core import InputError


def with_lists_spread(columns: Mapping[str, Any], trained: Collection[str]) -> dict[str, Any]:
    """A column `v` of lists becomes `v[0]`, `v[1]` and so on. `trained` are any model's names."""
    spread = {}
    for name, cells in columns.items():
        is_expected = f"{name}[0]" in trained and f"{name}[0]" not in columns
        if not is_expected and not _is_nested(cells):
            spread[name] = cells
        elif not trained or is_expected or name in trained:
            if f"{name}[0]" in columns:
                raise InputError(f"X has lists in {name!r}, and a column '{name}[0]'. Rename one.")
            known = 0
            while f"{name}[{known}]" in trained:
                known += 1
            matrix = _as_matrix(name, cells, known)
            spread |= {f"{name}[{at}]": each for at, each in enumerate(matrix.T)}
    return spread


def _is_nested(cells: Any) -> bool:
    library = type(cells).__module__.partition(".")[0]
    if library == "polars":
        return bool(cells.dtype.is_nested())
    if library == "pyarrow":
        return bool(cells.type.num_fields)
    if arrow_type := getattr(cells.dtype, "pyarrow_dtype", None):
        return bool(arrow_type.num_fields)
    if cells.dtype != object:
        return False
    first = next((cell for cell in cells if not _is_missing(cell)), None)
    return isinstance(first, list | np.ndarray | dict | set)


def _is_missing(cell: Any) -> bool:
    return (
        cell is None
        or type(cell).__name__ == "NAType"
        or (isinstance(cell, float) and np.isnan(cell))
    )


def _as_matrix(name: str, column: Any, known: int) -> NDArray[Any]:
    """Column by column in memory, with NaN where a whole list is missing."""
    is_struct = str(getattr(column, "dtype", "")).startswith("Struct")
    cells = np.asarray(column.to_list() if is_struct else column)
    present = np.array([cells.ndim > 1 or not _is_missing(cell) for cell in cells])
    try:
        rows = np.stack(list(cells[present])) if present.any() else np.empty((0, known))
        rows = rows.astype(np.float32 if rows.dtype == np.float32 else np.float64, copy=False)
    except (TypeError, ValueError):
        rows = None
    if rows is None or rows.ndim != 2:
        raise InputError(
            f"column {name!r} holds nested values that are not lists of numbers of one length. "
            "Leave it out, or join each cell's words and name it in text."
        )
    if known and rows.shape[1] != known:
        raise InputError(f"column {name!r} has lists of {rows.shape[1]}, and training had {known}")
    matrix = np.full((len(cells), rows.shape[1]), np.nan, rows.dtype, order="F")
    matrix[present] = rows
    return matrix
