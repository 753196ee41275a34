"""Chunks whose blocks are decoded side by side, or only as far as a selection needs them."""

import subprocess
import sys

import h5py
import hdf5plugin
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hyperslab as hs

FILTERS = {
    "bitshuffle": hdf5plugin.Bitshuffle(cname="none"),
    "bitshuffle:lz4": hdf5plugin.Bitshuffle(),
    "lz4": hdf5plugin.LZ4(nbytes=100_000),
    "blosc": hdf5plugin.Blosc("lz4", 1, hdf5plugin.Blosc.SHUFFLE),
    "blosc:bitshuffle": hdf5plugin.Blosc("zstd", 1, hdf5plugin.Blosc.BITSHUFFLE),
}


@pytest.fixture
def no_cache():
    hs.set_cache_size(0)
    yield
    hs.set_cache_size(256 << 20)


@pytest.mark.parametrize("name", FILTERS)
def test_frames_and_their_parts(tmp_path, no_cache, name):
    frames = np.random.default_rng(0).poisson(3, (2, 1031, 1019)).astype("u4")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("v", data=frames, chunks=(1, *frames.shape[1:]), **FILTERS[name])
    array = hs.open(tmp_path / "a.h5")["v"]
    for key in [0, np.s_[1, 0], np.s_[0, 500:530, 7], np.s_[1, -1, -1], np.s_[0, 900:100:-64, 3:9]]:
        assert_array_equal(array[key], frames[key])


MANY_THREADS = """
import concurrent.futures, h5py, hyperslab as hs, numpy as np
values = np.arange(40 * 256 * 256, dtype="i4").reshape(40, 256, 256)
with h5py.File("a.h5", "w") as file:
    file.create_dataset("v", data=values, chunks=(1, 128, 128), compression=1)
hs.set_threads(64)
hs.set_cache_size(2 << 20)
def read(seed):
    array = hs.open("a.h5")["v"]
    for step, row in np.random.default_rng(seed).integers(0, (36, 200), (30, 2)):
        key = np.s_[step : step + 4, row : row + 50, 120:140]
        assert (array[key] == values[key]).all()
list(concurrent.futures.ThreadPoolExecutor(8).map(read, range(16)))
"""


def test_many_threads_share_the_pool_and_a_cache_that_overflows(tmp_path):
    subprocess.run([sys.executable, "-c", MANY_THREADS], cwd=tmp_path, check=True, timeout=300)
