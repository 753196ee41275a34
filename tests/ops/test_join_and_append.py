"""Whatever a glob joins can be appended, and the other way round. netCDF4 and xarray read both."""

import itertools
import warnings
from contextlib import nullcontext

import netCDF4
import numpy as np
import pyproj
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import hyperslab as hs
from cf_files import write

START = np.datetime64("2021-06-01T00", "s")
SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def join(files, target, dimension):
    hs.convert(files[::-1], target, along=dimension, verify=True)


def append(files, target, dimension):
    for file in files:
        hs.convert(file, target, append=dimension, verify=True)


BOTH_WAYS = pytest.mark.parametrize("combine", [join, append])


def save(datasets, dimension="time", **options):
    files = [f"{number}.nc" for number in range(len(datasets))]
    for dataset, file in zip(datasets, files, strict=True):
        dataset.to_netcdf(file, unlimited_dims=[dimension] if dimension in dataset.dims else [], **options)
    return files


class Model:
    """Hourly values at stations, with gaps and missing values, as plain arrays."""

    def __init__(self, rng):
        steps, self.rng = rng.integers(3, 12), rng
        self.seconds = 3600 * np.cumsum(rng.choice([1, 1, 1, 5, 48], steps))
        self.names = [f"s{number}" for number in rng.permutation(12)[: rng.integers(2, 5)]]
        self.lat = rng.uniform(-80, 80, len(self.names))
        self.values = rng.uniform(250, 300, (steps, len(self.names)))
        self.values[rng.random(self.values.shape) < 0.2] = np.nan
        self.is_time_first = rng.random() < 0.5

    def write(self, path, steps, fault=None):
        """Some steps, in a format, packing and time units of the file's own."""
        rng, seconds = self.rng, self.seconds[steps]
        origin, unit = seconds[0] - 3600 * rng.integers(3), rng.choice(list(SECONDS))
        counts = (seconds[:, None] + [0, 3600] - origin) // SECONDS[unit]
        counts = counts.astype(rng.choice(["i4", "f8"]))
        time = {"units": f"{unit} since {START + origin}", "bounds": "time_bnds"}
        time |= {"valid_min": counts.min(), "valid_max": counts.max()}
        values, attributes = (
            self.values[steps],
            {"units": "degC" if fault == "units" else "K", "coordinates": "lat"},
        )
        if rng.random() < 0.6:
            offset, fill = rng.uniform(260, 290), np.int16(rng.integers(-32_768, -32_000))
            values = np.where(np.isnan(values), fill, np.round((values - offset) / 0.01)).astype("i2")
            attributes |= {"scale_factor": 0.01, "add_offset": offset, "_FillValue": fill}
        else:
            values = np.nan_to_num(values, nan=-1).astype(rng.choice(["f4", "f8"]))
            attributes |= {"_FillValue": -1, "valid_max": values.max()}
        names = np.array(self.names[::-1] if fault == "stations" else self.names, f"S{rng.integers(3, 6)}")
        lat = self.lat * (1 + 2e-16 * rng.integers(3)) + (fault == "grid")
        flow = ("time station", values) if self.is_time_first else ("station time", values.T)
        return write(
            path,
            rng.choice(["NETCDF3_64BIT_DATA", "NETCDF4"]) if self.is_time_first else "NETCDF4",
            ["time"],
            time=("time", counts[:, 0], time | ({"calendar": "noleap"} if fault == "calendar" else {})),
            time_bnds=("time side", counts),
            name=("station width", names[:, None].view("S1"), {"cf_role": "timeseries_id"}),
            lat=("station", lat, {"units": "degrees_north"}),
            flow=(*flow, attributes),
        )

    def split(self, fault=None):
        count = len(self.seconds)
        cuts = [0, *sorted(self.rng.choice(range(1, count), 2, replace=False)), count]
        parts = [slice(*pair) for pair in itertools.pairwise(cuts)]
        if fault == "repeat":
            parts[2] = slice(cuts[2] - 1, count)
        return [self.write(f"{n}.nc", part, fault if n == 2 else None) for n, part in enumerate(parts)]

    def check(self, path):
        expected = self.values if self.is_time_first else self.values.T
        dataset = xr.load_dataset(path)
        assert_allclose(dataset["flow"], expected, atol=0.011)
        assert_array_equal(dataset["time_bnds"], START + self.seconds[:, None] + [0, 3600])
        assert_array_equal(dataset["time"], START + self.seconds)
        assert dataset["name"].values.astype(str).tolist() == self.names
        if path.endswith(".nc"):
            # Unlike xarray, it masks what lies outside the valid range.
            with netCDF4.Dataset(path) as file:
                assert_allclose(file["flow"][...].astype("f8").filled(np.nan), expected, atol=0.011)
                assert not np.ma.is_masked(file["time"][...])


