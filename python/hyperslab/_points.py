"""Keys of `vindex`: index arrays that broadcast against each other, with slices among them."""

from typing import Any

import numpy as np

from ._values import NDArray


def flat_points(key: Any, shape: tuple[int, ...]) -> tuple[list[NDArray | slice], tuple[int, ...] | None]:
    """A slice or a flat list of positions for each axis, and the shape of the points if there are any.

    Raises `IndexError`, `TypeError` or `ValueError` for a key that is malformed.
    """
    parts = _one_part_an_axis(key if isinstance(key, tuple) else (key,), shape)
    shapes = [part.shape for part in parts if not isinstance(part, slice)]
    points = np.broadcast_shapes(*shapes)
    flat = [part if isinstance(part, slice) else np.broadcast_to(part, points).ravel() for part in parts]
    return flat, points if shapes else None


def _one_part_an_axis(key: tuple[Any, ...], shape: tuple[int, ...]) -> list[NDArray | slice]:
    items: list[Any] = [
        item if item is ... or isinstance(item, slice) else _index_array(item) for item in key
    ]
    given = sum(item.ndim if _is_mask(item) else 1 for item in items if item is not ...)
    ellipses = sum(item is ... for item in items)
    if ellipses > 1:
        raise IndexError("a key takes one ellipsis")
    if given > len(shape):
        raise IndexError(f"{given} indices were given for {len(shape)} axes")
    parts: list[NDArray | slice] = []
    for item in items if ellipses else [*items, ...]:
        if item is ...:
            parts += [slice(None)] * (len(shape) - given)
        elif _is_mask(item):
            covered = shape[len(parts) :][: item.ndim]
            if item.shape != covered:
                raise IndexError(f"a mask of shape {item.shape} does not fit axes of shape {covered}")
            parts += item.nonzero()
        else:
            if isinstance(item, slice):
                item.indices(0)  # raises if it is malformed
            parts.append(item)
    return parts


def _is_mask(item: Any) -> bool:
    return isinstance(item, np.ndarray) and item.dtype == bool


def _index_array(item: Any) -> Any:
    array = np.asarray(item)
    if array.size == 0 and array.dtype != bool:
        return array.astype(np.int64)
    if np.ma.is_masked(item) or not (array.dtype.kind in "iu" or (array.dtype == bool and array.ndim)):
        raise IndexError(f"vindex takes integers, masks and slices, not {item!r}")
    return array
