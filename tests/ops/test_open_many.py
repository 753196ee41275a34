"""Many files as one dataset, against what the reference libraries wrote."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import hyperslab as hs
from cf_files import LAT, LON, grid, ramp, write

FIELD = 250 + ramp(6, len(LAT), len(LON)) / 100
DAYS = np.arange("2021-06-01", "2021-06-07", dtype="M8[D]")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def days(path, steps, file_format="NETCDF3_64BIT_DATA", **changes):
    variables = grid() | {
        "time": ("time", np.array(steps, "f8"), {"units": "days since 2021-06-01"}),
        "t": ("time lat lon", FIELD[steps], {"units": "K"}),
    }
    variables = {name: variable for name, variable in (variables | changes).items() if variable}
    return write(path, file_format, ["time"], **variables)


def test_files_are_ordered_by_time_and_read_in_every_way():
    for name, steps in (("a.nc", [4, 5]), ("b.nc", [0, 1, 2]), ("c.nc", []), ("d[1].nc", [3])):
        days(name, steps)
    write("._a.nc")
    for sources in ("*.nc", ["d[1].nc", "[a-c].nc"]):
        dataset = hs.open_many(sources)
        array = dataset["t"]
        assert (dataset.dims["time"], array.shape, array.attrs["units"]) == (6, FIELD.shape, "K")
        assert sorted(found.path for found in dataset.walk()) == ["/lat", "/lon", "/t", "/time"]
        for key in (..., np.s_[::-2, 3], np.s_[2:4, ::5, -1], [5, 0, 3, 0], 3, np.s_[:0]):
            assert_array_equal(array[key], FIELD[key], strict=True)
        assert_array_equal(array.vindex[[5, 0, 3], [1, 2, 3], 4], FIELD[[5, 0, 3], [1, 2, 3], 4])
        assert_array_equal(dataset["time"].decoded[...], DAYS)
        assert_array_equal(dataset["lat"][...], LAT)
    dataset.close()
    with pytest.raises(hs.Error, match="closed"):
        array[0]


def test_each_file_is_decoded_by_its_own_rules():
    for day, file_format in enumerate(["NETCDF3_CLASSIC", "NETCDF4"] * 3):
        offset, fill = FIELD[day].mean(), np.int16(-32_000 - day)
        stored = np.round((FIELD[[day]] - offset) / 0.001).astype("i2")
        stored[0, 0, 0] = fill
        time = ("time", [0.0], {"units": f"hours since {DAYS[day]}", "bounds": "time_bnds"})
        packed = ("time lat lon", stored, {"scale_factor": 0.001, "add_offset": offset, "_FillValue": fill})
        days(f"{9 - day}.nc", [day], file_format, time=time, t=packed, time_bnds=("time nv", [[0.0, 24.0]]))
    dataset, expected = hs.open_many("*.nc"), xr.open_mfdataset("*.nc", engine="netcdf4", data_vars="minimal")
    for name in ("time", "time_bnds"):
        assert_array_equal(dataset[name].decoded[...], expected[name])
    assert_allclose(dataset["t"].decoded[...], expected["t"])
    assert_allclose(dataset["t"].sel(time="2021-06-03", lat=40, lon=-100), FIELD[2, 5, 26], atol=0.001)
    assert "add_offset" not in dataset["t"].attrs
    for name in ("t", "time"):
        with pytest.raises(hs.Error, match=r"9\.nc and 8\.nc.*decoded"):
            dataset[name][0]


def test_bounds_keep_their_units_where_only_their_time_differs():
    for day, dtype in enumerate(["i4", "f8"]):
        time = ("time", np.array([730_121 + day], dtype), {"units": "days since 1-1-1", "bounds": "edges"})
        days(f"{day}.nc", [day], time=time, edges=("time nv", [[730_121.0 + day, 730_122.0 + day]]))
    edges = hs.open_many("*.nc")["edges"].decoded[:, 0]
    assert_array_equal(edges, np.array(["2000-01-01", "2000-01-02"], "M8[D]"))


def test_formats_mix():
    days("a.nc", [0, 1])
    days("b.nc", [2, 3], "NETCDF4", **grid(LAT.astype("f4"), LON.astype("i4")))
    for version in (2, 3):
        part = xr.load_dataset(days("scratch", [version + 2]), engine="netcdf4")
        part.to_zarr(f"v{version}.zarr", zarr_format=version)
    dataset = hs.open_many(["*.zarr", "*.nc"])
    assert_array_equal(dataset["t"][...], FIELD)
    assert_array_equal(dataset["t"].sel(time=slice("2021-06-02", None), lon=0), FIELD[1:, :, 0])


def test_a_scalar_time_becomes_a_dimension():
    for day in range(3):
        time = ("", float(day), {"units": "days since 2021-06-01"})
        write(f"{5 - day}.nc", **grid(), time=time, t=("lat lon", FIELD[day], {"coordinates": "time"}))
    dataset = hs.open_many("*.nc")
    assert (dataset["t"].dims, dataset["lat"].dims) == (("time", "lat", "lon"), ("lat",))
    assert_array_equal(dataset["t"][...], FIELD[:3])
    assert_array_equal(dataset["t"].sel(time="2021-06-02", lat=0), FIELD[1, 9])


def test_along_an_inner_descending_axis():
    for name, rows in (("a.nc", np.s_[10:]), ("b.nc", np.s_[:10])):
        days(name, [0, 1], **grid(LAT[rows]), t=("time lat lon", FIELD[:2, rows]))
    assert_array_equal(hs.open_many("*.nc", along="lat")["t"][...], FIELD[:2])


def test_without_a_coordinate_names_count_and_lists_keep_their_order():
    for number in (1, 2, 10):
        write(f"part{number}.nc", unlimited=["row"], v=("row", [number]))
    assert hs.open_many("part*.nc")["v"][...].tolist() == [1, 2, 10]
    assert hs.open_many(["part2.nc", "part10.nc", "part1.nc"])["v"][...].tolist() == [2, 10, 1]


@pytest.mark.parametrize(
    ("steps", "changes", "cause"),
    [
        ([2], {}, "2021-06-03T00:00:00 is in both"),
        ([1], {}, "overlap"),
        ([3], grid(LAT[::-1]), "grids differ: lat"),
        ([3], grid(lon=LON + 0.01), "grids differ: lon"),
        ([3], {"t": ("time lat x", FIELD[:1, :, :5])}, "grids differ"),
        ([3], {"t": ("time lat x", FIELD[:1])}, "axis"),
        ([3], {"t": ("time lat lon", FIELD[:1], {"units": "degC"})}, "degC"),
        ([3], {"time": ("time", [3.0], {"units": "days since 2021-06-01", "calendar": "noleap"})}, "noleap"),
    ],
)
def test_files_that_do_not_fit_together_are_named(steps, changes, cause):
    days("a.nc", [0, 2])
    days("b.nc", steps, **changes)
    with pytest.raises(hs.Error, match=cause) as raised:
        hs.open_many("*.nc")["t"].decoded[...]
    assert "a.nc" in str(raised.value) and "b.nc" in str(raised.value)


def test_an_array_that_differs_or_is_absent_fails_alone():
    days("a.nc", [0], mask=("lat", LAT), height=("", 2.0))
    days("b.nc", [1], mask=("lat", -LAT), height=("", 2.0), late=("time", [7.0]))
    dataset = hs.open_many("*.nc")
    assert (dataset["height"][...], dataset["late"][1], "late" in list(dataset)) == (2, 7, True)
    with pytest.raises(hs.Error, match=r"mask has no dimension.*a\.nc and b\.nc"):
        dataset["mask"][...]
    with pytest.raises(hs.Error, match=r"a\.nc: this file lacks"):
        dataset["late"][...]


def test_mistakes_name_their_cause(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"\*\.nc: no file matches"):
        hs.open_many("*.nc")
    with pytest.raises(ValueError, match="empty"):
        hs.open_many([])
    for name in ("a.nc", "b.nc"):
        write(name, v=("x", [1]))
    with pytest.raises(ValueError, match="along"):
        hs.open_many("*.nc")
    with pytest.raises(KeyError, match=r"tiem.*x"):
        hs.open_many("*.nc", along="tiem")
    (tmp_path / "c.nc").write_text("<html>")
    with pytest.raises(hs.Error, match=r"c\.nc"):
        hs.open_many("*.nc", along="x")


def test_a_pickle_keeps_the_files_that_matched(monkeypatch):
    days("a.nc", [1])
    days("b.nc", [2])
    saved = pickle.dumps(hs.open_many("*.nc")["t"])
    days("c.nc", [0])
    monkeypatch.chdir("/")
    assert_array_equal(pickle.loads(saved)[...], FIELD[1:3])


@pytest.mark.parametrize("file_format", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_more_files_than_descriptors(tmp_path, file_format):
    template = write(
        tmp_path / "template", file_format, time=("time", [1234.5]), v=("time", [1234.5])
    ).read_bytes()
    number = np.dtype(">f8" if file_format == "NETCDF3_CLASSIC" else "<f8")
    for step in range(1000):
        content = template.replace(np.array(1234.5, number).tobytes(), np.array(step, number).tobytes())
        (tmp_path / f"{step}.nc").write_bytes(content)
    script = """
