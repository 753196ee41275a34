"""Arrays, and the ways to select from them."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from . import _display, _native
from ._attributes import Attributes
from ._decoded import Decoded
from ._errors import ChangedError, Error, InvalidError, LimitError, SelectionError
from ._labels import to_wanted
from ._links import Link, to_paths
from ._origin import Origin
from ._points import flat_points
from ._values import NDArray, to_array

if TYPE_CHECKING:
    from xarray import DataArray

T = TypeVar("T")
Readable = _native.Array | _native.Decoded
Bound = Mapping[int, int] | Sequence[int]


class Array:
    """An array in a dataset. Index it as in numpy, to read values as they are stored, or to write.

    A key may hold one list or mask, which keeps its axis in place. For more, see `oindex` and `vindex`.
    """

    _pickled_as: tuple[tuple[int, ...], np.dtype[Any]] | None = None

    def __init__(self, origin: Origin, path: str, handle: _native.Array | None = None) -> None:
        self._origin = origin
        self._path = path
        if handle is not None:
            self._handle = handle

    @cached_property
    def _handle(self) -> _native.Array:
        handle = self._origin.dataset.root().array(self._path)
        if self._pickled_as:
            check_continues(handle, *self._pickled_as)
        return handle

    def __reduce__(self) -> tuple[Any, ...]:
        form = (self.shape, self.dtype) if "_handle" in vars(self) else self._pickled_as
        return Array, (self._origin, self._path), {"_pickled_as": form}

    def __dask_tokenize__(self) -> object:
        return self._origin.token(self._path), self.shape

    @property
    def path(self) -> str:
        """The full path, such as `/group/t`."""
        return self._path

    @property
    def name(self) -> str:
        """The last part of the path."""
        return self._path.rpartition("/")[2]

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._handle.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that all elements take in memory."""
        return self.size * self.dtype.itemsize

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements, in native byte order."""
        return self._handle.dtype

    @property
    def dims(self) -> tuple[str, ...]:
        """The name of each axis."""
        return self._handle.dims

    @property
    def max_shape(self) -> tuple[int | None, ...]:
        """How long each axis may grow. `None` is without limit."""
        return self._handle.max_shape

    @property
    def chunks(self) -> tuple[int, ...] | None:
        """The shape of the parts that are compressed on their own, if the array has any."""
        return self._handle.chunks

    @property
    def shards(self) -> tuple[int, ...] | None:
        """The shape of the shards that hold the chunks, if the array has any."""
        return self._handle.shards

    @property
    def separator(self) -> str | None:
        """In Zarr, what stands between the coordinates in the key of a chunk: `.` or `/`."""
        return self._handle.separator

    @property
    def filters(self) -> tuple[str, ...]:
        """The names of the compressor and the other filters, in the order of writing."""
        return self._handle.filters

    @property
    def fill_value(self) -> Any:
        """What unwritten elements read as, or `None` if the file does not say."""
        return self._handle.fill_value

    @property
    def holds_references(self) -> bool:
        """Whether the elements are references of HDF5, which read as paths, and a null one as `""`."""
        return self._handle.holds_references()

    @property
    def sources(self) -> list[Link]:
        """The arrays that a virtual array of HDF5 takes its values from."""
        return [Link(*parts) for parts in self._handle.sources()]

    @property
    def attrs(self) -> Attributes:
        """The attributes, as a mapping."""
        return Attributes(self._origin, self._handle.attributes())

    @property
    def oindex(self) -> "OuterIndexer":
        """Selects the outer product of any number of lists and masks: `a.oindex[[5, 1], :, [0, 7]]`."""
        return OuterIndexer(self)

    @property
    def vindex(self) -> "PointIndexer":
        """Selects points: `a.vindex[ys, xs]`. Index arrays broadcast, and their axes precede the slices'."""
        return PointIndexer(self)

    @property
    def decoded(self) -> Decoded:
        """Reads unpacked values, with NaN where they are missing and times as dates: `a.decoded[0]`."""
        return Decoded(self)

    def sel(self, coordinates: Mapping[str, Any] | None = None, /, **named: Any) -> Any:
        """Reads decoded values by coordinate: `a.sel(lat=40.01, lon=slice(-10, 10), time="2021-06")`.

        One value takes the nearest cell and drops the axis. A slice includes both ends, a list takes
        each of its values, and a partial date means its whole period. Longitude wraps.
        """
        indices = self._locate({**(coordinates or {}), **named})
        return self.decoded.oindex[tuple(slice(None) if index is None else index for index in indices)]

    def to_xarray(self, coordinates: Mapping[str, Any] | None = None, /, **named: Any) -> "DataArray":
        """What `sel` reads, or else all the decoded values, with their coordinates and attributes."""
        from ._xarray.labelled import to_xarray

        return to_xarray(self, {**(coordinates or {}), **named})

    def locate(
        self, coordinates: Mapping[str, Any] | None = None, /, **named: Any
    ) -> dict[str, int | slice | list[int]]:
        """The indices that `sel` would read, by dimension: `{"lat": 25}`."""
        indices = self._locate({**(coordinates or {}), **named})
        return {dim: index for dim, index in zip(self.dims, indices, strict=True) if index is not None}

    def __getitem__(self, key: Any) -> Any:
        return self._handle.read(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._handle.write(key, self._storable(value))

    def read_into(self, out: NDArray, key: Any = ...) -> None:
        """Reads `key` into `out`, a C-contiguous array of exactly the result's shape and type."""
        self._handle.read_into(out, key)

    def blocks(
        self, key: Any = ..., max_memory: str | int = "64MB"
    ) -> Iterator[tuple[tuple[slice, ...], NDArray]]:
        """Reads `key` in blocks of at most `max_memory`, each with its place: `result[place] = block`.

        Blocks are made of whole chunks if one fits, so that each is decoded once.
        """
        return self._holding(self._handle.blocks(key, str(max_memory)))

    def fields(self, names: str | Sequence[str]) -> "Fields":
        """Reads one field of the records, or records of several: `a.fields("x")[::2]`."""
        return Fields(self, names)

    def refresh(self) -> None:
        """Takes in what the writer of a file that was opened with `live=True` has added."""
        self._handle.refresh()
        for name in ("_decoded", "_coordinates"):
            vars(self).pop(name, None)

    def section(self, text: str) -> NDArray:
        """Reads a section in netCDF-Java's notation, such as `1:20,:,3`: ends included, axes kept."""
        return self._handle.read_section(text)

    def block(
        self,
        shape: Sequence[int] | None = None,
        *,
        index: Sequence[int] | None = None,
        offset: Sequence[int] | None = None,
        bound: Bound | None = None,
    ) -> NDArray:
        """Reads the block at `index * shape`, or at `offset`, clipped at the edge.

        `bound` fixes axes at a position and drops them: a map, or a list with -1 for the free axes.
        The other arguments list the free axes only. A length of -1 runs to the end.
        """
        return self._handle.read_block((shape, index, offset, bound))

    def write_block(
        self,
        values: Any,
        *,
        index: Sequence[int] | None = None,
        offset: Sequence[int] | None = None,
        bound: Bound | None = None,
    ) -> None:
        """Writes `values` as a block of their shape, placed as in `block`. The array grows where it may."""
        self._handle.write_block((None, index, offset, bound), self._storable(values))

    def resize(self, shape: int | Sequence[int], *, shrink: bool = False) -> None:
        """Grows the array, within `max_shape`. New elements read as the fill value.

        With `shrink`, axes may get shorter too: in netCDF, in every array that shares the dimension.
        """
        self._handle.resize(shape, bool(shrink))

    def explain(self, key: Any = ...) -> dict[str, int]:
        """What reading `key` would cost, in chunks, runs of stored bytes and bytes. It reads no data."""
        return self._handle.explain(key)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return self._handle == other._handle if isinstance(other, Array) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._handle)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        return self._as_numpy(self._handle, dtype, copy)

    def __repr__(self) -> str:
        return _display.array_text(self)

    def _repr_html_(self) -> str:
        return _display.array_html(self)

    def _as_numpy(self, source: Readable, dtype: DTypeLike | None, copy: bool | None) -> NDArray:
        if copy is False:
            raise InvalidError(f"{self._handle.subject}: reading from a file always makes a copy")
        return np.asarray(source.read(...), dtype)

    def _locate(self, coordinates: Mapping[str, Any]) -> list[int | slice | list[int] | None]:
        terms = []
        for name, value in coordinates.items():
            try:
                terms.append((name, to_wanted(value)))
            except (TypeError, ValueError) as error:
                raise SelectionError(f"{self._handle.subject}: {name}: {error}") from None
        return self._coordinates().locate(terms)

    def _holding(self, items: Iterator[T]) -> Iterator[T]:
        """The items. A writable dataset stays open for as long as they may be asked for."""
        return (item for item, _ in zip(items, repeat(self)))

    def _coordinates(self) -> _native.Coordinates:
        def sources(coordinates: _native.Coordinates) -> list[str]:
            return [array.path for array, _ in coordinates.arrays()]

        return self._kept("_kept_coordinates", lambda: _native.Coordinates(self._handle), sources)

    def _kept(self, name: str, make: Callable[[], T], sources: Callable[[T], list[str]] | None = None) -> T:
        """What `make` gives. It is made again once our attributes, or the values of its `sources`, change."""
        origin = self._origin
        if origin.dataset.is_writable:
            return make()
        kept: tuple[T, list[str], object] | None = vars(self).get(name)
        if kept is None or kept[2] != origin.revision(self._path, kept[1]):
            made = make()
            paths = sources(made) if sources else []
            kept = vars(self)[name] = made, paths, origin.revision(self._path, paths)
        return kept[0]

    def _storable(self, value: Any) -> NDArray:
        dtype = self.dtype
        try:
            if dtype.kind == "O" and self.holds_references:
                value = to_paths(value, self._origin)
            return to_array(value, dtype, self._handle.missing_marker)
        except Error:
            raise
        except (TypeError, ValueError, OverflowError) as error:
            raise InvalidError(f"{self._handle.subject}: {error}") from None


