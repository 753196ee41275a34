"""New HDF5 files: h5py reads them, and carries on writing to them."""

import h5py
import hdf5plugin  # noqa: F401
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hyperslab as hs
from hdf5_files import dump, ramp

RECORD = np.dtype([("n", "i2"), ("x", "f8"), ("name", "S5"), ("pair", "f4", (2,))])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new.h5"


@pytest.mark.parametrize("storage", [{}, {"chunks": (2, 3), "compression": "deflate:4", "shuffle": True}])
def test_every_type(path, storage):
    arrays = {
        code: ramp((5, 4)).astype(code)
        for code in ["i2", "i4", "i8", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16", "S7"]
    }
    arrays |= {code: (ramp((5, 4), "i4") % 2).astype(code) for code in ("i1", "u1", "bool")}
    arrays["record"] = np.array([[(n, n / 3, b"ab", (1, n))] * 4 for n in range(5)], RECORD)
    with hs.create(path, format="hdf5") as ds:
        for name, values in arrays.items():
            ds.create_array(name, values.shape, values.dtype, **storage)[...] = values
            ds.attrs[name] = values[0]
    with h5py.File(path) as file:
        assert list(file) == list(file.attrs) == list(arrays)
        for name, values in arrays.items():
            assert file[name].dtype == values.dtype
            assert_array_equal(file[name][...], values)
            assert_array_equal(file.attrs[name], values[0])
    dump("h5dump", path)


@pytest.mark.parametrize("storage", [{}, {"chunks": (4,)}])
def test_strings_stay_whole_when_h5py_overwrites_their_twins(path, storage):
    with hs.create(path, format="hdf5") as ds:
        array = ds.create_array("s", (9,), str, fill_value="none", **storage)
        array[:3] = "twin"
        array[5:7] = ["", "Zürich" * 20000]
    with h5py.File(path, "r+") as file:
        file["s"][0] = file["s"][3] = "new"
    expected = ["new", "twin", "twin", "new", "none", "", "Zürich" * 20000, "none", "none"]
    assert list(hs.open(path)["s"][...]) == expected
    with h5py.File(path, "r+") as file:
        assert list(file["s"].asstr()[...]) == expected


def test_utf32_becomes_strings(path):
    records = np.array([(1, "é")], [("n", "i4"), ("name", "U3")])
    with hs.create(path, format="hdf5") as ds:
        ds.create_array("records", (1,), records.dtype)[...] = records
        ds.create_array("names", (1,), "U3")[...] = records["name"]
    with h5py.File(path) as file:
        assert (file["records"][0].tolist(), file["names"][0]) == ((1, "é".encode()), "é".encode())


def test_storage_is_as_asked(path):
    with hs.create(path, format="hdf5") as ds:
        options = {
            "dims": ("t", "x"),
            "unlimited": ("t",),
            "chunks": (2, 50),
            "fill_value": 7,
            "shuffle": True,
        }
        ds.create_array("g/h/a", (3, 5), "i4", compression="zstd:3", **options)[0] = 1
        ds.create_array("scalar", (), "f8")[...] = 2.5
        ds.create_array("empty", (0, 3), "f8")
        ds.create_array("unwritten", (2,), "f8", fill_value=np.nan)
    with h5py.File(path) as file:
        array = file["g/h/a"]
        assert (array.maxshape, array.chunks, array.fillvalue, array.shuffle) == ((None, 5), (2, 5), 7, True)
        assert [axis.label for axis in array.dims] == ["t", "x"]
        assert_array_equal(array[:, 0], [1, 7, 7])
        assert (file["scalar"][()], file["empty"].shape) == (2.5, (0, 3))
        assert np.isnan(file["unwritten"][...]).all()


def test_a_deep_index_in_any_order_takes_more_from_h5py(path):
    rng, expected = np.random.default_rng(0), np.zeros((150, 80))
    with hs.create(path, format="hdf5") as ds:
        array = ds.create_array("a", expected.shape, "f8", chunks=(1, 1), unlimited=("dim_0", "dim_1"))
        for row in rng.permutation(150)[:130]:
            array[row, row % 2 :: 2] = expected[row, row % 2 :: 2] = row + 1
    with h5py.File(path, "r+") as file:
        assert_array_equal(file["a"][...], expected)
        file["a"][:, ::3] = expected[:, ::3] = -1
        file["a"].resize((100, 70))
    assert_array_equal(h5py.File(path)["a"][...], expected[:100, :70])
    assert_array_equal(hs.open(path)["a"][...], expected[:100, :70])


def test_many_members_and_attributes(path):
    names = [f"{n * 7919 % 1000} é" + "x" * (n % 300) for n in range(400)]
    attributes = {name: np.arange(n % 40 * 30) for n, name in enumerate(names[:80])} | {
        "large": np.arange(20000)
    }
    with hs.create(path, format="hdf5") as ds:
        for name in names:
            ds.create_group(name)
        for name, value in attributes.items():
            ds.attrs[name] = value
    with h5py.File(path, "r+") as file:
        assert (list(file), list(file.attrs)) == (names, list(attributes))
        for name in names[::2]:
            del file[name]
            file.create_group(name + "!")
        for name in list(attributes)[::2]:
            file.attrs[name] = attributes[name] = np.arange(len(name) * 3)
    with h5py.File(path) as file:
        assert list(file) == names[1::2] + [name + "!" for name in names[::2]]
        for name, value in attributes.items():
            assert_array_equal(file.attrs[name], value)
    dump("h5dump", "-H", path)


def test_what_hdf5_cannot_hold_is_refused(path):
    with hs.create(path, format="hdf5") as ds:
        with pytest.raises(hs.Error, match="no type for datetime64"):
            ds.create_array("a", (1,), "M8[s]")
        with pytest.raises(hs.Error, match="deflate or zstd"):
            ds.create_array("a", (1,), "f4", compression="blosc")
        with pytest.raises(hs.Error, match="33 axes"):
            ds.create_array("a", (1,) * 33, "f4")
    assert list(h5py.File(path)) == []
