"""The arguments of `sel` and `locate`, as the text that the engine reads."""

import datetime
from typing import Any

import numpy as np

Wanted = str | tuple[str | None, str | None] | list[str]


def to_wanted(value: Any) -> Wanted:
    """One value, a range or a list. Raises `TypeError` or `ValueError` for anything else."""
    if isinstance(value, slice):
        if value.step is not None:
            raise ValueError("a range of coordinates takes no step")
        start, stop = (None if end is None else _text(end) for end in (value.start, value.stop))
        return start, stop
    if isinstance(value, tuple):
        raise TypeError(f"{value} could be a range or a list: give a slice or a list")
    if isinstance(value, list | range):
        return [_text(item) for item in value]
    return [_text(item) for item in np.asarray(value)] if np.ndim(value) == 1 else _text(value)


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, np.timedelta64 | datetime.timedelta):
        raise TypeError("give a duration as a number, in the units of its coordinate")
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        if np.ndim(value) or np.ma.is_masked(value):
            raise TypeError("give one value, a slice or a flat list of values")
        return _text(np.asarray(value)[()])
    if value is None or isinstance(value, bool | np.bool | list):
        raise TypeError(f"{value!r} is not the value of a coordinate")
    return str(value)
