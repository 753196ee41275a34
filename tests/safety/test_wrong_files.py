"""A file that is none of ours gets a message that says what it is."""

import bz2
import gzip
import re
import subprocess
import sys
import tarfile

import h5py
import pytest

import hyperslab as hs

PAGE = "<!DOCTYPE html>\n<html><head><title>Earthdata Login</title></head></html>"


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "empty"),
        (PAGE.encode(), "HTML page"),
        (f"\r\n  {PAGE.upper()}".encode("utf-8-sig"), "HTML page"),
        (b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>', "XML"),
        (gzip.compress(b"CDF\1", mtime=0), "gunzip"),
        (bz2.compress(b"CDF\1"), "bunzip2"),
        (b"GRIB\0\0\0\2" + bytes(100), "GRIB"),
        (b"\1\r\r\n001\r\r\nHTXA50 KWBC 010000\r\r\nGRIB\0\0\0\2", "GRIB"),
        (b"II*\0\10\0\0\0", "GeoTIFF"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "git lfs pull"),
        (b"netcdf a {\ndimensions:\n}", "ncgen"),
        ('{"version": 1}'.encode("utf-16"), "UTF-16"),
        (bytes(5000), "zeros"),
        (b"time,value\n1,2\n", "not a netCDF"),
    ],
)
def test_the_message_names_the_file_and_its_kind(tmp_path, contents, cause):
    path = tmp_path / "данные 2021.nc"
    path.write_bytes(contents)
    with pytest.raises(hs.Error, match=f"{re.escape(path.name)}: .*{cause}"):
        hs.open(path)


def test_a_directory_that_is_no_store(tmp_path):
    (tmp_path / "notes.txt").write_text("nothing")
    with pytest.raises(hs.Error, match=f"{tmp_path.name}: .*Zarr"):
        list(hs.open(tmp_path))


@pytest.mark.parametrize("opening", ["h5py.File(path, 'w')", "netCDF4.Dataset(path, 'w')"])
def test_a_file_that_a_writer_has_open(tmp_path, opening, monkeypatch):
    monkeypatch.delenv("HDF5_USE_FILE_LOCKING", raising=False)
    path = tmp_path / "a.nc"
    script = f"import h5py, netCDF4; path = {str(path)!r}; file = {opening}; print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        with pytest.raises(BlockingIOError, match=r"a.nc: .*open for writing"):
            hs.open(path)
        writer.communicate(b"\n")


def test_an_archive_is_not_taken_for_its_first_file(tmp_path):
    with tarfile.open(tmp_path / "week.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        for day in "12":
            h5py.File(tmp_path / day, "w").close()
            archive.add(tmp_path / day, day)
    with pytest.raises(hs.Error, match="tar archive"):
        hs.open(tmp_path / "week.tar")
