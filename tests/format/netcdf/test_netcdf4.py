"""Reading netCDF-4, against netCDF-C."""

import h5py
import netCDF4
import numpy as np
import pytest

import hyperslab as hs
from hdf5_reading import assert_array_reads, assert_same, counting

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8", "S1"]


def create(path, file_format="NETCDF4", **dimensions):
    file = netCDF4.Dataset(path, "w", format=file_format)
    for name, length in dimensions.items():
        file.createDimension(name, length)
    return file


def assert_same_attributes(ours, theirs):
    assert list(ours.attrs) == theirs.ncattrs()
    for name in theirs.ncattrs():
        np.testing.assert_array_equal(ours.attrs[name], theirs.getncattr(name))
        assert np.shape(ours.attrs[name]) == np.shape(theirs.getncattr(name))


def assert_same_group(ours, theirs):
    assert_same_attributes(ours, theirs)
    assert list(ours.dims.items()) == [
        (name, len(dimension)) for name, dimension in theirs.dimensions.items()
    ]
    assert sorted(ours) == sorted([*theirs.variables, *theirs.groups])
    for name, variable in theirs.variables.items():
        assert (ours[name].shape, ours[name].dims) == (variable.shape, variable.dimensions)
        assert_same_attributes(ours[name], variable)
        assert_array_reads(ours[name], variable[...])
    for name, group in theirs.groups.items():
        assert_same_group(ours[name], group)


def assert_reads_as_netcdf(path):
    with netCDF4.Dataset(path) as reference, hs.open(path) as dataset:
        reference.set_auto_maskandscale(False)
        reference.set_auto_chartostring(False)
        assert dataset.format == "netcdf4"
        assert_same_group(dataset, reference)


@pytest.mark.parametrize("compression", [None, "zlib", "zstd", "szip"])
@pytest.mark.parametrize("dtype", ["i1", "<i2", ">i4", "<f4", "<f8", ">f8"])
def test_the_checksum_comes_before_the_shuffle(tmp_path, dtype, compression):
    with create(tmp_path / "a.nc", y=21, x=30) as file:
        if compression == "zstd" and not file.has_zstd_filter():
            pytest.skip("this netCDF-C lacks zstd")
        endian = {"<": "little", ">": "big", "i": "native"}[dtype[0]]
        options = {"compression": compression, "fletcher32": compression != "szip", "chunksizes": (9, 11)}
        file.createVariable("v", dtype, ("y", "x"), endian=endian, **options)[:] = counting((21, 30), dtype)
    assert_reads_as_netcdf(tmp_path / "a.nc")


def test_user_defined_types(tmp_path):
    with create(tmp_path / "a.nc", x=3) as file:
        pair = np.dtype([("r", "f8"), ("i", "f8")])
        file.createVariable("pairs", file.createCompoundType(pair, "pair"), ("x",))[:] = np.ones(3, pair)
        truth = file.createEnumType("i1", "truth", {"FALSE": 0, "TRUE": 1})
        file.createVariable("flags", truth, ("x",), fill_value=0)[:] = [0, 1, 1]
        file.createVariable("lists", file.createVLType("i4", "list"), ("x",))[1] = counting((4,))
        file.createVariable("names", str, ("x",))[2] = "três"
        file.createVariable("scalar", "f4")[...] = 2.5
    assert_reads_as_netcdf(tmp_path / "a.nc")


@pytest.mark.parametrize("file_format", ["NETCDF4", "NETCDF4_CLASSIC"])
@pytest.mark.parametrize("count", [0, 9, 300])
def test_many_attributes_and_variables(tmp_path, file_format, count):
    with create(tmp_path / "a.nc", file_format, time=None, x=2) as file:
        for index in range(min(count, 60)):
            file.createVariable(f"v{-index % 61}", "i2", ("time", "x"))[: index % 4] = index
        for owner in [file, file.createVariable("last", "f4", ("x",))]:
            owner.setncatts({f"note{-index % 301}": f"value {index}" for index in range(count)})
            owner.setncatts({"history": "h" * 90_000, "empty": "", "one": 1.5, "two": np.array([1, 2], "i2")})
    assert_reads_as_netcdf(tmp_path / "a.nc")


