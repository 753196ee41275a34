"""The examples in the manual run as they are written, beside a copy of the sample."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


@pytest.mark.parametrize(
    ("page", "language"),
    [
        ("docs/command.md", "sh"),
        ("docs/python.md", "python"),
        *((page, language) for page in ("README.md", "docs/guide.md") for language in RUNNERS),
    ],
)
def test_the_examples_run(tmp_path, page, language):
    blocks = re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )
    assert blocks
    shutil.copytree(ROOT / "sample", tmp_path / "sample")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(
        [*RUNNERS[language], "".join(blocks)], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True
    )
