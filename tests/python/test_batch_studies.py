"""Power-law data, noise scales, held-out targets and growing batches in a sweep."""

import html
import json
import subprocess

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone

import descend
from descend import SGDClassifier, SGDRegressor
from mpi import PROGRAM


def generated(path, *options):
    command = [PROGRAM, "generate", *map(str, options), "-o", path]
    subprocess.run(command, check=True, capture_output=True)
    rows = np.load(path).astype(float)
    return rows[:, :-1], rows[:, -1]


@pytest.fixture(scope="module")
def power_law(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "a.npy"
    return generated(path, "--rows", 60_000, "--features", 21, "--spectrum", 1, "--noise", 0.5)


def test_a_spectrum_is_a_power_law_in_a_basis_that_seeds_share(power_law, tmp_path):
    X, y = power_law
    values, vectors = np.linalg.eigh(np.cov(X.T))
    assert_allclose(values[::-1], 1 / np.arange(1, 22), rtol=0.04)
    assert np.abs(vectors).max() < 0.8
    assert y.var() == pytest.approx(1.25, rel=0.03)
    other = ("--rows", 5000, "--features", 21, "--spectrum", 1, "--noise", 0, "--seed", 1)
    assert SGDRegressor().fit(X, y).score(*generated(tmp_path / "b.npy", *other)) > 0.999
    size = ("--rows", 50, "--features", 3)
    plain = generated(tmp_path / "c.npy", *size)
    assert_array_equal(generated(tmp_path / "d.npy", *size, "--spectrum", 0)[0], plain[0])


def test_both_noise_scales_match_their_closed_forms_for_gaussian_least_squares(power_law):
    X, y = power_law
    estimator = SGDRegressor(scale="none", fit_intercept=False, max_steps=30, precision="f64")
    estimator.set_params(learning_rate="constant")
    result = descend.sweep(X, y, estimator, batch_sizes=[16], eta0s=[0.1], seeds=[0])
    assert len(result.noise_scale) >= 10
    H, best = X.T @ X / len(X), np.linalg.lstsq(X, y)[0]
    for step, read in result.noise_scale.iterrows():
        run = clone(result.best_estimator_).set_params(max_steps=step)
        error = (run.fit(X, y).coef_ if step else 0) - best
        G = H @ error
        covariance = (error @ G + 0.25) * H + np.outer(G, G)
        assert read.simple == pytest.approx(np.trace(covariance) / (G @ G), rel=0.03)
        assert read.weighted == pytest.approx(np.trace(H @ covariance) / (G @ H @ G), rel=0.08)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_on_few_rows_the_noise_scales_of_a_softmax_are_exact(form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 4)) * (rng.random((90, 4)) < 0.6)
    y = (X[:, :3] + rng.normal(size=(90, 3))).argmax(1)
    estimator = SGDClassifier(alpha=0.1, scale="none", max_steps=8, precision="f64")
    result = descend.sweep(form(X), y, estimator, batch_sizes=[8], eta0s=[0.5], seeds=[0])
    model, Z = result.best_estimator_, np.c_[X, np.ones(90)]
    p = softmax(model.decision_function(X), axis=1)
    gradients = np.einsum("ik,ij->ikj", p - np.eye(3)[y], Z).reshape(90, -1)
    penalised = np.tile([0.1] * 4 + [0], 3)
    G = gradients.mean(0) + penalised * np.c_[model.coef_, model.intercept_].ravel()
    blocks = [
        np.kron(np.diag(q) - np.outer(q, q), np.outer(z, z)) for q, z in zip(p, Z, strict=True)
    ]
    H = np.mean(blocks, axis=0) + np.diag(penalised)
    covariance = np.cov(gradients.T, bias=True)
    expected = np.trace(covariance) / (G @ G), np.trace(H @ covariance) / (G @ H @ G)
    assert_allclose(result.noise_scale.loc[8], expected, rtol=1e-9)


