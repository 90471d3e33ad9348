"""Tables that come in batches, such as a scan of Parquet files."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from descend import _core
from descend._core import InputError
from descend._frames import (
    column_names,
    columns_of,
    engine_frame,
    take_column,
    take_columns,
    warned,
)
from descend._labels import (
    Doubles,
    Labels,
    class_places,
    numeric_targets,
    target_vector,
    weight_vector,
)
from descend._ranks import Ranks
from descend._targets import TargetMatrix, target_matrix

# Those of a pyarrow dataset or scanner, a Parquet file, and a polars lazy frame.
_BATCH_METHODS = ("to_batches", "iter_batches", "collect_batches")


def is_stream(X: Any) -> bool:
    methods = (*_BATCH_METHODS, "__arrow_c_stream__")
    return not hasattr(type(X), "__len__") and any(hasattr(type(X), name) for name in methods)


def batches_of(X: Any) -> Iterator[Any]:
    """Frames, none of them empty."""
    if method := next((name for name in _BATCH_METHODS if hasattr(type(X), name)), None):
        batches = getattr(X, method)()
    else:
        import pyarrow

        batches = pyarrow.RecordBatchReader.from_stream(X)
    return (batch for batch in batches if len(batch) > 0)


def learn_stream(
    X: Any,
    y: Any,
    sample_weight: Any,
    classifies: bool,
    options: Mapping[str, object],
    ranks: Ranks,
) -> tuple[_core.Dataset, NDArray[Any] | None]:
    """The rows, and any classes. It holds one batch at a time."""
    names = list(y) if isinstance(y, list | tuple) else [y]
    are_names = names and all(isinstance(name, str) for name in names)
    if not are_names or not isinstance(sample_weight, str | None):
        raise InputError("X is a stream, so y and any sample_weight must name columns of it")
    reader = _core.StreamReader(options)

    def read(take_targets: Callable[[Any], tuple[Any, Doubles]], name: str | None) -> None:
        for batch in batches_of(X):
            batch, targets = take_targets(batch)
            weights = None
            if sample_weight is not None:
                batch, column = take_column(batch, sample_weight)
                weights = weight_vector(np.asarray(column), len(targets))
            columns = columns_of(batch, column_names(batch) or [])
            reader.add(*engine_frame(columns, Labels(targets, weights, name), {}))
        reader.end_input()

    if len(names) > 1:
        with tempfile.TemporaryFile() as file:
            several = _SeveralTargets(names, file)
            read(several.take, None)
            matrix = several.matrix()
        return matrix.attached_to(warned(reader.finish([]))), matrix.no_and_yes(classifies)
    one = _OneTarget(names[0], classifies)
    read(one.take, names[0])
    if not classifies:
        return warned(reader.finish([])), None
    met = np.array(list(one.number_of), one.label_type)
    classes = ranks.classes_in(met)
    return warned(reader.finish(class_places(met, classes).astype(int).tolist())), classes


class _OneTarget:
    """The classes are known only at the end, so until then labels are numbered as they come."""

    def __init__(self, name: str, classifies: bool) -> None:
        self._name = name
        self._classifies = classifies
        self.number_of: dict[Any, int] = {}
        self.label_type: Any = object

    def take(self, batch: Any) -> tuple[Any, Doubles]:
        batch, column = take_column(batch, self._name)
        targets = target_vector(np.asarray(column))
        if self._classifies:
            # NumPy cuts text to the length that its type has, which differs between batches.
            earlier = self.label_type if self.number_of else targets.dtype
            self.label_type = np.result_type(earlier, targets.dtype)
            labels = targets.tolist()
            for label in dict.fromkeys(labels):
                self.number_of.setdefault(label, len(self.number_of))
            targets = np.array([self.number_of[label] for label in labels])
        return batch, numeric_targets(targets)


class _SeveralTargets:
    """They may be as large as the rows, so they go to a file, which is then mapped."""

    def __init__(self, names: list[str], file: IO[bytes]) -> None:
        self._names = names
        self._file = file
        self._types: set[Any] = set()

    def take(self, batch: Any) -> tuple[Any, Doubles]:
        batch, columns = take_columns(batch, self._names)
        matrix = target_matrix(columns)
        self._types.add(matrix.dtype)
        for _, block in matrix.blocks():
            self._file.write(block.data)
        return batch, np.zeros(matrix.values.rows)

    def matrix(self) -> TargetMatrix:
        self._file.flush()
        values = np.memmap(self._file, np.float64, "r") if self._types else np.empty(0)
        data = _core.dense(values, len(self._names), None, None)
        return TargetMatrix(data, self._names, np.result_type(bool, *self._types))
