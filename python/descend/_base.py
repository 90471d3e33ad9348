"""Fitting, predicting and saving, as the regressor and the classifier share them."""

import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from descend import _core
from descend._arrays import is_on_gpu
from descend._core import InputError
from descend._cuda import dataset_on_gpu, like_input, on_host, share_a_gpu, targets_on_gpu
from descend._frames import take_column, take_columns, with_string_names
from descend._held_out import group_keys, splits_of
from descend._inputs import dataset_like, input_columns, new_dataset
from descend._labels import (
    Doubles,
    Labels,
    class_places,
    classes_in,
    distinct_labels,
    labels_at,
    numeric_targets,
    saved_classes,
    target_vector,
    validation_places,
    weight_vector,
    whole_numbers,
)
from descend._messages import DataWarning, library_callers, warn
from descend._online import Learner
from descend._onnx import onnx_model
from descend._parameters import Parameters, class_weight_options
from descend._ranks import ONE_PROCESS, Ranks
from descend._spelled_labels import SpelledLabels
from descend._streams import batches_of, is_stream, learn_stream
from descend._targets import (
    TargetMatrix,
    has_several_columns,
    mismatch,
    names_columns,
    target_matrix,
)

if TYPE_CHECKING:
    from onnx import ModelProto

Estimator = TypeVar("Estimator", bound="BaseSGD")
Classes = NDArray[Any] | None


