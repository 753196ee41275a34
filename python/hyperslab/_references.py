"""kerchunk references."""

import json
from typing import Any

from ._access import Access, Packing, Place, Storage, Trust
from ._notes import give


def references(
    source: Place, *, storage: Storage | None = None, trust: Trust = (), packing: Packing = None
) -> dict[str, Any]:
    """Describes a netCDF or HDF file as kerchunk references, version 1.

    Saved as JSON, they open in `hyperslab.open` and in xarray's kerchunk engine. Each array or
    attribute that references cannot express is left out with a `Note`. The arguments are those
    of `open`.
    """
    dataset = Access(storage, trust, packing).options.open(source, False)
    try:
        text, omitted = dataset.references()
    finally:
        dataset.close()
    for reason in omitted:
        give(f"left out: {reason}")
    document: dict[str, Any] = json.loads(text)
    return document
