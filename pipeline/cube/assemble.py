"""Building each version's cube from the counts."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import product

import numpy as np
import polars as pl

from ...schemas.errors import (
    InputError,
    too_many_slices,
    too_many_versions,
)
from ...schemas.names import ALL, AND, MAX_SLICES, MAX_VERSIONS
from ..count.binning import Binning, Effects
from ..count.counts import Counts
from ..count.room import refuse_too_large, refuse_too_many_bins
from ..count.tallies import FOLLOW_UP, INPUTS, LEADS, OVERLAPS, SCORES, STRATA, UNSCORED, WATCH, ZOOMED, Tally
from ..inputs.counts import InputCounts
from ..inputs.inputs import Inputs
from ..privacy.gate import Gate
from ..stats.arrays import CLASSES, Array
from ..stats.axis import Axis
from ..stats.sample import Sample
from .care import Care
from .cube import Cube, Strata
from .dense import Columns, accumulate
from .further import with_further_edges
from .labels import Naming, natural_order, reference_key
from .ledger import PeriodLedger
from .lost import LifeTables
from .score_cells import ScoreCells
from .slices import Slice, Slices
from .timeline import Timeline
from .watching import WatchCells


def build_cubes(counts: Counts, ledger: PeriodLedger, naming: Naming, binning: Binning) -> list[Cube]:
    versions = sorted(counts.versions, key=natural_order)
    if len(versions) > MAX_VERSIONS:
        raise too_many_versions(ledger.settings.columns.version)
    _refuse_misspelt_versions(set(ledger.settings.versions), set(versions))
    refuse_too_many_bins(counts)
    assemblies = [Assembly(counts, version, ledger, naming) for version in versions]
    refuse_too_large([assembly.shape for assembly in assemblies], counts, ledger.settings)
    cubes = [assembly.cube(binning) for assembly in assemblies]
    timelines = [cube.timeline for cube in cubes]
    if all(t.baseline_ended and not t.in_baseline[t.usable | t.invalid].any() for t in timelines):
        first, last = ledger.periods[0], ledger.calendar.last_day(ledger.periods[-1])
        raise InputError(
            f"The baseline has no rows. The data runs from {first} to {last}: set `periods.baseline` within that."
        )
    return cubes


def _refuse_misspelt_versions(declared: set[str], found: set[str]) -> None:
    """A version may be set up before it runs, but not under another spelling of one that is running."""
    for key, version in product(declared - found, found - declared):
        if (numbers := re.findall(r"\d+", key)) and numbers == re.findall(r"\d+", version):
            raise InputError(f"`[versions]` has `{key}`, which is not in the data. Did you mean `{version}`?")


class Assembly:
    def __init__(
        self,
        counts: Counts,
        version: str,
        ledger: PeriodLedger,
        naming: Naming,
        segment: str = ALL,
        starts: Sequence[date] = (),
    ) -> None:
        """For a segment, the counts are its own, and `starts` are the whole's."""
        self.segment = segment
        self.counts, self.version, self.ledger, self.naming = counts, version, ledger, naming
        self.settings = ledger.settings
        self.scoring = self.settings.scoring(version)
        scored = counts.unbinned.filter(version=version)
        with_cases = set(scored["period"].unique())
        latest_valid = max(period for period in ledger.periods if not ledger.is_invalid(period))
        in_use = not self.settings.columns.version or latest_valid in with_cases
        self.timeline = Timeline(ledger, self.scoring, with_cases, in_use, starts)
        labels = [frame.select("attribute", "subgroup") for frame in (scored, counts[UNSCORED].filter(version=version))]
        self.slices, self.slice_of = self._slices(pl.concat(labels).unique())
        self.shape = (len(self.slices), len(self.timeline.starts))

    def _slices(self, counted: pl.DataFrame) -> tuple[Slices, pl.DataFrame]:
        """The slices, and the `slice` that each attribute and subgroup, as they were counted, belong to."""
        attributes = self.settings.columns.with_everyone
        counted = counted.filter(pl.col("attribute").cast(pl.String).is_in(list(attributes)))
        naming, segment = self.naming, self.segment
        shown = [Slice(name, naming.shown(attributes[name], label), segment) for name, label in counted.rows()]
        chosen = {
            column: naming.references[reference_key(column, segment)] for column in self.settings.columns.grouping
        }
        references = {
            name: Slice(name, AND.join(chosen[column] for column in columns) or ALL, segment)
            for name, columns in attributes.items()
        }
        order = list(attributes)
        names = sorted(
            {*shown, *references.values()}, key=lambda s: (order.index(s.attribute), natural_order(s.subgroup))
        )
        if len(names) > MAX_SLICES:
            raise too_many_slices()
        row_of = {one: row for row, one in enumerate(names)}
        parent = np.full(len(names), row_of[references[ALL]])
        reference = np.array([row_of[references[one.attribute]] for one in names])
        rows = pl.Series([row_of[one] for one in shown], dtype=pl.Int16)
        return Slices(names, parent, reference, attributes), counted.with_columns(slice=rows)

    def _rows(self, tally: Tally) -> pl.LazyFrame:
        """This version's rows of a tally, with their `slice` and their `position` in the timeline."""
        starts = self.timeline.starts
        positions = pl.DataFrame(
            {"period": starts, "position": range(len(starts))}, {"period": pl.Date, "position": pl.Int16}
        )
        rows = self.counts[tally].lazy().filter(version=self.version)
        return rows.join(self.slice_of.lazy(), on=["attribute", "subgroup"]).join(positions.lazy(), on="period")

    def cube(self, binning: Binning) -> Cube:
        cells = self._score_cells()
        life_tables = self._life_tables(cells)
        cells = life_tables.in_scores(cells) if life_tables else cells
        scores = ScoreCells(cells, self.slices, self.timeline)
        result = cells["outcome"], cells["flagged"]
        axis, periods, cases = scores.axis, scores.sample(*result), scores.cases(*result)
        unscored = _arrays(self._rows(UNSCORED), "slice", "position", "weight", "cases")
        strata, strata_cases = {}, {}
        for column in self.settings.columns.case_mix:
            strata[column], strata_cases[column] = self._strata(column, periods, axis, life_tables)
        overlaps = self._overlaps()
        pairs = np.concatenate(overlaps, axis=1)[:2].astype(int)
        sharing = np.argwhere(accumulate((len(self.slices),) * 2, tuple(pairs), np.ones(pairs.shape[1]))).T
        cube = Cube(
            settings=self.settings,
            version=self.version,
            scoring=self.scoring,
            timeline=self.timeline,
            axis=axis,
            fine_bins=scores.bins,
            slices=self.slices,
            gate=Gate(self.settings.privacy, self.slices, self.timeline, cases, strata_cases, sharing),
            periods=periods,
            fine=scores.fine(),
            unscored=accumulate(self.shape, (unscored["slice"], unscored["position"]), unscored["weight"]),
            unscored_cases=accumulate(self.shape, (unscored["slice"], unscored["position"]), unscored["cases"]),
            strata=strata,
            overlaps=overlaps,
            tiers={},
            watch_cells=self._watch_cells(life_tables),
            lost=life_tables.lost_cases if life_tables else None,
            inputs=Inputs(self.slices, self.timeline, self._inputs(binning), periods, axis.coarse.z / axis.spread),
        )
        if care := Care.of(scores):
            cube = replace(cube, care=care, gate=replace(cube.gate, care=care.given_cases, touched=care.touched_cases))
        return with_further_edges(cube, scores)

    def _watch_cells(self, life_tables: LifeTables | None) -> WatchCells:
        alerts = self._rows(WATCH).filter(snooze_hours=self.settings.repeats.snooze_hours)
        cells = WatchCells(
            leads=_arrays(self._rows(LEADS), "slice", "position", "lead_bin", *LEADS.sums),
            alerts=_arrays(alerts, "slice", "position", *WATCH.sums),
        )
        if not life_tables:
            return cells
        return cells.with_unseen_events(life_tables.unseen_flagged_events, self.settings.horizon_days)

    def _score_cells(self) -> Columns:
        """Each case on the finest grid that it was counted on."""
        rows = self._rows(SCORES)
        if self.counts[ZOOMED].height:
            rows = pl.concat([rows, self._rows(ZOOMED)]).filter(~pl.col("zoomed"))
        keys = ("slice", "position", "outcome", "flagged", "strictest_passed", "by_cut_off", "grid", "level", "bin")
        keys += ("treated",) * bool(self.settings.columns.treated)
        return _arrays(
            rows, *keys, *SCORES.sums.keys() - (set() if self.settings.has_unequal_cases else {"squared_weight"})
        )

    def _life_tables(self, scores: Columns) -> LifeTables | None:
        if not self.settings.has_follow_up:
            return None
        keys = ("slice", "position", "outcome", "flagged", "strictest_passed", "level", "bin", "interval")
        return LifeTables(_arrays(self._rows(FOLLOW_UP), *keys, *FOLLOW_UP.sums), scores, self.slices, self.timeline)

    def _strata(self, column: str, periods: Sample, axis: Axis, life_tables: LifeTables | None) -> tuple[Strata, Array]:
        """With their cases by [slice, period, stratum]."""
        labels = self.counts[STRATA].filter(column=column, version=self.version)["stratum"].unique()
        shown = [self.naming.shown((column,), label) for label in labels]
        names = sorted(set(shown), key=natural_order) or [ALL]
        numbers = pl.DataFrame({"stratum": labels, "number": pl.Series(map(names.index, shown), dtype=pl.Int32)})
        rows = self._rows(STRATA).filter(column=column).join(numbers.lazy(), on="stratum")
        cells = _arrays(
            rows, "slice", "position", "number", "outcome", "flagged", "strictest_passed", "weight", "cases"
        )
        cells = life_tables.in_strata(cells) if life_tables else cells
        turned = [self.scoring.sign * threshold for threshold in self.scoring.thresholds if self.scoring.schedule]
        passed = np.searchsorted(turned, cells["strictest_passed"], side="right") if turned else cells["flagged"]
        place = (cells["slice"], cells["position"], cells["number"], cells["outcome"], passed)
        counts = accumulate((*self.shape, len(names), CLASSES, max(len(turned), 1) + 1), place, cells["weight"])
        # A period that was retained before this column, or a threshold, was set cannot be stratified.
        whole = self.slices.whole
        by_passed = counts[whole].sum((1, 2))
        counted = np.isclose(by_passed.sum(1), periods.cases[whole], rtol=1e-10, atol=0)
        for number, edge in enumerate(axis.coarse.cuts[: len(turned)], 1):
            counted &= np.isclose(
                by_passed[:, number:].sum(1), periods.scores[whole, :, edge:].sum(1), rtol=1e-10, atol=0
            )
        return Strata(names, counts, counted), accumulate(counts.shape[:3], place[:3], cells["cases"])

    def _inputs(self, binning: Binning) -> list[InputCounts]:
        names = self.settings.columns.inputs
        keys = ("input", "bins", "slice", "position", "input_bin", "outcome")
        rows = self._rows(INPUTS).select(*keys, *INPUTS.sums).collect() if names else self.counts[INPUTS].clear()
        by_input = rows.partition_by("input", "bins", as_dict=True, include_key=False)
        found = []
        for name in names:
            bins = binning.inputs[name]
            effects = binning.effects.get(self.version, {}).get(name) or Effects(direct={}, marginal={})
            own = by_input.get((name, bins.identity), rows.clear())
            found.append(InputCounts.of(name, bins, effects, _arrays(own.lazy(), *keys[2:], *INPUTS.sums), self.shape))
        return found

    def _overlaps(self) -> list[Array]:
        others = self.slice_of.lazy().select(pl.all().name.prefix("other_"))
        rows = self._rows(OVERLAPS).join(others, on=["other_attribute", "other_subgroup"]).sort("position")
        found = _arrays(rows, "position", "slice", "other_slice", "weight")
        ends = np.bincount(found["position"], minlength=self.shape[1]).cumsum()
        return np.split(np.stack([found["slice"], found["other_slice"], found["weight"]]), ends[:-1], axis=1)


def _arrays(rows: pl.LazyFrame, *columns: str) -> Columns:
    frame = rows.select(columns).collect()
    return {name: frame.drop_in_place(name).to_numpy() for name in columns}
