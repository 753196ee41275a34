"""What convert writes, as the reference libraries read it."""

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from pyhdf.SD import SD, SDC

import hyperslab as hs
from convert_files import LAT, LON, TARGETS, field, load, maps, weather


@pytest.fixture
def source(tmp_path):
    return weather(tmp_path / "in.nc", zlib=True, chunksizes=(2, 7, 12))


@pytest.mark.parametrize("second", TARGETS)
@pytest.mark.parametrize("first", TARGETS)
def test_values_attributes_and_packing_survive_any_two_formats(tmp_path, source, first, second):
    hs.convert(source, tmp_path / "a", first, verify=True)
    hs.convert(tmp_path / "a", tmp_path / "b", second, verify=True)
    expected, found = load(source), load(tmp_path / "b")
    xr.testing.assert_allclose(expected, found, rtol=1e-6)
    assert found.attrs == expected.attrs
    assert {name: found[name].attrs for name in found.variables} == {
        name: expected[name].attrs for name in expected.variables
    }
    assert found["t"].encoding["dtype"] == "i2"


def test_groups_and_unlimited_dimensions_survive(tmp_path):
    with netCDF4.Dataset(tmp_path / "in.nc", "w") as file:
        file.createDimension("time", None)
        file.createDimension("unused", 5)
        file.createGroup("empty").note = "nothing here"
        inner = file.createGroup("a/b")
        inner.createDimension("x", 3)
        inner.createVariable("v", "u8", ("time", "x"))[:2] = [[1, 2, 3], [4, 5, 2**63]]
        inner.createVariable("names", str, ("x",))[:] = np.array(["", "Zürich", "c"], object)
    hs.convert(tmp_path / "in.nc", tmp_path / "out.nc", verify=True)
    with netCDF4.Dataset(tmp_path / "out.nc") as file:
        assert file.dimensions["time"].isunlimited() and len(file.dimensions["unused"]) == 5
        assert file["empty"].note == "nothing here"
        assert list(file["a/b"].dimensions) == ["x"]
        assert file["a/b/v"][:].tolist() == [[1, 2, 3], [4, 5, 2**63]]
        assert file["a/b/names"][:].tolist() == ["", "Zürich", "c"]


def test_hdf5_keeps_its_types_and_its_links(tmp_path):
    ragged = np.array([np.arange(3, dtype="i2"), np.arange(1, dtype="i2")], h5py.vlen_dtype("i2"))
    arrays = {"records": np.array([(1, b"ab")], "i4,S5"), "a/ragged": ragged, "flags": np.array([True])}
    with h5py.File(tmp_path / "in.h5", "w") as file:
        for name, values in arrays.items():
            file.create_dataset(name, data=values, maxshape=(None,))
        file["alias"] = h5py.SoftLink("/flags")
    hs.convert(tmp_path / "in.h5", tmp_path / "out.h5", verify=True)
    with h5py.File(tmp_path / "out.h5") as file:
        assert file.get("alias", getlink=True).path == "/flags"
        for name, values in arrays.items():
            assert (file[name].dtype, file[name].maxshape) == (values.dtype, (None,))
            assert [item.tolist() for item in file[name][:]] == [item.tolist() for item in values]


@pytest.mark.parametrize("target", TARGETS)
def test_a_cut_brings_its_coordinates_bounds_and_mapping(tmp_path, source, target):
    cut = {"isel": {"time": slice(None, None, -2)}, "bbox": (-25, -10, 15, 10)}
    hs.convert(source, tmp_path / "out", target, arrays=["t"], verify=True, **cut)
    expected = load(source).drop_vars("height").sel(lat=slice(10, -10), lon=[340, 350, 0, 10])
    expected["lon"] = expected["lon"].copy(data=np.float32([-20, -10, 0, 10]))
    xr.testing.assert_allclose(expected.isel(cut["isel"]), load(tmp_path / "out"), rtol=1e-6)


def test_the_command_cuts_by_coordinate_and_keeps_the_axis(tmp_path, source, command):
    command("convert", source, "out.nc", "-v", "t", "--sel", "time=2021-06-02..2021-06-03", "--isel", "lat=4")
    expected = load(source).drop_vars("height").isel(time=[1, 2], lat=[4])
    xr.testing.assert_identical(expected, load(tmp_path / "out.nc"))


