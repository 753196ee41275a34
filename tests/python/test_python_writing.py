"""Python's values on their way into a file, read back by the reference libraries."""

import os

import netCDF4
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

import hyperslab as hs


def test_every_kind_of_key_writes(tmp_path):
    expected = np.full((5, 4), -1, "i2")
    with hs.create(tmp_path / "a.nc", "netcdf3") as dataset:
        array = dataset.create_array("v", (3, 4), "i2", dims=("t", "x"), unlimited="t", fill_value=-1)
        array[0, ::-1] = expected[0, ::-1] = np.arange(8, dtype=">f8")[::2]
        array.oindex[[2, 1], [0, 3]] = expected[np.ix_([2, 1], [0, 3])] = [[10], [11]]
        array.vindex[[1, 2], [1, 2]] = expected[[1, 2], [1, 2]] = 12
        array.write_block([13, 14], index=(1,), bound={0: 4})
        expected[4, 2:] = 13, 14
        array[3] = np.ma.array([1, 10**9, 3, 4], mask=[0, 1, 0, 0])
        expected[3] = 1, -1, 3, 4
    with netCDF4.Dataset(tmp_path / "a.nc") as file:
        assert_array_equal(file["v"][:].filled(-1), expected)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("i1", 128),
        ("u8", -1),
        ("u8", 2**64),
        ("i4", 1.5),
        ("i4", np.nan),
        ("i4", "1"),
        ("i4", None),
        ("i4", [1, 2, 3]),
        ("f4", 1e39),
        ("f4", 1j),
        ("S1", "ab"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(tmp_path, dtype, value):
    with hs.create(tmp_path / "a.nc", "netcdf3") as dataset:
        array = dataset.create_array("v", 2, dtype)
        before = array[...]
        with pytest.raises(hs.Error, match=r"a\.nc: /v: "):
            array[...] = value
        assert_array_equal(array[...], before)


def test_large_integers_among_floats_are_not_rounded(tmp_path):
    with hs.create(tmp_path / "a.nc", "netcdf3") as dataset:
        dataset.create_array("v", 2, "i8")[...] = [2**53 + 1, 2.0]
    with netCDF4.Dataset(tmp_path / "a.nc") as file:
        assert file["v"][:].tolist() == [2**53 + 1, 2]


def test_attributes_are_set_and_removed(tmp_path):
    with hs.create(tmp_path / "a.nc", "netcdf3") as dataset:
        attrs = dataset.attrs
        attrs.update(units="°C", count=3, scale=np.float32(0.5), limits=[0.5, 2], gone=1)
        del attrs["gone"]
        assert list(attrs) == ["units", "count", "scale", "limits"]
        with pytest.raises(hs.Error, match="nested"):
            attrs["nested"] = {"a": 1}
    with netCDF4.Dataset(tmp_path / "a.nc") as file:
        assert (file.units, file.count, file.limits.tolist()) == ("°C", 3, [0.5, 2])
        assert (file.count.dtype, file.getncattr("scale").dtype) == ("i4", "f4")


def test_zarr_takes_json_attributes_text_and_times(tmp_path):
    attrs = {"nested": {"a": [1, None, "é"]}, "flag": True, "large": 2**70}
    with hs.create(tmp_path / "a.zarr") as dataset:
        dataset.attrs.update(attrs)
        dataset.create_array("g/text", 2, str)[...] = ["Zürich", ""]
        times = dataset.create_array("times", 1, "M8[s]")
        times[0] = "2021-06-01T12:00"
        with pytest.raises(ValueError, match="does not fit"):
            times[0] = "2021-06-01T12:00:00.5"
    group = zarr.open_group(tmp_path / "a.zarr")
    assert dict(group.attrs) == attrs == dict(hs.open(tmp_path / "a.zarr").attrs)
    assert (group["g/text"][:].tolist(), group["times"][0]) == (
        ["Zürich", ""],
        np.datetime64("2021-06-01T12"),
    )


def test_an_exception_discards_a_new_file_and_keeps_the_old(tmp_path):
    (tmp_path / "a.nc").write_text("old")
    with pytest.raises(FileExistsError):
        hs.create(tmp_path / "a.nc", "netcdf3")
    with pytest.raises(ZeroDivisionError), hs.create(tmp_path / "a.nc", "netcdf3", overwrite=True) as dataset:
        dataset.create_array("v", 2, "i4")[...] = 1 // 0
    assert (os.listdir(tmp_path), (tmp_path / "a.nc").read_text()) == (["a.nc"], "old")


def test_overwriting_keeps_a_file_private_and_spares_a_pipe(tmp_path):
    (tmp_path / "a.nc").touch(0o600)
    hs.create(tmp_path / "a.nc", overwrite=True).close()
    assert (tmp_path / "a.nc").stat().st_mode & 0o777 == 0o600
    os.mkfifo(tmp_path / "pipe.nc")
    with pytest.raises(FileExistsError, match=r"pipe.nc: .*not overwritten"):
        hs.create(tmp_path / "pipe.nc", overwrite=True).close()
    assert (tmp_path / "pipe.nc").is_fifo()
