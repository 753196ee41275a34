"""netCDF-4 that we create or update: netCDF-C reads it, and carries on writing to it."""

import h5py
import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hyperslab as hs
from hdf5_files import dump, ramp

NUMBERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.nc"


def reopen(path, mode="r"):
    file = netCDF4.Dataset(path, mode)
    file.set_auto_mask(False)
    return file


def lengths(group):
    return [(name, len(dimension), dimension.isunlimited()) for name, dimension in group.dimensions.items()]


def test_types_and_default_fill(path):
    record = np.array(
        [(1, 2.5, (3, 4), b"abc")], [("n", "i2"), ("x", "f8"), ("inner", "i1,f4"), ("name", "S4")]
    )
    with hs.create(path, format="netcdf4") as ds:
        for code in NUMBERS:
            ds.create_array(code, (2,), code, dims=("x",), compression="deflate", shuffle=True)[0] = 7
        ds.create_array("char", (2,), "S1", dims=("x",))[0] = b"c"
        ds.create_array("text", (2,), str, dims=("x",), compression="deflate")[0] = "Zürich"
        ds.create_array("fixed", (2,), "S5", dims=("x",))[...] = np.array([b"ab", b"cdefg"])
        ds.create_array("flag", (2,), bool, dims=("x",))[...] = [True, False]
        for name in ("record", "g/record"):
            ds.create_array(name, (1,), record.dtype)[...] = record
    with reopen(path) as file:
        for code in NUMBERS:
            assert_array_equal(
                file[code][...], np.array([7, netCDF4.default_fillvals[code]], code), strict=True
            )
            assert file[code].filters()["zlib"] and file[code].filters()["shuffle"]
        found = [list(file[name][...]) for name in ("char", "text", "fixed", "flag")]
        assert found == [[b"c", b""], ["Zürich", ""], ["ab", "cdefg"], [1, 0]]
        assert file["record"][...].tolist() == file["g/record"][...].tolist() == record.tolist()
        assert (list(file.cmptypes), list(file["g"].cmptypes)) == (["inner_t", "record_t"], [])
    dump("ncdump", path)
    dump("h5dump", path)


def test_attributes(path):
    attributes = {
        "text": "°C",
        "empty": "",
        "one": np.float32(1.5),
        "list": np.arange(3),
        "names": ["a", "bé"],
    }
    attributes |= {"long": "x" * 100_000} | {f"n{n}": n for n in range(10)}
    with hs.create(path, format="netcdf4") as ds:
        for owner in (ds, ds.create_array("a", (), "f4")):
            owner.attrs.update(attributes | {"gone": 1, "text": "K"})
            owner.attrs["text"] = "°C"
            del owner.attrs["gone"]
    with reopen(path) as file:
        for owner in (file, file["a"]):
            assert owner.ncattrs() == list(attributes)
            np.testing.assert_equal(owner.__dict__, attributes)
    assert "string :text" not in (dump("ncdump", "-h", path) or "")


def test_a_fill_value_that_is_set_before_the_first_write_fills(path):
    with hs.create(path, format="netcdf4") as ds:
        ds.create_array("stated", (2,), "i2", fill_value=-1)[0] = 5
        array = ds.create_array("late", (2,), "i2")
        array.attrs["_FillValue"] = -1
        array[0] = 5
    with netCDF4.Dataset(path) as file:
        for name in ("stated", "late"):
            assert (file[name][...].tolist(), file[name]._FillValue.dtype) == ([5, None], "i2")


