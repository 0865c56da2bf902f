"""What one model's run is asked to do, and when."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from ..schemas.settings import Settings
from .state.store import Store


@dataclass(frozen=True)
class Restatement:
    """A person's word that the source is right about the periods from `first` to `last`."""

    first: date
    last: date
    by: str
    note: str | None = None
    # Or that it is wrong, and that the counts which were last replaced are to be put back.
    undo: bool = False


@dataclass(frozen=True)
class Request:
    settings: Settings
    store: Store
    # In UTC. No stage reads the clock.
    now: datetime
    # Rows dated on or after this day are left out.
    as_of: date
    # Read every file again, changed or not.
    full: bool = False
    # Write nothing.
    dry: bool = False
    restatement: Restatement | None = None


@contextmanager
def locked_request(
    settings: Settings, as_of: date | None, full: bool, restatement: Restatement | None = None
) -> Iterator[Request]:
    """Waits for any other run of the model, and only then takes the time, so that runs are in its order."""
    store = Store(settings)
    with store.locked():
        now = utc_now()
        yield Request(settings, store, now, as_of or _day_at(now, settings), full, restatement=restatement)


def unlocked_request(settings: Settings, as_of: date | None) -> Request:
    """To read everything and write nothing."""
    now = utc_now()
    return Request(settings, Store(settings), now, as_of or _day_at(now, settings), full=True, dry=True)


def utc_now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def _day_at(now: datetime, settings: Settings) -> date:
    """In the periods' zone, or else in the machine's."""
    zone = ZoneInfo(settings.periods.timezone) if settings.periods.timezone else None
    return now.replace(tzinfo=UTC).astimezone(zone).date()
