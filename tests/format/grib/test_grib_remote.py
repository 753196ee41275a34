"""GRIB over HTTP, by the index beside it, and through references to its messages."""

import itertools
import json
import re

import icechunk
import numpy as np
import pytest
import zarr
from gribberish.zarr.codec import GribberishCodec

import hyperslab as hs
from grib_files import assemble, assert_values, fields, message, read, sections, weather

LEVELS = range(10, 1000, 20)
SIZE = {"Ni": 120, "Nj": 100}
RAIN = {
    "productDefinitionTemplateNumber": 8,
    "typeOfStatisticalProcessing": 1,
    "parameterCategory": 1,
    "parameterNumber": 8,
    "typeOfFirstFixedSurface": 1,
}


@pytest.fixture(scope="module")
def forecast():
    """Each message with what NOAA's and ECMWF's indexes say of it."""
    made = []

    def add(noaa, ecmwf, **keys):
        whole = message(weather((100, 120), len(made)), centre=7, **SIZE, **{"step": 6} | keys)
        made.append((whole, noaa, {"date": "20240101", "step": "6"} | ecmwf))

    for level, (name, short) in itertools.product(LEVELS, [("TMP", "t"), ("UGRD", "u"), ("HGT", "gh")]):
        add(
            f"{name}:{level} mb:6 hour fcst",
            {"param": short, "levtype": "pl", "levelist": str(level)},
            shortName=short,
            level=level,
        )
    add("TMP:2 m above ground:6 hour fcst", {"param": "2t"}, shortName="2t")
    add(
        "CRAIN:surface:6 hour fcst",
        {"param": "crain"},
        typeOfFirstFixedSurface=1,
        parameterCategory=1,
        parameterNumber=192,
    )
    for start, end in [(0, 6), (6, 12), (12, 18)]:
        add(
            f"APCP:surface:{start}-{end} hour acc fcst",
            {"param": "tp", "step": str(end)},
            **RAIN,
            stepRange=f"{start}-{end}",
        )
    add("TMP:tropopause:6 hour fcst", {"param": "trt"}, typeOfFirstFixedSurface=7)
    return made


def publish(web, forecast, kind):
    (web.folder / "a.grib2").write_bytes(b"".join(whole for whole, *_ in forecast))
    lines, offset = [], 0
    for number, (whole, noaa, ecmwf) in enumerate(forecast, 1):
        keys = ecmwf | {"_offset": offset, "_length": len(whole)}
        lines.append(json.dumps(keys) if kind == "a.index" else f"{number}:{offset}:d=2024010100:{noaa}:")
        offset += len(whole)
    (web.folder / kind).write_text("\n".join(lines) + "\n")
    return f"{web.url}/a.grib2"


def assert_same_as_local(web):
    remote, local = hs.open(f"{web.url}/a.grib2"), hs.open(web.folder / "a.grib2")
    for ours, theirs in zip(remote.walk(), local.walk(), strict=True):
        assert (ours.path, ours.dims, str(dict(ours.attrs))) == (
            theirs.path,
            theirs.dims,
            str(dict(theirs.attrs)),
        )
        np.testing.assert_array_equal(ours[...], theirs[...])


@pytest.mark.parametrize(("kind", "most"), [("a.grib2.idx", 6), ("a.index", 10)])
def test_one_field_costs_a_handful_of_requests(web, forecast, kind, most):
    found = hs.open(publish(web, forecast, kind))["isobaricInhPa/u"].sel(level=510)
    assert_values(found, forecast[3 * LEVELS.index(510) + 1][0])
    assert len(web.fetches) <= most
    assert_same_as_local(web)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", " \r\n\r\n"),
        ("d=2024010100", "d=2023010100"),
        (r"(?m)^7:.*\n", ""),
        (r"(?s).*", "<html>Not found</html>"),
        ("TMP", "var0_0_0"),
        (" mb", " hPa"),
    ],
)
def test_an_odd_index_changes_nothing(web, forecast, old, new):
    publish(web, forecast, "a.grib2.idx")
    (index := web.folder / "a.grib2.idx").write_text(re.sub(old, new, index.read_text()), newline="")
    assert_same_as_local(web)


def test_an_index_that_stops_short_is_not_used(web, forecast):
    publish(web, forecast[:-1], "a.grib2.idx")
    (web.folder / "a.grib2").write_bytes(b"".join(whole for whole, *_ in forecast))
    with pytest.warns(hs.Note, match="index beside it is not used"):
        assert "tropopause/t" in fields(hs.open(f"{web.url}/a.grib2"))


