"""The output folder: `monitoring.duckdb`, built aside and swapped in whole, and the report beside it."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
import polars as pl
from filelock import FileLock

from ...schemas.errors import InputError
from ...schemas.frames import Tables, frame_schema
from ...schemas.tables import TABLES
from ..present.report.page import chart_script, write_report
from ..present.summary import Summary, summarise
from ..system.atomic import replacing
from ..system.database import connect, literal, quote
from ..system.threads import in_background
from .write import blank_database, write_database

DATABASE, REPORT = "monitoring.duckdb", "report.html"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock", thread_local=False):
        yield


@contextmanager
def published(folder: Path) -> Iterator[duckdb.DuckDBPyConnection | None]:
    """The last published database, to read. Attached, since this process may hold an older one by its path."""
    path = folder / DATABASE
    if not path.exists():
        yield None
        return
    with connect() as connection:
        try:
            connection.execute(f"attach {literal(str(path))} as published (read_only); use published")
        except duckdb.Error as error:
            if "lock" not in str(error).lower() and "conflict" not in str(error).lower():
                raise InputError(f"{path} is damaged. Move it away, then run every model that shares it.") from None
            with _copy_attached(connection, path):
                yield connection
        else:
            yield connection


@contextmanager
def _copy_attached(connection: duckdb.DuckDBPyConnection, path: Path) -> Iterator[None]:
    """A dashboard that opened the file for writing shuts out readers, but not a copy."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".copy-") as aside:
        copy = shutil.copyfile(path, Path(aside) / DATABASE)
        connection.execute(f"attach {literal(str(copy))} as published (read_only); use published")
        yield
        connection.execute("use memory; detach published")


def _read_table(connection: duckdb.DuckDBPyConnection, name: str, but: list[str]) -> pl.DataFrame:
    """A published table, without the rows of some models."""
    others = "".join(f" and model != {literal(model)}" for model in but)
    rows = pl.DataFrame(connection.sql(f"from {quote(name)} where true {others}"))
    return rows.select(pl.col(key).cast(dtype) for key, dtype in frame_schema(name).items())


def publish(folder: Path, fresh: Mapping[str, Mapping[str, pl.DataFrame]]) -> dict[str, Summary]:
    """Replace these models' rows of the tables given, and keep all other rows. The caller holds the lock."""
    tables = _with_others(folder, fresh)
    with ExitStack() as swaps:
        # Both are written before either is swapped in.
        report, database = (swaps.enter_context(replacing(folder / name)) for name in (REPORT, DATABASE))
        writing = in_background(lambda: write_database(blank_database(), database, tables))
        try:
            summaries = {model: summarise(tables, model) for model in sorted(set(tables["runs"]["model"]))}
            write_report(report, tables, list(summaries.values()), chart_script())
        finally:
            writing.result()
        # A log that a dashboard left beside the old file would make the new one unopenable.
        (folder / f"{DATABASE}.wal").unlink(missing_ok=True)
    return summaries


def _with_others(folder: Path, fresh: Mapping[str, Mapping[str, pl.DataFrame]]) -> Tables:
    tables = Tables()
    with published(folder) as connection:
        for name in TABLES:
            own = {model: frames[name] for model, frames in fresh.items() if name in frames}
            others = [_read_table(connection, name, but=list(own))] if connection else []
            tables[name] = pl.concat([*others, *own.values()], rechunk=False)
    return tables
