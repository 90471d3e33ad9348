"""partial_fit and warm starts from a fitted, loaded or pickled model."""

import multiprocessing
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

import descend
from descend import SGDClassifier, SGDRegressor

FIXTURES = Path(__file__).parents[1] / "fixtures"
VANISHING = {"learning_rate": "constant", "eta0": 1e-30, "max_iter": 1, "precision": "f64"}


def reloaded(estimator, folder):
    estimator.save(folder / "model.json")
    return descend.load(folder / "model.json")


@pytest.mark.parametrize("seed", range(24))
def test_with_a_vanishing_rate_nothing_changes_the_predictions(seed, tmp_path):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(90, 6)) * [1, 100, 1e-3, 1, 1, 1] + [0, 5e3, 0, 0, 0, 0]
    X[:, 3] = np.repeat(np.arange(9), 10)  # Constant in a few neighbouring rows.
    X[:, 4] *= rng.random(90) < 0.2
    X[:45, 5] = X[:45, 0]
    classifies, sparse = seed % 2, seed % 3 == 0
    y = np.arange(90) % 3 if classifies else X @ rng.normal(size=6)
    stretched = X * np.where(np.arange(90) >= 80, 50, 1)[:, None]
    if sparse:
        X, stretched = (
            scipy.sparse.csr_array(np.c_[M, np.zeros((90, 2000))]) for M in (X, stretched)
        )
    model = (SGDClassifier if classifies else SGDRegressor)(max_iter=20).fit(X, y)

    def decisions():
        return model.decision_function(X) if classifies else model.predict(X)

    before = decisions()
    for action in rng.integers(6, size=12):
        first = rng.integers(87)
        rows = slice(first, first + rng.choice([1, 3, 30]))
        if action == 0:
            model = reloaded(model, tmp_path)
        elif action == 1:
            model = pickle.loads(pickle.dumps(model))
        elif action == 2:
            model.set_params(
                penalty=rng.choice(["l2", "l1", "none"]),
                momentum=rng.choice([0, 0.5]),
                average=rng.random() < 0.5,
                scale=rng.choice(["auto", "standard", "none"]),
            )
        elif action == 3:
            rows = slice(first, first + rng.choice([3, 30]))
            model.set_params(warm_start=True, **VANISHING).fit(stretched[rows], y[rows])
        else:
            model.set_params(**VANISHING).partial_fit(stretched[rows], y[rows])
        assert_allclose(decisions(), before, atol=1e-7 * np.abs(before).max())


@pytest.mark.parametrize("start", ["fit", "load", "set_params", "no statistics"])
def test_a_few_ordinary_rows_leave_a_good_model_good(start, tmp_path):
    X, y = load_digits(return_X_y=True)
    model = SGDClassifier().fit(X, y)
    if start == "load":
        model = reloaded(model, tmp_path)
    elif start == "set_params":
        model.partial_fit(X[:100], y[:100]).set_params(alpha=2e-4)
    elif start == "no statistics":
        del model._seen, model.t_
    for first, count in enumerate([1, 1, 2, 5, 1, 1, 10, 40]):
        rows = slice(50 * first, 50 * first + count)
        assert model.partial_fit(X[rows], y[rows]).score(X, y) > 0.99
        model = reloaded(model, tmp_path) if start == "no statistics" else model


def test_a_model_of_format_1_keeps_its_predictions_and_then_learns():
    table = pd.read_csv(FIXTURES / "sample.csv").dropna()
    model = descend.load(FIXTURES / "model_v1.json")
    before = model.decision_function(table)
    assert_allclose(model.partial_fit(table[:2], table.grade[:2]).decision_function(table), before)
    for _ in range(300):
        model.partial_fit(table, ["low"] * len(table))
    assert set(model.predict(table)) == {"low"}


@pytest.mark.parametrize("warm", [False, True])
def test_a_column_that_is_constant_in_the_new_rows_keeps_its_weight(warm):
    rng = np.random.default_rng(0)
    X = np.c_[np.r_[rng.integers(1, 13, 1000), np.full(1000, 13)], rng.normal(size=2000)]
    y = X @ [3, 1] + 0.1 * rng.normal(size=2000)
    model = SGDRegressor(warm_start=warm).fit(X[:1000], y[:1000])
    (model.fit if warm else model.partial_fit)(X[1000:], y[1000:])
    assert_allclose(model.coef_, [3, 1], atol=0.02)


@pytest.mark.parametrize("how", ["warm start", "no statistics", "constant before"])
def test_a_sliver_of_a_columns_range_does_not_set_its_weight(how):
    rng = np.random.default_rng(0)
    earlier = np.full(3000, 50) if how == "constant before" else rng.uniform(0, 100, 3000)
    X = np.c_[rng.normal(size=4000), np.r_[earlier, rng.normal(50, 0.001, 1000)]]
    y = X @ [1, 3] + rng.normal(size=4000)
    model = SGDRegressor(warm_start=True).fit(X[:3000], y[:3000])
    before = model.coef_
    if how == "no statistics":
        del model._seen, model.t_
    for rows in np.split(np.arange(3000, 4000), 5):
        (model.fit if how == "warm start" else model.partial_fit)(X[rows], y[rows])
    assert_allclose(model.coef_, before, atol=0.2)


