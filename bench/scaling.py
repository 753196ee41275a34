"""How time and memory grow with the job, and how time falls with a second thread. Prints Markdown.

    python bench/scaling.py [--data DIR]

Each job runs in a fresh process. Its memory is the peak above that process's size just before.
"""

import argparse
import multiprocessing
import os
import re
import time
from collections.abc import Callable
from pathlib import Path

import data
import h5py
import netCDF4
import numpy as np

import hyperslab

STEPS = 96
Job = Callable[[Path], object]


def write_maps(path: Path, times: int) -> None:
    """One deflated chunk a time step, as archives have them."""
    field = data.make_field((STEPS, *data.SHAPE[1:]))
    shape, chunks = (STEPS * times, *field.shape[1:]), (1, *field.shape[1:])
    with hyperslab.create(path, format="netcdf4") as dataset:
        array = dataset.create_array(
            "t", shape, "f4", dims=data.DIMS, chunks=chunks, compression="deflate:1", shuffle=True
        )
        for start in range(0, len(array), STEPS):
            array[start : start + STEPS] = field


def write_chunks(path: Path, times: int) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("t", data=np.ones((500 * times, 800), "f4"), chunks=(1, 16), compression=1)


def write_arrays(path: Path, times: int) -> None:
    with h5py.File(path, "w") as file:
        for number in range(5000 * times):
            file.create_dataset(f"a{number}", data=[number]).attrs["units"] = "K"


def write_files(path: Path, times: int) -> None:
    path.mkdir()
    for day in range(500 * times):
        with netCDF4.Dataset(path / f"{day}.nc", "w") as file:
            file.createDimension("time", None)
            file.createDimension("x", 100)
            file.createVariable("time", "f8", "time").units = "days since 2000-01-01"
            file["time"][0] = day
            file.createVariable("t", "f4", ("time", "x"), zlib=True)[0] = day


def read_whole(path: Path) -> object:
    return hyperslab.open(path)["t"][...]


def read_series(path: Path) -> object:
    return hyperslab.open(path)["t"][:, 200, 300]


def list_arrays(path: Path) -> object:
    return sum(array.attrs["units"] == "K" for array in hyperslab.open(path).walk())


def read_across(path: Path) -> object:
    return hyperslab.open_many(f"{path}/*.nc")["t"][:, 50]


JOBS: list[tuple[str, Callable[[Path, int], None], Job]] = [
    ("Read 123 MB whole", write_maps, read_whole),
    ("Read a series through 123 MB", write_maps, read_series),
    ("Read 25,000 chunks", write_chunks, read_whole),
    ("List 5,000 arrays", write_arrays, list_arrays),
    ("Read a series from 500 files", write_files, read_across),
]


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def run_job(job: Job, path: Path) -> tuple[float, float]:
    before, start = megabytes("VmRSS"), time.perf_counter()
    result = job(path)
    seconds = time.perf_counter() - start
    del result
    return 1000 * seconds, megabytes("VmHWM") - before


def measure(job: Job, path: Path, threads: int) -> tuple[float, float]:
    """The best time of three in milliseconds, and that run's memory."""
    os.environ["HYPERSLAB_THREADS"] = str(threads)
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        return min(pool.apply(run_job, (job, path)) for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(__file__).parent / "target" / "data")
    folder = parser.parse_args().data
    folder.mkdir(parents=True, exist_ok=True)
    print(
        "| Job | ms | MB | Ten times the job, ms | MB | One thread on that, ms |\n|---|--:|--:|--:|--:|--:|"
    )
    for name, write, job in JOBS:
        small, large = (folder / f"{write.__name__}-{times}" for times in (1, 10))
        for path, times in ((small, 1), (large, 10)):
            if not path.exists():
                write(path, times)
        figures = (*measure(job, small, 2), *measure(job, large, 2), measure(job, large, 1)[0])
        print(f"| {name} | {' | '.join(f'{figure:.0f}' for figure in figures)} |", flush=True)


if __name__ == "__main__":
    main()
