"""`hyperslab info`, as a tree and as JSON."""

import json

import h5py
import numpy as np


def test_the_tree_shows_sizes_storage_and_ranges(command, weather):
    tree = " ".join(command("info", "weather.nc").stdout.split())
    for words in (
        "weather.nc netcdf4, 4 arrays",
        "time 6 (unlimited), lat 19, lon 36",
        'title = "Weather"',
        "2021-06-01 .. 2021-06-06",
        "90.0 .. -90.0 [degrees_north]",
        "t int16 (time: 6, lat: 19, lon: 36) 8.21 kB Temperature [K]",
        "chunks 2×8×8, shuffle + deflate:4, packing cf",
    ):
        assert words in tree


def test_one_array_is_shown_in_full(command, weather):
    shown = command("info", "weather.nc", "t", "--packing", "t=divide").stdout
    assert all(words in shown for words in ("scale_factor = 0.01", "packing divide", "0.0 .. 350.0"))


def test_json_is_strict_and_lists_each_object_once(command, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        array = file.create_dataset("g/v", (2, 3), "f4", maxshape=(None, 3), chunks=(1, 3), fillvalue=np.nan)
        array.attrs.update(limits=[-np.inf, 0.1], large=np.uint64(2**64 - 1))
        file.create_group("g/empty").attrs["note"] = 'a "b"'
        file["g/loop"], file["g/soft"] = file["g"], h5py.SoftLink("/")

    def refuse(word):
        raise AssertionError(word)

    found = json.loads(command("info", "a.h5", "--json").stdout, parse_constant=refuse)
    assert {group["path"]: group["attrs"] for group in found["groups"]} == {
        "/": {},
        "/g": {},
        "/g/empty": {"note": 'a "b"'},
    }
    (array,) = found["arrays"]
    assert (array["path"], array["max_shape"], array["fill_value"]) == ("/g/v", [None, 3], "NaN")
    assert array["attrs"] == {"large": 2**64 - 1, "limits": ["-inf", 0.1]}


def test_a_files_text_cannot_steer_the_terminal(command, tmp_path):
    text = "a\x1b[2J\x9b\u202eb"
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset(text, (1,), "i1").attrs.update({text: text, "units": text})
    for arguments in ([], [text], ["--json"]):
        assert not set(command("info", "a.h5", *arguments).stdout) & set("\x1b\x9b\u202e")
    assert "\x1b" not in command("info", "a.h5", "absent\x1b", status=1).stderr
