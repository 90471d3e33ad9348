"""Fitting, predicting and saving, as the regressor and the classifier share them."""

import os
import sys
import time
from collections.abc import Callable, Mapping
from copy import copy
from numbers import Real
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from descend import _core
from descend._core import InputError
from descend._cuda import dataset_on_gpu, share_a_gpu
from descend._frames import take_column, with_string_names
from descend._held_out import group_keys, splits_of
from descend._inputs import dataset_like, input_columns, new_dataset
from descend._labels import (
    Doubles,
    Labels,
    class_places,
    classes_in,
    distinct_labels,
    numeric_targets,
    saved_classes,
    target_vector,
    validation_places,
    weight_vector,
)
from descend._messages import DataWarning, library_callers, warn
from descend._online import Learner
from descend._parameters import Parameters, class_weight_options
from descend._ranks import ONE_PROCESS, Ranks
from descend._streams import batches_of, is_stream, learn_stream

Estimator = TypeVar("Estimator", bound="BaseSGD")
Classes = NDArray[Any] | None


class BaseSGD(Parameters, BaseEstimator):
    """`coef_` and `intercept_` are the model: predictions follow any change made to them."""

    _losses: ClassVar[list[str]]

    coef_: Doubles
    intercept_: Doubles
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]
    alpha_: float
    n_iter_: int
    t_: float
    summary_: dict[str, Any]
    _seen: _core.Seen
    _fitted_loss: str
    _loss_parameter: float = 0.0

    def fit(
        self: Estimator,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        comm: Any = None,
    ) -> Estimator:
        """Fit the model. If this raises, or Ctrl-C stops it, the estimator is as it was.

        Rows that share one of the `groups` are held out together. `X_val` and `y_val` choose the
        strength, or stop the fit early, in place of any held-out rows.

        With an mpi4py communicator as `comm`, each rank gives its own rows, and all get one model.
        """
        warm = self.warm_start and self.__sklearn_is_fitted__()
        ranks = Ranks(comm)
        with ranks.together():
            data, options, classes = self._grouped_input(X, y, sample_weight, groups, warm, ranks)
            if X_val is not None or y_val is not None:
                y_val = y if y_val is None and isinstance(y, str) else y_val
                schema = self._schema if warm else data.schema
                options.pop("--validation-fraction", None)
                options["--validation"] = self._validation_set(
                    X_val, y_val, sample_weight_val, schema, classes
                )
            if warm and coef_init is None:
                options["--initial-seen"] = self._seen_so_far()
            if warm and classes is not None:
                labels = distinct_labels(target_vector(named_labels(X, y, None)[1]))
                _require_every_class(np.concatenate(ranks.gather(labels)), classes)
            if warm or coef_init is not None or intercept_init is not None:
                outputs = 1 if classes is None or len(classes) == 2 else len(classes)
                shape = (outputs, max(ranks.gather(data.features)))
                options["--initial-weights"] = _joined_weights(
                    self.coef_ if warm and coef_init is None else coef_init,
                    self.intercept_ if warm and intercept_init is None else intercept_init,
                    shape,
                )
            printer = self._progress_printer() if ranks.is_first else None
            model, summary, history, warnings = _core.train(data, options, printer)
            _refuse_selection_by_coef(model.schema)
        for warning in warnings:
            warn(warning, ConvergenceWarning)
        seen = self._seen_so_far().followed_by(model.seen) if warm else model.seen
        schema = self._schema.with_bounds_of(model.schema) if warm else model.schema
        self._adopt(model, schema, classes)
        self._seen = seen
        self._keep_run(summary, history)
        return self

    @property
    def history_(self) -> dict[str, NDArray[Any]]:
        """For each epoch of the last `fit`: its step, eta, loss, objective, score and seconds."""
        history: dict[str, NDArray[Any]] | None = getattr(self, "_history", None)
        if history is None:
            raise AttributeError("history_ needs a fit with history=True, or with tol set")
        return history

    @property
    def coef_names_(self) -> list[str]:
        """What each coefficient belongs to, such as "age" or "island=Dream"."""
        check_is_fitted(self)
        return self._schema.feature_names()

    def folds(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None
    ) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """The training and held-out rows of each fold of `alpha="cv"`, as scikit-learn's `cv`."""
        searching = copy(self).set_params(alpha="cv")
        data, options, _ = searching._grouped_input(X, y, sample_weight, groups)
        return [
            (np.flatnonzero(roles == 1), np.flatnonzero(roles == 2))
            for roles in _core.fold_roles(data, options)
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `descend.load` and for the program."""
        self._model().save(os.fsencode(path))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_schema")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _grouped_input(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        continues: bool = False,
        ranks: Ranks = ONE_PROCESS,
    ) -> tuple[_core.Dataset, dict[str, object], Classes]:
        """The training input, with all that says which of its rows to hold out."""
        if is_stream(X):
            if not isinstance(groups, str | None) or self._has_splitter():
                raise InputError(
                    "X is a stream, so any groups must name a column of it, and cv must be a number"
                )
            named = {} if groups is None else {"--group": groups}
            return self._training_input(X, y, sample_weight, continues, None, ranks, named)
        if isinstance(groups, str):
            X, groups = take_column(X, groups)
        data, options, classes = self._training_input(X, y, sample_weight, continues, None, ranks)
        if self._has_splitter() and not isinstance(options["--alpha"], Real):
            targets = target_vector(named_labels(X, y, None)[1])
            options["--splits"] = splits_of(self.cv, X, targets, groups, data.rows)
        if groups is not None:
            data = data.with_groups(group_keys(groups))
        return data, options, classes

    def _validation_set(
        self, X: Any, y: Any, sample_weight: Any, schema: _core.Schema, classes: Classes
    ) -> _core.Dataset:
        if X is None or y is None or is_stream(X):
            raise InputError("a validation set needs both X_val, which is no stream, and y_val")
        X, y, sample_weight, name = named_labels(X, y, sample_weight)
        y = target_vector(y)
        if len(y) == 0:  # Other ranks may have some.
            return _core.dense(np.empty(0), 1, None, None)
        targets = numeric_targets(y) if classes is None else validation_places(y, classes)
        labels = Labels(targets, weight_vector(sample_weight, len(y)), name)
        try:
            return dataset_like(X, labels, schema, type(self).__name__, self._reading_options())
        except InputError as error:
            raise InputError(f"in the validation set: {error}") from None

    def _training_input(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        continues: bool,
        classes: Classes = None,
        ranks: Ranks = ONE_PROCESS,
        reading: Mapping[str, object] | None = None,
    ) -> tuple[_core.Dataset, dict[str, object], Classes]:
        if self.loss not in self._losses:
            raise InputError(
                f"loss cannot be {self.loss!r}. Choose from {', '.join(self._losses)}."
            )
        if is_stream(X):
            if continues or classes is not None:
                raise InputError(
                    "only a fresh fit takes a stream. Give its batches to partial_fit."
                )
            options = {**self._engine_options(), **ranks.options(), **(reading or {})}
            data, classes = learn_stream(X, y, sample_weight, is_classifier(self), options, ranks)
            return data, options | class_weight_options(self, classes), classes
        X, y, sample_weight, name = named_labels(X, y, sample_weight)
        if continues:
            classes = getattr(self, "classes_", None)
        is_plain = not continues and classes is None and sample_weight is None and not ranks
        if is_plain and share_a_gpu(X, y) and not (self.text or self.cross):
            data, values = dataset_on_gpu(X, y, as_places=is_classifier(self))
            classes = classes_in(values) if is_classifier(self) else None
            return data, self._engine_options() | class_weight_options(self, classes), classes
        y = target_vector(y)
        if classes is None and is_classifier(self):
            classes = ranks.classes_in(y)
        options = self._engine_options() | class_weight_options(self, classes) | ranks.options()
        X = ranks.with_common_types(X)
        if empty := ranks.empty_share(X, continues, options):
            return empty, options, classes
        targets = numeric_targets(y) if classes is None else class_places(y, classes)
        weights = weight_vector(sample_weight, len(targets))
        labels = Labels(targets, weights, name)
        if continues:
            return self._dataset(X, labels), options, classes
        return new_dataset(X, labels, {**options, **(reading or {})}), options, classes

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Classes) -> None:
        fitted = self.__sklearn_is_fitted__()
        if self.early_stopping:
            raise InputError("partial_fit cannot go with early_stopping=True")
        # Later calls may bring months, weekdays and hours that the first lacks.
        reading = {"--calendar": "all"} if self.calendar == "auto" else {}
        data, options, classes = self._training_input(
            X, y, sample_weight, fitted, classes, reading=reading
        )
        learner = self._learner_for(options, 0 if classes is None else len(classes))
        learner.engine.partial_fit(data)
        if warning := learner.engine.warning():
            warn(warning, ConvergenceWarning)
        if fitted:
            self._forget_run()
            self._fitted_loss = self.loss
            parameter = _core.loss_parameter(self.loss)
            self._loss_parameter = getattr(self, parameter) if parameter else 0.0
            coef, intercept = np.empty(np.shape(self.coef_)), np.empty(np.shape(self.intercept_))
            learner.engine.copy_weights(coef, intercept)
            self.coef_, self.intercept_ = coef, intercept
        else:
            model = learner.engine.model()
            self._adopt(model, model.schema, classes)
        self._learner: Learner | None = learner
        self.n_iter_ = 1
        self.t_ = learner.engine.steps() + 1.0

    def _learner_for(self, options: dict[str, object], classes: int) -> Learner:
        """The last call's learner, unless the parameters or the weights have been changed since."""
        if not self.__sklearn_is_fitted__():
            return Learner(options, classes)
        last = self._learner
        if last is not None and last.follows(options) and last.engine.has_weights(*self._weights()):
            return last
        learner = Learner(options, classes)
        learner.engine.start_from(self._model())
        return learner

    def _seen_so_far(self) -> _core.Seen:
        if self._learner is not None:
            return self._learner.engine.model().seen
        if not hasattr(self, "_seen"):  # A pickle from before models kept their statistics.
            self._seen = _core.Seen()
            self._seen.steps = int(getattr(self, "t_", 1)) - 1
        return self._seen

    def _forget_run(self) -> None:
        for stale in ("summary_", "alpha_", "_history"):
            self.__dict__.pop(stale, None)

    def _adopt(self, model: _core.Model, schema: _core.Schema, classes: Classes) -> None:
        self._forget_run()
        self.__dict__.pop("feature_names_in_", None)
        self._seen = model.seen
        self._schema: _core.Schema = schema
        self._fitted_loss = model.loss
        self._loss_parameter = model.loss_parameter
        self._learner = None
        self.coef_ = model.coef()
        self.intercept_ = model.intercept()
        if classes is not None:
            self.classes_: NDArray[Any] = classes
            self.coef_ = self.coef_.reshape(len(self.intercept_), -1)
        columns = input_columns(schema)
        self.n_features_in_ = len(columns) or schema.features
        if schema.has_header:
            self.feature_names_in_ = np.array([column.name for column in columns], dtype=object)

    def _keep_run(self, summary: dict[str, Any], history: dict[str, list[float]]) -> None:
        seconds = summary["seconds"]
        self.summary_ = summary | {"seconds": seconds["fit"], "step_seconds": seconds["steps"]}
        for named in (self.summary_, *summary["stages"]):
            named["eta0"] = named.pop("lr")
        history = {"eta" if name == "lr" else name: values for name, values in history.items()}
        self.alpha_ = 0.0 if summary["penalty"] == "none" else summary["alpha"]
        self.n_iter_ = summary["epochs"]
        self.t_ = summary["steps"] + 1.0
        if history["epoch"]:
            self._history = {name: np.array(values) for name, values in history.items()}

    def _weights(self) -> tuple[Doubles, Doubles]:
        return (
            np.ascontiguousarray(self.coef_, np.float64),
            np.ascontiguousarray(self.intercept_, np.float64),
        )

    def _model(self) -> _core.Model:
        check_is_fitted(self)
        coef, intercept = self._weights()
        seen = self._seen_so_far()
        classes = saved_classes(self.classes_) if is_classifier(self) else ([], [], "")
        loss, parameter = self._fitted_loss, self._loss_parameter
        return _core.Model.of(self._schema, loss, parameter, coef, intercept, seen, *classes)

    def _dataset(self, X: Any, labels: Labels) -> _core.Dataset:
        return dataset_like(X, labels, self._schema, type(self).__name__, self._reading_options())

    def _apply(self, method: "_core._Method", X: Any) -> Doubles:
        """Run one of the engine's predictions on X. The result has a row for each of its rows."""
        check_is_fitted(self)
        if is_stream(X):
            if not (parts := [self._apply(method, batch) for batch in batches_of(X)]):
                raise InputError("X has no rows. A reader gives its batches only once.")
            return np.concatenate(parts)
        data = self._dataset(X, Labels())
        classes = len(getattr(self, "classes_", ()))
        seen = getattr(self, "_seen", None) or _core.Seen()
        model = self._schema, seen, self._fitted_loss, *self._weights(), classes
        values, notes = method(data, *model, self._thread_options())
        for note in notes:
            warn(note, DataWarning)
        return values.reshape(data.rows, -1)

    def _progress_printer(self, unit: str = "steps") -> Callable[[int, int], None] | None:
        due = time.monotonic()

        def print_progress(done: int, total: int) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + 1
                print(f"descend: {done:,} of {total:,} {unit}", file=sys.stderr)

        return print_progress if self.verbose else None


def named_labels(X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any, object]:
    """Takes y and the weights out of X where they name its columns. Last is the name of y."""
    name = y if isinstance(y, str) else getattr(y, "name", None)
    X = with_string_names(X)
    if isinstance(y, str):
        X, y = take_column(X, y)
    if isinstance(sample_weight, str):
        X, sample_weight = take_column(X, sample_weight)
    return X, y, sample_weight, name


def _require_every_class(y: NDArray[Any], classes: NDArray[Any]) -> None:
    counts = np.bincount(class_places(y, classes).astype(np.intp), minlength=len(classes))
    if absent := classes[counts == 0].tolist():
        raise InputError(
            f"a warm start needs rows of every class, but y has none of {absent}. "
            "partial_fit takes rows of only some classes."
        )


def _refuse_selection_by_coef(schema: _core.Schema) -> None:
    """scikit-learn's selectors take coef_ for a weight a column, and would fail obscurely."""
    selectors = ("sklearn.feature_selection._from_model", "sklearn.feature_selection._rfe")
    if any(frame.f_globals.get("__name__") in selectors for frame in library_callers()):
        for column in schema.columns:
            if not column.is_number:
                raise InputError(
                    f"feature selection needs one weight for each column, but {column.name!r} has "
                    "several. Encode it first, as pandas.get_dummies does."
                )


def _joined_weights(coef: Any, intercept: Any, shape: tuple[int, int]) -> Doubles:
    """A row for each output: its coefficients, then its intercept. What is None is zeros."""
    outputs, features = shape
    weights = np.zeros((outputs, features + 1))
    for name, given, part in (
        ("coef_init", coef, weights[:, :-1]),
        ("intercept_init", intercept, weights[:, -1]),
    ):
        if given is None:
            continue
        if np.squeeze(given).shape != np.squeeze(part).shape:
            raise InputError(f"{name} must have the shape {part.shape}, not {np.shape(given)}")
        part[...] = np.reshape(given, part.shape)
    return weights