@pytest.mark.filterwarnings("ignore::hyperslab.Note")
@pytest.mark.parametrize("seed", range(16))
def test_a_dataset_that_is_split_at_random_comes_together(seed):
    model = Model(np.random.default_rng(seed))
    files = model.split()
    for combine in (join, append):
        target = combine.__name__ + (".nc", ".zarr")[seed % 2]
        combine(files, target, "time")
        model.check(target)


@pytest.mark.filterwarnings("ignore::hyperslab.Note")
@BOTH_WAYS
@pytest.mark.parametrize("fault", ["repeat", "stations", "grid", "units", "calendar"])
def test_what_does_not_belong_is_refused(combine, fault):
    files = Model(np.random.default_rng(len(fault))).split(fault)
    cause = {"repeat": "repeats", "stations": "name", "grid": "lat", "units": "degC", "calendar": "noleap"}
    with pytest.raises(hs.Error, match=cause[fault]):
        combine(files, "all.nc", "time")


@pytest.mark.filterwarnings("ignore::hyperslab.Note")
@BOTH_WAYS
@pytest.mark.parametrize("target", ["all.nc", "all.zarr"])
def test_lone_times_as_xarray_writes_them(combine, target):
    times = START + np.array([0, 3600, 5400])
    combine(save([xr.Dataset({"v": ("time", [1.0])}, {"time": [time]}) for time in times]), target, "time")
    assert_array_equal(xr.load_dataset(target)["time"], times)


def test_old_steps_of_a_file_are_recounted_for_finer_ones():
    times = START + 3600 * np.array([0, 24, 30])
    files = save(
        [xr.Dataset({"v": ("time", np.ones(len(part)))}, {"time": part}) for part in (times[:2], times[2:])]
    )
    with pytest.warns(hs.Note, match="seconds since"):
        append(files, "all.nc", "time")
    assert_array_equal(xr.load_dataset("all.nc")["time"], times)


@pytest.mark.filterwarnings("error::hyperslab.Note")
@BOTH_WAYS
@pytest.mark.parametrize(
    ("dimension", "parts", "attributes"),
    [
        ("time", [[0.5], [1.5]], {"units": "months since 1955-01-01"}),
        ("time", [[0, 0, 1], [5, 5]], {"units": "seconds since 2018-01-01"}),
        ("level", [[1000.0, 850], [500.0]], {"units": "hPa"}),
        ("station", [[1, 9], [5, 7]], {"cf_role": "timeseries_id"}),
    ],
)
def test_coordinates_of_every_kind(combine, dimension, parts, attributes):
    datasets = [
        xr.Dataset({"v": (dimension, part)}, {dimension: (dimension, part, attributes)}) for part in parts
    ]
    combine(save(datasets, dimension), "all.nc", dimension)
    with netCDF4.Dataset("all.nc") as file:
        assert file[dimension][:].tolist() == file["v"][:].tolist() == [*parts[0], *parts[1]]


