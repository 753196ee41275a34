"""Copying, cutting and rechunking whole datasets."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _native, _reduce
from ._access import Access, Coordinates, Packing, Place, Storage, Trust, portable
from ._archives import Joining, Names, Repeats, is_many, open_sources
from ._cluster import Job, run_on
from ._errors import InvalidError
from ._group import Dataset

if TYPE_CHECKING:
    from ._xarray.writing import XarraySource


def convert(
    source: "Dataset | Place | Iterable[Place] | XarraySource",
    target: Place,
    format: str | None = None,
    *,
    arrays: str | Iterable[str] | None = None,
    isel: Mapping[str, Any] | None = None,
    sel: Mapping[str, Any] | None = None,
    bbox: Sequence[float] | None = None,
    reduce: _reduce.Steps | None = None,
    regions: _reduce.Regions = None,
    weights: str | None = None,
    baseline: slice | str | None = None,
    min_valid: float | None = None,
    chunks: Mapping[str, int] | None = None,
    shards: Mapping[str, int] | None = None,
    compression: str | None = "source",
    shuffle: bool | None = None,
    max_memory: str | int | None = None,
    append: str | None = None,
    verify: bool = False,
    overwrite: bool = False,
    along: Names = None,
    repeats: Repeats = None,
    exclude: Names = None,
    packing: Packing = None,
    valid_range: bool = False,
    coordinates: Coordinates = None,
    storage: Storage | None = None,
    trust: Trust = (),
    version: str | None = None,
    client: Any = None,
) -> None:
    """Copies a dataset, a file, a glob or a list of files to `target`, which appears whole or not at all.

    `arrays` chooses arrays, and their coordinates come along. `isel` and `sel` map dimensions to
    indices and to coordinate values, and `bbox` is (west, south, east, north). `chunks` and `shards`
    map dimensions to lengths, where -1 is the whole. Chunks, compression and shuffle are the source's
    unless they are given, and `compression=None` means none. `max_memory` is such as "64MB", and by
    default 1 GiB. `append` adds the source's steps to the target along a dimension, and `repeats` says
    what becomes of those that it has: "first" keeps them and "last" replaces them. `verify` reads
    the result back and compares it. What the target holds in another form is a `Note`.

    `reduce` lists steps, whose result is what is written. They and their options are as in `Dataset.reduce`.

    The source may also be an xarray Dataset, DataArray or DataTree. Its `encoding` is honoured.

    With `client`, a dask.distributed client, its workers write a Zarr target. They are sent `storage`,
    and `max_memory` is that of each task. The other arguments are those of `open_many` and `create`.
    """
    if (xr := sys.modules.get("xarray")) and isinstance(source, xr.Dataset | xr.DataArray | xr.DataTree):
        arguments = {name: value for name, value in locals().items() if name != "xr"}
        from ._xarray.writing import convert_xarray

        return convert_xarray(convert, **arguments)
    if not reduce and any(option is not None for option in (regions, weights, baseline, min_valid)):
        raise InvalidError("regions, weights, baseline and min_valid go with reduce")
    steps = _reduce.steps_of(reduce, regions, weights, baseline, min_valid) if reduce else None
    request: dict[str, Any] = {
        "format": format,
        "chosen": _reduce.chosen(arrays, isel, sel, bbox, max_memory),
        "steps": steps,
        "chunks": _reduce.by_dimension("chunks", chunks),
        "shards": _reduce.by_dimension("shards", shards),
        "compression": None if compression == "source" else compression or "none",
        "shuffle": shuffle,
        "append": append,
        "repeats": repeats,
        "verify": bool(verify),
        "overwrite": bool(overwrite),
    }
    opening: dict[str, Any] = {"storage": storage, "trust": trust, "packing": packing}
    opening |= {"valid_range": valid_range, "coordinates": coordinates}
    joining = Joining.of(along, repeats, exclude)
    if isinstance(source, Dataset):
        if along or exclude or packing or trust or version or valid_range or coordinates:
            raise InvalidError("along, exclude and the arguments of open do not apply to an open dataset")
        dataset = source
    else:
        dataset = open_sources(source, joining, version, **opening)
    with nullcontext() if dataset is source else dataset:
        native = dataset._origin.dataset
        if client is None:
            _native.convert(native, target, Access(storage).options, request)
            return
        reopen: Callable[[], Dataset] | Dataset = dataset
        if dataset is not source and is_many(source):
            reopen = partial(open_sources, native.sources, joining, **opening)
        elif isinstance(source, str | os.PathLike):
            file = source if "://" in os.fspath(source) else portable(source)
            reopen = partial(open_sources, file, joining, native.version or version, **opening)
        if steps is None:
            run_on(client, dataset, Job(reopen, portable(target), storage, request))
            return
        options = Access(storage).options
        if append is None:
            _native.check_conversion(native, target, options, request)
        result = _reduce.reduce_on(client, native, reopen, request["chosen"], steps)
        whole = _reduce.chosen(None, None, None, None, max_memory)
        _native.convert(result, target, options, request | {"chosen": whole, "steps": None})
