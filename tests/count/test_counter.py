"""The counting machinery, against plain Python."""

from collections import Counter

import duckdb
import numpy as np
import polars as pl
import pytest
from fairdrift.pipeline.count import cells, margins
from fairdrift.pipeline.count.groups import grouped_by
from fairdrift.pipeline.read import cases
from fairdrift.pipeline.simulate.world import World
from hypothesis import given, settings
from hypothesis import strategies as st

from ..support import SEX, SMALL, assert_same, confusion, counted_by_hand, failures, one, tables_of

FRAME = SMALL.frame()
# Close together, evenly far apart, and far apart with a close pair: each is numbered in another way.
KEYS = st.sampled_from([(0, 1, 2), (-5, 90, 130), (-(2**27), 0, 2**26), (-(2**27), 7, 8), tuple(range(0, 60_000, 300))])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(KEYS, min_size=1, max_size=6), st.integers(1, 400), st.integers(0, 99))
def test_groups_add_up_as_a_plain_tally_does(choices, size, seed):
    random = np.random.default_rng(seed)
    rows = {f"key {k}": random.choice(np.array(values, np.int32), size) for k, values in enumerate(choices)}
    weights = random.integers(-(2**40), 2**40, size)
    cases, sums = Counter(), Counter()
    for weight, *key in zip(weights.tolist(), *rows.values(), strict=True):
        cases[tuple(key)] += 1
        sums[tuple(key)] += weight
    found = grouped_by(rows, rows).total({"weight": weights})
    keys = list(zip(*(found[name] for name in rows), strict=True))
    assert keys == sorted(cases)
    assert found["n"].tolist() == [cases[key] for key in keys]
    assert found["weight"].tolist() == [sums[key] for key in keys]


def test_a_first_batch_of_one_score_does_not_set_the_grid(monkeypatch):
    frame = FRAME.with_columns(risk=pl.when(pl.int_range(pl.len()) < 400).then(0.25).otherwise("risk"))
    whole = tables_of(frame)
    monkeypatch.setattr("fairdrift.pipeline.read.batches.BATCH_ROWS", 200)
    monkeypatch.setattr(cells, "_MOST_WAITING", 300)
    monkeypatch.setattr(margins, "_FEWEST_TO_SUM", 500)
    assert_same(tables_of(frame), whole)


def test_labels_among_many_other_categories_give_the_same_tables():
    crowd = pl.Series(["first", *map(str, range(99_000)), "last"], dtype=pl.Categorical)
    labels = crowd.gather([0, None, crowd.len() - 1]).gather(np.arange(FRAME.height) % 3)
    assert_same(tables_of(FRAME.with_columns(sex=labels)), tables_of(FRAME.with_columns(sex=labels.cast(pl.String))))


def test_a_file_for_each_day_gives_the_tables_of_one_frame(project):
    world = World(cases=300, periods=4, groups=SEX)
    frame, as_of = world.frame(), "2023-05-01"
    days = sorted(frame.group_by(pl.col("scored_at").dt.date().alias("day")), key=lambda pair: pair[0])
    for (day,), rows in days[:-10]:
        rows.write_parquet(project.data / f"{day}.parquet")
    project.run(as_of=as_of)
    for (day,), rows in days[-10:]:
        rows.write_parquet(project.data / f"{day}.parquet")
    tables = project.run(as_of=as_of)
    assert_same(tables, tables_of(frame, as_of), ["metrics", "gaps", "drift", "curves", "data_quality"])
    assert tables["runs"]["rows_read"][-1] == sum(rows.height for _, rows in days[-10:])


def test_a_duckdb_table_keeps_every_label_and_sets_endless_dates_aside(project):
    labels = pl.Series(["F", "f", "it's", "", None, "Ünknown"]).gather(np.arange(FRAME.height) % 6)
    frame = FRAME.with_columns(sex=labels)
    with duckdb.connect(project.folder / "scores.duckdb") as connection:
        connection.execute("create table t (scored_at date, risk double, died int, sex varchar collate nocase)")
        connection.from_arrow(frame.select("scored_at", "risk", "died", "sex").to_arrow()).insert_into("t")
        connection.execute("insert into t values ('infinity', 0.5, 1, 'F'), ('-infinity', 0.5, 1, 'F')")
    tables = project.configure(source={"path": "scores.duckdb"}).run()
    assert failures(tables, "time_placeholder") == 2
    assert_same(tables, tables_of(frame), ["metrics"])
    assert confusion(tables, subgroup="it's") == counted_by_hand(frame.filter(sex="it's"), pl.col("risk") > 0.3)


@pytest.mark.parametrize("ids", [pl.col("id"), -pl.col("id") // 900, pl.when(pl.col("id") % 3 > 0).then("id")], ids=str)
def test_ranges_of_ids_lose_no_row(ids, monkeypatch):
    frame = FRAME.with_columns(id=pl.int_range(pl.len())).with_columns(id=ids)
    labels = frame.group_by("id").agg(pl.col("died").max()).drop_nulls("id")
    sections = {
        "columns": {"id": "id", "outcome": None},
        "outcomes": {"path": "-", "label": "died"},
        "repeats": {"keep": "all"},
    }
    whole = tables_of(frame.drop("died"), outcomes_frame=labels, **sections)
    monkeypatch.setattr(cases, "ROWS_PER_PASS", 500)
    monkeypatch.setattr(cases, "_SAMPLED_PER_PASS", 20)
    assert_same(tables_of(frame.drop("died"), outcomes_frame=labels, **sections), whole)
    assert one(whole["metrics"], metric="selection_rate")["denominator"] == frame.height
