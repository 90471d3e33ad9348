"""The solvers that a user could pick for a Problem, each set to descend's objective."""

import importlib.util
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from problems import Problem

MANY_ITERATIONS = 100_000
# Some solvers penalise the intercept. A longer column for it weakens that, and slows them.
INTERCEPT_COLUMNS = (1, 10, 100)

Weights = tuple[Any, Any]


@dataclass(frozen=True)
class Solver:
    name: str
    fit: Callable[[float], Weights]
    """From a tolerance to the coefficients and intercept. This is all that is timed."""


def _forms(problem: Problem) -> Iterator[tuple[str, Any]]:
    """The scaled rows in each form that could be the fastest."""
    rows, features = problem.scaled.shape
    sparse = 3 * problem.scaled.nnz < rows * features
    for dtype in (np.float32, np.float64):
        if sparse:
            by_column = problem.penalty == "l1" and not problem.classes
            form = "csc" if by_column else "csr"
            yield f"sparse {dtype.__name__}", problem.scaled.asformat(form).astype(dtype)
        if features <= 2000 or not sparse:
            order = "F" if problem.penalty == "l1" and not problem.classes else "C"
            yield f"dense {dtype.__name__}", problem.scaled.astype(dtype).toarray(order)


def _scikit_learn(problem: Problem) -> Iterator[tuple[str, Any]]:
    from sklearn.linear_model import Lasso, LogisticRegression, Ridge
    from sklearn.svm import LinearSVC

    rows, features = problem.x.shape
    strength = rows * problem.alpha
    narrow = features * max(problem.classes - 1, 1) <= 2000
    if problem.loss == "hinge":
        for column in INTERCEPT_COLUMNS:
            yield "LinearSVC", LinearSVC(loss="hinge", C=1 / strength, intercept_scaling=column)
    elif problem.classes:
        logistic = partial(LogisticRegression, C=1 / strength, l1_ratio=problem.penalty == "l1")
        smooth = ["newton-cholesky"] * narrow + ["lbfgs", "newton-cg", "sag"]
        for name in smooth * (problem.penalty == "l2") + ["saga"]:
            yield name, logistic(solver=name)
        for column in INTERCEPT_COLUMNS * (problem.classes == 2):
            for dual in {False, problem.penalty == "l2"}:
                yield "liblinear", logistic(solver="liblinear", dual=dual, intercept_scaling=column)
    elif problem.penalty == "l1":
        for precompute in (True, False):
            yield "Lasso", Lasso(problem.alpha, precompute=precompute)
    else:
        # A trace of a penalty lets Cholesky take one-hot columns, which are singular.
        for name in ["cholesky"] * narrow + ["sparse_cg", "lsqr"]:
            yield f"Ridge {name}", Ridge(strength if problem.penalty else 1e-2, solver=name)


def _snap_ml(problem: Problem) -> Iterator[tuple[str, Any]]:
    import snapml

    strength = problem.x.shape[0] * problem.alpha if problem.penalty else 1e-2
    for column in INTERCEPT_COLUMNS * (problem.classes <= 2):
        shared = {"regularizer": strength, "fit_intercept": True, "intercept_scaling": column}
        if problem.loss == "hinge":
            yield "Snap ML", snapml.SupportVectorMachine(**shared)
            continue
        model = snapml.LogisticRegression if problem.classes else snapml.LinearRegression
        for dual in {False, problem.penalty != "l1"}:
            yield "Snap ML", model(penalty=problem.penalty or "l2", dual=dual, **shared)


def _fit_estimator(model: Any, x: Any, y: Any, tolerance: float) -> Weights:
    model.set_params(tol=tolerance, max_iter=MANY_ITERATIONS).fit(x, y)
    return model.coef_, model.intercept_


def _liblinear(problem: Problem) -> Iterator[Solver]:
    """The current release, which is faster than scikit-learn's copy. Its own format is free."""
    from liblinear import liblinearutil

    if problem.classes > 2 or (problem.penalty == "l1" and not problem.classes):
        return
    strength = problem.x.shape[0] * problem.alpha if problem.penalty else 1e-2
    cost = 1 / strength if problem.classes else 0.5 / strength
    primal, dual = {
        "log_loss": ("-s 6", None) if problem.penalty == "l1" else ("-s 0", "-s 7"),
        "hinge": (None, "-s 3"),
        "squared_error": ("-s 11 -p 0", "-s 12 -p 0"),
    }[problem.loss]

    def fit(rows: Any, options: str, tolerance: float) -> Weights:
        model = liblinearutil.train(rows, f"{options} -c {cost} -e {tolerance} -q")
        weights = np.ctypeslib.as_array(model.w, (rows.n,))
        weights = weights * (-1 if problem.classes and model.label[0] == 0 else 1)
        return weights[:-1], weights[-1] * rows.bias

    settings = [(f"{primal} -R", 1)] * bool(primal)
    settings += [(str(dual), column) for column in INTERCEPT_COLUMNS if dual]
    for options, column in settings:
        rows = liblinearutil.problem(problem.y.astype(float), problem.scaled, bias=column)
        yield Solver(
            f"LIBLINEAR {options[:5].strip()}", partial(fit, rows, f"{options} -B {column}")
        )


def solvers_for(problem: Problem) -> Iterator[Solver]:
    if importlib.util.find_spec("liblinear"):
        yield from _liblinear(problem)
    for form, x in _forms(problem):
        models = [*_scikit_learn(problem)]
        models += _snap_ml(problem) if importlib.util.find_spec("snapml") else []
        y = problem.y if problem.classes else problem.y.astype(x.dtype)
        for name, model in models:
            yield Solver(f"{name}, {form}", partial(_fit_estimator, model, x, y))
