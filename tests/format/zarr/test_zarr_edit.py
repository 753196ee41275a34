"""Deleting, moving, renaming and shrinking in Zarr, and its layouts of keys. zarr-python is the judge."""

import json

import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_array_equal

import hyperslab as hs
from zarr_files import edit, quiet, ramp, snapshot, store

pytestmark = quiet


def tree():
    root = xr.Dataset({"t": (("time", "x"), ramp((5, 4), "f8")), "q": ("x", ramp((4,)))}, {"x": ramp((4,))})
    return xr.DataTree.from_dict({"/": root, "/g/h": xr.Dataset({"u": ("x", -ramp((4,)))})})


def rearrange(file):
    stale = file["q"]
    del file["q"]
    file.create_array("q", (4,), "i4", dims="x")[...] = 9
    with pytest.raises(hs.Error, match="deleted"):
        stale[...]
    file.rename_dimension("x", "station")
    file.move("x", "station")
    file.move("g/h", "k/h")
    del file["g"]
    file["t"].resize((3, 4), shrink=True)


def assert_rearranged(path):
    root = tree().to_dataset().isel(time=slice(3)).assign(q=("x", np.full(4, 9))).rename(x="station")
    expected = xr.DataTree.from_dict({"/": root, "/k/h": xr.Dataset({"u": ("station", -ramp((4,)))})})
    for consolidated in (True, False):
        with xr.open_datatree(path, engine="zarr", consolidated=consolidated) as found:
            xr.testing.assert_equal(found, expected)
    assert not list(path.rglob(".hyperslab-*"))


@pytest.mark.parametrize("version", [2, 3])
def test_a_store_that_xarray_wrote(tmp_path, version):
    tree().to_zarr(tmp_path, zarr_format=version)
    with hs.open(tmp_path, "r+") as file:
        rearrange(file)
        assert_rearranged(tmp_path)


@pytest.mark.parametrize("version", [2, 3])
def test_a_store_on_s3(s3, version):
    tree().to_zarr(s3.folder / "a.zarr", zarr_format=version)
    with hs.open(f"{s3.url}/a.zarr", "r+", storage=s3.storage) as file:
        rearrange(file)
    for folder in sorted((s3.folder / "a.zarr").rglob("*/"), reverse=True):
        if not any(folder.iterdir()):
            folder.rmdir()
    assert_rearranged(s3.folder / "a.zarr")


@pytest.mark.parametrize("file_format", ["zarr2", "zarr3"])
@pytest.mark.parametrize("flushes", [False, True])
def test_a_store_that_is_still_new(tmp_path, file_format, flushes):
    with hs.create(tmp_path / "a", file_format) as file:
        for node in tree().subtree:
            for name, variable in node.to_dataset(inherit=False).variables.items():
                path = f"{node.path.rstrip('/')}/{name}"
                file.create_array(path, variable.shape, variable.dtype, dims=variable.dims)[...] = variable
        if flushes:
            file.flush()
        rearrange(file)
        file["t"].resize((4, 4))
        assert not file["t"][3].any()
        file["t"].resize((3, 4), shrink=True)
    assert_rearranged(tmp_path / "a")


@pytest.mark.parametrize("layout", [{"version": 2}, {"shards": (4, 4)}])
def test_what_is_cut_off_is_gone_for_zarr_python_too(tmp_path, layout):
    store(tmp_path, ramp((9, 8)), chunks=(2, 2), fill_value=0, **layout)
    with hs.open(tmp_path, "r+") as file:
        file["v"].resize((3, 5), shrink=True)
    theirs = zarr.open_array(tmp_path / "v")
    theirs.resize((9, 8))
    assert_array_equal(theirs[...], np.pad(ramp((9, 8))[:3, :5], ((0, 6), (0, 3))))


def test_a_refusal_leaves_the_store_untouched(tmp_path):
    tree().to_zarr(tmp_path)
    before = snapshot(tmp_path)
    with hs.open(tmp_path, "r+") as file:
        for old, new in [("g", "g/h/i"), ("t", "q"), ("absent", "a"), ("t", "zarr.json")]:
            with pytest.raises(hs.Error):
                file.move(old, new)
        with pytest.raises(hs.Error, match="exists"):
            file.rename_dimension("x", "time")
    assert snapshot(tmp_path) == before


def test_copies_that_a_killed_move_withdrew_are_put_back(tmp_path):
    tree().to_zarr(tmp_path, zarr_format=2)
    (tmp_path / ".zmetadata").unlink()
    (tmp_path / ".hyperslab-withdrawn").write_text('[""]')
    hs.open(tmp_path, "r+").close()
    assert "g/h/u/.zarray" in json.loads((tmp_path / ".zmetadata").read_text())["metadata"]


@pytest.mark.parametrize(
    ("file_format", "separator", "key"),
    [("zarr2", "/", "1/0"), ("zarr2", None, "1.0"), ("zarr3", ".", "c.1.0")],
)
def test_a_root_that_is_an_array_with_its_separator(tmp_path, file_format, separator, key):
    with hs.create(tmp_path / "a", file_format) as file:
        file.attrs["early"] = 1
        file.create_array("/", (4, 3), "i4", chunks=(2, 3), separator=separator)[...] = ramp((4, 3))
        assert file["/"].separator == (separator or ".")
        with pytest.raises(hs.Error, match="one array"):
            file.create_group("g")
    theirs = zarr.open_array(tmp_path / "a")
    assert_array_equal(theirs[...], ramp((4, 3)))
    assert ((tmp_path / "a" / key).exists(), theirs.attrs["early"]) == (True, 1)


def test_only_zarr_has_a_separator_or_an_array_as_its_root(tmp_path):
    with hs.create(tmp_path / "a.h5") as file:
        with pytest.raises(hs.Error, match="only Zarr"):
            file.create_array("v", (1,), "i4", separator="/")
        with pytest.raises(hs.Error, match="needs a name"):
            file.create_array("/", (1,), "i4")


def test_a_fill_value_in_a_list(tmp_path):
    store(tmp_path, np.array([1, 2, 0, 0], "i4"), version=2, chunks=(2,), fill_value=0)
    edit(tmp_path / "v/.zarray", fill_value=[-32767])
    assert hs.open(tmp_path)["v"][...].tolist() == [1, 2, -32767, -32767]


def test_a_group_with_an_unknown_extension_is_refused(tmp_path):
    store(tmp_path, ramp((2,)))
    edit(tmp_path / "zarr.json", foo={"must_understand": False})
    assert list(hs.open(tmp_path)) == ["v"]
    edit(tmp_path / "zarr.json", foo={"name": "foo"})
    with pytest.raises(hs.Error, match='extension "foo"'):
        hs.open(tmp_path)


@pytest.mark.parametrize(("mode", "expected"), [("wrap", [-1, 5]), ("clamp", [127, 5])])
def test_cast_value_out_of_range_and_the_registered_packbits(tmp_path, mode, expected):
    store(tmp_path, np.array([255, 5], "u1"), compressors=None)
    cast = {"name": "cast_value", "configuration": {"data_type": "uint8", "out_of_range": mode}}
    edit(tmp_path / "v/zarr.json", data_type="int8", codecs=[cast, {"name": "bytes"}])
    assert hs.open(tmp_path)["v"][...].tolist() == expected
    edit(tmp_path / "v/zarr.json", data_type="bool", fill_value=False, codecs=[{"name": "packbits"}])
    with pytest.raises(hs.Error, match='"packbits" is not supported'):
        hs.open(tmp_path)["v"][...]
