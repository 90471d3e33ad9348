"""Several targets in one fit, beside peers and beside one fit after another. On one CPU thread."""

import argparse
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss, r2_score
from threadpoolctl import threadpool_limits

import descend
from problems import token_embeddings

ALPHAS = np.logspace(-2, 6, 17)
# Its time and memory grow with the square of the rows.
MOST_ROWS_FOR_HIMALAYA = 5000


def cpu_seconds(fit: Callable[..., object], *data: Any) -> float:
    """The least of up to three runs, or of one that is long."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 5:
        began = time.process_time()
        fit(*data)
        times.append(time.process_time() - began)
    return min(times)


def responses(rows: int, features: int, targets: int) -> tuple[Any, Any]:
    """Correlated features, and targets that run from nearly all noise to nearly none."""
    rng = np.random.default_rng(0)
    mixing = rng.standard_normal((features, features), np.float32)
    mixing /= np.sqrt(np.arange(1, features + 1, dtype=np.float32))[:, None]
    X = rng.standard_normal((rows, features), np.float32) @ mixing
    X /= X.std()
    Y = X @ rng.standard_normal((features, targets), np.float32) / features**0.5
    noise = np.geomspace(0.1, 5, targets, dtype=np.float32)
    return X, Y + noise * rng.standard_normal(Y.shape, np.float32)


def ridge_problems() -> Iterator[tuple[str, Any, Any]]:
    tokens = np.random.default_rng(0).permutation(token_embeddings()[0])
    for rows in (2500, 25_000):
        yield "embeddings", tokens[:rows, :568].copy(), tokens[:rows, 568:].copy()
    for rows, features in ((1250, 100), (6250, 1000), (125_000, 100), (1250, 3000)):
        yield "generated", *responses(rows, features, 200)


def ridge() -> Iterator[str]:
    from himalaya import kernel_ridge
    from himalaya import ridge as plain_ridge

    yield "| 200 targets | descend | RidgeCV | himalaya | speed |\n|---|---|---|---|---|"
    for name, X, Y in ridge_problems():
        kept = len(X) * 4 // 5
        is_wide = X.shape[1] > kept
        models = [
            descend.SGDRegressor(penalty="l2", n_jobs=1, device="cpu"),
            RidgeCV(ALPHAS, alpha_per_target=True),
            (kernel_ridge.KernelRidgeCV if is_wide else plain_ridge.RidgeCV)(
                ALPHAS, fit_intercept=True
            ),
        ][: 3 if kept <= MOST_ROWS_FOR_HIMALAYA else 2]
        seconds = [cpu_seconds(model.fit, X[:kept], Y[:kept]) for model in models]
        scores = [r2_score(Y[kept:], model.predict(X[kept:])) for model in models]
        cells = [f"{took:.3g} s, R² {r2:.4f}" for took, r2 in zip(seconds, scores, strict=True)]
        cells += ["not run"] * (3 - len(cells))
        lead = min(seconds[1:]) / seconds[0]
        yield f"| {name}, {kept:,} × {X.shape[1]:,} | {' | '.join(cells)} | {lead:.1f} × |"


def letters() -> Iterator[str]:
    X, words = token_embeddings()
    Y = np.stack([np.char.find(words, letter) >= 0 for letter in ascii_lowercase], axis=1)
    yield "| 26 letters | together | one after another | speed |\n|---|---|---|---|"
    for alpha in (1e-4, None):
        together = descend.SGDClassifier(alpha=alpha, n_jobs=1, device="cpu")
        each = [clone(together) for _ in ascii_lowercase]
        seconds = cpu_seconds(together.fit, X, Y)
        apart = sum(cpu_seconds(model.fit, X, y) for model, y in zip(each, Y.T, strict=True))
        chances = [
            together.predict_proba(X),
            np.stack([model.predict_proba(X)[:, 1] for model in each], axis=1),
        ]
        ours, alone = (f"log loss {log_loss(Y.ravel(), p.ravel()):.5f}" for p in chances)
        yield (
            f"| α {alpha or 'chosen'} | {seconds:.3g} s, {ours} | {apart:.3g} s, {alone} "
            f"| {apart / seconds:.1f} × |"
        )


def peak_kilobytes() -> int:
    """getrusage would give the parent's, if that is higher."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def one_size(kind: str, targets: int) -> str:
    """For a fresh process, whose peak memory is then that of its data and this fit."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((4000, 128), np.float32)
    Y = np.empty((len(X), targets), np.float32 if kind == "numbers" else bool)
    for first in range(0, targets, 100):
        some = X @ rng.standard_normal((128, 100), np.float32)
        some += 8 * rng.standard_normal(some.shape, np.float32)
        Y[:, first : first + 100] = some if kind == "numbers" else some > 8
    estimator = descend.SGDRegressor if kind == "numbers" else descend.SGDClassifier
    before = peak_kilobytes()
    seconds = cpu_seconds(estimator(penalty="l2", n_jobs=1, device="cpu").fit, X, Y)
    megabytes = (peak_kilobytes() - before) / 1000
    return f"{seconds:.3g} s, {megabytes:.0f} MB"


def growth() -> Iterator[str]:
    yield "| 4,000 × 128 | 100 targets | 1,000 | 10,000 |\n|---|---|---|---|"
    for kind in ("numbers", "labels"):
        commands = [[sys.executable, __file__, "--size", kind, str(10**n)] for n in (2, 3, 4)]
        cells = [subprocess.check_output(command, text=True).strip() for command in commands]
        yield f"| {kind} | {' | '.join(cells)} |"


def main() -> None:
    parts = {part.__name__: part for part in (ridge, letters, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--size", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.size:
        print(one_size(arguments.size[0], int(arguments.size[1])))
        return
    warnings.simplefilter("ignore", FutureWarning)
    for name in arguments.parts:
        for line in parts[name]():
            print(line, flush=True)
        print()


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
