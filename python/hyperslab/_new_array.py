"""The arguments of `create_array`, as users of h5py and numpy type them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._links import is_reference_type, to_paths
from ._origin import Origin
from ._values import NDArray, to_array


class Contents:
    """The shape, the type, the fill value and the first values of a new array.

    Raises `TypeError`, `ValueError` or `OverflowError` for what cannot be stored.
    """

    def __init__(self, origin: Origin, shape: Any, dtype: Any, data: Any, fill_value: Any) -> None:
        if data is None and (shape is None or dtype is None):
            raise TypeError("give `data`, or a shape and a type")
        by_name = isinstance(dtype, str) and dtype == "reference"
        self.is_references = by_name or (dtype is not None and is_reference_type(np.dtype(dtype)))
        if self.is_references:
            dtype, data = str, None if data is None else to_paths(data, origin)
        if isinstance(data, list | tuple) and any(isinstance(item, np.ma.MaskedArray) for item in data):
            data = np.ma.stack(data)
        elif hasattr(data, "__array__") and not isinstance(data, np.ndarray):
            data = np.asarray(data)
        self.dtype = _type_of(data) if dtype is None else np.dtype(dtype)
        holder = np.dtype(object) if self.dtype.kind == "T" else self.dtype
        self.fill = None if fill_value is None else to_array(fill_value, holder, _refuse_mask)
        self.is_masked = False
        self.values = None if data is None else to_array(data, holder, self._mask_as)
        self.shape = shape
        if self.values is not None:
            self.values = self._shaped(self.values, shape)
            self.shape = self.values.shape[: self.values.ndim - self.dtype.ndim]

    def _mask_as(self) -> Any:
        if self.fill is None and self.dtype.kind == "f":
            return np.nan
        if self.fill is None or not self.fill.any():
            raise ValueError("masked elements need a `fill_value` other than zero, or fill them first")
        self.is_masked = True
        return _native.cast(self.fill, self.dtype)

    def _shaped(self, values: NDArray, shape: int | Sequence[int] | None) -> NDArray:
        if shape is None:
            return values
        whole = (*np.atleast_1d(shape).astype(int).tolist(), *self.dtype.shape)
        return values.reshape(whole) if values.size == np.prod(whole) else np.broadcast_to(values, whole)


def _type_of(data: Any) -> np.dtype[Any]:
    """numpy's type for the data, but Python's own texts have any length."""
    guessed: np.dtype[Any] = np.asarray(data).dtype
    return np.dtype(str) if guessed.kind == "U" and not isinstance(data, np.ndarray) else guessed


def _refuse_mask() -> Any:
    raise ValueError("a fill value cannot be masked")


def compression_name(compression: Any) -> str | None:
    """As in h5py, a number is a level of deflate, and `True` its usual one."""
    if compression is None or isinstance(compression, str):
        return compression
    if isinstance(compression, bool):
        return "deflate" if compression else None
    if isinstance(compression, int | np.integer) and 0 <= compression <= 9:
        return f"deflate:{compression}"
    raise TypeError(f'the compression is a name such as "zstd:3" or "bitshuffle:lz4", not {compression!r}')
