"""Read and write any slice of netCDF, HDF5, HDF4 and Zarr arrays, on disk and over HTTP and S3.

with hyperslab.open("era5.nc") as dataset:
    values = dataset["t"][0, 10:20, ::2]
"""

from ._archives import index, open_many
from ._array import Array
from ._convert import convert
from ._errors import (
    AccessError,
    ChangedError,
    CorruptError,
    Error,
    ExistsError,
    InvalidError,
    LimitError,
    LockedError,
    NotFoundError,
    SelectionError,
    StorageError,
    UnknownNameError,
    UnsupportedError,
)
from ._group import Dataset, Group
from ._links import Link
from ._native import __version__, set_cache_size, set_threads
from ._notes import Note
from ._open import create, open
from ._planner import project, runs
from ._references import references

__all__ = [
    "AccessError",
    "Array",
    "ChangedError",
    "CorruptError",
    "Dataset",
    "Error",
    "ExistsError",
    "Group",
    "InvalidError",
    "LimitError",
    "Link",
    "LockedError",
    "NotFoundError",
    "Note",
    "SelectionError",
    "StorageError",
    "UnknownNameError",
    "UnsupportedError",
    "__version__",
    "convert",
    "create",
    "index",
    "open",
    "open_many",
    "project",
    "references",
    "runs",
    "set_cache_size",
    "set_threads",
]
