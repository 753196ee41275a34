"""One exception for each kind of failure. Each is an `Error`, and also the built-in that fits."""


class Error(Exception):
    """A failure. Its message names the file, the object and the cause, and `kind` is its category."""

    kind = "other"

    def __str__(self) -> str:
        # KeyError would put the message in quotes.
        return Exception.__str__(self)


class NotFoundError(Error, FileNotFoundError):
    kind = "not_found"


class UnknownNameError(Error, KeyError):
    kind = "name"


class SelectionError(Error, IndexError):
    kind = "selection"


class InvalidError(Error, ValueError):
    kind = "invalid"


class CorruptError(Error):
    kind = "corrupt"


class UnsupportedError(Error):
    kind = "unsupported"


class LimitError(Error):
    kind = "limit"


class ExistsError(Error, FileExistsError):
    kind = "exists"


class AccessError(Error, PermissionError):
    kind = "permission"


class LockedError(Error, BlockingIOError):
    kind = "locked"


class ChangedError(Error, OSError):
    kind = "changed"


class StorageError(Error, OSError):
    kind = "io"
