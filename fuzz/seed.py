"""Turn the small files that the tests made into seeds in fuzz/corpus.

pytest --basetemp /tmp/fixtures && python fuzz/seed.py /tmp/fixtures
"""

import contextlib
import hashlib
import math
import struct
import sys
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401

CORPUS = Path(__file__).with_name("corpus")
LARGEST = 48 << 10
MOST_CHUNKS = 10_000
MOST_MAPPINGS = 64
SIGNATURES = {
    b"CDF": "netcdf3",
    b"\x89HDF": "hdf5",
    b"\x0e\x03\x13\x01": "hdf4",
    b"GRIB": "grib",
    b"PK": "zip",
    b'{"version"': "references",
}
ZARR_METADATA = ("zarr.json", ".zarray", ".zgroup")
TEXTS = [
    "0,10:20,::-2",
    "...,[1,2],None",
    "1:5,:,2:4:2",
    "40.5N",
    "**/{model}/t_{model}_{year=19[0-9]?}*.nc\nd/a/t_a_1990_x.nc",
    "2021-06-01T12:30:15.5+02:00",
    "days since 1970-1-1 0:0:0 UTC",
    'machine a login u password "p"\nmacdef m\n\ndefault',
    "p99.9:day-of-year",
    "above=273.15:lat,lon",
    '{"type": "Polygon", "coordinates": [[[170, 44], [-170, 46], [-170, 48], [170, 44]]]}',
    'PROJCS["a",GEOGCS["b",DATUM["c",SPHEROID["d",6378137,298.257]],PRIMEM["Greenwich",0],'
    'UNIT["degree",0.0174532925199433]],PROJECTION["Polar_Stereographic"],'
    'PARAMETER["latitude_of_origin",70],PARAMETER["central_meridian",-45],UNIT["metre",1]]',
    'PROJCRS["a",BASEGEOGCRS["b",DATUM["c",ELLIPSOID["d",6371229,0,LENGTHUNIT["metre",1]]]],'
    'CONVERSION["e",METHOD["Transverse Mercator",ID["EPSG",9807]],PARAMETER["Longitude of natural origin",9,'
    'ANGLEUNIT["degree",0.0174532925199433],ID["EPSG",8802]]],CS[Cartesian,2],LENGTHUNIT["metre",1]]',
    "[profile a]\nregion = b\ns3 =\n  endpoint_url = c",
]


def add(target, seed):
    if len(seed) <= LARGEST:
        (CORPUS / target).mkdir(parents=True, exist_ok=True)
        (CORPUS / target / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def add_store(folder, target):
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    if sum(file.stat().st_size for file in files) <= LARGEST:
        entries = ((file.relative_to(folder).as_posix().encode(), file.read_bytes()) for file in files)
        add(target, b"".join(b"\xffKEY%s\n%s" % entry for entry in entries))


def add_first_chunk(_name, array):
    if not isinstance(array, h5py.Dataset) or not array.chunks:
        return
    # libhdf5 takes minutes to search the index of a huge, sparse array.
    if array.size > MOST_CHUNKS * math.prod(array.chunks) or not array.id.get_num_chunks():
        return
    properties, size = array.id.get_create_plist(), array.id.get_type().get_size()
    for length in array.chunks:
        size *= length
    if properties.get_nfilters() and size < 1 << 16:
        number, _, parameters, _ = properties.get_filter(properties.get_nfilters() - 1)
        head = struct.pack(f"<HHB{len(parameters)}I", number, size, len(parameters), *parameters)
        add("filter", head + array.id.read_direct_chunk(array.id.get_chunk_info(0).chunk_offset)[1])


def count_mappings(file):
    counts = []

    def count(_name, array):
        if isinstance(array, h5py.Dataset) and array.is_virtual:
            counts.append(array.id.get_create_plist().get_virtual_count())

    file.visititems(count)
    return sum(counts)


def add_file(path):
    with path.open("rb") as file:
        start = file.read(LARGEST + 1)
    if start.startswith(b"\x89HDF"):
        # Some tests damage their files.
        with contextlib.suppress(Exception), h5py.File(path) as file:
            file.visititems(add_first_chunk)
            # Nested mappings multiply, and a read just inside their limit looks like a hang.
            if count_mappings(file) > MOST_MAPPINGS:
                return
    if b"aggregated_data" in start:
        add("aggregation", start)
    for signature, target in SIGNATURES.items():
        if start.startswith(signature):
            add(target, start)


def main():
    for path in (path for root in sys.argv[1:] for path in Path(root).rglob("*") if path.is_file()):
        if path.name in ZARR_METADATA:
            add_store(path.parent, "zarr")
        elif path.match("snapshots/1CECHNKREP0F1RSTCMT0"):
            add_store(path.parents[1], "icechunk")
        else:
            add_file(path)
    for text in TEXTS:
        add("text", text.encode())


if __name__ == "__main__":
    main()
