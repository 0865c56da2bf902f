"""Files that are replaced whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def sync(path: Path) -> None:
    """Make a file, or the names in a folder, survive a power cut. Windows cannot open a folder."""
    if os.name != "nt" or path.is_file():
        descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if the block succeeds.

    Its name is fixed, so what a killed run left is cleared by the next. The caller holds the folder's lock.
    """
    draft = path.with_name(f".draft-{path.name}")
    leftovers = (draft, draft.with_name(f"{draft.name}.wal"))
    try:
        for leftover in leftovers:
            leftover.unlink(missing_ok=True)
        yield draft
        sync(draft)
        draft.replace(path)
        sync(path.parent)
    finally:
        for leftover in leftovers:
            leftover.unlink(missing_ok=True)
