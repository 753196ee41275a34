"""The xarray engine. hyperslab reads stored values, and xarray decodes them as it does for any engine."""

import os
import warnings
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any

import xarray as xr
from xarray.backends import AbstractDataStore, BackendEntrypoint, StoreBackendEntrypoint

from .._access import Packing, Storage, Trust, portable
from .._archives import Joining, Names, Repeats, is_many, open_sources
from .._array import Array
from .._errors import UnknownNameError
from .._group import Dataset, Group
from .._open import open
from .file import File
from .groups import Level, dims_of, grids_and_swaths, level_of, localise_links
from .stored_form import share_enumerations
from .variables import as_complex, readable, to_variable, without_surrogates


class Engine(BackendEntrypoint):
    """`engine="hyperslab"`. `storage`, `trust`, `packing` and `version` are those of `hyperslab.open`.

    The source may also be a glob, a list or a `hyperslab.Dataset`. `along`, `repeats` and `exclude` are
    those of `hyperslab.open_many`.
    """

    description = "Open netCDF, HDF5, HDF4 and Zarr, on disk and over HTTP and S3, with hyperslab"
    supports_groups = True
    # The decoders that `decode_cf=False` turns off.
    open_dataset_parameters = (
        "filename_or_obj",
        "mask_and_scale",
        "decode_times",
        "decode_timedelta",
        "use_cftime",
        "concat_characters",
        "decode_coords",
        "drop_variables",
    )

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        """Only HDF4 is claimed, so that installing hyperslab changes no other file's engine."""
        is_path = isinstance(filename_or_obj, str | os.PathLike)
        return is_path and os.fsdecode(filename_or_obj).lower().endswith((".hdf", ".hdf4", ".h4", ".he2"))

    def open_dataset(self, filename_or_obj: Any, *, group: str | None = None, **options: Any) -> xr.Dataset:
        source = _Source(filename_or_obj, **options)
        level = source.level(group, flatten=source.format in ("hdf4", "hdf5"))
        paths = grids_and_swaths(level) if group is None and source.format == "hdf4" else []
        # The root of a GRIB file with several kinds of level or grid is empty.
        paths = [holder.path for holder in level.groups.values()] if source.format == "grib" else paths
        if group is None and paths:
            warnings.warn(f"to read {paths}, give one as `group`, or use open_datatree", stacklevel=2)
        return source.to_dataset(level, {})

    def open_groups_as_dict(
        self, filename_or_obj: Any, *, group: str | None = None, **options: Any
    ) -> dict[str, xr.Dataset]:
        source = _Source(filename_or_obj, **options)
        flatten = source.format == "hdf4"

        def visit(
            path: str, level: Level, sizes: dict[str, int], *above: Group
        ) -> Iterator[tuple[str, xr.Dataset]]:
            yield path, source.to_dataset(level, sizes)
            above = (*above, level.group)
            for name, child in level.groups.items():
                # A link may lead back up the tree.
                if not any(child._handle.is_same(parent._handle) for parent in above):
                    below = name if path == "." else f"{path.rstrip('/')}/{name}"
                    yield from visit(below, level_of(child, flatten), dict(sizes), *above)

        return dict(visit("." if group else "/", source.level(group, flatten), {}))

    def open_datatree(self, filename_or_obj: Any, **options: Any) -> xr.DataTree:
        datasets = self.open_groups_as_dict(filename_or_obj, **options)
        tree = xr.DataTree.from_dict(datasets)
        tree.set_close(next(iter(datasets.values())).close)
        return tree


