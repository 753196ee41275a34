"""Attributes as a mapping."""

import json
from collections.abc import Iterator, MutableMapping
from typing import Any

import numpy as np

from . import _native
from ._errors import Error, InvalidError
from ._links import path_of
from ._origin import Origin

_ZARR = ("zarr2", "zarr3")


class Attributes(MutableMapping[str, Any]):
    """The attributes of a group or an array, in the file's order.

    A value is converted when it is asked for, so one that cannot be read fails alone.
    """

    __slots__ = ("_handle", "_origin")

    def __init__(self, origin: Origin, handle: _native.Attributes) -> None:
        self._origin = origin
        self._handle = handle

    def __getitem__(self, name: str) -> Any:
        return self._handle.get(name)

    def __setitem__(self, name: str, value: Any) -> None:
        try:
            if (path := path_of(value, self._origin)) is not None:
                self._handle.set_reference(name, path)
                return
            typed = _typed(value, self._origin.dataset.format)
            stored = json.dumps(value, default=_plain) if typed is None else typed
        except Error:
            raise
        except (TypeError, ValueError) as error:
            raise InvalidError(f"{self._handle.subject}: attribute {name!r}: {error}") from None
        self._handle.set(name, stored)

    def __delitem__(self, name: str) -> None:
        self._handle.remove(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._handle.names())

    def __len__(self) -> int:
        return len(self._handle.names())

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._handle.contains(name)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{name!r}: {self._shown(name)}" for name in self) + "}"

    def _shown(self, name: str) -> str:
        try:
            return repr(self[name])
        except Error:
            return "<unreadable>"


def _typed(value: Any, file_format: str) -> np.ndarray[Any, Any] | None:
    """The value as an array, or `None` where only JSON holds it exactly."""
    if isinstance(value, np.ndarray | np.generic):
        if np.ma.is_masked(value):
            raise ValueError("an attribute cannot hold masked values")
        return np.asarray(value)
    if isinstance(value, bytes):
        return np.array(value, object)
    if file_format in _ZARR:
        return None
    if value is None:
        raise TypeError("only Zarr has a value for None; `del` removes an attribute")
    items = np.array(value, object)
    if items.size and all(isinstance(item, str | bytes) for item in items.flat):
        return items
    if not all(isinstance(item, int | float | complex | np.number | np.bool) for item in items.flat):
        return None
    numbers = np.array(value)
    is_exact = all(
        ours == theirs or ours != ours
        for ours, theirs in zip(items.flat, numbers.ravel().tolist(), strict=True)
    )
    return numbers if is_exact and numbers.dtype != object else None


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a value of type {type(value).__name__} cannot be stored")
