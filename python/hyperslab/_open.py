"""Opening and creating datasets."""

import io
import os
from functools import partial
from typing import IO, Literal

from ._access import Access, Coordinates, Packing, Place, Storage, Trust, access_for, portable
from ._errors import InvalidError
from ._group import Dataset
from ._native import Dataset as NativeDataset
from ._origin import Origin

Source = Place | bytes | bytearray | memoryview | IO[bytes]


def open(
    source: Source,
    mode: Literal["r", "r+", "a"] = "r",
    *,
    live: bool = False,
    storage: Storage | None = None,
    trust: Trust = (),
    packing: Packing = None,
    valid_range: bool = False,
    coordinates: Coordinates = None,
    version: str | None = None,
) -> Dataset:
    """Opens a path, a URL (http, https, s3, gs, az), a file's bytes or a seekable binary file object.

    The content tells the format. Mode "r+" allows changes in place, and "a" also starts a new dataset
    where there is none. `live` follows a writer in HDF5's SWMR mode: see `Array.refresh`. `storage` holds
    settings for URLs, such as `endpoint` and `anonymous`. Links, virtual arrays and references may name
    files below the file's own directory or host, and below the directories or URLs in `trust`.
    `packing` states the rule for decoding, `cf`, `hdf4` or `divide`, for all arrays or by name.
    With `valid_range`, decoding masks values outside the valid range. `coordinates` names those that
    attributes do not reveal, as in `{"lat": "latCell"}`.
    `version` is a branch, a tag or a snapshot of an Icechunk repository, by default `main`.
    """
    if mode not in ("r", "r+", "a"):
        raise InvalidError(f'the mode is "r", "r+" or "a", not {mode!r}; hyperslab.create makes new files')
    if live and (mode != "r" or not isinstance(source, str | os.PathLike)):
        raise InvalidError("only a local file that is opened for reading can be `live`")
    access = access_for(storage, trust, packing, version, valid_range, coordinates)
    if isinstance(source, (str, os.PathLike)) and not hasattr(source, "read"):
        if live or mode == "a":
            return Dataset(
                Origin(None, (access.options.open_live if live else access.options.open_or_create)(source))
            )
        dataset = access.options.open(source, mode == "r+")
        if snapshot := dataset.version:
            # A branch moves on, and a pickled copy must not.
            access = Access(storage, trust, packing, snapshot, valid_range, coordinates)
        reopen = partial(_reopen, portable(source), access) if mode == "r" else None
        return Dataset(Origin(reopen, dataset))
    if mode != "r":
        raise InvalidError("bytes and file objects open for reading only")
    if isinstance(source, bytes | bytearray | memoryview):
        reopen = partial(_reopen, bytes(source), access)
        return Dataset(Origin(reopen, reopen()))
    if isinstance(source, io.TextIOBase) or not all(
        hasattr(source, name) for name in ("read", "seek", "tell")
    ):
        kind = type(source).__name__
        raise InvalidError(f'cannot open a {kind}: give a path, a URL, bytes or a file opened with "rb"')
    return Dataset(Origin(None, access.options.open_file(_name_of(source), source)))


def create(
    target: Place,
    format: str | None = None,
    *,
    overwrite: bool = False,
    atomic: bool = True,
    storage: Storage | None = None,
) -> Dataset:
    """Starts a new dataset, which appears, whole, when it is closed.

    `format` is `netcdf3`, `netcdf4`, `hdf5`, `zarr2` or `zarr3`. Without it, the suffix chooses:
    `.nc` is netCDF-4, `.h5` is HDF5 and `.zarr` is Zarr 3. A target that exists needs `overwrite`.
    With `atomic=False` the dataset has its name at once, and keeps what was flushed if its writer dies.
    """
    return Dataset(Origin(None, Access(storage).options.create(target, format, overwrite, bool(atomic))))


def _reopen(source: str | bytes, access: Access) -> NativeDataset:
    options = access.options
    return options.open_bytes(source) if isinstance(source, bytes) else options.open(source, False)


def _name_of(file: object) -> str:
    name = getattr(file, "name", None) or getattr(file, "path", None)
    if not isinstance(name, str):
        return f"<{type(file).__name__}>"
    return (portable(name) if "://" in name else name).encode(errors="replace").decode()
