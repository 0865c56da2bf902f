"""`recalibrate` against known risks, with its SQL run by DuckDB and PostgreSQL."""

import json
from datetime import date

import duckdb
import numpy as np
import polars as pl
import psycopg
import pytest
from fairdrift.pipeline import recalibrate
from fairdrift.pipeline.present.plain_text import text_of
from fairdrift.schemas.errors import InputError
from scipy.special import expit, logit

from benchmarks.data import to_toml
from benchmarks.studies.patients import THRESHOLD, advised, patients, scored, settings_at
from benchmarks.studies.recalibrate import BLACK, WORLDS, Z, corrected, worst_ratio
from tests.support import command

ROWS = patients(80_000, 0)
OFF = scored(ROWS, true=Z + 0.5 * BLACK)


def whom(data):
    return [term["subgroup"] for term in data["coefficients"]]


@pytest.mark.parametrize(
    ("world", "subgroups"),
    list(zip(WORLDS, [[], ["(all)"], ["(all)"], ["Black"], ["Black"], ["F", "Black"]], strict=True)),
)
def test_the_simplest_correction_mends_fresh_cases(world, subgroups):
    data = advised(recalibrate, scored(ROWS, true=WORLDS[world])).data
    assert whom(data) == subgroups
    assert worst_ratio(world, data["sql"]) == pytest.approx(1, abs=0.06)
    assert data["fitted_on"][0] == ("2023-09-01" if "September" in world else "2023-01-01")


def test_the_figures_are_those_of_the_sql_on_later_cases(tmp_path):
    (config := tmp_path / "monitor.toml").write_text(to_toml(settings_at(tmp_path, OFF)))
    data = json.loads(command("recalibrate", config, "--json").out)
    later = corrected(OFF.filter(pl.col("day") >= date.fromisoformat(data["judged_on"][0])), data["sql"])
    assert later.filter(~BLACK).select((pl.col("corrected") == pl.col("risk")).all()).item()
    own, ((term,), figures) = (
        later.filter(BLACK),
        (data["coefficients"], pl.DataFrame(data["figures"], infer_schema_length=None)),
    )
    z = logit(own["risk"].to_numpy())
    assert own["corrected"].to_numpy() == pytest.approx(expit(z + term["intercept"] + term["slope"] * z))
    tpr = later.filter("died").group_by("race").agg((pl.col("corrected") > THRESHOLD).mean())
    tpr, row = dict(tpr.rows()), figures.filter(subgroup="Black", metric="tpr").row(0, named=True)
    assert (row["after"], row["gap_after"]) == pytest.approx((tpr["Black"], tpr["Black"] - tpr["White"]), abs=1e-4)
    assert "race" not in data["without_groups"]["sql"]
    assert "can be unlawful" in command("recalibrate", config).out
    assert whom(json.loads(command("recalibrate", config, "--attribute", "(all)", "--json").out)) == ["(all)"]


def test_both_databases_give_the_same_scores(postgres):
    is_off = (pl.col("site") == "O'Hare").cast(int) - (pl.col("age") >= 75) + pl.col("ventilated")
    rows = scored(ROWS, true=Z + 0.7 * is_off).select(
        "day", "died", "site", "age", "ventilated", (100 * pl.col("risk")).alias('the "risk"')
    )
    columns = {"score": 'the "risk"', "groups": ["age", "ventilated"], "segment": "site"}
    model = {"threshold": 30, "score_range": [0, 100], "probability": True, "no_score": [99.5]}
    data = advised(recalibrate, rows, columns=columns, model=model, bands={"age": [50, 75]}).data
    assert {(term["segment"], term["subgroup"]) for term in data["coefficients"]} >= {
        ("O'Hare", "(all)"),
        ("(all)", "75 and over"),
    }

    odd = [("O'Hare", 80, True, score) for score in (None, 99.5, 0.0, 100.0, -1.0)]
    values = [*odd, *rows.drop("day", "died").head(200).rows()]
    in_duckdb = corrected(pl.DataFrame(values, rows.columns[2:], orient="row"), data["sql"])["corrected"].to_list()
    with psycopg.connect(postgres) as connection:
        connection.execute('create temp table cases (site text, age int, ventilated bool, "the ""risk""" float8)')
        connection.cursor().executemany("insert into cases values (%s, %s, %s, %s)", values)
        in_postgres = [score for (score,) in connection.execute(f"select {data['sql']} from cases")]
    assert in_postgres[0] is None and in_postgres[1:] == pytest.approx(in_duckdb[1:], rel=1e-12)
    assert (in_duckdb[0], in_duckdb[1], in_duckdb[4]) == (None, 99.5, -1)


