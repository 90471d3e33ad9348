"""The estimators' parameters, and how they become the engine's options."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import check_random_state

from descend import _core
from descend._core import InputError

EARLY_STOPPING_TOL = 1e-4


@dataclass(kw_only=True, repr=False, eq=False)
class Parameters:
    """What both estimators take. None means "derive it from the data". See docs/python.md."""

    loss: str
    penalty: str | None = "auto"
    alpha: float | Sequence[float] | Literal["cv"] | None = None
    cv: Any = 5
    choose_by: str = "loss"
    ordered: bool = False
    l1_ratio: float = 0.15
    epsilon: float | None = None
    tweedie_power: float = 1.5
    quantile: float = 0.5
    fit_intercept: bool = True
    finish: bool | Literal["auto"] = "auto"
    gap: float | None = None
    solver: str = "auto"
    batch_size: int | Literal["auto", "full"] = "auto"
    sampling: str = "shuffle"
    shuffle: bool = True
    max_iter: int | None = None
    max_steps: int | None = None
    learning_rate: str = "linear"
    eta0: float | None = None
    power_t: float = 0.25
    decay: float = 0.1
    decay_at: Sequence[float] | float | None = None
    grow_batch: bool = False
    warmup: int = 0
    optimizer: str = "sgd"
    beta1: float = 0.9
    beta2: float = 0.999
    momentum: float = 0.0
    nesterov: bool = False
    average: bool = False
    tol: float | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 5
    scale: str = "auto"
    init: str = "zeros"
    warm_start: bool = False
    device: str = "auto"
    kernel: str = "auto"
    precision: str = "f32"
    random_state: int | np.random.RandomState | None = 0
    n_jobs: int | None = None
    memory: int | str | None = None
    text: Sequence[str] | str | None = None
    cross: Sequence[str | tuple[str, str]] | str | None = None
    hash_bits: int = 20
    date_order: str = "auto"
    calendar: str = "auto"
    punctuation: bool = True
    sync_every: int = 1
    history: bool = False
    verbose: int = 0

    def _engine_options(self) -> dict[str, object]:
        """The options, keyed as in the program. The engine checks their types and ranges."""
        options = {
            option: plain(getattr(self, name))
            for option, name, _, _ in _core.train_options
            if name != "class_weight"  # It needs the classes.
        }
        if self.penalty is None:
            options["--penalty"] = "none"
        if isinstance(self.alpha, list | tuple | np.ndarray):
            options["--alpha"] = np.asarray(self.alpha, object).tolist()
        options["--decay-at"] = (
            []
            if self.decay_at is None
            else np.atleast_1d(np.asarray(self.decay_at, object)).tolist()
        )
        if self._has_splitter():
            options["--folds"] = Parameters.cv
        options["--batch-size"] = batch_size_option(self.batch_size)
        options["--finish"] = _finish_option(plain(self.finish))
        if not self.shuffle:
            if self.sampling == "replacement":
                raise InputError("shuffle=False cannot go with sampling='replacement'")
            options["--sampling"] = "sequential"
        if not self.early_stopping:
            del options["--validation-fraction"]
        elif self.tol is None:
            options["--tol"] = EARLY_STOPPING_TOL
        if options["--tol"] is not None or self.learning_rate == "adaptive":
            options["--history"] = True  # These measure each epoch anyway.
        options["--seed"] = _seed(self.random_state)
        return options | self._reading_options()

    def _has_splitter(self) -> bool:
        is_like_one = hasattr(self.cv, "split") or isinstance(self.cv, Iterable)
        return is_like_one and not isinstance(self.cv, str)

    def _reading_options(self) -> dict[str, object]:
        """Those that prediction needs too."""
        pairs = [pair if isinstance(pair, str) else ":".join(pair) for pair in _listed(self.cross)]
        return self._thread_options() | {
            "--text": _listed(self.text),
            "--cross": pairs,
            "--hash-bits": plain(self.hash_bits),
            "--date-order": self.date_order,
            "--calendar": self.calendar,
            "--punctuation": plain(self.punctuation),
        }

    def _thread_options(self) -> dict[str, object]:
        if isinstance(self.n_jobs, Integral) and self.n_jobs < 0:
            return {"--threads": None if self.n_jobs == -1 else effective_n_jobs(self.n_jobs)}
        return {"--threads": plain(self.n_jobs)}


def _listed(items: Any) -> list[Any]:
    return [] if items is None else [items] if isinstance(items, str) else list(items)


def batch_size_option(batch_size: object) -> object:
    if not isinstance(batch_size, str):
        return plain(batch_size)
    if batch_size not in ("auto", "full"):
        raise InputError(f"batch_size must be 'auto', 'full' or a whole number, not {batch_size!r}")
    return "full" if batch_size == "full" else None


def class_weight_options(estimator: Parameters, labels: Any) -> dict[str, object]:
    """The engine knows a class by its place among the labels."""
    class_weight = getattr(estimator, "class_weight", None)
    if class_weight is None:
        return {}
    if isinstance(class_weight, str) and class_weight == "balanced":
        return {"--class-weight": "balanced"}
    if not isinstance(class_weight, Mapping):
        raise InputError(f"class_weight must be 'balanced' or a dictionary, not {class_weight!r}")
    classes = labels.tolist()
    weights = {
        str(place): plain(class_weight[label])
        for place, label in enumerate(classes)
        if label in class_weight
    }
    # A fold of a cross-validation may lack a class, but then no other goes without a weight.
    strays = [label for label in class_weight if label not in classes]
    if strays and len(weights) < len(classes):
        raise InputError(f"class_weight names {strays[0]!r}, but the classes are {classes}")
    return {"--class-weight": weights}


def _finish_option(finish: object) -> str:
    if isinstance(finish, bool):
        return "on" if finish else "off"
    if finish != "auto":
        raise InputError(f"finish must be 'auto', True or False, not {finish!r}")
    return "auto"


def plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else value


def _seed(random_state: object) -> int:
    if not isinstance(random_state, Integral):
        return int(check_random_state(random_state).randint(2**31))
    if not 0 <= int(random_state) < 2**64:
        raise InputError(f"random_state must be from 0 to 2**64 - 1, not {random_state}")
    return int(random_state)
