"""The race to the optimum at a GPU's sizes: descend with default options against PyTorch's L-BFGS.

Both start from unscaled float32 rows in host memory, and both have been run once before.
"""

import importlib.util
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optimum import NEAR_ENOUGH, Race
from program import timed

ALPHA = 1e-4
MOST_ITERATIONS = 2000
# Rows, features and classes.
SHAPES = [(10_000_000, 100, 2), (500_000, 1000, 2), (200_000, 768, 100)]

Floats = NDArray[np.float32]
Labels = NDArray[np.int64]


class _Reached(Exception):
    pass


def _rows(rows: int, features: int, classes: int) -> tuple[Floats, Labels]:
    """Columns of unlike scales that share one factor, and noisy labels."""
    rng = np.random.default_rng(0)
    x = rng.random((rows, features), np.float32)
    x -= 0.5
    scores = x @ rng.standard_normal((features, classes), np.float32) * (6 / features**0.5)
    scores += rng.gumbel(size=scores.shape)
    x += rng.random((rows, 1), np.float32) / 2
    x *= np.geomspace(0.1, 10, features, dtype=np.float32)
    return x, scores.argmax(axis=1)


class _Judge:
    """The objective in descend's units, with its gradient written out."""

    def __init__(self, x: Floats, y: Labels, classes: int, device: str) -> None:
        import torch

        self.x = torch.from_numpy(x).to(device, copy=True)
        self.spreads, self.centres = torch.std_mean(self.x, dim=0, correction=0)
        self.x.sub_(self.centres).div_(self.spreads)
        self.y = torch.from_numpy(y).to(device)
        self.outputs = classes if classes > 2 else 1

    def objective(self, w: Any, c: Any, gradient: bool = False) -> float:
        import torch

        p = torch.addmm(c, self.x, w)
        if self.outputs == 1:
            losses = torch.nn.functional.softplus(p[:, 0] * (1 - 2 * self.y))
        else:
            losses = torch.nn.functional.cross_entropy(p, self.y, reduction="none")
        if gradient:
            if self.outputs == 1:
                slopes = p.sigmoid_().sub_(self.y[:, None])
            else:
                slopes = p.softmax(dim=1)
                slopes[torch.arange(len(p), device=p.device), self.y] -= 1
            w.grad = torch.addmm(w, self.x.T, slopes, beta=ALPHA, alpha=1 / len(p))
            c.grad = slopes.mean(dim=0)
        return float(losses.mean(dtype=torch.float64) + ALPHA / 2 * w.square().sum())

    def of_model(self, model: Any) -> float:
        coef, intercept = self.x.new_tensor(model.coef_.T), self.x.new_tensor(model.intercept_)
        return self.objective(coef * self.spreads[:, None], intercept + self.centres @ coef)


def _by_pytorch(x: Floats, y: Labels, classes: int, device: str, goal: float) -> float | None:
    """The seconds until it first reaches the goal, which no user could know beforehand."""
    import torch

    began = time.perf_counter()
    judge = _Judge(x, y, classes, device)
    w, c = judge.x.new_zeros(x.shape[1], judge.outputs), judge.x.new_zeros(judge.outputs)

    def closure() -> float:
        if (objective := judge.objective(w, c, gradient=True)) <= goal:
            raise _Reached
        return objective

    settings = {"tolerance_grad": 0, "tolerance_change": 0, "line_search_fn": "strong_wolfe"}
    optimiser: Any = torch.optim.LBFGS
    with suppress(_Reached):
        optimiser([w, c], max_iter=MOST_ITERATIONS, history_size=10, **settings).step(closure)
        return None
    return time.perf_counter() - began


def race(shape: tuple[int, int, int], device: str, repeats: int) -> Race:
    import descend

    classes = shape[2]
    x, y = _rows(*shape)
    model = descend.SGDClassifier(loss="log_loss", alpha=ALPHA, device=device)
    seconds = min([timed(lambda: model.fit(x, y)) for _ in range(1 + repeats)][1:])
    name, passes, gap = f"{classes} classes", model.summary_["passes"], model.summary_["gap"]
    if not importlib.util.find_spec("torch"):
        return Race(name, shape[:2], None, seconds, passes, gap, None, None)
    judge = _Judge(x, y, classes, device)
    reached = judge.of_model(model)
    optimum = min(reached, judge.of_model(model.set_params(gap=1e-9).fit(x, y)))
    del judge
    goal = optimum * (1 + NEAR_ENOUGH)
    times = [_by_pytorch(x, y, classes, device, goal) for _ in range(1 + repeats)][1:]
    best = min((each for each in times if each is not None), default=None)
    peer = "PyTorch L-BFGS" if best else None
    return Race(name, shape[:2], optimum, seconds, passes, reached / optimum - 1, peer, best)


def measure(device: str, repeats: int) -> Iterator[Race]:
    for shape in SHAPES:
        yield race(shape, device, repeats)
