"""How messages become groups, arrays and coordinates."""

import itertools

import eccodes
import numpy as np
import pytest
import xarray as xr

import hyperslab as hs
from grib_files import (
    SAMPLE,
    assemble,
    assert_values,
    fields,
    message,
    only,
    opened,
    read,
    section,
    sections,
    weather,
)

SURFACE = {"typeOfFirstFixedSurface": 1}
RAIN = {
    "productDefinitionTemplateNumber": 8,
    "typeOfStatisticalProcessing": 1,
    "parameterCategory": 1,
    "parameterNumber": 52,
    **SURFACE,
}


def flat(value, **keys):
    return message(np.full(SAMPLE, float(value)), **keys)


def corner(array):
    return array[..., 0, 0].tolist()


@pytest.mark.parametrize("edition", [1, 2])
def test_shuffled_messages_make_one_array(tmp_path, edition):
    ensemble = {"productDefinitionTemplateNumber": 1} if edition == 2 else {}
    axes = {
        "dataDate": [20231231, 20240101],
        "step": [0, 6, 300],
        "perturbationNumber": [0, 3],
        "level": [500, 850],
    }
    places = list(itertools.product(*axes.values()))
    wholes = [
        flat(n, sample=f"regular_ll_pl_grib{edition}", **ensemble, **dict(zip(axes, at, strict=True)))
        for n, at in enumerate(places)
    ]
    dataset = opened(tmp_path, *(wholes[n] for n in np.random.default_rng(0).permutation(24) if n != 5))
    assert (dataset.format, dataset["t"].dims) == ("grib", ("time", "step", "member", "level", "lat", "lon"))
    np.testing.assert_array_equal(
        dataset["t"][..., 2, 3].ravel(), np.where(np.arange(24) == 5, np.nan, range(24))
    )
    assert [dataset[name][...].tolist() for name in ("step", "member", "level")] == list(axes.values())[1:]
    assert dataset["valid_time"].decoded[0, 2] == np.datetime64("2024-01-12T12")
    assert dataset["t"].sel(time="2024-01-01", step=6, member=3, level=500, lat=50, lon=8) == 18


def test_kinds_of_level_and_grids_get_groups(tmp_path):
    small = {"Ni": 2, "Nj": 2}
    wholes = [
        flat(1),
        flat(2, **SURFACE),
        message(np.ones(4), **SURFACE, **small),
        flat(3, sample="regular_ll_pl_grib1", indicatorOfTypeOfLevel=109),
    ]
    assert list(fields(opened(tmp_path, *wholes))) == [
        "isobaricInhPa/t",
        "surface_regular_ll_16x31/t",
        "surface_regular_ll_2x2/t",
        "hybrid/t",
    ]
    tree = xr.open_datatree(tmp_path / "a.grib", engine="hyperslab")
    assert tree["hybrid/t"].mean() == 3
    with pytest.warns(UserWarning, match="/hybrid.*give one as `group`"):
        xr.open_dataset(tmp_path / "a.grib", engine="hyperslab")
    assert list(fields(opened(tmp_path, *wholes[1:3], name="b"))) == [
        "regular_ll_16x31/t",
        "regular_ll_2x2/t",
    ]


def test_single_levels_are_scalar_coordinates(tmp_path):
    dataset = opened(tmp_path, flat(1, shortName="2t"), flat(2, shortName="10u"))
    assert dataset["t2m"].dims == dataset["u10"].dims == ("time", "lat", "lon")
    assert dataset["u10"].attrs["coordinates"] == "step level_10 valid_time"
    assert (dataset["level_10"][...], dataset["level_10"].attrs["units"]) == (10, "m")
    assert [dataset["u10"].attrs[name] for name in ("units", "grib_parameter")] == ["m s-1", "0.2.2"]


def test_no_field_hides_another(tmp_path):
    dataset = opened(tmp_path, flat(1), flat(2), flat(3, step=6), flat(4))
    assert {name: np.ravel(corner(array)).tolist() for name, array in fields(dataset).items()} == {
        "t": [1, 3],
        "t_2": [2],
        "t_3": [4],
    }


