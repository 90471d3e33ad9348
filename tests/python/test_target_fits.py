"""Each of several targets gets the model that a fit of its own would, by whatever route."""

import json

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import KFold

from descend import SGDClassifier, SGDRegressor
from emulated_gpu import MODULE


@pytest.fixture(params=["reference", "cpu", "cuda"])
def device(request, monkeypatch):
    if request.param == "cuda" and not MODULE.exists():
        pytest.skip("the emulator has not been built")
    monkeypatch.setenv("DESCEND_CUDA_MODULE", str(MODULE))
    return request.param


def problem(estimator, rows=160, features=6, targets=3, sparse=False, missing=0.0):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(rows, features)) + 0.5 * rng.normal(size=(rows, 1))
    Z *= rng.random(Z.shape) < (0.2 if sparse else 1)
    Y = Z @ rng.normal(size=(features, targets)) / features**0.5
    Y += rng.normal(size=Y.shape) * np.geomspace(0.2, 2, targets)
    if isinstance(estimator, SGDClassifier):
        Y = (np.linspace(-0.5, 1, targets) < Y).astype(float)
    elif estimator.loss in ("poisson", "tweedie"):
        Y = np.floor(np.exp(Y / 2))
    else:
        Y = Y * np.geomspace(0.01, 100, targets) + np.arange(targets)
    Y[rng.random(Y.shape) < missing] = np.nan
    X = Z * rng.choice([0.1, 1, 30], features)
    return (scipy.sparse.csr_array(X) if sparse else X + 3), Y


def decisions(model, X):
    return X @ model.coef_.T + model.intercept_


def assert_equal_to_own_fits(estimator, X, Y, device, weights=None, tolerance=2e-3):
    fitted = clone(estimator).set_params(device=device).fit(X, Y, sample_weight=weights)
    assert fitted.summary_["stop_reason"] == "converged"
    assert fitted.summary_["device"].startswith(device)
    for k, y in enumerate(Y.T):
        has = np.flatnonzero(~np.isnan(y))
        alone = clone(estimator).set_params(device="cpu")
        if fitted.alpha_[k] > 0:
            alone.set_params(alpha=fitted.alpha_[k])
        alone.fit(X[has], y[has], sample_weight=None if weights is None else weights[has])
        expected = decisions(alone, X).ravel()
        unit = 1 if isinstance(estimator, SGDClassifier) else expected.std()
        assert_allclose(decisions(fitted, X)[:, k], expected, atol=tolerance * unit)
    return fitted


EVERY_LOSS = [
    *(SGDRegressor(loss=loss) for loss in sorted(SGDRegressor._losses)),
    *(SGDClassifier(loss=loss) for loss in sorted(set(SGDClassifier._losses) - {"perceptron"})),
]


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("estimator", EVERY_LOSS, ids=repr)
def test_every_loss_reaches_each_targets_optimum(estimator, missing, device):
    estimator = clone(estimator).set_params(penalty="l2", alpha=0.05, gap=1e-8, precision="f64")
    assert_equal_to_own_fits(estimator, *problem(estimator, missing=missing), device)


@pytest.mark.parametrize(
    ("estimator", "shape"),
    [
        (SGDRegressor(), {}),
        (SGDRegressor(), {"missing": 0.1}),
        (SGDRegressor(loss="poisson"), {}),
        (SGDRegressor(penalty="l2"), {"targets": 11}),
        (SGDRegressor(penalty="l2"), {"rows": 40, "features": 90, "targets": 9}),
        (SGDRegressor(penalty="l2", fit_intercept=False), {"rows": 50, "features": 45}),
        (SGDRegressor(penalty="l2", scale="none"), {}),
        (SGDRegressor(penalty="l2", alpha="cv"), {"rows": 40, "features": 90}),
        (SGDRegressor(penalty="l2"), {"features": 30, "sparse": True}),
        (SGDRegressor(penalty="elasticnet", alpha=0.02), {"missing": 0.1}),
        (SGDClassifier(), {"targets": 11}),
        (SGDClassifier(), {"rows": 40, "features": 90, "targets": 9}),
        (SGDClassifier(), {"features": 30, "sparse": True, "missing": 0.1}),
        (SGDClassifier(class_weight="balanced"), {"missing": 0.1}),
        (SGDClassifier(class_weight={1: 3}, fit_intercept=False), {}),
    ],
    ids=repr,
)
@pytest.mark.parametrize("weighted", [False, True])
def test_any_rows_give_each_target_its_optimum(estimator, shape, weighted, device):
    X, Y = problem(estimator, **shape)
    weights = (np.arange(len(Y)) % 7) / 2 if weighted else None
    assert_equal_to_own_fits(clone(estimator).set_params(gap=1e-8), X, Y, device, weights)


