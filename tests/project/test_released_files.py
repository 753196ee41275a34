"""What a release wrote opens, whole, in every later one.

Run this file to write `released/VERSION/` with the installed version. Older folders never change.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hyperslab as hs

RELEASED = Path(__file__).parents[1] / "released"
STORAGE = {
    "netcdf3": {},
    "netcdf4": {"chunks": (2, 4), "compression": "deflate:4", "shuffle": True},
    "hdf5": {"chunks": (2, 4), "compression": "zstd:3"},
    "zarr2": {"chunks": (2, 4), "compression": "blosc:lz4:5", "shuffle": True},
    "zarr3": {"chunks": (1, 2), "shards": (2, 4), "compression": "zstd:3"},
}
GRID = np.arange(15, dtype="f4").reshape(3, 5)
NAMES = ["Zürich", "", "東京"]


def write(path, file_format):
    with hs.create(path, format=file_format) as dataset:
        dataset.attrs["title"] = "Température"
        grid = dataset.create_array(
            "grid", (3, 5), "f4", dims=("t", "x"), unlimited="t", fill_value=-1, **STORAGE[file_format]
        )
        grid[...] = GRID
        grid.attrs["levels"] = np.array([500, 850], "i4")
        if file_format != "netcdf3":
            dataset.create_array("sites/names", 3, str, dims="site")[...] = NAMES
    with hs.open(path, "r+") as dataset:
        dataset["grid"].write_block([[7, 8]], offset=(3, 0))


@pytest.mark.parametrize("file_format", STORAGE)
@pytest.mark.parametrize("version", sorted(folder.name for folder in RELEASED.glob("*")))
def test_a_released_file_opens_and_grows(tmp_path, version, file_format):
    path = shutil.copytree(RELEASED / version, tmp_path / version) / file_format
    with hs.open(path, "r+") as dataset:
        dataset["grid"].write_block(GRID[:1], offset=(4, 0))
    with hs.open(path) as dataset:
        grid = dataset["grid"]
        assert (dataset.format, dataset.attrs["title"]) == (file_format, "Température")
        assert (grid.dims, grid.fill_value, list(grid.attrs["levels"])) == (("t", "x"), -1, [500, 850])
        assert_array_equal(grid[...], np.array([*GRID, [7, 8, -1, -1, -1], GRID[0]], "f4"), strict=True)
        if file_format != "netcdf3":
            assert dataset["sites/names"][...].tolist() == NAMES


if __name__ == "__main__":
    (RELEASED / hs.__version__).mkdir(parents=True)
    for name in STORAGE:
        write(RELEASED / hs.__version__ / name, name)
