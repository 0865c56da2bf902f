"""The cause of a change in the table of score and outcome.

The table factors as P(Y) P(g | Y) and as P(g) P(Y | g), and each story leaves one factor still. A
story's evidence is the likelihood of the score statistics when its still factors have no effect
and its moving ones have effects of ordinary size, which penalises a story for freedom it does not need.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import UNKNOWN, Array, sum_last_axis
from .components import Components, distribution_change, risk_change, side_by_side
from .ranking import binned_auc
from .sample import Sample
from .tails import chi_square_tail


@dataclass(frozen=True)
class Story:
    name: str
    cause: str
    # Which of prevalence, negatives' scores, positives' scores, all scores and risk given score move.
    moves: tuple[str, ...]
    prior: float


STORIES = (
    Story("prevalence", "prevalence", ("prevalence",), 0.17),
    Story("risk_profile", "case_mix", ("scores",), 0.18),
    Story("negatives", "case_mix", ("prevalence", "negatives"), 0.08),
    Story("positives", "case_mix", ("prevalence", "positives"), 0.04),
    Story("outcomes_moved", "calibration", ("risk",), 0.22),
    Story("scores_moved", "calibration", ("negatives", "positives"), 0.24),
    Story("several", "mixed", ("prevalence", "negatives", "positives"), 0.06),
)
LOST_INPUT = "lost_input or more_uniform_cases"
# Every pair of cause and detail that can be given.
VERDICTS = (
    ("stable", "no_change"),
    ("stable", "negligible"),
    *((story.cause, story.name) for story in STORIES),
    *(("unclear", f"{a.name} or {b.name}") for a in STORIES for b in STORIES),
    ("unclear", LOST_INPUT),
    *(("prevalence", f"no_{kind}") for kind in ("negatives", "positives")),
    *(("unclear", f"no_{kind}_and_scores_moved") for kind in ("negatives", "positives")),
)
_FIRST_STORY, _FIRST_PAIR = 2, 2 + len(STORIES)

SIGNIFICANCE = 0.01
# In standard deviations of the scores, or in log-odds.
NEGLIGIBLE = 0.05
_SURE = 0.85
# Typical sizes of a real effect, and how much smaller each further degree tends to be.
_SIZES = (0.2, 0.45, 1.0)
_SHAPE = {
    "prevalence": (1,),
    "negatives": (1, 0.5, 0.25),
    "positives": (1, 0.4, 0.2),
    "scores": (1, 0.35, 0.2),
    "risk": (1, 0.25, 0.1, 0.07),
}
# No real change follows a story exactly: each statistic of a still factor may hold this share of the
# change, as long as the effect behind it stays near negligible.
_SLACK = 0.01


@dataclass(frozen=True)
class Finding:
    # Indexes VERDICTS.
    verdict: Array
    p_value: Array


def tail(components: Components) -> Array:
    return chi_square_tail(components.chi_square, components.freedom)


def has_moved(components: Components, significance: float = SIGNIFICANCE) -> Array:
    return (tail(components) < significance) & (components.largest_effect >= NEGLIGIBLE)


def find_cause(base: Sample, now: Sample, z: Array) -> Finding:
    factors = {
        "prevalence": distribution_change(base.classes[..., :UNKNOWN], now.classes[..., :UNKNOWN], 1),
        "negatives": distribution_change(base.negatives, now.negatives),
        "positives": distribution_change(base.positives, now.positives),
        "scores": distribution_change(base.known, now.known),
        "risk": risk_change(base.positives, base.known, now.positives, now.known),
    }
    change = side_by_side(factors["prevalence"], factors["negatives"], factors["positives"])
    evidence = np.stack([_evidence(story, factors, change.chi_square) for story in STORIES], -1)
    chance = np.exp(evidence - evidence.max(-1, keepdims=True))
    same_cause = np.array([[a.cause == b.cause for b in STORIES] for a in STORIES])
    of_cause = chance @ same_cause / chance.sum(-1, keepdims=True)
    best = (of_cause + 1e-6 * chance).argmax(-1)
    rival = np.where(same_cause[best], -np.inf, evidence).argmax(-1)
    verdict = np.where(of_cause.max(-1) >= _SURE, _FIRST_STORY + best, _FIRST_PAIR + best * len(STORIES) + rival)
    verdict = np.where(_may_be_lost_input(base, now, z, factors), VERDICTS.index(("unclear", LOST_INPUT)), verdict)
    for absent, present in (("negatives", "positives"), ("positives", "negatives")):
        gone = (getattr(now, absent).sum(-1) == 0) | (getattr(base, absent).sum(-1) == 0)
        unchanged, moved = (
            VERDICTS.index(("prevalence", f"no_{absent}")),
            VERDICTS.index(("unclear", f"no_{absent}_and_scores_moved")),
        )
        # A class that goes while the scores as a whole hold was relabelled, as a broken outcome feed does.
        moved = np.where(has_moved(factors["scores"]), moved, VERDICTS.index(("calibration", "outcomes_moved")))
        verdict = np.where(gone, np.where(has_moved(factors[present], SIGNIFICANCE / 10), moved, unchanged), verdict)
    p_value = tail(change)
    # At a low prevalence the positives are too few for their effects' sizes to be known.
    sizeable = ((np.abs(change.z) > 2) & (change.z**2 >= NEGLIGIBLE**2 * change.information)).any(-1)
    return Finding(np.select([p_value >= SIGNIFICANCE, ~sizeable], [0, 1], verdict), p_value)


def _evidence(story: Story, factors: dict[str, Components], total: Array) -> Array:
    names = ("scores", "risk") if story.moves[0] in ("scores", "risk") else ("prevalence", "negatives", "positives")
    parts = side_by_side(*(factors[name] for name in names))
    shape = np.concatenate([np.array(_SHAPE[name]) * (name in story.moves) for name in names])
    squares = parts.z**2
    # Among all the scores, a real shift too small to matter is common; within a factor of outcomes, less so.
    negligible = np.concatenate(
        [np.full(len(_SHAPE[name]), NEGLIGIBLE / (1 if name == "scores" else 2)) for name in names]
    )
    still = 1 + np.minimum(_SLACK * total[..., None], parts.information * negligible**2)
    by_size = []
    # Now and then a real change bends the curve as much as it shifts it.
    for size, bend, weight in (*((size, 1, 1) for size in _SIZES), (_SIZES[1], 0.5, 0.5)):
        variance = still + parts.information * (size * shape**bend) ** 2
        by_size.append(np.log(weight) - 0.5 * (np.log(variance.prod(-1)) + (squares / variance).sum(-1)))
    return np.log(story.prior) + np.logaddexp.reduce(by_size)


def _may_be_lost_input(base: Sample, now: Sample, z: Array, factors: dict[str, Components]) -> Array:
    """The scores narrowed and AUC fell, while prevalence and the risk at each score nearly held."""

    def variance(sample: Sample) -> Array:
        n = sum_last_axis(sample.known)
        return sample.known @ z**2 / n - (sample.known @ z / n) ** 2

    scores, prevalence = factors["scores"], factors["prevalence"]
    narrowed = (variance(now) < 0.95 * variance(base)) & (scores.z[..., 1] < -2)
    held = (prevalence.chi_square < 3.3**2) | (prevalence.largest_effect < 2 * NEGLIGIBLE)
    # A narrowing that outweighs any shift is suspect even where the positives are too few to show AUC.
    worse = binned_auc(now.positives, now.negatives) < binned_auc(base.positives, base.negatives)
    spread_leads = np.abs(scores.z[..., 1]) > np.abs(scores.z[..., 0])
    calibrated = factors["risk"].chi_square < 15 + scores.chi_square / 3
    return narrowed & held & calibrated & (spread_leads | (worse & (variance(now) < 0.8 * variance(base))))
