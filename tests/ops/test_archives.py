"""Archives that are more than one row of like files: members, variables, tiles and repeated steps."""

import pickle
import warnings
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import hyperslab as hs
from archive_files import MEMBERS, counting, ensemble, packed_days, piece
from cf_files import write

pytestmark = pytest.mark.filterwarnings("error::hyperslab.Note")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_members_variables_and_years_make_one_dataset(command, monkeypatch):
    values = ensemble()
    write("land.nc", land=("lat lon", counting()), lat=("lat", [10.0, 20]), lon=("lon", [0.0, 5, 10]))
    dataset = hs.open_many(["land.nc", "runs/{member}/*.nc"])
    assert dict(dataset.dims) == {"member": 3, "time": 6, "lat": 2, "lon": 3, "side": 2}
    assert dataset["member"][...].tolist() == MEMBERS
    assert (dataset["time_bnds"].dims, dataset["land"].dims) == (("time", "side"), ("lat", "lon"))
    assert_array_equal(dataset["time_bnds"][:, 1], np.arange(1, 7))
    assert_array_equal(dataset["pr"][::-2, [5, 0, 3], 1], values["pr"][::-2, [5, 0, 3], 1])
    assert_array_equal(dataset["tas"].sel(member="r10", lat=20, lon=5), values["tas"][2, :, 1, 1])
    assert_array_equal(xr.open_dataset(dataset, engine="hyperslab")["tas"], values["tas"])
    command("convert", "runs/{member}/*.nc", "all.nc", "--verify")
    command("diff", "runs/{member}/*.nc", "all.nc")
    assert_array_equal(xr.load_dataset("all.nc")["pr"].sel(member="r2"), values["pr"][1])

    saved = pickle.dumps(dataset["pr"])
    piece("runs/r0/pr_0.nc", "pr", [0])
    monkeypatch.chdir("/")
    assert_array_equal(pickle.loads(saved)[...], values["pr"])


def test_a_hole_is_named_and_blocks_only_the_reads_that_meet_it():
    values = ensemble()
    Path("runs/r2/pr_3.nc").unlink()
    dataset = hs.open_many("runs/{member}/*.nc")
    assert_array_equal(dataset["tas"][...], values["tas"])
    assert_array_equal(dataset["pr"][::2], values["pr"][::2])
    with pytest.raises(hs.Error, match=r'hole.*member "r2", time 2021-06-04'):
        dataset["pr"][...]


@pytest.mark.parametrize(
    ("pattern", "labels"),
    [
        ("d/{model}/t_{model}_{run}.nc", {"model": ["a", "b[1]"], "run": ["x_1", "y"]}),
        ("**/t_{model}_{run=?*}.nc", {"model": ["a", "b[1]"], "run": ["x_1", "y"]}),
        ("./d/a/*_a_{run}.nc", {"run": ["x_1", "y"]}),
    ],
)
def test_named_parts_take_as_little_as_they_can(pattern, labels):
    for model in ("a", "b[1]"):
        for run in ("x_1", "y"):
            piece(f"d/{model}/t_{model}_{run}.nc", "t", [0])
    dataset = hs.open_many(pattern)
    for one in (dataset, pickle.loads(pickle.dumps(dataset))):
        assert {name: one[name][...].tolist() for name in one["t"].dims[:-3]} == labels


def test_a_path_that_exists_is_no_pattern(command):
    for name in ("{a}.nc", "@b.nc", "c[1].nc"):
        piece(name, "t", [0])
        assert hs.open_many(name)["t"].shape == (1, 2, 3)
        hs.convert(name, "out.nc", overwrite=True)
        command("diff", name, "out.nc")


def test_patterns_that_cannot_be_meant_are_refused():
    piece("a" * 40 + ".nc", "t", [0])
    with pytest.raises(hs.Error, match=r"their own .time."):
        hs.open_many("{time}.nc")
    with pytest.raises(hs.Error, match="more than 100000 ways"):
        hs.open_many("".join(f"{{p{n}}}" for n in range(12)) + "{p0=.nc}")


