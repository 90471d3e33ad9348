"""Arrays in the emulator's device memory, handed over as PyTorch and CuPy hand over theirs."""

import ctypes as c
import weakref
from pathlib import Path

import numpy as np

import descend

# In a build folder, the package is python/descend.
MODULE = Path(descend.__file__).parents[2] / "libdescend_cuda_emulated.so"
CUDA = 2

_new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)


class _ManagedTensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("type_code", c.c_uint8),
        ("type_bits", c.c_uint8),
        ("type_lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
        ("manager", c.c_void_p),
        ("deleter", c.c_void_p),
    )


def counter(name):
    function = getattr(c.CDLL(str(MODULE)), f"descend_emulator_{name}")
    function.restype = c.c_long
    return function()


class GpuArray:
    """`view(values)`, on the device. The values arrive only if the consumer waits for them."""

    def __init__(self, values, view=lambda values: values):
        values = np.ascontiguousarray(values)
        viewed = view(values)
        self.shape = viewed.shape
        self._emulator = c.CDLL(str(MODULE))
        self._produced = (c.c_void_p * 2)()
        assert (
            self._emulator.descend_emulator_produce(
                c.c_void_p(values.ctypes.data), c.c_size_t(values.nbytes), self._produced
            )
            & 1
        )
        weakref.finalize(self, self._emulator.descend_emulator_release, self._produced)
        sizes = c.c_int64 * viewed.ndim
        self.tensor = _ManagedTensor(
            self._produced[0],
            (CUDA, 0),
            viewed.ndim,
            {"i": 0, "u": 1, "f": 2, "b": 6, "V": 4}[viewed.dtype.kind],
            8 * viewed.itemsize,
            1,
            sizes(*viewed.shape),
            sizes(*(stride // viewed.itemsize for stride in viewed.strides)),
            viewed.ctypes.data - values.ctypes.data,
        )

    def __dlpack_device__(self):
        return CUDA, 0

    def __dlpack__(self, *, stream):
        if stream == 1:
            assert self._emulator.descend_emulator_hand_over(self._produced) & 1
        return _new_capsule(c.addressof(self.tensor), b"dltensor", None)
