"""Programs from outside Python that some tests need."""

import os
import shutil

import pytest


def installed(program):
    """Whether `program` is on PATH. Under HYPERSLAB_REQUIRE_TOOLS, as in CI, it must be."""
    found = shutil.which(program) is not None
    assert found or not os.environ.get("HYPERSLAB_REQUIRE_TOOLS"), f"{program} is not on PATH"
    return found


def needed(program):
    """Returns `program`, or skips the test without it."""
    if not installed(program):
        pytest.skip(f"{program} is not on PATH")
    return program
