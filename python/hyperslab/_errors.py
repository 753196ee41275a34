"""One exception for each kind of failure. Each is an `Error`, and also the built-in that fits."""


class Error(Exception):
    """A failure. Its message names the file, the object and the cause, and `kind` is its category."""

    kind = "other"

    def __str__(self) -> str:
        # KeyError would put the message in quotes.
        return Exception.__str__(self)


class NotFoundError(Error, FileNotFoundError):
    """There is no such file or object."""

    kind = "not_found"


class UnknownNameError(Error, KeyError):
    """There is no such array, group or attribute."""

    kind = "name"


class SelectionError(Error, IndexError):
    """A key is malformed, or out of range."""

    kind = "selection"


class InvalidError(Error, ValueError):
    """An argument or a value is not acceptable."""

    kind = "invalid"


class CorruptError(Error):
    """Stored bytes are damaged."""

    kind = "corrupt"


class UnsupportedError(Error):
    """A file needs a feature that hyperslab lacks."""

    kind = "unsupported"


class LimitError(Error):
    """Something is too large."""

    kind = "limit"


class ExistsError(Error, FileExistsError):
    """The target exists."""

    kind = "exists"


class AccessError(Error, PermissionError):
    """Access was refused."""

    kind = "permission"


class LockedError(Error, BlockingIOError):
    """Another program holds the file's lock."""

    kind = "locked"


class ChangedError(Error, OSError):
    """The data was replaced while it was open."""

    kind = "changed"


class StorageError(Error, OSError):
    """The disk or the network failed."""

    kind = "io"
