"""GRIB messages that ecCodes writes, and what it reads from them."""

import eccodes
import numpy as np

import hyperslab as hs

MISSING = 2.0**100
# The rows and columns of ecCodes' samples, from 60N to 0 and from 0 to 30E.
SAMPLE = (31, 16)


def weather(shape=SAMPLE, seed=0):
    """Smooth with noise, and with a flat stretch, so that packers use all their modes."""
    count = int(np.prod(shape))
    values = 280 + 20 * np.sin(np.arange(count) / 40) + np.random.default_rng(seed).normal(0, 0.3, count)
    values[count // 3 : count // 2] = 275
    return values.reshape(shape)


def message(values=None, sample="regular_ll_pl_grib2", packed=None, **keys):
    """`keys` are set in order before the values, and `packed` after them. NaN is missing."""
    handle = eccodes.codes_grib_new_from_samples(sample)
    count = keys["Ni"] * keys["Nj"] if "Ni" in keys else eccodes.codes_get(handle, "numberOfDataPoints")
    start = {"paramId": 130} if sample.endswith("1") else {}
    for key, value in (start | {"bitsPerValue": 16, "dataDate": 20240101, "dataTime": 0} | keys).items():
        (eccodes.codes_set_array if isinstance(value, list) else eccodes.codes_set)(handle, key, value)
    values = weather(count) if values is None else values
    if np.isnan(values).any():
        eccodes.codes_set(handle, "missingValue", MISSING)
        eccodes.codes_set(handle, "bitmapPresent", "missingValueManagementUsed" not in keys)
    eccodes.codes_set_values(handle, np.nan_to_num(np.ravel(values), nan=MISSING))
    for key, value in (packed or {}).items():
        eccodes.codes_set(handle, key, value)
    whole = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return whole


def read(whole, key="values"):
    handle = eccodes.codes_new_from_message(whole)
    eccodes.codes_set(handle, "missingValue", MISSING)
    values = np.array(eccodes.codes_get_array(handle, key))
    eccodes.codes_release(handle)
    return np.where(values == MISSING, np.nan, values)


def sections(whole):
    """Those of a GRIB 2 message of one field, by number."""
    found, at = {}, 16
    while at < len(whole) - 4:
        length = int.from_bytes(whole[at : at + 4])
        found[whole[at + 4]], at = bytearray(whole[at : at + length]), at + length
    return found


def section(number, body):
    return (len(body) + 5).to_bytes(4) + bytes([number]) + body


def assemble(*parts):
    body = b"".join(parts)
    return b"GRIB\0\0\0\2" + (len(body) + 20).to_bytes(8) + body + b"7777"


def opened(folder, *messages, name="a.grib"):
    (folder / name).write_bytes(b"".join(messages))
    return hs.open(folder / name)


def fields(dataset):
    return {array.path[1:]: array for array in dataset.walk() if "grib_parameter" in array.attrs}


def only(dataset):
    (array,) = fields(dataset).values()
    return array


def assert_values(actual, whole):
    """The values are ecCodes', rounded once."""
    np.testing.assert_allclose(np.ravel(actual), read(whole), rtol=np.finfo(actual.dtype).eps)


def write_small(path):
    """Every packing, both editions, and several kinds of grid and product."""
    small = {"Ni": 6, "Nj": 5, "iDirectionIncrement": 6_000_000, "jDirectionIncrement": 15_000_000}
    values = weather((5, 6))
    holes = np.where(values > 290, np.nan, values)
    packings = ["grid_ccsds", "grid_complex_spatial_differencing", "grid_jpeg", "grid_ieee"]
    parts = [
        message(values, step=n, packed={"packingType": name}, **small) for n, name in enumerate(packings)
    ]
    parts.append(message(bitsPerValue=8, packed={"packingType": "grid_png"}))
    parts.append(message(holes, productDefinitionTemplateNumber=11, parameterNumber=2, **small))
    parts.append(message(holes, "regular_ll_sfc_grib1", Ni=6, Nj=5))
    parts.append(message(values, "polar_stereographic_sfc_grib2", Nx=6, Ny=5, Dx=10**7, Dy=10**7))
    rows = {"N": 2, "Nj": 4, "pl": [6, 9, 9, 6], "numberOfDataPoints": 30}
    ends = {"latitudeOfFirstGridPointInDegrees": 59.444, "latitudeOfLastGridPointInDegrees": -59.444}
    parts.append(message(values, "reduced_gg_pl_32_grib2", **rows, **ends))
    path.write_bytes(b"".join(parts))
