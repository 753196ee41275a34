"""Raster images and palettes, against hdp and the library's own readers."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hyperslab as hs
from hdf4_files import CODES, assemble, call, chunking, dumped, elements_of, sample, tool

FIRST = "Raster Image #0"
PALETTE = sample((256, 3), "u1", seed=1)
JPEG = 2


def write_gr(path, values, prepare=lambda image: None, written=True):
    height, width, components = np.atleast_3d(values).shape
    file = call("Hopen", path, 4, 0)
    images = call("GRstart", file)
    image = call("GRcreate", images, "picture", components, CODES[values.dtype.str[1:]], 0, [width, height])
    prepare(image)
    if written:
        call("GRwriteimage", image, [0, 0], None, [width, height], values)
    call("GRendaccess", image)
    call("GRsetattr", images, "author", 4, 2, "me")
    call("GRend", images)
    call("Hclose", file)
    return path


def check(array, expected):
    assert_array_equal(array[...], expected, strict=True)
    assert_array_equal(array[::-2, 1:6, ...], expected[::-2, 1:6, ...], strict=True)


STORAGE = {
    "plain": lambda image: None,
    "rle": lambda image: call("GRsetcompress", image, 1, [0] * 8),
    "deflate": lambda image: call("GRsetcompress", image, 4, [6] * 8),
    "chunked": lambda image: call("GRsetchunk", image, *chunking((4, 5))),
    "chunked and deflated": lambda image: call("GRsetchunk", image, *chunking((4, 5), 4, 6)),
}


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize(("shape", "dtype"), [((9, 14), "u1"), ((11, 11, 3), "u1"), ((13, 7, 2), "f4")])
def test_general_images(tmp_path, storage, shape, dtype):
    values = sample(shape, dtype)
    path = write_gr(tmp_path / "a.hdf", values, STORAGE[storage])
    assert_array_equal(dumped(path, "dumpgr", 0, dtype), values.ravel())
    assert list(hs.open(path)) == ["picture"]
    check(hs.open(path)["picture"], values)


def test_an_unwritten_image_with_attributes_and_a_palette(tmp_path):
    def prepare(image):
        call("GRsetattr", image, "FillValue", 22, 3, np.int16([1, -2, 300]))
        call("GRwritelut", call("GRgetlutid", image, 0), 3, 21, 0, 256, PALETTE)

    expected = np.tile(np.int16([1, -2, 300]), (5, 8, 1))
    dataset = hs.open(write_gr(tmp_path / "a.hdf", expected, prepare, written=False))
    check(dataset["picture"], expected)
    assert dict(dataset.attrs) == {"author": "me"}
    assert_array_equal(dataset[dataset["picture"].attrs["palette"]][...], PALETTE, strict=True)


@pytest.mark.parametrize(("interlace", "axes"), [(0, (0, 1, 2)), (1, (0, 2, 1)), (2, (2, 0, 1))])
def test_24_bit_images_in_each_interlace(tmp_path, interlace, axes):
    path, values, theirs = tmp_path / "a.hdf", sample((6, 9, 3), "u1"), np.zeros((6, 9, 3), "u1")
    call("DF24setcompress", 0, [0] * 8)
    call("DF24setil", interlace)
    call("DF24putimage", path, values.transpose(axes).copy(), 9, 6)
    call("DF24restart")
    call("DF24reqil", 0)
    call("DF24getimage", path, theirs, 9, 6)
    assert_array_equal(theirs, values)
    check(hs.open(path)[FIRST], values)


@pytest.mark.parametrize("coding", ["-r", "-c"])
@pytest.mark.parametrize("first_form_only", [False, True])
def test_8_bit_images(tmp_path, coding, first_form_only):
    path, theirs, colours = tmp_path / "a.hdf", np.zeros((24, 200), "u1"), np.zeros((256, 3), "u1")
    sample((24, 200), "u1").tofile(tmp_path / "image")
    PALETTE.T.tofile(tmp_path / "palette")
    tool("r8tohdf", 200, 24, "a.hdf", "-p", "palette", coding, "image", cwd=tmp_path)
    call("DFR8restart")
    call("DFR8getimage", path, theirs, 200, 24, colours)
    if first_form_only:
        assemble(path, {key: data for key, data in elements_of(path).items() if 200 <= key[0] <= 204})
    dataset = hs.open(path)
    assert list(dataset) == ["Palette #0", FIRST]
    check(dataset[FIRST], theirs)
    assert_array_equal(dataset["Palette #0"][...], colours)


def test_imcomp(tmp_path):
    elements = {
        (106, 2): bytes([1, 3, 8, 0]),
        (300, 2): struct.pack(">2I6H", 12, 8, 106, 2, 1, 0, 12, 0),
        (303, 2): sample(24, "u1").tobytes(),
        (306, 2): struct.pack(">4H", 300, 2, 303, 2),
    }
    path, theirs = assemble(tmp_path / "a.hdf", elements), np.zeros((8, 12), "u1")
    call("DFR8restart")
    call("DFR8getimage", path, theirs, 12, 8, None)
    assert len(np.unique(theirs)) > 6
    check(hs.open(path)[FIRST], theirs)


def test_a_coded_image_of_absurd_size_is_refused(tmp_path):
    elements = {
        (300, 2): struct.pack(">2I6H", 1 << 30, 1 << 30, 0, 0, 1, 0, 11, 0),
        (303, 2): b"\xff\x01",
        (306, 2): struct.pack(">4H", 300, 2, 303, 2),
    }
    with pytest.raises(hs.Error, match="passes the limit"):
        hs.open(assemble(tmp_path / "a.hdf", elements))[FIRST][0, 0]


@pytest.mark.parametrize("grey", [False, True])
def test_jpeg_is_within_rounding_of_libjpeg(tmp_path, grey):
    path, (rows, columns) = tmp_path / "a.hdf", np.mgrid[:37, :50]
    values = np.dstack([rows * 6, columns * 5, rows * 2 + columns * 3]).astype("u1")
    if grey:
        values = values[..., 2].copy()
        call("DFR8setcompress", JPEG, [80, 1])
        call("DFR8putimage", path, values, 50, 37, JPEG)
    else:
        call("DF24setil", 0)
        call("DF24setcompress", JPEG, [80, 1])
        call("DF24putimage", path, values, 50, 37)
    ours = hs.open(path)[FIRST][...]
    assert ours.shape == values.shape
    assert np.abs(ours.ravel().astype(int) - dumped(path, "dumpgr", 0, "u1")).max() <= (1 if grey else 4)

    elements = elements_of(path)
    key = next(key for key in elements if key[0] == 303)
    elements[key] = elements[key][:-60]
    with pytest.raises(hs.Error, match="jpeg"):
        hs.open(assemble(tmp_path / "cut.hdf", elements))[FIRST][...]
