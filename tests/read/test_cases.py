"""Outcomes from another table, repeats, unseen outcomes, changing thresholds and versions."""

import shutil
from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from fairdrift.pipeline.simulate.world import World
from fairdrift.schemas.errors import InputError

from ..support import (
    ROOT,
    SEX,
    SMALL,
    assert_same,
    confusion,
    counted_by_hand,
    failures,
    month,
    one,
    simulated,
    tables_of,
)

ROW, RISK, TIME = pl.int_range(pl.len()), pl.col("risk"), pl.col("scored_at")
FRAME = SMALL.frame().with_columns(id=ROW)
BY_ID = {"id": "id", "outcome": None}
FIGURES = ["metrics", "gaps", "drift", "alerts"]


def with_events(scores, events, as_of="2024-01-01", horizon=10, keep=None, **outcomes):
    """From (id, day of January, score) and (id, day): the confusion counts and the tables."""

    def at(day):
        return day and datetime(2023, 1, 1, 12) + timedelta(days=day - 1)

    tables = tables_of(
        pl.DataFrame([(key, at(day), risk) for key, day, risk in scores], ["id", "scored_at", "risk"], orient="row"),
        as_of,
        pl.DataFrame([(key, at(day)) for key, day in events], ["id", "at"], orient="row"),
        baseline=1,
        columns=BY_ID | {"groups": []},
        model={"outcome_horizon_days": horizon},
        outcomes={"path": "-", "event_time": "at", "complete_through": date(2023, 12, 31)} | outcomes,
        repeats={"keep": keep},
        privacy={"small_count": 0},
    )
    accuracy, prevalence, flagged = (
        one(tables["metrics"], metric=m) for m in ("accuracy", "prevalence", "selection_rate")
    )
    return (accuracy["denominator"], prevalence["numerator"], flagged["numerator"]), tables


