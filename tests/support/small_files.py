"""Small files that are mostly metadata, so that damage anywhere hits a parser."""

import json
import subprocess
import zipfile
from functools import partial

import h5py
import hdf5plugin
import netCDF4
import numcodecs
import numpy as np
import pyhdf.V
import pyhdf.VS  # noqa: F401
import zarr
from pyhdf.HDF import HC, HDF
from pyhdf.SD import SD, SDC

import hyperslab as hs
from grib_files import write_small
from programs import needed

GRID = np.arange(6 * 10, dtype="i2").reshape(6, 10) // 3


def netcdf(path, file_format):
    with netCDF4.Dataset(path, "w", format=file_format) as file:
        file.title = "small"
        file.createDimension("time", None)
        file.createDimension("lon", 10)
        time = file.createVariable("time", "f8", ("time",))
        time.units, time[:] = "days since 2000-01-01", range(6)
        file.createVariable("lon", "f4", ("lon",))[:] = range(10)
        packed = file.createVariable("t", "i2", ("time", "lon"), fill_value=-1, zlib=True, fletcher32=True)
        packed[:] = GRID
        packed.scale_factor = 0.5
        if file_format == "NETCDF4":
            file.createGroup("g").createVariable("names", str, ("lon",))[3] = "three"


def hdf5(path, libver):
    with h5py.File(path, "w", libver=libver) as file:
        file["plain"] = GRID
        for number, maxshape in enumerate([(6, 10), (None, 10), (None, None)]):
            file.create_dataset(f"g/{number}", data=GRID, chunks=(2, 3), maxshape=maxshape, compression=1)
        file["text"] = ["one", "two"]
        file["table"] = np.ones(3, [("a", "u1"), ("b", ">f8", 2), ("c", h5py.enum_dtype({"x": 1}))])
        file["soft"], file["reference"] = h5py.SoftLink("/g/0"), file["g"].ref
        for number in range(10):
            file["plain"].attrs[f"a{number}"] = "text" if number % 2 else number
            file[f"many/{number}"] = file["plain"]
        layout = h5py.VirtualLayout((12, 10), "i2")
        layout[::2] = h5py.VirtualSource(".", "plain", GRID.shape)
        file.create_virtual_dataset("virtual", layout, fillvalue=7)


def hdf5_filters(path):
    plugins = [hdf5plugin.Blosc(), hdf5plugin.Blosc2(), hdf5plugin.Bitshuffle(), hdf5plugin.LZ4()]
    with h5py.File(path, "w") as file:
        for number, options in enumerate([{"scaleoffset": 0}, {"compression": "lzf"}, *plugins]):
            file.create_dataset(str(number), data=np.tile(GRID.ravel(), 8), chunks=(480,), **options)


def hdf4(path):
    file = SD(str(path), SDC.WRITE | SDC.CREATE)
    file.title = "small"
    for number, coder in enumerate([(), (SDC.COMP_RLE,), (SDC.COMP_SKPHUFF, 2), (SDC.COMP_DEFLATE, 6)]):
        array = file.create(f"a{number}", SDC.INT16, GRID.shape if coder else (SDC.UNLIMITED, 10))
        if coder:
            array.setcompress(*coder)
        array[:6] = GRID
        array.endaccess()
    file.end()
    file = HDF(str(path), HC.WRITE)
    tables, groups = file.vstart(), file.vgstart()
    table, group = tables.create("table", [("a", HC.INT32, 2), ("b", HC.CHAR8, 3)]), groups.create("g")
    table.write([[[1, 2], "abc"]] * 3)
    group.insert(table)
    for close in (table.detach, group.detach, tables.end, groups.end, file.close):
        close()


def hdf4_chunked(path):
    hdf4(plain := path.with_name("plain"))
    subprocess.run(
        [needed("hrepack"), "-i", plain, "-o", path, "-m", "1", "-c", "*:4x4", "-t", "*:GZIP 1"], check=True
    )


def zarr_store(path, zarr_format):
    group = zarr.open_group(path, mode="w", zarr_format=zarr_format, attributes={"title": "small"})
    group.create_array("text", shape=(2,), dtype=str, compressors=None)[:] = ["one", "two"]
    if zarr_format == 2:
        options = {"order": "F", "filters": [numcodecs.Delta("i2")], "compressors": numcodecs.Blosc()}
    else:
        options = {"shards": (6, 10), "dimension_names": ("y", "x")}
    group.create_array("t", data=GRID, chunks=(3, 5), **options)


def zipped(path):
    zarr_store(store := path.with_name("store"), 3)
    with zipfile.ZipFile(path, "w") as archive:
        for number, file in enumerate(sorted(store.rglob("*"))):
            method = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)[number % 2]
            archive.write(file, file.relative_to(store), method)


def references(path):
    netcdf(target := path.with_name("target"), "NETCDF3_CLASSIC")
    path.write_text(json.dumps(hs.references(target)))


WRITERS = {
    "cdf1": partial(netcdf, file_format="NETCDF3_CLASSIC"),
    "cdf5": partial(netcdf, file_format="NETCDF3_64BIT_DATA"),
    "netcdf4": partial(netcdf, file_format="NETCDF4"),
    "hdf5-earliest": partial(hdf5, libver="earliest"),
    "hdf5-latest": partial(hdf5, libver="latest"),
    "hdf5-filters": hdf5_filters,
    "grib": write_small,
    "hdf4": hdf4,
    "hdf4-chunked": hdf4_chunked,
    "zarr2": partial(zarr_store, zarr_format=2),
    "zarr3": partial(zarr_store, zarr_format=3),
    "zip": zipped,
    "references": references,
}
