"""Nothing about 1 to 10 cases follows from adding and subtracting one run's figures."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from fairdrift.pipeline import evaluate

from ..support import month, one, public_data, tables_of
from .attack import LIMIT, Attack, published, slices_of

CROSSED = {"groups": ["a", "b"], "intersections": [["a", "b"]]}


def rows_of(sizes, seed=0):
    """From the cases of each (month, a, b)."""
    random = np.random.default_rng(seed)
    keys = [(month(number), a, b) for (number, a, b), size in sizes.items() for _ in range(size)]
    frame = pl.DataFrame(keys, ["scored_at", "a", "b"], orient="row")
    risk = random.uniform(0.05, 0.95, frame.height)
    return frame.with_columns(risk=risk, died=random.random(frame.height) < risk)


def generated(seed, months=14):
    """Subgroups from a case a year to hundreds a month, some of which start late, and now and then a tiny month."""
    random = np.random.default_rng(seed)
    rates = [random.choice([40, 200]), *random.choice([0.1, 0.4, 1, 3, 6, 12, 25, 80], random.integers(1, 6))]
    starts = [0, *random.choice([0, 0, 0, 2, 7, months - 1], len(rates) - 1)]
    shares = random.dirichlet(np.full(random.integers(2, 4), 3))
    volume = random.choice([1, 0.3, 0.03], months, p=[0.85, 0.1, 0.05])
    volume[0] = 1
    sizes = {
        (number, f"a{a}", f"b{b}"): random.poisson(rate * share * volume[number])
        for a, rate in enumerate(rates)
        for b, share in enumerate(shares)
        for number in range(starts[a], months)
    }
    return rows_of(sizes, seed)


def tables_for(rows, months=14, **sections):
    return tables_of(rows, month(months), **{"columns": {"groups": ["a"]}, **sections})


def test_the_attack_recovers_small_sets_where_only_they_are_left_out():
    rows = rows_of(monthly(large=300, rare=4))
    tables = tables_for(rows, 24, privacy={"small_count": 0})
    large = tables["metrics"].filter(pl.col("denominator") > LIMIT, metric="selection_rate")
    attack = Attack(rows, "scored_at", ["a"])
    assert attack.recovered_sets(large, slices_of(tables)) > 0
    assert attack.fewest_cases_in_any_combination(large) <= LIMIT


@pytest.mark.parametrize("seed", range(25))
def test_no_combination_of_subgroups_and_spans_is_about_few_cases(seed):
    rows = generated(seed)
    figures = published(tables_for(rows))
    assert Attack(rows, "scored_at", ["a"]).fewest_cases_in_any_combination(figures) > LIMIT


@pytest.mark.parametrize("seed", [*range(25, 40), 101, 110, 120, 147, 174, 399])
def test_no_small_set_follows_from_an_intersection_and_its_margins(seed):
    rows = generated(seed)
    tables = tables_for(rows, columns=CROSSED)
    assert Attack(rows, "scored_at", ["a", "b"]).recovered_sets(published(tables), slices_of(tables)) == 0


@pytest.mark.parametrize("seed", [*range(45, 50), 105, 108, 120])
def test_a_column_that_groups_anothers_subgroups_gives_none_of_them_away(seed):
    rows = generated(seed).with_columns(b=(pl.col("a").str.slice(1).cast(int) // 2).cast(pl.String))
    figures = published(tables_for(rows, columns={"groups": ["a", "b"]}))
    assert Attack(rows, "scored_at", ["a", "b"]).fewest_cases_in_any_combination(figures) > LIMIT


@pytest.mark.parametrize("seed", range(53, 59))
def test_figures_of_outcomes_are_not_about_the_few_that_have_one(seed):
    rows = generated(seed).with_columns(died=pl.when((pl.col("a") == "a0") | (pl.col("risk") < 0.3)).then("died"))
    figures = published(tables_for(rows), outcomes=True)
    assert Attack(rows.drop_nulls("died"), "scored_at", ["a"]).fewest_cases_in_any_combination(figures) > LIMIT


@pytest.mark.parametrize("seed", range(59, 67))
@pytest.mark.parametrize("most_searched", [150, 0], ids=["searched", "too sparse to search"])
def test_no_small_stratum_follows_from_the_shares_of_the_others(seed, most_searched, monkeypatch):
    monkeypatch.setattr("fairdrift.pipeline.privacy.within._MOST_SEARCHED", most_searched)
    rows = generated(seed)
    tables = tables_for(rows, columns={"groups": ["b"], "case_mix": ["a"]})
    of_everyone = pl.col("attribute") == "(all)"
    strata = (
        tables["strata"]
        .drop_nulls("share")
        .filter(stratified_by="a")
        .select(
            "first_period",
            "period",
            "segment",
            attribute=pl.when(of_everyone).then(pl.lit("a")).otherwise(pl.lit("a & b")),
            subgroup=pl.when(of_everyone).then("stratum").otherwise(pl.format("{} & {}", "stratum", "subgroup")),
        )
    )
    in_baseline = strata.with_columns(first_period=month(0), period=month(2))
    figures = pl.concat([published(tables), strata, in_baseline], how="diagonal")
    slices = [*slices_of(tables), *(("a", stratum) for stratum in rows["a"].unique())]
    assert Attack(rows, "scored_at", ["a", "b"]).recovered_sets(figures, slices) == 0


@pytest.mark.parametrize(
    "columns",
    [
        {"groups": ["diagnosis"]},
        {"groups": ["race", "sex"], "intersections": [["race", "sex"]]},
        {"groups": ["income", "race"]},
    ],
    ids=str,
)
def test_nothing_about_few_patients_follows_from_one_hospitals_tables(columns):
    rows = pl.read_parquet(public_data("rhc"))
    settings = {
        "name": "rhc",
        "columns": {"time": "date", "score": "score", "outcome": "outcome", **columns},
        "model": {"threshold": 0.5, "outcome_horizon_days": 60},
        "periods": {"baseline": ["1989-06-01", "1990-05-31"]},
    }
    tables = evaluate(rows, settings, "1994-04-05")
    for outcomes, cases in ((False, rows), (True, rows.drop_nulls("outcome"))):
        figures = published(tables, outcomes)
        assert figures.height > 300
        assert Attack(cases, "date", columns["groups"]).recovered_sets(figures, slices_of(tables)) == 0


def monthly(**rates):
    return {(number, name, "b"): size for name, size in rates.items() for number in range(24)}


def shown(tables, subgroup, span):
    rows = tables["metrics"].filter(metric="selection_rate", subgroup=subgroup, span=span, status="ok")
    return rows["period"].to_list()


def test_a_rare_group_is_seen_by_the_quarter_or_the_year_and_only_the_next_smallest_pays():
    tables = tables_for(rows_of(monthly(large=300, middle=100, small=40, rare=4)), 24)
    quarters = [month(number) for number in range(2, 24, 3)]
    assert shown(tables, "rare", "last_3") == shown(tables, "small", "last_3") == quarters
    assert shown(tables, "rare", "period") == shown(tables, "small", "period") == []
    assert len(shown(tables, "middle", "period")) == len(shown(tables, "large", "last_3")) == 24
    rarer = tables_for(rows_of(monthly(large=300, small=40, rare=1)), 24, baseline=12)
    assert shown(rarer, "rare", "last_12") == [month(11), month(23)]
    assert shown(rarer, "rare", "baseline") and shown(rarer, "rare", "all")


def test_small_groups_that_cover_for_each_other_cost_no_large_one_a_figure():
    tables = tables_for(rows_of(monthly(large=300, small=40, one=6, other=7)), 24)
    assert len(shown(tables, "small", "period")) == len(shown(tables, "small", "last_12")) == 24


def test_a_lone_person_costs_one_other_subgroup_the_spans_that_hold_them():
    tables = tables_for(rows_of(monthly(large=300, middle=100, small=40) | {(5, "lone", "b"): 1}), 24)
    assert set(shown(tables, "small", "period")) == {month(number) for number in range(24)} - {month(5)}
    assert shown(tables, "small", "last_12")[-7:] == [month(number) for number in range(17, 24)]
    assert shown(tables, "small", "all") == [] and shown(tables, "middle", "all")


def test_the_first_cases_of_a_new_period_cost_the_last_one_nothing():
    rows = rows_of(monthly(large=300, small=40) | {(24, "large", "b"): 9, (24, "small", "b"): 2})
    tables = tables_of(rows, month(24) + timedelta(days=1), columns={"groups": ["a"]})
    assert len(shown(tables, "small", "period")) == 24
    assert one(tables["metrics"], metric="selection_rate", subgroup="large", period=date(2025, 1, 1))["value"] is None


def test_a_small_cell_between_two_covered_parts_of_an_intersection_does_not_follow():
    """Each row and column is covered, but the first two rows less the first two columns would leave the 3."""
    table = [[2, 20, 0, 0], [20, 20, 3, 0], [0, 0, 20, 20], [0, 0, 20, 2], [90, 90, 90, 90]]
    rows = rows_of({(0, f"a{a}", f"b{b}"): size for a, row in enumerate(table) for b, size in enumerate(row)})
    tables = tables_for(rows, 1, baseline=1, columns=CROSSED)
    assert Attack(rows, "scored_at", ["a", "b"]).fewest_cases_in_any_combination(published(tables)) > LIMIT
