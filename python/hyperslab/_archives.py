"""Many files as one dataset, and their saved index."""

import os
from collections.abc import Iterable
from functools import partial
from typing import Any, Literal, NamedTuple, Self

from . import _native
from ._access import Access, Coordinates, Packing, Place, Storage, Trust, portable
from ._errors import InvalidError
from ._group import Dataset
from ._open import open
from ._origin import Origin

Sources = Place | Iterable[Place]
Names = str | Iterable[str] | None
Repeats = Literal["first", "last"] | None


class Joining(NamedTuple):
    """The arguments that say how files join."""

    along: tuple[str, ...]
    repeats: Repeats
    exclude: tuple[str, ...]

    @classmethod
    def of(cls, along: Names, repeats: Repeats, exclude: Names) -> Self:
        return cls(_names(along), repeats, _names(exclude))

    def options(self, access: Access) -> _native.Options:
        return access.options.joining(*self)


def open_many(
    sources: Sources,
    along: Names = None,
    *,
    repeats: Repeats = None,
    exclude: Names = None,
    storage: Storage | None = None,
    trust: Trust = (),
    packing: Packing = None,
    valid_range: bool = False,
    coordinates: Coordinates = None,
) -> Dataset:
    """Opens a glob, or a list of paths, URLs and globs, for reading as one dataset.

    In a glob, `{name}` matches as `*` does and becomes a labelled first axis. `@FILE` stands for the
    sources that a file lists. Each array is joined from the files that hold it, along the dimension or
    dimensions `along`, in the order of their coordinates. By default that is the one unlimited
    dimension, and else the one time coordinate. A step that several files hold is an error, unless
    `repeats` is "first" or "last". `exclude` leaves arrays out. Where files differ in packing or time
    units, read with `decoded` or `sel`. The other arguments are those of `open`.
    """
    access = Access(storage, trust, packing, None, valid_range, coordinates)
    joining = Joining.of(along, repeats, exclude)
    dataset = joining.options(access).open_many(_listed(sources))
    files = [portable(source) for source in dataset.sources]
    return Dataset(Origin(partial(_reopen_many, files, joining, access), dataset))


def index(
    sources: Sources,
    target: Place,
    along: Names = None,
    *,
    repeats: Repeats = None,
    exclude: Names = None,
    storage: Storage | None = None,
    trust: Trust = (),
    packing: Packing = None,
) -> None:
    """Saves what `open_many` makes of the sources as a CF aggregation, which `open` reads at once.

    The index is a small netCDF file that holds the coordinates, and names the files relative to itself.
    One that is there already is replaced, and only files that are new or have changed are read.
    """
    Joining.of(along, repeats, exclude).options(Access(storage, trust, packing)).index(
        _listed(sources), target
    )


def is_many(source: object) -> bool:
    """Whether it is a pattern or a list, and not the name of one file."""
    return _native.is_pattern(source) if isinstance(source, str | os.PathLike) else True


def open_sources(source: Sources, joining: Joining, version: str | None = None, **opening: Any) -> Dataset:
    """As `open` for one file, and else as `open_many`."""
    if not isinstance(source, str | os.PathLike) or is_many(source):
        if version is not None:
            raise InvalidError("version applies to one Icechunk repository, and not to many files")
        return open_many(source, joining.along, repeats=joining.repeats, exclude=joining.exclude, **opening)
    if not joining.exclude:
        return open(source, version=version, **opening)
    access = Access(version=version, **opening)
    dataset = _open_without_excluded(source, joining, access)
    return Dataset(Origin(partial(_open_without_excluded, portable(source), joining, access), dataset))


def _reopen_many(files: list[str], joining: Joining, access: Access) -> _native.Dataset:
    return joining.options(access).open_many(files)


def _open_without_excluded(file: Place, joining: Joining, access: Access) -> _native.Dataset:
    return joining.options(access).open_sources([file])


def _listed(sources: Sources) -> list[Place]:
    return [sources] if isinstance(sources, str | os.PathLike) else list(sources)


def _names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())
