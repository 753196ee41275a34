"""Other programs write while a remote handle is open, or while a conversion runs."""

import itertools
import json
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_array_equal

import hyperslab as hs
from http_server import Reply
from remote_files import VALUES, write_hdf5, write_netcdf, write_zarr

SMALL = VALUES[:4, :6, :8]
TRUSTED_SECONDS = 1.05


def test_what_is_cached_is_checked_after_a_second(web):
    writers = {
        "a.nc": write_netcdf,
        "a.h5": lambda path, values: write_hdf5(path, values, (2, 6, 8)),
        "b.h5": lambda path, values: write_hdf5(path, values, (2, 6, 8)),
        "a.zarr": lambda path, values: write_zarr(path, values, chunks=(2, 6, 8)),
        "b.zarr": lambda path, values: write_zarr(path, values, chunks=(1, 6, 8), shards=(2, 6, 8)),
    }
    for name, write in writers.items():
        write(web.folder / name, SMALL)
    references = hs.references(f"{web.url}/b.h5")
    (web.folder / "b.json").write_text(json.dumps(references))
    arrays = {name: hs.open(f"{web.url}/{name.replace('b.h5', 'b.json')}")["t"] for name in writers}
    for _ in range(2):
        web.log.clear()
        for array in arrays.values():
            assert_array_equal(array[0, 0], SMALL[0, 0])
        time.sleep(TRUSTED_SECONDS)
    assert not web.fetches and len({request.path for request in web.log}) == 7

    for name, write in writers.items():
        write(web.folder / name, SMALL + 1)
    for name, array in 2 * list(arrays.items()):
        if name.endswith("zarr"):
            assert_array_equal(array[0, 0], SMALL[0, 0] + 1)
        else:
            with pytest.raises(hs.Error, match="changed"):
                array[0, 0]


def test_a_pickle_reads_the_same_file_or_fails(web):
    write_netcdf(web.folder / "a.nc", SMALL)
    same, signed = (pickle.dumps(hs.open(f"{web.url}/a.nc{query}")["t"]) for query in ("", "?versionId=1"))
    assert_array_equal(pickle.loads(same)[...], SMALL)
    with pytest.raises(hs.Error, match="query was left out"):
        pickle.loads(signed)[...]
    write_netcdf(web.folder / "a.nc", SMALL + 1)
    with pytest.raises(hs.Error, match="changed"):
        pickle.loads(same)[...]


def test_pickles_of_a_join_and_of_xarray_read_the_same_files_or_fail(web):
    for name in "ab":
        write_netcdf(web.folder / f"{name}.nc", SMALL)
    with hs.open(web.folder / "b.nc", "r+") as later:
        later["time"][...] += 4
    joined = hs.open_many([f"{web.url}/a.nc", f"{web.url}/b.nc"])["t"]
    with xr.open_dataset(f"{web.url}/a.nc", engine="hyperslab", cache=False) as lazy:
        pickles = [pickle.dumps(joined), pickle.dumps(lazy["t"])]
        for pickled in pickles:
            assert_array_equal(np.asarray(pickle.loads(pickled))[:4], SMALL)
    write_netcdf(web.folder / "a.nc", SMALL + 1)
    for copy in (*map(pickle.loads, pickles), lazy["t"]):
        with pytest.raises(hs.ChangedError):
            np.asarray(copy)


