"""PyTorch and CuPy arrays on a real GPU. scripts/gpu-check.sh runs these."""

import importlib
import os

import numpy as np
import pytest
from numpy.testing import assert_allclose

import descend
from descend import SGDClassifier, SGDRegressor


@pytest.fixture(params=["torch", "cupy"])
def to_gpu(request):
    """Copies an array by way of work that may still be queued when descend is handed it."""
    if not os.environ.get("DESCEND_REQUIRE_GPU"):
        pytest.skip("needs a GPU, PyTorch and CuPy; set DESCEND_REQUIRE_GPU=1")
    library = importlib.import_module(request.param)
    if request.param == "torch":
        return lambda values: library.as_tensor(np.ascontiguousarray(values)).cuda() * 1
    return lambda values: library.asarray(values) * 1


@pytest.mark.parametrize("steps", [{}, {"batch_size": 1, "max_iter": 2}])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_fit_equals_that_on_the_cpu(to_gpu, regression, steps, dtype):
    X, y = regression[0].astype(dtype), regression[1]
    expected = SGDRegressor(device="cpu", **steps).fit(X, y)
    fitted = SGDRegressor(**steps).fit(to_gpu(X), to_gpu(y))
    assert fitted.summary_["device"] == "cuda:0"
    assert not fitted.summary_["emulated"]
    assert_allclose(fitted.predict(to_gpu(X)), expected.predict(X), atol=1e-3)


def test_a_strided_view_with_classes(to_gpu, classification):
    X, y = classification
    expected = SGDClassifier(loss="log_loss", device="cpu").fit(X[::2, 1:], y[::2])
    rows = to_gpu(X)[::2, 1:]
    fitted = SGDClassifier(loss="log_loss").fit(rows, to_gpu(y[::2]))
    assert_allclose(fitted.predict_proba(rows), expected.predict_proba(X[::2, 1:]), atol=1e-2)


def test_several_labels_of_half_precision_rows(to_gpu, regression):
    X = regression[0][:, :2].astype(np.float16)
    Y = regression[1][:, None] > [5, 7, 9]
    expected = SGDClassifier(alpha=0.01, device="cpu").fit(X, Y)
    rows = to_gpu(X)
    chances = SGDClassifier(alpha=0.01).fit(rows, to_gpu(Y)).predict_proba(rows, on_device=True)
    assert type(chances) is type(rows)
    assert_allclose(chances.tolist(), expected.predict_proba(X), atol=1e-2)


def test_the_library_can_go_on_afterwards(to_gpu, regression):
    X, y = regression
    rows = to_gpu(X)
    descend.devices()
    SGDRegressor().partial_fit(rows, y)
    assert float(rows.sum()) == pytest.approx(X.sum())
