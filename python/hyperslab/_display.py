"""Groups and arrays as text for a terminal and as HTML for a notebook.

No data is read. What cannot be described is shown as its error, and a file's text stays text.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from ._errors import Error

if TYPE_CHECKING:
    from ._array import Array
    from ._group import Group

_MOST_ROWS = 40
_LONGEST_VALUE = 100


@dataclass
class _Summary:
    title: str
    sections: dict[str, list[tuple[str, str]]] = field(default_factory=dict)

    def add(self, heading: str, rows: Callable[[], Iterator[tuple[str, str]]]) -> None:
        try:
            found = list(islice(rows(), _MOST_ROWS + 1))
        except Error as error:
            found = [("error", str(error))]
        if len(found) > _MOST_ROWS:
            found[-1] = ("...", "")
        if found:
            self.sections[heading] = [(_printable(name), _printable(text)) for name, text in found]

    def text(self) -> str:
        lines = [f"<{_printable(self.title)}>"]
        for heading, rows in self.sections.items():
            width = max(len(name) for name, _ in rows)
            lines += [f"{heading}:", *(f"  {name:{width}}  {text}".rstrip() for name, text in rows)]
        return "\n".join(lines)

    def html(self) -> str:
        parts = [f"<strong>{escape(_printable(self.title))}</strong>"]
        cell = 'style="text-align:left;padding:1px 1em 1px 0"'
        for heading, rows in self.sections.items():
            body = "".join(
                f"<tr><th {cell}>{escape(name)}</th><td {cell}>{escape(text)}</td></tr>"
                for name, text in rows
            )
            parts.append(f"<details open><summary>{heading}</summary><table>{body}</table></details>")
        # These classes keep a notebook from typesetting text between dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore" style="font-family:monospace">{"".join(parts)}</div>'
        )


def array_text(array: "Array") -> str:
    return _array_summary(array).text()


def array_html(array: "Array") -> str:
    return _array_summary(array).html()


def group_text(group: "Group") -> str:
    return _group_summary(group).text()


def group_html(group: "Group") -> str:
    return _group_summary(group).html()


def _array_summary(array: "Array") -> _Summary:
    def storage() -> Iterator[tuple[str, str]]:
        yield "size", f"{array.nbytes:,} bytes"
        facts = {"chunks": array.chunks, "shards": array.shards, "filters": ", ".join(array.filters)}
        yield from ((name, str(fact)) for name, fact in facts.items() if fact)
        if array.fill_value is not None:
            yield "fill value", _value(array.fill_value)

    summary = _Summary(f"hyperslab.Array {array.path} {_or_error(lambda: _signature(array))}")
    summary.add("Storage", storage)
    summary.add("Attributes", lambda: _attribute_rows(array))
    return summary


def _group_summary(group: "Group") -> _Summary:
    def source() -> str:
        dataset = group._origin.dataset
        return f"{dataset.name} ({dataset.format})"

    def dimensions() -> Iterator[tuple[str, str]]:
        unlimited = group.unlimited
        return ((name, f"{n} (unlimited)" if name in unlimited else str(n)) for name, n in group.dims.items())

    def member(name: str) -> str:
        return _or_error(lambda: _signature(item) if hasattr(item := group[name], "shape") else "group")

    inside = "" if group.path == "/" else f"{group.path} in "
    summary = _Summary(f"hyperslab.{type(group).__name__} {inside}{_or_error(source)}")
    summary.add("Dimensions", dimensions)
    summary.add("Members", lambda: ((name, member(name)) for name in group))
    summary.add("Attributes", lambda: _attribute_rows(group))
    return summary


def _signature(array: "Array") -> str:
    axes = ", ".join(f"{name}: {length}" for name, length in zip(array.dims, array.shape, strict=True))
    return f"{array.dtype} ({axes})"


def _attribute_rows(owner: "Array | Group") -> Iterator[tuple[str, str]]:
    attributes = owner.attrs

    def shown(name: str) -> str:
        return _or_error(lambda: _value(attributes[name]))

    return ((name, shown(name)) for name in attributes)


def _or_error(describe: Callable[[], str]) -> str:
    try:
        return describe()
    except Error as error:
        return f"({error})"


def _value(value: Any) -> str:
    text = " ".join(str(value).split()) if isinstance(value, np.ndarray) else str(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..."


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
