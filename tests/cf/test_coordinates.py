"""Selection by coordinate, against xarray, brute force and the formulas of map projections."""

import datetime

import cftime
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import hyperslab as hs
from cf_files import LAT, LON, grid, ramp, write


@pytest.fixture
def along(tmp_path):
    """An array whose values are its positions along one coordinate."""

    def make(name, values, **attributes):
        variables = {name: (name, values, attributes), "v": (name, ramp(len(values)))}
        return hs.open(write(tmp_path / "v.nc", **variables))["v"]

    return make


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
def test_nearest_cells_and_ranges_match_xarray(along, order, dtype):
    rng = np.random.default_rng(0)
    levels = np.cumsum(rng.integers(1, 30, 40))[::order].astype(dtype)
    array, expected = along("level", levels), xr.DataArray(ramp(40), {"level": levels.astype("f8")})
    for low, high in np.sort(rng.uniform(levels.min(), levels.max() - 30, (50, 2))) + np.array([0, 30]):
        assert array.sel(level=low) == expected.sel(level=low, method="nearest")
        inside = expected.sel(level=slice(*[low, high][::order]))
        assert_array_equal(array.sel(level=slice(low, high)), inside)
        assert_array_equal(array.sel(level=slice(high, low)), inside)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_range_includes_ends_that_floats_cannot_hold(along, dtype):
    array = along("lat", (np.arange(1801) * 0.1 - 90).astype(dtype))
    for cell in range(0, 1790, 37):
        ends = [round(position / 10 - 90, 1) for position in (cell, cell + 3)]
        assert array.locate(lat=slice(*ends)) == {"lat": slice(cell, cell + 4)}


def test_half_a_cell_off_the_grid_is_the_limit(along):
    array = along("lat", [10.0, 12.0, 14.0])
    assert [array.sel(lat=9), array.sel(lat=15)] == [0, 2]
    for wanted in (8.9, 15.1, np.inf, slice(20, 30), [10, 30]):
        with pytest.raises(IndexError, match=r"v\.nc: /v: lat: .*from 10 to 14"):
            array.sel(lat=wanted)


@pytest.mark.parametrize("longitudes", [LON, LON - 180, LON + 20, LON[::-1], (LON + 180) % 360 - 180])
def test_longitude_wraps(along, longitudes):
    array = along("longitude", longitudes, units="degrees_east")

    def found(wanted):
        return (longitudes[array.sel(lon=wanted).astype(int)] % 360).tolist()

    assert [found(wanted) for wanted in (-105.27, 254.73, "105.27W", 357, -183, 720)] == [250] * 3 + [
        0,
        180,
        0,
    ]
    order = -1 if longitudes[0] > longitudes[1] else 1
    assert found(slice(-10, 10))[::order] == found(slice(350, 10))[::order] == [350, 0, 10]
    assert found(slice(170, -170))[::order] == found(slice(170, 190))[::order] == [170, 180, 190]
    assert sorted(found(slice(-180, 180))) == sorted(found(slice(0, 360))) == LON.tolist()


def test_a_regional_grid_does_not_wrap_to_its_edge(along):
    array = along("lon", np.arange(230.0, 300))
    assert array.locate(lon=-105.27) == {"lon": 25}
    with pytest.raises(IndexError, match="off the grid"):
        array.sel(lon=8.5)


@pytest.mark.parametrize(("west", "east"), [(0, 360), (-180, 180)])
@pytest.mark.parametrize("inset", [0, 5])
def test_an_open_range_to_the_end_of_the_turn_is_the_whole_grid(along, west, east, inset):
    array = along("lon", LON + west + inset)
    for wanted in (slice(None, east), slice(west, None)):
        assert array.locate(lon=wanted) == {"lon": slice(0, 36)}


@pytest.mark.parametrize(("first", "least"), [(170, -180), (0, 0)])
def test_bounds_that_wrap_do_not_widen_a_regional_grid(tmp_path, first, least):
    centres = np.arange(first, first + 20.0)
    lon, edges = ((x - least) % 360 + least for x in (centres, centres[:, None] + [-0.5, 0.5]))
    variables = {"lon": ("lon", lon, {"bounds": "edges"}), "edges": ("lon side", edges)}
    array = hs.open(write(tmp_path / "v.nc", v=("lon", ramp(20)), **variables))["v"]
    assert [array.sel(lon=first - 0.4), array.sel(lon=first + 19.4)] == [0, 19]
    for wanted in (first - 70, first + 90):
        with pytest.raises(IndexError, match="off the grid"):
            array.sel(lon=wanted)


