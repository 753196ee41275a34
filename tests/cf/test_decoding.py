"""Decoded values, against netCDF4, xarray, cftime and exact arithmetic."""

import pickle

import cftime
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from pyhdf.SD import SD, SDC

import hyperslab as hs
from cf_files import write

INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]


@pytest.fixture
def decode(tmp_path):
    def run(values, **attributes):
        run.path = write(tmp_path / "v.nc", v=("x", values, attributes))
        with hs.open(run.path) as dataset:
            return dataset["v"].decoded[...]

    return run


def through_netcdf4(path):
    with netCDF4.Dataset(path) as file:
        return np.ma.filled(file["v"][...].astype("f8"), np.nan)


@pytest.mark.parametrize("dtype", [*INTEGERS, "f4", "f8"])
@pytest.mark.parametrize("term", [np.float32, np.float64])
def test_packing_and_markers(decode, dtype, term):
    stored = np.array([0, 1, 7, 9, 11, 100], dtype)
    markers = {"_FillValue": stored[2], "missing_value": stored[3:5]}
    values = decode(stored, scale_factor=term(0.1), add_offset=term(273.15), **markers)
    assert_allclose(values, through_netcdf4(decode.path), 1e-6)
    assert np.isnan(values).tolist() == [False, False, True, True, True, False]
    is_narrow = stored.itemsize <= 2 or dtype == "f4"
    assert values.dtype == (term if is_narrow else np.float64)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_plain_integers_keep_their_type(decode, dtype):
    stored = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, netCDF4.default_fillvals[dtype]], dtype)
    assert_array_equal(decode(stored, valid_range=np.array([1, 2], dtype)), stored, strict=True)


@pytest.mark.parametrize("size", [1, 2, 4, 8])
@pytest.mark.parametrize("spelling", ["true", "True", "TRUE "])
def test_unsigned_rereads_values_and_markers(decode, size, spelling):
    stored = np.array([0, -100, -2, -1], f"i{size}")
    unsigned = stored.view(f"u{size}")
    assert_array_equal(decode(stored, _Unsigned=spelling), unsigned, strict=True)
    values = decode(stored, _Unsigned=spelling, _FillValue=stored[3], missing_value=unsigned[2])
    assert_array_equal(values, [0, float(unsigned[1]), np.nan, np.nan])
    assert_array_equal(decode(unsigned, _Unsigned="false"), stored, strict=True)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "u2"])
@pytest.mark.parametrize("marker", [1e20, -1e34, 0.5, 2.0**32, np.nan, "none"])
def test_a_marker_that_the_type_cannot_hold_masks_nothing(decode, dtype, marker):
    stored = np.array([0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max - 1], dtype)
    assert_array_equal(decode(stored, scale_factor=2.0, missing_value=marker), stored * 2.0)


@pytest.mark.parametrize(("dtype", "marker"), [("f4", np.float64(1e20)), ("f8", np.float32(1e20))])
def test_a_marker_of_another_precision_masks(decode, dtype, marker):
    assert_array_equal(decode(np.array([1e20, 1], dtype), missing_value=marker), [np.nan, 1])


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"])
def test_the_default_fill_is_missing_unless_a_byte_or_replaced(decode, dtype):
    stored = np.array([1, netCDF4.default_fillvals[dtype]], dtype)
    packing = {} if dtype[0] == "f" else {"scale_factor": 2.0}
    assert np.isnan(decode(stored, **packing)).tolist() == [False, stored.itemsize > 1]
    assert np.isnan(decode(stored, _FillValue=stored[0], **packing)).tolist() == [True, False]


def test_large_arrays_decode_in_parts(decode):
    stored = np.random.default_rng(0).integers(-5, 5, 600_001, "i2")
    values = decode(stored, scale_factor=0.5, _FillValue=np.int16(3))
    assert_array_equal(values, np.where(stored == 3, np.nan, stored * 0.5))


def test_every_way_of_indexing_decodes(tmp_path):
    stored = np.arange(12, dtype="i2").reshape(3, 4)
    decoded = hs.open(write(tmp_path / "v.nc", v=("y x", stored, {"add_offset": 0.5})))["v"].decoded
    expected = stored + 0.5
    assert (decoded.shape, decoded.dtype, decoded.packing) == ((3, 4), "f8", "cf")
    assert decoded[1, 2] == 6.5 and np.isscalar(decoded[1, 2])
    assert decoded[:0].shape == (0, 4)
    assert_array_equal(decoded.oindex[[2, 0], [1, 1]], expected[np.ix_([2, 0], [1, 1])])
    assert_array_equal(decoded.vindex[[2, 0], [1, 3]], expected[[2, 0], [1, 3]])
    assert_array_equal(np.asarray(pickle.loads(pickle.dumps(decoded))), expected)