class BaseSGD(Parameters, BaseEstimator):
    """`coef_` and `intercept_` are the model: predictions follow any change made to them."""

    _losses: ClassVar[list[str]]

    coef_: Doubles
    intercept_: Doubles
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]
    alpha_: float | Doubles
    n_iter_: int
    t_: float
    summary_: dict[str, Any]
    _seen: _core.Seen
    _fitted_loss: str
    _loss_parameter: float = 0.0
    _no_and_yes: Classes = None
    """With several labels, the two classes of each."""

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

        y may have several columns, or name several. Each is then a target of its own, in which NaN
        is a missing value.

        Rows that share one of the `groups` are held out together. `X_val` and `y_val` choose the
        strength, or stop the fit early, in place of any held-out rows.

        With an mpi4py communicator as `comm`, each rank gives its own rows, and all get one model.
        """
        warm = self.warm_start and self.__sklearn_is_fitted__()
        ranks = Ranks(comm)
        with ranks.together():
            data, options, classes = self._grouped_input(X, y, sample_weight, groups, warm, ranks)
            if X_val is not None or y_val is not None:
                y_val = y if y_val is None and _are_names(y, X) else y_val
                schema = self._schema if warm else data.schema
                options.pop("--validation-fraction", None)
                options["--validation"] = self._validation_set(
                    X_val, y_val, sample_weight_val, schema, classes
                )
            if warm and coef_init is None:
                options["--initial-seen"] = self._seen_so_far()
            targets = data.schema.target_count
            if warm and classes is not None and targets == 1:
                labels = distinct_labels(target_vector(named_labels(X, y, None)[1]))
                _require_every_class(np.concatenate(ranks.gather(labels)), classes)
            if warm or coef_init is not None or intercept_init is not None:
                outputs = targets if classes is None or len(classes) == 2 else len(classes)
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

    @property
    def target_names_(self) -> list[str]:
        """With several targets, what each row of `coef_` belongs to."""
        if not self.__sklearn_is_fitted__() or not (names := self._schema.target_names):
            raise AttributeError("target_names_ needs a fit with several targets")
        return names

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None) -> dict[str, Any]:
        """Give all the scores of docs/scores.md. With several targets, `targets` has each one's."""
        check_is_fitted(self)
        classes = self._classes()
        data = self._labelled_set(X, y, sample_weight, self._schema, classes)
        places = [] if classes is None else list(range(len(classes)))
        threads = self._thread_options()["--threads"]
        scores = _core.evaluate(self._model_with(places, [], ""), data, threads)
        return _with_target_names(scores, self._schema)

    def to_onnx(self, dtype: Any = np.float32) -> "ModelProto":
        """Give the model as an ONNX graph, whose input X is a matrix of that type.

        Its first output is the labels or numbers, and its second any probabilities.
        """
        check_is_fitted(self)
        self._fitted()  # It checks the sizes.
        coef, intercept = self._weights()
        coef = coef.reshape(len(intercept), -1)
        return onnx_model(self._schema, self._fitted_loss, coef, intercept, self._classes(), dtype)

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
        tags.target_tags.multi_output = True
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
            targets = _for_splitter(named_labels(X, y, None)[1])
            options["--splits"] = splits_of(self.cv, X, targets, groups, data.rows)
        if groups is not None:
            data = data.with_groups(group_keys(groups))
        return data, options, classes

    def _validation_set(
        self, X: Any, y: Any, sample_weight: Any, schema: _core.Schema, classes: Classes
    ) -> _core.Dataset:
        if X is None or y is None or is_stream(X):
            raise InputError("a validation set needs both X_val, which is no stream, and y_val")
        try:
            return self._labelled_set(X, y, sample_weight, schema, classes, "y_val")
        except InputError as error:
            if str(error).startswith("y_val "):
                raise
            raise InputError(f"in the validation set: {error}") from None

    def _labelled_set(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        schema: _core.Schema,
        classes: Classes,
        called: str = "y",
    ) -> _core.Dataset:
        """Rows to score, encoded as the schema says. Those of one rank may be none."""

        def encoded(labels: Labels) -> _core.Dataset:
            if labels.targets is not None and len(labels.targets) == 0:
                return _core.dense(np.empty(0), 1, None, None)
            return dataset_like(X, labels, schema, type(self).__name__, self._reading_options())

        X, y, sample_weight, name = named_labels(X, y, sample_weight)
        if has_several_columns(y):
            matrix = target_matrix(y, schema.target_names)
            matrix.no_and_yes(classes is not None)  # It refuses other labels.
            return matrix.attached_to(encoded(matrix.stand_in(sample_weight)))
        if schema.target_count > 1:
            raise InputError(mismatch(1, schema.target_count))
        y = target_vector(y)
        targets = (
            numeric_targets(y)
            if classes is None or len(y) == 0
            else validation_places(y, classes, called)
        )
        return encoded(Labels(targets, weight_vector(sample_weight, len(y)), name))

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
        known = self._schema.target_names if continues else None
        is_plain = not continues and classes is None and sample_weight is None and not ranks
        stays_on_gpu = is_plain and share_a_gpu(X, y) and not (self.text or self.cross)
        if has_several_columns(y):
            if stays_on_gpu and (found := targets_on_gpu(X, y, is_classifier(self))):
                data, classes = found
                return data, self._engine_options() | class_weight_options(self, classes), classes
            matrix = self._target_matrix(y) if continues else target_matrix(y)
            classes = matrix.no_and_yes(is_classifier(self))
            classes = self._classes() if continues else classes
            data, options = self._rows_for_training(
                X, lambda: matrix.stand_in(sample_weight), classes, continues, ranks, reading
            )
            return matrix.attached_to(data), options, classes
        if known:
            raise InputError(mismatch(1, len(known)))
        if continues:
            classes = self._classes()
        if stays_on_gpu and len(y.shape) == 1:
            data, values = dataset_on_gpu(X, y, as_places=is_classifier(self))
            classes = classes_in(values) if is_classifier(self) else None
            return data, self._engine_options() | class_weight_options(self, classes), classes
        y = target_vector(y)
        if classes is None and is_classifier(self):
            classes = ranks.classes_in(y)

        def labels() -> Labels:
            targets = numeric_targets(y) if classes is None else class_places(y, classes)
            return Labels(targets, weight_vector(sample_weight, len(targets)), name)

        return *self._rows_for_training(X, labels, classes, continues, ranks, reading), classes

    def _rows_for_training(
        self,
        X: Any,
        labels: Callable[[], Labels],
        classes: Classes,
        continues: bool,
        ranks: Ranks,
        reading: Mapping[str, object] | None,
    ) -> tuple[_core.Dataset, dict[str, object]]:
        """It asks for no labels of a rank that has no rows."""
        options = self._engine_options() | class_weight_options(self, classes) | ranks.options()
        X = ranks.with_common_types(X)
        if empty := ranks.empty_share(X, continues, options):
            return empty, options
        if continues:
            return self._dataset(X, labels()), options
        return new_dataset(X, labels(), {**options, **(reading or {})}), options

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
        targets = schema.target_count
        if classes is not None:
            # As in scikit-learn, each of several labels counts as a class.
            self.classes_: NDArray[Any] = classes if targets == 1 else np.arange(targets)
            self._no_and_yes = None if targets == 1 else classes
        if classes is not None or targets > 1:
            self.coef_ = self.coef_.reshape(len(self.intercept_), -1)
        columns = input_columns(schema)
        self.n_features_in_ = len(columns) or schema.features
        if schema.has_header:
            self.feature_names_in_ = np.array([column.name for column in columns], dtype=object)

    def _keep_run(self, summary: dict[str, Any], history: dict[str, list[float]]) -> None:
        seconds = summary["seconds"]
        self.summary_ = summary | {"seconds": seconds["fit"], "step_seconds": seconds["steps"]}
        for side in ("train", "validation"):
            _with_target_names(summary.get(side, {}), self._schema)
        for named in (self.summary_, *summary["stages"]):
            named["eta0"] = named.pop("lr")
        history = {"eta" if name == "lr" else name: values for name, values in history.items()}
        self.alpha_ = 0.0 if summary["penalty"] == "none" else summary["alpha"]
        if targets := summary.get("targets"):
            self.alpha_ = np.array([target["alpha"] for target in targets])
        self.n_iter_ = summary["epochs"]
        self.t_ = summary["steps"] + 1.0
        if history["epoch"]:
            self._history = {name: np.array(values) for name, values in history.items()}

    def _weights(self) -> tuple[Doubles, Doubles]:
        return (
            np.ascontiguousarray(self.coef_, np.float64),
            np.ascontiguousarray(self.intercept_, np.float64),
        )

    def _classes(self) -> Classes:
        """Those that the engine's places stand for."""
        return getattr(self, "classes_", None) if self._no_and_yes is None else self._no_and_yes

    def _spelled_labels(self) -> SpelledLabels | None:
        return SpelledLabels.of(self._schema, self._no_and_yes)

    def _target_matrix(self, y: Any) -> TargetMatrix:
        """In the model's order, with any labels as 0 and 1."""
        spelled = self._spelled_labels()
        return target_matrix(spelled.places_of(y) if spelled else y, self._schema.target_names)

    def _model(self) -> _core.Model:
        check_is_fitted(self)
        classes = self._classes()
        if classes is None:
            return self._model_with([], [], "")
        numbers, words, class_type = saved_classes(classes)
        if self._no_and_yes is not None and classes.dtype == bool:  # The program reads 0 and 1.
            numbers, words = [0, 1], []
        return self._model_with(numbers, words, class_type)

    def _model_with(
        self, numbers: Sequence[float], words: list[str], class_type: str
    ) -> _core.Model:
        """Its classes are the numbers or the words."""
        loss = self._fitted_loss, self._loss_parameter
        seen = self._seen_so_far()
        return _core.Model.of(
            self._schema, *loss, *self._weights(), seen, numbers, words, class_type
        )

    def _fitted(self) -> _core.Fitted:
        classes = self._classes()
        seen = getattr(self, "_seen", None) or _core.Seen()
        count = 0 if classes is None else len(classes)
        return _core.Fitted(self._schema, seen, self._fitted_loss, *self._weights(), count)

    def _dataset(self, X: Any, labels: Labels) -> _core.Dataset:
        return dataset_like(X, labels, self._schema, type(self).__name__, self._reading_options())

    def _apply(self, wanted: _core.Predicted, X: Any, on_device: bool = False) -> Any:
        """One of the engine's predictions: a vector if a row has one value, and else a matrix."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if is_stream(X):
            if not (parts := [self._apply(wanted, batch) for batch in batches_of(X)]):
                raise InputError("X has no rows. A reader gives its batches only once.")
            return np.concatenate(parts)
        data = self._dataset(X, Labels())
        model = self._fitted()
        width = model.width(wanted)
        classes = self._classes() if wanted is _core.Predicted.targets else None
        on_device = on_device and (hasattr(X, "__dlpack__") or is_on_gpu(X))
        spelled = None if classes is None else self._spelled_labels()
        if on_device and spelled:
            raise InputError("on_device needs labels of 0 and 1. Compare decision_function with 0.")
        if on_device and classes is not None:
            classes = whole_numbers(classes)
        if on_device and is_on_gpu(X):
            labels = [] if classes is None else classes.tolist()
            return like_input(model.keep_on_gpu(data, wanted, labels, width == 1), X)
        values = np.empty(data.rows if width == 1 else (data.rows, width))
        threads = self._thread_options()["--threads"]
        for note in model.write(data, wanted, values, threads, self.precision == "f32"):
            warn(note, DataWarning)
        if classes is not None:
            values = spelled.at(values) if spelled else labels_at(values, classes)
        return like_input(values, X) if on_device else values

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
    if names_columns(y, X) and len(y) > 1:
        X, y = take_columns(X, list(y))
    elif _are_names(y, X):
        name = y if isinstance(y, str) else y[0]
        X, y = take_column(X, name)
    if isinstance(sample_weight, str):
        X, sample_weight = take_column(X, sample_weight)
    return X, y, sample_weight, name


def _are_names(y: Any, X: Any) -> bool:
    return (
        isinstance(y, str)
        or (is_stream(X) and isinstance(y, list | tuple))
        or names_columns(y, with_string_names(X))
    )


def _for_splitter(y: Any) -> Any:
    return np.asarray(on_host(y, "y")) if has_several_columns(y) else target_vector(y)


def _with_target_names(scores: dict[str, Any], schema: _core.Schema) -> dict[str, Any]:
    for own, name in zip(scores.get("targets", ()), schema.target_names, strict=False):
        own["name"] = name
    return scores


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
