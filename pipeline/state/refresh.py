"""Bringing a model's counts up to date with its source, reading only what has changed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date

import polars as pl

from ...schemas.settings import Settings, Source
from ..count.counter import Counted
from ..count.counts import Counts, merged, together, versions_in
from ..read.bands import Origins, baseline_edges, unbanded
from ..read.columns import Bands
from ..read.units import Unit, open_files
from .guards import plan_digest, refuse_edited_threshold, refuse_mixing, refuse_other_source, same_cases
from .history import period_digests, periods_to_retain
from .record import PeriodRecord, State, UnitRecord
from .store import Store
from .stored import current_counts, unit_counts, without, write_counts

CountUnits = Callable[[list[Unit], Settings, Bands, date], Iterable[Counted]]


@dataclass(frozen=True)
class Refreshed:
    rows_read: int
    restated: list[date]
    newly_retained: list[date]
    # Whether the settings made every file be counted again.
    recounted: bool


def choose_bands(origins: Origins, settings: Settings, state: State, as_of: date) -> Bands:
    """The edges that were set, and for other numeric case-mix columns those kept from the baseline."""
    bands = dict(settings.bands)
    for name in unbanded(settings):
        edges = state.bands[name] if name in state.bands else baseline_edges(name, origins, settings)
        if edges is not None and (settings.periods.baseline is None or settings.periods.baseline[1] < as_of):
            state.bands[name] = edges
        bands[name] = edges or []
    return bands


def unit_origins(units: list[Unit], settings: Settings) -> Origins:
    def origins() -> Iterator[tuple[pl.LazyFrame, Source, str]]:
        for unit in units:
            for file in unit.files:
                with open_files((file,), unit.source, settings) as opened:
                    yield opened[0][0], unit.source, file.path

    return origins


def refresh(
    store: Store,
    state: State,
    settings: Settings,
    units: list[Unit],
    as_of: date,
    full: bool,
    count: CountUnits,
    keep: bool = True,
) -> tuple[Counts, Refreshed]:
    """All the counts, and what was done. Updates `state` in memory.

    With `keep`, new count files are written for it to refer to.
    """
    old = Settings.model_validate(state.settings) if state.settings else settings
    bands = choose_bands(unit_origins(units, settings), settings, state, as_of)
    plan = plan_digest(settings, bands)
    recounted = any(record.plan != plan for record in state.units.values())

    def is_current(unit: Unit) -> bool:
        record = state.units.get(unit.name)
        if full or record is None or unit.signature is None:
            return False
        same = record.signature == unit.signature and record.plan == plan
        return same and record.valid_from <= as_of <= record.valid_to

    def save(counts: pl.DataFrame) -> str:
        return write_counts(store, counts) if keep else ""

    current = {unit.name for unit in units if is_current(unit)}
    stale, rows_read = [unit for unit in units if unit.name not in current], []
    unchanged = unit_counts(store, (state.units[name] for name in current))
    outdated = unit_counts(store, (record for name, record in state.units.items() if name not in current))
    before = current_counts(store, state, together([unchanged, outdated]))
    refuse_edited_threshold(old, settings, versions_in(before), bool(state.retained))

    def count_stale() -> Iterator[pl.DataFrame]:
        for unit, counted in zip(stale, count(stale, settings, bands, as_of), strict=True):
            dates = {key: getattr(counted, key) for key in ("valid_from", "valid_to", "outcomes_until")}
            state.units[unit.name] = UnitRecord(signature=unit.signature, plan=plan, file=save(counted.counts), **dates)
            rows_read.append(counted.rows)
            yield counted.counts

    fresh = together([unchanged, merged(count_stale())])
    if not (full and keep):
        refuse_other_source(old, settings, before, fresh)
    state.units = {unit.name: state.units[unit.name] for unit in units}
    state.outcomes_until = next((r.outcomes_until for r in state.units.values() if r.outcomes_until), None)
    retained = periods_to_retain(before, fresh, old, settings.outcomes is not None and same_cases(old, settings))
    if old.source and settings.source and old.source.where != settings.source.where:
        # A period that another filter leaves out has not left the source.
        retained = [period for period in retained if period in state.retained]
    newly_retained = [period for period in retained if period not in state.retained]
    kept = before.filter(pl.col("period").is_in(retained))
    refuse_mixing(old, settings, retained, versions_in(kept))
    records = {period: state.periods[period] for period in retained}
    for period, record in records.items():
        record.retained_file = record.retained_file or save(kept.filter(pl.col("period") == period))
    counts = Counts(together([without(fresh, retained), kept]))
    digests = period_digests(without(counts.brief, retained))
    restated = sorted(
        period
        for period, record in state.periods.items()
        if period not in records and digests.get(period) != record.digest
    )
    until = state.outcomes_until or as_of
    state.periods = records | {
        period: PeriodRecord(digest=digest, outcomes_until=until) for period, digest in digests.items()
    }
    state.forgotten = [period for period in state.forgotten if period not in state.periods]
    return counts, Refreshed(sum(rows_read), restated, newly_retained, recounted)
