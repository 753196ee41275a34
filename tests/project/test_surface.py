"""Public names are kept for ever, so each one is listed in `surface/`.

After adding a name on purpose, run this with `UPDATE_SURFACE=1`. That never removes a line.
"""

import inspect
import os
import re
import subprocess
from pathlib import Path

import pytest

import hyperslab as hs
from programs import needed

PROTOCOLS = {"__array__", "__contains__", "__enter__", "__getitem__", "__iter__", "__len__", "__setitem__"}


def check(name, lines):
    snapshot = Path(__file__).parents[1] / "surface" / name
    promised, found = set(snapshot.read_text().splitlines()), set(lines)
    assert sorted(promised - found) == [], "these are promised, and gone"
    if os.environ.get("UPDATE_SURFACE"):
        snapshot.write_text("".join(f"{line}\n" for line in sorted(found)))
    else:
        assert sorted(found - promised) == [], "these are new: to keep them, set UPDATE_SURFACE=1"


def described(name, value):
    """A line for the name, and one for each parameter, so that adding one removes no line."""
    yield name
    if not inspect.isroutine(value) or "__" in name:
        return
    parameters = [one for one in inspect.signature(value).parameters.values() if one.name != "self"]
    for position, one in enumerate(parameters):
        place = "*" if one.kind in (one.KEYWORD_ONLY, one.VAR_KEYWORD) else position
        yield f"{name}({place}: {one.replace(annotation=one.empty)})"
        # An argument that gains a default can still be passed.
        if one.default is None and place != "*":
            yield f"{name}({place}: {one.name})"


def test_the_python_names():
    values = {name: getattr(hs, name) for name in hs.__all__}
    array = hs.open(Path(__file__).parents[2] / "sample/t2m_2021-06-01.nc")["t2m"]
    classes = {name: value for name, value in values.items() if isinstance(value, type)}
    classes |= {f"Array.{name}": type(getattr(array, name)) for name in ("decoded", "oindex", "vindex")}
    classes["project()"] = type(next(hs.project((1,), (1,), ...)))
    for owner, kind in classes.items():
        members = vars(kind).items()
        values |= {f"{owner}.{name}": value for name, value in members if name[0] != "_" or name in PROTOCOLS}
    lines = [line for name, value in values.items() for line in described(name, value)]
    kinds = [
        f"Error.kind == {kind.kind!r} is {kind.__bases__[-1].__name__}" for kind in hs.Error.__subclasses__()
    ]
    check("python.txt", lines + kinds)
    assert {name for name in vars(hs) if name[0] != "_"} <= set(hs.__all__)


def test_every_public_rust_name_is_listed():
    """That the listed ones still exist is for the compiler to say."""
    crate = Path(__file__).parents[2] / "crates/hyperslab"
    listed = (crate / "tests/public_api.rs").read_text()
    exports = re.findall(r"^pub use [\w:]+::([^;]+);", (crate / "src/lib.rs").read_text(), re.M)
    names = set(re.findall(r"\w+", " ".join(exports)))
    assert {"Array", "open", "Values", "StorageOptions"} <= names
    methods = set()
    for file in (crate / "src").rglob("*.rs"):
        # Formats and codecs have private types of the same names.
        if not {"format", "codec"} & set(file.relative_to(crate).parts):
            for owner, body in re.findall(r"^impl\S* (\w+)\S* \{$(.*?)^\}", file.read_text(), re.M | re.S):
                methods |= {
                    f"{owner}::{name}" for name in re.findall(r"pub fn ([\w#]+)", body) if owner in names
                }
    assert "Array::read" in methods
    assert [name for name in sorted(names | methods) if not re.search(rf"\b{name}\b", listed)] == []


def subcommands(command):
    listed = command("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    return [name for name in re.findall(r"^  (\w+)", listed, re.MULTILINE) if name != "help"]


def test_the_commands_flags_and_examples(command):
    lines = []
    for name in subcommands(command):
        shown = command(name, "--help").stdout
        assert re.search(rf"Examples?:\n.*hyperslab {name}", shown), f"{name} --help has no example"
        usage = re.search(r"Usage: hyperslab (.*)", shown)[1].replace(" [OPTIONS]", "")
        flags = re.findall(
            r"^ {2,6}(?:(-\w), )?(--[\w-]+)( <)?", shown.partition("\nExample")[0], re.MULTILINE
        )
        # An argument that may be repeated can still be given once.
        lines += [usage, usage.replace(">...", ">"), *(f"{name} {short}" for short, _, _ in flags if short)]
        lines += [f"{name} {flag}{' VALUE' if value else ''}" for _, flag, value in flags]
    check("command.txt", lines)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completions_know_the_flags(command, shell):
    assert "bbox" in command("completions", shell).stdout


def test_bash_completes_a_flag(command):
    typed = 'COMP_WORDS=(hyperslab get --bb); COMP_CWORD=2; _hyperslab hyperslab --bb get; echo "$COMPREPLY"'
    script = command("completions", "bash").stdout + typed
    assert subprocess.run([needed("bash")], input=script, capture_output=True, text=True).stdout == "--bbox\n"
