"""HDF-EOS 2 and 5: coordinates from the structure metadata."""

import h5py
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import hyperslab as hs
from eos_files import VALUES, scan, swath, write_2, write_5

DEGREE = 1_000_000
GRID_AXES = ("YDim", "XDim")


@pytest.fixture(params=[2, 5])
def written(request, tmp_path):
    """Writes a file of either version, and gives it with the path of the group above its structures."""

    def write(kind, structures):
        if request.param == 2:
            return write_2(tmp_path / "a.hdf", kind, structures), ""
        return write_5(tmp_path / "a.he5", kind, structures), f"/HDFEOS/{kind.upper()}S"

    return write


def grid(values, corners, projection, *more):
    height, width = values if isinstance(values, tuple) else values.shape
    lines = [f"XDim={width}", f"YDim={height}", f"Projection=GCTP_{projection}", *more]
    lines += [f"UpperLeftPointMtrs={corners[0]}", f"LowerRightMtrs={corners[1]}"]
    return lines, {"DataField": {"v": (GRID_AXES, values)}}


def coordinates_of(dataset, array):
    return [dataset[f"{array.path.rpartition('/')[0]}/{name}"][...] for name in array.dims]


def test_each_geographic_grid_has_its_own_coordinates(written):
    packed = ((-10_030_000.0, 2 * DEGREE), (-7_030_000.0, -2 * DEGREE))
    path, top = written(
        "Grid",
        {
            "Packed": grid(VALUES, packed, "GEO"),
            "Plain": grid(VALUES, ((-180, -90), (180, 90)), "GEO"),
            "Corner": grid(VALUES, packed, "GEO", "PixelRegistration=HDFE_CORNER", "GridOrigin=HDFE_GD_LL"),
        },
    )
    dataset = hs.open(path)
    for name, lat, lon in (
        ("Packed", [1.5, 0.5, -0.5, -1.5], -10.25 + np.arange(6) / 2),
        ("Plain", [-67.5, -22.5, 22.5, 67.5], np.arange(-150, 151, 60)),
        ("Corner", [1, 0, -1, -2], -10.5 + np.arange(6) / 2),
    ):
        array = dataset[f"{top}/{name}/Data Fields/v"]
        for ours, expected in zip(coordinates_of(dataset, array), (lat, lon), strict=True):
            assert_allclose(ours, expected, atol=1e-12)
        assert array.sel(lat=lat[2], lon=lon[4]) == VALUES[2, 4]
    labelled = xr.open_dataset(path, engine="hyperslab", group=f"{top}/Plain")["v"]
    assert_array_equal(labelled[labelled.dims[1]], np.arange(-150, 151, 60))


# Where GDij2ll of HDF-EOS 2.20 puts the centre of row 1 and column 2, on a grid of 8 by 10 cells.
PROJECTED = [
    ("SNSOID", (6370997, 0, 0, 0, 10 * DEGREE), -1, ((-2e6, 5e6), (-1e6, 4e6)), 43.279873, -11.617913),
    (
        "PS",
        (0, 0, 0, 0, 0, -70_030_000, 1e5, 2e5),
        12,
        ((-3950e3, 4350e3), (3950e3, -3950e3)),
        -60.056808,
        -38.659808,
    ),
    (
        "PS",
        (0, 0, 0, 0, -45 * DEGREE, 70 * DEGREE),
        0,
        ((-3850e3, 5850e3), (3750e3, -5350e3)),
        52.345186,
        162.474432,
    ),
    ("LAMAZ", (0, 0, 0, 0, 0, -90 * DEGREE), 0, ((-4e6, 4e6), (4e6, -4e6)), -60.895749, -38.659808),
    ("UTM", (0,), 0, ((210584, 3322395), (813931, 2214162)), 28.151349, 55.588694),
    (
        "ALBERS",
        (0, 0, 29_030_000, 45_030_000, -96 * DEGREE, 23 * DEGREE),
        8,
        ((-2e6, 3e6), (2e6, 1e6)),
        46.000012,
        -108.930833,
    ),
    (
        "LAMCC",
        (0, 0, 33 * DEGREE, 45 * DEGREE, -96 * DEGREE, 23 * DEGREE),
        8,
        ((-2e6, 3e6), (2e6, 1e6)),
        45.927320,
        -108.911479,
    ),
    (
        "MERCAT",
        (0, 0, 0, 0, -96 * DEGREE, 23 * DEGREE),
        12,
        ((-2e6, 3e6), (2e6, 1e6)),
        24.938960,
        -105.753953,
    ),
    (
        "TM",
        (0, 0, 0.9996, 0, -96 * DEGREE, 23 * DEGREE, 1e5),
        12,
        ((-2e5, 3e6), (4e5, 1e6)),
        46.653439,
        -97.960402,
    ),
]


def projected(path, shape, projection, parameters, sphere, corners):
    more = (f"ProjParams=({','.join(map(str, parameters))})", f"SphereCode={sphere}", "ZoneCode=40")
    return hs.open(write_2(path, "Grid", {"G": grid(shape, corners, projection, *more)}))["v"]


