"""Superblocks, groups, attributes, links and locks, against h5py."""

import ctypes
import shutil

import h5py
import numpy as np
import pytest

import hyperslab as hs
from hdf5_reading import VERSIONS, CountingFile, assert_file_reads, assert_same, call, counting, create


def furnish(file):
    """One of each structure that holds addresses or lengths."""
    file["contiguous"] = counting((3, 4))
    file["strings"] = np.array(["one", "", "três"], h5py.string_dtype())
    file["type"] = np.dtype("<i2")
    file.create_dataset("committed", data=counting((4,)), dtype=file["type"])
    file.attrs.create("committed", [1, 2], dtype=file["type"])
    for index, maxshape in enumerate([(9, 10), (None, 10), (None, None)]):
        options = {"chunks": (2, 3), "maxshape": maxshape, "compression": "gzip", "fillvalue": 3}
        file.create_dataset(f"group/chunked{index}", data=counting((9, 10)), **options)
    for index in range(20):
        file[f"many/a{index}"] = index
        file["many"].attrs[f"a{index}"] = np.arange(30) + index % 2


# With short lengths, libhdf5 cannot read its own newer chunk indexes back.
@pytest.mark.parametrize(
    ("version", "address", "length"),
    [
        *((version, address, 8) for version in VERSIONS for address in [4, 8]),
        ("earliest", 4, 4),
        ("v108", 8, 4),
    ],
)
def test_widths_of_addresses_and_lengths(tmp_path, version, address, length):
    with create(tmp_path / "a.h5", version, lambda plist: plist.set_sizes(address, length)) as file:
        furnish(file)
    assert_file_reads(tmp_path / "a.h5")


@pytest.mark.parametrize("version", ["earliest", "latest"])
@pytest.mark.parametrize("size", [512, 1024, 1 << 17])
@pytest.mark.parametrize("prepended", [False, True])
def test_user_blocks(tmp_path, version, size, prepended):
    path = tmp_path / "a.h5"
    with h5py.File(path, "w", libver=version, userblock_size=0 if prepended else size) as file:
        furnish(file)
    if prepended:
        path.write_bytes(b"#" * size + path.read_bytes())
    assert_file_reads(path)


def test_unusual_btree_sizes(tmp_path):
    def shrink(plist):
        call("H5Pset_sym_k", plist, 2, 1)
        call("H5Pset_istore_k", plist, 2)

    with create(tmp_path / "a.h5", creation=shrink) as file:
        furnish(file)
    assert_file_reads(tmp_path / "a.h5")


def test_shared_messages(tmp_path):
    def share_everything(plist):
        call("H5Pset_shared_mesg_nindexes", plist, 1)
        call("H5Pset_shared_mesg_index", plist, 0, 0x182A, 1)

    with create(tmp_path / "a.h5", "v108", share_everything) as file:
        furnish(file)
    assert b"SMTB" in (tmp_path / "a.h5").read_bytes()
    assert_file_reads(tmp_path / "a.h5")


def test_metadata_cache_image(tmp_path):
    class Settings(ctypes.Structure):
        _fields_ = (
            ("version", ctypes.c_int),
            ("generate", ctypes.c_bool),
            ("resize", ctypes.c_bool),
            ("age", ctypes.c_int),
        )

    def keep_image(plist):
        call("H5Pset_mdc_image_config", plist, ctypes.byref(Settings(1, True, False, -1)))

    with create(tmp_path / "a.h5", "v110", access=keep_image) as file:
        furnish(file)
    assert b"MDCI" in (tmp_path / "a.h5").read_bytes()
    # libhdf5 cannot read every such file back, so a twin without the image is the reference.
    with create(tmp_path / "twin.h5", "v110") as file:
        furnish(file)
    assert_file_reads(tmp_path / "a.h5", tmp_path / "twin.h5")


