"""Throughput against batch size, for descend and its peers."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from peers import Job, Result, peers_for, steps_of
from program import Program

SHAPES = {"cpu": [(10**6, 10), (10**6, 100), (10**5, 1000)], "cuda": [(10**7, 100)]}
BATCHES = {"cpu": [1, 32, 256, 4096, None], "cuda": [1, 32, 256, 1024, 65536, None]}
# Each shuffles in its own way, so losses agree only as far as SGD's noise allows.
LOSS_TOLERANCE = 0.02
# A GPU's peers take tens of microseconds a step, so small batches get part of the rows.
MOST_GPU_STEPS = 20000


@dataclass(frozen=True)
class Timing:
    shape: str
    batch: int
    solver: str
    steps: int
    visits: int
    seconds: float
    seconds_with_upload: float
    mse: float
    same_loss: bool
    bandwidth_share: float


def by_program(job: Job, program: Program, path: Path, threads: int) -> Result:
    fit = program.json(
        *("train", path, "--device", "cpu", "--threads", threads, "--scale", "none"),
        *("--batch-size", job.batch, "--epochs", job.epochs),
        *("--lr", job.rate, "--schedule", "constant"),
    )
    return Result(fit["seconds"]["fit"], np.append(fit["coef"], fit["intercept"]))


def on_gpu(job: Job) -> Result:
    """In this process, and after a first fit has loaded the kernels, as the peers are."""
    import descend

    model = descend.SGDRegressor(penalty=None, scale="none", device="cuda", batch_size=job.batch)
    model.set_params(max_iter=job.epochs, eta0=job.rate, learning_rate="constant")
    model.fit(job.x, job.y)
    summary = model.fit(job.x, job.y).summary_
    weights = np.append(model.coef_, model.intercept_)
    return Result(summary["step_seconds"], weights, summary["seconds"] - summary["step_seconds"])


def measure(
    program: Program, scratch: Path, device: str, threads: int, repeats: int, ceiling: float
) -> Iterator[Timing]:
    for all_rows, features in SHAPES[device]:
        path, rows = scratch / "data.npy", 0
        for size in BATCHES[device]:
            batch = size or all_rows
            wanted = all_rows
            if device == "cuda":
                wanted = min(all_rows, max(MOST_GPU_STEPS * batch, 10**6 if batch == 1 else 0))
            if rows != wanted:
                rows = wanted
                program.run("generate", "--rows", rows, "--features", features, "-o", path)
                table = np.load(path, mmap_mode="r")
                x, y = np.ascontiguousarray(table[:, :-1]), np.ascontiguousarray(table[:, -1])
            epochs = 5
            if device == "cuda" and batch > 1:
                epochs = max(1, min(5, MOST_GPU_STEPS // math.ceil(rows / batch)))
            job = Job(x, y, batch, epochs, rate=min(0.2, 0.005 * batch / features))
            ours = partial(by_program, program=program, path=path, threads=threads)
            solvers: dict[str, Callable[[Job], Result]] = {
                "descend": ours if device == "cpu" else on_gpu,
                **peers_for(job, device),
            }
            # Solvers take turns, so that a busy spell of the machine falls on all of them.
            rounds = [{name: run(job) for name, run in solvers.items()} for _ in range(repeats)]
            our_mse = rounds[0]["descend"].mse(job)
            for name in solvers:
                best = min((each[name] for each in rounds), key=lambda result: result.seconds)
                mse = best.mse(job)
                yield (
                    Timing(
                        shape=f"{all_rows:,} × {features:,}",
                        batch=batch,
                        solver=name,
                        steps=steps_of(job),
                        visits=rows * epochs,
                        seconds=best.seconds,
                        seconds_with_upload=best.seconds + best.upload_seconds,
                        mse=mse,
                        same_loss=abs(mse - our_mse) <= LOSS_TOLERANCE * our_mse,
                        bandwidth_share=x.nbytes * epochs / best.seconds / ceiling,
                    )
                )


def table(timings: list[Timing], device: str) -> list[str]:
    upload = device == "cuda"
    lines = [
        "| data | batch | solver | ns a row | µs a step | of bandwidth | descend's lead | MSE |"
        + " seconds with upload |" * upload,
        "|---" * (8 + upload) + "|",
    ]
    ours = {(each.shape, each.batch): each.seconds for each in timings if each.solver == "descend"}
    for each in timings:
        lead = f"{each.seconds / ours[each.shape, each.batch]:.1f} ×" * (each.solver != "descend")
        lines.append(
            f"| {each.shape} | {each.batch:,} | {each.solver} "
            f"| {each.seconds / each.visits * 1e9:.3g} | {each.seconds / each.steps * 1e6:.4g} "
            f"| {each.bandwidth_share:.0%} | {lead} "
            f"| {each.mse:.5f}{'' if each.same_loss else ' DIFFERS'} |"
            + f" {each.seconds_with_upload:.3g} |"
            * upload
        )
    return lines


def plot(timings: list[Timing], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    # Okabe and Ito's colours, which colour-blind readers can tell apart.
    styles = {
        "descend": ("#0072B2", "o"),
        "scikit-learn": ("#E69F00", "s"),
        "PyTorch": ("#D55E00", "^"),
        "PyTorch graph": ("#CC79A7", "v"),
        "cuML": ("#009E73", "D"),
    }
    shapes = list(dict.fromkeys(each.shape for each in timings))
    figure = Figure(figsize=(max(6.0, 3.6 * len(shapes)), 3.6), layout="constrained")
    for axes, shape in zip(figure.subplots(1, len(shapes), squeeze=False)[0], shapes, strict=True):
        shown = [each for each in timings if each.shape == shape]
        ceiling = shown[0].visits / shown[0].seconds / shown[0].bandwidth_share
        axes.axhline(ceiling, color="grey", linestyle="--", label="memory bandwidth")
        for solver, (colour, marker) in styles.items():
            points = [(e.batch, e.visits / e.seconds) for e in shown if e.solver == solver]
            if points:
                axes.loglog(*zip(*points, strict=True), color=colour, marker=marker, label=solver)
        axes.set(title=shape, xlabel="batch size", ylabel="rows a second")
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    figure.suptitle(title, fontsize="medium")
    figure.savefig(path, dpi=110)
