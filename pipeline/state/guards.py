"""What a change of settings means for the counts, and the changes that are refused."""

import hashlib
import json
import math
from datetime import date
from typing import Any

from ...schemas.errors import InputError
from ...schemas.names import ALL
from ...schemas.periods import BASELINE_PERIOD, Calendar
from ...schemas.scoring import Scoring
from ...schemas.settings import Settings
from ...schemas.sources import Source
from ..count.binning import Binning
from ..count.counts import Counts, totals
from ..count.tallies import TALLIES
from ..read.units import needs_ids
from .holdings import holdings
from .record import State
from .retention import is_sizeable

# Goes up when a condition may be true of other rows than before, so that unchanged files are counted again.
_READING_OF_SQL = 2


def _meaning(settings: Settings) -> dict[str, Any]:
    """The settings that decide what a counted case is. Counts made under other values cannot be mixed in."""
    columns = settings.columns
    outcomes = settings.outcomes and settings.outcomes.model_dump(
        mode="json", include={"label", "event_time", "min_lead_hours", "eligible", "where"}
    )
    follow_up = columns.follow_up_days, columns.follow_up_end, settings.horizon_days
    return {
        "source.where": settings.source and settings.source.where,
        **{f"columns.{key}": getattr(columns, key) for key in ("time", "score", "outcome", "version", "decision")},
        **({"columns.weight": columns.weight} if columns.weight else {}),
        **({"follow-up": follow_up} if settings.has_follow_up else {}),
        "periods.length": settings.periods.length,
        "periods.timezone": settings.periods.timezone,
        "model.no_score": sorted(settings.model.no_score),
        "model.outcome_horizon_days": settings.model.outcome_horizon_days
        if outcomes and outcomes["event_time"]
        else None,
        "outcomes": outcomes,
        "repeats": (columns.id, settings.repeats.keep) if needs_ids(settings) and settings.repeats.keep else None,
    }


def _scorings(settings: Settings) -> dict[str, Scoring]:
    return {str(version): settings.scoring(version) for version in (None, *settings.versions)}


def _ranges(settings: Settings) -> dict[str, tuple[float, float, str]]:
    return {version: (one.low, one.high, one.flag_when) for version, one in _scorings(settings).items()}


def same_cases(old: Settings, new: Settings) -> bool:
    """Whether the same source gives as many cases and outcomes under both."""
    before, after = _ranges(old), _ranges(new)
    same_ranges = all(before.get(v, before["None"]) == after.get(v, after["None"]) for v in {*before, *after})
    return _meaning(old) == _meaning(new) and old.labels == new.labels and same_ranges


def same_rows(old: Settings, new: Settings) -> bool:
    """Whether the same source gives the same rows on each day under both."""
    before, after = _meaning(old), _meaning(new)
    return all(before[key] == after[key] for key in ("source.where", "columns.time", "periods.timezone"))


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()[:16]


def meaning_digest(settings: Settings, period: date) -> str:
    """Equal for settings under which one period's counts mean the same."""
    end = Calendar(settings.periods.length).end(period)
    schedules = [scoring.schedule for scoring in _scorings(settings).values()]
    thresholds = [[entry for entry in schedule if entry[0] < end] for schedule in schedules]
    made_labels = settings.bands | settings.conditions
    return _digest(_meaning(settings), settings.labels.model_dump(), made_labels, _ranges(settings), thresholds)


def plan_digest(settings: Settings, binning: Binning) -> str:
    """Changes whenever counting the same file would give other counts."""
    sources = ("source", "baseline_source", "outcomes")
    parts = settings.model_dump(
        mode="json",
        include={*sources, "columns", "conditions", "labels", "repeats"},
        exclude={source: {"keeps_days"} for source in sources},
    )
    if settings.conditions or any(
        part.get("where") or part.get("eligible") for part in map(parts.get, sources) if part
    ):
        parts["sql"] = _READING_OF_SQL
    schedules = {version: (s.rule, s.edges, s.flag_when, s.low, s.high) for version, s in _scorings(settings).items()}
    tallies = {tally.name: list(tally.columns) for tally in TALLIES}
    counted_by = binning.as_counted(settings.columns.inputs), settings.model.early_days
    return _digest(parts, _meaning(settings), schedules, counted_by, tallies)


def baseline_digest(settings: Settings, as_of: date) -> str | None:
    """Changes whenever the inputs' baseline is other rows or columns. None until every baseline has ended."""
    calendar = Calendar(settings.periods.length)
    baselines = [scoring.baseline for scoring in _scorings(settings).values()]
    if any(days and calendar.end(days[1]) > as_of for days in baselines):
        return None
    separate = settings.baseline_source and settings.baseline_source.model_dump(mode="json")
    return _digest(baselines, separate, _meaning(settings), _ranges(settings), sorted(settings.columns.inputs))


def refuse_earlier_day(stored: State, as_of: date) -> None:
    if stored.runs and as_of < stored.runs[-1].as_of and as_of <= max(stored.periods, default=date.min):
        raise InputError(
            f"`--as-of {as_of}` would drop periods that were published as of {stored.runs[-1].as_of}. "
            "To see the past, open the archive, or run with another `output.path` and `output.state`."
        )