def test_decoding_follows_changed_attributes(tmp_path):
    with hs.open(write(tmp_path / "v.nc", v=("x", [1.0], {"scale_factor": 2.0})), "r+") as dataset:
        array = dataset["v"]
        assert array.decoded[0] == 2
        array.attrs["scale_factor"] = 3.0
        assert array.decoded[0] == 3


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
@pytest.mark.parametrize("unit", ["days", "DAYS", "Hours", "minute", "seconds", "d"])
def test_whole_steps_are_exact_in_any_type(decode, dtype, unit):
    steps = np.array([0, 365, 36_525, -400, 16_000_001])[: 4 if unit[0] in "dD" else 5]
    code = {"d": "D", "h": "h", "m": "m", "s": "s"}[unit[0].lower()]
    expected = np.datetime64("2004-01-01") + steps.astype(f"m8[{code}]")
    assert_array_equal(decode(steps.astype(dtype), units=f"{unit} since 2004-01-01"), expected)


@pytest.mark.parametrize(("unit", "code"), [("nanoseconds", "ns"), ("microseconds", "us"), ("seconds", "s")])
@pytest.mark.parametrize("fill", [-1, np.iinfo("i8").min])
def test_64_bit_times_keep_every_digit_beside_missing_ones(decode, unit, code, fill):
    stored = np.array([1_700_000_000_000_000_003, fill])
    values = decode(stored, units=f"{unit} since 1970-01-01", _FillValue=np.int64(fill))
    assert_array_equal(values, np.array([stored[0], "NaT"], f"M8[{code}]"), strict=True)


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "f8"])
def test_a_time_that_was_never_written_is_missing(decode, dtype):
    values = decode(np.array([1, netCDF4.default_fillvals[dtype]], dtype), units="days since 2000-01-01")
    assert np.isnat(values).tolist() == [False, True]


def test_fractions_of_a_second_keep_their_digits(decode):
    values = decode([0.000000001, 1.5, np.nan], units="seconds since 2020-01-01")
    expected = ["2020-01-01T00:00:00.000000001", "2020-01-01T00:00:01.5", "NaT"]
    assert_array_equal(values, np.array(expected, "M8[ns]"))


@pytest.mark.parametrize(
    "origin", ["1-1-1 00:00:0.0", "0001-01-01", "1500-02-29", "1582-10-04", "1582-10-15"]
)
@pytest.mark.parametrize("calendar", [None, "standard", "Gregorian"])
def test_the_standard_calendar_is_julian_before_1582(decode, origin, calendar):
    units = f"hours since {origin}"
    stored = cftime.date2num([cftime.datetime(2000, 1, 1, 6)], units, "standard").astype("f8")
    values = decode(stored, units=units, **({"calendar": calendar} if calendar else {}))
    assert values[0] == np.datetime64("2000-01-01T06")


@pytest.mark.parametrize("origin", ["0001-01-01", "1800-01-01"])
def test_standard_dates_before_1582_are_those_of_cftime(decode, command, tmp_path, origin):
    days = [(1, 1, 1), (250, 6, 1), (1500, 2, 29), (1582, 10, 4), (1582, 10, 15), (1900, 3, 1)]
    dates, units = [cftime.DatetimeGregorian(*day) for day in days], f"days since {origin}"
    assert decode(cftime.date2num(dates, units).astype("f8"), units=units).tolist() == dates
    assert hs.open(decode.path)["v"].decoded[4:].dtype.kind == "M"
    texts = [date.isoformat() for date in dates]
    command("get", decode.path, "v", "-o", "v.npy")
    assert np.load(tmp_path / "v.npy").tolist() == texts
    command("get", decode.path, "v", "-o", "v.csv")
    assert [line.split(",")[-1] for line in (tmp_path / "v.csv").read_text().splitlines()[1:]] == texts


@pytest.mark.parametrize("calendar", ["julian", "noleap", "365_day", "all_leap", "366_day", "360_day"])
@pytest.mark.parametrize("origin", ["0001-01-01", "1850-02-28 12:30:15", "2000-01-01T00:00:00+02:00"])
def test_other_calendars_give_what_cftime_gives(decode, calendar, origin):
    stored = np.random.default_rng(1).integers(8, 3_000_000, 300) / 4
    values = decode(stored, units=f"days since {origin}", calendar=calendar)
    expected = cftime.num2date(stored, f"days since {origin}", calendar)
    assert values.tolist() == expected.tolist()
    assert type(values[0]) is type(expected[0])


