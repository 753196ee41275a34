"""A variable's `encoding`, in the terms of xarray's own engines: what xarray chunks by, and what lets
`to_netcdf` and `to_zarr` keep an array's form."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from xarray import Variable

from .._array import Array
from .._group import Dataset

# How the name of a blosc filter ends, by the number of its shuffle.
_BLOSC_SHUFFLES: list[list[str]] = [[], ["shuffle"], ["bitshuffle"]]


def encoding_of(dataset: Dataset, array: Array, dims: tuple[str, ...]) -> dict[str, Any]:
    element, file_format, chunks = array.dtype, dataset.format, array.chunks
    dtype = element.base
    metadata: Mapping[str, Any] = dtype.metadata or {}
    is_text = metadata.get("vlen") is str
    encoding: dict[str, Any] = {"dtype": str if is_text else dtype, "original_shape": array.shape}
    if names := metadata.get("enum"):
        encoding["dtype"] = np.dtype(dtype.str, metadata={"enum": names, "enum_name": f"{array.name}_t"})
    if location := dataset.location:
        encoding["source"] = location
    if chunks and not element.shape:
        encoding["preferred_chunks"] = dict(zip(dims, array.shards or chunks, strict=True))
        encoding["chunks" if file_format.startswith("zarr") else "chunksizes"] = chunks
    if file_format in ("netcdf4", "hdf5", "hdf4"):
        encoding |= _netcdf_filters(array.filters)
    elif file_format == "zarr3":
        encoding |= {"shards": array.shards, "compressors": tuple(_zarr_compressors(array))}
        if dtype.kind in "biufc" and array.fill_value is not None:
            encoding["fill_value"] = array.fill_value
    elif file_format == "zarr2" and _writes_zarr2():
        encoding["compressors"] = tuple(_numcodecs_compressors(array))[-1:]
    return encoding


def share_enumerations(variables: Iterable[Variable]) -> None:
    """Variables with the same enumeration get one type, named after the first."""
    types: dict[str, Any] = {}
    for variable in variables:
        dtype = variable.encoding["dtype"]
        if isinstance(dtype, np.dtype) and dtype.metadata and "enum" in dtype.metadata:
            variable.encoding["dtype"] = types.setdefault(f"{dtype.str}{dtype.metadata['enum']}", dtype)


def _netcdf_filters(filters: tuple[str, ...]) -> dict[str, Any]:
    found = {name: settings for name, *settings in (one.split(":") for one in filters)}
    flags = {"zlib": "deflate"} | {name: name for name in ("zstd", "bzip2", "szip", "shuffle", "fletcher32")}
    encoding: dict[str, Any] = {flag: name in found for flag, name in flags.items()}
    encoding |= {"blosc": False}
    for name in ("deflate", "zstd", "bzip2"):
        if found.get(name):
            encoding["complevel"] = int(found[name][0])
    if found.get("blosc"):
        inner, level, *shuffle = found["blosc"]
        inner, mode = inner.replace("blosclz", "lz"), _BLOSC_SHUFFLES.index(shuffle)
        encoding |= {"blosc": {"compressor": f"blosc_{inner}", "shuffle": mode}, "complevel": int(level)}
    return encoding


def _zarr_compressors(array: Array) -> Iterator[Any]:
    """zarr-python takes them as dictionaries too, so it is not imported for this alone."""
    for name, *settings in (one.split(":") for one in array.filters):
        configuration: dict[str, Any]
        if name in ("gzip", "zstd"):
            configuration = {"level": int(settings[0])}
        elif name == "blosc":
            inner, level, shuffle, *_ = *settings, "noshuffle"
            configuration = {"cname": inner, "clevel": int(level), "shuffle": shuffle, "blocksize": 0}
            configuration["typesize"] = 1 if array.dtype.hasobject else array.dtype.itemsize
        else:
            continue
        codec = getattr(sys.modules.get("zarr.codecs"), f"{name.title()}Codec", None)
        yield codec(**configuration) if codec else {"name": name, "configuration": configuration}


def _writes_zarr2() -> bool:
    """Otherwise `to_zarr` writes Zarr 3, and would refuse the codecs of Zarr 2."""
    config = getattr(sys.modules.get("zarr"), "config", None)
    return config is not None and config.get("default_zarr_format") == 2


def _numcodecs_compressors(array: Array) -> Iterator[Any]:
    get_codec = sys.modules["numcodecs"].get_codec
    for name, *settings in (one.split(":") for one in array.filters):
        if name in ("deflate", "gzip", "zstd"):
            yield get_codec({"id": name.replace("deflate", "zlib"), "level": int(settings[0])})
        elif name == "lz4":
            yield get_codec({"id": name})
        elif name == "blosc":
            inner, level, *shuffle = settings
            mode = _BLOSC_SHUFFLES.index(shuffle)
            yield get_codec({"id": name, "cname": inner, "clevel": int(level), "shuffle": mode})
