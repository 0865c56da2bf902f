"""CSV and TSV through Arrow's reader. Cells stay text, so that no date or number is guessed."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice

import polars as pl
import pyarrow as pa
from pyarrow import csv as arrow_csv

from ....schemas.errors import InputError
from ....schemas.sources import Source
from ...present.passage import counted
from ..layout import HEADER_WITHIN, Header, filler_pattern, find_header, is_total, no_header, trimmed
from ..streamed import streamed
from ..text import BOM, blocks, open_text, plain_or_compressed
from .kind import Kind

_SEPARATORS = ",;\t|"
# A quote that is still open after this many characters is taken never to close.
_LONGEST_CELL = 100_000_000


@dataclass(frozen=True)
class _Layout:
    separator: str
    # The lines down to the end of the header.
    head_lines: int
    columns: dict[str, int]
    width: int
    # The separators that end each row, beyond the header's.
    surplus: bytes
    has_space_after_separator: bool
    filler: str


@contextmanager
def _scan(path: str, source: Source, expected: Sequence[str]) -> Iterator[pl.LazyFrame]:
    layout = _layout(path, source.encoding, expected)
    yield streamed(dict.fromkeys(layout.columns, pl.String()), partial(_batches, path, source.encoding, layout))


def _layout(path: str, encoding: str, expected: Sequence[str]) -> _Layout:
    with open_text(path, encoding) as text:
        lines = [line.removeprefix(BOM) for line in islice(text, HEADER_WITHIN)]
    if not "".join(lines).strip():
        raise InputError(f"{path} is empty.")
    found = _separator_and_header(lines, expected)
    if found is None:
        # As in UTF-16 that is read as something else.
        advice = f" It does not look like {encoding} text: change `encoding`." if "\0" in lines[0] else ""
        raise InputError(no_header(path, expected) + advice)
    separator, header = found
    rows = _rows(lines, separator)
    head = list(islice(rows, header.position + 1))
    head_lines = rows.line_num
    width = _usual_width(header, list(rows))
    return _Layout(
        separator=separator,
        head_lines=head_lines,
        columns=header.columns(path, expected),
        width=min(width, len(header.titles)),
        surplus=separator.encode() * (width - len(header.titles)),
        has_space_after_separator=f"{separator} " in lines[head_lines - 1],
        filler=filler_pattern(separator, head),
    )


def _rows(lines: Sequence[str], separator: str):  # noqa: ANN202 (the type of a reader has no public name)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator_and_header(lines: list[str], expected: Sequence[str]) -> tuple[str, Header] | None:
    """The separator that shows the most expected names and, of those, that splits the most rows as the header."""
    declared = re.match(r'"?sep=([ -~\t])', lines[0], re.IGNORECASE)
    found = []
    for separator in declared[1] if declared else _SEPARATORS:
        rows = list(_rows(lines, separator))
        header = find_header(rows, expected)
        if header and (expected or len(header.titles) > 1):
            alike = sum(len(row) == len(header.titles) for row in rows)
            found.append(((header.matches, alike, len(header.titles)), (separator, header)))
    return max(found, key=lambda candidate: candidate[0])[1] if found else None


def _usual_width(header: Header, rows: list[list[str]]) -> int:
    """Some programs end the header with a separator but not the rows, and some the rows alone."""
    titled = max(position for position, title in enumerate(header.titles, 1) if title)
    filled = [row for row in rows if len(row) >= titled and "".join(row).strip()]
    if not filled or any("".join(row[len(header.titles) :]).strip() for row in filled):
        return len(header.titles)
    return Counter(map(len, filled)).most_common(1)[0][0]


def _batches(path: str, encoding: str, layout: _Layout, names: list[str]) -> Iterator[pl.DataFrame]:
    """Lines that are no data are emptied and not removed, so that the others keep their numbers."""
    separator = layout.separator
    line = layout.head_lines + 1
    unfinished = b""
    with open_text(path, encoding) as text:
        for _ in range(layout.head_lines):
            text.readline()
        for lines, is_last in blocks(text):
            block = _with_doubled_quotes(lines.encode(), separator)
            if layout.has_space_after_separator:
                block = _replaced(block, f'[{separator}] +"', f'{separator}"')
            block, unfinished = _whole_rows(unfinished + block, separator)
            block = _replaced(b"\n" + block, rf"\n{layout.filler}(?m:$)", "\n")
            if is_last:
                block = _without_total(block, separator)
            if layout.surplus:
                block = block.replace(layout.surplus + b"\n", b"\n")
            yield _parsed(block, layout, names, path, line)
            line += block.count(b"\n") - 1
            if unfinished and (is_last or len(unfinished) > _LONGEST_CELL):
                raise InputError(f"{path}: the row at line {line} opens a quote and does not close it. Mend that row.")


def _replaced(block: bytes, pattern: str, replacement: str) -> bytes:
    """polars' regular expressions are many times as quick as Python's."""
    return pl.Series([block]).cast(pl.String).str.replace_all(pattern, replacement).cast(pl.Binary).item()


def _with_doubled_quotes(block: bytes, separator: str) -> bytes:
    """Spark and MySQL escape a quote with a backslash. It shows where the quote is neither doubled nor a cell's end."""
    is_escaped = b"\\" in block and re.search(rf'\\" *[^" \n{re.escape(separator)}]'.encode(), block)
    return _replaced(block, r'(\\\\)|\\(")', "${1}${2}${2}") if is_escaped else block


def _whole_rows(block: bytes, separator: str) -> tuple[bytes, bytes]:
    """The rows whose quotes close, and the rest. Arrow would let a stray quote swallow the rows under it."""
    if b'"' not in block:
        return block, b""
    bare = rf'[^"{separator}\n][^{separator}\n]*'
    quoted = r'"(?:[^"]|"")*" *'
    partly_quoted = rf'"(?:[^"\n]|"")*"{bare}'
    cell = f"(?:{bare}|{quoted}|{partly_quoted})?"
    rest = _replaced(block, rf"\A(?:{cell}(?:[{separator}]{cell})*\n)+", "")
    return block[: len(block) - len(rest)], rest


def _without_total(block: bytes, separator: str) -> bytes:
    above, _, last_line = block.rstrip(b"\n").rpartition(b"\n")
    return above + b"\n" if is_total(next(_rows([last_line.decode()], separator))) else block


def _parsed(block: bytes, layout: _Layout, names: list[str], path: str, first_line: int) -> pl.DataFrame:
    """The block starts with an empty line of its own, above its `first_line`."""
    ragged = []

    def note(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row)
        return "error"

    wanted = [str(layout.columns[name]) for name in names]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(
                column_names=list(map(str, range(layout.width))), block_size=len(block) + 1, use_threads=False
            ),
            arrow_csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True, invalid_row_handler=note),
            arrow_csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        line = first_line + block.count(b"\n", 0, block.find(f"\n{ragged[0].text}\n".encode()))
        raise InputError(
            f"{path}: line {line} has {counted(ragged[0].actual_columns, 'cell')} where the header has {layout.width}. "
            "It may be cut short, be a note, or have a separator in a cell without quotes. Mend or remove it."
        ) from None
    return pl.DataFrame(table.rename_columns(names)).select(trimmed(pl.all()))


KIND = Kind(
    name="CSV",
    endings=plain_or_compressed(".csv", ".tsv"),
    endings_alone=(*plain_or_compressed(".txt", ".psv", ".tab"), ".zip"),
    scan=_scan,
    remedy="It may be cut short, still being written, or not what its ending says.",
    in_folder=True,
    stat_vouches=True,
    trims=True,
    error=InputError,
)
