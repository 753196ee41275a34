"""Where a dataset came from, so that its handles can be pickled and opened again elsewhere."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from . import _native
from ._errors import InvalidError


class Origin:
    """Shared by all the handles of one dataset.

    `reopen` must pickle and hold no secret. It is `None` where the dataset cannot be opened again.
    """

    def __init__(
        self, reopen: Callable[[], _native.Dataset] | None, dataset: _native.Dataset | None = None
    ) -> None:
        self._reopen = reopen
        if dataset is not None:
            self.dataset = dataset

    @cached_property
    def dataset(self) -> _native.Dataset:
        """The open dataset. After unpickling, the first use opens it."""
        assert self._reopen is not None
        return self._reopen()

    def __reduce__(self) -> tuple[Any, ...]:
        if self._reopen is None:
            raise InvalidError(
                f"{self.dataset.name}: only a dataset opened for reading, "
                "from a path, a URL or bytes, can be pickled"
            )
        return Origin, (self._reopen,)
