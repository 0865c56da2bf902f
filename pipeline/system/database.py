"""DuckDB connections that fetch nothing and spill nothing."""

import duckdb


def connect(path: str = ":memory:", read_only: bool = False, **config: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(path, read_only, {"autoinstall_known_extensions": "false", **config})
    connection.execute("set enable_progress_bar = false; set temp_directory = ''")
    return connection


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
