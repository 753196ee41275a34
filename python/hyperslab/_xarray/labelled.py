"""Decoded values, with their coordinates, as a DataArray."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from .._array import Array
from .variables import readable, without_surrogates

# They describe stored values, and are untrue of decoded ones.
_OF_STORAGE = ("_FillValue", "missing_value", "_Unsigned", "_Encoding", "coordinates")
_OF_PACKING = ("scale_factor", "add_offset", "valid_min", "valid_max", "valid_range", "calibrated_nt")


def to_xarray(array: Array, wanted: Mapping[str, Any]) -> xr.DataArray:
    indices = array._locate(wanted) if wanted else [None] * array.ndim
    key, dims = [slice(None) if index is None else index for index in indices], array.dims
    coordinates = {}
    for handle, axes in array._coordinates().arrays():
        coordinate = Array(array._origin, handle.path, handle)
        coordinates[coordinate.name] = _variable(coordinate, [dims[n] for n in axes], [key[n] for n in axes])
    variable = _variable(array, list(dims), key)
    labelled = xr.DataArray(variable, coordinates, name=array.name or None)
    labelled.encoding = variable.encoding
    return labelled


def _variable(array: Array, dims: list[str], key: list[Any]) -> xr.Variable:
    decoded = array.decoded
    values = decoded.oindex[*key, ...]
    if len(key) < array.ndim:
        # A label that is stored as characters has one more axis.
        values = xr.coding.strings.decode_bytes_array(xr.coding.strings.char_to_bytes(values))  # type: ignore[no-untyped-call, attr-defined, unused-ignore]
    kept = [dim for dim, index in zip(dims, key, strict=True) if not isinstance(index, int)]
    kept += [f"{array.name}_dim_{axis}" for axis in range(values.ndim - len(kept))]
    dropped = _OF_STORAGE + (_OF_PACKING if decoded.packing else ())
    attributes = {name: value for name, value in readable(array.attrs).items() if name not in dropped}
    is_time = values.dtype.kind in "MO" and array.dtype.kind in "iuf"
    encoding = {
        name: attributes.pop(name) for name in ("units", "calendar") if is_time and name in attributes
    }
    return xr.Variable(kept, values, without_surrogates(attributes), encoding)
