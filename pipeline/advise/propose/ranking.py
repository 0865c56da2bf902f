"""How a score ranks the two classes of another column."""

import math
from typing import NamedTuple

import polars as pl

# A column that a score ranks this well is a cut of it, give or take overrides and changes of threshold.
_AS_GOOD_AS_A_CUT = 0.99
# Standard errors by which the outcomes settle which way a score points.
CLEAR = 3


class Ranking(NamedTuple):
    auc: float
    # How many standard errors it is above one half.
    z: float

    @property
    def is_a_cut(self) -> bool:
        return max(self.auc, 1 - self.auc) >= _AS_GOOD_AS_A_CUT


def ranking(scores: pl.Series, is_positive: pl.Series) -> Ranking:
    """Mann and Whitney's statistic. One half where a class is empty."""
    pairs = pl.DataFrame({"score": scores.fill_nan(None), "positive": is_positive.cast(pl.Boolean)}).drop_nulls()
    positives = int(pairs["positive"].sum())
    negatives = pairs.height - positives
    if not (positives and negatives):
        return Ranking(0.5, 0)
    rank_sum = float(pairs["score"].rank().filter(pairs["positive"]).sum())
    auc = (rank_sum - positives * (positives + 1) / 2) / (positives * negatives)
    standard_error = math.sqrt((pairs.height + 1) / (12 * positives * negatives))
    return Ranking(auc, (auc - 0.5) / standard_error)


def rank_correlation(one: pl.Series, other: pl.Series) -> float:
    """Spearman's, over the rows that have both."""
    pairs = pl.DataFrame({"one": one, "other": other}).fill_nan(None).drop_nulls()
    return pairs.select(pl.corr("one", "other", method="spearman")).item() or 0


def follows_from(scores: pl.Series, labels: pl.Series) -> bool:
    """Whether the labels are bands of the score: the score parts the commonest from each of the others."""
    commonest, *others = labels.drop_nulls().value_counts(sort=True).to_series().to_list() or [None]
    pairs = (labels.replace_strict({commonest: False, other: True}, default=None) for other in others)
    return bool(others) and all(ranking(scores, pair).is_a_cut for pair in pairs)