def test_tiles_join_along_several_dimensions(command):
    values = np.arange(84.0).reshape(2, 6, 7)
    axes = {"time": [0, 1], "y": np.arange(6.0)[::-1], "x": np.arange(7.0) / 10}
    whole = xr.Dataset({"h": (tuple(axes), values), "area": (("y", "x"), values[0])}, axes)
    corners = [(t, y, x) for t in (1, 0) for y in (np.s_[4:], np.s_[:4]) for x in (np.s_[3:], np.s_[:3])]
    for number, (time, y, x) in enumerate(corners):
        tile = whole.isel(time=[time], y=y, x=x)
        tile.assign_coords(x=tile.x * (1 + 2e-16 * (number % 3))).to_netcdf(f"tile{number}.nc")
    command("convert", "tile*.nc", "all.zarr", "--along", "time,y,x", "--verify")
    xr.testing.assert_allclose(xr.open_zarr("all.zarr"), whole)
    Path("tile0.nc").unlink()
    with pytest.raises(hs.Error, match=r"hole.*time 1, y 1 to 0, x 0.3"):
        hs.open_many("tile*.nc", along=["time", "y", "x"])["h"][...]


@pytest.mark.parametrize(("rule", "expected"), [("first", [0, 6, 12, 106]), ("last", [0, 6, 100, 106])])
def test_repeats_choose_a_file(command, rule, expected):
    piece("a.nc", "t", [0, 1, 2], base=((), 1))
    piece("b.nc", "t", [2, 3], 100 + counting(2), base=((), 2))
    with pytest.raises(hs.Error, match="repeats"):
        hs.open_many("?.nc")
    assert hs.open_many(["b.nc", "a.nc"], repeats=rule)["t"][:, 0, 0].tolist() == expected
    assert xr.open_dataset("?.nc", engine="hyperslab", repeats=rule)["t"][:, 0, 0].values.tolist() == expected
    with pytest.raises(hs.Error, match=r"base .*exclude"):
        hs.convert("?.nc", "all.zarr", repeats=rule)
    command("convert", "a.nc", "b.nc", "all.zarr", "--repeats", rule, "--exclude", "base", "--verify")
    joined = xr.open_zarr("all.zarr")
    assert ("base" in joined, joined["t"][:, 0, 0].values.tolist()) == (False, expected)
    for name in ("grown.zarr", "grown.nc"):
        for source in ("a.nc", "b.nc", "b.nc"):
            hs.convert(source, name, append="time", repeats=rule, exclude="base", verify=True)
        xr.testing.assert_equal(xr.load_dataset(name), joined)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_is_read_as_people_save_it(encoding):
    piece("Zürich 1.nc", "t", [1], counting(2)[1:])
    piece("a0.nc", "t", [0])
    Path("files.txt").write_bytes(" Zürich 1.nc \r\n\r\na*.nc".encode(encoding))
    assert_array_equal(hs.open_many("@files.txt")["t"][...], counting(2))


def test_an_array_that_files_of_two_kinds_hold_must_be_the_same():
    piece("ta.nc", "ta", [0, 1], ps=("time", [1.0, 2]))
    piece("ua.nc", "ua", [0, 1], ps=("time", [1.0, 2]))
    assert hs.open_many("*.nc")["ps"][...].tolist() == [1, 2]
    piece("va.nc", "va", [0, 1], ps=("time", [1.0, 3]))
    with pytest.raises(hs.Error, match=r"ta\.nc and va\.nc both have it"):
        hs.open_many("*.nc")["ps"][...]


def test_each_group_is_placed_by_its_own_coordinate():
    for part, lengths in enumerate([(2, 1), (1, 3)]):
        with netCDF4.Dataset(f"{1 - part}.nc", "w") as file:
            for beam, length in zip("ab", lengths, strict=True):
                group = file.createGroup(beam)
                group.createDimension("time", length)
                for name in ("time", "h"):
                    group.createVariable(name, "f8", "time")[:] = 10 * part + np.arange(length)
                group["time"].units = "seconds since 2018-01-01"
    dataset = hs.open_many("*.nc")
    assert [dataset[beam]["h"][...].tolist() for beam in "ab"] == [[0, 1, 10], [0, 10, 11, 12]]
    assert dataset["b"].dims["time"] == 4


@pytest.mark.parametrize(
    ("dtype", "shift", "agrees"), [("f8", 1e-9, True), ("f8", 1e-3, False), ("f4", 1, False)]
)
def test_grids_agree_within_rounding_and_never_by_a_cell(dtype, shift, agrees):
    for day in range(2):
        x = (5e6 + np.arange(3) + day * shift).astype(dtype)
        write(f"{day}.nc", unlimited=["time"], time=("time", [day]), x=("x", x), v=("time x", [[1, 2, 3]]))
    if agrees:
        assert hs.open_many("*.nc")["v"][1, 2] == 3
    else:
        with pytest.raises(hs.Error, match="grids differ: x"):
            hs.open_many("*.nc")["v"][...]


