"""Writers that overlap on one disk, or are killed, lose nothing and leave nothing that reads as values."""

import io
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

import hyperslab as hs
from zarr_files import quiet, ramp, snapshot, store

pytestmark = [quiet, pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]


def day(path, number):
    with hs.create(path / f"day{number}.nc") as file:
        file.create_array("time", (1,), "i4", dims="time", unlimited="time")[...] = number
        for name in ("t", "u"):
            array = file.create_array(name, (1, 60), "f4", dims=("time", "x"), chunks=(1, 2), fill_value=-1)
            array[...] = number
    return path / f"day{number}.nc"


def forked(work):
    """Starts a child, whose exit status says whether `work` succeeded."""
    if child := os.fork():
        return child
    try:
        work()
        os._exit(0)
    finally:
        os._exit(1)


def succeeded(child):
    return os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("name", ["a.zarr", "a.nc"])
def test_appends_that_overlap_are_kept_or_refused(tmp_path, name):
    days, target = [day(tmp_path, number) for number in range(9)], tmp_path / name
    kept = []
    for first in range(0, 9, 3):
        numbers = range(first, first + 3)
        children = [forked(lambda n=n: hs.convert(days[n], target, append="time")) for n in numbers]
        kept += [number for number, child in zip(numbers, children, strict=True) if succeeded(child)]
    with hs.open(target) as file:
        assert sorted(file["time"][...]) == kept
        assert len(kept) >= 3
        assert (file["t"][...] == file["time"][...][:, None]).all()
    assert not list(tmp_path.rglob(".hyperslab-*"))


def test_an_append_to_a_store_that_is_replaced_meanwhile_is_refused(tmp_path):
    first, target = day(tmp_path, 0), tmp_path / "a.zarr"
    hs.convert(first, target)
    with hs.create(tmp_path / "day1.nc") as file:
        file.create_array("time", (1,), "i4", dims="time", unlimited="time")[...] = 1
        for name in ("t", "u"):
            file.create_array(name, (1, 60), "f4", dims=("time", "x"), fill_value=-1)[...] = 1

    class Source(io.BytesIO):
        def read(self, count):
            if list(target.glob(".hyperslab-appending")):
                hs.convert(first, target, overwrite=True)
            return super().read(count)

    with pytest.raises(hs.ChangedError, match="replaced"):
        hs.convert(hs.open(Source((tmp_path / "day1.nc").read_bytes())), target, append="time")
    assert hs.open(target)["time"][...].tolist() == [0]


@pytest.mark.parametrize("file_format", ["zarr2", "zarr3"])
def test_processes_lose_none_of_each_others_metadata(tmp_path, file_format):
    hs.create(tmp_path / "a", file_format).close()

    def work(name):
        with hs.open(tmp_path / "a", "r+") as file:
            array = file.create_array(name, (0,), "i4", chunks=(2,))
            for step in range(6):
                array.write_block([step], offset=(step,))
                file.attrs[f"{name}{step}"] = step

    assert all(map(succeeded, [forked(lambda name=name: work(name)) for name in "abc"]))
    group = zarr.open_group(tmp_path / "a", mode="r", use_consolidated=True)
    assert len(group.attrs) == 18
    assert [group[name][...].tolist() for name in "abc"] == [list(range(6))] * 3


@pytest.mark.parametrize("version", [2, 3])
def test_closing_mends_what_others_left_stale_and_touches_nothing_else(tmp_path, version):
    store(tmp_path, ramp((4,)), version=version)
    group = zarr.open_group(tmp_path, use_consolidated=False)
    group.create_group("g").create_array("old", data=ramp((2,)))
    zarr.consolidate_metadata(tmp_path)
    before = snapshot(tmp_path)
    hs.open(tmp_path, "r+").close()
    assert snapshot(tmp_path) == before
    group["v"].resize((6,))
    group["g"].create_array("new", data=ramp((3,)))
    del group["g/old"]
    hs.open(tmp_path, "r+").close()
    copy = zarr.open_group(tmp_path, mode="r", use_consolidated=True)
    assert (copy["v"].shape, list(copy["g"]), copy["g/new"].shape) == ((6,), ["new"], (3,))


def test_the_copy_of_a_large_store_catches_up_at_a_flush(tmp_path):
    hs.create(tmp_path / "a.zarr").close()
    with hs.open(tmp_path / "a.zarr", "r+") as file:
        for number in range(90):
            file.create_group(f"g{number}")
        file.flush()
        root = json.loads((tmp_path / "a.zarr/zarr.json").read_text())
        assert len(root["consolidated_metadata"]["metadata"]) == 90


@pytest.mark.parametrize("separator", "./")
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("shape", [(41, 4), (40, 6), (10**6, 10**6)])
def test_chunks_past_the_edge_do_not_come_back(tmp_path, version, separator, shape):
    keys = {"name": "v2" if version == 2 else "default", "separator": separator}
    theirs = store(
        tmp_path, ramp((42, 6)), chunks=(1, 2), fill_value=0, version=version, chunk_key_encoding=keys
    )
    document = tmp_path / "v" / (".zarray" if version == 2 else "zarr.json")
    document.write_text(json.dumps(json.loads(document.read_text()) | {"shape": [40, 4]}))
    expected = np.zeros((42, 6), "i4")
    expected[:40, :4] = theirs[:40, :4]
    with hs.open(tmp_path, "r+") as file:
        file["v"].resize(shape)
        assert_array_equal(file["v"][:42, :6], expected[: shape[0], : shape[1]])


@pytest.mark.parametrize("name", ["a.zarr", "a.nc"])
def test_a_killed_conversion_or_append_is_done_or_not_done(tmp_path, name):
    rng, target, days = (
        np.random.default_rng(0),
        tmp_path / name,
        [day(tmp_path, number) for number in range(13)],
    )
    start = time.monotonic()
    hs.convert(days[0], tmp_path / f"timed-{name}")
    duration = time.monotonic() - start
    for source in days[:-1]:
        child = forked(lambda source=source: hs.convert(source, target, append="time"))
        time.sleep(rng.uniform(0, 3 * duration))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        if not target.exists():
            continue
        with hs.open(target, "r+") as file:
            steps = file["time"][...]
            for array in (file["t"], file["u"]):
                assert_array_equal(array[...], np.repeat(steps[:, None], 60, 1))
            file["t"].resize((len(steps) + 1, 60))
            assert (file["t"][-1] == -1).all()
            file["t"].resize((len(steps), 60), shrink=True)
    hs.convert(days[-1], target, append="time")
    assert hs.open(target)["u"][-1, 0] == 12


@pytest.mark.parametrize("is_new", [True, False])
def test_threads_write_their_own_chunks_and_share_others(tmp_path, is_new):
    values, file = ramp((32, 8)), hs.create(tmp_path / "a.zarr")
    for name in "ab":
        file.create_array(name, values.shape, "i4", chunks=(4, 8), compression="zstd")
    if not is_new:
        file.close()
        file = hs.open(tmp_path / "a.zarr", "r+")
    parts = [("a", slice(row, row + 4)) for row in range(0, 32, 4)] + [("b", row) for row in range(32)]
    with file, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda part: file[part[0]].__setitem__(part[1], values[part[1]]), parts[::-1]))
    for name in "ab":
        assert_array_equal(zarr.open_array(tmp_path / "a.zarr" / name)[...], values)