def test_dimensions_and_coordinates_in_any_order(path):
    with hs.create(path, format="netcdf4") as ds:
        ds.create_array("early", (), "i4")[...] = 1
        ds.create_array("t", (2, 3, 4), "f4", dims=("time", "lat", "early"), unlimited=("time",))[...] = 2
        ds.create_array("lon", (5,), "f8", dims=("lon",))[...] = ramp((5,))
        ds.create_array("lat", (3,), "f8", dims=("lat",))[...] = ramp((3,))
        ds.create_array("time", (0,), "i4", dims=("time",))[...] = [4, 5]
        ds.create_array("station", (2, 5), "i4", dims=("station", "lon"))[...] = 3
        ds.create_array("second", (3, 6), "i4", dims=("lat", "second"))[...] = 4
        ds.create_array("g/square", (3, 3, 2, 2), "i4", dims=("lat", "lat", "own", "own"))[...] = 5
        ds.create_array("unnamed", (2, 2), "i4")
    dims = {
        "t": ("time", "lat", "early"),
        "early": (),
        "lat": ("lat",),
        "station": ("station", "lon"),
        "second": ("lat", "second"),
        "g/square": ("lat", "lat", "own", "own"),
        "unnamed": ("dim_0", "dim_1"),
    }
    with hs.open(path) as ds:
        assert {name: ds[name].dims for name in dims} == dims
    with reopen(path, "r+") as file:
        assert {name: file[name].dimensions for name in dims} == dims
        assert list(file.variables) == ["early", "t", "lon", "lat", "time", "station", "second", "unnamed"]
        assert lengths(file)[:4] == [
            ("time", 2, True),
            ("lat", 3, False),
            ("early", 4, False),
            ("lon", 5, False),
        ]
        assert_array_equal(file["lat"][...], ramp((3,)))
        file["g"].createVariable("own", "i4", ("own",))[...] = [8, 9]
        file.createVariable("more", "f4", ("time", "lat"))[2] = 1
        file.renameDimension("dim_0", "renamed")
    with reopen(path) as file:
        assert (file["g/square"].dimensions, file["unnamed"].dimensions[0]) == (dims["g/square"], "renamed")
        assert file["t"].shape == (3, 3, 4)
    dump("ncdump", path)


@pytest.mark.parametrize("model", ["NETCDF4", "NETCDF4_CLASSIC"])
def test_update(path, model):
    with netCDF4.Dataset(path, "w", format=model) as file:
        file.createDimension("time", None)
        file.createDimension("x", 3)
        file.createVariable("long", "f8", ("time", "x"), zlib=True)[:4] = ramp((4, 3))
        file.createVariable("short", "i2", ("time",), fill_value=-1)[:1] = 1
        file.createVariable("other", "i2", ("time",), fill_value=-2)[:1] = 1
    with hs.open(path, "r+") as ds:
        ds["short"][2] = 3
        ds["long"].write_block(np.ones((1, 3)), offset=(5, 0))
        assert ds["short"].shape == (6,)
        ds.create_array("x", (3,), "f4", dims=("x",))[...] = [7, 8, 9]
        for n in range(12):
            ds.create_array(f"v{n}", (0, n + 1), "i4", dims=("time", f"d{n}"))[-1] = n
            ds.attrs[f"n{n}"] = n
    with h5py.File(path) as file:
        assert file["other"].shape == file["time"].shape == (6,)
        assert h5py.h5ds.is_attached(file["v3"].id, file["time"].id, 0)
    with reopen(path, "r+") as file:
        assert file.data_model == model
        file.createVariable("time", "f8", ("time",))[:7] = np.arange(7)
    with reopen(path) as file:
        assert_array_equal(file["short"][...], [1, -1, 3, -1, -1, -1, -1])
        assert_array_equal(file["long"][[0, 1, 2, 3, 5]], [*ramp((4, 3)), [1, 1, 1]])
        assert (file["v11"].dimensions, file["v11"][5, 0], file.n11) == (("time", "d11"), 11, 11)
        assert_array_equal(file["x"][...], [7, 8, 9])


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda ds: ds.create_array("b", (2, 4), "f4", dims=("new", "x")), "fixed length of 3"),
        (lambda ds: ds.create_array("b", (2, 0), "f4", dims=("new", "empty")), "only if it is unlimited"),
        (lambda ds: ds.create_array("b", (2,), "c8", dims=("new",)), "no type for complex64"),
        (lambda ds: ds.create_array("b", (2,), "u2", dims=("new",)), "classic model"),
        (lambda ds: ds.create_array("b", (2,), "f4", dims=("new",), unlimited=("new",)), "one unlimited"),
        (lambda ds: ds.create_array("b ", (2,), "f4"), "cannot be a name"),
        (lambda ds: ds.create_group("g"), "no groups"),
        (lambda ds: ds["a"].attrs.update(DIMENSION_LIST=1), "for itself"),
        (lambda ds: ds["a"].attrs.update(_FillValue=1.5), "does not fit"),
    ],
)
def test_a_refusal_leaves_the_file_untouched(path, change, cause):
    with netCDF4.Dataset(path, "w", format="NETCDF4_CLASSIC") as file:
        file.createDimension("time", None)
        file.createDimension("x", 3)
        file.createVariable("a", "i4", ("time", "x"))
    before = path.read_bytes()
    with hs.open(path, "r+") as ds, pytest.raises(hs.Error, match=cause):
        change(ds)
    assert path.read_bytes() == before
