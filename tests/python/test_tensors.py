"""Half precision, PyTorch's tensors on the host, and prediction in float32."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import descend
from descend import InputError, SGDClassifier, SGDRegressor

FORMS = {
    "float16": lambda X: X.astype(np.float16),
    "by column": lambda X: np.asfortranarray(X, np.float16),
    "bfloat16": lambda X: X.astype(ml_dtypes.bfloat16),
    "half tensor": lambda X: torch.tensor(X).half(),
    "strided tensor": lambda X: torch.tensor(X).bfloat16().repeat_interleave(2, 1)[:, ::2],
    "with a gradient": lambda X: torch.tensor(X, requires_grad=True).bfloat16(),
    "float with a gradient": lambda X: torch.tensor(X, requires_grad=True),
}


@pytest.fixture
def eighths():
    """Numbers that every type holds exactly."""
    rng = np.random.default_rng(0)
    X = np.round(8 * rng.normal(size=(500, 9))).astype(np.float32) / 8
    return X, X[:, :3] + X[:, 3:6] + np.round(rng.normal(size=(500, 3))).astype(np.float32)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_type_gives_the_model_of_its_values(eighths, form):
    X, Y = eighths
    expected = SGDRegressor(penalty="l2").fit(X, Y)
    fitted = SGDRegressor(penalty="l2").fit(form(X), form(Y))
    assert_allclose(fitted.coef_, expected.coef_, atol=1e-6)
    assert_allclose(fitted.predict(form(X)), expected.predict(X), atol=1e-5)
    assert fitted.score(form(X), form(Y)) == pytest.approx(expected.score(X, Y))
    online = [
        SGDClassifier().partial_fit(each, Y[:, 0] > 0, [False, True]) for each in (X, form(X))
    ]
    assert_allclose(online[0].coef_, online[1].coef_, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_every_value_of_16_bits_is_read_exactly(dtype):
    values = np.arange(2**16, dtype=np.uint16).view(dtype).reshape(-1, 2)
    with np.errstate(invalid="ignore"):
        assert_array_equal(descend._cuda.narrow_copy(values, "X")[0], values.astype(np.float32))


@pytest.mark.parametrize("form", list(FORMS.values())[:5], ids=list(FORMS)[:5])
def test_python_makes_no_wider_copy(form):
    X = form(np.random.default_rng(0).normal(size=(5000, 200)).astype(np.float32))
    tracemalloc.start()
    SGDClassifier(alpha=0.1).fit(X, np.arange(5000) % 2).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 200


def test_a_half_that_overflowed_is_located(eighths):
    X = eighths[0].astype(np.float16)
    X[7, 2] = np.inf
    with pytest.raises(InputError, match="row 8, feature 3 is inf"):
        SGDRegressor().fit(X, eighths[1])


def test_a_tensors_predictions_can_be_a_tensor(eighths):
    X, Y = eighths
    fitted = SGDClassifier().fit(X, 5 * Y.argmax(1))
    for method in (fitted.predict, fitted.predict_proba, fitted.decision_function):
        predicted = method(torch.tensor(X), on_device=True)
        assert isinstance(predicted, torch.Tensor)
        assert_array_equal(predicted, method(X))


@pytest.mark.parametrize("offset", [0, 1e4])
@pytest.mark.parametrize("outputs", [8, 13, 50, 209])
def test_many_outputs_of_float32_rows_get_the_classes_of_double(outputs, offset):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(1003, 37)) + offset).astype(np.float32)
    fitted = SGDClassifier(max_iter=1).fit(X, np.arange(1003) % outputs)
    fitted.coef_[1::2] = fitted.coef_[: outputs - 1 : 2] * (1 + 1e-13)  # Close calls.
    fitted.intercept_[1::2] = fitted.intercept_[: outputs - 1 : 2]
    X[5] += 50 * (X[5] - offset)
    exact = X.astype(float) @ fitted.coef_.T + fitted.intercept_
    assert_allclose(fitted.decision_function(X), exact, rtol=1e-9, atol=1e-5)
    assert_allclose(fitted.decision_function(X.astype(float)), exact, rtol=1e-9, atol=1e-9)
    picked = np.take_along_axis(exact, fitted.predict(X)[:, None], 1).ravel()
    assert_allclose(picked, exact.max(1), rtol=1e-9, atol=1e-9)
    shares = np.exp(exact - exact.max(1, keepdims=True))
    assert_allclose(fitted.predict_proba(X), shares / shares.sum(1, keepdims=True), atol=1e-5)
