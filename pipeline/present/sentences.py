"""Changes and their causes in plain words, for `explain` and for the alerts alike."""

from dataclasses import dataclass

import numpy as np

from ...schemas.metrics import METRICS
from ..cube.comparison import Comparison
from ..cube.cube import Cube
from ..cube.timeline import Window
from ..stats.causes import LOST_INPUT, VERDICTS
from ..stats.estimates import SCORE_DRIFTS
from .slice_change import most_moved_stratum

_STORIES = {
    "no_change": "Scores and outcomes are within chance of the baseline",
    "negligible": "Scores and outcomes differ from the baseline by too little to matter",
    "prevalence": (
        "The cause is prevalence: the share of positives changed, while the positives' and the negatives' scores held"
    ),
    "risk_profile": "The cause is case mix: the scores' profile moved, and each score still means the same risk",
    "negatives": "The cause is case mix: the negatives' scores moved and the positives' did not",
    "positives": "The cause is case mix: the positives' scores moved and the negatives' did not",
    "outcomes_moved": (
        "The cause is calibration: outcomes moved and scores did not, so a score no longer means the same risk"
    ),
    "scores_moved": "The cause is calibration: scores moved and outcomes did not, which often means a broken input",
    "several": "The cause is mixed: no single change in prevalence, case mix or calibration reproduces it",
    LOST_INPUT: "The cause is unclear: the scores narrowed while prevalence held, as they do both when "
    "an input is lost and when the cases become more alike",
    "no_negatives": (
        "The cause is prevalence: the positives' scores held. There are no negatives, so theirs could not be checked"
    ),
    "no_positives": (
        "The cause is prevalence: the negatives' scores held. There are no positives, so theirs could not be checked"
    ),
    "no_negatives_and_scores_moved": (
        "The cause is unclear: the positives' scores moved, and there are no negatives to check"
    ),
    "no_positives_and_scores_moved": (
        "The cause is unclear: the negatives' scores moved, and there are no positives to check"
    ),
}
_CANDIDATES = {
    "prevalence": "a change in prevalence",
    "risk_profile": "a shift in the cases' risk (case mix)",
    "negatives": "a different sort of negative (case mix)",
    "positives": "a different sort of positive (case mix)",
    "outcomes_moved": "a move in outcomes alone (calibration)",
    "scores_moved": "a move in scores alone (calibration)",
    "several": "several changes at once",
}
_BEFORE_OUTCOMES = {
    "stable": "The cause will be known once outcomes are final",
    "prevalence_possible": "A change in prevalence alone could account for the scores; outcomes will tell",
    "beyond_prevalence": (
        "Prevalence alone cannot account for the scores, so the cases or an input changed; outcomes will tell which"
    ),
    "moved": "The scores moved; the cause will be known once outcomes are final",
}


@dataclass(frozen=True)
class Account:
    """`cause` and `detail` are None until outcomes are final."""

    cause: str | None
    detail: str | None
    sentence: str


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def moved(metric: str, before: float, after: float) -> str:
    """Such as "FPR fell from 14.1% to 9.6%"."""
    entry = METRICS[metric]
    if entry.show(before) == entry.show(after):
        return f"{entry.label} stayed at {entry.show(after)}"
    return f"{entry.label} {'rose' if after > before else 'fell'} from {entry.show(before)} to {entry.show(after)}"


def gap_moved(metric: str, before: float, after: float, reference: str) -> str:
    """Such as "the gap in TPR to sex = M widened from -2.0 to -11.0 points"."""
    entry = METRICS[metric]
    verb = "widened" if abs(after) > abs(before) else "narrowed"
    ends = f"{100 * before:+.1f} to {100 * after:+.1f} points" if entry.percent else f"{before:+.3g} to {after:+.3g}"
    return f"the gap in {entry.label} to {reference} {verb} from {ends}"


def account_for(cube: Cube, row: int, window: Window, final: bool) -> Account:
    """Why one slice differs from its baseline in a window, naming the stratum that moved most."""
    comparison = Comparison(cube, [window], np.array([row]))
    cause = detail = None
    if final:
        cause, detail = VERDICTS[comparison.finding.verdict.item()]
        sentence = _story(detail)
        if cube.unseen:
            sentence += ", among the cases whose outcome is seen"
    else:
        classes_known = np.array(cube.timeline.baseline_final and cube.unseen is None)
        drift = comparison.estimates.score_drift(classes_known)[0]
        sentence = _BEFORE_OUTCOMES[SCORE_DRIFTS[drift.item()]]
    if stratum := most_moved_stratum(comparison):
        verb = "grew" if stratum.after > stratum.before else "shrank"
        sentence += (
            f". Meanwhile {stratum.column} = {stratum.name} {verb} "
            f"from {stratum.before:.0%} to {stratum.after:.0%} of cases"
        )
    return Account(cause, detail, f"{sentence}.")


def _story(detail: str) -> str:
    if detail in _STORIES:
        return _STORIES[detail]
    one, other = detail.split(" or ")
    return f"The cause is unclear: {_CANDIDATES[one]} and {_CANDIDATES[other]} fit about equally"
