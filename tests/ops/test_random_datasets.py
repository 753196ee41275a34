"""Random datasets are split, joined in every way and cut; netCDF4 and xarray must read a plain model.

All of these calls are exact and ordinary, so none may give a note, but for values that are packed anew.
"""

import itertools

import cftime
import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import hyperslab as hs
from cf_files import write

pytestmark = pytest.mark.filterwarnings("error::hyperslab.Note", "ignore:.*rounded to its packing")

NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}
HOURS = "hours since 2000-02-27"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_holes(rng, *shape):
    return np.where(rng.random(shape) < 0.2, np.nan, rng.uniform(250, 300, shape))


def stored(rng, values, **attributes):
    """The values in a packing and with a marker of their own."""
    fill = rng.integers(-32_768, -32_000)
    if rng.random() < 0.6:
        offset = rng.uniform(260, 290)
        attributes |= {"scale_factor": 0.01, "add_offset": offset}
        values = np.nan_to_num(np.round((values - offset) / 0.01), nan=fill).astype("i2")
    else:
        values = np.nan_to_num(values, nan=fill).astype(rng.choice(["f4", "f8"]))
    return values, attributes | {"_FillValue": fill}


def parts(rng, count):
    cuts = [0, *sorted(rng.choice(range(1, count), 2, replace=False)), count]
    return [slice(*pair) for pair in itertools.pairwise(cuts)]


def together(rng, files, dimension):
    """The files as one source, in each way that there is."""
    appended = "appended" + rng.choice([".nc", ".zarr"])
    for file in files:
        hs.convert(file, appended, append=dimension)
    hs.index(files, "index.nc", along=dimension)
    return [rng.permutation(files).tolist(), appended, "index.nc"]


def cut(rng, source, **selection):
    """The arrays of a cut as each reader has them, with NaN where they are missing and times in HOURS."""
    target = "cut" + rng.choice([".nc", ".zarr"])
    hs.convert(source, target, verify=True, overwrite=True, **selection)
    dataset = xr.load_dataset(target, decode_times=xr.coders.CFDatetimeCoder(use_cftime=True))
    times = {name for name in dataset.variables if name.startswith("time")}
    found = {name: array.values for name, array in dataset.variables.items()}
    yield found | {name: cftime.date2num(found[name], HOURS) for name in times}
    if target.endswith(".nc"):
        with netCDF4.Dataset(target) as file:
            found = {name: array[...].astype("f8").filled(np.nan) for name, array in file.variables.items()}
            # As in CDO, bounds count in the units of their coordinate.
            dates = {
                name: cftime.num2date(found[name], file["time"].units, file["time"].calendar)
                for name in times
            }
        yield found | {name: cftime.date2num(dates[name], HOURS) for name in times}


