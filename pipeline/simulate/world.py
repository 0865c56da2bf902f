"""Simulated cases with known truth, for the demo, the tests and the benchmarks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

import numpy as np
import polars as pl
from scipy.special import expit, logit

from ...schemas.periods import Calendar
from ..stats.arrays import Array

StoryName = Literal[
    "prevalence", "risk_profile", "negatives", "positives", "outcomes_moved", "scores_moved", "lost_input"
]
Shape = Literal["normal", "skewed", "two_humped"]

# Each subgroup's share of the cases, and what it adds to the log-odds of risk.
Groups = Mapping[str, Mapping[str, tuple[float, float]]]
GROUPS: Groups = {
    "sex": {"M": (0.52, 0.25), "F": (0.48, -0.3)},
    "race": {"White": (0.56, 0), "Black": (0.2, 0.1), "Hispanic": (0.14, 0), "Asian": (0.06, -0.1), "Other": (0.04, 0)},
    "insurance": {"Medicare": (0.4, 0.2), "Private": (0.3, -0.2), "Medicaid": (0.2, 0), "Uninsured": (0.1, 0)},
}  # fmt: skip
# What a change's `size` is if none is given. See `Change` for the units.
_USUAL_SIZE = {
    "prevalence": 0.8,
    "risk_profile": -0.5,
    "negatives": 0.5,
    "positives": 0.1,
    "outcomes_moved": 0.5,
    "scores_moved": -0.5,
    "lost_input": 0.5,
}
# The stories in which further cases arrive. In the others, the ordinary cases change.
_ARRIVALS = ("prevalence", "negatives", "positives")
_SITES = ("hospital", "clinic", "screening", "hospice")
# Ordinary cases come from the first two sites, this share of them from the second.
_CLINIC_SHARE = 0.35
# A different sort of case: its site, and its scores' mean and spread in the world's standard deviations.
_NEW_SITE = {"negatives": "screening", "positives": "hospice"}
_NEW_MEAN = {"negatives": -1.6, "positives": 2}
_NEW_SPREAD = 0.6
# Cases drawn for each ordinary negative that is wanted, which is enough up to a prevalence of about 75%.
_DRAWS_PER_NEGATIVE = 4

# Columns by case: `truth` and `scored` log-odds, the case's `own` part of them, `site`, `died` and each group.
_Cases = dict[str, Array]


@dataclass(frozen=True)
class Change:
    """One story, from period number `start` up to but not including `stop`.

    `size` is the cases added per existing case (`prevalence`, `negatives`, `positives`), the share of
    the scores' variance that is lost (`lost_input`), or else a shift in log-odds.
    """

    story: StoryName
    start: int
    stop: int = 10**6
    where: Mapping[str, str] = field(default_factory=dict)
    size: float | None = None
    # The periods that it takes to reach its full size.
    ramp: int = 1

    def size_in(self, period: int) -> float:
        if not self.start <= period < self.stop:
            return 0
        full_size = _USUAL_SIZE[self.story] if self.size is None else self.size
        progress = min(1, (period - self.start + 1) / self.ramp)
        return full_size * progress


@dataclass(frozen=True)
class World:
    """Calibrated scores until a change says otherwise."""

    cases: int = 10_000
    periods: int = 12
    start: date = date(2023, 1, 1)
    length: str = "month"
    # Of the log-odds of risk, before each subgroup's shift.
    mean: float = -1.75
    spread: float = 1.2
    shape: Shape = "normal"
    groups: Groups = field(default_factory=lambda: GROUPS)
    changes: Sequence[Change] = ()
    # Standard deviations of a shift in risk drawn afresh each period: everyone's, and each subgroup's.
    wobble: float = 0
    subgroup_wobble: float = 0
    # The height of a yearly wave in everyone's log-odds of risk, and their drift in a year.
    season: float = 0
    trend: float = 0
    # The mean number of rows that one case makes, as a party's bookings do.
    cluster: float = 1
    # The standard deviation of the logarithm of a period's volume.
    uneven: float = 0
    seed: int = 0

    def frame(self) -> pl.DataFrame:
        return pl.concat(self.by_period())

    def by_period(self) -> Iterator[pl.DataFrame]:
        return (self.period(number) for number in range(self.periods))

    def period(self, number: int) -> pl.DataFrame:
        """Each period has a random stream of its own, so that it is the same whichever others are drawn."""
        rng = np.random.default_rng([self.seed, number])
        calendar = Calendar(self.length)
        years = (calendar.start(calendar.index(self.start) + number) - self.start).days / 365.25
        mean = self.mean + rng.normal(0, self.wobble) + self.season * np.sin(2 * np.pi * years) + self.trend * years
        shifts = {
            name: np.array([shift + rng.normal(0, self.subgroup_wobble) for _, shift in levels.values()])
            for name, levels in self.groups.items()
        }
        changes = [(change, size) for change in self.changes if (size := change.size_in(number))]
        volume = rng.lognormal(0, self.uneven) if self.uneven else 1
        drawn = round(self.cases * volume / self.cluster)
        cases = self._draw(rng, drawn, mean, shifts)
        for change, size in changes:
            if change.story not in _ARRIVALS:
                cases = self._changed(rng, cases, change, size)
        cases["died"] = rng.random(drawn) < expit(cases["truth"])
        for change, size in changes:
            if change.story in _ARRIVALS:
                extra = self._arrivals(rng, change, round(drawn * size), mean, shifts)
                cases = {name: np.concatenate([cases[name], extra[name]]) for name in cases}
        if self.cluster > 1:
            copies = rng.geometric(1 / self.cluster, cases["own"].size)
            cases = {name: values.repeat(copies) for name, values in cases.items()}
        return self._rows(rng, cases, number)

    def _draw(self, rng: np.random.Generator, n: int, mean: float, shifts: dict[str, Array]) -> _Cases:
        """Ordinary cases, scored by their true log-odds, and without outcomes yet."""
        cases: _Cases = {"own": self.spread * standard_draw(rng, self.shape, n)}
        truth = mean + cases["own"]
        for name, levels in self.groups.items():
            reached = np.cumsum([share for share, _ in levels.values()])
            subgroup = np.searchsorted(reached / reached[-1], rng.random(n))
            cases[f"group {name}"] = subgroup
            truth = truth + shifts[name][subgroup]
        site = (rng.random(n) < _CLINIC_SHARE).astype(np.int64)
        return cases | {"truth": truth, "scored": truth, "site": site}

    def _inside(self, cases: _Cases, change: Change) -> Array:
        inside = np.ones(cases["own"].size, bool)
        for name, value in change.where.items():
            inside &= cases[f"group {name}"] == list(self.groups[name]).index(value)
        return inside

    def _changed(self, rng: np.random.Generator, cases: _Cases, change: Change, size: float) -> _Cases:
        """The same cases, with their true or their scored log-odds moved, or both."""
        inside = self._inside(cases, change)
        truth = cases["truth"]
        scored = cases["scored"]
        if change.story in ("risk_profile", "outcomes_moved"):
            truth = truth + size * inside
        if change.story in ("risk_profile", "scores_moved"):
            scored = scored + size * inside
        if change.story == "lost_input":
            # What one of two independent normal inputs contributes, given their sum.
            deviation = self.spread * (size * (1 - size)) ** 0.5
            lost = size * cases["own"] + rng.normal(0, deviation, inside.size)
            scored = scored - lost * inside
        return cases | {"truth": truth, "scored": scored}

    def _arrivals(
        self, rng: np.random.Generator, change: Change, wanted: int, mean: float, shifts: dict[str, Array]
    ) -> _Cases:
        """Further cases of one class: ordinary negatives, or a different sort from a new site."""
        if change.story == "prevalence":
            drawn = wanted * _DRAWS_PER_NEGATIVE
            pool = self._draw(rng, drawn, mean, shifts)
            inside = self._inside(pool, change)
            negative = inside & (rng.random(drawn) >= expit(pool["truth"]))
            keep = negative & (np.cumsum(negative) <= inside.sum() / _DRAWS_PER_NEGATIVE)
        else:
            pool = self._draw(rng, wanted, mean, shifts)
            keep = self._inside(pool, change)
            centre = self.mean + self.spread * _NEW_MEAN[change.story]
            pool["scored"] = rng.normal(centre, _NEW_SPREAD * self.spread, wanted)
            pool["site"] = np.full(wanted, _SITES.index(_NEW_SITE[change.story]))
        pool["died"] = np.full(keep.size, change.story == "positives")
        return {name: values[keep] for name, values in pool.items()}

    def _rows(self, rng: np.random.Generator, cases: _Cases, number: int) -> pl.DataFrame:
        calendar = Calendar(self.length)
        index = calendar.index(self.start) + number
        first = np.datetime64(calendar.start(index), "us")
        end = np.datetime64(calendar.start(index + 1), "us")
        seconds = rng.integers(0, (end - first) // np.timedelta64(1, "s"), cases["own"].size)
        groups = {name: pl.Series(list(levels)).gather(cases[f"group {name}"]) for name, levels in self.groups.items()}
        return pl.DataFrame(
            {
                "scored_at": first + seconds.astype("timedelta64[s]"),
                "risk": expit(cases["scored"]),
                "died": cases["died"].astype(np.int8),
                **groups,
                "site": pl.Series(_SITES).gather(cases["site"]),
            }
        ).sort("scored_at")


def standard_draw(rng: np.random.Generator, shape: Shape, n: int) -> Array:
    """Values with mean 0 and standard deviation 1."""
    if shape == "skewed":
        # The log-odds of a Beta(2, 8) risk, and their mean and standard deviation.
        log_odds = logit(rng.beta(2, 8, n))
        mean = -1.5929
        deviation = 0.8821
        return (log_odds - mean) / deviation
    if shape == "two_humped":
        upper_share = 0.3
        distance = 2.6
        within_hump = rng.normal(0, 0.6, n)
        in_upper_hump = rng.random(n) < upper_share
        # The root of 0.6^2 + distance^2 * upper_share * (1 - upper_share).
        deviation = 1.334
        return (within_hump + distance * (in_upper_hump - upper_share)) / deviation
    return rng.standard_normal(n)
