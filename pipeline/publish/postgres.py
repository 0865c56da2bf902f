"""The export to PostgreSQL: one transaction that refills the tables, so users' views and grants survive."""

import os
from typing import Any

import polars as pl

from ...schemas.errors import DeliveryError, InputError
from ...schemas.settings import Export
from ...schemas.tables import TABLES
from ...sql import views
from ..system.database import quote
from .ddl import SQL_TYPES, comments, create_table


def export_postgres(frames: dict[str, pl.DataFrame], target: Export) -> None:
    try:
        import psycopg
    except ImportError:
        raise InputError("The export to PostgreSQL needs the `postgres` extra of fairdrift.") from None
    if not (url := os.environ.get(target.url_env)):
        raise InputError(f"The variable {target.url_env} is not set. It should hold the PostgreSQL URL.")
    try:
        connection = psycopg.connect(url, connect_timeout=20)
    except psycopg.Error as error:
        # The driver's message can quote the URL.
        raise DeliveryError(
            f"Cannot connect to PostgreSQL ({type(error).__name__}). Check {target.url_env}, "
            "which should read like postgresql://USER:PASSWORD@HOST/DATABASE."
        ) from None
    try:
        with connection, connection.cursor() as cursor:
            _refill(cursor, frames, target.db_schema)
    except psycopg.Error as error:
        raise DeliveryError(
            f"PostgreSQL refused the export, and keeps the last one: {error.diag.message_primary}"
        ) from None


def _refill(cursor: Any, frames: dict[str, pl.DataFrame], schema: str) -> None:
    cursor.execute("select pg_advisory_xact_lock(hashtext(%s)), to_regnamespace(%s)", [schema, quote(schema)])
    if cursor.fetchone()[1] is None:
        cursor.execute(f"create schema if not exists {quote(schema)}")
    cursor.execute(f"set local search_path = {quote(schema)}")
    cursor.execute("select table_name, column_name from information_schema.columns where table_schema = %s", [schema])
    present = set(cursor.fetchall())
    models = frames["runs"]["model"].unique().to_list()
    for name, frame in frames.items():
        cursor.execute(create_table(name, quote(name)))
        for column in TABLES[name].columns:
            if (name, "model") in present and (name, column.name) not in present:
                cursor.execute(f"alter table {quote(name)} add {quote(column.name)} {SQL_TYPES[column.type]}")
        # Unlike truncate, delete lets dashboards read the old rows meanwhile, and spares other outputs' models.
        cursor.execute(f"delete from {quote(name)} where model = any(%s)", [models])
        with cursor.copy(
            f"copy {quote(name)} ({', '.join(map(quote, frame.columns))}) from stdin (format csv)"
        ) as copy:
            for rows in frame.iter_slices(100_000):
                copy.write(rows.write_csv(include_header=False))
        cursor.execute(f"analyze {quote(name)}")
    for name, view in views().items():
        cursor.execute(f"create or replace view {quote(name)} as {view.query}")
    cursor.execute(";\n".join(comments(quote)))
