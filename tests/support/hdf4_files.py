"""Makes HDF4 files that pyhdf has no methods for: through the C library inside it, or byte by byte."""

import ctypes
import struct
import subprocess

import numpy as np
from pyhdf import _hdfext
from pyhdf.SD import SD, SDC

from programs import needed

CODES = {"i1": 20, "u1": 21, "i2": 22, "u2": 23, "i4": 24, "u4": 25, "f4": 5, "f8": 6}
LITTLE_ENDIAN = 0x4000
SPECIAL = 0x4000
LINKED, COMPRESSED, VDATA, RECORDS, VGROUP = 20, 40, 1962, 1963, 1965

_library = ctypes.CDLL(_hdfext.__file__)


def call(function, *arguments):
    """Calls the HDF4 library. Arrays go by address, lists as arrays of int32, and paths as text."""

    def convert(argument):
        if isinstance(argument, list):
            return (ctypes.c_int32 * len(argument))(*argument)
        if isinstance(argument, np.ndarray):
            return argument.ctypes.data_as(ctypes.c_void_p)
        if isinstance(argument, float):
            return ctypes.c_double(argument)
        is_plain = argument is None or isinstance(argument, int | ctypes.Structure)
        return argument if is_plain else str(argument).encode()

    result = getattr(_library, function)(*map(convert, arguments))
    assert result != -1, f"{function} failed"
    return result


class _ChunkDefinition(ctypes.Structure):
    _fields_ = (("words", ctypes.c_int32 * 44),)


def chunking(shape, *coder):
    """The arguments of SDsetchunk and GRsetchunk. `coder` is its number, and then its parameter."""
    words = [*shape, *[0] * (32 - len(shape)), *coder[:1], 0, *coder[1:]]
    return _ChunkDefinition((ctypes.c_int32 * 44)(*words)), 3 if coder else 1


def sample(shape, dtype="i2", seed=0):
    """Runs and noise, so that every coder uses all of its forms."""
    rng, count = np.random.default_rng(seed), int(np.prod(shape))
    noise = rng.integers(0, 256, count * np.dtype(dtype).itemsize, "u1").view(dtype)
    if np.dtype(dtype).kind == "f":
        noise = rng.normal(0, 1e3, count).astype(dtype)
    return (
        np.where(np.arange(count) // 150 % 3 == 0, noise, np.arange(count) // 300 % 100)
        .astype(dtype)
        .reshape(shape)
    )


def write(path, values, prepare=lambda array: None, code=None):
    """A file with one data set, `v`. `prepare` sets its storage before the values are written."""
    file = SD(str(path), SDC.WRITE | SDC.CREATE)
    array = file.create("v", code or CODES[values.dtype.str[1:]], values.shape)
    prepare(array)
    call("SDwritedata", array._id, [0] * values.ndim, None, list(values.shape), values)
    array.endaccess()
    file.end()
    return path


def tool(program, *arguments, cwd):
    return subprocess.run([needed(program), *map(str, arguments)], cwd=cwd, check=True, capture_output=True)


def dumped(path, command, index, dtype):
    """The values of one object, as `hdp dumpsds` or `hdp dumpgr` gives them."""
    tool("hdp", command, "-i", index, "-d", "-b", "-o", "dump.bin", path.name, cwd=path.parent)
    return np.fromfile(path.parent / "dump.bin", dtype)


def assemble(path, elements):
    """Writes a file from the bytes of each element, by tag and reference number."""
    offset, descriptors = 10 + 12 * len(elements), b""
    for (tag, reference), contents in elements.items():
        descriptors += struct.pack(">HHII", tag, reference, offset, len(contents))
        offset += len(contents)
    head = b"\x0e\x03\x13\x01" + struct.pack(">HI", len(elements), 0)
    path.write_bytes(head + descriptors + b"".join(elements.values()))
    return path


def elements_of(path):
    """The reverse of `assemble`."""
    data, block, elements = path.read_bytes(), 4, {}
    while block:
        count, following = struct.unpack_from(">HI", data, block)
        for tag, reference, offset, length in struct.iter_unpack(">HHii", data[block + 6 :][: 12 * count]):
            if tag > 1:
                elements[tag, reference] = data[offset : offset + length] if offset >= 0 else b""
        block = following
    return elements


def linked(tag, reference, contents, first=7, block=16, per_table=3):
    """The elements that store `contents` in linked blocks."""
    blocks = [contents[:first], *(contents[n : n + block] for n in range(first, len(contents), block))]
    elements = {(LINKED, 1000 + n): part for n, part in reversed(list(enumerate(blocks)))}
    for start in range(0, len(blocks), per_table):
        listed = [1000 + n if n < len(blocks) else 0 for n in range(start, start + per_table)]
        following = 30000 + start + per_table if start + per_table < len(blocks) else 0
        elements[LINKED, 30000 + start] = struct.pack(f">{per_table + 1}H", following, *listed)
    header = struct.pack(">HIIIH", 1, len(contents), block, per_table, 30000)
    return elements | {(tag | SPECIAL, reference): header}


def _text(text):
    return struct.pack(">H", len(text)) + text.encode()


def vdata_header(name, records, by_field=False):
    fields = [records.dtype[field] for field in records.dtype.names]
    sizes = [field.itemsize for field in fields]
    codes = [4 if field.kind == "S" else CODES[field.base.str[1:]] for field in fields]
    orders = [field.itemsize // (1 if field.kind == "S" else field.base.itemsize) for field in fields]
    numbers = [*codes, *sizes, *np.cumsum([0, *sizes[:-1]]), *orders]
    head = struct.pack(f">HIHH{len(numbers)}H", by_field, len(records), sum(sizes), len(fields), *numbers)
    names = b"".join(map(_text, (*records.dtype.names, name, "")))
    return head + names + struct.pack(">6HB", 0, 0, 3, 0, 3, 0, 0)


def vgroup(name, members):
    numbers = [len(members), *(tag for tag, _ in members), *(reference for _, reference in members)]
    return (
        struct.pack(f">{len(numbers)}H", *numbers)
        + _text(name)
        + _text("")
        + struct.pack(">4HB", 0, 0, 3, 0, 0)
    )
