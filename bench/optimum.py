"""The race to the optimum: descend at a given strength against the best of its peers."""

import multiprocessing
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean
from typing import Any

from problems import PROBLEMS, QUANTILE, TWEEDIE_POWER, Problem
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
    default_seconds: float
    default_gap: float
    peer: str | None
    peer_seconds: float | None


def _timed(fit: Callable[[], Weights], repeats: int) -> tuple[float, Weights]:
    """The best time, and the weights reached."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        weights = fit()
        seconds.append(time.perf_counter() - began)
    return min(seconds), weights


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
                    reached = problem.objective(*fit()) <= goal
                except (ValueError, TypeError):  # It does not take this form of rows.
                    return
                if reached:
                    for _ in range(repeats):
                        sender.send(_timed(fit, 1)[0])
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


def _own_solver(problem: Problem, threads: int) -> tuple[Any, Callable[[float | None], Weights]]:
    import descend

    estimator: Any = descend.SGDClassifier if problem.classes else descend.SGDRegressor
    model = estimator(loss=problem.loss, penalty=problem.penalty, device="cpu", n_jobs=threads)
    model.set_params(alpha=problem.alpha if problem.penalty else None)
    parameters = {"quantile": {"quantile": QUANTILE}, "tweedie": {"tweedie_power": TWEEDIE_POWER}}
    model.set_params(**parameters.get(problem.loss, {}))

    def fit(gap: float | None) -> Weights:
        model.set_params(gap=gap).fit(problem.x, problem.y)
        return model.coef_, model.intercept_

    return model, fit


def race(name: str, threads: int, repeats: int) -> Race:
    problem = PROBLEMS[name]()
    model, fit = _own_solver(problem, threads)

    def timed(gap: float | None, times: int) -> tuple[float, float]:
        seconds, weights = _timed(partial(fit, gap), times)
        return seconds, problem.objective(*problem.in_scaled_units(*weights))

    default_seconds, reached = timed(None, repeats)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        optimum = min(reached, timed(1e-8, 1)[1])
    goal = optimum * (1 + NEAR_ENOUGH)
    loosest = next(gap for gap in TOLERANCES[1:] if timed(gap, 1)[1] <= goal)
    seconds, passes = timed(loosest, repeats)[0], model.summary_["passes"]
    peer_seconds, peer = _best_peer(problem, goal, repeats) or (None, None)
    by_default = default_seconds, reached / optimum - 1
    return Race(name, problem.x.shape, optimum, seconds, passes, *by_default, peer, peer_seconds)


def measure(threads: int, repeats: int) -> Iterator[Race]:
    for name in PROBLEMS:
        yield race(name, threads, repeats)


def table(races: list[Race]) -> list[str]:
    heads = ["problem", "rows × features", "default gap: seconds", "true gap", "to 1e-4: seconds"]
    heads += ["passes", "best peer", "its seconds", "descend's lead"]
    lines = [f"| {' | '.join(heads)} |", "|---" * len(heads) + "|"]
    leads = []
    for each in races:
        peer = "none reached it | |"
        if each.peer_seconds is not None:
            leads.append(each.peer_seconds / each.seconds)
            peer = f"{each.peer} | {each.peer_seconds:.3g} | {leads[-1]:.1f} ×"
        lines.append(
            f"| {each.problem} | {each.shape[0]:,} × {each.shape[1]:,} "
            f"| {each.default_seconds:.3g} | {each.default_gap:.0e} | {each.seconds:.3g} "
            f"| {each.passes} | {peer} |"
        )
    if not leads:
        return lines
    return [*lines, "", f"Geometric mean of the leads: {geometric_mean(leads):.1f} ×"]
