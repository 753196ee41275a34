"""Input past a limit is refused by name, under a cap on memory and time."""

import pytest

from confined import confined
from past_limits import CASES, refusal


@pytest.mark.parametrize("case", CASES)
def test_refusal_names_the_file_and_the_limit(tmp_path, case):
    write, words = CASES[case]
    write(path := tmp_path / "a")
    name, _, cause = confined(refusal, path, seconds=5).partition(": ")
    assert name == str(path)
    assert words in cause
