"""Several targets: a y with two or more columns, of numbers or of yes-or-no labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from descend import _core
from descend._arrays import can_be_viewed, capsule_of, detached, is_bfloat16, is_on_gpu
from descend._core import InputError
from descend._cuda import narrow_copy, shape_of
from descend._frames import any_column_names, is_pandas_frame, take_columns, with_string_names
from descend._labels import Doubles, Labels, weight_vector

_VALUES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class TargetMatrix:
    """NaN is a missing target."""

    values: _core.Dataset
    names: list[str]
    dtype: Any
    """What predicted labels are given in."""

    def stand_in(self, sample_weight: Any) -> Labels:
        """What X is read with, before the targets are attached."""
        rows = self.values.rows
        return Labels(np.zeros(rows), weight_vector(sample_weight, rows))

    def attached_to(self, data: _core.Dataset) -> _core.Dataset:
        return data.with_targets(self.values, self.names)

    def blocks(self) -> Iterator[tuple[int, Doubles]]:
        """Each after its first row's number."""
        rows, columns = self.values.rows, self.values.features
        at_once = max(_VALUES_AT_ONCE // columns, 1)
        for first in range(0, rows, at_once):
            yield first, self.values.read(first, min(at_once, rows - first)).reshape(-1, columns)

    def first_stray_label(self) -> tuple[int, int, float] | None:
        """The row, column and value of a target that is not 0, 1 or missing."""
        for first, block in self.blocks() if self.dtype != bool else ():
            strays = (block != 0) & (block != 1) & ~np.isnan(block)
            if strays.any():
                row, column = np.argwhere(strays)[0]
                return first + row, column, block[row, column]
        return None

    def no_and_yes(self, classifies: bool) -> NDArray[Any] | None:
        """The classes of each column, if it `classifies`."""
        if not classifies:
            return None
        if stray := self.first_stray_label():
            row, column, value = stray
            name = repr(self.names[column]) if self.names else f"{column} (from 0)"
            raise InputError(
                f"a y of several columns holds yes-or-no labels, which must be 0 or 1, but column "
                f"{name} has {value:g} in row {row} (from 0). For numbers use SGDRegressor, and "
                "for more than two classes fit each column on its own."
            )
        return np.array([0, 1], self.dtype)

    def share_all_right(self, predicted: NDArray[Any], weights: Doubles | None) -> float:
        """Of the rows with any label, those whose every label is as predicted."""
        self.no_and_yes(classifies=True)  # It refuses other values.
        right, counted = np.empty((2, self.values.rows), bool)
        for first, block in self.blocks():
            rows, missing = slice(first, first + len(block)), np.isnan(block)
            right[rows] = (missing | (block == predicted[rows])).all(axis=1)
            counted[rows] = ~missing.all(axis=1)
        if not counted.any():
            raise InputError("there is no row with a target to score")
        return float(np.average(right, weights=counted if weights is None else counted * weights))


def names_columns(y: Any, X: Any) -> bool:
    """Whether y is a list of X's columns, and not a list of labels that are text."""
    if not (isinstance(y, list | tuple) and y and all(isinstance(name, str) for name in y)):
        return False
    if (columns := any_column_names(X)) is None:
        return False
    # A list with an entry for each row holds labels, unless it names different columns.
    return len(y) != len(X) or (len(set(y)) == len(y) and set(y) < set(columns))


def has_several_columns(y: Any) -> bool:
    if isinstance(y, list | tuple):
        return len(y) > 0 and np.ndim(y[0]) == 1 and len(y[0]) > 1
    if not hasattr(y, "shape") and not is_on_gpu(y):
        return hasattr(y, "__array__") and has_several_columns(np.asarray(y))
    shape = shape_of(y)
    return len(shape) == 2 and shape[1] > 1


def target_matrix(y: Any, known: Sequence[str] | None = None) -> TargetMatrix:
    """`known` are a fitted model's names. A frame with the same is put in their order."""
    y = with_string_names(y)
    names = any_column_names(y) or []
    if known is not None and order_of(names, known) is not None:
        y = take_columns(y, list(known))[1]
    dtype: Any = np.float32  # For a type that NumPy lacks.
    if is_on_gpu(y):  # Labels go to the GPU by way of the host.
        y, dtype = narrow_copy(y, "y")
    elif not is_bfloat16(y):
        y, dtype = _numbers_in(detached(y))
    values = _core.strided(capsule_of(y), "y", None, None)
    if known is not None and values.features != len(known):
        raise InputError(mismatch(values.features, len(known)))
    return TargetMatrix(values, names if known is None else list(known), np.dtype(dtype))


def order_of(names: Sequence[str], known: Sequence[str]) -> list[int] | None:
    """Where a frame has each of a model's targets. None if they go by their places."""
    if list(names) == list(known) or len(names) != len(known) or set(names).isdisjoint(known):
        return None
    if set(names) != set(known):
        raise InputError(f"y has the columns {list(names)}, but the model has {list(known)}")
    return [list(names).index(name) for name in known]


def mismatch(columns: int, targets: int) -> str:
    has = f"{targets} targets" if targets > 1 else "one target"
    return f"y has {columns} column{'s' * (columns != 1)}, but the model has {has}"


def _numbers_in(y: Any) -> tuple[NDArray[Any], Any]:
    """An array that the engine can view, and y's own type."""
    if scipy.sparse.issparse(y):
        y = y.toarray()
    try:
        values = np.asarray(y)
        if values.dtype.kind == "c":
            raise InputError("Complex data not supported: y must be real")
        if values.dtype.kind in "mM":
            raise ValueError("it holds times")
        if can_be_viewed(values):
            return values, values.dtype
        if values.dtype.kind == "u":
            return values.astype(np.float64), values.dtype
        if is_pandas_frame(y):  # Its own types of column have another missing value.
            return y.astype("Float64").to_numpy(np.float64, na_value=np.nan), np.float64
        return values.astype(np.float64), np.float64
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            f"a y of several columns must hold numbers, or labels that are 0 or 1 ({error})"
        ) from None
