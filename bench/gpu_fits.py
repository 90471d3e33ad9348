"""Default fits at a GPU's sizes: descend beside its peers on the GPU, and beside itself on the CPU.

descend starts from unscaled rows, which are on the host if they are sparse. Unless the job names
a strength it also searches for one. The peers get that strength, and standardised rows on the GPU.
"""

import importlib.util
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import torch

from gpu_jobs import JOBS, Job, Rows
from optimum import NEAR_ENOUGH
from program import timed

PYTORCH_SECONDS = 8.0  # It is then stopped. The other peers cannot be, and get so many steps:
MOST_ITERATIONS = 40
CPU_SHARE_OF_LARGE_JOBS = 16


@dataclass(frozen=True)
class Timing:
    job: str
    rows: int
    solver: str
    seconds: float
    objective: float | None  # None if it is of other rows.
    alpha: float
    passes: int | None = None


class _Stopped(Exception):
    pass


def _synchronised(rows: Rows, work: Callable[[], object]) -> float:
    def to_its_end() -> None:
        work()
        if rows.device != "cpu":
            torch.cuda.synchronize()

    float(rows.y[0])  # It waits for the work so far.
    return timed(to_its_end)


def _by_descend(rows: Rows, device: str, solver: str, warm_up: bool) -> Timing:
    import descend

    job = rows.job
    estimator = descend.SGDClassifier if job.classes else descend.SGDRegressor
    model = estimator(device=device, **job.options)
    on_host = device == "cpu" or job.values_per_row > 0
    x, y = (rows.on_host(), rows.y.cpu().numpy()) if on_host else (rows.x, rows.y)
    if warm_up:
        model.fit(x, y)
    seconds = _synchronised(rows, lambda: model.fit(x, y))
    alpha = float(model.alpha_) if job.classes else 0.0
    objective = rows.objective(*rows.weights_of(model, standardised=False), alpha)
    return Timing(job.name, job.rows, solver, seconds, objective, alpha, model.summary_["passes"])


def _by_pytorch(rows: Rows, ours: Timing) -> Timing:
    """It stops on first coming near descend's objective, which no user could know beforehand."""
    w = torch.zeros(rows.job.features, rows.outputs, device=rows.device)
    c = torch.zeros(rows.outputs, device=rows.device)
    goal = (ours.objective or 0) * (1 + NEAR_ENOUGH)
    objectives = [rows.objective(w, c, ours.alpha, gradient=True)]  # A warm-up.

    def closure() -> float:
        objectives.append(rows.objective(w, c, ours.alpha, gradient=True))
        if objectives[-1] <= goal or time.perf_counter() > deadline:
            raise _Stopped
        return objectives[-1]

    settings = {"tolerance_grad": 0, "tolerance_change": 0, "line_search_fn": "strong_wolfe"}
    make_optimiser: Any = torch.optim.LBFGS
    optimiser = make_optimiser([w, c], max_iter=10_000, history_size=10, **settings)

    def by_lbfgs() -> None:
        with suppress(_Stopped):
            optimiser.step(closure)

    def by_normal_equations() -> None:
        x = rows.standard
        c.copy_(rows.y.mean())
        w.copy_(torch.cholesky_solve(x.T @ rows.y[:, None], torch.linalg.cholesky(x.T @ x)))

    if not rows.job.classes:
        by_normal_equations()
    torch.set_float32_matmul_precision("high" if rows.outputs > 1 else "highest")  # TF32
    deadline = time.perf_counter() + PYTORCH_SECONDS
    seconds = _synchronised(rows, by_lbfgs if rows.job.classes else by_normal_equations)
    torch.set_float32_matmul_precision("highest")
    objective = rows.objective(w, c, ours.alpha)
    return replace(
        ours,
        solver="PyTorch",
        seconds=seconds,
        objective=objective,
        passes=len(objectives) - 1 or None,
    )


def _by_estimator(rows: Rows, ours: Timing, solver: str, model: Any, x: Any, y: Any) -> Timing:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        seconds = _synchronised(rows, lambda: model.fit(x, y))
    objective = rows.objective(*rows.weights_of(model, standardised=True), ours.alpha)
    return replace(ours, solver=solver, seconds=seconds, objective=objective, passes=None)


