"""Dates of the calendars that numpy lacks, as cftime objects."""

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
