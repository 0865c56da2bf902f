"""A look at the baseline's rows before they are counted, which fixes the inputs' bins and finds their effects."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl
from scipy.special import logit

from ...schemas.periods import BASELINE_PERIOD, Calendar
from ...schemas.rows import is_scored, stands_for_cases
from ...schemas.scoring import Scoring
from ...schemas.settings import Settings
from ...schemas.sources import Source
from ..read.batches import Batches
from ..read.inputs import input_column, numeric_among
from ..read.units import Opened
from ..stats.arrays import Array
from ..stats.surrogate import additive_effects, bin_means
from ..system.threads import in_threads
from .binning import Binning, Effects
from .categories import baseline_categories
from .counts import totals
from .input_bins import ABSENT, InputBins, edges_for
from .sizes import sized_sums
from .versions import by_version

# Distinct rows of each version's baseline. Its deciles are then within a third of a point of the whole's.
_SAMPLE = 30_000
# Scores nearer than this to 0 or 1 would decide the fit alone.
_NEAREST_TO_AN_END = 1e-4
_SIZES = ("cases", "weight", "squared_weight")
Opener = Callable[[], AbstractContextManager[Opened]]


@dataclass(frozen=True)
class Survey:
    settings: Settings
    # One for each unit.
    openers: Sequence[Opener]
    as_of: date

    def batches(self, binning: Binning, numeric: set[str], days: pl.Expr) -> Iterator[pl.DataFrame]:
        """The cases of some days, with their inputs as they were read."""
        for opener in self.openers:
            with opener() as opened:
                for batch in Batches(opened, self.settings, binning.bands, numeric, self.as_of).on(days):
                    yield batch.filter(stands_for_cases(batch.columns))

    def with_inputs(self, binning: Binning, keep: bool) -> Binning:
        """With the inputs' bins and effects from today's baseline. With `keep`, bins that it already has stand."""
        names = self.settings.columns.inputs
        unknown = [name for name in names if name not in binning.inputs or not binning.inputs[name].has_values]
        numeric = binning.numeric_inputs | numeric_among(unknown, self._origins())
        samples = self._samples(binning, numeric)
        inputs = dict(binning.inputs)
        for name in names:
            found = self._bins(list(samples.values()), name, name in numeric)
            if name in unknown or (found.has_values and not keep and found.identity != inputs[name].identity):
                inputs[name] = found
        effects = dict(binning.effects)
        for version, sample in samples.items():
            effects[version] = effects.get(version, {}) | self._effects(sample, self.settings.scoring(version), inputs)
        return binning.model_copy(update={"inputs": inputs, "effects": effects})

    def _origins(self) -> Iterator[tuple[pl.LazyFrame, Source]]:
        for opener in self.openers:
            with opener() as opened:
                yield from ((rows, opened.source) for rows, _ in opened.scores)

    def _in_baseline(self, scoring: Scoring) -> pl.Expr:
        day, calendar = pl.col("day"), Calendar(self.settings.periods.length)
        if scoring.baseline is None:
            return day == BASELINE_PERIOD
        first, last = scoring.baseline
        return day.is_between(calendar.floor(first), calendar.last_day(last)) & (day < self.as_of)

    def _samples(self, binning: Binning, numeric: set[str]) -> dict[str, pl.DataFrame]:
        """By version, the distinct rows with the lowest hashes, each with the sizes of all its cases.

        So it does not depend on the rows' order, their files, or whether they come already counted.
        """
        samples: dict[str, pl.DataFrame] = {}
        of_units = [replace(self, openers=[opener]) for opener in self.openers]
        for found in in_threads(lambda unit: unit._sample_of_each_version(binning, numeric), of_units):
            for version, sample in found.items():
                _add_to(samples, version, sample)
        return {version: sample.sort("hash") for version, sample in sorted(samples.items()) if sample.height}

    def _sample_of_each_version(self, binning: Binning, numeric: set[str]) -> dict[str, pl.DataFrame]:
        settings = self.settings
        scorings = settings.scorings
        columns = ["score", *(input_column(settings, name) for name in sorted(settings.columns.inputs))]
        samples: dict[str, pl.DataFrame] = {}
        for batch in self.batches(binning, numeric, pl.any_horizontal(map(self._in_baseline, scorings))):
            for version, rows in by_version(batch, settings):
                scoring = settings.scoring(version)
                rows = rows.filter(self._in_baseline(scoring), is_scored(scoring, settings.model.no_score))
                rows = _lowest_hashes(rows.with_columns(hash=rows.select("day", *columns).hash_rows()))
                _add_to(
                    samples, version, rows.group_by("hash").agg(pl.col(columns).first(), **sized_sums(rows.columns, {}))
                )
        return samples

    def _bins(self, samples: Sequence[pl.DataFrame], name: str, is_numeric: bool) -> InputBins:
        schema = {"value": pl.Float64 if is_numeric else pl.String, "cases": pl.Int64, "weight": pl.Float64}
        value = pl.col(input_column(self.settings, name)).alias("value")
        found = pl.concat([pl.DataFrame(schema=schema), *(one.select(value, "cases", "weight") for one in samples)])
        if not is_numeric:
            return baseline_categories(dict(totals(found, "value")), self.settings.privacy.small_count)
        found = found.filter(pl.col("value").is_finite())
        if found.is_empty():
            return InputBins(edges=[0, 1])
        numbers = found["value"].to_numpy()
        is_whole = bool((numbers == numbers.round()).all())
        edges = edges_for(numbers, found["weight"].to_numpy(), is_whole)
        return InputBins(edges=edges, is_whole=is_whole, has_values=True)

    def _effects(self, sample: pl.DataFrame, scoring: Scoring, inputs: dict[str, InputBins]) -> dict[str, Effects]:
        weight = sample["weight"].to_numpy()
        # In as many equal cases as they are worth.
        cases = weight * (weight.sum() / sample["squared_weight"].to_numpy().sum())
        scores = _standard_scores(sample["score"].to_numpy(), cases, scoring)
        names = sorted(self.settings.columns.inputs)
        # Counted from 0.
        bins = [inputs[name].in_baseline_terms(sample[input_column(self.settings, name)]) - ABSENT for name in names]
        return {
            name: Effects(direct=_by_bin(direct, own), marginal=_by_bin(bin_means(own, scores, cases), own))
            for name, own, direct in zip(names, bins, additive_effects(bins, scores, cases), strict=True)
        }


def _add_to(samples: dict[str, pl.DataFrame], version: str, distinct: pl.DataFrame) -> None:
    if version in samples:
        both = _lowest_hashes(pl.concat([samples[version], distinct]))
        distinct = both.group_by("hash").agg(pl.exclude(*_SIZES).first(), pl.col(*_SIZES).sum())
    samples[version] = distinct


def _lowest_hashes(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(pl.col("hash") <= pl.col("hash").unique().bottom_k(_SAMPLE).max())


def _standard_scores(scores: Array, cases: Array, scoring: Scoring) -> Array:
    """Log-odds, of the score or else of its rank, as on the score axis. Their mean is 0 and their spread 1."""
    if scoring.probability:
        z = logit((scores / scoring.high).clip(_NEAREST_TO_AN_END, 1 - _NEAREST_TO_AN_END))
    else:
        _, place = np.unique(scores * scoring.sign, return_inverse=True)
        tied = np.bincount(place, cases)
        ranks = tied.cumsum() - (tied - 1) / 2
        z = logit(ranks[place] / (cases.sum() + 1))
    centred = z - np.average(z, weights=cases)
    return centred / (np.sqrt(np.average(centred**2, weights=cases)) if np.ptp(z) else np.inf)


def _by_bin(values: Array, bins: Array) -> dict[int, float]:
    return {number + ABSENT: round(float(values[number]), 6) for number in np.flatnonzero(np.bincount(bins)).tolist()}
