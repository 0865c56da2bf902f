"""Which files a source is made of, and a signature that changes when one does."""

import glob
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Literal

from ...schemas.errors import InputError, SourceUnavailableError
from ...schemas.settings import Source

Kind = Literal["parquet", "csv", "duckdb"]
_KINDS: dict[str, Kind] = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv", ".csv.gz", ".tsv.gz"), "csv"),
    **dict.fromkeys((".duckdb", ".ddb", ".db"), "duckdb"),
}


@dataclass(frozen=True)
class File:
    path: str
    kind: Kind
    # None where nothing vouches for the content: a DuckDB view may read other files.
    signature: str | None


def list_files(source: Source, section: str = "source", skip: tuple[str, ...] = ()) -> list[File]:
    """The data files of a source, outside the folders in `skip`."""
    if source.path.startswith("s3://"):
        files = _objects(source.path)
    elif "://" in source.path:
        raise InputError(f"`{section}.path` must be a local path or an s3:// address.")
    elif Path(source.path).is_file():
        return [_named(source, section)]
    else:
        files = _found(source.path, section, skip)
    if not files:
        raise InputError(f"{source.path} holds no Parquet or CSV file. Check `{section}.path`.")
    if len({file.kind for file in files}) > 1:
        raise InputError(
            f"{source.path} holds both Parquet and CSV files, which may be the same rows twice. "
            f"Choose with a glob in `{section}.path`, such as `*.parquet`."
        )
    return files


def _kind(name: str) -> Kind | None:
    return next((kind for ending, kind in _KINDS.items() if name.lower().endswith(ending)), None)


def _local(path: Path, kind: Kind) -> File:
    stat = path.stat()
    # The change time catches a rewrite that kept the size and the modification time.
    return File(str(path), kind, f"{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}")


def _named(source: Source, section: str) -> File:
    path = Path(source.path)
    kind = _kind(path.name) or ("csv" if path.suffix.lower() == ".txt" else None)
    if kind == "duckdb" or (kind is None and (source.table or source.query)):
        return File(str(path), "duckdb", None)
    if kind is None:
        raise InputError(f"{path} is not a Parquet, CSV, TSV or DuckDB file. Save it as one of those.")
    if source.table or source.query:
        raise InputError(f"`{section}.table` and `{section}.query` are for DuckDB files, not for {path}.")
    return _local(path, kind)


def _root(pattern: str) -> str:
    """The folder above the first wildcard."""
    parts = pattern.split("/")
    return "/".join(parts[: next((i for i, part in enumerate(parts) if glob.has_magic(part)), len(parts))])


def _is_data(relative: PurePosixPath) -> bool:
    """Writers keep markers and unfinished work under names that start with `_` or `.`."""
    hidden = any(part.startswith(("_", ".")) and "=" not in part for part in relative.parts)
    return not hidden and _kind(relative.name) in ("parquet", "csv")


def _found(pattern: str, section: str, skip: tuple[str, ...]) -> list[File]:
    if Path(pattern).is_dir():
        root, wanted = Path(pattern), "**/*"
    else:
        root = Path(_root(Path(pattern).as_posix()))
        wanted = Path(pattern).relative_to(root).as_posix()
    if not root.is_dir():
        raise InputError(f"{root} does not exist. Check `{section}.path`, which is relative to the settings.")
    names = sorted(glob.glob(wanted, root_dir=root, recursive=True))  # noqa: PTH207 (follows links)
    paths = [root / name for name in names if _is_data(PurePosixPath(Path(name).as_posix()))]
    return [
        _local(path, _kind(path.name) or "parquet")
        for path in paths
        if path.is_file() and not any(path.is_relative_to(folder) for folder in skip)
    ]


def _objects(address: str) -> list[File]:
    try:
        import boto3
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError:
        raise InputError("An s3:// source needs the `s3` extra of fairdrift.") from None
    bucket, _, pattern = address.removeprefix("s3://").rstrip("/").partition("/")
    root = _root(pattern)
    try:
        pages = boto3.client("s3").get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=root)
        objects = [item for page in pages for item in page.get("Contents", [])]
    except (BotoCoreError, ClientError) as error:
        raise SourceUnavailableError(f"Cannot list {address}: {error}") from None

    def wanted(key: PurePosixPath) -> bool:
        if _kind(key.name) != "parquet" or not key.is_relative_to(root):
            return False
        matches = root == pattern or fnmatchcase(str(key), pattern.replace("**/", "*"))
        return str(key) == pattern or (matches and _is_data(key.relative_to(root)))

    return [
        File(f"s3://{bucket}/{item['Key']}", "parquet", f"{item['ETag']}-{item['Size']}")
        for item in objects
        if wanted(PurePosixPath(item["Key"]))
    ]
