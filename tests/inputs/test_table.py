"""The `inputs` table, against the rows."""

import json

import numpy as np
import polars as pl
import pytest
from fairdrift.schemas.errors import InputError
from sklearn.metrics import roc_auc_score

from ..support import assert_same, month, one
from .support import COLUMNS, INPUTS, LATE, NORTH, cases, changes, monitored, when

ROW = pl.int_range(pl.len())
ROWS = cases(**when(LATE & NORTH & (ROW % 2 == 0), None, "lactate"), **when(LATE, pl.col("shoe_size") + 3, "shoe_size"))
BASELINE = pl.col("scored_at") < month(3)
MAY = pl.col("scored_at").dt.month() == 5


@pytest.fixture(scope="module")
def tables():
    return monitored(ROWS)


def psi(before, after, edges):
    shares = [np.append(np.histogram(side.drop_nulls(), edges)[0], side.null_count()) + 0.5 for side in (before, after)]
    p, q = (counts / counts.sum() for counts in shares)
    return ((q - p) * np.log(q / p)).sum()


@pytest.mark.parametrize("name", ["lactate", "age", "shoe_size"])
@pytest.mark.parametrize("subgroup", ["(all)", "North"])
def test_the_figures_are_those_of_the_rows(tables, name, subgroup):
    own = ROWS.filter(NORTH | (subgroup == "(all)"))
    before, after = own.filter(BASELINE), own.filter(MAY)
    row = one(tables["inputs"], input=name, subgroup=subgroup, period=month(4))
    assert (row["baseline_mean"], row["mean"]) == pytest.approx((before[name].mean(), after[name].mean()), rel=1e-8)
    spread = before[name].std()
    assert (row["baseline_median"], row["median"]) == pytest.approx(
        (before[name].median(), after[name].median()), abs=spread / 20
    )
    assert row["missing_share"] == pytest.approx(after[name].is_null().mean())
    deciles = np.quantile(ROWS.filter(BASELINE)[name], np.arange(1, 10) / 10) + 1e-9
    assert row["psi"] == pytest.approx(psi(before[name], after[name], [-np.inf, *deciles, np.inf]), rel=0.02, abs=0.003)
    if name != "shoe_size":
        assert row["baseline_outcome_link"] == pytest.approx(roc_auc_score(before["died"], before[name]), abs=0.01)


def test_importance_is_what_the_model_makes_of_an_input_and_not_what_goes_with_it():
    rows = ROWS.with_columns(shoe_size=pl.col("age") + 10 * pl.lit(np.random.default_rng(1).normal(size=ROWS.height)))
    baseline = rows.filter(BASELINE)
    spread = (baseline["risk"] / (1 - baseline["risk"])).log().std()
    found = monitored(rows)["inputs"].filter(span="baseline", attribute="(all)")
    importance = dict(found.select("input", "importance").rows())
    assert importance["age"] == pytest.approx(0.035 * baseline["age"].std() / spread, rel=0.1)
    assert importance["ventilated"] == pytest.approx(0.5 * baseline["ventilated"].std() / spread, rel=0.1)
    assert importance["shoe_size"] < 0.03


def test_the_suspect_ranks_above_a_larger_harmless_drift(tables):
    found = tables["inputs"].filter(span="period", period=month(4))
    assert found.filter("is_suspect").select("subgroup", "input", "problem").sort("subgroup").rows() == [
        ("(all)", "lactate", "missing"),
        ("North", "lactate", "missing"),
    ]
    assert found.filter(subgroup="South").sort("psi")["input"][-1] == "shoe_size"
    (alert,) = changes(tables)
    assert (alert["subgroup"], alert["suspect_input"]) == ("North", "lactate")


def test_the_bins_shares_are_those_of_their_labels(tables):
    june = ROWS.filter(pl.col("scored_at").dt.month() == 6)
    bins = tables["input_bins"].filter(span="period", attribute="(all)").sort("position")
    assert dict(bins.filter(input="ward").select("bin", "share").rows()) == pytest.approx(
        {**dict(june["ward"].value_counts(normalize=True).rows()), "(new or rare)": 0, "(missing)": 0}
    )
    for label, share in bins.filter(input="age").select("bin", "share").rows()[1:-3]:
        low, high = map(float, label.split(" to under "))
        assert share == pytest.approx(june["age"].is_between(low, high, "left").mean())


def test_counts_booleans_and_rounded_numbers_have_true_labels_and_a_median_of_zeros_is_0():
    rng = np.random.default_rng(2)
    more = {
        "visits": rng.poisson(0.9, ROWS.height),
        "credit": rng.normal(680, 50, ROWS.height).round(),
        "weight": rng.normal(70, 5, ROWS.height).round(1),
        "paid": rng.lognormal(7, 1, ROWS.height).round(2) * (rng.random(ROWS.height) < 0.2),
    }
    rows = ROWS.with_columns(**more)
    tables = monitored(rows, columns={"groups": [], "inputs": [*more, "ventilated"]})
    bins = tables["input_bins"].filter(span="period").sort("position")
    assert bins.filter(input="visits")["bin"][:3].to_list() == ["under 1", "1", "2"]
    assert bins.filter(input="ventilated")["bin"][:2].to_list() == ["0 or false", "1 or true"]
    for name in ("credit", "weight"):
        for label, share in bins.filter(input=name).select("bin", "baseline_share").rows()[1:-3]:
            low, high = map(float, label.split(" to under "))
            assert share == pytest.approx(rows.filter(BASELINE)[name].is_between(low, high, "left").mean())
    assert set(tables["inputs"].filter(input="paid")["median"]) == {0}


