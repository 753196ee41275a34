"""Data sets: types, storage and coders, against pyhdf and hdp."""

import io
import re
import struct
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pyhdf.SD import SD, SDC

import hyperslab as hs
from confined import confined
from hdf4_files import (
    CODES,
    COMPRESSED,
    LINKED,
    LITTLE_ENDIAN,
    SPECIAL,
    assemble,
    call,
    chunking,
    dumped,
    elements_of,
    linked,
    sample,
    write,
)
from hdf4_streams import check_long_stream, without_cache
from http_server import Rounds

CODERS = {"rle": (1, 0), "huffman": (3, 2), "huffman-3": (3, 3), "deflate": (4, 6)}


def check(path, expected=None):
    expected = SD(str(path)).select("v").get() if expected is None else expected
    array = hs.open(path)["v"]
    assert_array_equal(array[...], expected, strict=True)
    for key in (np.s_[1::3, ...], np.s_[::-2, ..., 1:4], np.s_[-1, ...]):
        assert_array_equal(array[key], expected[key], strict=True)
    return array


@pytest.mark.parametrize("dtype", CODES)
@pytest.mark.parametrize("order", [0, LITTLE_ENDIAN])
def test_types_in_either_byte_order(tmp_path, dtype, order):
    values = sample((9, 7), dtype)
    file = call("SDstart", tmp_path / "a.hdf", SDC.CREATE)
    array = call("SDcreate", file, "v", CODES[dtype] | order, 2, [9, 7])
    call("SDwritedata", array, [0, 0], None, [9, 7], values)
    call("SDend", file)
    check(tmp_path / "a.hdf", values)
    assert_array_equal(dumped(tmp_path / "a.hdf", "dumpsds", 0, dtype), values.ravel())


@pytest.mark.parametrize("code", [*CODES.values(), SDC.CHAR, SDC.UCHAR8])
def test_unwritten_data_reads_as_the_default_fill(tmp_path, code):
    file = SD(str(tmp_path / "a.hdf"), SDC.WRITE | SDC.CREATE)
    file.create("v", code, (4, 5))
    file.end()
    assert check(tmp_path / "a.hdf").fill_value is None


@pytest.mark.parametrize("storage", ["plain", "compressed", "chunked"])
@pytest.mark.parametrize("written", [False, True])
def test_unwritten_parts_read_as_the_fill_value(tmp_path, storage, written):
    file = SD(str(tmp_path / "a.hdf"), SDC.WRITE | SDC.CREATE)
    array = file.create("v", SDC.UINT16, (8, 9))
    array.setfillvalue(65535)
    if storage == "compressed":
        array.setcompress(SDC.COMP_DEFLATE, 1)
    if storage == "chunked":
        call("SDsetchunk", array._id, *chunking((3, 4), 4, 1))
    if written:
        array[2:3, :] = sample((1, 9), "u2")
    array.endaccess()
    file.end()
    assert check(tmp_path / "a.hdf").fill_value == 65535


@pytest.mark.parametrize("coder", [None, *CODERS])
@pytest.mark.parametrize("chunks", [None, (4, 7, 16)])
def test_coders_with_and_without_chunks(tmp_path, coder, chunks):
    def prepare(array):
        if chunks:
            call("SDsetchunk", array._id, *chunking(chunks, *CODERS.get(coder, ())))
        elif coder:
            array.setcompress(*CODERS[coder])

    values = sample((9, 20, 33))
    array = check(write(tmp_path / "a.hdf", values, prepare), values)
    assert (array.chunks, len(array.filters)) == (chunks, bool(coder))


@pytest.mark.parametrize("coder", CODERS)
def test_compressed_in_linked_blocks(tmp_path, coder):
    values = sample((20, 33))
    elements = elements_of(write(tmp_path / "a.hdf", values, lambda array: array.setcompress(*CODERS[coder])))
    elements |= linked(COMPRESSED, 1, elements.pop((COMPRESSED, 1)))
    path = assemble(tmp_path / "linked.hdf", elements)
    assert_array_equal(SD(str(path)).select("v").get(), values)
    check(path, values)


