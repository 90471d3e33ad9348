"""CUDA arrays, in the emulator. Host code that touches one crashes there."""

import gc

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import descend
from descend import SGDClassifier, SGDRegressor
from emulated_gpu import MODULE, GpuArray, counter

pytestmark = pytest.mark.skipif(not MODULE.exists(), reason="the emulator has not been built")


@pytest.fixture(autouse=True)
def emulator(monkeypatch):
    monkeypatch.setenv("DESCEND_CUDA_MODULE", str(MODULE))
    yield
    gc.collect()
    assert counter("live_resources") == 0


@pytest.fixture
def awkward(regression):
    """It has a constant column, a mostly zero one and two that are nearly the same."""
    X, y = regression
    return np.c_[np.ones(400), X, X[:, 4] + 0.01 * X[:, 1], np.arange(400) % 9 == 0], y


def assert_same_fit(fitted, expected, tolerance):
    assert fitted.summary_["device"] == "cuda:0"
    for key in ("eta0", "steps", "whitened", "rows"):
        assert fitted.summary_[key] == pytest.approx(expected.summary_[key], rel=tolerance)
    assert_allclose(fitted.coef_, expected.coef_, rtol=tolerance, atol=tolerance)
    assert_allclose(fitted.intercept_, expected.intercept_, rtol=tolerance)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("estimator", "whitened"),
    [
        (SGDRegressor(), True),
        (SGDRegressor(fit_intercept=False, kernel="gemv"), True),
        (SGDRegressor(loss="huber", early_stopping=True), True),
        (SGDRegressor(scale="none", history=True), False),
        (SGDRegressor(penalty="l1", momentum=0.5), False),
        (SGDClassifier(class_weight="balanced", early_stopping=True), False),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:the run ended after 2 epochs")
def test_a_fit_equals_that_from_the_host(awkward, estimator, whitened, weighted):
    X, y = awkward
    y = np.digitize(y, [5.5, 8.5]) if isinstance(estimator, SGDClassifier) else y
    weights = 1 + np.arange(400) % 3 if weighted else None
    estimator = clone(estimator).set_params(max_iter=2, precision="f64")
    expected = clone(estimator).set_params(device="cpu", kernel="auto")
    expected.fit(X, y, sample_weight=weights)
    rows, labels = GpuArray(X), GpuArray(y)
    on_gpu = GpuArray(weights) if weighted else None
    fitted = estimator.fit(rows, labels, sample_weight=on_gpu)
    assert fitted.summary_["whitened"] == whitened
    assert_same_fit(fitted, expected, 1e-7)
    assert fitted.score(rows, labels, on_gpu) == pytest.approx(expected.score(X, y, weights))
    for name in set(getattr(expected, "history_", [])) - {"seconds"}:
        assert_allclose(fitted.history_[name], expected.history_[name], rtol=1e-7)


@pytest.mark.parametrize(
    ("dtype", "view"),
    [
        (np.float32, lambda X: X),
        (np.float64, lambda X: X.T[:90, :5]),
        (np.float32, lambda X: X[3::2, 1:40]),
        (np.float32, lambda X: X[::-1, :3]),
        *((dtype, lambda X: X[:, :3]) for dtype in ("u1", "i1", "i2", "i4", "i8", bool)),
    ],
)
def test_types_and_strides_change_nothing(dtype, view):
    values = np.random.default_rng(0).integers(-3, 4, (200, 100)).astype(dtype)
    X = view(values)
    y = X[:, 0] > 0
    expected = SGDClassifier(max_iter=1, device="cpu").fit(X, y)
    rows, labels = GpuArray(values, view), GpuArray(y)
    fitted = SGDClassifier(max_iter=1).fit(rows, labels)
    assert_same_fit(fitted, expected, 1e-4)
    assert fitted.classes_.dtype == bool
    assert_allclose(fitted.predict_proba(rows), fitted.predict_proba(X), rtol=1e-12)
    assert_array_equal(descend._cuda.on_host(rows, "X"), X)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_precision_is_read_in_place(dtype):
    X = np.random.default_rng(0).normal(size=(300, 7)).astype(dtype)
    y = X[:, 0].astype(float) + np.arange(300) % 3
    fitted, expected = SGDRegressor().fit(GpuArray(X), y), SGDRegressor(device="cpu").fit(X, y)
    assert_allclose(fitted.coef_, expected.coef_, atol=1e-5)
    assert_allclose(fitted.predict(GpuArray(X)), fitted.predict(X.astype(float)), rtol=1e-12)


@pytest.mark.parametrize(
    ("estimator", "labels_of"),
    [
        (SGDRegressor(loss="poisson"), lambda Y: np.exp(Y[:, 0])),
        (SGDRegressor(), lambda Y: Y),
        (SGDClassifier(), lambda Y: Y[:, 0] > 0),
        (SGDClassifier(), lambda Y: 3 * Y.argmax(1) - 1),
        (SGDClassifier(), lambda Y: Y > 0),
    ],
)
def test_predictions_can_stay_on_the_gpu(estimator, labels_of):
    X = np.random.default_rng(0).normal(size=(3000, 9)).astype(np.float32)
    fitted = clone(estimator).set_params(device="cpu", alpha=0.1).fit(X, labels_of(X))
    rows = GpuArray(X)
    for name in ("predict", "predict_proba", "decision_function"):
        if method := getattr(fitted, name, None):
            before = counter("bytes_sent_to_host")
            kept = method(rows, on_device=True)
            assert counter("bytes_sent_to_host") - before < 3000
            expected = method(X.astype(float))
            fetched = descend._core.copy_to_host(kept.__dlpack__(), "y")[0]
            assert_allclose(fetched.reshape(expected.shape), expected, rtol=1e-9, atol=1e-12)


def test_the_matrix_stays_on_the_device():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30000, 24)) + 5 * rng.normal(size=(30000, 1))
    estimator = SGDRegressor(max_steps=3, precision="f64")
    sent = []
    for count in (20000, 30000):
        rows, before = GpuArray(X[:count]), counter("bytes_sent_to_host")
        estimator.fit(rows, X[:count, 0]).predict(rows)
        sent.append(counter("bytes_sent_to_host") - before)
    # Beside samples of a fixed size, a row sends only its prediction.
    assert sent[1] - sent[0] == 10000 * 8
    assert sent[1] < X.nbytes / 2
    assert estimator.summary_["whitened"]
    assert_same_fit(estimator, clone(estimator).fit(X, X[:, 0]), 1e-7)


