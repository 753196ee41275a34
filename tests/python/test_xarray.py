"""The xarray engine, against xarray's own engines."""

import copy
import pickle

import h5py
import numpy as np
import pandas as pd
import pyhdf.V  # noqa: F401
import pytest
import xarray as xr
from distributed import Client
from numpy.testing import assert_array_equal
from pyhdf.HDF import HC, HDF
from pyhdf.SD import SD, SDC

import hyperslab as hs
from cf_files import LAT, LON, ramp


def sample(start="2021-06-01"):
    field = ramp(4, len(LAT), len(LON))
    field[0, 0, 0] = np.nan
    variables = {
        "t": (("time", "lat", "lon"), field, {"units": "K"}),
        "packed": (("time", "lat", "lon"), field),
        "flag": ("time", [True, False, True, True]),
        "label": ("time", ["a", "Zürich", "", "d"]),
    }
    coordinates = {"time": pd.date_range(start, periods=4), "lat": LAT, "lon": LON, "height": 2.0}
    dataset = xr.Dataset(variables, coordinates, {"title": "Sample", "version": 3})
    dataset["packed"].encoding = {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -1}
    return dataset


@pytest.fixture(params=["NETCDF3_64BIT", "NETCDF4", 2, 3])
def written(request, tmp_path):
    """A path, and the engine that usually reads it."""
    if isinstance(request.param, str):
        sample().to_netcdf(tmp_path / "v.nc", format=request.param, engine="netcdf4", unlimited_dims=["time"])
        return tmp_path / "v.nc", "netcdf4"
    sample().to_zarr(tmp_path / "v.zarr", zarr_format=request.param, encoding={"t": {"chunks": (2, 10, 36)}})
    return tmp_path / "v.zarr", "zarr"


@pytest.mark.parametrize("options", [{}, {"decode_cf": False}, {"drop_variables": "t"}, {"chunks": {}}])
def test_datasets_are_identical(written, options):
    path, engine = written
    with xr.open_dataset(path, engine=engine, **options) as expected:
        actual = xr.open_dataset(path, engine="hyperslab", **options)
        xr.testing.assert_identical(actual, expected)
        assert actual["packed"].dtype == expected["packed"].dtype
        assert actual["packed"].chunks == expected["packed"].chunks


def test_indexing_is_passed_down(written, monkeypatch):
    actual, expected = xr.open_dataset(written[0], engine="hyperslab", cache=False)["t"], sample()["t"]
    actual["height"].load()
    sizes = []
    for indexer in (type(hs.open(written[0])["t"].oindex), type(hs.open(written[0])["t"].vindex)):

        def counting(self, key, read=indexer.__getitem__):
            sizes.append((values := read(self, key)).size)
            return values

        monkeypatch.setattr(indexer, "__getitem__", counting)
    points = xr.DataArray([[3, 0], [17, 3]], dims=("a", "b"))
    for key in (
        {"time": 1, "lat": -1, "lon": 0},
        {"time": slice(None, None, -2), "lat": [5, 1, 5], "lon": [35, 0]},
        {"lat": points, "lon": points + 1},
        {"time": 0, "lat": LAT > 50},
        {"lon": []},
    ):
        sizes.clear()
        xr.testing.assert_identical(actual.isel(key).load(), expected.isel(key))
        assert sum(sizes) == expected.isel(key).size


def test_what_was_opened_can_be_written_again(written, tmp_path):
    dataset = xr.open_dataset(written[0], engine="hyperslab")
    dataset.to_netcdf(tmp_path / "copy.nc", engine="netcdf4")
    dataset.to_zarr(tmp_path / "copy.zarr")
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "copy.nc", engine="netcdf4"), sample())
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "copy.zarr", engine="zarr"), sample())


def test_closing_frees_the_file_and_variables_stay_usable(tmp_path, monkeypatch):
    sample().to_netcdf(tmp_path / "v.nc", engine="netcdf4")
    monkeypatch.chdir(tmp_path)
    with xr.open_dataset("v.nc", engine="hyperslab") as dataset:
        copies = [dataset, copy.deepcopy(dataset), pickle.loads(pickle.dumps(dataset))]
    h5py.File("v.nc", "r+").close()
    monkeypatch.chdir("/")
    for each in copies:
        xr.testing.assert_identical(each, sample())


def test_bytes_and_file_objects(tmp_path):
    sample().to_netcdf(tmp_path / "v.nc", engine="netcdf4")
    with (tmp_path / "v.nc").open("rb") as file:
        for source in (file, (tmp_path / "v.nc").read_bytes()):
            xr.testing.assert_identical(xr.load_dataset(source, engine="hyperslab"), sample())


