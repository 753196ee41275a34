"""Small CF files, written by netCDF4 with stored values exactly as given."""

import netCDF4
import numpy as np

LAT, LON = np.arange(90, -91, -10.0), np.arange(0, 360, 10.0)


def write(path, file_format="NETCDF3_64BIT_DATA", unlimited=(), **variables):
    """Each variable is `(dims, values)` or `(dims, values, attributes)`, with dims apart by spaces."""
    with netCDF4.Dataset(path, "w", format=file_format) as file:
        for name, (dims, values, *rest) in variables.items():
            values, attributes = np.asarray(values), dict(*rest)
            for dim, length in zip(dims.split(), values.shape, strict=True):
                if dim not in file.dimensions:
                    file.createDimension(dim, None if dim in unlimited else length)
            fill = attributes.pop("_FillValue", None)
            dtype = str if values.dtype.kind == "U" else values.dtype
            variable = file.createVariable(name, dtype, dims.split(), fill_value=fill)
            variable.set_auto_maskandscale(False)
            variable.setncatts(attributes)
            if values.size:
                variable[...] = values
    return path


def grid(lat=LAT, lon=LON):
    return {"lat": ("lat", lat, {"units": "degrees_north"}), "lon": ("lon", lon, {"units": "degrees_east"})}


def ramp(*shape):
    return np.arange(np.prod(shape), dtype="f8").reshape(shape)
