"""Writes the values in tests/fixtures that come from other software.

Needs NumPy, scikit-learn and PyTorch.
"""

import itertools
import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
import torch
from numpy.typing import NDArray
from sklearn.linear_model import SGDClassifier, SGDRegressor

Array = NDArray[np.float64]
ROOT = Path(__file__).resolve().parent.parent
REGRESSION = ["squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive"]
CLASSIFICATION = ["log_loss", "hinge", "squared_hinge", "modified_huber", "perceptron"]


def small_problem() -> dict[str, Array]:
    random = np.random.default_rng(7)
    x = random.normal(size=(40, 4)) / 2
    y = x @ [1.5, -2.0, 0.0, 0.05] + 0.3 + 0.4 * random.normal(size=40)
    return {"x": x, "y": y, "labels": np.sign(y), "weights": random.uniform(0.2, 1.5, size=40)}


def scikit_learn_runs(data: dict[str, Array]) -> list[dict[str, Any]]:
    runs = []
    for loss, penalty, schedule in itertools.product(
        REGRESSION + CLASSIFICATION,
        ["none", "l2", "l1", "elasticnet"],
        ["constant", "invscaling", "optimal"],
    ):
        alpha = 0.5 if schedule == "optimal" else 0.03
        model = (SGDRegressor if loss in REGRESSION else SGDClassifier)(
            loss=loss,
            penalty=None if penalty == "none" else penalty,
            alpha=alpha,
            l1_ratio=0.4,
            epsilon=0.2,
            learning_rate=schedule,
            eta0=0.05,
            power_t=0.3,
            max_iter=5,
            tol=None,
            shuffle=False,
        )
        target = data["y" if loss in REGRESSION else "labels"]
        model.fit(data["x"], target, sample_weight=data["weights"])
        weights = [*model.coef_.ravel(), *model.intercept_]
        runs.append(
            {"loss": loss, "penalty": penalty, "schedule": schedule, "alpha": alpha, "w": weights}
        )
    return runs


def pytorch_runs(data: dict[str, Array]) -> list[dict[str, Any]]:
    x, y = torch.tensor(data["x"]), torch.tensor(data["y"])
    runs = []
    for nesterov, alpha, batch in itertools.product([False, True], [0.0, 0.1], [1, 7]):
        w = torch.zeros(4, dtype=torch.float64, requires_grad=True)
        c = torch.zeros(1, dtype=torch.float64, requires_grad=True)
        groups = [{"params": [w], "weight_decay": alpha}, {"params": [c]}]
        optimiser = torch.optim.SGD(groups, lr=0.01, momentum=0.9, nesterov=nesterov)
        for _, first in itertools.product(range(3), range(0, len(x), batch)):
            rows = slice(first, first + batch)
            optimiser.zero_grad()
            torch.autograd.backward(torch.nn.functional.mse_loss(x[rows] @ w + c, y[rows]))
            optimiser.step()
        weights = w.tolist() + c.tolist()
        runs.append({"nesterov": nesterov, "alpha": alpha, "batch_size": batch, "w": weights})
    return runs


def optimizer_runs(data: dict[str, Array]) -> list[dict[str, Any]]:
    x, y = torch.tensor(data["x"]), torch.tensor(data["y"])
    optimizers: list[tuple[str, Any, dict[str, Any]]] = [
        ("sgd", torch.optim.SGD, {}),
        ("adagrad", torch.optim.Adagrad, {}),
        ("adam", torch.optim.Adam, {}),
        ("adam", torch.optim.Adam, {"betas": (0.5, 0.9)}),
        ("adam", torch.optim.Adam, {"betas": (0.0, 0.99)}),
    ]
    runs = []
    for (name, kind, more), warmup, alpha, batch in itertools.product(
        optimizers, [0, 9], [0.0, 0.1], [1, 7]
    ):
        w = torch.zeros(4, dtype=torch.float64, requires_grad=True)
        c = torch.zeros(1, dtype=torch.float64, requires_grad=True)
        optimiser = kind([{"params": [w], "weight_decay": alpha}, {"params": [c]}], lr=0.05, **more)
        rise = torch.optim.lr_scheduler.LambdaLR(optimiser, partial(warmup_share, warmup))
        for _, first in itertools.product(range(3), range(0, len(x), batch)):
            rows = slice(first, first + batch)
            optimiser.zero_grad()
            torch.autograd.backward(torch.nn.functional.mse_loss(x[rows] @ w + c, y[rows]))
            optimiser.step()
            rise.step()
        settings = {"optimizer": name, "warmup": warmup, "alpha": alpha, "batch_size": batch}
        runs.append(settings | more | {"w": w.tolist() + c.tolist()})
    return runs


def warmup_share(warmup: int, steps_done: int) -> float:
    return min(1, (steps_done + 1) / max(warmup, 1))


def main() -> None:
    data = small_problem()
    values = {
        "made_with": {"scikit-learn": sklearn.__version__, "torch": torch.__version__},
        **{name: array.ravel().tolist() for name, array in data.items()},
        "scikit_learn": scikit_learn_runs(data),
        "pytorch": pytorch_runs(data),
        "pytorch_optimizers": optimizer_runs(data),
    }
    (ROOT / "tests" / "fixtures" / "expected_values.json").write_text(json.dumps(values) + "\n")


if __name__ == "__main__":
    main()
