import os
import subprocess
import sys

import numpy as np
import pytest

# What the user's own `descend bench` has stored must not steer the tests.
os.environ["XDG_CACHE_HOME"] = os.devnull


@pytest.fixture
def regression():
    """Columns of unlike scales and offsets, and a target that is nearly linear in them."""
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(400, 5))
    y = Z @ [1.0, -2.0, 0.5, 0.0, 3.0] + 7 + 0.1 * rng.normal(size=400)
    return Z * [1, 10, 1e3, 0.01, 1] + [0, 50, 0, 1, 2000], y


@pytest.fixture
def classification(regression):
    X, y = regression
    return X, np.digitize(y, [5.5, 8.5])


@pytest.fixture
def program():
    """Runs the `descend` command, as pip installs it, and returns its output."""

    def run(*arguments):
        command = [sys.executable, "-c", "from _descend_program import main; main()"]
        done = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
