"""New and changed Zarr stores, as zarr-python, TensorStore and xarray read them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorstore
import xarray as xr
import zarr

import hyperslab as hs
from zarr_files import assert_same, quiet, ramp, snapshot, store, theirs

pytestmark = quiet
versions = pytest.mark.parametrize("version", [2, 3])


def create(path, version, **options):
    return hs.create(path, format=f"zarr{version}", **options)


@pytest.mark.parametrize(("version", "shards"), [(2, None), (3, None), (3, (4, 6))])
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("compression", [None, "deflate:1", "zstd:3", "blosc:lz4:5", "blosc:zstd:1"])
def test_tensorstore_opens_numbers(tmp_path, compression, shuffle, version, shards):
    dtypes = ["?", "i1", "u2", "i8", "f2", "f4", "c16"]
    with create(tmp_path / "s", version) as dataset:
        for dtype in dtypes:
            fill = {"f": np.nan, "c": 1j, "u": 9}.get(dtype[0])
            options = {"shards": shards, "compression": compression, "shuffle": shuffle, "fill_value": fill}
            array = dataset.create_array(dtype, (9, 7), dtype, dims=("y", "x"), chunks=(2, 3), **options)
            array[:3] = ramp((3, 7), dtype)
    for dtype in dtypes:
        expected = np.full((9, 7), {"f": np.nan, "c": 1j, "u": 9}.get(dtype[0], 0), dtype)
        expected[:3] = ramp((3, 7), dtype)
        kvstore = {"driver": "file", "path": f"{tmp_path}/s/{dtype}/"}
        opened = tensorstore.open({"driver": "zarr" if version == 2 else "zarr3", "kvstore": kvstore})
        assert_same(opened.result().read().result(), expected)
    assert_same(theirs(tmp_path / "s", dtype), expected)


@versions
@pytest.mark.parametrize("fill", [False, True])
@pytest.mark.parametrize("dtype", [str, "S3", "U3", "M8[ms]", "m8[D]", [("a", "i2"), ("b", "f8")]], ids=str)
def test_zarr_python_opens_other_types(tmp_path, dtype, fill, version):
    values = np.array(["", "é", "abc"], object) if dtype is str else ramp((3,), dtype)
    with create(tmp_path / "s", version) as dataset:
        options = {"chunks": (2,), "compression": "zstd:1", "fill_value": values[2] if fill else None}
        dataset.create_array("v", (7,), dtype, **options)[:3] = values
    assert_same(theirs(tmp_path / "s")[:3], values)
    assert_same(hs.open(tmp_path / "s")["v"][...], theirs(tmp_path / "s"))
    assert not fill or theirs(tmp_path / "s")[6] == values[2]


@versions
@pytest.mark.parametrize(
    ("dtype", "marker"), [("i2", -999), ("i2", 0), ("f4", 1e20), ("f8", np.nan), ("i2", None)]
)
def test_xarray_decodes_as_we_do(tmp_path, version, dtype, marker):
    with create(tmp_path / "s", version) as dataset:
        array = dataset.create_array("v", (4,), dtype, dims=("x",), fill_value=marker)
        array.attrs.update(scale_factor=0.5, add_offset=1.0)
        if marker is not None:
            array.attrs["_FillValue"] = marker
        array[:3] = [4, 2, -2]
        dataset.create_array("scalar", (), "i4")[...] = 5
    expected = [3, 2, 0, 1 if marker is None else np.nan]
    opened = xr.open_zarr(tmp_path / "s", consolidated=True)
    assert (opened["v"].dims, opened["scalar"].values) == (("x",), 5)
    np.testing.assert_array_equal(opened["v"].values, expected)
    np.testing.assert_array_equal(hs.open(tmp_path / "s")["v"].decoded[...], expected)


@versions
def test_a_fill_value_of_zero_is_data(tmp_path, version):
    store(tmp_path, np.arange(-2.0, 3), version=version, fill_value=0)
    assert hs.open(tmp_path)["v"].decoded[...].tolist() == [-2, -1, 0, 1, 2]


def test_version_2_refuses_a_marker_that_xarray_would_ignore(tmp_path):
    with create(tmp_path / "s", 2) as dataset, pytest.raises(ValueError, match="that is 1, not 2"):
        dataset.create_array("v", (4,), "i2", fill_value=1).attrs["_FillValue"] = 2


def described(path, consolidated):
    group = zarr.open_group(path, mode="r", use_consolidated=consolidated)
    nodes = dict(group.members(max_depth=None)) | {"": group}
    return {name: (getattr(node, "shape", None), dict(node.attrs)) for name, node in nodes.items()}


@versions
def test_consolidated_metadata_stays_true_after_each_change(tmp_path, version):
    path = tmp_path / "s"
    with create(path, version) as dataset:
        for name in ("g/v", "h/v", "g/i/v", "g/w"):
            dataset.create_array(name, (2,), "i4").attrs["old"] = 1
    zarr.consolidate_metadata(path, path="g")
    root, inner = hs.open(path, "r+"), hs.open(path / "g/i/v", "r+")
    for change in [
        lambda: root["g/v"].resize((5,)),
        lambda: root["g/v"].attrs.pop("old"),
        lambda: root["g"].attrs.update(a=1),
        lambda: root.attrs.update(b=[2]),
        lambda: root.create_array("g/new/v", (3,), "u1"),
        lambda: inner["/"].resize((9,)),
        lambda: root["g/i/v"].attrs.update(c=3),
    ]:
        before = described(path, False)
        change()
        assert described(path, True) == described(path, False) != before
        assert described(path / "g", True) == described(path / "g", False)
    assert described(path, True)["g/i/v"] == ((9,), {"old": 1, "c": 3})


@pytest.mark.parametrize("layout", [{"version": 2}, {}, {"shards": (8, 8)}], ids=str)
def test_growing_does_not_bring_back_what_was_cut_off(tmp_path, layout):
    store(tmp_path, ramp((8, 8)), chunks=(4, 4), fill_value=-1, **layout).resize((5, 3))
    with hs.open(tmp_path, "r+") as dataset:
        dataset["v"].resize((9, 7))
    assert_same(theirs(tmp_path), np.pad(ramp((8, 8))[:5, :3], 4, constant_values=-1)[4:, 4:])


def test_growing_clears_the_neighbours_of_a_damaged_chunk(tmp_path):
    store(tmp_path, ramp((12, 4)), chunks=(4, 4), fill_value=-1).resize((12, 3))
    (tmp_path / "v/c/1/0").write_bytes(b"damaged")
    with hs.open(tmp_path, "r+") as dataset:
        dataset["v"].resize((12, 4))
        dataset["v"][4:8] = 7
    expected = ramp((12, 4))
    expected[:, 3], expected[4:8] = -1, 7
    assert_same(theirs(tmp_path), expected)


@pytest.mark.parametrize("shards", [None, (4, 6)], ids=str)
def test_a_write_of_whole_chunks_never_reads_the_old_ones(tmp_path, web, shards):
    path = web.folder / "bucket/s.zarr"
    store(path, ramp((9, 7)), chunks=(2, 3) if shards else (4, 6), shards=shards)
    # The server takes no upload, so each write fails, and what it read before that is in the log.
    storage = {"endpoint": web.url, "access_key_id": "id", "secret_access_key": "secret"}
    for key, expected in [(..., []), (np.s_[8:, 6:], []), (np.s_[7::-1], []), (np.s_[8:, :5], ["2/0"])]:
        dataset = hs.open("s3://bucket/s.zarr", "r+", storage=storage)
        web.log.clear()
        with pytest.raises(hs.Error, match="cannot write"), dataset:
            dataset["v"][key] = 0
        chunks = [request for request in web.log if request.method == "GET" and "/c/" in request.path]
        assert [request.path.split("/c/")[1] for request in chunks] == expected


@pytest.mark.parametrize("shards", [None, (4, 6)], ids=str)
def test_a_write_of_whole_chunks_replaces_damaged_ones(tmp_path, shards):
    store(tmp_path, ramp((9, 7)), chunks=(2, 3), shards=shards)
    for chunk in snapshot(tmp_path / "v/c"):
        chunk.write_bytes(b"damaged")
    with hs.open(tmp_path, "r+") as dataset:
        with pytest.raises(hs.Error, match="v/c/0/0"):
            dataset["v"][0, 0] = 0
        dataset["v"][...] = -ramp((9, 7))
    assert_same(theirs(tmp_path), -ramp((9, 7)))


@pytest.mark.parametrize("shares_handle", [True, False])
def test_threads_that_write_parts_of_one_shard_lose_nothing(tmp_path, shares_handle):
    values = ramp((32, 16))
    store(tmp_path, 0 * values, chunks=(8, 8), shards=(32, 16))
    shared = hs.open(tmp_path, "r+")

    def write(row):
        (shared if shares_handle else hs.open(tmp_path, "r+"))["v"][row] = values[row]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(32)))
    assert_same(theirs(tmp_path), values)


def test_a_reader_follows_a_shard_that_is_rewritten(tmp_path):
    array = store(tmp_path, ramp((64,)), chunks=(8,), shards=(64,))
    reader = hs.open(tmp_path)["v"]
    assert reader[0] == 1
    array[:16] = 0
    assert reader[60] == 61


@pytest.mark.parametrize(
    ("version", "name"),
    [
        (3, "__v"),
        (3, "..."),
        (3, "zarr.json"),
        (2, ".zattrs"),
        (2, "../v"),
        (2, "a\\..\\..\\v"),
        (3, "stray"),
    ],
)
def test_forbidden_names_leave_the_store_untouched(tmp_path, version, name):
    store(tmp_path / "s", ramp((2,)), version=version)
    (tmp_path / "s/stray").mkdir()
    (tmp_path / "s/stray/0").write_bytes(b"old")
    before = snapshot(tmp_path)
    with hs.open(tmp_path / "s", "r+") as dataset:
        with pytest.raises(hs.Error, match=r"cannot be a name|other files"):
            dataset.create_array(name, (2,), "i4")
        with pytest.raises(hs.Error, match="reserved"):
            dataset["v"].attrs["_ARRAY_DIMENSIONS"] = ["x"]
    assert snapshot(tmp_path) == before


@versions
def test_on_s3_metadata_comes_last(s3, version):
    url, path = f"{s3.url}/s.zarr", s3.folder / "s.zarr"
    with create(url, version, storage=s3.storage) as dataset:
        array = dataset.create_array("g/v", (5, 4), "i4", chunks=(2, 3))
        array[:3] = ramp((5, 4))[:3]
        array[3:] = ramp((5, 4))[3:]
        assert len(snapshot(path / "g/v")) == 6
        with pytest.raises(FileNotFoundError):
            hs.open(url, storage=s3.storage)
    with hs.open(url, "r+", storage=s3.storage) as dataset:
        dataset["g/v"].write_block(ramp((2, 4)), offset=(5, 0))
    assert_same(zarr.open_consolidated(path)["g/v"][...], np.vstack([ramp((5, 4)), ramp((2, 4))]))
    with pytest.raises(FileExistsError):
        create(url, version, storage=s3.storage)
    with create(url, version, storage=s3.storage, overwrite=True) as dataset:
        dataset.create_array("g/v", (5, 4), "i4", chunks=(2, 3))
    assert not theirs(path, "g/v").any()


def test_on_s3_a_failed_store_is_removed_and_other_objects_are_not(s3):
    with pytest.raises(ZeroDivisionError), create(f"{s3.url}/s", 3, storage=s3.storage) as dataset:
        dataset.create_array("v", (4,), "i4")[...] = 1
        raise ZeroDivisionError
    assert not snapshot(s3.folder)
    (s3.folder / "photos/2021").mkdir(parents=True)
    (s3.folder / "photos/2021/1").write_bytes(b"mine")
    with pytest.raises(FileExistsError, match="not a Zarr store"):
        create(f"{s3.url}/photos", 3, storage=s3.storage, overwrite=True)
    assert len(snapshot(s3.folder)) == 1


@versions
@pytest.mark.parametrize("change", ["write", "resize"])
def test_what_another_writer_appended_is_kept(tmp_path, version, change):
    other = store(tmp_path, ramp((5,)), version=version, chunks=(4,))
    with hs.open(tmp_path, "r+") as dataset:
        array = dataset["v"]
        other.append(ramp((7,))[5:])
        if change == "write":
            array[4] = 5
        else:
            array.resize((6,))
    assert_same(theirs(tmp_path), ramp((7,)))


def test_an_array_that_was_replaced_is_not_written_in_its_old_form(tmp_path):
    store(tmp_path, ramp((4,)), chunks=(2,))
    with hs.open(tmp_path, "r+") as dataset:
        array = dataset["v"]
        store(tmp_path, ramp((4,), "f4"), chunks=(2,))
        with pytest.raises(OSError, match="replaced"):
            array[:2] = 7
    assert_same(theirs(tmp_path), ramp((4,), "f4"))
