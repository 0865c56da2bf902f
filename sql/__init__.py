"""Dashboard views, one per file, in SQL that DuckDB and PostgreSQL share. Each file's first line is its grain."""

from functools import cache
from pathlib import Path
from typing import NamedTuple


class View(NamedTuple):
    grain: str
    query: str


@cache
def views() -> dict[str, View]:
    found = {}
    for path in sorted(Path(__file__).parent.glob("*.sql")):
        grain, query = path.read_text(encoding="utf-8").split("\n", 1)
        found[path.stem] = View(grain.removeprefix("-- "), query.strip())
    return found
