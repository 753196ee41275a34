"""Arrays as xarray's variables: lazy, undecoded, and with the attributes that its decoding needs."""

import contextlib
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from xarray import Variable
from xarray.backends import BackendArray
from xarray.coding.common import lazy_elemwise_func
from xarray.core import indexing

from .. import _native
from .._array import Array, check_continues
from .._errors import ChangedError, InvalidError, NotFoundError, UnknownNameError, UnsupportedError
from .._group import Group
from .file import File
from .stored_form import encoding_of

# Some readers take these as a sign of HDF4's rule, should the variable be written out.
_OF_HDF4_PACKING = ("scale_factor_err", "add_offset_err", "calibrated_nt")
_OF_DECODING = ("scale_factor", "add_offset", "_FillValue", "missing_value", "units", "calendar")


class LazyArray(BackendArray):
    """Passes every kind of indexing down. With a `refusal`, reading raises it."""

    def __init__(self, file: File, array: Array, refusal: str | None, meaning: str) -> None:
        self._file, self._path, self._refusal = file, array.path, refusal
        self._form = shape, dtype = array.shape, array.dtype
        self._rank, self.shape, self.dtype = len(shape), shape + dtype.shape, dtype.base
        self._meaning = meaning

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        if self._refusal:
            raise InvalidError(self._refusal)
        array, support = _as_one(self._file.dataset[self._path]), indexing.IndexingSupport
        check_continues(array._handle, *self._form)
        if self._file.may_have_changed and self._meaning != _meaning(array.attrs):
            raise ChangedError(f"{array._handle.subject}: its packing or units have changed; open it again")
        if len(self.shape) > self._rank:
            return indexing.explicit_indexing_adapter(key, self.shape, support.BASIC, self._nested(array))
        if isinstance(key, indexing.BasicIndexer):
            return array.oindex[*self._bounded(key.tuple), ...]
        indexer = array.vindex if isinstance(key, indexing.VectorizedIndexer) else array.oindex
        return indexing.explicit_indexing_adapter(
            key, self.shape, support.VECTORIZED, lambda parts: indexer[*self._bounded(parts), ...]
        )

    def _bounded(self, parts: tuple[Any, ...]) -> Iterator[Any]:
        """Slices end where the array did when it was opened. It may have grown since."""
        for part, length in zip(parts, self.shape, strict=False):
            if isinstance(part, slice):
                taken = range(length)[part] or range(0)
                part = slice(taken.start, None if taken.stop < 0 else taken.stop, taken.step)
            yield part

    def _nested(self, array: Array) -> Callable[[tuple[Any, ...]], Any]:
        """The axes inside an element are cut after it is read."""
        return lambda parts: array[*self._bounded(parts[: self._rank]), ...][..., *parts[self._rank :]]


def _meaning(attributes: Mapping[str, Any]) -> str:
    """The attributes by which xarray decodes. It keeps them, though another program may change them."""
    found = ((name, attributes[name]) for name in _OF_DECODING if name in attributes)
    return " ".join(f"{name}={value!r}" for name, value in found)


def _as_one(array: Array) -> Array:
    """Files that differ in packing or time units give their decoded values, with attributes to match."""
    unified = array._handle.unified()
    return array if unified is None else Array(array._origin, array.path, unified)


def readable(members: Mapping[str, Any] | Group) -> dict[str, Any]:
    """The attributes or members by name. A link to nothing or an unknown type gives a warning."""
    found = {}
    for name in members:
        try:
            found[name] = members[name]
        except (UnknownNameError, UnsupportedError, NotFoundError) as error:
            warnings.warn(str(error), stacklevel=2)
    return found


def to_variable(file: File, array: Array, dims: tuple[str, ...], restate: bool, mask_fill: bool) -> Any:
    """With `restate`, packing is given in CF's terms. With `mask_fill`, the fill value is missing."""
    # Files that do not fit together fail when this variable is read.
    with contextlib.suppress(InvalidError):
        array = _as_one(array)
    attributes, refusal = readable(array.attrs), None
    meaning = _meaning(attributes)
    if restate:
        try:
            attributes |= _native.cf_packing(array._handle)
            attributes = {k: v for k, v in attributes.items() if k not in _OF_HDF4_PACKING}
        except InvalidError as error:
            # The other variables of the file stay usable.
            refusal = str(error)
            attributes = {k: v for k, v in attributes.items() if k not in ("scale_factor", "add_offset")}
    if mask_fill and array.fill_value is not None:
        attributes["_FillValue"] = array.fill_value
    if array.dtype.kind == "S" and isinstance(attributes.get("_FillValue"), str):
        attributes["_FillValue"] = np.bytes_(attributes["_FillValue"].encode(errors="surrogateescape"))
    if array.dtype.base.kind == "V":
        # xarray cannot mask records.
        attributes.pop("_FillValue", None)
    data = indexing.LazilyIndexedArray(LazyArray(file, array, refusal, meaning))
    encoding = encoding_of(file.dataset, array, dims)
    if mask_fill:
        encoding.pop("fill_value", None)
    return Variable(dims, data, without_surrogates(attributes), encoding)


def as_complex(variable: Variable) -> Variable:
    """Records of a real and an imaginary part, as netCDF4 writes complex numbers, become those."""
    for part in ("f4", "f8"):
        if variable.dtype == np.dtype([("r", part), ("i", part)]):
            dtype = np.result_type(part, 1j)
            data = lazy_elemwise_func(variable._data, partial(_view, dtype), dtype)  # type: ignore[no-untyped-call, unused-ignore]
            return Variable(variable.dims, data, variable.attrs, variable.encoding | {"dtype": dtype})
    return variable


def _view(dtype: np.dtype[Any], values: Any) -> Any:
    return np.asarray(values).view(dtype)


def without_surrogates(attributes: dict[str, Any]) -> dict[str, Any]:
    """Bytes that are not UTF-8 become U+FFFD, as in xarray's own engines. Their writers need that."""

    def mended(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype == object:
            return np.frompyfunc(mended, 1, 1)(value)
        if isinstance(value, str) and not value.isascii():
            return re.sub("[\ud800-\udfff]", "\ufffd", value)
        return value

    return {name: mended(value) for name, value in attributes.items()}
