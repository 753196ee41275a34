"""Dates of the calendars that numpy lacks, as cftime objects, and the way back."""

from collections.abc import Sequence
from importlib import import_module

import numpy as np

from ._errors import UnsupportedError
from ._values import NDArray

_CLASSES = {
    "standard": "DatetimeGregorian",
    "julian": "DatetimeJulian",
    "noleap": "DatetimeNoLeap",
    "all_leap": "DatetimeAllLeap",
    "360_day": "Datetime360Day",
}


def to_cftime(dates: Sequence[tuple[int, ...] | None], shape: Sequence[int], calendar: str) -> NDArray:
    """An array of objects from the fields of each date. A missing date is `None`."""
    try:
        date = getattr(import_module("cftime"), _CLASSES[calendar])
    except ImportError:
        raise UnsupportedError(f"dates of the {calendar} calendar need cftime: pip install cftime") from None
    objects = (None if fields is None else date(*fields) for fields in dates)
    return np.fromiter(objects, object, len(dates)).reshape(shape)


def from_dates(dates: NDArray, calendar: str) -> NDArray:
    """Dates of numpy, Python or cftime, or their ISO texts, as the engine counts those of `calendar`."""
    if dates.dtype.kind == "M":
        return dates
    if dates.dtype.kind not in "OSU":
        raise TypeError(f"it takes dates, not {dates.dtype}")
    if not any(hasattr(date, "calendar") for date in dates.flat):
        return dates.astype("M8")
    origin = import_module("cftime").datetime(1970, 1, 1, calendar=calendar)
    for date in dates.flat:
        if date is not None and getattr(date, "calendar", None) != origin.calendar:
            raise ValueError(f"{date!r} is no date of its calendar, {calendar}")
    since = [None if date is None else date - origin for date in dates.flat]
    counts = np.array(since, "m8[us]").reshape(dates.shape)
    return counts.view("M8[us]") if origin.calendar in ("standard", "proleptic_gregorian") else counts
