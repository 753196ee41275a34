"""After a kill at any moment of an update, or a full disk, each element is old or new."""

import subprocess
import sys

import h5py
import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_equal

import hyperslab as hs
from crash_replay import assert_old_or_new, crash_states, fill_the_disk, needs_linux
from hdf5_files import FILL, INDEXES, contents, indexed, low_level, ramp

pytestmark = needs_linux


def netcdf_contents(path):
    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        found = {f"@{key}": value for key, value in file.__dict__.items()}
        for name, variable in file.variables.items():
            found |= {name: variable[...], f"{name}@dimensions": variable.dimensions}
            found |= {f"{name}@{key}": value for key, value in variable.__dict__.items()}
        return found


def assert_between(found, old, new):
    """Nothing that stays is missing, and all that is there is old or new."""
    assert old.keys() & new.keys() <= found.keys() <= old.keys() | new.keys()
    for name, value in found.items():
        if "@" in name:
            assert any(np.array_equal(value, known.get(name)) for known in (old, new)), name
        elif value is not None:
            unwritten = np.full(np.shape(value), FILL).astype(new[name].dtype)
            assert_old_or_new(value, old.get(name, unwritten), new[name], FILL)


def replay(path, update, read=contents):
    """Checks every state of the update, and that the next writer can go on from some of them."""
    old, states = read(path), []
    for number, state in enumerate(crash_states(path, update)):
        states.append(read(state))
        if number % 16 == 0:
            resumed = path.with_name("resumed" + path.suffix)
            resumed.write_bytes(state.read_bytes())
            with hs.open(resumed, "r+") as ds:
                ds.create_array("resumed", (900,), "f8", dims=("resumed",))[...] = 1
            assert_equal(
                {name: value for name, value in read(resumed).items() if "resumed" not in name}, states[-1]
            )
    new = read(path)
    for found in states:
        assert_between(found, old, new)
    return new


@pytest.mark.parametrize("written", [None, np.s_[::7, ::5]], ids=["empty", "sparse"])
@pytest.mark.parametrize("index", [index for index in INDEXES if "latest" not in index])
def test_chunk_indexes(tmp_path, index, written):
    indexed(tmp_path / "a.h5", index, written, compression="gzip")
    update = """
        a = ds["a"]
        a[:8:7, 4::15] = -np.pi
        a[14:18, :4] = -np.e
    """
    if None in INDEXES[index][3]:
        update += (
            f"    a.write_block(np.full((2, 5), np.e), offset={[0 if n else 92 for n in INDEXES[index][3]]})"
        )
    assert replay(tmp_path / "a.h5", update)["a"][7, 4] == -np.pi


def test_splits_of_a_chunk_tree(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", (300,), "f8", chunks=(1,), fillvalue=FILL)[4:260:4] = 1
    replay(tmp_path / "a.h5", "ds['a'][2:260:4] = 2\nds['a'][1:40:2] = 3")


def test_unaligned_float64_in_place(tmp_path):
    def early(properties):
        properties.set_chunk((700,))
        properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)

    with h5py.File(tmp_path / "a.h5", "w", libver="v110") as file:
        file["odd"] = np.zeros(3, "u1")
        assert file.create_dataset("contiguous", data=ramp((1400,))).id.get_offset() % 8
        assert low_level(file, "implicit", ramp((1400,)), early).id.get_chunk_info(0).byte_offset % 8
        low_level(file, "compact", ramp((1400,)), lambda properties: properties.set_layout(h5py.h5d.COMPACT))
        file.create_dataset("unwritten", (1400,), "f8", fillvalue=FILL)
    replay(tmp_path / "a.h5", "for name in list(ds)[:3] + ['unwritten']: ds[name][...] = -np.e / 7")


@pytest.mark.parametrize("options", [{}, {"libver": "v108", "track_order": True}], ids=["old", "new"])
def test_members_attributes_and_strings(tmp_path, options):
    with h5py.File(tmp_path / "a.h5", "w", **options) as file:
        for n in range(7):
            file[f"m{n}"] = file.attrs[f"m{n}"] = np.arange(n * 100.0)
        file["text"] = ["theirs"] * 3
    with hs.open(tmp_path / "a.h5", "r+") as ds:
        ds["text"][:2] = ds.attrs["m0"] = "ours" * 700
        ds.create_array("chunked", (3,), str, chunks=(2,))[...] = "ours" * 900
    update = """
        for n in range(4):
            ds.create_array(f"{'amz'[n % 3]}{n}" * 20, (2,), "f8", fill_value=99)[...] = n
            ds.attrs[f"m{n * 3}"] = "new" * 500
        del ds.attrs["m1"]
        ds["text"][1:] = "new" * 900
        ds["chunked"][1:] = "new" * 900
    """
    replay(tmp_path / "a.h5", update)


@pytest.mark.parametrize("model", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_netcdf(tmp_path, model):
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format=model) as file:
        file.createDimension("time", None)
        file.createDimension("x", 700)
        file.createVariable("odd", "i4")[...] = 1
        file.createVariable("fixed", "f8", ("x",))[...] = ramp((700,))
        file.createVariable("count", "i4", ("time",), fill_value=FILL)[:2] = 1
        file.createVariable("a", "f8", ("time", "x"), fill_value=FILL)[:2] = ramp((2, 700))
    update = """
        ds["fixed"][...] = ds["a"][...] = -np.e / 7
        ds["a"].write_block(np.full((2, 700), np.pi), offset=(2, 0))
    """
    if model == "NETCDF4":
        update += """
        ds.create_array("x", (700,), "f8", dims=("x",), fill_value=99)[...] = 1
        ds.create_array("b", (5, 2), "f8", dims=("time", "odd"), fill_value=99)[4] = 2
        ds["a"].attrs["history"] = "edited"
        """
    assert replay(tmp_path / "a.nc", update, netcdf_contents)["a"][3, 0] == np.pi


