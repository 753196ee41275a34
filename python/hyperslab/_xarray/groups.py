"""Which arrays make up one xarray dataset, and what their dimensions are called."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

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


def level_of(group: Group, flatten: bool) -> Level:
    """With `flatten`, a grid or swath holds its fields directly, and so does a root that has just one."""
    members = readable(group)
    arrays = {name: member for name, member in members.items() if isinstance(member, Array)}
    level = Level(group, arrays, {name: member for name, member in members.items() if name not in arrays})
    if not flatten:
        return level
    if group.path == "/" and len(holders := grids_and_swaths(level)) == 1:
        _absorb(level, holders[0].path.split("/")[1], level_of(holders[0], flatten))
    for name in _FIELDS:
        if name in level.groups:
            _absorb(level, name, level_of(level.groups[name], flatten=False))
    return level


def grids_and_swaths(root: Level) -> list[Group]:
    """HDF-EOS 2 keeps them in the root, and HDF-EOS 5 two levels below it."""
    groups = list(root.groups.values())
    if "HDFEOS" in root.groups:
        kinds = level_of(root.groups["HDFEOS"], flatten=False).groups.values()
        groups += [group for kind in kinds for group in level_of(kind, flatten=False).groups.values()]
    return [group for group in groups if not set(group).isdisjoint(_FIELDS)]


def localise_links(attributes: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Where an attribute gives the path of an array in the same dataset, xarray needs its name."""
    for link in ("coordinates", "grid_mapping", "bounds"):
        if isinstance(attributes.get(link), str) and "/" in attributes[link]:
            for name, array in arrays.items():
                attributes[link] = f" {attributes[link]} ".replace(f" {array.path} ", f" {name} ").strip()


def dims_of(array: Array, sizes: dict[str, int]) -> tuple[str, ...]:
    """xarray needs one length a name, so a name that `sizes` has with another gets its length added."""

    def names() -> Iterator[str]:
        inner = (f"{array.name}_dim_{axis}" for axis in range(len(array.dtype.shape)))
        for name, length in zip((*array.dims, *inner), array.shape + array.dtype.shape, strict=True):
            while sizes.setdefault(name, length) != length:
                name = f"{name}_{length}"
            yield name

    return tuple(names())


def _absorb(level: Level, name: str, inner: Level) -> None:
    """Moves a group's members up, unless one of their names is taken."""
    taken = (level.arrays.keys() | level.groups.keys()) - {name}
    if taken.isdisjoint(inner.arrays.keys() | inner.groups.keys()):
        del level.groups[name]
        level.arrays |= inner.arrays
        level.groups |= inner.groups
