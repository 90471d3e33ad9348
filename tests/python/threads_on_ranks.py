"""Run by test_distributed_fits.py on each rank, with the thread level to start MPI at."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import mpi4py
import numpy as np
import pytest

from descend import DeviceError, SGDRegressor

mpi4py.rc.thread_level = LEVEL = sys.argv[1]
from mpi4py import MPI  # noqa: E402

X = np.random.default_rng(0).normal(size=(50_000, 20))


def fit():
    return SGDRegressor(n_jobs=2, device="cpu").fit(X, X[:, 0], comm=MPI.COMM_WORLD)


before = len(os.listdir("/proc/self/task"))
assert fit().coef_[0] == pytest.approx(1)
assert len(os.listdir("/proc/self/task")) - before == (LEVEL != "single")
if LEVEL == "funneled":
    with ThreadPoolExecutor() as pool, pytest.raises(DeviceError, match="main thread"):
        pool.submit(fit).result()
print("passed")
