"""Every type, in arrays and in attributes, against h5py."""

import ctypes
import itertools

import h5py
import numpy as np
import pytest
from h5py import h5t

import hyperslab as hs
from hdf5_reading import LIBHDF5, CountingFile, assert_file_reads, assert_same, counting

TEXT = h5py.string_dtype()
NUMBERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]


def write(path, values, version="earliest"):
    with h5py.File(path, "w", libver=version) as file:
        file["contiguous"] = values
        file.create_dataset("chunked", data=values, chunks=(2,) * values.ndim, compression="gzip")
        file.attrs["attribute"] = values
    return path


def write_stored(path, datatype, stored):
    """An array `a` of exactly these bytes."""
    values = np.frombuffer(stored, f"V{datatype.get_size()}")
    with h5py.File(path, "w", libver="latest") as file:
        array = h5py.h5d.create(file.id, b"a", datatype, h5py.h5s.create_simple(values.shape))
        array.write(h5py.h5s.ALL, h5py.h5s.ALL, values, mtype=datatype)
    return path


def objects(items, dtype):
    array = np.empty(len(items), dtype)
    for index, item in enumerate(items):
        array[index] = item
    return array


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", [*NUMBERS, "?", "S3", "V4"])
def test_plain_types(tmp_path, order, dtype):
    values = counting((3, 5))
    values = values.view(dtype) if dtype == "V4" else (values * (1 + 2j) if "c" in dtype else values % 7)
    assert_file_reads(write(tmp_path / "a.h5", values.astype(order + dtype)))


@pytest.mark.parametrize("dtype", ["<M8[s]", ">m8[10ms]", "<M8[D]"])
def test_times_that_h5py_stores_as_opaque(tmp_path, dtype):
    assert_file_reads(write(tmp_path / "a.h5", counting((4,)).astype(h5py.opaque_dtype(np.dtype(dtype)))))


@pytest.mark.parametrize("base", ["i1", ">u2", "<i8"])
def test_enumerations(tmp_path, base):
    dtype = h5py.enum_dtype({"one": 1, "two": 2, "three": 3}, base)
    assert_file_reads(write(tmp_path / "a.h5", counting((3,), dtype)))


@pytest.mark.parametrize("base", [h5t.STD_I16LE, h5t.STD_U16BE, h5t.STD_I32BE, h5t.STD_I64LE, h5t.STD_U64LE])
@pytest.mark.parametrize(("precision", "offset"), [(1, 0), (12, 0), (9, 5), (15, 1)])
def test_integers_of_odd_precision(tmp_path, base, precision, offset):
    datatype = base.copy()
    datatype.set_precision(precision)
    datatype.set_offset(offset)
    assert_file_reads(write_stored(tmp_path / "a.h5", datatype, np.random.default_rng(0).bytes(400)))


def test_integers_of_three_bytes_and_bit_fields(tmp_path):
    datatype = h5t.STD_I32BE.copy()
    datatype.set_size(3)
    path = write_stored(tmp_path / "a.h5", datatype, b"\xff\xff\xfe\x01\x00\x00")
    assert_same(hs.open(path)["a"][...], np.array([-2, 65536], "i4"))
    assert_file_reads(write_stored(tmp_path / "b.h5", h5t.STD_B16BE, b"\x80\x01\x00\x02"))


@pytest.mark.parametrize(("exponent", "bias"), [(8, 127), (4, 7), (6, 31), (10, 511)])
def test_every_value_of_unusual_floats(tmp_path, exponent, bias):
    datatype = h5t.IEEE_F32BE.copy()
    datatype.set_fields(15, 15 - exponent, exponent, 0, 15 - exponent)
    datatype.set_precision(16)
    datatype.set_size(2)
    datatype.set_ebias(bias)
    assert_file_reads(write_stored(tmp_path / "a.h5", datatype, np.arange(1 << 16, dtype="u2").tobytes()))


