"""Arrays that the engine reads where they lie: of half precision, with strides, or on a GPU."""

import math
from typing import Any

import numpy as np

from descend import _core
from descend._core import InputError

_CUDA_DEVICE_TYPES = (2, 13)  # DLPack's kDLCUDA and kDLCUDAManaged
_LEGACY_DEFAULT_STREAM = 1
_TYPE_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}  # DLPack's, by NumPy's kind
_BFLOAT_CODE = 4


def is_on_gpu(array: Any) -> bool:
    if locate := getattr(array, "__dlpack_device__", None):
        return locate()[0] in _CUDA_DEVICE_TYPES
    return hasattr(array, "__cuda_array_interface__")


def detached(array: Any) -> Any:
    """PyTorch hands over no tensor whose gradient it tracks."""
    return array.detach() if getattr(array, "requires_grad", False) is True else array


def _type_name(array: Any) -> str:
    dtype = getattr(array, "dtype", "")
    return dtype.type.__name__ if isinstance(dtype, np.dtype) else str(dtype).rpartition(".")[2]


def is_half(array: Any) -> bool:
    """Whether it is an array or a tensor of float16 or bfloat16."""
    return _type_name(array) in ("float16", "bfloat16") and hasattr(array, "__dlpack__")


def is_bfloat16(array: Any) -> bool:
    """NumPy has no such type of its own, and cannot take a tensor of it."""
    return _type_name(array) == "bfloat16"


def can_be_viewed(array: Any) -> bool:
    """Whether the engine reads this NumPy array's type."""
    dtype = array.dtype
    return is_half(array) or dtype.char in "fd?B" or dtype.kind == "i"


def capsule_of(array: Any) -> object:
    """For DLPack. On a GPU, the default stream then waits for the work that writes the array."""
    array = detached(array)
    if isinstance(array, np.ndarray):
        # NumPy's own export takes neither bfloat16 nor an array that is read-only.
        if not (array.dtype.isnative and array.flags.aligned):
            array = array.astype(array.dtype.newbyteorder("="))
        return _described(array, array.__array_interface__, on_gpu=False)
    if not is_on_gpu(array):
        return array.__dlpack__()
    if hasattr(array, "__dlpack__"):
        return array.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)
    return _described(array, array.__cuda_array_interface__, on_gpu=True)


def _described(array: Any, interface: dict[str, Any], on_gpu: bool) -> object:
    """NumPy's array interface, or the CUDA one, which adds a stream to wait for."""
    kind, size = interface["typestr"][1], int(interface["typestr"][2:].partition("[")[0] or 0)
    code = _BFLOAT_CODE if is_bfloat16(array) else _TYPE_CODES.get(kind)
    if code is None or interface["typestr"][0] == ">" or interface.get("mask") is not None:
        raise InputError(
            f"an array of {interface['typestr']!r}, or with a mask, cannot be read. "
            "Convert it to float32."
        )
    shape = interface["shape"]
    if in_bytes := interface.get("strides"):
        strides = [stride // size for stride in in_bytes]
    else:
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    # The other numbers are CUDA's own handles.
    stream = interface.get("stream") or _LEGACY_DEFAULT_STREAM
    handle = 0 if stream == _LEGACY_DEFAULT_STREAM else stream
    address = interface["data"][0]
    return _core.capsule_at(array, address, shape, strides, code, 8 * size, on_gpu, handle)
