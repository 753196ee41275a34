"""A read gives current values or the error `changed`, whatever another program has done on disk."""

import os
import pickle
import shutil
import time

import dask.array as da
import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from dask.base import tokenize
from numpy.testing import assert_array_equal

import hyperslab as hs
from zarr_files import quiet, ramp, store

pytestmark = quiet

LAYOUTS = [{"version": 2}, {"version": 3}, {"version": 3, "shards": (4, 8)}]


def settle():
    """Nothing is cached of a file that was written this very moment."""
    time.sleep(0.03)


def assert_changed(read):
    with pytest.raises(hs.Error) as raised:
        read()
    assert raised.value.kind == "changed"


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("seed", range(2))
def test_a_history_of_two_handles_and_zarr_python(tmp_path, layout, seed):
    rng, model = np.random.default_rng(seed), ramp((6, 8))
    store(tmp_path, model, chunks=(2, 4), fill_value=0, **layout)
    zarr.consolidate_metadata(tmp_path)
    datasets = [hs.open(tmp_path, "r+"), hs.open(tmp_path, "r+"), hs.open(tmp_path)]
    handles = [dataset["v"] for dataset in datasets]
    for step in range(1, 40):
        actor, action, row = rng.integers(3), rng.random(), rng.integers(len(model))
        writer = datasets[actor]["v"] if actor < 2 else zarr.open_array(tmp_path / "v")
        shrinks = action >= 0.8 and actor < 2
        if action < 0.6:
            writer[row, 1:6] += step
            model[row, 1:6] += step
        elif not shrinks:
            model = np.vstack([model, np.zeros((3, 8), "i4")])
            writer.resize(model.shape)
        else:
            model = model[: row + 1]
            writer.resize(model.shape, shrink=True)
        writer.attrs["step"] = step
        if step % 8 == 0:
            settle()
        for number, handle in enumerate(handles):
            try:
                seen = handle[:, 2], handle.attrs["step"]
            except hs.ChangedError:
                assert shrinks
                handle = handles[number] = datasets[number]["v"]
                seen = handle[:, 2], handle.attrs["step"]
            assert_array_equal(seen[0], model[: len(handle), 2])
            assert seen[1] == step
        assert_array_equal(datasets[2]["v"][...], model)
    for dataset in datasets:
        dataset.close()
    copy = zarr.open_group(tmp_path, mode="r", use_consolidated=True)["v"]
    assert_array_equal(copy[...], model)
    assert copy.attrs["step"] == step


def test_a_chunk_that_is_rewritten_in_place_with_its_old_time(tmp_path):
    store(tmp_path, ramp((4, 4)), compressors=None)
    settle()
    array, chunk = hs.open(tmp_path)["v"], tmp_path / "v/c/0/0"
    assert array[0, 0] == 1
    before = chunk.stat()
    chunk.write_bytes(np.full(16, 9, "<i4").tobytes())
    os.utime(chunk, ns=(before.st_atime_ns, before.st_mtime_ns))
    settle()
    assert array[0, 0] == 9


@pytest.mark.parametrize(
    "other", [{"chunks": (8, 1)}, {"dtype": "f4"}, {"compressors": None}, {"fill_value": 7}]
)
def test_a_store_that_is_replaced_under_its_handles(tmp_path, other):
    store(tmp_path, ramp((8, 8)), chunks=(1, 8))
    reader, writer = hs.open(tmp_path), hs.open(tmp_path, "r+")
    old = [reader["v"], writer["v"]]
    store(tmp_path, -ramp((8, 8)), **{"chunks": (1, 8)} | other)
    assert_changed(lambda: old[0][...])
    assert_changed(lambda: old[1].__setitem__(0, 5))
    assert_array_equal(reader["v"][...], -ramp((8, 8)))


def test_decoding_and_coordinates_follow_a_store(tmp_path):
    def write(x, scale):
        held = xr.Dataset({"t": ("x", np.array([1, 2], "i2"), {"scale_factor": scale})}, {"x": x})
        held.to_zarr(tmp_path, mode="w")

    write([10.0, 20.0], 2.0)
    array, lazy = hs.open(tmp_path)["t"], xr.open_dataset(tmp_path, engine="hyperslab")
    decoded = array.decoded
    assert (decoded[0], array.sel(x=20)) == (2, 4)
    write([20.0, 30.0], 5.0)
    assert (decoded[0], array.sel(x=20)) == (5, 5)
    assert_changed(lazy.load)


