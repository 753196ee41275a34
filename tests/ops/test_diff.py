"""`hyperslab diff`, on files that the reference libraries wrote."""

import h5py
import netCDF4
import numpy as np
import zarr

from convert_files import load, weather


def hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def test_it_counts_differences_across_formats_and_chunks(tmp_path, command):
    values = np.arange(40 * 50 * 60, dtype="f4").reshape(40, 50, 60)
    values[0, 0, 0] = np.nan
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("v", data=values, chunks=(1, 50, 60), compression="gzip")
    other = zarr.open_group(tmp_path / "b.zarr").create_array(
        "v", data=values.astype("f8"), chunks=(40, 9, 30)
    )
    assert command("diff", "a.h5", "b.zarr").stdout == ""
    other[39, 0, 0], other[2, 49, 59], other[3, 0, 1] = 0, 9000, np.nan
    assert command("diff", "a.h5", "b.zarr", status=1).stdout == (
        "/v: 3 of 120000 elements differ; the first is at [2, 49, 59], 8999 against 9000; "
        "the largest difference is 117000.0\n"
    )


def test_it_compares_what_values_mean(tmp_path, command):
    dataset = load(weather(tmp_path / "packed.nc")).drop_encoding()
    stored = load(tmp_path / "packed.nc", mask_and_scale=False)["t"]
    exact = stored.astype("f8") * float(stored.scale_factor) + float(stored.add_offset)
    dataset["t"].values = exact.where(stored != -32768).values.astype("f4")
    dataset.to_netcdf(tmp_path / "plain.nc", encoding={"time": {"units": "days since 1900-01-01"}})
    with netCDF4.Dataset(tmp_path / "plain.nc", "r+") as file:
        file["time"][5] += 1
    assert command("diff", "packed.nc", "plain.nc", status=1).stdout.splitlines() == [
        "/time: 1 of 6 elements differ; the first is at [5], 2021-06-06T00:00:00 against 2021-06-07T00:00:00;"
        " the largest difference is 86400.0 s"
    ]


def test_equal_stored_numbers_with_other_packing_differ(tmp_path, command):
    weather(tmp_path / "a.nc")
    with netCDF4.Dataset(weather(tmp_path / "b.nc"), "r+") as file:
        file["t"].add_offset = np.float32(286)
    assert command("diff", "a.nc", "b.nc", status=1).stdout.startswith("/t: 4530 of 4536 elements differ")


def test_it_names_each_kind_of_difference(tmp_path, command):
    records = np.array([(1, np.nan), (2, 2)], [("a", "i4"), ("b", "f4")])
    same = {"empty": np.zeros(0), "scalar": 3}
    hdf5(tmp_path / "a.h5", big=[2**53 + 1], mine=1, r=records, shape=[1], text=["a", "b"], type=[1], **same)
    records["b"][1] = 3
    texts = np.array(["a", "c"], "S4")
    hdf5(tmp_path / "b.h5", big=[2.0**53], r=records, shape=[1, 2], text=texts, type=["1"], **same)
    assert [
        line.split("; the largest")[0]
        for line in command("diff", "a.h5", "b.h5", status=1).stdout.splitlines()
    ] == [
        "/big: 1 of 1 elements differ; the first is at [0], 9007199254740993 against 9007199254740992",
        "/mine: only in a.h5",
        "/r: 1 of 2 elements differ; the first is at [1]",
        "/shape: the shapes are [1] and [2]",
        '/text: 1 of 2 elements differ; the first is at [1], "b" against "c"',
        "/type: the types are int64 and string",
    ]


def test_an_array_of_two_names_equals_its_copies(tmp_path, command):
    with h5py.File(hdf5(tmp_path / "linked.h5", a=[1, 2]), "r+") as file:
        file["b"] = file["a"]
    hdf5(tmp_path / "same.h5", a=[1, 2], b=[1, 2])
    hdf5(tmp_path / "other.h5", a=[1, 2], b=[1, 3])
    command("diff", "linked.h5", "same.h5")
    assert "/b: 1 of 2 elements differ" in command("diff", "other.h5", "linked.h5", status=1).stdout
