"""`hyperslab get --points`: station files as people save them."""

import csv
import io

import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_allclose

CLEAN = "name,lat,lon\nBoulder,40.01,-107.27\nZürich,47.4,8.5\n"


@pytest.fixture
def get(command, weather, tmp_path):
    def run(text, *arguments, encoding="utf-8", status=0):
        (tmp_path / "stations.csv").write_bytes(text.encode(encoding))
        return command("get", "weather.nc", "t", "--points", "stations.csv", *arguments, status=status)

    return run


def test_each_station_gets_its_series(get, weather, tmp_path):
    table = list(csv.reader(io.StringIO(get(CLEAN).stdout)))
    assert table[0] == ["name", "time", "lat", "lon", "t"]
    assert table[7][:4] == ["Zürich", "2021-06-01T00:00:00", "50.0", "10.0"]
    expected = weather[:, [5, 4], [25, 1]].T
    assert_allclose([float(row[4] or "nan") for row in table[1:]], expected.ravel())
    get(CLEAN, "--isel", "time=::-2", "-o", "out.npy")
    assert_allclose(np.load(tmp_path / "out.npy"), expected[:, ::-2])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "Stations\r\n\r\nName; Latitude; Longitude\r\nBoulder;40,01;-107,27\r\n;;\r\nZürich;47,4;8,5",
            "utf-8-sig",
        ),
        (
            "LON\tLAT\tStation\theight\n107.27°W\t40°0'36\"N\tBoulder\t1655\n8.5 E\t47.4\tZürich\t408\n",
            "utf-16",
        ),
        ('"name", "lat", "lon"\r"Boulder", "40.01", "−107.27"\r Zürich , +47.4, 8.5\r\r', "utf-8"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(get, text, encoding):
    assert get(text, encoding=encoding).stdout == get(CLEAN).stdout


def test_what_is_unclear_names_its_line(get):
    assert "stations.csv: line 4: 5 cells" in get(CLEAN + "Bern,46,9,7,4\n", status=1).stderr
    assert "line 3 is not UTF-8" in get(CLEAN, encoding="cp1252", status=1).stderr
    assert '"lat" is selected twice' in get(CLEAN, "--sel", "lat=40", status=1).stderr


def test_the_station_file_is_not_overwritten(get, tmp_path):
    get(CLEAN, "-o", "./stations.csv", status=1)
    assert (tmp_path / "stations.csv").read_text() == CLEAN


def test_a_curved_grid_and_a_station_off_it(command, tmp_path):
    y, x = np.mgrid[:5, :6]
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("y", 5)
        file.createDimension("x", 6)
        for name, values in {"lat": 40 + y + 0.2 * x, "lon": 5 + x - 0.2 * y, "v": 10 * y + x}.items():
            file.createVariable(name, "f4", ("y", "x"))[:] = values
        file["v"].coordinates = "lat lon"
    (tmp_path / "s.csv").write_text("name,lat,lon\nA,42.6,7.6\n")
    assert command("get", "a.nc", "v", "--points", "s.csv").stdout == "name,y,x,v\nA,2,3,23.0\n"
    (tmp_path / "s.csv").write_text("name,lat,lon\nA,42.6,7.6\nFar,10,7\n")
    assert "s.csv: line 3 (Far)" in command("get", "a.nc", "v", "--points", "s.csv", status=1).stderr
