"""`hyperslab get`: selections, and what each output format holds."""

import csv
import io
import json
import os
import pty
import resource
import signal
import subprocess
import time

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal


def rows(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def numbers(done, name):
    return np.array([float(row[name] or "nan") for row in rows(done)])


@pytest.mark.parametrize(
    "key", ["...", "-1,1:4,::-2", "2,3,4", "::-1,[6,0,0]", "4:2", "None,0,...,-3:", "-2:"]
)
def test_every_format_holds_what_numpy_selects(command, ramp, tmp_path, key):
    expected = eval(f"ramp[{key}]")
    command("get", "ramp.h5", "v", key, "-o", "out.npy")
    assert_array_equal(np.load(tmp_path / "out.npy"), expected, strict=True)
    table = rows(command("get", "ramp.h5", "v", key))
    assert [int(row["v"]) for row in table] == expected.ravel().tolist()
    assert all(
        ramp[int(row["dim_0"]), int(row["dim_1"]), int(row["dim_2"])] == int(row["v"]) for row in table
    )
    data = json.loads(command("get", "ramp.h5", "v", key, "--json").stdout)["data"]
    assert data == (expected[0] if "None" in key else expected).tolist()


def test_a_section_includes_its_ends_and_keeps_its_axes(command, ramp, tmp_path):
    command("get", "ramp.h5", "v", "--section", "0,1:5:2,:", "-o", "out.npy")
    assert_array_equal(np.load(tmp_path / "out.npy"), ramp[:1, 1:6:2], strict=True)


def test_csv_has_coordinates_dates_and_empty_cells(command, weather):
    done = command("get", "weather.nc", "t", "--sel", "lat=41", "--sel", "lon=-108")
    assert done.stdout.splitlines()[0] == "time,lat,lon,t"
    assert done.stdout.splitlines()[2] == "2021-06-02T00:00:00,40.0,250.0,"
    assert_allclose(numbers(done, "t"), weather[:, 5, 25])
    assert "lat=40.0, lon=250.0" in done.stderr


def test_raw_gives_stored_values(command, weather):
    assert numbers(command("get", "weather.nc", "t", "1,5,25", "--raw"), "t") == [-32767]


def test_a_key_names_and_a_box_combine(command, weather):
    done = command("get", "weather.nc", "t", "--isel", "time=[4,0]", "--bbox", "-15,25,10,40")
    assert_allclose(numbers(done, "t"), weather[np.ix_([4, 0], [5, 6], [35, 0, 1])].ravel())
    done = command("get", "weather.nc", "t", "::2", "--sel", "lat=[0,90], lon=20..30")
    assert_allclose(numbers(done, "t"), weather[::2, [9, 0], 2:4].ravel())
    assert (
        '"time" is selected twice'
        in command("get", "weather.nc", "t", "0", "--isel", "time=1", status=1).stderr
    )


def test_xarray_loads_the_json(command, weather, tmp_path):
    command(
        "get", "weather.nc", "t", "--sel", "time=2021-06-02..2021-06-03", "--sel", "lat=40", "-o", "out.json"
    )
    loaded = xr.DataArray.from_dict(json.loads((tmp_path / "out.json").read_text()))
    assert (loaded.dims, loaded["lat"].item(), loaded.attrs) == (("time", "lon"), 40, {"units": "K"})
    assert_allclose(loaded.astype(float), weather[1:3, 5])


def test_explain_counts_chunks(command, weather):
    plan = json.loads(command("get", "weather.nc", "t", ":,0,0", "--explain").stdout)
    assert (plan["shape"], plan["chunks"]) == ([6], 3)


def test_floats_read_back_exactly(command, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for dtype in ("f2", "f4", "f8"):
            values = np.frombuffer(np.random.default_rng(0).bytes(4000), dtype)
            file[dtype] = np.append(values, np.array([np.inf, -np.inf], dtype))
        expected = {dtype: file[dtype][:] for dtype in file}
    for dtype, values in expected.items():
        assert_array_equal(numbers(command("get", "a.h5", dtype), dtype).astype(dtype), values)


def test_text_records_and_other_calendars(command, tmp_path):
    records = np.array(
        [(1, [0.5, 2], b"ab"), (-2, [3, 4], b"")], [("n", ">i2"), ("xy", "f4", 2), ("s", "S3")]
    )
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["r"], file["text"], file["day"] = records, ["Zürich", "", 'a,"b"\nc'], [59]
        file["day"].attrs.update(units="days since 2001-01-01", calendar="360_day")
    assert rows(command("get", "a.h5", "r"))[0] == {
        "dim_0": "0",
        "r.n": "1",
        "r.xy": "[0.5,2.0]",
        "r.s": "ab",
    }
    expected = {"r": records, "text": ["Zürich", "", 'a,"b"\nc'], "day": ["2001-02-30T00:00:00"]}
    for name, values in expected.items():
        command("get", "a.h5", name, "-o", "out.npy")
        assert_array_equal(np.load(tmp_path / "out.npy"), values)
    for name in ("text", "day"):
        assert [row[name] for row in rows(command("get", "a.h5", name))] == expected[name]


def test_formulas_stay_text(command, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["=v"] = ["=1+1", " @SUM(A1)", "-2+3", "-2.5", "-"]
    cells = [row["'=v"] for row in rows(command("get", "a.h5", "=v"))]
    assert cells == ["'=1+1", "' @SUM(A1)", "'-2+3", "-2.5", "-"]


def test_a_glob_is_one_dataset(command, tmp_path):
    (tmp_path / "мои данные").mkdir()
    for day in (3, 1, 2):
        with netCDF4.Dataset(tmp_path / "мои данные" / f"{9 - day}.nc", "w") as file:
            file.createDimension("day", 1)
            file.createVariable("day", "i4", "day")[:] = day
            file.createVariable("v", "i4", "day")[:] = 10 * day
    assert command("get", "мои данные/*.nc", "v", "--along", "day").stdout == "day,v\n1,10\n2,20\n3,30\n"
    expanded = sorted(tmp_path.glob("*/*.nc"))
    assert "in quotes" in command("get", *expanded, "v", status=2).stderr


def test_the_packing_rule_can_be_stated(command, weather):
    stored = numbers(command("get", "weather.nc", "t", "0,0", "--raw"), "t")
    assert_allclose(
        numbers(command("get", "weather.nc", "t", "0,0", "--packing", "t=hdf4"), "t"), (stored - 280) / 100
    )


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["tt"], 1, 'weather.nc: there is no array or group "tt"'),
        (["t", "6"], 1, "weather.nc: /t: index 6 is out of range"),
        (["t", "--sel", "lat=140"], 1, "off the grid"),
        (["t", "-o", "absent/out.csv"], 1, "absent/out.csv"),
        (["t", "-o", "out.png"], 1, "--isel time=0"),
        (["t", "1;2"], 2, "1;2"),
        (["t", "--rwa"], 2, "no flag --rwa"),
        (["t", "--sel", "lat"], 2, "NAME=VALUE"),
        (["t", "--sel", "lat=30:50"], 2, "30..50"),
        (["t", "--bbox=40,-113,42,-111"], 2, "west, south, east, north"),
        (["t", "--packing", "hdf5"], 2, "cf, hdf4 or divide"),
        (["t", "--storage", "colour=red"], 2, "colour"),
        (["t", "-o", "out.nc"], 2, "convert"),
    ],
)
def test_a_failure_is_one_message_and_no_output(command, weather, tmp_path, arguments, status, words):
    done = command("get", "weather.nc", *arguments, status=status)
    assert words in done.stderr
    assert (done.stdout, done.stderr.count("\n"), os.listdir(tmp_path)) == ("", 1, ["weather.nc"])


