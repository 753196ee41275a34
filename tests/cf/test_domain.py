"""Which arrays are coordinates, and which cell holds a value: understood, refused or announced."""

import datetime
import json

import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import hyperslab as hs
from cf_files import ramp, write

# So every call here that does not expect a note is shown to give none.
pytestmark = pytest.mark.filterwarnings("error::hyperslab.Note")

NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}
ROWS, COLUMNS = np.mgrid[:8, :10]
LAT, LON = 40 + 0.25 * ROWS + 0.01 * COLUMNS, -10 + 0.25 * COLUMNS


@pytest.fixture
def opened(tmp_path):
    return lambda **variables: hs.open(write(tmp_path / "v.nc", "NETCDF4", **variables))["v"]


@pytest.fixture
def along(opened):
    def make(name, values, bounds=None, **attributes):
        edges = {} if bounds is None else {"edges": (f"{name} side", bounds)}
        attributes |= {"bounds": "edges"} if edges else {}
        return opened(**{name: (name, values, attributes)}, **edges, v=(name, ramp(len(values))))

    return make


@pytest.mark.parametrize("stamp", [0, 0.5, 1])
def test_bounds_choose_the_month_wherever_it_is_stamped(along, tmp_path, stamp):
    edges = np.array([0, 31, 59, 90, 120.0])
    bounds = np.stack([edges[:-1], edges[1:]], 1)
    array = along("time", bounds @ [1 - stamp, stamp], bounds, units="days since 2007-01-01")
    dates = {"2007-03-01": 2, "2007-03-01T06:00:00": 2, "2007-01-31T23:00": 0, "2007-02": 1, "2007-02-28": 1}
    assert {date: np.ravel(array.sel(time=date)).item() for date in dates} == dates
    assert array.sel(time=slice("2007-02", "2007-03")).tolist() == [1, 2]
    stamps = hs.open(tmp_path / "v.nc")["time"].decoded[...]
    assert [array.sel(time=time) for time in stamps] == [0, 1, 2, 3]
    with pytest.raises(IndexError):
        array.sel(time="2007-05-02")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", ["lat", "depth"])
def test_random_bounds_with_gaps_match_a_plain_search(along, seed, name):
    rng = np.random.default_rng(seed)
    edges = np.cumsum(rng.uniform(0.2, 3, 25))
    bounds = np.stack([edges[:-1], edges[1:]], 1)[rng.random(24) < 0.7]
    centres = bounds[:, 0] + rng.uniform(0.05, 0.95, len(bounds)) * np.diff(bounds)[:, 0]
    order = -1 if seed % 2 else 1
    array = along(name, centres[::order], bounds[::order, ::order])
    for wanted in rng.uniform(-1, edges[-1] + 1, 60):
        holders = np.flatnonzero((bounds[::order, 0] <= wanted) & (wanted <= bounds[::order, 1]))
        if len(holders):
            assert array.sel({name: wanted}) == holders[0]
        else:
            with pytest.raises(IndexError, match=r"gap|off the grid"):
                array.sel({name: wanted})


def test_bounds_choose_across_the_seam(along):
    centres = np.arange(0.0, 360, 90)
    array = along("lon", centres, (centres[:, None] + [-80, 10]) % 360, **EAST)
    assert [array.sel(lon=lon) for lon in (5, 15, 275, 285, -5)] == [0, 1, 3, 0, 0]


def test_bounds_that_miss_their_values_are_announced(along):
    array = along("lat", [10.0, 20], [[0.0, 1], [1, 2]])
    with pytest.warns(hs.Note, match="bounds are not used"):
        assert array.sel(lat=19) == 1


def test_a_gap_has_no_cell_but_longer_steps_are_no_gap(along):
    array = along("time", [*range(0, 30, 3), *range(36, 90, 6), 96, 102], units="hours since 2022-01-01")
    at = datetime.datetime(2022, 1, 1) + datetime.timedelta(hours=1) * np.array([38.9, 85, 90])
    assert [array.sel(time=at[0]), array.sel(time=at[1])] == [10, 18]
    with pytest.raises(IndexError, match="gap, between the cells at 2022-01-04T12"):
        array.sel(time=at[2])


def test_a_level_or_a_member_that_is_not_there_is_announced(opened):
    axes = {"plev": ("plev", [1e5, 85e3, 1e3], {"units": "Pa"}), "member": ("member", [34, 35, 101])}
    array = opened(**axes, v=("plev member", ramp(3, 3)))
    assert array.sel(plev=85000, member=35) == 4
    with pytest.warns(hs.Note, match="/plev: it has no 850, so the nearest is taken, 1000"):
        array.sel(plev=850)
    with pytest.warns(hs.Note, match="/member: it has no 36"):
        array.sel(member=[34, 36])


