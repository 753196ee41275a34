"""Links, and the paths that references stand for."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ._origin import Origin


class Link(NamedTuple):
    """Where a soft or an external link leads, or where a virtual array takes values from."""

    path: str
    file: str | None = None


def is_reference_type(dtype: np.dtype[Any]) -> bool:
    """Whether this is h5py's `ref_dtype`. References that cannot be made are a `TypeError`."""
    metadata: Mapping[str, Any] = dtype.metadata or {}
    parts = [dtype[name] for name in dtype.names or ()] + [metadata.get("vlen"), dtype.shape and dtype.base]
    if any(isinstance(part, np.dtype) and is_reference_type(part) for part in parts):
        raise TypeError("a new type cannot have references inside a record, an array or a sequence")
    kind = metadata.get("ref")
    if kind is not None and kind.__name__ != "Reference":
        raise TypeError("references to regions cannot be written")
    return kind is not None


def as_link(value: Any) -> Link | None:
    """The link that a value stands for, which may be h5py's `SoftLink` or `ExternalLink`."""
    if type(value).__module__.startswith("h5py") and type(value).__name__ in ("SoftLink", "ExternalLink"):
        return Link(value.path, getattr(value, "filename", None))
    return value if isinstance(value, Link) else None


def path_of(value: Any, origin: Origin) -> str | None:
    """The path of a group or an array, which must be of this dataset. Other values have none."""
    home = getattr(value, "_origin", None)
    if not isinstance(home, Origin):
        return None
    if home is not origin:
        raise ValueError(f"{value.path} belongs to another dataset")
    root = origin.dataset.root()
    if not root.contains(value.path) or root.get(value.path) != value._handle:
        raise ValueError(f"{value.path} was moved or deleted; open it again")
    return str(value.path)


def to_paths(value: Any, origin: Origin) -> Any:
    """References as paths: each is a path already, a group or an array, or `None` for the null one."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [to_paths(item, origin) for item in value]
    return "" if value is None else path_of(value, origin) or value
