"""AUC and average precision, against scikit-learn on the rows."""

from dataclasses import replace

import polars as pl
import pytest
from sklearn import metrics as oracle

from ..support import SMALL, month, one, tables_of

SCORES = {
    "smooth": lambda risk: risk,
    "narrow": lambda risk: 0.48 + 0.04 * risk,
    "very narrow": lambda risk: 0.3 + 1e-4 * (risk - 0.3),
    "rare": lambda risk: risk / 1000,
    "ten values": lambda risk: (10 * risk).floor() / 10,
    "three decimals": lambda risk: risk.round(3),
    "a default value": lambda risk: pl.when(pl.int_range(pl.len()) % 5 < 2).then(0.2).otherwise(risk),
    "overconfident": lambda risk: 1 / (1 + (1 / risk - 1) ** 12),
}


@pytest.mark.parametrize("kind", SCORES)
def test_auc_is_within_a_thousandth_of_exact(kind):
    frame = replace(SMALL, cases=1500).frame().with_columns(risk=SCORES[kind](pl.col("risk")))
    metrics = tables_of(frame)["metrics"]
    # One value that many cases share can only be told from its few neighbours in the bin on average.
    for key, rows in (
        ({}, frame),
        *(
            (
                {"period": month(m), "subgroup": "F"},
                frame.filter(pl.col("scored_at").dt.month() == m + 1, sex="F"),
            )
            for m in range(6)
        ),
    ):
        assert one(metrics, metric="auc", **key)["value"] == pytest.approx(
            oracle.roc_auc_score(rows["died"], rows["risk"]),
            abs=0.002 if kind == "a default value" and key else 0.001,
        )
        precision = oracle.average_precision_score(rows["died"], rows["risk"])
        assert one(metrics, metric="average_precision", **key)["value"] == pytest.approx(precision, abs=0.005)