@pytest.mark.parametrize(("stored", "read"), [(np.longdouble, "f8"), (np.clongdouble, "c16")])
def test_long_double_reads_as_double(tmp_path, stored, read):
    values = np.array([0, -1, 1e300, 5e-320, np.inf, -np.inf, np.nan, np.longdouble(1) / 3], stored)
    assert_same(hs.open(write(tmp_path / "a.h5", values))["chunked"][...], values.astype(read))


@pytest.mark.skipif(h5py.version.hdf5_version_tuple < (2,), reason="the complex class came with HDF5 2.0")
@pytest.mark.parametrize(("name", "dtype"), [("F32LE", "<c8"), ("F64BE", ">c16")])
def test_the_complex_class(tmp_path, name, dtype):
    LIBHDF5.H5Tcopy.restype = ctypes.c_int64
    datatype = h5t.typewrap(LIBHDF5.H5Tcopy(ctypes.c_int64.in_dll(LIBHDF5, f"H5T_COMPLEX_IEEE_{name}_g")))
    values = np.array([1 + 2j, -3.5j], dtype)
    assert_same(hs.open(write_stored(tmp_path / "a.h5", datatype, values.tobytes()))["a"][...], values)


@pytest.mark.parametrize("padding", [h5t.STR_NULLTERM, h5t.STR_NULLPAD, h5t.STR_SPACEPAD])
def test_padding_of_fixed_strings(tmp_path, padding):
    datatype = h5t.C_S1.copy()
    datatype.set_size(4)
    datatype.set_strpad(padding)
    assert_file_reads(write_stored(tmp_path / "a.h5", datatype, b"fullab  a\0zz a\0\0    "))


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_compounds_of_every_mix_of_byte_order(tmp_path, version, align):
    for a, b, c in itertools.product("<>", repeat=3):
        inner = np.dtype([("flag", "?"), ("pair", f"{c}f8", (2, 2))], align=align)
        dtype = np.dtype(
            [("count", f"{a}i2"), ("size", f"{b}f4"), ("inner", inner), ("tag", "S3")], align=align
        )
        values = np.array([(n, n / 4, (n % 2, counting((2, 2)) * n), b"ab") for n in range(5)], dtype)
        assert_file_reads(write(tmp_path / "a.h5", values, version))


def test_members_out_of_order_and_array_elements(tmp_path):
    dtype = np.dtype({"names": ["a", "b"], "formats": ["<i4", "<i4"], "offsets": [4, 0]})
    with h5py.File(write(tmp_path / "a.h5", np.array([(1, 2), (3, 4)], dtype)), "a") as file:
        file.create_dataset("arrays", (4,), np.dtype((">i2", (2, 3))))[...] = counting((4, 2, 3))
    assert_file_reads(tmp_path / "a.h5")


def test_variable_length_types(tmp_path):
    ragged = objects([counting((n,), "f4") for n in [3, 0, 1, 5000]], h5py.vlen_dtype("f4"))
    assert_file_reads(write(tmp_path / "a.h5", ragged))
    dtype = np.dtype([("id", ">i2"), ("name", TEXT), ("pair", TEXT, (2,)), ("list", h5py.vlen_dtype("i4"))])
    records = objects([(n, "é" * n, ["a", "b" * n], counting((n + 1,))) for n in range(4)], dtype)
    assert_file_reads(write(tmp_path / "b.h5", records))


def test_sequences_of_big_endian_numbers(tmp_path):
    """h5py gives their bytes unswapped, so what was written is the reference."""
    values = objects([counting((2,), ">u8"), counting((3,), ">u8")], h5py.vlen_dtype(">u8"))
    assert_same(hs.open(write(tmp_path / "a.h5", values))["chunked"][...], values)


