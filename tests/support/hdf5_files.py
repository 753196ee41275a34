"""Files of libhdf5 with each kind of storage, and what h5py reads from a file."""

import subprocess

import h5py
import numpy as np

from programs import installed

FILL = 99

# Shape, chunks and maximum shape that make libhdf5 choose each index.
INDEXES = {
    "btree1": ("earliest", (90, 60), (3, 2), (None, None)),
    "single": ("v110", (30, 20), (30, 20), (30, 20)),
    "fixed": ("v110", (30, 20), (4, 3), (60, 25)),
    "fixed-paged": ("v110", (90, 60), (2, 1), (120, 60)),
    "extensible": ("v110", (90, 60), (3, 2), (None, 60)),
    "extensible-last": ("v110", (30, 60), (4, 2), (40, None)),
    "btree2": ("v110", (90, 60), (3, 2), (None, None)),
    "fixed-latest": ("latest", (30, 20), (4, 3), (60, 25)),
    "extensible-latest": ("latest", (30, 20), (4, 3), (None, 25)),
    "btree2-latest": ("latest", (30, 20), (4, 3), (None, None)),
}


def ramp(shape, dtype="f8"):
    """No two bytes of neighbours are alike, so a torn element shows."""
    return (np.arange(np.prod(shape, dtype=int)).reshape(shape) * np.pi + 1000).astype(dtype)


def indexed(path, index, written=np.s_[::7, ::5], **storage):
    """Writes /a with this index, and a bystander /b. Returns the values of /a."""
    libver, shape, chunks, maxshape = INDEXES[index]
    with h5py.File(path, "w", libver=(libver, "latest" if libver == "latest" else "v110")) as file:
        array = file.create_dataset(
            "a", shape, "f8", chunks=chunks, maxshape=maxshape, fillvalue=FILL, **storage
        )
        if written is not None:
            array[written] = ramp(shape)[written]
        file["b"] = ramp((50,))
        return array[...]


def low_level(file, name, values, prepare):
    """A data set whose creation properties `prepare` sets."""
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    prepare(properties)
    return file.create_dataset(name, data=values, dcpl=properties)


def contents(path):
    """Every array and attribute by its path."""
    found = {}

    def visit(name, item):
        found.update({f"{name}@{key}": value for key, value in item.attrs.items()})
        found[name] = item[...] if isinstance(item, h5py.Dataset) else None

    with h5py.File(path, locking=False) as file:
        visit("", file)
        file.visititems(visit)
    return found


def dump(program, *arguments):
    """Runs one of the libraries' tools where it is installed, and returns what it prints."""
    if not installed(program):
        return None
    done = subprocess.run([program, *arguments], capture_output=True, errors="replace")
    assert done.returncode == 0, done.stderr
    return done.stdout
