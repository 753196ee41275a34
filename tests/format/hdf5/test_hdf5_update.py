"""Updates of files that libhdf5 wrote."""

import ctypes

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

import hyperslab as hs
from hdf5_files import FILL, INDEXES, contents, dump, indexed, low_level, ramp

FORMATS = [{"libver": "earliest"}, {"libver": "earliest", "track_order": True}, {"libver": ("v108", "v110")}]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "old.h5"


@pytest.mark.parametrize("written", [None, np.s_[::7, ::5]], ids=["empty", "sparse"])
@pytest.mark.parametrize(
    "storage", [{}, {"compression": "gzip", "fletcher32": True}], ids=["plain", "filtered"]
)
@pytest.mark.parametrize("index", INDEXES)
def test_every_chunk_index(path, index, storage, written):
    expected = indexed(path, index, written, **storage)
    shape = tuple(most or now + 11 for now, most in zip(expected.shape, INDEXES[index][3], strict=True))
    with hs.open(path, "r+") as ds:
        for key in (np.s_[-1, -1], np.s_[9::4, 3::3], np.s_[0, 0]):
            ds["a"][key] = expected[key] = -ramp(expected.shape)[key]
        ds["a"].resize(shape)
        expected = np.pad(
            expected,
            [(0, new - now) for new, now in zip(shape, expected.shape, strict=True)],
            constant_values=FILL,
        )
        ds["a"][-9:, 1::2] = expected[-9:, 1::2] = 5
        assert_array_equal(ds["a"][...], expected)
    with h5py.File(path, "r+") as file:
        assert_array_equal(file["a"][...], expected)
        file["a"][1::3, ::2] = expected[1::3, ::2] = 6
    with hs.open(path, "r+") as ds:
        ds["a"][::5] = expected[::5] = 7
    assert_equal(contents(path), {"": None, "a": expected, "b": ramp((50,))})


def test_the_pages_of_an_extensible_array(path):
    places = [3, 200, 131_100, 140_000, 140_001, 3_000_000]
    with h5py.File(path, "w", libver="v110") as file:
        file.create_dataset("a", (3_000_001,), "i4", chunks=(1,), maxshape=(None,))[141_000] = 9
    for place in places:
        with hs.open(path, "r+") as ds:
            ds["a"][place] = place
    with h5py.File(path, "r+") as file:
        file["a"][2_999_999] = 8
        assert [file["a"][n] for n in [*places, 141_000, 2_999_999, 139_999]] == [*places, 9, 8, 0]


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_storage_without_an_index(path, libver):
    def early(properties):
        properties.set_chunk((4, 4))
        properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)

    with h5py.File(path, "w", libver=libver, userblock_size=512) as file:
        file["contiguous"] = ramp((9, 7), ">f8")
        file.create_dataset("unwritten", (9, 7), "i2", fillvalue=FILL)
        file.create_dataset("zeros", (9, 7), "i2")
        low_level(file, "compact", ramp((9, 7)), lambda properties: properties.set_layout(h5py.h5d.COMPACT))
        low_level(file, "implicit", ramp((9, 7)), early)
    expected = contents(path)
    with hs.open(path, "r+") as ds:
        for name in ds:
            ds[name][2::3, 1:6] = expected[name][2::3, 1:6] = -3
    assert_equal(contents(path), expected)


def test_types_that_are_converted(path):
    padded = np.dtype({"names": ["a", "b"], "formats": [">i2", "<f8"], "offsets": [8, 0], "itemsize": 13})
    new = {
        "padded": np.array([(1, 2.5)], padded),
        "text": np.array(["né".encode()], h5py.string_dtype()),
        "mixed": np.array([(4, b"words")], [("n", ">u4"), ("s", h5py.string_dtype())]),
        "ragged": np.fromiter([np.arange(3, dtype="i2")], h5py.vlen_dtype("i2")),
        "colour": np.array([2], h5py.enum_dtype({"red": 0, "blue": 2}, ">i2")),
        "complex": np.array([1 + 2j], ">c16"),
    }
    with h5py.File(path, "w") as file:
        for name, values in new.items():
            file.create_dataset(name, (3,), values.dtype)
    with hs.open(path, "r+") as ds:
        for name, values in new.items():
            ds[name][1:2] = values
        ds["mixed"][2] = (5, "more")
        ds["ragged"][::2] = [[1], [2, 3]]
        with pytest.raises(hs.Error, match="does not fit"):
            ds["ragged"][:1] = [[1 << 20]]
    with h5py.File(path) as file:
        for name, values in new.items():
            assert_array_equal(file[name][1], values[0])
        assert file["mixed"][2].tolist() == (5, b"more")
        assert [list(sequence) for sequence in file["ragged"]] == [[1], [0, 1, 2], [2, 3]]


