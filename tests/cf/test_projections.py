"""Each grid mapping against pyproj, with random parameters, as pyproj's own to_cf writes it."""

import warnings

import numpy as np
import pyproj
import pytest

import hyperslab as hs
from cf_files import ramp, write

pytestmark = pytest.mark.filterwarnings("error::hyperslab.Note")

CENTRED = "+lat_0={lat} +lon_0={lon}"
FORMS = {
    "aea": CENTRED + " +lat_1={low} +lat_2={high}",
    "lcc": CENTRED + " +lat_1={low} +lat_2={high}",
    "lcc one parallel": CENTRED + " +lat_1={lat}",
    "lcc scaled": CENTRED + " +lat_1={lat} +k_0={scale}",
    "aeqd": CENTRED,
    "laea": CENTRED,
    "ortho": CENTRED,
    "stere": CENTRED + " +k_0={scale}",
    "sterea": CENTRED + " +k_0={scale}",
    "stere polar": "+lat_0={pole} +lon_0={lon} +lat_ts={lat}",
    "stere polar scaled": "+lat_0={pole} +lon_0={lon} +k_0={scale}",
    "cea": "+lon_0={lon} +lat_ts={lat}",
    "merc": "+lon_0={lon} +lat_ts={lat}",
    "merc scaled": "+lon_0={lon} +k_0={scale}",
    "tmerc": CENTRED + " +k_0={scale}",
    "omerc": "+lat_0={lat} +lonc={lon} +alpha=35 +gamma=20 +k_0={scale}",
    "sinu": "+lon_0={lon}",
    "geos": "+lon_0={lon} +h=35785831 +sweep=x",
    "geos of Europe": "+lon_0={lon} +h=35785831 +sweep=y",
    "nsper": CENTRED + " +h=3000000",
}
# CF's attributes cannot say these.
NEED_WKT = {"lcc scaled", "sterea", "omerc"}


def grid(path, x, y, mapping, units="m"):
    axes = {
        name: (name, values, {"standard_name": f"projection_{name}_coordinate", "units": units})
        for name, values in (("x", x), ("y", y))
    }
    field = ("y x", ramp(len(y), len(x)), {"grid_mapping": "crs"})
    return hs.open(write(path, **axes, crs=("", 0, mapping), v=field))["v"]


def to_cf(crs, **options):
    with warnings.catch_warnings(action="ignore"):
        return crs.to_cf(**options)


def check(path, crs, mapping, lat, lon, units="m", unit=1.0, cell=20.0):
    """The place must lie in the middle one of cells that are 20 units wide."""
    globe = crs.geodetic_crs.to_json_dict()
    globe.pop("id", None)
    for axis in globe["coordinate_system"]["axis"]:
        axis["unit"] = "degree"
    prime = np.degrees(crs.prime_meridian.longitude * crs.prime_meridian.unit_conversion_factor)
    project = pyproj.Transformer.from_crs(pyproj.CRS.from_json_dict(globe), crs, always_xy=True)
    x, y = ((centre + cell * np.arange(-3, 4)) / unit for centre in project.transform(lon - prime, lat))
    array = grid(path, x, y[::-1], mapping, units)
    assert array.locate(lat=lat, lon=lon) == {"y": 3, "x": 3}
    box = {"lat": slice(lat - 1e-6, lat + 1e-6), "lon": slice(lon - 1e-6, lon + 1e-6)}
    assert array.locate(box) == {"y": slice(3, 4), "x": slice(3, 4)}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("said_by", ["attributes", "both", "WKT"])
def test_random_maps_match_pyproj(tmp_path, form, said_by):
    rng = np.random.default_rng(list(FORMS).index(form))
    for turn, earth in enumerate(["+ellps=WGS84", "+R=6371229", "+ellps=clrk66"]):
        lat, lon = (-1) ** turn * rng.uniform(25, 60), rng.uniform(-175, 175)
        numbers = {"lat": lat, "lon": lon, "low": lat - 9, "high": lat + 7, "pole": np.sign(lat) * 90}
        terms = FORMS[form].format(**numbers, scale=rng.uniform(0.93, 0.99))
        shift = f"+x_0={rng.integers(1e6)} +y_0={rng.integers(1e6)}"
        crs = pyproj.CRS(f"+proj={form.split()[0]} {terms} {shift} {earth}")
        mapping = to_cf(crs)
        if said_by == "attributes" and form not in NEED_WKT and "grid_mapping_name" in mapping:
            del mapping["crs_wkt"]
        elif said_by == "WKT":
            mapping = {"crs_wkt": mapping["crs_wkt"]}
        check(tmp_path / f"{turn}.nc", crs, mapping, lat + rng.uniform(-3, 3), lon + rng.uniform(-3, 3))


@pytest.mark.parametrize("version", ["WKT2_2019", "WKT1_GDAL", "WKT1_ESRI"])
@pytest.mark.parametrize("is_alone", [False, True])
@pytest.mark.parametrize(
    ("code", "lat", "lon", "units"),
    [
        (3413, 72, -40, "m"),
        (3031, -75, 110, "metre"),
        (3857, 50.1, 10.1, "m"),
        (6933, 31, -100, "m"),
        (27572, 48.85, 2.35, "m"),
        (2056, 47.4, 8.5, "m"),
        (2263, 40.7, -74, "0.304800609601219 metre"),
        (32733, -12, 14, "m"),
    ],
)
def test_registered_systems_match_pyproj(tmp_path, code, lat, lon, units, is_alone, version):
    crs = pyproj.CRS.from_epsg(code)
    mapping = to_cf(crs, wkt_version=version)
    check(
        tmp_path / "v.nc", crs, {"spatial_ref": mapping["crs_wkt"]} if is_alone else mapping, lat, lon, units
    )


