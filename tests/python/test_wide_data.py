"""Wide, badly scaled and nearly dependent data, where a gap is hard to know."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.metrics import mean_poisson_deviance

import descend
from descend import SGDClassifier, SGDRegressor
from wide_problems import OBJECTIVES, common_factor, scaling_of, try_problem

FIXTURES = Path(__file__).parents[1] / "fixtures"


# The later seeds need, in turn: dual ascent to give up on a wild objective, the Hessian's own
# forecast, L1's bound, and L1 to move a weight whose rows are all past the margin.
@pytest.mark.parametrize("seed", [*range(len(OBJECTIVES)), 76, 956, 2805, 2821])
def test_a_fit_converges_within_ten_gaps_of_the_optimum_or_warns(seed):
    result = try_problem(seed)
    if result["stop_reason"] == "converged":
        assert result["gaps"] <= 10, result
    else:
        assert result["warnings"], result


@pytest.mark.parametrize("solver", ["auto", "quasi_newton"])
def test_a_clock_beside_thousands_of_categories(solver):
    rng = np.random.default_rng(0)
    visits, t = rng.integers(2000, size=60_000), rng.uniform(0, 3600, 60_000)
    clock = 1.7e9 + rng.uniform(0, 3e7, 2000)[visits] + t
    categories = scipy.sparse.eye(2000, format="csr")[visits]
    X = scipy.sparse.hstack([clock[:, None], categories], format="csr")
    y = rng.poisson(np.exp(t / 1800))
    model = SGDRegressor(loss="poisson", penalty=None, solver=solver).fit(X, y)
    assert model.summary_["stop_reason"] == "converged"
    assert model.coef_[0] == pytest.approx(1 / 1800, rel=0.02)
    assert mean_poisson_deviance(y, model.predict(X)) < 1.08


def test_a_difference_of_two_times_is_found_among_over_2048_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 2060))
    X[:, 0] = 1.7e9 + rng.uniform(0, 3e7, 6000)
    X[:, 1] = X[:, 0] + rng.uniform(0, 3600, 6000)
    y = (X[:, 1] - X[:, 0]) / 1000 + 0.2 * rng.normal(size=6000)
    model = SGDRegressor(penalty=None).fit(X, y)
    assert model.summary_["stop_reason"] == "converged"
    assert model.score(X, y) > 0.97


def test_a_falling_spectrum_takes_no_more_passes_past_2048_columns():
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(2060, 2060)).astype(np.float32))[0]
    sources = rng.normal(size=(6000, 2060)).astype(np.float32)
    X = sources / np.arange(1, 2061, dtype=np.float32) @ basis
    y = sources[:, :200].sum(axis=1) / 14 + 0.3 * rng.normal(size=6000)
    for model, target in [(SGDClassifier(alpha=1e-4), y > 0), (SGDRegressor(penalty=None), y)]:
        narrow, wide = (model.fit(X[:, :width], target).summary_ for width in (2040, 2060))
        assert wide["stop_reason"] == "converged"
        assert wide["passes"] <= 1.5 * narrow["passes"]


def test_a_weak_elastic_net_with_a_common_factor_meets_the_conditions_of_an_optimum():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 5000)) + rng.normal(size=(1500, 1))
    y = X[:, :50].sum(axis=1) + 5 * rng.normal(size=1500)
    y = (y - y.mean()) / y.std()
    model = SGDRegressor(penalty="elasticnet", alpha=1e-4, l1_ratio=0.5).fit(X, y)
    assert model.summary_["stop_reason"] == "converged"
    centres, spreads = scaling_of(X, True)
    weights, residuals = model.coef_ * spreads, model.predict(X) - y
    gradient = residuals @ (X - centres) / spreads / 1500 + 5e-5 * weights
    beyond = np.where(
        weights != 0, gradient + 5e-5 * np.sign(weights), (abs(gradient) - 5e-5).clip(0)
    )
    objective = np.mean(residuals**2) / 2 + 5e-5 * (abs(weights).sum() + weights @ weights / 2)
    # L2 makes this a bound on the gap, but a loose one along the columns' large directions.
    assert beyond @ beyond / 1e-4 < 1e-2 * objective
    assert np.count_nonzero(weights) < 2000


def test_hinge_with_ten_times_as_many_columns_as_rows_converges():
    rng = np.random.default_rng(0)
    X, y = common_factor(rng, 200, 2000), rng.choice([-1, 1], 200)
    model = SGDClassifier(loss="hinge", alpha=1e-4).fit(X, y)
    assert model.summary_["stop_reason"] == "converged"
    assert (y * model.decision_function(X)).min() == pytest.approx(1, abs=1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_strength_whose_fits_stall_keeps_its_held_out_loss():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(60, 300)) + 3 * rng.normal(size=(60, 1))
    y = X[:, :5].sum(axis=1) + np.random.default_rng(9).normal(size=60)
    model = SGDRegressor(loss="quantile", penalty="l1", alpha=[0.1, 1e-8], scale="none").fit(X, y)
    assert min(trial["loss"] for trial in model.summary_["cv"]["path"]) > 0.3


def test_weights_that_cannot_fit_are_refused_before_the_fit(tmp_path):
    rng = np.random.default_rng(0)
    texts = [" ".join(map("w{}".format, rng.integers(10**6, size=30))) for _ in range(6000)]
    table = pd.DataFrame({"text": texts, "y": [f"c{row % 1000}" for row in range(6000)]})
    table.to_csv(tmp_path / "texts.csv", index=False)
    program = [sys.executable, "-c", "from _descend_program import main; main()"]
    train = ["train", tmp_path / "texts.csv", "--target", "y", "--text", "text", "--device", "cpu"]
    limited = ["prlimit", f"--as={4 * 10**9}"]
    done = subprocess.run([*limited, *program, *train], capture_output=True, text=True)
    assert done.returncode != 0
    assert "1000 outputs need about" in done.stderr
    assert "--hash-bits" in done.stderr


def test_punctuation_is_learned_and_a_saved_model_keeps_its_rule(tmp_path):
    table = pd.DataFrame({"text": ["well done!", "well done?"] * 20})
    y = [0, 1] * 20
    for punctuation, accuracy in [(True, 1), (False, 0.5)]:
        model = SGDClassifier(text=["text"], punctuation=punctuation, alpha=1e-3).fit(table, y)
        model.save(tmp_path / "model.json")
        assert descend.load(tmp_path / "model.json").score(table, y) == accuracy


@pytest.mark.parametrize(
    ("checkpoint", "rule"),
    [("checkpoint_v5_text.json", ["--no-punctuation"]), ("checkpoint_v6.json", [])],
)
def test_a_checkpoint_on_text_goes_on_with_its_own_words(program, checkpoint, rule):
    train = ["train", FIXTURES / "remarks.csv", "--target", "y", "--text", "text", "--json"]
    train += ["--hash-bits", 10, "--alpha", 0.01]
    resumed = json.loads(program(*train, "--resume", FIXTURES / checkpoint, "--gap", 1e-12))
    fresh = json.loads(program(*train, *rule, "--gap", 1e-12))
    assert resumed["stop_reason"] == "converged"
    np.testing.assert_allclose(resumed["coef"], fresh["coef"], atol=1e-4)
