"""Variants × batch sizes × rates × seeds."""

import html
import io
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from sklearn.base import clone

from descend import _core
from descend._base import named_labels
from descend._core import InputError
from descend._cuda import on_host
from descend._estimators import SGDClassifier, SGDRegressor
from descend._labels import target_vector
from descend._parameters import batch_size_option, plain
from descend._targets import has_several_columns, target_matrix

_OPTIONS = {name: option.removeprefix("--") for option, name, _, _ in _core.train_options}


@dataclass(frozen=True, repr=False)
class SweepResult:
    """What `sweep` found. A notebook shows its report, and `print` its summary."""

    best_estimator_: SGDRegressor | SGDClassifier | None
    """Fitted at the recommended setting. None if every setting diverged."""
    best_params_: dict[str, Any]
    target_loss: float
    critical_batch_size: float | None
    notes: list[str]
    html: str
    _text: str
    _table: list[dict[str, Any]]
    _runs: str
    fastest_params_: dict[str, Any] | None = None
    """The setting that reaches the target in the least time."""
    best_scoring_params_: dict[str, Any] | None = None
    """The setting with the best final score, on the held-out rows if there are any."""
    variants: tuple[dict[str, Any], ...] = ({},)
    """The varied parameters of each variant, and its `critical_batch_size`."""
    _noise_scale: tuple[tuple[int, float | None, float | None], ...] = ()

    @property
    def table(self) -> Any:
        """A pandas frame with each batch size at its best rate: medians over seeds and folds."""
        import pandas

        rows = [
            {name: tuple(cell) if isinstance(cell, list) else cell for name, cell in row.items()}
            for row in self._table
        ]
        return pandas.DataFrame(rows).set_index([*self._varied, "batch_size"]).astype(float)

    @property
    def runs(self) -> Any:
        """A pandas frame with a row for each run."""
        import pandas

        runs = pandas.read_csv(io.StringIO(self._runs))
        # The column "steps" holds those taken, and not the option of that name.
        names = {_OPTIONS[name]: name for name in self._varied if name != "max_steps"}
        return runs.rename(columns={"lr": "eta0"} | names)

    @property
    def noise_scale(self) -> Any:
        """A pandas frame of the gradient noise scale by step: simple, and Hessian-weighted."""
        import pandas

        frame = pandas.DataFrame(self._noise_scale, columns=["step", "simple", "weighted"])
        return frame.set_index("step").astype(float)

    @property
    def _varied(self) -> list[str]:
        return [name for name in self.variants[0] if name != "critical_batch_size"]

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the report, one HTML file that loads nothing."""
        Path(path).write_text(self.html, encoding="utf-8")

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        # In a frame of its own, the report's styles leave the notebook alone.
        style = "width: 100%; height: 50em; border: 0"
        return f'<iframe title="Sweep" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def sweep(
    X: Any,
    y: Any,
    estimator: SGDRegressor | SGDClassifier | None = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    batch_sizes: Iterable[int | Literal["full"]] = (),
    eta0s: Iterable[float] = (),
    seeds: Iterable[int] = (),
    validation_fraction: float | None = None,
    cv: int | None = None,
    target_loss: float | None = None,
    vary: Mapping[str, Iterable[Any]] | None = None,
    race_on: Literal["train", "validation"] = "train",
) -> SweepResult:
    """Train at each batch size, rate and seed, and find what reaches a target loss soonest.

    `estimator` gives the other parameters, and is not changed. Without one, a target of text or
    of two values is classified, as are several of 0 and 1. The rest is derived from the data.
    `vary`, such as `{"momentum": [0, 0.9]}`, compares the values of parameters of the steps.
    """
    y = y if has_several_columns(y) else on_host(y, "y")
    if estimator is None:
        estimator = _estimator_for(named_labels(X, y, None)[1])
    if not isinstance(estimator, SGDRegressor | SGDClassifier):
        raise InputError(f"estimator must be one of descend's, not {type(estimator)}")
    best = clone(estimator)
    data, options, classes = best._grouped_input(X, y, sample_weight, groups)
    options |= {
        "--batch-sizes": [batch_size_option(size) for size in batch_sizes],
        "--lrs": list(eta0s),
        "--seeds": list(seeds),
        "--folds": cv,
        "--target-loss": target_loss,
        "--race-on": race_on,
        "--vary": _varied_options(vary or {}),
    }
    if validation_fraction is not None:
        options["--validation-fraction"] = validation_fraction
    names = [] if classes is None else [str(label) for label in classes]
    found = _core.sweep(data, options, names, best._progress_printer("runs"))
    text = found["text"]
    if "model" in found:
        model = found["model"]
        best.set_params(**found["parameters"])._adopt(model, model.schema, classes)
        text = text[: text.rindex("\ndescend train")] + f"\n{best!r}\n"  # In place of the command.
    return SweepResult(
        best if "model" in found else None,
        found.get("parameters", {}),
        found["target_loss"],
        found["critical_batch_size"],
        found["notes"],
        found["html"],
        text,
        found["table"],
        found["runs"],
        found["fastest"],
        found["best_scoring"],
        tuple(found["variants"]),
        tuple(found["noise_scale"]),
    )


def _varied_options(vary: Mapping[str, Iterable[Any]]) -> dict[str, list[Any]]:
    if not isinstance(vary, Mapping) or any(
        isinstance(values, str) or not isinstance(values, Iterable) for values in vary.values()
    ):
        raise InputError(f"vary must be a dictionary of lists, not {vary!r}")
    return {
        _OPTIONS.get(name, name): [np.asarray(plain(value), object).tolist() for value in values]
        for name, values in vary.items()
    }


def _estimator_for(y: Any) -> SGDRegressor | SGDClassifier:
    if has_several_columns(y):
        return SGDRegressor() if target_matrix(y).first_stray_label() else SGDClassifier()
    targets = target_vector(y)
    if targets.dtype.kind not in "fiu":
        return SGDClassifier()
    others = targets[targets != targets[:1]]
    return SGDClassifier() if len(others) > 0 and (others == others[0]).all() else SGDRegressor()
