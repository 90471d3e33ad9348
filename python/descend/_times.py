"""Columns of dates, times of day and durations, which reach the engine as milliseconds."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Times(NamedTuple):
    kind: str
    milliseconds: NDArray[np.float64]
    zone: str = ""


def times_in(library: str, cells: Any) -> Times | None:
    """None for other columns, and for dates whose zone has neither a name nor one offset."""
    zone = None
    if library == "pyarrow":
        pyarrow = sys.modules["pyarrow"]
        if pyarrow.types.is_time(cells.type):
            return _times_of_day(cells.cast(pyarrow.time64("ns")).cast(pyarrow.int64()))
        if not pyarrow.types.is_temporal(cells.type) or pyarrow.types.is_interval(cells.type):
            return None
        zone = getattr(cells.type, "tz", None)
        if pyarrow.types.is_date(cells.type):
            cells = cells.cast(pyarrow.timestamp("ms"))
    elif library == "polars":
        if cells.dtype == sys.modules["polars"].Time:
            return _times_of_day(cells.to_physical())
        if not cells.dtype.is_temporal():
            return None
        zone = getattr(cells.dtype, "time_zone", None)
    elif cells.dtype.kind not in "Mm":
        return None
    elif (zone := getattr(cells.dtype, "tz", None)) is not None:
        cells = cells.dt.tz_convert(None)
    if (name := _zone_name(zone)) is None:
        return None
    values = np.asarray(cells)
    if values.dtype.kind == "m":
        return Times("duration", values / np.timedelta64(1, "ms"))
    values = values.astype("M8[ms]")
    return Times("date", np.where(np.isnat(values), np.nan, values.view(np.int64)), name)


def _times_of_day(nanoseconds: Any) -> Times:
    return Times("time", np.asarray(nanoseconds).astype(np.float64) / 1e6)


def _zone_name(zone: Any) -> str | None:
    """As the engine's database knows it."""
    if zone is None:
        return ""
    name = zone if isinstance(zone, str) else getattr(zone, "key", getattr(zone, "zone", None))
    if name and name[0] in "+-":
        return f"Fixed/UTC{name[:3]}:{name[3:].lstrip(':') or '00'}:00"
    if name:
        return "UTC" if name == "Z" else str(name)
    if (offset := zone.utcoffset(None)) is None:
        return None
    hours, minutes = divmod(int(abs(offset).total_seconds()) // 60, 60)
    return _zone_name(f"{'-' if offset.days < 0 else '+'}{hours:02}:{minutes:02}")
