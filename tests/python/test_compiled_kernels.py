"""What nvcc makes of the hot kernels, for each card. ctest holds their spills."""

import re
import sys
from pathlib import Path

import pytest

import descend

sys.path.insert(0, str(Path(__file__).parents[2] / "scripts"))
from kernel_report import innermost_loops, kernel_objects, kernels_in

BUILD = Path(descend.__file__).parents[2]
CARDS = {75, 80, 89, 90}

pytestmark = pytest.mark.skipif(
    not (BUILD / "kernel_objects.txt").exists(), reason="built without the CUDA Toolkit"
)


@pytest.fixture(scope="module")
def kernels():
    """Reading the machine code is slow, so the files with no hot loop are left out."""
    wanted = re.compile(r"(one_read|row_terms|sparse_passes|one_output|tiles|scan|gemv_steps)\.cu")
    paths = [path for path in kernel_objects(BUILD) if wanted.match(path.name)]
    return [kernel for path in paths for kernel in kernels_in(path)]


@pytest.mark.parametrize(
    ("name", "most_registers", "least_hot_loops", "most_fp64"),
    [
        # Three blocks of 128 threads to a multiprocessor.
        ("one_read_kernel<float, float, SmoothedSums>", 168, 8, 0),
        # A thousand threads. The one conversion runs only in a pass for the Hessian.
        ("terms_kernel<float, SmoothedSums, true>", 64, 2, 1),
        # These two are in double throughout, and wait on memory.
        ("predict_sparse_kernel<float>", 64, 0, 0),
        ("by_column_kernel<float, AmountSums, true>", 80, 0, 0),
        ("fused_one_output_kernel<float, ", 240, 7, 0),
        ("fused_tiles_kernel<float>", 128, 16, 5),
        ("scan_kernel<float, ", 248, 3, 0),
        ("differentiate_kernel<float>", 40, 3, 0),
    ],
)
def test_a_hot_kernel_keeps_to_its_limits(
    kernels, name, most_registers, least_hot_loops, most_fp64
):
    found = [kernel for kernel in kernels if kernel.name.startswith(name)]
    assert {kernel.card for kernel in found} >= CARDS
    for kernel in (each for each in found if each.card in CARDS):
        assert kernel.registers <= most_registers, kernel
        assert kernel.hot_loops >= least_hot_loops, kernel
        assert kernel.fp64_in_hot_loops <= most_fp64, kernel


def test_only_the_innermost_of_two_loops_is_found():
    operations = ["MOV R0", "FFMA R1", "DADD R2", "@P0 BRA 0x10", "@P1 BRA 0x0", "EXIT "]
    code = "\n".join(f"  /*{16 * at:04x}*/  {each} ;" for at, each in enumerate(operations))
    assert innermost_loops(code) == [["FFMA", "DADD", "BRA"]]
