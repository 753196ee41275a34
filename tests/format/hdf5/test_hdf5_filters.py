"""Every HDF5 filter against h5py and hdf5plugin, in both directions."""

import h5py
import hdf5plugin
import numpy as np
import pytest

import hyperslab as hs

BLOSC_NAMES = ["blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"]

WRITABLE = {
    "deflate": {"compression": "gzip"},
    "shuffle": {"shuffle": True},
    "shuffle-deflate-fletcher32": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "lzf": {"compression": "lzf", "shuffle": True},
    "szip-nn": {"compression": "szip", "compression_opts": ("nn", 10)},
    "szip-ec": {"compression": "szip", "compression_opts": ("ec", 32)},
    "bzip2": hdf5plugin.BZip2(),
    "lz4": hdf5plugin.LZ4(),
    "lz4-blocks": hdf5plugin.LZ4(nbytes=1000),
    "zstd": hdf5plugin.Zstd(),
    **{f"bitshuffle-{name}": hdf5plugin.Bitshuffle(cname=name) for name in ["none", "lz4", "zstd"]},
    **{
        f"blosc-{name}-{shuffle}": hdf5plugin.Blosc(name, 5, shuffle)
        for name in BLOSC_NAMES
        for shuffle in range(3)
    },
}

BLOSC2 = {
    f"blosc2-{name}-{filters}": hdf5plugin.Blosc2(name, 5, filters)
    for name in BLOSC_NAMES
    for filters in range(4)
    if name != "snappy"
}

# Bit shuffles treat chunks whose elements do not come in eights differently.
LAYOUTS = [("<f4", (48, 64)), (">f8", (37, 41)), (">i2", (40, 100)), ("u1", (61, 33))]