@pytest.mark.parametrize("said_by", ["attributes", "both", "south pole"])
def test_a_rotated_pole_matches_pyproj(tmp_path, said_by):
    crs = pyproj.CRS("+proj=ob_tran +o_proj=longlat +o_lat_p=39.25 +o_lon_p=12 +lon_0=18 +R=6371229")
    mapping = to_cf(crs)
    if said_by == "attributes":
        del mapping["crs_wkt"]
    elif said_by == "south pole":
        names = (f"grid_south_pole_{name}" for name in ("latitude", "longitude", "angle"))
        mapping = dict(
            zip(names, (-39.25, 18.0, -12.0), strict=True), grid_mapping_name="rotated_latlon_grib"
        )
    x, y = pyproj.Transformer.from_crs("+proj=longlat +R=6371229", crs, always_xy=True).transform(15, 38)
    steps = 0.01 * np.arange(-3, 4)
    array = grid(tmp_path / "v.nc", x + steps, y + steps, mapping, "degrees")
    assert array.locate(lat=38, lon=15) == {"y": 3, "x": 3}


LAMBERT = pyproj.CRS("+proj=lcc +lat_1=25 +lat_0=25 +lon_0=-95 +x_0=400000 +R=6371229")
ATTRIBUTES = {name: value for name, value in to_cf(LAMBERT).items() if name != "crs_wkt"}


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({"semi_major_axis": 6371.229, "semi_minor_axis": 6371.229, "false_easting": 400}, "kilometres"),
        ({}, "false_easting and false_northing are taken as metres"),
        ({"false_easting": 400, "rotation_angle": 12.0}, "rotation_angle is no parameter"),
        ({"false_easting": 400, "crs_wkt": LAMBERT.to_wkt().replace("-95", "-85")}, "differ in lon_0"),
        ({"false_easting": 400, "crs_wkt": "PROJCS[" * 40}, "nested more than 32 deep"),
    ],
)
def test_what_is_assumed_is_announced(tmp_path, changes, note):
    with pytest.warns(hs.Note, match=f"/crs: .*{note}"):
        check(tmp_path / "v.nc", LAMBERT, ATTRIBUTES | changes, 40, -105, "km", 1000)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"standard_parallel": None}, "lacks standard_parallel"),
        ({"standard_parallel": "north"}, "standard_parallel is not a number"),
        ({"standard_parallel": 125.0}, "latitude of 125"),
        ({"semi_major_axis": 1.0}, "not plausible"),
        ({"grid_mapping_name": None, "crs_wkt": "LOCAL_CS[]"}, "WKT cannot be read"),
    ],
)
def test_what_cannot_be_honoured_is_refused(tmp_path, changes, cause):
    mapping = {name: value for name, value in (ATTRIBUTES | changes).items() if value is not None}
    with pytest.raises(hs.Error, match=rf"v\.nc: /v: crs: .*{cause}"):
        grid(tmp_path / "v.nc", [0.0, 1], [0.0, 1], mapping).sel(lat=25, lon=-95)


@pytest.mark.parametrize("terms", ["geos +h=35785831", "nsper +h=35785831", "ortho"])
def test_the_far_side_is_off_the_grid(tmp_path, terms):
    axis = np.linspace(-6e6, 6e6, 41)
    array = grid(tmp_path / "v.nc", axis, axis, to_cf(pyproj.CRS(f"+proj={terms} +R=6371000")))
    with pytest.raises(IndexError, match="off the grid"):
        array.sel(lat=-33.9, lon=151.2)


def test_each_mapping_belongs_to_the_coordinates_behind_it(tmp_path):
    zones = {f"utm{zone}": ("", 0, to_cf(pyproj.CRS.from_epsg(32600 + zone))) for zone in (32, 33)}
    axes = {"x": ("x", np.arange(0, 1e6, 1e4), {"units": "m"}), "y": ("y", np.arange(5e6, 6e6, 1e4))}
    field = ("y x", ramp(100, 100), {"grid_mapping": "utm32: x2 y2 utm33: x y"})
    array = hs.open(write(tmp_path / "v.nc", **axes, **zones, v=field))["v"]
    assert array.locate(lat=50, lon=13) == {"y": 54, "x": 36}


def test_the_sweep_of_the_attributes_outranks_wkt_that_has_none(tmp_path):
    crs, other = (pyproj.CRS(f"+proj=geos +h=35785831 +ellps=GRS80 +sweep={axis}") for axis in "xy")
    with pytest.warns(hs.Note, match="differ in the sweep"):
        check(tmp_path / "v.nc", crs, to_cf(crs) | {"crs_wkt": other.to_wkt()}, 40, 30)


def test_an_equidistant_cylinder_on_an_ellipsoid_is_announced(tmp_path):
    sphere, mapping = pyproj.CRS("+proj=eqc +R=6378137"), {"crs_wkt": pyproj.CRS(4087).to_wkt()}
    with pytest.warns(hs.Note, match="taken as spherical"):
        check(tmp_path / "v.nc", sphere, mapping, 40, 30)