class _Source:
    """An open file, and how its groups become datasets."""

    def __init__(
        self,
        source: Any,
        *,
        storage: Storage | None = None,
        trust: Trust = (),
        packing: Packing = None,
        version: str | None = None,
        along: Names = None,
        repeats: Repeats = None,
        exclude: Names = None,
        use_zarr_fill_value_as_mask: bool | None = None,
        drop_variables: str | Iterable[str] | None = None,
        consolidated: bool | None = None,
        auto_complex: bool | None = None,
        **decoders: Any,
    ) -> None:
        """`consolidated` is taken for the sake of code that was written for xarray's own engine."""
        opening = {"storage": storage, "trust": trust, "packing": packing}
        self._file = _file_of(source, Joining.of(along, repeats, exclude), version, opening)
        self.format = self._file.dataset.format
        self._is_zarr = self.format in ("zarr2", "zarr3", "references")
        self._restate = packing is not None or self.format == "hdf4" or self._is_zarr
        self._decoders, mask_fill = decoders, use_zarr_fill_value_as_mask
        self._mask_fill = self._is_zarr and (self.format != "zarr3" if mask_fill is None else mask_fill)
        self._auto_complex = auto_complex
        self._dropped = {drop_variables} if isinstance(drop_variables, str) else set(drop_variables or ())

    def level(self, path: str | None, flatten: bool) -> Level:
        dataset = self._file.dataset
        found = dataset[path or "/"]
        if isinstance(found, Group):
            return level_of(found, flatten)
        if found.path != "/":
            raise UnknownNameError(f"{found._handle.subject}: this is an array, not a group")
        return Level(dataset, {"array": found}, {})

    def to_dataset(self, level: Level, sizes: dict[str, int]) -> xr.Dataset:
        """`sizes` holds the lengths of the dimensions above, and gains those of this level."""
        restate = self._restate and (self._is_zarr or self._decoders.get("mask_and_scale") is not False)
        arrays = {name: array for name, array in level.arrays.items() if name not in self._dropped}
        if self.format == "netcdf4":
            arrays = {name: array for name, array in arrays.items() if _has_netcdf4_type(array)}
        # A dimension with a coordinate keeps its name.
        sizes |= {name: array.shape[0] for name, array in arrays.items() if array.dims == (name,)}
        variables = {
            name: to_variable(self._file, array, dims_of(array, sizes), restate, self._mask_fill)
            for name, array in arrays.items()
        }
        if self._auto_complex:
            variables = {name: as_complex(variable) for name, variable in variables.items()}
        share_enumerations(variables.values())
        if self.format in ("hdf4", "hdf5"):
            for variable in variables.values():
                localise_links(variable.attrs, arrays)
        attributes = without_surrogates(readable(level.group.attrs))
        if self._is_zarr:
            attributes = {name: value for name, value in attributes.items() if name[:3].lower() != "_nc"}
        store = _Store(self._file, variables, attributes, set(level.group.unlimited))
        return StoreBackendEntrypoint().open_dataset(store, **self._decoders)


def _file_of(source: Any, joining: Joining, version: str | None, opening: dict[str, Any]) -> File:
    is_path = isinstance(source, str | os.PathLike) and not hasattr(source, "read")
    if is_local := is_path and "://" not in str(source):
        source = os.path.expanduser(source)
    if isinstance(source, list | tuple) or (is_path and (joining.exclude or is_many(source))):
        # Many files hold no descriptors, and a glob must not match others later.
        source = open_sources(source, joining, version, **opening)
    if isinstance(source, Dataset):
        return File(lambda: source)
    opener = partial(open, portable(source) if is_local else source, version=version, **opening)
    # Two datasets on one file object would move each other's position, so it is opened once.
    file = File(cache(opener) if hasattr(source, "read") else opener)
    # If it has to be opened again, its branch may have moved on.
    opener.keywords["version"] = file.dataset.version
    return file


def _has_netcdf4_type(array: Array) -> bool:
    """xarray's netcdf4 engine leaves out the other types, and could not write them back."""
    dtype = array.dtype
    is_known = dtype.kind != "V" or (dtype.names is not None and not dtype.hasobject)
    if not is_known:
        warnings.warn(
            f"{array.path} is left out for its type, {dtype}: hyperslab.open reads it", stacklevel=2
        )
    return is_known


class _Store(AbstractDataStore):
    def __init__(
        self, file: File, variables: dict[str, Any], attributes: dict[str, Any], unlimited: set[str]
    ) -> None:
        self._file, self._variables, self._attributes, self._unlimited = (
            file,
            variables,
            attributes,
            unlimited,
        )

    def get_variables(self) -> dict[str, Any]:
        return self._variables

    def get_attrs(self) -> dict[str, Any]:
        return self._attributes

    def get_encoding(self) -> dict[str, Any]:
        return {"unlimited_dims": self._unlimited}

    def close(self) -> None:
        self._file.close()
