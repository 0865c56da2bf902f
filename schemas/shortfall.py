"""What is amiss between a period's published counts and its source, as the state keeps it and the alerts read it."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Lost:
    """So many of the most that a period has had."""

    number: int
    of: int


@dataclass(frozen=True)
class Shortfall:
    # The latest complete period when it was first noticed.
    noticed: date
    # Gone from the source with no setting to explain it. The period keeps its counts.
    cases: Lost | None = None
    outcomes: Lost | None = None
    # Rows that the source has held, and the published counts lack.
    not_counted: Lost | None = None
    # Its cases may include ids whose first score has left the source.
    counts_ids_again: bool = False
    # Some of its days came and went between two runs.
    has_unseen_days: bool = False
