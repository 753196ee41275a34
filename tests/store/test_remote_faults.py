"""A server that misbehaves gives the right values or a clear error, and never fill or a mix."""

import gzip
import multiprocessing
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from email.utils import formatdate

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hyperslab as hs
from http_server import Reply
from remote_files import CHUNKS, VALUES, WRITERS, write_netcdf, write_zarr


@pytest.fixture
def url(web):
    write_netcdf(web.folder / "a.nc")
    return f"{web.url}/a.nc"


def read(url, **storage):
    return hs.open(url, storage=storage)["t"][...]


def cut(reply):
    return replace(reply, pieces=[reply.body[: len(reply.body) // 2]])


def once_each(fault):
    """Every request fails the first time that it is made."""
    seen = set()

    def alter(request, reply):
        asked = (request.target, request.headers["Range"])
        is_new = asked not in seen
        seen.add(asked)
        return fault(reply) if is_new else reply

    return alter


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_is_read_through_faults(web, kind):
    WRITERS[kind](web.folder / "é 100% #1")
    web.alter = once_each(lambda reply: cut(reply) if len(reply.body) % 2 else Reply(503))
    array = hs.open(f"{web.url}/é 100% %231")["t"]
    for key in (np.s_[3:9, ::-7, 60], np.s_[...]):
        assert_array_equal(array[key], VALUES[key])


@pytest.mark.parametrize(
    "fault",
    [
        *(lambda _, status=status: Reply(status) for status in (408, 429, 500, 502, 503, 504)),
        lambda _: Reply(400, b"<Error><Code>RequestTimeout</Code></Error>"),
        cut,
        lambda reply: replace(cut(reply), announces_length=False),
    ],
)
def test_passing_faults_are_retried(web, url, fault):
    web.alter = once_each(fault)
    assert_array_equal(read(url), VALUES)


def test_retries_are_bounded(web, url):
    web.alter = lambda *_: Reply(503)
    with pytest.raises(OSError, match=r"a\.nc: after 3 tries: the server answered 503"):
        read(url, retries=2)
    assert len(web.log) == 3


@pytest.mark.parametrize("as_date", [False, True])
def test_a_retry_waits_as_long_as_the_server_asks(web, url, as_date):
    arrivals = []

    def alter(request, reply):
        arrivals.append(time.monotonic())
        asked = formatdate(time.time() + 2, usegmt=True) if as_date else "1"
        return reply if request.number else Reply(429, headers={"Retry-After": asked})

    web.alter = alter
    assert_array_equal(read(url), VALUES)
    assert arrivals[1] - arrivals[0] >= 1


def test_a_wait_of_hours_is_an_error(web, url):
    web.alter = lambda *_: Reply(503, headers={"Retry-After": "7200"})
    with pytest.raises(OSError, match="try again in 7200 s"):
        read(url)


def test_requests_slow_down_to_what_the_server_admits(web):
    write_zarr(web.folder / "a.zarr", chunks=(1, 25, 50))
    array, admitted = hs.open(f"{web.url}/a.zarr")["t"], threading.Semaphore(2)

    def alter(_, reply):
        if not admitted.acquire(blocking=False):
            return Reply(503, b"<Error><Code>SlowDown</Code></Error>")
        time.sleep(0.005)
        admitted.release()
        return reply

    web.alter = alter
    assert_array_equal(array[...], VALUES)
    assert len(web.log) < 3 * 12 * 4 * 4


@pytest.mark.parametrize("kind", ["netcdf4", "zarr3", "zarr3-sharded"])
def test_a_server_may_send_less_than_was_asked_for(web, kind):
    def shorten(_, reply):
        if not reply.body:
            return reply
        first, _, size = re.findall(r"\d+", reply.headers.get("Content-Range", f"0-0/{len(reply.body)}"))
        body = reply.body[: 20_000 if len(reply.body) > 1000 else 100]
        sent = f"bytes {first}-{int(first) + len(body) - 1}/{size}"
        return Reply(206, body, reply.headers | {"Content-Range": sent})

    WRITERS[kind](web.folder / "a")
    web.alter = shorten
    assert_array_equal(hs.open(f"{web.url}/a")["t"][1:3], VALUES[1:3])


@pytest.mark.parametrize("kind", ["netcdf4", "zarr3", "zarr3-sharded"])
def test_a_content_encoding_is_undone_or_named(web, kind):
    def encoded(name):
        web.alter = lambda _, reply: replace(reply, headers=reply.headers | {"Content-Encoding": name})
        return hs.open(f"{web.url}/a")["t"][1:3]

    WRITERS[kind](web.folder / "a")
    assert_array_equal(encoded("aws-chunked"), VALUES[1:3])
    for name in ("br", "gzip"):
        with pytest.raises(hs.Error, match=f"Content-Encoding,? {name}"):
            encoded(name)
    for file in filter(os.path.isfile, web.folder.rglob("*")):
        file.write_bytes(gzip.compress(file.read_bytes(), 1))
    assert_array_equal(encoded("gzip"), VALUES[1:3])


@pytest.mark.parametrize("times", [1, 2])
def test_a_gzip_chunk_may_be_called_a_content_encoding_or_get_one(web, times):
    def alter(request, reply):
        if "/c/" not in request.path:
            return reply
        return Reply(
            200, gzip.compress(reply.body, 1) if times == 2 else reply.body, {"Content-Encoding": "gzip"}
        )

    write_zarr(web.folder / "a.zarr", compressors={"name": "gzip", "configuration": {"level": 1}})
    web.alter = alter
    assert_array_equal(hs.open(f"{web.url}/a.zarr")["t"][1:3], VALUES[1:3])


def test_silence_times_out_and_is_retried(web, url):
    web.alter = lambda request, reply: reply if request.number else web.hang()
    assert_array_equal(read(url, timeout=0.3, retries=20), VALUES)
    web.alter = web.hang
    with pytest.raises(OSError, match="timed out"):
        read(url, timeout=0.05, retries=1)


def test_a_slow_body_is_not_a_timeout(web, url):
    def trickle(body):
        for start in range(0, len(body), len(body) // 30):
            time.sleep(0.02)
            yield body[start : start + len(body) // 30]

    # Each try takes longer than the timeout. The retries are for a machine that stalls.
    web.alter = lambda _, reply: replace(reply, pieces=trickle(reply.body))
    assert hs.open(url, storage={"timeout": 0.5})["t"].shape == VALUES.shape


def test_a_closed_port_is_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(OSError, match=r"127\.0\.0\.1.*cannot connect"):
            read(f"http://127.0.0.1:{unheard.getsockname()[1]}/a.nc", retries=0)


@pytest.mark.parametrize("name", ["none.nc", "none.zarr", "none/"])
def test_a_missing_object_is_not_found(web, name):
    with pytest.raises(FileNotFoundError, match=name.rstrip("/")):
        hs.open(f"{web.url}/{name}")


def test_an_empty_object_is_called_empty(web):
    (web.folder / "a.nc").touch()
    with pytest.raises(hs.Error, match="is empty"):
        hs.open(f"{web.url}/a.nc")


@pytest.mark.parametrize("shards", [None, CHUNKS])
def test_only_404_is_a_missing_chunk(web, shards):
    write_zarr(web.folder / "a.zarr", fill_value=-1, shards=shards)

    def answering(answer):
        web.alter = lambda request, reply: answer if request.path.endswith("c/0/0/0") else reply
        return read(f"{web.url}/a.zarr", retries=0)

    expected = VALUES.copy()
    expected[:4, :50, :50] = -1
    assert_array_equal(answering(Reply(404)), expected)
    login = Reply(200, b"<!DOCTYPE html><html>Sign in", {"Content-Type": "text/html"})
    for answer in [*map(Reply, (200, 204, 302, 304, 400, 401, 403, 410, 416, 500)), login]:
        with pytest.raises(hs.Error, match="c/0/0/0"):
            answering(answer)


@pytest.mark.parametrize("answer", [Reply(403), Reply(200, b"<html>Index", {"Content-Type": "text/html"})])
@pytest.mark.parametrize("name", ["a.zarr", "store"])
def test_a_store_opens_whatever_its_folder_answers(web, name, answer):
    write_zarr(web.folder / name)
    web.alter = lambda request, reply: answer if request.path == f"/{name}" else reply
    assert_array_equal(read(f"{web.url}/{name}"), VALUES)


def test_a_file_may_be_named_as_a_store(web):
    write_netcdf(web.folder / "a.zarr")
    assert_array_equal(read(f"{web.url}/a.zarr"), VALUES)


@pytest.mark.parametrize("mark", ["ETag", "Last-Modified"])
def test_a_replaced_object_is_an_error(web, url, mark):
    def alter(_, reply):
        reply.headers[mark] = reply.headers.pop("ETag")
        return reply

    web.alter = alter
    array = hs.open(url)["t"]
    write_netcdf(web.folder / "b.nc", VALUES + 1)
    (web.folder / "b.nc").replace(web.folder / "a.nc")
    with pytest.raises(hs.Error, match="changed"):
        array[...]
    assert_array_equal(read(url), VALUES + 1)


@pytest.mark.parametrize(
    "answer",
    [lambda reply: Reply(404), lambda reply: replace(reply, headers=reply.headers | {"ETag": '"new"'})],
)
def test_a_shard_that_changes_after_its_index_was_read_is_an_error(web, answer):
    write_zarr(web.folder / "a.zarr", shards=VALUES.shape)
    web.alter = lambda request, reply: (
        answer(reply) if "/c/" in request.path and request.headers["Range"][6] != "-" else reply
    )
    with pytest.raises(hs.Error, match="changed"):
        hs.open(f"{web.url}/a.zarr")["t"][0, 0]


@pytest.mark.parametrize("kind", ["netcdf3", "hdf5", "zarr3-sharded"])
def test_a_server_that_ignores_range_sends_each_object_once(web, kind):
    WRITERS[kind](web.folder / "a")
    web.alter = lambda request, reply: (
        Reply(200, (web.folder / request.path[1:]).read_bytes()) if reply.status == 206 else reply
    )
    assert_array_equal(hs.open(f"{web.url}/a")["t"][2:, 7], VALUES[2:, 7])
    assert len({request.path for request in web.fetches}) == len(web.fetches)


def test_a_large_file_without_ranges_is_refused_unread(web, url):
    web.alter = lambda *_: Reply(200, headers={"Content-Length": 1 << 40})
    with pytest.raises(hs.Error, match="ignores Range"):
        read(url)


@pytest.mark.parametrize("claim", ["bytes 0-9/10000000", "bytes 5-1/9", "bytes 0-9/*", "nonsense"])
def test_a_part_that_was_not_asked_for_is_an_error(web, url, claim):
    array = hs.open(url)["t"]
    web.alter = lambda _, reply: replace(reply, headers=reply.headers | {"Content-Range": claim})
    with pytest.raises(hs.Error):
        array[-1]


def test_redirects_are_bounded(web, url):
    web.alter = lambda *_: Reply(302, headers={"Location": "/a.nc"})
    with pytest.raises(hs.Error, match="redirects more than 10 times"):
        read(url)


def test_a_redirect_never_leads_to_a_local_file(web, url):
    web.alter = lambda *_: Reply(302, headers={"Location": (web.folder / "a.nc").as_uri()})
    with pytest.raises(hs.Error, match="not an http"):
        read(url)


def test_a_redirect_is_remembered_until_it_expires(web, url):
    valid = "first"

    def alter(request, reply):
        if "?" not in request.target:
            return Reply(307, headers={"Location": f"/a.nc?{valid}"})
        return reply if request.target.endswith(valid) else Reply(403)

    web.alter = alter
    array = hs.open(url)["t"]
    assert_array_equal(array[5], VALUES[5])
    assert [request.target for request in web.log].count("/a.nc") == 1
    valid = "second"
    assert_array_equal(array[...], VALUES)


def test_ctrl_c_ends_a_read_that_waits(web, url):
    waiting = threading.Event()
    web.alter = lambda request, reply: (waiting.set() or web.hang()) if request.number else reply
    script = f"import hyperslab; hyperslab.open({url!r}, storage={{'timeout': 600}})['t'][...]"
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts background jobs with this signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert waiting.wait(60)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_handle_works_on_both_sides_of_a_fork(web):
    WRITERS["hdf5"](web.folder / "a.h5")
    array = hs.open(f"{web.url}/a.h5")["t"]
    assert_array_equal(array[0], VALUES[0])
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=lambda: assert_array_equal(array[...], VALUES), daemon=True)
    child.start()
    assert_array_equal(array[...], VALUES)
    child.join(60)
    assert child.exitcode == 0
    assert_array_equal(array[::2], VALUES[::2])
