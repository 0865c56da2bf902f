"""Nothing about 1 to 10 cases follows by subtraction across segments, their subgroups and the whole."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from ..support import month
from .attack import LIMIT, Attack, published, slices_of
from .test_subtraction import generated, rows_of, tables_for

BY_SITE = {"groups": ["b"], "segment": "a"}
MONTHS = 7


def with_third_column(seed):
    rows = generated(seed, MONTHS)
    return rows.with_columns(c=np.random.default_rng(seed).choice(["c0", "c1"], rows.height, p=[0.8, 0.2]))


def recovered(rows, tables, segment, more=None):
    figures = pl.concat([published(tables), *([] if more is None else [more])], how="diagonal")
    attack = Attack(rows, "scored_at", [name for name in "abc" if name in rows.columns], segment)
    return attack.recovered_sets(figures, slices_of(tables))


def test_the_attack_recovers_small_sets_where_each_segment_is_protected_on_its_own():
    sizes = {("a0", "b0"): 90, ("a0", "b1"): 40, ("a1", "b0"): 80, ("a1", "b1"): 3}
    rows = rows_of({(0, *cell): size for cell, size in sizes.items()})
    alone = [
        published(tables_for(own, 1, baseline=1, columns={"groups": ["b"]})).with_columns(segment=pl.lit(name))
        for name, own in (("(all)", rows), ("a0", rows.filter(a="a0")), ("a1", rows.filter(a="a1")))
    ]
    tables = tables_for(rows, 1, baseline=1, columns=BY_SITE)
    assert recovered(rows, tables, "a", pl.concat(alone)) > 0
    assert recovered(rows, tables, "a") == 0


@pytest.mark.parametrize("seed", range(200, 206))
@pytest.mark.parametrize(("group", "segment"), ["ab", "ba"])
def test_no_small_set_follows_and_the_whole_loses_nothing(seed, group, segment):
    rows = generated(seed, MONTHS)
    tables = tables_for(rows, MONTHS, columns={"groups": [group], "segment": segment})
    assert recovered(rows, tables, segment) == 0
    without = tables_for(rows, MONTHS, columns={"groups": [group]})
    assert_frame_equal(published(tables).filter(segment="(all)"), published(without), check_row_order=False)


@pytest.mark.parametrize("seed", range(210, 213))
@pytest.mark.parametrize(
    "more", [{"groups": ["b", "c"], "intersections": [["b", "c"]]}, {"groups": ["a", "b"]}], ids=str
)
def test_nor_with_an_intersection_or_the_segment_as_a_group(seed, more):
    rows = with_third_column(seed)
    assert recovered(rows, tables_for(rows, MONTHS, columns=BY_SITE | more), "a") == 0


@pytest.mark.parametrize("seed", range(220, 223))
def test_nor_where_a_groups_subgroups_each_lie_in_one_segment(seed):
    rows = generated(seed, MONTHS).with_columns(b=(pl.col("a").str.slice(1).cast(int) // 2).cast(pl.String))
    for group, segment in ("ab", "ba"):
        assert recovered(rows, tables_for(rows, MONTHS, columns={"groups": [group], "segment": segment}), segment) == 0


def strata_of(tables, column):
    """As the slices whose sizes their shares give."""
    shown = tables["strata"].drop_nulls("share").filter(stratified_by=column)
    of_everyone = pl.col("attribute") == "(all)"
    strata = shown.select(
        "segment",
        "first_period",
        "period",
        attribute=pl.when(of_everyone).then(pl.lit(column)).otherwise(pl.lit(f"{column} & ") + pl.col("attribute")),
        subgroup=pl.when(of_everyone).then("stratum").otherwise(pl.format("{} & {}", "stratum", "subgroup")),
    )
    return pl.concat([strata, strata.with_columns(first_period=month(0), period=month(2))])


@pytest.mark.parametrize("seed", range(230, 233))
@pytest.mark.parametrize("column", "ac")
@pytest.mark.parametrize("most_searched", [150, 0], ids=["searched", "too sparse to search"])
def test_nor_from_the_strata_of_another_column_or_of_the_segment_itself(seed, column, most_searched, monkeypatch):
    monkeypatch.setattr("fairdrift.pipeline.privacy.within._MOST_SEARCHED", most_searched)
    rows = with_third_column(seed)
    tables = tables_for(rows, MONTHS, columns=BY_SITE | {"case_mix": [column]})
    assert recovered(rows, tables, "a", strata_of(tables, column)) == 0


@pytest.mark.parametrize("seed", range(240, 244))
def test_the_strict_level_leaves_no_small_confusion_count_to_be_worked_out(seed):
    random = np.random.default_rng(seed)
    sizes = {
        (number, f"a{a}", f"b{b}"): random.choice([50, 300, 600], p=[0.1, 0.45, 0.45])
        for number in range(3)
        for a in range(4)
        for b in range(2)
    }
    rows = rows_of(sizes, seed)
    tables = tables_for(rows, 3, baseline=1, columns=BY_SITE, privacy={"strict": True})
    figures = published(tables, outcomes=True)
    assert figures.filter(pl.col("segment") != "(all)", attribute="b").height
    for _, cell in rows.group_by("died", pl.col("risk") > 0.3):
        assert Attack(cell, "scored_at", ["a", "b"], "a").fewest_cases_in_any_combination(figures, 3) > LIMIT
