"""Advice in the engine's messages names the program's options. This rewords it for Python."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from descend import _core
from descend._core import DeviceError, DivergedError, InputError

_TABLE = _core.train_options + _core.sweep_options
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
