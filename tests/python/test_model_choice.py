"""The losses for counts and quantiles, the scores and `alpha="cv"`, against scikit-learn."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas
import pytest
from sklearn import linear_model, metrics
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.preprocessing import StandardScaler

import descend
from descend import InputError, SGDClassifier, SGDRegressor

TIGHT = {"tol": 1e-12, "solver": "newton-cholesky"}


def amounts(size=3.0, rows=500, positive=False):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(rows, 4))
    mean = size * np.exp(Z @ [1.0, -0.5, 0.2, 0.0])
    y = rng.gamma(2, mean / 2) if positive else rng.poisson(mean * rng.gamma(5, 0.2, rows))
    return Z * [1, 10, 0.1, 1] + [0, 50, 0, 20], y.astype(float)


@pytest.mark.parametrize("size", [1e-2, 3, 1e7])
@pytest.mark.parametrize("power", [1, 1.5, 2])
@pytest.mark.parametrize("finish", [True, False])
def test_a_log_link_reaches_scikit_learns_optimum_untuned(size, power, finish):
    X, y = amounts(size, rows=2000, positive=power == 2)
    peer = linear_model.TweedieRegressor(power=power, link="log", alpha=0, **TIGHT)
    least = metrics.mean_tweedie_deviance(y, peer.fit(X, y / size).predict(X) * size, power=power)
    model = SGDRegressor(loss="poisson" if power == 1 else "tweedie", tweedie_power=power)
    predicted = model.set_params(finish=finish).fit(X, y).predict(X)
    gap = metrics.mean_tweedie_deviance(y, predicted, power=power) / least - 1
    assert gap < (2e-6 if finish else 1e-3)
    assert model.score(X, y) == metrics.d2_tweedie_score(y, predicted, power=power)


@pytest.mark.parametrize("options", [{"scale": "none"}, {"fit_intercept": False}])
@pytest.mark.parametrize("power", [1, 2])
def test_counts_in_the_millions_need_no_scaling(options, power):
    X, y = amounts(1e7, positive=True)
    X = np.column_stack([X, np.ones(len(X))])
    model = SGDRegressor(loss="tweedie", tweedie_power=power)
    best = model.fit(X, y).score(X, y)
    assert model.set_params(**options).fit(X, y).score(X, y) == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize("quantile", [0.05, 0.5, 0.9])
@pytest.mark.parametrize("finish", [True, False])
def test_quantile_loss_reaches_scikit_learns_optimum(quantile, finish):
    X, y = amounts(1e6)
    peer = linear_model.QuantileRegressor(quantile=quantile, alpha=0).fit(X, y)
    model = SGDRegressor(loss="quantile", quantile=quantile, finish=finish).fit(X, y)
    ours, least = (
        metrics.mean_pinball_loss(y, m.predict(X), alpha=quantile) for m in (model, peer)
    )
    assert ours / least - 1 < (1e-5 if finish else 2e-3)


def test_partial_fit_learns_counts_and_goes_on_from_a_fit():
    X, y = amounts(1e6, rows=20000)
    best = SGDRegressor(loss="poisson").fit(X, y)
    score = best.score(X, y)
    fresh = SGDRegressor(loss="poisson")
    for first in list(range(0, len(y), 200)) * 3:
        for model in (fresh, best):
            model.partial_fit(X[first : first + 200], y[first : first + 200])
    assert pickle.loads(pickle.dumps(fresh)).score(X, y) > score - 0.02
    assert best.score(X, y) > score - 0.01


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("name", ["ridge", "lasso", "l2", "l1", "poisson", "tweedie", "quantile"])
def test_the_formulas_for_carrying_a_strength_over(name, scaled):
    X, y = amounts(positive=True)
    n, mean, sigma = len(y), y.mean() if scaled else 1, y.std() if scaled else 1
    lm = linear_model
    peer, parameters = {
        "ridge": (lm.Ridge(30), {"alpha": 30 / n}),
        "lasso": (lm.Lasso(0.3, tol=1e-12), {"penalty": "l1", "alpha": 0.3 / sigma}),
        "l2": (lm.LogisticRegression(C=0.1, **TIGHT), {"alpha": 1 / (0.1 * n)}),
        "l1": (None, {"penalty": "l1", "alpha": 1 / (0.1 * n)}),
        "poisson": (lm.PoissonRegressor(alpha=2, **TIGHT), {"loss": name, "alpha": 2 / mean}),
        "tweedie": (
            lm.TweedieRegressor(alpha=2, power=1.5, **TIGHT),
            {"loss": name, "alpha": 2 / mean**0.5},
        ),
        "quantile": (
            lm.QuantileRegressor(alpha=0.05),
            {"loss": name, "penalty": "l1", "alpha": 0.05},
        ),
    }[name]
    if name == "l1":
        peer = lm.LogisticRegression(C=0.1, l1_ratio=1, solver="saga", tol=1e-10, max_iter=10**5)
        X = X - X.mean(axis=0)  # Or saga crawls.
    estimator = SGDClassifier if name in ("l1", "l2") else SGDRegressor
    y = y > 2 if estimator is SGDClassifier else y
    scaler = StandardScaler(with_mean=scaled, with_std=scaled)
    expected = np.ravel(peer.fit(scaler.fit_transform(X), y).coef_) / (X.std(0) if scaled else 1)
    model = estimator(**parameters, scale="auto" if scaled else "none", gap=1e-11).fit(X, y)
    np.testing.assert_allclose(np.ravel(model.coef_), expected, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("loss", ["log_loss", "hinge", "squared_error", "tweedie", "quantile"])
@pytest.mark.parametrize("memory", ["4G", "1M"])
def test_scores_equal_scikit_learns_with_weights_and_ties(program, tmp_path, loss, memory):
    X, y = amounts(rows=12000)
    X = np.round(X / [0.2, 2, 0.05, 9])
    classifies = loss in ("log_loss", "hinge")
    y = (y > 6).astype(int) if classifies else y + (y > 0) * np.arange(len(y)) / len(y)
    w = np.arange(len(y)) % 5 / 2
    table, saved = tmp_path / "rows.csv", tmp_path / "model.json"
    pandas.DataFrame(X, columns=list("abcd")).assign(w=w, y=y).to_csv(table, index=False)
    options = ["--loss", loss, "--quantile", 0.8, "--weight", "w", "--precision", "f64"]
    common = ["--json", "--memory", memory]
    fit = json.loads(program("train", table, "--target", "y", "-o", saved, *options, *common))
    model = descend.load(saved)
    X = pandas.read_csv(table)
    predicted = model.predict(X)

    def scores_of(predicted, ranked=None):
        def metric(function, values=predicted, **more):
            return function(y, values, sample_weight=w, **more)

        if classifies:
            return {
                "accuracy": metric(metrics.accuracy_score),
                "auc": metric(metrics.roc_auc_score, ranked),
                "average_precision": metric(metrics.average_precision_score, ranked),
                "precision": metric(metrics.precision_score, zero_division=0),
                "recall": metric(metrics.recall_score),
            }
        scores = {
            "mse": metric(metrics.mean_squared_error),
            "mae": metric(metrics.mean_absolute_error),
        }
        if loss == "tweedie":
            scores["deviance"] = metric(metrics.mean_tweedie_deviance, power=1.5)
        if loss == "quantile":
            scores["pinball"] = metric(metrics.mean_pinball_loss, alpha=0.8)
        return scores

    ranked = None
    if classifies:  # Equal rows must tie.
        ranked = sum(X[name] * coef for name, coef in zip("abcd", model.coef_[0], strict=True))
        constants = [scores_of(np.zeros_like(y), np.zeros(len(y)))]
    else:
        quantiles = np.quantile(y, [0.5, 0.8], weights=w, method="inverted_cdf")
        constants = [scores_of(np.full(len(y), c)) for c in [np.average(y, weights=w), *quantiles]]
    for scores in (fit["train"], json.loads(program("evaluate", saved, table, *common))):
        for key, expected in scores_of(predicted, ranked).items():
            assert scores[key] == pytest.approx(expected, rel=1e-9), key
            if key not in ("precision", "recall"):
                best = min(each[key] for each in constants)
                assert scores["constant"][key] == pytest.approx(best, rel=1e-9), key


@pytest.mark.parametrize(
    ("name", "text", "options", "cause"),
    [
        ("a.csv", "x,y\n1,2\n\n2,-3\n", ["--target", "y"], 'line 4, column "y": the target is -3'),
        ("a.svm", "1 1:2\n-1 1:3\n", [], "line 2: the target is -1"),
        ("a.svm", "1 1:2\n0 1:3\n", ["--tweedie-power", "2"], "line 2: the target is 0"),
        ("a.svm", "0 1:2\n0 1:3\n", [], "every target is 0"),
    ],
)
def test_a_target_out_of_range_is_refused_by_line(tmp_path, name, text, options, cause):
    (tmp_path / name).write_text(text)
    command = [sys.executable, "-c", "from _descend_program import main; main()", "train"]
    command += [tmp_path / name, "--loss", "tweedie", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert cause in done.stderr


def test_a_negative_count_in_an_array_is_refused_by_row():
    model = SGDRegressor(loss="poisson")
    for fit in (model.fit, model.partial_fit):
        with pytest.raises(InputError, match=r"row 1 \(from 0\): the target is -2"):
            fit([[1.0], [2.0]], [1, -2])


def test_the_lasso_path_has_the_losses_of_lasso_cv():
    X, y = load_diabetes(return_X_y=True)
    X, y = X[:440], y[:440]
    model = SGDRegressor(penalty="l1", alpha="cv", scale="none").fit(X, y)
    path = pandas.DataFrame(model.summary_["cv"]["path"])
    peer = linear_model.LassoCV(alphas=path.alpha, cv=model.folds(X, y), tol=1e-12, max_iter=10**5)
    np.testing.assert_allclose(2 * path.loss, peer.fit(X, y).mse_path_.mean(axis=1), rtol=1e-7)
    assert model.alpha_ == peer.alpha_
    assert model.summary_["nonzero_weights"] == np.count_nonzero(peer.coef_)


def test_cross_validation_mends_a_fit_with_few_rows():
    X, y = load_breast_cancer(return_X_y=True)
    few = np.arange(len(y)) % 8 == 0
    weak, default, thorough = (
        metrics.log_loss(y[~few], model.fit(X[few], y[few]).predict_proba(X[~few]))
        for model in (SGDClassifier(alpha=alpha) for alpha in (1e-4, None, "cv"))
    )
    assert max(default, thorough) < 0.9 * weak


def test_the_summary_and_report_tell_of_the_penalty(program, tmp_path):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    X[:100].assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    train = ["train", tmp_path / "rows.csv", "--target", "y"]
    text = program(*train, "--alpha", "cv", "--penalty", "l1", "--report", tmp_path / "r.html")
    assert "by 5-fold cross-validation" in text
    assert "of 10 not 0; the largest once scaled: s5 +" in text
    for part in ('id="alpha"', 'id="path"', "a constant would get"):
        assert part in (tmp_path / "r.html").read_text()


def test_a_sweep_gives_the_other_scores_and_refuses_cross_validation_of_alpha():
    X, y = load_breast_cancer(return_X_y=True)
    result = descend.sweep(X, y, batch_sizes=[8], eta0s=[0.1], seeds=[0])
    assert result.table.auc.item() == result.runs.validation_auc.item() > 0.95
    assert "a constant would get accuracy" in result.html
    with pytest.raises(InputError, match="one objective"):
        descend.sweep(X, y, SGDClassifier(alpha="cv"))
