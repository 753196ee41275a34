"""Writes HDF5 files with h5py, and compares what hyperslab reads from them."""

import ctypes
import io
import math

import h5py
import numpy as np

import hyperslab as hs

VERSIONS = ["earliest", "v108", "v110", "latest"]

# What h5py does not wrap is called in the libhdf5 that it loaded.
LIBHDF5 = ctypes.CDLL(h5py.h5p.__file__)


def call(function, handle, *arguments):
    assert getattr(LIBHDF5, function)(ctypes.c_int64(handle.id), *arguments) >= 0


def create(path, version="earliest", creation=None, access=None):
    """A new file, whose property lists `creation` and `access` may change first."""
    fcpl, fapl = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    fapl.set_libver_bounds(
        getattr(h5py.h5f, f"LIBVER_{version.upper().replace('108', '18')}"), h5py.h5f.LIBVER_LATEST
    )
    for change, plist in [(creation, fcpl), (access, fapl)]:
        if change:
            change(plist)
    return h5py.File(h5py.h5f.create(bytes(path), fcpl=fcpl, fapl=fapl))


def counting(shape, dtype="i4"):
    return np.arange(1, math.prod(shape) + 1).reshape(shape).astype(dtype)


def assert_same(actual, expected):
    """Equal shapes, types and values, apart from byte order, padding, and str for bytes."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    if expected.dtype.names:
        assert actual.dtype.names == expected.dtype.names
        for name in expected.dtype.names:
            assert_same(actual[name], expected[name])
    elif expected.dtype.kind == "O":
        for got, want in zip(actual.flat, expected.flat, strict=True):
            assert_same(got, want.decode() if isinstance(want, bytes) else want)
    else:
        assert actual.dtype == expected.dtype.newbyteorder("=")
        np.testing.assert_array_equal(actual, expected)


def assert_array_reads(array, expected):
    """Whole, through windows that start anywhere, and at single points."""
    assert_same(array[...], expected)
    rng = np.random.default_rng(0)
    for _ in range(6 if expected.size and array.ndim else 0):
        starts = [int(rng.integers(length)) for length in array.shape]
        window = tuple(slice(start, None, int(rng.choice([1, 1, 2, 7, -1, -3]))) for start in starts)
        for key in [window, tuple(slice(start, start + 1) for start in starts)]:
            assert_same(array[key], expected[key])


def assert_file_reads(path, twin=None):
    """Every array and attribute, in h5py's order."""
    with h5py.File(twin or path) as reference, hs.open(path) as dataset:
        names = []
        reference.visit(names.append)
        assert names
        for name in ["/", *names]:
            theirs = reference[name]
            if isinstance(theirs, h5py.Datatype):
                continue
            ours = dataset[name]
            assert sorted(ours.attrs) == sorted(theirs.attrs)
            for key, value in theirs.attrs.items():
                assert_same(ours.attrs[key], value)
            if isinstance(theirs, h5py.Dataset):
                assert (ours.shape, ours.chunks) == (theirs.shape, theirs.chunks)
                assert_array_reads(ours, theirs[...])


class CountingFile(io.BytesIO):
    """A file object that counts the bytes read from it."""

    count = 0

    def read(self, size=-1):
        data = super().read(size)
        self.count += len(data)
        return data

    def readinto(self, buffer):
        size = super().readinto(buffer)
        self.count += size
        return size
