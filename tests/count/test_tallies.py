"""The tallies, against counts made row by row in plain Python."""

from collections import Counter
from datetime import date

import polars as pl
import pytest
from fairdrift.pipeline.count import counter, tallies
from fairdrift.pipeline.count.counts import Counts, totals
from fairdrift.pipeline.count.validate import validate_counts, validate_rows
from fairdrift.pipeline.in_memory import count_frame
from fairdrift.pipeline.request import unlocked_request
from fairdrift.pipeline.state.store import Store
from fairdrift.pipeline.state.stored import read_counts
from fairdrift.schemas.config import load_settings
from pandera.errors import SchemaError

from ..support import SMALL, settings

ROW = pl.int_range(pl.len())
FRAME = SMALL.frame().with_columns(died=pl.when(ROW % 7 > 0).then("died"), ward=(ROW % 3).cast(pl.String))
COLUMNS = {"groups": ["sex", "ward"], "intersections": [["sex", "ward"]], "case_mix": ["site"]}


def counts_of(frame):
    return count_frame(frame, unlocked_request(load_settings(settings(columns=COLUMNS)), date(2023, 7, 1))).counts


def found(frame, *keys, of="cases"):
    return {tuple(key): total for *key, total in totals(frame, *keys, of=of)}


@pytest.mark.parametrize(("batch", "waiting"), [(500, 500), (500, 10**6), (10**6, 10**6)])
def test_each_tally_holds_what_a_plain_count_gives(batch, waiting, monkeypatch):
    monkeypatch.setattr("fairdrift.pipeline.read.batches.BATCH_ROWS", batch)
    monkeypatch.setattr(counter, "MOST_WAITING", waiting)
    scores, score_sums, strata, overlaps, days = (Counter() for _ in range(5))
    for row in FRAME.iter_rows(named=True):
        day = row["scored_at"].date()
        period, result = day.replace(day=1), (2 if row["died"] is None else row["died"], row["risk"] > 0.3)
        both = row["sex"] + tallies.PARTS + row["ward"]
        for one in (("(all)", "(all)"), ("sex", row["sex"]), ("ward", row["ward"]), ("sex & ward", both)):
            scores[period, *one, *result] += 1
            score_sums[period, *one, *result] += int(row["risk"] * 2**34)
            strata[period, *one, row["site"], *result] += 1
        overlaps[period, row["sex"], row["ward"]] += 1
        days[(day,)] += 1
    counts, keys = counts_of(FRAME), ("period", "attribute", "subgroup")
    for size in ("cases", "weight", "squared_weight"):
        assert found(counts[tallies.SCORES], *keys, "outcome", "flagged", of=size) == scores
    assert found(counts[tallies.SCORES], *keys, "outcome", "flagged", of="score_sum") == score_sums
    assert found(counts[tallies.STRATA], *keys, "stratum", "outcome", "flagged") == strata
    of_pair = counts[tallies.OVERLAPS].filter(attribute="sex", other_attribute="ward")
    assert found(of_pair, "period", "subgroup", "other_subgroup") == overlaps
    assert found(counts[tallies.DAYS], "day", of="rows") == days


def test_a_tally_that_is_declared_and_listed_is_counted_and_stored(project):
    by_outcome = tallies.Tally("outcomes", "cases", {"period": pl.Date, "outcome": pl.Int8}, {"cases": pl.Int64})
    tallies.TALLIES.append(by_outcome)
    try:
        project.write().run()
    finally:
        tallies.TALLIES.remove(by_outcome)
    store = Store(load_settings(project.config))
    stored = pl.concat(read_counts(store, file)[by_outcome] for file in store.load().files)
    assert found(stored, "outcome") == Counter(SMALL.frame().select("died").rows())


@pytest.mark.parametrize(
    "fault", [{"cases": pl.lit(-1, pl.Int64)}, {"subgroup": pl.lit(None, pl.Categorical)}, {"bin": 0.5}]
)
def test_counts_that_break_their_schema_are_refused(fault):
    counts = counts_of(FRAME)
    validate_counts(counts)
    with pytest.raises(SchemaError):
        validate_counts(Counts({"scores": counts[tallies.SCORES].with_columns(**fault)}))


def test_each_failed_check_names_its_rows():
    rows = pl.DataFrame(
        {
            "day": [date(2023, 1, 1), None, date(1900, 1, 1), date(2023, 1, 1)],
            "score": [0.5, 2, None, 0.5],
            "outcome": pl.Series([0, 1, None, 0], dtype=pl.Int8),
        }
    )
    scoring = load_settings(settings()).scoring()
    broken = {column.name: column.arg_true().to_list() for column in validate_rows(rows, scoring)}
    assert broken == {"time_missing": [1], "score_out_of_range": [1], "time_placeholder": [2], "score_missing": [2]}
    assert validate_rows(rows[[0, 3]], scoring).is_empty()