def test_a_plain_chunk_among_compressed_ones(tmp_path):
    values = sample((8, 6))
    path = write(
        tmp_path / "a.hdf", values, lambda array: call("SDsetchunk", array._id, *chunking((4, 6), 4, 6))
    )
    elements = elements_of(path)
    del elements[61 | SPECIAL, 1]
    elements[61, 1] = (~values[:4]).astype(">i2").tobytes()
    assert_array_equal(check(assemble(tmp_path / "mixed.hdf", elements))[:4], ~values[:4])


@pytest.mark.parametrize(
    ("dtype", "highest", "bits"), [("u1", 6, 5), ("i2", 12, 9), ("i4", 31, 32), ("u4", 20, 3)]
)
@pytest.mark.parametrize("extend_sign", [0, 1])
@pytest.mark.parametrize("fill_ones", [0, 1])
def test_nbit(tmp_path, dtype, highest, bits, extend_sign, fill_ones):
    def prepare(array):
        call("SDsetnbitdataset", array._id, highest, bits, extend_sign, fill_ones)

    assert check(write(tmp_path / "a.hdf", sample((11, 13), dtype), prepare)).filters[0] == f"nbit:{bits}"


def test_nbit_in_chunks(tmp_path):
    def prepare(array):
        definition, _ = chunking((4, 5))
        definition.words[32:36] = [12, 9, 1, 0]
        call("SDsetchunk", array._id, definition, 5)

    assert check(write(tmp_path / "a.hdf", sample((11, 13)), prepare)).filters == ("nbit:9",)


def write_szip(path, values, framing="coded", coding=("nn", 16)):
    """No packaged HDF4 has szip. So libaec codes the values as a chunk of HDF5, which gets HDF4's framing."""
    stored = values.astype(values.dtype.newbyteorder(">"))
    with h5py.File(io.BytesIO(), "w") as file:
        coded = file.create_dataset(
            "v", data=stored, chunks=values.shape, compression="szip", compression_opts=coding
        ).id
        options, per_block, bits, per_line = coded.get_create_plist().get_filter(0)[2]
        skipped, chunk = coded.read_direct_chunk((0,) * values.ndim)
    assert not skipped
    stream = stored.tobytes() if framing == "given up" else chunk[4:]
    if framing != "none":
        options |= 1 << 16
        stream = struct.pack(">BI", framing == "given up", len(stream)) + stream + b"left over"
    elements = elements_of(write(path, values, lambda array: array.setcompress(4, 1)))
    key = next(key for key in elements if key[0] == 702 | SPECIAL)
    coder = struct.pack(">HIIIBB", 5, values.size, per_line, options, bits, per_block)
    return assemble(path, elements | {key: elements[key][:12] + coder, (COMPRESSED, 1): stream})


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4", "f8"])
@pytest.mark.parametrize("framing", ["none", "coded", "given up"])
@pytest.mark.parametrize("coding", [("nn", 8), ("ec", 32)])
def test_szip_from_libaec(tmp_path, dtype, framing, coding):
    values = sample((30, 123), dtype)
    assert list(check(write_szip(tmp_path / "a.hdf", values, framing, coding), values).filters) == ["szip"]