@pytest.fixture
def vast(tmp_path):
    with h5py.File(tmp_path / "vast.h5", "w") as file:
        file.create_dataset("v", (10**7, 10**7), "f8", chunks=(100, 10**4), fillvalue=7)[-1, -1] = 8
        file.create_dataset("long", (10**15,), "i1", chunks=(10**5,))
    return tmp_path / "vast.h5"


@pytest.mark.parametrize("name", ["v", "long"])
def test_output_larger_than_memory_streams_and_ends_quietly_with_its_reader(command, vast, name):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (800 << 20, 800 << 20))

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([command.program, "get", vast, name], preexec_fn=cap_memory, **pipes) as process:
        assert process.stdout.readline().endswith(f",{name}\n".encode())
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_an_interrupted_run_leaves_the_old_file_and_nothing_else(command, vast, tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with subprocess.Popen([command.program, "get", vast, "v", "-o", tmp_path / "out.csv"]) as process:
        while len(os.listdir(tmp_path)) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    assert (sorted(os.listdir(tmp_path)), (tmp_path / "out.csv").read_text()) == (
        ["out.csv", "vast.h5"],
        "old",
    )


def test_a_terminal_gets_the_first_and_last_rows(command, vast):
    ours, theirs = pty.openpty()
    subprocess.run([command.program, "get", vast, "v"], stdout=theirs, check=True)
    shown = b""
    while not shown.endswith(b"all\r\n"):
        shown += os.read(ours, 4096)
    for end in (ours, theirs):
        os.close(end)
    lines = [line.split() for line in shown.decode().splitlines()]
    assert (lines[1], lines[11], lines[21]) == (["0", "0", "7.0"], ["…"] * 3, ["9999999", "9999999", "8.0"])
