"""`hyperslab put`, read back by netCDF-C."""

import subprocess

import h5py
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


@pytest.mark.parametrize(("dtype", "chunks"), [("i1", None), ("u1", (2, 700, 1000))])
def test_values_of_several_slabs_stream(command, tmp_path, dtype, chunks):
    values = np.random.default_rng(0).integers(0, 128, (9, 1000, 1000), dtype)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("v", (10, 1000, 1000), "i1", chunks=chunks)

    def put(status):
        np.save(tmp_path / "in.npy", values)
        command("put", "a.h5", "v", ":0:-1", "--from", "in.npy", status=status)
        with h5py.File(tmp_path / "a.h5") as file:
            return file["v"][...][::-1]

    if dtype == "u1":
        values[-1, -1, -1] = 200
        assert not put(1).any()
        values[-1, -1, -1] = 1
    assert_array_equal(put(0), np.concatenate([values, 0 * values[:1]]))


def test_a_file_that_is_cut_off_changes_nothing(put, command, tmp_path):
    put(np.zeros((3, 4), "i2"), "v")
    before = (tmp_path / "a.nc").read_bytes()
    np.save(tmp_path / "in.npy", np.ones((3, 4), "i2"))
    (tmp_path / "in.npy").write_bytes((tmp_path / "in.npy").read_bytes()[:-1])
    assert "24 bytes of values, and 23" in command("put", "a.nc", "v", "--from", "in.npy", status=1).stderr
    assert (tmp_path / "a.nc").read_bytes() == before


def test_values_come_through_a_pipe(put, command, tmp_path):
    values = np.arange(12).reshape(3, 4)
    np.save(tmp_path / "piped.npy", values)
    arguments = [command.program, "put", "a.nc", "v", "--from", "/dev/stdin"]
    subprocess.run(arguments, cwd=tmp_path, input=(tmp_path / "piped.npy").read_bytes(), check=True)
    assert_array_equal(put(np.zeros((0, 4), "i2"), "v", ":0")[0], values)
    assert put(np.array(-1), "v", "2,3")[0][2].tolist() == [8, 9, 10, -1]
