"""A web server on loopback that serves a directory with ranges, keeps a log, and fails on demand.

from http_server import web  # noqa: F401

def test_something(web):
    shutil.copy(file, web.folder / "a.nc")
    web.alter = lambda request, reply: Reply(503) if request.number == 0 else reply
    hs.open(f"{web.url}/a.nc")
"""

import contextlib
import glob
import os
import re
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

from s3_server import forget_cloud_settings

THREADS = "/proc/self/task"


@dataclass
class Request:
    number: int
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def is_check(self):
        """Whether it only asks if an object has changed. How many do depends on the clock."""
        return self.headers["Range"] == "bytes=0-0"


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    # The body as it is sent. If the pieces come to less than all of it, the connection is closed.
    pieces: object = None
    announces_length: bool = True


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with server.lock:
            request = Request(len(server.log), self.command, self.path, self.headers, body)
            server.log.append(request)
        reply = server.alter(request, server.file_reply(request))
        self.send_response(reply.status)
        length = {"Content-Length": len(reply.body)} if reply.announces_length else {}
        for name, value in (length | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        sent = sum(self.wfile.write(piece) for piece in reply.pieces or [reply.body])
        self.close_connection = sent < len(reply.body) or not reply.announces_length

    do_GET = do_PUT = do_DELETE = answer


class Web(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.log, self.lock, self.closing = [], threading.Lock(), threading.Event()
        self.alter = lambda request, reply: reply

    @property
    def fetches(self):
        """The log, without the checks for changes."""
        return [request for request in self.log if not request.is_check]

    def handle_error(self, *_):
        """A client may hang up once it has what it needs."""

    def file_reply(self, request):
        path = self.folder / request.path.lstrip("/")
        if request.method != "GET" or not path.is_file():
            return Reply(404)
        status = path.stat()
        size, headers = status.st_size, {"ETag": f'"{status.st_ino:x}-{status.st_mtime_ns:x}"'}
        headers["Last-Modified"] = formatdate(status.st_mtime, usegmt=True)
        wanted = re.fullmatch(r"bytes=(\d*)-(\d*)", request.headers.get("Range", ""))
        if not wanted:
            return Reply(200, path.read_bytes(), headers)
        first, last = wanted.groups()
        start, end = (int(first), min(size, int(last) + 1)) if first else (max(0, size - int(last)), size)
        if start >= size:
            return Reply(416, headers={"Content-Range": f"bytes */{size}"})
        with path.open("rb") as file:
            file.seek(start)
            body = file.read(end - start)
        return Reply(206, body, headers | {"Content-Range": f"bytes {start}-{end - 1}/{size}"})

    def hang(self, *_):
        """An `alter` that never answers."""
        self.closing.wait()
        return Reply(503)


class Rounds:
    """An `alter` that stands for latency, and counts the round trips that are made in sequence.

    It holds requests until the client has nothing more to do, and then answers them all: that is one round.
    """

    # A machine that is busy with other work does not make the client look idle. Without /proc it can.
    IDLE_LOOKS, PAUSE = (10, 0.004) if os.path.isdir(THREADS) else (10, 0.05)

    def __init__(self):
        self.lock, self.release = threading.Lock(), None
        # The sizes of the bodies in each round.
        self.sizes = []

    def __call__(self, request, reply):
        if request.is_check:
            return reply
        with self.lock:
            if is_first := self.release is None:
                self.release = threading.Event()
                self.sizes.append([])
            release = self.release
            self.sizes[-1].append(len(reply.body))
        if is_first:
            self.await_idleness()
            with self.lock:
                self.release = None
            release.set()
        release.wait()
        return reply

    def await_idleness(self):
        looks = arrived = 0
        while looks < self.IDLE_LOOKS:
            time.sleep(self.PAUSE)
            looks = looks + others_are_asleep() if arrived == len(self.sizes[-1]) else 0
            arrived = len(self.sizes[-1])


def others_are_asleep():
    """Whether no other thread of this process is running or waiting for a processor."""
    for thread in glob.glob(f"{THREADS}/*/stat"):
        with contextlib.suppress(OSError), open(thread) as file:
            number, _, rest = file.read().partition(" ")
            if number != str(threading.get_native_id()) and rest.rpartition(") ")[2][:1] in ("R", "D"):
                return False
    return True


@contextlib.contextmanager
def serve(folder, tls=None):
    server = Web(folder)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = server.url.replace("http", "https")
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    try:
        yield server
    finally:
        server.closing.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def web(tmp_path, monkeypatch):
    """A server of an empty directory. It also plays S3, whose buckets are then its subdirectories."""
    forget_cloud_settings(monkeypatch)
    monkeypatch.setenv("NETRC", os.devnull)
    (tmp_path / "served").mkdir()
    with serve(tmp_path / "served") as server:
        # Whatever goes wrong, no request leaves for a cloud or for a real metadata address.
        for name in ("AWS_ENDPOINT_URL", "STORAGE_EMULATOR_HOST", "AZURE_STORAGE_SERVICE_ENDPOINT"):
            monkeypatch.setenv(name, server.url)
        for name in ("AWS_EC2_METADATA_SERVICE_ENDPOINT", "IDENTITY_ENDPOINT"):
            monkeypatch.setenv(name, server.url)
        for name in ("GCE_METADATA_HOST", "GCE_METADATA_IP"):
            monkeypatch.setenv(name, server.url.removeprefix("http://"))
        yield server
