"""Links, and the paths that references stand for."""

from typing import Any, NamedTuple

import numpy as np

from ._origin import Origin


class Link(NamedTuple):
    """Where a soft or an external link leads, or where a virtual array takes values from."""

    path: str
    file: str | None = None


def is_reference_type(dtype: np.dtype[Any]) -> bool:
    """Whether this is h5py's `ref_dtype`."""
    kind = dtype.metadata.get("ref") if dtype.metadata else None
    if kind is not None and kind.__name__ != "Reference":
        raise TypeError("references to regions cannot be written")
    return kind is not None


def path_of(value: Any, origin: Origin) -> str | None:
    """The path of a group or an array, which must be of this dataset. Other values have none."""
    home = getattr(value, "_origin", None)
    if not isinstance(home, Origin):
        return None
    if home is not origin:
        raise ValueError(f"{value.path} belongs to another dataset")
    return str(value.path)


def to_paths(value: Any, origin: Origin) -> Any:
    """References as paths: each is a path already, a group or an array, or `None` for the null one."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [to_paths(item, origin) for item in value]
    return "" if value is None else path_of(value, origin) or value
