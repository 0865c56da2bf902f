"""The `curves` table."""

import polars as pl
import pytest

from ..support import SMALL, tables_of


@pytest.mark.parametrize("rule", [">", ">=", "<", "<="])
def test_scores_at_the_ends_of_the_range_give_each_point_of_a_curve_its_own_threshold(rule):
    row = pl.int_range(pl.len()) % 40
    frame = SMALL.frame().with_columns(risk=pl.when(row == 0).then(0.0).when(row == 1).then(1.0).otherwise("risk"))
    curve = tables_of(frame, model={"flag_when": rule})["curves"].filter(span="all", subgroup="(all)")
    for threshold, rate in curve.select("threshold", "selection_rate").rows():
        flagged = {">": pl.Series.gt, ">=": pl.Series.ge, "<": pl.Series.lt, "<=": pl.Series.le}[rule]
        assert flagged(frame["risk"], threshold).mean() == pytest.approx(rate)


@pytest.mark.parametrize("rule", [">", "<="])
def test_beside_a_decision_the_cut_off_is_a_point_of_the_curve(rule):
    frame = SMALL.frame().with_columns(declined=pl.col("risk") > 0.25)
    model = {"threshold": 0.31, "flag_when": rule, "tiers": {"high": 0.5}}
    tables = tables_of(frame, columns={"decision": "declined"}, model=model)
    point = tables["curves"].filter(span="all", subgroup="(all)", threshold=0.31).row(0, named=True)
    passes = (frame["risk"] > 0.31) == (rule == ">")
    assert point["selection_rate"] == pytest.approx(passes.mean())
    assert point["tpr"] == pytest.approx(passes.filter(frame["died"] == 1).mean())
    assert f" {passes.sum():,} " in str(tables.whatif("(all)", threshold=0.31))
