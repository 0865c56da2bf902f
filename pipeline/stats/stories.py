"""The stories that can explain a change in the table of score and outcome, and the evidence for each.

The table factors as P(Y) P(g | Y) and as P(g) P(Y | g), and each story leaves one factor still. A
story's evidence is the likelihood of the score statistics when its still factors have no effect
and its moving ones have effects of ordinary size, which penalises a story for freedom it does not need.

The priors and the constants were chosen by trial, on normal log-odds with a spread of 1.2 and on a year of
flight delays. `benchmarks/studies/causes.py` measures them on other shapes too.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import UNKNOWN, Array
from .components import Components, distribution_change, risk_change, side_by_side
from .sample import Sample

# The factors of P(Y) P(g | Y), and those of P(g) P(Y | g).
BY_CLASS = ("prevalence", "negatives", "positives")
BY_RISK = ("scores", "risk")
Factors = dict[str, Components]


@dataclass(frozen=True)
class Story:
    name: str
    cause: str
    # The factors that move, all of one factoring. Its others are still.
    moves: tuple[str, ...]
    prior: float

    @property
    def factoring(self) -> tuple[str, ...]:
        return BY_RISK if self.moves[0] in BY_RISK else BY_CLASS


STORIES = (
    Story("prevalence", "prevalence", ("prevalence",), 0.17),
    Story("risk_profile", "case_mix", ("scores",), 0.18),
    Story("negatives", "case_mix", ("prevalence", "negatives"), 0.08),
    Story("positives", "case_mix", ("prevalence", "positives"), 0.04),
    Story("outcomes_moved", "calibration", ("risk",), 0.22),
    Story("scores_moved", "calibration", ("negatives", "positives"), 0.24),
    Story("several", "mixed", ("prevalence", "negatives", "positives"), 0.06),
)

# An effect too small to matter, in standard deviations of the scores or in log-odds.
NEGLIGIBLE = 0.05
# No real change follows a story exactly: each statistic of a still factor may hold this share of the
# change's chi-square, as long as the effect behind it stays within the factor's `_STILL_EFFECT`.
_SLACK = 0.01
# Among all the scores, a real shift too small to matter is common; within a factor of outcomes, less so.
_STILL_EFFECT = dict.fromkeys((*BY_CLASS, "risk"), NEGLIGIBLE / 2) | {"scores": NEGLIGIBLE}
# For a factor that moves: the size of each degree's effect, relative to the first's.
_RELATIVE_SIZES = {
    "prevalence": (1,),
    "negatives": (1, 0.5, 0.25),
    "positives": (1, 0.4, 0.2),
    "scores": (1, 0.35, 0.2),
    "risk": (1, 0.25, 0.1, 0.07),
}


@dataclass(frozen=True)
class _Effect:
    """One kind of real effect: its standard deviation, and its weight among the kinds."""

    size: float
    weight: float = 1
    # The power to which the relative sizes are raised. Under 1, the higher degrees fade more slowly.
    fading: float = 1


_ORDINARY_EFFECTS = (
    _Effect(0.2),
    _Effect(0.45),
    _Effect(1.0),
    # Now and then a real change bends the curve as much as it shifts it.
    _Effect(0.45, weight=0.5, fading=0.5),
)


def factor_changes(base: Sample, now: Sample) -> Factors:
    """The score statistics of each factor's change, among the cases with an outcome."""
    return {
        "prevalence": distribution_change(base.classes[..., :UNKNOWN], now.classes[..., :UNKNOWN], degree=1),
        "negatives": distribution_change(base.negatives, now.negatives),
        "positives": distribution_change(base.positives, now.positives),
        "scores": distribution_change(base.known, now.known),
        "risk": risk_change(base.positives, base.known, now.positives, now.known),
    }


def log_evidence(story: Story, factors: Factors, chi_square: Array) -> Array:
    """log(prior * likelihood), up to a constant that all stories share. `chi_square` is the whole change's.

    A statistic with information I, behind which lies a normal effect of standard deviation s, is normal with
    mean 0 and variance 1 + I s^2. The likelihood is their product, summed over the ordinary effects.
    """
    statistics = side_by_side(*(factors[name] for name in story.factoring))
    squares = statistics.z**2
    # By statistic.
    relative_size = []
    still_effect = []
    for name in story.factoring:
        for size in _RELATIVE_SIZES[name]:
            relative_size.append(size if name in story.moves else 0.0)
            still_effect.append(_STILL_EFFECT[name])

    slack = np.minimum(_SLACK * chi_square[..., None], statistics.information * np.array(still_effect) ** 2)
    variance_if_still = 1 + slack
    by_effect = []
    for effect in _ORDINARY_EFFECTS:
        deviation = effect.size * np.array(relative_size) ** effect.fading
        variance = variance_if_still + statistics.information * deviation**2
        log_likelihood = -0.5 * (np.log(variance.prod(-1)) + (squares / variance).sum(-1))
        by_effect.append(np.log(effect.weight) + log_likelihood)
    return np.log(story.prior) + np.logaddexp.reduce(by_effect)
