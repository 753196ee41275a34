"""What the handles of one dataset share: how to open it again elsewhere, and when to close it."""

import atexit
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from functools import cached_property
from itertools import chain
from stat import S_ISREG
from typing import Any

from . import _native
from ._errors import ChangedError, InvalidError
from ._stamps import Stamp, digest, files_below, remote_stamp, stamp_of


class Origin:
    """Shared by all the handles of one dataset.

    `reopen` must pickle and hold no secret. It is `None` where the dataset cannot be opened again.
    With `expected`, it must open the files that had this stamp.
    """

    # Whether Python is ending because of an exception.
    has_died = False
    _is_writable = False

    def __init__(
        self,
        reopen: Callable[[], _native.Dataset] | None,
        dataset: _native.Dataset | None = None,
        expected: Stamp | None = None,
    ) -> None:
        self._reopen, self._expected = reopen, expected
        if dataset is not None:
            self.dataset = self._adopt(dataset)

    @cached_property
    def dataset(self) -> _native.Dataset:
        """The open dataset. After unpickling, the first use opens it."""
        assert self._reopen is not None
        return self._adopt(self._reopen())

    def _adopt(self, dataset: _native.Dataset) -> _native.Dataset:
        location, self._is_writable = dataset.location, dataset.is_writable
        # A file that is replaced stays open as it was, so its name may come to mean another.
        self._opened = None if self._is_writable else _status(location)
        self._folder = location if self._opened and not S_ISREG(self._opened.st_mode) else None
        if self._expected and not ((found := self._stamp_of(dataset)) and found.matches(self._expected)):
            raise ChangedError(f"{dataset.name}: it has changed since it was first opened; open it again")
        return dataset

    def _stamp_of(self, dataset: _native.Dataset) -> Stamp | None:
        if fingerprint := dataset.fingerprint:
            return remote_stamp(fingerprint)
        files = [_status(file) for file in dataset.files] or [self._opened]
        regular = [file for file in files if file and S_ISREG(file.st_mode)]
        return stamp_of(regular) if len(regular) == len(files) else None

    @cached_property
    def stamp(self) -> Stamp | None:
        """Of the files, local or remote. Zarr stores change in use, and have none."""
        return self._expected or self._stamp_of(self.dataset)

    def revision(self, described: str, valued: list[str]) -> str | None:
        """Differs once another program changes the attributes of one array, or the values of others.

        It is `None` where that is an error anyway, or would take a request to find out.
        """
        folder = self._folder
        if folder is None:
            return digest([self.dataset.location or ""]) if valued and self._opened else None
        documents = [f"{folder}{described}/{name}" for name in ("zarr.json", ".zattrs")]
        return digest(chain(documents, *(files_below(folder + path) for path in valued)))

    def token(self, array: str) -> object:
        """What names the present values of an array, for dask."""
        if self._reopen is None:
            return uuid.uuid4().hex
        # URLs that differ only in their hidden queries may have one fingerprint.
        stamp = None if self.dataset.fingerprint else self.stamp
        known = self.dataset.version or stamp or self.revision(array, [array])
        return pickle.dumps(self._reopen), array, repr(known) if known else self._unique

    @cached_property
    def _unique(self) -> str:
        return uuid.uuid4().hex

    def __reduce__(self) -> tuple[Any, ...]:
        if self._reopen is None:
            raise InvalidError(
                f"{self.dataset.name}: only a dataset opened for reading, "
                "from a path, a URL or bytes, can be pickled"
            )
        is_open = "dataset" in vars(self)
        stamp = self.stamp if is_open else self._expected
        is_remote = "://" in (self.dataset.location or "") if is_open else "_unique" in vars(self)
        return Origin, (self._reopen, None, stamp), {"_unique": self._unique} if is_remote else None

    def __del__(self) -> None:
        """Closes as any call does: without the GIL. Python reports what this raises."""
        if self._is_writable:
            self.dataset.discard() if self.has_died else self.dataset.close()


def _status(location: str | None) -> os.stat_result | None:
    try:
        return os.stat(location) if location and "://" not in location else None
    except OSError:
        return None


@atexit.register
def _note_death() -> None:
    # At a prompt, the last exception is only the last mistake.
    Origin.has_died = getattr(sys, "last_value", None) is not None and not hasattr(sys, "ps1")
