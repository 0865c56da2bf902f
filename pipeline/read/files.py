"""Which files a source is made of, and a signature that changes when one does."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...schemas.errors import InputError, SourceUnavailableError
from ...schemas.sources import Source
from ..present.passage import first_few
from . import commits, globs, lakes, lookalikes, s3, storage, strays
from .globs import Pattern
from .kinds import SOURCE_KINDS, delta, duckdb, kind_of, named, parquet, postgres
from .kinds.kind import Kind, Scan
from .partitions import partitions_of
from .storage import Listing, Stored


@dataclass(frozen=True)
class File:
    """Or a table in a database, whose `path` is only what messages call it."""

    path: str
    kind: Kind
    # None where nothing vouches for the content.
    signature: str | None
    # The columns that have one value in all its rows, and are kept outside it.
    partitions: Mapping[str, Any] = field(default_factory=dict)
    # In place of its kind's, where it takes more than the path to read it.
    scan: Scan | None = None
    # In bytes, where it has a signature and the listing gives its size.
    size: int | None = None
    # The subfolders of its source that were skipped for their names alone, though they may hold data.
    skipped_folders: tuple[str, ...] = ()


def list_files(source: Source, section: str = "source", skip: tuple[str, ...] = ()) -> list[File]:
    """The data files of a source. In a folder, the files and folders in `skip` are passed over."""
    if source.path is None:
        return [File(source.place, postgres.KIND, None)]
    if source.path.startswith(("s3a://", "s3n://")):
        raise InputError(f"`{section}.path` has Hadoop's way of naming S3. Start it with s3:// instead.")
    if "://" in source.path and not s3.is_address(source.path):
        raise InputError(
            f"`{section}.path` must be a local path or an s3:// address. For PostgreSQL, put the URL in an "
            f"environment variable, and name that in `{section}.url_env`."
        )
    path = _tidy(source.path)
    if stored := storage.file_at(path):
        files = [_alone(stored, source)]
    else:
        files = _in_folder(path, source, section, {_tidy(other) for other in skip})
    _require_one_kind(files, source, section)
    return files


def skipped_notices(files: Iterable[File]) -> list[str]:
    """A site or a year can have such a name by chance, and no figure would show that it is absent."""
    folders = sorted({folder for file in files for folder in file.skipped_folders})
    if not folders:
        return []
    return [f"Not read, since the name starts with `_`: {first_few(folders)}. Rename any whose rows should count."]


def _tidy(path: str) -> str:
    return path.rstrip("/") if s3.is_address(path) else Path(path).absolute().as_posix()


def _require_one_kind(files: list[File], source: Source, section: str) -> None:
    found = [kind for kind in (*SOURCE_KINDS, delta.KIND) if any(file.kind is kind for file in files)]
    if not found:
        possible = [kind for kind in SOURCE_KINDS if kind.in_folder]
        raise InputError(f"{source.path} holds no {named(possible)} file. Check `{section}.path`.")
    kind, *others = found
    if others:
        raise InputError(
            f"{source.path} holds both {named(found[:2], 'and')} files, which may be the same rows twice. "
            f"Choose with a glob in `{section}.path`, such as `*{kind.endings[0]}`."
        )
    if (source.table or source.query) and not kind.has_tables:
        databases = [kind for kind in SOURCE_KINDS if kind.has_tables]
        raise InputError(
            f"`{section}.table` and `{section}.query` are for {named(databases)} files, not for {source.path}."
        )
    if s3.is_address(files[0].path) and not kind.on_s3:
        raise InputError(f"A {kind.name} file cannot be read on S3. Copy {source.path} to a local disk.")


def _file(stored: Stored, kind: Kind, root: str) -> File:
    partitions = partitions_of(_folder_of(stored.path), root)
    if not kind.stat_vouches:
        return File(stored.path, kind, None, partitions)
    return File(stored.path, kind, stored.signature, partitions, size=stored.size)


def _folder_of(path: str) -> str:
    return _tidy(path).rpartition("/")[0] or "/"


def _alone(stored: Stored, source: Source) -> File:
    folder, name = _folder_of(stored.path), Path(stored.path).name
    kind = kind_of(name, alone=True)
    if kind is None and (source.table or source.query):
        # A database's file can have any ending.
        kind = duckdb.KIND
    if kind is None and strays.is_parquet(stored):
        kind = parquet.KIND
    if kind is None:
        raise InputError(f"{stored.path} is not a {named(SOURCE_KINDS)} file. Save it as one of those.")
    if kind is parquet.KIND and (table := lakes.table_around(storage.real_path(folder))):
        return _in_table(*table, folder, globs.only(name), folder)[0]
    return _file(stored, kind, folder)


def _in_folder(path: str, source: Source, section: str, skip: set[str]) -> list[File]:
    root, pattern = globs.split(path)
    if table := lakes.table_around(storage.real_path(root)):
        return _in_table(*table, root, pattern, root)
    if not s3.is_address(root) and not Path(root).is_dir():
        raise InputError(f"{root} does not exist. Check `{section}.path`, which is relative to the settings.")
    walk = _Walk(root, skip, storage.lister(root))
    known = list(walk.files(root, pattern, commits.streamed_above(root)))
    files = sorted(_with_unknown(known, walk.unknown, root, section), key=lambda file: file.path)
    read = {file.path for file in files}
    unread = [stored for stored in (*walk.set_aside, *walk.unknown) if stored.size and stored.path not in read]
    if files and unread:
        lookalikes.refuse(unread, files[0].path, files[0].scan or files[0].kind.scan, source)
    skipped = tuple(walk.skipped_folders)
    return [replace(file, skipped_folders=skipped) for file in files] if skipped else files


def _in_table(table: str, table_format: str, folder: str, pattern: Pattern, root: str) -> list[File]:
    """The live files that the pattern takes from a folder at or below the table's."""
    lakes.require_delta(table, table_format)
    live = delta.live_files(table)
    start = storage.joined(storage.real_path(folder), "")
    is_whole = start == storage.joined(table, "") and pattern == globs.EVERYTHING
    below = [file for file in live if file.path.startswith(start)]
    chosen = live if is_whole else [file for file in below if pattern.takes_path(file.path[len(start) :].split("/"))]
    if not live:
        raise InputError(f"The Delta table {table} holds no rows.")
    if not chosen or (len(chosen) < len(live) and not all(file.is_in_its_partition for file in live)):
        raise InputError(
            f"{folder} is in the Delta table {table}, whose log does not keep its live files where this path looks. "
            "Give the table's folder as `path`, and choose rows with `where`."
        )
    from_folders = partitions_of(folder, root) if start == storage.joined(table, "") else {}
    return [File(file.path, delta.KIND, file.signature, from_folders | file.partitions, file.scan) for file in chosen]


