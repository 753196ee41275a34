"""Repositories that Icechunk wrote read as they do there, and damaged ones never read as fill."""

import contextlib
import os
import pickle
import struct
from datetime import UTC, datetime

import icechunk
import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_array_equal

import hyperslab as hs
from confined import confined
from mutation import mutate

icechunk.set_logs_filter("error")

VALUES = np.random.default_rng(0).random((12, 100))
HEADER_BYTES = 39
both_versions = pytest.mark.parametrize("spec", [1, 2])


def create(path, spec=2, containers=()):
    """A repository with a manifest for each two rows of chunks."""
    rows = {icechunk.ManifestSplitCondition.AnyArray(): {icechunk.ManifestSplitDimCondition.Axis(0): 2}}
    config = icechunk.RepositoryConfig.default()
    if not containers:
        config.manifest = icechunk.ManifestConfig(splitting=icechunk.ManifestSplittingConfig.from_dict(rows))
    for container in containers:
        config.set_virtual_chunk_container(container)
    storage = icechunk.local_filesystem_storage(str(path))
    return icechunk.Repository.create(storage, config, spec_version=spec)


def commit(repository, change, branch="main"):
    session = repository.writable_session(branch)
    change(zarr.open_group(session.store, mode="a"))
    return session.commit("a change")


def add_t(group):
    group.create_array("t", data=VALUES, chunks=(2, 100), dimension_names=["y", "x"], fill_value=-1)


def double_t(group):
    group["t"][...] = 2 * VALUES


def decompress_metadata(path):
    for file in [path / "repo", *path.glob("snapshots/*"), *path.glob("manifests/*")]:
        if file.exists():
            stored = file.read_bytes()
            plain = numcodecs.Zstd().decode(stored[HEADER_BYTES:])
            file.write_bytes(stored[: HEADER_BYTES - 1] + b"\0" + plain)


@both_versions
def test_every_snapshot_of_a_history_reads_as_in_icechunk(tmp_path, web, spec):
    def begin(group):
        add_t(group)
        group.attrs["title"] = "Zürich"
        group.create_array("a/c/0", shape=(9, 4), chunks=(2, 3), dtype="i2", fill_value=7)[3:5] = 1
        group.create_array("scalar", shape=(), dtype="f4")[...] = 2.5
        group.create_array("unwritten", shape=(3,), dtype="u1", fill_value=9)
        group.create_array("sharded", data=VALUES, chunks=(3, 10), shards=(6, 50))
        group.create_array("plain", data=VALUES, chunks=(6, 100), compressors=None)

    def shrink(group):
        group["t"].resize((5, 100))
        del group["plain"]

    def grow(group):
        group["t"].resize((20, 100))
        group["t"][17] = 3

    repository = create(web.folder / "repo", spec)
    for snapshot in [commit(repository, change) for change in (begin, shrink, grow)]:
        theirs = zarr.open_group(repository.readonly_session(snapshot_id=snapshot).store, mode="r")
        arrays = {f"/{name}": one[...] for name, one in theirs.members(None) if isinstance(one, zarr.Array)}
        for location in (web.folder / "repo", f"{web.url}/repo"):
            ours = hs.open(location, version=snapshot)
            assert (ours.version, ours.attrs["title"]) == (snapshot, "Zürich")
            assert {array.path for array in ours.walk()} == set(arrays)
            for path, values in arrays.items():
                key = (slice(1, None, 3),) * values.ndim
                assert_array_equal(ours[path][key], values[key])
                assert_array_equal(ours[path][...], values)


@both_versions
def test_branches_and_tags(tmp_path, command, spec):
    repository = create(path := tmp_path / "repo", spec)
    first = commit(repository, add_t)
    second = commit(repository, double_t)
    for name in ("v1", "gone", "both"):
        repository.create_tag(name, first)
    repository.delete_tag("gone")
    repository.create_branch("old", first)
    repository.create_branch("both", second)
    for version, snapshot in {None: second, "main": second, "v1": first, "old": first}.items():
        assert hs.open(path, version=version).version == snapshot
    for version, words in {
        "gone": "no branch",
        "v2": "no branch",
        "both": second,
        "0" * 20: "missing",
    }.items():
        with pytest.raises(hs.Error, match=words):
            hs.open(path, version=version)
    with pytest.raises(hs.Error, match="read only"):
        hs.open(path, "r+")

    command("convert", path, "v1.zarr", "--at", "v1", "--verify")
    hs.convert(path, tmp_path / "v1.nc", version="v1")
    assert_array_equal(xr.open_zarr(tmp_path / "v1.zarr")["t"], VALUES)
    assert_array_equal(xr.open_dataset(path, engine="hyperslab", version="v1")["t"], VALUES)
    command("diff", path, "v1.nc", "--at", "v1")
    command("diff", path, path, "--at", "v1", status=1)
    for other in ("v1.zarr", "v1.nc"):
        with pytest.raises(hs.Error, match="no Icechunk repository"):
            hs.open(tmp_path / other, version="v1")


