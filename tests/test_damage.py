"""An altered file gives values or `hs.Error`, and a cut one the right values or `hs.Error`."""

import pytest

from confined import confined
from mutation import mutate
from small_files import WRITERS

SEED = 1
COPIES = 300


@pytest.mark.parametrize("kind", WRITERS)
def test_seeded_damage(tmp_path, kind):
    WRITERS[kind](tmp_path / "a")
    assert 0 < confined(mutate, tmp_path / "a", SEED, COPIES) < COPIES
