"""A target changes wholly or not at all, whether it is made, replaced or appended to."""

import shutil
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import h5py
import numpy as np
import pytest
import xarray as xr
import zarr

import hyperslab as hs
from convert_files import LAT, TARGETS, contents, field, load, weather
from http_server import Reply
from s3_server import s3  # noqa: F401


def damaged(path, days=range(6)):
    """Its last chunk of temperatures does not decode."""
    weather(path, days, zlib=True, chunksizes=(1, 21, 36))
    with h5py.File(path) as file:
        offset = file["t"].id.get_chunk_info(len(days) - 1).byte_offset
    with open(path, "r+b") as file:
        file.seek(offset + 30)
        file.write(b"damage")
    return path


@pytest.mark.parametrize("target", TARGETS)
def test_a_failure_leaves_what_was_there(tmp_path, target):
    good, bad = weather(tmp_path / "good.nc", [0]), damaged(tmp_path / "bad.nc", range(1, 5))
    hs.convert(good, tmp_path / "old", target)
    before = contents(tmp_path)
    with pytest.raises(FileExistsError):
        hs.convert(good, tmp_path / "old", target)
    for name, options in [("new", {}), ("old", {"overwrite": True}), ("old", {"append": "time"})]:
        with pytest.raises(hs.Error, match=r"bad.nc: /t: chunk"):
            hs.convert(bad, tmp_path / name, target, compression=None, **options)
        assert contents(tmp_path) == before


def test_verifying_finds_damage_in_chunks_that_were_copied_as_stored(tmp_path):
    with pytest.raises(hs.Error, match="/t: chunk"):
        hs.convert(damaged(tmp_path / "bad.nc"), tmp_path / "out.nc", verify=True)
    assert not (tmp_path / "out.nc").exists()


def test_a_target_that_is_a_source_is_refused(tmp_path):
    days = [weather(tmp_path / f"{day}.nc", [day]) for day in range(2)]
    hs.convert(days[0], tmp_path / "a.zarr")
    (tmp_path / "link.nc").symlink_to(days[0])
    before = contents(tmp_path)
    store = tmp_path / "a.zarr"
    pairs = [(days[0], tmp_path / "link.nc"), (str(tmp_path / "?.nc"), days[1]), (store, store / "b.zarr")]
    for source, target in [*pairs, (store / "t", store)]:
        with pytest.raises(hs.Error, match="source"):
            hs.convert(source, target, overwrite=True)
    assert contents(tmp_path) == before


