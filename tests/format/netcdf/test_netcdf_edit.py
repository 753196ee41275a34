"""Deleting, renaming and shrinking in netCDF. netCDF-C reads the result, and goes on changing it."""

import h5py
import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_equal

import hyperslab as hs
from hdf5_files import dump

MODELS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4_CLASSIC", "NETCDF4"]
VARIABLES = {
    "time": ("time",),
    "x": ("x",),
    "t": ("time", "x"),
    "q": ("time", "y", "x"),
    "h": ("y",),
    "s": (),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.nc"


def write(path, model):
    with netCDF4.Dataset(path, "w", format=model) as file:
        for name, length in {"spare": 2, "time": None, "y": 3, "x": 4}.items():
            file.createDimension(name, length)
        for number, (name, dims) in enumerate(VARIABLES.items()):
            shape = [len(file.dimensions[dim]) or 6 for dim in dims]
            variable = file.createVariable(name, "i2", dims, fill_value=-9)
            variable[...] = np.arange(np.prod(shape)).reshape(shape) + 100 * number
    return read(path)


def read(path):
    """The lengths of the dimensions, and each variable's dimensions and values."""
    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        lengths = {name: len(dimension) for name, dimension in file.dimensions.items()}
        variables = {name: (one.dimensions, one[...].tolist()) for name, one in file.variables.items()}
    with hs.open(path) as ds:
        assert ds.dims == lengths
        assert {array.name: (array.dims, array[...].tolist()) for array in ds.values()} == variables
    if h5py.is_hdf5(path):
        assert_scales_agree(path)
    return lengths, variables


def assert_scales_agree(path):
    """Each scale lists just the axes that are attached to it."""
    with h5py.File(path) as file:
        arrays = list(file.values())
        attached = {
            (a.name, n, axis[0].name) for a in arrays if not a.is_scale for n, axis in enumerate(a.dims)
        }
        listed = {
            (file[user].name, n, a.name) for a in arrays for user, n in a.attrs.get("REFERENCE_LIST", [])
        }
    assert attached == listed


@pytest.mark.parametrize("model", MODELS)
def test_a_seeded_history(path, model):
    (lengths, variables), rng = write(path, model), np.random.default_rng(MODELS.index(model))
    names = ["time", "x", "y", "t", "q", "h", "s", "spare", "new", "other"]
    for turn in range(30):
        with hs.open(path, "r+") as ds:
            if turn % 3:
                old, new = rng.choice(list(variables)), rng.choice([n for n in names if n not in variables])
                ds.move(old, new)
                variables = {new if name == old else name: held for name, held in variables.items()}
            else:
                old, new = rng.choice(list(lengths)), rng.choice([n for n in names if n not in lengths])
                ds.rename_dimension(old, new)
                lengths[new] = lengths.pop(old)
                for name, (dims, values) in variables.items():
                    variables[name] = tuple(new if dim == old else dim for dim in dims), values
        assert read(path) == (lengths, variables), (turn, old, new)
    dump("ncdump", path)
    with netCDF4.Dataset(path, "r+") as file:
        file.createVariable("last", "i2", [name for name, length in lengths.items() if length == 4])[:] = 1
    assert read(path)[1].items() > variables.items()


@pytest.mark.parametrize("model", MODELS)
def test_deleting(path, model):
    lengths, variables = write(path, model)
    with hs.open(path, "r+") as ds:
        gone, stays = ds["x"], ds["q"]
        del ds["x"], ds["t"], ds["spare"], variables["x"], variables["t"], lengths["spare"]
        with pytest.raises(hs.Error, match="deleted"):
            gone[...]
        assert stays[...].tolist() == variables["q"][1] and stays.dims == ("time", "y", "x")
    assert read(path) == (lengths, variables)
    with hs.open(path, "r+") as ds:
        ds["x"] = np.array([5, 6, 7, 8], "i2")
        del ds["time"], ds["q"]
        del ds["time"]
    with netCDF4.Dataset(path, "r+") as file:
        file.createDimension("z", 1)
        file.createVariable("z", "i2", ("z", "x"))[:] = 1
    kept = {name: variables[name] for name in "hs"}
    assert read(path) == (
        {"y": 3, "x": 4, "z": 1},
        kept | {"x": (("x",), [5, 6, 7, 8]), "z": (("z", "x"), [[1] * 4])},
    )


@pytest.mark.parametrize("model", MODELS)
def test_shrinking_cuts_every_variable_of_the_dimension(path, model):
    _, variables = write(path, model)
    with hs.open(path, "r+") as ds:
        ds["t"].resize((2, 4), shrink=True)
    assert read(path)[0]["time"] == 2
    with netCDF4.Dataset(path, "r+") as file:
        file["time"][3] = 1
    after = read(path)[1]
    assert after["time"][1] == [0, 1, -9, 1]
    assert after["q"][1] == variables["q"][1][:2] + [[[-9] * 4] * 3] * 2


@pytest.mark.parametrize("model", ["NETCDF3_CLASSIC", "NETCDF4"])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda ds: ds.__delitem__("y"), "in use by /[qh]"),
        (lambda ds: ds.rename_dimension("x", "y"), "exists already"),
        (lambda ds: ds.move("t", "q"), "exists already"),
        (lambda ds: ds.move("t", "e\u0301"), "NFC"),
        (lambda ds: ds["t"].resize((6, 2), shrink=True), "fixed length"),
        (lambda ds: ds["t"].resize((2, 4)), "shrink"),
        (lambda ds: ds.link("u", "t"), "only HDF5"),
        (lambda ds: ds.create_array("u", data=[1.0], compression="lzf"), "HDF5|no chunks"),
    ],
)
def test_a_bad_request_leaves_the_file_untouched(path, model, change, cause):
    write(path, model)
    before = path.read_bytes()
    with hs.open(path, "r+") as ds, pytest.raises(hs.Error, match=cause):
        change(ds)
    assert path.read_bytes() == before