def test_a_scalar_blocks_if_it_is_a_level_and_is_announced_otherwise():
    for day in range(2):
        scalars = {
            "height": ("", 2.0 + day, {"positive": "up"}),
            "start": ("", day, {"units": "days since 2000-1-1"}),
        }
        arrays = {
            name: ("time", [day], {"coordinates": scalar}) for name, scalar in zip("ab", scalars, strict=True)
        }
        write(f"{day}.nc", unlimited=["time"], time=("time", [day]), **scalars, **arrays)
    with pytest.raises(hs.Error, match="height"):
        hs.open_many("*.nc")["a"][...]
    with pytest.warns(hs.Note, match="start"):
        assert hs.open_many("*.nc")["b"][...].tolist() == [0, 1]
    assert hs.open_many("*.nc", exclude=["height"])["a"][...].tolist() == [0, 1]


def test_a_level_that_all_members_share_stays_a_scalar():
    for member in MEMBERS:
        piece(f"{member}.nc", "t", [0], height=((), 2.0, {"positive": "up"}), seed=((), len(member)))
    dataset = hs.open_many("{member}.nc")
    assert (dataset["height"].dims, dataset["seed"][...].tolist()) == ((), [2, 2, 3])


def test_forecasts_that_start_together_join_along_their_steps():
    for day, hours in [(0, 6), (0, 0), (1, 0), (1, 6)]:
        step = ((), hours, {"standard_name": "forecast_period", "units": "hours"})
        piece(f"{day}_f{hours}.nc", "t", [day], counting(1) + 10 * day + hours, step=step)
    hs.index("*.nc", "all.index")
    for dataset in (hs.open_many("*.nc"), hs.open("all.index")):
        assert dataset["t"].dims[:2] == ("step", "time")
        assert dataset["t"][:, :, 0, 0].tolist() == [[0, 10], [6, 16]]


def test_atomic_time_joins_only_itself():
    for number, calendar in enumerate(("tai", "tai", "utc")):
        time = ("time", [0], {"units": f"seconds since 2020-01-0{number + 1}", "calendar": calendar})
        write(f"{number}.nc", unlimited=["time"], time=time)
    assert hs.open_many("[01].nc")["time"].attrs["calendar"] == "tai"
    with pytest.raises(hs.Error, match="tai"):
        hs.open_many("*.nc")


def test_xarray_reads_files_that_differ_in_packing_and_time_units():
    values = packed_days(3)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        dataset = xr.open_dataset(sorted(Path().glob("*.nc")), engine="hyperslab")
    assert_allclose(pickle.loads(pickle.dumps(dataset))["t"], values, atol=0.01)
    assert dataset["time"].dt.day.values.tolist() == [1, 2, 3]
    assert dataset["time"].encoding["units"].startswith("seconds")


def test_a_file_that_was_corrected_is_never_misread():
    for day in range(3):
        piece(f"{day}.nc", "t", [day])
    array = hs.open_many("*.nc")["t"]
    assert array[:, 0, 1].tolist() == [1, 1, 1]
    with hs.open("1.nc", "r+") as file:
        file["t"][...] = np.random.default_rng(0).random((1, 2, 3))
    with pytest.raises(hs.Error, match=r"1\.nc.*changed"):
        array[:, 0, 1]


def test_named_parts_on_s3_and_over_http(s3, web, tmp_path):
    for member in MEMBERS:
        piece(s3.folder / member / "t.nc", "t", [0])
        piece(tmp_path / "served" / member / "t.nc", "t", [0])
    on_s3 = hs.open_many(f"{s3.url}/{{member}}/*.nc", storage=s3.storage)
    listed = hs.open_many([f"{web.url}/{{member={member}}}/t.nc" for member in MEMBERS])
    for dataset in (on_s3, pickle.loads(pickle.dumps(listed))):
        assert dataset["member"][...].tolist() == MEMBERS
        assert_array_equal(dataset["t"][:, 0], [counting()] * 3)


def test_hidden_folders_are_passed_over_unless_they_are_named():
    piece("runs/a.nc", "t", [0])
    piece("runs/.checkpoints/a.nc", "t", [0, 1])
    assert [len(hs.open_many(glob)["t"]) for glob in ("runs/**/*.nc", "runs/.checkpoints/*.nc")] == [1, 2]
