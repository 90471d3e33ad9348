"""Whole tasks on the CPU, each against the tool that people use for it."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from program import Program, timed


@dataclass(frozen=True)
class Duel:
    task: str
    peer: str
    ours: Callable[[], float]
    theirs: Callable[[], float]


@dataclass(frozen=True)
class Outcome:
    task: str
    peer: str
    seconds: float
    peer_seconds: float


def softmax_loop(x: Any, y: Any, classes: int, batch: int, epochs: int, rate: float) -> None:
    """In PyTorch, with the gradient written out."""
    import torch

    x, y = torch.from_numpy(x), torch.from_numpy(y).long()
    w, c = torch.zeros(x.shape[1], classes), torch.zeros(classes)
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(batch):
            xb = x.index_select(0, rows)
            slopes = torch.addmm(c, xb, w).softmax(1)
            slopes[torch.arange(len(rows)), y[rows]] -= 1
            w.addmm_(xb.t(), slopes, alpha=-rate / len(rows))
            c.sub_(slopes.mean(0), alpha=rate)


def duels(program: Program, scratch: Path, threads: int) -> Iterator[Duel]:
    import pyarrow
    import pyarrow.csv
    from sklearn.datasets import load_svmlight_file
    from sklearn.decomposition import PCA
    from sklearn.linear_model import SGDClassifier, SGDRegressor
    from sklearn.utils.parallel import Parallel, delayed

    on_cpu = ("--device", "cpu", "--threads", threads, "--quiet")

    def train(part: str, *arguments: object) -> Callable[[], float]:
        return lambda: float(program.json("train", *arguments, *on_cpu)["seconds"][part])

    one_step = ("--steps", 1, "--lr", 1e-3, "--scale", "none")
    csv = scratch / "dense.csv"
    program.run("generate", "--rows", 200_000, "--features", 100, "-o", csv)
    pyarrow.set_cpu_count(threads)
    reading = pyarrow.csv.ReadOptions(use_threads=threads > 1)
    yield Duel(
        "load CSV, 200,000 × 100",
        "pyarrow.csv",
        train("load", csv, "--target", "y", *one_step),
        lambda: timed(lambda: pyarrow.csv.read_csv(csv, reading)),
    )

    svm = scratch / "sparse.svm"
    shape = ("--rows", 200_000, "--features", 47_236, "--nonzeros", 75, "--classes", 2)
    program.run("generate", *shape, "-o", svm)
    yield Duel(
        "load LIBSVM, 200,000 × 47,236, 75 a row",
        "load_svmlight_file",
        train("load", svm, *one_step),
        lambda: timed(lambda: load_svmlight_file(svm, dtype=np.float32)),
    )

    sparse, labels = load_svmlight_file(svm, dtype=np.float32)
    sparse.indices, sparse.indptr = sparse.indices.astype(np.int32), sparse.indptr.astype(np.int32)
    logistic = SGDClassifier("log_loss", learning_rate="constant", eta0=0.01, max_iter=5, tol=None)
    per_row = ("--batch-size", 1, "--epochs", 5, "--schedule", "constant", "--scale", "none")
    yield Duel(
        "per-row logistic SGD on that data, 5 epochs",
        "SGDClassifier",
        train("fit", svm, *per_row, "--lr", 0.01),
        lambda: timed(lambda: logistic.fit(sparse, labels)),
    )

    npy = scratch / "dense.npy"

    def dense(rows: int, features: int, *more: object) -> tuple[object, object]:
        program.run("generate", "--rows", rows, "--features", features, *more, "-o", npy)
        table = np.load(npy)
        return np.ascontiguousarray(table[:, :-1]), np.ascontiguousarray(table[:, -1])

    embeddings = dense(50_000, 768, "--classes", 100)
    softmax = ("--loss", "log_loss", "--penalty", "none", "--scale", "none", "--lr", 0.1)
    yield Duel(
        "softmax SGD, 50,000 × 768, 100 classes, batch 256, 3 epochs",
        "a PyTorch loop",
        train("fit", npy, *softmax, "--batch-size", 256, "--epochs", 3, "--schedule", "constant"),
        lambda: timed(lambda: softmax_loop(*embeddings, 100, 256, 3, 0.1)),
    )

    def default_fit(x: object, y: object) -> float:
        return timed(lambda: SGDRegressor().fit(x, y))

    for rows, features in [(10**6, 10), (10**6, 100), (10**5, 1000)]:
        yield Duel(
            f"fit with default options, {rows:,} × {features:,}",
            "SGDRegressor()",
            train("fit", npy),
            partial(default_fit, *dense(rows, features)),
        )

    random = np.random.default_rng(0)
    mixed = (random.normal(size=(50_000, 1000)) @ random.normal(size=(1000, 1001))).astype("f4")
    np.save(npy, mixed)
    whitening = PCA(whiten=True, svd_solver="covariance_eigh")
    yield Duel(
        "set-up with whitening, 50,000 × 1,000 correlated columns",
        "PCA(whiten=True), float64",
        train("setup", npy, "--finish", "off"),
        lambda: timed(lambda: whitening.fit_transform(mixed[:, :-1].astype("f8"))),
    )

    rates, seeds = [1e-5 * 2**power for power in range(8)], range(8)
    grid = ["--lrs", ",".join(map(str, rates)), "--seeds", ",".join(map(str, seeds))]
    folders = (scratch / f"sweep{count}" for count in itertools.count())

    def sweep() -> None:
        program.run("sweep", npy, *grid, *per_row, *on_cpu, "-o", next(folders))

    def score(x: object, y: object, rate: float, seed: int) -> float:
        model = SGDRegressor(
            penalty=None, learning_rate="constant", eta0=rate, max_iter=5, tol=None
        ).set_params(random_state=seed)
        return float(model.fit(x, y).score(x, y))

    def loop(x: object, y: object) -> float:
        runs = [delayed(score)(x, y, *run) for run in itertools.product(rates, seeds)]
        return timed(lambda: Parallel(threads, prefer="threads")(runs))

    for rows, features in [(20_000, 13), (100_000, 20)]:
        yield Duel(
            f"sweep of 64 per-row runs, {rows:,} × {features}, 5 epochs",
            "a loop of SGDRegressor",
            lambda: timed(sweep),
            partial(loop, *dense(rows, features)),
        )


def measure(program: Program, scratch: Path, threads: int, repeats: int) -> Iterator[Outcome]:
    for duel in duels(program, scratch, threads):
        ours, theirs = zip(*((duel.ours(), duel.theirs()) for _ in range(repeats)), strict=True)
        yield Outcome(duel.task, duel.peer, min(ours), min(theirs))


def table(outcomes: list[Outcome]) -> list[str]:
    return ["| task | seconds | peer | its seconds | descend's lead |", "|---" * 5 + "|"] + [
        f"| {each.task} | {each.seconds:.3g} | {each.peer} | {each.peer_seconds:.3g} "
        f"| {each.peer_seconds / each.seconds:.1f} × |"
        for each in outcomes
    ]
