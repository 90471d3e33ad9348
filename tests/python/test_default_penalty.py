"""The default model predicts well: how the penalty is chosen, and what once derailed that."""

import json

import numpy as np
import pandas
import pytest
import scipy.sparse
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold

from descend import SGDClassifier, SGDRegressor


def linear(rows, features, noise=1.0, seed=0):
    """With a signal of variance 1. All after the first `rows` are for testing."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows + 3000, features))
    weights = rng.normal(size=features)
    return X, X @ weights / np.linalg.norm(weights) + noise * rng.normal(size=len(X))


def loss_on_rest(model, X, y, rows):
    return metrics.log_loss(y[rows:], model.predict_proba(X[rows:]))


@pytest.mark.parametrize(("rows", "classes", "folds"), [(150, 2, 5), (1500, 4, 4), (6000, 8, 1)])
def test_the_default_is_near_the_best_strength(rows, classes, folds):
    X, y = linear(rows, 100, noise=0.5)
    y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
    model = SGDClassifier().fit(X[:rows], y[:rows])
    assert model.summary_["cv"]["folds"] == folds
    best = min(
        loss_on_rest(SGDClassifier(alpha=alpha).fit(X[:rows], y[:rows]), X, y, rows)
        for alpha in np.logspace(-4, 0, 9)
    )
    assert loss_on_rest(model, X, y, rows) < 1.04 * best
    given = SGDClassifier(alpha=model.alpha_).fit(X[:rows], y[:rows])
    np.testing.assert_allclose(model.predict_proba(X), given.predict_proba(X), atol=5e-3)


def test_regression_gets_l2_only_with_few_rows_for_each_weight():
    X, y = linear(500, 50)
    few, many = (SGDRegressor().fit(X[:rows], y[:rows]) for rows in (60, 500))
    assert (few.summary_["penalty"], many.summary_["penalty"]) == ("l2", "none")
    assert SGDRegressor(penalty=None).fit(X[:60], y[:60]).score(X[500:], y[500:]) < 0
    weights = np.arange(500) < 60
    assert SGDRegressor().fit(X[:500], y[:500], sample_weight=weights).alpha_ > 0


@pytest.mark.parametrize(("rows", "features"), [(40, 10), (60, 50), (100, 300)])
def test_regression_with_few_rows_is_level_with_ridge_cv(rows, features):
    tables = [linear(rows, features, seed=seed) for seed in range(10)]
    ours, peer = (
        np.mean([model.fit(X[:rows], y[:rows]).score(X[rows:], y[rows:]) for X, y in tables])
        for model in (SGDRegressor(), RidgeCV(alphas=np.logspace(-2, 4, 25)))
    )
    assert ours > peer - 0.03


def test_tall_data_and_sgd_have_no_search():
    X, y = linear(2000, 5)
    for model in (SGDClassifier(), SGDClassifier(max_iter=2)):
        assert model.fit(X, y > 0).alpha_ == 1e-4
        assert "cv" not in model.summary_
    assert "cv" in SGDClassifier().fit(X, y > 3).summary_  # So few rows of one class tell little.
    assert "cv" not in SGDClassifier(max_iter=2).fit(X[:50], y[:50] > 0).summary_
    assert "cv" in SGDClassifier(max_iter=2, finish=True).fit(X[:50], y[:50] > 0).summary_


@pytest.mark.parametrize("rows", [2, 3, 4, 7])
@pytest.mark.parametrize("loss", ["log_loss", "hinge", "squared_error", "quantile", "poisson"])
def test_tiny_data_trains_without_complaint(rows, loss):
    X = np.arange(rows)[:, None] * [1.0, -2.0]
    if loss in ("log_loss", "hinge"):
        for y in (np.arange(rows), np.arange(rows) == 0, np.arange(rows) >= rows / 2):
            ranks = SGDClassifier(loss=loss).fit(X, y).decision_function(X)
            assert np.isfinite(ranks).all()
        assert ranks[-1] > ranks[0]
    else:
        model = SGDRegressor(loss=loss)
        np.testing.assert_allclose(model.fit(X, np.full(rows, 3.0)).predict(X), 3, rtol=1e-3)
        y = 2.0 ** np.arange(rows) if loss == "poisson" else 1.0 + np.arange(rows)
        assert model.fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("model", [SGDClassifier(), SGDRegressor(), SGDClassifier(max_iter=3)])
def test_dead_dimensions_of_an_embedding_get_no_weight(model, size):
    X, y = linear(0, 64, noise=0.3)
    X *= 0.05 * size
    X[:, [3, 17, 40]] *= [4e-32, 1e-20, 1e-7]
    model.fit(X.astype(np.float32), y > 0)
    assert np.flatnonzero(np.ravel(model.coef_) == 0).tolist() == [3, 17, 40]
    assert model.summary_["dead_columns"] == ["x4", "x18", "x41"]
    online = SGDClassifier().partial_fit(X, y > 0, classes=[False, True])
    assert np.abs(online.coef_).max() < 1e3


@pytest.mark.parametrize(
    "scales",
    [
        np.logspace(6, -9, 64),  # Mixed units.
        [1e6] * 63 + [0.01],  # Amounts, and a rate.
        [1] * 9 + [1e-9],  # Too few to share a scale.
    ],
)
def test_the_smallest_column_of_a_table_still_counts(scales):
    X, _ = linear(0, len(scales))
    y = X[:, -1].copy()
    categories = np.eye(100)[np.arange(len(y)) % 100]
    X = np.hstack([categories, X * scales])
    assert SGDRegressor().fit(X, y).score(X, y) > 0.999


@pytest.mark.parametrize("form", ["frame", "sparse", "first dropped"])
@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_a_region_with_no_claims_gets_a_fair_rate(form, loss):
    rng = np.random.default_rng(0)
    region = rng.integers(60, size=2000)
    y = rng.poisson(0.06, 2000)
    X = pandas.DataFrame({"region": [f"r{each}" for each in region]})
    if form == "sparse":
        X = scipy.sparse.csr_array(np.eye(60)[region])
    elif form == "first dropped":  # Only the region that has no column lacks claims.
        y[np.unique(region, return_index=True)[1]] = 1
        X, y = np.eye(60)[region][:, 1:], y * (region > 0)
    rates = SGDRegressor(loss=loss).fit(X, y).predict(X)
    assert y.mean() / 2 < rates.min() <= rates.max() < 2 * y.mean()
    assert SGDRegressor(loss=loss).fit(X, rng.poisson(1, 2000)).alpha_ == 0


@pytest.mark.parametrize("cell", [40, 999, -1e7])
@pytest.mark.parametrize(
    "model",
    [
        SGDRegressor(alpha="cv"),
        SGDRegressor(alpha="cv", cv=KFold()),
        SGDRegressor(penalty="l1"),
        SGDRegressor(alpha="cv", loss="poisson"),
    ],
)
def test_one_cell_does_not_decide(model, cell):
    X, y = linear(1000, 10, noise=0.3)
    y = np.exp(y / 2) if model.loss == "poisson" else y
    X[5, 3] = cell
    weak = clone(model).set_params(alpha=1e-4).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
    assert model.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > weak - 0.01 > 0.7


def test_one_target_or_one_validation_cell_does_not_decide():
    X, y = linear(1000, 10, noise=0.3)
    X[600, 3], y[5] = 999, 1e8
    robust = SGDRegressor(loss="huber", alpha="cv").fit(X[:500], y[:500])
    judged = SGDRegressor(alpha="cv").fit(X[10:500], y[10:500], X_val=X[500:800], y_val=y[500:800])
    assert min(model.score(X[1000:], y[1000:]) for model in (robust, judged)) > 0.9


@pytest.mark.parametrize("alpha", [None, "cv"])
@pytest.mark.parametrize("repeats", ["twice", "resampled", "sparse", "many times"])
def test_copies_of_a_row_are_held_out_with_it(alpha, repeats):
    X, y = linear(200, 100)
    y = y > 0
    rows = np.tile(np.arange(200), 30 if repeats == "many times" else 2)
    if repeats == "resampled":
        rows = np.random.default_rng(0).integers(200, size=500)
    X = scipy.sparse.csr_array(X * (X > 1)) if repeats == "sparse" else X
    model = SGDClassifier(alpha=alpha).fit(X[rows], y[rows])
    assert loss_on_rest(model, X, y, 200) < 0.7
    for trained, held_out in model.folds(X[rows], y[rows]):
        assert not set(rows[trained]) & set(rows[held_out])


@pytest.mark.parametrize("noise", [0, 0.2])
def test_rows_that_are_equal_by_chance_are_not(noise):
    rng = np.random.default_rng(0)
    town = rng.integers(40, size=1200)
    X = np.eye(40)[town]
    if noise:  # What is known of each town makes its rows look unique.
        X = np.hstack([X, rng.normal(size=(40, 8))[town]])
    y = (town % 2 == 0) ^ (rng.random(1200) < noise)
    assert SGDClassifier().fit(X, y).score(X, y) > 0.97 - noise


@pytest.mark.parametrize(
    "model",
    [
        SGDClassifier(),
        SGDClassifier(scale="none"),
        SGDRegressor(),
        SGDRegressor(penalty="l1"),
        SGDRegressor(loss="poisson"),
    ],
)
def test_weighted_folds_have_the_losses_of_refits(model):
    X, y = (each[:200] for each in linear(200, 20))
    weights = np.random.default_rng(0).lognormal(0, 1.5, 200) * (np.arange(200) % 9 > 0)
    y = {"log_loss": y > 0, "poisson": np.round(np.exp(y / 2))}.get(model.loss, y)
    model.set_params(alpha="cv", gap=1e-10).fit(X, y, sample_weight=weights)
    total = weight = 0
    for trained, rows in model.folds(X, y, weights):
        refit = clone(model).set_params(alpha=model.alpha_)
        refit.fit(X[trained], y[trained], sample_weight=weights[trained])
        metric, predict, share = {
            "log_loss": (metrics.log_loss, "predict_proba", 1),
            "squared_error": (metrics.mean_squared_error, "predict", 0.5),
            "poisson": (metrics.mean_poisson_deviance, "predict", 0.5),
        }[model.loss]
        mean = metric(y[rows], getattr(refit, predict)(X[rows]), sample_weight=weights[rows])
        total, weight = total + share * mean * weights[rows].sum(), weight + weights[rows].sum()
    least = min(trial["loss"] for trial in model.summary_["cv"]["path"])
    assert least == pytest.approx(total / weight, rel=1e-4)


def test_the_summary_says_what_was_chosen_and_how(program, tmp_path):
    X, y = linear(0, 12)
    frame = pandas.DataFrame(X).add_prefix("x").assign(y=y)
    for rows in (60, 3000):
        frame[:rows].to_csv(tmp_path / f"{rows}.csv", index=False)
    few, many = (["train", tmp_path / f"{rows}.csv", "--target", "y"] for rows in (60, 3000))
    assert "l2, as there are under 10 rows for each weight" in program(*few)
    assert "by 5-fold cross-validation" in program(*few, "--alpha", "auto")
    assert "none, as there are 10 rows or more for each weight" in program(*many)
    assert "alpha 0.0001, with no search" in program(*many, "--penalty", "l2")
    assert json.loads(program(*few, "--penalty", "none", "--json"))["penalty"] == "none"
    program(*few, "--report", tmp_path / "report.html")
    assert 'id="path"' in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("alpha", [None, "cv"])
@pytest.mark.parametrize(("rows", "features", "apart"), [(6000, 100, 0.01), (600, 10, 0.003)])
def test_a_signal_between_two_nearly_equal_columns_is_found(alpha, rows, features, apart):
    X, y = linear(rows, features)
    hidden = np.random.default_rng(1).normal(size=len(y))
    X[:, 1] = X[:, 0] + apart * hidden
    y = X[:, 2] + 1.5 * hidden + y / 4 > 0
    assert SGDClassifier(alpha=alpha).fit(X[:rows], y[:rows]).score(X[rows:], y[rows:]) > 0.9


@pytest.mark.parametrize(("rows", "features", "events"), [(200, 10, 1), (200, 40, 2), (900, 99, 3)])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_events_give_rates_near_their_mean(rows, features, events, seed):
    X, _ = linear(rows, features, seed=seed)
    rates = SGDRegressor(loss="poisson").fit(X[:rows], np.arange(rows) < events).predict(X[rows:])
    assert 0.3 < np.median(rates) * rows / events < rates.max() * rows / events < 100


def test_rows_of_no_weight_are_no_evidence():
    X, y = linear(0, 10, noise=3)
    weighted = SGDClassifier().fit(X, y > 0, sample_weight=np.arange(len(y)) < 30)
    assert weighted.summary_["cv"]["held_out_rows"] == 30
    assert 0.1 <= weighted.alpha_ / SGDClassifier().fit(X[:30], y[:30] > 0).alpha_ <= 10


def test_classes_that_are_each_one_row_many_times_can_be_cross_validated():
    y = np.arange(200) % 4
    X = np.random.default_rng(0).normal(size=(4, 20))[y]
    assert SGDClassifier(alpha="cv").fit(X, y).score(X, y) == 1


def test_a_dead_dimension_gets_no_weight_row_by_row_or_from_a_warm_start():
    X, y = linear(0, 64, noise=0.3)
    X[:, 3] *= 1e-9
    online = SGDRegressor()
    for row in range(30):
        online.partial_fit(X[row : row + 1], y[row : row + 1])
    warm = SGDRegressor(scale="standard", warm_start=True).fit(X, y)
    assert abs(warm.coef_[3]) > 1e6
    assert online.coef_[3] == warm.set_params(scale="auto").fit(X, y).coef_[3] == 0
