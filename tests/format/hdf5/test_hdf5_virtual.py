"""Virtual data sets, against h5py."""

import h5py
import numpy as np
import pytest
from h5py import h5s

import hyperslab as hs
from hdf5_reading import assert_array_reads, assert_file_reads, counting

UNLIMITED = h5s.UNLIMITED


def space(shape, *slabs, maxshape=None):
    """All of `shape`, or the union of slabs, each a start, count, stride and block."""
    selection = h5s.create_simple(shape, maxshape)
    for index, slab in enumerate(slabs):
        selection.select_hyperslab(*slab, op=h5s.SELECT_OR if index else h5s.SELECT_SET)
    return selection


def write_source(path, shape, first=0, dtype="i4"):
    with h5py.File(path, "w") as file:
        file.create_dataset("a", data=counting(shape, dtype) + first, maxshape=(None,) * len(shape))


def write_virtual(path, extent, mappings, version="v110"):
    """Each mapping is a place, a file, and a selection of its array `a`."""
    dcpl = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    dcpl.set_fill_value(np.array(-1, "i4"))
    for place, name, selection in mappings:
        dcpl.set_virtual(place, name.encode(), b"a", selection)
    with h5py.File(path, "a", libver=version) as file:
        h5py.h5d.create(file.id, b"v", h5py.h5t.STD_I32LE, extent, dcpl=dcpl)
    return path


@pytest.mark.parametrize("version", ["v110", "latest"])
def test_overlaps_gaps_strides_and_other_types(tmp_path, version):
    write_source(tmp_path / "first-source.h5", (6, 8))
    write_source(tmp_path / "100%.h5", (12,), 100, ">i2")
    write_source(tmp_path / "v.h5", (2, 3), 200)
    shape = (9, 12)
    mappings = [
        (space(shape, ((0, 0), (6, 8))), "first-source.h5", space((6, 8))),
        (
            space(shape, ((1, 1), (2, 3), (4, 4), (2, 2))),
            "first-source.h5",
            space((6, 8), ((0, 0), (3, 8), (2, 1))),
        ),
        (space(shape, ((4, 5), (3, 4))), "100%%.h5", space((12,))),
        (space(shape, ((7, 0), (2, 3))), ".", space((2, 3))),
        (space(shape, ((8, 6), (1, 6))), "missing.h5", space((6,))),
    ]
    assert_file_reads(write_virtual(tmp_path / "v.h5", space(shape), mappings, version))


@pytest.mark.parametrize("version", ["v110", "latest"])
def test_irregular_selections(tmp_path, version):
    write_source(tmp_path / "s.h5", (6, 8))
    place = space((7, 7), ((0, 0), (3, 2)), ((1, 4), (4, 3)))
    selection = space((6, 8), ((0, 1), (2, 5)), ((3, 0), (1, 8)))
    assert_file_reads(write_virtual(tmp_path / "v.h5", space((7, 7)), [(place, "s.h5", selection)], version))


@pytest.mark.parametrize("version", ["v110", "latest"])
@pytest.mark.parametrize("lengths", [(5, 2), (0, 7), (4, 4)])
@pytest.mark.parametrize("block", [1, 3])
def test_unlimited_mappings_follow_their_sources(tmp_path, version, lengths, block):
    limits, mappings = (UNLIMITED, 3), []
    for index, length in enumerate(lengths):
        write_source(tmp_path / f"{index}.h5", (length, 3), 100 * index)
        place = ((index * block, 0), (UNLIMITED, 1), (2 * block, 1), (block, 3))
        selection = ((0, 0), (1, 1), (1, 1), (UNLIMITED, 3))
        mappings.append(
            (space((1, 3), place, maxshape=limits), f"{index}.h5", space((1, 3), selection, maxshape=limits))
        )
    assert_file_reads(write_virtual(tmp_path / "v.h5", space((1, 3), maxshape=limits), mappings, version))


@pytest.mark.parametrize("present", [[], [0, 1, 2], [0, 1, 3]])
def test_a_numbered_series_ends_at_the_first_gap(tmp_path, present):
    for number in present:
        write_source(tmp_path / f"part-{number}.h5", (2, 3), 10 * number)
    limits = (3, UNLIMITED)
    place = space((3, 1), ((1, 1), (1, UNLIMITED), (1, 4), (2, 3)), maxshape=limits)
    mappings = [(place, "part-%b.h5", space((2, 3)))]
    assert_file_reads(write_virtual(tmp_path / "v.h5", space((3, 1), maxshape=limits), mappings))


def test_a_source_that_cannot_be_read_fails_only_the_reads_that_touch_it(tmp_path):
    write_source(tmp_path / "good.h5", (4,))
    (tmp_path / "cut.h5").write_bytes((tmp_path / "good.h5").read_bytes()[:900])
    names = ["good.h5", "cut.h5", "../outside.h5"]
    mappings = [(space((3, 4), ((row, 0), (1, 4))), name, space((4,))) for row, name in enumerate(names)]
    array = hs.open(write_virtual(tmp_path / "v.h5", space((3, 4)), mappings))["v"]
    assert list(array[0]) == [1, 2, 3, 4]
    for row, cause in [(1, r"cut\.h5"), (2, "trust")]:
        with pytest.raises(hs.Error, match=cause):
            array[row]


def test_nesting_and_loops(tmp_path):
    write_source(tmp_path / "v.h5", (4,))
    with h5py.File(tmp_path / "v.h5", "a") as file:
        for name, source in [("b", "a"), ("c", "b"), ("x", "y"), ("y", "x")]:
            layout = h5py.VirtualLayout((4,), "i4")
            layout[:] = h5py.VirtualSource(".", source, (4,))
            file.create_virtual_dataset(name, layout)
    dataset = hs.open(tmp_path / "v.h5")
    assert_array_reads(dataset["c"], counting((4,)))
    with pytest.raises(hs.Error, match="deep"):
        dataset["x"][...]


def test_unlimited_levels_that_share_their_sources_open_each_once(tmp_path):
    """Every array takes a column from each of the next level, which makes 4**15 ways down."""
    levels, width, limits = 15, 4, (UNLIMITED, 4)
    with h5py.File(tmp_path / "v.h5", "w", libver="v110") as file:
        for index in range(width):
            file.create_dataset(f"{levels}-{index}", data=counting((3, width)), maxshape=(None, width))
        for level in range(levels):
            dcpl = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            for index in range(width):
                column = space((1, width), ((0, index), (1, 1), (1, 1), (UNLIMITED, 1)), maxshape=limits)
                dcpl.set_virtual(column, b".", f"{level + 1}-{index}".encode(), column)
            for index in range(width):
                extent = space((1, width), maxshape=limits)
                h5py.h5d.create(file.id, f"{level}-{index}".encode(), h5py.h5t.STD_I32LE, extent, dcpl=dcpl)
    array = hs.open(tmp_path / "v.h5")["0-0"]
    assert array.shape == (3, width)
    assert list(array[:, 2]) == list(counting((3, width))[:, 2])
