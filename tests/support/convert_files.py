"""Sources for the tests of convert and diff, and what the reference libraries see in a target."""

import netCDF4
import numpy as np
import xarray as xr

LAT, LON = np.arange(40, -41, -4.0), np.arange(0, 360, 10.0)
TARGETS = ["netcdf3", "netcdf4", "zarr2", "zarr3"]


def field(days):
    steps = [280 + day + np.random.default_rng(day).uniform(-9, 9, (len(LAT), len(LON))) for day in days]
    return np.stack(steps)


def weather(path, days=range(6), *, format="NETCDF4", offset=285.0, lat=LAT, units="K", **storage):
    """Packed temperatures with a hole, with bounds, a grid mapping, and an array that needs neither."""
    with netCDF4.Dataset(path, "w", format=format) as file:
        file.title = "Wetter für Tests"
        for name, length in {"time": None, "lat": len(lat), "lon": len(LON), "side": 2}.items():
            file.createDimension(name, length)

        def add(name, dtype, dims, values, options=None, **attributes):
            array = file.createVariable(name, dtype, dims, **options or {})
            array.setncatts(attributes)
            array[...] = values

        since = f"hours since 2021-06-{days[0] + 1:02}"
        add("time", "i4", ["time"], [24 * (day - days[0]) for day in days], units=since)
        add("lat", "f4", ["lat"], lat, units="degrees_north", bounds="lat_bnds")
        add("lon", "f4", ["lon"], LON, units="degrees_east")
        add("lat_bnds", "f4", ["lat", "side"], lat[:, None] + [2, -2])
        add("crs", "i4", [], 0, grid_mapping_name="latitude_longitude")
        add("height", "f8", ["lat", "lon"], LAT[:, None] * LON)
        values = np.ma.masked_array(field(days))
        values[:, 1, 2] = np.ma.masked
        packing = {"scale_factor": np.float32(0.001), "add_offset": np.float32(offset)}
        options = {"fill_value": -32768, **storage}
        add("t", "i2", ["time", "lat", "lon"], values, options, units=units, grid_mapping="crs", **packing)
    return path


def maps(path, steps=48):
    """4 bytes times steps x 128 x 256, with one compressed chunk a step."""
    values = np.arange(steps * 128 * 256, dtype="i4").reshape(steps, 128, 256)
    with netCDF4.Dataset(path, "w") as file:
        for name, length in zip(("time", "y", "x"), values.shape, strict=True):
            file.createDimension(name, length)
        storage = {"zlib": True, "complevel": 1, "chunksizes": (1, 128, 256)}
        file.createVariable("v", "i4", ("time", "y", "x"), **storage)[:] = values
    return values


def load(path, **options):
    reader = {"engine": "zarr"} if path.is_dir() else {"engine": "netcdf4"}
    with xr.open_dataset(path, **reader, **options) as dataset:
        return dataset.load()


def contents(folder):
    """Every file below, hidden ones too."""
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}
