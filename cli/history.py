"""`restate` and `forget`: a person's word on the counts of past periods."""

from datetime import date
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..schemas.errors import InputError
from ..schemas.periods import Calendar, day_of, last_day_of
from .monitor import show_result
from .text import progress, say


def restate(
    config: Path,
    /,
    *,
    first: Annotated[str, Parameter(name="--from")],
    to: str | None = None,
    undo: bool = False,
    by: str | None = None,
    note: str | None = None,
    as_of: str | None = None,
) -> None:
    """Take what the source now holds for some periods as true, and publish. The replaced counts are kept.

    Parameters
    ----------
    config
        The settings file.
    first
        A day or month in the first period.
    to
        A day or month in the last period. By default, the same as `--from`.
    undo
        Put back the counts that were last replaced, by this command or by any run.
    by
        Who does this, for the history. By default, the login name.
    note
        Why.
    as_of
        Leave out rows dated on or after this day. By default, the day of the last run.
    """
    from ..pipeline.alert.log import who
    from ..pipeline.request import Restatement
    from ..pipeline.run import run
    from ..pipeline.state.store import Store
    from ..schemas.config import load_settings

    restatement = Restatement(day_of(first, "--from"), last_day_of(to or first, "--to"), who(by), note, undo)
    if restatement.last < restatement.first:
        raise InputError("`--to` must not be before `--from`.")
    settings = load_settings(config)
    last_run = Store(settings).load_after_a_run().runs[-1]
    day = day_of(as_of, "--as-of") if as_of else last_run.as_of
    with progress() as tell:
        result = run([settings], day, False, tell, restatement)
    show_result(result)


def forget(
    config: Path,
    /,
    *,
    period: str | None = None,
    before: str | None = None,
    replaced: bool = False,
    by: str | None = None,
) -> None:
    """Delete the counts of periods that have left the source. This cannot be undone.

    Parameters
    ----------
    config
        The settings file.
    period
        A day in the one period to forget.
    before
        Forget every period that starts before this day.
    replaced
        Delete only the earlier counts that runs have replaced, and keep those that are published.
    by
        Who does this, for the history. By default, the login name.
    """
    if (period is None) == (before is None):
        raise InputError("Give either `--period` or `--before`.")
    from ..pipeline.actions import forget
    from ..schemas.config import load_settings

    day = day_of(period or before or "", "--period" if period else "--before")
    first, last = (day, day) if period else (date.min, date.fromordinal(day.toordinal() - 1))
    settings = load_settings(config)
    if gone := forget(settings, first, last, by, replaced):
        periods = Calendar(settings.periods.length).listed(gone)
        if replaced:
            say(f"Forgot the replaced counts of {periods}. The archive keeps its copies of the tables.")
        else:
            say(f"Forgot {periods}. The next run publishes the rest; the archive keeps its copies.")
    elif period:
        raise InputError("The state has no such counts.")
    else:
        say(f"No such counts are from before {day}, so nothing was forgotten.")