@pytest.mark.parametrize("estimator", [SGDRegressor(penalty="l2"), SGDClassifier()], ids=repr)
def test_a_default_fit_is_within_its_gap(estimator, device):
    X, Y = problem(estimator, 600, 20, 9)
    fitted = assert_equal_to_own_fits(estimator, X.astype(np.float32), Y, device, tolerance=0.02)
    assert all(own["gap"] <= 1e-6 for own in fitted.summary_["targets"])


@pytest.mark.parametrize("batch_size", [1, 7, 64, 160])
@pytest.mark.parametrize(
    ("estimator", "shape"),
    [
        (SGDRegressor(), {}),
        (SGDRegressor(loss="huber", momentum=0.5, penalty="l1"), {"targets": 9}),
        (SGDRegressor(average=True), {"features": 30, "sparse": True}),
        (SGDClassifier(optimizer="adam"), {"targets": 9}),
        (SGDClassifier(loss="hinge", class_weight="balanced"), {}),
        (SGDClassifier(loss="perceptron"), {"features": 30, "sparse": True}),
    ],
    ids=repr,
)
def test_sgd_takes_each_targets_own_steps(estimator, shape, batch_size, device):
    X, Y = problem(estimator, **shape)
    estimator = clone(estimator).set_params(
        batch_size=batch_size, eta0=0.01, max_iter=2, alpha=1e-3, precision="f64", random_state=0
    )
    fitted = clone(estimator).set_params(device=device).fit(X, Y)
    for k, y in enumerate(Y.T):
        alone = clone(estimator).set_params(device="reference").fit(X, y)
        assert_allclose(fitted.coef_[k], alone.coef_.ravel(), rtol=1e-9, atol=1e-13)
        assert_allclose(fitted.intercept_[k], alone.intercept_, rtol=1e-9, atol=1e-13)


def test_sgd_gives_a_missing_target_no_weight(device):
    estimator = SGDRegressor(batch_size=8, eta0=1e-4, max_iter=2, precision="f64", scale="none")
    X, Y = problem(estimator, missing=0.3)
    fitted = clone(estimator).set_params(device=device).fit(X, Y)
    for k, y in enumerate(Y.T):
        has = ~np.isnan(y)
        alone = clone(estimator).fit(X, np.nan_to_num(y), sample_weight=has / has.mean())
        assert_allclose(fitted.coef_[k], alone.coef_, rtol=1e-9)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("features", [8, 70, 200])
def test_ridge_chooses_what_plain_cross_validation_does(features, intercept):
    """The widths take the folds by the features' products, by the rows', and in a basis."""
    alphas = np.geomspace(1e-3, 100, 21)
    estimator = SGDRegressor(penalty="l2", scale="none", fit_intercept=intercept, precision="f64")
    X, Y = problem(estimator, 80, features, 10)
    X, weights = (X - X.mean(0)) / X.std(0) + 0.3, 1.0 + np.arange(80) % 3
    errors = np.zeros((len(alphas), 10))
    for kept, held_out in KFold(5).split(X):
        for at, alpha in enumerate(alphas):
            model = (
                clone(estimator)
                .set_params(alpha=alpha)
                .fit(X[kept], Y[kept], sample_weight=weights[kept])
            )
            errors[at] += weights[held_out] @ (model.predict(X[held_out]) - Y[held_out]) ** 2
    fitted = estimator.set_params(alpha=list(alphas), cv=KFold(5)).fit(X, Y, sample_weight=weights)
    assert_array_equal(fitted.alpha_, alphas[errors.argmin(axis=0)])
    assert len(set(fitted.alpha_)) > 2


@pytest.mark.parametrize("features", [20, 300])
@pytest.mark.parametrize("estimator", [SGDRegressor(penalty="l2"), SGDClassifier()], ids=repr)
def test_a_noisier_target_gets_a_stronger_penalty_and_predicts_as_well(estimator, features):
    X, Y = problem(estimator, 3200, features, 8)
    fitted = clone(estimator).fit(X[:200], Y[:200])
    assert fitted.alpha_[0] < fitted.alpha_[-1]
    key = "log_loss" if isinstance(estimator, SGDClassifier) else "mse"
    ratios = [
        own[key] / clone(estimator).fit(X[:200], y[:200]).evaluate(X[200:], y[200:])[key]
        for own, y in zip(fitted.evaluate(X[200:], Y[200:])["targets"], Y.T, strict=True)
    ]
    assert np.mean(ratios) < 1.02


def test_each_target_stops_when_it_has_converged():
    X, Y = problem(SGDClassifier(), 2000, 20, 2)
    Y[:, 0] = X[:, 0] > 3
    passes = [own["passes"] for own in SGDClassifier(alpha=1e-4).fit(X, Y).summary_["targets"]]
    assert passes[1] < passes[0]


