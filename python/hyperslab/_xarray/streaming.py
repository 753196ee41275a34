"""Moves dask arrays into hyperslab's, in blocks of whole chunks and within a memory budget."""

import math
import os
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from typing import Any

import dask.array
from dask.array.core import normalize_chunks, slices_from_chunks
from dask.base import compute, get_scheduler
from dask.utils import parse_bytes

from .._array import Array
from .._errors import InvalidError
from .._open import create

_USUAL_MEMORY = 1 << 30
# A thread holds its block before and after encoding, and the chunks that it compresses.
_COPIES = 4
# Smaller blocks are joined, so that each has chunks enough to compress in parallel.
_SMALLEST_BLOCK = 8 << 20


def store(pairs: list[tuple[Any, Array]], max_memory: str | int | None, client: Any, spill_path: str) -> None:
    """All arrays are computed together, so that they share what they have in common."""
    try:
        budget = _USUAL_MEMORY if max_memory is None else parse_bytes(str(max_memory))
    except ValueError:
        raise InvalidError(f'max_memory is such as "64MB", and not {max_memory!r}') from None
    # Futures that a cluster holds can only be computed there.
    client = client or getattr(get_scheduler(), "__self__", None)  # type: ignore[no-untyped-call, unused-ignore]
    with ExitStack() as stack:
        direct, spills = [], None
        for number, (data, array) in enumerate(pairs):
            limit = budget // (_COPIES * 2)
            if _bytes(_aligned(data.chunksize, array), data) > max(limit, 2 * _bytes(data.chunksize, data)):
                # Each chunk needs many blocks, which dask would all hold. The disk holds them instead.
                spills = spills or stack.enter_context(create(spill_path, "hdf5"))
                spill = spills.create_array(str(number), array.shape, array.dtype)
                _write([(data, spill)], budget, client)
                blocks = _enlarged(_aligned([1] * data.ndim, array), data, limit)
                for place in slices_from_chunks(normalize_chunks(blocks, data.shape)):  # type: ignore[no-untyped-call, unused-ignore]
                    array[place] = spill[place]
            else:
                blocks = _enlarged(_aligned(data.chunksize, array), data, min(limit, _SMALLEST_BLOCK))
                direct.append((data.rechunk(blocks), array))
        _write(direct, budget, client)
        if spills:
            spills._origin.dataset.discard()


def _bytes(shape: Any, data: Any) -> int:
    return int(math.prod(shape) * data.dtype.itemsize)


def _aligned(block: Any, array: Array) -> tuple[int, ...]:
    """The nearest block that is made of whole chunks."""
    steps = array.shards or array.chunks or (1,) * array.ndim
    axes = zip(block, steps, array.shape, strict=True)
    return tuple(end if ours == end else min(max(ours // step, 1) * step, end) for ours, step, end in axes)


def _enlarged(block: tuple[int, ...], data: Any, limit: int) -> tuple[int, ...]:
    """As many such blocks as fit, along the last axes first."""
    lengths = list(block)
    for axis in reversed(range(len(block))):
        lengths[axis] = min(lengths[axis] * max(limit // _bytes(lengths, data), 1), data.shape[axis])
    return tuple(lengths)


def _write(pairs: list[tuple[Any, Array]], budget: int, client: Any) -> None:
    if not pairs:
        return
    at_once = max(budget // (_COPIES * max(_bytes(data.chunksize, data) for data, _ in pairs)), 1)
    if client is None:
        sources, targets = map(list, zip(*pairs, strict=True))
        threads = min(at_once, os.cpu_count() or 1)
        dask.array.store(sources, targets, lock=False, scheduler="threads", num_workers=threads)  # type: ignore[attr-defined, unused-ignore]
        return
    # The target is open only here, so the cluster computes and this process writes.
    blocks = _blocks(pairs)
    while batch := list(islice(blocks, at_once)):
        computed = compute(*(block for block, _, _ in batch), scheduler=client)  # type: ignore[no-untyped-call, unused-ignore]
        for values, (_, array, place) in zip(computed, batch, strict=True):
            array[place] = values


def _blocks(pairs: list[tuple[Any, Array]]) -> Iterator[tuple[Any, Array, Any]]:
    for data, array in pairs:
        places = slices_from_chunks(data.chunks)  # type: ignore[no-untyped-call, unused-ignore]
        yield from (
            (block, array, place) for block, place in zip(data.to_delayed().flat, places, strict=True)
        )
