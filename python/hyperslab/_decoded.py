"""An array's values as the CF conventions give them."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._values import NDArray

if TYPE_CHECKING:
    from ._array import Array


class Decoded:
    """What `Array.decoded` returns. It is indexed as the array is, for reading."""

    def __init__(self, array: "Array") -> None:
        self._array = array
        # Attributes that make no sense fail here, and not at the first read.
        _ = self._handle

    @property
    def _handle(self) -> _native.Decoded:
        array = self._array
        return array._kept("_decoded", lambda: _native.Decoded(array._handle), of_coordinates=False)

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
    def oindex(self) -> "Reader":
        """Selects the outer product of lists and masks, as `Array.oindex` does."""
        return Reader(lambda key: self._handle.read(key, True))

    @property
    def vindex(self) -> "Reader":
        """Selects points, as `Array.vindex` does."""
        return Reader(lambda key: self._array.vindex._read(key, self._handle))

    def __getitem__(self, key: Any) -> Any:
        return self._handle.read(key)

    def read_into(self, out: NDArray, key: Any = ...) -> None:
        """Reads `key` into `out`, as `Array.read_into` does."""
        self._handle.read_into(out, key)

    def blocks(
        self, key: Any = ..., max_memory: str | int = "64MB"
    ) -> Iterator[tuple[tuple[slice, ...], NDArray]]:
        """Reads `key` block by block, as `Array.blocks` does."""
        return self._handle.blocks(key, str(max_memory))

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
