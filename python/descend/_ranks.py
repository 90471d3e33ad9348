"""A fit over several MPI ranks, each with its own share of the rows."""

import pickle
import sys
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from descend import _core
from descend._core import InputError
from descend._frames import column_names, is_pandas_frame, warned
from descend._labels import classes_in, distinct_labels

Value = TypeVar("Value")


class Ranks:
    """With no communicator, this process alone."""

    def __init__(self, comm: Any = None) -> None:
        if comm is not None and not hasattr(comm, "py2f"):
            raise InputError(f"comm must be an mpi4py communicator, not {comm!r}")
        self._engine = None if comm is None else _core.Communicator.of(comm.py2f())
        self.is_first = comm is None or comm.Get_rank() == 0

    def __bool__(self) -> bool:
        return self._engine is not None

    def options(self) -> dict[str, object]:
        return {"--distributed": self._engine} if self else {}

    def gather(self, own: Value) -> list[Value]:
        if self._engine is None:
            return [own]
        return [pickle.loads(each) for each in self._engine.gather(pickle.dumps(own))]

    @contextmanager
    def together(self) -> Iterator[None]:
        """What raises on one rank raises on all, and names that rank."""
        try:
            yield
            self.gather(None)
        except BaseException as error:
            if self._engine is None or self._engine.has_shared_failure:
                raise
            is_input = isinstance(error, ValueError)
            try:
                self._engine.fail(str(error) if is_input else repr(error), is_input)
            except Exception as shared:
                raise (shared if is_input else error) from None

    def classes_in(self, y: NDArray[Any]) -> NDArray[Any]:
        """Those of all the ranks."""
        if not self:
            return classes_in(y)
        parts = [part for part in self.gather(distinct_labels(y)) if len(part) > 0]
        if len({part.dtype.kind in "fiub" for part in parts}) > 1:
            raise InputError("y holds numbers on some ranks, and text on others")
        return classes_in(np.concatenate(parts or [y]))

    def with_common_types(self, X: Any) -> Any:
        """pandas takes a column with no values for numbers. This gives it another rank's type."""
        if not self:
            return X
        is_frame = is_pandas_frame(X) and column_names(X) is not None
        own = {name: cells.dtype for name, cells in X.items() if cells.count()} if is_frame else {}
        types = ChainMap(*self.gather(own))
        for name, dtype in types.items():
            if is_frame and name in X and name not in own and dtype.kind not in "biuf":
                X = X.assign(**{name: sys.modules["pandas"].Series(None, X.index, dtype)})
        return X

    def empty_share(
        self, X: Any, is_warm: bool, options: dict[str, object]
    ) -> _core.Dataset | None:
        """A dataset like the other ranks', if this one has no rows."""
        if not self:
            return None
        is_empty = (X.shape[0] if hasattr(X, "shape") else len(X)) == 0
        kinds = self.gather(None if is_empty else column_names(X) is not None)
        if {True, False} <= set(kinds):
            raise InputError("X is a data frame on some ranks, and a matrix on others")
        if not is_empty:
            return None
        if True not in kinds or is_warm:
            return _core.dense(np.empty(0), 1, None, None)
        reader = _core.StreamReader(options)
        reader.end_input()
        return warned(reader.finish([]))


ONE_PROCESS = Ranks()
