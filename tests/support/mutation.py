"""Damages a file or a store in many ways, and reads each copy."""

import contextlib
import itertools
import random
import re
import sys

import numpy as np

import hyperslab as hs

EXTREMES = [0, 1, 2**31 - 1, 2**31, 2**32 - 1, 2**40, 2**63 - 1, 2**63, 2**64 - 1]


def read_some(path):
    """The first values of each array that can be read. Any failure but `hs.Error` is raised."""
    found = {}
    with contextlib.suppress(hs.Error), hs.open(path) as dataset:
        for array in itertools.islice(dataset.walk(), 30):
            key = (*[slice(int(1e4 ** (1 / max(1, array.ndim))))] * array.ndim, ...)
            with contextlib.suppress(hs.Error):
                dict(array.attrs), array.dims, array.fill_value
            with contextlib.suppress(hs.Error):
                found[array.path] = array[key]
                array.decoded[key]
    return found


def altered(whole, rng):
    """A copy with one number in its text, or a few bytes or fields, replaced."""
    numbers = list(re.finditer(rb"\d+", whole)) if whole.startswith(b"{") else []
    if numbers and rng.random() < 0.7:
        start, end = rng.choice(numbers).span()
        return b"%s%d%s" % (whole[:start], rng.choice([-1, *EXTREMES]), whole[end:])
    copy = bytearray(whole)
    for _ in range(rng.randint(1, 3)):
        # Most zeros are padding.
        at = max(rng.sample(range(len(whole)), min(4, len(whole))), key=lambda at: whole[at] != 0)
        width = min(rng.choice([1, 1, 2, 4, 8]), len(whole) - at)
        value = rng.choice([*EXTREMES, rng.randrange(256), rng.randrange(len(whole))]) % 256**width
        copy[at : at + width] = value.to_bytes(width, rng.choice(["little", "big"]))
    return copy


def mutate(path, seed, copies):
    """Returns how many of the copies lost an array."""
    rng, intact, losses = random.Random(seed), read_some(path), 0
    assert intact
    files = [path] if path.is_file() else sorted(file for file in path.rglob("*") if file.is_file())
    for copy in range(copies):
        file = rng.choice(files)
        whole, is_cut = file.read_bytes(), copy % 5 == 0
        file.write_bytes(whole[: rng.randrange(len(whole))] if is_cut else altered(whole, rng))
        # If the process dies, the damaged file stays, and this is its last line.
        print(file, file=sys.stderr, flush=True)
        found = read_some(path)
        if is_cut:
            for name in found.keys() & intact.keys():
                np.testing.assert_array_equal(found[name], intact[name])
        losses += len(found) < len(intact)
        file.write_bytes(whole)
    return losses
