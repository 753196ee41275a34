"""Copying, cutting and rechunking whole datasets."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from . import _native
from ._access import Access, Coordinates, Packing, Place, Storage, Trust, literal, portable
from ._cluster import Job, run_on
from ._errors import InvalidError
from ._group import Dataset
from ._labels import to_wanted
from ._open import open, open_many


def convert(
    source: Dataset | Place | Iterable[Place],
    target: Place,
    format: str | None = None,
    *,
    arrays: str | Iterable[str] | None = None,
    isel: Mapping[str, Any] | None = None,
    sel: Mapping[str, Any] | None = None,
    bbox: Sequence[float] | None = None,
    chunks: Mapping[str, int] | None = None,
    shards: Mapping[str, int] | None = None,
    compression: str | None = "source",
    shuffle: bool | None = None,
    max_memory: str | int | None = None,
    append: str | None = None,
    verify: bool = False,
    overwrite: bool = False,
    along: str | None = None,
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
    default 1 GiB. `append` adds the source's steps to the target along a dimension. `verify` reads
    the result back and compares it. What the target holds in another form is a `Note`.

    With `client`, a dask.distributed client, its workers write a Zarr target. They are sent `storage`,
    and `max_memory` is that of each task. The other arguments are those of `open_many` and `create`.
    """
    request = {
        "format": format,
        "arrays": [arrays] if isinstance(arrays, str) else None if arrays is None else list(arrays),
        "isel": _by_dimension("isel", isel),
        "sel": [(name, to_wanted(value)) for name, value in _by_dimension("sel", sel)],
        "bbox": None if bbox is None else tuple(bbox),
        "chunks": _by_dimension("chunks", chunks),
        "shards": _by_dimension("shards", shards),
        "compression": None if compression == "source" else compression or "none",
        "shuffle": shuffle,
        "max_memory": None if max_memory is None else str(max_memory),
        "append": append,
        "verify": bool(verify),
        "overwrite": bool(overwrite),
    }
    opening: dict[str, Any] = {"storage": storage, "trust": trust, "packing": packing}
    opening |= {"valid_range": valid_range, "coordinates": coordinates}
    if isinstance(source, Dataset):
        if along or packing or trust or version or valid_range or coordinates:
            raise InvalidError("along and the arguments of open do not apply to an open dataset")
        dataset = source
    elif version is not None:
        dataset = open(source, version=version, **opening)  # type: ignore[arg-type]
    else:
        dataset = open(source, **opening) if _is_one_file(source) else open_many(source, along, **opening)  # type: ignore[arg-type]
    with nullcontext() if dataset is source else dataset:
        native = dataset._origin.dataset
        if client is None:
            _native.convert(native, target, Access(storage).options, request)
            return
        reopen: Callable[[], Dataset] | Dataset = dataset
        if dataset is not source and native.files:
            reopen = partial(open_many, [literal(file) for file in native.files], along, **opening)
        elif isinstance(source, str | os.PathLike):
            opening["version"] = native.version
            reopen = partial(open, source if "://" in os.fspath(source) else portable(source), **opening)
        run_on(client, dataset, Job(reopen, portable(target), storage, request))


def _is_one_file(source: object) -> bool:
    """A file whose own name has wildcards is taken as itself, and HTTP cannot be listed."""
    if not isinstance(source, str | os.PathLike):
        return False
    text = os.fsdecode(source)
    return (
        not set(text) & set("*?[") or text.lower().startswith(("http://", "https://")) or os.path.exists(text)
    )


def _by_dimension(argument: str, given: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
    if given is not None and not isinstance(given, Mapping):
        raise InvalidError(f'{argument} maps the names of dimensions, as in {{"time": 10}}, and is {given!r}')
    return list((given or {}).items())