@pytest.mark.parametrize("target", TARGETS)
def test_files_with_different_packing_are_joined_by_their_values(tmp_path, target):
    for day in range(4):
        weather(tmp_path / f"{9 - day}.nc", [day], offset=275.0 + 3 * day, format="NETCDF3_CLASSIC")
    hs.convert(str(tmp_path / "*.nc"), tmp_path / "out", target, verify=True)
    expected, found = field(range(4)), load(tmp_path / "out")
    expected[:, 1, 2] = np.nan
    np.testing.assert_allclose(found["t"], expected, atol=1e-3)
    assert (found["time"] == np.arange("2021-06-01", "2021-06-05", dtype="M8[D]")).all()


def test_hdf4_packing_is_restated(tmp_path):
    file = SD(str(tmp_path / "in.hdf"), SDC.WRITE | SDC.CREATE)
    array = file.create("t", SDC.INT16, (3,))
    array.setcal(500.0, 0, 100, 0, SDC.FLOAT32)
    array.setfillvalue(-1)
    array[:] = np.array([-1, 100, 600], "i2")
    file.end()
    with pytest.raises(hs.Error, match="divide"):
        hs.convert(tmp_path / "in.hdf", tmp_path / "out.nc")
    for rule, expected in {"hdf4": 250_000, "divide": 1}.items():
        hs.convert(tmp_path / "in.hdf", tmp_path / "out.nc", packing=rule, overwrite=True)
        np.testing.assert_allclose(load(tmp_path / "out.nc")["t"], [np.nan, 0, expected], atol=1e-9)


