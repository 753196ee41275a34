"""What `convert` cuts is a valid dataset, as netCDF4 and xarray read it, and keeps its meaning."""

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import netcdf_file

import hyperslab as hs
from cf_files import ramp, write

pytestmark = pytest.mark.filterwarnings("error::hyperslab.Note")

NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}


@pytest.fixture
def cut(tmp_path):
    def make(variables, **selection):
        source = write(tmp_path / "a.nc", "NETCDF4", **variables)
        hs.convert(source, tmp_path / "b.nc", verify=True, overwrite=True, **selection)
        return xr.load_dataset(tmp_path / "b.nc", engine="netcdf4", decode_coords=False)

    return make


@pytest.mark.parametrize("first", [0, -180, 20])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("west", "east"), [(-10, 30), (170, -170), (-180, 179)])
def test_longitudes_stay_monotonic_with_their_bounds(cut, first, order, west, east):
    lon = (first + np.arange(0, 360, 2.0))[::order]
    variables = {
        "lat": ("lat", [40.0, 50], NORTH),
        "lon": ("lon", lon, EAST | {"bounds": "edges", "actual_range": [lon.min(), lon.max()]}),
        "edges": ("lon side", (lon[:, None] + [-1, 1] - first + 1) % 362 + first - 1),
        "v": ("lat lon", [lon % 360] * 2),
    }
    result = cut(variables, bbox=(west, 35, east, 70))
    found = result["lon"].values
    assert_array_equal(np.diff(found), 2 * order)
    assert len(found) == (east - west) % 360 // 2 + 1
    assert_array_equal(result["v"][0], found % 360)
    assert_array_equal(result["edges"].mean("side"), found)
    assert_array_equal(result["lon"].actual_range, [found.min(), found.max()])


@pytest.mark.parametrize(("centres", "edges", "extra"), [("x", "x_stag", 1), ("xi_rho", "xi_u", -1)])
@pytest.mark.parametrize("seed", range(4))
def test_staggered_partners_follow(cut, centres, edges, extra, seed):
    def grid(dim, suffix, columns):
        lat, lon = np.meshgrid([20.0, 21], columns, indexing="ij")
        names = {"coordinates": f"lat{suffix} lon{suffix}"}
        places = {f"lat{suffix}": (f"y {dim}", lat, NORTH), f"lon{suffix}": (f"y {dim}", lon, EAST)}
        return {f"v{suffix}": (f"y {dim}", lon, names), **places}

    variables = grid(edges, "_u", np.arange(12 + extra) - extra / 2) | grid(centres, "", np.arange(12.0))
    west, east = np.random.default_rng(seed).uniform([0, 6], [4, 11])
    for selection in {"bbox": (west, 0, east, 50)}, {"isel": {centres: slice(int(west), int(east))}}:
        result = cut(variables, **selection)
        longer, shorter = [result[name].values for name in ("v_u", "v")[::extra]]
        assert_array_equal((longer[:, 1:] + longer[:, :-1]) / 2, shorter)
    with pytest.warns(hs.Note, match=f"{edges}: it is staggered"):
        cut(variables, isel={centres: slice(0, None, 2)})