def test_a_forecast_that_is_written_anew_is_not_read_by_its_old_packing_or_coordinates(web):
    def write(version, change, scale=2.0, start=0, day=1):
        time = ("time", [start, start + 1], {"units": f"hours since 2021-06-0{day}"})
        held = xr.Dataset({"t": ("time", np.array([1, 2], "i2"), {"scale_factor": scale})}, {"time": time})
        held.to_zarr(
            web.folder / f"{version}{change}.zarr", mode="w", zarr_format=version, consolidated=False
        )

    changes, opened = {"scale": 5.0, "start": 1, "day": 2}, {}
    for version, change in itertools.product((2, 3), changes):
        write(version, change)
        dataset = hs.open(f"{web.url}/{version}{change}.zarr")
        opened[version, change] = dataset, (array := dataset["t"])
        assert array.sel(time="2021-06-01T01") == 4
        write(version, change, **{change: changes[change]})
    time.sleep(TRUSTED_SECONDS)
    for (_, change), (dataset, array) in opened.items():
        if change == "start":
            assert array.sel(time="2021-06-01T01") == 2
            continue
        with pytest.raises(hs.ChangedError, match="packing, units"):
            array.sel(time="2021-06-01T01")
        assert dataset["t"].sel(time=f"2021-06-0{1 + (change == 'day')}T01") == (4 if change == "day" else 10)


def test_a_store_that_is_rechunked_or_removed_is_not_fill(web):
    write_zarr(web.folder / "a.zarr", SMALL, chunks=(1, 6, 8))
    array = hs.open(f"{web.url}/a.zarr")["t"]
    write_zarr(web.folder / "a.zarr", SMALL, chunks=(4, 6, 2))
    with pytest.raises(hs.Error, match="replaced"):
        array[...]
    array = hs.open(f"{web.url}/a.zarr")["t"]
    (web.folder / "a.zarr").rename(web.folder / "b.zarr")
    with pytest.raises(hs.Error, match="removed"):
        array[...]


class Bucket:
    """Lets the web server take writes, under the conditions of S3 or Google."""

    def __init__(self, web):
        self.web, self.lock, self.generations = web, threading.Lock(), {}
        web.alter = self.answer

    def answer(self, request, _):
        with self.lock:
            file, reply = (
                self.web.folder / request.path[1:],
                self.web.file_reply(replace(request, method="GET")),
            )
            generation = str(self.generations.get(file, 1) * file.is_file())
            if "list-type" in request.target:
                return Reply(200, b"<ListBucketResult/>")
            if request.method == "GET":
                return replace(reply, headers=reply.headers | {"x-goog-generation": generation})
            if request.method == "DELETE":
                file.unlink(missing_ok=True)
                return Reply(204)
            present = {"If-Match": reply.headers.get("ETag"), "x-goog-if-generation-match": generation}
            present["If-None-Match"] = None if file.is_file() else "*"
            asked = {name: request.headers[name] for name in present if name in request.headers}
            assert asked or not file.name.endswith(".lease")
            if not asked.items() <= present.items():
                return Reply(412)
            file.with_name("new").write_bytes(request.body)
            file.with_name("new").replace(file)
            self.generations[file] = request.number + 2
            return Reply(200)


@pytest.fixture
def bucket(web):
    write_zarr(web.folder / "bucket/a.zarr", SMALL, chunks=(2, 6, 8))
    return Bucket(web)


def test_a_change_starts_from_what_the_bucket_holds_now(web, bucket):
    theirs = zarr.open_array(web.folder / "bucket/a.zarr/t")
    with hs.open("s3://bucket/a.zarr", "r+") as dataset:
        dataset["t"][0]
        theirs[...] = 100
        dataset["t"][0] += 1
    assert_array_equal(theirs[:2, 0, 0], [101, 100])


def test_what_this_process_writes_is_read_at_once(web, bucket):
    reader = hs.open("s3://bucket/a.zarr")["t"]
    with hs.open("s3://bucket/a.zarr/", "r+") as dataset:
        for value in range(3):
            dataset["t"][0] = value
            assert reader[0, 0, 0] == value


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_changes_of_metadata_take_turns(web, bucket, scheme):
    def edit(writer):
        # A lock within one process goes by the URL as it is spelled.
        with hs.open(f"{scheme}://bucket/a.zarr{'/' * writer}", "r+") as dataset:
            for number in range(5):
                dataset.attrs[f"{writer}-{number}"] = number

    with ThreadPoolExecutor() as pool:
        list(pool.map(edit, range(2)))
    assert len(zarr.open_group(web.folder / "bucket/a.zarr").attrs) == 10
    assert not list(web.folder.rglob("*.lease"))