def test_a_range_may_end_on_a_day_that_the_calendar_lacks(along):
    array = along("time", np.arange(720), units="days since 2000-01-01", calendar="THIRTY_DAY_MONTHS")
    assert array.locate(time=slice("2000-01-31", "2000-12-31")) == {"time": slice(30, 360)}
    with pytest.raises(IndexError, match="no date"):
        array.sel(time=slice("2000-01-01", "2000-12-32"))


@pytest.mark.parametrize(
    ("units", "calendar", "date"),
    [
        ("hours since 2000-01-01 00:00:00 -600", "standard", "2000-01-01T07"),
        ("seconds since 2016-12-31 23:59:60", "utc", "2017-01-01"),
        ("hours@2000-01-01", "Proleptic Gregorian", "2000-01-01T01"),
        ("hours ref 2000-01-01 0:0 UT", "mixed", "2000-01-01T01"),
        ("centiseconds since 2000-01-01", "standard", "2000-01-01T00:00:00.01"),
        ("ks since 2000-01-01", "standard", "2000-01-01T00:16:40"),
        ("6 hours after 2000-01-01", "standard", "2000-01-01T06"),
    ],
)
def test_spellings_of_udunits(opened, units, calendar, date):
    assert opened(v=("", 1, {"units": units, "calendar": calendar})).decoded[()] == np.datetime64(date)


def test_degrees_west(along):
    array = along("lon", np.arange(0.0, 360, 10), units="degrees_west")
    assert array.sel(lon="140W") == array.sel(lon=-140) == 14
    with pytest.warns(hs.Note, match="counts west"):
        assert array.sel(lon=140) == 22


@pytest.mark.parametrize(
    ("lat", "lon", "north", "east"),
    [
        ("lat_rho", "lon_rho", {"units": "degree_north"}, {"units": "degree_east"}),
        ("XLAT_M", "XLONG_M", {"units": "degrees latitude"}, {"units": "degrees longitude"}),
        ("phi", "lam", {"standard_name": "latitude"}, {"standard_name": "longitude"}),
        ("latCell", "lonCell", {"units": "rad"}, {}),
    ],
)
def test_units_and_standard_names_reveal_places(opened, lat, lon, north, east):
    unit = np.pi / 180 if lat == "latCell" else 1
    others = {"CLAT": ("y x", LAT + 1, NORTH), "lat_u": ("y xu", LAT[:, 1:], NORTH)}
    places = {lat: ("y x", LAT * unit, north), lon: ("y x", LON * unit, east)}
    assert opened(**others, **places, v=("y x", ramp(8, 10))).sel(lat=40.5, lon=-9.5) == 22


def test_the_user_chooses_among_rivals(tmp_path, command):
    variables = {"a": ("y x", LAT, NORTH), "b": ("y x", LAT + 1, NORTH), "c": ("y x", LON)}
    path = write(tmp_path / "v.nc", **variables, v=("y x", ramp(8, 10)))
    with pytest.raises(KeyError, match=r'"/a", "/b".*--coordinate lat=ARRAY'):
        hs.open(path)["v"].sel(lat=41.5, lon=-9.5)
    assert hs.open(path, coordinates={"lat": "b", "lon": "c"})["v"].sel(lat=41.5, lon=-9.5) == 22
    command("get", path, "v", "--coordinate=lat=a,lon=c", "--sel=lat=41.5,lon=-9.5", "-o", "v.npy")
    assert np.load(tmp_path / "v.npy") == 62
    for wrong in ({"lat": "d"}, {"height": "a"}):
        with pytest.raises(KeyError):
            hs.open(path, coordinates=wrong)


def test_a_time_along_lines_is_found_but_a_field_of_dates_is_not(opened, tmp_path):
    since = {"units": "seconds since 2011-11-13"}
    times = {"time_tai": ("line", [9e4] * 3, since), "JULD": ("line", [0, 30, 9e4], since | {"axis": "T"})}
    assert opened(**times, v=("line", ramp(3))).sel(time="2011-11-13").tolist() == [0, 1]
    path = write(tmp_path / "w.nc", lat=("lat", [1.0, 2]), thaw=("lat", [0, 1], since), v=("lat", [0, 1]))
    with pytest.raises(KeyError):
        hs.open(path)["v"].sel(time="2011")