def test_totals_and_buckets_keep_their_own_bounds(tmp_path):
    ranges = ["0-6", "0-6", "6-12", "0-12"]
    wholes = [flat(n, **RAIN, stepRange=text) for n, text in enumerate(ranges)]
    dataset = opened(tmp_path, *wholes, flat(7, **SURFACE, step=6), flat(8, **SURFACE, step=12))
    for name, values, hours in [("tp", [0, 3], [[0, 6], [0, 12]]), ("tp_2", [1, 2], [[0, 6], [6, 12]])]:
        assert (corner(dataset[name]), dataset[name].attrs["cell_methods"]) == ([values], "step: sum")
        bounds = dataset[dataset[dataset[name].attrs["coordinates"]].attrs["bounds"]]
        assert ((bounds[0] - dataset["time"][0]) / 3600).tolist() == hours
    assert "bounds" not in dataset["step"].attrs and "bounds" not in dataset["valid_time"].attrs


@pytest.mark.parametrize(
    ("keys", "bounds"),
    [
        ({"sample": "regular_ll_sfc_grib1", "timeRangeIndicator": 3, "P1": 3, "P2": 9}, [3, 9]),
        (
            {
                "sample": "regular_ll_sfc_grib1",
                "timeRangeIndicator": 4,
                "unitOfTimeRange": 13,
                "P1": 1,
                "P2": 2,
            },
            [0.25, 0.5],
        ),
        (RAIN | {"forecastTime": 0, "indicatorOfUnitForTimeRange": 3, "lengthOfTimeRange": 2}, [0, 60 * 24]),
    ],
)
def test_units_of_time(tmp_path, keys, bounds):
    assert opened(tmp_path, flat(1, **keys))["step_bounds"][...].tolist() == bounds


def test_an_end_that_contradicts_the_length_gets_a_note(tmp_path):
    parts = sections(flat(1, **RAIN, stepRange="2-14"))
    parts[4][38] = 2
    with pytest.warns(hs.Note, match="its length is believed"):
        assert opened(tmp_path, assemble(*parts.values()))["step"][...] == 14


@pytest.mark.parametrize(("forecast_time", "bounds"), [(2, [-10, 2]), (0, [0, 2])])
def test_ndfd_dates_the_end_of_its_intervals(tmp_path, forecast_time, bounds):
    parts = sections(flat(1, **RAIN, centre=8, stepRange="2-14"))
    parts[4][21], parts[4][38] = forecast_time, 2
    assert opened(tmp_path, assemble(*parts.values()))["step_bounds"][...].tolist() == bounds


def test_jmas_radar_template(tmp_path):
    parts = sections(flat(1, **RAIN, centre=34, stepRange="2-14"))
    parts[4] = section(4, bytes(parts[4][5:7]) + (50_008).to_bytes(2) + parts[4][9:] + bytes(24))
    assert opened(tmp_path, assemble(*parts.values()))["step_bounds"][...].tolist() == [2, 14]


@pytest.mark.parametrize(("subcentre", "name"), [(0, "cape"), (1, "param_2_157")])
def test_nceps_local_numbers_in_edition_1(tmp_path, subcentre, name):
    keys = {"centre": 7, "subCentre": subcentre, "table2Version": 2, "indicatorOfParameter": 157}
    assert only(opened(tmp_path, flat(1, sample="regular_ll_sfc_grib1", **keys))).name == name


def test_a_forecast_is_reduced_by_its_valid_times(tmp_path):
    runs = [{"dataDate": 20240101}, {"dataDate": 20240102}]
    ends = range(6, 49, 6)
    rain = [flat(end, **run, **RAIN, stepRange=f"{end - 6}-{end}") for run in runs for end in ends]
    instants = [flat(1, **run, **SURFACE, step=end) for run in runs for end in ends]
    dataset = opened(tmp_path, *rain, *instants)
    days = dataset.reduce("sum:day", "max:area", arrays=["tp"], isel={"time": 1})
    assert days["tp"][...].ravel().tolist() == [60, 156]
    assert str(days[days["tp"].dims[1]].decoded[0]).startswith("2024-01-02")
    with pytest.warns(hs.Note, match="grouped by when they were made"):
        dataset.reduce("max:day", arrays=["tp"])


