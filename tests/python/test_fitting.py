"""What the parameters do, and what a fit leaves behind."""

import json
import pickle
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import StandardScaler

import descend
from descend import SGDClassifier, SGDRegressor


@pytest.mark.parametrize("weighted", [False, True])
def test_defaults_reach_least_squares_on_unscaled_data(regression, weighted):
    X, y = regression
    y = y + X[:, 0] ** 2
    weights = np.exp(X[:, 0] / 2) if weighted else None
    exact = LinearRegression().fit(X, y, weights).score(X, y, weights)
    fitted = SGDRegressor().fit(X, y, sample_weight=weights)
    assert fitted.score(X, y, weights) == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize("class_weight", [None, "balanced", {"b": 5.0}])
def test_probabilities_match_logistic_regression(classification, class_weight):
    X, y = classification
    X, y = StandardScaler().fit_transform(X), np.array(["c", "b", "a"])[y]
    total_weight = len(y) + (4 * np.sum(y == "b") if isinstance(class_weight, dict) else 0)
    # Its option for the strength differs between releases, so the rows' weights set that.
    exact = LogisticRegression(class_weight=class_weight, tol=1e-8)
    exact.fit(X, y, sample_weight=np.full(len(y), 1 / (0.01 * total_weight)))
    fitted = SGDClassifier(alpha=0.01, class_weight=class_weight).fit(X, y)
    assert fitted.classes_.tolist() == ["a", "b", "c"]
    assert_allclose(fitted.predict_proba(X), exact.predict_proba(X), atol=1e-4)


def test_the_finish_runs_unless_a_parameter_steers_the_steps(classification):
    def summary(**parameters):
        return SGDClassifier(**parameters).fit(*classification).summary_

    assert summary()["stop_reason"] == "converged"
    assert summary()["gap"] <= 1e-6
    assert summary(gap=0.1)["passes"] < summary()["passes"]
    assert summary(max_iter=2, finish=True)["gap"] <= 1e-6
    for steering in ({"finish": False}, {"max_iter": 2}, {"early_stopping": True}):
        assert summary(**steering)["gap"] is None
    with pytest.raises(ValueError, match="finish must be 'auto', True or False"):
        summary(finish="on")


def test_only_some_losses_have_probabilities():
    assert hasattr(SGDClassifier(loss="modified_huber"), "predict_proba")
    assert not hasattr(SGDClassifier(loss="hinge"), "predict_proba")


def test_predictions_follow_edited_weights(regression):
    X, y = regression
    fitted = SGDRegressor(max_iter=1).fit(X, y)
    fitted.coef_[0] = 0
    assert_allclose(fitted.predict(X), X @ fitted.coef_ + fitted.intercept_)
    fitted.coef_ = fitted.coef_[:2]
    with pytest.raises(ValueError, match="coef_ and intercept_ do not match"):
        fitted.predict(X)


def test_history_is_kept_when_asked_for_or_free(regression):
    X, y = regression
    fitted = SGDRegressor(max_iter=7, history=True).fit(X, y)
    assert fitted.history_["epoch"].tolist() == list(range(1, 8))
    assert fitted.history_["score"][-1] == pytest.approx(fitted.score(X, y), abs=1e-5)
    with pytest.raises(AttributeError, match="history=True"):
        _ = fitted.set_params(history=False).fit(X, y).history_

    stopped = SGDRegressor(early_stopping=True, max_iter=500).fit(X, y)
    assert (stopped.summary_["stop_reason"], stopped.summary_["rows"]) == ("converged", 360)
    assert len(stopped.history_["validation_loss"]) == stopped.n_iter_ < 500


def test_a_seed_fixes_the_fit(regression):
    def coef(random_state):
        return SGDRegressor(max_iter=1, random_state=random_state).fit(*regression).coef_.tolist()

    assert coef(1) == coef(np.int64(1)) != coef(2)
    assert coef(np.random.RandomState(3)) == coef(np.random.RandomState(3))
    assert coef(None) != coef(None)


def test_two_warm_fits_equal_one_long_one(classification):
    fixed = {"learning_rate": "constant", "eta0": 0.1, "shuffle": False, "precision": "f64"}
    long = SGDClassifier(max_iter=6, **fixed).fit(*classification)
    warm = SGDClassifier(max_iter=3, warm_start=True, **fixed).fit(*classification)
    given = SGDClassifier(max_iter=3, **fixed).fit(*classification, warm.coef_, warm.intercept_)
    assert_allclose(warm.fit(*classification).coef_, long.coef_, rtol=1e-8)
    assert_array_equal(given.coef_, warm.coef_)


def test_partial_fit_learns_from_single_rows(regression):
    X, y = regression
    learner = SGDRegressor()
    for row in range(len(y)):
        learner.partial_fit(X[row : row + 1], y[row : row + 1])
    assert learner.score(X, y) > 0.9
    assert learner.t_ == len(y) + 1


def test_partial_fit_goes_on_alike_after_pickling(classification):
    X, y = classification
    learner = SGDClassifier(momentum=0.5).partial_fit(X[:50], y[:50], classes=[2, 1, 0])
    copy = pickle.loads(pickle.dumps(learner))
    assert_array_equal(copy.partial_fit(X, y).coef_, learner.partial_fit(X, y).coef_)
    with pytest.raises(ValueError, match=r"label 3, but the classes are \[0, 1, 2\]"):
        learner.partial_fit(X, y + 1)
    assert_array_equal(copy.coef_, learner.coef_)


