"""The I/O of a remote read: few round trips in sequence, many requests in each, and bounded memory."""

import h5py
import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hyperslab as hs
from http_server import Rounds
from remote_files import WRITERS, write_hdf5, write_netcdf, write_zarr

# The benchmark's grids of chunks, and so its indexes, on a quarter of its elements.
SHAPE = (240, 181, 360)
BOX = np.s_[10:230, 30:80, 150:230]
SERIES = np.s_[:, 100, 200]


@pytest.fixture(scope="module")
def field():
    return np.random.default_rng(2).random(SHAPE, "f4")


def rounds_of(web, name, key, expected):
    """The sizes of the answers in each round trip of opening a file and reading from it."""
    web.alter = rounds = Rounds()
    assert_array_equal(hs.open(f"{web.url}/{name}")["t"][key], expected)
    return rounds.sizes


def test_a_box_of_netcdf4_tiles(web, field):
    write_netcdf(web.folder / "a.nc", field, "NETCDF4", chunksizes=(24, 46, 90), fletcher32=True)
    rounds = rounds_of(web, "a.nc", BOX, field[BOX])
    assert len(rounds) <= 8
    assert sum(map(sum, rounds)) < 1.2 * 40 * (24 * 46 * 90 * 4)


def test_a_series_through_an_index_of_62100_chunks(web, field):
    write_hdf5(web.folder / "a.h5", field, chunks=(4, 8, 8), compression=None)
    rounds = rounds_of(web, "a.h5", SERIES, field[SERIES])
    assert len(rounds) <= 8
    assert sum(map(sum, rounds)) < field.nbytes / 10


def test_a_box_of_shards(web, field):
    write_zarr(web.folder / "a.zarr", field, chunks=(8, 16, 16), shards=(80, 192, 192), compressors=None)
    assert len(rounds_of(web, "a.zarr", BOX, field[BOX])) <= 5


def test_a_series_of_netcdf3_records_takes_dozens_at_once(web, field):
    write_netcdf(web.folder / "a.nc", field)
    rounds = rounds_of(web, "a.nc", SERIES, field[SERIES])
    assert len(rounds) <= 6
    assert max(map(len, rounds)) >= 48


def test_the_bytes_in_flight_are_bounded(web):
    shape = (40, 1024, 1024)
    with netCDF4.Dataset(web.folder / "a.nc", "w", format="NETCDF3_64BIT_OFFSET") as file:
        file.set_fill_off()
        dims = [file.createDimension(name, length) for name, length in zip("zyx", shape, strict=True)]
        file.createVariable("t", "f8", dims)[-1, -1, -1] = 5
    expected = np.zeros((40, 1024, 2))
    expected[-1, -1, -1] = 5
    rounds = rounds_of(web, "a.nc", np.s_[:, :, ::1023], expected)
    assert sum(map(sum, rounds)) >= 300 << 20
    assert max(map(sum, rounds)) <= 160 << 20
    assert max(map(len, rounds)) <= 64


def test_many_arrays_are_listed_without_a_round_trip_each(web):
    with h5py.File(web.folder / "a.h5", "w") as file:
        for number in range(300):
            file[f"g{number // 50}/a{number}"] = np.full(20_000, number)
    web.alter = rounds = Rounds()
    assert [array.shape for array in hs.open(f"{web.url}/a.h5").walk()] == [(20_000,)] * 300
    assert len(rounds.sizes) <= 40


@pytest.mark.parametrize("kind", ["netcdf3", "hdf5", "zarr3-sharded"])
def test_explain_foretells_the_requests_and_their_bytes(web, kind):
    WRITERS[kind](web.folder / "a")
    array, key = hs.open(f"{web.url}/a")["t"], np.s_[5:, 60:70, 110:]
    plan = array.explain(key)
    web.alter = rounds = Rounds()
    array[key]
    # Bytes that came with the metadata are not fetched again.
    assert sum(map(len, rounds.sizes)) <= plan["requests"]
