"""What a result holds, where it can be written, and what is refused."""

import csv
import json

import numpy as np
import pytest
import xarray as xr
from PIL import Image

import hyperslab as hs
from reduce_files import DAYS, EAST, NORTH, assert_close, band_areas, field, global_grid, weighted_mean, write

VALUES = field(60, 6, 8)


@pytest.fixture
def dataset(tmp_path):
    lat, lon = global_grid(6, 8)
    about = {"units": "m s-1", "standard_name": "wind_speed", "cell_methods": "time: point"}
    about |= {"coordinates": "height run", "valid_max": 999.0, "long_name": "Wind"}
    return write(
        tmp_path / "a.nc",
        (7, 6, 8),
        time=("time", np.arange(60.0), DAYS),
        lat=("lat", lat, NORTH),
        lon=("lon", lon, EAST),
        height=("", 10.0, {"units": "m"}),
        run=("time", np.arange(60), {}),
        land=("lat lon", np.ones((6, 8), "i1"), {}),
        t=("time lat lon", VALUES, about),
    )


def test_attributes_stay_true(dataset):
    result = dataset.reduce("max:month", "var:lon")
    dataset.close()
    assert sorted(result) == ["height", "land", "lat", "t", "time", "time_bnds"]
    assert result.dims == {"time": 2, "bnds": 2, "lat": 6}
    assert (result["land"].dims, result["height"][...]) == (("lat",), 10)
    attributes = dict(result["t"].attrs)
    assert np.isnan(attributes.pop("_FillValue"))
    assert attributes == {
        "units": "(m s-1)^2",
        "standard_name": "wind_speed",
        "long_name": "Wind",
        "cell_methods": "time: point time: maximum lon: variance",
        "coordinates": "height",
    }
    with pytest.raises(hs.Error, match="reading only"):
        result["t"][0] = 1


def test_a_count_is_another_quantity(dataset):
    result = dataset.reduce("above=280:month-of-year", "mean:area", arrays="t")["t"]
    assert (result.attrs["units"], "standard_name" in result.attrs, result.dims) == ("1", False, ("month",))
    assert result.attrs["cell_methods"].endswith("above 280, by month of the year) area: mean")


@pytest.mark.parametrize("format", ["netcdf3", "netcdf4", "zarr2", "zarr3"])
def test_xarray_reads_every_target(tmp_path, dataset, format):
    hs.convert(dataset, tmp_path / "out", format, reduce=["mean:month"], bbox=(0, 0, 100, 90), verify=True)
    found = xr.load_dataset(tmp_path / "out", engine="zarr" if "zarr" in format else "netcdf4")
    source = xr.load_dataset(tmp_path / "a.nc")["t"][:, 3:, :3].drop_vars("run")
    with xr.set_options(use_flox=False):
        xr.testing.assert_allclose(found["t"], source.resample(time="MS").mean())
    assert str(found["time_bnds"].values[1, 1]).startswith("2000-03-01")


def test_months_are_appended_and_a_large_result_goes_through_a_file(tmp_path, dataset):
    for month in ("2000-01", "2000-02"):
        hs.convert(dataset, tmp_path / "b.zarr", sel={"time": month}, reduce="min:month", append="time")
    assert_close(xr.load_dataset(tmp_path / "b.zarr")["t"], [VALUES[:31].min(0), VALUES[31:].min(0)])
    hs.convert(dataset, tmp_path / "c.nc", reduce="anomaly:time", max_memory="40kB")
    assert_close(xr.load_dataset(tmp_path / "c.nc")["t"], VALUES - VALUES.mean(0, "f8"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.nc", "b.zarr", "c.nc"]


@pytest.mark.usefixtures("dataset")
def test_get_selects_first(tmp_path, command):
    done = command("get", "a.nc", "t", ":31", "--reduce", "mean:area", "--reduce", "max:month")
    assert done.stderr == ""
    (row,) = csv.DictReader(done.stdout.splitlines())
    assert_close(float(row["t"]), weighted_mean(VALUES[:31], band_areas(6, 8), (1, 2)).max())
    command("get", "a.nc", "t", "--isel", "lat=2", "--reduce", "sum:time", "-o", "a.npy")
    assert_close(np.load(tmp_path / "a.npy"), VALUES[:, 2].sum(0, "f8"))

    (tmp_path / "s.csv").write_text("name,lat,lon\nA,75,90\nB,-15,0\nC,75,0\n")
    command("get", "a.nc", "t", "--points", "s.csv", "--reduce", "max:month", "-o", "a.npy")
    places = VALUES[:, [5, 2, 5], [2, 0, 0]]
    assert_close(np.load(tmp_path / "a.npy"), np.stack([places[:31].max(0), places[31:].max(0)], 1))
    assert (
        "no stations"
        in command("get", "a.nc", "t", "--points", "s.csv", "--reduce", "max:area", status=1).stderr
    )


@pytest.mark.usefixtures("dataset")
def test_a_picture_has_a_line_for_each_region(tmp_path, command):
    shapes = [{"type": "Polygon", "coordinates": [[[x, 0], [x + 9, 0], [x, 9]]]} for x in (0, 90)]
    features = [
        {"type": "Feature", "properties": {"name": f"r{n}"}, "geometry": it} for n, it in enumerate(shapes)
    ]
    (tmp_path / "r.json").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    command("get", "a.nc", "t", "--reduce", "mean:regions", "--regions", "r.json", "-o", "a.png")
    pixels = np.asarray(Image.open(tmp_path / "a.png")).astype(int)
    for colour in [(31, 119, 180), (255, 127, 14)]:
        assert np.ptp(np.nonzero((abs(pixels - colour) <= 3).all(-1))[1]) > 800


@pytest.mark.parametrize(
    ("steps", "options", "cause"),
    [
        ([], {}, "needs a step"),
        (["mean"], {}, "write STATISTIC:OVER"),
        (["avg:time"], {}, "there are mean, std"),
        (["mean:lat,lonn"], {}, 'no dimension "lonn"'),
        (["mean:5h"], {}, "hour, 6h, day"),
        (["mean:time", "mean:year"], {}, "mean:year: no array has an axis of time"),
        (["mean:month,area"], {}, "a step of their own"),
        (["mean:regions"], {}, "regions= or --regions"),
        (["integral:lon", "mean:lat"], {}, "go on with sum"),
        (["mean:time"], {"weights": "land"}, "/land: no mean"),
        (["mean:time"], {"baseline": "2000"}, "no step is an anomaly"),
        (["mean:time"], {"min_valid": 80}, "a share from 0 to 1"),
        (["mean:time"], {"isel": {"lat": slice(0)}}, "the selection is empty"),
        (["mean:regions"], {"regions": "absent.geojson"}, "absent.geojson"),
    ],
)
def test_mistakes_are_named(dataset, steps, options, cause):
    with pytest.raises(hs.Error, match=cause):
        dataset.reduce(*steps, **options)
