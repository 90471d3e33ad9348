"""The whole default fit, search included: its time, and its loss on rows that it never saw."""

import multiprocessing
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import problems
from problems import Problem
from program import best_time

# The peer's own search is stopped once it has taken so many times as long as descend.
PATIENCE = 12
RUNGS_IN_DECADE = 4


@dataclass(frozen=True)
class DefaultFit:
    problem: str
    shape: tuple[int, int]
    seconds: float
    alpha: float
    test_loss: float
    best_alpha: float
    best_test_loss: float
    fixed_seconds: float
    fixed_test_loss: float
    told_seconds: float
    search_seconds: float | None


PROBLEMS: dict[str, Callable[[], Problem]] = {
    "MNIST": problems.mnist,
    "first letter": problems.first_letter,
    "first two letters": problems.first_two_letters,
    "flights late": problems.flights_late,
    "MovieLens": problems.movielens,
    "tweets": problems.tweets,
}


def _time_within(limit: float, fit: Callable[[], object]) -> float | None:
    """Only a process can be stopped in the middle of a fit."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sender.send(best_time(fit, 1))
    )
    child.start()
    seconds: float | None = receiver.recv() if receiver.poll(limit) else None
    child.kill()
    child.join()
    return seconds


def _best_strength(loss_at: Callable[[float], float], start: float) -> tuple[float, float]:
    """Walks downhill on a grid, until the loss is higher on both sides."""
    losses: dict[int, float] = {}
    rung = round(np.log10(start) * RUNGS_IN_DECADE)
    while missing := [near for near in (rung - 1, rung, rung + 1) if near not in losses]:
        losses |= {near: loss_at(10 ** (near / RUNGS_IN_DECADE)) for near in missing}
        rung = min(losses, key=losses.__getitem__)
    return 10 ** (rung / RUNGS_IN_DECADE), losses[rung]


def default_fit(name: str, threads: int, repeats: int) -> DefaultFit:
    from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
    from sklearn.metrics import log_loss
    from sklearn.model_selection import train_test_split

    import descend

    whole = PROBLEMS[name]()
    x, test_x, y, test_y = train_test_split(
        whole.x, whole.y, test_size=0.2, random_state=0, stratify=whole.y
    )
    x = x if isinstance(x, np.ndarray) else x.sorted_indices()

    def ours(repeats: int, **parameters: Any) -> tuple[float, float, float]:
        model = descend.SGDClassifier(device="cpu", n_jobs=threads, **parameters)
        seconds = best_time(lambda: model.fit(x, y), repeats)
        return seconds, float(model.alpha_), float(log_loss(test_y, model.predict_proba(test_x)))

    seconds, alpha, test_loss = ours(repeats)
    best = _best_strength(lambda tried: ours(1, alpha=tried, gap=1e-4)[2], alpha)
    fixed_seconds, _, fixed_loss = ours(repeats, alpha=1e-4)

    # The peers get their rows scaled for free, and dense ones in float32.
    scaled = Problem(x, y).scaled
    if scaled.nnz > 0.15 * np.prod(scaled.shape):
        scaled = scaled.astype(np.float32).toarray()
    told = LogisticRegression(C=1 / (best[0] * len(y)), max_iter=10_000)
    search = LogisticRegressionCV(scoring="neg_log_loss")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        told_seconds = best_time(lambda: told.fit(scaled, y), repeats)
        search_seconds = _time_within(max(PATIENCE * seconds, 20), lambda: search.fit(scaled, y))
    return DefaultFit(
        name,
        x.shape,
        seconds,
        alpha,
        test_loss,
        *best,
        fixed_seconds,
        fixed_loss,
        told_seconds,
        search_seconds,
    )


def measure(threads: int, repeats: int) -> Iterator[DefaultFit]:
    for name in PROBLEMS:
        yield default_fit(name, threads, repeats)


def table(fits: list[DefaultFit]) -> list[str]:
    heads = ["problem", "rows × features", "seconds", "α", "test loss", "at the best α"]
    heads += ["α = 1e-4: seconds, test loss", "lead over L-BFGS", "over LogisticRegressionCV"]
    lines = [f"| {' | '.join(heads)} |", "|---" * len(heads) + "|"]
    for each in fits:
        lead = f"over {PATIENCE}"
        if each.search_seconds is not None:
            lead = f"{each.search_seconds / each.seconds:.0f}"
        lines.append(
            f"| {each.problem} | {each.shape[0]:,} × {each.shape[1]:,} | {each.seconds:.3g} "
            f"| {each.alpha:g} | {each.test_loss:.4f} | {each.best_test_loss:.4f} "
            f"| {each.fixed_seconds:.3g}, {each.fixed_test_loss:.4f} "
            f"| {each.told_seconds / each.seconds:.2f} × | {lead} × |"
        )
    return lines
