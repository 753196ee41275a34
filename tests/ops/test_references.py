"""kerchunk references: ours as zarr-python and xarray read them, and kerchunk's as we read them."""

import json
import shutil
import subprocess

import fsspec
import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from kerchunk.hdf import SingleHdf5ToZarr
from kerchunk.netCDF3 import NetCDF3ToZarr
from pyhdf.SD import SD, SDC

import hyperslab as hs
from zarr_files import assert_same, quiet, ramp

pytestmark = quiet
formats = pytest.mark.parametrize("file_format", ["NETCDF3_CLASSIC", "NETCDF4"])


def saved(document, path):
    path.write_text(json.dumps(document))
    return path


def through_zarr(document):
    files = fsspec.filesystem("reference", fo=document, asynchronous=True, skip_instance_cache=True)
    return zarr.open_group(zarr.storage.FsspecStore(files, read_only=True, path=""), mode="r", zarr_format=2)


def write_netcdf(path, file_format):
    with netCDF4.Dataset(path, "w", format=file_format) as file:
        file.title = "°C"
        file.createDimension("time", None)
        file.createDimension("x", 5)
        file.createVariable("time", "f8", ("time",)).units = "days since 2000-01-01"
        file["time"][:] = [0, 1, 2]
        file.createVariable("t", "i2", ("time", "x"), "zlib", fill_value=-9).scale_factor = 0.5
        file["t"][:2] = ramp((2, 5))
        file.createVariable("zeros", "i4", ("x",))[:] = [0, 1, 0, 2, 0]
        file.createVariable("scalar", "f4")[...] = 7
    return path


@formats
def test_xarray_decodes_our_references_as_it_does_the_file(tmp_path, command, file_format):
    source = write_netcdf(tmp_path / "a b.nc", file_format)
    command("references", source.name, "-o", "a.json")
    assert json.loads((tmp_path / "a.json").read_text()) == hs.references(source)
    expected = xr.load_dataset(source, engine="netcdf4")
    xr.testing.assert_identical(xr.load_dataset(str(tmp_path / "a.json"), engine="kerchunk"), expected)
    dataset = hs.open(tmp_path / "a.json")
    assert dataset.format == "references"
    np.testing.assert_array_equal(dataset["t"].decoded[...], expected["t"])
    command("references", source.name, "-o", source.name, status=1)


@formats
def test_we_read_kerchunks_references(tmp_path, file_format):
    source = write_netcdf(tmp_path / "a.nc", file_format)
    scan = SingleHdf5ToZarr if file_format == "NETCDF4" else NetCDF3ToZarr
    document = scan(str(source), inline_threshold=10).translate()
    dataset = hs.open(saved(document, tmp_path / "a.json"))
    for name, array in through_zarr(document).arrays():
        assert_same(dataset[name][...], array[...])
    assert dataset["t"].dims == ("time", "x")


def test_hdf5_layouts(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=512) as file:
        values = ramp((9, 7), ">f4")
        file["g/plain"], file["long"] = values, ramp((2048, 1024))
        file["texts"], file["records"] = ["a", "é"], ramp((3,), [("a", ">i2"), ("b", "<f8")])
        file.create_dataset("empty", (0, 3), "i4")
        file.create_dataset("unwritten", (4,), "i4", fillvalue=5)
        file.create_dataset("lzf", data=values, compression="lzf")
        filters = {"shuffle": True, "compression": "gzip", "chunks": (4, 4)}
        file.create_dataset("checked", data=values, fletcher32=True, **filters)
        file.create_dataset("sparse", (9, 7), "i2", fillvalue=99, **filters)[:4, :4] = 99, 1, 2, 0
        file["sparse"].id.write_direct_chunk((4, 0), ramp((4, 4), "i2").tobytes(), filter_mask=3)
    document = hs.references(tmp_path / "a.h5")
    assert [document["refs"][key][2] for key in ("g/plain/0.0", "long/1.0")] == [9 * 7 * 4, 4 << 20]
    group, dataset = through_zarr(document), hs.open(saved(document, tmp_path / "a.json"))
    with h5py.File(tmp_path / "a.h5") as file:
        assert len(list(dataset.walk())) == len(file)
        for array in dataset.walk():
            expected = (file["texts"].asstr() if array.path == "/texts" else file[array.path])[...]
            assert group[array.path][...].tolist() == expected.tolist()
            assert_same(array[...], expected)


def test_hdf4_packing_is_restated(tmp_path):
    file = SD(str(tmp_path / "a.hdf"), SDC.WRITE | SDC.CREATE)
    for name in ("plain", "packed"):
        array = file.create(name, SDC.INT16, (3, 4))
        if name == "packed":
            array.setcompress(SDC.COMP_DEFLATE, 4)
        array.setcal(0.5, 0, 10, 0, SDC.INT16)
        array[:] = ramp((3, 4), "i2")
    file.end()
    document = hs.references(tmp_path / "a.hdf")
    opened = xr.load_dataset(document, engine="kerchunk")
    for name in ("plain", "packed"):
        assert document["refs"][f"{name}/0.0"][0] == str(tmp_path / "a.hdf")
        np.testing.assert_array_equal(opened[name], 0.5 * (ramp((3, 4)) - 10))


