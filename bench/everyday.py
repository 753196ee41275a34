"""Times jobs that `run.py` leaves out, from Python and beside one peer, and prints more rows for its table.

    python bench/everyday.py [--data DIR] [--rounds N] [PART_OF_A_CASE_NAME ...]

A time is the best of the rounds, which the entrants take in turns. Cold cases need Linux and a real disk.
"""

import argparse
import os
import shutil
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import data
import eccodes
import h5py
import hdf5plugin
import icechunk
import netCDF4
import numcodecs
import numpy as np
import tensorstore
import xarray
import zarr
from run import rounded

import hyperslab

SHAPE, TILE = (96, 360, 720), (24, 90, 180)
ROWS = np.random.default_rng(1).normal(0, 20, (2000, 256)).astype("f4").round()
# Writers write to memory, so that the disk and each library's habits of syncing drop out.
TARGET = Path("/dev/shm/hyperslab-everyday")
STORED = "hyperslab as stored"
# Sums and unpacked GRIB values may differ in their last digits. All else is exact.
ROUND_DIFFERENTLY = ("xarray", "ecCodes")
Job = Callable[[], Any]


def write_files(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    field = rng.normal(0, 20, SHAPE).astype("f4").cumsum(2).round()
    with h5py.File(folder / "a.h5", "w") as file:
        frames = rng.poisson(2, (8, 2048, 2048)).astype("u2")
        file.create_dataset("frames", data=frames, chunks=(1, 2048, 2048), **hdf5plugin.Bitshuffle())
        packed = file.create_dataset(
            "packed", data=field, dtype="i2", chunks=TILE, compression=4, shuffle=True
        )
        packed.attrs.update(scale_factor=np.float32(0.01), add_offset=np.float32(280))
        file["contiguous"] = field
    blosc = numcodecs.Blosc("lz4", 5, numcodecs.Blosc.SHUFFLE)
    zarr.create_array(
        folder / "a.zarr", data=field, chunks=TILE, zarr_format=2, compressors=blosc, overwrite=True
    )
    with h5py.File(folder / "rows.h5", "w") as file:
        file.create_dataset("rows", ROWS.shape, "f4", chunks=(100, 256), compression=4, shuffle=True)
    with h5py.File(folder / "group.h5", "w") as file:
        file.update({f"a{number}": [number] for number in range(5000)})
    with netCDF4.Dataset(folder / "records.nc", "w", format="NETCDF3_64BIT_OFFSET") as file:
        file.createDimension("time", None)
        for number, array in enumerate([file.createVariable(f"v{n}", "f4", "time") for n in range(150)]):
            array[:] = rng.normal(number, 1, 8640)
    write_weather(folder)
    (folder / "complete").touch()


def write_weather(folder: Path) -> None:
    """The array of `run.py`, as daily maps, as GRIB and in Icechunk."""
    field = data.make_field()
    days = {"time": xarray.date_range("2020-01-01", periods=len(field))}
    maps = {"zlib": True, "complevel": 4, "shuffle": True, "chunksizes": (1, *field.shape[1:])}
    xarray.Dataset({"t": (data.DIMS, field)}, days).to_netcdf(folder / "maps.nc", encoding={"t": maps})
    storage = icechunk.local_filesystem_storage(str(folder / "icechunk"))
    session = icechunk.Repository.open_or_create(storage).writable_session("main")
    zarr.create_array(session.store, name="t", data=field, chunks=data.TILE, overwrite=True)
    session.commit("weather")
    with (folder / "a.grib2").open("wb") as file:
        for step, values in enumerate(field):
            handle = eccodes.codes_grib_new_from_samples("regular_ll_pl_grib2")
            keys = {"Nj": 400, "Ni": 800, "step": step, "bitsPerValue": 16}
            keys |= {"iDirectionIncrement": 100_000, "longitudeOfLastGridPoint": 79_900_000}
            keys |= {"jDirectionIncrement": 100_000, "latitudeOfLastGridPoint": 20_100_000}
            eccodes.codes_set_key_vals(handle, keys)
            eccodes.codes_set(handle, "packingType", "grid_ccsds")
            eccodes.codes_set_values(handle, values.ravel().astype("f8"))
            eccodes.codes_write(handle, file)
            eccodes.codes_release(handle)


def their_grib(path: Path) -> Any:
    out = np.empty(data.SHAPE, "f4")
    with path.open("rb") as file:
        for step in out:
            handle = eccodes.codes_grib_new_from_file(file)
            step.reshape(-1)[:] = eccodes.codes_get_float_array(handle, "values")
            eccodes.codes_release(handle)
    return out


def their_icechunk(path: Path) -> Any:
    session = icechunk.Repository.open(icechunk.local_filesystem_storage(str(path))).readonly_session("main")
    return zarr.open_array(session.store, path="t", mode="r")[...]


def load_records(folder: Path, engine: str) -> list[Any]:
    return [array.values for array in xarray.load_dataset(folder / "records.nc", engine=engine).values()]


def our_records() -> None:
    with hyperslab.create(TARGET, format="netcdf3", overwrite=True) as file:
        arrays = [
            file.create_array(name, (0, 256), "f4", dims=("time", "x"), unlimited="time") for name in "uvw"
        ]
        for step, row in enumerate(ROWS):
            for array in arrays:
                array.write_block(row[None], offset=(step, 0))


def their_records() -> None:
    with netCDF4.Dataset(TARGET, "w", format="NETCDF3_64BIT_OFFSET") as file:
        file.createDimension("time", None)
        file.createDimension("x", 256)
        arrays = [file.createVariable(name, "f4", ("time", "x")) for name in "uvw"]
        file.set_auto_maskandscale(False)
        for step, row in enumerate(ROWS):
            for array in arrays:
                array[step] = row


def update_rows(folder: Path, open_file: Callable[..., Any]) -> None:
    with open_file(shutil.copy(folder / "rows.h5", TARGET), "r+") as file:
        array = file["rows"]
        for step, row in enumerate(ROWS):
            array[step] = row


def cases(folder: Path) -> dict[str, tuple[Job, str, Job]]:
    """Ours, and the name and the job of what it is held against."""
    file, store = folder / "a.h5", folder / "a.zarr"

    def beside_h5py(name: str, *keys: Any) -> tuple[Job, str, Job]:
        def read(array: Any) -> list[Any]:
            return [array[key] for key in keys]

        return lambda: read(hyperslab.open(file)[name]), "h5py", lambda: read(h5py.File(file)[name])

    def beside_tensorstore(key: Any) -> tuple[Job, str, Job]:
        def theirs() -> Any:
            return (
                tensorstore.open({"driver": "zarr", "kvstore": f"file://{store}/"})
                .result()[key]
                .read()
                .result()
            )

        return lambda: hyperslab.open(store)["/"][key], "tensorstore", theirs

    def beside_xarray(step: str, reduce: Callable[[Any], Any]) -> tuple[Job, str, Job]:
        def theirs() -> Any:
            with xarray.open_dataset(folder / "maps.nc", engine="netcdf4") as dataset:
                return reduce(dataset["t"].load()).values

        return lambda: hyperslab.open(folder / "maps.nc").reduce(step)["t"][...], "xarray", theirs

    return {
        "Monthly means": beside_xarray("mean:month", lambda t: t.resample(time="MS").mean()),
        "95th percentile": beside_xarray("p95:time", lambda t: t.quantile(0.95, "time", skipna=False)),
        "GRIB CCSDS, whole": (
            lambda: hyperslab.open(folder / "a.grib2")["t"][...].squeeze(),
            "ecCodes",
            lambda: their_grib(folder / "a.grib2"),
        ),
        "Icechunk, whole": (
            lambda: hyperslab.open(folder / "icechunk")["t"][...],
            "icechunk",
            lambda: their_icechunk(folder / "icechunk"),
        ),
        "Bitshuffle, frame by frame": beside_h5py("frames", *range(8)),
        "Blosc plane, first axis": beside_tensorstore(np.s_[5]),
        "Blosc plane, second axis": beside_tensorstore(np.s_[:, 100]),
        "Blosc plane, last axis": beside_tensorstore(np.s_[:, :, 100]),
        "Cold cache, whole": beside_h5py("contiguous", ...),
        "Cold cache, series": beside_h5py("contiguous", np.s_[:, 100, 200]),
        "150 record variables, xarray": (
            lambda: load_records(folder, "hyperslab"),
            "scipy",
            lambda: load_records(folder, "scipy"),
        ),
        "netCDF-3, write by record": (our_records, "netCDF4", their_records),
        "HDF5 deflate, update by row": (
            lambda: update_rows(folder, hyperslab.open),
            "h5py",
            lambda: update_rows(folder, h5py.File),
        ),
        "Count 5,000 members": (
            lambda: len(hyperslab.open(folder / "group.h5")),
            "h5py",
            lambda: len(h5py.File(folder / "group.h5")),
        ),
        "Packed 16-bit, decoded": (
            lambda: hyperslab.open(file)["packed"].decoded[...],
            STORED,
            lambda: hyperslab.open(file)["packed"][...],
        ),
    }


def evict(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "hyperslab-everyday"))
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    icechunk.set_logs_filter("error")
    warnings.simplefilter("ignore", hyperslab.Note)
    if not (options.data / "complete").exists():
        write_files(options.data)
    for name, (ours, peer, theirs) in cases(options.data).items():
        if not any(part in name for part in options.names):
            continue
        if peer in ROUND_DIFFERENTLY:
            np.testing.assert_allclose(ours(), theirs(), rtol=1e-5)
        elif peer != STORED:
            np.testing.assert_array_equal(ours(), theirs())
        best = [float("inf")] * 2
        for entrant, read in [(0, ours), (1, theirs)] * options.rounds:
            if name.startswith("Cold"):
                evict(options.data / "a.h5")
            start = time.perf_counter()
            read()
            best[entrant] = min(best[entrant], time.perf_counter() - start)
        TARGET.unlink(missing_ok=True)
        our_time, their_time = (rounded(1000 * seconds) for seconds in best)
        print(f"| {name} |  | {our_time} |  | {best[1] / best[0]:.1f} | {peer} {their_time} |", flush=True)


if __name__ == "__main__":
    main()
