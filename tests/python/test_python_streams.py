"""`blocks` and `read_into`, against what h5py and netCDF4 read."""

import h5py
import netCDF4
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

import hyperslab as hs

KEYS = [..., np.s_[1:, ::-2, 3], np.s_[None, 2, [5, 0, 0, 6], 1::3], np.s_[1, 2, 3], np.s_[:, :0]]


def assembled(blocks, like, budget):
    result, visits = np.zeros_like(like), np.zeros(like.shape, int)
    for place, block in blocks:
        assert block.nbytes <= budget
        result[place] = block
        visits[place] += 1
    assert (visits == 1).all()
    return result


def as_h5py_indexes(values, key):
    """A list keeps its axis in place."""
    return values[2][None, key[2], key[3]] if key is KEYS[2] else np.asarray(values[key])


@pytest.mark.parametrize("budget", [4, 40, 200, 10**6])
@pytest.mark.parametrize("key", KEYS)
def test_blocks_hold_each_element_once(tmp_path, ramp, key, budget):
    expected = as_h5py_indexes(ramp, key)
    blocks = hs.open(tmp_path / "ramp.h5")["v"].blocks(key, max_memory=budget)
    assert_array_equal(assembled(blocks, expected, budget), expected)


@pytest.mark.parametrize("key", [..., np.s_[:, 3:, 5:], np.s_[::-1, ::-3, 1::2]])
def test_no_chunk_is_in_two_blocks(tmp_path, key):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("v", (50, 20, 30), "i4", chunks=(50, 4, 7), compression=1)
    rows, columns = np.indices((50, 20, 30))[1:]
    chunk = (rows // 4 * 10 + columns // 7)[key]
    seen = [np.unique(chunk[place]) for place, _ in hs.open(tmp_path / "a.h5")["v"].blocks(key, "12kB")]
    assert len(seen) > 1
    assert sorted(np.concatenate(seen)) == sorted(np.unique(chunk))


def test_blocks_of_many_files_end_where_their_chunks_do(tmp_path):
    for month, (first, days) in enumerate([(0, 31), (31, 28), (59, 31)]):
        with netCDF4.Dataset(tmp_path / f"{month}.nc", "w") as file:
            file.createDimension("time", None)
            file.createVariable("time", "f8", ("time",))[:] = first + np.arange(days)
            file.createVariable("v", "i4", ("time",), "zlib", chunksizes=(20,))[:] = first + np.arange(days)
    blocks = list(hs.open_many(str(tmp_path / "*.nc"))["v"].blocks(max_memory=80))
    assert [place.stop for (place,), _ in blocks] == [20, 31, 51, 59, 79, 90]
    assert_array_equal(np.concatenate([block for _, block in blocks]), np.arange(90))


@pytest.mark.parametrize("key", KEYS)
def test_decoded_blocks_and_buffers(tmp_path, weather, key):
    decoded, expected = hs.open(tmp_path / "weather.nc")["t"].decoded, as_h5py_indexes(weather, key)
    assert_array_equal(assembled(decoded.blocks(key, "3kB"), expected, 3000), expected)
    decoded.read_into(out := np.zeros(expected.shape), key)
    assert_array_equal(out, expected)


@pytest.mark.parametrize("stored", ["i1", ">i2", "u2", "i4", "f4", ">f8"])
@pytest.mark.parametrize("storage", [{}, {"chunks": (3, 3000)}, {"chunks": (2, 70), "shuffle": True}])
def test_unpacking_within_the_gather_equals_numpys(tmp_path, stored, storage):
    numbers = np.random.default_rng(1).integers(0, 100, (5, 3000)).astype(stored)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name in ("packed", "masked"):
            array = file.create_dataset(name, numbers.shape, stored, fillvalue=7, **storage)
            array[:3], array.attrs["_FillValue"] = numbers[:3], numbers.dtype.type(7)
        file["packed"].attrs.update(scale_factor=0.3, add_offset=-2.0)
    numbers[3:] = 7
    masked, dataset = np.where(numbers == 7, np.nan, numbers).astype("f8"), hs.open(tmp_path / "a.h5")
    for key in (..., np.s_[:, 5], np.s_[::-1, 2500:3:-2]):
        assert_array_equal(dataset["masked"].decoded[key], masked[key])
        assert_array_equal(dataset["packed"].decoded[key], masked[key] * 0.3 - 2)


def test_a_buffer_that_does_not_suit_is_left_alone(tmp_path, ramp):
    array, frozen = hs.open(tmp_path / "ramp.h5")["v"], np.zeros((7, 8), "i4")
    frozen.flags.writeable = False
    wrong = [np.zeros((8, 7), "i4"), np.zeros((7, 8), ">i4"), np.zeros((7, 8), "i4", "F"), frozen, [0] * 56]
    for out in wrong:
        with pytest.raises(hs.InvalidError, match=r"ramp\.h5: /v: .*out"):
            array.read_into(out, 0)
        assert not np.any(out)


def test_texts_and_dates_go_into_buffers(tmp_path, weather):
    zarr.create_array(tmp_path / "a.zarr", name="s", shape=(3,), dtype=str)[:] = ["a", "", "Zürich"]
    hs.open(tmp_path / "a.zarr")["s"].read_into(texts := np.empty(2, object), np.s_[::-2])
    assert list(texts) == ["Zürich", "a"]
    time = hs.open(tmp_path / "weather.nc")["time"].decoded
    time.read_into(dates := np.empty(6, time.dtype))
    assert_array_equal(dates, np.arange("2021-06-01", "2021-06-07", dtype="M8[D]"))


def test_bad_arguments_fail_before_the_first_block(tmp_path, ramp):
    array = hs.open(tmp_path / "ramp.h5")["v"]
    with pytest.raises(hs.SelectionError):
        array.blocks(99)
    with pytest.raises(hs.InvalidError, match="amount of memory"):
        array.blocks(max_memory="lots")
    with pytest.raises(hs.LimitError, match="one element takes 4 bytes"):
        array.blocks(max_memory=3)


def test_get_and_put_move_long_chunks_by_their_place(tmp_path, command):
    """The array takes two blocks, neither of which is one stretch of the .npy file."""
    values = np.add.outer(np.arange(300.0) * 1e5, np.arange(30_000.0))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("v", data=values, chunks=(300, 1000), fletcher32=True)
    command("get", "a.h5", "v", "--raw", "-o", "v.npy")
    assert_array_equal(np.load(tmp_path / "v.npy"), values)
    command("put", "a.h5", "v", "::-1", "--from", "v.npy")
    with h5py.File(tmp_path / "a.h5") as file:
        assert_array_equal(file["v"], values[::-1])
