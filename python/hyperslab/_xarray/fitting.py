"""Refuses values that an `encoding` of integers cannot hold. xarray would let them wrap round."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from xarray.coding.variables import CFScaleOffsetCoder

from .._errors import InvalidError
from .._values import NDArray

_PACKING = ("scale_factor", "add_offset")


def checked(name: str, variable: xr.Variable) -> xr.Variable:
    """The same variable. Values that are lazy are checked when they are computed."""
    stored = np.dtype(variable.encoding.get("dtype", variable.dtype))
    is_changed = stored != variable.dtype or any(key in variable.encoding for key in _PACKING)
    if not (is_changed and stored.kind in "iu" and variable.dtype.kind in "iuf"):
        return variable
    check = partial(_check, name, stored, variable.encoding)
    if variable.chunks:
        return variable.copy(deep=False, data=variable.data.map_blocks(check, meta=variable.data._meta))
    check(variable.values)
    return variable


def _check(name: str, stored: np.dtype[Any], encoding: Mapping[Any, Any], values: NDArray) -> NDArray:
    def refuse(cause: str) -> InvalidError:
        return InvalidError(f"{name}: {cause}; change its `encoding`, or drop it with `drop_encoding()`")

    if not values.size:
        return values
    marker = next(
        (encoding[key] for key in ("_FillValue", "missing_value") if encoding.get(key) is not None), None
    )
    ends = np.array([values.min(), values.max()])
    if np.isnan(ends).any():
        if marker is None:
            raise refuse(f"it holds NaN, and is to be stored as {stored} without a _FillValue")
        ends = np.array([np.fmin.reduce(values, None), np.fmax.reduce(values, None)])
        if np.isnan(ends).any():
            return values
    kind = {"true": "u", "false": "i"}.get(str(encoding.get("_Unsigned")), stored.kind)
    limits, packed = np.iinfo(f"{kind}{stored.itemsize}"), _packed(ends, encoding)
    for value, number in zip(ends.tolist(), packed.tolist(), strict=True):
        if not limits.min <= number <= limits.max:
            raise refuse(f"the value {value} would be stored as {number}, which does not fit {limits.dtype}")
    if marker is not None and kind == stored.kind:
        marker = np.ravel(marker)[0]
        # A value that is the marker itself is meant as missing.
        if packed.min() <= marker <= packed.max():
            lost = values[(_packed(values, encoding) == marker) & (values != marker)]
            if lost.size:
                raise refuse(f"the value {lost[0]} would be stored as {marker}, which marks what is missing")
    return values


def _packed(values: NDArray, encoding: Mapping[Any, Any]) -> NDArray:
    packing = {key: encoding[key] for key in _PACKING if key in encoding}
    flat = xr.Variable("element", values.ravel(), encoding=packing)
    packed: NDArray = np.round(CFScaleOffsetCoder().encode(flat).values)
    return packed.reshape(values.shape)
