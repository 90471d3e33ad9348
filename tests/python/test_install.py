"""What an installed package relies on. scripts/check-wheel.sh tries a real wheel."""

import subprocess

import descend
from descend import _core


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_extension_leaves_the_choice_of_libstdcxx_to_the_interpreter():
    # With a RUNPATH, the loader would skip conda's folder and take the system's older copy.
    dynamic = output("readelf", "--dynamic", _core.__file__)
    assert "(RPATH)" in dynamic
    assert "(RUNPATH)" not in dynamic


def test_the_extension_shares_one_libstdcxx_and_needs_no_cuda():
    # Exceptions cross between the extension, the library and the CUDA module.
    assert "libstdc++.so" in output("readelf", "--dynamic", _core.__file__)
    loaded = output("ldd", _core.__file__)
    assert "libcublas" not in loaded
    assert "libcuda" not in loaded


def test_the_command_is_of_the_packages_version(program):
    assert descend.__version__ in program("--version")
