"""Saved joins: CF aggregations against cfdm, and references against kerchunk."""

import os
import shutil
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import hyperslab as hs
from archive_files import MEMBERS, counting, ensemble, packed_day, packed_days, piece
from cf_files import write

pytestmark = pytest.mark.filterwarnings("error::hyperslab.Note")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def cfdm():
    return pytest.importorskip("cfdm")


def field_of(cfdm, path, name):
    return next(field for field in cfdm.read(path) if field.nc_get_variable() == name)


def spoil(path):
    """Makes a file unreadable, and leaves its size and date."""
    before = os.stat(path)
    Path(path).write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_cfdm_reads_an_index_of_packed_files(cfdm, command):
    values = packed_days(3)
    command("index", "t_*.nc", "-o", "all.nc")
    command("diff", "t_*.nc", "all.nc")
    field = field_of(cfdm, "all.nc", "t")
    assert_allclose(field.data.array.filled(np.nan), values, atol=0.01)
    assert [date.day for date in field.construct("ncvar%time").data.datetime_array] == [1, 2, 3]
    assert_allclose(xr.open_dataset("all.nc", engine="hyperslab")["t"], values, atol=0.01)


def test_an_ensemble_is_indexed_and_moved(cfdm):
    os.mkdir("old")
    os.chdir("old")
    values = ensemble()
    hs.index("runs/{member}/*.nc", "all.nc")
    os.chdir("..")
    shutil.move("old", "new")
    dataset = hs.open("new/all.nc")
    assert sorted(dataset) == ["lat", "lon", "member", "pr", "tas", "time", "time_bnds"]
    assert sorted(dataset.dims) == ["lat", "lon", "member", "side", "time"]
    assert (dataset["member"][...].tolist(), dataset["pr"].chunks) == (MEMBERS, (1, 1, 2, 3))
    assert_array_equal(dataset["pr"][::-1, 2:5], values["pr"][::-1, 2:5])
    # CF lets a fragment omit an axis of length one, but cfdm 1.13.3 then fails to read its values.
    assert field_of(cfdm, "new/all.nc", "tas").data.shape == values["tas"].shape


def test_what_cfdm_writes_is_read(cfdm):
    values = packed_days(1)
    cfdm.write(cfdm.read("t_0.nc", cfa_write="field"), "theirs.nc", cfa="field")
    assert_allclose(hs.open("theirs.nc")["t"].decoded[...], values, atol=0.01)


def aggregation(sizes, features, length=3, **variables):
    attributes = {
        "aggregated_dimensions": "time x",
        "aggregated_data": features,
        "_FillValue": -9.0,
        "units": "K",
    }
    write("all.nc", "NETCDF4", v=("", 0.0, attributes), map=("j i", sizes, {"_FillValue": -1}), **variables)
    with netCDF4.Dataset("all.nc", "a") as file:
        file.Conventions = "CF-1.13"
        file.createDimension("time", length)
        file.createDimension("x", 2)
    return hs.open("all.nc")["v"]


def in_files(sizes=((1, 2), (2, -1)), uris=(["a%20b.nc"], ["c.nc"]), **options):
    features = "uris: uris  identifiers: names map: map"
    return aggregation(sizes, features, uris=("f g", uris), names=("f g", [["p"], ["q"]]), **options)


def test_fragments_come_in_their_canonical_form():
    write("a b.nc", p=("x", np.array([4, 7], "i2"), {"scale_factor": 0.5, "_FillValue": 7}))
    write("c.nc", q=("time x", [[1, 2], [3, 4]], {"units": "kelvin"}))
    assert in_files()[...].tolist() == [[2, -9], [1, 2], [3, 4]]
    write("c.nc", q=("time x", [[1, 2], [3, 4]], {"units": "degC"}))
    with pytest.raises(hs.Error, match=r"c\.nc.*degC"):
        in_files()[...]
    write("c.nc", q=("x time", [[1, 2], [3, 4]]))
    with pytest.raises(hs.Error, match=r"c\.nc.*axes"):
        in_files()[...]


def test_unique_values_fill_their_fragments():
    array = aggregation([[1, 2], [2, -1]], "map: map unique_values: u", u=("f g", [[5.0], [-9]]))
    assert_array_equal(array.decoded[:, 0], [5, np.nan, np.nan])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"length": 4}, "span 3"),
        ({"sizes": [[1, 1, 1], [2, -1, -1]]}, "shape"),
        ({"sizes": [[1, 2]]}, "map has the shape"),
        ({"uris": [[""], ["c.nc"]]}, "no URI"),
        ({"uris": [["../a.nc"], ["c.nc"]]}, "trust"),
        ({"sizes": np.ones((2, 2**20 + 1), "i1")}, "more than 1048576"),
    ],
)
def test_an_altered_index_is_an_error(changes, cause):
    with pytest.raises(hs.Error, match=cause):
        in_files(**changes)[0]


