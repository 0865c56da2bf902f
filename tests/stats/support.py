"""Counts made by hand, and one simulated month of each story."""

from functools import cache

import numpy as np
import polars as pl
from fairdrift.pipeline.simulate.world import Change, World
from fairdrift.pipeline.stats.axis import Axis, Bins
from fairdrift.pipeline.stats.sample import Sample
from scipy.special import expit

from ..support import SEX, month, simulated

# Bins of equal width in log-odds.
EDGES = np.linspace(-7, 3, 51)
Z = (EDGES[1:] + EDGES[:-1]) / 2
BINS = Bins(expit(Z), Z, EDGES, expit(EDGES), np.array([31]))
AXIS = Axis(BINS, BINS, np.arange(Z.size), np.arange(Z.size), np.diff(expit(EDGES)), -1.75, 1.2)


def bell(cases, mean=-1.75, spread=1.2):
    """Cases by bin, free of sampling error."""
    density = np.exp(-0.5 * ((Z - mean) / spread) ** 2)
    return cases * density / density.sum()


def classes(cases, shift=0.0):
    """The negatives and positives expected where the true log-odds are the scored ones plus a shift."""
    risk = expit(Z + shift)
    return cases * (1 - risk), cases * risk


def sample(negatives, positives):
    hist = np.array([[negatives, positives, 0 * negatives]], float)
    flagged = hist * (Z > EDGES[31])
    return Sample(hist, flagged, hist @ expit(Z), hist @ expit(Z) ** 2)


STORIES = (
    "prevalence",
    "risk_profile",
    "negatives",
    "positives",
    "outcomes_moved",
    "scores_moved",
    "lost_input",
)
# Three baseline months, then one month of each story.
WORLD = World(20_000, 10, groups=SEX, changes=[Change(story, 3 + k, 4 + k) for k, story in enumerate(STORIES)])
WHEN = {story: month(3 + k) for k, story in enumerate(STORIES)}
FRAME = WORLD.frame().with_columns(age=pl.int_range(pl.len()) % 80)


@cache
def tables():
    return simulated(WORLD, 3, FRAME, columns={"case_mix": ["site", "age"]})
