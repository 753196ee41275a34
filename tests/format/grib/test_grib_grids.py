"""Points lie where ecCodes puts them, by their coordinates and by their grid mapping."""

import numpy as np
import pytest
import xarray as xr

import hyperslab as hs
from grib_files import assemble, message, only, opened, read, sections, weather

SIZE = {"Ni": 16, "Nj": 31}


def corners(first, last=None):
    names = [
        f"{angle}Of{end}GridPointInDegrees"
        for end in ("First", "Last")
        for angle in ("latitude", "longitude")
    ]
    return dict(zip(names, [*first, *(last or ())], strict=False))


def on_map(template, first, last=None, **keys):
    start = {"gridDefinitionTemplateNumber": template, "shapeOfTheEarth": 6, **SIZE, "jScansPositively": 1}
    return start | corners(first, last) | keys


def on_map_1(code, first, last=None, **keys):
    start = {"sample": "regular_ll_pl_grib1", "dataRepresentationType": code, **SIZE, "jScansPositively": 1}
    return start | corners(first, last) | keys


SPACING = {"DxInMetres": 40_000, "DyInMetres": 30_000}
CONE = {"LoVInDegrees": 265, "Latin1InDegrees": 30, "Latin2InDegrees": 50, **SPACING}
CYLINDER = {"LaDInDegrees": 20, "DiInMetres": 90_000, "DjInMetres": 60_000}
POLE = {"latitudeOfSouthernPoleInDegrees": -39, "longitudeOfSouthernPoleInDegrees": 10}
OWN_EARTH = {
    "shapeOfTheEarth": 1,
    "scaleFactorOfRadiusOfSphericalEarth": 0,
    "scaledValueOfRadiusOfSphericalEarth": 6_350_000,
}
GRIDS = {
    "regular": {},
    "regular-1": {"sample": "regular_ll_pl_grib1"},
    "across-0": corners((60, 350), (0, 20)),
    "northwards": {"jScansPositively": 1} | corners((0, 0), (60, 30)),
    "westwards": {"iScansNegatively": 1} | corners((60, 10), (0, 340)),
    "gaussian": {"sample": "regular_gg_pl_grib2"},
    "gaussian-1": {"sample": "regular_gg_pl_grib1"},
    "reduced": {"sample": "reduced_gg_pl_32_grib2"},
    "reduced-1": {"sample": "reduced_gg_pl_32_grib1"},
    "rotated": {"sample": "rotated_ll_pl_grib2", **POLE},
    "rotated-1": {"sample": "rotated_ll_pl_grib1", **POLE},
    "lambert": on_map(30, (25, 240), LaDInDegrees=30, **CONE),
    "lambert-wgs84": on_map(30, (25, 240), LaDInDegrees=30, shapeOfTheEarth=5, **CONE),
    "lambert-own-earth": on_map(30, (25, 240), LaDInDegrees=30, **OWN_EARTH, **CONE),
    "lambert-1": on_map_1(3, (25, -120), **CONE),
    "north-polar": on_map(20, (50, 200), LaDInDegrees=60, orientationOfTheGridInDegrees=250, **SPACING),
    "south-polar": on_map(
        20, (-50, 20), LaDInDegrees=-60, orientationOfTheGridInDegrees=30, projectionCentreFlag=128, **SPACING
    ),
    "polar-1": on_map_1(5, (50, -160), orientationOfTheGridInDegrees=-110, **SPACING),
    "mercator": on_map(10, (10, 175), (25, 188), orientationOfTheGridInDegrees=0, **CYLINDER),
    "mercator-1": on_map_1(1, (10, 175), (25, 188), **CYLINDER),
    "azimuthal": on_map(
        140,
        (40, 350),
        standardParallelInDegrees=52,
        centralLongitudeInDegrees=10,
        shapeOfTheEarth=4,
        Dx=40_000_000,
        Dy=30_000_000,
    ),
}
for order in ("ring", "nested"):
    GRIDS[f"healpix-{order}"] = {
        "gridType": "healpix",
        "Nside": 4,
        "orderingConvention": order,
        "longitudeOfFirstGridPointInDegrees": 45,
        "values": weather(192),
    }