@pytest.mark.parametrize("column", ["plain", "log-normal", "wild"])
@pytest.mark.parametrize("estimator", [SGDClassifier(), SGDRegressor(alpha="cv")], ids=repr)
@pytest.mark.filterwarnings("ignore:.*as far out as -999999")
def test_a_default_fit_sends_no_more_to_the_host_for_more_rows(estimator, column):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120_000, 4)).astype(np.float32)
    y = X[:, 1] + rng.normal(size=len(X))
    y = y > 0 if isinstance(estimator, SGDClassifier) else y
    if column == "log-normal":
        X[:, 0] = np.exp(3 * X[:, 0])
    if column == "wild":
        X[5, 0] = -999_999
    sent = []
    for count in (40_000, 120_000):
        rows, before = GpuArray(X[:count]), counter("bytes_sent_to_host")
        fitted = clone(estimator).fit(rows, y[:count])
        sent.append(counter("bytes_sent_to_host") - before)
    # Samples and the number of passes differ a little, by far less than a bit for each row.
    assert sent[1] - sent[0] < 80_000 / 8
    expected = clone(estimator).set_params(device="cpu").fit(X, y)
    assert_allclose(fitted.coef_[..., 1:], expected.coef_[..., 1:], atol=2e-3)


@pytest.mark.parametrize(
    ("estimator", "labels_of"),
    [
        (SGDClassifier(), lambda t: t > 1),
        (SGDClassifier(class_weight="balanced"), lambda t: np.digitize(t, [-1, 2]) * 5 - 3),
        (SGDClassifier(class_weight={7: 3}), lambda t: np.where(t > 0, 7, -0.0).astype("f")),
        (SGDRegressor(), lambda t: 1e6 + t),
        (SGDRegressor(), np.round),
        (SGDRegressor(loss="tweedie"), lambda t: np.exp(t / 4)),
        (SGDRegressor(loss="poisson"), lambda t: np.floor(np.exp(t / 4))),
    ],
    ids=["two", "balanced", "weighted", "numbers", "few numbers", "log link", "counts"],
)
def test_labels_on_the_gpu_stay_there(estimator, labels_of):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120_000, 4)).astype(np.float32)
    X[:, 2] = np.maximum(X[:, 2], 0)
    y = labels_of(X[:, 1] + rng.normal(size=len(X)))
    sent = []
    for count in (40_000, 120_000):
        rows, labels = GpuArray(X[:count]), GpuArray(y[:count])
        before = counter("bytes_sent_to_host") + counter("bytes_sent_to_device")
        fitted = clone(estimator).fit(rows, labels)
        sent.append(counter("bytes_sent_to_host") + counter("bytes_sent_to_device") - before)
    assert sent[1] - sent[0] < 80_000 / 8
    expected = clone(estimator).fit(rows, y)
    assert_allclose(fitted.coef_, expected.coef_, atol=1e-6)
    assert_allclose(fitted.intercept_, expected.intercept_, rtol=1e-6, atol=1e-6)
    assert_array_equal(getattr(fitted, "classes_", []), getattr(expected, "classes_", []))


