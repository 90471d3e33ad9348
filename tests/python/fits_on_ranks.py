"""Checks that every rank runs, under mpirun. test_distributed_fits.py starts it."""

import math
import sys
import warnings

import numpy as np
import pandas
import pyarrow
import pytest
import scipy.sparse
from mpi4py import MPI
from sklearn.base import clone

from descend import DivergedError, InputError, SGDClassifier, SGDRegressor

COMM = MPI.COMM_WORLD
RANK, SIZE = COMM.rank, COMM.size
DEVICE = sys.argv[1]
ROWS = 330 if DEVICE == "cuda" else 1320
# One share is ten times another, and with more than two ranks some are empty.
STARTS = ROWS * np.array({2: [0, 1, 11], 3: [0, 0, 10, 11], 4: [0, 5, 5, 6, 11]}[SIZE]) // 11
OWN = slice(STARTS[RANK], STARTS[RANK + 1])


def problem(classes, sparse):
    """Sorted by the target, so that shares lack classes."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 30 if sparse else 5))
    X *= rng.random(X.shape) < (0.1 if sparse else 1)
    signal = X @ rng.normal(size=X.shape[1]) + rng.normal(size=ROWS)
    order = np.argsort(signal)
    y = np.arange(ROWS) * classes // ROWS if classes else np.exp(signal[order] / 4)
    X = X[order] * rng.choice([0.01, 1, 100], X.shape[1])
    return (scipy.sparse.csr_array(X) if sparse else X + 5), y


def shared(model, X, y, weights=None):
    model = clone(model).set_params(device=DEVICE)
    model.fit(X[OWN], y[OWN], sample_weight=None if weights is None else weights[OWN], comm=COMM)
    assert all(np.array_equal(model.coef_, other) for other in COMM.allgather(model.coef_))
    assert model.summary_["ranks"] == SIZE
    assert model.summary_["device"] == ("cpu" if DEVICE == "cpu" else f"cuda:{RANK % 3}")
    return model


def objective(model):
    return model.history_["objective"][-1]


def default_fits_reach_one_optimum(sparse):
    weights = np.arange(ROWS) % 3.0
    for classes, model, sample_weight in [
        (0, SGDRegressor(), None),
        (2, SGDClassifier(class_weight="balanced"), weights),
        (3, SGDClassifier(), None),
        (0, SGDRegressor(loss="poisson", penalty="l1", alpha=0.01), weights),
        (2, SGDClassifier(loss="hinge", gap=1e-6, alpha=0.01), None),
        (0, SGDRegressor(loss="huber"), None),
    ][: 3 if DEVICE == "cuda" else None]:
        X, y = problem(classes, sparse)
        alone = clone(model.set_params(history=True, device="cpu"))
        alone.fit(X, y, sample_weight=sample_weight)
        together = shared(model, X, y, sample_weight)
        assert objective(together) == pytest.approx(objective(alone), rel=1e-5), model
        np.testing.assert_allclose(together.coef_, alone.coef_, rtol=0.01, atol=1e-4)


def searches_choose_as_one_process_does():
    X, y = problem(2, True)
    rows = np.arange(ROWS)
    mixed = np.random.default_rng(0).permutation(ROWS)
    counts = np.round(problem(0, True)[1]) * (X[:, [0]].toarray().ravel() == 0)
    for model, order, targets, given in [
        (SGDClassifier(), rows, y, {}),
        (SGDClassifier(alpha=[1, 0.01], choose_by="auc"), rows, y, {"groups": rows % 17}),
        (SGDClassifier(), mixed // 2 * 2, y, {}),
        (SGDClassifier(ordered=True), mixed, y, {}),
        (SGDClassifier(), rows, y, {"X_val": X[mixed], "y_val": y[mixed] ^ (rows % 9 == 0)}),
        (SGDRegressor(alpha="cv"), rows, counts, {}),
        (SGDRegressor(loss="poisson"), rows, counts, {}),
    ][: 2 if DEVICE == "cuda" else None]:
        alone = clone(model).set_params(device="cpu").fit(X[order], targets[order], **given)
        own = {name: values[OWN] for name, values in given.items()}
        model.set_params(device=DEVICE).fit(X[order][OWN], targets[order][OWN], comm=COMM, **own)
        ours, theirs = (fit.summary_["cv"] for fit in (model, alone))
        assert (model.alpha_, ours["held_out_by"]) == (alone.alpha_, theirs["held_out_by"]), model
        assert ours["path"][1]["loss"] == pytest.approx(theirs["path"][1]["loss"], rel=5e-3)


def several_targets_get_the_models_of_one_process():
    X, y = problem(0, False)
    Y = np.c_[y, -y, np.sin(np.arange(ROWS))] + X[:, :3] / X[:, :3].std(0)
    gaps = np.where(np.arange(Y.size).reshape(Y.shape) % 7 == 0, np.nan, Y)
    for model, targets in [
        (SGDRegressor(penalty="l2"), Y),
        (SGDClassifier(class_weight="balanced"), np.median(Y, axis=0) < Y),
        (SGDRegressor(loss="huber", alpha=0.01), gaps),
        (SGDRegressor(penalty="l1", alpha=0.01), gaps),
        (SGDRegressor(batch_size="full", max_iter=3, eta0=0.1), gaps),
    ][: 2 if DEVICE == "cuda" else None]:
        alone, together = (
            clone(model).set_params(device="cpu").fit(X, targets),
            shared(model, X, targets),
        )
        np.testing.assert_array_equal(together.alpha_, alone.alpha_)
        np.testing.assert_allclose(together.coef_ * X.std(0), alone.coef_ * X.std(0), atol=0.01)


def own_position(rank, position):
    """docs/distributed.md: ranks give rows to a batch in proportion."""
    low, high = 0, SIZE
    while high - low > 1 and position > 0:
        middle = (low + high) // 2
        lower = position * (STARTS[middle] - STARTS[low]) // (STARTS[high] - STARTS[low])
        position, low, high = (
            (lower, low, middle) if rank < middle else (position - lower, middle, high)
        )
    return position


def synchronous_steps_match_the_reference(sparse):
    order = [
        STARTS[rank] + row
        for position in range(ROWS)
        for rank in range(SIZE)
        for row in range(own_position(rank, position), own_position(rank, position + 1))
    ]
    common = {"shuffle": False, "max_iter": 2, "batch_size": 50, "eta0": 0.05, "precision": "f64"}
    for classes, model in [
        (0, SGDRegressor(scale="standard", momentum=0.5, average=True, **common)),
        (3, SGDClassifier(optimizer="adam", penalty="elasticnet", alpha=0.01, **common)),
    ]:
        X, y = problem(classes, sparse)
        expected = clone(model).set_params(device="reference").fit(X[order], y[order])
        np.testing.assert_allclose(shared(model, X, y).coef_, expected.coef_, rtol=1e-9, atol=1e-12)


def a_robust_fit_opens_with_the_same_stages():
    X, y = problem(0, False)
    y[-1] = 1000
    model = SGDRegressor(loss="huber", batch_size="full", max_iter=3, precision="f64")
    expected = clone(model).set_params(device="reference").fit(X, y)
    assert len(expected.summary_["stages"]) > 1
    np.testing.assert_allclose(shared(model, X, y).coef_, expected.coef_, rtol=1e-8)


def automatic_sgd_comes_near_and_repeats(sparse):
    X, y = problem(2, sparse)
    best = objective(SGDClassifier(alpha=0.01, history=True, device="cpu").fit(X, y))
    for sync_every in (1, 4):
        model = SGDClassifier(alpha=0.01, max_iter=40, sync_every=sync_every, history=True)
        fitted = shared(model, X, y)
        assert best <= objective(fitted) < 1.01 * best
        assert np.array_equal(shared(model.set_params(history=False), X, y).coef_, fitted.coef_)
        assert not np.array_equal(
            shared(model.set_params(random_state=1), X, y).coef_, fitted.coef_
        )


def averaging_takes_each_ranks_own_steps():
    X, y = problem(0, False)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    common = {"scale": "none", "learning_rate": "constant", "eta0": 0.05, "precision": "f64"}
    model = SGDRegressor(shuffle=False, batch_size=11, max_steps=4, sync_every=2, **common)
    X1, weights = np.column_stack([X, np.ones(ROWS)]), np.zeros(6)
    usual_part = round(11 * np.sum((np.diff(STARTS) / ROWS) ** 2))
    for first in (0, 2):
        mean = np.zeros(6)
        for start, count in zip(STARTS[:-1], np.diff(STARTS), strict=True):
            own, batch = weights.copy(), max(count * 11 // ROWS, usual_part)
            batch = count and math.ceil(count / math.ceil(count / batch))
            for step in (first, first + 1) if count else ():
                rows = start + np.arange(step * batch, min((step + 1) * batch, count))
                own -= 0.05 * X1[rows].T @ (X1[rows] @ own - y[rows]) / len(rows)
            mean += own * count / ROWS
        weights = mean
    np.testing.assert_allclose(shared(model, X, y).coef_, weights[:-1], rtol=1e-9)


def frames_and_streams_agree_on_their_columns():
    X, y = problem(3, False)
    frame = pandas.DataFrame(
        {"a": X[:, 0], "b": X[:, 1], "shop": np.array(list("wxyz"))[y + (X[:, 2] > 5)]}
    )
    frame = frame.assign(
        a=frame.a.where(frame.index % 7 > 0), y=np.array(["low", "mid", "highest"])[y]
    )
    expected = SGDClassifier().fit(frame, "y")
    for own in (
        frame[OWN],
        pyarrow.table(frame).slice(OWN.start, OWN.stop - OWN.start).to_reader(100),
    ):
        model = SGDClassifier(warm_start=True).fit(own, "y", comm=COMM)
        assert model.coef_names_ == expected.coef_names_
        np.testing.assert_allclose(
            model.predict_proba(frame), expected.predict_proba(frame), atol=1e-4
        )
    model.fit(frame[OWN], "y", comm=COMM)
    np.testing.assert_allclose(model.predict_proba(frame), expected.predict_proba(frame), atol=1e-3)


def a_column_with_no_values_takes_the_type_that_it_has_elsewhere():
    X, y = problem(0, False)
    late = np.arange(ROWS) >= STARTS[-2]
    days = pandas.Series(pandas.date_range("2024-01-01", periods=ROWS)).where(late)
    codes = pandas.Series(np.arange(ROWS) % 3, dtype="category").where(late)
    frame = pandas.DataFrame({"x": X[:, 0], "day": days, "code": codes})
    own = frame[OWN] if RANK == SIZE - 1 else frame[OWN].assign(day=np.nan, code=np.nan)
    model = SGDRegressor().fit(own, y[OWN], comm=COMM)
    assert model.coef_names_ == SGDRegressor().fit(frame, y).coef_names_


def a_fault_on_one_rank_raises_on_all():
    X, y = problem(0, False)
    is_last, last = RANK == SIZE - 1, f"rank {SIZE - 1}: "
    spoiled = np.where(np.arange(ROWS)[:, None] == ROWS - 1, np.nan, X)
    for error, message, model, own_X, own_y in [
        (InputError, "is NaN, and features must be finite", SGDRegressor(), spoiled[OWN], y[OWN]),
        (InputError, "X has", SGDRegressor(), X[OWN], y[OWN][is_last:]),
        (InputError, "its rows differ", SGDRegressor(), X[OWN, is_last:], y[OWN]),
        (InputError, "(?<!-)alpha is 2", SGDRegressor(alpha=1 + is_last), X[OWN], y[OWN]),
        (
            DivergedError,
            "diverged.* Use eta0=",
            SGDRegressor(scale="none", eta0=1),
            X[OWN] * (1 + 99 * is_last),
            y[OWN],
        ),
    ]:
        with pytest.raises(error, match=f"{last}.*{message}"):
            model.fit(own_X, own_y, comm=COMM)
    with pytest.raises(InputError, match="no rank has any rows"):
        SGDRegressor().fit(X[:0], y[:0], comm=COMM)


warnings.simplefilter("ignore")
for is_sparse in (False, True):
    default_fits_reach_one_optimum(is_sparse)
    synchronous_steps_match_the_reference(is_sparse)
    if DEVICE == "cpu":
        automatic_sgd_comes_near_and_repeats(is_sparse)
searches_choose_as_one_process_does()
several_targets_get_the_models_of_one_process()
a_robust_fit_opens_with_the_same_stages()
averaging_takes_each_ranks_own_steps()
if DEVICE == "cpu":
    frames_and_streams_agree_on_their_columns()
    a_column_with_no_values_takes_the_type_that_it_has_elsewhere()
    a_fault_on_one_rank_raises_on_all()
print("passed")
