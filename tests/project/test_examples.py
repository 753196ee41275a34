"""The examples in the manual run as they are written, beside a copy of the sample."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(page, language, id=f"{page.name}-{language}")
        for page in PAGES
        for language in RUNNERS
        # That page's commands are the benchmark.
        if blocks(page, language) and page.name != "performance.md"
    ],
)
def test_the_examples_run(tmp_path, page, language):
    shutil.copytree(ROOT / "sample", tmp_path / "sample")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(
        [*RUNNERS[language], "".join(blocks(page, language))],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        check=True,
    )


def test_the_rust_examples_are_those_that_cargo_runs():
    compiled = " ".join((ROOT / "crates/hyperslab/tests/manual.rs").read_text().split())
    examples = [" ".join(block.split()) for page in PAGES for block in blocks(page, "rust")]
    assert examples
    assert [example for example in examples if example not in compiled] == []
