"""Zarr's types, fill values, codecs and layouts, against zarr-python in both directions."""

import itertools
import lzma

import netCDF4
import numcodecs as nc
import numpy as np
import pytest
import tensorstore
import zarr
from zarr import codecs
from zarr.codecs import numcodecs as wrapped

import hyperslab as hs
from zarr_files import assert_both_directions, assert_same, edit, quiet, ramp, store, theirs

pytestmark = quiet
PART = np.s_[1:5, ::2]
RECORD = np.dtype([("a", "<i2"), ("b", "<f8"), ("c", "S3"), ("d", [("e", "u1"), ("f", "<U2")])])
TYPES = [
    *[
        "?",
        "i1",
        "i2",
        "i4",
        "i8",
        "u1",
        "u2",
        "u4",
        "u8",
        "f2",
        "f4",
        "f8",
        "c8",
        "c16",
        "S3",
        "U3",
        "M8[s]",
        "M8[10ms]",
        "m8[ns]",
    ],
    RECORD,
]


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_types_with_their_fill_values(tmp_path, dtype, order, version):
    values = ramp((5, 4), dtype)
    group = zarr.open_group(tmp_path, mode="w", zarr_format=version)
    bytes_codec = codecs.BytesCodec(endian="big" if order == ">" else "little")
    options = {"serializer": bytes_codec} if version == 3 else {}
    stored = values.dtype.newbyteorder(order) if version == 2 else values.dtype
    array = group.create_array(
        "v", shape=(5, 4), dtype=stored, chunks=(2, 3), fill_value=values[2, 2], **options
    )
    array[:2] = values[:2]
    assert_same(hs.open(tmp_path)["v"].fill_value, np.asarray(values[2, 2]))
    assert_both_directions(tmp_path, np.s_[1:3, ::2], values[3:, :2])


def test_a_structure_with_both_byte_orders(tmp_path):
    values = ramp((5, 4), [("a", ">i2"), ("b", "<f4"), ("c", ">f8")])
    store(tmp_path, values, version=2, chunks=(2, 3))
    assert_both_directions(tmp_path, PART, values[:4, :2])


@pytest.mark.parametrize(
    "layout", [{"version": 2}, {"version": 2, "order": "F"}, {}, {"shards": (4, 6)}], ids=str
)
@pytest.mark.parametrize("kind", [str, bytes])
def test_items_of_any_length(tmp_path, kind, layout):
    spell = (lambda n: "é" * n) if kind is str else (lambda n: b"\0\xff" * n)
    values = np.array([spell(n) for n in range(20)], object).reshape(5, 4)
    dtype = str if kind is str else zarr.dtype.VariableLengthBytes()
    array = store(tmp_path, values, dtype=dtype, chunks=(2, 3), fill_value=spell(30), **layout)
    array.resize((9, 4))
    assert_both_directions(tmp_path, np.s_[3:7, ::2], values[:4, :2])


@pytest.mark.parametrize(
    ("dtype", "spelled", "expected"),
    [
        ("f4", "NaN", np.nan),
        ("f4", float("nan"), np.nan),
        ("f8", "-Infinity", -np.inf),
        ("f2", "Infinity", np.inf),
        ("f4", "0x7fc00001", np.uint32(0x7FC00001).view("f4")),
        ("f8", "0x3ff8000000000000", 1.5),
        ("c8", ["0x3f800000", "NaN"], complex(1, np.nan)),
        ("u8", 2**64 - 1, 2**64 - 1),
        ("i8", 1 - 2**63, 1 - 2**63),
        ("i2", 7.0, 7),
        ("M8[s]", "NaT", "NaT"),
        ("S3", "YWI=", b"ab"),
        ("V2", [1, 2], b"\1\2"),
        ("i4", None, 0),
    ],
)
def test_spellings_of_fill_values(tmp_path, dtype, spelled, expected):
    zarr.create_array(tmp_path, shape=(2,), dtype=dtype)
    edit(tmp_path / "zarr.json", fill_value=spelled)
    assert_same(hs.open(tmp_path)["/"][...], np.full(2, expected, dtype))


