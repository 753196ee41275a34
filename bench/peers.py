"""Each job as a user of each Python library would write it. Every call opens its file anew."""

from pathlib import Path
from typing import Any

import data
import h5py
import hidefix
import netCDF4
import numpy as np
import tensorstore
import zarr
from pyhdf.SD import SD
from scipy.io import netcdf_file

import hyperslab


def read(library: str, path: Path, key: tuple[slice, ...]) -> Any:
    match library:
        case "hyperslab-python":
            return hyperslab.open(path)["t"][key]
        case "h5py":
            with h5py.File(path) as file:
                return file["t"][key]
        case "hidefix":
            # Its wheel brings libhdf5 1.14, which its crate needs and few systems have.
            return hidefix.Index(str(path)).dataset("t")[key]
        case "netCDF4":
            with netCDF4.Dataset(path) as file:
                file.set_auto_maskandscale(False)
                return file["t"][key]
        case "scipy":
            with netcdf_file(path, mmap=True) as file:
                return np.array(file.variables["t"][key], "=f4")
        case "pyhdf":
            return SD(str(path)).select("t")[key]
        case "zarr-python":
            return zarr.open_array(path / "t", mode="r")[key]
        case "tensorstore":
            array = tensorstore.open({"driver": "zarr3", "kvstore": f"file://{path}/t/"}).result()
            return array[key].read().result()
    raise ValueError(f"{library} does not read")


def write(library: str, path: Path, field: data.Field) -> None:
    match library, path.suffix:
        case "hyperslab-python", suffix:
            compression, shuffle = ("zstd:3", False) if suffix == ".zarr" else ("deflate:4", True)
            with hyperslab.create(path) as dataset:
                array = dataset.create_array(
                    "t", field.shape, "f4", chunks=data.TILE, compression=compression, shuffle=shuffle
                )
                array[...] = field
        case "netCDF4", ".nc":
            data.write_netcdf(path, field, chunksizes=data.TILE, zlib=True, complevel=4)
        case "zarr-python", ".zarr":
            data.write_zarr(path, field, chunks=data.TILE)
        case _:
            raise ValueError(f"{library} does not write {path.suffix}")
