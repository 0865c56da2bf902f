"""Changes and their causes in plain words, for `explain` and for the alerts alike."""

from dataclasses import dataclass

import numpy as np

from ...schemas.metrics import METRICS
from ..cube.comparison import Comparison
from ..cube.cube import Cube
from ..cube.timeline import Window
from ..stats.causes import LOST_INPUT, VERDICTS
from ..stats.estimates import SCORE_DRIFTS
from ..stats.sample import CELLS, total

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
    **{
        f"no_{absent}": (
            f"The cause is prevalence: the {present}' scores held. "
            f"There are no {absent}, so theirs could not be checked"
        )
        for absent, present in (("negatives", "positives"), ("positives", "negatives"))
    },
    **{
        f"no_{absent}_and_scores_moved": (
            f"The cause is unclear: the {present}' scores moved, and there are no {absent} to check"
        )
        for absent, present in (("negatives", "positives"), ("positives", "negatives"))
    },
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
# A stratum is named once its share has moved this far, beyond chance.
_NOTABLE_SHARE = 0.05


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
    ends = f"{100 * before:+.1f} to {100 * after:+.1f} points" if entry.percent else f"{before:+.3g} to {after:+.3g}"
    return (
        f"the gap in {entry.label} to {reference} {'widened' if abs(after) > abs(before) else 'narrowed'} from {ends}"
    )


def account_for(cube: Cube, row: int, window: Window, final: bool) -> Account:
    """Why one slice differs from its baseline in a window, naming the stratum that moved most."""
    comparison = Comparison(cube, [window], np.array([row]))
    if final:
        cause, detail = VERDICTS[int(comparison.finding.verdict[0, 0])]
        sentence = _STORIES.get(detail) or "The cause is unclear: {} and {} fit about equally".format(
            *(_CANDIDATES[name] for name in detail.split(" or "))
        )
        if cube.unseen:
            sentence += ", among the cases whose outcome is seen"
    else:
        known = np.array(cube.timeline.baseline_final and cube.unseen is None)
        cause, detail = None, None
        sentence = _BEFORE_OUTCOMES[SCORE_DRIFTS[int(comparison.estimates.score_drift(known)[0][0, 0])]]
    return Account(cause, detail, " ".join(filter(None, [f"{sentence}.", _stratum_sentence(comparison)])))


def _stratum_sentence(comparison: Comparison) -> str:
    cube, best, sentence = comparison.cube, _NOTABLE_SHARE, ""
    own = cube.settings.columns.attributes.get(cube.slices[comparison.rows[0]].attribute, ())
    for strata in comparison.strata:
        if strata.column in own or not strata.counted[0]:
            continue
        base, now = (total(side, tuple(CELLS))[0, 0] for side in (strata.base, strata.now))
        before, after, pooled = base / base.sum(), now / now.sum(), (base + now) / (base + now).sum()
        sure = (after - before) ** 2 > 16 * pooled * (1 - pooled) * (1 / base.sum() + 1 / now.sum())
        # Of two strata that trade places, the one that grew is the news.
        size = (
            np.abs(after - before)
            * np.where(after > before, 1.01, 1)
            * sure
            * ~(cube.gate.withholds_strata(base) | cube.gate.withholds_strata(now))
        )
        if size[k := int(size.argmax())] > best:
            verb = "grew" if after[k] > before[k] else "shrank"
            best, sentence = (
                size[k],
                (
                    f"Meanwhile {strata.column} = {strata.names[k]} {verb} from "
                    f"{before[k]:.0%} to {after[k]:.0%} of cases."
                ),
            )
    return sentence
