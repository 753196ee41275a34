"""A conversion on dask.distributed.

This process starts and ends it. Each worker makes the same plan once, and runs tasks by their numbers.
"""

import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import _native
from ._access import Access, Storage
from ._group import Dataset
from ._tasks import results_of

_joined: dict[str, _native.Tasks] = {}
_joining = threading.Lock()


@dataclass(frozen=True)
class Job:
    """All that a worker needs to make the plan."""

    source: Dataset | Callable[[], Dataset]
    target: str
    storage: Storage | None
    request: dict[str, Any]

    def tasks(self, source: Dataset, ticket: str | None) -> _native.Tasks:
        options = Access(self.storage).options
        return _native.Tasks(source._origin.dataset, self.target, options, self.request, ticket)


def run_on(client: Any, source: Dataset, job: Job) -> None:
    pickled = pickle.dumps(job)
    tasks = job.tasks(source, None)
    try:
        # Unlike scattered data, the result of a task is made again if its worker dies.
        shared = client.submit(bytes, pickled, pure=False)
        for stage, count in enumerate(tasks.counts):
            submit = partial(client.submit, _convert_block, shared, tasks.ticket, stage, pure=False)
            for _ in results_of(client, (partial(submit, number) for number in range(count))):
                pass
        tasks.end(True)
    finally:
        tasks.end(False)
        # Workers that cannot be reached hold nothing that matters.
        with suppress(Exception):
            client.run(_leave, tasks.ticket, on_error="ignore")


def _convert_block(pickled: bytes, ticket: str, stage: int, number: int) -> None:
    with _joining:
        if ticket not in _joined:
            job = pickle.loads(pickled)
            _joined[ticket] = job.tasks(job.source() if callable(job.source) else job.source, ticket)
        tasks = _joined[ticket]
    tasks.run(stage, number)


def _leave(ticket: str) -> None:
    if tasks := _joined.pop(ticket, None):
        tasks.end(False)