def test_an_index_past_its_limit_is_not_read(web, forecast):
    url = publish(web, forecast, "a.grib2.idx")
    with open(web.folder / "a.grib2.idx", "r+b") as index:
        index.truncate((64 << 20) + 1)
    assert "tropopause/t" in fields(hs.open(url))
    assert sum(request.path.endswith(".idx") for request in web.log) == 1


def test_a_line_that_is_wrong_fails_the_read(web, forecast):
    url = publish(web, forecast, "a.grib2.idx")
    (index := web.folder / "a.grib2.idx").write_text(index.read_text().replace("TMP:510 mb", "TMP:515 mb"))
    with pytest.raises(hs.Error, match="does not match the index"):
        hs.open(url)["isobaricInhPa/t"].sel(level=515)


def test_fields_that_share_a_message(web, forecast):
    pairs = [(sections(forecast[n][0]), sections(forecast[n + 1][0])) for n in range(0, 60, 3)]
    wholes = [assemble(*first.values(), *(second[n] for n in (4, 5, 6, 7))) for first, second in pairs]
    (web.folder / "a.grib2").write_bytes(b"".join(wholes))
    line = "{}.{}:{}:d=2024010100:{}:\n".format
    lines = [
        line(n + 1, k + 1, n * len(wholes[0]), forecast[3 * n + k][1]) for n in range(20) for k in (0, 1)
    ]
    (web.folder / "a.grib2.idx").write_text("".join(lines))
    assert_same_as_local(web)


def test_a_point_of_simple_packing_fetches_its_own_bytes(web):
    whole = message(weather((1000, 1000)), Ni=1000, Nj=1000, bitsPerValue=12)
    (web.folder / "a.grib2").write_bytes(whole)
    array = hs.open(f"{web.url}/a.grib2")["t"]
    assert array[0, 500, 501] == np.float32(read(whole)[500_501])
    first, last = map(int, re.findall(r"\d+", web.fetches[-1].headers["Range"]))
    assert last - first == 1


@pytest.mark.parametrize(
    ("variable", "key"), [("t", "values"), ("latitude", "latitudes"), ("longitude", "longitudes")]
)
def test_kerchunks_references(tmp_path, variable, key):
    whole = message(np.where(weather() > 295, np.nan, weather()), packed={"packingType": "grid_ccsds"})
    (tmp_path / "a.grib").write_bytes(bytes(7) + whole)
    array = {
        "zarr_format": 2,
        "shape": [31, 16],
        "chunks": [31, 16],
        "dtype": "<f8",
        "fill_value": None,
        "order": "C",
    }
    array |= {"compressor": None, "filters": [{"id": "grib", "var": variable, "dtype": "float64"}]}
    keys = {
        ".zgroup": '{"zarr_format": 2}',
        "v/.zarray": json.dumps(array),
        "v/0.0": ["a.grib", 7, len(whole)],
    }
    (tmp_path / "a.json").write_text(json.dumps({"version": 1, "refs": keys}))
    np.testing.assert_allclose(hs.open(tmp_path / "a.json")["v"][...].ravel(), read(whole, key))


@pytest.mark.parametrize("options", [{}, {"north_up": True}, {"adjust_longitude_range": True}])
def test_gribberishs_virtual_chunks_in_icechunk(tmp_path, options):
    keys = {
        "jScansPositively": 1,
        "latitudeOfFirstGridPointInDegrees": 0,
        "latitudeOfLastGridPointInDegrees": 60,
    }
    whole = message(**keys, longitudeOfLastGridPointInDegrees=337.5, iDirectionIncrementInDegrees=22.5)
    (tmp_path / "a.grib").write_bytes(whole)
    config, prefix = icechunk.RepositoryConfig.default(), f"{tmp_path.as_uri()}/"
    config.set_virtual_chunk_container(
        icechunk.VirtualChunkContainer(prefix, icechunk.local_filesystem_store(str(tmp_path)))
    )
    storage = icechunk.local_filesystem_storage(str(tmp_path / "repo"))
    session = icechunk.Repository.create(
        storage, config, authorize_virtual_chunk_access={prefix: None}
    ).writable_session("main")
    codec = GribberishCodec("TMP", **options)
    array = zarr.group(session.store).create_array(
        "t", shape=(31, 16), dtype="f8", serializer=codec, compressors=None
    )
    session.store.set_virtual_ref("t/c/0/0", f"{prefix}a.grib", offset=0, length=len(whole))
    expected = array[...]
    session.commit("one message")
    np.testing.assert_allclose(hs.open(tmp_path / "repo", trust=tmp_path)["t"][...], expected)