@dataclass(frozen=True)
class _Walk:
    root: str
    skip: set[str]
    listing_of: Callable[[str], Listing]
    # The files that were met and are of no kind.
    unknown: list[Stored] = field(default_factory=list)
    # Logs and hidden files, whose names say that they are not data.
    set_aside: list[Stored] = field(default_factory=list)
    # Hidden folders that are no writer's own, and that may hold data.
    skipped_folders: list[str] = field(default_factory=list)

    def files(self, folder: str, pattern: Pattern, streamed: set[str] | None) -> Iterator[File]:
        """`streamed` names the committed files, in the output of a Spark stream."""
        listing = self.listing_of(folder)
        commits.refuse_hive_rewrites(folder, filter(pattern.inside, listing.folders))
        if commits.STREAM_LOG in listing.folders:
            streamed = commits.streamed_names(folder)
        dead = commits.dead_names(folder, listing, streamed)
        for name, look_at in sorted(listing.files.items()):
            is_passed_over = name in dead or storage.joined(folder, name) in self.skip or strays.is_never_data(name)
            if pattern.matching(name) and not is_passed_over:
                yield from self._sorted_out(name, look_at, is_hidden=not pattern.takes(name))
        for name in sorted(listing.folders):
            child = storage.joined(folder, name)
            if child in self.skip:
                continue
            if not pattern.inside(name, is_table=True):
                if self._may_hold_data(folder, name, pattern):
                    self.skipped_folders.append(child)
            elif table_format := lakes.format_of(child, self.listing_of(child).folders):
                inside = pattern.inside(name, is_table=True)
                yield from _in_table(storage.real_path(child), table_format, child, inside, self.root)
            elif inside := pattern.inside(name):
                yield from self.files(child, inside, streamed)

    def _may_hold_data(self, parent: str, name: str, pattern: Pattern) -> bool:
        """Whether the pattern would take a file from this folder, were the folder not hidden."""
        folder, inside = storage.joined(parent, name), pattern.inside_if_shown(name)
        if not inside or folder in self.skip or strays.is_writers_folder(name):
            return False
        try:
            listing = self.listing_of(folder)
        except SourceUnavailableError:
            return True
        taken = [file for file in listing.files if inside.takes(file) and storage.joined(folder, file) not in self.skip]
        has_own = not all(map(strays.is_never_data, taken))
        return has_own or any(self._may_hold_data(folder, child, inside) for child in listing.folders)

    def _sorted_out(self, name: str, look_at: Callable[[], Stored], is_hidden: bool) -> Iterator[File]:
        if is_hidden and not strays.may_be_hidden_data(name):
            return
        stored = look_at()
        if is_hidden or strays.is_log(name):
            self.set_aside.append(stored)
        elif strays.is_empty_part(name, stored):
            return
        elif kind := _kind_in_folder(name, stored):
            yield _file(stored, kind, self.root)
        else:
            self.unknown.append(stored)


def _kind_in_folder(name: str, stored: Stored) -> Kind | None:
    kind = kind_of(name)
    if kind and kind.in_folder:
        return kind
    return parquet.KIND if strays.is_parquet(stored) else None


def _with_unknown(files: list[File], unknown: list[Stored], root: str, section: str) -> list[File]:
    """An ending such as `.json` or `.txt` stands for its kind where all the data has it. Any other data is refused."""
    suspects = [stored for stored in unknown if kind_of(stored.path) or strays.may_hold_rows(stored)]
    if not suspects:
        return files
    ending = Path(suspects[0].path).suffix
    kind = kind_of(suspects[0].path, alone=True)
    if not files and kind and kind.in_folder and all(stored.path.endswith(ending) for stored in suspects):
        return [_file(stored, kind, root) for stored in unknown if stored.size and stored.path.endswith(ending)]
    readable = [kind for kind in SOURCE_KINDS if kind.in_folder]
    raise InputError(
        f"{suspects[0].path} may hold data, but a folder is read only for its {named(readable)} files. Save it as "
        f"one of those or move it. Or set `{section}.path` to one file, or to a glob such as `*.parquet`."
    )