@pytest.mark.parametrize("ids", [pl.col("id"), pl.col("id").cast(pl.String), pl.col("id").cast(pl.Float64)], ids=str)
def test_labels_are_joined_in_shares_and_duplicates_never_multiply_rows(ids, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("fairdrift.pipeline.read.shares.ROWS_IN_MEMORY", 2000)
    labels = pl.concat([FRAME, FRAME.head(50), FRAME.head(7).with_columns(pl.col("id") + 10**6)]).select(ids, "died")
    tables = tables_of(
        FRAME.drop("died"), outcomes_frame=labels, columns=BY_ID, outcomes={"path": "-", "label": "died"}
    )
    assert_same(tables, tables_of(FRAME), FIGURES)
    assert (failures(tables, "outcome_duplicated"), failures(tables, "outcome_unmatched")) == (50, 7)
    assert not list(tmp_path.iterdir())


def test_ids_that_rise_from_file_to_file_are_joined_without_a_temporary_file(project, monkeypatch):
    rows = FRAME.sort("scored_at").with_columns(
        id=pl.when(pl.int_range(pl.len()) % 500 > 0).then(pl.int_range(pl.len()))
    )
    labels = rows.filter(pl.col("id") % 7 > 0).select("id", "died")
    (project.folder / "labels").mkdir()
    for number, part in enumerate(labels.iter_slices(450)):
        part.write_parquet(project.folder / "labels" / f"{number}.parquet")
    sections = {"columns": BY_ID, "outcomes": {"path": "labels", "label": "died"}}
    at_once = tables_of(rows.drop("died"), outcomes_frame=labels, **sections)
    monkeypatch.setattr("fairdrift.pipeline.read.shares.ROWS_IN_MEMORY", 3000)
    monkeypatch.setattr("fairdrift.pipeline.read.shares._Spilled", None)
    assert_same(project.write(rows.drop("died")).configure(**sections).run(), at_once, [*FIGURES, "data_quality"])


@pytest.mark.parametrize(
    ("scored", "known", "words"),
    [("A{}", "B{}", "No id"), ("0{}", "{}", "leading zeros"), ("a{}", "A{}", "another case")],
)
def test_ids_that_are_written_differently_are_refused(scored, known, words):
    scores, labels = (FRAME.with_columns(id=pl.format(form, "id")) for form in (scored, known))
    with pytest.raises(InputError, match=words):
        tables_of(scores, outcomes_frame=labels, columns=BY_ID, outcomes={"path": "-", "label": "died"})


def test_an_event_counts_only_after_the_score_and_within_the_horizon():
    scores = [(key, 10, 0.5) for key in "abcdefg"]
    events = [
        ("a", 11),
        ("a", 12),
        ("b", 20),
        ("c", 20.1),
        ("d", 9),
        ("e", 10.02),
        ("f", None),
        ("g", -44925.5),
    ]
    assert with_events(scores, events)[0] == (7, 3, 7)
    assert with_events(scores, events, min_lead_hours=1)[0] == (7, 2, 7)


def test_an_event_known_only_by_its_day_may_follow_a_score_of_that_day():
    assert with_events([("a", 10, 0.5), ("b", 10, 0.5)], [("a", 9.5), ("b", 8.5)])[0] == (2, 1, 2)


@pytest.mark.parametrize(("at_midnight", "positives"), [(1, 2), (4, 2), (5, 7)])
def test_midnight_is_a_time_like_the_others_unless_it_is_far_commoner(at_midnight, positives):
    # All are scored at noon. Two events come that evening, and the others at the midnight before.
    scores = [(str(key), 10, 0.5) for key in range(10)]
    events = [("8", 10.25), ("9", 10.25), *((str(key), 9.5) for key in range(at_midnight))]
    assert with_events(scores, events)[0][1] == positives


def test_scores_and_events_in_different_zones_are_compared_as_instants():
    scores = FRAME.with_columns(TIME.dt.replace_time_zone("UTC"))
    events = scores.filter(died=1).select("id", at=(TIME + timedelta(hours=2)).dt.convert_time_zone("America/New_York"))
    sections = {
        "columns": BY_ID,
        "model": {"outcome_horizon_days": 1},
        "outcomes": {"path": "-", "event_time": "at", "complete_through": date(2023, 8, 1)},
    }
    assert confusion(tables_of(scores, "2023-07-05", events, **sections)) == counted_by_hand(FRAME, RISK > 0.3)
    with pytest.raises(InputError, match=r"periods\.timezone"):
        tables_of(FRAME, "2023-07-05", events, **sections)


def test_no_event_is_not_negative_until_the_feed_has_passed_the_horizon():
    scores, events = [("a", 10, 0.5), ("b", 10, 0.5)], [("a", 15)]
    counts, tables = with_events(scores, events, complete_through=None)
    assert counts == (None, None, 2)
    assert "complete only through 2023-01-15" in one(tables["alerts"], topic="outcomes_stalled")["message"]


@pytest.mark.parametrize(
    ("keep", "expected"),
    [("first", (2, 1, 0)), ("last", (2, 1, 1)), ("highest", (2, 1, 2)), ("all", (7, 2, 3))],
)
def test_the_repeat_rule_picks_one_score_from_before_the_event(keep, expected):
    scores = [
        ("a", 1, 0.1),
        ("a", 2, 0.4),
        ("a", 4, 0.9),
        ("a", 5, 0.1),
        ("b", 30, 0.1),
        ("b", 31, 0.6),
        ("b", 33, 0.2),
    ]
    counts, tables = with_events(scores, [("a", 3)], keep=keep)
    assert counts == expected
    assert tables["coverage"].filter(pl.col("cases") > 0).height == (2 if keep == "all" else 1)


def test_repeated_ids_without_a_rule_are_refused():
    with pytest.raises(InputError, match=r"repeats\.keep"):
        tables_of(FRAME.with_columns(id=ROW // 2), columns={"id": "id"})


def test_a_dated_threshold_keeps_the_past_and_alarms_no_one():
    world = World(5000, 9, groups=SEX)
    frame, change = world.frame(), {"since": date(2023, 7, 15), "threshold": 0.15}
    tables = simulated(world, model={"threshold_changes": [change]})
    assert confusion(tables) == counted_by_hand(
        frame, RISK > pl.when(TIME >= change["since"]).then(0.15).otherwise(0.3)
    )
    assert [one(tables["metrics"], metric="tpr", period=month(m))["threshold"] for m in (5, 6, 7)] == [
        0.3,
        None,
        0.15,
    ]
    assert abs(one(tables["attribution"], period=month(7), metric="tpr", factor="positives")["contribution"]) < 0.04
    assert tables["alerts"].is_empty()


def test_a_recorded_decision_replaces_the_threshold():
    overridden = (RISK > 0.3) ^ (ROW % 10 == 0)
    frame = FRAME.with_columns(action=overridden.replace_strict({True: "refer", False: "none"}))
    tables = tables_of(frame, columns={"decision": "action"}, labels={"flagged": ["refer"], "unflagged": ["none"]})
    assert confusion(tables) == counted_by_hand(frame, pl.col("action") == "refer")
    assert one(tables["metrics"], metric="risk_at_threshold")["status"] == "not_applicable"


def test_versions_are_never_pooled_and_are_compared_on_cost():
    noise = FRAME.filter(TIME >= month(2)).with_columns(risk=100 * RISK.shuffle(0), version=pl.lit("V2"))
    frame = pl.concat([FRAME.with_columns(version=pl.lit("v1")), noise])
    own = {"threshold": 25, "score_range": [0, 100], "baseline": [month(2), month(3)]}
    tables = tables_of(frame, columns={"version": "version"}, versions={"v2": own})
    assert confusion(tables, version="v1") == counted_by_hand(FRAME, RISK > 0.3)
    assert confusion(tables, version="v2") == counted_by_hand(noise, RISK > 25)
    assert tables["drift"].filter(version="v2")["period"].min() == month(4)
    costs = [
        counted_by_hand(rows, flagged)
        for rows, flagged in ((noise, RISK > 25), (FRAME.filter(TIME >= month(2)), RISK > 0.3))
    ]
    expected = np.subtract(*((fp + fn * 7 / 3) / noise.height for _, fp, fn, _ in costs))
    assert one(tables["version_costs"])["difference"] == pytest.approx(expected)
    with pytest.raises(InputError, match="Did you mean `V2`"):
        tables_of(
            frame.with_columns(RISK.clip(0, 1)),
            columns={"version": "version"},
            versions={"2": {"threshold": 0.5}},
        )


def test_a_separate_baseline_lets_monitoring_start_in_the_first_month(project):
    validation = replace(SMALL, seed=5).frame().drop("scored_at")
    validation.write_parquet(project.folder / "validation.parquet")
    project.write(replace(SMALL, cases=4000, periods=1).frame().with_columns(RISK / 2))
    tables = project.configure(periods={"baseline": None}, baseline_source={"path": "validation.parquet"}).run(
        as_of=month(1)
    )
    assert confusion(tables, span="baseline") == counted_by_hand(validation, RISK > 0.3)
    assert one(tables["alerts"], kind="population")["opened_period"] == month(0)
    assert one(tables["metrics"], metric="tpr")["first_period"] == month(0)


def recipe(project, name, as_of):
    shutil.copy(ROOT / "docs" / "recipes" / f"{name}.toml", project.config)
    return project.run(as_of=as_of)


def test_the_mortality_recipe(project):
    rng, registry_end = np.random.default_rng(0), date(2024, 4, 10)
    rows = World(800, 18, groups=SEX).frame().with_columns(admission_id=ROW, age=10 + ROW % 85)
    days = np.where(rows["died"], rng.integers(0, 183, rows.height), rng.integers(185, 2000, rows.height))
    deaths = rows.select(admission="admission_id", died_on=TIME.dt.date() + pl.duration(days=pl.Series(days)))
    deaths.filter(pl.col("died_on") <= registry_end).write_csv(project.folder / "deaths.csv", date_format="%d/%m/%Y")
    rows.drop("died").write_parquet(project.folder / "admissions.parquet")
    tables = recipe(project, "mortality", "2024-07-01")
    final = rows.filter(TIME < month(9), pl.col("age") >= 18)
    assert tables["runs"]["last_final_period"][0] == month(8)
    assert confusion(tables) == counted_by_hand(final, RISK > 0.3)
    assert confusion(tables, subgroup="80 and over") == counted_by_hand(final.filter(pl.col("age") >= 80), RISK > 0.3)
    # The registry has passed February's end plus 30 days, and not March's.
    early = one(tables["early"], days=30)
    by_then = rows.filter((TIME < month(14)) & (pl.col("age") >= 18) & pl.Series(days <= 30))
    assert (early["periods_used"], early["positives"]) == (14, by_then.height)
    assert tables["alerts"].is_empty()


def test_the_sepsis_recipe(project):
    rng, scores, onsets, truth = np.random.default_rng(0), [], [], [0, 0, 0, 0]
    for encounter in range(1500):
        start, septic = datetime(2024, 1, 1, 0, 7) + timedelta(hours=encounter), rng.random() < 0.2
        values = rng.gamma(2, 1 + septic, 24) / 2
        # Onset is at the sixteenth score, when the score jumps: too late to count, as is the hour before.
        values[13:] += 50 * septic
        scores += [
            (encounter, start + timedelta(minutes=15 * k), value, "FM"[encounter % 2]) for k, value in enumerate(values)
        ]
        onsets += [(encounter, start + timedelta(hours=4))] * septic
        truth[2 * septic + (values[: 13 if septic else 24].max() >= 6)] += 1
    pl.DataFrame(scores, ["encounter_id", "scored_at", "score", "sex"], orient="row").write_parquet(
        project.folder / "scores.parquet"
    )
    pl.DataFrame([*onsets, (-1, datetime(2024, 3, 10))], ["encounter_id", "onset_at"], orient="row").write_parquet(
        project.folder / "onsets.parquet"
    )
    assert confusion(recipe(project, "sepsis", "2024-03-11")) == tuple(truth)


def test_a_version_with_no_baseline_opens_an_alert_until_it_has_one_or_retires():
    def alerts(last, **sections):
        in_use = pl.col("scored_at").dt.month().is_between(4, last)
        frame = FRAME.with_columns(release=pl.when(in_use).then(pl.lit("v2")).otherwise(pl.lit("v1")))
        tables = tables_of(frame, "2023-07-08", columns={"version": "release"}, **sections)
        return tables["alerts"].filter(topic="no_baseline")

    assert alerts(6).select("version", "state", "evidence_from").rows() == [("v2", "open", date(2023, 4, 1))]
    assert '[versions."v2"]' in alerts(6)["message"][0]
    assert alerts(4)["state"].to_list() == ["resolved"]
    assert alerts(6, versions={"v2": {"baseline": ["2023-04-01", "2023-04-30"]}}).is_empty()


def test_a_table_of_labels_is_not_taken_for_one_of_events():
    sections = {"columns": BY_ID, "outcomes": {"path": "-"}}
    with pytest.raises(InputError, match=r"100% .* `outcomes.label`"):
        tables_of(FRAME.drop("died"), outcomes_frame=FRAME.select("id"), **sections)
    deaths = tables_of(FRAME.drop("died"), outcomes_frame=FRAME.filter(died=1).select("id"), **sections)
    assert_same(deaths, tables_of(FRAME), ["metrics"])


def test_unscored_rows_outside_a_versions_own_periods_are_in_none_of_them():
    month = pl.col("scored_at").dt.month()
    early = pl.int_range(pl.len()) % 2 == 0
    frame = FRAME.with_columns(
        release=pl.when(early).then(pl.lit("v1")).otherwise(pl.lit("v2")),
        risk=pl.when(early, (month == 1) | (month > 3)).then(-1).otherwise("risk"),
    )
    coverage = tables_of(frame, columns={"version": "release"}, model={"no_score": [-1]})["coverage"]
    rates = coverage.filter(version="v1", attribute="(all)").select("period", "no_score_rate")
    assert rates.rows() == [(date(2023, 2, 1), 0), (date(2023, 3, 1), 0)]


def test_a_join_in_shares_takes_files_that_differ_in_their_columns(project, monkeypatch):
    frame = FRAME.with_columns(ward=pl.when(pl.col("scored_at") < date(2023, 6, 1)).then(pl.lit("east")))
    project.write(frame).configure(columns={"inputs": ["ward"]})
    june = project.data / "2023-06.parquet"
    pl.read_parquet(june).drop("ward").write_parquet(june)
    unjoined = project.run()
    frame.select("id", "died").write_parquet(project.folder / "labels.parquet")
    monkeypatch.setattr("fairdrift.pipeline.read.shares.ROWS_IN_MEMORY", 2000)
    project.configure(columns={**BY_ID, "inputs": ["ward"]}, outcomes={"path": "labels.parquet", "label": "died"})
    assert_same(project.run(), unjoined, [*FIGURES, "inputs"])


@pytest.mark.parametrize("ids", [ROW // 3, pl.format("stay {}", ROW // 3)], ids=["in ranges", "in a temporary file"])
def test_repeats_and_a_late_feed_of_events_give_the_same_in_shares(project, monkeypatch, ids):
    rows = FRAME.with_columns(id=ids)
    events = rows.filter(died=1).select("id", onset=TIME + pl.duration(days=1 + ROW % 9))
    # Of the last weeks' events, few have been entered.
    events = events.filter((pl.col("onset") < date(2023, 6, 5)) | (pl.col("onset") < month(6)) & (ROW % 8 == 0))
    (project.folder / "events").mkdir()
    for number, part in enumerate(events.iter_slices(200)):
        part.write_parquet(project.folder / "events" / f"{number}.parquet")
    sections = {
        "columns": BY_ID,
        "model": {"outcome_horizon_days": 10},
        "repeats": {"keep": "highest"},
        "outcomes": {"path": "events", "event_time": "onset"},
    }
    at_once = tables_of(rows.drop("died"), outcomes_frame=events, **sections)
    monkeypatch.setattr("fairdrift.pipeline.read.shares.ROWS_IN_MEMORY", 3000)
    in_shares = project.write(rows.drop("died")).configure(**sections).run()
    assert_same(in_shares, at_once, [*FIGURES, "data_quality", "coverage"])
    through = in_shares["runs"]["events_complete_through"].item()
    assert through == at_once["runs"]["events_complete_through"].item() < date(2023, 6, 12)