def test_float32_rounding_gets_no_weight_on_any_path(program, tmp_path):
    rng = np.random.default_rng(0)
    noise = np.where(rng.random(200) < 0.5, np.float32(0.3), np.nextafter(np.float32(0.3), 1))
    latitude = 51.507351 + 1e-6 * rng.integers(9, size=200)  # As narrow, but real.
    frame = pd.DataFrame({"noise": noise.astype("f4"), "latitude": latitude})
    y = 1e6 * (latitude - 51.507351) + 0.1 * rng.normal(size=200)
    frame.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    program("train", tmp_path / "rows.csv", "--target", "y", "-o", tmp_path / "model.json")
    for model in (SGDRegressor().fit(frame, y), descend.load(tmp_path / "model.json")):
        model.set_params(warm_start=True).fit(frame, y).partial_fit(frame[:50].astype("f8"), y[:50])
        assert model.coef_[0] == 0
        assert model.coef_[1] == pytest.approx(1e6, rel=0.02)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_bad_value_in_wide_rows_is_named_by_its_own_feature(method):
    X = scipy.sparse.csr_array(([1.0, np.nan], ([0, 1], [7, 4000])), shape=(2, 5000))
    with pytest.raises(ValueError, match="row 2, feature 4001"):
        getattr(SGDRegressor(), method)(X, [1.0, 2.0])


def test_a_new_slope_is_followed():
    X = np.random.default_rng(0).normal(size=(11_000, 1))
    model = SGDRegressor().fit(X[:1000], X[:1000, 0])
    for rows in np.split(X[1000:], 100):
        model.partial_fit(rows, 3 * rows[:, 0])
    assert model.coef_[0] > 2.95


@pytest.mark.parametrize("fitted", [False, True])
@pytest.mark.parametrize("change", ["drift", "jump", "sorted"])
@pytest.mark.parametrize("kind", ["SGDRegressor", "SGDClassifier"])
def test_a_stream_is_followed_as_well_as_scikit_learn_follows_it(kind, change, fitted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 10))
    if change == "sorted":
        X[1000:, 0].sort()
    late = {"drift": np.linspace(0, 1, 8000), "jump": np.arange(8000) > 4000, "sorted": 0}[change]
    y = (
        (1 - late) * (X @ rng.normal(size=10))
        + late * (X @ rng.normal(size=10))
        + rng.normal(size=8000)
    )
    y, classes = (y, {}) if kind == "SGDRegressor" else (1 * (y > 0), {"classes": [0, 1]})

    def error_on_each_next_piece(model):
        model.fit(X[:1000], y[:1000]) if fitted else model.partial_fit(
            X[:1000], y[:1000], **classes
        )
        errors = []
        for rows in np.split(np.arange(1000, 8000), 70):
            errors.append(np.mean((model.predict(X[rows]) - y[rows]) ** 2))
            model.partial_fit(X[rows], y[rows])
        return np.mean(errors)

    ours = error_on_each_next_piece(getattr(descend, kind)())
    theirs = error_on_each_next_piece(getattr(linear_model, kind)(random_state=0))
    # Where nothing drifts, both sit at the noise, and differ by chance.
    assert ours <= theirs * (1.01 if change == "sorted" else 1)


def test_a_declared_level_is_learned_when_it_comes():
    towns = pd.Categorical(["a", "b"] * 50 + ["c", "a"] * 50, categories=["c", "a", "b"])
    X, y = pd.DataFrame({"town": towns}), np.where(towns == "c", 10.0, 1.0 * (towns == "b"))
    model = SGDRegressor().partial_fit(X[:100], y[:100])
    for _ in range(40):
        model.partial_fit(X, y)
    assert_allclose(model.predict(X[99:102]), [1, 10, 0], atol=0.2)


def test_a_warm_start_names_the_class_that_it_lacks(classification):
    X, y = classification[0], np.array(["low", "fair", "high"])[classification[1]]
    model = SGDClassifier(warm_start=True, max_iter=1).fit(X, y)
    with pytest.raises(ValueError, match=r"none of \['fair'\]"):
        model.fit(X[y != "fair"], y[y != "fair"])


def test_the_programs_warnings_are_given(regression):
    with pytest.warns(ConvergenceWarning, match="without meeting tol=1e-09.*max_iter") as caught:
        SGDRegressor(tol=1e-9, max_iter=2).fit(*regression)
    assert caught[0].filename == __file__
    with pytest.warns(ConvergenceWarning, match="every weight 0"):
        SGDRegressor(penalty="l1", alpha=5).fit(*regression)


def predictions_on_two_threads():
    X = np.random.default_rng(0).normal(size=(20_000, 50))
    return SGDRegressor(batch_size="full", max_iter=3, n_jobs=2).fit(X, X[:, 0]).predict(X)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
def test_a_forked_worker_fits_and_predicts():
    expected = predictions_on_two_threads()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(predictions_on_two_threads).get(120), expected)


def test_predict_takes_its_threads_from_n_jobs(regression):
    model = SGDRegressor(max_iter=1).fit(*regression)
    with pytest.raises(ValueError, match="n_jobs must be from 1"):
        model.set_params(n_jobs=0).predict(regression[0])