@pytest.mark.parametrize(
    ("estimator", "labels", "message"),
    [
        (SGDRegressor(), np.r_[np.ones(399), np.nan], "row 399 .* is nan"),
        (SGDRegressor(), np.r_[-np.inf, np.ones(399)], "row 0 .* is -inf"),
        (SGDRegressor(loss="poisson"), np.r_[np.ones(399), -1], "row 399"),
        (SGDRegressor(), np.ones(7), "400 rows but 7 targets"),
        (SGDClassifier(), np.ones(400), "two or more classes"),
        (SGDClassifier(), np.linspace(0, 1, 400), "continuous"),
    ],
)
def test_bad_labels_on_the_gpu_are_refused(regression, estimator, labels, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(GpuArray(regression[0]), GpuArray(labels))


@pytest.mark.parametrize(
    ("estimator", "labels_of"),
    [
        (SGDClassifier(), lambda Y: Y > 1),
        (SGDClassifier(class_weight="balanced", alpha=0.01), lambda Y: (Y > 1).astype("f2")),
        (SGDRegressor(penalty="l2"), lambda Y: 1e6 + Y),
        (SGDRegressor(max_steps=3, batch_size=64), lambda Y: np.where(Y > 2, np.nan, Y)),
    ],
    ids=["labels", "balanced", "numbers", "missing"],
)
def test_several_targets_on_the_gpu_stay_there(estimator, labels_of):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90_000, 4)).astype(np.float32)
    Y = labels_of(X[:, :3] + rng.normal(size=(len(X), 3)))
    sent = []
    for count in (45_000, 90_000):
        rows, labels = GpuArray(X[:count]), GpuArray(Y[:count])
        before = counter("bytes_sent_to_host")
        fitted = clone(estimator).fit(rows, labels)
        sent.append(counter("bytes_sent_to_host") - before)
    assert sent[1] - sent[0] < 45_000 / 8
    expected = clone(estimator).set_params(device="cpu").fit(X, Y)
    assert_allclose(fitted.coef_, expected.coef_, atol=2e-3)
    assert fitted.predict(X[:3]).dtype.kind == expected.predict(X[:3]).dtype.kind


def test_several_targets_are_fetched_for_fits_of_their_own():
    X = np.random.default_rng(0).normal(size=(60_000, 3))
    X[:, 2] += X[:, 0]
    estimator = SGDRegressor(penalty="l1", alpha=0.1)
    expected = clone(estimator).fit(GpuArray(X[:, :2]), X[:, :3])
    assert_allclose(estimator.fit(GpuArray(X[:, :2]), GpuArray(X[:, :3])).coef_, expected.coef_)
    with pytest.raises(ValueError, match="must be 0 or 1"):
        SGDClassifier().fit(GpuArray(X), GpuArray(X))
    with pytest.raises(ValueError, match=r"column 1 .* is infinite"):
        SGDRegressor().fit(GpuArray(X), GpuArray(X[:, :2] * [1, np.inf]))


@pytest.mark.parametrize(
    "kernel", ["sum_up_targets", "code_targets", "by_target", "pooled_targets"]
)
def test_a_wrong_kernel_for_several_targets_is_caught(regression, monkeypatch, kernel):
    monkeypatch.setenv("DESCEND_EMULATOR_FAULT", f"wrong_result:{kernel}")
    estimator = SGDRegressor(max_iter=1 if kernel == "pooled_targets" else None, history=True)
    with pytest.raises(descend.DeviceError, match="differs from the reference"):
        estimator.fit(GpuArray(regression[0]), GpuArray(regression[0][:, :3]))


