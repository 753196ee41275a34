"""Hands tasks to dask.distributed, a few at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

# So many tasks are handed out for each thread, which bounds the wait after a failure.
_TASKS_A_THREAD = 4


def results_of(client: Any, calls: Iterable[Callable[[], Any]]) -> Iterator[Any]:
    """The result of the future that each call submits, as they end."""
    from distributed import as_completed, wait  # type: ignore[import-not-found, unused-ignore]

    waiting, running = iter(calls), set()
    completed: Any = as_completed(loop=client.loop)  # type: ignore[no-untyped-call, unused-ignore]

    def submit(most: int) -> None:
        for call in islice(waiting, most):
            future = call()
            running.add(future)
            completed.add(future)

    try:
        submit(_TASKS_A_THREAD * max(sum(client.nthreads().values()), 16))
        for future in completed:
            running.remove(future)
            yield future.result()
            submit(1)
    finally:
        # dask cannot stop a task that has begun, and it must not write after the clean-up.
        with suppress(Exception):
            wait(running)  # type: ignore[no-untyped-call, unused-ignore]
