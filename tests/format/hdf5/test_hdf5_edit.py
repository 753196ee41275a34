"""Deleting, moving, linking and shrinking in HDF5. libhdf5 reads the result, and goes on changing it."""

import subprocess
import sys

import h5py
import numpy as np
import pytest
from numpy.testing import assert_equal

import hyperslab as hs
from hdf5_files import FILL, INDEXES, contents, dump, indexed, low_level, ramp

KINDS = {"old": {}, "new": {"libver": "v110"}, "ordered": {"libver": "v110", "track_order": True}}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.h5"


@pytest.mark.parametrize("kind", KINDS)
def test_a_group_that_both_libraries_fill_and_empty(path, kind):
    """Enough names for a B-tree of two levels, which then loses whole nodes."""
    rng = np.random.default_rng(0)
    names = [f"{rng.integers(10**6)}{'x' * (n % 20)}" for n in range(400)]
    with h5py.File(path, "w", **KINDS[kind]) as file:
        file["target"] = 1
        for name in names:
            file[name] = h5py.SoftLink("/target")
    names.sort()
    for turn in range(8):
        with hs.open(path, "r+") if turn % 2 == 0 else h5py.File(path, "r+") as file:
            start = rng.integers(len(names) // 3)
            for name in names[start : start + (130 if turn == 0 else 30)] + names[-1:]:
                del file[name]
                names.remove(name)
            for _ in range(10):
                new = f"{rng.integers(10**6)} moved"
                file.move(names.pop(rng.integers(len(names))), new)
                names = sorted([*names, new])
            assert len(file) == len(names) + 1
        with h5py.File(path) as file:
            assert sorted(file) == sorted([*names, "target"])
            assert all(file[name][()] == 1 for name in names)
    with hs.open(path, "r+") as ds:
        for name in [*names, "target"]:
            del ds[name]
    with h5py.File(path, "r+") as file:
        file["again"] = 2
    assert_equal(contents(path), {"": None, "again": 2})


@pytest.mark.parametrize("kind", ["new", "ordered"])
def test_many_attributes_are_replaced_and_removed(path, kind):
    model = {f"a{n}": n for n in range(300)}
    with h5py.File(path, "w", **KINDS[kind]) as file:
        file.attrs.update(model)
    for turn in range(4):
        with hs.open(path, "r+") if turn % 2 == 0 else h5py.File(path, "r+") as file:
            for name in list(model)[::2]:
                del file.attrs[name], model[name]
            for name in list(model)[::5]:
                file.attrs[name] = model[name] = -turn
        with h5py.File(path) as file:
            assert dict(file.attrs) == model
            assert turn > 0 or kind != "ordered" or list(file.attrs) == list(model)


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("index", INDEXES)
def test_shrinking_leaves_nothing_for_libhdf5_to_bring_back(path, index, compression):
    values = indexed(path, index, np.s_[::2, ::5], compression=compression)
    with hs.open(path, "r+") as ds:
        ds["a"].resize((13, 11), shrink=True)
        assert_equal(ds["a"][...], values[:13, :11])
    values[13:], values[:, 11:] = FILL, FILL
    with h5py.File(path, "r+") as file:
        file["a"].resize(values.shape)
        file["a"][-1, -1] = values[-1, -1] = 5
    assert_equal(contents(path), {"": None, "a": values, "b": ramp((50,))})


def test_shrinking_strings_and_chunks_without_an_index(path):
    def early(properties):
        properties.set_chunk((4,))
        properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)

    with h5py.File(path, "w", libver="v110") as file:
        low_level(file, "implicit", np.arange(1, 11), early)
        file.create_dataset("text", data=list("abcdefg"), chunks=(3,), maxshape=(None,))
    with hs.open(path, "r+") as ds:
        for name in ds:
            length = len(ds[name])
            ds[name].resize(5, shrink=True)
            ds[name].resize(length)
    found = contents(path)
    assert found["implicit"].tolist() == [1, 2, 3, 4, 5, 0, 0, 0, 0, 0]
    assert found["text"].tolist() == [b"a", b"b", b"c", b"d", b"e", b"", b""]


@pytest.mark.parametrize("index", INDEXES)
def test_the_space_of_a_deleted_array_is_used_again(path, index):
    indexed(path, index, ...)
    size = path.stat().st_size
    with hs.open(path, "r+") as ds:
        values = ds["a"][...]
        del ds["a"]
    with hs.open(path, "r+") as ds:
        ds.create_array("c", data=values, chunks=(10, 10))
    assert path.stat().st_size < size + 8000
    assert_equal(contents(path), {"": None, "b": ramp((50,)), "c": values})


