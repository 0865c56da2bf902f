"""PSI and the Wasserstein distance, against the rows."""

import numpy as np
import polars as pl
import pytest
from fairdrift.pipeline.stats.effects import psi
from scipy.stats import wasserstein_distance

from ..support import month, one
from .support import FRAME, WHEN, tables


def test_effect_sizes_agree_with_the_rows():
    base = FRAME.filter(pl.col("scored_at") < month(3))
    now = FRAME.filter(pl.col("scored_at").dt.month_start().dt.date() == WHEN["scores_moved"])
    row = one(tables()["drift"], period=WHEN["scores_moved"])
    assert row["prevalence_change"] == pytest.approx(now["died"].mean() - base["died"].mean())
    assert row["observed_expected_change"] == pytest.approx(
        np.subtract(*(r["died"].sum() / r["risk"].sum() for r in (now, base)))
    )
    for suffix, kept in (("", (0, 1)), ("_positives", (1,)), ("_negatives", (0,))):
        before, after = (rows.filter(pl.col("died").is_in(kept))["risk"].to_numpy() for rows in (base, now))
        deciles = np.quantile(before, np.arange(1, 10) / 10)
        p, q = (np.bincount(np.searchsorted(deciles, scores)) / scores.size for scores in (before, after))
        assert row[f"psi{suffix}"] == pytest.approx(((q - p) * np.log(q / p)).sum(), rel=0.05)
        assert row[f"wasserstein{suffix}"] == pytest.approx(wasserstein_distance(before, after), rel=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_psi_puts_a_bin_that_lies_on_a_decile_in_the_higher_one(seed):
    random = np.random.default_rng(seed)
    base, now = random.multinomial(30, np.full(25, 0.04), (2, 50))
    for before, after, found in zip(base, now, psi(base.astype(float), now.astype(float)), strict=True):
        deciles = np.minimum((2 * before.cumsum() - before) // 6, 9)
        p, q = (np.bincount(deciles, counts, 10) for counts in (before, after))
        p, q = ((counts[p + q > 0] + 0.5) / (counts[p + q > 0] + 0.5).sum() for counts in (p, q))
        assert found == pytest.approx(((q - p) * np.log(q / p)).sum())
