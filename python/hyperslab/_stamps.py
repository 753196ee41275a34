"""What files look like, to tell one version of them from the next without reading them."""

import hashlib
import os
import platform
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple


class Stamp(NamedTuple):
    """Of the files of one dataset."""

    contents: tuple[int, ...] | str
    inodes: int
    host: str

    def matches(self, other: "Stamp") -> bool:
        """Machines that share a disk need not agree on its inodes."""
        return self.contents == other.contents and (self.inodes == other.inodes or self.host != other.host)

    def replaces(self, other: "Stamp") -> bool:
        """Whether these are known to be other files, and not the same ones after a change."""
        return self.host == other.host and self.inodes != other.inodes


def remote_stamp(fingerprint: str) -> Stamp:
    """An object on a server is never changed in place, so each version counts as another file."""
    mark = hashlib.blake2b(fingerprint.encode(), digest_size=16).hexdigest()
    return Stamp(mark, int(mark, 16), "")


def stamp_of(files: list[os.stat_result]) -> Stamp:
    sizes, times = (hash(tuple(getattr(file, name) for file in files)) for name in ("st_size", "st_mtime_ns"))
    return Stamp((sizes, times), hash(tuple(file.st_ino for file in files)), platform.node())


def digest(paths: Iterable[str]) -> str:
    """Differs once any of these files is written, made or removed."""
    total = hashlib.blake2b(digest_size=16)
    for path in paths:
        with suppress(OSError):
            file = os.stat(path)
            total.update(ascii((path, file.st_ino, file.st_size, file.st_ctime_ns)).encode())
    return total.hexdigest()


def files_below(folder: str) -> Iterator[str]:
    for above, folders, names in os.walk(folder):
        folders.sort()
        yield from (os.path.join(above, name) for name in sorted(names))
