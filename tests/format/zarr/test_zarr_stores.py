"""Finding Zarr's nodes in directories, zip files and URLs, and what that costs."""

import json
import shutil
import zipfile

import numpy as np
import pytest
import zarr

import hyperslab as hs
from http_server import Reply, Rounds
from zarr_files import assert_same, edit, quiet, ramp, store

pytestmark = quiet
versions = pytest.mark.parametrize("version", [2, 3])
PATHS = ["/a b/c/é", "/a b/w", "/v"]


def tree(path, version):
    store(path, ramp((5, 4)), version=version, chunks=(2, 3))
    for name in PATHS[:2]:
        zarr.open_group(path, mode="r+").create_array(name, data=ramp((3,)))


def paths(source):
    return [array.path for array in hs.open(source).walk()]


@versions
def test_parents_need_no_metadata(tmp_path, version):
    tree(tmp_path, version)
    for folder in ("", "a b", "a b/c"):
        (tmp_path / folder / (".zgroup" if version == 2 else "zarr.json")).unlink()
    (tmp_path / "stray/empty").mkdir(parents=True)
    dataset = hs.open(tmp_path)
    assert (dataset.format, list(dataset), paths(tmp_path)) == (f"zarr{version}", ["a b", "v"], PATHS)
    assert_same(dataset["a b/c/é"][...], ramp((3,)))
    assert "../v" not in dataset["a b"]
    with pytest.raises(hs.Error, match="not a Zarr store"):
        hs.open(tmp_path / "stray")


@versions
def test_own_metadata_wins_over_a_stale_copy(web, version):
    tree(web.folder / "s", version)
    with pytest.raises(hs.Error, match="cannot be listed"):
        paths(f"{web.url}/s")
    assert_same(hs.open(f"{web.url}/s")["a b/c/é"][...], ramp((3,)))
    zarr.consolidate_metadata(web.folder / "s")
    zarr.open_array(web.folder / "s/v", mode="r+").append(ramp((2, 4)))
    shutil.rmtree(web.folder / "s/a b/w")
    for source in (web.folder / "s", f"{web.url}/s", f"{web.url}/s/"):
        assert paths(source) == ["/a b/c/é", "/v"]
        assert_same(hs.open(source)["v"][5:], ramp((2, 4)))


@versions
def test_a_server_may_show_a_page_for_the_folder(web, version):
    tree(web.folder / "s", version)
    web.alter = lambda request, reply: Reply(200, b"<html>Index</html>") if request.path == "/s" else reply
    assert_same(hs.open(f"{web.url}/s")["v"][...], ramp((5, 4)))


def test_only_a_missing_chunk_is_fill(web):
    tree(web.folder / "s.zarr", 3)
    (web.folder / "s.zarr/v/c/0/0").unlink()
    web.alter = lambda request, reply: Reply(403) if request.path.endswith("c/2/0") else reply
    array = hs.open(f"{web.url}/s.zarr")["v"]
    assert array[0, 0] == 0
    with pytest.raises(PermissionError, match="v/c/2/0"):
        array[...]
    with pytest.raises(FileNotFoundError):
        hs.open(f"{web.url}/other.zarr")


@pytest.mark.parametrize("location", ["start", "end"])
def test_a_small_read_of_a_shard_fetches_its_index_once_and_the_chunks_it_needs(web, location):
    values, shards = ramp((256, 512)), {"shape": (256, 256), "index_location": location}
    store(
        web.folder / "s.zarr", values, chunks=(32, 32), shards=shards, compressors=zarr.codecs.Crc32cCodec()
    )
    web.alter = rounds = Rounds()
    array = hs.open(f"{web.url}/s.zarr")["v"]
    assert len(rounds.sizes) == 2
    chunk, index = 32 * 32 * 4 + 4, 64 * 16 + 4
    # zarr-python stores inner chunks in Morton order, so these four are neighbours.
    assert_same(array[10:50, 10:50], values[10:50, 10:50])
    assert rounds.sizes[2:] == [[index], [4 * chunk]]
    assert_same(array[200, 200], values[200, 200])
    assert rounds.sizes[4:] == [[chunk]]


@versions
def test_a_listing_opens_all_members_at_once(web, version):
    group = zarr.open_group(web.folder / "s.zarr", mode="w", zarr_format=version)
    for n in range(8):
        group.create_array(f"v{n}", shape=(1,), dtype="u1")
    zarr.consolidate_metadata(web.folder / "s.zarr")
    web.alter = rounds = Rounds()
    assert len(paths(f"{web.url}/s.zarr")) == 8
    assert len(rounds.sizes) <= 3


def zipped(folder, target, method, prefix=""):
    with zipfile.ZipFile(target, "w", method) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, prefix + str(file.relative_to(folder)))
    return target


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
@pytest.mark.parametrize("layout", [{"version": 2}, {"shards": (4, 6)}, {"compressors": None}], ids=str)
def test_zip_files(tmp_path, web, layout, method):
    values = ramp((9, 7))
    store(tmp_path / "s", values, chunks=(2, 3), **layout)
    file = zipped(tmp_path / "s", web.folder / "s.zip", method, "top/")
    for source in (file, file.read_bytes(), f"{web.url}/s.zip"):
        assert paths(source) == ["/top/v"]
        assert_same(hs.open(source)["top/v"][...], values)
        assert_same(hs.open(source)["top/v"][3, 1::4], values[3, 1::4])
    with pytest.raises(hs.Error, match="cannot be updated"):
        hs.open(file, "r+")


