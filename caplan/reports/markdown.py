"""Markdown in which users' text stays text: no markup, links, mentions or HTML."""

import re
from collections.abc import Iterable, Sequence

from caplan.reports.terminal import printable

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!#]")
# GitHub makes links and notifications of these even when they are escaped. A word joiner prevents that.
_AUTOLINKED = re.compile(r"(@(?=\w)|:(?=//)|www(?=\.)|#(?=\d))")


def escape(text: str) -> str:
    return _AUTOLINKED.sub(r"\1&#8288;", _MARKUP.sub(r"\\\g<0>", printable(text)))


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    """A code span that is also safe in a table cell."""
    text = printable(text)
    return escape(text) if "|" in text or "`" in text or not text.strip() else f"`{text}`"


def code_block(text: str, language: str = "") -> str:
    lines = "\n".join(map(printable, text.split("\n")))
    return f"{_fence(text, 3)}{language}\n{lines}\n{_fence(text, 3)}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells must be Markdown already."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