def test_an_open_range_on_a_swath_counted_from_zero(tmp_path):
    lon, lat = np.meshgrid(np.arange(150.0, 250, 10), [10.0, 20])
    field = ("y x", ramp(2, 10), {"coordinates": "lat lon"})
    array = hs.open(write(tmp_path / "v.nc", v=field, lat=("y x", lat), lon=("y x", lon)))["v"]
    assert array.locate(lon=slice(200, None))["x"] == slice(5, 10)
    assert array.locate(lon=slice(None, 200))["x"] == slice(0, 6)


@pytest.fixture
def six_hourly(along):
    return along("valid_time", np.arange(0, 9000, 6), units="hours since 2021-01-01")


@pytest.mark.parametrize(
    "wanted",
    [
        "2021",
        "2021-06",
        "2021-06-03",
        slice("2021-06", "2021-08"),
        slice(None, "2021-02"),
        slice("2022", None),
    ],
)
def test_partial_dates_match_xarray(six_hourly, wanted):
    expected = xr.DataArray(ramp(1500), {"time": pd.date_range("2021", periods=1500, freq="6h")})
    assert_array_equal(six_hourly.sel(time=wanted), expected.sel(time=wanted), strict=True)


@pytest.mark.parametrize(
    "wanted",
    [
        "2021-06-03T12:00",
        " 2021-6-3 12:00:00 ",
        "2021/06/03 13:00",
        "2021-06-03T12Z",
        "20210603T1200",
        "2021-06-03T06:00-06:00",
        datetime.datetime(2021, 6, 3, 12),
        datetime.datetime(2021, 6, 3, 22, tzinfo=datetime.timezone(datetime.timedelta(hours=10))),
        np.datetime64("2021-06-03T12", "ns"),
        pd.Timestamp("2021-06-03 11:00"),
        cftime.DatetimeGregorian(2021, 6, 3, 12),
        xr.DataArray(np.datetime64("2021-06-03T12", "ns")),
    ],
)
def test_spellings_of_one_time_agree(six_hourly, wanted):
    assert six_hourly.locate(time=wanted) == {"valid_time": 153 * 4 + 2}


def test_days_and_years_as_objects(six_hourly):
    for day in (datetime.date(2021, 1, 2), np.datetime64("2021-01-02")):
        assert six_hourly.locate(time=day) == {"valid_time": slice(4, 8)}
    assert six_hourly.locate(time=2021) == {"valid_time": slice(0, 1460)}


@pytest.mark.parametrize("wanted", ["03/06/2021", "June", "2021-02-30", "2020-12", "2023", 5, None, (1, 2)])
def test_unclear_or_absent_dates_are_refused(six_hourly, wanted):
    with pytest.raises(IndexError, match=r"v\.nc: /v: time: "):
        six_hourly.sel(time=wanted)


def test_a_missing_day_does_not_pass_for_its_neighbour(along):
    array = along("time", [0, 1, 3, 4], units="days since 2021-06-01")
    assert array.locate(time="2021-06-02") == {"time": 1}
    with pytest.raises(IndexError, match="nearest is 2021-06-02"):
        array.sel(time="2021-06-03")


def test_dates_of_other_calendars(along):
    array = along("time", np.arange(720), units="days since 2000-01-01", calendar="360_day")
    assert array.sel(time="2001-02-30") == array.sel(time=cftime.Datetime360Day(2001, 2, 30)) == 419
    assert array.locate(time="2000-02") == {"time": slice(30, 60)}
    with pytest.raises(IndexError, match="360_day"):
        array.sel(time="2000-01-31")


def test_lists_names_and_mistakes(tmp_path):
    band = ("band letter", np.array(["red", "nir"], "S4").view("S1").reshape(2, 4))
    field = ramp(2, 3, len(LAT), len(LON))
    array = hs.open(write(tmp_path / "v.nc", **grid(), band=band, v=("band run lat lon", field)))["v"]
    values = array.sel({"Latitude": [0, 90]}, band="NIR", lon=np.array([20, -10]))
    assert_array_equal(values, field[1][:, [9, 0]][..., [2, 35]])
    with pytest.raises(KeyError, match=r"depth.*band.*lat"):
        array.sel(depth=0)
    for wanted, cause in (
        ({"run": 1}, "no coordinate"),
        ({"lat": 0, "latitude": 10}, "twice"),
        ({"lat": "40,5"}, "comma"),
        ({"lat": np.nan}, "latitude .* is not in degrees"),
        ({"lat": slice(0, 10, 2)}, "step"),
        ({"band": "blue"}, "red"),
    ):
        with pytest.raises(IndexError, match=cause):
            array.sel(wanted)


