"""Periods, cycles and the lengths of steps, against xarray and CDO."""

import subprocess

import cftime
import numpy as np
import pytest
import xarray as xr

import hyperslab as hs
from programs import needed
from reduce_files import DAYS, assert_close, field, reduced, series, weighted_mean, write

CALENDARS = ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
CFTIME = xr.coders.CFDatetimeCoder(use_cftime=True)


@pytest.fixture(autouse=True)
def without_flox():
    """It takes long to compile its loops."""
    with xr.set_options(use_flox=False):
        yield


def month_edges(count, calendar="standard"):
    firsts = [cftime.datetime(2000 + n // 12, n % 12 + 1, 1, calendar=calendar) for n in range(count + 1)]
    return np.asarray(cftime.date2num(firsts, DAYS["units"], calendar), "f8")


@pytest.mark.filterwarnings("ignore::hyperslab.Note")
@pytest.mark.parametrize("calendar", CALENDARS)
def test_periods_and_cycles_are_those_of_xarray(tmp_path, calendar):
    rng = np.random.default_rng(len(calendar))
    days = rng.integers(-40000, 40000) + np.arange(0, 500, 0.5)
    chunks = rng.integers(1, (200, 3, 4)).tolist()
    dataset = series(tmp_path / "a.nc", field(len(days), 2, 3, holes=0.1), days, calendar, chunks=chunks)
    source = xr.load_dataset(tmp_path / "a.nc", decode_times=CFTIME)["t"].astype("f8")
    for period, frequency in {"month": "MS", "season": "QS-DEC", "year": "YS"}.items():
        hs.convert(dataset, tmp_path / f"{period}.nc", reduce=f"median:{period}", max_memory="200kB")
        found = xr.load_dataset(tmp_path / f"{period}.nc", decode_times=CFTIME)
        xr.testing.assert_allclose(found["t"], source.resample(time=frequency).median(), rtol=1e-6)
        assert (found["time_bnds"][1:, 0] == found["time_bnds"][:-1, 1].values).all()
    months = source.groupby("time.month")
    assert_close(reduced(dataset, "std:month-of-year"), months.std())
    assert_close(reduced(dataset, "anomaly:month-of-year"), months - months.mean(), atol=1e-9)
    assert_close(reduced(dataset, "max:hour-of-day"), source.groupby("time.hour").max())


@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day"])
@pytest.mark.parametrize(
    ("steps", "operators"),
    [
        (["max:day", "mean:month"], "-monmean -daymax"),
        (["sum:season"], "-seassum"),
        (["std:time"], "-timstd"),
        (["min:day-of-year"], "-ydaymin"),
        (["mean:month", "mean:year"], "-yearmonmean -monmean"),
        (["anomaly:month-of-year"], "-ymonsub a.nc -ymonmean"),
    ],
)
def test_cdo_agrees(tmp_path, calendar, steps, operators):
    days = np.arange(0.25, month_edges(24, calendar)[-1], 0.5)
    values = field(len(days), 2, 3).astype("f8")
    dataset = series(tmp_path / "a.nc", values, days, calendar, chunks=(77, 1, 3))
    subprocess.run([needed("cdo"), "-s", *operators.split(), "a.nc", "cdo.nc"], cwd=tmp_path, check=True)
    assert_close(
        reduced(dataset, *steps), hs.open(tmp_path / "cdo.nc")["t"].decoded[...].squeeze(), atol=1e-9
    )


def test_cdo_reads_the_times_and_the_bounds(tmp_path, command):
    series(tmp_path / "a.nc", field(60, 2, 3), np.arange(60), "360_day")
    command("convert", "a.nc", "b.nc", "--reduce", "max:month")
    told = subprocess.run([needed("cdo"), "sinfon", "b.nc"], cwd=tmp_path, capture_output=True, text=True)
    assert not told.stderr or "arning" not in told.stderr
    for fact in ("2000-01-01 00:00:00  2000-02-01 00:00:00", "360_day", "Bounds = true", "lonlat"):
        assert fact in told.stdout


def test_chosen_months_keep_their_lengths(tmp_path):
    edges, values = month_edges(48), field(48, 2, 3)
    dataset = series(tmp_path / "a.nc", values, edges[:-1] + 14)
    februaries = weighted_mean(values[1::12], np.array([29, 28, 28, 28])[:, None, None], 0)
    assert_close(reduced(dataset, "mean:time", isel={"time": slice(1, None, 12)}), februaries)
    assert_close(reduced(dataset, "mean:month-of-year")[1], februaries)


def test_a_step_belongs_to_the_middle_of_its_bounds(tmp_path):
    bounds, values = np.stack([np.arange(48), np.arange(48) + 1], 1) / 24, field(48, 2, 3)
    dataset = series(tmp_path / "a.nc", values, bounds[:, 1], bounds=bounds)
    result = dataset.reduce("integral:6h")
    assert_close(result["t"][...], values.reshape(8, 6, 2, 3).sum(1, "f8") * 3600)
    assert str(result["time"].decoded[1]).startswith("2000-01-01T06:00")
    assert result["t"].attrs["units"] == "K s"


def test_time_may_be_any_axis_in_any_order(tmp_path):
    order, values = np.random.default_rng(0).permutation(60), field(3, 60)
    dataset = write(tmp_path / "a.nc", (2, 7), day=("day", order, DAYS), t=("x day", values, {}))
    for statistic, oracle in {"mean": np.mean, "median": np.median}.items():
        expected = np.stack([oracle(values[:, part], 1) for part in (order < 31, order >= 31)], 1)
        assert_close(dataset.reduce(f"{statistic}:month")["t"][...], expected)
    assert dataset.reduce("max:day")["t"].dims == dataset.reduce("max:time")["t"].dims == ("x",)


def test_days_of_the_year_go_by_month_and_day(tmp_path):
    dataset = series(tmp_path / "a.nc", np.arange(4.0).reshape(4, 1, 1), [59, 60, 366 + 58, 366 + 59])
    result = dataset.reduce("sum:day-of-year")
    assert result["day_of_year"][...].tolist() == [59, 60, 61]
    assert result["t"][...].ravel().tolist() == [2, 0, 4]


def test_what_is_partial_or_uneven_is_announced(tmp_path):
    values = field(70, 1, 2)
    values[2:20, 0, 0] = np.nan
    dataset = series(tmp_path / "a.nc", values, np.arange(70))
    with pytest.warns(hs.Note, match="/time: the steps cover only a part of 2000-03;"):
        dataset.reduce("sum:month")
    for statistic in ("sum", "median", "count"):
        missing = np.isnan(reduced(dataset, f"{statistic}:month", min_valid=0.8))
        assert missing.reshape(3, 2).tolist() == [[True, False], [False, False], [True, True]]
    assert not np.isnan(reduced(dataset, "max:month", min_valid=13 / 31)[0]).any()
    with pytest.warns(hs.Note, match="uneven"):
        dataset = series(tmp_path / "b.nc", values[:4], [0, 1, 2, 9])
        dataset.reduce("mean:time")


def test_a_baseline(tmp_path, command):
    values = field(48, 1, 2)
    dataset = series(tmp_path / "a.nc", values, month_edges(48, "360_day")[:-1], "360_day")
    years = values.reshape(4, 12, 1, 2).astype("f8")
    command("convert", "a.nc", "b.nc", "--reduce", "anomaly:month-of-year", "--baseline", "2001..2002")
    assert_close(hs.open(tmp_path / "b.nc")["t"][...], (years - years[1:3].mean(0)).reshape(48, 1, 2))
    assert_close(reduced(dataset, "anomaly:time", baseline="2003"), values - years[3].mean(0))
    with pytest.warns(hs.Note, match="a part of the baseline"):
        dataset.reduce("anomaly:time", baseline=slice("1991", "2001"))
    with pytest.raises(hs.Error, match="no step lies in the baseline"):
        dataset.reduce("anomaly:time", baseline=slice("1961", "1990"))


@pytest.mark.parametrize("first", [10, 40_000])
def test_hours_in_single_precision_stay_in_their_hour(tmp_path, first):
    days = (first + np.arange(48) / 24).astype("f4")
    dataset = write(tmp_path / "a.nc", time=("time", days, DAYS), t=("time", np.arange(48.0), {}))
    assert_close(reduced(dataset, "max:hour"), np.arange(48.0))


def test_hours_in_single_precision_are_joined_across_epochs(tmp_path):
    for day in (1, 2):
        time = ("time", (np.arange(24) / 24).astype("f4"), {"units": f"days since 2000-01-0{day}"})
        write(tmp_path / f"{day}.nc", time=time, t=("time", np.arange(24.0) + 24 * (day - 1), {}))
    assert_close(reduced(hs.open_many(tmp_path / "*.nc"), "max:hour"), np.arange(48.0))


@pytest.mark.parametrize(("days", "bounds"), [([0, 1, 1], None), ([1, 2, 3], [[0, 1], [0, 2], [0, 3]])])
def test_steps_that_count_twice_are_announced(tmp_path, days, bounds):
    dataset = series(tmp_path / "a.nc", np.ones((3, 1, 1)), days, bounds=bounds)
    with pytest.warns(hs.Note, match="repeat or overlap"):
        dataset.reduce("sum:time")


def test_bounds_far_from_their_stamps_are_not_believed(tmp_path):
    days = np.arange(3)
    dataset = series(tmp_path / "a.nc", np.ones((3, 1, 1)), days + 366, bounds=np.stack([days, days + 1], 1))
    with pytest.warns(hs.Note, match="the stamps are used"):
        assert str(dataset.reduce("max:day")["time"].decoded[0]).startswith("2001-01-01")