@pytest.mark.parametrize("count", [0, 5, 60])
@pytest.mark.parametrize("options", FORMATS, ids=["old", "ordered", "new"])
def test_members_and_attributes(path, options, count):
    with h5py.File(path, "w", **options) as file:
        for n in range(count):
            file[f"m{n * 37 % 1000}"] = file.attrs[f"m{n}"] = np.arange(n)
        file["link"] = h5py.SoftLink("/nowhere")
    expected = contents(path)
    with hs.open(path, "r+") as ds:
        for n in range(30 + 3 * count):
            name = f"{'amz'[n % 3]}{n * 91 % 1000}+"
            ds.create_array(name, (1,), "i8")[...] = expected[name] = [n]
        for n in range(0, 30, 2):
            ds.attrs[f"m{n}"] = expected[f"@m{n}"] = "é" * n
        del ds.attrs["m2"], expected["@m2"]
    assert_equal(contents(path), expected)
    with h5py.File(path, "r+") as file:
        for name in [name for name in expected if name.endswith("+")][::2]:
            del file[name], expected[name]
            file[name + "h5py"] = expected[name + "h5py"] = [1]
        file.attrs["m4"] = expected["@m4"] = 4
    assert_equal(contents(path), expected)
    dump("h5dump", path)


def test_narrow_addresses(path):
    properties = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    properties.set_sizes(4, 4)
    with h5py.File(h5py.h5f.create(bytes(path), fcpl=properties)) as file:
        file.create_dataset("a", data=ramp((9,)), chunks=(2,), compression="gzip")
    with hs.open(path, "r+") as ds:
        ds["a"][...] = 1
        ds.create_array("g/s", (2,), str)[...] = ["x", "y"]
        for n in range(12):
            ds["g"].attrs[f"n{n}"] = np.arange(n * 100)
    found = contents(path)
    assert_equal([found["a"], found["g/s"], found["g@n11"]], [np.ones(9), [b"x", b"y"], np.arange(1100)])


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("rounds", [(1, 100), (100, 1)], ids=["opened once", "opened each time"])
def test_space_is_reused(path, libver, rounds):
    rng = np.random.default_rng(0)
    with h5py.File(path, "w", libver=libver) as file:
        for name in "ab":
            file.create_dataset(
                name, data=rng.random((40, 40)), chunks=(8, 8), maxshape=(None, None), compression=1
            )
        file.attrs.update({f"n{n}": n for n in range(20)})
    size = path.stat().st_size
    for _ in range(rounds[0]):
        with hs.open(path, "r+") as ds:
            for _ in range(rounds[1]):
                ds["a"][...] = expected = rng.random((40, 40)).round(rng.integers(17))
                ds.attrs["history"] = "edited " * rng.integers(200)
    assert path.stat().st_size < 2.5 * size
    assert_array_equal(contents(path)["a"], expected)


def test_space_is_reused_safely_in_turns_with_h5py(path):
    rng, expected = np.random.default_rng(0), indexed(path, "btree2", compression="gzip")
    for turn in range(40):
        with hs.open(path, "r+") if rng.random() < 0.6 else h5py.File(path, "r+") as file:
            key = np.s_[rng.integers(90) :: 9]
            file["a"][key] = expected[key] = rng.random(expected[key].shape).round(rng.integers(9))
            file["a"].attrs[f"n{turn % 12}"] = "x" * turn
    assert_array_equal(contents(path)["a"], expected)


@pytest.mark.parametrize("storage", [{}, {"chunks": (50,)}])
def test_the_space_of_strings_is_reused(path, storage):
    with h5py.File(path, "w") as file:
        file.create_dataset("s", data=["old"] * 200, dtype=h5py.string_dtype(), **storage)
    expected = np.array([b"old"] * 200, object)
    for turn in range(60):
        key, text = np.s_[turn % 3 :: 1 + turn % 2], f"{turn:100}"
        with h5py.File(path, "r+") if turn % 10 == 9 else hs.open(path, "r+") as file:
            file["s"][key], expected[key] = text, text.encode()
        assert_array_equal(contents(path)["s"], expected)
    assert path.stat().st_size < 12 * 200 * 116