def test_it_says_when_the_ranking_is_what_is_worse():
    is_noise = BLACK & (pl.col("day") >= date(2023, 9, 1))
    advice = advised(recalibrate, scored(ROWS, model=pl.when(is_noise).then(Z.shuffle(0)).otherwise(Z)))
    assert (
        "cannot help where the ranking is worse, since it keeps the cases' order: race = Black (AUC 0."
        in advice.summary
    )
    assert "cannot help" not in advised(recalibrate, OFF).summary


def test_one_period_is_divided_by_day():
    advice = advised(recalibrate, scored(ROWS, true=Z + 0.6), None, "2023-12")
    assert whom(advice.data) == ["(all)"] and "Fitted on 2023-12-01 to 2023-12-2" in advice.summary
    monthly = scored(ROWS, true=Z + 0.6).with_columns(pl.col("day").dt.month_start())
    assert whom(advised(recalibrate, monthly, None, "2023-12").data) == ["(all)"]


def test_weights_care_and_lost_cases_are_no_miscalibration():
    rows, random = scored(ROWS), np.random.default_rng(1)
    thinned = rows.filter(pl.col("died") | (pl.col("id") % 4 == 0)).with_columns(w=4 - 3 * pl.col("died"))
    assert whom(advised(recalibrate, thinned, columns={"weight": "w"}).data) == []

    treated = (pl.col("risk") > THRESHOLD) & ~BLACK
    cared_for = rows.with_columns(treated=treated, died=pl.col("died") & ~(treated & (pl.col("id") % 2 == 0)))
    assert whom(advised(recalibrate, cared_for, columns={"treated": "treated"}).data) == []

    event, lost = pl.lit(random.uniform(1, 100, rows.height)), pl.lit(random.uniform(1, 200, rows.height))
    end = pl.when(BLACK).then(lost.clip(upper_bound=100)).otherwise(100)
    seen = pl.col("died") & (event <= end)
    followed = rows.with_columns(died=seen, days=pl.when(seen).then(event).otherwise(end))
    sections = {"columns": {"follow_up_days": "days"}, "model": {"outcome_horizon_days": 100}}
    assert whom(advised(recalibrate, followed, **sections).data) == []


def test_a_rare_subgroup_and_its_cover_are_withheld():
    rows = OFF.with_columns(
        race=pl.when(pl.col("id") < 8).then(pl.lit("Rare")).otherwise("race"),
        day=pl.when(pl.col("id") < 8).then(date(2023, 12, 5)).otherwise("day"),
    )
    figures = pl.DataFrame(advised(recalibrate, rows).data["figures"], infer_schema_length=None)
    assert set(figures.filter(pl.col("before").is_null())["subgroup"]) == {"Rare", "Asian"}
    strict = advised(recalibrate, OFF, privacy={"strict": True}).data["figures"]
    assert {figure["metric"] for figure in strict} == {"observed_expected", "calibration_slope"}


def test_a_score_that_is_no_probability_is_refused():
    with pytest.raises(InputError, match="whatif"):
        advised(recalibrate, OFF.head(500), model={"probability": False})


