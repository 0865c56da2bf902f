"""A passage as lines of text. Users' text is never read as terminal codes."""

import re
import sys
import textwrap

from .passage import Passage


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def text_of(passage: Passage, width: int = sys.maxsize, bold_title: bool = False) -> str:
    lines = [textwrap.fill(printable(line), width, subsequent_indent="  ") for line in passage.lines]
    lines += map(printable, passage.code)
    if title := printable(passage.title):
        lines.insert(0, f"\x1b[1m{title}\x1b[0m" if bold_title else title)
    if passage.rows:
        lines += _table(passage)
    return "\n".join(lines)


def numeric_columns(passage: Passage) -> list[bool]:
    """Those that are aligned to the right. The first holds names, which may be numbers too."""
    columns = zip(*passage.rows, strict=True)
    return [k > 0 and any(re.match(r"[-+]?\d", cell) for cell in column) for k, column in enumerate(columns)]


def _table(passage: Passage) -> list[str]:
    rows = [[*map(printable, row)] for row in (passage.header, *passage.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.rjust if right else str.ljust for right in numeric_columns(passage)]
    return [
        "  ".join(pad(cell, width) for cell, pad, width in zip(row, pads, widths, strict=True)).rstrip() for row in rows
    ]
