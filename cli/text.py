"""Printing. Users' text is never read as markup or as terminal codes."""

import re
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from ..pipeline.present.passage import Passage

# Where progress goes to a log, a quick run writes none, and a long one a line this often.
_QUIET_SECONDS = 10


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def show(passages: Iterable[Passage]) -> None:
    live = sys.stdout.isatty()
    width = min(shutil.get_terminal_size().columns, 120) if live else sys.maxsize
    for passage in passages:
        lines = [textwrap.fill(_printable(line), width, subsequent_indent="  ") for line in passage.lines]
        if title := _printable(passage.title):
            lines.insert(0, f"\x1b[1m{title}\x1b[0m" if live else title)
        if passage.rows:
            lines += _table([[*map(_printable, row)] for row in (passage.header, *passage.rows)])
        if lines:
            # A reader that has had enough, such as `head`, must not change the exit status.
            with suppress(BrokenPipeError):
                print("\n".join(lines), end="\n\n", flush=True)


def say(*lines: str) -> None:
    show([Passage(lines=list(lines))])


def _table(rows: list[list[str]]) -> list[str]:
    columns = list(zip(*rows, strict=True))
    widths = [max(map(len, column)) for column in columns]
    numeric = [k > 0 and any(re.match(r"[-+]?\d", cell) for cell in column[1:]) for k, column in enumerate(columns)]
    pads = [str.rjust if right else str.ljust for right in numeric]
    return [
        "  ".join(pad(cell, width) for cell, pad, width in zip(row, pads, widths, strict=True)).rstrip() for row in rows
    ]


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("Starting") as status:
            yield lambda doing: status.update(Text(_printable(doing)))
        return
    last = time.monotonic()

    def log(doing: str) -> None:
        nonlocal last
        if time.monotonic() - last > _QUIET_SECONDS:
            print(_printable(doing), file=sys.stderr)
            last = time.monotonic()

    yield log