@pytest.mark.parametrize("is_contiguous", [True, False])
@pytest.mark.parametrize("arrays", [None, ["v"]])
@pytest.mark.parametrize("seed", range(3))
def test_stations_keep_their_own_samples(cut, is_contiguous, arrays, seed):
    rng = np.random.default_rng(seed)
    lat, owners, hours = rng.uniform(0, 50, 9), rng.integers(0, 9, 60), rng.permutation(60)
    if is_contiguous:
        owners.sort()
        tie = ("station", np.bincount(owners, minlength=9), {"sample_dimension": "obs"})
    else:
        tie = ("obs", owners, {"instance_dimension": "station"})
    variables = {
        "lat": ("station", lat, NORTH),
        "lon": ("station", np.ones(9), EAST),
        "time": ("obs", hours, {"units": "hours since 2000-01-01"}),
        "tie": tie,
        "v": ("obs", lat[owners], {"coordinates": "time lat lon"}),
    }
    result = cut(variables, arrays=arrays, bbox=(0, 10, 2, 40), sel={"time": "2000-01-02"})
    kept = (lat[owners] > 10) & (lat[owners] < 40) & (hours // 24 == 1)
    assert_array_equal(result["v"], lat[owners][kept])
    stations, tie = result["lat"].values, result["tie"].values
    assert_array_equal(result["v"], np.repeat(stations, tie) if is_contiguous else stations[tie])


def test_a_gathered_list_is_renumbered(cut):
    land, lat, lon = np.array([1, 4, 6, 7, 10, 11]), np.arange(3.0), np.arange(4.0)
    variables = {
        "lat": ("lat", lat, NORTH),
        "lon": ("lon", lon, EAST),
        "land": ("land", land, {"compress": "lat lon"}),
        "v": ("land", land * 10.0),
    }
    result = cut(variables, arrays=["v"], bbox=(1.5, 0.5, 9, 9))
    assert (result["land"].values.tolist(), result["v"].values.tolist()) == ([0, 1, 2, 3], [60, 70, 100, 110])


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("has_centres", [False, True])
def test_a_mesh_is_renumbered(cut, first, has_centres):
    faces, lon = np.arange(8)[:, None] + np.arange(3), np.arange(10.0)
    mesh = {"cf_role": "mesh_topology", "node_coordinates": "lon lat"}
    mesh |= {"face_node_connectivity": "faces", "face_face_connectivity": "next"}
    centres = {"x": ("face", lon[1:-1], EAST), "y": ("face", np.ones(8), NORTH)} if has_centres else {}
    variables = {
        "mesh": ("", 0, mesh),
        "lon": ("node", lon, EAST),
        "lat": ("node", lon % 2, NORTH),
        "faces": ("face corner", faces + first, {"start_index": first}),
        "next": ("face side", np.arange(8)[:, None] + [-1, 1] + first, {"start_index": first}),
        "v": ("face", lon[1:-1], {"mesh": "mesh", "location": "face"}),
    }
    result = cut(variables | centres, arrays=["v"], bbox=(4.5, -1, 20, 2))
    assert result["v"].values.tolist() == [5, 6, 7, 8][not has_centres :]
    assert_array_equal(result["lon"].values[result["faces"].values - first].mean(1), result["v"])
    assert not result["next"][0, 0] >= first
    assert result["next"][1:, 0].values.tolist() == [first + n for n in range(len(result["v"]) - 1)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_geo_transform_is_true_or_left_out(cut, order):
    variables = {
        "crs": ("", 0, {"grid_mapping_name": "latitude_longitude", "GeoTransform": "-124 0.5 0 52 0 -0.5"}),
        "lon": ("lon", -123.75 + 0.5 * np.arange(8), EAST),
        "lat": ("lat", (51.75 - 0.5 * np.arange(8))[::order], NORTH),
        "v": ("lat lon", ramp(8, 8), {"grid_mapping": "crs"}),
    }
    assert cut(variables, bbox=(-122, 49, -120, 50))["crs"].GeoTransform == "-122 0.5 0 50 0 -0.5"
    assert cut(variables, isel={"lon": slice(1, 8, 3)})["crs"].GeoTransform == "-124 1.5 0 52 0 -0.5"
    with pytest.warns(hs.Note, match="GeoTransform.*left out"):
        assert "GeoTransform" not in cut(variables, isel={"lon": [0, 1, 5]})["crs"].attrs


def test_stated_extents_that_a_cut_makes_untrue_are_left_out(tmp_path):
    path = write(tmp_path / "a.nc", lat=("lat", [1.0, 2], NORTH), v=("lat", [3, 4], {"actual_range": [3, 4]}))
    with netCDF4.Dataset(path, "a") as file:
        file.setncatts({"geospatial_lat_max": 2, "time_coverage_end": "2001"})
    with pytest.warns(hs.Note, match="actual_range|geospatial_lat_max") as notes:
        hs.convert(path, tmp_path / "b.nc", isel={"lat": 0})
    result = xr.load_dataset(tmp_path / "b.nc")
    assert (len(notes), result.attrs, result["v"].attrs) == (2, {"time_coverage_end": "2001"}, {})


@pytest.mark.filterwarnings("ignore::xarray.SerializationWarning")
@pytest.mark.parametrize("format", ["zarr2", "zarr3", "netcdf4"])
def test_a_fill_value_of_nan_on_integers_marks_nothing(tmp_path, format):
    with netcdf_file(tmp_path / "a.nc", "w") as file:
        file.createDimension("x", 2)
        z = file.createVariable("z", "i2", ("x",))
        z[:], z._FillValue, z.scale_factor = [0, -32767], np.float64("nan"), np.float64(2)
    with pytest.warns(hs.Note, match="no integer is NaN"):
        hs.convert(tmp_path / "a.nc", tmp_path / "b", format, verify=True)
    theirs = xr.open_dataset(tmp_path / "b", engine=format.replace("zarr2", "zarr").replace("zarr3", "zarr"))
    assert_allclose([theirs["z"].values, hs.open(tmp_path / "b")["z"].decoded[...]], [[0, -65534]] * 2)


def test_a_zarr_fill_value_of_zero_is_announced(tmp_path):
    encoding = {"c": {"_FillValue": 0, "dtype": "u2"}}
    xr.Dataset({"c": ("x", [1, np.nan])}).to_zarr(tmp_path / "a.zarr", zarr_format=2, encoding=encoding)
    with pytest.warns(hs.Note, match="/c: xarray takes its Zarr 2 fill value"):
        hs.convert(tmp_path / "a.zarr", tmp_path / "a.nc")


def test_separators_and_shards_stay_and_hdf5_needs_no_plugin(tmp_path):
    nested = {"name": "v2", "separator": "/"}
    values = np.arange(4096).reshape(64, 64)
    zarr.create_array(tmp_path / "a.zarr", name="x", data=values, zarr_format=2, chunk_key_encoding=nested)
    hs.convert(tmp_path / "a.zarr", tmp_path / "b.zarr", "zarr2", compression="zstd:1")
    assert zarr.open(tmp_path / "b.zarr/x").metadata.dimension_separator == "/"
    zarr.create_array(tmp_path / "c.zarr", name="x", data=values, chunks=(8, 8), shards=(32, 32))
    hs.convert(tmp_path / "c.zarr", tmp_path / "d.zarr", chunks={"dim_0": 5})
    assert zarr.open(tmp_path / "d.zarr/x").shards == (35, 32)
    hs.convert(tmp_path / "c.zarr", tmp_path / "c.h5")
    with h5py.File(tmp_path / "c.h5") as file:
        assert file["x"].compression == "gzip"


@pytest.mark.parametrize(
    ("target", "options"),
    [("zarr2", {}), ("zarr3", {}), ("zarr3", {"shards": {"dim_0": 16, "dim_1": 16}}), ("hdf5", {})],
)
def test_a_sparse_array_stays_sparse(tmp_path, target, options):
    source = zarr.create_array(
        tmp_path / "a.zarr", name="x", shape=(60, 60), chunks=(8, 8), dtype="i2", fill_value=7, zarr_format=2
    )
    source[58, 58] = 1
    hs.convert(tmp_path / "a.zarr", tmp_path / "b", target, compression="deflate:1", verify=True, **options)
    copy = h5py.File(tmp_path / "b")["x"] if target == "hdf5" else zarr.open(tmp_path / "b/x")
    assert_array_equal(copy, source)
    stored = [path for path in tmp_path.glob("b/x/**/[0-9]*") if path.is_file()]
    assert (copy.id.get_num_chunks() if target == "hdf5" else len(stored)) == 1


def test_dates_in_nanoseconds_are_counted_in_seconds(tmp_path):
    dates = np.array(["2001-01-01T06", "NaT"], "M8[ns]")
    zarr.create_array(tmp_path / "a.zarr", name="t", data=dates, dimension_names=["n"])
    with pytest.warns(hs.Note, match="written as int64"):
        hs.convert(tmp_path / "a.zarr", tmp_path / "a.nc", verify=True)
    copy = xr.load_dataset(tmp_path / "a.nc")["t"]
    assert copy.encoding["units"].startswith("seconds")
    assert_array_equal(copy, dates)


def test_a_regional_grid_that_is_cut_at_both_ends_stays_monotonic(cut):
    variables = {"lat": ("lat", [0.0, 1], NORTH), "lon": ("lon", np.arange(-50.0, 51, 10), EAST)}
    result = cut(variables | {"v": ("lat lon", ramp(2, 11))}, bbox=(40, 0, -40, 1))
    assert_array_equal(result["lon"], [40, 50, 310, 320])
    assert_array_equal(result["v"][0], [9, 10, 0, 1])


def test_centres_follow_their_edges(cut):
    result = cut(
        {"w": ("z_stag", np.arange(7.0)), "t": ("z", np.arange(6) + 0.5)}, isel={"z_stag": slice(2, 5)}
    )
    assert_array_equal(result["t"], [2.5, 3.5])


def test_a_scalar_place_does_not_block_a_box(cut):
    variables = {
        "lat": ("lat", [10.0, 20], NORTH),
        "lon": ("lon", [0.0, 5], EAST),
        "v": ("lat lon", ramp(2, 2), {"grid_mapping": "crs"}),
        "crs": ("", 0, {"grid_mapping_name": "latitude_longitude"}),
        "outliers": ("", 3, {"grid_mapping": "crs"}),
        "subpoint": ("", 0.0, NORTH),
        "height": ("", 35786.0, {"coordinates": "subpoint"}),
    }
    assert_array_equal(cut(variables, bbox=(4, 15, 6, 25))["v"], [[3]])


@pytest.mark.parametrize(
    ("table", "cells", "nodes"),
    [("verticesOnCell", "nCells", "nVertices"), ("vertex_of_cell", "cell", "vertex"), ("nv", "nele", "node")],
)
def test_the_cells_of_models_keep_their_corners(cut, table, cells, nodes):
    corners = np.arange(8)[:, None] + np.arange(3)
    variables = {
        "node_lon": (nodes, np.arange(10.0), EAST),
        "node_lat": (nodes, np.zeros(10), NORTH),
        "cell_lon": (cells, corners.mean(1), EAST),
        "cell_lat": (cells, np.zeros(8), NORTH),
        table: (f"{cells} corner", corners + 1)
        if table.endswith("Cell")
        else (f"corner {cells}", corners.T + 1),
    }
    result = cut(variables, bbox=(3.5, -1, 6.5, 1))
    assert_array_equal(result["node_lon"].values[result[table].transpose(cells, ...) - 1], corners[3:6])


def test_other_transforms_are_left_out(cut):
    field = ("y x", ramp(2, 3), {"transform": [1.0, 0, -0.5, 0, 1, -0.5]})
    with pytest.warns(hs.Note, match='"transform" is not true'):
        result = cut({"y": ("y", [0.0, 1]), "x": ("x", [0.0, 1, 2]), "v": field}, isel={"x": slice(1, 3)})
    assert result["v"].attrs == {}