def test_the_lock_of_a_killed_writer_is_taken_over(web, bucket):
    (lease := web.folder / "bucket/a.zarr/.hyperslab-lock.lease").write_text("200 1 killed 0")
    with hs.open("s3://bucket/a.zarr", "r+") as dataset:
        dataset.attrs["a"] = 1
    assert zarr.open_group(web.folder / "bucket/a.zarr").attrs["a"] == 1 and not lease.exists()


def test_a_lock_that_is_neither_shown_nor_granted_is_no_endless_wait(web, bucket):
    def alter(request, reply):
        is_lock = request.path.endswith(".lease")
        return Reply(412 if request.method == "PUT" else 403) if is_lock else bucket.answer(request, reply)

    web.alter = alter
    with hs.open("s3://bucket/a.zarr", "r+") as dataset, pytest.raises(hs.Error, match="cannot lock"):
        dataset.attrs["a"] = 1


def test_a_lock_that_is_not_allowed_is_announced(web, bucket):
    web.alter = lambda request, reply: (
        Reply(403) if request.path.endswith(".lease") else bucket.answer(request, reply)
    )
    with hs.open("s3://bucket/a.zarr", "r+") as dataset, pytest.warns(hs.Note, match="only one program"):
        dataset.attrs["a"] = 1


def test_a_writer_that_has_lost_its_lock_writes_nothing(web, bucket):
    lease = web.folder / "bucket/a.zarr/.hyperslab-lock.lease"

    def stall(request, reply):
        if request.path.endswith("zarr.json") and lease.exists() and "rival" not in lease.read_text():
            with bucket.lock:
                lease.write_text("100 1 rival 0")
            # Longer than half of the lock's term.
            time.sleep(0.7)
        return bucket.answer(request, reply)

    dataset = hs.open("s3://bucket/a.zarr", "r+", storage={"timeout": 1})
    web.alter = stall
    with pytest.raises(hs.Error, match="taken its lock"):
        dataset.attrs["a"] = 1
    assert "a" not in zarr.open_group(web.folder / "bucket/a.zarr").attrs and lease.exists()
    dataset.close()


def test_rival_appends_lose_no_day(azure, tmp_path):
    def append(day):
        with hs.create(tmp_path / f"{day}.nc") as file:
            file.create_array("time", (1,), "i4", dims="time", unlimited="time")[...] = day
            file.create_array("t", (1, 4), "i4", dims=("time", "x"), chunks=(1, 2))[...] = day
        try:
            hs.convert(tmp_path / f"{day}.nc", f"{azure.url}/a.zarr", append="time", storage=azure.storage)
        except hs.Error as error:
            assert error.kind in ("locked", "exists") or "time" in str(error)
            return []
        return [day]

    kept = []
    with ThreadPoolExecutor() as pool:
        for days in ([0, 1], [2, 3, 4]):
            done = [day for one in pool.map(append, days) for day in one]
            assert done
            kept += done
    azure.download(tmp_path / "copy")
    group = zarr.open_group(tmp_path / "copy/a.zarr", mode="r")
    assert_array_equal(group["time"][...], kept)
    assert_array_equal(group["t"][...], np.repeat(kept, 4).reshape(-1, 4))


def test_ctrl_c_ends_a_conversion_whose_server_has_gone_silent(web, bucket, tmp_path):
    write_netcdf(tmp_path / "a.nc", SMALL)
    (web.folder / "bucket/b.zarr").mkdir()
    silent = threading.Event()

    def alter(request, reply):
        if request.method == "PUT" and "/c/" in request.path:
            silent.set()
        return web.hang() if silent.is_set() else bucket.answer(request, reply)

    web.alter = alter
    script = "import hyperslab, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
    script += "hyperslab.convert('a.nc', 's3://bucket/b.zarr', storage={'timeout': 600})"
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stderr=subprocess.PIPE) as process:
        try:
            assert silent.wait(60)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