class Grid:
    """Means over six hours with gaps, on a global grid whose `v` lies on the edges between its rows."""

    def __init__(self, rng):
        self.rng, self.calendar = rng, rng.choice(["standard", "noleap", "360_day"])
        self.starts = 6 * np.cumsum(rng.choice([1, 1, 1, 3, 9], rng.integers(4, 10)))
        self.stamp = rng.choice([0, 3, 6])
        self.edges = (np.cumsum(rng.integers(2, 20, 7)) - 60.0)[:: rng.choice([1, -1])]
        self.lat = (self.edges[1:] + self.edges[:-1]) / 2
        self.lon = (rng.choice([-180, 0, 15]) + np.arange(0, 360, 30.0))[:: rng.choice([1, -1])]
        self.t, self.v = (with_holes(rng, len(self.starts), rows, 12) for rows in (6, 7))
        self.edge_name = rng.choice(["lat_stag", "yv"])
        self.shares_origin = rng.random() < 0.5

    def write(self, path, steps):
        rng, starts = self.rng, self.starts[steps]
        origin = 0 if self.shares_origin else starts[0]
        units = f"hours since {cftime.num2date(origin, HOURS, self.calendar)}"
        time = {"units": units, "calendar": self.calendar, "bounds": "time_bnds"}
        return write(
            path,
            rng.choice(["NETCDF3_64BIT_DATA", "NETCDF4"]),
            ["time"],
            time=("time", (starts + self.stamp - origin).astype(rng.choice(["i4", "f4", "f8"])), time),
            time_bnds=("time side", starts[:, None] + [0.0, 6] - origin),
            lat=("lat", self.lat.astype(rng.choice(["f4", "f8"])), NORTH | {"bounds": "lat_bnds"}),
            lat_bnds=("lat side", np.stack([self.edges[:-1], self.edges[1:]], 1)),
            lon=("lon", self.lon, EAST | {"bounds": "lon_bnds"}),
            lon_bnds=("lon side", self.lon[:, None] + [-15, 15]),
            **{self.edge_name: (self.edge_name, self.edges, NORTH)},
            t=("time lat lon", *stored(rng, self.t[steps])),
            v=(f"time {self.edge_name} lon", *stored(rng, self.v[steps])),
        )

    def date(self, hours):
        return cftime.num2date(hours, HOURS, self.calendar).isoformat()

    def check_a_cell(self, array):
        rng, row, column = self.rng, self.rng.integers(6), self.rng.integers(12)
        lat = self.edges[row] + rng.uniform(0.01, 0.99) * (self.edges[row + 1] - self.edges[row])
        place = {"lat": lat, "lon": self.lon[column] + rng.uniform(-14.9, 14.9) + 360 * rng.integers(-1, 1)}
        for start in range(self.starts[0], self.starts[-1] + 6, 6):
            time = self.date(start + rng.integers(1, 6))
            if start in self.starts:
                expected = self.t[list(self.starts).index(start), row, column]
                assert_allclose(array.sel(time=time, **place), expected, atol=0.011)
            else:
                with pytest.raises(IndexError, match="gap"):
                    array.sel(time=time, **place)

    def check_a_cut(self, source):
        rng = self.rng
        (first, last), (top, bottom) = (
            np.sort(rng.integers(count, size=2)) for count in (len(self.starts), 6)
        )
        west, width = rng.uniform(-180, 180), rng.uniform(31, 320)
        south, north = np.sort(self.lat[[top, bottom]]) + np.array([-0.5, 0.5])
        times = slice(*(self.date(self.starts[step] + self.stamp) for step in (first, last)))
        box = (west, south, (west + width + 180) % 360 - 180, north)
        columns = np.argsort((self.lon - west) % 360)[: np.sum((self.lon - west) % 360 <= width)]
        step = self.lon[1] - self.lon[0]
        columns, steps = columns[:: int(np.sign(step))], slice(first, last + 1)
        for found in cut(rng, source, sel={"time": times}, bbox=box):
            assert_array_equal(found["time"], self.starts[steps] + self.stamp)
            assert_array_equal(found["time_bnds"], self.starts[steps, None] + [0, 6])
            assert_array_equal(found["lon"] % 360, self.lon[columns] % 360)
            assert_array_equal(np.diff(found["lon"]), step)
            assert_array_equal(found["lon_bnds"].mean(1), found["lon"])
            assert_array_equal(found["lat_bnds"].mean(1), self.lat[top : bottom + 1])
            assert_array_equal(found[self.edge_name], self.edges[top : bottom + 2])
            assert_allclose(found["t"], self.t[steps, top : bottom + 1][..., columns], atol=0.011)
            assert_allclose(found["v"], self.v[steps, top : bottom + 2][..., columns], atol=0.011)


@pytest.mark.parametrize("seed", range(8))
def test_grids(seed):
    rng = np.random.default_rng(seed)
    grid = Grid(rng)
    files = [grid.write(f"{n}.nc", steps) for n, steps in enumerate(parts(rng, len(grid.starts)))]
    for source in together(rng, files, "time"):
        grid.check_a_cell((hs.open_many if isinstance(source, list) else hs.open)(source)["t"])
        grid.check_a_cut(source)


@pytest.mark.parametrize("seed", range(6))
def test_ragged_arrays(seed):
    rng = np.random.default_rng(seed)
    lat, ids, count = rng.uniform(-80, 80, 7), rng.permutation(7) + 100, rng.integers(10, 40)
    owners, values = rng.integers(7, size=count), with_holes(rng, count)
    hours = np.cumsum(rng.integers(1, 9, count))

    def save(path, samples, **tie):
        return write(
            path,
            "NETCDF4",
            ["obs"],
            id=("station", ids, {"cf_role": "timeseries_id"}),
            lat=("station", lat, NORTH),
            lon=("station", np.zeros(7), EAST),
            time=("obs", hours[samples], {"units": HOURS, "calendar": "standard"}),
            flow=("obs", *stored(rng, values[samples], coordinates="time lat lon")),
            **tie,
        )

    files = [
        save(f"{n}.nc", part, owner=("obs", owners[part], {"instance_dimension": "station"}))
        for n, part in enumerate(parts(rng, count))
    ]
    counts = ("station", np.bincount(owners, minlength=7), {"sample_dimension": "obs"})
    contiguous = save("contiguous.nc", np.argsort(owners, kind="stable"), counts=counts)
    for source in [*together(rng, files, "obs"), contiguous]:
        kept = rng.integers(count)
        south, start = lat[owners[kept]] - rng.uniform(0, 40), rng.integers(hours[kept] + 1)
        since = slice(cftime.num2date(start, HOURS).isoformat(), None)
        arrays = ["flow"] if rng.random() < 0.5 else None
        for found in cut(rng, source, arrays=arrays, bbox=(-1, south, 1, 90), sel={"time": since}):
            assert_array_equal(found["id"], ids[lat >= south])
            places = np.arange(len(found["id"]))
            owner = found["owner"] if "owner" in found else np.repeat(places, found["counts"].astype(int))
            assert len(owner) == len(found["flow"])
            for place, station in enumerate(np.flatnonzero(lat >= south)):
                expected = (owners == station) & (hours >= start)
                assert_array_equal(found["time"][owner == place], hours[expected])
                assert_allclose(found["flow"][owner == place], values[expected], atol=0.011)
