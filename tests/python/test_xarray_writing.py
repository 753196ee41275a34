"""`convert` of xarray's objects, against xarray's own writers, and `Array.to_xarray`."""

import threading

import dask.array as da
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import hyperslab as hs
from zarr_files import quiet

pytestmark = [quiet, pytest.mark.filterwarnings("error::hyperslab.Note")]

WRITERS = {
    "netcdf3": lambda held, path: held.to_netcdf(path, format="NETCDF3_64BIT", engine="netcdf4"),
    "netcdf4": lambda held, path: held.to_netcdf(path, engine="netcdf4"),
    "zarr2": lambda held, path: held.to_zarr(path, zarr_format=2),
    "zarr3": lambda held, path: held.to_zarr(path, zarr_format=3),
}


def loaded(path, **options):
    return xr.load_dataset(path, engine="zarr" if path.is_dir() else "netcdf4", **options)


@pytest.fixture
def held():
    values = np.random.default_rng(0).uniform(250, 300, (12, 5))
    values[3, 4] = np.nan
    variables = {
        "t": (("time", "x"), values, {"units": "K", "levels": [1, 2]}),
        "wet": (("time", "x"), values > 270),
        "wait": ("x", np.arange(5).astype("m8[h]").astype("m8[ns]")),
        "code": ("x", np.array([b"a", b"bc", b"", b"d", b"e"])),
        "height": ((), 2.0),
    }
    names = ("x", ["Zürich", "Oslo", "", "Lima", "Perth"])
    dataset = xr.Dataset(variables, {"time": xr.date_range("2021-01-01", periods=12), "name": names})
    dataset["t"].encoding = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 275.0, "_FillValue": -32767}
    dataset.encoding["unlimited_dims"] = {"time"}
    return dataset.assign_attrs(title="Zürich", number=3)


@pytest.mark.parametrize("file_format", WRITERS)
@pytest.mark.parametrize("lazy", [False, True])
def test_it_holds_what_xarray_writes(held, tmp_path, file_format, lazy):
    held = held.assign(held[["t", "wet"]].chunk(time=5).data_vars) if lazy else held
    WRITERS[file_format](held, tmp_path / "theirs")
    hs.convert(held, tmp_path / "ours", file_format)
    for decode in (True, False):
        ours, theirs = (loaded(tmp_path / name, decode_cf=decode) for name in ("ours", "theirs"))
        xr.testing.assert_identical(ours, theirs)
        assert ours.dtypes == theirs.dtypes
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ours", "theirs"]


def test_encoding_chooses_the_storage_and_arguments_outrank_it(held, tmp_path):
    held["t"].encoding |= {"zlib": True, "complevel": 2, "chunksizes": (4, 5)}
    hs.convert(held, tmp_path / "a.nc")
    hs.convert(held, tmp_path / "b.nc", chunks={"x": 2}, compression=None)
    with netCDF4.Dataset(tmp_path / "a.nc") as a, netCDF4.Dataset(tmp_path / "b.nc") as b:
        assert a.dimensions["time"].isunlimited()
        assert (a["t"].chunking(), a["t"].filters()["complevel"], a["t"].filters()["shuffle"]) == (
            [4, 5],
            2,
            True,
        )
        assert (b["t"].chunking(), b["t"].filters()["zlib"]) == ([4, 2], False)
    held["t"].encoding = {"chunks": (2, 5), "shards": (4, 5), "compressors": [zarr.codecs.GzipCodec(level=7)]}
    hs.convert(held, tmp_path / "a.zarr")
    stored = zarr.open_array(tmp_path / "a.zarr/t")
    assert (stored.chunks, stored.shards, stored.compressors[0].level) == ((2, 5), (4, 5), 7)
    held["t"].encoding = {"compression": "bzip2"}
    with pytest.warns(hs.Note, match="/t: bzip2"):
        hs.convert(held, tmp_path / "c.nc")


@pytest.mark.parametrize("name", [None, "t", "x"])
def test_a_data_array_comes_back_with_its_name(tmp_path, name):
    array = xr.DataArray([1.5, 2.5], {"x": [3, 4]}, name=name)
    hs.convert(array, tmp_path / "a.nc")
    xr.testing.assert_identical(xr.load_dataarray(tmp_path / "a.nc"), array)


