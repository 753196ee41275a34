"""Vdata, Vgroups, names and annotations."""

import struct
import zlib

import numpy as np
import pyhdf.V
import pyhdf.VS  # noqa: F401
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from pyhdf.HDF import HC, HDF
from pyhdf.SD import SD, SDC

import hyperslab as hs
from hdf4_files import (
    COMPRESSED,
    LINKED,
    RECORDS,
    SPECIAL,
    VDATA,
    VGROUP,
    assemble,
    call,
    linked,
    sample,
    vdata_header,
    vgroup,
)
from hdf4_streams import check_long_stream

RECORD = np.dtype([("id", "i2"), ("name", "S5"), ("place", "f8", (3,)), ("flag", "u1")])
FIELDS = [("id", HC.INT16, 1), ("name", HC.CHAR8, 5), ("place", HC.FLOAT64, 3), ("flag", HC.UINT8, 1)]


def records(count):
    table = np.zeros(count, RECORD)
    table["id"], table["place"], table["flag"] = sample(count), sample((count, 3), "f8"), sample(count, "u1")
    table["name"] = [f"n{n}" for n in range(count)]
    return table


def rows(table):
    return [[int(row[0]), row[1].decode(), row[2].tolist(), int(row[3])] for row in table]


def check(path, expected):
    array = hs.open(path)["t"]
    for key in (..., np.s_[3:11], np.s_[::-3], [5, 1, 5]):
        assert_array_equal(array[key], expected[key], strict=True)
    return array


def test_a_table_that_grew_with_its_attributes(tmp_path):
    expected, file = records(700), HDF(str(tmp_path / "a.hdf"), HC.WRITE | HC.CREATE)
    tables = file.vstart()
    table = tables.create("t", FIELDS)
    table.write(rows(expected[:10]))
    table.attr("source").set(HC.CHAR8, "buoy")
    table.field("place").attr("limits").set(HC.INT32, [1, 2])
    table.write(rows(expected[10:]))
    table.detach()
    tables.end()
    file.close()
    attributes = check(tmp_path / "a.hdf", expected).attrs
    assert (attributes["source"], attributes["place.limits"].tolist()) == ("buoy", [1, 2])
    assert list(hs.open(tmp_path / "a.hdf")) == ["t"]


@pytest.mark.parametrize("by_field", [False, True])
@pytest.mark.parametrize("storage", ["plain", "linked", "compressed", "compressed and linked"])
def test_every_storage_in_either_interlace(tmp_path, by_field, storage):
    expected = records(40)
    stored = expected.astype(RECORD.newbyteorder(">"))
    data = b"".join(stored[name].tobytes() for name in RECORD.names) if by_field else stored.tobytes()
    elements, key = {(VDATA, 2): vdata_header("t", stored, by_field)}, (RECORDS, 2)
    if "compressed" in storage:
        elements[RECORDS | SPECIAL, 2] = struct.pack(">HHIHHHH", 3, 0, len(data), 9, 0, 4, 6)
        key, data = (COMPRESSED, 9), zlib.compress(data)
    elements |= linked(*key, data) if "linked" in storage else {key: data}
    path = assemble(tmp_path / "a.hdf", elements)
    assert HDF(str(path)).vstart().attach("t")[:] == rows(expected)
    check(path, expected)


def test_a_long_stream_of_fields_is_read_in_few_passes(tmp_path):
    table = np.zeros(800, [(name, "i2", (200,)) for name in "abcd"])
    for seed, name in enumerate("abcd"):
        table[name] = sample((800, 200), seed=seed)
    data = b"".join(table[name].astype(">i2").tobytes() for name in "abcd")
    elements = {
        (VDATA, 2): vdata_header("v", table, by_field=True),
        (RECORDS | SPECIAL, 2): struct.pack(">HHIHHHH", 3, 0, len(data), 9, 0, 4, 6),
        (COMPRESSED, 9): zlib.compress(data),
    }
    check_long_stream(assemble(tmp_path / "a.hdf", elements), table)