def test_a_read_opens_only_its_files_and_checks_them():
    values = packed_days(4)
    hs.index("*.nc", "all.nc")
    os.remove("t_1.nc")
    shutil.copy("t_3.nc", "t_2.nc")
    array = hs.open("all.nc")["t"]
    assert_allclose(array[::3], values[::3], atol=0.01)
    with pytest.raises(FileNotFoundError, match=r"t_1\.nc"):
        array[1]
    with pytest.raises(hs.Error, match=r"t_2\.nc.*time is not as the index has it"):
        array[2]


def test_indexing_again_reads_only_new_and_changed_files():
    values = np.concatenate([packed_days(4), counting(1)])
    hs.index("*.nc", "all.nc")
    kept = Path("t_2.nc").read_bytes()
    spoil("t_2.nc")
    os.remove("t_0.nc")
    values[1] += 1
    for day in (1, 4):
        packed_day(day, values[[day]])
    for _ in range(2):
        hs.index("*.nc", "all.nc")
    Path("t_2.nc").write_bytes(kept)
    dataset = xr.open_dataset("all.nc", engine="hyperslab")
    assert_allclose(dataset["t"], values[1:], atol=0.01)
    assert dataset["time_bnds"][:, 1].dt.day.values.tolist() == [3, 4, 5, 6]


def test_a_new_member_is_added_without_reading_the_others():
    values = ensemble()
    shutil.move("runs/r1", "r1")
    hs.index("runs/{member}/*.nc", "all.nc")
    spoil("runs/r10/tas_0.nc")
    shutil.move("r1", "runs/r1")
    hs.index("runs/{member}/*.nc", "all.nc")
    assert_array_equal(hs.open("all.nc")["pr"][...], values["pr"])


def test_files_on_s3_are_indexed_with_a_word_on_trust(s3):
    for day in range(2):
        piece(s3.folder / f"{day}.nc", "t", [day], counting(2)[[day]])
    for _ in range(2):
        with pytest.warns(hs.Note, match="trust"):
            hs.index(f"{s3.url}/*.nc", "all.nc", storage=s3.storage)
    assert_array_equal(hs.open("all.nc", storage=s3.storage, trust=s3.url)["t"][...], counting(2))


def test_files_that_count_in_part_are_indexed_with_a_note():
    piece("a.nc", "t", [0, 1, 2])
    piece("b.nc", "t", [2, 3], 100 + counting(2))
    with pytest.warns(hs.Note, match="only in part"):
        hs.index("?.nc", "all.nc", repeats="last")
    assert hs.open("all.nc")["t"][:, 0, 0].tolist() == [0, 6, 100, 106]


def test_no_index_is_made_of_a_hole_or_over_data():
    ensemble()
    with pytest.raises(FileExistsError, match="no index"):
        hs.index("runs/r1/*.nc", "runs/r1/pr_0.nc")
    os.remove("runs/r2/pr_3.nc")
    with pytest.raises(hs.Error, match="r2"):
        hs.index("runs/{member}/*.nc", "all.nc")
    assert not os.path.exists("all.nc")


def test_references_to_many_files_are_ranges_of_them():
    values = ensemble()
    references = hs.references("runs/{member}/*.nc")
    assert references["refs"]["pr/1.3.0.0"][0].endswith("r2/pr_3.nc")
    dataset = xr.open_dataset(references, engine="kerchunk")
    assert_array_equal(dataset["pr"].sel(member="r10"), values["pr"][2])


@pytest.mark.parametrize("options", [{}, {"engine": "scipy", "encoding": {}}])
def test_references_follow_repeats_and_differing_time_units(options):
    piece("a.nc", "t", [0, 1, 2], **options)
    piece("b.nc", "t", [0, 1], 100 + counting(2), origin=3, **options)
    references = hs.references("?.nc", repeats="first")
    assert references["refs"]["t/3.0.0"][0].endswith("b.nc")
    dataset = xr.open_dataset(references, engine="kerchunk")
    assert dataset["t"][:, 0, 0].values.tolist() == [0, 6, 12, 106]
    assert dataset["time"].dt.day.values.tolist() == [1, 2, 3, 4]


def test_references_that_cannot_be_exact_are_refused():
    packed_days(2)
    with pytest.raises(hs.Error, match=r"`index`.*packing"):
        hs.references("*.nc")
    for part in range(2):
        dataset = xr.Dataset(
            {"v": (("time", "x"), np.zeros((3, 100_000)))}, {"time": 3 * part + np.arange(3)}
        )
        dataset.to_netcdf(f"{part}.nc4", encoding={"v": {"chunksizes": (2, 100_000), "zlib": True}})
    with pytest.raises(hs.Error, match=r"`index`.*inside a chunk"):
        hs.references("*.nc4")
