"""`alpha="cv"` against scikit-learn's path solvers, given the same strengths and folds."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import problems
from problems import Problem
from program import best_time


@dataclass(frozen=True)
class Search:
    problem: str
    shape: tuple[int, int]
    strengths: int
    seconds: float
    alpha: float
    peer: str
    peer_seconds: float
    peer_alpha: float


def _as_lasso(problem: Problem) -> Problem:
    return Problem(problem.x, problem.y, "squared_error", "l1")


def _correlated(rows: int, features: int) -> Problem:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, features)) + 0.5 * rng.normal(size=(rows, 1))
    y = x[:, :20] @ rng.normal(size=20) + 3 * rng.normal(size=rows)
    return Problem(x.astype(np.float32), (y - y.mean()) / y.std(), "squared_error", "l1")


SEARCHES: dict[str, Callable[[], Problem]] = {
    "flights late": problems.flights_late,
    "MovieLens": problems.movielens,
    "flights delay, lasso": lambda: _as_lasso(problems.flights_delay()),
    "diamonds, lasso": problems.dense_lasso,
    "tall synthetic, lasso": lambda: _correlated(20_000, 500),
    "wide synthetic, lasso": lambda: _correlated(200, 5_000),
}


def _peer_for(problem: Problem, alphas: list[float], folds: Any) -> Any:
    from sklearn.linear_model import LassoCV, LogisticRegressionCV

    if problem.classes == 0:
        return LassoCV(alphas=alphas, cv=folds)
    strengths = [1 / (alpha * len(folds[0][0])) for alpha in alphas]
    return LogisticRegressionCV(Cs=strengths, cv=folds, scoring="neg_log_loss")


def search(name: str, threads: int, repeats: int) -> Search:
    import descend

    problem = SEARCHES[name]()
    estimator: Any = descend.SGDClassifier if problem.classes else descend.SGDRegressor
    model = estimator(alpha="cv", penalty=problem.penalty, device="cpu", n_jobs=threads)
    seconds = best_time(lambda: model.fit(problem.x, problem.y), repeats)
    alphas = [trial["alpha"] for trial in model.summary_["cv"]["path"]]
    folds = model.folds(problem.x, problem.y)
    peer = _peer_for(problem, alphas, folds)

    # The peer gets its rows scaled for free, in whichever form it is quickest on.
    scaled = problem.scaled
    forms = [scaled]
    if isinstance(problem.x, np.ndarray):
        # LassoCV takes minutes on sparse rows, where it has no Gram matrix.
        forms = [scaled.toarray(), scaled.toarray().astype(np.float32), *forms[: problem.classes]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peer_seconds = min(
            best_time(lambda rows=rows: peer.fit(rows, problem.y), repeats)  # type: ignore[misc]
            for rows in forms
        )
    chosen = 1 / (np.ravel(peer.C_)[0] * len(folds[0][0])) if problem.classes else peer.alpha_
    return Search(
        name,
        problem.x.shape,
        len(alphas),
        seconds,
        model.alpha_,
        type(peer).__name__,
        peer_seconds,
        float(chosen),
    )


def measure(threads: int, repeats: int) -> Iterator[Search]:
    for name in SEARCHES:
        yield search(name, threads, repeats)


def table(searches: list[Search]) -> list[str]:
    heads = ["problem", "rows × features", "strengths", "seconds", "α", "peer", "its seconds"]
    lines = [f"| {' | '.join(heads)} | its α | descend's lead |", "|---" * 9 + "|"]
    return lines + [
        f"| {each.problem} | {each.shape[0]:,} × {each.shape[1]:,} | {each.strengths} "
        f"| {each.seconds:.3g} | {each.alpha:.2g} | {each.peer} | {each.peer_seconds:.3g} "
        f"| {each.peer_alpha:.2g} | {each.peer_seconds / each.seconds:.1f} × |"
        for each in searches
    ]
