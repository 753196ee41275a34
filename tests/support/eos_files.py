"""Writes HDF-EOS 2 and 5 files, with structure metadata as the libraries spell it."""

import h5py
import numpy as np
import pyhdf.V
import pyhdf.VS  # noqa: F401
from pyhdf.HDF import HC, HDF
from pyhdf.SD import SD, SDC

from hdf4_files import CODES

VALUES = np.arange(24, dtype="i2").reshape(4, 6)


def block(kind, name, lines):
    return [f"{kind}={name}", *(f"\t{line}" for line in lines), f"END_{kind}={name}"]


def objects(kind, items):
    each = (block("OBJECT", f"{kind}_{number}", lines) for number, lines in enumerate(items, 1))
    return block("GROUP", kind, [line for lines in each for line in lines])


def metadata(kind, structures):
    """A structure has lines of its own, and fields by kind and name: their axes and their values."""
    lines = []
    for number, (name, (own, fields)) in enumerate(structures.items(), 1):
        inner = [f'{kind}Name="{name}"', *own]
        for group, members in fields.items():
            lists = {field: '","'.join(axes) for field, (axes, _) in members.items()}
            inner += objects(group, [[f'{group}Name="{k}"', f'DimList=("{v}")'] for k, v in lists.items()])
        lines += block("GROUP", f"{kind.upper()}_{number}", inner)
    return "\n".join([*block("GROUP", f"{kind}Structure", lines), "END\n"])


FOLDERS = {"DataField": "Data Fields", "GeoField": "Geolocation Fields"}


def write_2(path, kind, structures):
    """A field whose values are only a shape is left unwritten."""
    data, file, text = (
        SD(str(path), SDC.WRITE | SDC.CREATE),
        HDF(str(path), HC.WRITE),
        metadata(kind, structures),
    )
    groups, tables = file.vgstart(), file.vstart()
    data.attr("StructMetadata.0").set(SDC.CHAR, text[:99])
    data.attr("StructMetadata.1").set(SDC.CHAR, text[99:] + "\0" * 50)
    for name, (_, fields) in structures.items():
        home = groups.create(name)
        for group, members in fields.items():
            folder = groups.create(FOLDERS[group])
            home.insert(folder)
            for field, (axes, values) in members.items():
                if kind == "Swath" and len(axes) == 1:
                    folder.add(HC.DFTAG_VH, tables.storedata(field, values.tolist(), HC.FLOAT32, field, ""))
                    continue
                is_shape = isinstance(values, tuple)
                array = data.create(
                    field, *((20, values) if is_shape else (CODES[values.dtype.str[1:]], values.shape))
                )
                for number, axis in enumerate(axes):
                    array.dim(number).setname(f"{axis}:{name}")
                if not is_shape:
                    array[:] = values
                folder.add(HC.DFTAG_NDG, array.ref())
            folder.detach()
        home.detach()
    groups.end()
    tables.end()
    data.end()
    file.close()
    return path


def write_5(path, kind, structures):
    with h5py.File(path, "w") as file:
        text = metadata(kind, structures).replace("=GCTP", "=HE5_GCTP").replace("=HDFE", "=HE5_HDFE")
        file["HDFEOS INFORMATION/StructMetadata.0"] = np.array(text, "S32000")
        for name, (_, fields) in structures.items():
            for group, members in fields.items():
                for field, (_, values) in members.items():
                    file[f"HDFEOS/{kind.upper()}S/{name}/{FOLDERS[group]}/{field}"] = values
    return path


def scan(rows, columns, west):
    """A swath that crosses the date line."""
    lat, lon = 10 + 0.01 * rows + 0.002 * columns, west + 0.01 * columns - 0.001 * rows
    return lat.astype("f4"), ((lon + 180) % 360 - 180).astype("f4")


def swath(west):
    lat, lon = scan(*np.mgrid[2:20:5, 2:30:5], west)
    maps = [
        [f'GeoDimension="{axis}5"', f'DataDimension="{axis}1"', "Offset=2", "Increment=5"] for axis in "rc"
    ]
    fine = np.arange(20 * 34, dtype="i2").reshape(20, 34)
    return objects("DimensionMap", maps), {
        "GeoField": {"Latitude": (("r5", "c5"), lat), "Longitude": (("r5", "c5"), lon)},
        "DataField": {"coarse": (("r5", "c5"), VALUES), "fine": (("r1", "c1"), fine)},
    }
