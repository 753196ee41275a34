"""Records the writes of an update, and rebuilds the file as a kill at any moment would leave it."""

import functools
import os
import struct
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import numpy as np
import pytest

PAGE = 4096
WRITE, UNTORN_WRITE, TRUNCATE, WITH_THE_NEXT = range(4)
HEAD = struct.Struct("=QQQ")

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="the recorder is preloaded by glibc")


@functools.cache
def recorder():
    folder = tempfile.TemporaryDirectory()
    library, source = Path(folder.name, "recorder.so"), Path(__file__).with_name("write_recorder.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return library, folder


def update_command(path, update, prelude=""):
    """A process that runs the statements `update` with `ds` open for writing."""
    body = textwrap.indent(textwrap.dedent(update), "    ")
    script = (
        f"import sys, numpy as np, hyperslab as hs\n{prelude}\nwith hs.open(sys.argv[1], 'r+') as ds:\n{body}"
    )
    return [sys.executable, "-c", script, path]


def record(path, update):
    """Runs an update, and returns its changes to the file as (kind, offset, bytes)."""
    log = path.with_name("writes.log")
    log.write_bytes(b"")
    settings = {"LD_PRELOAD": str(recorder()[0]), "RECORDED_FILE": str(path), "RECORDED_LOG": str(log)}
    subprocess.run(update_command(path, update), env=os.environ | settings, check=True)
    records, changes, position = log.read_bytes(), [], 0
    while position < len(records):
        kind, offset, length = HEAD.unpack_from(records, position)
        position += HEAD.size + length
        changes.append((kind, offset, records[position - length : position]))
    return changes


def pieces(kind, offset, data):
    """The parts of a change between which a kill can strike."""
    while kind == WRITE and len(data) > (room := PAGE - offset % PAGE):
        yield offset, data[:room]
        offset, data = offset + room, data[room:]
    yield offset, data


def crash_states(path, update):
    """Updates `path`, and yields the path of a copy once for each state that the file passed through."""
    copy = path.with_name("crashed" + path.suffix)
    copy.write_bytes(path.read_bytes())
    changes = record(path, update)
    assert changes, "the update wrote nothing"
    with copy.open("r+b", buffering=0) as file:
        for kind, start, whole in changes:
            for offset, data in pieces(kind, start, whole):
                if kind == TRUNCATE:
                    file.truncate(offset)
                else:
                    os.pwrite(file.fileno(), data, offset)
                if kind != WITH_THE_NEXT:
                    yield copy
    assert copy.read_bytes() == path.read_bytes(), "the recorder missed a write"


def fill_the_disk(path, update, room):
    """Runs an update while the file can grow by only `room` bytes, and returns how the process ended."""
    limit = path.stat().st_size + room
    prelude = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))"
    return subprocess.run(update_command(path, update, prelude), capture_output=True, text=True)


def assert_old_or_new(found, old, new, fill=0):
    """Each element is what it was or what it became. One that growing added was `fill` in between."""
    found, old, new = np.asarray(found), np.asarray(old), np.asarray(new)
    assert all(a <= n <= b for a, n, b in zip(old.shape, found.shape, new.shape, strict=True))
    before = np.full(found.shape, fill, old.dtype)
    before[(*map(slice, old.shape), ...)] = old
    assert np.all((found == before) | (found == new[(*map(slice, found.shape), ...)]))
