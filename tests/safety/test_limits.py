"""Input past a limit is refused by name, under a cap on memory and time."""

import h5py
import pytest

from confined import confined
from past_limits import CASES, omissions, refusal


@pytest.mark.parametrize("case", CASES)
def test_refusal_names_the_file_and_the_limit(tmp_path, case):
    write, words = CASES[case]
    write(path := tmp_path / "a")
    name, _, cause = confined(refusal, path, seconds=5).partition(": ")
    assert name == str(path)
    assert words in cause


@pytest.mark.parametrize(
    ("storage", "words"),
    [
        ({"chunks": (1,)}, "more than 16777216 chunks"),
        ({"chunks": (1 << 20,), "fillvalue": 1}, "more than 4194304 bytes"),
    ],
)
def test_references_name_the_limit_that_leaves_an_array_out(tmp_path, storage, words):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("t", ((1 << 24) + 1,), "u1", **storage)
    (omitted,) = confined(omissions, path, seconds=5)
    assert f"{path}: /t: " in omitted and words in omitted