def check_continues(array: _native.Array, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Fails unless an array that is opened again can be the one that it was, though it may have grown."""
    if array.dtype != dtype or len(array.shape) != len(shape) or any(map(operator.lt, array.shape, shape)):
        raise ChangedError(f"{array.subject}: it was replaced or shrunk since it was opened; open it again")


class Fields:
    """What `Array.fields` returns."""

    def __init__(self, array: Array, names: str | Sequence[str]) -> None:
        self._array = array
        self._names = names

    def __getitem__(self, key: Any) -> Any:
        if isinstance(self._names, str):
            return self._array._handle.fields([self._names], key)[self._names]
        return self._array._handle.fields(list(self._names), key)

    def __len__(self) -> int:
        return len(self._array)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        return np.asarray(self[...], dtype)


class OuterIndexer:
    """What `Array.oindex` returns."""

    def __init__(self, array: Array) -> None:
        self._array = array

    def __getitem__(self, key: Any) -> Any:
        return self._array._handle.read(key, True)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._array._handle.write(key, self._array._storable(value), True)


class PointIndexer:
    """What `Array.vindex` returns."""

    def __init__(self, array: Array) -> None:
        self._array = array

    def __getitem__(self, key: Any) -> Any:
        return self._read(key, self._array._handle)

    def _read(self, key: Any, source: Readable) -> Any:
        parts, points = self._points(key)
        if points is None:
            return source.read(tuple(parts))
        values = source.read_points(parts)
        return values.reshape(points + values.shape[1:])[()]

    def __setitem__(self, key: Any, value: Any) -> None:
        parts, points = self._points(key)
        if points is None:
            self._array[tuple(parts)] = value
            return
        values = self._array._storable(value)
        axes = zip(parts, self._array.shape, strict=True)
        lengths = [len(range(length)[part]) for part, length in axes if isinstance(part, slice)]
        inner = (*lengths, *self._array.dtype.shape)
        try:
            values = np.broadcast_to(values, points + inner)
        except ValueError:
            cause = f"values of shape {values.shape} do not broadcast to {points + inner}"
            raise InvalidError(f"{self._array._handle.subject}: {cause}") from None
        self._array._handle.write_points(parts, values.reshape((math.prod(points), *inner)))

    def _points(self, key: Any) -> tuple[list[NDArray | slice], tuple[int, ...] | None]:
        shape, subject = self._array.shape, self._array._handle.subject
        try:
            return flat_points(key, shape)
        except (IndexError, TypeError, ValueError) as error:
            raise SelectionError(f"{subject}: {error}") from None
        except MemoryError:
            raise LimitError(f"{subject}: the points do not fit in memory") from None
