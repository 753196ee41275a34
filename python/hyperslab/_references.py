"""kerchunk references."""

import json
from typing import Any

from ._access import Packing, Storage, Trust
from ._archives import Joining, Names, Repeats, Sources, open_sources
from ._notes import give


def references(
    source: Sources,
    *,
    along: Names = None,
    repeats: Repeats = None,
    exclude: Names = None,
    storage: Storage | None = None,
    trust: Trust = (),
    packing: Packing = None,
) -> dict[str, Any]:
    """Describes a netCDF or HDF file, or a glob or list of them, as kerchunk references, version 1.

    Saved as JSON, they open in `hyperslab.open` and in xarray's kerchunk engine. Each array or
    attribute of one file that references cannot express is left out with a `Note`. Many files are
    described exactly, or refused: `index` saves any join. The arguments are those of `open_many`.
    """
    joining = Joining.of(along, repeats, exclude)
    with open_sources(source, joining, storage=storage, trust=trust, packing=packing) as dataset:
        text, omitted = dataset._origin.dataset.references()
    for reason in omitted:
        give(f"left out: {reason}")
    document: dict[str, Any] = json.loads(text)
    return document