def test_the_search_in_groups_follows_the_dimensions(tmp_path):
    with netCDF4.Dataset(tmp_path / "v.nc", "w") as file:
        for name, length in {"y": 8, "x": 10, "level": 2, "band": 2}.items():
            file.createDimension(name, length)
        file.createVariable("level", "f4", ("level",))[:] = [1000, 850]
        file.createVariable("/sensor/band", "f4", ("band",))[:] = [412, 443]
        for name, values, attributes in ("latitude", LAT, NORTH), ("longitude", LON, EAST):
            file.createVariable(f"/navigation/{name}", "f8", ("y", "x")).setncatts(attributes)
            file["navigation"][name][:] = values
        file.createVariable("/data/v", "f4", ("y", "x", "band"))[:] = ramp(8, 10, 2)
        file["data"].createDimension("level", 2)
        file["data"].createVariable("soil", "f4", ("level",))
    dataset = hs.open(tmp_path / "v.nc")
    assert dataset["data/v"].sel(lat=40.5, lon=-9.5, band=443) == 45
    with pytest.raises(IndexError, match="no coordinate"):
        dataset["data/soil"].sel(level=850)


@pytest.mark.parametrize("hole", [np.s_[4:, 5:], np.s_[7, 5:], np.s_[7, 9]])
@pytest.mark.parametrize("filler", [-1, 0])
def test_cells_whose_places_are_holes_are_no_cells(opened, hole, filler):
    lat, lon = LAT.copy(), LON.copy()
    lat[hole] = lon[hole] = filler
    array = opened(lat=("y x", lat), lon=("y x", lon), v=("y x", ramp(8, 10)))
    assert array.sel(lat=40.5, lon=-9.5) == 22
    for north, east in (52, 13), (30, -5), (filler + 0.5, filler + 0.5):
        with pytest.raises(IndexError, match="off the grid"):
            array.sel(lat=north, lon=east)


def test_corners_choose_the_cell_of_a_mesh(opened):
    lon = np.array([[0, 1, 1, 0], [1, 9, 9, 1], [12, 13, 13, 12.0]])
    lat = np.tile([0, 0, 1, 1.0], (3, 1))
    places = {"lat": ("cell", lat.mean(1), {"bounds": "b"}), "lon": ("cell", lon.mean(1), {"bounds": "c"})}
    array = opened(**places, b=("cell corner", lat), c=("cell corner", lon), v=("cell", ramp(3)))
    assert [array.sel(lat=0.5, lon=east) for east in (0.9, 1.1, 8.9, 12.1)] == [0, 1, 1, 2]
    with pytest.raises(IndexError, match="off the grid"):
        array.sel(lat=0.5, lon=11)


def test_a_nest_that_moves_has_a_cell_at_each_step(opened):
    since = {"units": "minutes since 2005-08-28"}
    places = {"XLAT": ("t y x", [LAT, LAT + 0.5, LAT], NORTH), "XLONG": ("t y x", [LON] * 3, EAST)}
    array = opened(**places, XTIME=("t", [0, 60, 120], since), v=("t y x", ramp(3, 8, 10)))
    assert [array.locate(time=f"2005-08-28T0{hour}", lat=41, lon=-10)["y"] for hour in range(3)] == [4, 2, 4]
    with pytest.raises(hs.Error, match="XLAT moves"):
        array.sel(lat=41, lon=-10)


def test_auxiliary_coordinates_become_columns(tmp_path, command):
    names = np.array([f"row{n}" for n in range(8)], "S5").view("S1").reshape(8, 5)
    others = {"lat": ("y x", LAT), "lon": ("x y", LON.T), "row": ("y letter", names), "height": ("", 2.0)}
    write(tmp_path / "v.nc", **others, v=("y x", ramp(8, 10), {"coordinates": "lat lon row height"}))
    rows = command("get", "v.nc", "v", "2:4,[5,1]", "--coords").stdout.splitlines()
    assert rows[0] == "y,x,lat,lon,row,height,v"
    assert rows[3].split(",") == ["3", "5", "40.8", "-8.75", "row3", "2.0", "35.0"]
    labelled = xr.DataArray.from_dict(
        json.loads(command("get", "v.nc", "v", "2:4,1:", "--coords", "--json").stdout)
    )
    assert_array_equal(labelled["lon"], LON[2:4, 1:])


def test_many_places_on_a_swath_match_a_plain_search(opened):
    array = opened(lat=("y x", LAT), lon=("y x", LON), v=("y x", ramp(8, 10)))
    for north, east in np.random.default_rng(0).uniform([40.1, -10], [41.7, -7.8], (50, 2)):
        lat, lon, at = np.radians(LAT), np.radians(LON - east), np.radians(north)
        assert array.sel(lat=north, lon=east) == np.argmax(
            np.sin(lat) * np.sin(at) + np.cos(lat) * np.cos(at) * np.cos(lon)
        )