@pytest.mark.parametrize("engine", ["netcdf4", "zarr"])
@pytest.mark.parametrize("group", [None, "a", "/a/b"])
def test_trees_and_groups(tmp_path, engine, group):
    tree = xr.DataTree.from_dict(
        {"/": sample(), "/a": sample()[["t"]] + 1, "/a/b": xr.Dataset({"v": ("x", [1])})}
    )
    path = tmp_path / "tree"
    tree.to_zarr(path) if engine == "zarr" else tree.to_netcdf(path, engine=engine)
    for opener in (xr.open_datatree, xr.open_dataset):
        with opener(path, engine=engine, group=group) as expected:
            xr.testing.assert_identical(opener(path, engine="hyperslab", group=group), expected)


def test_plain_hdf5_gets_dimensions_that_do_not_clash(tmp_path):
    with h5py.File(tmp_path / "v.h5", "w") as file:
        file["a"], file["b"], file["group/c"] = ramp(2, 3), ramp(4), ramp(5, 5)
        file.create_dataset("pairs", (4,), "(2,)f8")[...] = ramp(4, 2)
        file["dangling"], file["group/up"] = h5py.SoftLink("/nowhere"), file["/"]
    with pytest.warns(UserWarning, match="dangling"):
        tree = xr.open_datatree(tmp_path / "v.h5", engine="hyperslab")
    assert_array_equal(tree["pairs"][1:, 1], ramp(4, 2)[1:, 1])
    for path, shape in (("a", (2, 3)), ("b", (4,)), ("group/c", (5, 5))):
        assert_array_equal(tree[path], ramp(*shape))


def grids(path, *names):
    file = HDF(str(path), HC.WRITE | HC.CREATE)
    arrays, groups = SD(str(path), SDC.WRITE), file.vgstart()
    for name in names:
        grid, fields, array = (
            groups.create(name),
            groups.create("Data Fields"),
            arrays.create("v", SDC.FLOAT64, (2, 3)),
        )
        array[:] = ramp(2, 3) + len(name)
        fields.add(HC.DFTAG_NDG, array.ref())
        grid.insert(fields)
        array.endaccess(), fields.detach(), grid.detach()
    groups.end(), arrays.end(), file.close()
    return path


def test_one_hdf4_grid_is_flat_and_several_are_groups(tmp_path):
    assert_array_equal(
        xr.open_dataset(grids(tmp_path / "one.hdf", "a"), engine="hyperslab")["v"], ramp(2, 3) + 1
    )
    path = grids(tmp_path / "two.hdf", "a", "bb")
    with pytest.warns(UserWarning, match="/bb"):
        assert not xr.open_dataset(path, engine="hyperslab")
    assert_array_equal(xr.open_dataset(path, engine="hyperslab", group="bb")["v"], ramp(2, 3) + 2)
    assert_array_equal(xr.open_datatree(path, engine="hyperslab")["bb/v"], ramp(2, 3) + 2)


def test_one_hdf5_swath_is_flat(tmp_path):
    with h5py.File(tmp_path / "v.he5", "w") as file:
        swath = file.create_group("HDFEOS/SWATHS/Swath")
        swath["Data Fields/v"], swath["Geolocation Fields/Latitude"] = ramp(3), LAT[:3]
        swath["Data Fields/v"].attrs["coordinates"] = swath["Geolocation Fields/Latitude"].name
    assert_array_equal(xr.open_dataset(tmp_path / "v.he5", engine="hyperslab")["v"]["Latitude"], LAT[:3])


def test_many_files_on_a_cluster(tmp_path):
    parts = [sample(start)[["t", "packed"]] for start in ("2021-06-01", "2021-06-05", "2021-06-09")]
    for number, part in enumerate(parts):
        part.to_netcdf(tmp_path / f"{9 - number}.nc", engine="netcdf4")
    with Client(n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None):
        dataset = xr.open_mfdataset(
            str(tmp_path / "*.nc"), engine="hyperslab", parallel=True, chunks={"lat": 8}
        )
        xr.testing.assert_equal(dataset.compute(), xr.concat(parts, "time"))


def test_linked_files_of_one_shape_are_told_apart(tmp_path):
    """Their objects lie at the same addresses."""
    for number, name in enumerate("abc"):
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file["v"] = [number]
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["b"], file["c"] = h5py.ExternalLink("b.h5", "/"), h5py.ExternalLink("c.h5", "/")
    with h5py.File(tmp_path / "c.h5", "r+") as file:
        file["back"] = h5py.ExternalLink("./a.h5", "/")
    tree = xr.open_datatree(tmp_path / "a.h5", engine="hyperslab")
    assert {node.path: node["v"].item() for node in tree.subtree} == {"/": 0, "/b": 1, "/c": 2}
    with pytest.warns(UserWarning, match="back: a link"):
        hs.convert(tmp_path / "a.h5", tmp_path / "out.h5", arrays=["b", "c"])
    with h5py.File(tmp_path / "out.h5") as file:
        assert (file["b/v"][0], file["c/v"][0]) == (1, 2)