def test_an_interrupt_cleans_up(tmp_path, command):
    """The source's server holds back one chunk, so the signal comes in mid-run."""
    hs.convert(weather(tmp_path / "in.nc", chunksizes=(1, 21, 36)), tmp_path / "in.zarr")
    hs.convert(tmp_path / "in.nc", tmp_path / "out.zarr")
    before, asked, done = contents(tmp_path), threading.Event(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = tmp_path / self.path[1:]
            if self.path.endswith("t/c/3/0/0"):
                asked.set()
                done.wait()
                return
            body = path.read_bytes() if path.is_file() else b""
            self.send_response(200 if path.is_file() else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/in.zarr"
        process = subprocess.Popen([command.program, "convert", url, "out.zarr", "--overwrite"], cwd=tmp_path)
        try:
            assert asked.wait(60) and contents(tmp_path) != before
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()
            done.set()
            server.shutdown()
    assert contents(tmp_path) == before


def require_days(path, count):
    expected, found = field(range(count)), load(path)
    expected[:, 1, 2] = np.nan
    np.testing.assert_allclose(found["t"], expected, atol=2e-3)
    assert (found["time"] == np.datetime64("2021-06-01") + np.arange(count)).all()
    assert found["t"].encoding["add_offset"] == 285


@pytest.mark.parametrize("target", TARGETS)
def test_new_steps_go_into_the_targets_packing_and_time_units(tmp_path, target):
    chunks = None if target == "netcdf3" else {"time": 4}
    for days, offset in [(range(3), 285.0), (range(3, 9), 290.0), ([9], 285.0)]:
        source = weather(tmp_path / "in.nc", days, offset=offset, zlib=True)
        hs.convert(source, tmp_path / "out", target, append="time", chunks=chunks, verify=True)
    require_days(tmp_path / "out", 10)
    assert not list(tmp_path.rglob(".hyperslab*"))


@pytest.mark.parametrize("target", ["netcdf4", "zarr3"])
@pytest.mark.parametrize(
    ("days", "changes", "options", "cause"),
    [
        ([3, 4], {}, {}, "2021-06-04.* is there already"),
        ([0], {}, {}, "out of order"),
        ([4], {"lat": LAT + 1}, {}, "grids differ: /lat"),
        ([4], {}, {"isel": {"lon": slice(3)}}, "grids differ"),
        ([4], {"units": "degC"}, {}, "degC"),
        ([4], {}, {"arrays": ["time"]}, "/t: the source has no new steps"),
        ([29], {"offset": 310.0}, {}, "/t: .* does not fit"),
    ],
)
def test_steps_that_do_not_belong_are_refused(tmp_path, target, days, changes, options, cause):
    hs.convert(weather(tmp_path / "in.nc", [2, 3], offset=280.0), tmp_path / "out", target)
    source = weather(tmp_path / "new.nc", days, **changes)
    before = contents(tmp_path)
    with pytest.raises(hs.Error, match=cause):
        hs.convert(source, tmp_path / "out", append="time", **options)
    assert contents(tmp_path) == before


def test_a_group_inside_a_store_is_not_appended_to(tmp_path):
    """The store's consolidated metadata would go on giving the old shapes."""
    load(weather(tmp_path / "in.nc", [0])).to_zarr(tmp_path / "a.zarr", group="inner", zarr_format=2)
    with pytest.raises(hs.Error, match="whole store"):
        hs.convert(weather(tmp_path / "new.nc", [1]), tmp_path / "a.zarr/inner", append="time")


def test_steps_are_appended_to_a_store_that_xarray_wrote(tmp_path):
    load(weather(tmp_path / "in.nc", range(3))).to_zarr(tmp_path / "a.zarr", zarr_format=2)
    hs.convert(weather(tmp_path / "new.nc", [3, 4], offset=280.0), tmp_path / "a.zarr", append="time")
    require_days(tmp_path / "a.zarr", 5)


def objects(folder):
    """The test server may leave empty directories, which are not objects."""
    return {path: data for path, data in contents(folder).items() if data is not False}


@pytest.mark.parametrize("target", ["zarr2", "zarr3"])
def test_a_store_on_s3_is_made_appended_to_and_replaced(tmp_path, s3, target):  # noqa: F811
    def convert(source, **options):
        hs.convert(source, f"{s3.url}/a", target, storage=s3.storage, compression="zstd:1", **options)

    bad = damaged(tmp_path / "bad.nc", range(3, 7))
    with pytest.raises(hs.Error, match=r"bad.nc"):
        convert(bad)
    assert not objects(s3.folder)

    convert(weather(tmp_path / "in.nc", range(3)), chunks={"time": 2}, verify=True)
    before = objects(s3.folder)
    for options in [{}, {"overwrite": True}, {"append": "time"}]:
        with pytest.raises(hs.Error, match="bad.nc" if options else "exists"):
            convert(bad, **options)
        assert objects(s3.folder) == before

    convert(weather(tmp_path / "in.nc", range(3, 5), offset=280.0), append="time", verify=True)
    require_days(s3.folder / "a", 5)
    convert(tmp_path / "in.nc", arrays=["height"], overwrite=True, verify=True)
    xr.testing.assert_equal(load(s3.folder / "a")["height"], load(tmp_path / "in.nc")["height"])
    assert not [path for path in objects(s3.folder) if path.parts[1] == "t" or ".hyperslab" in str(path)]


def test_objects_that_are_no_store_are_not_overwritten(tmp_path, s3):  # noqa: F811
    (s3.folder / "a.zarr").mkdir()
    (s3.folder / "a.zarr/thesis.txt").write_text("mine")
    with pytest.raises(FileExistsError):
        hs.convert(weather(tmp_path / "in.nc"), f"{s3.url}/a.zarr", storage=s3.storage, overwrite=True)
    assert list(objects(s3.folder).values()) == [b"mine"]


@pytest.mark.parametrize("name", ["target.nc", "target.zarr"])
def test_steps_on_another_map_are_not_appended(tmp_path, name):
    def tile(day, meridian):
        mapping = {
            "grid_mapping_name": "transverse_mercator",
            "longitude_of_central_meridian": meridian,
            "scale_factor_at_central_meridian": np.float32(0.9996),
        }
        variables = {"v": (("time", "x"), [[1.0, 2]], {"grid_mapping": "crs"}), "crs": ((), 0, mapping)}
        path = tmp_path / f"{day}.nc"
        xr.Dataset(variables, {"time": [day], "x": [0.0, 30]}).to_netcdf(path, unlimited_dims="time")
        return path

    hs.convert(tile(0, 9.0), tmp_path / name)
    hs.convert(tile(1, 9.0), tmp_path / name, append="time")
    with pytest.raises(hs.Error, match="another map projection"):
        hs.convert(tile(2, 15.0), tmp_path / name, append="time")
    assert hs.open(tmp_path / name)["v"].shape == (2, 2)


@pytest.mark.parametrize("name", ["target.nc", "target.zarr"])
def test_steps_at_another_height_are_not_appended(tmp_path, name):
    def append(day, height):
        dataset = xr.Dataset({"v": ("time", [1.0])}, {"time": [day], "height": height})
        dataset.to_netcdf(tmp_path / "in.nc")
        hs.convert(tmp_path / "in.nc", tmp_path / name, append="time")

    append(0, 2.0)
    append(1, 2.0)
    with pytest.raises(hs.Error, match=r"/height: .*10"):
        append(2, 10.0)
    assert load(tmp_path / name)["v"].shape == (2,)


def test_arrays_of_unequal_length_are_not_appended_to(tmp_path):
    """The new values would stand beside the wrong times."""
    hs.convert(weather(tmp_path / "in.nc", range(2)), tmp_path / "a.zarr")
    zarr.open_array(tmp_path / "a.zarr/t").resize((3, len(LAT), 36))
    with pytest.raises(hs.Error, match=r"/t: .* 3 steps .* /time has 2"):
        hs.convert(weather(tmp_path / "new.nc", [2]), tmp_path / "a.zarr", append="time")


class FailingBucket:
    """An `alter` that is a bucket, which takes so many changes to `a` and then no more, as after a kill."""

    def __init__(self, folder, changes):
        self.folder, self.changes, self.lock = folder, changes, threading.Lock()

    def __call__(self, request, reply):
        if "list-type" in request.target:
            prefix = parse_qs(urlsplit(request.target).query)["prefix"][0]
            forms = {
                False: "<Contents><Key>{}</Key><Size>1</Size>"
                "<LastModified>2021-06-01T00:00:00Z</LastModified></Contents>",
                True: "<CommonPrefixes><Prefix>{}/</Prefix></CommonPrefixes>",
            }
            paths = (self.folder / "bucket" / prefix).glob("*")
            entries = "".join(forms[path.is_dir()].format(prefix + path.name) for path in paths)
            return Reply(200, f"<ListBucketResult>{entries}</ListBucketResult>".encode())
        if request.method == "GET":
            return reply
        with self.lock:
            self.changes -= request.path.endswith(("zarr.json", ".zarray", ".zmetadata"))
            if self.changes < 0:
                return Reply(403)
        path = self.folder / request.path[1:]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(request.body) if request.method == "PUT" else path.unlink(missing_ok=True)
        return Reply(200, headers={"ETag": '"1"'})


@pytest.mark.parametrize("target", ["zarr2", "zarr3"])
@pytest.mark.parametrize("documents", range(3))
def test_the_next_append_completes_one_that_was_cut_short(tmp_path, web, target, documents):
    (web.folder / "bucket").mkdir()
    hs.convert(weather(tmp_path / "0.nc", range(3)), web.folder / "bucket/a", target, chunks={"time": 2})
    web.alter = FailingBucket(web.folder, documents)
    with pytest.raises(hs.Error, match="403"):
        hs.convert(
            weather(tmp_path / "1.nc", [3]), "s3://bucket/a", append="time", storage={"endpoint": web.url}
        )
    shutil.copytree(web.folder / "bucket/a", tmp_path / "a")
    require_days(tmp_path / "a", 3)
    if documents == 0:
        hs.convert(tmp_path / "1.nc", tmp_path / "a", append="time")
    hs.convert(weather(tmp_path / "2.nc", [4]), tmp_path / "a", append="time")
    require_days(tmp_path / "a", 5)
    # The bucket refused to remove the leases too. They lapse there, and mean nothing on a disk.
    left = [path for path in (tmp_path / "a").glob(".hyperslab*") if path.is_file()]
    assert [path for path in left if path.suffix != ".lease"] == []


@pytest.mark.parametrize("is_many", [False, True])
def test_an_unknown_filter_is_refused_before_values_move(tmp_path, is_many):
    with h5py.File(source := tmp_path / "in.h5", "w") as file:
        for name in "ab":
            options = {"chunks": (1, 4), "compression": 40001, "allow_unknown_filter": True}
            array = file.create_dataset(name, (2, 4), "u1", **options)
            array.id.write_direct_chunk((0, 0), b"1234", filter_mask=1)
            array.id.write_direct_chunk((1, 0), b"5678", filter_mask=0)
            array.dims[0].label = "row"
    opened = hs.open_many([source], along="row") if is_many else hs.open(source)
    with pytest.raises(hs.Error, match=r"2 things .*/a: .*40001.*/b: .*40001"):
        hs.convert(opened, tmp_path / "out.nc")
    hs.convert(opened, tmp_path / "out.nc", isel={"row": 0})
    assert load(tmp_path / "out.nc")["b"].values.tobytes() == b"1234"