RAW_LZMA = [{"id": lzma.FILTER_DELTA, "dist": 4}, {"id": lzma.FILTER_LZMA2, "preset": 1}]
COMPRESSORS = [
    nc.GZip(), nc.Zlib(), nc.Zstd(checksum=True), nc.LZ4(), nc.BZ2(), nc.LZMA(preset=1),
    nc.LZMA(format=lzma.FORMAT_ALONE, preset=1), nc.LZMA(format=lzma.FORMAT_RAW, filters=RAW_LZMA),
    nc.CRC32(), nc.CRC32(location="end"), nc.CRC32C(), nc.CRC32C(location="start"), nc.Adler32(),
    nc.Fletcher32(), nc.JenkinsLookup3(initval=7), nc.Shuffle(4),
    *(nc.Blosc(name, 5, shuffle) for name in nc.blosc.list_compressors() for shuffle in (0, 1, 2)),
    nc.Blosc(blocksize=256), nc.Blosc(clevel=0), nc.Blosc(shuffle=-1),
]  # fmt: skip


@pytest.mark.parametrize("codec", COMPRESSORS, ids=repr)
def test_compressors_and_checksums(tmp_path, codec):
    values = ramp((50, 47), "f4") // 3
    store(tmp_path, values, version=2, chunks=(41, 45), compressors=codec)
    assert_both_directions(tmp_path, PART, -1)


FILTERS = [
    ("i8", nc.Delta("<i8", "<i2")), ("i4", nc.Delta("<i4", "<i1")), ("u2", nc.Delta("<u2")),
    ("f8", nc.Delta("<f8", "<f4")), ("f8", nc.FixedScaleOffset(1000, 10, "<f8", "<i2")),
    ("f4", nc.FixedScaleOffset(-0.5, 7, "<f4", "<u2")), ("i4", nc.FixedScaleOffset(-9, 1, "<i4", "u1")),
    ("f8", nc.Quantize(1, "<f8", "<f4")), ("f4", nc.Quantize(2, "<f4")), ("f4", nc.BitRound(3)),
    ("f8", nc.AsType("<f4", "<f8")), ("i8", nc.AsType("<i2", "<i8")), ("?", nc.PackBits()),
]  # fmt: skip


