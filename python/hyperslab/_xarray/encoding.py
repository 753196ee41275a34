"""An xarray dataset as it is to be stored: xarray encodes values and attributes as its own writers do,
and each variable's `encoding` chooses its chunks and its compression."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
import xarray as xr
from xarray import conventions
from xarray.backends.common import ensure_dtype_not_object
from xarray.backends.netcdf3 import encode_nc3_attrs, encode_nc3_variable
from xarray.backends.zarr import encode_zarr_variable
from xarray.coding.strings import CharacterArrayCoder, EncodedStringCoder

from .._errors import InvalidError
from .._notes import give
from .fitting import checked

# A variable that is still in its file is read in parts from this size on.
_STREAMED_BYTES = 16 << 20
_NOT_WRITTEN = ("fletcher32", "significant_digits", "filters")


@dataclass(frozen=True)
class Choices:
    """The arguments of `convert` that outrank `encoding`."""

    chunks: Mapping[str, int] | None = None
    shards: Mapping[str, int] | None = None
    compression: str | None = "source"
    shuffle: bool | None = None


def encode(dataset: xr.Dataset, file_format: str) -> tuple[dict[str, xr.Variable], dict[str, Any]]:
    """The variables and the attributes. Values that are lazy stay so."""
    found, attributes = conventions.encode_dataset_coordinates(dataset)
    for name in [*found, *dataset.dims]:
        if not isinstance(name, str) or "/" in name:
            raise InvalidError(f"{name!r} cannot be the name of an array or a dimension: rename it")
    variables = {str(name): checked(str(name), _in_parts(variable)) for name, variable in found.items()}
    if file_format.startswith("zarr"):
        version: Any = int(file_format[-1])
        return {
            name: encode_zarr_variable(variable, name=name, zarr_format=version)  # type: ignore[no-untyped-call, unused-ignore]
            for name, variable in variables.items()
        }, attributes
    variables, attributes = conventions.cf_encoder(variables, attributes)
    variables = {name: _for_netcdf(name, variable, file_format) for name, variable in variables.items()}
    return variables, encode_nc3_attrs(attributes) if file_format == "netcdf3" else attributes  # type: ignore[no-untyped-call, unused-ignore]


def _in_parts(variable: xr.Variable) -> xr.Variable:
    is_unread = variable.chunks is None and not variable._in_memory and variable.dtype.kind in "biufc"
    if not (is_unread and variable.nbytes > _STREAMED_BYTES and find_spec("dask")):
        return variable
    from dask.array.core import normalize_chunks

    stored = variable.encoding.get("preferred_chunks", {})
    steps = tuple(stored.get(dim, 1 if axis == 0 else -1) for axis, dim in enumerate(variable.dims))
    steps = normalize_chunks(steps, variable.shape)  # type: ignore[no-untyped-call, unused-ignore]
    parts = normalize_chunks("auto", variable.shape, _STREAMED_BYTES, variable.dtype, steps)  # type: ignore[no-untyped-call, unused-ignore]
    return variable.chunk(parts)


def _for_netcdf(name: str, variable: xr.Variable, file_format: str) -> xr.Variable:
    variable = ensure_dtype_not_object(variable, name=name)
    if (
        digits := variable.encoding.get("least_significant_digit")
    ) is not None and variable.dtype.kind == "f":
        # netCDF4-python rounds to the next power of two.
        scale = 2.0 ** math.ceil(math.log2(10.0**digits))
        variable = variable.copy(data=(variable.data * scale).round() / scale)
        variable.attrs["least_significant_digit"] = digits
    if file_format == "netcdf3":
        return encode_nc3_variable(variable, name)  # type: ignore[no-untyped-call, no-any-return, unused-ignore]
    texts = EncodedStringCoder(allows_unicode=True)  # type: ignore[no-untyped-call, unused-ignore]
    return CharacterArrayCoder().encode(texts.encode(variable, name), name)  # type: ignore[no-untyped-call, no-any-return, unused-ignore]


def layout_of(
    path: str, variable: xr.Variable, file_format: str, unlimited: set[str], choices: Choices
) -> dict[str, Any]:
    """The arguments of `create_array` for a variable that is encoded."""
    dtype, encoding, is_zarr = variable.dtype, variable.encoding, file_format.startswith("zarr")
    is_text = dtype.kind in "OT" or (dtype.kind == "U" and not is_zarr)
    grows = [dim for dim in variable.dims if dim in unlimited]
    fill = variable.attrs.get("_FillValue")
    if fill is None and file_format == "zarr3":
        # A fill value that came with another type is dropped.
        stated = encoding.get("fill_value")
        fits = stated is not None and (not isinstance(stated, np.generic) or stated.dtype == dtype)
        fill = stated if fits else np.nan if dtype.kind == "f" else None
    layout = {
        "shape": variable.shape,
        "dtype": str if is_text else dtype if dtype.isnative else dtype.newbyteorder("="),
        "dims": variable.dims,
        "unlimited": grows,
        "fill_value": fill,
    }
    if file_format == "netcdf3" and choices == Choices():
        return layout
    for name in _NOT_WRITTEN:
        if encoding.get(name) and not is_text:
            give(f"{path}: the encoding {name!r} is not applied; the values are stored exactly")
    if not variable.dims:
        return layout
    chunks = _lengths(variable, _chunks_of(variable, is_zarr, unlimited), choices.chunks)
    shards = encoding.get("shards") if file_format == "zarr3" and chunks == encoding.get("chunks") else None
    if shards := _lengths(variable, shards, choices.shards, default=chunks):
        chunks = chunks or shards
        # A shard that is to hold a whole axis ends with its last chunk.
        shards = [-(-outer // inner) * inner for outer, inner in zip(shards, chunks, strict=True)]
    compression, shuffle = choices.compression, False
    if compression == "source" and file_format == "netcdf3":
        compression = None
    elif compression == "source":
        compression, shuffle = _compression_of(path, encoding, is_zarr)
    if is_text and not is_zarr:
        compression = None
    shuffle = bool(compression) and (shuffle if choices.shuffle is None else choices.shuffle)
    return layout | {"chunks": chunks, "shards": shards, "compression": compression, "shuffle": shuffle}


def _chunks_of(variable: xr.Variable, is_zarr: bool, unlimited: set[str]) -> tuple[int, ...] | None:
    """Chunks that suited another shape are dropped, as xarray drops them."""
    encoding, shape = variable.encoding, variable.shape
    names = ("chunks", "chunksizes") if is_zarr else ("chunksizes",)
    chunks = next((encoding[name] for name in names if encoding.get(name) is not None), None)
    chunks = (chunks,) * len(shape) if isinstance(chunks, int) else chunks
    if isinstance(chunks, tuple | list) and len(chunks) == len(shape) and np.ndim(chunks[0]) == 0:
        fits = all(c <= n or dim in unlimited for c, n, dim in zip(chunks, shape, variable.dims, strict=True))
        if (is_zarr and "chunks" in encoding) or (fits and encoding.get("original_shape", shape) == shape):
            return tuple(map(int, chunks))
    return tuple(max(*lengths, 1) for lengths in variable.chunks) if is_zarr and variable.chunks else None


def _lengths(
    variable: xr.Variable, stated: Any, chosen: Mapping[str, int] | None, default: Any = None
) -> tuple[int, ...] | None:
    """`stated`, but for the dimensions that are `chosen`. A length of -1 is the whole axis."""
    if not set(chosen or ()) & set(variable.dims):
        return tuple(stated) if stated else None
    axes = zip(variable.dims, variable.shape, stated or default or variable.shape, strict=True)
    wanted = ((dict(chosen or {}).get(str(dim), usual), length) for dim, length, usual in axes)
    return tuple(max(length, 1) if one in (-1, length) else one for one, length in wanted)


def _compression_of(path: str, encoding: Mapping[Any, Any], is_zarr: bool) -> tuple[str | None, bool]:
    """The compression and the shuffle, from the encoding of netCDF4, h5netcdf or Zarr."""
    flags = (name for name in ("zlib", "zstd", "szip", "bzip2", "blosc") if encoding.get(name))
    name, shuffle = encoding.get("compression") or next(flags, None), encoding.get("shuffle")
    level = encoding.get("compression_opts" if "compression_opts" in encoding else "complevel")
    if name is not None:
        shuffle = name in ("zlib", "gzip") if shuffle is None else shuffle
    elif not is_zarr:
        return None, False
    elif (codecs := encoding.get("compressors", encoding.get("compressor", "auto"))) == "auto":
        return "zstd:3", False
    elif not codecs:
        return None, False
    else:
        name, settings = _describe(codecs[0] if isinstance(codecs, tuple | list) else codecs)
        level = settings.get("level", settings.get("clevel"))
        shuffle = settings.get("shuffle", 0) not in (0, "noshuffle")
        name = f"blosc_{settings.get('cname')}" if name == "blosc" else name
    known = {"zlib": "deflate", "gzip": "deflate", "zstd": "zstd"}
    known |= {"blosc_lz4": "blosc:lz4", "blosc_zstd": "blosc:zstd"} if is_zarr else {"lzf": "lzf"}
    if name not in known:
        usual = "zstd:3" if is_zarr else "deflate:4"
        give(f"{path}: {name} is not written, so it gets {usual}; choose another with `compression`")
        return usual, True
    if level == 0 and known[name] == "deflate":
        return None, False
    return f"{known[name]}:{level}" if level else known[name], bool(shuffle)


def _describe(codec: Any) -> tuple[str, Mapping[str, Any]]:
    """The name and the settings of a codec of numcodecs or zarr-python."""
    for spell in ("get_config", "to_dict"):
        codec = getattr(codec, spell)() if hasattr(codec, spell) else codec
    name = str(codec.get("id") or codec.get("name")).removeprefix("numcodecs.")
    return name, codec.get("configuration", codec)