@pytest.mark.parametrize("fill", [None, 7, False])
def test_short_variables_are_padded(tmp_path, fill):
    with create(tmp_path / "a.nc", time=None, x=3) as file:
        for dtype in TYPES[:-1]:
            file.createVariable(f"v{dtype}", dtype, ("time", "x"), fill_value=fill)[:2] = counting((2, 3))
        file.createVariable("letters", "S1", ("time",))[0] = b"a"
        file.createVariable("names", str, ("time",))[1] = "b"
        file.createVariable("time", "f8", ("time",))
        file.createGroup("below").createVariable("longest", "i4", ("time",))[:5] = 1
    assert_reads_as_netcdf(tmp_path / "a.nc")
    assert hs.open(tmp_path / "a.nc")["vi4"][1:50, 0].shape == (4,)


def test_several_unlimited_dimensions(tmp_path):
    """The padding is spelled out, because netCDF-C misplaces values when it pads an inner axis."""
    with create(tmp_path / "a.nc", a=None, b=None, unused=None) as file:
        file.createVariable("wide", "i4", ("a", "b"), fill_value=0)[:2, :5] = counting((2, 5))
        file.createVariable("tall", "i4", ("a", "b"), fill_value=0)[:4, :3] = counting((4, 3))
    dataset = hs.open(tmp_path / "a.nc")
    assert dataset.dims == {"a": 4, "b": 5, "unused": 0}
    assert_array_reads(dataset["wide"], np.pad(counting((2, 5)), [(0, 2), (0, 0)]))
    assert_array_reads(dataset["tall"], np.pad(counting((4, 3)), [(0, 0), (0, 2)]))


@pytest.mark.parametrize("length", [None, 5])
def test_variables_named_like_dimensions(tmp_path, length):
    with create(tmp_path / "a.nc", obs=length, site=3, name=2) as file:
        file.createVariable("obs", "i4", ("site",))[:] = [1, 2, 3]
        file.createVariable("site", "i4", ("site", "name"))[:] = counting((3, 2))
        file.createVariable("name", "i4")[...] = 4
        file.createVariable("v", "i4", ("obs", "site"))[:5] = counting((5, 3))
        inner = file.createGroup("inner")
        inner.createDimension("site", 4)
        inner.createVariable("v", "i4", ("site", "name"))[:] = counting((4, 2))
    assert_reads_as_netcdf(tmp_path / "a.nc")


def test_a_stride_then_a_reversal(tmp_path):
    with create(tmp_path / "a.nc", y=35, x=4) as file:
        file.createVariable("v", "i4", ("y", "x"), chunksizes=(6, 3))[:] = counting((35, 4))
    for step in range(1, 12):
        assert_same(
            hs.open(tmp_path / "a.nc")["v"][34 // step * step :: -step], counting((35, 4))[::step][::-1]
        )


def test_files_that_do_not_name_their_writer(tmp_path):
    with create(tmp_path / "a.nc") as file:
        group = file.createGroup("g")
        group.createDimension("time", None)
        group.createVariable("long", "i4", ("time",))[:3] = 1
        group.createVariable("short", "i4", ("time",))[:1] = 2
    with h5py.File(tmp_path / "a.nc", "a") as file:
        del file.attrs["_NCProperties"]
    assert_reads_as_netcdf(tmp_path / "a.nc")


def test_dimensions_by_number_alone(tmp_path):
    with create(tmp_path / "a.nc", time=None, x=2) as file:
        file.createVariable("long", "i4", ("time", "x"))[:3] = 1
        file.createVariable("short", "i4", ("time",))[:1] = 2
    with h5py.File(tmp_path / "a.nc", "a") as file:
        del file["long"].attrs["DIMENSION_LIST"], file["short"].attrs["DIMENSION_LIST"]
    assert_reads_as_netcdf(tmp_path / "a.nc")


def test_a_variable_that_is_shorter_than_a_fixed_dimension(tmp_path):
    create(tmp_path / "a.nc", x=5).close()
    with h5py.File(tmp_path / "a.nc", "a") as file:
        file.create_dataset("v", data=[1, 2, 3]).dims[0].attach_scale(file["x"])
    array = hs.open(tmp_path / "a.nc")["v"]
    assert (array.shape, list(array[:3])) == ((5,), [1, 2, 3])
    with pytest.raises(hs.Error, match="stores only 3"):
        array[:]
