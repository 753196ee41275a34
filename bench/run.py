"""Times hyperslab beside its Rust and Python peers and beside the limit, and prints a Markdown table.

    python bench/run.py [--data DIR] [--rounds N] [--chart FILE] [PART_OF_A_CASE_NAME ...]

Each entrant has a process of its own and a warm page cache. A time covers opening and reading, and is
the best of the rounds. What each entrant reads is checked against what was written.
"""

import argparse
import math
import multiprocessing
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import data
import numpy as np
import peers

HERE = Path(__file__).resolve().parent
RUST = ("limit", "hyperslab", "zarrs", "netcdf-reader", "rust-hdf5")
OURS = ("limit", "hyperslab", "hyperslab-python")
HDF5 = ("h5py", "hidefix", "rust-hdf5")
NETCDF4 = (*HDF5, "netCDF4", "netcdf-reader")
ZARR = ("zarr-python", "tensorstore", "zarrs")
# Writers write to memory, so that the disk and each library's habits of syncing drop out.
TARGETS = "/dev/shm"


@dataclass
class Case:
    name: str
    file: str
    peers: tuple[str, ...]
    window: tuple[slice, ...] = ()
    writes: bool = False


SERIES, BOX = np.s_[0:192, 210:211, 333:334], np.s_[5:185, 70:170, 310:470]
CASES = [
    Case("netCDF-3, whole", "classic.nc", ("netCDF4", "scipy", "netcdf-reader")),
    Case("netCDF-3, series", "classic.nc", ("netCDF4", "scipy", "netcdf-reader"), SERIES),
    Case("netCDF-4 deflate, whole", "tiles.nc", NETCDF4),
    Case("netCDF-4 deflate, box", "tiles.nc", NETCDF4, BOX),
    Case("HDF5 contiguous, whole", "contiguous.h5", HDF5),
    Case("HDF5 small chunks, whole", "small.h5", HDF5),
    Case("HDF5 small chunks, series", "small.h5", HDF5, SERIES),
    Case("HDF4 one stream, whole", "stream.hdf", ("pyhdf",)),
    Case("HDF4 chunked, whole", "chunked.hdf", ("pyhdf",)),
    Case("Zarr zstd, whole", "tiles.zarr", ZARR),
    Case("Zarr sharded, whole", "sharded.zarr", ZARR),
    Case("Zarr sharded, series", "sharded.zarr", ZARR, SERIES),
    Case("Zarr zstd, write", "tiles.zarr", ("zarr-python", "zarrs"), writes=True),
    Case("netCDF-4 deflate, write", "tiles.nc", ("netCDF4", "rust-hdf5"), writes=True),
]


def checksum(values: data.Field) -> int:
    return int(np.ascontiguousarray(values, "=f4").view("u4").sum(dtype="u8"))


def time_in_rust(entrant: str, case: Case, folder: Path, rounds: int) -> tuple[float, int]:
    job = ["write", str(folder / case.file), TARGETS] if case.writes else ["read", str(folder / case.file)]
    if case.window:
        job.append(",".join(str(part.start) for part in case.window))
        job.append(",".join(str(part.stop - part.start) for part in case.window))
    program = HERE / "target" / "release" / "hyperslab-bench"
    seconds, total = subprocess.check_output([program, str(rounds), entrant, *job], text=True).split()
    return float(seconds), int(total)


def time_in_python(entrant: str, case: Case, folder: Path, rounds: int) -> tuple[float, int]:
    field = np.load(folder / "field.npy") if case.writes else None
    shape = (data.HDF4_STEPS, *data.SHAPE[1:]) if case.file.endswith(".hdf") else data.SHAPE
    key = case.window or tuple(slice(0, length) for length in shape)
    times, total = [], 0
    for _ in range(rounds + 1):
        with tempfile.TemporaryDirectory(dir=TARGETS) as target:
            values, start = None, time.perf_counter()
            if field is None:
                values = peers.read(entrant, folder / case.file, key)
            else:
                peers.write(entrant, Path(target, case.file), field)
            times.append(time.perf_counter() - start)
            total = 0 if values is None else checksum(values)
            del values
    return min(times[1:]), total


def measure(case: Case, folder: Path, rounds: int) -> dict[str, float]:
    """The milliseconds of each entrant."""
    field = np.load(folder / "field.npy", mmap_mode="r")
    expected = checksum(field[: data.HDF4_STEPS if case.file.endswith(".hdf") else None][case.window])
    times = {}
    for entrant in (*OURS[bool(case.window) :], *case.peers):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            job = time_in_rust if entrant in RUST else time_in_python
            seconds, total = pool.apply(job, (entrant, case, folder, rounds))
        if total != expected and not case.writes and entrant != "limit":
            raise SystemExit(f"{case.name}: {entrant} read wrong values")
        times[entrant] = 1000 * seconds
    return times


def rounded(milliseconds: float) -> str:
    return f"{milliseconds:.{max(0, 2 - math.floor(math.log10(milliseconds)))}f}"


def table_row(case: Case, times: dict[str, float]) -> str:
    ours, ranked = times["hyperslab"], sorted(case.peers, key=times.__getitem__)
    cells = [case.name, rounded(ours), rounded(times["hyperslab-python"])]
    cells.append(f"{ours / times['limit']:.2f}" if "limit" in times else "")
    cells.append(f"{times[ranked[0]] / ours:.1f}")
    cells.append(", ".join(f"{peer} {rounded(times[peer])}" for peer in ranked))
    return f"| {' | '.join(cells)} |"


def draw_chart(results: list[tuple[Case, dict[str, float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.33 * len(results) + 0.9), layout="constrained")
    axes = figure.subplots()
    for row, (case, times) in enumerate(results):
        peer = min(case.peers, key=times.__getitem__)
        ratio = times[peer] / times["hyperslab"]
        axes.bar_label(axes.barh(row, ratio, color="#2a6f97"), [f"{ratio:.1f}× {peer}"], padding=3)
    axes.set_yticks(range(len(results)), [case.name for case, _ in results])
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("hyperslab's speed as a multiple of the fastest peer's")
    axes.invert_yaxis()
    axes.margins(x=0.3, y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--data", type=Path, default=HERE / "target" / "data")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    folder = options.data.resolve()
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=HERE, check=True)
    if not (folder / "complete").exists():
        data.write_all(folder)

    print(
        "| Case | Rust, ms | Python, ms | × limit | × fastest peer | Peers, ms |\n|---|--:|--:|--:|--:|---|"
    )
    results = []
    for case in CASES:
        if not options.names or any(name in case.name for name in options.names):
            results.append((case, measure(case, folder, options.rounds)))
            print(table_row(*results[-1]), flush=True)
    if options.chart:
        draw_chart(results, options.chart)


if __name__ == "__main__":
    main()
