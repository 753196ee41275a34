"""A new dataset holds partly written chunks back. Nothing but its speed may show that."""

import h5py
import netCDF4
import numpy as np
import pytest
import zarr

import hyperslab as hs

FORMATS = ["netcdf4", "hdf5", "zarr2", "zarr3"]
FILL = -1


def reference(path, file_format, name):
    if file_format.startswith("zarr"):
        return zarr.open_group(path, mode="r")[name][...]
    with netCDF4.Dataset(path) if file_format == "netcdf4" else h5py.File(path) as file:
        return np.ma.filled(file[name][...], FILL)


def create(dataset, name, shape):
    storage = {"chunks": (4, 5, 6), "compression": "deflate:1", "fill_value": FILL}
    return dataset.create_array(
        name, shape, "i4", dims=(f"{name}_time", "y", "x"), unlimited=f"{name}_time", **storage
    )


@pytest.fixture(params=[0, 3_000, 256 << 20])
def any_cache_size(request):
    hs.set_cache_size(request.param)
    yield
    hs.set_cache_size(256 << 20)


@pytest.mark.parametrize("file_format", FORMATS)
def test_writes_reads_growth_and_flushes_in_any_order(tmp_path, file_format, any_cache_size):
    rng = np.random.default_rng(1)
    models = {name: np.full((3, 11, 13), FILL, "i4") for name in "ab"}
    with hs.create(tmp_path / "out", format=file_format) as dataset:
        for name, model in models.items():
            create(dataset, name, model.shape)
        for step in range(300):
            name, action = "ab"[rng.integers(2)], rng.integers(30)
            array, model = dataset[name], models[name]
            key = tuple(
                slice(*sorted(rng.choice(n + 1, 2, replace=False)), rng.integers(1, 3)) for n in model.shape
            )
            if action == 0:
                dataset.flush()
            elif action == 1:
                models[name] = np.pad(model, ((0, 1), (0, 0), (0, 0)), constant_values=FILL)
                array.resize(models[name].shape)
            elif action < 4:
                np.testing.assert_array_equal(array[key], model[key])
            else:
                array[key] = model[key] = step * 1000 + rng.integers(1000, size=model[key].shape)
    for name, model in models.items():
        np.testing.assert_array_equal(reference(tmp_path / "out", file_format, name), model)


def test_a_chunk_is_stored_once_when_its_rows_are_complete(tmp_path):
    with hs.create(tmp_path / "out.zarr") as dataset:
        array = create(dataset, "a", (4, 5, 6))
        stored = []
        for row in np.ndindex(4, 5):
            array[row] = 7
            stored.append(len(list(tmp_path.glob("**/a/c/0/0/0"))))
    assert stored == [0] * 19 + [1]


@pytest.mark.parametrize("file_format", FORMATS)
def test_dropping_a_dataset_stores_what_it_held(tmp_path, file_format):
    create(hs.create(tmp_path / "out", format=file_format), "a", (4, 5, 6))[1, 2] = 7
    assert (reference(tmp_path / "out", file_format, "a") == 7).sum() == 6


def test_a_fill_value_set_after_a_held_write_leaves_the_chunk_as_it_was(tmp_path):
    def write(path, flush):
        with hs.create(path) as dataset:
            array = dataset.create_array("a", (8,), "i4", chunks=(4,))
            array[0] = 1
            if flush:
                dataset.flush()
            array.attrs["_FillValue"] = np.int32(5)
        with h5py.File(path) as file:
            return file["a"][...].tolist()

    assert write(tmp_path / "held.nc", False) == write(tmp_path / "stored.nc", True)