def test_the_last_zip_entry_of_a_name_counts(tmp_path):
    with zarr.storage.ZipStore(tmp_path / "s.zip", mode="w") as archive:
        array = zarr.create_array(archive, data=ramp((4,)))
        array[1] = array.attrs["a"] = 9
    array = hs.open(tmp_path / "s.zip")["/"]
    assert (array[...].tolist(), dict(array.attrs)) == ([1, 9, 3, 4], {"a": 9})


def test_a_zip_entry_that_fails_its_checksum(tmp_path):
    store(tmp_path / "s", ramp((8,)), chunks=(8,), compressors=None)
    whole = zipped(tmp_path / "s", tmp_path / "s.zip", zipfile.ZIP_STORED).read_bytes()
    with pytest.raises(hs.Error, match=r"v/c/0.*checksum"):
        hs.open(whole.replace(ramp((8,)).tobytes(), bytes(32)))["v"][...]
    with pytest.raises(hs.Error, match="cut off"):
        hs.open(whole[:-30])


@pytest.mark.parametrize(
    ("document", "members", "dims"),
    [
        ("zarr.json", {"dimension_names": ["y", None]}, ("y", "dim_1")),
        (".zattrs", {"_ARRAY_DIMENSIONS": ["y", "x"]}, ("y", "x")),
        (".zattrs", {"_ARRAY_DIMENSIONS": ["y"]}, ("dim_0", "dim_1")),
        (".zattrs", {"_nczarr_array": {"dimension_references": ["/y", "/g/x"]}}, ("y", "x")),
        (".zarray", {"_NCZARR_ARRAY": {"dimrefs": ["/y", "/x"]}}, ("y", "x")),
    ],
)
def test_dimension_names(tmp_path, document, members, dims):
    store(tmp_path, ramp((2, 3)), version=3 if document == "zarr.json" else 2)
    edit(tmp_path / "v" / document, **members)
    array = hs.open(tmp_path)["v"]
    assert (array.dims, dict(array.attrs)) == (dims, {})


@versions
def test_attributes_are_exact_and_survive_a_change(tmp_path, version):
    attributes = {"nan": [np.nan, -np.inf], "text": "NaN", "big": 10**30, "tree": {"a": [None, True, 0.1]}}
    store(tmp_path, ramp((2,)), version=version, attributes=attributes)
    with hs.open(tmp_path, "r+") as dataset:
        assert json.dumps(dict(dataset["v"].attrs)) == json.dumps(attributes)
        dataset["v"].attrs["table"] = np.array([[0.1, np.inf]], "f4")
    attributes["table"] = [[float(np.float32(0.1)), np.inf]]
    assert json.dumps(dict(zarr.open_array(tmp_path / "v").attrs)) == json.dumps(attributes)


def test_a_damaged_document_fails_alone(tmp_path):
    tree(tmp_path, 2)
    (tmp_path / "v/.zattrs").write_text("{")
    (tmp_path / "a b/w/.zarray").write_text("")
    dataset = hs.open(tmp_path)
    assert_same(dataset["v"][...], ramp((5, 4)))
    assert list(dataset["a b"]) == ["c", "w"]
    with pytest.raises(hs.Error, match=r"v/\.zattrs"):
        dict(dataset["v"].attrs)
    with pytest.raises(hs.Error, match=r"w/\.zarray"):
        dataset["a b/w"]


@versions
@pytest.mark.parametrize("name", ["chunk", "folder", "document"])
def test_a_link_that_leads_nowhere_is_not_fill(tmp_path, version, name):
    """git-annex and DataLad leave such links for what has not been fetched."""
    keys = {"name": "v2", "separator": "/"}
    store(tmp_path / "s", ramp((4, 4)), version=version, chunks=(2, 2), chunk_key_encoding=keys)
    document = ".zarray" if version == 2 else "zarr.json"
    link = tmp_path / "s/v" / {"chunk": "1/0", "folder": "1", "document": document}[name]
    link.symlink_to(link.rename(tmp_path / "annex"))
    assert_same(hs.open(tmp_path / "s")["v"][...], ramp((4, 4)))
    (tmp_path / "annex").rename(tmp_path / "elsewhere")
    with pytest.raises(hs.Error, match="link that leads nowhere"):
        hs.open(tmp_path / "s")["v"][...]


def test_a_store_that_is_moved_while_it_is_open_is_not_fill(tmp_path):
    store(tmp_path / "s", ramp((4, 4)), chunks=(2, 2))
    array = hs.open(tmp_path / "s")["v"]
    (tmp_path / "s").rename(tmp_path / "moved")
    with pytest.raises(OSError, match="moved or removed"):
        array[...]


def test_a_malformed_shape_names_its_array(tmp_path):
    store(tmp_path, ramp((4,)))
    edit(tmp_path / "v/zarr.json", shape=["4"])
    with pytest.raises(hs.Error, match=r': /v: "shape" is malformed: .*"4", expected u64$'):
        hs.open(tmp_path)["v"]


def test_a_large_zip_entry_that_is_read_whole_is_verified(tmp_path):
    with zarr.storage.ZipStore(path := tmp_path / "a.zip", mode="w") as store:
        zarr.create_array(store, name="t", data=np.ones(1 << 18, "f4"), chunks=(1 << 18,), compressors=None)
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(hs.Error, match="checksum"):
        hs.open(path)["t"][...]