def test_coordinates_of_a_parent_group_and_of_plain_hdf5(tmp_path):
    field = ramp(len(LAT), len(LON))
    tree = {
        "/": xr.Dataset(coords={"lat": LAT, "lon": LON}),
        "/a/b": xr.Dataset({"v": (("lat", "lon"), field)}),
    }
    xr.DataTree.from_dict(tree).to_netcdf(tmp_path / "v.nc", engine="netcdf4")
    with h5py.File(tmp_path / "v.h5", "w") as file:
        file["Latitude"], file["Longitude"], file["a/b/v"] = LAT, LON, field
    for name in ("v.nc", "v.h5"):
        assert hs.open(tmp_path / name)["a/b/v"].sel(lat=40, lon=-100) == field[5, 26]


def window(lat, lon, south, north, west, east):
    rows, columns = np.nonzero((lat >= south) & (lat <= north) & ((lon - west) % 360 <= (east - west) % 360))
    return {"y": slice(rows.min(), rows.max() + 1), "x": slice(columns.min(), columns.max() + 1)}


def check_places(array, lat, lon):
    rng = np.random.default_rng(2)
    for row, column in zip(rng.integers(0, lat.shape[0], 15), rng.integers(0, lat.shape[1], 15), strict=True):
        north, east = lat[row, column] + 0.01, lon[row, column] - 0.01
        assert array.locate(lat=north, lon=east) == {"y": row, "x": column}
        box = north - 1.3, north + 2.1, (east - 3.2) % 360, (east + 2.7) % 360
        assert array.locate(lat=slice(*box[:2]), lon=slice(*box[2:])) == window(lat, lon, *box)
    for wanted in ({"lat": -50, "lon": 20}, {"lat": slice(-51, -50), "lon": slice(20, 21)}, {"lat": 50}):
        with pytest.raises(IndexError):
            array.sel(wanted)


def test_a_swath_across_the_date_line(tmp_path):
    rows, columns = np.mgrid[:40, :50]
    lat, lon = 40 + 0.4 * rows + 0.1 * columns, (350 + 0.6 * columns - 0.2 * rows) % 360 - 180
    variables = {
        "nav_lat": ("y x", lat, {"units": "degrees_north"}),
        "nav_lon": ("y x", lon, {"units": "degrees_east"}),
        "v": ("y x", ramp(40, 50), {"coordinates": "nav_lon nav_lat"}),
    }
    array = hs.open(write(tmp_path / "v.nc", **variables))["v"]
    check_places(array, lat, lon)
    assert array.locate(lat=lat[0, 20] - 0.15, lon=lon[0, 20] + 0.07) == {"y": 0, "x": 20}
    with pytest.raises(IndexError, match="off the grid"):
        array.sel(lat=lat[0, 20] - 0.3, lon=lon[0, 20] + 0.15)


def test_stations_by_place_and_by_name(tmp_path):
    variables = {
        "lat": ("station", [40.0, 47.4, 41.0]),
        "lon": ("station", [-105.3, 8.5, -104.0]),
        "name": ("station", ["Boulder", "Zürich", "Cheyenne"]),
        "v": ("station", ramp(3), {"coordinates": "lat lon name"}),
    }
    array = hs.open(write(tmp_path / "v.nc", "NETCDF4", **variables))["v"]
    assert array.sel(lat=47.37, lon=8.54) == array.sel(name="zürich") == array.sel(station="Zürich") == 1
    assert array.locate(lat=slice(35, 45), lon=slice(-110, -100)) == {"station": [0, 2]}


RADIUS = 6_371_000.0


def sinusoidal(x, y):
    return y, x / np.cos(y)


def polar(x, y):
    return np.pi / 2 - 2 * np.arctan(np.hypot(x, y) / (1 + np.sin(np.radians(70)))), np.arctan2(
        x, -y
    ) - np.pi / 4