def test_layers_and_coefficients(tmp_path):
    soil = {"sample": "regular_ll_sfc_grib1", "indicatorOfTypeOfLevel": 112}
    hybrid = flat(3, typeOfFirstFixedSurface=105, level=1, PVPresent=1, pv=[0.0, 5000.0, 0.0, 0.5])
    dataset = opened(
        tmp_path,
        flat(1, **soil, topLevel=0, bottomLevel=7),
        flat(2, **soil, topLevel=0, bottomLevel=28),
        hybrid,
    )
    assert dataset["depthBelowLandLayer/level"][...].tolist() == [0.07, 0.28]
    assert dataset["depthBelowLandLayer/level_bounds"][...].tolist() == [[0, 0.07], [0, 0.28]]
    assert dataset["hybrid/level"].attrs["grib_coefficients"].tolist() == [0, 5000, 0, 0.5]


def test_what_is_derived_from_a_parameter_does_not_pass_for_it(tmp_path):
    above = {"productDefinitionTemplateNumber": 5, "probabilityType": 1, "scaleFactorOfUpperLimit": 1}
    wholes = [
        flat(1, **above, scaledValueOfUpperLimit=2735),
        flat(2, productDefinitionTemplateNumber=2, derivedForecast=4),
    ]
    wholes += [
        flat(3, productDefinitionTemplateNumber=6, percentileValue=90),
        flat(4, parameterNumber=250, centre=85),
    ]
    wholes += [
        flat(n, productDefinitionTemplateNumber=40, constituentType=n, parameterNumber=2) for n in (5, 6)
    ]
    found = fields(opened(tmp_path, *wholes))
    assert list(found) == [
        "t_probability_above_273p5",
        "t_ensemble_spread",
        "t_percentile_90",
        "param_0_0_250",
        "pt_5",
        "pt_6",
    ]
    attributes = found["t_probability_above_273p5"].attrs
    assert (attributes["units"], attributes["grib_upper_limit"], attributes.get("standard_name")) == (
        "%",
        273.5,
        None,
    )
    assert found["pt_6"].attrs["grib_constituent_type"] == 6


def with_template(number):
    """A message with a step, a member and a level, as far as its template has them, and those values."""
    handle = eccodes.codes_new_from_message(flat(1))
    try:
        eccodes.codes_set(handle, "productDefinitionTemplateNumber", number)
    except eccodes.CodesInternalError:
        return None
    wanted = {
        "indicatorOfUnitOfTimeRange": 1,
        "forecastTime": 7,
        "indicatorOfUnitForTimeRange": 1,
        "lengthOfTimeRange": 5,
    }
    wanted |= {"typeOfFirstFixedSurface": 100, "level": 700, "perturbationNumber": 9}
    for key, value in wanted.items():
        if eccodes.codes_is_defined(handle, key):
            eccodes.codes_set(handle, key, value)
    return eccodes.codes_get_message(handle), {key for key in wanted if eccodes.codes_is_defined(handle, key)}


@pytest.mark.filterwarnings("ignore:.*length is believed")
def test_every_product_template_that_eccodes_writes(tmp_path):
    local_times = {88, *range(92, 99)}
    made = {number: with_template(number) for number in range(229) if number not in local_times}
    made = {number: found for number, found in made.items() if found}
    assert len(made) > 150
    for number, (whole, keys) in made.items():
        dataset = opened(tmp_path, whole, name=f"{number}.grib")
        expected = {"step": 7 * ("forecastTime" in keys) + 5 * ("lengthOfTimeRange" in keys)}
        expected |= {"level": 700} if "typeOfFirstFixedSurface" in keys else {}
        expected |= {"member": 9} if "perturbationNumber" in keys else {}
        assert {
            name: dataset[name][...] for name in ("step", "level", "member") if name in dataset
        } == expected, number


def test_an_unknown_template_keeps_its_values(tmp_path):
    parts = sections(whole := message())
    parts[4][7:9] = (40_008).to_bytes(2)
    with pytest.warns(hs.Note, match=r"template 4\.40008"):
        assert_values(only(opened(tmp_path, assemble(*parts.values())))[...], whole)


