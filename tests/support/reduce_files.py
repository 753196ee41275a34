"""Files for the tests of reductions, and what numpy makes of them."""

import warnings

import netCDF4
import numpy as np

import hyperslab as hs

RADIUS = 6371000.0
NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}
DAYS = {"units": "days since 2000-01-01"}


def field(*shape, holes=0.0):
    rng = np.random.default_rng(sum(shape))
    values = rng.normal(280, 8, shape).astype("f4")
    values[rng.random(shape) < holes] = np.nan
    return values


def write(path, chunks=None, **arrays):
    """Each array is (dimensions as one text, values, attributes). `chunks` are those of `t`."""
    with netCDF4.Dataset(path, "w") as file:
        for name, (dims, values, attributes) in arrays.items():
            values = np.asarray(values)
            for dim, length in zip(dims.split(), values.shape, strict=True):
                if dim not in file.dimensions:
                    file.createDimension(dim, length)
            storage = {"zlib": bool(chunks), "chunksizes": chunks, "fill_value": -999} if name == "t" else {}
            variable = file.createVariable(name, values.dtype, dims.split(), **storage)
            variable.setncatts(attributes)
            variable[...] = np.ma.masked_invalid(values) if name == "t" else values
    return hs.open(path)


def series(path, values, days, calendar="standard", bounds=None, chunks=None):
    """t(time, lat, lon) on a global grid."""
    lat, lon = global_grid(*values.shape[1:])
    arrays = {"time": ("time", np.asarray(days, "f8"), DAYS | {"calendar": calendar})}
    if bounds is not None:
        arrays["time"][2]["bounds"] = "ends"
        arrays["ends"] = ("time two", np.asarray(bounds, "f8"), {})
    places = {"lat": ("lat", lat, NORTH), "lon": ("lon", lon, EAST)}
    return write(path, chunks, t=("time lat lon", values, {"units": "K"}), **places, **arrays)


def global_grid(rows, columns):
    return (np.arange(rows) + 0.5) * 180 / rows - 90, np.arange(columns) * 360 / columns


def band_areas(rows, columns):
    bands = np.diff(np.sin(np.radians(np.linspace(-90, 90, rows + 1))))
    return np.outer(bands, np.full(columns, 2 * np.pi / columns * RADIUS**2))


def weighted_mean(values, weights, axis):
    weights = np.where(np.isnan(values), 0.0, weights)
    with np.errstate(invalid="ignore"):
        return np.nansum(values * weights, axis) / weights.sum(axis)


def reduced(dataset, *steps, **options):
    """The values of `t`, whatever the notes."""
    with warnings.catch_warnings(action="ignore", category=hs.Note):
        return dataset.reduce(*steps, **options)["t"].decoded[...]


def assert_close(found, expected, rtol=1e-6, atol=0.0):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol, atol)