@BOTH_WAYS
def test_a_scalar_time_becomes_the_dimension(combine):
    days = [{"time": ((), float(day), {"units": "days since 2000-01-01"})} for day in range(3)]
    combine(save([xr.Dataset({"v": ("x", [day["time"][1], 7])}, day) for day in days]), "all.nc", "time")
    assert xr.load_dataset("all.nc")["v"].values.tolist() == [[0, 7], [1, 7], [2, 7]]


@BOTH_WAYS
def test_an_auxiliary_time_orders_and_checks_the_steps(combine):
    def run(minutes):
        return xr.Dataset(
            {"T2": ("Time", minutes)}, {"XTIME": ("Time", minutes, {"units": "minutes since 2005-8-28"})}
        )

    files = save([run([0, 60]), run([120, 180])], "Time")
    combine(files, "all.nc", "Time")
    assert xr.load_dataset("all.nc")["T2"].values.tolist() == [0, 60, 120, 180]
    with pytest.raises(hs.Error, match="repeats"):
        combine([*files, files[1]], "twice.nc", "Time")


@BOTH_WAYS
def test_narrower_text_is_padded(combine):
    texts = ["coastal", "red"]
    datasets = [xr.Dataset({"band": ("time", [text])}, {"time": [day]}) for day, text in enumerate(texts)]
    combine(save(datasets, format="NETCDF3_64BIT"), "all.nc", "time")
    assert xr.load_dataset("all.nc")["band"].values.tolist() == texts


def test_a_difference_blocks_only_the_arrays_that_it_touches():
    datasets = [
        xr.Dataset({"v": ("time", [day]), "base": day, "gain": ("cal", [1])}, {"time": [day], "cal": [day]})
        for day in range(2)
    ]
    files = save(datasets)
    dataset = hs.open_many(files)
    assert dataset["v"][...].tolist() == [0, 1]
    for name in ("base", "gain"):
        with pytest.raises(hs.Error, match="not the same"):
            dataset[name][...]
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        append(files, "all.nc", "time")
    assert sorted(str(note.message).partition(":")[0] for note in notes) == ["/base", "/cal"]


def samples(day, names, **tie):
    stations = {"name": ("station", names, {"cf_role": "timeseries_id"})}
    time = ("obs", day + np.array([0, 0.25, 0.5]), {"units": "days since 2021-06-01"})
    return xr.Dataset({"flow": ("obs", [1.0, 2, 3]), "time": time, **stations, **tie})


@BOTH_WAYS
def test_indices_need_the_same_stations(combine):
    owner = ("obs", [0, 1, 1], {"instance_dimension": "station"})
    files = save([samples(0, ["A", "B"], owner=owner), samples(1, ["B", "A"], owner=owner)], "obs")
    with pytest.raises(hs.Error, match=r'name.*"A" and "B"'):
        combine(files, "all.nc", "obs")
    with pytest.raises(hs.Error, match=r"name .*is not the same"):
        hs.open_many(files)["owner"][...]


@BOTH_WAYS
def test_counts_of_samples_are_not_joined(combine):
    counts = ("station", [1, 2], {"sample_dimension": "obs"})
    files = save([samples(day, ["A", "B"], counts=counts) for day in (0, 1)], "obs")
    with pytest.raises(hs.Error, match=r"/counts: .*hold within one file"):
        combine(files, "all.nc", "obs")


def day(number, attributes=None, **arrays):
    time = ("time", [float(number)], {"units": "days since 2021-06-01"})
    return xr.Dataset(arrays, {"time": time}, attributes)


@BOTH_WAYS
def test_a_gathered_list_needs_the_same_grid(combine):
    land = {"land": ("land", [0, 3], {"compress": "y x"}), "v": (("time", "land"), [[1, 2]]), "y": [0, 1]}
    files = save([day(number, x=[number, 5], **land) for number in (0, 1)])
    with pytest.raises(hs.Error, match=r"the grids differ: /?x"):
        combine(files, "all.nc", "time")


