"""A conversion on dask.distributed.

This process starts and ends it. Each worker makes the same plan once, and runs tasks by their numbers.
"""

import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from . import _native
from ._access import Access, Storage
from ._group import Dataset

# So many tasks are handed out for each thread, which bounds the wait after a failure.
_TASKS_A_THREAD = 4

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
            _run_stage(client, shared, tasks.ticket, stage, count)
        tasks.end(True)
    finally:
        tasks.end(False)
        # Workers that cannot be reached hold nothing that matters.
        with suppress(Exception):
            client.run(_leave, tasks.ticket, on_error="ignore")


def _run_stage(client: Any, job: Any, ticket: str, stage: int, count: int) -> None:
    from distributed import as_completed, wait  # type: ignore[import-not-found, unused-ignore]

    numbers, running = iter(range(count)), set()
    completed: Any = as_completed(loop=client.loop)  # type: ignore[no-untyped-call, unused-ignore]

    def submit(most: int) -> None:
        for number in islice(numbers, most):
            future = client.submit(_convert_block, job, ticket, stage, number, pure=False)
            running.add(future)
            completed.add(future)

    try:
        submit(_TASKS_A_THREAD * max(sum(client.nthreads().values()), 16))
        for future in completed:
            running.remove(future)
            future.result()
            submit(1)
    finally:
        # dask cannot stop a task that has begun, and it must not write after the clean-up.
        with suppress(Exception):
            wait(running)  # type: ignore[no-untyped-call, unused-ignore]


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