def test_replacing_again_and_again_does_not_swell_the_file(path):
    sizes = []
    for _ in range(12):
        with hs.open(path, "a") as ds:
            if "run" in ds:
                del ds["run"]
            ds["run/values"], ds["run/names"] = ramp((20_000,)), ["name" * 50] * 100
            ds["run"].attrs.update({f"a{n}": "text" for n in range(20)})
        sizes.append(path.stat().st_size)
    assert max(sizes) < 1.4 * sizes[0]


def test_handles_and_references_of_what_is_deleted_find_nothing_else(path):
    with hs.create(path) as ds:
        ds["g/x"], ds["kept"] = [1, 2], [3]
        group, array, kept = ds["g"], ds["g/x"], ds["kept"]
        ds.create_array("r", data=[array, None], dtype="reference")
        del ds["g"]
        ds["g/x"] = [7, 8]
        ds.move("kept", "g/moved")
        for use in (
            lambda: array[...],
            lambda: array.__setitem__(0, 1),
            group.keys,
            lambda: dict(array.attrs),
        ):
            with pytest.raises(hs.Error, match="deleted"):
                use()
        assert (
            ds["r"][...].tolist() == ["", ""]
            and kept[0] == 3
            and kept == ds["g/moved"]
            and array != ds["g/x"]
        )
    with h5py.File(path) as file, pytest.raises((KeyError, ValueError, OSError)):
        file[file["r"][0]]


@pytest.mark.parametrize("kind", KINDS)
def test_links(path, kind):
    with h5py.File(path.with_name("data.h5"), "w") as file:
        file["frames"] = [4]
    with h5py.File(path, "w", **KINDS[kind]) as file:
        for n in range(12):
            file[f"g/x{n}"] = [n]
    with hs.open(path, "r+") as ds:
        ds.link("g/soft", "x1")
        ds.link("g/nowhere", "/absent")
        ds.link("g/outside", "/frames", file="data.h5")
        ds.link("hard", "g/x2", hard=True)
        ds["same"] = ds["g/x3"]
        assert ds["g"].links == {
            "soft": ("x1", None),
            "nowhere": ("/absent", None),
            "outside": ("/frames", "data.h5"),
        }
        assert len({ds["same"], ds["g/x3"], ds["g/soft"]}) == 2 and dict(ds["g"].items())["nowhere"] is None
        ds.move("g/nowhere", "lost")
    dump("h5dump", "-H", path)
    with h5py.File(path, "r+") as file:
        assert [file[name][0] for name in ("g/soft", "g/outside", "g/x11")] == [1, 4, 11]
        assert file.get("lost", getlink=True).path == "/absent" and h5py.h5o.get_info(file["hard"].id).rc == 2
        del file["g/x2"]
    with hs.open(path, "r+") as ds:
        del ds["g"], ds["lost"]
        ds["filler"] = np.zeros(50)
    with h5py.File(path) as file:
        assert (file["hard"][0], file["same"][0], h5py.h5o.get_info(file["same"].id).rc) == (2, 3, 1)


def test_held_chunks_are_seen_under_every_name(path):
    with hs.create(path) as ds:
        first = ds.create_array("a", (4,), "i4", chunks=4, compression=1)
        first[0] = 1
        ds["b"] = first
        ds["b"][1], first[2] = 2, 3
    assert contents(path)["a"].tolist() == [1, 2, 3, 0]


def test_references_and_labels(path):
    with hs.create(path) as ds:
        ds.create_array("g/x", data=np.zeros((2, 3)), dims=("a", "b"))
        ds.create_array("r", (3,), h5py.ref_dtype, chunks=2)[:2] = ["/g", ds["g/x"]]
        ds.attrs["r"] = ds["g"]
        ds.rename_dimension("b", "c")
        assert ds["r"].holds_references and not ds["g/x"].holds_references
        with pytest.raises(hs.Error, match="/absent"):
            ds["r"][2] = "/absent"
    with h5py.File(path) as file:
        assert [file[one].name for one in (*file["r"][:2], file.attrs["r"])] == ["/g", "/g/x", "/g"]
        assert not file["r"][2] and [axis.label for axis in file["g/x"].dims] == ["a", "c"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda ds: ds.__delitem__("absent"), "no array or group"),
        (lambda ds: ds.__delitem__("/"), "itself"),
        (lambda ds: ds.move("g", "g/new/h"), "into itself"),
        (lambda ds: ds.move("x", "g"), "exists already"),
        (lambda ds: ds.move("g", "x/g"), "not a group"),
        (lambda ds: ds.link("x", "/g"), "exists already"),
        (lambda ds: ds.link("y", "absent", hard=True), "no array or group"),
        (lambda ds: ds.link("y", "z" * 70_000), "64 KiB"),
        (lambda ds: ds.__setitem__("x", 1), "exists already"),
        (lambda ds: ds["x"].resize(1, shrink=True), "without chunks"),
        (lambda ds: ds.rename_dimension("absent", "y"), "no dimension"),
    ],
)
def test_a_bad_request_leaves_the_file_untouched(path, change, cause):
    with h5py.File(path, "w") as file:
        file["x"], file["g/y"] = [1, 2], [3]
    before = path.read_bytes()
    with hs.open(path, "r+") as ds, pytest.raises(hs.Error, match=cause):
        change(ds)
    assert path.read_bytes() == before


