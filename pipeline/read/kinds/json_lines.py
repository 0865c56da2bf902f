"""JSON Lines, or one array of objects. Values are read as text, since their types may differ from line to line.

A nested value is a column named by its path, such as `result.score`.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, TextIO

import polars as pl

from ....schemas.errors import InputError
from ....schemas.sources import Source
from ..layout import one_way, trimmed
from ..streamed import streamed
from ..text import BOM, blocks, open_text, plain_or_compressed
from ..wanted import folded, is_used
from .kind import Kind

# The keys are learnt from this many lines, and from the first line further down that has an expected one.
_FIRST_LINES = 200
_LAYOUTS = "Write one object on each line, or one array of objects."
_Keys = tuple[str, ...]
_Record = dict[str, Any]
# Python writes NaN, which is not JSON, and an integer may be of any length.
_decode = json.JSONDecoder(parse_int=str, parse_constant=str, strict=False).decode


@dataclass
class _Columns:
    """The columns of the records that it has been shown."""

    expected: Sequence[str]
    keys: dict[str, _Keys] = field(default_factory=dict)
    with_fractions: set[str] = field(default_factory=set)

    def learn(self, record: _Record, above: _Keys = ()) -> None:
        for key, value in record.items():
            keys = (*above, key)
            name = ".".join(keys)
            is_wanted = is_used(name, self.expected)
            if isinstance(value, dict) and is_wanted:
                self.keys.pop(name, None)
                self.learn(value, keys)
            elif is_wanted or not above:
                # A key with a dot in it wins over a path.
                self.keys[name] = min(self.keys.get(name, keys), keys, key=len)
                if isinstance(value, float):
                    self.with_fractions.add(name)

    @property
    def unseen(self) -> set[str]:
        return set(map(folded, self.expected)) - set(map(folded, self.keys))


@contextmanager
def _scan(path: str, source: Source, expected: Sequence[str]) -> Iterator[pl.LazyFrame]:
    columns = _Columns(expected)
    with open_text(path, source.encoding) as text:
        top = list(islice(text, _FIRST_LINES))
        is_array = "".join(top).lstrip(f"{BOM} \t\n").startswith("[")
        records = _array("".join(top) + text.read(), path) if is_array else list(_records(top, path, 1))
        for record in records:
            columns.learn(record)
        _look_further(text, columns, path, len(top) + 1)
    is_wrapper = len(records) == 1 and any(isinstance(value, list | dict) for value in records[0].values())
    if is_wrapper and len(columns.unseen) == len(expected) > 0:
        raise InputError(f"{path} is one JSON object that wraps its rows or its columns. {_LAYOUTS}")
    if not columns.keys:
        raise InputError(f"{path} is empty.")
    if is_array:
        yield _tidy(_from_records(records, columns.keys), columns).lazy()
    else:
        yield streamed(dict.fromkeys(columns.keys, pl.String()), partial(_batches, path, source.encoding, columns))


def _look_further(text: TextIO, columns: _Columns, path: str, first_line: int) -> None:
    """A key may be absent for any number of lines, as an outcome is until it is known."""
    if not columns.unseen:
        return
    for block, _ in blocks(text):
        last_keys = [name.rpartition(".")[2] for name in columns.unseen]
        in_lower_case = block.casefold()
        # A letter outside ASCII may be written as an escape.
        if any(key in in_lower_case or not key.isascii() for key in last_keys):
            for record in _records(block.split("\n"), path, first_line):
                columns.learn(record)
                if not columns.unseen:
                    return
        first_line += block.count("\n")


def _array(content: str, path: str) -> list[_Record]:
    try:
        records = _decode(content.removeprefix(BOM))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: the JSON array breaks at line {error.lineno}. Mend it.") from None
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path} must hold an object for each row, with the columns' names as keys.")
    return records


def _records(lines: Iterable[str], path: str, first_line: int) -> Iterator[_Record]:
    for number, line in enumerate(lines, first_line):
        content = line.removeprefix(BOM).strip().removesuffix(",")
        if not content:
            continue
        try:
            record = _decode(content)
        except json.JSONDecodeError:
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{path}: line {number} is not a whole JSON object. It may be cut short. {_LAYOUTS}")
        yield record


def _batches(path: str, encoding: str, columns: _Columns, names: list[str]) -> Iterator[pl.DataFrame]:
    keys = {name: columns.keys[name] for name in names}
    line = 1
    with open_text(path, encoding) as text:
        for block, _ in blocks(text):
            try:
                batch = _from_strict_lines(block.removeprefix(BOM), keys)
            except pl.exceptions.PolarsError:
                # Python's slower reader takes NaN, and knows the number of a line that is broken.
                batch = _from_records(_records(block.split("\n"), path, line), keys)
            yield _tidy(batch, columns)
            line += block.count("\n")


def _from_strict_lines(block: str, keys: dict[str, _Keys]) -> pl.DataFrame:
    nested = pl.read_ndjson(block.encode(), schema=_nested_schema(list(keys.values())))
    flat = {}
    for name, (first, *inner) in keys.items():
        flat[name] = nested[first]
        for key in inner:
            flat[name] = flat[name].struct.unnest()[key]
    return pl.DataFrame({name: values.cast(pl.String) for name, values in flat.items()})


def _nested_schema(paths: list[_Keys]) -> dict[str, pl.DataType]:
    schema = {}
    for key in dict.fromkeys(path[0] for path in paths):
        inner = [path[1:] for path in paths if path[0] == key and path[1:]]
        schema[key] = pl.Struct(_nested_schema(inner)) if inner else pl.String()
    return schema


def _from_records(records: Iterable[_Record], keys: dict[str, _Keys]) -> pl.DataFrame:
    rows = [[_text_at(record, path) for path in keys.values()] for record in records]
    return pl.DataFrame(rows, schema=dict.fromkeys(keys, pl.String), orient="row")


def _text_at(value: Any, path: _Keys) -> str | None:
    """As polars writes it."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _tidy(batch: pl.DataFrame, columns: _Columns) -> pl.DataFrame:
    numbers = [one_way(pl.nth(place)) for place, name in enumerate(batch.columns) if name in columns.with_fractions]
    return batch.with_columns(numbers).select(trimmed(pl.all()))


KIND = Kind(
    name="JSON Lines",
    endings=plain_or_compressed(".jsonl", ".ndjson"),
    endings_alone=plain_or_compressed(".json"),
    scan=_scan,
    remedy="It may be cut short, still being written, or not what its ending says.",
    in_folder=True,
    stat_vouches=True,
    trims=True,
    error=InputError,
)