@pytest.mark.parametrize("layout", ["C", "F", "little", "big"])
@pytest.mark.parametrize(("dtype", "codec"), FILTERS, ids=repr)
def test_filters_whose_stored_type_differs(tmp_path, dtype, codec, layout):
    if (codec, layout) in [
        (nc.BitRound(3), "F"),
        *((nc.Quantize(1, "<f8", "<f4"), e) for e in ("little", "big")),
    ]:
        pytest.skip("zarr-python does not read back what it writes")
    if layout in "CF":
        options = {"version": 2, "order": layout, "filters": [codec]}
    else:
        settings = codec.get_config()
        del settings["id"]
        named = getattr(wrapped, type(codec).__name__)(**settings)
        options = {"filters": [named], "serializer": codecs.BytesCodec(endian=layout)}
    values = (ramp((6, 6), "f8") * 1.37 % 5 // (3 if dtype == "?" else 1e-3) / 1e3).astype(dtype)
    store(tmp_path / "ours", values, chunks=(3, 3), **options)
    store(tmp_path / "theirs", values[::-1].copy(), chunks=(3, 3), **options)
    assert_both_directions(tmp_path / "ours", ..., values[::-1], theirs(tmp_path / "theirs"))


@pytest.mark.parametrize(
    "name", ["Zlib", "GZip", "BZ2", "LZMA", "LZ4", "Zstd", "Blosc", "Shuffle", "CRC32", "Adler32"]
)
def test_numcodecs_under_their_version_3_names(tmp_path, name):
    store(tmp_path, ramp((5, 4)), chunks=(2, 3), compressors=[getattr(wrapped, name)(), codecs.Crc32cCodec()])
    assert_both_directions(tmp_path, PART, -1)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
@pytest.mark.parametrize("name", ["ZFPY", "PCodec"])
def test_codecs_of_whole_arrays(tmp_path, name, dtype, version):
    plain, named = {"compressors": getattr(nc, name)()}, {"serializer": getattr(wrapped, name)()}
    store(
        tmp_path, ramp((9, 11), dtype), version=version, chunks=(5, 7), **(plain if version == 2 else named)
    )
    assert_same(hs.open(tmp_path)["v"][...], theirs(tmp_path))


@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_scale_offset(tmp_path, dtype):
    store(tmp_path, ramp((5, 4), dtype), chunks=(2, 3), filters=[codecs.ScaleOffset(offset=5, scale=4)])
    assert_both_directions(tmp_path, PART, -1)


def test_cast_value(tmp_path):
    values = ramp((5, 4), "f8") / 3
    values[1, 1] = np.nan
    cast = codecs.CastValue(
        data_type="uint8", scalar_map={"encode": [("NaN", 255)], "decode": [(255, "NaN")]}
    )
    store(tmp_path, values, chunks=(2, 3), filters=[codecs.ScaleOffset(scale=10), cast])
    np.testing.assert_array_equal(hs.open(tmp_path)["v"][...], theirs(tmp_path), strict=True)
    with hs.open(tmp_path, "r+") as dataset, pytest.raises(hs.Error, match="cast_value"):
        dataset["v"][0] = 1


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
@pytest.mark.parametrize("shards", [None, (4, 6, 4)], ids=str)
def test_every_transposition_with_integer_indices(tmp_path, order, shards):
    values = ramp((5, 7, 6))
    store(tmp_path, values, chunks=(2, 3, 4), shards=shards, filters=[codecs.TransposeCodec(order=order)])
    array = hs.open(tmp_path)["v"]
    for key in itertools.product([1, slice(None, None, -2)], repeat=3):
        assert_same(array[key], values[key])
    assert_both_directions(tmp_path, np.s_[1, :, 3], -1)


@pytest.mark.parametrize("shape", [(7,), (5, 7), (3, 5, 7), (3, 4, 5, 3)], ids=str)
def test_fortran_order(tmp_path, shape):
    store(tmp_path, ramp(shape), version=2, order="F", chunks=[n - 1 for n in shape], compressors=None)
    assert_both_directions(tmp_path, np.s_[..., 1::2], -1)


@pytest.mark.parametrize("shape", [(), (5,), (12, 4)], ids=str)
@pytest.mark.parametrize("separator", [None, ".", "/"])
@pytest.mark.parametrize(("version", "name"), [(2, "v2"), (3, "v2"), (3, "default")])
def test_chunk_keys(tmp_path, version, name, separator, shape):
    encoding = {"name": name, "separator": separator or ("." if name == "v2" else "/")}
    store(tmp_path, ramp(shape), version=version, chunks=[3] * len(shape), chunk_key_encoding=encoding)
    if separator is None and version == 3:
        edit(tmp_path / "v/zarr.json", chunk_key_encoding={"name": name})
    elif separator is None:
        document = tmp_path / "v/.zarray"
        document.write_text(document.read_text().replace("dimension_separator", "unused"))
    assert_same(hs.open(tmp_path)["v"][...], ramp(shape))
    assert_both_directions(tmp_path, ..., -1)


def sharding(shape, inner, location="end", index=("bytes", "crc32c"), endian="little"):
    named = [{"name": n, "configuration": {"endian": endian}} if n == "bytes" else {"name": n} for n in index]
    settings = {"chunk_shape": shape, "codecs": inner, "index_codecs": named, "index_location": location}
    return {"name": "sharding_indexed", "configuration": settings}


def transpose(*order):
    return {"name": "transpose", "configuration": {"order": list(order)}}


BYTES = {"name": "bytes", "configuration": {"endian": "big"}}
GZIP = {"name": "gzip", "configuration": {"level": 1}}
SHARDED = [
    *(
        [sharding([2, 3, 4], [transpose(1, 2, 0), BYTES, GZIP], location, index, endian)]
        for location in ("start", "end")
        for index, endian in [(["bytes"], "little"), (["bytes", "crc32c"], "big")]
    ),
    [sharding([2, 3, 8], [sharding([1, 3, 2], [BYTES], "start")])],
    [sharding([4, 3, 4], [transpose(2, 0, 1), sharding([2, 2, 3], [BYTES, GZIP])], "start")],
    [transpose(1, 2, 0), sharding([3, 4, 2], [transpose(0, 2, 1), BYTES])],
]


@pytest.mark.parametrize("chain", SHARDED)
def test_shards_against_tensorstore(tmp_path, chain):
    grid = {"name": "regular", "configuration": {"chunk_shape": [4, 6, 8]}}
    metadata = {
        "shape": [9, 7, 10],
        "data_type": "int32",
        "chunk_grid": grid,
        "fill_value": -7,
        "codecs": chain,
    }
    spec = {"driver": "zarr3", "kvstore": f"file://{tmp_path}/"}
    array = tensorstore.open(spec | {"metadata": metadata}, create=True).result()
    array[1:6, 2:, :4] = ramp((5, 5, 4))
    model = array.read().result()
    with hs.open(tmp_path, "r+") as dataset:
        assert_same(dataset["/"][...], model)
        assert_same(dataset["/"][5, ::-2, 1:], model[5, ::-2, 1:])
        dataset["/"][3:, 1, 2::3] = model[3:, 1, 2::3] = ramp((6, 3))
    assert_same(tensorstore.open(spec).result().read().result(), model)


def test_a_shard_behind_a_compressor(tmp_path):
    serializer = codecs.ShardingCodec(chunk_shape=(2, 2))
    store(tmp_path, ramp((5, 7)), chunks=(4, 4), serializer=serializer, compressors=codecs.GzipCodec())
    assert_both_directions(tmp_path, PART, -1)


def test_a_rectilinear_grid(tmp_path):
    with zarr.config.set({"array.rectilinear_chunks": True}):
        store(tmp_path, ramp((10, 7)), chunks=[[1, 1, 1, 4, 3], [2, 5]])
        assert_both_directions(tmp_path, PART, -1)
    with hs.open(tmp_path, "r+") as dataset, pytest.raises(hs.Error, match="cannot grow"):
        dataset["v"].resize((11, 7))


@pytest.mark.parametrize(
    ("version", "members", "cause"),
    [
        (2, {"dtype": "|O", "filters": [{"id": "pickle"}]}, "pickle.* refused"),
        (2, {"compressor": {"id": "pickle"}}, "pickle.* refused"),
        (2, {"compressor": {"id": "brotli"}}, "brotli"),
        (2, {"dtype": "<f16"}, "<f16"),
        (2, {"chunks": [0]}, "length of zero"),
        (2, {"fill_value": 2**40}, "fill value"),
        (3, {"data_type": "bfloat16"}, "bfloat16"),
        (3, {"codecs": [BYTES, {"name": "rot13"}]}, "rot13"),
        (3, {"codecs": [GZIP, BYTES]}, "out of place"),
        (3, {"codecs": [transpose(1), BYTES]}, "permutation"),
        (3, {"codecs": [sharding([3], [BYTES])]}, "do not divide"),
        (3, {"chunk_key_encoding": {"name": "hashed"}}, "hashed"),
        (3, {"chunk_grid": {"name": "hexagonal"}}, "hexagonal"),
        (3, {"storage_transformers": [{"name": "manifest"}]}, "manifest"),
        (3, {"future": {"name": "x"}}, "future"),
    ],
)
def test_what_is_not_understood_fails_its_own_array_alone(tmp_path, version, members, cause):
    store(tmp_path, ramp((4,)), version=version, chunks=(4,))
    zarr.open_group(tmp_path, mode="r+").create_array("w", data=ramp((3,)))
    edit(tmp_path / "v" / (".zarray" if version == 2 else "zarr.json"), **members)
    dataset = hs.open(tmp_path)
    assert [(array.path, array.shape) for array in dataset.walk()] == [("/v", (4,)), ("/w", (3,))]
    with pytest.raises(hs.Error, match=f"/v: .*{cause}"):
        dataset["v"][...]
    assert_same(dataset["w"][...], ramp((3,)))


def test_an_optional_extension_is_passed_over(tmp_path):
    store(tmp_path, ramp((4,)))
    edit(tmp_path / "v/zarr.json", future={"name": "x", "must_understand": False})
    assert_same(hs.open(tmp_path)["v"][...], ramp((4,)))


@pytest.mark.parametrize(
    "change", [lambda b: b[:-1], lambda b: b + b"\0", lambda b: b""], ids=["short", "long", "empty"]
)
@pytest.mark.parametrize(
    "layout", [{"compressors": None}, {"compressors": codecs.Crc32cCodec()}, {}, {"shards": (600,)}], ids=str
)
def test_a_damaged_chunk_is_an_error_that_names_its_key(tmp_path, layout, change):
    store(tmp_path, ramp((1200,)), chunks=(600,), **layout)
    chunk = tmp_path / "v/c/1"
    chunk.write_bytes(change(chunk.read_bytes()))
    array = hs.open(tmp_path)["v"]
    assert_same(array[:600], ramp((600,)))
    for key in (..., 600):
        with pytest.raises(hs.Error, match="v/c/1"):
            array[key]


@pytest.mark.parametrize("mode", ["nczarr", "zarr"])
@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
@pytest.mark.parametrize("fletcher32", [False, True])
def test_what_netcdf_c_shuffles_and_compresses(tmp_path, mode, dtype, fletcher32):
    """It states the size of the shuffled elements as 0."""
    values = ramp((6, 4), dtype)
    with netCDF4.Dataset(f"file://{tmp_path}/s#mode={mode},file", "w") as file:
        file.createDimension("y", 6)
        file.createDimension("x", 4)
        options = {"shuffle": True, "fletcher32": fletcher32, "chunksizes": (4, 4)}
        file.createVariable("v", dtype, ("y", "x"), "zlib", **options)[:] = values
    assert_same(hs.open(tmp_path / "s")["v"][...], values)