def assert_done_or_not(path, changes, read):
    """Every state is the one after some of the changes, and none comes back."""
    stepwise = path.with_name("stepwise" + path.suffix)
    stepwise.write_bytes(path.read_bytes())
    expected = [repr(read(stepwise))]
    for change in changes:
        with hs.open(stepwise, "r+") as ds:
            exec(change, {"ds": ds})
        expected.append(repr(read(stepwise)))
    reached = [expected.index(repr(read(state))) for state in crash_states(path, "\n".join(changes))]
    assert reached == sorted(reached) and reached[-1] == len(changes)


@pytest.mark.parametrize("options", [{}, {"libver": "v110", "track_order": True}], ids=["old", "new"])
def test_deleting_moving_linking_and_shrinking(tmp_path, options):
    def read(path):
        with h5py.File(path, locking=False) as file:
            names = []
            file.visit_links(names.append)
            counts = [h5py.h5o.get_info(file[name].id).rc for name in names]
        return names, counts, contents(path)

    with h5py.File(tmp_path / "a.h5", "w", **options) as file:
        for n in range(12):
            file[f"g/m{n}"] = np.arange(n)
        file.create_dataset("a", data=ramp((9, 5)), chunks=(2, 2), maxshape=(None, 5), compression=1)
    changes = ["ds.move('g/m1', 'm')", "ds.move('a', 'g/a')", "ds['hard'] = ds['g/m9']", "del ds['g/m9']"]
    changes += ["ds['g/a'].resize((3, 3), shrink=True)", "ds['g/a'].resize((9, 5))", "del ds['g']"]
    assert_done_or_not(tmp_path / "a.h5", changes, read)


@pytest.mark.parametrize("model", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_renaming_and_shrinking_in_netcdf(tmp_path, model):
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format=model) as file:
        file.createDimension("time", None)
        file.createDimension("x", 3)
        for name, dims in {"time": ["time"], "x": ["x"], "a": ["time", "x"], "b": ["time", "x"]}.items():
            file.createVariable(name, "f8", dims)[:] = ramp([{"time": 4, "x": 3}[dim] for dim in dims])
    changes = ["ds.rename_dimension('x', 'y')", "ds.move('x', 'y')", "ds['a'].resize((2, 3), shrink=True)"]
    changes += ["del ds['time']"] if model == "NETCDF4" else []
    assert_done_or_not(tmp_path / "a.nc", changes, netcdf_contents)


def test_rows_in_compressed_chunks(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", data=ramp((8, 300)), chunks=(3, 200), compression=1)
    assert replay(tmp_path / "a.h5", "for n in range(7): ds['a'][n] = -np.e / 7")["a"][6, 0] < 0


def test_the_header_of_netcdf3(tmp_path):
    with hs.create(tmp_path / "a.nc", format="netcdf3") as ds:
        ds.attrs.update(first="a", long="b" * 9000)
        ds.create_array("a", (700,), "f8", dims=("x",))[...] = ramp((700,))
    update = """
        ds.attrs["first"] = "longer, so that all the rest moves"
        ds.create_array("b", (700,), "f8", dims=("x",), fill_value=99)[...] = 1
        ds.create_array("c", (700,), "f8", dims=("x",), fill_value=99)[...] = 2
    """
    replay(tmp_path / "a.nc", update, netcdf_contents)


def test_a_new_array_that_did_not_fit_holds_fill(tmp_path):
    script = """
import resource, sys, hyperslab as hs
resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))
with hs.create(sys.argv[1], format="hdf5") as ds:
    for chunks in (None, (500,)):
        try:
            ds.create_array(str(chunks), (5000,), "f8", chunks=chunks, fill_value=99)[...] = 1
        except hs.Error:
            pass
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.h5"], check=True)
    assert_equal(contents(tmp_path / "a.h5"), {"": None, "None": [FILL] * 5000, "(500,)": [FILL] * 5000})


@pytest.mark.parametrize("room", [0, 700, 5000, 14000, 22000])
@pytest.mark.parametrize("model", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_a_full_disk(tmp_path, model, room):
    path, finished = tmp_path / "a.nc", tmp_path / "finished.nc"
    with netCDF4.Dataset(path, "w", format=model) as file:
        file.createDimension("time", None)
        file.createDimension("x", 700)
        file.createVariable("a", "f8", ("time", "x"), fill_value=FILL, zlib=True)[:2] = ramp((2, 700))
    update = """
        ds["a"].write_block(np.sqrt(np.arange(2800)).reshape(4, 700), offset=(1, 0))
        ds.create_array("b", (900,), "f8", dims=("y",), fill_value=99)[...] = 1
    """
    finished.write_bytes(path.read_bytes())
    old = netcdf_contents(path)
    assert fill_the_disk(finished, update, 1 << 20).returncode == 0
    failure = fill_the_disk(path, update, room).stderr
    assert "a.nc" in failure and "File too large" in failure
    assert_between(netcdf_contents(path), old, netcdf_contents(finished))
