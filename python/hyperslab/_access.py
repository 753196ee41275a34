"""The arguments that say how files are reached, and what of them may be pickled."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from . import _native

Place = str | os.PathLike[str]
Storage = Mapping[str, Any]
Trust = Place | Iterable[Place]
Packing = str | Mapping[str, str] | None
Coordinates = Mapping[str, str] | None

_HIDDEN_QUERY = "?..."


class Access:
    """The arguments that say how to open. A pickled copy has no secrets or relative paths."""

    def __init__(
        self,
        storage: Storage | None = None,
        trust: Trust = (),
        packing: Packing = None,
        version: str | None = None,
        valid_range: bool = False,
        coordinates: Coordinates = None,
    ) -> None:
        places = [trust] if isinstance(trust, str | os.PathLike) else trust
        self._trust = [portable(place).removesuffix(_HIDDEN_QUERY) for place in places]
        self._packing = packing if packing is None or isinstance(packing, str) else dict(packing)
        rules = [(None, packing)] if isinstance(packing, str) else list((packing or {}).items())
        self._version, self._valid_range = version, bool(valid_range)
        self._coordinates = dict(coordinates or {})
        settings, named = list(_settings(storage or {})), list(self._coordinates.items())
        self.options = _native.Options(settings, self._trust, rules, version, self._valid_range, named)

    def __reduce__(self) -> tuple[Any, ...]:
        return Access, (
            dict(self.options.storage_without_secrets()),
            self._trust,
            self._packing,
            self._version,
            self._valid_range,
            self._coordinates,
        )


def access_for(
    storage: Storage | None,
    trust: Trust,
    packing: Packing,
    version: str | None = None,
    valid_range: bool = False,
    coordinates: Coordinates = None,
) -> Access:
    """As `Access`, but quick for the defaults: making one costs as much as opening a small file."""
    if storage or trust or packing is not None or version is not None or valid_range or coordinates:
        return Access(storage, trust, packing, version, valid_range, coordinates)
    return _DEFAULT


def portable(place: Place) -> str:
    """An absolute path, or a URL without its password. A query becomes `...`, which fails to open."""
    if type(place) is str and place.startswith(os.sep):
        return place
    text = os.fsdecode(place)
    scheme, found, rest = text.partition("://")
    if not (found and scheme.isalnum()):
        return text if os.path.isabs(text) else os.path.join(os.getcwd(), text)
    # In S3, `?` and `#` are characters of a key, or of a glob.
    if scheme.lower().startswith("http"):
        rest, _, query = rest.partition("#")[0].partition("?")
        rest += _HIDDEN_QUERY if query else ""
    host, slash, path = rest.partition("/")
    # What stands before the `@` of an Azure URL is the container.
    if not host.endswith(".core.windows.net") or scheme.lower().startswith("http"):
        host = host.rpartition("@")[2]
    return f"{scheme}://{host}{slash}{path}"


def _settings(storage: Storage) -> Iterator[tuple[str, str]]:
    for name, value in storage.items():
        # fsspec nests the endpoint and the region.
        if name == "client_kwargs" and isinstance(value, Mapping):
            yield from _settings(value)
        elif value is not None:
            yield name, str(value)


_DEFAULT = Access()