def test_partial_fit_goes_on_from_a_fit_and_follows_new_parameters(regression):
    X, y = regression
    fitted = SGDRegressor().fit(X, y)
    assert fitted.partial_fit(X[:40], y[:40]).score(X, y) > 0.99
    before = fitted.predict(X)
    fitted.set_params(learning_rate="constant", eta0=1e-12, precision="f64").partial_fit(X, -y)
    assert_allclose(fitted.predict(X), before, atol=1e-6)


def test_ctrl_c_from_another_thread_stops_a_fit_and_changes_nothing(regression, monkeypatch):
    fitted = SGDRegressor(max_iter=1).fit(*regression)
    before = fitted.coef_
    running = threading.Event()
    monkeypatch.setattr(fitted, "_progress_printer", lambda: lambda done, total: running.set())

    def interrupt():
        running.wait()
        signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            fitted.set_params(max_iter=10**12).fit(*regression)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert fitted.coef_ is before


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"batch_size": 0}, "batch_size must be from 1 to"),
        ({"batch_size": "all"}, "batch_size must be 'auto', 'full' or a whole number"),
        ({"max_iter": 5.0}, "max_iter must be a whole number, not 5.0"),
        ({"momentum": None}, "momentum must be a number, not None"),
        ({"max_iter": 2.5}, "max_iter must be a whole number, not 2.5"),
        ({"max_iter": 1, "max_steps": 1}, "give max_iter or max_steps, not both"),
        ({"eta0": float("nan")}, "eta0 must be a positive number"),
        ({"average": 10}, "average must be True or False, not 10"),
        ({"learning_rate": "fast"}, 'learning_rate cannot be "fast". Choose from linear'),
        ({"learning_rate": "optimal", "alpha": 0}, "learning_rate='optimal' divides by alpha,"),
        ({"loss": "mse"}, "loss cannot be 'mse'. Choose from log_loss"),
        ({"kernel": "scan", "device": "cpu"}, "kernel='scan' is a GPU kernel.* device='cpu'"),
        ({"random_state": -1}, "random_state must be from 0"),
        ({"n_jobs": 0}, "n_jobs must be from 1"),
        ({"class_weight": {7: 1}}, r"class_weight names 7, but the classes are \[0, 1, 2\]"),
        ({"class_weight": {1: -1}}, "class_weight must be a positive number"),
        ({"shuffle": False, "sampling": "replacement"}, "shuffle=False cannot go with"),
    ],
)
def test_a_bad_parameter_is_named_as_python_knows_it(classification, parameters, message):
    with pytest.raises(descend.InputError, match=message) as raised:
        SGDClassifier(**parameters).fit(*classification)
    assert "--" not in str(raised.value)


def test_divergence_suggests_a_rate_that_works(regression):
    with pytest.raises(descend.DivergedError, match=r"Use eta0=\S+, or leave out eta0") as raised:
        SGDRegressor(eta0=50).fit(*regression)
    error = pickle.loads(pickle.dumps(raised.value))
    rate = float(str(error).split("eta0=")[1].split(",")[0])
    assert SGDRegressor(eta0=rate).fit(*regression).score(*regression) > 0.99


def test_a_missing_gpu_is_an_error(regression):
    with pytest.raises(descend.DeviceError):
        SGDRegressor(device="cuda:99").fit(*regression)
    assert descend.devices()[0][:2] == ("cpu", True)


def test_a_pickle_from_the_first_release_goes_on_with_its_momentum():
    saved = Path(__file__).parents[1] / "fixtures/estimator_with_learner_v1.pickle"
    estimator = pickle.loads(saved.read_bytes())
    # As if this option had been added since.
    del estimator._learner._options["--nesterov"]
    estimator.partial_fit(np.array([[4.0, 1.0]]), np.array([9.0]))
    assert_allclose(
        [*estimator.coef_, *estimator.intercept_], [0.76768575, -0.13981103, 3.49972386], rtol=1e-5
    )


@pytest.mark.parametrize("finish", [True, False])
def test_the_summary_is_the_programs(regression, program, tmp_path, finish):
    X, y = regression
    y[3] += 1000
    np.save(tmp_path / "data.npy", np.c_[X, y])
    arguments = ["--loss", "huber", "--precision", "f64", "--json", "--batch-size", 32]
    arguments += ["--finish", "on" if finish else "off"]
    expected = json.loads(program("train", tmp_path / "data.npy", *arguments))
    fitted = SGDRegressor(loss="huber", precision="f64", batch_size=32, finish=finish, history=True)
    fitted.fit(X, y)
    summary = fitted.summary_
    assert summary["eta0"] == expected["lr"]
    assert [stage["eta0"] for stage in summary["stages"]] == [
        each["lr"] for each in expected["stages"]
    ]
    for key in set(summary) - {"eta0", "stages", "seconds", "step_seconds"}:
        assert summary[key] == expected[key], key
    assert summary["seconds"] > 0
    assert len(fitted.history_["stage"]) == fitted.n_iter_ == summary["epochs"]