@BOTH_WAYS
@pytest.mark.parametrize("order", [1, -1])
def test_a_coordinate_that_one_file_lacks_is_refused(combine, order):
    field = (("time", "lat"), [[1, 2]])
    grids = [{"lat": [10, 20]}, {}][::order]
    with pytest.raises(hs.Error, match="lacks it"):
        combine(save([day(number, v=field, **grid) for number, grid in enumerate(grids)]), "all.nc", "time")


SATELLITE = {
    "grid_mapping_name": "geostationary",
    "perspective_point_height": 35785831.0,
    "longitude_of_projection_origin": 0.0,
    "sweep_angle_axis": "x",
}


@BOTH_WAYS
@pytest.mark.parametrize(
    ("first", "second", "agrees"),
    [
        (SATELLITE, SATELLITE | {"false_easting": 0.0}, True),
        (SATELLITE, SATELLITE | {"false_easting": 9e3}, False),
        (SATELLITE, SATELLITE | {"sweep_angle_axis": "y"}, False),
        (*({"spatial_ref": pyproj.CRS(32632).to_wkt(form)} for form in ("WKT1_GDAL", "WKT2_2019")), True),
        (*({"spatial_ref": pyproj.CRS(code).to_wkt()} for code in (32632, 32633)), False),
    ],
)
def test_maps_agree_by_what_they_mean(combine, first, second, agrees):
    field = (("time", "x"), [[1, 2]], {"grid_mapping": "crs"})
    files = save([day(number, v=field, crs=((), 0, crs)) for number, crs in enumerate([first, second])])
    with nullcontext() if agrees else pytest.raises(hs.Error, match="another map projection"):
        combine(files, "all.nc", "time")


@BOTH_WAYS
def test_what_files_say_of_their_coverage_holds_for_all(combine):
    def coverage(number):
        ends = {"time_coverage_start": f"2021060{number}T000000Z", "time_coverage_end": f"2021-06-0{number}"}
        return ends | {"time_coverage_duration": "P1D", "geospatial_lat_max": 50.0 - (number - 2) ** 2}

    combine(save([day(number, coverage(number)) for number in (1, 2, 3)]), "all.nc", "time")
    assert xr.load_dataset("all.nc").attrs == {
        "time_coverage_start": "20210601T000000Z",
        "time_coverage_end": "2021-06-03",
        "geospatial_lat_max": 50,
    }


def test_dates_that_are_spelled_out_order_and_check_the_steps():
    dates = [np.array([f"2005-08-{day}_00:00:00"], "S19") for day in (28, 29)]
    early, late = save(
        [xr.Dataset({"Times": ("Time", date), "T2": ("Time", [n])}) for n, date in enumerate(dates)], "Time"
    )
    assert_array_equal(hs.open_many([late, early])["T2"][...], [0, 1])
    hs.convert(late, "all.nc", append="Time")
    for file, cause in (late, "is there already"), (early, "out of order"):
        with pytest.raises(hs.Error, match=cause):
            hs.convert(file, "all.nc", append="Time")


def test_a_unit_of_time_that_cdo_cannot_read_is_announced():
    times = [("time", [0.25], {"units": f"seconds since 2021-06-0{day}"}) for day in (1, 2)]
    with pytest.warns(hs.Note, match="milliseconds.*CDO"):
        join(save([xr.Dataset(coords={"time": time}) for time in times]), "all.nc", "time")


@pytest.mark.parametrize(("value", "is_rounded"), [(280.5, False), (280.4, True)])
def test_values_that_the_packing_rounds_are_announced(value, is_rounded):
    packing = {"v": {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -1}}
    day(0, v=("time", [280.0])).to_netcdf("all.nc", unlimited_dims=["time"], encoding=packing)
    with pytest.warns(hs.Note, match="rounded") if is_rounded else warnings.catch_warnings(action="error"):
        append(save([day(1, v=("time", [value]))]), "all.nc", "time")
    assert_array_equal(xr.load_dataset("all.nc")["v"], [280, 280.5])
