"""Each packing gives the values that ecCodes reads."""

import numpy as np
import pytest

import hyperslab as hs
from grib_files import (
    SAMPLE,
    assemble,
    assert_values,
    message,
    only,
    opened,
    read,
    section,
    sections,
    weather,
)

# More points than one batch of the unpackers or one interval of CCSDS, and no multiple of eight.
LARGE = {"Ni": 101, "Nj": 53}
DIFFERENCED = "grid_complex_spatial_differencing"
PACKINGS = {
    "simple": {"packingType": "grid_simple"},
    "complex": {"packingType": "grid_complex"},
    "first-differences": {"packingType": DIFFERENCED},
    "ccsds": {"packingType": "grid_ccsds"},
    "png": {"packingType": "grid_png"},
    "jpeg2000": {"packingType": "grid_jpeg"},
    "ieee": {"packingType": "grid_ieee"},
}


@pytest.mark.parametrize("has_holes", [False, True])
@pytest.mark.parametrize("bits", [1, 12, 24])
@pytest.mark.parametrize("packing", PACKINGS)
def test_packings(tmp_path, packing, bits, has_holes):
    values = weather((53, 101))
    values[(values > 295) & has_holes] = np.nan
    whole = message(values, bitsPerValue=bits, packed=PACKINGS[packing], **LARGE)
    assert_values(only(opened(tmp_path, whole))[...], whole)


@pytest.mark.parametrize("edition", [1, 2])
def test_any_part_of_simple_packing_at_any_width(tmp_path, edition):
    rng = np.random.default_rng(edition)
    for bits in [*range(1, 33), 40]:
        whole = message(
            None,
            f"regular_ll_pl_grib{edition}",
            decimalScaleFactor=int(bits == 13),
            bitsPerValue=bits,
            **LARGE,
        )
        array = only(opened(tmp_path, whole, name=f"{bits}.grib"))
        assert array.dtype == ("f4" if bits <= 24 else "f8")
        assert_values(everything := array[...], whole)
        for row, column in rng.integers(0, 50, (4, 2)):
            for key in [np.s_[0, row, column], np.s_[:, row:, column], np.s_[0, row : row + 3, column::7]]:
                np.testing.assert_array_equal(array[key], everything[key])


@pytest.mark.parametrize("packing", ["simple", "complex", "ccsds", "png", "jpeg2000"])
@pytest.mark.parametrize("value", [0.0, 273.25, np.nan])
def test_constant_fields(tmp_path, packing, value):
    whole = message(np.full(SAMPLE, value), packed=PACKINGS[packing])
    np.testing.assert_array_equal(only(opened(tmp_path, whole))[0], np.full(SAMPLE, value))


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("has_holes", [False, True])
def test_differences_pass_over_missing_values(tmp_path, order, has_holes):
    values = weather((53, 101))
    values[(values > 295) & has_holes] = values[0, : 3 * has_holes] = np.nan
    keys = {"packingType": DIFFERENCED, "orderOfSpatialDifferencing": order, "missingValueManagementUsed": 1}
    whole = message(values, **LARGE, **keys)
    assert read(whole, "orderOfSpatialDifferencing") == order and read(whole, "bitmapPresent") == 0
    assert_values(found := only(opened(tmp_path, whole))[0], whole)
    np.testing.assert_array_equal(np.isnan(found), np.isnan(values))


@pytest.mark.parametrize(
    "keys", [{"ccsdsBlockSize": 8, "ccsdsRsi": 3}, {"ccsdsFlags": 6}, {"bitsPerValue": 32}]
)
def test_options_of_ccsds(tmp_path, keys):
    whole = message(**LARGE, packingType="grid_ccsds", **keys)
    assert_values(only(opened(tmp_path, whole))[...], whole)


@pytest.mark.parametrize("edition", [1, 2])
def test_ieee_in_double_precision(tmp_path, edition):
    whole = message(weather(), f"regular_ll_pl_grib{edition}", packingType="grid_ieee", precision=2)
    np.testing.assert_array_equal(only(opened(tmp_path, whole))[0], weather())


def test_run_lengths(tmp_path):
    parts = sections(message())
    levels = b"".join(level.to_bytes(2) for level in (5, 15, 250))
    parts[5] = section(5, (496).to_bytes(4) + (200).to_bytes(2) + bytes([8, 0, 3, 0, 3, 1]) + levels)
    # Level 2 once, 1 + 10 + 252 missing, level 3 twice, and level 1 for the rest.
    parts[7] = section(7, bytes([2, 0, 4 + 10, 4 + 1, 3, 4 + 1, 1, 4 + 229]))
    assert_values(found := only(opened(tmp_path, whole := assemble(*parts.values())))[...], whole)
    np.testing.assert_array_equal(found.ravel(), np.repeat([1.5, np.nan, 25, 0.5], [1, 263, 2, 230]))


def test_one_array_of_several_packings(tmp_path):
    wholes = [message(weather(seed=n), step=n, packed=keys) for n, keys in enumerate(PACKINGS.values())]
    for found, whole in zip(only(opened(tmp_path, *wholes))[0], wholes, strict=True):
        assert_values(found, whole)


@pytest.mark.parametrize("edition", [1, 2])
def test_an_unknown_packing_fails_its_own_array_by_name(tmp_path, edition):
    dataset = opened(tmp_path, message(np.ones(4160), f"sh_ml_grib{edition}"), whole := message())
    assert_values(dataset["isobaricInhPa/t"][...], whole)
    with pytest.raises(hs.Error, match=r"a\.grib: /hybrid/t: .*offset 0.*spherical harmonics"):
        dataset["hybrid/t"][...]


@pytest.mark.parametrize("packing", PACKINGS)
def test_data_that_ends_early_is_an_error(tmp_path, packing):
    parts = sections(message(packed=PACKINGS[packing]))
    parts[7] = section(7, parts[7][5:-30])
    with pytest.raises(hs.Error, match=r"a\.grib: /t: the message at offset 0"):
        only(opened(tmp_path, assemble(*parts.values())))[...]
