"""The areas of cells on every kind of grid, and what regions cover of them."""

import json
import subprocess

import numpy as np
import pytest
import xarray as xr

import hyperslab as hs
from programs import needed
from reduce_files import (
    EAST,
    NORTH,
    RADIUS,
    assert_close,
    band_areas,
    field,
    global_grid,
    reduced,
    series,
    weighted_mean,
    write,
)

GLOBE = 4 * np.pi * RADIUS**2
PLACED = {"coordinates": "lat lon"}


def box(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def circle(lat, start):
    return [[(start + lon + 180) % 360 - 180, lat] for lon in range(0, 361, 60)]


def box_area(west, south, east, north):
    return RADIUS**2 * np.radians(east - west) * (np.sin(np.radians(north)) - np.sin(np.radians(south)))


def polygon(*rings):
    return {"type": "Polygon", "coordinates": rings}


def collection(key="name", **shapes):
    features = [{"type": "Feature", "properties": {key: name}, "geometry": it} for name, it in shapes.items()]
    return {"type": "FeatureCollection", "features": features}


def ones_on(tmp_path, kind):
    """A global grid of ones."""
    path = tmp_path / f"{kind}.nc"
    if kind == "regular":
        return series(path, np.ones((1, 18, 36)), [0], chunks=(1, 5, 5))
    if kind == "transposed":
        lat, lon = global_grid(18, 36)
        arrays = {"lat": ("lat", lat[::-1], NORTH), "lon": ("lon", lon - 180, EAST)}
        return write(path, t=("lon lat z", np.ones((36, 18, 1)), {}), **arrays)
    if kind == "rotated":
        y, x = global_grid(36, 72)
        pole = {"grid_north_pole_latitude": 40.0, "grid_north_pole_longitude": -170.0}
        return write(
            path,
            y=("y", y, {"standard_name": "grid_latitude", "units": "degrees"}),
            x=("x", x - 177.5, {"standard_name": "grid_longitude", "units": "degrees"}),
            pole=("", 0, pole | {"grid_mapping_name": "rotated_latitude_longitude"}),
            t=("y x", np.ones((36, 72)), {"grid_mapping": "pole"}),
        )
    if kind == "reduced":
        circles = zip(
            np.degrees(np.arcsin(np.polynomial.legendre.leggauss(8)[0])),
            [8, 12, 16, 20, 20, 16, 12, 8],
            strict=True,
        )
        lat, lon = np.transpose([(lat, 360 * n / count) for lat, count in circles for n in range(count)])
        return write(path, lat=("cell", lat, NORTH), lon=("cell", lon, EAST), t=("cell", lat * 0 + 1, PLACED))
    if kind == "ugrid":
        faces = [[1 + n, 1 + (n + 1) % 4, pole, -1] for n in range(4) for pole in (5, 6)]
        mesh = {"cf_role": "mesh_topology", "node_coordinates": "x y", "face_node_connectivity": "nodes"}
        return write(
            path,
            mesh=("", 0, mesh),
            x=("node", [0.0, 90, 180, 270, 0, 0], EAST),
            y=("node", [0.0, 0, 0, 0, 90, -90], NORTH),
            nodes=("face corner", faces, {"start_index": 1}),
            t=("face", np.ones(8), {"mesh": "mesh", "location": "face"}),
        )
    grid = {"mesh": "-const,1,gme4", "curvilinear": "-setgridtype,curvilinear -const,1,r72x36"}[kind]
    convert = ["-setgridtype,unstructured"] * (kind == "mesh")
    subprocess.run([needed("cdo"), "-s", "-f", "nc", "-setname,t", *convert, *grid.split(), path], check=True)
    return hs.open(path)


KINDS = ["regular", "transposed", "rotated", "reduced", "mesh", "curvilinear"]


@pytest.mark.parametrize("kind", [*KINDS, "ugrid"])
def test_the_cells_of_a_globe_add_up_to_it(tmp_path, kind):
    assert_close(reduced(ones_on(tmp_path, kind), "integral:area").item(), GLOBE)


@pytest.mark.parametrize("kind", KINDS)
def test_regions_have_their_areas_on_any_grid(tmp_path, kind):
    frame, hole, speck = (-10.4, 35.3, 20.9, 60.1), (0.2, 40.5, 5.5, 50.5), (8.2, 47.1, 8.6, 47.5)
    triangle = RADIUS**2 * (1 - np.cos(np.radians(40)))
    shapes = {
        "frame": (polygon(box(*frame)[::-1], box(*hole)), box_area(*frame) - box_area(*hole)),
        "speck": (polygon(box(*speck)), box_area(*speck)),
        "triangle": (polygon([[0, 0], [40, 0], [40, 40], [0, 0]]), triangle),
        "short way": (polygon(box(160, -5, -150, 5)), box_area(160, -5, 210, 5)),
        "past 180": (polygon(box(160, -5, 210, 5)), box_area(160, -5, 210, 5)),
        "long way": (polygon(box(100, -5, 290, 5)), box_area(100, -5, 290, 5)),
        "pacific": (polygon(box(120, -5, -70, 5)), box_area(120, -5, 290, 5)),
        "nearly round": (polygon(box(-179.9, -9, 179.9, 9)), box_area(-179.9, -9, 179.9, 9)),
        "collar": (polygon(circle(60, 0), circle(80, 7)), box_area(0, 60, 360, 80)),
        "tropics": (polygon(box(-180, -23, 180, 23)), box_area(-180, -23, 180, 23)),
        "arctic": (polygon([[lon, 66] for lon in (0, 90, 180, -90, 0)]), box_area(0, 66, 360, 90)),
        "cap": (polygon([[lon, -71] for lon in (-180, -60, 60, 180, -180)]), box_area(0, -90, 360, -71)),
        "antarctic": (polygon(box(-180, -90, 180, -60)), box_area(0, -90, 360, -60)),
    }
    regions = collection(**{name: shape for name, (shape, _) in shapes.items()})
    found = reduced(ones_on(tmp_path, kind), "integral:regions", regions=regions).ravel()
    # The rotated cells are weighed exactly, and cut along great circles.
    tolerance = {"regular": 1e-9, "transposed": 1e-9, "rotated": 2e-3}.get(kind, 1e-4)
    assert_close(found, [area for _, area in shapes.values()], tolerance)


@pytest.mark.parametrize("kind", ["mesh", "curvilinear"])
def test_means_are_those_of_cdo(tmp_path, kind):
    shape = ones_on(tmp_path, kind)["t"].shape
    with hs.open(tmp_path / f"{kind}.nc", "r+") as dataset:
        dataset["t"][...] = field(*shape)
    subprocess.run(["cdo", "-s", "fldmean", f"{kind}.nc", "cdo.nc"], cwd=tmp_path, check=True)
    expected = hs.open(tmp_path / "cdo.nc")["t"][...].item()
    assert_close(reduced(hs.open(tmp_path / f"{kind}.nc"), "mean:area").item(), expected)


def test_a_gaussian_grid_has_the_weights_of_its_model(tmp_path):
    (sines, weights), values = np.polynomial.legendre.leggauss(32), field(32).astype("f8")
    lat = np.degrees(np.arcsin(sines)).astype("f4")[::-1]
    dataset = write(tmp_path / "a.nc", lat=("lat", lat, NORTH), t=("lat", values, {}))
    assert_close(reduced(dataset, "mean:lat"), np.average(values, weights=weights), 1e-12)


def test_a_map_and_a_grid_without_bounds(tmp_path):
    x, mapping = np.arange(-950, 1000, 100.0), {"grid_mapping_name": "lambert_azimuthal_equal_area"}
    mapping |= {"latitude_of_projection_origin": 90.0, "longitude_of_projection_origin": 0.0}
    axes = {
        name: (name, x, {"standard_name": f"projection_{name}_coordinate", "units": "km"}) for name in "xy"
    }
    ones, crs = np.ones((20, 20)), ("", 0, mapping | {"earth_radius": RADIUS})
    on_map = write(tmp_path / "a.nc", crs=crs, t=("y x", ones, {"grid_mapping": "crs"}), **axes)
    assert_close(reduced(on_map, "integral:area"), 4e12, 1e-4)
    with pytest.warns(hs.Note, match="smallest window"):
        on_map.reduce("max:area", bbox=(0, 84, 40, 88))
    cap = polygon([[lon, 85] for lon in (0, 120, -120, 0)])
    assert_close(reduced(on_map, "integral:regions", regions=cap), [box_area(0, 85, 360, 90)], 1e-4)
    assert_close(reduced(write(tmp_path / "b.nc", t=("y x", ones, {}), **axes), "integral:x,y"), 4e12)

    east, north = np.meshgrid(x * 1000, x * 1000)
    lat = 90 - 2 * np.degrees(np.arcsin(np.hypot(east, north) / RADIUS / 2))
    places = {"lat": ("y x", lat, NORTH), "lon": ("y x", np.degrees(np.arctan2(east, -north)), EAST)}
    with pytest.warns(hs.Note, match="corners are estimated"):
        bare = write(tmp_path / "c.nc", t=("y x", ones, PLACED), **places).reduce("integral:area")
    assert_close(bare["t"][...], 4e12, 1e-3)


def test_cut_and_repeated_columns_keep_their_widths(tmp_path):
    lat = ("lat", [0.0, 10], NORTH)
    for name, (lon, width) in {
        "twice": ([0, 90, 180, 270, 360], 360),
        "gap": ([0, 10, 20, 340, 350], 50),
    }.items():
        dataset = write(
            tmp_path / f"{name}.nc", lat=lat, lon=("lon", lon, EAST), t=("lat lon", np.ones((2, 5)), {})
        )
        assert_close(reduced(dataset, "integral:area"), box_area(0, -5, width, 15))
    assert_close(reduced(dataset, "integral:area", isel={"lat": 0, "lon": [0, 2]}), box_area(0, -5, 20, 5))


def test_weights_follow_the_steps(tmp_path):
    values, (lat, lon) = field(3, 6, 8).astype("f8"), global_grid(6, 8)
    mask = np.random.default_rng(0).uniform(size=(8, 6)).round(1)
    dataset = write(
        tmp_path / "a.nc",
        (2, 4, 3),
        lat=("lat", lat, NORTH),
        lon=("lon", lon, EAST),
        z=("z", [1.0, 5, 20], {"bounds": "layers", "units": "m", "positive": "down"}),
        layers=("z two", [[0.0, 2], [2, 10], [10, 30]], {}),
        mask=("lon lat", mask, {}),
        t=("z lat lon", values, {"units": "K"}),
    )
    assert_close(reduced(dataset, "mean:lon", "mean:lat"), weighted_mean(values, band_areas(6, 8), (1, 2)))
    assert_close(
        reduced(dataset, "mean:lat", "mean:lon", weights="mask"), weighted_mean(values, mask.T, (1, 2))
    )
    volumes = np.array([2, 8, 20])[:, None, None] * band_areas(6, 8)
    total = dataset.reduce("integral:z,area", arrays="t")["t"]
    assert_close(total[...], (values * volumes).sum())
    assert total.attrs["units"] == "K m2 m"


def test_stations_count_alike_but_have_no_area(tmp_path):
    values, places = (
        field(4),
        {"lat": ("site", [1.0, 5, 9, 40], NORTH), "lon": ("site", [3.0, 1, 7, 9], EAST)},
    )
    names = ("site", [7, 8, 9, 10], {"cf_role": "timeseries_id"})
    dataset = write(tmp_path / "a.nc", id=names, t=("site", values, {"coordinates": "id lat lon"}), **places)
    assert_close(reduced(dataset, "mean:site"), values.mean(dtype="f8"))
    with pytest.raises(hs.Error, match=r"/t: mean:area: the areas .* weights="):
        dataset.reduce("mean:area")


def test_statistics_of_regions_and_the_chunks_that_they_read(tmp_path, command):
    values = field(4, 18, 36)
    values[1, 9, 1] = np.nan
    dataset = series(tmp_path / "a.nc", values, range(4), chunks=(4, 3, 3))
    regions = collection(near=polygon(box(-5, 0, 20, 10)), far=polygon(box(175, -90, 185, -80)))
    near, far = values[:, 9, :3], values[:, 0, 18]
    for step, expected in {
        "max": np.nanmax(near, 1),
        "median": np.nanmedian(near, 1),
        "sum": np.nansum(near * [1, 1, 0.5], 1),
    }.items():
        assert_close(reduced(dataset, f"{step}:regions", regions=regions), np.stack([expected, far], 1))
    assert np.isnan(reduced(dataset, "mean:regions", regions=regions, min_valid=0.7)).nonzero() == ([1], [0])
    (tmp_path / "r.json").write_text(json.dumps(regions))
    plan = command("get", "a.nc", "t", "--reduce", "mean:regions", "--regions", "r.json", "--explain")
    assert json.loads(plan.stdout)["chunks"] == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_polygon_files_as_people_save_them(tmp_path, encoding):
    dataset, shape = ones_on(tmp_path, "regular"), polygon([[0, 0, 5], [10, 0, 5], [10, 10, 5]])

    def names(document):
        text = json.dumps(document, indent=1, ensure_ascii=False)
        (tmp_path / "r.geojson").write_text(text, encoding, newline="\r\n")
        return list(dataset.reduce("mean:regions", regions=tmp_path / "r.geojson")["region"][...])

    assert names(shape) == ["region 1"]
    assert names(collection("NAME", Zürich=shape)["features"][0]) == ["Zürich"]
    with pytest.warns(hs.Note, match='property "NUTS_NAME"'):
        assert names(collection("NUTS_NAME", a=shape, b=shape)) == ["a", "b"]
    with pytest.warns(hs.Note, match='several features are named "a"'):
        assert names({"type": "FeatureCollection", "features": collection(a=shape)["features"] * 2}) == [
            "a",
            "a (2)",
        ]


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        (polygon(box(2600000, 1200000, 2700000, 1300000)), "not in degrees.*EPSG:4326"),
        (polygon(box(30, -110, 40, -100)), "longitude comes first"),
        (polygon([[0, 0], [9, 9], [9, 0], [0, 9], [0, 0]]), "invalid, since its edges cross"),
        (polygon([[0, 0], [9, 9], [0, 0]]), "fewer than three corners"),
        (polygon(box(0, 0, 20, 20), box(40, 0, 45, 5)), "a hole lies outside"),
        ({"type": "Point", "coordinates": [1, 2]}, "it is a Point"),
        (None, "no geometry"),
    ],
)
def test_a_wrong_region_is_named(tmp_path, shape, cause):
    with pytest.raises(hs.Error, match=f'the region "Odd": .*{cause}'):
        ones_on(tmp_path, "regular").reduce("mean:regions", regions=collection(Odd=shape))