def field(dtype, shape=(90, 130)):
    """Smooth values with noise, and a constant band that compressors store as runs."""
    index = np.arange(np.prod(shape))
    values = 50 + 40 * np.sin(index / 200) + np.random.default_rng(0).normal(0, 0.3, index.size)
    values[index.size // 3 : index.size // 2] = 7
    return values.round(2).reshape(shape).astype(dtype)


def write(path, arrays, **options):
    """One array for each pair of values and chunk shape."""
    with h5py.File(path, "w") as file:
        for index, (values, chunks) in enumerate(arrays):
            file.create_dataset(f"a{index}", data=values, chunks=chunks, **options)
    return path


def write_in_order(path, values, filters, datatype=None):
    """h5py's own options fix the order of filters; a property list does not."""
    plist = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    plist.set_chunk(tuple(length // 2 for length in values.shape))
    for number, parameters in filters:
        plist.set_filter(number, h5py.h5z.FLAG_OPTIONAL, parameters)
    # libhdf5 takes types that are mostly padding only in checksummed object headers.
    with h5py.File(path, "w", libver="v108") as file:
        datatype = datatype or h5py.h5t.py_create(values.dtype)
        h5py.h5d.create(file.id, b"a0", datatype, h5py.h5s.create_simple(values.shape), dcpl=plist)
        file["a0"][...] = values
    return path


def assert_reads_as_h5py(path):
    with h5py.File(path) as reference, hs.open(path) as dataset:
        assert len(reference) > 0
        for name, array in reference.items():
            expected = array[...]
            np.testing.assert_array_equal(dataset[name][...], expected)
            np.testing.assert_array_equal(dataset[name][3:-2:3], expected[3:-2:3])


def assert_h5py_reads_update(path):
    with h5py.File(path) as reference:
        expected = {name: array[...] for name, array in reference.items()}
    with hs.open(path, mode="r+") as dataset:
        for name, values in expected.items():
            values[5:-5] = values[::-1][5:-5].copy()
            dataset[name][5:-5] = values[5:-5]
    with h5py.File(path) as reference:
        for name, values in expected.items():
            np.testing.assert_array_equal(reference[name][...], values)


@pytest.mark.parametrize("name", [*WRITABLE, *BLOSC2])
def test_reads(tmp_path, name):
    arrays = [(field(dtype), chunks) for dtype, chunks in LAYOUTS]
    assert_reads_as_h5py(write(tmp_path / "a.h5", arrays, **(WRITABLE | BLOSC2)[name]))


@pytest.mark.parametrize("name", WRITABLE)
def test_updates(tmp_path, name):
    arrays = [(field(dtype), chunks) for dtype, chunks in LAYOUTS]
    assert_h5py_reads_update(write(tmp_path / "a.h5", arrays, **WRITABLE[name]))


@pytest.mark.parametrize("name", WRITABLE)
def test_rewritten_chunks_are_about_as_small(tmp_path, name):
    values = field("<f4", (200, 320))
    path = write(tmp_path / "a.h5", [(values, values.shape)], **WRITABLE[name])
    with h5py.File(path) as reference:
        theirs = reference["a0"].id.get_storage_size()
    with hs.open(path, mode="r+") as dataset:
        dataset["a0"][...] = values
    with h5py.File(path) as reference:
        assert reference["a0"].id.get_storage_size() <= 1.03 * theirs
        np.testing.assert_array_equal(reference["a0"][...], values)


@pytest.mark.parametrize(
    "name", ["blosc-blosclz-1", "blosc-lz4-1", "blosc-zstd-2", "blosc2-blosclz-1", "blosc2-lz4-3"]
)
@pytest.mark.parametrize("shape", [(400_003,), (7, 211, 301)])
def test_blosc_chunks_of_several_blocks(tmp_path, name, shape):
    arrays = [(field("<f4", shape), shape)]
    assert_reads_as_h5py(write(tmp_path / "a.h5", arrays, **(WRITABLE | BLOSC2)[name]))


def test_blosc2_chunks_of_zeros(tmp_path):
    arrays = [(np.zeros((40, 50)), (20, 50)), (np.zeros(900), (300,))]
    assert_reads_as_h5py(write(tmp_path / "a.h5", arrays, fillvalue=1, **hdf5plugin.Blosc2()))


@pytest.mark.parametrize("mode", [{"reversible": True}, {"accuracy": 0.01}, {"rate": 7.3}, {"precision": 14}])
def test_zfp(tmp_path, mode):
    arrays = [(field(dtype), (37, 41)) for dtype in ["f4", "f8", "i4", "i8"]]
    arrays += [(field("f4", (9, 10, 11)), (1, 10, 11)), (field("f8", (9, 10, 11)), (5, 6, 7))]
    assert_reads_as_h5py(write(tmp_path / "a.h5", arrays, **hdf5plugin.Zfp(**mode)))


def test_jpeg_ls(tmp_path):
    noise = np.random.default_rng(1).integers(0, 1 << 16, (64, 64))
    arrays = [(values.astype(dtype), (32, 60)) for dtype in ["u1", "i2"] for values in [field("f4"), noise]]
    arrays.append((field("u2", (9, 20, 30)), (3, 20, 30)))
    assert_reads_as_h5py(write(tmp_path / "a.h5", arrays, **hdf5plugin.FciDecomp()))


@pytest.mark.parametrize("fill", [None, 7])
@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "<u4", "<i8", ">u8"])
def test_scale_offset_integers(tmp_path, dtype, fill):
    limits = np.iinfo(dtype)
    values = field(dtype)
    values[0, :2] = limits.min, limits.max
    arrays = [(values, (10, 41)), (limits.min + field(dtype), (10, 41))]
    path = write(tmp_path / "a.h5", arrays, scaleoffset=0, fillvalue=fill)
    assert_reads_as_h5py(path)
    assert_h5py_reads_update(path)


@pytest.mark.parametrize("fill", [None, 7])
@pytest.mark.parametrize("digits", [0, 1, 3, 9])
def test_scale_offset_floats(tmp_path, digits, fill):
    arrays = [(field(dtype), (10, 41)) for dtype in ["<f4", ">f4", "<f8", ">f8"]]
    assert_reads_as_h5py(write(tmp_path / "a.h5", arrays, scaleoffset=digits, fillvalue=fill))


def narrowed(base, precision, offset):
    datatype = base.copy()
    datatype.set_precision(precision)
    datatype.set_offset(offset)
    return datatype


@pytest.mark.parametrize("base", [h5py.h5t.STD_I32LE, h5py.h5t.STD_I32BE, h5py.h5t.STD_I64LE])
@pytest.mark.parametrize(("precision", "offset"), [(9, 0), (17, 5), (32, 0)])
def test_nbit(tmp_path, base, precision, offset):
    filters, datatype = [(h5py.h5z.FILTER_NBIT, ())], narrowed(base, precision, offset)
    assert_reads_as_h5py(write_in_order(tmp_path / "a.h5", field("i4") - 50, filters, datatype))


def test_nbit_compound_with_arrays_and_text(tmp_path):
    values = np.zeros(40, [("count", "<i4"), ("triple", ">u2", (3,)), ("name", "S5")])
    values["count"], values["triple"], values["name"] = np.arange(-20, 20), field("u2", (40, 3)), b"abc"
    datatype = h5py.h5t.create(h5py.h5t.COMPOUND, values.itemsize)
    datatype.insert(b"count", 0, narrowed(h5py.h5t.STD_I32LE, 11, 3))
    datatype.insert(b"triple", 4, h5py.h5t.array_create(narrowed(h5py.h5t.STD_U16BE, 7, 4), (3,)))
    datatype.insert(b"name", 10, h5py.h5t.py_create(np.dtype("S5")))
    assert_reads_as_h5py(write_in_order(tmp_path / "a.h5", values, [(h5py.h5z.FILTER_NBIT, ())], datatype))


DEFLATE, SHUFFLE, FLETCHER32, LZF, ZSTD = (1, (4,)), (2, ()), (3, ()), (32000, ()), (32015, (3,))


@pytest.mark.parametrize(
    "filters",
    [[FLETCHER32, SHUFFLE, DEFLATE], [DEFLATE, SHUFFLE], [SHUFFLE, LZF, ZSTD], [ZSTD, FLETCHER32, DEFLATE]],
)
def test_filters_in_any_order(tmp_path, filters):
    path = write_in_order(tmp_path / "a.h5", field("f8"), filters)
    assert_reads_as_h5py(path)
    assert_h5py_reads_update(path)


@pytest.mark.parametrize("options", [{"fletcher32": True}, {"compression": "gzip"}, hdf5plugin.BZip2()])
def test_a_flipped_bit_is_an_error(tmp_path, options):
    path = write(tmp_path / "a.h5", [(field("f4"), (90, 130))], **options)
    with h5py.File(path) as file:
        chunk = file["a0"].id.get_chunk_info(0)
    content = bytearray(path.read_bytes())
    content[chunk.byte_offset + chunk.size // 2] ^= 4
    path.write_bytes(content)
    with hs.open(path) as dataset, pytest.raises(hs.Error, match="a0"):
        dataset["a0"][0, 0]


def test_an_unknown_filter_fails_only_the_chunks_that_need_it(tmp_path):
    path, row = tmp_path / "a.h5", np.arange(4, dtype="<i4")
    with h5py.File(path, "w") as file:
        array = file.create_dataset(
            "a", (2, 4), row.dtype, chunks=(1, 4), compression=40001, allow_unknown_filter=True
        )
        array.id.write_direct_chunk((0, 0), row.tobytes(), filter_mask=1)
        array.id.write_direct_chunk((1, 0), row.tobytes(), filter_mask=0)
    with hs.open(path) as dataset:
        np.testing.assert_array_equal(dataset["a"][0], row)
        with pytest.raises(hs.Error, match="40001"):
            dataset["a"][1]
