"""Files as xarray expects them: opened again after `close`, few open at a time, and picklable."""

import contextlib
import uuid
import weakref
from collections.abc import Callable
from typing import Any, Self

from .. import _native
from .._errors import ChangedError, InvalidError
from .._group import Dataset
from .._origin import Origin
from .._stamps import Stamp

_MOST_OPEN = 128

# The oldest comes first. A dataset that leaves is not closed, so reads that are under way
# go on, and it lets go of its file when they end. That is why no lock is needed.
_OPEN: dict[str, Dataset] = {}


class File:
    """A dataset that is opened when it is needed. Copies in one process share it."""

    def __init__(self, opener: Callable[[], Dataset], key: str | None = None) -> None:
        self._opener = opener
        self._key = key or uuid.uuid4().hex
        self._reopen: Callable[[], _native.Dataset] | None = None
        self._stamp: Stamp | None = None
        if key is None:
            weakref.finalize(self, _OPEN.pop, self._key, None)

    @property
    def dataset(self) -> Dataset:
        if dataset := _OPEN.get(self._key):
            return dataset
        # What xarray holds of the metadata belongs to the file as it was first opened.
        dataset = self._opener()
        origin = dataset._origin
        if self._stamp and origin.stamp and origin.stamp.replaces(self._stamp):
            raise ChangedError(f"{origin.dataset.name}: it was replaced since it was opened; open it again")
        self._reopen, self._stamp = origin._reopen, self._stamp or origin.stamp
        dataset = _OPEN.setdefault(self._key, dataset)
        # Another thread may change the map at the same time.
        with contextlib.suppress(RuntimeError, StopIteration):
            while len(_OPEN) > _MOST_OPEN:
                _OPEN.pop(next(iter(_OPEN)), None)
        return dataset

    @property
    def may_have_changed(self) -> bool:
        """Whether its metadata may differ from what was first opened."""
        origin = self.dataset._origin
        return origin.stamp is None or origin.stamp != self._stamp

    def close(self) -> None:
        _OPEN.pop(self._key, None)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self._reopen is None:
            raise InvalidError("only a dataset opened from a path, a URL or bytes can be pickled")
        return _restore, (self._reopen, self._key, self._stamp)


def _restore(reopen: Callable[[], _native.Dataset], key: str, stamp: Stamp | None = None) -> File:
    file = File(lambda: Dataset(Origin(reopen, None, stamp)), key)
    file._reopen, file._stamp = reopen, stamp
    return file
