"""Writes the benchmark's inputs with the reference libraries, and lists where their chunks lie."""

import math
import struct
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np
import zarr
from numpy.typing import NDArray
from pyhdf.SD import SD, SDC
from scipy.ndimage import zoom

SHAPE = (192, 400, 800)
TILE = (16, 100, 200)
SMALL = (4, 20, 20)
DIMS = ("time", "lat", "lon")
# About the size of a MODIS tile.
HDF4_STEPS = 48

Field = NDArray[np.float32]
Extent = tuple[int, int, Path]


def make_field(shape: tuple[int, ...] = SHAPE) -> Field:
    """Smooth weather with noise, rounded as archives round it, so that it compresses as theirs do."""
    rng = np.random.default_rng(7)
    coarse = rng.normal(280, 12, (shape[0], 20, 40)).astype("f4")
    field: Field = np.stack([zoom(step, (shape[1] / 20, shape[2] / 40), order=1) for step in coarse])
    field += rng.standard_normal(shape, "f4") / 4
    return np.round(field * 256) / 256


def list_chunks(path: Path, codec: str, shape: Iterable[int], extents: Iterable[Extent]) -> None:
    lines = [f"{codec} {4 * math.prod(shape)}", *(" ".join(map(str, extent)) for extent in extents)]
    Path(f"{path}.chunks").write_text("\n".join(lines))


def list_steps(path: Path, offset: int) -> None:
    step = 4 * math.prod(SHAPE[1:])
    list_chunks(path, "none", SHAPE[1:], ((offset + n * step, step, path) for n in range(SHAPE[0])))


def list_hdf5_chunks(path: Path) -> None:
    extents: list[Extent] = []
    with h5py.File(path) as file:
        file["t"].id.chunk_iter(lambda chunk: extents.append((chunk.byte_offset, chunk.size, path)))
        list_chunks(path, "deflate", file["t"].chunks, extents)


def hdf4_streams(path: Path) -> Iterator[Extent]:
    """The elements whose tag is DFTAG_COMPRESSED."""
    contents, block = path.read_bytes(), 4
    while block:
        count, following = struct.unpack_from(">HI", contents, block)
        for tag, _, offset, length in struct.iter_unpack(
            ">HHII", contents[block + 6 : block + 6 + 12 * count]
        ):
            if tag == 40:
                yield offset, length, path
        block = following


def zarr_files(path: Path) -> list[Path]:
    return sorted(file for file in (path / "t" / "c").rglob("*") if file.is_file())


def shard_chunks(shard: Path, count: int) -> Iterator[Extent]:
    for offset, length in struct.iter_unpack("<QQ", shard.read_bytes()[-4 - 16 * count : -4]):
        yield offset, length, shard


def write_netcdf(path: Path, field: Field, file_format: Any = "NETCDF4", **storage: Any) -> None:
    with netCDF4.Dataset(path, "w", format=file_format) as file:
        for name, length in zip(DIMS, field.shape, strict=True):
            file.createDimension(name, length)
        file.createVariable("t", "f4", DIMS, **storage)[:] = field


def write_zarr(path: Path, field: Field, **storage: Any) -> None:
    zstd = zarr.codecs.ZstdCodec(level=3)
    group = zarr.open_group(path, mode="w")
    group.create_array("t", shape=field.shape, dtype="f4", compressors=zstd, **storage)[...] = field


def write_hdf4(folder: Path, field: Field) -> None:
    file = SD(str(folder / "stream.hdf"), SDC.WRITE | SDC.CREATE | SDC.TRUNC)
    array = file.create("t", SDC.FLOAT32, field.shape)
    array.setcompress(SDC.COMP_DEFLATE, 4)
    array[:] = field
    array.endaccess()
    file.end()
    chunks = "t:" + "x".join(map(str, TILE))
    repack = ["hrepack", "-i", "stream.hdf", "-o", "chunked.hdf", "-c", chunks, "-t", "t:GZIP 4"]
    subprocess.run(repack, cwd=folder, check=True)
    for name, shape in (("stream.hdf", field.shape), ("chunked.hdf", TILE)):
        list_chunks(folder / name, "deflate", shape, hdf4_streams(folder / name))


def write_all(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    field = make_field()
    np.save(folder / "field.npy", field)

    write_netcdf(path := folder / "classic.nc", field, "NETCDF3_64BIT_OFFSET")
    list_steps(path, path.stat().st_size - field.nbytes)
    write_netcdf(path := folder / "tiles.nc", field, chunksizes=TILE, zlib=True, complevel=4)
    list_hdf5_chunks(path)
    with h5py.File(path := folder / "contiguous.h5", "w") as file:
        list_steps(path, file.create_dataset("t", data=field).id.get_offset())
    with h5py.File(path := folder / "small.h5", "w") as file:
        file.create_dataset("t", data=field, chunks=SMALL, compression=4, shuffle=True)
    list_hdf5_chunks(path)
    write_hdf4(folder, field[:HDF4_STEPS])

    write_zarr(path := folder / "tiles.zarr", field, chunks=TILE)
    list_chunks(path, "zstd", TILE, ((0, file.stat().st_size, file) for file in zarr_files(path)))
    write_zarr(path := folder / "sharded.zarr", field, chunks=(8, 40, 40), shards=(64, 400, 400))
    list_chunks(path, "zstd", (8, 40, 40), (e for file in zarr_files(path) for e in shard_chunks(file, 800)))
    (folder / "complete").touch()
