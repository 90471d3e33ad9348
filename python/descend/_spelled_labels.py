"""Several labels that a table did not write as 0 and 1, in a model that the program trained."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from descend import _core
from descend._core import InputError
from descend._cuda import on_host
from descend._frames import any_column_names, with_string_names
from descend._targets import mismatch, order_of


@dataclass(frozen=True)
class SpelledLabels:
    names: list[str]
    pairs: NDArray[Any]
    """For each label, its no and its yes."""

    @classmethod
    def of(cls, schema: _core.Schema, classes: NDArray[Any] | None) -> "SpelledLabels | None":
        """None unless some label has other values than 0 and 1."""
        if classes is None:
            return None
        spellings = [target.categories for target in schema.targets]
        if classes.tolist() == [0, 1] and not any(spellings):
            return None
        pairs = [_values_of(spelled) if spelled else classes.tolist() for spelled in spellings]
        has_words = any(isinstance(pair[0], str) for pair in pairs)
        return cls(schema.target_names, np.array(pairs, object if has_words else None))

    def at(self, places: NDArray[Any]) -> NDArray[Any]:
        return self.pairs[np.arange(len(self.pairs)), places.astype(np.intp)]

    def places_of(self, y: Any) -> NDArray[np.float64]:
        """0 for no, 1 for yes and NaN for a missing label."""
        order = order_of(any_column_names(with_string_names(y)) or [], self.names)
        cells = np.asarray(on_host(y, "y"), object)
        if cells.shape[1] != len(self.pairs):
            raise InputError(mismatch(cells.shape[1], len(self.pairs)))
        places = np.empty(cells.shape)
        for at, column in enumerate(cells.T if order is None else cells.T[order]):
            no, yes = self.pairs[at]
            known: dict[Any, float] = {str(no).lower(): 0, str(yes).lower(): 1, no: 0, yes: 1}
            known |= dict.fromkeys(("nan", "none", "<na>"), np.nan)
            for row, cell in enumerate(column):
                place = known.get(str(cell).lower())
                if place is None and (place := known.get(cell)) is None:
                    raise InputError(
                        f"the label {self.names[at]!r} is {no!r} or {yes!r}, but row {row} "
                        f"(from 0) has {cell!r}"
                    )
                places[row, at] = place
        return places


def _values_of(spelled: list[str]) -> list[Any]:
    try:
        numbers = [float(label) for label in spelled]
    except ValueError:
        return spelled
    return [int(number) if number.is_integer() else number for number in numbers]
