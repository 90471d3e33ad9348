"""Runs real ranks on this machine."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import descend

PROGRAM = Path(descend.__file__).with_name("descend").resolve()
needs_mpi = pytest.mark.skipif(
    not shutil.which("mpirun") or not PROGRAM.with_name("libdescend_mpi.so").exists(),
    reason="built without MPI",
)
# Shared memory alone, in any container, and no pause before failed ranks are ended.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMP_NUM_THREADS": "1",
}


def launch(ranks, *command, **environment):
    return subprocess.Popen(
        ["mpirun", "-n", str(ranks), *map(str, command)],
        env=os.environ | SETTINGS | environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def ended(job, seconds=60):
    """The status, the output and the errors. A job that hangs fails the test."""
    try:
        output, errors = job.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        job.terminate()
        job.communicate()
        raise
    return job.returncode, output, errors
