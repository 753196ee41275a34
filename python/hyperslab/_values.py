"""Python values on their way into a file.

numpy's own conversions wrap integers, drop fractions and cut text short. So values only take a
numpy type here that holds them exactly, and the engine, which refuses what does not fit, casts them.
"""

from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np

from . import _native

NDArray = np.ndarray[Any, np.dtype[Any]]


def to_array(value: Any, dtype: np.dtype[Any], mask_as: Callable[[], Any]) -> NDArray:
    """`value` as an array for the engine to cast to `dtype`. Masked elements become `mask_as()`.

    Raises `TypeError`, `ValueError` or `OverflowError` for a value that cannot be stored.
    """
    dtype = dtype.base
    if type(value) is np.ndarray:
        return _exact(value, dtype)
    if isinstance(value, list | tuple) and any(isinstance(item, np.ma.MaskedArray) for item in value):
        value = np.ma.stack(value)
    if not isinstance(value, np.ma.MaskedArray):
        return _exact(value, dtype)
    if not np.ma.flatten_mask(value.mask).any() if value.dtype.names else not np.ma.is_masked(value):
        return _exact(value.data, dtype)
    if value.dtype.names:
        raise ValueError("masked records cannot be stored: fill them first")
    present = _native.cast(_exact(value.compressed(), dtype), dtype)
    filled = np.full(value.shape, mask_as(), dtype)
    filled[~value.mask] = present
    return filled


def _exact(value: Any, dtype: np.dtype[Any]) -> NDArray:
    if dtype.kind in "mM":
        return _times(value, dtype)
    if dtype.metadata and isinstance(item := dtype.metadata.get("vlen"), np.dtype):
        return _sequences(value, dtype, item)
    if hasattr(value, "__array__"):
        value = np.asarray(value)
        if value.dtype != object:
            return np.asarray(value)
    if dtype.names:
        return _records(value, dtype)
    if dtype.kind == "V" and isinstance(value, bytes):
        return np.array(np.void(value))
    if dtype.kind in "OSU":
        return np.asarray(value, object)
    return _numbers(value, dtype)


def _numbers(value: Any, dtype: np.dtype[Any]) -> NDArray:
    guessed = np.asarray(value)
    # numpy makes floats of [2**63, -1] and of [2**53 + 1, 2.0], which rounds the integers.
    if guessed.dtype.kind in ("biu" if dtype.kind in "iu" else "biufc"):
        return guessed
    items = np.asarray(value, object)
    for item in items.flat:
        if not isinstance(item, Number | np.bool):
            raise TypeError(f"the value {item!r} is not a number")
    if dtype.kind not in "iu":
        return items.astype(complex if dtype.kind == "c" else float)
    limits = np.iinfo(dtype)
    for item in items.flat:
        if (
            item != item
            or abs(item) == np.inf
            or item != int(item)
            or not limits.min <= int(item) <= limits.max
        ):
            raise ValueError(f"the value {item} does not fit {dtype}")
    return np.array([int(item) for item in items.flat], dtype).reshape(items.shape)


def _times(value: Any, dtype: np.dtype[Any]) -> NDArray:
    times = np.asarray(value)
    if times.dtype.kind in "OSU":
        times = times.astype(f"{dtype.kind}8")
    if times.dtype.kind != dtype.kind:
        raise TypeError(f"values of type {times.dtype} cannot become {dtype}")
    stored = times.astype(dtype)
    changed = stored.astype(times.dtype).view("i8") != times.astype(times.dtype.newbyteorder("=")).view("i8")
    if changed.any():
        raise ValueError(f"the value {times[changed][0]} does not fit {dtype}")
    return stored


def _sequences(value: Any, dtype: np.dtype[Any], item: np.dtype[Any]) -> NDArray:
    """One sequence, a list of them, or an array of them or of their items."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        listed = value
    elif isinstance(value, np.ndarray) and value.ndim > item.ndim:
        listed = np.empty(value.shape[: value.ndim - item.ndim - 1], object)
        for index in np.ndindex(listed.shape):
            listed[index] = value[index]
    elif item.kind not in "OV" and all(np.ndim(one) == 0 for one in value):
        listed = np.empty((), object)
        listed[()] = value
    else:
        listed = np.fromiter(value, object)
    sequences = np.empty(listed.shape, dtype)
    for index, sequence in np.ndenumerate(listed):
        sequences[index] = _native.cast(_exact(sequence, item.base), item.base)
        if np.ndim(sequences[index]) != 1 + item.ndim:
            raise TypeError(f"the value {sequence!r} is not a sequence of {item}")
    return sequences


def _records(value: Any, dtype: np.dtype[Any]) -> NDArray:
    """Tuples as records, converted field by field."""
    names = dtype.names or ()
    loose = np.array(
        value.tolist() if isinstance(value, np.ndarray) else value,
        [(name, object, dtype[name].shape) for name in names],
    )
    records = np.empty(loose.shape, dtype)
    for name in names:
        field = dtype[name].base
        records[name] = _native.cast(_exact(loose[name], field), field)
    return records
