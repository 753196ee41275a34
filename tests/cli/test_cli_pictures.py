"""`hyperslab get -o OUT.png`: what lies where in the picture."""

import h5py
import netCDF4
import numpy as np
import pytest
from PIL import Image

LOWEST, HIGHEST, FIRST_LINE = (68, 1, 84), (253, 231, 37), (31, 119, 180)


@pytest.fixture
def places(command, tmp_path):
    """Draws, and returns a function that gives the rows and the columns of the pixels of a colour."""

    def draw(*arguments):
        command("get", *arguments, "-o", "out.png")
        pixels = np.asarray(Image.open(tmp_path / "out.png")).astype(int)
        return lambda colour: np.nonzero((abs(pixels - colour) <= 3).all(-1))

    return draw


@pytest.mark.parametrize("lat", [[-10, 0, 10], [10, 0, -10]])
@pytest.mark.parametrize("dims", [("lat", "lon"), ("lon", "lat")])
def test_north_is_up_and_east_is_right(places, tmp_path, lat, dims):
    lon = [350, 0, 10]
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        for name, values in (("lat", lat), ("lon", lon)):
            file.createDimension(name, 3)
            file.createVariable(name, "f4", name)[:] = values
        field = np.add.outer(lat, [0, 10, 20]) + 100
        file.createVariable("v", "f4", dims)[:] = field if dims[0] == "lat" else field.T
    find = places("a.nc", "v")
    (south, west), (north, east) = (np.median(find(colour), axis=1) for colour in (LOWEST, HIGHEST))
    assert south > north + 100
    assert east > west + 100


def test_one_peak_among_many_values_is_drawn(places, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("v", (100_000,), "f4")[75_001] = 1
    rows, columns = places("a.h5", "v")(FIRST_LINE)
    assert np.ptp(rows) > 300
    assert (columns[rows.argmin()] - columns.min()) / np.ptp(columns) == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize("value", [np.nan, 0, np.inf, 1.7e308, 5e-324])
def test_odd_values_still_give_a_picture(command, tmp_path, value):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["v"] = [[value, -value], [value, value]]
    for key in ("...", "0", "1"):
        command("get", "a.h5", "v", key, "-o", "out.png")
        assert 600 < Image.open(tmp_path / "out.png").width < 1400
