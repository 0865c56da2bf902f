"""Setting what the source holds today beside what was published before. `retention.py` has the rule."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from ...schemas.errors import InputError
from ...schemas.periods import BASELINE_PERIOD, Calendar
from ...schemas.settings import Settings
from ..alert.log import AlertLog
from ..count.counts import Counts, together
from ..privacy.pattern import is_small
from ..read.units import drops_repeats
from ..request import Request, Restatement
from .digests import period_digests
from .guards import refuse_mixing, refuse_other_source, refuse_unscored_past, same_cases, same_rows
from .holdings import Holding, holdings
from .record import PeriodRecord, State
from .replaced import put_back, set_aside
from .retention import Comparison, fresh_record, is_sizeable, kept_record
from .sources import SourceCounts
from .stored import write_counts


@dataclass(frozen=True)
class History:
    """The counts to publish, and the state that refers to them."""

    state: State
    counts: Counts
    rows_read: int
    digests: dict[date, str] = field(default_factory=dict)
    restated: list[date] = field(default_factory=list)
    # What the user should hear of that is no alert.
    notices: list[str] = field(default_factory=list)
    # Those of them that tell of folders that were not read.
    skipped: list[str] = field(default_factory=list)

    def without_counts(self) -> "History":
        """For the stages after the cubes are assembled, which can use the memory that the counts took."""
        return replace(self, counts=Counts())


def set_beside_history(request: Request, source: SourceCounts) -> History:
    settings, stored = request.settings, source.stored
    old = stored.settings_or(settings)
    published_digests, source_digests = period_digests(source.published), period_digests(source.counts)
    chosen = _chosen(request, {*published_digests, *source_digests, *(one.period for one in stored.replaced)})
    refuse_other_source(old, settings, source.published.without(chosen), source.counts)
    refuse_unscored_past(old, settings, source.published.without(chosen), source.counts)

    # With an undo, the counts that are put back stand in for those that were published.
    undo = request.restatement is not None and request.restatement.undo
    state, published = put_back(request, source, chosen, source_digests) if undo else (stored, source.published)
    records, kept = _judge(request, source, state, published, source_digests, [] if undo else chosen)
    kept_counts = published.only(kept)
    refuse_mixing(old, settings, kept, kept_counts.versions)
    for period in kept:
        if records[period].retained_file is None:
            records[period].retained_file = (
                "-" if request.dry else write_counts(request.store, kept_counts.only([period]))
            )

    counts = together([source.counts.without(kept), kept_counts])
    digests = {period: digest for period, digest in source_digests.items() if period not in kept}
    digests |= period_digests(kept_counts)
    changed = sorted(period for period, digest in published_digests.items() if digests.get(period) != digest)
    changed = _not_only_regridded(changed, source.published, counts)
    returned = [period for period in chosen if period in digests and period not in published_digests]
    state = state.model_copy(
        update={
            "units": source.units,
            "binning": source.binning,
            "outcomes_until": source.outcomes_until,
            "heard_until": source.heard_until,
            "periods": records,
            "replaced": [*state.replaced, *set_aside(request, source, counts, changed, chosen)],
            "forgotten": [period for period in stored.forgotten if period not in records],
            "log": _log_with_events(request, source, counts, chosen),
        }
    )
    notices = [*_notices(request, source, state, counts, chosen), *source.skipped]
    return History(state, counts, source.rows_read, digests, sorted({*changed, *returned}), notices, source.skipped)


def _not_only_regridded(changed: list[date], before: Counts, now: Counts) -> list[date]:
    """The scores' sums are in the units of their grid, so those of an earlier release may differ for the same rows."""
    before, now = before.only(changed), now.only(changed)
    if not changed or before.grids == now.grids:
        return changed
    was, is_now = (period_digests(counts, with_scores=False) for counts in (before, now))
    return [period for period in changed if was[period] != is_now.get(period)]


def _chosen(request: Request, known: set[date]) -> list[date]:
    """The periods that the user has asked to restate."""
    if (asked := request.restatement) is None:
        return []
    calendar = Calendar(request.settings.periods.length)
    chosen = sorted(period for period in known if calendar.floor(asked.first) <= period <= asked.last)
    if not chosen:
        raise InputError(f"Neither the state nor the source has a period from {asked.first} to {asked.last}.")
    return chosen


