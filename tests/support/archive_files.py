"""Small archives, written by xarray."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import xarray as xr

MEMBERS = ["r1", "r2", "r10"]


def counting(*shape):
    return np.arange(np.prod(shape) * 6.0).reshape(*shape, 2, 3)


def piece(path, name, days, values=None, *, origin=1, encoding=None, engine="netcdf4", **others):
    """One variable on a small grid, for some days that count from the `origin` of June 2021."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    days = np.array(days, "f8")
    axes = {
        "time": ("time", days, {"units": f"days since 2021-06-{origin:02}", "bounds": "time_bnds"}),
        "lat": ("lat", [10.0, 20.0], {"units": "degrees_north"}),
        "lon": ("lon", [0.0, 5.0, 10.0], {"units": "degrees_east"}),
    }
    arrays = {
        name: (tuple(axes), counting(len(days)) if values is None else values, {"units": "K"}),
        "time_bnds": (("time", "side"), days[:, None] + [0, 1]),
    }
    encoding = {name: {"chunksizes": (1, 2, 3), "zlib": True} if encoding is None else encoding}
    xr.Dataset(arrays | others, axes).to_netcdf(
        path, engine=engine, unlimited_dims=["time"], encoding=encoding
    )


def ensemble():
    """runs/MEMBER/NAME_DAY.nc, where each variable is cut at other days."""
    values = {"tas": counting(3, 6), "pr": -counting(3, 6)}
    for number, member in enumerate(MEMBERS):
        for name, cuts in {"tas": (0, 2, 6), "pr": (0, 3, 4, 6)}.items():
            for first, end in pairwise(cuts):
                piece(
                    f"runs/{member}/{name}_{first}.nc",
                    name,
                    range(first, end),
                    values[name][number, first:end],
                )
    return values


def packed_day(day, values):
    packing = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 10.0 * day, "_FillValue": -30_000 - day}
    piece(f"t_{day}.nc", "t", [0], values, origin=day + 1, encoding=packing)


def packed_days(count):
    """t_DAY.nc, each with its own packing and time units."""
    values = counting(count)
    values[:, 0, 0] = np.nan
    for day in range(count):
        packed_day(day, values[[day]])
    return values
