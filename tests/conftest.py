"""What the tests share. Each makes its own files with the reference libraries."""

import subprocess
import sys
from pathlib import Path

import h5py
import hdf5plugin
import netCDF4
import numpy as np
import pytest

from azure_server import azure  # noqa: F401
from http_server import web  # noqa: F401
from s3_server import s3  # noqa: F401

# netCDF4 points HDF5_PLUGIN_PATH at filters that were built for its own libhdf5, and fail in h5py's.
hdf5plugin.register(force=True)


@pytest.fixture
def command(tmp_path):
    """Runs `hyperslab` in the test's directory, requires an exit status and returns the finished process."""

    def run(*arguments, status=0, **options):
        done = subprocess.run(
            [run.program, *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    run.program = Path(sys.executable).with_name("hyperslab")
    return run


@pytest.fixture
def weather(tmp_path):
    """Writes `weather.nc`, six days of packed temperatures on a global grid, and returns them decoded."""
    lat, lon = np.arange(90, -91, -10.0), np.arange(0, 360, 10.0)
    field = np.ma.array(np.random.default_rng(0).uniform(250, 310, (6, len(lat), len(lon))), mask=False)
    field[1, 5, 25] = np.ma.masked
    axes = {
        "time": (np.arange(6), "days since 2021-06-01"),
        "lat": (lat, "degrees_north"),
        "lon": (lon, "degrees_east"),
    }
    with netCDF4.Dataset(tmp_path / "weather.nc", "w") as file:
        file.title = "Weather"
        for name, (values, units) in axes.items():
            file.createDimension(name, None if name == "time" else len(values))
            file.createVariable(name, "f8", (name,)).units = units
            file[name][:] = values
        packed = file.createVariable("t", "i2", tuple(axes), "zlib", chunksizes=(2, 8, 8), fill_value=-32767)
        packed.setncatts(
            {"scale_factor": 0.01, "add_offset": 280.0, "units": "K", "long_name": "Temperature"}
        )
        packed[:] = field
        return packed[:].filled(np.nan)


@pytest.fixture
def ramp(tmp_path):
    """Writes `ramp.h5`, whose array `v` counts its own elements, and returns them."""
    values = np.arange(6 * 7 * 8, dtype="i4").reshape(6, 7, 8)
    with h5py.File(tmp_path / "ramp.h5", "w") as file:
        file.create_dataset("v", data=values, dtype=">i4", chunks=(2, 3, 4), compression="gzip")
    return values
