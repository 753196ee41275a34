"""netCDF-3 against netCDF-C and SciPy, in both directions."""

import os
import struct
import time

import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import netcdf_file

import hyperslab as hs

VERSIONS = {"NETCDF3_CLASSIC": 1, "NETCDF3_64BIT_OFFSET": 2, "NETCDF3_64BIT_DATA": 5}
CLASSIC_TYPES = ["i1", "S1", "i2", "i4", "f4", "f8"]
WIDE_TYPES = ["u1", "u2", "u4", "i8", "u8"]


def ramp(shape, dtype):
    numbers = (np.arange(np.prod(shape, dtype=int)) % 90 + 33).reshape(shape)
    return numbers.astype("u1").view("S1") if dtype == "S1" else numbers.astype(dtype)


def reference_file(path, version="NETCDF3_CLASSIC", fixed=("f8",), recorded=("i1", "i2"), records=4):
    """Odd lengths, so that bytes and shorts need padding."""
    with netCDF4.Dataset(path, "w", format=version) as file:
        file.title = "Température"
        for name, length in {"time": None, "y": 3, "x": 5}.items():
            file.createDimension(name, length)
        for dtype in fixed:
            file.createVariable(f"fixed_{dtype}", dtype, ("y", "x"))[:] = ramp((3, 5), dtype)
        for dtype in recorded:
            variable = file.createVariable(f"record_{dtype}", dtype, ("time", "y", "x"))
            variable[:records] = ramp((records, 3, 5), dtype)
    return contents(path)


def contents(path):
    with netCDF4.Dataset(path) as file:
        file.set_auto_maskandscale(False)
        return {name: variable[...] for name, variable in file.variables.items()}