@pytest.mark.parametrize("case", PROJECTED, ids=lambda case: case[0])
def test_projections_agree_with_the_library(tmp_path, case):
    """Each cell is cut into 1001 by 1001, so that its centre must be met closely."""
    array = projected(tmp_path / "a.hdf", (8008, 10010), *case[:4])
    assert array.locate(lat=case[4], lon=case[5]) == {"YDim:G": 1501, "XDim:G": 2502}


@pytest.mark.parametrize(
    ("projection", "radius", "corners"),
    [
        ("BCEA", 0, ((-180 * DEGREE, 86_043_000.28), (180 * DEGREE, -86_043_000.28))),
        ("CEA", 6371228, ((-17334193.54, 7344784.83), (17334193.54, -7344784.83))),
    ],
)
def test_the_global_ease_grid_follows_its_defining_formula(tmp_path, projection, radius, corners):
    array = projected(
        tmp_path / "a.hdf", (586, 1383), projection, (radius, 0, 0, 0, 0, 30 * DEGREE), 0, corners
    )
    cells, cosine = 6371228 / 25067.525, np.cos(np.radians(30))
    for lat, lon in ((40.01, -105.27), (-77.8, 166.7), (0.1, 179.9)):
        row, column = 292.5 - cells * np.sin(np.radians(lat)) / cosine, 691 + cells * np.radians(lon) * cosine
        assert array.locate(lat=lat, lon=lon) == {"YDim:G": round(row), "XDim:G": round(column)}


@pytest.mark.parametrize("projection", ["GOOD", "SOM"])
def test_an_unknown_projection_is_named(tmp_path, projection):
    array = projected(tmp_path / "a.hdf", VALUES, projection, (0,), 12, ((0, 4e5), (6e5, 0)))
    assert_array_equal(array[...], VALUES)
    with pytest.raises(hs.Error, match=f"GCTP_{projection}"):
        array.sel(lat=1, lon=1)


def test_metadata_that_contradicts_the_array_adds_no_coordinates(written):
    lines, fields = grid(VALUES, ((0, 4 * DEGREE), (6 * DEGREE, 0)), "GEO")
    path, top = written("Grid", {"G": (["XDim=7", *lines[1:]], fields)})
    array = hs.open(path)[f"{top}/G/Data Fields/v"]
    assert_array_equal(array[...], VALUES)
    with pytest.raises(hs.Error):
        array.sel(lat=1, lon=1)


def test_a_scale_of_the_file_wins(tmp_path):
    path = write_5(tmp_path / "a.he5", "Grid", {"G": grid(VALUES, ((0, 4), (6, 0)), "GEO")})
    with h5py.File(path, "r+") as file:
        file["HDFEOS/GRIDS/XDim"] = np.arange(6.0) + 100
        file["HDFEOS/GRIDS/XDim"].attrs["units"] = "degrees_east"
    assert hs.open(path)["HDFEOS/GRIDS/G/Data Fields/v"].sel(lat=2.5, lon=103) == VALUES[1, 3]


def test_each_swath_has_its_own_geolocation(written):
    path, top = written("Swath", {"A": swath(179.9), "B": swath(20)})
    for name, west in (("A", 179.9), ("B", 20)):
        fields, (lat, lon) = hs.open(path)[f"{top}/{name}/Data Fields"], scan(*np.mgrid[:20, :34], west)
        assert fields["coarse"].sel(lat=float(lat[7, 22]), lon=float(lon[7, 22])) == VALUES[1, 4]
        assert fields["fine"].sel(lat=float(lat[19, 33]), lon=float(lon[19, 33])) == 19 * 34 + 33
        assert_allclose(fields["Latitude_interpolated"][...], lat, atol=1e-4)
        assert_allclose(fields["Longitude_interpolated"][::3, 1::2] % 360, lon[::3, 1::2] % 360, atol=1e-4)
        labelled = xr.open_dataset(path, engine="hyperslab", group=f"{top}/{name}")
        assert set(labelled["coarse"].coords) == {"Latitude", "Longitude"}


def test_a_missing_tie_point_spoils_only_its_neighbours(written):
    lines, fields = swath(20)
    fields["GeoField"]["Latitude"][1][1, 1] = -999
    path, top = written("Swath", {"A": (lines, fields)})
    missing = np.isnan(hs.open(path)[f"{top}/A/Data Fields/Longitude_interpolated"][2:, 2:])
    assert missing[1:10, 1:10].all() and missing.sum() == 81


def test_a_swath_along_one_axis(written):
    lat, lon = np.float32([[10, 11, 12, 13], [50, 51, 52, 53]])
    fields = {
        "GeoField": {"Latitude": (("n",), lat), "Longitude": (("n",), lon)},
        "DataField": {"v": (("n", "level"), VALUES)},
    }
    path, top = written("Swath", {"A": ([], fields)})
    assert_array_equal(hs.open(path)[f"{top}/A/Data Fields/v"].sel(lat=12.1, lon=52), VALUES[2])


def test_a_file_does_not_differ_from_its_references(written, command):
    path, _ = written("Swath", {"A": swath(20)})
    command("references", path, "-o", "a.json")
    assert command("diff", path, "a.json").returncode == command("diff", "a.json", path).returncode == 0