def refuse_edited_threshold(old: Settings, new: Settings, versions: set[str], retained: bool) -> None:
    """A plain threshold that was published changes only once the user says what the change means."""
    for version in sorted(versions):
        before, after = old.scoring(version).rule, new.scoring(version).rule
        if not (before and after) or before[0][1] == after[0][1]:
            continue
        own = new.versions.get(version)
        section = f'versions."{version}"' if own and own.threshold is not None else "model"
        if before[0][1] not in (new.model.corrects_threshold, own and own.corrects_threshold):
            was, now = before[0][1], after[0][1]
            raise InputError(
                f"`{section}.threshold` is {now:g}, but figures were published at {was:g}. "
                f"Say which is meant, under [{section}]:\n"
                f"  - It applies from a date: keep `threshold = {was:g}` and add "
                f"`threshold_changes = [{{ since = YYYY-MM-DD, threshold = {now:g} }}]`.\n"
                f"  - It corrects the past, and all periods are to be restated: add `corrects_threshold = {was:g}`."
                + " Some have left the source, so first put their rows back, or `fairdrift forget` them."
                * retained
            )


def _origin(source: Source) -> tuple[str | None, ...]:
    """In a server, where many models share one URL, a query is all that tells their sources apart."""
    return source.place, source.table, source.url_env and source.query


def refuse_other_source(old: Settings, new: Settings, before: Counts, now: Counts) -> None:
    """Two settings files with one `name` would overwrite each other's periods, and mix the rest."""
    if not (old.source and new.source) or _origin(old.source) == _origin(new.source):
        return
    if bool(old.columns.score) != bool(new.columns.score):
        return
    was, is_now = (
        dict(totals(counts.unbinned.filter(attribute=ALL), "period", of="score_sum")) for counts in (before, now)
    )
    calendar = Calendar(old.periods.length)
    shared = (was.keys() & is_now.keys()) - {calendar.floor(BASELINE_PERIOD)}
    comparable = before.only(shared).grids == now.only(shared).grids or old.model.score_range != new.model.score_range
    if (
        len(shared) > 1
        and comparable
        and not any(math.isclose(was[period], is_now[period], rel_tol=1e-12) for period in shared)
    ):
        table = f" {old.source.table}" if old.source.path and old.source.table else ""
        raise InputError(
            f"`{new.name}` was last run on {old.source.place}{table}, and this "
            f"source has other {'scores' if new.columns.score else 'decisions'} in all {len(shared)} periods that they "
            "share. If it is another model, give it its own `name`. If it replaces the old source, use "
            f"`fairdrift restate CONFIG --from {calendar.option(min(shared))} --to {calendar.option(max(shared))}`."
        )


def refuse_unscored_past(old: Settings, new: Settings, before: Counts, now: Counts) -> None:
    """Once there is a score, a row without one is invalid, which must not cost the decisions that were published."""
    if old.columns.score or not new.columns.score:
        return
    had, has = holdings(before, old), holdings(now, old)
    if short := sorted(period for period, one in had.items() if is_sizeable(one.cases - has[period].cases, one.cases)):
        raise InputError(
            f"Decisions were published for {Calendar(old.periods.length).listed(short)}, but the source has no valid "
            "score for many of those cases, so `columns.score` would drop them. Supply their scores, and check "
            "`model.score_range`. Or leave this monitor as it is, and watch the scored rows under a new `name`."
        )


def refuse_mixing(old: Settings, new: Settings, retained: list[date], versions: set[str]) -> None:
    """Retained periods cannot be counted again, so what they were counted under has to stand."""
    if not retained:
        return
    before, after = _meaning(old), _meaning(new)
    # Cases that were counted with no outcomes stay cases whose outcome is not known.
    free = () if old.has_outcomes else ("columns.outcome", "outcomes", "model.outcome_horizon_days")
    changed = [key for key in before | after if before.get(key) != after.get(key) and key not in free]
    changed += [
        f"{key}.{name}"
        for key in ("bands", "conditions")
        for name in old.columns.labelled
        if name in new.columns.labelled and getattr(old, key).get(name) != getattr(new, key).get(name)
    ]
    for key in ("positive", "negative", "flagged", "unflagged"):
        if not set(getattr(old.labels, key)) <= set(getattr(new.labels, key)):
            changed.append(f"labels.{key}")
    end = Calendar(old.periods.length).end(max(retained))
    for version in sorted(versions):
        one, other = old.scoring(version), new.scoring(version)
        changed += ["flag_when"] * (one.flag_when != other.flag_when)
        changed += ["score_range"] * ((one.low, one.high) != (other.low, other.high))
        # Beside a decision, a threshold may come or go: periods that were counted without it have no overrides.
        was, now = ([entry for entry in scoring.rule if entry[0] < end] for scoring in (one, other))
        if was and now and was != now:
            changed.append("threshold")
    if changed:
        raise InputError(
            f"The change to {', '.join(f'`{key}`' for key in dict.fromkeys(changed))} "
            f"needs a recount, but {len(retained)} "
            f"periods ({min(retained)} to {max(retained)}) have lost rows in the source. "
            "Undo the change, put their rows back, "
            "give the monitor a new `name` so that the old one's tables stay, or give up their counts with "
            "`fairdrift restate`."
        )
