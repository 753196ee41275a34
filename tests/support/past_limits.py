"""Files that pass a limit of docs/limits.md, each with the words that its refusal must hold."""

import json
import struct
import warnings
from functools import reduce

import h5py
import netCDF4
import numpy as np
from pyhdf.SD import SD, SDC

import hyperslab as hs
from eos_files import swath, write_5
from hdf4_files import LINKED, RECORDS, SPECIAL, VDATA, assemble, vdata_header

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


@refused_with("more than 4194304 linked blocks")
def linked_blocks(path):
    """Blocks of one byte, none of which was written."""
    elements = {
        (VDATA, 2): vdata_header("t", np.zeros(5_000_000, [("a", "u1")])),
        (RECORDS | SPECIAL, 2): struct.pack(">HIIIH", 1, 5_000_000, 1, 5_000_000, 3),
        (LINKED, 3): bytes(2 + 2 * 5_000_000),
    }
    assemble(path, elements)


@refused_with("more than 4194304 rows")
def rows_of_image_chunks(path):
    """The library swaps the sides of an image in the header of its chunks."""
    axes = struct.pack(">6I", 0, 5_000_000, 1000, 0, 1, 1)
    chunked = struct.pack(">HIB4I4HI", 5, 0, 0, 0, 5_000_000, 1000, 1, VDATA, 9, 1, 0, 2) + axes
    elements = {
        (300, 2): struct.pack(">2I6H", 5_000_000, 1, 0, 0, 1, 0, 0, 0),
        (302 | SPECIAL, 2): chunked + struct.pack(">IB", 1, 0),
        (306, 2): struct.pack(">4H", 300, 2, 302, 2),
    }
    assemble(path, elements)


@refused_with("structure metadata passes 67108864 bytes")
def eos_metadata_bytes(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("HDFEOS INFORMATION/StructMetadata.0", (), f"S{(64 << 20) + 1}")


@refused_with("more than 67108864 geolocated points")
def eos_tie_points(path):
    with h5py.File(write_5(path, "Swath", {"A": swath(20)}), "r+") as file:
        del file["HDFEOS/SWATHS/A/Data Fields/coarse"]
        fields = file["HDFEOS/SWATHS/A/Geolocation Fields"]
        for name in ("Latitude", "Longitude"):
            del fields[name]
            fields.create_dataset(name, (8193, 8192), "f4")


def write_mapping(file, place, name, source):
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_virtual(place, b".", name, source)
    h5py.h5d.create(file.id, b"t", h5py.h5t.NATIVE_UINT8, place, properties)


@refused_with("limit of 1048576 sources")
def virtual_sources(path):
    """The start of a long series, and its first source past the limit."""
    with h5py.File(path, "w") as file:
        file["z0"] = np.zeros(1, "u1")
        for number in [*range(1, 1100), 1 << 20]:
            file[f"z{number}"] = file["z0"]
        place = h5py.h5s.create_simple((1,), (h5py.h5s.UNLIMITED,))
        place.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), (1,), (1,))
        write_mapping(file, place, b"z%b", h5py.h5s.create_simple((1,)))


@refused_with("limit of 1048576 runs")
def mapped_runs(path):
    rows = (1 << 20) + 1
    with h5py.File(path, "w") as file:
        source = file.create_dataset("z", (rows + 2,), "u1").id.get_space()
        place = h5py.h5s.create_simple((rows + 1, 2))
        place.select_hyperslab((0, 0), (1, 1), block=(rows, 1))
        place.select_hyperslab((rows, 0), (1, 1), block=(1, 2), op=h5py.h5s.SELECT_OR)
        write_mapping(file, place, b"z", source)


@refused_with("first 1024 folders")
def folders_searched(path):
    for number in range(1100):
        (path / str(number)).mkdir(parents=True)


@refused_with("fill value passes the limit of 16777216")
def element_with_a_fill_value(path):
    write_zarr2(path, shape=[1], chunks=[1], dtype="|S1000000000", fill_value="YQ==")


def omissions(path):
    """What references to a file leave out."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        hs.references(path)
    return [str(warning.message) for warning in caught]


@refused_with("65536 bytes")
def references_template(path):
    write_zarr2(store := path.with_name("store"))
    refs = {".zarray": (store / ".zarray").read_text(), "0": ["{{u}}" * 100_000, 0, 4]}
    path.write_text(json.dumps({"version": 1, "templates": {"u": "a" * 100_000}, "refs": refs}))
