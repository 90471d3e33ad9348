"""The solvers that a user could pick for a Problem, each set to descend's objective."""

import importlib.util
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from problems import QUANTILE, TWEEDIE_POWER, Problem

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
    by_column = [False] * (problem.penalty != "l1" or problem.classes > 0)
    by_column += [True] * (problem.penalty == "l1" or problem.loss == "tweedie")
    for dtype, columns in product((np.float32, np.float64), by_column):
        name = dtype.__name__ + " by column" * columns
        if sparse:
            yield (
                f"sparse {name}",
                problem.scaled.asformat("csc" if columns else "csr").astype(dtype),
            )
        if features <= 2000 or not sparse:
            yield f"dense {name}", problem.scaled.astype(dtype).toarray("F" if columns else "C")


def _scikit_learn(problem: Problem) -> Iterator[tuple[str, Any]]:
    from sklearn.linear_model import Lasso, LogisticRegression, Ridge, TweedieRegressor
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
    elif problem.loss == "tweedie":
        for name in ["newton-cholesky"] * narrow + ["lbfgs"]:
            yield name, TweedieRegressor(power=TWEEDIE_POWER, alpha=problem.alpha, solver=name)
    elif problem.penalty == "l1":
        for precompute, selection in product({narrow, False}, ("cyclic", "random")):
            yield "Lasso", Lasso(problem.alpha, precompute=precompute, selection=selection)
    elif problem.loss == "squared_error":
        # A trace of a penalty lets Cholesky take one-hot columns, which are singular.
        for name in ["cholesky"] * narrow + ["sparse_cg", "lsqr"]:
            yield f"Ridge {name}", Ridge(strength if problem.penalty else 1e-2, solver=name)


def _snap_ml(problem: Problem) -> Iterator[tuple[str, Any]]:
    import snapml

    strength = problem.x.shape[0] * problem.alpha if problem.penalty else 1e-2
    takes = problem.loss in ("hinge", "squared_error") or problem.classes == 2
    for column in INTERCEPT_COLUMNS * takes:
        shared = {"regularizer": strength, "fit_intercept": True, "intercept_scaling": column}
        if problem.loss == "hinge":
            yield "Snap ML", snapml.SupportVectorMachine(**shared)
            continue
        model = snapml.LogisticRegression if problem.classes else snapml.LinearRegression
        for dual in {False, problem.penalty != "l1"}:
            yield "Snap ML", model(penalty=problem.penalty or "l2", dual=dual, **shared)


def _glum(problem: Problem) -> Iterator[tuple[str, Any]]:
    import glum

    families = {
        "squared_error": "normal",
        "log_loss": "binomial",
        "tweedie": glum.TweedieDistribution(TWEEDIE_POWER),
    }
    alpha = problem.alpha if problem.penalty else 1e-2 / problem.x.shape[0]
    if problem.loss in families and problem.classes <= 2:
        shared = {"family": families[problem.loss], "l1_ratio": float(problem.penalty == "l1")}
        yield "glum", glum.GeneralizedLinearRegressor(alpha=alpha, **shared)


def _skglm(problem: Problem) -> Iterator[tuple[str, Any]]:
    import skglm

    if problem.penalty == "l1" and problem.classes <= 2:
        model = skglm.SparseLogisticRegression if problem.classes else skglm.Lasso
        yield "skglm", model(problem.alpha)


def _rehline(problem: Problem) -> Iterator[tuple[str, Any]]:
    import rehline

    cost = 1 / (problem.x.shape[0] * problem.alpha)
    for column in INTERCEPT_COLUMNS:
        shared = {"C": cost, "intercept_scaling": column}
        if problem.loss == "hinge":
            rest = {"multi_class": "ovr"} if problem.classes > 2 else {}
            yield "ReHLine", rehline.plq_Ridge_Classifier({"name": "svm"}, **shared, **rest)
        if problem.loss == "quantile":
            yield "ReHLine", rehline.plq_Ridge_Regressor({"name": "QR", "qt": QUANTILE}, **shared)


ESTIMATORS = {
    "sklearn": _scikit_learn,
    "snapml": _snap_ml,
    "glum": _glum,
    "skglm": _skglm,
    "rehline": _rehline,
}


def _fit_estimator(model: Any, x: Any, y: Any, tolerance: float) -> Weights:
    option = "gradient_tol" if hasattr(model, "gradient_tol") else "tol"
    model.set_params(**{option: tolerance}, max_iter=MANY_ITERATIONS).fit(x, y)
    return model.coef_, model.intercept_


def _liblinear(problem: Problem) -> Iterator[Solver]:
    """The current release, which is faster than scikit-learn's copy. Its own format is free."""
    from liblinear import liblinearutil

    takes = problem.loss == "hinge" or problem.classes == 2
    if not (takes or (problem.loss == "squared_error" and problem.penalty != "l1")):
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
        outputs = problem.classes if problem.classes > 2 else 1
        weights = np.ctypeslib.as_array(model.w, (rows.n, outputs)).T.copy()
        if problem.classes > 2:
            weights = weights[np.argsort(model.get_labels())]
        elif problem.classes and model.label[0] == 0:
            weights = -weights
        return weights[:, :-1], weights[:, -1] * rows.bias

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
        y = problem.y if problem.classes else problem.y.astype(x.dtype)
        for package, estimators in ESTIMATORS.items():
            for name, model in estimators(problem) if importlib.util.find_spec(package) else []:
                fit = partial(_fit_estimator, model, x, y)
                if package == "skglm" and form.endswith("column"):
                    fit(1)  # Its compiling is no part of the time.
                if package != "skglm" or form.endswith("column"):
                    yield Solver(f"{name}, {form}", fit)