def test_a_name_that_netcdf_c_would_misread_is_refused(path):
    with hs.create(path) as ds, pytest.raises(hs.Error, match="255 bytes"):
        ds["a" * 256] = [1]


def test_so_is_one_that_its_prefix_would_make_too_long(path):
    taken, free = "a" * 241, "b" * 241
    with hs.create(path) as ds:
        ds.create_array("v", data=[1], dims=taken)
        ds.create_array(free, data=[1], dims="x")
        for change in [
            lambda: ds.create_array(taken, data=[1], dims="x"),
            lambda: ds.create_dimension(free, 2),
            lambda: ds.move(free, taken),
            lambda: ds.rename_dimension(taken, free),
        ]:
            with pytest.raises(hs.Error, match="240 bytes"):
                change()
        ds.move("v", taken)
    with netCDF4.Dataset(path) as file:
        assert set(file.variables) == {taken, free}


@pytest.mark.parametrize("is_hard", [True, False])
def test_a_coordinate_with_other_names_is_left_alone(path, is_hard):
    write(path, "NETCDF4")
    with h5py.File(path, "r+") as file:
        file["alias"] = file["x"] if is_hard else h5py.SoftLink("/x")
    with hs.open(path, "r+") as ds, pytest.raises(hs.Error, match="other names"):
        del ds["x"]


def test_groups(path):
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("x", 2)
        file.createVariable("x", "i4", ("x",))[:] = [1, 2]
        inner = file.createGroup("a")
        inner.createDimension("y", 3)
        inner.createVariable("v", "i4", ("x", "y"))[:] = 5
        kind = inner.createEnumType("u1", "kind", {"no": 0, "yes": 1})
        inner.createVariable("e", kind, ("x",))[:] = [0, 1]
        file.createGroup("doomed").createVariable("w", "i4", ("x",))
    with hs.open(path, "r+") as ds:
        with pytest.raises(hs.Error, match="/a/y, which cannot be seen from /b"):
            ds.move("a/v", "b/v")
        with pytest.raises(hs.Error, match="another dimension"):
            ds["a"].rename_dimension("y", "x")
        assert "b" not in ds
        ds.move("a/e", "e")
        ds.move("a", "b/c")
        ds.move("x", "b/x")
        del ds["doomed"]
    with netCDF4.Dataset(path, "r+") as file:
        assert (list(file.groups), list(file.variables), file["b/c/v"].dimensions) == (
            ["b"],
            ["e"],
            ("x", "y"),
        )
        assert (file["b/x"][:].tolist(), file["e"][:].tolist()) == ([1, 2], [0, 1])
        file.renameDimension("x", "z")
    assert hs.open(path)["b/c/v"].dims == ("z", "y")


def test_strings_grow_with_their_dimension(path):
    with hs.create(path) as ds:
        ds.create_array("s", data=[["a0", "a1"], ["b0", "b1"]], dims=("station", "time"), unlimited="time")
        ds["time"] = [0, 1, 2]
    with netCDF4.Dataset(path) as file:
        assert file["s"][...].tolist() == [["a0", "a1", ""], ["b0", "b1", ""]]


def test_netcdf3_variables_that_are_written_as_they_are_made(path):
    expected = {}
    with hs.create(path, "netcdf3") as ds:
        for n in range(90):
            dims = ("time", "x") if n > 40 and n % 2 else ("x",)
            expected[f"v{n}"] = np.full(
                (ds.dims.get("time", 2), 3)[-len(dims) :], n, ["i1", "i2", "f8"][n % 3]
            )
            ds.create_array(f"v{n}", data=expected[f"v{n}"], dims=dims, unlimited=dims[:-1])
            if n == 60:
                del ds["v3"], ds["v43"], expected["v3"], expected["v43"]
                ds["v41"].resize((1, 3), shrink=True)
                expected = {name: held[:1] if held.ndim > 1 else held for name, held in expected.items()}
        assert_equal({name: array[...] for name, array in ds.items()}, expected)
    assert {name: values for name, (_, values) in read(path)[1].items()} == {
        k: v.tolist() for k, v in expected.items()
    }


@pytest.mark.parametrize("model", MODELS)
def test_variables_that_are_added_one_by_one_are_in_the_file_at_once(path, model):
    netCDF4.Dataset(path, "w", format=model).close()
    rng, expected, copy = np.random.default_rng(0), {}, path.with_name("copy.nc")
    with hs.open(path, "r+") as ds:
        for n in range(45):
            name, values = f"v{len(ds)}", np.full(rng.integers(1, 5), n, ["i1", "i2", "f8"][n % 3])
            array, expected[name] = ds.create_array(name, data=values), (values.tolist(), {})
            copy.write_bytes(path.read_bytes())
            with netCDF4.Dataset(copy) as file:
                assert {k: (v[:].tolist(), v.__dict__) for k, v in file.variables.items()} == expected
            for length in rng.integers(1, 60, n % 3):
                array.attrs["note"] = expected[name][1]["note"] = "a" * length
                ds.flush()
            if n % 10 == 9:
                ds["v0"].attrs["last"] = expected["v0"][1]["last"] = name
        assert sorted(ds.dims.values()) == [1, 2, 3, 4]
