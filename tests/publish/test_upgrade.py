"""Outputs of other releases.

The fixture was made by release 0.1.0: the settings and state of the models `first` and `second`, the database
that they share, and a dump of its export to PostgreSQL. `first` has an open alert. Paths in the state were
made relative.
"""

import json
import tarfile
from dataclasses import replace

import duckdb
import polars as pl
import psycopg
import pytest
from fairdrift.pipeline.publish import blank, output
from fairdrift.schemas.frames import from_records
from fairdrift.schemas.tables import MODEL, TABLES, Column, Table
from fairdrift.sql import View, views
from polars.testing import assert_frame_equal

from ..support import ROOT, Project, command

WARD = Column("ward", "text", "A new column with a default", default="(all)")
BEDS = Column("beds", "integer", "A new column without one")


@pytest.fixture
def released(tmp_path):
    with tarfile.open(ROOT / "tests" / "fixtures" / "output-0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Project(tmp_path)


@pytest.fixture
def grown(monkeypatch):
    """This release, with a new table, and new columns in the middle of a table and at the start of a view."""
    model, *others = TABLES["detectable"].columns
    monkeypatch.setitem(TABLES, "detectable", replace(TABLES["detectable"], columns=(model, WARD, BEDS, *others)))
    monkeypatch.setitem(TABLES, "wards", Table("A new table.", key=("model", "ward"), columns=(MODEL, WARD)))
    monkeypatch.setattr(blank, "_kept", [])
    fleet = views()["fleet"]
    monkeypatch.setitem(views(), "fleet", View(fleet.grain, f"select 7 as floors, * from ({fleet.query}) as fleet"))


def stored_tables(project):
    names = project.query("select table_name from duckdb_tables()")["table_name"]
    return {name: project.query(f'from "{name}"') for name in names}


def assert_kept(before, after, model):
    for name, rows in before.items():
        kept = after[name].filter(model=model).select(rows.columns)
        assert_frame_equal(kept, rows.filter(model=model), check_row_order=False, check_exact=True)


def test_a_run_keeps_the_rows_that_the_last_release_wrote_for_other_models(released):
    before = stored_tables(released)
    after = released.write().run()
    assert set(after["runs"]["model"]) == {"first", "second", "simulated"}
    assert_kept(before, after, "first")
    assert_kept(before, after, "second")


def test_other_models_have_no_rows_in_a_new_table_and_the_default_in_a_new_column(released, grown):
    before = stored_tables(released)
    output.publish(released.output, {"first": {"wards": from_records("wards", [{"model": "first", "ward": "A"}])}})
    after = stored_tables(released)
    assert_kept(before, after, "second")
    assert after["wards"].rows() == [("first", "A")]
    assert after["detectable"].select("ward", "beds").unique().rows() == [("(all)", None)]


def test_an_alert_is_acknowledged_before_any_new_run(released, grown):
    before = stored_tables(released)
    config = released.folder / "first.toml"
    alert_id = json.loads(command("alerts", "list", config, "--json").out)[0]["alert_id"]
    assert command("alerts", "ack", config, alert_id, "--by", "model risk").status == 0
    after = stored_tables(released)
    assert after["alerts"].filter(alert_id=alert_id)["acknowledged_by"].to_list() == ["model risk"]
    assert_kept(before, after, "second")


def test_an_export_before_any_new_run_has_this_releases_shape_and_leaves_the_database_alone(released, grown):
    before = released.database.read_bytes()
    assert command("export", released.config, "--format", "parquet").status == 0
    exported = {path.stem: pl.read_parquet(path) for path in (released.output / "export").iterdir()}
    assert exported.keys() == {*TABLES, *views()}
    assert exported["wards"].is_empty()
    assert set(exported["detectable"]["ward"]) == {"(all)"}
    assert exported["fleet"]["floors"].to_list() == [7, 7]
    assert released.database.read_bytes() == before


@pytest.mark.parametrize(
    ("addition", "named"),
    [("create table later (model text)", "table `later`"), ("alter table gaps add later text", "column `gaps.later`")],
)
def test_what_a_newer_release_added_is_refused_and_not_dropped(released, addition, named):
    with duckdb.connect(released.database) as connection:
        connection.execute(addition)
    assert named in released.write().refusal()
    exported = command("export", released.config, "--format", "csv")
    assert exported.status == 2 and named in exported.err


@pytest.fixture
def warehouse(released, postgres, monkeypatch):
    """A database that holds the last release's export, where `second` has become a model of another output."""
    with psycopg.connect(postgres, autocommit=True) as server:
        server.execute("drop database if exists upgraded")
        server.execute("create database upgraded")
    url = postgres.removesuffix("postgres") + "upgraded"
    monkeypatch.setenv("FAIRDRIFT_POSTGRES_URL", url)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute((released.folder / "postgres.sql").read_text(encoding="utf-8"))
        for name in stored_tables(released):
            connection.execute(f"update fairdrift.{name} set model = 'elsewhere' where model = 'second'")
        yield connection


def test_postgresql_gains_tables_and_columns_and_keeps_what_was_there(released, warehouse, grown):
    warehouse.execute("create view public.mine as select * from fairdrift.fleet")
    # The second export finds the columns in the order that the first one left.
    for _ in range(2):
        exported = command("export", released.config, "--format", "postgres")
        assert exported.status == 0, exported.err
    rows = stored_tables(released)["detectable"].filter(model="second").height
    others = "select ward, beds, count(*) from fairdrift.detectable where model = 'elsewhere' group by ward, beds"
    assert warehouse.execute(others).fetchall() == [("(all)", None, rows)]
    assert warehouse.execute("select * from fairdrift.wards").fetchall() == []
    assert warehouse.execute("select distinct floors from fairdrift.fleet").fetchall() == [(7,)]
    assert warehouse.execute("select count(*) from public.mine").fetchall() == [(3,)]


def test_postgresql_with_a_newer_releases_column_is_left_as_it_was(released, warehouse):
    warehouse.execute("alter table fairdrift.runs add later text")
    exported = command("export", released.config, "--format", "postgres")
    assert exported.status == 2 and "column `runs.later`" in exported.err
    assert warehouse.execute("select count(*) from fairdrift.metrics where model = 'second'").fetchall() == [(0,)]
