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

Story = Literal["prevalence", "risk_profile", "negatives", "positives", "outcomes_moved", "scores_moved", "lost_input"]
Shape = Literal["normal", "skewed", "two_humped"]

# Each subgroup's share of the cases, and what it adds to the log-odds of risk.
Groups = Mapping[str, Mapping[str, tuple[float, float]]]
GROUPS: Groups = {
    "sex": {"M": (0.52, 0.25), "F": (0.48, -0.3)},
    "race": {"White": (0.56, 0), "Black": (0.2, 0.1), "Hispanic": (0.14, 0), "Asian": (0.06, -0.1), "Other": (0.04, 0)},
    "insurance": {"Medicare": (0.4, 0.2), "Private": (0.3, -0.2), "Medicaid": (0.2, 0), "Uninsured": (0.1, 0)},
}  # fmt: skip
_USUAL_SIZE = {
    "prevalence": 0.8,
    "risk_profile": -0.5,
    "negatives": 0.5,
    "positives": 0.1,
    "outcomes_moved": 0.5,
    "scores_moved": -0.5,
    "lost_input": 0.5,
}


@dataclass(frozen=True)
class Change:
    """One story, from period number `start` up to but not including `stop`.

    `size` is the cases added per existing case (`prevalence`, `negatives`, `positives`), the share of
    the scores' variance that is lost (`lost_input`), or else a shift in log-odds.
    """

    story: Story
    start: int
    stop: int = 10**6
    where: Mapping[str, str] = field(default_factory=dict)
    size: float | None = None
    ramp: int = 1

    def size_in(self, period: int) -> float:
        full = _USUAL_SIZE[self.story] if self.size is None else self.size
        return full * min(1, (period - self.start + 1) / self.ramp) if self.start <= period < self.stop else 0


@dataclass(frozen=True)
class World:
    """Calibrated scores until a change says otherwise."""

    cases: int = 10_000
    periods: int = 12
    start: date = date(2023, 1, 1)
    length: str = "month"
    mean: float = -1.75
    spread: float = 1.2
    shape: Shape = "normal"
    groups: Groups = field(default_factory=lambda: GROUPS)
    changes: Sequence[Change] = ()
    # Standard deviations of a shift in risk drawn afresh each period: everyone's, and each subgroup's.
    wobble: float = 0
    subgroup_wobble: float = 0
    seed: int = 0

    def frame(self) -> pl.DataFrame:
        return pl.concat(self.by_period())

    def by_period(self) -> Iterator[pl.DataFrame]:
        return (self.period(number) for number in range(self.periods))

    def period(self, number: int) -> pl.DataFrame:
        rng = np.random.default_rng([self.seed, number])
        mean = self.mean + rng.normal(0, self.wobble)
        shifts = {
            name: np.array([shift + rng.normal(0, self.subgroup_wobble) for _, shift in levels.values()])
            for name, levels in self.groups.items()
        }
        changes = [(change, size) for change in self.changes if (size := change.size_in(number))]
        cases = self._draw(rng, self.cases, mean, shifts)
        for change, size in changes:
            inside = self._inside(cases, change)
            if change.story in ("risk_profile", "outcomes_moved"):
                cases["truth"] = cases["truth"] + size * inside
            if change.story in ("risk_profile", "scores_moved"):
                cases["scored"] = cases["scored"] + size * inside
            if change.story == "lost_input":
                # Given the whole, what one of two independent inputs contributes.
                part = size * cases["own"] + rng.normal(0, self.spread * (size * (1 - size)) ** 0.5, inside.size)
                cases["scored"] = cases["scored"] - part * inside
        cases["died"] = rng.random(self.cases) < expit(cases["truth"])
        for change, size in changes:
            if change.story in ("prevalence", "negatives", "positives"):
                extra = self._arrivals(rng, change, size, mean, shifts)
                cases = {name: np.concatenate([cases[name], extra[name]]) for name in cases}
        return self._rows(rng, cases, number)

    def _draw(self, rng: np.random.Generator, n: int, mean: float, shifts: dict[str, Array]) -> dict[str, Array]:
        cases: dict[str, Array] = {"own": self.spread * standard_draw(rng, self.shape, n)}
        truth = mean + cases["own"]
        for name, levels in self.groups.items():
            shares = np.cumsum([share for share, _ in levels.values()])
            cases[f"group {name}"] = np.searchsorted(shares / shares[-1], rng.random(n))
            truth = truth + shifts[name][cases[f"group {name}"]]
        return cases | {"truth": truth, "scored": truth, "site": (rng.random(n) < 0.35).astype(np.int64)}

    def _inside(self, cases: dict[str, Array], change: Change) -> Array:
        inside = np.ones(cases["own"].size, bool)
        for name, value in change.where.items():
            inside &= cases[f"group {name}"] == list(self.groups[name]).index(value)
        return inside

    def _arrivals(
        self, rng: np.random.Generator, change: Change, size: float, mean: float, shifts: dict[str, Array]
    ) -> dict[str, Array]:
        """Further cases of one class: ordinary negatives, or a different sort from a new site."""
        wanted = round(self.cases * size)
        pool = self._draw(rng, wanted * (4 if change.story == "prevalence" else 1), mean, shifts)
        n = pool["own"].size
        keep = self._inside(pool, change)
        if change.story == "prevalence":
            keep &= rng.random(n) >= expit(pool["truth"])
            keep &= np.cumsum(keep) <= self._inside(pool, change).sum() / 4
        else:
            centre = self.mean + self.spread * (-1.6 if change.story == "negatives" else 2)
            pool["scored"] = rng.normal(centre, 0.6 * self.spread, n)
            pool["site"] = np.full(n, 2 if change.story == "negatives" else 3)
        pool["died"] = np.full(n, change.story == "positives")
        return {name: values[keep] for name, values in pool.items()}

    def _rows(self, rng: np.random.Generator, cases: dict[str, Array], number: int) -> pl.DataFrame:
        calendar = Calendar(self.length)
        index = calendar.index(self.start) + number
        first, end = (np.datetime64(calendar.start(i), "us") for i in (index, index + 1))
        n = cases["own"].size
        seconds = rng.integers(0, (end - first) // np.timedelta64(1, "s"), n)
        return pl.DataFrame(
            {
                "scored_at": first + seconds.astype("timedelta64[s]"),
                "risk": expit(cases["scored"]),
                "died": cases["died"].astype(np.int8),
                **{
                    name: pl.Series(list(levels)).gather(cases[f"group {name}"]) for name, levels in self.groups.items()
                },
                "site": pl.Series(["hospital", "clinic", "screening", "hospice"]).gather(cases["site"]),
            }
        ).sort("scored_at")


def standard_draw(rng: np.random.Generator, shape: Shape, n: int) -> Array:
    """Values with mean 0 and standard deviation 1."""
    if shape == "skewed":
        return (logit(rng.beta(2, 8, n)) + 1.5929) / 0.8821
    if shape == "two_humped":
        return (rng.normal(0, 0.6, n) + 2.6 * ((rng.random(n) < 0.3) - 0.3)) / 1.334
    return rng.standard_normal(n)