def test_a_file_with_pages(path):
    rng, pages = np.random.default_rng(0), {"page_buf_size": 8 * 8192}
    with h5py.File(path, "w", fs_strategy="page", fs_page_size=8192) as file:
        file.create_dataset("a", (9, 3000), "f8", chunks=(1, 1500), compression="gzip")
    expected = contents(path)
    for turn in range(30):
        with h5py.File(path, "r+", **pages) if turn % 7 == 6 else hs.open(path, "r+") as file:
            file["a"][turn % 3 :: 2] = expected["a"][turn % 3 :: 2] = rng.random(3000).round(rng.integers(17))
            file.attrs[f"n{turn}"] = expected[f"@n{turn}"] = np.arange(turn * 40)
        assert path.stat().st_size % 8192 == 0
        with h5py.File(path, **pages) as file:
            assert_equal(
                {"": None, "a": file["a"][...]} | {f"@{key}": value for key, value in file.attrs.items()},
                expected,
            )


def test_chunks_at_the_edge_that_skip_the_filters(path):
    library = ctypes.CDLL(h5py.h5p.__file__)
    with h5py.File(path, "w", libver="v110") as file:
        properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        properties.set_chunk((4,))
        assert library.H5Pset_chunk_opts(ctypes.c_int64(properties.id), 2) == 0
        properties.set_deflate(4)
        space = h5py.h5s.create_simple((10,), (h5py.h5s.UNLIMITED,))
        h5py.Dataset(h5py.h5d.create(file.id, b"a", h5py.h5t.NATIVE_DOUBLE, space, properties))[...] = 1
    with hs.open(path, "r+") as ds:
        ds["a"][3::3] = 2
        with pytest.raises(hs.Error, match="unfiltered"):
            ds["a"].resize((12,))
    assert_array_equal(contents(path)["a"], [1, 1, 1, 2, 1, 1, 2, 1, 1, 2])


def refusals(file):
    layout = h5py.VirtualLayout((3,), "f8")
    layout[:] = h5py.VirtualSource(file.create_dataset("source", data=ramp((3,))))
    file.create_virtual_dataset("virtual", layout)
    file.create_dataset("external", (3,), "f8", external=[("raw.bin", 0, 24)])
    file.create_dataset("unknown", (3,), "f8", maxshape=(None,), compression=40000, allow_unknown_filter=True)
    file.create_dataset("lossy", data=ramp((3,)), scaleoffset=2)
    file.create_dataset("references", (3,), h5py.regionref_dtype)


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda ds: ds["virtual"].write_block(np.ones(1)), "other files or arrays"),
        (lambda ds: ds["external"].write_block(np.ones(1)), "other files or arrays"),
        (lambda ds: ds["unknown"].write_block(np.ones(9)), "filter 40000"),
        (lambda ds: ds["references"].write_block(np.array(["/source"])), "references"),
        (lambda ds: ds["lossy"].write_block(np.ones(1)), "scaleoffset"),
        (lambda ds: ds["source"].write_block(np.ones(4)), "cannot grow"),
        (lambda ds: ds.attrs.update(large=["x"] * 5000), "64 KiB"),
    ],
)
def test_a_refusal_leaves_the_file_untouched(path, change, cause):
    with h5py.File(path, "w", libver=("earliest", "v110")) as file:
        refusals(file)
    before = path.read_bytes()
    with hs.open(path, "r+") as ds, pytest.raises(hs.Error, match=cause):
        change(ds)
    assert path.read_bytes() == before


def test_files_that_are_not_updated(path):
    h5py.File(path, "w", fs_strategy="fsm", fs_persist=True).close()
    with pytest.raises(hs.Error, match="persistent free space"):
        hs.open(path, "r+")
    indexed(path, "btree1")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(hs.Error, match="cut off"):
        hs.open(path, "r+")


def test_locks(path, monkeypatch):
    indexed(path, "btree1")
    with hs.open(path, "r+"), pytest.raises(OSError, match="lock"):
        h5py.File(path)
    with h5py.File(path):
        with pytest.raises(hs.Error, match="has it open"):
            hs.open(path, "r+")
        monkeypatch.setenv("HDF5_USE_FILE_LOCKING", "FALSE")
        hs.open(path, "r+").close()
