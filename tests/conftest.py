"""What the tests share. Each makes its own files with the reference libraries."""

import subprocess
import sys
from pathlib import Path

import pytest

from http_server import web  # noqa: F401
from s3_server import s3  # noqa: F401


@pytest.fixture
def command(tmp_path):
    """Runs `hyperslab` in the test's directory, requires an exit status and returns the finished process."""

    def run(*arguments, status=0, **options):
        done = subprocess.run(
            [run.program, *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    run.program = Path(sys.executable).with_name("hyperslab")
    return run
