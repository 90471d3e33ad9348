"""Prediction beside scikit-learn's, with the same weights, on one thread and by CPU time."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_limits

import descend

# What is predicted, its outputs, the features, and the rows of a call.
SHAPES = [
    ("classes", 209, 768, 20_000),
    ("classes", 1000, 768, 10_000),
    ("classes", 10, 768, 50_000),
    ("classes", 1, 768, 50_000),
    ("classes", 1, 20, 1_000_000),
    ("classes", 209, 768, 256),
    ("classes", 209, 768, 1),
    ("classes", 1, 20, 1),
    ("numbers", 1000, 768, 10_000),
    ("numbers", 1, 768, 50_000),
]


def fitted_pair(kind: str, outputs: int, features: int, dtype: Any) -> tuple[Any, Any]:
    """Ours from a short fit, and theirs with its weights in the rows' type, as its fit does."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, features), np.float32)
    ours: Any
    if kind == "classes":
        ours = descend.SGDClassifier(max_iter=1, n_jobs=1).fit(X, np.arange(2000) % max(outputs, 2))
        theirs = LogisticRegression()
        theirs.classes_ = ours.classes_
    else:
        y = (X @ rng.standard_normal((features, outputs))).squeeze()
        ours = descend.SGDRegressor(max_iter=1, n_jobs=1).fit(X, y)
        theirs = Ridge()
    theirs.coef_, theirs.intercept_ = ours.coef_.astype(dtype), ours.intercept_.astype(dtype)
    theirs.n_features_in_ = features
    return ours, theirs


def best_seconds(calls: list[Callable[[], object]], repeats: int, rounds: int) -> list[float]:
    """The calls take turns, so that each meets the same load on the machine."""
    best = [np.inf] * len(calls)
    for _ in range(rounds):
        for at, call in enumerate(calls):
            start = time.process_time()
            for _ in range(repeats):
                call()
            best[at] = min(best[at], (time.process_time() - start) / repeats)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float32")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    print("| outputs | features | rows | method | descend, ms | scikit-learn, ms | speed |")
    print("|---|---|---|---|---|---|---|")
    for kind, outputs, features, rows in SHAPES:
        ours, theirs = fitted_pair(kind, outputs, features, arguments.dtype)
        X = np.random.default_rng(1).standard_normal((rows, features), arguments.dtype)
        for method in ("predict", "predict_proba") if kind == "classes" else ("predict",):
            calls: list[Callable[[], object]] = [
                partial(getattr(each, method), X) for each in (ours, theirs)
            ]
            own, other = best_seconds(calls, max(2000 // (rows + 10), 1), arguments.rounds)
            print(
                f"| {outputs:,} ({kind}) | {features} | {rows:,} | {method} | {1e3 * own:.3g} "
                f"| {1e3 * other:.3g} | {other / own:.2f} × |",
                flush=True,
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
