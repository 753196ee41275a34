"""Which arrays make up one xarray dataset, and what their dimensions are called."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._array import Array
from .._group import Group
from .variables import readable


@dataclass
class Level:
    """A group's arrays by name, and the groups below it."""

    group: Group
    arrays: dict[str, Array]
    groups: dict[str, Group]


def level_of(group: Group, flatten: bool) -> Level:
    """With `flatten`, a grid or swath holds its fields directly, and so does a root that has just one."""
    merged = group._handle.merged_groups() if flatten else []
    members = {
        name: member
        for holder in (group, *map(group.__getitem__, merged))
        for name, member in readable(holder).items()
        if not any(f"{path}/".startswith(f"{member.path}/") for path in merged)
    }
    arrays = {name: member for name, member in members.items() if isinstance(member, Array)}
    return Level(group, arrays, {name: member for name, member in members.items() if name not in arrays})


def grids_and_swaths(root: Level) -> list[str]:
    """The paths of those that are still groups of their own."""
    paths = {group.path for group in root.groups.values()}
    return [path for path in root.group._handle.grids_and_swaths() if path in paths]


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
