"""Files that pass a limit of docs/limits.md, each with the words that its refusal must hold."""

import json
import struct
from functools import reduce

import h5py
import netCDF4
import numpy as np
from pyhdf.SD import SD, SDC

import hyperslab as hs

CASES = {}
BYTES = {"name": "bytes", "configuration": {"endian": "little"}}


def refused_with(words):
    def register(write):
        CASES[write.__name__] = (write, words)

    return register


def refusal(path):
    """The message that reading all of a dataset ends with."""
    try:
        for array in hs.open(path).walk():
            array[...], array.decoded[...]
        hs.open(path)["t"]
    except hs.Error as error:
        return str(error)
    return "it was read"


def write_zarr2(path, **changes):
    path.mkdir()
    plain = {"zarr_format": 2, "shape": [4], "chunks": [4], "dtype": "|u1", "fill_value": None, "order": "C"}
    (path / ".zarray").write_text(json.dumps(plain | {"compressor": None, "filters": None} | changes))
    (path / "0").write_bytes(b"1234")


def write_zarr3(path, **changes):
    path.mkdir()
    plain = {"zarr_format": 3, "node_type": "array", "shape": [4], "data_type": "uint8", "fill_value": 0}
    plain["chunk_grid"] = {"name": "regular", "configuration": {"chunk_shape": [4]}}
    plain |= {"chunk_key_encoding": {"name": "default"}, "codecs": [BYTES]}
    (path / "zarr.json").write_text(json.dumps(plain | changes))


@refused_with("64")
def zarr_axes(path):
    write_zarr2(path, shape=[1] * 65, chunks=[1] * 65)


@refused_with("limit of 64")
def netcdf3_axes(path):
    with netCDF4.Dataset(path, "w", format="NETCDF3_CLASSIC") as file:
        file.createVariable("t", "i1", [file.createDimension(f"d{axis}", 1) for axis in range(65)])


@refused_with("limit of 4294967296")
def chunk_bytes(path):
    write_zarr2(path, chunks=[1 << 40], compressor={"id": "zlib"})


@refused_with("1073741824")
def element_bytes(path):
    write_zarr2(path, dtype=f"|S{(1 << 30) + 1}")


@refused_with("more than 32")
def filters(path):
    write_zarr2(path, filters=[{"id": "shuffle", "elementsize": 2}] * 33)


@refused_with("fit in memory")
def selection_larger_than_memory(path):
    write_zarr2(path, shape=[1 << 40])


@refused_with("memory")
def selection_larger_than_any_memory(path):
    write_zarr2(path, shape=[1 << 40] * 3, chunks=[1] * 3)


@refused_with("16")
def nested_shards(path):
    def shard(inner, _):
        configuration = {"chunk_shape": [4], "codecs": [inner], "index_codecs": [BYTES]}
        return {"name": "sharding_indexed", "configuration": configuration}

    write_zarr3(path, codecs=[reduce(shard, range(18), BYTES)])


@refused_with("4194304")
def listed_chunks(path):
    grid = {"name": "rectilinear", "configuration": {"kind": "inline", "chunk_shapes": [[[1, 1 << 40], 2]]}}
    write_zarr3(path, shape=[(1 << 40) + 2], chunk_grid=grid)


@refused_with("2147483648")
def document_bytes(path):
    write_zarr3(path)
    with (path / "zarr.json").open("r+b") as file:
        file.truncate(3 << 30)


@refused_with("malformed")
def nested_json(path):
    write_zarr2(path, filters="nested")
    document = path / ".zarray"
    document.write_text(document.read_text().replace('"nested"', "[" * 100_000 + "]" * 100_000))


@refused_with("limit of 268435456")
def netcdf3_header_bytes(path):
    with path.open("wb") as file:
        # No records and no dimensions, then one attribute "a" of 2**30 characters.
        file.write(b"CDF\1" + struct.pack(">6I4s2I", 0, 0, 0, 12, 1, 1, b"a", 2, 1 << 30))
        file.truncate(2 << 30)


@refused_with("more than 256 deep")
def nested_groups(path):
    with h5py.File(path, "w") as file:
        file.create_group("g/" * 300)


@refused_with("limit of 32")
def nested_types(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("t", (1,), reduce(lambda inner, _: np.dtype([("a", inner)]), range(40), "u1"))


@refused_with("more than 32")
def links_in_a_loop(path):
    with h5py.File(path, "w") as file:
        file["t"], file["u"] = h5py.SoftLink("/u"), h5py.SoftLink("/t")


def write_virtual_levels(path, levels, pieces):
    """Each level is made of the next one, `pieces` times over."""
    with h5py.File(path, "w") as file:
        file[f"z{levels}"] = np.arange(2)
        for level in reversed(range(levels)):
            layout = h5py.VirtualLayout((2,), "i8")
            for _ in range(pieces):
                layout[:] = h5py.VirtualSource(".", f"z{level + 1:02}", (2,))
            file.create_virtual_dataset(f"z{level:02}", layout)


@refused_with("more than 16 deep")
def nested_virtual_arrays(path):
    write_virtual_levels(path, 40, 2)


@refused_with("more than 4194304 pieces")
def virtual_arrays_that_multiply(path):
    write_virtual_levels(path, 14, 8)


@refused_with("256")
def missing_values(path):
    with netCDF4.Dataset(path, "w", format="NETCDF3_CLASSIC") as file:
        file.createVariable("t", "f4").missing_value = np.arange(300, dtype="f4")


@refused_with("1024")
def huffman_trees(path):
    file = SD(str(path), SDC.WRITE | SDC.CREATE)
    array = file.create("t", SDC.INT8, 4)
    array.setcompress(SDC.COMP_SKPHUFF, 1025)
    array[:] = [1, 2, 3, 4]
    array.endaccess()
    file.end()