def test_handles_and_their_copies_stay_at_their_snapshot(tmp_path):
    repository = create(tmp_path)
    commit(repository, add_t)
    array, dataset = hs.open(tmp_path)["t"], xr.open_dataset(tmp_path, engine="hyperslab")
    copy = pickle.dumps(array)
    dataset.close()
    commit(repository, double_t)
    for old in (array, pickle.loads(copy), dataset["t"]):
        assert_array_equal(old[...], VALUES)
    assert_array_equal(hs.open(tmp_path)["t"][...], 2 * VALUES)


def test_a_read_fetches_only_its_own_manifests_once(web):
    commit(create(web.folder / "repo"), add_t)
    array = hs.open(f"{web.url}/repo")["t"]
    for rows, manifests in [(slice(0), 0), (slice(4, 6), 1), (slice(6, 8), 1), (slice(None), 3)]:
        assert_array_equal(array[rows], VALUES[rows])
        assert sum("/manifests/" in request.path for request in web.log) == manifests


def test_a_repository_in_a_bucket(s3):
    commit(create(s3.folder / "repo"), add_t)
    assert_array_equal(hs.open(f"{s3.url}/repo", storage=s3.storage)["t"][...], VALUES)


def test_an_offline_repository_is_refused(tmp_path):
    commit(repository := create(tmp_path), add_t)
    read_only = icechunk.RepoAvailability.read_only
    repository.set_status(icechunk.RepoStatus(read_only, limited_availability_reason="moving"))
    decompress_metadata(tmp_path)
    assert_array_equal(hs.open(tmp_path)["t"][...], VALUES)

    # Icechunk cannot set this state itself, so the field is found in the flatbuffer.
    info = bytearray((tmp_path / "repo").read_bytes())

    def follow(at):
        return at + struct.unpack_from("<I", info, at)[0]

    def field(table, number):
        offsets = table - struct.unpack_from("<i", info, table)[0] + 4
        return table + struct.unpack_from("<H", info, offsets + 2 * number)[0]

    info[field(follow(field(follow(HEADER_BYTES), 5)), 0)] = 2
    (tmp_path / "repo").write_bytes(info)
    with pytest.raises(hs.Error, match=r"offline.*moving"):
        hs.open(tmp_path)


def refer(path, container, url, checksum=None, count=4):
    """A repository whose chunks are the first numbers of the file at `url`."""
    session = create(path, containers=[container]).writable_session("main")
    group = zarr.open_group(session.store, mode="a")
    group.create_array("t", shape=(count,), chunks=(1,), dtype="f8", compressors=None)
    chunks = [icechunk.VirtualChunkSpec([n], url, 8 * n, 8, *checksum or ()) for n in range(count)]
    session.store.set_virtual_refs("/t", chunks)
    session.commit("references")
    return path


@pytest.mark.parametrize("count", [4, VALUES.size], ids=["plain locations", "compressed locations"])
@pytest.mark.parametrize("relative", [False, True])
def test_virtual_chunks_obey_trust(tmp_path, count, relative):
    (folder := tmp_path / "data").mkdir()
    (folder / "a #1.bin").write_bytes(VALUES.tobytes())
    store = icechunk.local_filesystem_store(str(folder))
    container = icechunk.VirtualChunkContainer(f"{folder.as_uri()}/", store, name="archive")
    url = f"{'vcc://archive' if relative else folder.as_uri()}/a%20%231.bin"
    path = refer(tmp_path / "repo", container, url, count=count)
    assert_array_equal(hs.open(path, trust=folder)["t"][...], VALUES.ravel()[:count])
    with pytest.raises(PermissionError, match="trust"):
        hs.open(path)["t"][...]
    (folder / "a #1.bin").unlink()
    with pytest.raises(FileNotFoundError, match=r"a #1\.bin"):
        hs.open(path, trust=folder)["t"][...]