def test_a_search_fetches_the_labels_that_it_needs(classification):
    X, y = classification
    labels = np.unique(y, return_inverse=True)[1] * 10
    fitted = SGDClassifier(alpha="cv").fit(GpuArray(X), GpuArray(labels))
    assert_array_equal(fitted.coef_, SGDClassifier(alpha="cv").fit(GpuArray(X), labels).coef_)


def test_wrong_labels_on_the_gpu_are_caught(regression, monkeypatch):
    monkeypatch.setenv("DESCEND_EMULATOR_FAULT", "wrong_result:look_up_labels")
    with pytest.raises(descend.DeviceError, match="differs from the reference"):
        SGDRegressor().fit(*map(GpuArray, regression))


def test_the_values_are_there_only_for_a_consumer_that_waits(regression):
    fitted = SGDRegressor(max_iter=1).fit(*regression)
    rows = GpuArray(regression[0][:1])
    assert np.isnan(descend._core.copy_to_host(rows.__dlpack__(stream=-1), "X")[0]).all()
    rows = GpuArray(regression[0])
    assert_allclose(fitted.predict(rows), fitted.predict(regression[0]))


def test_partial_fit_goes_on_from_a_frames_model(regression):
    X, y = regression
    on_host, on_gpu = (
        SGDRegressor(precision="f64").partial_fit(pd.DataFrame(X).add_prefix("x"), y)
        for _ in range(2)
    )
    for part in (slice(0, 1), slice(1, 200)):
        on_host.partial_fit(X[part], y[part])
        on_gpu.partial_fit(GpuArray(X[part]), GpuArray(y[part]))
    assert_allclose(on_gpu.coef_, on_host.coef_, rtol=1e-7)


def test_a_sweep_equals_that_from_the_host(awkward):
    X, y = awkward
    estimator = SGDRegressor(max_iter=2, precision="f64")
    grid = {"batch_sizes": [64, "full"], "eta0s": [0.3], "seeds": [0], "cv": 2}
    on_gpu, on_host = (descend.sweep(each, y, estimator, **grid) for each in (GpuArray(X), X))
    assert_allclose(on_gpu.runs.validation_mse, on_host.runs.validation_mse, rtol=1e-5)


@pytest.mark.parametrize("parameters", [{}, {"scale": "none"}, {"scale": "none", "eta0": 1e-9}])
def test_a_value_that_is_not_finite_is_located(regression, parameters):
    X, y = regression
    fitted = SGDRegressor(max_iter=1, **parameters).fit(X, y)
    X[211, 3] = np.inf
    for use in (lambda: fitted.fit(GpuArray(X), y), lambda: fitted.predict(GpuArray(X))):
        with pytest.raises(ValueError, match="row 212, feature 4 is inf"):
            use()


def test_only_the_row_that_is_not_finite_is_fetched():
    X = np.random.default_rng(0).normal(size=(2000, 50))
    X[-1, 3] = np.nan
    rows, before = GpuArray(X), counter("bytes_sent_to_host")
    with pytest.raises(ValueError, match="row 2000, feature 4 is NaN"):
        SGDRegressor().fit(rows, X[:, 0])
    assert counter("bytes_sent_to_host") - before < X.nbytes / 20


def test_bad_arrays_are_refused(regression):
    X, y = regression
    stray = GpuArray(X)
    stray.tensor.data = X.ctypes.data
    for rows, device, message in [
        (GpuArray(X), "cpu", "the rows are on cuda:0, so they cannot go with device='cpu'"),
        (GpuArray(X.astype(np.uint16)), "auto", "Convert it to float32"),
        (GpuArray(y), "auto", "X must have 2 dimensions, not 1"),
        (GpuArray(X[:7]), "auto", "7 rows but 400 targets"),
        (stray, "auto", "not in the memory of cuda:0"),
    ]:
        with pytest.raises(ValueError, match=message):
            SGDRegressor(device=device).fit(rows, y)


@pytest.mark.parametrize("fault", ["out_of_memory", "launch_failure"])
def test_a_failure_at_any_point_is_an_error_and_leaks_nothing(awkward, monkeypatch, fault):
    X, y = awkward
    estimator = SGDRegressor(max_steps=1)
    for call in range(1, 200):
        rows = GpuArray(X[:40])
        monkeypatch.setenv("DESCEND_EMULATOR_FAULT", f"{fault}:{call}")
        try:
            estimator.fit(rows, y[:40])
            break
        except descend.DeviceError:
            monkeypatch.delenv("DESCEND_EMULATOR_FAULT")
    assert call > 15
    assert estimator.n_iter_ == 1
