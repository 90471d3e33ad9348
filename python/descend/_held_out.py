"""Which rows are held out: groups, and the splits of a scikit-learn splitter."""

from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv

from descend._core import InputError
from descend._cuda import on_host

Rows = NDArray[np.int64]

# Beyond so many splits, their rows together are limited.
_FEW_SPLITS = 100
_MOST_SPLIT_ROWS = 100_000_000


def group_keys(groups: Any) -> Rows:
    """A number for each row, which is the same on every rank for the same group."""
    values = np.asarray(on_host(groups, "groups"))
    if values.ndim == 2 and values.shape[1] == 1:
        values = values.ravel()
    if values.ndim != 1:
        raise InputError(f"groups must have one dimension, not the shape {values.shape}")
    if values.dtype.kind in "biu":
        return np.ascontiguousarray(values, np.int64)
    distinct, places = np.unique(values.astype(str), return_inverse=True)
    words = (str(name).removesuffix(".0") for name in distinct)
    keys = [
        int(word)
        if word.isascii() and word.isdigit() and len(word) < 19 and word == str(int(word))
        else int.from_bytes(blake2b(word.encode(), digest_size=8).digest(), "little", signed=True)
        for word in words
    ]
    return np.array(keys, np.int64)[places]


def splits_of(cv: Any, X: Any, y: Any, groups: Any, rows: int) -> list[tuple[Rows, Rows]]:
    """The training and held-out rows that a splitter or a list gives."""
    splits: list[tuple[Rows, Rows]] = []
    for sides in check_cv(cv).split(X, y, groups):
        if len(splits) >= _FEW_SPLITS and len(splits) * rows > _MOST_SPLIT_ROWS:
            raise InputError(f"cv gives too many splits for {rows} rows: over {len(splits)}")
        trained, held_out = map(_row_numbers, sides)
        splits.append((trained, held_out))
    if not splits:
        raise InputError("cv gives no splits. A generator gives them only once.")
    return splits


def _row_numbers(side: Any) -> Rows:
    rows = np.asarray(side)
    if rows.ndim != 1 or (len(rows) > 0 and rows.dtype.kind not in "biu"):
        raise InputError("each split of cv must be two lists of row numbers")
    return np.ascontiguousarray(np.flatnonzero(rows) if rows.dtype == bool else rows, np.int64)