def test_a_link_does_not_hide_a_move_into_itself(path):
    with h5py.File(path, "w") as file:
        file["g/inner/y"], file["way"] = [3], h5py.SoftLink("/g/inner")
    before = contents(path)
    with hs.open(path, "r+") as ds, pytest.raises(hs.Error, match="into itself"):
        ds.move("g", "way/g")
    assert_equal(contents(path), before)


def masks(array):
    return [array.id.get_chunk_info(n).filter_mask for n in range(array.id.get_num_chunks())]


@pytest.mark.parametrize("index", [index for index in INDEXES if "paged" not in index])
def test_rows_are_in_the_file_at_once_and_compressed_in_the_end(path, index):
    values, copy = (
        indexed(path, index, np.s_[:8], compression="gzip", shuffle=True),
        path.with_name("copy.h5"),
    )
    with hs.open(path, "r+") as ds:
        for row in range(11):
            ds["a"][row, :7] = values[row, :7] = -row
            copy.write_bytes(path.read_bytes())
            assert_equal(ds["a"][:12], values[:12])
        with h5py.File(copy) as file:
            assert_equal(file["a"][...], values)
            assert any(masks(file["a"]))
    with h5py.File(path) as file:
        assert_equal(file["a"][...], values)
        assert not any(masks(file["a"]))


@pytest.mark.parametrize("compression", [None, "deflate:1"])
@pytest.mark.parametrize("atomic", [True, False])
def test_appending_frames_wastes_no_space(path, compression, atomic):
    frames = np.random.default_rng(0).integers(0, 4, (45, 3000)).astype("f8")
    with hs.create(path, atomic=atomic) as ds:
        array = ds.create_array(
            "a", (0, 3000), "f8", unlimited="dim_0", chunks=(5, 1500), compression=compression
        )
        for number, frame in enumerate(frames):
            array.write_block(frame, bound={0: number})
    with h5py.File(path) as file:
        assert_equal(file["a"][...], frames)
        assert path.stat().st_size < 1.3 * file["a"].id.get_storage_size()


@pytest.mark.parametrize("compression", ["lzf", "bitshuffle:lz4", "bitshuffle:zstd:3"])
def test_the_filters_of_detectors(path, compression):
    frames = np.random.default_rng(0).poisson(2, (2, 65, 67)).astype("u2")
    noise = np.random.default_rng(0).integers(0, 256, 5000).astype("u1")
    with hs.create(path) as ds:
        assert ds.create_array("frames", data=frames, compression=compression).filters == (compression,)
        ds.create_array("noise", data=noise, compression=compression)
    with h5py.File(path, "r+") as file:
        assert file["frames"].id.get_storage_size() < 0.7 * frames.nbytes
        file["frames"][0] = frames[0] = 1
    assert_equal(contents(path), {"": None, "frames": frames, "noise": noise})
    assert_equal(hs.open(path)["frames"][...], frames)


@pytest.mark.parametrize("compression", [None, "gzip", "szip"])
def test_filters_that_libhdf5_skips_on_strings(path, compression):
    with h5py.File(path, "w") as file:
        file.create_dataset("s", data=["one", "three"] * 8, shuffle=True, compression=compression)
    with hs.open(path, "r+") as ds:
        assert ds["s"][:2].tolist() == ["one", "three"]
        ds["s"][1] = "two"
        ds["s"].resize(3, shrink=True)
    with h5py.File(path) as file:
        assert file["s"][...].tolist() == [b"one", b"two", b"one"]


def test_following_a_writer(path):
    script = """
import sys, h5py
file = h5py.File(sys.argv[1], "w", libver="latest")
x = file.create_dataset("x", (0, 9), "i8", maxshape=(None, 9), chunks=(2, 9))
file.swmr_mode = True
print(flush=True)
input()
for n in range(300):
    x.resize((n + 1, 9)); x[n] = n + 1; x.flush()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(hs.Error, match="live"):
            hs.open(path)
        array = hs.open(path, live=True)["x"]
        writer.stdin.write(b"\n")
        writer.stdin.close()
        while writer.poll() is None:
            array.refresh()
            column = array[:, 7]
            assert_equal(column[:-1], np.arange(1, len(column)))
    array.refresh()
    assert_equal(array[:, 0], np.arange(1, 301))
    with pytest.raises(hs.Error, match="live"):
        hs.open(path)["x"].refresh()