def azimuthal(x, y):
    return np.pi / 2 - 2 * np.arcsin(np.hypot(x, y) / 2), np.arctan2(x, -y)


def cylindrical(x, y):
    return np.arcsin(y * np.cos(np.pi / 6)), x / np.cos(np.pi / 6)


def mercator(x, y):
    return np.arctan(np.sinh(y)), x + np.pi / 2


def conic(x, y):
    cone, tangent = np.sin(np.pi / 4), np.tan(3 * np.pi / 8)
    lat = 2 * np.arctan(tangent * np.hypot(x, 1 - y) ** (-1 / cone)) - np.pi / 2
    return lat, np.arctan2(x, 1 - y) / cone - np.pi / 2


def rotated(x, y):
    pole = np.radians(39.25)
    lat = np.arcsin(np.sin(pole) * np.sin(y) + np.cos(pole) * np.cos(y) * np.cos(x))
    east = np.arctan2(np.cos(y) * np.sin(x), np.sin(pole) * np.cos(y) * np.cos(x) - np.cos(pole) * np.sin(y))
    return lat, east + np.radians(18)


ORIGIN = "latitude_of_projection_origin"
MAPPINGS = {
    "sinusoidal": (sinusoidal, {}),
    "polar_stereographic": (
        polar,
        {ORIGIN: 90.0, "standard_parallel": 70.0, "straight_vertical_longitude_from_pole": -45.0},
    ),
    "lambert_azimuthal_equal_area": (azimuthal, {ORIGIN: 90.0}),
    "lambert_cylindrical_equal_area": (cylindrical, {"standard_parallel": 30.0}),
    "mercator": (mercator, {"longitude_of_projection_origin": 90.0}),
    "lambert_conformal_conic": (
        conic,
        {ORIGIN: 45.0, "standard_parallel": 45.0, "longitude_of_central_meridian": -90.0},
    ),
    "rotated_latitude_longitude": (
        rotated,
        {"grid_north_pole_latitude": 39.25, "grid_north_pole_longitude": -162.0},
    ),
}


def projected(path, x, y, units, **mapping):
    axes = {
        name: (name, values, {"standard_name": f"projection_{name}_coordinate", "units": units})
        for name, values in (("x", x), ("y", y))
    }
    v = ("y x", ramp(len(y), len(x)), {"grid_mapping": "crs"})
    return hs.open(write(path, **axes, crs=("", 0, mapping), v=v))["v"]


@pytest.mark.parametrize("name", MAPPINGS)
def test_places_on_a_map(tmp_path, name):
    inverse, parameters = MAPPINGS[name]
    x, y = np.linspace(-0.2, 0.15, 50), np.linspace(0.5, 0.2, 40)
    units, unit = ("degrees", 180 / np.pi) if inverse is rotated else ("km", RADIUS / 1000)
    mapping = {"grid_mapping_name": name, "earth_radius": RADIUS} | parameters
    array = projected(tmp_path / "v.nc", x * unit, y * unit, units, **mapping)
    check_places(array, *np.degrees(inverse(*np.meshgrid(x, y))))


CLARKE = {"semi_major_axis": 6_378_206.4, "inverse_flattening": 294.978_698_2}
GOES = {
    "semi_major_axis": 6_378_137.0,
    "semi_minor_axis": 6_356_752.314_14,
    "perspective_point_height": 35_786_023.0,
    "longitude_of_projection_origin": -75.0,
    "sweep_angle_axis": "x",
}
UTM = {
    "longitude_of_central_meridian": -75.0,
    "scale_factor_at_central_meridian": 0.9996,
    "false_easting": 5e5,
}
ALBERS = {"standard_parallel": [29.5, 45.5], ORIGIN: 23.0, "longitude_of_central_meridian": -96.0}
STEREOGRAPHIC = {"earth_radius": 1e6, ORIGIN: 40.0, "longitude_of_projection_origin": -100.0}