def test_a_loss_that_does_not_curve_has_only_the_simple_scale(classification):
    estimator = SGDClassifier(loss="hinge", max_iter=3)
    scales = descend.sweep(*classification, estimator, batch_sizes=[8], eta0s=[0.1]).noise_scale
    assert (scales.simple > 0).all()
    assert scales.weighted.isna().all()


def test_a_race_on_held_out_rows_counts_the_steps_to_their_loss(regression):
    estimator = SGDRegressor(max_iter=40, learning_rate="constant", alpha=0.01)
    grid = {"batch_sizes": ["full"], "eta0s": [0.1], "race_on": "validation"}
    result = descend.sweep(*regression, estimator, **grid)
    assert "held-out squared_error of" in repr(result)
    run = result.runs.iloc[0]
    assert run.validation_loss == pytest.approx(run.validation_mse / 2, rel=1e-5)
    assert run.train_loss == pytest.approx(run.train_mse / 2, rel=1e-5)
    alone = clone(estimator).set_params(batch_size="full", eta0=0.1, early_stopping=True)
    losses = (
        alone.set_params(validation_fraction=0.2, tol=0.01)
        .fit(*regression)
        .history_["validation_loss"]
    )
    given = descend.sweep(*regression, estimator, **grid, target_loss=np.mean(losses[6:8]))
    assert given.runs.steps_to_target[0] == 8
    with pytest.raises(ValueError, match="race_on='validation' needs held-out rows"):
        descend.sweep(*regression, validation_fraction=0, race_on="validation")


def test_each_run_has_one_row_and_unequal_budgets_are_shown(regression):
    vary = {"max_steps": [20, 400], "sampling": ["shuffle", "sequential"]}
    result = descend.sweep(*regression, batch_sizes=[8, "full"], eta0s=[0.05], vary=vary)
    runs = result.runs.groupby(["sampling", "batch_size", "max_steps"]).size()
    assert runs.tolist() == [1, 1, 1, 1, 3, 3, 1, 1]
    assert result.table.steps.tolist() == [20] * 4 + [400] * 4
    assert result.table.score.notna().all()
    assert "400 steps against 20" in html.unescape(result.html)


def test_growing_and_decaying_can_be_varied(power_law, tmp_path):
    X, y = (part[:2000] for part in power_law)
    estimator = SGDRegressor(learning_rate="step", max_iter=8, scale="none")
    vary = {"grow_batch": [False, True], "decay_at": [None, (0.25, 0.5)]}
    result = descend.sweep(X, y, estimator, batch_sizes=[10], eta0s=[0.1], seeds=[0], vary=vary)
    assert result.runs.steps.tolist() == [1600, 1600, 800 + 40 + 4, 400 + 40 + 8]
    assert result.runs.decay_at.tolist() == ["auto", "0.25:0.5"] * 2
    assert result.table.steps.tolist() == result.runs.steps.tolist()
    for grows in (False, True):  # With one variant, timing does not pick the winner.
        one = {"grow_batch": [grows], "decay_at": [(0.25, 0.5)]}
        best = descend.sweep(X, y, estimator, batch_sizes=[10], vary=one).best_estimator_
        assert best.grow_batch == grows
        assert_allclose(clone(best).fit(X, y).coef_, best.coef_, rtol=1e-5)

    np.save(tmp_path / "a.npy", np.c_[X, y])
    options = "--grow-batch --vary schedule=constant,cosine --epochs 4 --batch-sizes 20 --json"
    command = [PROGRAM, "sweep", tmp_path / "a.npy", "-o", tmp_path, *options.split()]
    found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    assert [size["steps"]["median"] for size in found["batch_sizes"]] == [400, 100 + 87 + 50 + 15]


def test_partial_fit_refuses_what_needs_the_length_of_the_run(regression):
    for parameters, named in (
        ({"grow_batch": True}, "grow_batch"),
        ({"learning_rate": "step"}, "step"),
    ):
        with pytest.raises(ValueError, match=named):
            SGDRegressor(**parameters).partial_fit(*regression)
