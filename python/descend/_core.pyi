"""The compiled module, from python/binding. Options are dictionaries keyed as in the program."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Doubles: TypeAlias = NDArray[np.float64]
_Floats: TypeAlias = NDArray[np.floating[Any]]
_Options: TypeAlias = Mapping[str, object]
# The key in _Options, the name in Python, the default, and the names that it can be set to.
_Option: TypeAlias = tuple[str, str, object, list[str]]
_OnProgress: TypeAlias = Callable[[int, int], None] | None

version: str
train_options: list[_Option]
regression_losses: list[str]
classification_losses: list[str]
probabilistic_losses: list[str]
log_link_losses: list[str]

class InputError(ValueError): ...
class DivergedError(ValueError): ...
class DeviceError(RuntimeError): ...
class WriteError(OSError): ...

class ColumnKind(Enum):
    plain = 0
    date = 1
    time = 2
    hashed = 3
    text = 4
    crossed = 5
    duration = 6

class Column:
    name: Final[str]
    categories: Final[list[str]]
    position: Final[int]
    kind: Final[str]
    is_number: Final[bool]
    placeholders: Final[list[float]]
    fill: Final[float]

class FeatureBounds:
    feature: Final[int]
    least: Final[float]
    most: Final[float]

class Schema:
    features: Final[int]
    columns: Final[list[Column]]
    left_out: Final[list[Column]]
    reading_rules: Final[int]
    hash_bits: Final[int]
    has_header: Final[bool]
    bounds: Final[list[FeatureBounds]]
    targets: Final[list[Column]]
    target_count: Final[int]
    target_names: Final[list[str]]
    """Empty unless there are several."""
    has_only_numbers: Final[bool]
    """Whether each column is one feature as it stands."""
    input_width: Final[int]
    """How many columns a table had, with any that were left out. 0 for an array."""
    def feature_names(self) -> list[str]: ...
    def with_bounds_of(self, other: Schema, /) -> Schema: ...

class Seen:
    steps: int
    def __init__(self) -> None: ...
    def followed_by(self, later: Seen, /) -> Seen: ...

class Dataset:
    rows: Final[int]
    features: Final[int]
    schema: Final[Schema]
    def with_groups(self, groups: NDArray[np.int64], /) -> Dataset: ...
    def with_targets(self, targets: Dataset, names: Sequence[str], /) -> Dataset: ...
    def read(self, first: int, count: int, /) -> _Doubles:
        """The features of some dense rows, row after row."""
    @property
    def mended(self) -> tuple[int, int, list[str]]:
        """Missing values, unseen categories and notes."""

class FrameColumn:
    def __init__(
        self,
        name: str,
        cells: _Floats,
        words: Sequence[str] = ...,
        numeric: bool = True,
        declared_categorical: bool = False,
        kind: ColumnKind = ...,
        zone: str = "",
    ) -> None: ...

class Communicator:
    has_shared_failure: bool
    @staticmethod
    def of(fortran_handle: int) -> Communicator: ...
    def gather(self, own: bytes) -> list[bytes]: ...
    def fail(self, message: str, is_input: bool) -> None: ...

class StreamReader:
    def end_input(self) -> None: ...
    def __init__(self, options: _Options, /) -> None: ...
    def add(self, frame: Sequence[FrameColumn], target: str, weight: str, /) -> None: ...
    def finish(self, target_numbers: Sequence[int], /) -> Dataset:
        """If there are any numbers, each target t is first replaced with the t-th."""

class Model:
    @staticmethod
    def of(
        schema: Schema,
        loss: str,
        loss_parameter: float,
        coef: _Doubles,
        intercept: _Doubles,
        seen: Seen,
        number_classes: Sequence[float],
        text_classes: Sequence[str],
        class_type: str,
        /,
    ) -> Model: ...
    @staticmethod
    def from_text(text: bytes, origin: str, /) -> Model: ...
    schema: Final[Schema]
    loss: Final[str]
    loss_parameter: Final[float]
    classes: Final[list[str]]
    text_classes: Final[bool]
    class_type: Final[str]
    seen: Final[Seen]
    def coef(self) -> _Doubles: ...
    def intercept(self) -> _Doubles: ...
    def save(self, path: bytes, /) -> None: ...

class OnlineLearner:
    def __init__(self, options: _Options, classes: Sequence[float], /) -> None: ...
    def partial_fit(self, data: Dataset, /) -> None: ...
    def start_from(self, model: Model, /) -> None: ...
    def copy_weights(self, coef: _Doubles, intercept: _Doubles) -> None: ...
    def has_weights(self, coef: _Doubles, intercept: _Doubles, /) -> bool: ...
    def model(self) -> Model: ...
    def steps(self) -> int: ...
    def warning(self) -> str: ...
    def to_text(self) -> str: ...
    def restore(self, text: str, /) -> None: ...

class Predicted(Enum):
    decisions = 0
    targets = 1
    probabilities = 2

class Fitted:
    def __init__(
        self,
        schema: Schema,
        seen: Seen,
        loss: str,
        coef: _Doubles,
        intercept: _Doubles,
        classes: int,
        /,
    ) -> None: ...
    def width(self, wanted: Predicted, /) -> int:
        """How many values a row gets."""
    def write(
        self, data: Dataset, wanted: Predicted, out: _Doubles, threads: object, allow_float32: bool
    ) -> list[str]:
        """It gives any notes."""
    def keep_on_gpu(
        self, data: Dataset, wanted: Predicted, classes: Sequence[int], as_vector: bool, /
    ) -> object:
        """An array that speaks DLPack, of float64 or of the `classes` in int64."""

def evaluate(model: Model, data: Dataset, threads: object) -> dict[str, Any]: ...
def loss_parameter(loss: str, /) -> str | None: ...
def devices() -> list[tuple[str, bool, bool, str]]: ...
def dense(
    values: _Floats, features: int, targets: _Doubles | None, weights: _Doubles | None
) -> Dataset: ...
def sparse(
    starts: NDArray[np.int64],
    columns: NDArray[np.int32],
    values: _Floats,
    features: int,
    targets: _Doubles | None,
    weights: _Doubles | None,
) -> Dataset: ...
def strided(
    capsule: object, name: str, targets: _Doubles | None, weights: _Doubles | None
) -> Dataset:
    """A view of a matrix of any type and strides, on the host or on a GPU."""

def capsule_at(
    owner: object,
    address: int,
    shape: Sequence[int],
    strides: Sequence[int],
    type_code: int,
    bits: int,
    on_gpu: bool,
    stream: int,
    /,
) -> object:
    """A DLPack capsule over that memory. On a GPU, it first waits for the stream."""

def cuda_with_targets(X: object, y: object, as_places: bool, /) -> tuple[Dataset, _Doubles, str]:
    """Of two capsules. It also gives the lowest different targets, and their NumPy type."""

def copy_to_host(capsule: object, name: str, /) -> tuple[_Floats, str]:
    """The values, row after row, in float32 if it holds them; and their own NumPy type."""

def learn_frame(
    frame: Sequence[FrameColumn], target: str, weight: str, options: _Options, /
) -> Dataset: ...
def encode_frame(
    frame: Sequence[FrameColumn], target: str, weight: str, schema: Schema, options: _Options, /
) -> Dataset: ...
def fold_roles(data: Dataset, options: _Options, /) -> list[_Doubles]:
    """For each fold of alpha="cv", 1 for a row that it trains on and 2 for one it holds out."""

def same_options(one: _Options, other: _Options, /) -> bool:
    """Whether they come to the same, with defaults for what either leaves out."""

def train(
    data: Dataset, options: _Options, on_progress: _OnProgress
) -> tuple[Model, dict[str, Any], dict[str, list[float]], list[str]]:
    """The model, the summary, the history and the warnings."""

def sweep(
    data: Dataset, options: _Options, class_names: Sequence[str], on_progress: _OnProgress
) -> dict[str, Any]: ...
