"""An altered file gives values or `hs.Error`, and a cut one the right values or `hs.Error`."""

import pytest

from confined import confined
from mutation import mutate, read_some
from small_files import WRITERS

SEED = 1
COPIES = 300


@pytest.mark.parametrize("kind", WRITERS)
def test_seeded_damage(tmp_path, kind):
    WRITERS[kind](tmp_path / "a")
    assert 0 < confined(mutate, tmp_path / "a", SEED, COPIES) < COPIES


def test_links_back_into_a_store_do_not_make_it_endless(tmp_path):
    WRITERS["zarr2"](store := tmp_path / "a")
    for name in ("x", "y"):
        (store / name).symlink_to(".")
    (store / "text").rename(tmp_path / "elsewhere")
    (store / "text").symlink_to("../elsewhere")
    assert list(confined(read_some, store, seconds=5)) == ["/t", "/text"]