def test_a_label_with_one_class_is_predicted_with_a_warning():
    X, Y = problem(SGDClassifier())
    Y[:, 1] = 0
    with pytest.warns(match='only one class of "y2"'):
        fitted = SGDClassifier().fit(X, Y)
    assert not fitted.predict(X)[:, 1].any()
    assert fitted.predict(X)[:, 0].any()


def saved(folder, X, Y):
    np.save(folder / "X.npy", X)
    np.save(folder / "Y.npy", Y)
    return ["train", folder / "X.npy", "--labels", folder / "Y.npy"]


@pytest.mark.parametrize("estimator", [SGDRegressor(), SGDClassifier()], ids=repr)
def test_rows_past_the_memory_limit_give_the_same_models(estimator, program, tmp_path):
    X, Y = problem(estimator, 60_000, 40, missing=0.1)
    command = [*saved(tmp_path, X, Y), "--alpha", 0.01, "--json"]
    whole, streamed = (json.loads(program(*command, *more)) for more in ([], ["--memory", "4M"]))
    assert_allclose(streamed["coef"], whole["coef"], rtol=1e-2, atol=1e-4)
    assert streamed["train"]["constant"] == pytest.approx(whole["train"]["constant"])


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (SGDClassifier(), ["--class-weight", "balanced"]),
        (SGDRegressor(loss="poisson"), ["--loss", "poisson", "--epochs", 2]),
        (SGDRegressor(), ["--penalty", "l1"]),
    ],
    ids=repr,
)
def test_the_summary_has_the_scores_of_evaluate(estimator, options, device, program, tmp_path):
    X, Y = problem(estimator, 300, missing=0.1)
    np.savez(tmp_path / "held_out.npz", x=X[200:], y=Y[200:])
    files = {
        "train": saved(tmp_path, X[:200], Y[:200])[1:],
        "validation": [tmp_path / "held_out.npz:x", "--labels", tmp_path / "held_out.npz:y"],
    }
    summary = program(
        *("train", *files["train"], "--validation", files["validation"][0]),
        *("--validation-labels", files["validation"][2], "--device", device, *options),
        *("--alpha", 0.01, "--precision", "f64", "-o", tmp_path / "m.json", "--json"),
    )
    for side, data in files.items():
        scores = json.loads(program("evaluate", tmp_path / "m.json", *data, "--json"))
        for own, expected in zip(
            json.loads(summary)[side]["targets"], scores["targets"], strict=True
        ):
            assert own.pop("constant") == pytest.approx(expected.pop("constant"))
            assert own == pytest.approx(expected)


@pytest.mark.parametrize("estimator", [SGDRegressor(alpha=0.01), SGDClassifier(alpha=0.01)])
@pytest.mark.parametrize("scale", ["auto", "none"])
def test_a_target_whose_rows_are_unlike_the_others_gets_its_own_fit(estimator, scale):
    X, Y = problem(estimator, rows=2000, features=3, targets=2)
    X[:1000, 0] += 1e4 * X[:, 0].std()
    Y[:1000, 1] = np.nan
    assert_equal_to_own_fits(clone(estimator).set_params(scale=scale), X, Y, "cpu")


def test_an_unscaled_target_may_be_mostly_offset():
    X, Y = problem(SGDRegressor(), missing=0.1)
    Y[:, 2] += 1e9
    estimator = SGDRegressor(alpha=1e-3, scale="none", precision="f64")
    has = ~np.isnan(Y[:, 2])
    alone = clone(estimator).fit(X[has], Y[has, 2])
    assert_allclose(estimator.fit(X, Y).predict(X)[:, 2], alone.predict(X), atol=0.5, rtol=0)


@pytest.mark.parametrize("by", ["order", "groups", "rarity"])
def test_a_target_that_the_shared_folds_cannot_judge_searches_by_itself(by):
    estimator = (
        SGDClassifier() if by == "rarity" else SGDRegressor(penalty="l2", ordered=by == "order")
    )
    rows, features = (30_000, 20) if by == "rarity" else (4000, 100)
    X, Y = problem(estimator, rows, features, targets=12)
    groups = np.arange(rows) // 20 if by == "groups" else None
    if by == "rarity":
        Y[:, 0] = X[:, 0] > np.sort(X[:, 0])[-21]
    else:
        Y[1800:, 0] = np.nan
    has = ~np.isnan(Y[:, 0])
    fitted = clone(estimator).fit(X, Y, groups=groups)
    alone = clone(estimator).fit(X[has], Y[has, 0], groups=None if groups is None else groups[has])
    assert 0.1 < fitted.alpha_[0] / alone.alpha_ < 10


def test_early_stopping_goes_by_the_training_rows_of_a_target_that_is_never_held_out():
    X, Y = problem(SGDRegressor(), rows=200)
    Y[8:, 1] = np.nan
    for seed in range(4):
        assert np.isfinite(
            SGDRegressor(early_stopping=True, random_state=seed).fit(X, Y).coef_
        ).all()
