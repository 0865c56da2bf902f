"""Files whose names do not say that they are of a kind that can be read. None that holds data is passed over."""

import re
from collections import Counter
from pathlib import PurePosixPath

from . import storage
from .kinds import kind_of
from .storage import Stored
from .text import open_text

_ENOUGH_BYTES = 4096
_DOCUMENTS = ".md .rst .pdf .doc .docx .ppt .pptx .html .htm .png .jpg .jpeg .gif .svg"
_PROGRAMS = ".py .pyc .ipynb .r .rmd .sql .sh .bat .ps1 .sas .do .toml .yaml .yml .ini .cfg .lock"
_BESIDE_DATA = ".crc .md5 .sha1 .sha256 .metadata .sas7bcat .wal"
_UNFINISHED = ".tmp .temp .part .partial .filepart .crdownload .inprogress ._copying_"
_NEVER_DATA = {*_DOCUMENTS.split(), *_PROGRAMS.split(), *_BESIDE_DATA.split(), *_UNFINISHED.split()}
_NEVER_DATA_NAMES = ("readme", "license", "thumbs.db")
# Hidden names of work in progress, and of what macOS and Excel keep beside a file.
_WRITERS_OWN = re.compile(r"^(\.part|\._|~\$)|(?<![a-z])(tmp|temp|inprogress)(?![a-z])")
# Of Spark, Hive, Delta Lake, Impala, dlt, macOS and Python. Any tool may also keep a folder that starts with a dot.
_WRITERS_FOLDER = re.compile(
    r"\.|_(temporary|spark_metadata|checkpoints?|schemas|delta_log|symlink_format_manifest|impala_|dlt_|_macosx|_pycache)"
)
# No compression makes more than this of an empty file.
_EMPTY_BYTES = 64
_COPIES = (".bak", ".old", ".orig", "~")
_SEPARATORS = b",;\t|\x01"
# A header and a row.
_FEWEST_LINES = 2


def is_parquet(file: Stored) -> bool:
    """Hive and Athena write it with no suffix. A backup is not taken for a part of the data."""
    return file.size > 0 and not file.path.lower().endswith(_COPIES) and storage.first_bytes(file.path, 4) == b"PAR1"


def is_never_data(name: str) -> bool:
    path = PurePosixPath(name.lower())
    return path.suffix in _NEVER_DATA or path.name.removesuffix(".txt") in _NEVER_DATA_NAMES


def is_log(name: str) -> bool:
    return name.lower().endswith(".log")


def may_be_hidden_data(name: str) -> bool:
    has_ending_of_data = kind_of(name, alone=True) is not None or is_log(name)
    return has_ending_of_data and not _WRITERS_OWN.search(name.lower())


def is_writers_folder(name: str) -> bool:
    return bool(_WRITERS_FOLDER.match(name.lower()) or _WRITERS_OWN.search(name.lower()))


def is_empty_part(name: str, file: Stored) -> bool:
    """Spark writes a text file, perhaps compressed, even for a task that had no rows."""
    if not name.startswith("part-") or file.size > _EMPTY_BYTES or not re.search(r"\.(csv|json)", name):
        return False
    with open_text(file.path, "latin-1") as text:
        return not text.read(1)


def may_hold_rows(file: Stored) -> bool:
    """Anything but an empty file, or text whose lines are not divided alike."""
    if file.size == 0:
        return False
    start = storage.first_bytes(file.path, _ENOUGH_BYTES)
    # The commas that end the lines of a manifest in JSON divide nothing.
    lines = [line.removesuffix(b",") for line in start.splitlines() if line.strip()]
    is_list_of_records = re.match(rb"\s*\[\s*{", start) is not None
    is_binary = b"\0" in start
    has_long_lines = file.size > _ENOUGH_BYTES and len(lines) < _FEWEST_LINES
    is_table = any(_divided_alike(lines, separator) for separator in _SEPARATORS)
    return is_binary or has_long_lines or is_list_of_records or is_table


def _divided_alike(lines: list[bytes], separator: int) -> bool:
    lines_by_cells = Counter(line.count(separator) for line in lines if separator in line)
    alike = max(lines_by_cells.values(), default=0)
    return alike >= _FEWEST_LINES and alike > len(lines) / 2