def test_linked_blocks_that_loop(tmp_path):
    stored = records(40)
    elements = {(VDATA, 2): vdata_header("t", stored)} | linked(RECORDS, 2, stored.tobytes())
    elements[LINKED, 30003] = struct.pack(">H", 30000) + elements[LINKED, 30003][2:]
    with pytest.raises(hs.Error, match=r"/t: .*loop"):
        hs.open(assemble(tmp_path / "a.hdf", elements))["t"][...]


def test_missing_records_are_an_error(tmp_path):
    with pytest.raises(hs.Error, match="records are missing"):
        hs.open(assemble(tmp_path / "a.hdf", {(VDATA, 2): vdata_header("t", records(3))}))["t"][...]


def test_groups_and_names(tmp_path):
    path, references = str(tmp_path / "a.hdf"), []
    file = SD(path, SDC.WRITE | SDC.CREATE)
    for number, name in enumerate(["m/s", "twin", "twin", "twin", "deep", "shared", "both", "both"]):
        array = file.create(name, SDC.INT32, 1)
        array[:] = [number]
        references.append(array.ref())
    file.end()
    file = HDF(path, HC.WRITE)
    groups = file.vgstart()
    outer, inner, other = (groups.create(name) for name in ("outer", "inner", "other"))
    outer.insert(inner)
    outer.attr("title").set(HC.CHAR8, "a group")
    for group, number in ((inner, 4), (inner, 5), (other, 5), (inner, 6), (other, 7)):
        group.add(HC.DFTAG_NDG, references[number])
    for group in (outer, inner, other):
        group.detach()
    groups.end()
    file.close()

    dataset = hs.open(path)
    assert list(dataset) == ["m_s", "twin", "twin~2", "twin~3", "outer", "other"]
    assert [dataset[name][0] for name in ("m_s", "twin", "twin~2", "twin~3", "other/both")] == [0, 1, 2, 3, 7]
    assert sorted(array[0] for array in dataset.walk()) == list(range(8))
    assert (dataset["deep"].path, dataset["shared"][0]) == ("/outer/inner/deep", 5)
    assert dataset["outer"]["both"][0] == 6
    assert dict(dataset["outer"].attrs) == {"title": "a group"}
    with pytest.raises(KeyError, match="other/both or outer/inner/both"):
        dataset["both"]


def test_a_ring_of_groups_is_within_reach(tmp_path):
    stored = records(2)
    elements = {
        (VGROUP, 1): vgroup("a", [(VGROUP, 2)]),
        (VGROUP, 2): vgroup("b", [(VGROUP, 1), (VGROUP, 2), (VDATA, 3)]),
        (VDATA, 3): vdata_header("t", stored),
        (RECORDS, 3): stored.tobytes(),
    }
    dataset = hs.open(assemble(tmp_path / "a.hdf", elements))
    assert [array.path for array in dataset.walk()] == ["/a/b/t"]
    assert dataset["a/b/a/b/b/t"].shape == dataset["t"].shape == (2,)
    assert xr.open_datatree(tmp_path / "a.hdf", engine="hyperslab").groups == ("/", "/a", "/a/b")


def test_annotations_are_numbered_as_the_library_numbers_them(tmp_path):
    path = tmp_path / "a.hdf"
    call("DFSDclear")
    call("DFSDsetNT", 22)
    call("DFSDadddata", path, 1, [3], sample(3))
    file = call("Hopen", path, HC.WRITE, 0)
    notes = call("ANstart", file)
    for kind, text in ((0, "first"), (0, "second"), (1, "long\nstory"), (2, "title"), (3, "about")):
        note = call("ANcreate", notes, 720, 2, kind) if kind < 2 else call("ANcreatef", notes, kind)
        call("ANwriteann", note, text, len(text))
        call("ANendaccess", note)
    call("ANend", notes)
    call("Hclose", file)
    dataset, expected = hs.open(path), SD(str(path)).select("Data-Set-2").attributes()
    assert dict(dataset["Data-Set-2"].attrs) == expected and len(expected) == 3
    assert dict(dataset.attrs) == {"anno_label-1": "title", "remarks-1": "about"}