def assert_holds(path, expected):
    """Both netCDF-C and hyperslab find these arrays and no others."""
    with hs.open(path) as dataset:
        for found in (contents(path), {name: dataset[name][...] for name in dataset}):
            assert list(found) == list(expected)
            for name, values in expected.items():
                assert_array_equal(found[name], values, strict=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.nc"


@pytest.mark.parametrize("version", VERSIONS)
def test_reads_every_type(path, version):
    types = CLASSIC_TYPES + (WIDE_TYPES if VERSIONS[version] == 5 else [])
    expected = reference_file(path, version, types, types)
    assert_holds(path, expected)
    dataset = hs.open(path)
    assert (dataset.dims, dataset.unlimited) == ({"time": 4, "y": 3, "x": 5}, ("time",))
    assert dict(dataset.attrs) == {"title": "Température"}
    assert_array_equal(dataset["record_i2"][::-2, 1, 1:], expected["record_i2"][::-2, 1, 1:])


@pytest.mark.parametrize("dtype", ["i1", "i2"])
@pytest.mark.parametrize("records", [0, 1, 4])
def test_a_lone_record_variable_is_not_padded(path, dtype, records):
    assert_holds(path, reference_file(path, recorded=[dtype], records=records))


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("recorded", [["i1"], ["i1", "i2"]])
def test_a_streaming_count_means_as_many_records_as_fit(path, version, recorded):
    expected = reference_file(path, version, recorded=recorded)
    with open(path, "r+b") as file:
        file.seek(4)
        file.write(b"\xff" * (8 if VERSIONS[version] == 5 else 4))
    assert_array_equal(hs.open(path)["record_i1"][...], expected["record_i1"], strict=True)


def test_a_cut_off_file_fails_for_the_data_that_it_lacks(path):
    expected = reference_file(path)["record_i2"]
    os.truncate(path, path.stat().st_size - 2)
    assert_array_equal(hs.open(path)["record_i2"][...], expected)
    os.truncate(path, path.stat().st_size - 1)
    array = hs.open(path)["record_i2"]
    assert_array_equal(array[:3], expected[:3])
    with pytest.raises(hs.Error, match=r"a\.nc: /record_i2: .*cut off"):
        array[3]
    with pytest.raises(hs.Error, match="cut off"):
        hs.open(path, "r+")


def test_header_padding_may_hold_anything(path):
    expected = reference_file(path)
    path.write_bytes(path.read_bytes().replace(b"title\0\0\0", b"title000").replace(b"\1y\0\0\0", b"\1y000"))
    assert_holds(path, expected)


def test_a_variable_past_4_gib(path):
    with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_OFFSET") as file:
        file.set_fill_off()
        file.createDimension("x", 50_000)
        file.createVariable("v", "i2", ("x", "x"))[-1, -2:] = [1, 2]
    with hs.open(path, "r+") as dataset:
        assert dataset["v"][-1, -2:].tolist() == [1, 2]
        dataset["v"][-2, -1] = 3
    assert netCDF4.Dataset(path)["v"][-2:, -1].tolist() == [3, 2]


@pytest.mark.parametrize(("types", "version"), [(CLASSIC_TYPES, 1), (["i1"], 1), (["f4", *WIDE_TYPES], 5)])
def test_writes_in_the_first_version_that_fits(path, types, version):
    expected = {}
    with hs.create(path, format="netcdf3") as dataset:
        dataset.attrs["levels"] = np.array([1, 2], "i8")
        for dtype in types:
            for name, unlimited in (("time", "time"), ("y", ())):
                array = dataset.create_array(
                    f"{name}_{dtype}", (3, 5), dtype, dims=(name, "x"), unlimited=unlimited
                )
                array[...] = expected[array.name] = ramp((3, 5), dtype)
                array.attrs["comment"] = "longer than the header's spare room " * 40
    assert path.read_bytes()[:4] == b"CDF" + bytes([version])
    assert_holds(path, expected)
    if version == 1:
        with netcdf_file(path, mmap=False) as file:
            for name, values in expected.items():
                assert_array_equal(file.variables[name][:], values)


def test_unwritten_elements_hold_the_fill_value(path):
    with hs.create(path, format="netcdf3") as dataset:
        dataset.create_array("default", 3, "f4", dims="x")[0] = 1
        dataset.create_array("stated", (0, 3), "i2", dims=("t", "x"), unlimited="t", fill_value=-1)
        dataset.create_array("scalar", (), "i4").attrs["_FillValue"] = 7.0
        dataset["stated"].write_block([5, 6], bound={0: 1})
    with netCDF4.Dataset(path) as file:
        assert file["default"][:].tolist() == [1, None, None]
        assert file["stated"][:].tolist() == [[None] * 3, [5, 6, None]]
    assert contents(path)["scalar"] == 7


def test_an_empty_file_is_valid(path):
    hs.create(path, format="netcdf3").close()
    assert_holds(path, {})


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("recorded", [[], ["i1"], ["i1", "f8"]])
@pytest.mark.parametrize("records", [0, 4])
def test_adds_to_a_file_of_the_reference_library(path, version, recorded, records):
    expected = reference_file(path, version, recorded=recorded, records=records)
    path.chmod(0o640)
    for name, dims in (("plain", ("y", "x")), ("growing", ("time", "x"))):
        with hs.open(path, "r+") as dataset:
            shape = [dataset.dims[dim] for dim in dims]
            dataset.create_array(name, shape, "i2", dims=dims)[...] = expected[name] = ramp(shape, "i2")
            dataset.attrs.pop("title", None)
        assert_holds(path, expected)
    with netCDF4.Dataset(path, "r+") as file:
        file["growing"][9] = 1
        file.history = "carried on"
    assert hs.open(path)["growing"][9].tolist() == [1] * 5
    assert path.stat().st_mode & 0o777 == 0o640
    assert path.read_bytes()[3] == VERSIONS[version]
    assert os.listdir(path.parent) == [path.name]


def test_appending_stays_in_place_and_fills_the_other_variables(path):
    expected, inode = reference_file(path), path.stat().st_ino
    with hs.open(path, "r+") as dataset:
        dataset["record_i2"].write_block(np.ones((3, 5), "i2"), bound={0: 4})
    for name, value in (("record_i1", -127), ("record_i2", 1)):
        expected[name] = np.pad(expected[name], ((0, 1), (0, 0), (0, 0)), constant_values=value)
    assert_holds(path, expected)
    assert (path.stat().st_ino, struct.unpack(">I", path.read_bytes()[4:8])) == (inode, (5,))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d.create_group("g"), "no groups"),
        (lambda d: d.create_array("v", 2, "u2"), "needs CDF-5"),
        (lambda d: d.create_array("v", 2, str), "not string"),
        (lambda d: d.create_array("v", 2**31, "i1"), "needs CDF-5"),
        (lambda d: d.create_array("v", (2, 4), "f4", dims=("new", "x")), "fixed length of 5"),
        (lambda d: d.create_array("v", (5, 4), "f4", dims=("x", "time")), "must be first"),
        (lambda d: d.create_array("v", 2, "f4", dims="t", unlimited="t"), "one unlimited"),
        (lambda d: d.create_array("v", 0, "f4", dims="none"), "empty"),
        (lambda d: d.create_array("v ", 2, "f4"), "end in a space"),
        (lambda d: d.attrs.update(big=2**40), "needs CDF-5"),
        (lambda d: d.attrs.update(texts=["a", "b"]), "one text"),
        (lambda d: d["record_i1"].attrs.update(_FillValue=300), "does not fit"),
        (lambda d: hs.open(d.location, "r+"), "has it open"),
    ],
)
def test_a_refusal_leaves_the_file_untouched(path, change, cause):
    reference_file(path)
    before = path.read_bytes()
    with hs.open(path, "r+") as dataset:
        with pytest.raises(hs.Error, match=cause):
            change(dataset)
        assert list(dataset.dims) == ["time", "y", "x"]
    assert path.read_bytes() == before


