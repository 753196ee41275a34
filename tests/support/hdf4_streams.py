"""Reads compressed HDF4 streams as if they were too long for the cache."""

import io
import os
import subprocess
import sys

import numpy as np
from numpy.testing import assert_array_equal

import hyperslab as hs


class CountedFile(io.BytesIO):
    count = 0

    def readinto(self, buffer):
        self.count += (length := super().readinto(buffer))
        return length

    def read(self, size=-1):
        self.count += len(data := super().read(size))
        return data


def read_long_stream(path, expected):
    """Runs in a process without a cache, where every stream counts as too long for it."""
    values = np.load(expected)
    sparse = np.s_[::-7, 5::11][: values.ndim]
    assert_array_equal(hs.open(path)["v"][...], values)
    assert_array_equal(hs.open(path)["v"][sparse], values[sparse])
    for rows in (range(len(values)), range(len(values))[::-1], [len(values) - 1, 3, 400, 399, 700]):
        with open(path, "rb") as file:
            counted = CountedFile(file.read())
        array = hs.open(counted)["v"]
        for row in rows:
            assert_array_equal(array[row], values[row])
        assert counted.count < 4 * os.path.getsize(path) + (2 << 20)


def without_cache(code, *arguments):
    environment = os.environ | {"HYPERSLAB_CACHE_MB": "0"}
    command = [sys.executable, "-c", f"import sys; {code}", *arguments]
    return subprocess.run(
        command, cwd=os.path.dirname(__file__), env=environment, capture_output=True, text=True
    )


def check_long_stream(path, values):
    """The array `v` reads right in any order of rows, each of which costs few passes over the file."""
    np.save(expected := path.with_suffix(".npy"), values)
    done = without_cache(f"import {__name__} as t; t.read_long_stream(*sys.argv[1:])", path, expected)
    assert done.returncode == 0, done.stderr
