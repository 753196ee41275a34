"""The planner on its own, for people who build their own stores."""

from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import Any, NamedTuple

from . import _native


class ChunkProjection(NamedTuple):
    """One chunk's share of a selection: `result[in_result] = chunk[in_chunk]`.

    `whole` tells that every element of the chunk that lies inside the array is selected.
    """

    coords: tuple[int, ...]
    in_chunk: tuple[int | slice, ...]
    in_result: tuple[int | slice, ...]
    whole: bool


def project(shape: Sequence[int], chunks: Sequence[int], key: Any) -> Iterator[ChunkProjection]:
    """Each chunk that a key of integers and slices touches, lazily and in C order."""
    return starmap(ChunkProjection, _native.project(shape, chunks, key))


def runs(shape: Sequence[int], key: Any) -> Iterator[tuple[int, int, int]]:
    """The longest runs of a key of integers and slices: (source, destination, length), in elements."""
    return _native.runs(shape, key)
