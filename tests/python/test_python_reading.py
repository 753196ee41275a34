"""Opening, keys and results in Python, against numpy on files of h5py."""

import gc
import io

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hyperslab as hs


@pytest.fixture
def array(ramp, tmp_path):
    return hs.open(tmp_path / "ramp.h5")["v"]


@pytest.mark.parametrize(
    "key",
    [
        (),
        np.s_[1, 2, 3],
        np.s_[1, 2, 3, ...],
        np.s_[np.uint8(1), np.array(2)],
        np.s_[None, ..., ::-3, None],
        np.s_[-(10**30) : 10**30, 5:2],
        np.s_[:, [6, -7, 6]],
        np.s_[:, []],
        np.s_[range(2, 4)],
        np.s_[..., np.arange(8) % 3 == 0],
    ],
    ids=repr,
)
def test_keys_mean_what_they_do_in_numpy(array, ramp, key):
    assert type(array[key]) is type(ramp[key])
    assert_array_equal(array[key], ramp[key], strict=True)


@pytest.mark.parametrize(
    "key",
    [6, 10**30, 1.0, True, "x", np.s_[::0], np.s_[1.5:], (0, 0, 0, 0), (..., ...), [True], [[0]], ([0], [0])],
    ids=repr,
)
def test_a_bad_key_is_an_index_error_that_names_the_array(array, key):
    with pytest.raises(IndexError, match=r"ramp\.h5: /v: ") as caught:
        array[key]
    assert isinstance(caught.value, hs.Error)


def test_outer_products_points_sections_and_blocks(array, ramp):
    assert_array_equal(array.oindex[[5, 1], 2, [0, 0, 7]], ramp[[5, 1], 2][:, [0, 0, 7]], strict=True)
    ys, xs = np.array([[0], [-1]]), np.array([1, 1, 6])
    assert_array_equal(array.vindex[ys, xs], ramp[ys, xs], strict=True)
    assert_array_equal(array.vindex[ramp % 5 == 0], ramp[ramp % 5 == 0], strict=True)
    assert_array_equal(array.section("1:3,:,2"), ramp[1:4, :, 2:3], strict=True)
    assert_array_equal(array.block((4, 3), index=(1, 1), bound={0: 5}), ramp[5, 4:, 3:6], strict=True)
    assert array.explain(np.s_[:2, :4, 0])["chunks"] == 2


def test_a_result_is_writable_and_outlives_its_dataset(ramp, tmp_path):
    with hs.open(tmp_path / "ramp.h5") as dataset:
        array = dataset["v"]
        values = array[...]
    gc.collect()
    values += 1
    assert_array_equal(values, ramp + 1)
    with pytest.raises(hs.Error, match="closed"):
        array[0]


def test_a_selection_too_large_for_memory_is_an_error(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("v", (10**8, 10**8), "f8", chunks=(10, 10))
    with pytest.raises(hs.Error, match="memory"):
        hs.open(tmp_path / "a.h5")["v"][...]


def test_groups_are_mappings_and_errors_are_the_usual_built_ins(weather, tmp_path):
    dataset = hs.open(tmp_path / "weather.nc")
    assert (dataset.format, list(dataset), dataset.unlimited) == (
        "netcdf4",
        ["time", "lat", "lon", "t"],
        ("time",),
    )
    assert (dict(dataset.attrs), dataset.dims) == ({"title": "Weather"}, {"time": 6, "lat": 19, "lon": 36})
    assert ("t" in dataset, 5 in dataset, dataset["t"].attrs.get("absent")) == (True, False, None)
    assert type(dataset["t"].attrs["scale_factor"]) is np.float64
    with pytest.raises(KeyError, match=r'nearest names are \["lat"'):
        dataset["Lat"]
    with pytest.raises(FileNotFoundError, match=r"absent\.nc"):
        hs.open(tmp_path / "absent.nc")
    with pytest.raises(ValueError, match="create"):
        hs.open(tmp_path / "weather.nc", "w")


def test_bytes_file_objects_and_odd_paths_open(ramp, tmp_path):
    content = (tmp_path / "ramp.h5").read_bytes()
    odd = tmp_path / "данные 100% [a] #1 \udcff.nc"
    odd.write_bytes(content)
    with odd.open("rb") as file:
        for source in (odd, str(odd), content, bytearray(content), io.BytesIO(content), file):
            assert_array_equal(hs.open(source)["v"][...], ramp)


def test_the_failure_of_a_file_object_is_reported(ramp, tmp_path):
    class Flaky(io.BytesIO):
        def read(self, size):
            raise OSError("the tape tore")

    with pytest.raises(hs.Error, match="the tape tore"):
        hs.open(Flaky((tmp_path / "ramp.h5").read_bytes()))


def test_links_leave_the_directory_only_where_it_is_trusted(ramp, tmp_path):
    (tmp_path / "inner").mkdir()
    with h5py.File(tmp_path / "inner/a.h5", "w") as file:
        file["v"] = h5py.ExternalLink("../ramp.h5", "v")
    with pytest.raises(hs.Error, match="trust"):
        hs.open(tmp_path / "inner/a.h5")["v"]
    assert_array_equal(hs.open(tmp_path / "inner/a.h5", trust=tmp_path)["v"][...], ramp)


def test_reprs_describe_and_keep_text_as_text(tmp_path):
    text = "<img src=x>\x1b[2J"
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset(text, (2, 3), "f4").attrs[text] = text
        file.attrs[text] = text
    dataset = hs.open(tmp_path / "a.h5")
    for item in (dataset, dataset[text]):
        assert "float32 (dim_0: 2, dim_1: 3)" in repr(item)
        assert "\x1b" not in repr(item)
        assert "&lt;img" in item._repr_html_()
        assert "<img" not in item._repr_html_()
    dataset.close()
    assert "closed" in repr(dataset)


@pytest.mark.parametrize("key", [..., np.s_[3:, ::-5], np.s_[None, 7, 1::3], np.s_[5:5]], ids=repr)
def test_the_planner_rebuilds_a_selection(key):
    values = np.arange(110).reshape(10, 11)
    result = np.full_like(values[key], -1)
    for part in hs.project(values.shape, (4, 4), key):
        result[part.in_result] = values[tuple(slice(4 * n, 4 * n + 4) for n in part.coords)][part.in_chunk]
    assert_array_equal(result, values[key])
    flat = np.full(result.size, -1)
    for source, destination, length in hs.runs(values.shape, key):
        flat[destination:][:length] = values.ravel()[source:][:length]
    assert_array_equal(flat, result.ravel())
