"""`search` against planted subgroups, with its conditions run by DuckDB."""

import json
import tomllib
from datetime import date

import duckdb
import numpy as np
import polars as pl
import pytest
from fairdrift.pipeline import evaluate, search
from fairdrift.pipeline.advise import rows as reading
from fairdrift.pipeline.stats.excess_in_subgroup import Trials, excess
from fairdrift.schemas.errors import InputError

from benchmarks.data import to_toml
from benchmarks.studies.patients import advised, patients, scored, settings_at
from benchmarks.studies.search import COLUMNS, members, overlap
from tests.support import SMALL, command, one

ROWS = patients(40_000, 0)
Z, LATE = pl.col("z"), pl.col("day") >= date(2023, 7, 1)
HIDDEN = (pl.col("site") == "O'Hare") & (pl.col("age") > 68)
PLANTED = scored(ROWS, true=Z + 1.0 * HIDDEN)


def found_in(rows, *arguments, **sections):
    return advised(search, rows, *arguments, **sections | {"columns": COLUMNS | sections.get("columns", {})}).data


def fit(rows, finding, truth=HIDDEN):
    return overlap(members(rows, finding["where"]), rows.select(truth.fill_null(False)).to_series())


def test_the_excess_is_mantel_and_haenszels():
    # One stratum in which 30 of 100 inside and 20 of 200 outside have it: O - E = 30 - 100 * 50 / 300.
    inside, happened = np.repeat([1, 1, 0, 0], [30, 70, 20, 180]), np.repeat([1.0, 0, 1, 0], [30, 70, 20, 180])
    trials = Trials(np.arange(300), happened, np.zeros(300, int), np.ones(300), np.ones(300))
    information = 100 * 200 * 50 * 250 / 300**3
    assert excess(trials, inside, trials.row).log_odds == pytest.approx((30 - 50 / 3) / information)
    twice = trials[np.tile(trials.row, 2)]
    assert excess(twice, np.tile(inside, 2), twice.row).variance >= 1 / information


def test_a_planted_subgroup_is_found_and_can_then_be_monitored(tmp_path):
    settings = settings_at(tmp_path, PLANTED, columns=COLUMNS)
    (config := tmp_path / "monitor.toml").write_text(to_toml(settings))
    (finding,) = json.loads(command("search", config, "--span", "all", "--json").out)
    assert (finding["kind"], finding["declared"]) == ("understated", False) and fit(PLANTED, finding) > 0.85
    own = PLANTED.filter(members(PLANTED, finding["where"]))
    for name, true in {"cases": own.height, "observed": own["died"].sum(), "predicted": own["risk"].sum()}.items():
        assert finding[name] == pytest.approx(true, rel=0.05) and finding[name] % 10 == 0
    assert finding["expected"] == pytest.approx(own["risk"].sum(), rel=0.1)

    conditions = tomllib.loads(command("search", config).out.strip().splitlines()[-1])
    assert not {"state", "monitoring"} & {path.name for path in tmp_path.iterdir()}
    settings["columns"] |= {"groups": ["found_1"], "inputs": []}
    metrics = evaluate(PLANTED, settings | {"conditions": conditions}, "2024-01-01")["metrics"]
    prevalence = one(metrics, metric="prevalence", subgroup="yes")
    assert (prevalence["numerator"], prevalence["denominator"]) == (own["died"].sum(), own.height)


@pytest.mark.parametrize("true", [Z, 0.6 * Z + 0.5 + 0.2 * Z**2], ids=["calibrated", "off for everyone"])
def test_nothing_is_reported_where_equal_scores_are_equal_risks(true):
    assert found_in(scored(ROWS, true=true)) == []


def test_a_gap_that_risks_explain_is_reported_on_request():
    assert {finding["kind"] for finding in found_in(scored(ROWS), "all", None, None, True)} == {"missed_often"}


def test_two_subgroups_are_ranked_by_the_people_affected():
    other = (pl.col("ward") == "surgical") & pl.col("albumin").is_null()
    rows = ROWS.with_columns(pl.when(pl.col("id") % 5 > 0).then("albumin"))
    first, second = found_in(rows := scored(rows, true=Z + 1.2 * HIDDEN - 1.5 * other))
    assert fit(rows, first) > 0.85 and (second["kind"], fit(rows, second, other)) == ("overstated", 1)


