"""`hyperslab edit`, judged by xarray and netCDF4."""

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr


def test_changes_are_made_in_their_order(command, weather, tmp_path):
    before = xr.load_dataset(tmp_path / "weather.nc", engine="netcdf4")
    changes = "--rename t=old --set old:units=C --rename old=tas --rename tas:long_name=note --delete :title"
    done = command("edit", "weather.nc", *changes.split(), "--rename-dimension", "lat=y", "--rename", "lat=y")
    expected = before.rename(t="tas", lat="y")
    expected.attrs, expected["tas"].attrs = {}, {"units": "C", "note": "Temperature"}
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "weather.nc", engine="netcdf4"), expected)
    assert done.stderr == ""


def test_values_take_their_types(command, weather, tmp_path):
    typed = {
        "scale_factor": ("1", np.float64(1)),
        "units": ("1", "1"),
        "_FillValue": ("-1", np.int16(-1)),
        "valid_range": ("-5, 5", np.array([-5, 5], "i2")),
        "count": ("7", np.int32(7)),
        "large": (str(2**62 + 1), np.int64(2**62 + 1)),
        "level": ("2.5e2", np.float64(250)),
        "station": ("007", "007"),
        "hash": ("12e4567", "12e4567"),
        "serial": ("1" * 24, "1" * 24),
        "formula": ("a=b:c", "a=b:c"),
    }
    flags = [f"--set=t:{name}={text}" for name, (text, _) in typed.items()]
    command("edit", "weather.nc", *flags, "--set-text", ":version=2.0")
    with netCDF4.Dataset(tmp_path / "weather.nc") as file:
        assert file.version == "2.0"
        assert {name: repr(file["t"].getncattr(name)) for name in typed} == {
            name: repr(value) for name, (_, value) in typed.items()
        }


def test_texts_and_references_keep_their_stored_types(command, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.attrs.update(fixed=np.bytes_("double"), listed=["a"], r=file.create_group("g").ref)
    command("edit", "a.h5", "--set=:fixed=single!", "--set=:listed=b", "--rename=:r=:group")
    with h5py.File(tmp_path / "a.h5") as file:
        assert (repr(file.attrs["fixed"]), file.attrs["listed"].tolist()) == ("np.bytes_(b'single!')", ["b"])
        assert file[file.attrs["group"]].name == "/g" and "r" not in file.attrs


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("--delete=absent", "no array or group"),
        ("--delete=t", "no array or group"),
        ("--delete=u:absent", "no attribute"),
        ("--rename=u=lon", "exists already"),
        ("--rename=u=/u/v", "into itself"),
        ("--rename=u=-", "cannot be a name"),
        ("--rename-dimension=lon=time", "exists already"),
        ("--delete=lat", "in use by /u"),
        ("--set=u:_FillValue=1e9", "does not fit"),
        ("--set=u:add_offset=warm", "takes numbers"),
        ("--set=title=x", "names no attribute"),
    ],
)
def test_one_bad_change_stops_them_all(command, weather, tmp_path, last, cause):
    before = (tmp_path / "weather.nc").read_bytes()
    assert cause in command("edit", "weather.nc", "--rename=t=u", "--delete=lat", last, status=1).stderr
    assert (tmp_path / "weather.nc").read_bytes() == before


@pytest.mark.parametrize(
    ("model", "last", "cause"),
    [
        ("NETCDF4", "--rename=g/v=v", "cannot be seen"),
        ("NETCDF4", "--rename=g=x", "a dimension has the name"),
        ("NETCDF4", "--rename=t:units=NAME", "keeps this name"),
        ("NETCDF4", "--rename=t:units=_FillValue", "cannot become int16"),
        ("NETCDF4_CLASSIC", "--rename=t=g/t", "no groups"),
        ("NETCDF3_CLASSIC", "--set=:count=5000000000", "needs CDF-5"),
        ("NETCDF3_CLASSIC", "--set-text=t:_FillValue=none", "cannot become int16"),
    ],
)
def test_what_only_the_format_knows_stops_them_too(command, tmp_path, model, last, cause):
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format=model) as file:
        file.createVariable("t", "i2", file.createDimension("x", 3)).units = "K"
        if model == "NETCDF4":
            group = file.createGroup("g")
            group.createVariable("v", "f4", group.createDimension("y", 2))
    before = (tmp_path / "a.nc").read_bytes()
    assert cause in command("edit", "a.nc", "--set=:title=" + "long" * 3000, last, status=1).stderr
    assert (tmp_path / "a.nc").read_bytes() == before


def test_each_change_sees_what_links_lead_to_by_then(command, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["g/v"], file["soft"] = 1, h5py.SoftLink("/g")
    before = (tmp_path / "a.h5").read_bytes()
    command("edit", "a.h5", "--delete=g", "--delete=soft/v", status=1)
    assert (tmp_path / "a.h5").read_bytes() == before
    command("edit", "a.h5", "--rename=g/v=g/w", "--set=soft/w:n=1")
    with h5py.File(tmp_path / "a.h5") as file:
        assert file["g/w"].attrs["n"] == 1


@pytest.mark.parametrize("last", ["--rename=u=.zattrs", "--delete=x", "--delete=t"])
def test_one_bad_change_leaves_a_store_untouched(command, tmp_path, last):
    xr.Dataset({"t": ("x", [1.0])}).to_zarr(tmp_path / "a.zarr", zarr_format=2)
    before = sorted(tmp_path.rglob("*"))
    command("edit", "a.zarr", "--rename=t=u", last, status=1)
    assert sorted(tmp_path.rglob("*")) == before


def test_names_that_are_left_behind_are_told_of(command, weather):
    told = command("edit", "weather.nc", "--set=t:coordinates=lat lon", "--rename=lat=y").stderr
    assert "rename the dimension too" in told and '"coordinates" still names "lat"' in told


def test_info_shows_links_references_and_sources(command, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        layout = h5py.VirtualLayout((4,), "i4")
        layout[:] = h5py.VirtualSource("part.h5", "frames", (4,))
        file.create_virtual_dataset("all", layout)
        file["r"] = np.array([file.ref], h5py.ref_dtype)
        file["soft"], file["outside"] = h5py.SoftLink("/all"), h5py.ExternalLink("data.h5", "/x")
        file.attrs.update({f"note{n}": n for n in range(20)})
    tree = command("info", "a.h5").stdout
    assert all(words in tree for words in ("from part.h5:frames", "reference", "soft -> /all", "data.h5:/x"))
    assert tree.index("soft") < tree.index("note0")