def test_both_halves_of_a_swap_are_broken_and_unchanged_inputs_rank_by_importance():
    rows = cases(**when(LATE, pl.col("shoe_size"), "lactate"), **when(LATE, pl.col("lactate"), "shoe_size"))
    found = monitored(rows)["inputs"].filter(span="period", period=month(5), attribute="(all)").sort("rank")
    assert found.head(2).select("input", "problem", "drift", "is_suspect").rows() == [
        ("lactate", "swapped", "material", True),
        ("shoe_size", "swapped", "material", False),
    ]
    unchanged = monitored(cases(300))["inputs"].filter(span="baseline", attribute="(all)").sort("rank")
    assert unchanged["importance"].is_sorted(descending=True)


def test_files_of_any_kind_and_split_give_the_same_tables_month_by_month(project):
    rows = cases(600, **when(LATE, pl.col("ward").replace({"ICU": "Intensive care"}), "ward"))
    project.configure(columns=COLUMNS)
    shuffled = rows.sample(fraction=1, shuffle=True, seed=1)
    for first, stop in ((0, 2), (2, 5), (5, 6)):
        new = shuffled.filter(pl.col("scored_at").is_between(month(first), month(stop), "left"))
        for number, part in enumerate(new.iter_slices(150)):
            part.write_csv(project.data / f"{first}-{number}.csv")
        found = project.run(as_of=month(stop))
    assert_same(found, monitored(rows), ["inputs", "input_bins"])
    assert one(found["inputs"], input="ward", period=month(5))["new_categories"] == "Intensive care"
    assert found["runs"]["rows_read"][-1] == 600


def test_an_id_free_text_and_a_rare_category_are_stored_nowhere(project):
    rows = cases(600).with_columns(
        mrn=pl.format("secret-{}", ROW // 12),
        note=pl.when(ROW % 2 == 0).then(pl.lit("stable")).otherwise(pl.format("secret note {}", ROW)),
        **when(ROW % 200 == 0, pl.lit("secret ward"), "ward"),
    )
    tables = project.configure(columns={**COLUMNS, "inputs": [*INPUTS, "mrn", "note"]}).write(rows).run()
    stored = [
        path.read_bytes()
        for folder in (project.state, project.output)
        for path in folder.rglob("*.*")
        if path.is_file()
    ]
    assert not any(b"secret" in data for data in stored)
    assert "secret" not in json.dumps({name: table.cast(pl.String).rows() for name, table in tables.items()})
    assert one(tables["inputs"], input="note", period=month(5))["unknown_share"] == 0.5
    assert changes(tables) == []


def test_an_input_that_is_a_group_does_not_give_a_rare_subgroup_away():
    rows = cases(600, **when(LATE & (ROW % 200 == 0), None, "ward"))
    tables = monitored(rows, columns={"groups": ["ward"], "inputs": INPUTS})
    assert one(tables["inputs"], input="ward", period=month(4))["status"] == "too_few"
    assert one(tables["inputs"], input="ward", period=month(3))["status"] == "ok"


def test_a_column_that_vanishes_is_a_data_warning_until_it_is_back(project):
    project.configure(columns=COLUMNS).write(rows := cases(600, months=7))
    rows.filter(MAY).drop("age").write_parquet(project.data / "2023-05.parquet")
    (alert,) = project.run(as_of=month(6))["alerts"].rows(named=True)
    assert (alert["kind"], alert["severity"], alert["state"]) == ("data", "warning", "open")
    assert "lacks the input age for rows of May 2023" in alert["message"]
    assert project.run(as_of=month(7))["alerts"]["state"].to_list() == ["resolved"]


def test_columns_that_vanish_and_move_the_rates_are_one_alert_that_names_them_all(project):
    rows = cases(1000, **when(LATE, 0, "lactate"))
    project.configure(columns=COLUMNS).write(rows)
    for number in (5, 6):
        file = project.data / f"2023-0{number}.parquet"
        pl.read_parquet(file).drop("lactate", "shoe_size").write_parquet(file)
    for as_of in (month(5), month(6)):
        tables = project.run(as_of=as_of)
        (alert,) = tables["alerts"].rows(named=True)
        assert (alert["kind"], alert["severity"], alert["suspect_input"]) == ("population", "critical", "lactate")
    assert "lacks the inputs lactate, shoe_size for rows of May 2023 to June 2023" in alert["message"]
    assert tables["alert_history"].filter(event="opened").height == 1


def test_retained_periods_keep_their_inputs_when_the_baseline_moves(project):
    before = project.configure(columns=COLUMNS).write(ROWS).run()
    (project.data / "2023-01.parquet").unlink()
    project.run()
    after = project.configure(baseline=2, columns=COLUMNS).run()
    for name in ("mean", "median"):
        assert (
            one(after["inputs"], input="age", period=month(0))[name]
            == one(before["inputs"], input="age", period=month(0))[name]
        )
    assert [alert["suspect_input"] for alert in changes(after)] == ["lactate"]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["lactat"], "no column `lactat`.*Did you mean `lactate`"),
        (["risk"], "cannot be one of"),
        (list(map(str, range(201))), "limit is 200"),
    ],
)
def test_inputs_that_cannot_be_meant_are_refused(inputs, message):
    with pytest.raises(InputError, match=message):
        monitored(ROWS, columns={"inputs": inputs, "groups": []})
