"""`hyperslab put`, read back by netCDF-C."""

import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.fixture
def put(command, tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("y", 3)
        file.createDimension("x", 4)
        for name in ("v", "packed"):
            file.createVariable(name, "i2", ("y", "x"))[:] = 0
        file["packed"].scale_factor = 0.5

    def run(values, *arguments, status=0):
        np.save(tmp_path / "in.npy", values)
        message = command("put", "a.nc", *arguments, "--from", "in.npy", status=status).stderr
        with netCDF4.Dataset(tmp_path / "a.nc") as file:
            return file[arguments[0]][:], message

    return run


@pytest.mark.parametrize(("dtype", "order"), [("<i2", "C"), (">i8", "F"), (">f4", "C")])
def test_any_layout_of_the_values_is_written(put, dtype, order):
    values, expected = np.array([[1, 2], [3, 4], [5, 6]], dtype, order=order), np.zeros((3, 4))
    expected[::-1, 1::2] = values
    assert_array_equal(put(values, "v", "::-1,1::2")[0], expected)


def test_values_broadcast(put):
    assert_array_equal(put(7, "v", "-1")[0], [[0] * 4, [0] * 4, [7] * 4])


@pytest.mark.parametrize(
    ("values", "name", "words"),
    [
        ([1, 2, 3, 40_000], "v", "40000 does not fit int16"),
        ([1, 2], "v", "a.nc: /v"),
        (np.array([None]), "v", "in.npy"),
        ([1.0, 2, 3, 4], "packed", "stored values"),
    ],
)
def test_a_refusal_changes_nothing(put, values, name, words):
    stored, message = put(values, name, status=1)
    assert words in message
    assert not stored.any()
