"""What users install: the source distribution, the wheel's command, and the dependencies' licences."""

import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import hyperslab as hs

ROOT = Path(__file__).parents[2]
PERMISSIVE = {
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "CC0-1.0",
    "ISC",
    "MIT",
    "Unicode-3.0",
    "Zlib",
    "bzip2-1.0.6",
}


def output(*arguments, cwd=ROOT):
    return subprocess.run(arguments, cwd=cwd, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_the_source_distribution_holds_all_that_the_build_needs(tmp_path):
    output(shutil.which("maturin") or Path(sys.executable).with_name("maturin"), "sdist", "--out", tmp_path)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        archive.extractall(tmp_path, filter="data")
    unpacked = tmp_path / f"hyperslab-{hs.__version__}"
    for pattern in (
        "crates/*/src/**/*.rs",
        "python/**/*.py*",
        "python/*/py.typed",
        "LICENSE-*",
        "Cargo.lock",
    ):
        needed = (path.relative_to(ROOT) for path in ROOT.glob(pattern) if path.suffix != ".pyc")
        assert [path for path in needed if not (unpacked / path).exists()] == []
    assert "hyperslab-py" in output("cargo", "tree", "--locked", "--workspace", "--depth=0", cwd=unpacked)


def test_the_wheels_command_starts_without_numpy():
    script = "import sys, _hyperslab_command as c; print(c.main(), 'numpy' in sys.modules)"
    assert output(sys.executable, "-c", script, "--version") == f"hyperslab {hs.__version__}\n0 False\n"


def is_permissive(expression):
    """Whether an SPDX expression leaves a choice of permissive licences alone."""
    if inner := re.search(r"\(([^()]*)\)", expression):
        return is_permissive(expression.replace(inner[0], "MIT" if is_permissive(inner[1]) else "other"))
    choices = re.split(r" OR |/", expression.replace(" WITH LLVM-exception", ""))
    return any(all(name.strip() in PERMISSIVE for name in choice.split(" AND ")) for choice in choices)


def test_every_dependency_has_a_permissive_licence():
    tree = output(
        "cargo", "tree", "--locked", "--workspace", "-e=no-dev", "--prefix=none", "--format={l}|{p}"
    )
    crates = {tuple(line.split("|")) for line in tree.splitlines() if line}
    assert len(crates) > 50
    assert not is_permissive("(MIT OR Apache-2.0) AND GPL-3.0")
    assert [crate for crate in crates if not is_permissive(crate[0])] == []