@pytest.mark.parametrize("chunks", [None, (3,)])
@pytest.mark.parametrize("fill", [None, "none"])
def test_variable_length_elements_that_were_never_written(tmp_path, chunks, fill):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("text", (10,), TEXT, chunks=chunks, fillvalue=fill)[4] = "four"
        file.create_dataset("lists", (10,), h5py.vlen_dtype("i4"), chunks=chunks)[4] = [1, 2]
    dataset = hs.open(tmp_path / "a.h5")
    assert list(dataset["text"][:]) == [fill or ""] * 4 + ["four"] + [fill or ""] * 5
    assert [list(item) for item in dataset["lists"][:]] == [[]] * 4 + [[1, 2]] + [[]] * 5


def test_each_heap_collection_is_read_once(tmp_path):
    values = np.array([f"{n:0200}" for n in range(10_000)], TEXT).reshape(100, 100)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", data=values, chunks=(100, 1))
    source = CountingFile((tmp_path / "a.h5").read_bytes())
    assert (hs.open(source)["a"][...] == values).all()
    assert 0 < source.count < 1.5 * len(source.getvalue())


def test_references_read_as_paths(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        array = file.create_dataset("g/h/a", data=counting((4,)))
        file.create_dataset("objects", (4,), h5py.ref_dtype)[:3] = [array.ref, file["g"].ref, file.ref]
        file.create_dataset("regions", (2,), h5py.regionref_dtype)[0] = array.regionref[1:3]
        file.attrs["target"] = array.ref
    dataset = hs.open(tmp_path / "a.h5")
    assert list(dataset["objects"][:]) == ["/g/h/a", "/g", "/", ""]
    assert list(dataset["regions"][:]) == ["/g/h/a", ""]
    assert dataset.attrs["target"] == "/g/h/a"


def test_the_references_of_hdf5_1_12(tmp_path):
    def handle(item):
        return ctypes.c_int64(item.id)

    references, default = np.zeros((4, 64), "u1"), ctypes.c_int64(0)
    slots = [ctypes.c_void_p(row.ctypes.data) for row in references]
    datatype = ctypes.c_int64.in_dll(LIBHDF5, "H5T_STD_REF_g")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["g/a"], file["g"].attrs["note"] = counting((4,)), 1
        region, space = file["g/a"].id.get_space(), h5py.h5s.create_simple((4,))
        region.select_hyperslab((1,), (2,))
        root = handle(file.id)
        assert LIBHDF5.H5Rcreate_object(root, b"g/a", default, slots[0]) >= 0
        assert LIBHDF5.H5Rcreate_region(root, b"g/a", handle(region), default, slots[1]) >= 0
        assert LIBHDF5.H5Rcreate_attr(root, b"g", b"note", default, slots[2]) >= 0
        LIBHDF5.H5Dcreate2.restype = ctypes.c_int64
        array = ctypes.c_int64(LIBHDF5.H5Dcreate2(root, b"r", datatype, handle(space), *[default] * 3))
        assert LIBHDF5.H5Dwrite(array, datatype, *[default] * 3, slots[0]) >= 0
        LIBHDF5.H5Dclose(array)
        for slot in slots[:3]:
            LIBHDF5.H5Rdestroy(slot)
    assert list(hs.open(tmp_path / "a.h5")["r"][:]) == ["/g/a", "/g/a", "/g", ""]


def test_an_unknown_type_fails_alone(tmp_path):
    with h5py.File(write_stored(tmp_path / "a.h5", h5t.UNIX_D32LE, bytes(8)), "a") as file:
        file["fine"], file["nothing"], file.attrs["fine"] = [1], h5py.Empty("f4"), 2
        h5py.h5a.create(file.id, b"time", h5t.UNIX_D32LE, h5py.h5s.create_simple((1,)))
    dataset = hs.open(tmp_path / "a.h5")
    assert [array.shape for array in dataset.walk()] == [(2,), (1,), (0,)]
    assert (dataset["fine"][0], dataset.attrs["fine"]) == (1, 2)
    for read in [lambda: dataset["a"][...], lambda: dataset.attrs["time"]]:
        with pytest.raises(hs.Error, match="time type"):
            read()
