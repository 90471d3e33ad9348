"""Tables that come in batches, such as a scan of Parquet files."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from descend import _core
from descend._core import InputError
from descend._frames import column_names, columns_of, engine_frame, take_column, warned
from descend._labels import (
    Labels,
    class_places,
    numeric_targets,
    target_vector,
    weight_vector,
)
from descend._ranks import Ranks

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
    if not isinstance(y, str) or not isinstance(sample_weight, str | None):
        raise InputError("X is a stream, so y and any sample_weight must name columns of it")
    reader = _core.StreamReader(options)
    # The classes are known only at the end, so until then labels are numbered as they come.
    number_of: dict[Any, int] = {}
    label_type: Any = object
    for batch in batches_of(X):
        batch, column = take_column(batch, y)
        targets = target_vector(np.asarray(column))
        if classifies:
            # NumPy cuts text to the length that its type has, which differs between batches.
            label_type = np.result_type(label_type, targets.dtype) if number_of else targets.dtype
            labels = targets.tolist()
            for label in dict.fromkeys(labels):
                number_of.setdefault(label, len(number_of))
            targets = np.array([number_of[label] for label in labels])
        weights = None
        if sample_weight is not None:
            batch, column = take_column(batch, sample_weight)
            weights = weight_vector(np.asarray(column), len(targets))
        columns = columns_of(batch, column_names(batch) or [])
        reader.add(*engine_frame(columns, Labels(numeric_targets(targets), weights, y), {}))
    reader.end_input()
    if not classifies:
        return warned(reader.finish([])), None
    met = np.array(list(number_of), label_type)
    classes = ranks.classes_in(met)
    return warned(reader.finish(class_places(met, classes).astype(int).tolist())), classes
