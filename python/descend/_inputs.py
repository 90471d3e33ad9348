"""Turns X into the engine's dataset. The engine itself finds values that are not finite."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils import check_array

from descend import _core
from descend._arrays import capsule_of, detached, is_bfloat16, is_half, is_on_gpu
from descend._core import InputError
from descend._cuda import narrow_copy
from descend._frames import (
    column_names,
    columns_of,
    encode_table,
    engine_frame,
    is_pandas_frame,
    warned,
    with_string_names,
)
from descend._labels import Labels

_FLOATS = (np.float64, np.float32)


def new_dataset(X: Any, labels: Labels, options: Mapping[str, object]) -> _core.Dataset:
    """Rows for a model that starts afresh."""
    names = column_names(X)
    if names is None or is_on_gpu(X):
        if options["--text"] or options["--cross"]:
            raise InputError("text and cross name columns, so X must be a data frame")
        return _matrix_dataset(X, labels)
    labels.require_rows(len(X))
    return warned(_core.learn_frame(*engine_frame(columns_of(X, names), labels, {}), options))


def dataset_like(
    X: Any, labels: Labels, schema: _core.Schema, estimator: str, options: Mapping[str, object]
) -> _core.Dataset:
    """Rows for a fitted model, encoded as its training rows were."""

    def require_width(width: int, expected: int) -> None:
        if width != expected:
            raise InputError(
                f"X has {width} features, but {estimator} is expecting {expected} features as input"
            )

    if (is_plain_matrix(X) or is_half(X)) and _takes_as_it_is(schema, X):
        data = _matrix_dataset(X, labels)
        require_width(data.features, schema.features)
        return data
    columns = schema.columns
    X = with_string_names(X, schema.has_header and all(each.name.isdigit() for each in columns))
    names = column_names(X)
    if names and not schema.has_header:
        if schema.reading_rules >= 4:  # An earlier model may have been trained in this very order.
            _refuse_reordered_numbers(names)
    elif names:
        if is_on_gpu(X):
            X = X[[column.name for column in columns]]
        else:
            labels.require_rows(len(X))
            return encode_table(columns_of(X, names), labels, schema, options)
    has_categories = not schema.has_only_numbers
    if columns and not scipy.sparse.issparse(X) and not is_on_gpu(X):
        if not is_pandas_frame(X):
            X = check_array(_for_numpy(X), dtype=None, ensure_all_finite=False)
        if is_pandas_frame(X) or has_categories or X.dtype.kind not in "fiub" or _has_nan(X):
            columns = input_columns(schema)
            require_width(X.shape[1], len(columns))
            labels.require_rows(len(X))
            cells = [cells for _, cells in X.items()] if is_pandas_frame(X) else X.T
            named = {column.name: each for column, each in zip(columns, cells, strict=True)}
            return encode_table(named, labels, schema, options)
    elif has_categories:
        raise InputError(
            "the model has columns of categories or placeholders, so X must be a data frame"
        )
    data = _matrix_dataset(X, labels)
    require_width(data.features, schema.features)
    return data


def _takes_as_it_is(schema: _core.Schema, X: Any) -> bool:
    """Whether an array needs no encoding. Only a table's model fills in missing values."""
    if schema.input_width == 0:
        return schema.hash_bits == 0
    return schema.has_only_numbers and is_plain_matrix(X) and not _has_nan(X)


def input_columns(schema: _core.Schema) -> list[_core.Column]:
    """Those of the training table, with any that were left out."""
    if not schema.left_out:
        return schema.columns
    return sorted([*schema.columns, *schema.left_out], key=lambda column: column.position)


def _refuse_reordered_numbers(names: list[str]) -> None:
    in_order = [str(at) for at in range(len(names))]
    if names != in_order and set(names) == set(in_order):
        raise InputError(
            "the model takes its columns by position, and those of X are numbered in another "
            "order. Pass X.sort_index(axis=1), or X.to_numpy() to take them as they stand."
        )


def _has_nan(X: Any) -> bool:
    return X.dtype.kind == "f" and bool(np.isnan(X.min()))


def _packed(values: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """`values` itself, if the engine can read it as it is."""
    return np.require(values, dtype, ("C_CONTIGUOUS", "ALIGNED"))


def is_plain_matrix(X: Any) -> bool:
    """Whether the engine takes it as it is."""
    is_array = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in _FLOATS
    return is_array and X.flags.c_contiguous and X.flags.aligned


def _for_numpy(X: Any) -> Any:
    if is_bfloat16(X):
        return np.empty(X.shape) if 0 in X.shape else narrow_copy(X, "X")[0]
    return detached(X)


def _matrix_dataset(X: Any, labels: Labels) -> _core.Dataset:
    if is_plain_matrix(X):
        labels.require_rows(len(X))
        return _core.dense(X, X.shape[1], labels.targets, labels.weights)
    if is_on_gpu(X) or (is_half(X) and len(X.shape) == 2 and 0 not in X.shape):
        if not is_on_gpu(X):
            labels.require_rows(X.shape[0])
        return _core.strided(capsule_of(X), "X", labels.targets, labels.weights)
    if scipy.sparse.issparse(X):
        return _sparse_dataset(X, labels)
    X = check_array(
        _for_numpy(X), dtype=_FLOATS, order="C", ensure_all_finite=False, input_name="X"
    )
    labels.require_rows(len(X))
    return _core.dense(_packed(X, X.dtype), X.shape[1], labels.targets, labels.weights)


def _sparse_dataset(X: Any, labels: Labels) -> _core.Dataset:
    if not (X.format == "csr" and X.ndim == 2 and 0 not in X.shape and X.dtype in _FLOATS):
        X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name="X")
    labels.require_rows(X.shape[0])
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return _core.sparse(
        _packed(X.indptr, np.int64),
        _packed(X.indices[: X.nnz], np.int32),
        _packed(X.data[: X.nnz], X.dtype if X.dtype in _FLOATS else np.float64),
        X.shape[1],
        labels.targets,
        labels.weights,
    )
