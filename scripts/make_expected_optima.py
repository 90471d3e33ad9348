"""Writes the optima that the tests hold default fits to, and the awkward table among their data.

They come from Clarabel, an interior-point solver. Needs CVXPY.
"""

import itertools
import json
from pathlib import Path
from statistics import median_high
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
ROOT = Path(__file__).resolve().parent.parent
AWKWARD = "tests/fixtures/ill_conditioned.csv"
REGRESSION = ["squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive"]
CLASSIFICATION = ["log_loss", "hinge", "squared_hinge", "modified_huber"]
ALPHAS = {"none": 0, "l2": 1e-4, "l1": 3e-3, "elasticnet": 3e-3}
L1_SHARES = {"none": 0.0, "l2": 0.0, "l1": 1.0, "elasticnet": 0.15}


def write_awkward_table() -> None:
    random = np.random.default_rng(3)
    year = random.integers(1990, 2021, 240)
    a, b, c = random.normal(size=(3, 240))
    y = (year - 2005) ** 2 / 100 + a + c + 0.5 * random.standard_t(3, 240)
    columns = {
        "year": year,
        "square": year**2,
        "a": a,
        "nearly_a": a + 1e-3 * b,
        "tiny": 1e-6 * c,
        "heavy": np.exp(3 * random.normal(size=240)),
        "rare": random.random(240) < 0.03,
        "weight": random.integers(1, 4, 240),
        "y": y,
        "label": y > 1,
        "band": np.digitize(y, [0, 1.5]),
    }
    table = np.column_stack(list(columns.values()))
    np.savetxt(ROOT / AWKWARD, table, "%.7g", ",", header=",".join(columns), comments="")


def scaled(x: Array) -> Array:
    """descend's default scaling, which the penalty acts through."""
    nonzeros = np.count_nonzero(x, axis=0)
    mostly_zero = 2 * nonzeros < len(x)
    centred = np.where(mostly_zero, x, x - x.mean(axis=0))
    counted = np.where(mostly_zero, np.maximum(nonzeros, 1), len(x))
    spread = np.sqrt((centred**2).sum(axis=0) / counted)
    result: Array = centred / np.where(spread > 0, spread, 1)
    return result


def regression_losses(loss: str, p: Any, y: Array, weights: Array) -> Any:
    if loss in ("huber", "epsilon_insensitive"):
        distances = np.abs(y - median_high(y))
        spread = 1.4826 * median_high(distances[distances > 0])
    else:
        spread = np.sqrt(np.cov(y, aweights=weights, ddof=0))
    residual = p[:, 0] - (y - y.mean()) / spread
    beyond = cp.pos(cp.abs(residual) - 0.1)
    return {
        "squared_error": residual**2 / 2,
        "huber": cp.huber(residual, 0.1) / 2,
        "epsilon_insensitive": beyond,
        "squared_epsilon_insensitive": beyond**2,
    }[loss]


def class_losses(loss: str, p: Any, own: NDArray[np.bool_]) -> Any:
    if loss == "log_loss" and own.shape[1] > 1:
        return cp.log_sum_exp(p, axis=1) - cp.sum(cp.multiply(own, p), axis=1)
    margin = cp.multiply(np.where(own, 1.0, -1.0), p)
    shortfall = cp.pos(1 - margin)
    by_class = {
        "log_loss": cp.logistic(-margin),
        "hinge": shortfall,
        "squared_hinge": shortfall**2,
        "modified_huber": cp.huber(shortfall, 2),
    }
    return cp.sum(by_class[loss], axis=1)


def solve(x: Array, y: Array, weights: Array, loss: str, penalty: str) -> tuple[float, Array]:
    """The least objective, and the weights that give it."""
    classes = np.unique(y)
    outputs = len(classes) if loss in CLASSIFICATION and len(classes) > 2 else 1

    w = cp.Variable((x.shape[1], outputs))
    p = x @ w + np.ones((len(x), 1)) @ cp.Variable((1, outputs))
    if loss in CLASSIFICATION:
        losses = class_losses(loss, p, y[:, None] == classes[-outputs:])
    else:
        losses = regression_losses(loss, p, y, weights)
    alpha = ALPHAS[penalty]
    share = L1_SHARES[penalty]
    sizes = (1 - share) * cp.sum_squares(w) / 2 + share * cp.sum(cp.abs(w))
    problem = cp.Problem(cp.Minimize(weights @ losses + len(y) * alpha * sizes))
    problem.solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
    return problem.objective.value / len(y), w.value


def optimum(file: str, target: str, loss: str, penalty: str, weighted: bool) -> dict[str, Any]:
    table = np.genfromtxt(ROOT / file, delimiter=",", names=True)
    others = [name for name in ("weight", "y", "label", "band") if file == AWKWARD]
    features = [name for name in table.dtype.names or () if name not in [target, *others]]
    y = table[target]
    weights = table["weight"] / table["weight"].mean() if weighted else np.ones(len(y))
    x = scaled(np.column_stack([table[name] for name in features]))
    objective, w = solve(x, y, weights, loss, penalty)
    zeros = "".join("0" if abs(each) < 1e-6 else "w" for each in w.T.flat)
    return {
        "file": file,
        "target": target,
        "ignore": [name for name in others if name not in (target, "weight" * weighted)],
        "weight": "weight" * weighted,
        "loss": loss,
        "penalty": penalty,
        "alpha": ALPHAS[penalty],
        "objective": objective,
        "zeros": zeros if L1_SHARES[penalty] > 0 else "",
    }


def main() -> None:
    write_awkward_table()
    penalties = list(L1_SHARES)
    # These classes can be separated, so with no penalty they have no optimum.
    groups: list[list[list[Any]]] = [
        [["data/breast_cancer.csv", "data/wine.csv"], ["target"], CLASSIFICATION, penalties[1:]],
        [["data/digits.csv"], ["target"], CLASSIFICATION, ["l2"]],
        [["data/diabetes_raw.csv"], ["target"], REGRESSION, penalties],
        [[AWKWARD], ["y"], REGRESSION, penalties],
        [[AWKWARD], ["label", "band"], CLASSIFICATION, penalties[1:]],
        [[AWKWARD], ["label"], ["log_loss"], ["none"]],
    ]
    cases: list[Any] = [case for group in groups for case in itertools.product(*group, [False])]
    for target, loss in [("y", "squared_error"), ("label", "hinge"), ("band", "log_loss")]:
        cases += itertools.product([AWKWARD], [target], [loss], penalties[1:], [True])
    lines = ",\n".join(json.dumps(optimum(*case)) for case in cases)
    (ROOT / "tests" / "fixtures" / "expected_optima.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