@pytest.mark.parametrize("mark", ["etag", "date"])
@pytest.mark.parametrize("place", ["disk", "web", "bucket"])
def test_a_virtual_chunk_of_a_changed_file_is_an_error(tmp_path, web, mark, place):
    (folder := web.folder / "bucket").mkdir()
    (file := folder / "a b.bin").write_bytes(VALUES.tobytes())
    os.utime(file, (1e9, 1e9))
    status = file.stat()
    prefix, store = {
        "disk": (f"{folder.as_uri()}/", icechunk.local_filesystem_store(str(folder))),
        "web": (f"{web.url}/bucket/", icechunk.http_store()),
        "bucket": ("s3://bucket/", icechunk.s3_store(endpoint_url=web.url, anonymous=True)),
    }[place]
    etag = f"{10**15:x}-{status.st_size:x}" if place == "disk" else f"{status.st_mtime_ns:x}"
    checksum = [f"{status.st_ino:x}-{etag}"] if mark == "etag" else [None, datetime.fromtimestamp(1e9, UTC)]
    path = refer(
        tmp_path / "repo", icechunk.VirtualChunkContainer(prefix, store), f"{prefix}a%20b.bin", checksum
    )
    assert_array_equal(hs.open(path, trust=prefix)["t"][...], VALUES[0, :4])
    os.utime(file, (1e9 + 1, 1e9 + 1))
    with pytest.raises(hs.Error, match=r"a.*b\.bin: the file was changed"):
        hs.open(path, trust=prefix)["t"][...]


@both_versions
def test_missing_and_cut_files_are_errors(tmp_path, spec):
    snapshot = commit(create(tmp_path, spec), add_t)
    entry = tmp_path / ("repo" if spec == 2 else "refs/branch.main/ref.json")
    for file in [entry, tmp_path / "snapshots" / snapshot, *tmp_path.glob("[cm][ha][un]*/*")]:
        whole = file.read_bytes()
        for length in (0, 20, len(whole) // 2, len(whole) - 1, None):
            file.unlink() if length is None else file.write_bytes(whole[:length])
            with pytest.raises(hs.Error):
                hs.open(tmp_path)["t"][...]
        file.write_bytes(whole)


@both_versions
def test_no_altered_byte_of_a_manifest_reads_as_fill(tmp_path, spec):
    commit(create(tmp_path, spec), add_t)
    decompress_metadata(tmp_path)
    assert_array_equal(hs.open(tmp_path)["t"][...], VALUES)
    file = next(tmp_path.glob("manifests/*"))
    whole = file.read_bytes()
    for at, byte in enumerate(whole):
        file.write_bytes(whole[:at] + bytes([byte ^ 1 << at % 3]) + whole[at + 1 :])
        try:
            values = hs.open(tmp_path)["t"][...]
        except hs.Error:
            continue
        assert_array_equal(values, VALUES)
    file.write_bytes(whole)


@both_versions
def test_a_snapshot_that_covers_fewer_chunks_than_were_written_is_an_error(tmp_path, spec):
    file = tmp_path / "snapshots" / commit(create(tmp_path, spec), add_t)
    decompress_metadata(tmp_path)
    whole, extents = file.read_bytes(), struct.pack("<4I", 2, 4, 0, 1)
    splits = [at for at in range(0, len(whole)) if whole[at : at + 4] == struct.pack("<I", 3)]
    others = [(2, 3, 0, 1), (4, 6, 0, 1), (50, 52, 0, 1), (2, 4, 7, 8)]
    altered = [whole.replace(extents, struct.pack("<4I", *box)) for box in others]
    altered += [whole[:at] + b"\2" + whole[at + 1 :] for at in splits]
    assert altered[0] != whole
    for stored in altered:
        file.write_bytes(stored)
        for row in range(0, 12, 2):
            with contextlib.suppress(hs.Error):
                assert_array_equal(hs.open(tmp_path)["t"][row], VALUES[row])


@both_versions
def test_mutations_never_crash(tmp_path, spec):
    commit(create(tmp_path, spec), add_t)
    decompress_metadata(tmp_path)
    assert confined(mutate, tmp_path, spec, 150) > 0


def test_metadata_past_the_limit_is_refused(tmp_path):
    create(tmp_path)
    frame = b"\x28\xb5\x2f\xfd\xe0" + struct.pack("<Q", 3 << 30)
    (tmp_path / "repo").write_bytes((tmp_path / "repo").read_bytes()[:HEADER_BYTES] + frame)
    with pytest.raises(hs.Error, match="repo: it passes the limit of 2147483648 bytes"):
        hs.open(tmp_path)
