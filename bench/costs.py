"""How time and memory grow with the data, and jobs whose cost could run away. CPU only.

After scripts/test.sh: PYTHONPATH=build/python .venv/bin/python bench/costs.py. It needs GNU time.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse
import sklearn.linear_model

import descend
from program import timed

PROGRAM = str(Path(__file__).parents[1] / "build" / "descend")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def cost_of(*arguments: object, threads: int = 1) -> Cost:
    """By GNU time: a child of this process would count this process's memory as its own."""
    command = ["time", "-f", "%U %S %M", PROGRAM, *map(str, arguments), "--threads", str(threads)]
    began = time.perf_counter()
    done = subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    return Cost(time.perf_counter() - began, user + system, kilobytes / 1000)


def generated(name: str, **options: int) -> list[str]:
    words = [word for option, value in options.items() for word in (f"--{option}", str(value))]
    subprocess.run([PROGRAM, "generate", "-o", name, *words], check=True)
    classes = ["--loss", "log_loss"] if "classes" in options else []
    return [name, *classes, *(["--target", "y"] if name.endswith(".csv") else [])]


def with_categories(count: int) -> list[str]:
    random = np.random.default_rng(0)
    codes, x = random.integers(count, size=100_000), random.normal(size=100_000)
    y = random.normal(size=count)[codes] + x + 0.3 * random.normal(size=100_000)
    np.savetxt("c.csv", np.c_[codes, x, y], "k%d,%.4f,%.4f", header="c,x,y", comments="")
    return ["c.csv", "--target", "y"]


def growth() -> Iterator[str]:
    sizes: list[tuple[str, int, Callable[[int], list[str]]]] = [
        ("rows, of 20 columns", 100_000, lambda n: generated("d.csv", rows=n, features=20)),
        ("columns, in 100 rows", 30_000, lambda n: generated("d.csv", rows=100, features=n)),
        (
            "classes, in 20,000 × 20",
            100,
            lambda n: generated("d.csv", rows=20_000, features=20, classes=n),
        ),
        ("categories, in 100,000 rows", 1000, with_categories),
        (
            "non-zeros a row, in 20,000 × 50,000",
            20,
            lambda n: generated("d.svm", rows=20_000, features=50_000, nonzeros=n, classes=2),
        ),
        (
            "features, in 100 rows of 20 values",
            1_000_000,
            lambda n: generated("d.svm", rows=100, features=n, nonzeros=20),
        ),
    ]
    yield "| size | train | predict | save | load |\n|---|---|---|---|---|"
    for what, usual, make in sizes:
        for size in (usual, 10 * usual):
            data = make(size)
            train = cost_of("train", *data, "-o", "m.json")
            predict = cost_of("predict", "m.json", data[0])
            load = timed(partial(descend.load, "m.json"))
            save = timed(partial(descend.load("m.json").save, "again.json"))
            yield f"| {size:,} {what} | {train} | {predict} | {save:.3f} s | {load:.3f} s |"


def one_sparse_row() -> Iterator[str]:
    X = scipy.sparse.random(200, 2**20, 20 / 2**20, "csr", random_state=np.random.default_rng(0))
    y = np.arange(200) % 2
    models = [descend.SGDClassifier().fit(X, y), sklearn.linear_model.SGDClassifier().fit(X, y)]
    for method, arguments in (("predict", (X[:1],)), ("partial_fit", (X[:1], y[:1]))):
        calls = [partial(getattr(model, method), *arguments) for model in models]
        ours, theirs = (min(timeit.repeat(call, number=20, repeat=5)) / 20 for call in calls)
        times = f"{1e3 * ours:.2f} ms; scikit-learn {1e3 * theirs:.2f} ms"
        yield f"`{method}` of one sparse row, 2²⁰ features: {times}"


def threads_on_a_busy_machine() -> Iterator[str]:
    job = [
        "train",
        *generated("d.npy", rows=200_000, features=200),
        "--batch-size",
        1024,
        "--epochs",
        40,
    ]
    for load in ("idle", "busy"):
        loops = len(os.sched_getaffinity(0)) if load == "busy" else 0
        others = [
            subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(loops)
        ]
        try:
            one, two = cost_of(*job), cost_of(*job, threads=2)
        finally:
            for other in others:
                other.kill()
                other.wait()
        yield (
            f"2 threads against 1 at batch 1,024, {load} machine: "
            f"{two.seconds / one.seconds:.2f} × the time, "
            f"{two.cpu_seconds / one.cpu_seconds:.2f} × the CPU time"
        )


def wait_for_a_signal() -> Iterator[str]:
    data = generated("d.svm", rows=100, features=1_000_000, nonzeros=20)
    # Starting from ones, every feature has a weight to keep up to date.
    options = ["--init", "ones", "--alpha", "0.01", "--epochs", "10000000", "--checkpoint", "run"]
    with subprocess.Popen([PROGRAM, "train", *data, *options], stderr=subprocess.DEVNULL) as run:
        time.sleep(3)
        run.send_signal(signal.SIGTERM)
        yield f"from SIGTERM to a saved checkpoint, 1,000,000 weights: {timed(run.wait):.2f} s"


def many_classes() -> Iterator[str]:
    cost_of(
        "train",
        *generated("d.csv", rows=100_000, features=3, classes=1000),
        "--steps",
        10,
        "-o",
        "m.json",
    )
    yield f"predict 100,000 rows with 1,000 classes: {cost_of('predict', 'm.json', 'd.csv')}"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for measure in (
            growth,
            one_sparse_row,
            threads_on_a_busy_machine,
            wait_for_a_signal,
            many_classes,
        ):
            for line in measure():
                print(line, flush=True)


if __name__ == "__main__":
    main()
