"""Counting what the source holds today, reading only the units that have changed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import polars as pl

from ...schemas.periods import Calendar
from ...schemas.settings import Settings
from ...schemas.sources import Source
from ..count.binning import Binning
from ..count.counter import Counted
from ..count.counts import Counts, merged, together
from ..count.passes import passes
from ..count.room import Room
from ..count.survey import Survey
from ..read.bands import Origins, baseline_edges, unbanded
from ..read.bundles import bundle_of, bundled
from ..read.files import skipped_notices
from ..read.units import Unit, find_units, open_files, open_unit
from ..request import Request
from .guards import baseline_digest, plan_digest, refuse_earlier_day, refuse_edited_threshold
from .record import State, UnitRecord
from .stored import published_counts, unit_counts, write_counts
from .twins import bundled_fingerprints, fingerprints, refuse_twins

CountUnits = Callable[[list[Unit], Settings, Binning, date], Iterable[Counted]]


@dataclass(frozen=True)
class SourceCounts:
    # The state as the last run left it, and the counts that that run published.
    stored: State
    published: Counts
    # What the source holds today, and the units and bins that it was counted in.
    counts: Counts
    units: dict[str, UnitRecord]
    binning: Binning
    rows_read: int
    # Whether the settings made every file be counted again.
    recounted: bool
    # What to say of folders that were not read.
    skipped: list[str]
    # What reading the same rows again takes: the source's units, and the bands with those that do not last yet.
    found: list[Unit]
    bands: dict[str, list[float]]

    @property
    def outcomes_until(self) -> date | None:
        return next((unit.outcomes_until for unit in self.units.values() if unit.outcomes_until), None)

    @property
    def heard_until(self) -> date | None:
        return next((unit.heard_until for unit in self.units.values() if unit.heard_until), None)


def count_source(request: Request, count_units: CountUnits) -> SourceCounts:
    settings, store = request.settings, request.store
    stored = store.load()
    refuse_earlier_day(stored, request.as_of)
    # What was found complete stays so, or a period would be final and pending by turns.
    is_same_feed = stored.heard_until and stored.settings_or(settings).outcomes == settings.outcomes
    complete_until = stored.outcomes_until if is_same_feed and not request.full else None
    units = [replace(unit, complete_until=complete_until) for unit in find_units(settings)]
    bands, lasting_bands = choose_bands(unit_origins(units, settings), settings, stored.binning.bands, request.as_of)
    survey = Survey(settings, [partial(open_unit, unit, settings) for unit in units], request.as_of)
    first_binning = with_input_bins(stored.binning.model_copy(update={"bands": bands}), survey, bool(stored.retained))
    reader = _Reader(request, stored, units, count_units)
    current = reader.current(first_binning)
    outdated = unit_counts(store, (record for name, record in stored.units.items() if name not in current))
    published = published_counts(store, stored, together([reader.stored_counts(current), outdated]))
    refuse_edited_threshold(stored.settings_or(settings), settings, published.versions, bool(stored.retained))

    binning, counts = passes(first_binning, survey, reader.count)
    refuse_twins(reader.records, Calendar(settings.periods.length))
    recounted = any(record.plan != plan_digest(settings, first_binning) for record in stored.units.values())
    lasting = binning.model_copy(update={"bands": lasting_bands})
    skipped = skipped_notices(file for unit in units for file in (*unit.files, *unit.outcome_files))
    return SourceCounts(
        stored, published, counts, reader.records, lasting, reader.rows_read, recounted, skipped, units, bands
    )


class _Reader:
    """Counts the units, apart from those whose stored counts still hold."""

    def __init__(self, request: Request, stored: State, units: list[Unit], count_units: CountUnits) -> None:
        self._request, self._stored, self._units, self._count_units = request, stored, units, count_units
        self._read: dict[frozenset[str], Counts] = {}
        # Of the latest pass.
        self.records: dict[str, UnitRecord] = {}
        self.rows_read = 0

    def current(self, binning: Binning) -> dict[str, UnitRecord]:
        request = self._request
        plan = plan_digest(request.settings, binning)
        return {
            unit.name: record
            for unit in (*self._units, *self._stored_bundles())
            if not request.full
            and (record := self._stored.units.get(unit.name))
            and record.holds_for(unit.signature, plan, request.as_of)
        }

    def _stored_bundles(self) -> Iterator[Unit]:
        """The last run's bundles that have lost no file, as their files are today."""
        today = {unit.name: unit for unit in self._units}
        for record in self._stored.units.values():
            if record.bundled and record.bundled.keys() <= today.keys():
                yield bundle_of([today[name] for name in record.bundled])

    def stored_counts(self, records: dict[str, UnitRecord]) -> Counts:
        names = frozenset(records)
        if names not in self._read:
            self._read[names] = unit_counts(self._request.store, records.values())
        return self._read[names]

    def count(self, binning: Binning) -> Counts:
        current = self.current(binning)
        self.records, self.rows_read = dict(current), 0
        held = {name for unit, record in current.items() for name in record.bundled or [unit]}
        stale = bundled([unit for unit in self._units if unit.name not in held], self._request.settings)
        counted = map(Room(self._request.settings).add, self._counted(stale, binning))
        return together([self.stored_counts(current), merged(counted)])

    def _counted(self, units: list[Unit], binning: Binning) -> Iterator[Counts]:
        request = self._request
        plan, has_score = plan_digest(request.settings, binning), bool(request.settings.columns.score)
        for unit, counted in zip(
            units, self._count_units(units, request.settings, binning, request.as_of), strict=True
        ):
            self.records[unit.name] = UnitRecord(
                signature=unit.signature,
                plan=plan,
                file="" if request.dry else write_counts(request.store, counted.counts),
                valid_from=counted.valid_from,
                valid_to=counted.valid_to,
                outcomes_until=counted.outcomes_until,
                heard_until=counted.heard_until,
                fingerprints={} if counted.by_file else fingerprints(counted.counts, has_score),
                bundled=bundled_fingerprints(unit, counted.by_file, has_score) if counted.by_file else {},
            )
            self.rows_read += counted.rows
            yield counted.counts


def with_input_bins(binning: Binning, survey: Survey, retained: bool) -> Binning:
    """They follow the baseline, unless periods are `retained`, which could not be counted again in new bins."""
    names, digest = survey.settings.columns.inputs, baseline_digest(survey.settings, survey.as_of)
    is_same = digest is not None and digest == binning.drawn_from
    if not names or (is_same and all(binning.inputs[name].has_values for name in names)):
        return binning
    return survey.with_inputs(binning, keep=retained or is_same).model_copy(update={"drawn_from": digest})


def choose_bands(
    origins: Origins, settings: Settings, kept: Mapping[str, list[float]], as_of: date
) -> tuple[dict[str, list[float]], dict[str, list[float]]]:
    """The edges for this run, and those to keep: a column's own are kept once the baseline has ended."""
    bands, lasting = dict(settings.bands), dict(kept)
    ended = settings.periods.baseline is None or settings.periods.baseline[1] < as_of
    for name in unbanded(settings):
        edges = kept[name] if name in kept else baseline_edges(name, origins, settings)
        if edges is not None and ended:
            lasting[name] = edges
        bands[name] = edges or []
    return bands, lasting


def unit_origins(units: list[Unit], settings: Settings) -> Origins:
    def origins() -> Iterator[tuple[pl.LazyFrame, Source, str]]:
        for unit in units:
            for file in unit.files:
                with open_files((file,), unit.source, settings) as opened:
                    yield opened[0][0], unit.source, file.path

    return origins