def places(dataset):
    lat, lon = dataset["lat"][...], dataset["lon"][...]
    return np.meshgrid(lat, lon, indexing="ij") if dataset["lat"].dims == ("lat",) else (lat, lon)


def assert_places(dataset, whole):
    lat, lon = places(dataset)
    np.testing.assert_allclose(lat.ravel(), read(whole, "latitudes"), atol=1e-4)
    np.testing.assert_allclose((lon.ravel() - read(whole, "longitudes") + 180) % 360, 180, atol=5e-3)


@pytest.mark.parametrize("grid", GRIDS)
def test_places(tmp_path, grid):
    dataset = opened(tmp_path, whole := message(**GRIDS[grid]))
    assert_places(dataset, whole)
    (lat, lon), array = places(dataset), only(dataset)
    point = tuple(length // 3 for length in lat.shape)
    assert array.locate(lat=lat[point], lon=lon[point]) == dict(zip(array.dims[1:], point, strict=True))


@pytest.mark.parametrize("grid", ["lambert", "north-polar"])
def test_a_map_that_is_scanned_backwards(tmp_path, grid):
    """ecCodes takes every such map to run east and north, so the far corner of one is the start here."""
    lat, lon = places(opened(tmp_path, message(**GRIDS[grid])))
    keys = GRIDS[grid] | corners((lat[-1, -1], lon[-1, -1] % 360)) | {"scanningMode": 128}
    backwards = places(opened(tmp_path, message(**keys), name="b.grib"))
    np.testing.assert_allclose(backwards, [lat[::-1, ::-1], lon[::-1, ::-1]], atol=1e-5)


def test_a_satellites_view(tmp_path):
    view = {
        "gridDefinitionTemplateNumber": 90,
        "shapeOfTheEarth": 4,
        "Nx": 16,
        "Ny": 31,
        "Nr": 6_610_700,
        "dx": 60,
        "dy": 60,
    }
    whole = message(
        weather(),
        **view,
        Xp=9000,
        Yp=17000,
        Xo=2,
        Yo=0,
        longitudeOfSubSatellitePointInDegrees=40,
        latitudeOfSubSatellitePoint=0,
        orientationOfTheGrid=0,
        scanningMode=0,
    )
    assert_places(opened(tmp_path, whole), whole)


def test_the_national_grid_has_its_origin_where_it_should(tmp_path):
    keys = {
        "gridDefinitionTemplateNumber": 12,
        "shapeOfTheEarth": 9,
        **SIZE,
        "scaleFactorAtReferencePoint": 0.9996,
    }
    keys |= {
        "latitudeOfReferencePoint": 49_000_000,
        "longitudeOfReferencePoint": -2_000_000,
        "XR": 40_000_000,
        "YR": -10_000_000,
    }
    dataset = opened(
        tmp_path,
        message(
            weather(), **keys, X1=40_000_000, Y1=-10_000_000, X2=55_000_000, Y2=20_000_000, scanningMode=64
        ),
    )
    assert (dataset["x"][1], dataset["y"][1]) == (410_000, -90_000)
    assert (dataset["lat"][0, 0], dataset["lon"][0, 0]) == pytest.approx((49, -2))


def test_part_of_a_reduced_gaussian_grid(tmp_path):
    whole = message(None, "reduced_gg_pl_32_grib2")
    rows, counts = read(whole, "distinctLatitudes")[10:20], read(whole, "pl")[10:20].astype(int)
    points = int(sum(np.floor(40 * counts / 360) - np.ceil(10 * counts / 360) + 1))
    keys = {
        "Nj": 10,
        "pl": counts.tolist(),
        **corners((rows[0], 10), (rows[-1], 40)),
        "numberOfDataPoints": points,
    }
    whole = message(weather(points), "reduced_gg_pl_32_grib2", **keys)
    assert_places(opened(tmp_path, whole), whole)


@pytest.mark.parametrize("grid", ["reduced", "healpix-ring"])
def test_cells_of_a_global_grid_cover_the_globe(tmp_path, grid):
    dataset = opened(tmp_path, message(**GRIDS[grid]))
    assert only(dataset).attrs["cell_measures"] == "area: cell_area"
    assert dataset["cell_area"][...].sum() == pytest.approx(
        4 * np.pi * dataset["crs"].attrs["earth_radius"] ** 2
    )


@pytest.mark.parametrize("packing", ["grid_simple", "grid_ccsds"])
@pytest.mark.parametrize("by_column", [0, 1])
@pytest.mark.parametrize("alternates", [0, 1])
def test_scanning_modes(tmp_path, packing, by_column, alternates):
    expected = np.arange(496.0).reshape(31, 16)
    stored = (expected.T if by_column else expected).copy()
    stored[1::2] = stored[1::2, :: -1 if alternates else 1]
    keys = {"jPointsAreConsecutive": by_column, "alternativeRowScanning": alternates, "packingType": packing}
    array = only(opened(tmp_path, message(stored, packed=keys)))
    np.testing.assert_array_equal(array[0], expected)
    np.testing.assert_array_equal(array[0, 3:9, 5], expected[3:9, 5])


@pytest.mark.parametrize(
    ("grid", "flag", "name"),
    [("lambert", 1, "x_wind"), ("lambert", 0, "eastward_wind"), ("regular", 1, "eastward_wind")],
)
def test_winds_along_the_grid_say_so(tmp_path, grid, flag, name):
    keys = GRIDS[grid] | {"resolutionAndComponentFlags": 48 + 8 * flag}
    dataset = opened(tmp_path, message(**keys), message(**keys | {"shortName": "u"}))
    assert dataset["u"].attrs["standard_name"] == name
    assert ("grib_relative_to" in dataset["u"].attrs) == (name == "x_wind")
    assert "grib_relative_to" not in dataset["t"].attrs


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"sample": "rotated_ll_pl_grib2", "angleOfRotation": 10}, "angle of rotation"),
        (GRIDS["mercator"] | {"scanningMode": 0}, "contradicts its corners"),
        ({"scanningMode": 8}, "staggered"),
        ({"sample": "regular_gg_pl_grib2", "N": 8001}, "the limit is 8000"),
        ({"gridDefinitionTemplateNumber": 2, **SIZE}, "not supported"),
    ],
)
def test_places_that_cannot_be_known_are_left_out_with_a_note(tmp_path, keys, words):
    with pytest.warns(hs.Note, match=f"gets no coordinates.*{words}"):
        dataset = opened(tmp_path, message(**keys))
    assert "lat" not in dataset and np.isfinite(only(dataset)[...]).all()


def test_an_assumed_earth_gets_a_note(tmp_path):
    parts = sections(message(**GRIDS["lambert"]))
    parts[3][14] = 7
    with pytest.warns(hs.Note, match="no figure of the earth"):
        assert opened(tmp_path, assemble(*parts.values()))["crs"].attrs["earth_radius"] == 6_371_229


def test_a_converted_map_keeps_its_places_and_times(tmp_path):
    wholes = [message(**GRIDS["lambert"] | {"step": step}) for step in (0, 6)]
    hs.convert(opened(tmp_path, *wholes), tmp_path / "a.zarr")
    array = xr.open_zarr(tmp_path / "a.zarr", decode_timedelta=False)["t"]
    np.testing.assert_allclose(array.lat.values.ravel(), read(wholes[0], "latitudes"), atol=1e-4)
    np.testing.assert_array_equal(array.valid_time, np.array([["2024-01-01T00", "2024-01-01T06"]], "M8[s]"))
    np.testing.assert_allclose(array[0, 1].values.ravel(), read(wholes[1]), rtol=1e-7)
