"""Writes the sample: a week of made-up air temperatures, one file a day.

As in many real archives, each file has its own packing and its own time origin.
"""

from pathlib import Path

import netCDF4
import numpy as np

LATITUDES, LONGITUDES = np.arange(90, -91, -2.0), np.arange(0, 360, 2.0)
HOURS = np.array([0, 6, 12, 18])


def temperature(day):
    """Seasons, the time of day and travelling waves, in kelvin."""
    time = (day + HOURS / 24)[:, None, None]
    lat, lon = np.radians(LATITUDES)[:, None], np.radians(LONGITUDES)
    field = 248 + 52 * np.cos(lat) + 12 * np.sin(lat) - 3 * np.cos(lat) * np.cos(2 * np.pi * time + lon)
    rng = np.random.default_rng(0)
    for number in range(2, 10):
        phase, speed, tilt = rng.uniform(0, 2 * np.pi), rng.uniform(0.3, 1.2), rng.uniform(-9, 9)
        field += 11 / number * np.sin(2 * lat) ** 2 * np.sin(number * lon + tilt * lat - speed * time + phase)
    return field


def write_day(day):
    date, field = f"2021-06-{day:02}", temperature(day)
    with netCDF4.Dataset(Path(__file__).with_name(f"t2m_{date}.nc"), "w") as file:
        file.title = "Made-up air temperatures"
        axes = {
            "time": (HOURS, f"hours since {date}"),
            "lat": (LATITUDES, "degrees_north"),
            "lon": (LONGITUDES, "degrees_east"),
        }
        for name, (values, units) in axes.items():
            file.createDimension(name, None if name == "time" else len(values))
            file.createVariable(name, "f4", name, chunksizes=values.shape).units = units
            file[name][:] = values
        packed = file.createVariable("t2m", "i2", tuple(axes), "zlib", complevel=9, fill_value=-32767)
        packed.setncatts({"long_name": "air temperature at 2 m", "units": "K"})
        packed.setncatts({"scale_factor": np.float32(0.25), "add_offset": np.float32(270 + day)})
        packed[:] = field


if __name__ == "__main__":
    for day in range(1, 8):
        write_day(day)