def test_bounds_take_the_units_of_their_time(tmp_path):
    time = ("time", [15.0], {"units": "days since 2001-01-01", "bounds": "edges"})
    path = write(tmp_path / "v.nc", time=time, edges=("time nv", [[0.0, 31.0]]))
    assert_array_equal(hs.open(path)["edges"].decoded[...], xr.load_dataset(path, engine="netcdf4")["edges"])


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"units": "months since 2000-01-01"}, "ambiguous"),
        ({"units": "days since 2000-02-30"}, "no date"),
        ({"units": "days since 2000-01-01", "calendar": "martian"}, "martian"),
        ({"units": "days since 2000-01-01", "scale_factor": 1e30}, "outside"),
        ({"scale_factor": "large"}, "scale_factor"),
    ],
)
def test_what_cannot_be_decoded_names_the_cause(decode, attributes, cause):
    with pytest.raises(hs.Error, match=rf"v\.nc: /v: .*{cause}"):
        decode([1.0], **attributes)


def hdf4(path, **attributes):
    file = SD(str(path), SDC.WRITE | SDC.CREATE)
    for name in ("a b", "other"):
        array = file.create(name, SDC.INT16, 3)
        array[:] = np.array([-999, 500, 10_025], "i2")
        for key, value in attributes.items():
            array.attr(key).set(SDC.CHAR if isinstance(value, str) else SDC.FLOAT64, value)
    file.end()
    return path


@pytest.mark.parametrize("form", [float, str])
def test_hdf4_subtracts_the_offset_first(tmp_path, form):
    path = hdf4(tmp_path / "v.hdf", scale_factor=form(0.01), add_offset=form(-15_000), _FillValue=form(-999))
    expected = [np.nan, 155, 250.25]
    assert_allclose(hs.open(path)["a b"].decoded[...], expected)
    assert_allclose(xr.load_dataset(path, engine="hyperslab")["a b"], expected)
    assert_allclose(hs.open(path, packing="cf")["a b"].decoded[1], -14_995)
    assert_allclose(xr.load_dataset(path, engine="hyperslab", packing="cf")["a b"][1], -14_995)
    raw = xr.load_dataset(path, engine="hyperslab", mask_and_scale=False)["a b"]
    assert raw.values.tolist() == [-999, 500, 10_025]


@pytest.mark.parametrize("scale", [100.0, 10_000.0])
def test_a_scale_that_may_divide_needs_a_rule(tmp_path, scale):
    path = hdf4(tmp_path / "v.hdf", scale_factor=scale, add_offset=0.0)
    dataset = pickle.loads(pickle.dumps(hs.open(path, packing={"a b": "divide"})))
    assert dataset["a b"].decoded[1] == 500 / scale
    assert dataset["other"][1] == 500
    in_xarray = xr.open_dataset(path, engine="hyperslab", packing={"a b": "divide"})
    assert_allclose(in_xarray["a b"][1], 500 / scale)
    for read in (lambda: dataset["other"].decoded[1], in_xarray["other"].load):
        with pytest.raises(hs.Error, match=r"divide.*hdf4.*cf"):
            read()
    with pytest.raises(KeyError, match="a b"):
        hs.open(path, packing={"ab": "divide"})
    with pytest.raises(ValueError, match="cf, hdf4 or divide"):
        hs.open(path, packing="multiply")


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("dtype", ["i2", "u1", "f4"])
def test_a_zarr_fill_of_zero_is_data(tmp_path, version, dtype):
    stored = np.arange(3, dtype=dtype)
    zarr.create_array(tmp_path / "v.zarr", name="v", data=stored, fill_value=0, zarr_format=version)
    assert_array_equal(hs.open(tmp_path / "v.zarr")["v"].decoded[...], stored, strict=True)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("encoding", [{"dtype": "i2", "scale_factor": 0.5}, {"dtype": "f4"}])
def test_what_xarray_marks_as_missing_in_zarr_is_missing(tmp_path, version, encoding):
    dataset = xr.Dataset({"v": ("x", [0, np.nan, 1.5])})
    dataset.to_zarr(tmp_path / "v.zarr", zarr_format=version, encoding={"v": encoding | {"_FillValue": -99}})
    assert_array_equal(hs.open(tmp_path / "v.zarr")["v"].decoded[...], dataset["v"])