@pytest.mark.parametrize(
    ("name", "mapping", "place", "point", "cell"),
    [
        ("geostationary", GOES, (33.846162, -84.690932), (-0.024052, 0.095340), 2e-6),
        ("transverse_mercator", CLARKE | UTM, (40.5, -73.5), (627_106.5, 4_484_124.4), 1),
        ("albers_conical_equal_area", CLARKE | ALBERS, (35, -75), (1_885_472.7, 1_535_925.0), 1),
        ("stereographic", STEREOGRAPHIC, (30, -75), (380_722.4, -126_380.2), 1),
        ("orthographic", STEREOGRAPHIC, (30, -110), (-150_383.7, -165_191.1), 1),
        ("latitude_longitude", {}, (30, -110), (250, 30), 0.1),
    ],
)
def test_known_points_of_projections(tmp_path, name, mapping, place, point, cell):
    x, y = (centre + cell * np.arange(-3.0, 4) for centre in point)
    units = {"geostationary": "rad", "latitude_longitude": "degrees"}.get(name, "m")
    array = projected(tmp_path / "v.nc", x, y, units, grid_mapping_name=name, **mapping)
    assert array.locate(lat=place[0], lon=place[1]) == {"y": 3, "x": 3}


def test_an_unknown_projection_is_named(tmp_path):
    array = projected(tmp_path / "v.nc", [0.0, 1.0], [0.0, 1.0], "m", grid_mapping_name="bonne")
    assert array.sel(x=1, y=0) == 1
    with pytest.raises(hs.Error, match="bonne"):
        array.sel(lat=0, lon=0)


def test_a_dimension_is_not_selected_by_another_quantity(tmp_path):
    variables = {"height": ("station", [2.0, 1.0, 0.0]), "v": ("station", ramp(3), {"coordinates": "height"})}
    array = hs.open(write(tmp_path / "v.nc", **variables))["v"]
    assert array.sel(height=2) == 0
    with pytest.raises(IndexError, match="no coordinate"):
        array.sel(station=2)


def test_cell_bounds_say_how_far_a_lone_cell_reaches(tmp_path):
    time = ("time", [15.0], {"units": "days since 2001-01-01", "bounds": "edges"})
    array = hs.open(write(tmp_path / "v.nc", time=time, edges=("time nv", [[0.0, 31.0]]), v=("time", [7])))[
        "v"
    ]
    assert array.sel(time="2001-01-30") == 7
    with pytest.raises(IndexError, match="off the grid"):
        array.sel(time="2001-02-02")


def test_typed_dates_before_1582_follow_the_calendar(along):
    units = "days since 1500-01-01"
    array = along("time", np.arange(40_000), units=units)
    for day in [(1500, 2, 29), (1582, 10, 4), (1582, 10, 15)]:
        date = cftime.DatetimeGregorian(*day)
        assert (
            array.sel(time=date) == array.sel(time=date.strftime("%Y-%m-%d")) == cftime.date2num(date, units)
        )
    assert len(array.sel(time="1582-10")) == 21
    with pytest.raises(IndexError, match="standard calendar has no date"):
        array.sel(time="1582-10-10")


def test_files_of_both_gregorian_calendars_join(tmp_path):
    for day, calendar in enumerate(["standard", "proleptic_gregorian"]):
        attributes = {"units": "days since 2000-01-01", "calendar": calendar}
        write(tmp_path / f"{day}.nc", time=("time", [day], attributes))
    assert hs.open_many(f"{tmp_path}/*.nc")["time"][...].tolist() == [0, 1]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize("is_mesh", [False, True])
def test_places_in_radians_are_selected_in_degrees(tmp_path, command, dtype, is_named, is_mesh):
    lat, lon = np.arange(-60, 61, 10), np.arange(0, 360, 10)
    places = np.meshgrid(lat, lon, indexing="ij") if is_mesh else (lat, lon)
    variables = {"v": ("j i" if is_mesh else "lat lon", values := ramp(len(lat), len(lon)))}
    for name, degrees in zip(["latitude", "longitude"], places, strict=True):
        attributes = {"units": "radians"} | ({"standard_name": name} if is_named else {})
        variables[name[:3]] = ("j i" if is_mesh else name[:3], np.radians(degrees).astype(dtype), attributes)
    path = write(tmp_path / "v.nc", **variables)
    assert hs.open(path)["v"].sel(lat=1, lon=-91) == values[6, 27]
    command("get", path, "v", "--bbox=20,-30,330,50", "-o", "v.npy")
    assert_array_equal(np.load(tmp_path / "v.npy"), values[3:12, 2:34])


def test_degrees_west_do_not_pass_for_degrees_east(along):
    array = along("west", [100.0, 110.0], standard_name="longitude", units="degrees_west")
    assert array.sel(west=110) == array.sel(lon=-110) == 1
    with pytest.raises(IndexError, match="off the grid"):
        array.sel(lon=100)
