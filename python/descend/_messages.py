"""Advice in the engine's messages names the program's options. This rewords it for Python."""

import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import sklearn

from descend import _core
from descend._core import DeviceError, DivergedError, InputError

_TABLE = _core.train_options + _core.sweep_options + _core.read_options
_PARAMETERS = {option: parameter for option, parameter, _, _ in _TABLE}
_CHOICES = sorted({choice for _, _, _, choices in _TABLE for choice in choices})
_COLUMN = r'(?:"([^"]*)"|([^\s,]*[^\s,.]))'
# Only these words are values. Any other after an option is the rest of the sentence.
_VALUE = "|".join([*_CHOICES, "cpu", "reference", r"cuda(?::\d+)?"])
_NUMBER = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_OPTION = re.compile(rf"(?<![\w\"-])(--[a-z][a-z0-9-]*)(?: (?:({_VALUE})|({_NUMBER}))\b)?")


def _as_argument(match: re.Match[str]) -> str:
    option, word, number = match.groups()
    if option not in _PARAMETERS:
        return match[0]
    return _PARAMETERS[option] + (f"={word!r}" if word else f"={number}" if number else "")


def reworded(message: str) -> str:
    message = re.sub(rf"--ignore {_COLUMN}", r"X.drop(columns='\1\2')", message)
    message = re.sub(rf"--categorical {_COLUMN}", r"X.astype({'\1\2': 'category'})", message)
    message = re.sub(rf"--numeric {_COLUMN}", r"X.astype({'\1\2': float})", message)
    message = re.sub(rf"(?<=ass )--text {_COLUMN}", r"text=['\1\2']", message)
    message = re.sub(r", list it in --missing", ", make it a missing value", message)
    message = re.sub(r", remove the line if it holds units.*", ".", message)
    message = re.sub(r"(, or pass --decimal point|\. If this line is the header).*", ".", message)
    message = re.sub(r" is -?nan\b", " is NaN", message)
    return _OPTION.sub(_as_argument, message)


@contextmanager
def python_wording() -> Iterator[None]:
    try:
        yield
    except (InputError, DivergedError, DeviceError) as error:
        error.args = (reworded(str(error)),)
        raise


def library_callers() -> Iterator[FrameType]:
    """The latest calls in progress, for as long as they are inside descend or scikit-learn."""
    inside = tuple(os.path.dirname(path) + os.sep for path in (__file__, sklearn.__file__))
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(inside):
        yield frame
        frame = frame.f_back


def warn(message: str, category: type[Warning]) -> None:
    """Pass on a note or warning of the engine's, at the user's own line."""
    warnings.warn(reworded(message), category, stacklevel=len(list(library_callers())) + 1)
