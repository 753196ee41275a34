"""Which arrays make up one xarray dataset, and what their dimensions are called."""

from collections.abc import Iterator
from dataclasses import dataclass

from .._array import Array
from .._group import Group
from .variables import readable

# The groups in which HDF-EOS keeps the arrays of one grid or swath.
_FIELDS = ("Data Fields", "Geolocation Fields")


@dataclass
class Level:
    """A group's arrays by name, and the groups below it."""

    group: Group
    arrays: dict[str, Array]
    groups: dict[str, Group]


def level_of(group: Group, file_format: str) -> Level:
    """An HDF-EOS grid or swath holds its fields directly, and so does an HDF4 root that has just one."""
    level = _members(group)
    if file_format != "hdf4" and not (file_format == "hdf5" and group.path.startswith("/HDFEOS/")):
        return level
    if group.path == "/":
        holders = [name for name, child in level.groups.items() if set(child) & set(_FIELDS)]
        if len(holders) == 1:
            _absorb(level, holders[0], level_of(level.groups[holders[0]], file_format))
    for name in _FIELDS:
        if name in level.groups:
            _absorb(level, name, _members(level.groups[name]))
    return level


def dims_of(array: Array, sizes: dict[str, int]) -> tuple[str, ...]:
    """xarray needs one length a name, so a name that `sizes` has with another gets its length added."""

    def names() -> Iterator[str]:
        inner = (f"{array.name}_dim_{axis}" for axis in range(len(array.dtype.shape)))
        for name, length in zip((*array.dims, *inner), array.shape + array.dtype.shape, strict=True):
            while sizes.setdefault(name, length) != length:
                name = f"{name}_{length}"
            yield name

    return tuple(names())


def _members(group: Group) -> Level:
    members = readable(group)
    arrays = {name: member for name, member in members.items() if isinstance(member, Array)}
    return Level(group, arrays, {name: member for name, member in members.items() if name not in arrays})


def _absorb(level: Level, name: str, inner: Level) -> None:
    """Moves a group's members up, unless one of their names is taken."""
    taken = (level.arrays.keys() | level.groups.keys()) - {name}
    if taken.isdisjoint(inner.arrays.keys() | inner.groups.keys()):
        del level.groups[name]
        level.arrays |= inner.arrays
        level.groups |= inner.groups