@pytest.mark.parametrize("target", ["a.nc", "a.zarr"])
def test_a_tree_shares_its_dimensions(held, tmp_path, target):
    tree = xr.DataTree.from_dict({"/": held[["time"]], "/a/b": held[["wet"]], "/c": held[["wait"]]})
    hs.convert(tree, tmp_path / target)
    with xr.open_datatree(tmp_path / target, decode_timedelta=True) as found:
        xr.testing.assert_identical(found, tree)
    assert target == "a.zarr" or "time" not in hs.open(tmp_path / target)["a/b"].dims


@pytest.mark.parametrize("target", ["a.nc", "a.zarr"])
def test_appending_and_selecting(held, tmp_path, target):
    held = held[["t"]]
    for steps in (slice(5), slice(5, None)):
        hs.convert(
            held.isel(time=steps), tmp_path / target, append="time", isel={"x": slice(1, 5)}, verify=True
        )
    xr.testing.assert_allclose(loaded(tmp_path / target), held.isel(x=slice(1, 5)), atol=0.006)


@pytest.mark.parametrize("chunks", [{"time": 2}, {"time": -1, "x": 100}])
def test_each_dask_block_is_computed_once_within_the_budget(tmp_path, chunks):
    values, computed, busy = np.arange(40_000.0).reshape(40, 1000), [], threading.Lock()

    def block(rows):
        # The budget has room for one thread.
        assert busy.acquire(blocking=False)
        computed.append(rows[0, 0])
        busy.release()
        return rows

    lazy = da.from_array(values, (4, 1000)).map_blocks(block, meta=values[:0])
    source = xr.DataArray(lazy.rechunk((4, 1000)), dims=("time", "x"), name="v")
    hs.convert(source, tmp_path / "a.zarr", chunks=chunks, max_memory="200kB")
    assert_array_equal(zarr.open_array(tmp_path / "a.zarr/v")[...], values)
    assert sorted(computed) == list(values[::4, 0])


def test_a_failure_leaves_nothing(held, tmp_path):
    failing = held.assign(bad=("x", da.ones(5).map_blocks(lambda _: 1 / 0, meta=np.ones(0))))
    with pytest.raises(ZeroDivisionError):
        hs.convert(failing, tmp_path / "a.nc")
    with pytest.raises(hs.Error, match="no dimension 'lat'"):
        hs.convert(held, tmp_path / "a.nc", chunks={"lat": 1})
    assert not list(tmp_path.iterdir())


def test_to_xarray_labels_what_sel_reads(weather, tmp_path):
    array, theirs = hs.open(tmp_path / "weather.nc")["t"], loaded(tmp_path / "weather.nc")["t"]
    xr.testing.assert_allclose(array.to_xarray(), theirs)
    part = array.to_xarray(lat=41, lon=slice(-10, 10))
    xr.testing.assert_allclose(part, theirs.sel(lat=40, lon=[350, 0, 10]))
    assert (part.name, part.attrs) == ("t", theirs.attrs)
    hs.convert(part, tmp_path / "part.nc")
    assert_allclose(loaded(tmp_path / "part.nc")["t"], weather[:, 5, [35, 0, 1]], rtol=1e-6)


def test_to_xarray_takes_labels_that_are_characters(held, tmp_path):
    WRITERS["netcdf3"](held, tmp_path / "a.nc")
    assert hs.open(tmp_path / "a.nc")["t"].to_xarray(name="Oslo")["name"].item() == "Oslo"


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("value", "encoding", "cause"),
    [
        (1000.0, {"scale_factor": 0.01, "_FillValue": -1}, "does not fit int16"),
        (-1.0, {"_Unsigned": "true", "_FillValue": 9}, "does not fit uint16"),
        (70000, {}, "does not fit int16"),
        (-0.01, {"scale_factor": 0.01, "_FillValue": -1}, "marks what is missing"),
        (np.nan, {}, "without a _FillValue"),
    ],
)
def test_what_an_encoding_cannot_hold_is_refused(tmp_path, lazy, value, encoding, cause):
    held = xr.DataArray([1, value], name="t")
    held.encoding = {"dtype": "i2"} | encoding
    with pytest.raises(hs.InvalidError, match=cause):
        hs.convert(held.chunk(1) if lazy else held, tmp_path / "a.nc")
    assert not list(tmp_path.iterdir())
