"""The regressor and the classifier."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import d2_pinball_score, d2_tweedie_score, r2_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from descend import _core
from descend._base import BaseSGD, named_labels
from descend._core import InputError, Predicted
from descend._cuda import on_host
from descend._labels import classes_in, loaded_classes, target_vector
from descend._targets import has_several_columns, mismatch


@dataclass(kw_only=True, repr=False, eq=False)
class SGDRegressor(RegressorMixin, BaseSGD):
    """A linear regression, fitted by minibatch SGD on a GPU or on the CPU.

    It scales the features, and derives the rate and the number of epochs from the data, so it
    needs neither a scaler nor tuning. `coef_` and `intercept_` are in the data's own units.

    X may be a NumPy array, a SciPy sparse matrix, a CUDA array, a pandas, polars or pyarrow
    table (with text, dates and missing values), or a stream of such tables.
    The parameters have scikit-learn's names; docs/python.md lists them.
    `loss` is squared_error, one that resists outliers such as huber, poisson or tweedie for counts
    and amounts, or quantile.
    """

    loss: str = "squared_error"

    _losses = _core.regression_losses

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> "SGDRegressor":
        """Run one epoch over these rows, going on from the model so far."""
        self._partial_fit(X, y, sample_weight, None)
        return self

    def predict(self, X: Any, *, on_device: bool = False) -> Any:
        """Predict a value for each row, or with several targets a row of them.

        With `on_device`, a tensor's predictions are a tensor too, and stay on its GPU.
        """
        return self._apply(Predicted.targets, X, on_device)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the R² of the predictions, or their D² under a poisson, tweedie or quantile loss.

        With several targets it is their mean.
        """
        check_is_fitted(self)
        if self._schema.target_count > 1:
            scores = self.evaluate(X, y, sample_weight)
            return float(scores.get("d2", scores["r2"]))
        X, y, sample_weight, _ = named_labels(X, y, sample_weight)
        predicted = self.predict(X)
        loss, parameter = self._fitted_loss, self._loss_parameter
        metric = r2_score
        if loss in _core.log_link_losses:
            metric = partial(d2_tweedie_score, power=parameter if loss == "tweedie" else 1)
        elif loss == "quantile":
            metric = partial(d2_pinball_score, alpha=parameter)
        weights = on_host(sample_weight, "sample_weight")
        return float(metric(on_host(y, "y"), predicted, sample_weight=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in _core.log_link_losses
        return tags


def _has_probabilities(classifier: "SGDClassifier") -> bool:
    loss = getattr(classifier, "_fitted_loss", classifier.loss)
    if loss not in _core.probabilistic_losses:
        needed = " or ".join(_core.probabilistic_losses)
        raise AttributeError(f"probabilities need the loss {needed}, not {loss}")
    return True


@dataclass(kw_only=True, repr=False, eq=False)
class SGDClassifier(ClassifierMixin, BaseSGD):
    """A linear classifier, fitted by minibatch SGD on a GPU or on the CPU.

    It takes the same input and parameters as `SGDRegressor`, and `class_weight`. `loss` is
    log_loss (softmax for more than two classes), or another such as hinge. It has an L2 penalty
    unless another is asked for. Given a y with several columns of 0 and 1, it fits a probe to each.
    """

    loss: str = "log_loss"
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None

    _losses = _core.classification_losses

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> "SGDClassifier":
        """Run one epoch over these rows. The first call needs all the `classes` there will be.

        Several labels need none.
        """
        if has_several_columns(named_labels(X, y, None)[1]) or self._no_and_yes is not None:
            self._partial_fit(X, y, sample_weight, None)
            return self
        known = getattr(self, "classes_", None)
        if classes is None and known is None:
            raise InputError("classes must be passed on the first call to partial_fit")
        classes = known if classes is None else classes_in(target_vector(classes))
        if known is not None and not np.array_equal(classes, known):
            raise InputError(f"classes is {classes.tolist()}, but the model has {known.tolist()}")
        self._partial_fit(X, y, sample_weight, classes)
        return self

    def decision_function(self, X: Any, *, on_device: bool = False) -> Any:
        """Score each row for each class or label, or with two classes for the later one."""
        return self._apply(Predicted.decisions, X, on_device)

    def predict(self, X: Any, *, on_device: bool = False) -> Any:
        """Predict a class for each row, or with several labels a row of 0 and 1.

        With `on_device`, a tensor's predictions are a tensor too, and stay on its GPU.
        """
        return self._apply(Predicted.targets, X, on_device)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the accuracy. As in scikit-learn, a row of several labels needs them all right."""
        check_is_fitted(self)
        X, y, sample_weight, _ = named_labels(X, y, sample_weight)
        if self._no_and_yes is None:
            return float(super().score(X, on_host(y, "y"), on_host(sample_weight, "sample_weight")))
        if not has_several_columns(y):
            raise InputError(mismatch(1, self._schema.target_count))
        labels, predicted = self._target_matrix(y), self.decision_function(X) > 0
        given = labels.stand_in(sample_weight)
        given.require_rows(len(predicted))
        return labels.share_all_right(predicted, given.weights)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any, *, on_device: bool = False) -> Any:
        """Give each row a probability for each class, in the order of `classes_`.

        With several labels it is the chance that each is 1.
        """
        return self._apply(Predicted.probabilities, X, on_device)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Any:
        """Give the logarithms of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self._apply(Predicted.probabilities, X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def load(path: str | os.PathLike[str]) -> SGDRegressor | SGDClassifier:
    """Open a model that the program or `save` wrote. Of the parameters, it holds only the loss."""
    model = _core.Model.from_text(Path(path).read_bytes(), os.fspath(path))
    if not model.classes:
        regressor = SGDRegressor(loss=model.loss)
        if parameter := _core.loss_parameter(model.loss):
            regressor.set_params(**{parameter: model.loss_parameter})
        regressor._adopt(model, model.schema, None)
        return regressor
    classes = loaded_classes(model.classes, model.text_classes, model.class_type)
    classifier = SGDClassifier(loss=model.loss)
    classifier._adopt(model, model.schema, classes)
    return classifier