@pytest.mark.parametrize(
    ("stored", "attributes", "valid"),
    [
        (
            np.int16([10, 100, 101]),
            {"scale_factor": np.float32(0.1), "valid_range": np.int16([0, 100])},
            [1, 10],
        ),
        (np.int16([10, 100, 101]), {"scale_factor": 0.1, "valid_range": [0.0, 10.0]}, [1, 10]),
        (np.int16([-10, -100, 1]), {"scale_factor": -0.1, "valid_max": np.int16(0)}, [1, 10]),
        (np.int8([1, -6, -5]), {"_Unsigned": "true", "valid_range": np.int8([0, -6])}, [1, 250]),
        (np.float32([0.1, 7, 0.09]), {"valid_min": 0.1}, [0.1, 7]),
    ],
)
def test_values_outside_the_valid_range_are_announced_or_masked(tmp_path, stored, attributes, valid):
    path = write(tmp_path / "v.nc", v=("n", stored, attributes))
    assert_allclose(hs.open(path)["v"].decoded[:2], valid)
    with pytest.warns(hs.Note, match="/v: some values lie outside the valid range") as notes:
        assert not np.isnan(hs.open(path)["v"].decoded[...]).any()
    assert len(notes) == 1
    assert_allclose(hs.open(path, valid_range=True)["v"].decoded[...], [*valid, np.nan])


def test_divide_for_a_file_leaves_factors_alone(tmp_path):
    arrays = {
        name: ("n", np.int16([8845]), {"scale_factor": scale}) for name, scale in (("a", 1e4), ("b", 0.01))
    }
    path = write(tmp_path / "v.nc", **arrays)
    assert_allclose([hs.open(path, packing="divide")[name].decoded[0] for name in "ab"], [0.8845, 88.45])
    assert_array_equal(hs.open(path, packing={"b": "divide"})["b"].decoded[...], [884500])


def test_another_month_or_one_of_several_cells_is_announced(along):
    months = along("time", [15.0, 45, 74, 105], units="days since 2007-01-01")
    assert months.sel(time="2007-03-10T00:00:00") == 2
    with pytest.warns(hs.Note, match="no bounds, so the nearest step is taken, 2007-02-15"):
        months.sel(time="2007-03-01")


def test_a_value_that_several_cells_have_is_announced(along):
    with pytest.warns(hs.Note, match="several cells are at 7"):
        assert along("station", [3, 7, 7]).sel(station=7) == 1


def test_the_start_of_a_forecast_is_not_its_time(opened):
    since = {"units": "days since 2021-06-01"}
    array = opened(
        start=("n", [0.0, 1], since | {"standard_name": "forecast_reference_time"}),
        valid=("n", [1.0, 2], since | {"standard_name": "time"}),
        v=("n", ramp(2), {"coordinates": "start valid"}),
    )
    assert array.sel(time="2021-06-02") == 0


def test_the_calendar_may_be_called_calendar_type(along):
    array = along(
        "time", [59.0, 60], [[59, 60], [60, 61]], units="days since 2000-01-01", calendar_type="NOLEAP"
    )
    assert array.sel(time="2000-03-01T06:00") == 0


@pytest.mark.parametrize("days", [[0, 1, 30.0], [0, np.nan, 28]])
def test_a_gap_or_a_hole_among_few_steps_has_no_cell(along, days):
    with pytest.raises(IndexError, match="gap"):
        along("time", days, units="days since 2000-01-01").sel(time="2000-01-14T00:00:00")


def test_a_month_lies_in_the_bounds_of_its_year(along):
    years = along("time", [182.0, 548], [[0, 366], [366, 731]], units="days since 2000-01-01")
    assert years.sel(time="2000-12").tolist() == [0]


def test_the_levels_of_a_section_are_levels(along):
    with pytest.warns(hs.Note, match="it has no 900"):
        along("p", [1000.0, 850], units="hPa", axis="Y").sel(p=900)


def test_plain_degrees_are_no_places_once_their_mapping_is_lost(opened):
    axes = {name: (name, [0.0, 1], {"units": "degrees", "axis": name.upper()}) for name in "xy"}
    with pytest.raises(hs.Error, match='no dimension or coordinate "lat"'):
        opened(**axes, v=("y x", ramp(2, 2), {"grid_mapping": "rotated_pole"})).sel(lat=0, lon=0)


def test_a_far_station_is_announced_though_it_has_no_name(opened):
    array = opened(lat=("site", [10.0, 40], NORTH), lon=("site", [1.0, 1], EAST), v=("site", ramp(2)))
    assert array.sel(lat=40.001, lon=1) == 1
    with pytest.warns(hs.Note, match="1334 km away"):
        array.sel(lat=22, lon=1)


def test_a_prime_meridian_may_go_by_its_name(opened):
    axes = {"lon": ("lon", ramp(5), EAST), "crs": ("", 0, {"proj4": "+proj=longlat +pm=paris"})}
    assert opened(**axes, v=("lon", ramp(5), {"grid_mapping": "crs"})).sel(lon=3.3) == 1