def test_fields_that_share_a_message_and_its_bitmap(tmp_path):
    holes = np.where(weather() > 295, np.nan, 0)
    wholes = [message(weather(seed=n) + holes, step=n) for n in range(3)]
    first, *later = map(sections, wholes)
    again = [part[4] + part[5] + section(6, b"\xfe") + part[7] for part in later]
    for found, whole in zip(
        only(opened(tmp_path, assemble(*first.values(), *again)))[0], wholes, strict=True
    ):
        assert_values(found, whole)


def test_headings_and_padding_are_passed_over(tmp_path):
    heading = b"\1\r\r\n777\r\r\nGRIB50 KWBC 017777\r\r\n"
    dataset = opened(
        tmp_path,
        bytes(3000),
        heading,
        flat(1),
        heading,
        flat(2, step=1),
        bytes(70_001),
        flat(3, step=2),
        b"\3G",
    )
    assert corner(only(dataset)) == [[1, 2, 3]]


def test_a_message_that_lost_its_start_gets_a_note(tmp_path):
    with pytest.warns(hs.Note, match="may be a damaged message"):
        opened(tmp_path, flat(1), message()[1:], flat(2, step=1))


def test_a_message_too_far_in_is_not_found(tmp_path):
    with pytest.raises(hs.Error, match="not a netCDF"):
        opened(tmp_path, b"x" * 65_536, flat(1))


@pytest.mark.parametrize("edition", [1, 2])
def test_a_cut_off_message_is_an_error(tmp_path, edition):
    whole = message(None, f"regular_ll_pl_grib{edition}")
    for kept in (4, 7, 8, 20, 100, 500, len(whole) - 1):
        for after in (b"", whole)[: 1 + (kept > 20)]:
            with pytest.raises(hs.Error, match=r"a\.grib: .*GRIB message"):
                opened(tmp_path, whole, whole[:kept], after)


def test_a_message_of_edition_1_that_passes_its_length_field(tmp_path):
    values = np.arange(1500 * 1500.0) % 1000
    whole = message(values, "regular_ll_pl_grib1", Ni=1500, Nj=1500, bitsPerValue=32)
    assert whole[4] & 0x80
    dataset = opened(tmp_path, whole, flat(1))
    np.testing.assert_array_equal(dataset["regular_ll_1500x1500/t"][0, -1], read(whole)[-1500:])


def test_it_cannot_be_updated(tmp_path):
    opened(tmp_path, flat(1)).close()
    with pytest.raises(hs.Error, match="cannot be updated"):
        hs.open(tmp_path / "a.grib", "r+")


@pytest.mark.parametrize(
    ("key", "labels", "along"), [("dataTime", [1200, 0], None), ("step", [6, 0], "step")]
)
def test_many_files(tmp_path, key, labels, along):
    for label in labels:
        opened(
            tmp_path,
            *(flat(label + level, level=level, **{key: label}) for level in (1, 2)),
            name=f"{label}.grib",
        )
    array = hs.open_many(f"{tmp_path}/*.grib", along=along)["t"]
    assert np.ravel(corner(array)).tolist() == [1, 2, labels[0] + 1, labels[0] + 2]


def test_the_files_of_a_forecast_join_with_their_intervals(tmp_path):
    for step in (3, 6, 9):
        rain = [flat(start, **RAIN, stepRange=f"{start}-{step}") for start in (step // 7 * 6, 0)]
        opened(tmp_path, flat(1, **SURFACE, step=step), *rain, name=f"{step}.grib")
    hs.index(f"{tmp_path}/*.grib", tmp_path / "run.nc", along="step")
    run = hs.open(tmp_path / "run.nc")
    for name, starts in [("tp", [0, 0, 0]), ("tp_2", [0, 0, 6])]:
        bounds = run[run[run[name].attrs["coordinates"].split()[-1]].attrs["bounds"]]
        assert np.ravel(corner(run[name])).tolist() == starts
        assert ((bounds[:, 0] - run["time"][0]) / 3600).tolist() == [
            *map(list, zip(starts, (3, 6, 9), strict=True))
        ]
