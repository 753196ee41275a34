"""What the tests of Zarr share."""

import json
import warnings

import numpy as np
import pytest
import zarr

import hyperslab as hs

# zarr-python warns of each type and codec that the specification does not list.
quiet = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")


def ramp(shape, dtype="i4"):
    return np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape).astype(dtype)


def store(path, values, **options):
    """Writes the array `v` with zarr-python, and returns its array."""
    group = zarr.open_group(path, mode="w", zarr_format=options.pop("version", 3))
    array = group.create_array("v", shape=values.shape, dtype=options.pop("dtype", values.dtype), **options)
    array[...] = values
    return array


def theirs(path, name="v"):
    with warnings.catch_warnings(action="ignore"):
        return zarr.open_array(path / name, mode="r")[...]


def edit(document, **members):
    document.write_text(json.dumps(json.loads(document.read_text()) | members))


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def assert_same(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    if expected.dtype.kind in "OT":
        assert actual.tolist() == expected.tolist()
    else:
        native = expected.dtype.newbyteorder("=")
        assert (actual.dtype, actual.shape) == (native, expected.shape)
        assert actual.tobytes() == expected.astype(native).tobytes()


def assert_both_directions(path, key, new, expected=None):
    """We read what zarr-python reads, and it reads what we then write at `key`."""
    model = np.array(theirs(path))
    with hs.open(path, "r+") as dataset:
        assert_same(dataset["v"][...], model)
        assert_same(dataset["v"][key], model[key])
        dataset["v"][key] = model[key] = new
    assert_same(hs.open(path)["v"][...], theirs(path))
    assert_same(hs.open(path)["v"][...], model if expected is None else expected)