def _judge(
    request: Request,
    source: SourceCounts,
    state: State,
    published: Counts,
    source_digests: dict[date, str],
    taken_as_true: list[date],
) -> tuple[dict[date, PeriodRecord], list[date]]:
    """Every period's record, and the periods that keep their counts."""
    settings, as_of = request.settings, request.as_of
    old = state.settings_or(settings)
    calendar = Calendar(old.periods.length)
    before, now = holdings(published, old), holdings(source.counts, old)
    outcomes_until = source.outcomes_until or as_of
    alike_cases, alike_rows = same_cases(old, settings), same_rows(old, settings)
    filter_changed = bool(old.source and settings.source and old.source.where != settings.source.where)
    # A separate baseline has no history to lose, and an earlier day leaves rows out that the source still has.
    exempt = {calendar.floor(BASELINE_PERIOD), *taken_as_true}
    if state.runs and as_of < state.runs[-1].as_of:
        exempt |= {period for period in before.keys() - state.retained.keys() if old.due(period) > as_of}

    records: dict[date, PeriodRecord] = {}
    kept: list[date] = []
    first_in_source = min((period for period, holding in now.items() if holding.rows), default=None)
    repeats_reach_far = False
    for period in sorted({*before, *now}):
        is_new = period in exempt or not before[period].rows
        record = (not is_new and state.periods.get(period)) or PeriodRecord(outcomes_until=outcomes_until)
        was_retained = record.retained_file is not None
        damaged = _damaged(records, period) if drops_repeats(settings) else set()
        if not damaged and _damaged(state.periods, period) - set(kept) and record.counts_ids_again:
            # The first scores are back, so the cases that this period now loses were repeats all along.
            record, before[period] = PeriodRecord(outcomes_until=outcomes_until), before[period].rows_alone()
        comparison = Comparison(
            period=period,
            settings=settings,
            as_of=as_of,
            last_run=state.runs[-1].as_of if state.runs and period not in exempt else None,
            record=record,
            before=Holding() if is_new else before[period],
            now=now[period],
            same_cases=alike_cases or was_retained,
            same_rows=alike_rows or was_retained,
            first_scores_gone=drops_repeats(settings) and any(other < period for other in (*kept, *state.forgotten)),
        )
        # A period that another filter leaves out has not left the source.
        filtered_out = filter_changed and not was_retained
        is_refused = record.refused is not None and record.refused == source_digests.get(period)
        if not is_new and not filtered_out and (comparison.keeps_counts or is_refused):
            kept.append(period)
            records[period] = kept_record(comparison, outcomes_until)
        elif now[period].rows:
            again = is_sizeable(comparison.ids_again, comparison.before.cases)
            unseen_so_far = (repeats_reach_far or bool(damaged)) and is_new and period not in exempt
            records[period] = fresh_record(comparison, outcomes_until, again or unseen_so_far)
        if not is_new:
            # If ids come back after more than the source keeps, the next period will take them for new ones.
            repeats_reach_far = period != first_in_source and is_sizeable(comparison.ids_again, comparison.before.cases)
    if old.periods.length != settings.periods.length and not kept:
        records = {period: PeriodRecord(outcomes_until=outcomes_until) for period in source_digests}
    return records, kept


def _damaged(records: dict[date, PeriodRecord], before: date) -> set[date]:
    """The earlier periods that have lost cases, with no setting to explain it."""
    return {period for period, one in records.items() if period < before and one.shortfall and one.shortfall.cases}


def _log_with_events(request: Request, source: SourceCounts, counts: Counts, chosen: list[date]) -> AlertLog:
    log = deepcopy(source.stored.log)
    for note in _baseline_moves(source.stored.settings_or(request.settings), request.settings):
        log.add_event(request.now, "baseline_moved", None, note)
    if asked := request.restatement:
        sizes = "; ".join(_sizes(request.settings, source.published, counts, chosen))
        note = " ".join(filter(None, [f"{sizes}.", asked.note]))
        log.add_event(request.now, _event_of(asked), None, note, asked.by)
    return log


def _event_of(restatement: Restatement) -> str:
    return "restatement_undone" if restatement.undo else "periods_restated"


def _sizes(settings: Settings, published: Counts, counts: Counts, periods: list[date]) -> Iterator[str]:
    before, after = holdings(published, settings), holdings(counts, settings)
    for period in periods:
        rows = f"{before[period].counted.total():,} to {after[period].counted.total():,} rows"
        positives = before[period].positives, after[period].positives
        if positives[0] != positives[1] and not any(is_small(np.array(positives), settings.privacy.small_count)):
            rows += f" and {positives[0]:,} to {positives[1]:,} positives"
        yield f"{Calendar(settings.periods.length).name(period)}: {rows}"


def _baseline_moves(old: Settings, new: Settings) -> Iterator[str]:
    for version in (None, *sorted(new.versions.keys() & old.versions.keys())):
        baselines = [settings.scoring(version).baseline for settings in (old, new)]
        if baselines[0] != baselines[1]:
            before, after = (" to ".join(map(str, days)) if days else "a separate source" for days in baselines)
            yield f"From {before}, to {after}{f', for {version}' if version else ''}."


def _notices(request: Request, source: SourceCounts, state: State, counts: Counts, chosen: list[date]) -> Iterator[str]:
    calendar = Calendar(request.settings.periods.length)
    if asked := request.restatement:
        yield "Put the earlier counts back." if asked.undo else "Took the source as true."
        yield from _sizes(request.settings, source.published, counts, chosen)
        if not asked.undo:
            yield "The counts that this replaced are kept. The same command with `--undo` puts them back."
    elif newly := sorted(state.retained.keys() - source.stored.retained.keys()):
        yield f"The source has lost rows since the last run, so the counts of {calendar.listed(newly)} are retained."
    if source.recounted:
        yield "What is counted has changed, with the settings or the release, so the source was read again."
