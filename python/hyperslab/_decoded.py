"""An array's values as the CF conventions give them."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._dates import from_dates
from ._errors import InvalidError
from ._values import NDArray

if TYPE_CHECKING:
    from ._array import Array


class Decoded:
    """What `Array.decoded` returns. It is indexed as the array is. What is written to it is packed."""

    def __init__(self, array: "Array") -> None:
        self._array = array
        # Attributes that make no sense fail here, and not at the first read.
        _ = self._handle

    @property
    def _handle(self) -> _native.Decoded:
        array = self._array
        return array._kept("_decoded", lambda: _native.Decoded(array._handle))

    def __reduce__(self) -> tuple[Any, ...]:
        return Decoded, (self._array,)

    def __dask_tokenize__(self) -> object:
        return "decoded", self._array.__dask_tokenize__()

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._array.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._array.ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the values. Dates of calendars other than the Gregorian are objects.

        In the standard calendar, a read that holds a date before 1582-10-15 gives objects too.
        """
        return self._handle.dtype

    @property
    def packing(self) -> str | None:
        """The rule in force, `cf`, `hdf4` or `divide`, if the array is packed."""
        return self._handle.packing

    @property
    def oindex(self) -> "Indexer":
        """Selects the outer product of lists and masks, as `Array.oindex` does."""
        return Indexer(
            lambda key: self._handle.read(key, True), lambda key, value: self._write(key, value, True)
        )

    @property
    def vindex(self) -> "Reader":
        """Selects points, as `Array.vindex` does."""
        return Reader(lambda key: self._array.vindex._read(key, self._handle))

    def __getitem__(self, key: Any) -> Any:
        return self._handle.read(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._write(key, value, False)

    def _write(self, key: Any, value: Any, outer: bool) -> None:
        if self.dtype.kind not in "iufM" and self._handle.calendar is None:
            (self._array.oindex if outer else self._array)[key] = value
            return
        try:
            if isinstance(value, list | tuple) and any(isinstance(item, np.ma.MaskedArray) for item in value):
                value = np.ma.stack(value)
            values = np.ma.getdata(value, subok=False)
            if self._handle.calendar is not None:
                values = from_dates(values, self._handle.calendar)
            if np.ma.is_masked(value):
                gap = np.array("NaT", values.dtype) if values.dtype.kind in "mM" else np.nan
                values = np.where(np.ma.getmaskarray(value), gap, values)
        except (TypeError, ValueError, OverflowError) as error:
            raise InvalidError(f"{self._array._handle.subject}: {error}") from None
        self._handle.write(key, values, outer)

    def read_into(self, out: NDArray, key: Any = ...) -> None:
        """Reads `key` into `out`, as `Array.read_into` does."""
        self._handle.read_into(out, key)

    def blocks(
        self, key: Any = ..., max_memory: str | int = "64MB"
    ) -> Iterator[tuple[tuple[slice, ...], NDArray]]:
        """Reads `key` block by block, as `Array.blocks` does."""
        return self._array._holding(self._handle.blocks(key, str(max_memory)))

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self._array)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        return self._array._as_numpy(self._handle, dtype, copy)

    def __repr__(self) -> str:
        return f"<hyperslab decoded {self._array.path!r} {self.dtype} {self.shape}>"


class Reader:
    """Square brackets that read."""

    def __init__(self, read: Callable[[Any], Any]) -> None:
        self._read = read

    def __getitem__(self, key: Any) -> Any:
        return self._read(key)


class Indexer(Reader):
    """Square brackets that write too."""

    def __init__(self, read: Callable[[Any], Any], write: Callable[[Any, Any], None]) -> None:
        super().__init__(read)
        self._write = write

    def __setitem__(self, key: Any, value: Any) -> None:
        self._write(key, value)
