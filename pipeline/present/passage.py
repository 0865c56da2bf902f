"""Text for people, before it is given the form of a terminal, a page or Markdown."""

import math
from dataclasses import dataclass, field

from ...schemas.metrics import METRICS
from ...schemas.names import ALL

NOTHING = "-"
MAY_BE_UNLAWFUL = (
    "Using a protected attribute, such as race or sex, in a score or a threshold can be unlawful. Take advice first."
)
# A longer list is cut short, so that its sentence stays about a line long.
_MOST_NAMED = 6


@dataclass
class Passage:
    """A heading, some sentences and a small table, any of which may be empty. All of it is plain text."""

    title: str = ""
    lines: list[str] = field(default_factory=list)
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    # After the sentences, lines to be copied as they are, which are never wrapped or reworded.
    code: list[str] = field(default_factory=list)


def shown(metric: str, value: float | None) -> str:
    return NOTHING if value is None or not math.isfinite(value) else METRICS[metric].show(value)


def signed(metric: str, value: float | None) -> str:
    """A difference: in points for a percentage, else in the metric's units."""
    if value is None or not math.isfinite(value):
        return NOTHING
    scale, digits = (100, 1) if METRICS[metric].percent else (1, METRICS[metric].digits)
    # Adding 0.0 turns a negative zero into a plain one.
    rounded = round(scale * value, digits) + 0.0
    return f"{rounded:+.{digits}f}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def of_version(version: str) -> str:
    """What follows a heading, where there are versions."""
    return "" if version == ALL else f", version {version}"


def name_or_count(models: list[str]) -> str:
    """Such as "sepsis", or "3 models"."""
    return models[0] if len(models) == 1 else counted(len(models), "model")


def joined(names: list[str]) -> str:
    """Such as "a, b and c"."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def first_few(names: list[str]) -> str:
    """Such as "a, b, c, d, e, f and 2 more"."""
    named = ", ".join(names[:_MOST_NAMED])
    more = len(names) - _MOST_NAMED
    return f"{named} and {more} more" if more > 0 else named
