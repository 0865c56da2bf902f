"""DuckDB connections that fetch nothing and spill nothing."""

import duckdb


def connect(path: str = ":memory:", read_only: bool = False, **config: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(path, read_only, {"autoinstall_known_extensions": "false", **config})
    connection.execute("set enable_progress_bar = false; set temp_directory = ''")
    return connection


def is_lock_conflict(error: duckdb.Error) -> bool:
    """Whether a file could not be opened because another connection holds it. Only the message says so."""
    message = str(error).lower()
    return "lock" in message or "conflict" in message


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