@pytest.mark.parametrize("sex", ["F", "M"])
def test_of_two_halves_the_one_that_is_off_is_named(sex):
    (finding,) = found_in(scored(ROWS, true=Z + 0.5 * (pl.col("sex") == sex)))
    assert (finding["subgroup"], finding["kind"], finding["declared"]) == (f"sex = {sex}", "understated", True)


def test_a_change_since_the_baseline():
    ward = pl.col("ward") == "surgical"
    mended = scored(ROWS, true=Z + 1.0 * (ward & ~LATE))
    (finding,) = found_in(mended, "last_3")
    assert (finding["kind"], finding["subgroup"], finding["changed"]) == ("risk_fell", "ward = surgical", True)
    assert finding["baseline_observed"] > 1.5 * finding["baseline_expected"]


def test_scores_that_lose_their_information_and_stay_calibrated():
    ward = pl.col("ward") == "critical"
    rows = scored(ROWS, model=pl.when(ward & LATE).then(-1.35).otherwise(Z))
    (finding,) = found_in(rows)
    assert finding["kind"] == "missed_more" and "ward = critical" in finding["subgroup"]


def test_the_rows_order_and_files_do_not_matter_nor_does_a_sample(tmp_path, monkeypatch):
    whole = found_in(PLANTED)
    (tmp_path / "parts").mkdir()
    for number, part in enumerate(PLANTED.reverse().iter_slices(15_000)):
        part.write_parquet(tmp_path / "parts" / f"{number}.parquet")
    assert found_in(PLANTED, source={"path": str(tmp_path / "parts")}) == whole
    monkeypatch.setattr(reading, "_MOST_ROWS", 30_000)
    assert found_in(PLANTED)[0]["cases"] == pytest.approx(whole[0]["cases"], rel=0.3)


def test_weights_undo_a_sampling_that_differs_by_site():
    is_thinned = ~pl.col("died") & (pl.col("site") == "East")
    rows = scored(ROWS).filter(~is_thinned | (pl.col("id") % 3 == 0)).with_columns(w=1 + 2 * is_thinned)
    assert found_in(rows)[0]["subgroup"] == "site = East"
    assert found_in(rows, columns={"weight": "w"}) == []


def test_unequal_loss_of_follow_up_is_no_finding():
    random = np.random.default_rng(1)
    event, lost = pl.lit(random.uniform(1, 100, ROWS.height)), pl.lit(random.uniform(1, 130, ROWS.height))
    end = pl.when(site="East").then(lost.clip(upper_bound=100)).otherwise(100)
    seen = pl.col("died") & (event <= end)
    rows = scored(ROWS, true=Z + 1.0 * HIDDEN).with_columns(died=seen, days=pl.when(seen).then(event).otherwise(end))
    (finding,) = found_in(rows, columns={"follow_up_days": "days"}, model={"outcome_horizon_days": 100})
    assert fit(rows, finding) > 0.8


def test_a_csv_with_ids_among_its_inputs_and_several_spellings(tmp_path):
    spelled = pl.when(pl.col("id") % 3 == 0).then(pl.col("site").str.to_uppercase() + " ").otherwise("site")
    rows = PLANTED.with_columns(site=spelled, name="patient " + pl.col("id").cast(pl.String))
    rows.write_csv(tmp_path / "rows.csv")
    (finding,) = found_in(rows, source={"path": str(tmp_path / "rows.csv")}, columns={"inputs": ["name", "ward"]})
    assert overlap(members(rows, finding["where"]), PLANTED.select(HIDDEN).to_series()) > 0.85


def test_what_cannot_be_searched_is_refused():
    with pytest.raises(InputError, match="nothing to search by"):
        advised(search, PLANTED.head(500), columns={"groups": []})
    with pytest.raises(InputError, match="not final"):
        advised(search, PLANTED.head(500), model={"outcome_horizon_days": 30_000})


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_conditions_take_nan_as_missing_in_duckdb_and_in_the_settings(tmp_path, kind):
    is_gone, is_high = pl.col("id") % 7 == 0, (pl.col("age") > 68) & pl.col("ventilated")
    rows = scored(ROWS, true=Z + pl.when(is_gone).then(-1.2).otherwise(1.5 * is_high))
    rows = rows.with_columns(age=pl.when(is_gone).then(float("nan")).otherwise(pl.col("age").cast(float)))
    getattr(rows, f"write_{kind}")(path := tmp_path / f"rows.{kind}")
    settings = settings_at(tmp_path, rows, columns={"groups": [], "inputs": ["age", "ventilated"]})
    settings["source"] = {"path": str(path)}
    found = {finding["subgroup"]: finding["where"] for finding in search(settings, "all").data}
    (high,) = (name for name in found if name.endswith("and ventilated = true"))
    truths = {
        "age is missing": is_gone,
        high: ~is_gone & (pl.col("age") > float(high.split()[2])) & pl.col("ventilated"),
    }
    sizes = [rows.filter(truth).height for truth in truths.values()]
    assert [duckdb.connect().sql(f"from '{path}' where {found[name]}").pl().height for name in truths] == sizes

    conditions = {"gone": found["age is missing"], "high": found[high], "plain": high.replace("true", "TRUE")}
    settings["columns"] |= {"groups": list(conditions), "inputs": []}
    read = pl.read_csv(path, infer_schema=False) if kind == "csv" else rows
    metrics = evaluate(read, settings | {"conditions": conditions}, "2024-01-01")["metrics"]
    counted = [one(metrics, metric="prevalence", attribute=name, subgroup="yes")["denominator"] for name in conditions]
    assert counted == [*sizes, sizes[1]]