def _by_scikit_learn(rows: Rows, ours: Timing) -> Timing | None:
    """Through the array API, which takes no sparse rows."""
    import sklearn
    from sklearn.linear_model import LogisticRegression, Ridge

    if rows.job.values_per_row:
        return None
    model = Ridge(alpha=1e-6, solver="svd")
    if rows.job.classes:
        model = LogisticRegression(C=1 / (ours.alpha * ours.rows), max_iter=MOST_ITERATIONS)
    with sklearn.config_context(array_api_dispatch=True):
        return _by_estimator(rows, ours, "scikit-learn", model, rows.standard, rows.y)


def _by_cuml(rows: Rows, ours: Timing) -> Timing:
    import cupy
    import cupyx.scipy.sparse
    from cuml.linear_model import LinearRegression, LogisticRegression

    model = LinearRegression()
    if rows.job.classes:
        model = LogisticRegression(C=1 / (ours.alpha * ours.rows), max_iter=MOST_ITERATIONS)
    sparse = rows.job.values_per_row > 0
    x = cupyx.scipy.sparse.csr_matrix(rows.on_host()) if sparse else cupy.asarray(rows.standard)
    return _by_estimator(rows, ours, "cuML", model, x, cupy.asarray(rows.y.float()))


def _on_cpu(job: Job, device: str) -> Timing:
    is_large = job.classes > 2 or job.values_per_row > 0
    if is_large:
        job = replace(
            job,
            rows=job.rows // CPU_SHARE_OF_LARGE_JOBS,
            options={"alpha": 1e-4, "gap": 1e-4} | job.options,
        )
    timing = _by_descend(Rows(job, device), "cpu", "descend on the CPU", warm_up=False)
    return replace(timing, objective=None) if is_large else timing


def measure(device: str, jobs: list[Job] = JOBS) -> Iterator[Timing]:
    """All of descend's own times come first, so that a run that is cut short has those."""

    def rows_of(job: Job) -> Rows:
        if device != "cpu":
            torch.cuda.empty_cache()  # descend cannot use what PyTorch keeps.
        return Rows(job, device)

    def by_descend(job: Job) -> Timing:
        # The first fit of each kind starts the libraries and loads their kernels.
        warm_up = job.classes <= 2 and not job.values_per_row
        ours[job.name] = _by_descend(rows_of(job), device, "descend", warm_up)
        return ours[job.name]

    ours: dict[str, Timing] = {}
    solvers: dict[str, Callable[[Job], Timing | None]] = {
        "descend": by_descend,
        "PyTorch": lambda job: _by_pytorch(rows_of(job), ours[job.name]),
        "scikit-learn": lambda job: _by_scikit_learn(rows_of(job), ours[job.name]),
        "the CPU": lambda job: _on_cpu(job, device),
    }
    if importlib.util.find_spec("cuml"):
        solvers["cuML"] = lambda job: _by_cuml(rows_of(job), ours[job.name])
    for name, solve in solvers.items():
        for job in jobs:
            try:
                if (name == "descend" or job.name in ours) and (timing := solve(job)):
                    yield timing
            except Exception as error:  # One failure must not cost the other results.
                print(f"{name} failed on {job.name}: {error!r}", flush=True)


def all_reached(timings: list[Timing]) -> bool:
    """Whether descend ended every job as low as any peer did."""
    pairs = zip(timings, gaps(timings), strict=True)
    own = [gap for each, gap in pairs if each.solver == "descend"]
    return len(own) == len(JOBS) and all(gap is not None and gap <= NEAR_ENOUGH for gap in own)


def gaps(timings: list[Timing]) -> list[float | None]:
    """How far each objective lies above the lowest for its job and strength, as a share of that."""
    least: dict[tuple[str, float], float] = {}
    for each in timings:
        if each.objective is not None:
            least[each.job, each.alpha] = min(
                each.objective, least.get((each.job, each.alpha), each.objective)
            )
    return [each.objective and each.objective / least[each.job, each.alpha] - 1 for each in timings]


def table(timings: list[Timing]) -> list[str]:
    ours = {each.job: each for each in timings if each.solver == "descend"}
    lines = ["| job | rows | solver | seconds | passes | gap | descend's lead |", "|---" * 7 + "|"]
    for each, gap in sorted(zip(timings, gaps(timings), strict=True), key=lambda pair: pair[0].job):
        lead = each.seconds / each.rows / (ours[each.job].seconds / ours[each.job].rows)
        lines.append(
            f"| {each.job} | {each.rows:,} | {each.solver} | {each.seconds:.3g} "
            f"| {each.passes or ''} | {'' if gap is None else f'{gap:.0e}'} | {lead:.1f} × |"
        )
    return lines