@pytest.mark.parametrize(
    ("kind", "gap", "bands"),
    [("float8", float("nan"), {"age": [50, 75]}), ("text", "NA", {"age": [50, 75]}), ("float8", float("nan"), {})],
    ids=["NaN in a band", "NA in a band", "NaN as a subgroup"],
)
def test_the_sql_knows_how_a_missing_number_is_written(tmp_path, postgres, kind, gap, bands):
    is_gone, age = pl.col("id") % 7 == 0, pl.when(pl.col("age") >= 75).then(80.0).otherwise(60.0)
    rows = scored(ROWS.head(40_000), true=Z + pl.when(is_gone).then(-0.8).otherwise(0.8 * (age == 80)))
    rows = rows.with_columns(age=pl.when(is_gone).then(pl.lit(gap)).otherwise(age.cast(type(gap))))
    advice = advised(recalibrate, rows, columns={"groups": ["age"]}, bands=bands)
    cases = pl.DataFrame({"age": [gap, type(gap)(80.0)], "risk": 0.3})
    cases.write_parquet(path := tmp_path / "cases.parquet")
    select = f"select {advice.data['sql']} from"
    in_duckdb = [score for (score,) in duckdb.connect().sql(f"{select} '{path}'").fetchall()]
    assert in_duckdb == pytest.approx(expit(logit(0.3) + np.array([-0.8, 0.8])), abs=0.04)
    with psycopg.connect(postgres) as connection:
        connection.execute(f"create temp table cases (age {kind}, risk float8)")
        connection.cursor().executemany("insert into cases values (%s, %s)", cases.rows())
        assert [score for (score,) in connection.execute(f"{select} cases")] == pytest.approx(in_duckdb)
    # Without its heading, the other option would read as a further term.
    assert "The option that uses no group column" in advice.summary and "Flags are" not in advice.summary


@pytest.mark.parametrize(
    ("decimal", "scores", "incomes"),
    [
        (None, ["0,3", "30 %", "0.3"], ["1 500,5", "\N{MINUS SIGN}2,5", "NA"]),
        (",", ["0,3", "30,0%", "0.3"], ["1.500", "999,5", "NA"]),
        (".", ["0.3", "30%", "\N{FULLWIDTH DIGIT ZERO}.3"], ["1,500.5", "999.5", ""]),
    ],
)
def test_the_sql_reads_numbers_as_the_monitor_does(postgres, decimal, scores, incomes):
    def in_turn(texts, turn):
        return (turn % 3).replace_strict(dict(enumerate(texts)))

    rows = scored(ROWS.head(12_000), true=logit(0.3) + 1.0 * (pl.col("id") % 3 == 0) + 0 * Z)
    rows = rows.with_columns(risk=in_turn(scores, pl.col("id") // 3), income=in_turn(incomes, pl.col("id")))
    sections = {"columns": {"groups": ["income"]}, "bands": {"income": [1000]}, "source": {"decimal": decimal}}
    sql = advised(recalibrate, rows, **sections).data["sql"]
    cases = rows.sort("id").select("risk", "income").head(9)
    in_duckdb = corrected(cases, sql)["corrected"].to_list()
    assert in_duckdb == pytest.approx([expit(logit(0.3) + 1), 0.3, 0.3] * 3, abs=0.03)
    with psycopg.connect(postgres) as connection:
        connection.execute("create temp table cases (risk text, income text)")
        connection.cursor().executemany("insert into cases values (%s, %s)", cases.rows())
        assert [score for (score,) in connection.execute(f"select {sql} from cases")] == pytest.approx(in_duckdb)


def test_sentences_use_the_columns_names_and_the_sql_is_neither_renamed_nor_wrapped():
    sections = {"columns": {"groups": ["b", "race"]}, "conditions": {"b": "race = 'Black'"}}
    advice = advised(recalibrate, OFF.head(30_000), "b", about={"names": {"b": "black", "race": "origin"}}, **sections)
    assert "race = 'Black'" in advice.data["sql"] and "For black = yes, add" in advice.summary
    assert advice.data["sql"] in text_of(advice.passages[1], width=60).splitlines()