def test_the_cases_whose_scores_are_right_are_not_the_finding():
    found = found_in(scored(ROWS, true=Z + 0.8 * ((pl.col("ward") == "surgical") | (pl.col("age") > 68))))
    assert {finding["kind"] for finding in found} == {"understated"}
    assert all(finding["observed"] > 1.25 * finding["predicted"] for finding in found)


@pytest.mark.parametrize("decimal", [None, ","])
def test_conditions_read_decimal_commas_and_sentences_use_the_columns_names(tmp_path, decimal):
    rows = scored(ROWS.head(15_000), true=Z + 1.5 * (pl.col("age") > 68))
    whole = (20 * pl.col("age")).cast(pl.String).str.replace(r"(\d)(\d{3})$", "${1}.${2}" if decimal else "$1 $2")
    written = rows.with_columns(months=whole + ",5")
    sections = {"columns": {"groups": [], "inputs": ["months"]}, "about": {"names": {"months": "lifetime"}}}
    settings = settings_at(tmp_path, written, source={"decimal": decimal}, **sections)
    finding = search(settings, "all").data[0]
    name, sign, cut = finding["subgroup"].split()
    size = rows.filter(20 * pl.col("age") + 0.5 > float(cut)).height
    assert (name, sign) == ("lifetime", ">") and members(written, finding["where"]).sum() == size

    settings |= {"conditions": {"found": finding["where"]}, "about": {}}
    settings["columns"] |= {"groups": ["found"], "inputs": []}
    metrics = evaluate(written, settings, "2024-01-01")["metrics"]
    assert one(metrics, metric="prevalence", subgroup="yes")["denominator"] == size


def test_a_version_that_has_left_the_source_cannot_be_searched(project):
    version = pl.when(pl.col("scored_at").dt.month() <= 4).then(pl.lit("v1")).otherwise(pl.lit("v2"))
    project.configure(columns={"version": "version"}).write(SMALL.frame().with_columns(version=version)).run()
    for path in sorted(project.data.iterdir())[:4]:
        path.unlink()
    with pytest.raises(InputError, match="no longer holds the rows of version v1"):
        search(project.config, model_version="v1")


def test_conditions_match_a_files_padded_cells_in_duckdb_and_in_the_settings(tmp_path):
    is_blank, is_east = pl.col("site") == "O'Hare", pl.col("site") == "East"
    rows = scored(ROWS.head(15_000), true=Z + 1.5 * is_blank - 1.5 * is_east)
    padded = rows.with_columns(site=pl.when(is_blank).then(pl.lit(" ")).otherwise(" " + pl.col("site")))
    padded.write_csv(path := tmp_path / "rows.csv")
    settings = settings_at(tmp_path, padded, columns={"groups": ["site"]}, source={"path": str(path)})
    found = {finding["subgroup"]: finding["where"] for finding in search(settings, "all").data}
    conditions = {"blank": found["site is missing"], "east": found["site = East"]}
    sizes = [rows.filter(truth).height for truth in (is_blank, is_east)]
    assert [duckdb.connect().sql(f"from '{path}' where {sql}").pl().height for sql in conditions.values()] == sizes
    settings["columns"]["groups"] = list(conditions)
    metrics = evaluate(padded, settings | {"conditions": conditions}, "2024-01-01")["metrics"]
    counted = [one(metrics, metric="prevalence", attribute=name, subgroup="yes")["denominator"] for name in conditions]
    assert counted == sizes