@pytest.mark.parametrize("coding", [[], ["-t", "*:GZIP 4"], ["-t", "*:RLE"]], ids=str)
def test_hdf4_chunks(tmp_path, coding):
    file = SD(str(tmp_path / "plain.hdf"), SDC.WRITE | SDC.CREATE)
    file.create("v", SDC.INT32, (9, 7))[:] = ramp((9, 7))
    file.end()
    subprocess.run(
        ["hrepack", "-i", "plain.hdf", "-o", "a.hdf", "-m", "1", "-c", "*:4x3", *coding],
        cwd=tmp_path,
        check=True,
    )
    document = hs.references(tmp_path / "a.hdf")
    assert isinstance(document["refs"].get("v/2.2"), list) == ("*:RLE" not in coding)
    assert through_zarr(document)["v"][...].tolist() == ramp((9, 7)).tolist()


def test_what_cannot_be_expressed_is_named(tmp_path, command):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("large", (2000, 1000), "f8", compression="lzf")
        file.create_dataset("ragged", (2,), h5py.vlen_dtype("i4"))
        file["kept"] = [1]
        file["kept"].attrs["z"] = 1j
    with pytest.warns(UserWarning, match="left out") as caught:
        document = hs.references(tmp_path / "a.h5")
    assert {key.split("/")[0] for key in document["refs"]} == {".zgroup", ".zattrs", "kept"}
    for messages in (
        "\n".join(str(warning.message) for warning in caught),
        command("references", "a.h5").stderr,
    ):
        assert all(part in messages for part in ('/kept: attribute "z"', "/large", "lzf", "/ragged"))


def test_references_to_a_url_need_trust_and_hold_no_secret(tmp_path, web):
    write_netcdf(web.folder / "a.nc", "NETCDF4")
    with pytest.raises(hs.Error, match="query"):
        hs.references(f"{web.url}/a.nc?signature=1")
    path = saved(hs.references(f"{web.url}/a.nc"), tmp_path / "a.json")
    with pytest.raises(PermissionError, match="trust"):
        hs.open(path)["zeros"][...]
    shutil.copy(path, web.folder)
    for dataset in (hs.open(path, trust=web.url), hs.open(f"{web.url}/a.json")):
        assert dataset["zeros"][...].tolist() == [0, 1, 0, 2, 0]


ARRAY = {"zarr_format": 2, "shape": [10], "chunks": [2], "dtype": "|u1", "fill_value": 9, "order": "C"}


def test_each_kind_of_reference(tmp_path):
    (tmp_path / "long").write_bytes(bytes(range(8)))
    (tmp_path / "short").write_bytes(b"\7\7")
    chunks = {"0": ["{{d}}/long", 4, 2], "1": ["short"], "2": "ab", "3": "base64:AQI="}
    refs = {".zarray": ARRAY} | chunks
    flat = refs | {"0": [f"file://{tmp_path}/long", 4, 2]}
    for document in ({"version": 1, "templates": {"d": str(tmp_path)}, "refs": refs}, flat):
        array = hs.open(saved(document, tmp_path / "a.json"))["/"]
        assert array[...].tolist() == [4, 5, 7, 7, 97, 98, 1, 2, 9, 9]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({".zarray": ARRAY, "0": ["gone", 0, 2]}, "chunk 0: .*gone"),
        ({".zarray": ARRAY, "0": ["a.json", 9999, 2]}, "cut off"),
        ({".zarray": ARRAY, "0": ["../outside", 0, 2]}, "trust"),
        ({".zarray": ARRAY, "0": ["a.json", -1, 2]}, "malformed"),
        ({"version": 1, "refs": {}, "gen": [{}]}, "gen"),
        ({"version": 2, "refs": {}}, "version 2"),
        ({"type": "Feature"}, "no kerchunk references"),
    ],
)
def test_a_bad_reference_is_an_error_and_never_fill(tmp_path, document, cause):
    with pytest.raises(hs.Error, match=cause):
        hs.open(saved(document, tmp_path / "a.json"))["/"][...]


def test_a_files_text_cannot_steer_the_terminal(tmp_path, command):
    text = "\x1b[2J\x9b2J\u202e"
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_group(text).attrs["note"] = text
    shown = command("references", "a.h5").stdout
    assert shown.isascii() and "\x1b" not in shown
    assert json.loads(json.loads(shown)["refs"][f"{text}/.zattrs"]) == {"note": text}


@pytest.mark.parametrize(("folder", "spelled"), [("run#1?", "run#1?"), ("a%20b", "a%20b"), ("a b", "a%20b")])
def test_a_file_url_is_taken_literally_if_that_finds_a_file(tmp_path, folder, spelled):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "d.bin").write_bytes(b"\1\2")
    array = {"zarr_format": 2, "shape": [2], "chunks": [2], "dtype": "|u1", "fill_value": None, "order": "C"}
    array |= {"filters": None, "compressor": None}
    refs = {".zarray": json.dumps(array), "0": [f"file://{tmp_path}/{spelled}/d.bin", 0, 2]}
    (tmp_path / "r.json").write_text(json.dumps(refs))
    assert list(hs.open(tmp_path / "r.json")["/"][...]) == [1, 2]
