"""What a text column is read as in `where`."""

import polars as pl
import pytest
from fairdrift.pipeline.count.binning import Binning
from fairdrift.pipeline.read.field import Reading
from fairdrift.pipeline.read.selection import Selection
from fairdrift.pipeline.state import guards
from fairdrift.schemas.config import load_settings
from fairdrift.schemas.errors import InputError
from fairdrift.schemas.sources import Source

from ..support import SMALL, confusion, counted_by_hand, settings, tables_of

TEXT = pl.DataFrame(
    {
        "row": [0, 1, 2],
        "zip": ["02134", "2134", "90210"],
        "age": ["9", "18", "100"],
        "sex": ["F", "F", "F"],
        "paid": ["1", "0", "1"],
        "adult": ["False", "TRUE", "true"],
        "seen on": ["2024-01-31", "2024/2/1", "2025-01-01"],
        "left": pl.Series([None, None, None], dtype=pl.String),
    }
)
FRAME = SMALL.frame().with_columns(pl.col("risk").round(4), age=20 + pl.int_range(pl.len()) % 70)


def rows_kept(where, frame=TEXT):
    selection = Selection(frame.lazy(), Source(path="-", where=where), "The file")
    selection.take("row", "row", "columns.id", lambda field: Reading(field.values))
    return selection.frame().collect()["row"].to_list()


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("zip = '02134'", [0]),
        ("zip = 2134", [0, 1]),
        ("zip like '0%' or age between 50 and 200", [0, 2]),
        ("zip not in ('2134', 'this and that')", [0, 2]),
        ("AGE >= 18 and sex = 'F'", [1, 2]),
        ("paid = 1", [0, 2]),
        ("paid = true", [0, 2]),
        ("not paid and age > 9", [1]),
        ("adult = 'true'", [1, 2]),
        ("\"seen on\" between '2024-02-01' and '2024-12-31'", [1]),
        ("\"seen on\" like '2024-%'", [0]),
        ('year("seen on") = 2024', [0, 1]),
        ('"left" is null or "left" > "seen on"', [0, 1, 2]),
    ],
)
def test_text_is_read_as_what_it_is_set_against(where, kept):
    assert rows_kept(where) == kept


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32, pl.String])
@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("age >= 18", [1]),
        ("not age < 18", [1]),
        ("age <> 9", [1]),
        ("age is null", [2, 3]),
        ("age is not null", [0, 1]),
    ],
)
def test_nan_is_missing(where, kept, dtype):
    ages = pl.Series([9.0, 40.0, float("nan"), None]).cast(dtype)
    assert rows_kept(where, pl.DataFrame({"row": range(4), "age": ages})) == kept


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("country is null", [0, 1, 2]),
        ("country is null or country = 'NA'", [0, 1, 2, 3]),
        ("country is null or country = 'NULL'", [0, 1]),
        ("code is null", [0]),
        ("sex is null", [0]),
    ],
)
def test_is_null_finds_the_cells_that_have_no_value_and_no_others(where, kept):
    columns = {
        "row": range(40),
        "country": [None, "NULL", " ", "NA", *["FR"] * 36],
        "code": ["NA", "V12", *["250"] * 38],
        # Nearly all of these could be read as false.
        "sex": ["#N/A", "M", *["F"] * 38],
    }
    assert rows_kept(where, pl.DataFrame(columns)) == kept


def test_only_files_that_were_read_under_a_condition_are_counted_again_when_its_meaning_changes(monkeypatch):
    sources = [{"path": "-"}, {"path": "-", "where": "age >= 18"}]
    monitors = [load_settings(settings(source=source)) for source in sources]
    before = [guards.plan_digest(monitor, Binning()) for monitor in monitors]
    monkeypatch.setattr(guards, "_READING_OF_SQL", 0)
    after = [guards.plan_digest(monitor, Binning()) for monitor in monitors]
    assert before[0] == after[0] and before[1] != after[1]


def test_a_file_without_rows_meets_any_condition():
    assert rows_kept('year("seen on") = 2024', TEXT.clear()) == []


def test_a_condition_that_is_not_true_or_false_is_refused():
    with pytest.raises(InputError, match="does not give true or false"):
        rows_kept("age + 1")


def test_a_case_is_not_eligible_by_nan():
    rows = FRAME.with_row_index("id").with_columns(loan=pl.when(pl.col("age") < 30).then(float("nan")).otherwise(1))
    sections = {
        "columns": {"id": "id", "outcome": None},
        "outcomes": {"path": "-", "label": "died", "eligible": "loan > 0"},
    }
    tables = tables_of(rows.drop("died"), outcomes_frame=rows.select("id", "died"), **sections)
    assert confusion(tables) == counted_by_hand(FRAME.filter(pl.col("age") >= 30), pl.col("risk") > 0.3)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("scored_at >= '2023-02-01'", pl.col("scored_at").dt.month() > 1),
        ("risk > 0.1", pl.col("risk") > 0.1),
        ("adult = true", pl.col("age") >= 30),
        ("age > limit_age", pl.col("age") > 9),
        ("length(age) = 2 and risk > 0.1", pl.col("risk") > 0.1),
    ],
)
def test_a_filter_reads_text_as_what_it_holds(where, kept):
    as_text = FRAME.with_columns(
        pl.col("scored_at").dt.strftime("%d/%m/%Y"),
        pl.col("risk", "age").cast(pl.String).str.replace(".", ",", literal=True),
        adult=(pl.col("age") >= 30).cast(pl.String).str.to_uppercase(),
        limit_age=pl.lit("9"),
    )
    tables = tables_of(as_text, source={"path": "-", "where": where, "date_format": "%d/%m/%Y"})
    assert confusion(tables) == counted_by_hand(FRAME.filter(kept), pl.col("risk") > 0.3)
