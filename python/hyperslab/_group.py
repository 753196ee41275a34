"""Groups, and the root group that is a dataset."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import TracebackType
from typing import Any, Self

from numpy.typing import DTypeLike

from . import _display, _native, _reduce
from ._array import Array
from ._attributes import Attributes
from ._errors import InvalidError, UnknownNameError
from ._links import Link, as_link, path_of
from ._new_array import Contents, compression_name
from ._origin import Origin


class Group:
    """Groups and arrays by name or by path, with dimensions and attributes."""

    def __init__(self, origin: Origin, path: str = "/", handle: _native.Group | None = None) -> None:
        self._origin = origin
        self._path = path
        if handle is not None:
            self._handle = handle

    @cached_property
    def _handle(self) -> _native.Group:
        root = self._origin.dataset.root()
        return root if self._path == "/" else root.group(self._path)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._origin, self._path)

    @property
    def path(self) -> str:
        """The full path, such as `/group`."""
        return self._path

    @property
    def name(self) -> str:
        """The last part of the path."""
        return self._path.rpartition("/")[2]

    @property
    def links(self) -> dict[str, Link]:
        """Where each soft and external link in this group leads."""
        return {name: Link(*parts) for name, parts in self._handle.links()}

    @property
    def attrs(self) -> Attributes:
        """The attributes, as a mapping."""
        return Attributes(self._origin, self._handle.attributes())

    @property
    def dims(self) -> dict[str, int]:
        """The length of each of this group's dimensions."""
        return {name: length for name, length, _ in self._handle.dimensions()}

    @property
    def unlimited(self) -> tuple[str, ...]:
        """The names of this group's dimensions that can grow."""
        return tuple(name for name, _, grows in self._handle.dimensions() if grows)

    def __getitem__(self, path: str) -> Any:
        """The `Array` or `Group` at `path`."""
        if not path:
            raise UnknownNameError(
                f"{self._handle.subject}: an empty path, as of a null reference, names nothing"
            )
        found = self._handle.get(path)
        if isinstance(found, _native.Array):
            return self._wrap(found)
        return Group(self._origin, found.path, found)

    def __setitem__(self, path: str, value: Any) -> None:
        """Adds an array that holds `value`, or a `Link`. In HDF5, a member of this file gets a hard link."""
        is_own = isinstance(value, Array | Group) and value._origin is self._origin
        if link := as_link(value):
            self.link(path, link.path, file=link.file)
        elif isinstance(value, Group) or (is_own and self._origin.dataset.format == "hdf5"):
            self.link(path, value, hard=True)
        else:
            self.create_array(path, data=value)

    def __delitem__(self, path: str) -> None:
        """Removes the array, group or link at `path`, with all below it."""
        self._handle.delete(path)

    def __contains__(self, path: object) -> bool:
        return isinstance(path, str) and bool(path) and self._handle.contains(path)

    def __iter__(self) -> Iterator[str]:
        return iter(self._handle.names())

    def __len__(self) -> int:
        return self._handle.member_count()

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return self._handle == other._handle if isinstance(other, Group) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._handle)

    def get(self, path: str, default: Any = None) -> Any:
        """The `Array` or `Group` at `path`, or else `default`."""
        return self[path] if path in self else default  # noqa: SIM401

    def values(self) -> list[Any]:
        """The groups and arrays in this group. A link that leads nowhere gives `None`."""
        return [self.get(name) for name in self]

    def items(self) -> list[tuple[str, Any]]:
        """Each name with its group or array, as `values` gives it."""
        return [(name, self.get(name)) for name in self]

    def keys(self) -> list[str]:
        """The names of the groups and arrays in this group."""
        return self._handle.names()

    def walk(self) -> Iterator[Array]:
        """Every array below this group, once each. After one that raises, the iterator can go on."""
        return map(self._wrap, self._handle.walk())

    def create_group(self, path: str) -> "Group":
        """Adds a group."""
        made = self._handle.create_group(path)
        return Group(self._origin, made.path, made)

    def require_group(self, path: str) -> "Group":
        """The group at `path`, which is added unless it exists."""
        found = self._handle.require_group(path)
        return Group(self._origin, found.path, found)

    def link(
        self,
        path: str,
        target: "str | Group | Array",
        *,
        hard: bool = False,
        file: str | os.PathLike[str] | None = None,
    ) -> None:
        """Adds a link of HDF5 to `target`: a soft one, a `hard` one, or an external one into `file`."""
        try:
            if hard and file is not None:
                raise ValueError("a hard link cannot lead to another file")
            name = target if isinstance(target, str) else path_of(target, self._origin)
            if name is None:
                raise ValueError(f"a link leads to a path, a group or an array, not to {target!r}")
        except ValueError as error:
            raise InvalidError(f"{self._handle.subject}: linking {path!r}: {error}") from None
        self._handle.link(path, name, bool(hard), None if file is None else os.fspath(file))

    def refresh(self) -> None:
        """Takes in what the writer of a file that was opened with `live=True` has added."""
        self._handle.refresh()

    def move(self, source: str, target: str) -> None:
        """Renames an array, a group or a link, or moves it to another group, which is made if need be."""
        self._handle.move(source, target)

    def rename_dimension(self, old: str, new: str) -> None:
        """Renames a dimension of this group. Its coordinate keeps its name, so `move` that too."""
        self._handle.rename_dimension(old, new)

    def create_dimension(self, name: str, length: int | None) -> None:
        """Adds a dimension, unlimited if `length` is `None`. `create_array` adds those that it names."""
        self._handle.create_dimension(name, length)

    def create_array(
        self,
        path: str,
        shape: int | Sequence[int] | None = None,
        dtype: DTypeLike | None = None,
        *,
        data: Any = None,
        dims: str | Sequence[str] | None = None,
        unlimited: str | Sequence[str] = (),
        chunks: int | Sequence[int] | None = None,
        shards: int | Sequence[int] | None = None,
        compression: str | int | None = None,
        shuffle: bool = False,
        fill_value: Any = None,
        separator: str | None = None,
    ) -> Array:
        """Adds an array, which holds `data`, or else reads as `fill_value` until it is written.

        `dtype=str` is text of any length, and `"reference"` takes paths in HDF5.
        `unlimited` names the dimensions that may grow.
        `compression` is `deflate:LEVEL` or `zstd:LEVEL`; in Zarr also `blosc:lz4:LEVEL` or
        `blosc:zstd:LEVEL`, and in HDF5 `lzf`, `bitshuffle:lz4` or `bitshuffle:zstd:LEVEL`.
        `separator`, `.` or `/`, stands between the coordinates in the keys of Zarr's chunks.
        """
        try:
            contents = Contents(self._origin, shape, dtype, data, fill_value)
            compression = compression_name(compression)
        except (TypeError, ValueError, OverflowError) as error:
            raise InvalidError(f"{self._handle.subject}: creating {path!r}: {error}") from None
        layout = {
            "dims": None if dims is None else _names(dims),
            "unlimited": _names(unlimited),
            "chunks": None if isinstance(chunks, bool) else chunks,
            "chunked": chunks is True,
            "shards": shards,
            "separator": separator,
            "compression": compression,
            "shuffle": bool(shuffle),
            "fill_value": contents.fill,
            "references": contents.is_references,
        }
        made = self._handle.create_array(path, contents.shape, contents.dtype, layout, contents.values)
        if contents.is_masked:
            made.missing_marker()
        return self._wrap(made)

    def _wrap(self, array: _native.Array) -> Array:
        return Array(self._origin, array.path, array)

    def __repr__(self) -> str:
        return _display.group_text(self)

    def _repr_html_(self) -> str:
        return _display.group_html(self)

    def _ipython_key_completions_(self) -> list[str]:
        return self.keys()


