"""Small datasets for the tests of HTTP and S3, written by the reference libraries."""

import h5py
import netCDF4
import numpy as np
import zarr
from pyhdf.SD import SD, SDC

# Several times what the first request brings, however it is compressed.
VALUES = np.random.default_rng(1).integers(1, 1 << 30, (12, 100, 200), "i4")
CHUNKS = (4, 50, 50)


def write_netcdf(path, values=VALUES, file_format="NETCDF3_64BIT_OFFSET", **storage):
    with netCDF4.Dataset(path, "w", format=file_format) as file:
        dims = ("time", "lat", "lon")
        for name, length in zip(dims, (None, *values.shape[1:]), strict=True):
            file.createDimension(name, length)
        coordinates = [file.createVariable(name, "f8", (name,)) for name in dims]
        for coordinate, length in zip(coordinates[1:], values.shape[1:], strict=True):
            coordinate[:] = np.arange(length)
        array = file.createVariable("t", values.dtype, dims, **storage)
        coordinates[0][:] = np.arange(len(values))
        array[:] = values


def write_hdf5(path, values=VALUES, chunks=CHUNKS, compression="gzip"):
    with h5py.File(path, "w") as file:
        file.create_dataset("t", data=values, chunks=chunks, compression=compression)


def write_hdf4(path):
    file = SD(str(path), SDC.WRITE | SDC.CREATE)
    array = file.create("t", SDC.INT32, VALUES.shape)
    array.setcompress(SDC.COMP_DEFLATE, 1)
    array[:] = VALUES
    array.endaccess()
    file.end()


def write_zarr(path, values=VALUES, zarr_format=3, chunks=CHUNKS, **storage):
    group = zarr.open_group(path, mode="w", zarr_format=zarr_format)
    group.create_array("t", shape=values.shape, dtype=values.dtype, chunks=chunks, **storage)[...] = values


WRITERS = {
    "netcdf3": write_netcdf,
    "netcdf4": lambda path: write_netcdf(path, VALUES, "NETCDF4", chunksizes=CHUNKS, zlib=True),
    "hdf5": write_hdf5,
    "hdf5-contiguous": lambda path: write_hdf5(path, chunks=None, compression=None),
    "hdf4": write_hdf4,
    "zarr2": lambda path: write_zarr(path, zarr_format=2),
    "zarr3": write_zarr,
    "zarr3-sharded": lambda path: write_zarr(path, shards=(8, 100, 100)),
}
