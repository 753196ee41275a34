"""Every layout and chunk index, against h5py."""

import itertools
import zlib

import h5py
import numpy as np
import pytest

import hyperslab as hs
from hdf5_reading import VERSIONS, CountingFile, assert_array_reads, assert_file_reads, call, counting

FILTERS = [{}, {"compression": "gzip"}]
# With the latest format: a fixed array, an extensible array, and a version 2 B-tree.
GROWTH = [(False, False), (True, False), (True, True)]


def maximum(shape, growth):
    return tuple(None if grows else length for length, grows in zip(shape, growth, strict=True))


@pytest.mark.parametrize("filters", FILTERS)
@pytest.mark.parametrize("version", VERSIONS)
def test_every_maximum_shape(tmp_path, version, filters):
    """Array indexes number chunks on the maximum shape, with the unlimited axis first."""
    values = counting((5, 7, 9))
    with h5py.File(tmp_path / "a.h5", "w", libver=version) as file:
        for index, maxshape in enumerate(itertools.product(*[(n, 2 * n + 1, None) for n in values.shape])):
            file.create_dataset(f"a{index}", data=values, chunks=(2, 3, 4), maxshape=maxshape, **filters)
        file.create_dataset("single", data=values, chunks=values.shape, **filters)
        file.create_dataset("unwritten", (4, 4), "f4", chunks=(2, 2), fillvalue=2.5, **filters)
    assert_file_reads(tmp_path / "a.h5")


@pytest.mark.parametrize("filters", FILTERS)
@pytest.mark.parametrize("growth", GROWTH)
@pytest.mark.parametrize("version", ["earliest", "latest"])
@pytest.mark.parametrize("count", [1024, 1025, 5000])
def test_many_chunks_with_gaps(tmp_path, version, growth, filters, count):
    """Pages, super blocks and inner nodes, of which some were never written."""
    with h5py.File(tmp_path / "a.h5", "w", libver=version) as file:
        options = {"chunks": (1, 2), "maxshape": maximum((count, 2), growth), "fillvalue": -1, **filters}
        array, values = file.create_dataset("a", (count, 2), "i4", **options), counting((count, 2))
        for part in [np.s_[2:900], np.s_[1023:1024], np.s_[2100:-3], np.s_[-1:]]:
            array[part] = values[part]
    assert_file_reads(tmp_path / "a.h5")


@pytest.mark.parametrize("filters", FILTERS)
def test_paged_blocks_of_an_extensible_array(tmp_path, filters):
    written = [0, 131_059, 131_060, 133_000, 140_001, 270_000, 600_000, 9_000_000, 4_000_000_000]
    with h5py.File(tmp_path / "a.h5", "w", libver="latest") as file:
        array = file.create_dataset("a", (4_000_002_000,), "i8", chunks=(1,), maxshape=(None,), **filters)
        for position in written:
            array[position] = position + 1
    probes = sorted({abs(position + step) for position in written for step in [-1024, -1, 0, 1, 1024]})
    expected = [position + 1 if position in written else 0 for position in probes]
    assert list(hs.open(tmp_path / "a.h5")["a"].oindex[probes]) == expected


def test_compact_implicit_and_unwritten_layouts(tmp_path):
    def plist(change):
        dcpl = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        change(dcpl)
        return dcpl

    with h5py.File(tmp_path / "a.h5", "w", libver="latest") as file:
        values = counting((5, 7), ">i2")
        file.create_dataset("compact", data=values, dcpl=plist(lambda p: p.set_layout(h5py.h5d.COMPACT)))
        early = plist(lambda p: p.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY))
        file.create_dataset("implicit", data=values, chunks=(2, 3), maxshape=(8, 20), dcpl=early)
        file.create_dataset("unwritten", (3, 2), ">f8", fillvalue=1.5)
        file.create_dataset("never_filled", (4,), "i4", chunks=(2,), fillvalue=5, fill_time="never")[:2] = 1
        file["scalar"], file["empty"] = 2.5, np.zeros((0, 3))
    assert_file_reads(tmp_path / "a.h5")


@pytest.mark.parametrize("growth", GROWTH)
@pytest.mark.parametrize("version", ["earliest", "v110", "latest"])
def test_each_chunk_has_its_own_filter_mask(tmp_path, version, growth):
    values = counting((4, 50))
    with h5py.File(tmp_path / "a.h5", "w", libver=version) as file:
        options = {"chunks": (1, 50), "maxshape": maximum((4, 50), growth), "shuffle": True, "compression": 1}
        array = file.create_dataset("a", values.shape, values.dtype, **options)
        for mask, row in enumerate(values):
            stored = row.tobytes() if mask & 1 else row.view("u1").reshape(-1, 4).T.tobytes()
            array.id.write_direct_chunk((mask, 0), stored if mask & 2 else zlib.compress(stored), mask)
    assert_array_reads(hs.open(tmp_path / "a.h5")["a"], values)


@pytest.mark.parametrize("growth", GROWTH)
@pytest.mark.parametrize("shape", [(7, 9), (6, 9), (6, 8)])
def test_unfiltered_edge_chunks(tmp_path, growth, shape):
    dcpl = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    dcpl.set_chunk((3, 4))
    dcpl.set_deflate(4)
    call("H5Pset_chunk_opts", dcpl, 2)
    limits = tuple(length or h5py.h5s.UNLIMITED for length in maximum(shape, growth))
    with h5py.File(tmp_path / "a.h5", "w", libver="v110") as file:
        h5py.h5d.create(file.id, b"a", h5py.h5t.STD_I32LE, h5py.h5s.create_simple(shape, limits), dcpl=dcpl)
        file["a"][...] = counting(shape)
    assert_file_reads(tmp_path / "a.h5")


@pytest.mark.parametrize("growth", GROWTH)
@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_one_chunk_of_many_costs_a_few_nodes(tmp_path, version, growth):
    values = counting((300, 300), "i1")
    with h5py.File(tmp_path / "a.h5", "w", libver=version) as file:
        array = file.create_dataset(
            "a", values.shape, "i1", chunks=(1, 1), maxshape=maximum((300, 300), growth)
        )
        for row in range(300):
            array[row] = values[row]
    source = CountingFile((tmp_path / "a.h5").read_bytes())
    assert hs.open(source)["a"][200, 100] == values[200, 100]
    assert 0 < source.count < len(source.getvalue()) / 4


@pytest.mark.parametrize("position", [41, 4000])
def test_a_damaged_key_of_an_old_index_is_not_fill(tmp_path, position):
    """These nodes have no checksum. The key of one chunk is put off the grid, or out of order."""
    with h5py.File(path := tmp_path / "a.h5", "w", libver="earliest") as file:
        file.create_dataset("v", data=counting((100,)), chunks=(10,))
        address = file["v"].id.get_chunk_info(4).byte_offset
    key = np.array([40, 0, address], "<u8").tobytes()
    path.write_bytes(path.read_bytes().replace(key, position.to_bytes(8, "little") + key[8:]))
    with pytest.raises(hs.Error, match=r"/v: .*B-tree node"):
        hs.open(path)["v"][40:50]