class Dataset(Group):
    """The root group of a file or store. Get one from `open` or `create`.

    A `with` block closes it. If the block raises, a file that `create` began is discarded.
    """

    @property
    def format(self) -> str:
        """`netcdf3`, `netcdf4`, `hdf5`, `hdf4`, `grib`, `zarr2`, `zarr3` or `references`."""
        return self._origin.dataset.format

    @property
    def version(self) -> str | None:
        """The snapshot of an Icechunk repository that is open. Other formats have none."""
        return self._origin.dataset.version

    @property
    def location(self) -> str | None:
        """The absolute path, or the URL without secrets. Bytes and file objects have none."""
        return self._origin.dataset.location

    def reduce(
        self,
        *steps: str | Iterable[str],
        arrays: str | Iterable[str] | None = None,
        isel: Mapping[str, Any] | None = None,
        sel: Mapping[str, Any] | None = None,
        bbox: Sequence[float] | None = None,
        regions: _reduce.Regions = None,
        weights: str | None = None,
        baseline: slice | str | None = None,
        min_valid: float | None = None,
        max_memory: str | int | None = None,
        client: Any = None,
    ) -> "Dataset":
        """Statistics as a read-only dataset, by steps such as "max:day", "mean:month" and "mean:area".

        `arrays`, `isel`, `sel` and `bbox` select first, as in `convert`. Missing values are skipped, and
        means weigh each cell by its length in time or its area. `weights` names an array to weigh by
        instead, or is "none". `regions` is a GeoJSON file or mapping, for a step over "regions".
        `baseline` is the `slice` of dates whose means an anomaly subtracts. With `min_valid`, a result is
        missing where less than that share of its period or region has values. `max_memory` is such as
        "64MB", and by default 1 GiB. With `client`, a dask.distributed client, its workers do the work.
        """
        source, chosen = self._origin.dataset, _reduce.chosen(arrays, isel, sel, bbox, max_memory)
        flat = [step for given in steps for step in ([given] if isinstance(given, str) else given)]
        request = _reduce.steps_of(flat, regions, weights, baseline, min_valid)
        if client is None:
            return Dataset(Origin(None, _native.reduce(source, chosen, request)))
        return Dataset(Origin(None, _reduce.reduce_on(client, source, self, chosen, request)))

    def flush(self) -> None:
        """Returns once all that was written would survive a power cut.

        A new dataset still has no name then, so a kill loses it, unless it has `atomic=False`.
        """
        self._origin.dataset.flush()

    def close(self) -> None:
        """Commits, releases the file and its lock, and ends the use of this dataset's arrays."""
        self._origin.dataset.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if kind is None:
            self.close()
        else:
            self._origin.dataset.discard()


def _names(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
