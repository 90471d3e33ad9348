"""Warnings that point at the user's own line."""

import os
import sys
import warnings
from collections.abc import Iterator
from types import FrameType

import sklearn


class DataWarning(UserWarning):
    """A table has missing values, categories that training did not see, or a doubtful column."""


def library_callers() -> Iterator[FrameType]:
    """The latest calls in progress, for as long as they are inside descend or scikit-learn."""
    inside = tuple(os.path.dirname(path) + os.sep for path in (__file__, sklearn.__file__))
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(inside):
        yield frame
        frame = frame.f_back


def warn(message: str, category: type[Warning]) -> None:
    """Pass on a note or warning of the engine's, at the user's own line."""
    warnings.warn(message, category, stacklevel=len(list(library_callers())) + 1)
