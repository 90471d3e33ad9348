"""Fits over several ranks from Python. The checks are in fits_on_ranks.py."""

import sys
from pathlib import Path

import pytest

from mpi import PROGRAM, ended, launch, needs_mpi

EMULATOR = PROGRAM.with_name("libdescend_cuda_emulated.so")


@needs_mpi
@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_ranks_fit_what_one_process_does(ranks, device):
    if device == "cuda" and not EMULATOR.exists():
        pytest.skip("built without the emulator")
    checks = Path(__file__).with_name("fits_on_ranks.py")
    command = [sys.executable, "-m", "mpi4py", checks, device]
    gpus = {"DESCEND_CUDA_MODULE": str(EMULATOR), "DESCEND_EMULATOR_DEVICES": "3"}
    status, output, errors = ended(launch(ranks, *command, **gpus), 240)
    assert (status, output.count("passed")) == (0, ranks), errors


@needs_mpi
@pytest.mark.parametrize("level", ["single", "funneled"])
def test_a_fit_keeps_to_the_thread_level_of_mpi(level):
    checks = Path(__file__).with_name("threads_on_ranks.py")
    status, output, errors = ended(launch(2, sys.executable, checks, level))
    assert (status, output.count("passed")) == (0, 2), errors