def test_a_fill_value_that_marks_nothing_does_not_start_to(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_dataset("v", (3,), "i4", fillvalue=7)[0] = 0
    for target in TARGETS:
        hs.convert(tmp_path / "in.h5", tmp_path / target, target)
        assert load(tmp_path / target)["v"].values.tolist() == [0, 7, 7]


def test_every_array_that_the_target_cannot_hold_is_named(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["fine"], file["records"], file["waves"] = [1], np.zeros(2, "i4,f4"), [1j]
    with pytest.raises(hs.Error, match=r"/records.*/waves"):
        hs.convert(tmp_path / "in.h5", tmp_path / "out.nc", "netcdf3")
    assert [path.name for path in tmp_path.iterdir()] == ["in.h5"]


def test_what_changes_form_is_named(tmp_path):
    group = zarr.open_group(tmp_path / "in.zarr", mode="w", attributes={"history": {"by": ["me"]}})
    arrays = {
        "flag": np.array([True, False]),
        "half": np.array([0.5, 3], "f2"),
        "when": np.array(["2021-06-01", "NaT"], "M8[D]"),
    }
    for name, values in arrays.items():
        group.create_array(name, data=values, dimension_names=["x"])
    with pytest.warns(UserWarning) as caught:
        hs.convert(tmp_path / "in.zarr", tmp_path / "out.nc", "netcdf3", verify=True)
    said = " ".join(str(warning.message) for warning in caught)
    assert all(name in said for name in [*arrays, "history"])
    found = load(tmp_path / "out.nc")
    assert found.attrs["history"].replace(" ", "").replace("\n", "") == '{"by":["me"]}'
    for name, values in arrays.items():
        np.testing.assert_array_equal(found[name].values, values)


@pytest.mark.parametrize("memory", ["1MB", "5MB", "1GB"])
@pytest.mark.parametrize("target", ["out.zarr", "out.nc"])
def test_rechunking_gives_the_same_values_under_any_budget(tmp_path, target, memory):
    values = maps(tmp_path / "in.nc")
    options = {"chunks": {"time": -1, "y": 24, "x": 20}, "max_memory": memory, "isel": {"y": slice(3, None)}}
    hs.convert(tmp_path / "in.nc", tmp_path / target, verify=True, **options)
    found = load(tmp_path / target)["v"]
    np.testing.assert_array_equal(found, values[:, 3:])
    assert found.encoding["preferred_chunks"] == {"time": 48, "y": 24, "x": 20}
    assert {path.name for path in tmp_path.iterdir()} == {"in.nc", target}


def test_too_small_a_budget_says_what_would_do(tmp_path):
    maps(tmp_path / "in.nc", 2)
    with pytest.raises(hs.Error, match=r"/v: .* takes \d+kB") as caught:
        hs.convert(tmp_path / "in.nc", tmp_path / "out.zarr", max_memory="10kB")
    needed = next(word for word in str(caught.value).split() if word.endswith("kB"))
    hs.convert(tmp_path / "in.nc", tmp_path / "out.zarr", max_memory=needed)


@pytest.mark.parametrize(
    "more", [{"compression": "zstd:19"}, {"chunks": {"y": 1, "x": 1}, "shards": {"y": -1, "x": -1}}], ids=str
)
def test_the_budget_counts_the_tables_of_codecs_and_shards(tmp_path, more):
    with hs.create(tmp_path / "in.nc") as file:
        file.create_array("v", (250, 250), "f4", dims=("y", "x"), chunks=(250, 250))[...] = 1
    hs.convert(tmp_path / "in.nc", tmp_path / "plain.zarr", compression="deflate", max_memory="3MB")
    with pytest.warns(hs.Note, match=r"/v: .* takes up to \d+kB beyond"):
        hs.convert(tmp_path / "in.nc", tmp_path / "out.zarr", max_memory="3MB", **more)


def test_a_large_compressor_that_passes_the_budget_is_refused(tmp_path):
    with hs.create(tmp_path / "in.nc") as file:
        file.create_array("v", (1000, 1000), "f4", dims=("y", "x"), chunks=(1000, 1000))[...] = 1
    hs.convert(tmp_path / "in.nc", tmp_path / "plain.zarr", compression="zstd:3", max_memory="32MB")
    with pytest.raises(hs.Error, match=r"/v: .* takes"):
        hs.convert(tmp_path / "in.nc", tmp_path / "out.zarr", compression="zstd:19", max_memory="32MB")


def test_a_large_shard_index_that_passes_the_budget_is_refused(tmp_path):
    with hs.create(tmp_path / "in.nc") as file:
        file.create_array("v", (1000, 1000), "u1", dims=("y", "x"), chunks=(1000, 1000))[...] = 1
    hs.convert(tmp_path / "in.nc", tmp_path / "plain.zarr", compression="deflate", max_memory="12MB")
    layout = {"chunks": {"y": 1, "x": 1}, "shards": {"y": -1, "x": -1}}
    with pytest.raises(hs.Error, match=r"/v: .* takes"):
        hs.convert(tmp_path / "in.nc", tmp_path / "out.zarr", max_memory="12MB", **layout)


def test_the_budget_counts_long_texts(tmp_path):
    texts = np.array(["x" * 5000] * 400, object)
    with hs.create(tmp_path / "in.nc") as file:
        file.create_array("s", texts.shape, str, dims="n", chunks=10)[...] = texts
    with pytest.warns(hs.Note, match="about 5000 bytes each"):
        hs.convert(tmp_path / "in.nc", tmp_path / "out.nc", chunks={"n": 400}, max_memory="1MB")
    assert hs.open(tmp_path / "out.nc")["s"][...].tolist() == texts.tolist()


def test_chunks_shards_and_compression_are_as_asked(tmp_path, source, command):
    flags = ["--chunks", "time=-1,lat=4", "--shards", "lat=8,lon=-1", "--compression", "zstd:5"]
    command("convert", source, "out.zarr", *flags, "--verify")
    array = zarr.open_array(tmp_path / "out.zarr/t")
    assert (array.chunks, array.shards) == ((6, 4, 12), (6, 8, len(LON)))
    assert array.compressors[0].level == 5
    assert zarr.open_array(tmp_path / "out.zarr/lat").chunks == (len(LAT),)
    assert "latitude" in command("convert", source, "x.zarr", "--chunks", "latitude=4", status=1).stderr


def stored_chunks(path):
    with h5py.File(path) as file:
        chunks = file["t"].id
        places = [chunks.get_chunk_info(n).chunk_offset for n in range(chunks.get_num_chunks())]
        return [chunks.read_direct_chunk(place)[1] for place in sorted(places)]


def test_chunks_that_match_are_copied_as_stored(tmp_path):
    """zlib wrote these bytes, and our own compressor would write others."""
    days = [weather(tmp_path / f"{day}.nc", [day], zlib=True, chunksizes=(1, 8, 36)) for day in range(3)]
    hs.convert(days, tmp_path / "out.nc", verify=True)
    assert stored_chunks(tmp_path / "out.nc") == [chunk for day in days for chunk in stored_chunks(day)]
    hs.convert(days[0], tmp_path / "cut.nc", isel={"lat": slice(8, 18)}, verify=True)
    xr.testing.assert_identical(load(days[0]).isel(lat=slice(8, 18)), load(tmp_path / "cut.nc"))


@pytest.mark.parametrize("shards", [None, (4,)])
@pytest.mark.parametrize("target", ["zarr2", "zarr3"])
def test_chunks_that_were_never_written_keep_their_values(tmp_path, target, shards):
    group = zarr.open_group(tmp_path / "in.zarr", mode="w")
    group.create_array("v", shape=(9,), dtype="i4", chunks=(2,), shards=shards, fill_value=5)[2:4] = 1
    hs.convert(tmp_path / "in.zarr", tmp_path / "out", target)
    assert zarr.open_array(tmp_path / "out/v")[:].tolist() == [5, 5, 1, 1, 5, 5, 5, 5, 5]
