"""The race to the optimum: descend at a given strength against the best of its peers."""

import multiprocessing
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean
from typing import Any

from problems import PROBLEMS, Problem
from solvers import Solver, Weights, solvers_for

NEAR_ENOUGH = 1e-4
TOLERANCES = [10 ** (-half / 2) for half in range(17)]
FIRST_TIME_LIMIT = 0.05
LAST_TIME_LIMIT = 60.0


@dataclass(frozen=True)
class Race:
    problem: str
    shape: tuple[int, int]
    optimum: float | None
    seconds: float
    passes: int
    gap: float
    peer: str | None
    peer_seconds: float | None


def _timed(problem: Problem, fit: Callable[[], Weights], repeats: int) -> tuple[float, float]:
    """The best time, and the objective reached."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        weights = fit()
        seconds.append(time.perf_counter() - began)
    return min(seconds), problem.objective(*weights)


def _time_to_reach(
    problem: Problem, solver: Solver, goal: float, limit: float, repeats: int
) -> float | None:
    """At its loosest tolerance that reaches the goal. None if a fit takes longer than `limit`."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def tighten() -> None:
        warnings.simplefilter("ignore")
        with sender:
            for tolerance in TOLERANCES:
                fit = partial(solver.fit, tolerance)
                try:
                    reached = _timed(problem, fit, 1)[1] <= goal
                except ValueError:  # It does not take this form of rows.
                    return
                if reached:
                    for _ in range(repeats):
                        sender.send(_timed(problem, fit, 1)[0])
                    return
                sender.send(None)

    # Only a process can be stopped in the middle of a fit.
    child = multiprocessing.get_context("fork").Process(target=tighten)
    child.start()
    sender.close()
    times = []
    try:
        while receiver.poll(2.5 * limit + 0.1):
            times.append(receiver.recv())
    except EOFError:
        pass
    child.kill()
    child.join()
    return min((each for each in times if each is not None), default=None)


def _best_peer(problem: Problem, goal: float, repeats: int) -> tuple[float, str] | None:
    """The time limit grows until some peer meets it, so the slow ones cost little."""
    solvers = list(solvers_for(problem))
    best: tuple[float, str] | None = None
    limit = FIRST_TIME_LIMIT
    while limit <= LAST_TIME_LIMIT:
        for solver in solvers:
            allowed = min(limit, best[0]) if best else limit
            seconds = _time_to_reach(problem, solver, goal, allowed, repeats)
            if seconds is not None and (best is None or seconds < best[0]):
                best = (seconds, solver.name)
        if best and best[0] <= limit:
            break
        limit = min(4 * limit, best[0]) if best else 4 * limit
    return best


def race(name: str, threads: int, repeats: int) -> Race:
    import descend

    problem = PROBLEMS[name]()
    estimator: Any = descend.SGDClassifier if problem.classes else descend.SGDRegressor
    model = estimator(loss=problem.loss, penalty=problem.penalty, device="cpu", n_jobs=threads)
    model.set_params(alpha=problem.alpha if problem.penalty else None)

    def fit() -> Weights:
        model.fit(problem.x, problem.y)
        return problem.in_scaled_units(model.coef_, model.intercept_)

    problem.objective(*fit())  # Fills the problem's caches, which are no part of the time.
    seconds, reached = _timed(problem, fit, repeats)
    passes = model.summary_["passes"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.set_params(gap=1e-10, precision="f64")
        optimum = min(reached, problem.objective(*fit()))
    peer_seconds, peer = _best_peer(problem, optimum * (1 + NEAR_ENOUGH), repeats) or (None, None)
    gap = reached / optimum - 1
    return Race(name, problem.x.shape, optimum, seconds, passes, gap, peer, peer_seconds)


def measure(threads: int, repeats: int) -> Iterator[Race]:
    for name in PROBLEMS:
        yield race(name, threads, repeats)


def table(races: list[Race]) -> list[str]:
    heads = ["problem", "rows × features", "seconds", "passes", "gap", "best peer", "its seconds"]
    lines = [f"| {' | '.join(heads)} | descend's lead |", "|---" * 8 + "|"]
    leads = []
    for each in races:
        peer = "none reached it | |"
        if each.peer_seconds is not None:
            leads.append(each.peer_seconds / each.seconds)
            peer = f"{each.peer} | {each.peer_seconds:.3g} | {leads[-1]:.1f} ×"
        lines.append(
            f"| {each.problem} | {each.shape[0]:,} × {each.shape[1]:,} | {each.seconds:.3g} "
            f"| {each.passes} | {each.gap:.0e} | {peer} |"
        )
    if not leads:
        return lines
    return [*lines, "", f"Geometric mean of the leads: {geometric_mean(leads):.1f} ×"]