def test_unlimited_data_sets_keep_their_own_lengths(tmp_path):
    file = SD(str(tmp_path / "a.hdf"), SDC.WRITE | SDC.CREATE)
    arrays = [file.create(name, SDC.INT32, (SDC.UNLIMITED, 50)) for name in ("v", "short", "empty")]
    values = sample((900, 50), "i4")
    for array in arrays:
        array.dim(0).setname("time")
    for start in range(0, 900, 100):
        arrays[0][start : start + 100] = values[start : start + 100]
        arrays[1][start // 100] = values[start]
    file.end()
    assert any(tag == LINKED for tag, _ in elements_of(tmp_path / "a.hdf"))
    check(tmp_path / "a.hdf", values)
    dataset = hs.open(tmp_path / "a.hdf")
    assert_array_equal(dataset["short"][...], values[::100])
    assert [dataset[name].dims[0] for name in dataset] == ["time", "time~2", "time~3"]
    assert [dataset.dims[name] for name in ("time", "time~2", "time~3")] == [900, 9, 0]


def test_external_files_stay_in_the_directory(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    monkeypatch.chdir(tmp_path / "in")
    values = sample((6, 5))
    near = write(tmp_path / "in/near.hdf", values, lambda array: array.setexternalfile("data.bin", 10))
    far = write(tmp_path / "in/far.hdf", values, lambda array: array.setexternalfile("../data.bin", 0))
    monkeypatch.chdir("/")
    check(near, values)
    with pytest.raises(hs.Error, match="outside its own directory"):
        hs.open(far)["v"][...]
    assert_array_equal(hs.open(far, trust=[tmp_path])["v"][...], values)
    (tmp_path / "in/data.bin").unlink()
    with pytest.raises(hs.Error, match=r"external file data\.bin"):
        hs.open(near)["v"][...]


def test_attributes_dimensions_and_scales(tmp_path):
    def prepare(array):
        array.attr("text").set(SDC.CHAR, "kelvin\0")
        array.attr("numbers").set(SDC.FLOAT32, [1.5, 2.5])
        array.dim(0).setname("km/s")
        array.dim(0).setscale(SDC.INT16, [5, 6, 7])
        array.dim(1).setname("band")
        array.dim(1).attr("units").set(SDC.CHAR, "nm")

    dataset = hs.open(write(tmp_path / "a.hdf", sample((3, 2)), prepare))
    assert list(dataset) == ["v", "km_s"]
    assert (dataset["v"].dims, dataset.dims) == (("km_s", "band"), {"km_s": 3, "band": 2})
    assert dataset["v"].attrs["text"] == "kelvin"
    assert_array_equal(dataset["v"].attrs["numbers"], np.float32([1.5, 2.5]), strict=True)
    assert_array_equal(dataset["km_s"][...], np.int16([5, 6, 7]), strict=True)
    assert dict(dataset.attrs) == {"band.units": "nm"}


@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_the_old_form_looks_as_it_does_through_pyhdf(tmp_path, dtype):
    path, values = tmp_path / "a.hdf", sample((4, 5), dtype)
    call("DFSDclear")
    call("DFSDsetNT", CODES[dtype])
    call("DFSDsetdims", 2, [4, 5])
    call("DFSDsetdatastrs", "depth", "m", "F7.2", "cartesian")
    call("DFSDsetdimstrs", 2, "east", "km", "")
    call("DFSDsetdimscale", 1, 4, values[:, 0].copy())
    call("DFSDsetdimscale", 2, 5, values[1].copy())
    call("DFSDsetrange", np.array([9], dtype), np.array([1], dtype))
    call("DFSDsetcal", 0.5, 0.0, 10.0, 0.0, 22)
    call("DFSDadddata", path, 2, [4, 5], values)
    call("DFANputlabel", path, 720, call("DFSDlastref") & 0xFFFF, "a label")
    theirs, ours = SD(str(path)), hs.open(path)
    assert sorted(ours) == sorted(theirs.datasets()) and len(list(ours)) == 3
    for name in ours:
        array = theirs.select(name)
        assert_array_equal(ours[name][...], array.get(), strict=True)
        assert dict(ours[name].attrs) == array.attributes()
        assert ours[name].dims == tuple(array.dimensions())


@pytest.mark.parametrize("coder", ["rle", "huffman-3", "deflate", "nbit"])
def test_a_long_stream_is_read_in_one_pass(tmp_path, coder):
    def prepare(array):
        if coder == "nbit":
            call("SDsetnbitdataset", array._id, 13, 11, 1, 0)
        else:
            array.setcompress(*CODERS[coder])

    path = write(tmp_path / "a.hdf", sample((777, 701)), prepare)
    check_long_stream(path, SD(str(path)).select("v").get())


@pytest.mark.parametrize(
    ("dtype", "framing"), [("i2", "none"), ("f4", "coded"), ("f8", "coded"), ("f4", "given up")]
)
def test_a_long_szip_stream_is_read_in_two_passes(tmp_path, dtype, framing):
    values = sample((777, 701), dtype)
    path = write_szip(tmp_path / "a.hdf", values, framing)
    check_long_stream(path, values)


def growth_of_memory(path):
    """The most bytes that reading three rows adds to the process."""

    def peak():
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10

    array, before = hs.open(path)["v"], peak()
    for row in (len(array) - 1, 0, 2000):
        assert (array[row] == row // 64).all()
    return peak() - before


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("coder", ["szip", "rle", "deflate"])
def test_a_stream_of_68_mb_is_not_held(tmp_path, coder):
    values = (np.arange(4150, dtype="i4") // 64).repeat(4096).reshape(-1, 4096)
    if coder == "szip":
        write_szip(tmp_path / "a.hdf", values)
    else:
        write(tmp_path / "a.hdf", values, lambda array: array.setcompress(*CODERS[coder]))
    assert confined(growth_of_memory, tmp_path / "a.hdf") < 24 << 20


@pytest.mark.parametrize("cut", [3, 1000, -20])
def test_a_long_szip_stream_that_is_cut_off(tmp_path, cut):
    elements = elements_of(write_szip(tmp_path / "a.hdf", sample((500, 400), "i4")))
    path = assemble(tmp_path / "bad.hdf", elements | {(COMPRESSED, 1): elements[COMPRESSED, 1][:cut]})
    done = without_cache("import hyperslab; hyperslab.open(sys.argv[1])['v'][-1]", path)
    assert "/v: data: szip" in done.stderr


def test_a_long_chain_of_descriptors_takes_few_round_trips(web):
    values = np.random.default_rng(0).integers(0, 1 << 15, (256, 30_000), "i2")
    path = write(
        web.folder / "a.hdf",
        values,
        lambda array: call("SDsetchunk", array._id, *chunking((1, 30_000), 4, 1)),
    )
    web.alter = rounds = Rounds()
    array = hs.open(f"{web.url}/{path.name}")["v"]
    assert len(rounds.sizes) <= 8
    assert sum(map(sum, rounds.sizes)) < 1.1 * path.stat().st_size
    assert_array_equal(array[::50], values[::50])


@pytest.mark.parametrize("damage", [lambda data: data[:-1] + bytes([data[-1] ^ 1]), lambda data: data[:-2]])
def test_a_stream_must_end_in_its_checksum(tmp_path, damage):
    elements = elements_of(
        write(tmp_path / "a.hdf", sample((500, 400)), lambda array: array.setcompress(4, 1))
    )
    elements[COMPRESSED, 1] = damage(elements[COMPRESSED, 1])
    path = assemble(tmp_path / "bad.hdf", elements)
    with pytest.raises(hs.Error, match=r"bad\.hdf: /v: .*deflate"):
        hs.open(path)["v"][0]
    assert (
        "/v: data: deflate"
        in without_cache("import hyperslab; hyperslab.open(sys.argv[1])['v'][-1]", path).stderr
    )


def test_an_unknown_coder_fails_only_the_read(tmp_path):
    elements = elements_of(write(tmp_path / "a.hdf", sample((5, 4)), lambda array: array.setcompress(4, 1)))
    key = next(key for key in elements if key[0] == 702 | SPECIAL)
    elements[key] = elements[key][:12] + struct.pack(">H", 99)
    array = hs.open(assemble(tmp_path / "b.hdf", elements))["v"]
    assert array.shape == (5, 4)
    with pytest.raises(hs.Error, match="coder 99"):
        array[...]


@pytest.mark.parametrize(("following", "cause"), [(4, "loops"), (10**6, "pass the end")])
def test_a_broken_chain_of_descriptors(tmp_path, following, cause):
    path = write(tmp_path / "a.hdf", sample((5, 4)))
    data = path.read_bytes()
    path.write_bytes(data[:6] + struct.pack(">I", following) + data[10:])
    with pytest.raises(hs.Error, match=rf"a\.hdf: .*descriptors.*{cause}"):
        hs.open(path)


def test_updates_are_refused(tmp_path):
    with pytest.raises(hs.Error, match="read only"):
        hs.open(write(tmp_path / "a.hdf", sample((5, 4))), "r+")