def test_short_records_are_read_alike_from_the_cache_and_after_a_foreign_write(tmp_path):
    path, count = tmp_path / "a.nc", 3000
    with netCDF4.Dataset(path, "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("time", None)
        file.createDimension("x", 3)
        shapes = [("time",), ("time", "x")]
        arrays = [
            file.createVariable(f"v{n}", CLASSIC_TYPES[2 + n % 4], shapes[n % 3 // 2]) for n in range(40)
        ]
        for n, array in enumerate(arrays):
            array[:] = ramp((count, *array.shape[1:]), array.dtype) + n
    with hs.open(path) as ours:
        for change in (0, 1):
            with netCDF4.Dataset(path, "r+") as theirs:
                theirs["v7"][:] += change
                expected = {name: array[:] for name, array in theirs.variables.items()}
            # Nothing is kept of a file that has only just been written.
            time.sleep(0.05)
            for key in (np.s_[:], np.s_[::-2], np.s_[700:], [5, 6, *range(9, count, 2)]):
                for name, values in expected.items():
                    assert_array_equal(ours[name][key], values[key])


@pytest.mark.skipif(not hasattr(os, "posix_fadvise"), reason="the page cache cannot be emptied")
@pytest.mark.parametrize("dtype", ["i1", "i4"])
def test_a_large_array_is_read_from_a_cold_disk(tmp_path, dtype):
    values = np.random.default_rng(0).integers(-100, 100, (2001, 9000 // np.dtype(dtype).itemsize), dtype)
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format="NETCDF3_CLASSIC") as file:
        dims = [file.createDimension(name, length) for name, length in zip("yx", values.shape, strict=True)]
        file.createVariable("v", dtype, dims)[:] = values
    for key in (np.s_[:], np.s_[::-1, 1:]):
        with open(tmp_path / "a.nc", "rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        assert_array_equal(hs.open(tmp_path / "a.nc")["v"][key], values[key])
