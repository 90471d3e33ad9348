"""How time and memory grow with the data, and jobs whose cost could run away. CPU only.

After scripts/test.sh: PYTHONPATH=build/python .venv/bin/python bench/costs.py. It needs GNU time.
"""

import contextlib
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


def many_classes_of_text() -> Iterator[str]:
    random = np.random.default_rng(0)
    classes = random.integers(100, size=20_000)
    words = random.zipf(1.2, (20_000, 18)) % 30_000
    words[:, :3] = 100 * random.integers(20, size=(20_000, 3)) + classes[:, None]
    lines = [
        f"{' '.join(f'w{word}' for word in row)},c{k}"
        for row, k in zip(words, classes, strict=True)
    ]
    Path("t.csv").write_text("\n".join(["text,y", *lines, ""]))
    cost = cost_of("train", "t.csv", "--target", "y", "--text", "text", "-o", "m.json")
    yield f"train on 20,000 texts in 100 classes: {cost}"


def wait_for_ctrl_c() -> Iterator[str]:
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 2000))
    lasso = descend.SGDRegressor(penalty="l1", alpha=1e-6, n_jobs=1)
    tall, classes = random.normal(size=(20_000, 200)), np.arange(20_000) % 5000
    jobs = {
        "a 2,000 × 2,000 lasso": partial(lasso.fit, X, X[:, 0] + random.normal(size=2000)),
        "5,000 classes": partial(descend.SGDClassifier(n_jobs=1).fit, tall, classes),
    }
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    for what, fit in jobs.items():
        waits = []
        for delay in np.geomspace(0.05, 5, 10):
            signal.setitimer(signal.ITIMER_REAL, delay)
            began = time.perf_counter()
            with contextlib.suppress(KeyboardInterrupt):
                fit()
            signal.setitimer(signal.ITIMER_REAL, 0)
            waits.append(time.perf_counter() - began - delay)
        yield f"longest wait after Ctrl-C in Python, {what}: {max(waits):.2f} s"
    signal.signal(signal.SIGALRM, previous)


def width() -> Iterator[str]:
    random = np.random.default_rng(0)
    for rows, usual in ((20_000, 50), (500, 1000)):
        for loss in ("log_loss", "hinge", "quantile"):
            seconds = []
            for features in (usual, 10 * usual):
                X = random.standard_normal((rows, features), np.float32)
                y = X @ random.normal(size=features) / features**0.5 + random.normal(size=rows) / 2
                estimator = descend.SGDRegressor if loss == "quantile" else descend.SGDClassifier
                model = estimator(loss=loss, alpha=1e-4, n_jobs=1)
                fit = partial(model.fit, X, y if loss == "quantile" else y > 0)
                seconds.append(min(timeit.repeat(fit, number=1, repeat=3)))
            ratio = seconds[1] / seconds[0]
            yield f"{loss}, {rows:,} rows, ten times {usual:,} columns: {ratio:.1f} × the time"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for measure in (
            growth,
            one_sparse_row,
            threads_on_a_busy_machine,
            wait_for_a_signal,
            many_classes,
            many_classes_of_text,
            wait_for_ctrl_c,
            width,
        ):
            for line in measure():
                print(line, flush=True)


if __name__ == "__main__":
    main()
