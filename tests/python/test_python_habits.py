"""The everyday calls of h5py's and netCDF4's users, in each format that has them."""

import subprocess
import sys

import cftime
import h5py
import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_equal

import hyperslab as hs

FORMATS = ["hdf5", "netcdf3", "netcdf4", "zarr2", "zarr3"]


def test_a_group_is_used_as_a_dict(tmp_path):
    given = {
        "list": [1, 2],
        "scalar": 2.5,
        "text": "Zürich",
        "texts": ["a", "bc"],
        "g/eye": np.eye(2, dtype="f4"),
    }
    for name, values in given.items():
        with hs.open(tmp_path / "a.h5", "a") as ds:
            ds[name] = values
    with hs.open(tmp_path / "a.h5", "a") as ds:
        assert ds.require_group("g") == ds["g"] != ds.require_group("h/i") and ds["h/i"].name == "i"
        assert [name for name, _ in ds.items()] == [one.name for one in ds.values()] == list(ds)
        assert (len(ds), ds.get("absent", 5), ds.get(""), ds.get("list")) == (6, 5, None, ds["list"])
        assert ds.create_array("cast", (2, 2), "u1", data=[1, 2, 3, 4], compression=4).filters == (
            "deflate:4",
        )
        assert ds.create_array("chunked", (200_000,), "f4", chunks=True).chunks == (200_000,)
        for refused in (
            lambda: ds.create_array("no", dtype="u1", data=[256]),
            lambda: ds.attrs.update(a=None),
        ):
            with pytest.raises(hs.Error):
                refused()
        assert "no" not in ds
    with h5py.File(tmp_path / "a.h5") as file:
        for name, values in (given | {"cast": [[1, 2], [3, 4]]}).items():
            assert_equal((file[name].asstr() if "text" in name else file[name])[()], values)


def test_a_committed_type_is_not_counted(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["type"], file["x"] = np.dtype("i4"), 1
    with hs.open(tmp_path / "a.h5", "r+") as ds:
        assert len(ds) == 1
        ds["y"] = 2
        assert len(ds) == len(list(ds)) == 2


def test_fields_and_single_sequences(tmp_path):
    table = np.array(
        [(1, (2.5, 3), b"a"), (2, (3.5, 4), b"b")], [("id", "i4"), ("x", "f8", 2), ("tag", "S1")]
    )
    with hs.create(tmp_path / "a.h5") as ds:
        ds["table"] = table
        assert_equal(ds["table"].fields("x")[::-1], table["x"][::-1])
        assert ds["table"].fields(["tag", "id"])[1].tolist() == (b"b", 2)
        assert np.asarray(ds["table"].fields("id")).tolist() == list(ds["table"].fields("id")) == [1, 2]
        with pytest.raises(hs.Error, match='no field "y"'):
            ds["table"].fields("y")[0]
        ragged = ds.create_array("ragged", (4,), h5py.vlen_dtype("i4"))
        ragged[0], ragged[1], ragged[2:] = [1, 2, 3], np.array([4]), np.ones((2, 2), "i4")
        ragged[3] = []
    with h5py.File(tmp_path / "a.h5") as file:
        assert [one.tolist() for one in file["ragged"]] == [[1, 2, 3], [4], [1, 1], []]


def test_packed_values_and_dates(tmp_path):
    dates = [cftime.Datetime360Day(2001, 2, 30), cftime.Datetime360Day(2001, 3, 1, 12)]
    with hs.create(tmp_path / "a.nc") as ds:
        packed = ds.create_array("t", (4,), "i2", fill_value=-32767)
        packed.attrs.update(scale_factor=0.01, add_offset=280.0)
        packed.decoded[...] = np.ma.array([281.234, np.nan, 270, 1e9], mask=[0, 0, 0, 1])
        for name, calendar in {"model": "360_day", "real": "standard"}.items():
            ds.create_array(name, (2,), "f8").attrs.update(units="days since 2001-01-01", calendar=calendar)
        ds["model"].decoded[...] = dates
        ds["real"].decoded.oindex[[1, 0]] = ["2001-01-03", "2001-01-01T06"]
        refused = {"t": 1000.0, "model": np.datetime64("2001-01-01"), "real": dates[0]}
        for name, value in refused.items():
            with pytest.raises(hs.Error, match=r"does not fit|of its calendar"):
                ds[name].decoded[0] = value
    with netCDF4.Dataset(tmp_path / "a.nc") as file:
        assert file["t"][:].round(6).tolist() == [281.23, None, 270, None]
        assert (file["model"][:].tolist(), file["real"][:].tolist()) == ([59, 60.5], [0.25, 2])


@pytest.mark.filterwarnings("ignore::hyperslab.Note")
@pytest.mark.parametrize("file_format", FORMATS)
def test_what_is_masked_reads_as_missing(tmp_path, file_format):
    values = np.ma.array([1, 2], mask=[0, 1])
    with hs.create(tmp_path / "a", file_format) as ds:
        ds.create_array("filled", (2,), "f4", dims="x", fill_value=-999)[...] = values
        ds.create_array("given", data=values.astype("i2"), dims="x", fill_value=-9)
        ds["floats"] = values.astype("f8")
        marked = ds.create_array("marked", (2,), "i2", dims="x")
        marked.attrs["missing_value"] = np.int16(-1)
        marked[...] = values
    for array in hs.open(tmp_path / "a").walk():
        assert_equal(array.decoded[...], [1, np.nan], array.name)


def test_a_log_keeps_what_was_flushed(tmp_path):
    script = f"""
import hyperslab as hs, os
for name in {FORMATS}:
    globals()[name] = log = hs.create(name, name, atomic=False)
    log["x"] = [1, 2**40]
    log.flush()
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for name in FORMATS:
        assert hs.open(tmp_path / name)["x"][...].tolist() == [1, 2**40]


@pytest.mark.parametrize("file_format", ["hdf5", "netcdf3", "netcdf4"])
def test_a_handle_equals_its_array_and_not_its_old_name(tmp_path, file_format):
    with hs.create(tmp_path / "a", file_format) as ds:
        old = ds.create_array("a", data=[1.0])
        ds.move("a", "b")
        ds["a"] = [2.0]
        assert old == ds["b"] and old != ds["a"]


def test_nothing_is_linked_to_what_took_the_name_of_a_handle(tmp_path):
    with hs.create(tmp_path / "a.h5") as ds:
        array, group = ds.create_array("g/x", data=[1]), ds["g"]
        ds.move("g", "h")
        ds["g/x"] = [2]
        for change in [
            lambda: ds.link("hard", array, hard=True),
            lambda: ds.attrs.update(source=array),
            lambda: group.link("hard", "x", hard=True),
        ]:
            with pytest.raises(hs.Error, match="was moved or deleted"):
                change()


def test_links_are_assigned_and_nested_references_refused(tmp_path):
    with hs.create(tmp_path / "a.h5") as ds:
        ds["a"], ds["b"], ds["c"] = (
            hs.Link("/x", "b.h5"),
            h5py.SoftLink("/x"),
            h5py.ExternalLink("b.h5", "/x"),
        )
        assert ds.links == {"a": ("/x", "b.h5"), "b": ("/x", None), "c": ("/x", "b.h5")}
        for dtype in ([("r", h5py.ref_dtype)], h5py.vlen_dtype(h5py.ref_dtype)):
            with pytest.raises(hs.Error, match="references inside"):
                ds.create_array("nested", (1,), dtype)