import resource, hyperslab, xarray, glob
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
assert hyperslab.open_many("*.nc")["v"][...].tolist() == list(range(1000))
parts = [xarray.open_dataset(f"{step}.nc", engine="hyperslab") for step in range(300)]
assert [part["v"].values[0] for part in parts] == list(range(300))
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_glob_on_s3(s3):
    for day in range(6):
        (s3.folder / str(day % 2)).mkdir(exist_ok=True)
        days(s3.folder / f"{day % 2}/t_{day}.nc", [day], ("NETCDF3_CLASSIC", "NETCDF4")[day % 2])
    array = hs.open_many(f"{s3.url}/*/t_?.nc", storage=s3.storage)["t"]
    assert_array_equal(array.sel(lat=40, lon=-100), FIELD[:, 5, 26])
    assert s3.storage["secret_access_key"].encode() not in pickle.dumps(array)


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_pickle_takes_no_name_for_a_glob(s3, tmp_path, monkeypatch, is_remote):
    folder, place = (s3.folder, s3.url) if is_remote else (tmp_path, tmp_path)
    days(folder / "a[1].nc", [0])
    days(folder / "b1.nc", [5])
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    saved = pickle.dumps(hs.open_many(f"{place}/a*.nc")["t"])
    (folder / "b1.nc").rename(folder / "a1.nc")
    assert_array_equal(pickle.loads(saved)[...], FIELD[:1])
    if not is_remote:
        (folder / "a[1].nc").unlink()
        with pytest.raises(FileNotFoundError):
            pickle.loads(saved)[...]