@pytest.mark.parametrize("track_order", [False, True])
@pytest.mark.parametrize("version", ["earliest", "latest"])
@pytest.mark.parametrize("count", [0, 8, 9, 700])
def test_links_and_attributes_in_order(tmp_path, version, track_order, count):
    names = [f"é{number}" + "x" * (number % 50) for number in np.random.default_rng(0).permutation(count)]
    with h5py.File(tmp_path / "a.h5", "w", libver=version) as file:
        group, array = file.create_group("g", track_order=track_order), file.create_dataset("a", data=[7])
        for index, name in enumerate(names):
            group[name], group.attrs[name] = array, index
    with h5py.File(tmp_path / "a.h5") as reference, hs.open(tmp_path / "a.h5") as dataset:
        assert all(dataset["g"][name][0] == 7 for name in names)
        assert not any(name in dataset["g"] for name in ["a", "é", "é3y", "ü"])
        assert list(dataset["g"]) == list(reference["g"])
        assert list(dataset["g"].attrs.items()) == list(reference["g"].attrs.items())
        assert len(list(dataset.walk())) == 1


def test_a_heap_of_many_levels_with_huge_objects(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w", libver="latest") as file:
        group = file.create_group("g")
        for index in range(400):
            group.attrs[f"a{index}"] = np.arange(450 if index % 40 else 20_000) + index
    assert_file_reads(tmp_path / "a.h5")


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_one_array_of_many_costs_its_own_metadata(tmp_path, version):
    with h5py.File(tmp_path / "a.h5", "w", libver=version) as file:
        file["a"] = [7]
        for index in range(30_000):
            file.id.links.create_hard(b"%0100d" % index, file.id, b"a")
    source = CountingFile((tmp_path / "a.h5").read_bytes())
    assert hs.open(source)[f"{12345:0100}"][0] == 7
    assert 0 < source.count < len(source.getvalue()) / 4


def test_every_metadata_checksum_is_verified(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w", libver="latest") as file:
        furnish(file)
        file.create_dataset("long", data=counting((400,)), chunks=(1,), maxshape=(None,))
    content = (tmp_path / "a.h5").read_bytes()

    def read_all(content):
        dataset = hs.open(bytes(content))
        return [array[...] for array in dataset.walk()], dict(dataset["many"].attrs)

    read_all(content)
    for signature in b"\x89HDF OHDR FRHP FHIB FHDB BTHD BTLF FAHD FADB EAHD EAIB EASB EADB".split():
        damaged = bytearray(content)
        damaged[content.index(signature) + 13] ^= 1
        with pytest.raises(hs.Error, match="checksum"):
            read_all(damaged)


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_soft_links_and_cycles(tmp_path, version):
    with h5py.File(tmp_path / "a.h5", "w", libver=version) as file:
        file["g/a"] = [1, 2]
        file["g/up"] = file["/"]
        links = {"g/near": "a", "far": "/g/near", "folder": "g", "nowhere": "gone", "x": "y", "y": "x"}
        for name, target in links.items():
            file[name] = h5py.SoftLink(target)
    dataset = hs.open(tmp_path / "a.h5")
    assert [array.path for array in dataset.walk()] == ["/g/a"]
    for path in ["g/near", "far", "folder/a", "g/up/g/up/far"]:
        assert list(dataset[path][:]) == [1, 2]
    with pytest.raises(KeyError, match="gone"):
        dataset["nowhere"]
    with pytest.raises(hs.Error, match="loop"):
        dataset["x"]


def test_external_links_stay_in_the_folder(tmp_path):
    (tmp_path / "in/below").mkdir(parents=True)
    for name in ["outside.h5", "in/below/b.h5", "in/moved.h5"]:
        with h5py.File(tmp_path / name, "w") as file:
            file["a"], file["back"] = [len(name)], h5py.ExternalLink("../a.h5", "loop")
    with h5py.File(tmp_path / "in/a.h5", "w") as file:
        file["loop"] = h5py.ExternalLink("below/b.h5", "back")
        targets = {"below": "below/b.h5", "out": "../outside.h5", "gone": "gone.h5"}
        for name, target in (targets | {"moved": str(tmp_path / "old/moved.h5")}).items():
            file[name] = h5py.ExternalLink(target, "/a")
    dataset = hs.open(tmp_path / "in/a.h5")
    assert (dataset["below"][0], dataset["moved"][0]) == (13, 11)
    for name, cause in [("out", "trust"), ("gone", "gone.h5"), ("loop", "loop")]:
        with pytest.raises(hs.Error, match=cause):
            dataset[name]
    assert hs.open(tmp_path / "in/a.h5", trust=[tmp_path])["out"][0] == 10


def test_external_storage(tmp_path):
    values = counting((5, 6), ">i4")
    (tmp_path / "one").write_bytes(b"pad" + values.tobytes()[:50])
    (tmp_path / "two").write_bytes(values.tobytes()[50:])
    with h5py.File(tmp_path / "a.h5", "w") as file:
        parts = [("one", 3, 50), ("two", 0, h5py.h5f.UNLIMITED)]
        file.create_dataset("a", values.shape, values.dtype, external=parts)
        file.create_dataset("out", (1,), "u1", external=[("../other", 0, 1)])
    assert_same(hs.open(tmp_path / "a.h5")["a"][1:, ::2], values[1:, ::2])
    with pytest.raises(hs.Error, match="trust"):
        hs.open(tmp_path / "a.h5")["out"][...]
    (tmp_path / "two").write_bytes(b"short")
    with pytest.raises(hs.Error, match="cut off"):
        hs.open(tmp_path / "a.h5")["a"][...]


def test_axes_are_named_by_labels_and_scales(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["a"], file["axes/x"] = counting((2, 3, 4)), [1, 2, 3]
        file["axes/x"].make_scale()
        file["a"].dims[0].label = "time"
        file["a"].dims[1].attach_scale(file["axes/x"])
    dataset = hs.open(tmp_path / "a.h5")
    assert (dataset.format, dataset["a"].dims, dataset["axes/x"].dims) == (
        "hdf5",
        ("time", "x", "dim_2"),
        ("x",),
    )


@pytest.mark.parametrize("is_needed", [False, True])
def test_an_unknown_message_fails_only_an_array_that_needs_it(tmp_path, is_needed):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["a"] = [7]
        header = h5py.h5o.get_info(file["a"].id).addr
    content = bytearray((tmp_path / "a.h5").read_bytes())
    fill_message = content.index(b"\x05\x00\x08\x00", header)
    content[fill_message], content[fill_message + 4] = 200, 0x80 if is_needed else 0
    [array] = hs.open(bytes(content)).walk()
    if is_needed:
        with pytest.raises(hs.Error, match="unknown type 200"):
            array[0]
    else:
        assert array[0] == 7


def test_names_that_are_not_utf8(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file[b"caf\xe8"], file[b"caf\xe9"] = [1], [2]
    paths = [array.path for array in hs.open(tmp_path / "a.h5").walk()]
    assert [hs.open(tmp_path / "a.h5")[path][0] for path in paths] == [1, 2]


def test_one_part_of_a_family_is_refused(tmp_path):
    with h5py.File(tmp_path / "part%d.h5", "w", driver="family", memb_size=4096) as file:
        file["a"] = counting((4000,))
    with pytest.raises(hs.Error, match="family"):
        hs.open(tmp_path / "part0.h5")


def test_a_file_that_a_writer_has_open(tmp_path, monkeypatch):
    monkeypatch.delenv("HDF5_USE_FILE_LOCKING", raising=False)
    with h5py.File(tmp_path / "a.h5", "w", libver="latest", locking=True) as file:
        file["a"] = [7]
        file.flush()
        shutil.copy(tmp_path / "a.h5", tmp_path / "crashed.h5")
        with pytest.raises(hs.Error, match="open for writing"):
            hs.open(tmp_path / "a.h5")
    with hs.open(tmp_path / "a.h5"), pytest.raises(OSError, match="lock"):
        h5py.File(tmp_path / "a.h5", "r+", locking=True)
    with pytest.raises(hs.Error, match="h5clear"):
        hs.open(tmp_path / "crashed.h5")
    monkeypatch.setenv("HDF5_USE_FILE_LOCKING", "FALSE")
    assert hs.open(tmp_path / "crashed.h5")["a"][0] == 7
