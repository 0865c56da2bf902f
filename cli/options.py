"""Arguments that several commands share."""

import getpass
from datetime import date

from ..schemas.errors import InputError


def day_of(text: str, option: str) -> date:
    """A day, or the first day of a month or a year."""
    try:
        return date.fromisoformat(text + {4: "-01-01", 7: "-01"}.get(len(text), ""))
    except ValueError:
        raise InputError(f"`{option}` must be a date like 2025-03-01, or a month like 2025-03.") from None


def actor(by: str | None) -> str:
    return getpass.getuser() if by is None else by
