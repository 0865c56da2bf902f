"""Figures estimated before the outcomes arrive."""

import polars as pl
import pytest
from fairdrift.pipeline.stats.estimates import Estimates

from ..support import month, one, simulated
from .support import AXIS, FRAME, WHEN, WORLD, bell, classes, sample, tables


@pytest.mark.parametrize(
    ("story", "assumption"), [("risk_profile", "same_calibration"), ("prevalence", "same_classes")]
)
def test_estimates_made_without_outcomes_are_right_where_their_assumption_holds(story, assumption):
    hidden = FRAME.with_columns(died=pl.when(pl.col("scored_at") < month(3)).then("died"))
    early = simulated(WORLD, 3, hidden, model={"outcome_horizon_days": 200})
    for metric in ("prevalence", "tpr", "fpr", "ppv", "auc"):
        key = {"period": WHEN[story], "metric": metric}
        estimate = one(early["estimates"], assumption=assumption, **key)
        assert estimate["value"] == pytest.approx(one(tables()["metrics"], **key)["value"], abs=0.025)
        assert estimate["value"] == one(tables()["estimates"], assumption=assumption, **key)["value"]
    drift = one(early["drift"], period=WHEN[story])
    assert (drift["status"], drift["cause"]) == ("pending", None)
    assert drift["score_drift"] == {"prevalence": "prevalence_possible", "risk_profile": "beyond_prevalence"}[story]


def test_a_mixture_of_the_baselines_classes_gives_back_its_prevalence():
    negatives, positives = classes(bell(30_000))
    now = sample(900 * negatives / negatives.sum(), 100 * positives / positives.sum())
    assert Estimates(sample(negatives, positives), now, AXIS).prevalence.value == pytest.approx([0.1])