@pytest.mark.parametrize("version", [2, 3])
def test_a_store_of_a_join_that_is_packed_anew(tmp_path, version):
    def write(day, scale):
        held = xr.Dataset({"t": ("time", np.array([1], "i2"), {"scale_factor": scale})}, {"time": [day]})
        held.to_zarr(tmp_path / f"{day}.zarr", mode="w", zarr_format=version)

    write(0, 2.0)
    write(1, 3.0)
    decoded = hs.open_many(str(tmp_path / "*.zarr"), "time")["t"].decoded
    assert decoded[...].tolist() == [2, 3]
    write(1, 5.0)
    assert_changed(lambda: decoded[...])


def test_xarray_keeps_the_length_that_it_opened(tmp_path):
    xr.Dataset({"t": ("x", [1, 2])}).to_zarr(tmp_path)
    lazy = xr.open_dataset(tmp_path, engine="hyperslab")
    xr.Dataset({"t": ("x", [3])}).to_zarr(tmp_path, append_dim="x")
    assert (lazy["t"][::-1].values.tolist(), lazy["t"].values.tolist()) == ([2, 1], [1, 2])


def write_netcdf(path, values, file_format="NETCDF4"):
    with netCDF4.Dataset(path, "w", format=file_format) as file:
        file.createDimension("time", None)
        file.createVariable("t", "f8", ("time",))[:] = values
    return path


def test_a_file_that_is_copied_over(tmp_path):
    array = hs.open(write_netcdf(tmp_path / "a.nc", [1, 2]))["t"]
    assert array[0] == 1
    shutil.copyfile(write_netcdf(tmp_path / "b.nc", [3, 4]), tmp_path / "a.nc")
    assert_changed(lambda: array[0])


def test_netcdf3_may_get_values_and_records_but_no_other_header(tmp_path):
    array = hs.open(write_netcdf(tmp_path / "a.nc", [1, 2], "NETCDF3_CLASSIC"))["t"]
    with netCDF4.Dataset(tmp_path / "a.nc", "r+") as file:
        file["t"][1:] = [5, 6]
    assert array[...].tolist() == [1, 5]
    with netCDF4.Dataset(tmp_path / "a.nc", "r+") as file:
        file.createVariable("u", "f8", ("time",))[:] = 9
    assert_changed(lambda: array[...])


def test_the_sources_of_a_virtual_array(tmp_path):
    (raw := tmp_path / "raw").mkdir()
    with h5py.File(raw / "data.h5", "w") as file:
        file.create_dataset("d", data=[1, 2, 3], compression=1)
    with h5py.File(raw / "master.h5", "w") as file:
        layout = h5py.VirtualLayout((3,), "i8")
        layout[:] = h5py.VirtualSource("data.h5", "d", (3,))
        file.create_virtual_dataset("v", layout)
    (tmp_path / "link.h5").symlink_to(raw / "master.h5")
    array = hs.open(tmp_path / "link.h5")["v"]
    assert array[0] == 1
    with h5py.File(raw / "data.h5", "r+") as file:
        file["d"][0] = 7
    assert_changed(lambda: array[0])
    (raw / "data.h5").unlink()
    with pytest.warns(hs.Note, match="data.h5"):
        assert hs.open(raw / "master.h5")["v"][0] == 0


def test_a_pickle_and_a_token_name_one_version_of_a_file(tmp_path):
    path = write_netcdf(tmp_path / "a.nc", [1])
    old, lazy = hs.open(path)["t"], xr.open_dataset(path, engine="hyperslab")
    assert tokenize(old) == tokenize(hs.open(path)["t"]) == tokenize(pickle.loads(pickle.dumps(old)))
    assert tokenize(old) != tokenize(old.decoded)
    os.replace(write_netcdf(tmp_path / "b.nc", [5]), path)
    assert (da.from_array(hs.open(path)["t"]) - da.from_array(old)).compute(scheduler="sync")[0] == 4
    assert_changed(lambda: pickle.loads(pickle.dumps(old))[0])
    lazy.close()
    assert_changed(lazy.load)


def test_a_pickle_and_a_token_of_a_store(tmp_path):
    theirs = store(tmp_path, ramp((4, 4)))
    array = hs.open(tmp_path)["v"]
    token, pickled = tokenize(array), pickle.dumps(array)
    assert tokenize(hs.open(tmp_path)["v"]) == token
    theirs[0] = 9
    assert tokenize(array) != token
    assert pickle.loads(pickled)[0, 0] == 9
    theirs.resize((2, 4))
    assert_changed(lambda: pickle.loads(pickled)[0, 0])