def test_regions_off_the_grid_are_named(tmp_path):
    dataset, options = ones_on(tmp_path, "regular"), {"bbox": (0, 0, 40, 40)}
    shapes = {"Away": polygon(box(100, 0, 110, 9)), "Half": polygon(box(35, 0, 55, 9))}
    with pytest.warns(hs.Note) as notes:
        found = dataset.reduce("mean:regions", regions=collection(**shapes), **options)["t"][...]
    assert_close(found, [[np.nan, 1]])
    assert ['"Away"' in str(notes[0].message), 'a part of "Half"' in str(notes[1].message)] == [True, True]
    assert np.isnan(
        reduced(dataset, "mean:regions", regions=collection(**shapes), min_valid=0.6, **options)
    ).all()
    with pytest.raises(hs.Error, match='off the grid: "Away"'):
        dataset.reduce("mean:regions", regions=collection(Away=shapes["Away"]), **options)


def test_a_coast_round_the_pole_may_turn_back(tmp_path):
    hook = [
        [0, 70],
        [20, 70],
        [20, 75],
        [-20, 75],
        [-20, 80],
        [40, 80],
        [40, 70],
        [120, 70],
        [-120, 70],
        [0, 70],
    ]
    found = reduced(ones_on(tmp_path, "regular"), "integral:regions", regions=polygon(hook))
    bay = box_area(20, 70, 40, 75) + box_area(-20, 75, 40, 80)
    assert_close(found.ravel(), [box_area(0, 70, 360, 90) - bay])


def test_a_mesh_without_coordinates(tmp_path):
    dataset = write(tmp_path / "a.nc", t=("ncells", [1.0, 5.0], {}), size=("ncells", [3.0, 1.0], {}))
    assert reduced(dataset, "mean:area", weights="size") == 2
    with pytest.raises(hs.Error, match="weights="):
        dataset.reduce("mean:area")
    with pytest.warns(hs.Note, match="count alike"):
        assert dataset.reduce(["mean:ncells"])["t"][...] == 3


def test_cdo_and_xarray_read_regions_from_netcdf3(tmp_path):
    series(tmp_path / "a.nc", np.ones((2, 18, 36)), [0, 1])
    regions = collection(Zürich=polygon(box(8, 47, 9, 48)), Alps=polygon(box(5, 44, 16, 48)))
    hs.convert(tmp_path / "a.nc", tmp_path / "b.nc", format="netcdf3", reduce="mean:regions", regions=regions)
    assert xr.load_dataset(tmp_path / "b.nc")["region"].values.tolist() == ["Zürich", "Alps"]
    told = subprocess.run([needed("cdo"), "-s", "outputf,%g", "b.nc"], cwd=tmp_path, capture_output=True)
    assert told.stdout.split() == [b"1"] * 4
