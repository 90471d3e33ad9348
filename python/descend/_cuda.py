"""Arrays on a GPU, from PyTorch, CuPy or any other library that speaks DLPack."""

from typing import Any

import numpy as np

from descend import _core

_CUDA_DEVICE_TYPES = (2, 13)  # DLPack's kDLCUDA and kDLCUDAManaged
_LEGACY_DEFAULT_STREAM = 1


def is_on_gpu(array: Any) -> bool:
    locate = getattr(array, "__dlpack_device__", None)
    return locate is not None and locate()[0] in _CUDA_DEVICE_TYPES


def detached(array: Any) -> Any:
    """PyTorch hands over no tensor whose gradient it tracks."""
    return array.detach() if getattr(array, "requires_grad", False) is True else array


def capsule_of(array: Any) -> object:
    """The producer has the default stream wait for its work, and the engine waits for that."""
    return detached(array).__dlpack__(stream=_LEGACY_DEFAULT_STREAM)


def on_host(labels: Any, name: str) -> Any:
    """A NumPy copy of labels that are on a GPU. Any others are left as they are."""
    if not is_on_gpu(labels):
        return detached(labels)
    return _typed(*_core.copy_to_host(capsule_of(labels), name), name).reshape(tuple(labels.shape))


def share_a_gpu(X: Any, y: Any) -> bool:
    """Whether y is a vector on the GPU that holds X."""
    on_gpu = is_on_gpu(X) and is_on_gpu(y)
    return on_gpu and X.__dlpack_device__() == y.__dlpack_device__() and len(y.shape) == 1


def dataset_on_gpu(X: Any, y: Any, as_places: bool) -> tuple[_core.Dataset, Any]:
    """The labels stay on the GPU. It also gives their different values, or the lowest of many."""
    data, values, dtype = _core.cuda_with_targets(capsule_of(X), capsule_of(y), as_places)
    return data, _typed(values, dtype, "y")


def _typed(values: Any, dtype: str, name: str) -> Any:
    if dtype == "int64" and np.abs(values).max() >= 2**53:  # They came as float64.
        raise _core.InputError(f"{name} has integers of 2**53 or more. Move it to the host.")
    return values.astype(dtype, copy=False)
