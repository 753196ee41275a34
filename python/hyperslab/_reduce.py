"""The arguments of a reduction, and its tasks on dask.distributed.

Each worker makes the same plan once, and runs tasks by their numbers. This process takes what they give.
"""

import json
import os
import pickle
import threading
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from . import _native
from ._errors import ChangedError, InvalidError
from ._labels import to_wanted
from ._tasks import results_of

Steps = str | Iterable[str]
Regions = str | os.PathLike[str] | Any
"""A GeoJSON file, its mapping, or anything with `__geo_interface__`."""

# More tasks than this in a stage are handed out several at a time, since each costs the scheduler time.
_MOST_CALLS = 4096

_joined: dict[str, tuple[_native.ReductionTasks, set[int]]] = {}
_joining = threading.Lock()


def chosen(
    arrays: str | Iterable[str] | None,
    isel: Mapping[str, Any] | None,
    sel: Mapping[str, Any] | None,
    bbox: Sequence[float] | None,
    max_memory: str | int | None,
) -> dict[str, Any]:
    """The arguments that converting and reducing share."""
    return {
        "arrays": [arrays] if isinstance(arrays, str) else None if arrays is None else list(arrays),
        "isel": by_dimension("isel", isel),
        "sel": [(name, to_wanted(value)) for name, value in by_dimension("sel", sel)],
        "bbox": None if bbox is None else tuple(bbox),
        "max_memory": None if max_memory is None else str(max_memory),
    }


def by_dimension(argument: str, given: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
    if given is not None and not isinstance(given, Mapping):
        raise InvalidError(f'{argument} maps the names of dimensions, as in {{"time": 10}}, and is {given!r}')
    return list((given or {}).items())


def steps_of(
    steps: Steps, regions: Regions, weights: str | None, baseline: Any, min_valid: float | None
) -> dict[str, Any]:
    shapes = getattr(regions, "__geo_interface__", regions)
    is_text = isinstance(shapes, Mapping)
    if isinstance(baseline, tuple | list) and len(baseline) == 2:
        baseline = slice(*baseline)
    elif isinstance(baseline, str) and ".." in baseline:
        baseline = slice(*(end.strip() or None for end in baseline.split("..", 1)))
    elif baseline is not None and not isinstance(baseline, slice):
        baseline = slice(baseline, baseline)
    return {
        "steps": [steps] if isinstance(steps, str) else list(steps),
        "regions_file": None if is_text else regions,
        "regions_text": json.dumps(shapes, default=str).encode() if is_text else None,
        "weights": weights,
        "baseline": None if baseline is None else to_wanted(baseline),
        "min_valid": min_valid,
    }


@dataclass(frozen=True)
class _Job:
    """All that a worker needs to make the plan."""

    source: Any
    """A dataset, or what opens it."""
    chosen: dict[str, Any]
    steps: dict[str, Any]
    fingerprint: int


def reduce_on(
    client: Any, source: _native.Dataset, reopen: Any, chosen: dict[str, Any], steps: dict[str, Any]
) -> _native.Dataset:
    tasks, key = _native.ReductionTasks(source, chosen, steps), uuid.uuid4().hex
    if steps["regions_file"] is not None:
        steps = steps | {"regions_file": None, "regions_text": Path(steps["regions_file"]).read_bytes()}
    # Unlike scattered data, the result of a task is made again if its worker dies.
    job = client.submit(bytes, pickle.dumps(_Job(reopen, chosen, steps, tasks.fingerprint)), pure=False)
    earlier: list[Any] = []

    def calls(stage: int, count: int) -> list[Callable[[], Any]]:
        each, given = count // _MOST_CALLS + 1, list(earlier)
        numbers = (range(first, min(first + each, count)) for first in range(0, count, each))
        return [partial(client.submit, _run, key, job, given, stage, some, pure=False) for some in numbers]

    try:
        for stage, count in enumerate(tasks.counts):
            if stage + 1 < len(tasks.counts):
                earlier.append(client.submit(list, [call() for call in calls(stage, count)], pure=False))
                continue
            for some in results_of(client, calls(stage, count)):
                for number, given in some:
                    tasks.accept(stage, number, given)
        return tasks.finish()
    finally:
        # Workers that cannot be reached hold nothing that matters.
        with suppress(Exception):
            client.run(_leave, key, on_error="ignore")


def _run(key: str, pickled: bytes, earlier: list[Any], stage: int, numbers: range) -> list[tuple[int, bytes]]:
    with _joining:
        if key not in _joined:
            _joined[key] = _join(pickle.loads(pickled)), set()
        tasks, accepted = _joined[key]
        for before in set(range(stage)) - accepted:
            for number, given in (pair for some in earlier[before] for pair in some):
                tasks.accept(before, number, given)
            accepted.add(before)
    return [(number, tasks.run(stage, number)) for number in numbers]


def _join(job: _Job) -> _native.ReductionTasks:
    source = (job.source() if callable(job.source) else job.source)._origin.dataset
    tasks = _native.ReductionTasks(source, job.chosen, job.steps)
    if tasks.fingerprint != job.fingerprint:
        raise ChangedError(
            f"{source.name}: a worker finds it different; "
            "it has changed, or the worker has another version of hyperslab"
        )
    return tasks


def _leave(key: str) -> None:
    _joined.pop(key, None)
