"""Targets and sample weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from descend._core import InputError
from descend._cuda import on_host
from descend._messages import DataWarning, warn

Doubles = NDArray[np.float64]

_FIRST_INEXACT_WHOLE_NUMBER = 2**53


@dataclass(frozen=True)
class Labels:
    """What goes with each row of X. A class is given as its place among the classes."""

    targets: Doubles | None = None
    weights: Doubles | None = None
    target_name: object = None

    def require_rows(self, rows: int) -> None:
        for name, values in (("y", self.targets), ("sample_weight", self.weights)):
            if values is not None and len(values) != rows:
                raise InputError(f"X has {rows} rows, but {name} has {len(values)}")


def target_vector(y: Any) -> NDArray[Any]:
    if y is None:
        raise InputError("this estimator requires y to be passed, but the target y is None")
    y = on_host(y, "y")
    # column_or_1d would turn pandas' nullable booleans and integers into floats.
    own_type = getattr(getattr(y, "dtype", None), "numpy_dtype", None)
    if own_type is not None and own_type.kind in "biu" and not np.any(y.isna()):
        y = y.to_numpy(own_type)
    elif getattr(getattr(y, "dtype", None), "name", "") == "category" and not np.any(y.isna()):
        y = np.asarray(y)
    vector: NDArray[Any] = (
        y if type(y) is np.ndarray and y.ndim == 1 else column_or_1d(y, warn=True)
    )
    if vector.dtype.kind == "c":
        raise InputError("Complex data not supported: y must be real")
    if vector.dtype.kind == "f" and not np.isfinite(vector).all():
        assert_all_finite(vector, input_name="y")
    return vector


def weight_vector(sample_weight: Any, rows: int) -> Doubles | None:
    if sample_weight is None:
        return None
    sample_weight = on_host(sample_weight, "sample_weight")
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights: Doubles = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight"
    )
    if weights.ndim != 1:
        raise InputError(f"sample_weight must have one dimension, not the shape {weights.shape}")
    return weights


def numeric_targets(y: NDArray[Any]) -> Doubles:
    try:
        targets = np.ascontiguousarray(y, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"y must be numbers ({error}). For classes use SGDClassifier.") from None
    if y.dtype.kind not in "fiub":
        assert_all_finite(targets, input_name="y")
    return targets


def distinct_labels(y: NDArray[Any]) -> NDArray[Any]:
    """Sorted."""
    if y.dtype == object:
        labels = set(y.tolist())
        if not all(isinstance(label, str) for label in labels):
            raise InputError(
                "Unknown label type: y holds objects that are not all strings. Remove any missing "
                "labels, and give numbers a numeric dtype."
            )
        return np.array(sorted(labels), dtype=object)
    if y.dtype.kind in "fiub" and len(y) > 0:
        ends = np.array([y.min(), y.max()], y.dtype)  # Two classes need no search.
        y = ends if ((y == ends[0]) | (y == ends[1])).all() else y
    return np.unique(y)


def classes_in(y: NDArray[Any]) -> NDArray[Any]:
    """The sorted labels. scikit-learn's own check is slow, so it only words the refusal."""
    classes = distinct_labels(y)
    if classes.dtype.kind == "f" and (classes != np.floor(classes)).any():
        check_classification_targets(y)
    if len(classes) < 2:
        raise InputError(
            f"a classifier needs two or more classes, but got {len(classes)} class: "
            f"{classes.tolist()}"
        )
    return classes


def _nearest_places(y: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.intp]:
    if y.dtype == object or classes.dtype == object:
        place_of = {label: place for place, label in enumerate(classes.tolist())}
        places = np.fromiter((place_of.get(label, 0) for label in y.tolist()), np.intp, len(y))
    elif len(classes) == 2:
        places = (y == classes[1]).astype(np.intp)
    else:
        places = np.minimum(np.searchsorted(classes, y), len(classes) - 1)
    return places


def class_places(y: NDArray[Any], classes: NDArray[Any]) -> Doubles:
    places = _nearest_places(y, classes)
    strays = y[classes[places] != y]
    if len(strays) > 0:
        raise InputError(
            f"y has the label {strays.tolist()[0]!r}, but the classes are {classes.tolist()}"
        )
    return places.astype(np.float64)


def labels_at(places: Doubles, classes: NDArray[Any]) -> NDArray[Any]:
    if places.ndim == 2 and classes.tolist() == [0, 1]:  # Several labels may be many.
        return places.astype(classes.dtype, copy=False)
    return classes[places.astype(np.intp)]


def whole_numbers(classes: NDArray[Any]) -> NDArray[np.int64]:
    if classes.dtype.kind not in "biuf" or (classes.astype(np.int64) != classes).any():
        raise InputError(
            f"on_device needs classes that are whole numbers, not {classes.tolist()[0]!r}. Take "
            "the argmax of decision_function, which is a place in classes_."
        )
    return classes.astype(np.int64)


def validation_places(y: NDArray[Any], classes: NDArray[Any], name: str) -> Doubles:
    """A label that is not among the classes gets the place after them."""
    y = y.astype(object) if (y.dtype.kind in "US") != (classes.dtype.kind in "US") else y
    places = _nearest_places(y, classes)
    unknown = classes[places] != y
    if unknown.any():
        stray = f"{y[unknown].tolist()[0]!r} is not among {classes.tolist()}"
        if unknown.all():
            raise InputError(f"{name} has no label that the model has: {stray}")
        warn(
            f"{unknown.sum()} rows of {name} had a label that the model lacks, and count as "
            f"wrong: {stray}",
            DataWarning,
        )
    return np.where(unknown, len(classes), places).astype(np.float64)


def saved_classes(classes: NDArray[Any]) -> tuple[list[float], list[str], str]:
    """As a model file holds them: numbers or text, and the type if loading could not tell it."""
    exact = classes.dtype.kind == "f" or (
        classes.dtype.kind in "iu" and max(map(abs, classes.tolist())) < _FIRST_INEXACT_WHOLE_NUMBER
    )
    if classes.dtype.kind == "S":
        return [], [label.decode("latin-1") for label in classes.tolist()], classes.dtype.str
    spelled = [str(label) for label in (classes.tolist() if exact else classes.astype(str))]
    told = loaded_classes(spelled, not exact, "").dtype
    class_type = "" if told == classes.dtype else classes.dtype.str
    return (classes.tolist(), [], class_type) if exact else ([], spelled, class_type)


def loaded_classes(spelled: list[str], are_text: bool, class_type: str) -> NDArray[Any]:
    if not are_text:
        numbers = np.array(spelled, dtype=np.float64)
        whole = (np.abs(numbers) <= _FIRST_INEXACT_WHOLE_NUMBER).all() and (numbers % 1 == 0).all()
        return numbers.astype(class_type or (np.int64 if whole else np.float64))
    if class_type and np.dtype(class_type).kind == "S":
        return np.array([label.encode("latin-1") for label in spelled], class_type)
    if class_type and np.dtype(class_type).kind == "b":
        return np.array([label == "True" for label in spelled])
    return np.array(spelled).astype(class_type) if class_type else np.array(spelled, dtype=object)
