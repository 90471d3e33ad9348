"""Arrays on a GPU, from any library that speaks DLPack or the CUDA array interface."""

import sys
from typing import Any

import numpy as np

from descend import _core
from descend._arrays import capsule_of, detached, is_bfloat16, is_on_gpu


def on_host(labels: Any, name: str) -> Any:
    """A NumPy copy of labels that are on a GPU, or of bfloat16. Others are left alone."""
    if not is_on_gpu(labels) and not is_bfloat16(labels):
        return detached(labels)
    values, dtype = narrow_copy(labels, name)
    return values.astype(dtype, copy=False)


def narrow_copy(array: Any, name: str) -> tuple[Any, str]:
    """On the host, in float32 if that holds the values. Then their own NumPy type."""
    values, dtype = _core.copy_to_host(capsule_of(array), name)
    _require_exact(values, dtype, name)
    return values.reshape(shape_of(array)), dtype


def shape_of(array: Any) -> tuple[int, ...]:
    shape = getattr(array, "shape", None)
    return tuple(array.__cuda_array_interface__["shape"] if shape is None else shape)


def like_input(values: Any, X: Any) -> Any:
    """An array of X's own library, such as a tensor, over the same memory as `values`."""
    if namespace := getattr(X, "__array_namespace__", None):
        return namespace().from_dlpack(values)
    for kind in type(X).__mro__:
        library = sys.modules.get(kind.__module__.partition(".")[0])
        if from_dlpack := getattr(library, "from_dlpack", None):
            return from_dlpack(values)
    return values


def share_a_gpu(X: Any, y: Any) -> bool:
    """Whether y is on the GPU that holds X."""
    on_gpu = all(is_on_gpu(each) and hasattr(each, "__dlpack_device__") for each in (X, y))
    return on_gpu and X.__dlpack_device__() == y.__dlpack_device__()


def dataset_on_gpu(X: Any, y: Any, as_places: bool) -> tuple[_core.Dataset, Any]:
    """The labels stay on the GPU. It also gives their different values, or the lowest of many."""
    data, values, dtype = _core.cuda_with_targets(capsule_of(X), capsule_of(y), as_places)
    _require_exact(values, dtype, "y")
    return data, values.astype(dtype, copy=False)


def targets_on_gpu(X: Any, y: Any, classifies: bool) -> tuple[_core.Dataset, Any] | None:
    """The same for several, with any two classes. None for labels that are not all 0 or 1."""
    data, values, dtype = _core.cuda_with_targets(capsule_of(X), capsule_of(y), False)
    if not classifies:
        return data, None
    return (data, np.array([0, 1], dtype)) if len(values) and set(values) <= {0, 1} else None


def _require_exact(values: Any, dtype: str, name: str) -> None:
    if dtype == "int64" and max(values.max(), -values.min()) >= 2**53:  # They came as float64.
        raise _core.InputError(f"{name} has integers of 2**53 or more. Move it to the host.")
