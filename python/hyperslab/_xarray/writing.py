"""`convert` of an xarray Dataset, DataArray or DataTree."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from .._access import Place, Storage
from .._array import Array
from .._errors import InvalidError, NotFoundError
from .._group import Dataset, Group
from .._open import create, open
from .encoding import Choices, encode, layout_of

XarraySource = xr.Dataset | xr.DataArray | xr.DataTree

# How xarray's readers know a file that holds a DataArray whose name it could not keep.
_NAMELESS, _TRUE_NAME = "__xarray_dataarray_variable__", "__xarray_dataarray_name__"


def convert_xarray(
    convert: Callable[..., None],
    source: XarraySource,
    target: Place,
    format: str | None,
    max_memory: str | int | None,
    overwrite: bool,
    storage: Storage | None,
    client: Any,
    **options: Any,
) -> None:
    """Takes the arguments of `convert`. Those that need a dataset to work on get a temporary one."""
    layout = {field.name: options.pop(field.name) for field in fields(Choices)}
    place = os.fsdecode(target)
    beside = None if "://" in place else os.path.dirname(os.path.abspath(place))
    if beside and not os.path.isdir(beside):
        raise NotFoundError(f"{place}: the directory {beside} does not exist")
    with tempfile.TemporaryDirectory(prefix=".hyperslab-", dir=beside) as scratch:
        write = partial(_write, source, max_memory=max_memory, client=client, spill=f"{scratch}/.spill")
        if all(
            value is None or value is False or (isinstance(value, tuple) and not value)
            for value in options.values()
        ):
            with create(target, format, overwrite=overwrite, storage=storage) as out:
                write(out, Choices(**layout))
            return
        if options["append"]:
            with suppress(NotFoundError), open(target, storage=storage) as existing:
                format = existing.format
        # With the target's name, it gets the target's format.
        staged = os.path.join(scratch, os.path.basename(place.rstrip("/")))
        with create(staged, format) as out:
            write(out, Choices(compression="source" if layout["compression"] == "source" else None))
        rest = {"max_memory": max_memory, "overwrite": overwrite, "storage": storage}
        convert(staged, target, format, **rest, **layout, **options)


def _write(
    source: XarraySource,
    out: Dataset,
    choices: Choices,
    max_memory: str | int | None,
    client: Any,
    spill: str,
) -> None:
    groups, lazy = dict(_groups_of(source)), []
    pairs: list[tuple[xr.Variable, Array]] = []
    _check_dimensions(choices, groups)
    # All is defined first, since netCDF-3 would otherwise move its values.
    for path, dataset in groups.items():
        pairs += _define(out if path == "/" else out.create_group(path), dataset, out.format, choices, groups)
    for variable, array in pairs:
        if variable.size and variable.chunks:
            lazy.append((variable.data, array))
        elif variable.size:
            array[...] = variable.values
    if lazy:
        from .streaming import store

        store(lazy, max_memory, client, spill)


def _groups_of(source: XarraySource) -> Iterator[tuple[str, xr.Dataset]]:
    if isinstance(source, xr.DataTree):
        for node in source.subtree:
            path = "/" if node is source else f"/{node.relative_to(source)}"
            yield path, node.to_dataset(inherit=node is source)
    elif isinstance(source, xr.Dataset):
        yield "/", source
    elif source.name is None:
        yield "/", source.to_dataset(name=_NAMELESS)
    elif source.name in source.coords or source.name in source.dims:
        yield "/", source.to_dataset(name=_NAMELESS).assign_attrs({_TRUE_NAME: source.name})
    else:
        yield "/", source.to_dataset()


def _check_dimensions(choices: Choices, groups: dict[str, xr.Dataset]) -> None:
    known = sorted({str(dim) for dataset in groups.values() for dim in dataset.dims})
    for name in [*(choices.chunks or ()), *(choices.shards or ())]:
        if name not in known:
            raise InvalidError(f"the source has no dimension {name!r} to choose chunks for; it has {known}")


def _define(
    group: Group, dataset: xr.Dataset, file_format: str, choices: Choices, groups: dict[str, xr.Dataset]
) -> Iterator[tuple[xr.Variable, Array]]:
    """Makes the arrays of one group, and gives each with the values that it is to hold."""
    try:
        variables, attributes = encode(dataset, file_format)
    except (TypeError, ValueError, NotImplementedError) as error:
        cause = "; ".join([str(error), *getattr(error, "__notes__", ())])
        raise InvalidError(f"{group._handle.subject}: {cause}") from error
    group.attrs.update(attributes)
    sizes = {str(dim): size for variable in variables.values() for dim, size in variable.sizes.items()}
    stated = dataset.encoding.get("unlimited_dims") or ()
    # netCDF has no other dimension of length zero.
    unlimited = {
        dim for dim in sizes if not sizes[dim] or dim in ([stated] if isinstance(stated, str) else stated)
    }
    if file_format.startswith("netcdf"):
        inherited = _sizes_above(group.path, groups)
        for dim in dict.fromkeys([*sorted(unlimited), *sizes]):
            if inherited.get(dim) != sizes[dim] or dim in variables:
                group.create_dimension(dim, None if dim in unlimited else sizes[dim])
    for name, variable in variables.items():
        path = f"{group.path.rstrip('/')}/{name}"
        array = group.create_array(name, **layout_of(path, variable, file_format, unlimited, choices))
        for key, value in variable.attrs.items():
            if key != "_FillValue":
                array.attrs[key] = value
            elif value is not None and file_format in ("hdf5", "zarr3"):
                # The other formats keep the fill value and this attribute as one.
                array.attrs[key] = np.asarray(array.fill_value)[()]
        yield variable, array


def _sizes_above(path: str, groups: dict[str, xr.Dataset]) -> dict[Any, int]:
    sizes: dict[Any, int] = {}
    while path != "/":
        path = path.rpartition("/")[0] or "/"
        sizes = dict(groups[path].sizes) | sizes
    return sizes
