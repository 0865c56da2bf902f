"""Folders, globs, partitions and file names mean the same locally and on S3."""

import gzip
import json

import polars as pl
import pytest
from fairdrift.pipeline.read.files import list_files
from fairdrift.schemas.errors import InputError
from fairdrift.schemas.sources import Source

from ..support import SMALL, assert_same, command, tables_of
from .reading import refusal_of
from .stores import LEAVES_SOCKETS

pytestmark = LEAVES_SOCKETS


def row(number, **others):
    return pl.DataFrame({"n": number, "other": "x", **others})


def test_a_path_takes_the_files_that_it_names(store):
    names = ["a1.parquet", "a[1].parquet", "old/b.parquet", "old/deep/c.parquet", "[x] y/d%20#?.parquet"]
    for number, name in enumerate([*names, "june.parquet/part-0.parquet", "old/000000_0", "_temporary/e.parquet"]):
        store.put(f"t/{name}", row(number))
    store.put("t2/a.parquet", row(99))
    for name in ("t/", "t/old/", "t/june.parquet/", "t/_SUCCESS", "t/old_$folder$"):
        store.put(name, b"")
    for name in ("README", "notes.txt", "load.sql", "a1.parquet.tmp", "~$book.xlsx"):
        store.put(f"t/{name}", b"Scores, by month.\nAsk the team.\n")
    for path, numbers in {
        "t": range(7),
        "t/": range(7),
        "t/*.parquet": [0, 1, 5],
        "t/*": [0, 1, 5],
        "t/*/*.parquet": [2, 4, 5],
        "t/**/*.parquet": range(6),
        "t/old/**": [2, 3, 6],
        "t/a[1].parquet": [1],
        "t/a[0-9].parquet": [0],
        "t/[x] y/*.parquet": [4],
        "t/june.parquet": [5],
        "t/old/000000_0": [6],
        "t?/*.parquet": [99],
    }.items():
        assert sorted(store.rows(path)["n"]) == list(numbers), path


@pytest.mark.parametrize("ending", ["parquet", "csv", "jsonl"])
def test_partitions_are_text_as_it_was_spelt_and_yield_to_the_files_own_column(store, ending):
    spellings = {"001": "001", "1.10": "1.10", "a%2Fb%20c+d": "a/b c+d", "__HIVE_DEFAULT_PARTITION__": None}
    top = "owner=me/t/year=2024"
    for number, folder in enumerate(spellings):
        store.put(f"{top}/site={folder}/0.{ending}", row(number))
    store.put(f"{top}/SITE=folder/0.{ending}", row(4, site="own"))
    rows = store.rows("owner=me/t", ["n", "site", "year"]).sort("n")
    assert rows["site"].to_list() == [*spellings.values(), "own"]
    assert "owner" not in rows.columns and set(rows["year"]) == {"2024"}
    for path in ("site=001", f"site=001/0.{ending}", "site=0*", f"site=0*/*.{ending}"):
        assert store.rows(f"{top}/{path}").drop("n", "other").rows(named=True) == [{"year": "2024", "site": "001"}]


def test_a_common_ending_is_data_where_all_the_data_has_it(store):
    store.put("t/part-0.json", b'{"n": 0, "site": "a"}\n{"n": 1, "site": "a"}\n')
    store.put("t/part-1.json", b'{"n": 2, "site": "a"}\n')
    store.put("t/part-2.json", b"")
    assert store.rows("t", ["n"]).height == store.rows("t/*.json", ["n"]).height == 3
    store.put("u/a.parquet", row(0))
    store.put("u/manifest.json", b'{\n "rows": 1,\n "files": 1,\n "day": 1,\n "by": "job"\n}\n')
    assert store.rows("u").height == 1


def test_a_file_that_may_hold_data_is_never_passed_over(store):
    table = b"n|site\n1|a\n2|b\n3|c\n"
    strays = {"b.avro": b"Obj\x01\x00", "b.orc": b"ORC\x00", "b.dat": table, "000_0": table, "b.duckdb": b"x"}
    for number, (name, content) in enumerate({**strays, "a.parquet.bak": row(0)}.items()):
        store.put(f"{number}/a.parquet", row(1))
        store.put(f"{number}/{name}", content)
        with pytest.raises(InputError, match=f"{name} may hold data"):
            store.rows(str(number))
        assert store.rows(f"{number}/*.parquet").height == 1


@pytest.mark.parametrize(
    ("name", "log"), [("Iceberg", "metadata/v1.metadata.json"), ("Hudi", ".hoodie/hoodie.properties")]
)
def test_other_table_formats_are_refused_by_name(store, name, log):
    store.put("lake/t/data/a.parquet", row(0))
    store.put(f"lake/t/{log}", b"{}")
    for path in ("lake", "lake/t", "lake/t/data", "lake/*/data/*.parquet", "lake/t/data/a.parquet"):
        with pytest.raises(InputError, match=name):
            store.rows(path)


def test_a_hidden_file_or_a_log_stops_the_run_only_if_it_has_the_columns_of_the_data(store):
    rows = pl.concat([row(number) for number in range(3)])
    lookalikes = {
        "_b.parquet": rows,
        ".b.csv": rows,
        "_b.json": rows.write_json().encode(),
        "b.log": rows.write_csv().encode(),
        "c.log": b'INFO {"n": 1, "other": "x"}\n' * 3,
        "b.xml": b"<row>\n<n>1</n>\n<other>x</other>\n</row>\n" * 3,
        "b.json": json.dumps({"data": rows.to_dicts()}, indent=1).encode(),
    }
    for number, (name, content) in enumerate(lookalikes.items()):
        store.put(f"{number}/a.parquet", row(9))
        store.put(f"{number}/{name}", content)
        with pytest.raises(InputError, match=f"{name} has the columns"):
            store.rows(str(number))
    assert store.rows("0/_*.parquet").height == 3
    for name in ("a.parquet", "_metadata", ".a.parquet.Xy12", "_tmp_a.parquet", "._a.parquet", "_old/a.parquet"):
        store.put(f"t/{name}", rows)
    store.put("t/_manifest.csv", b"file,n\na.parquet,3\n")
    store.put("t/_schema.json", b'{"n": "int", "other": "text"}')
    store.put("t/job.log", b"10:00:00,123 wrote n=3\n" * 5)
    assert store.rows("t").height == 3


def test_skipped_folders_are_noted_if_they_hold_data_and_are_no_writers_own(store):
    ours = ["_other/a.parquet", "2024/_north/site=1/000000_0"]
    writers = ["_temporary/0/a.parquet", "_tmp.x/a.parquet", ".ipynb_checkpoints/a.parquet", "__MACOSX/a.parquet"]
    for name in ("a.parquet", *ours, *writers):
        store.put(f"t/{name}", row(0))
    store.put("t/_notes/README.md", b"Ask the team.")
    for path, skipped in {"t": ["2024/_north", "_other"], "t/**/*.parquet": ["_other"], "t/*.parquet": []}.items():
        (file,) = list_files(Source(path=f"{store.root}/{path}"))
        assert list(file.skipped_folders) == [f"{store.root}/t/{name}" for name in skipped]


@pytest.mark.usefixtures("blank_reports")
def test_the_commands_name_a_skipped_folder(project):
    (project.write().data / "_other").mkdir()
    (project.data / "2023-06.parquet").rename(project.data / "_other" / "june.parquet")
    options = ("--threshold", 0.3, "--horizon-days", 0, "--no-inputs", "--output", project.folder / "new.toml")
    for outcome in (project.attempt(), command("check", project.config), command("init", project.data, *options)):
        assert f"Not read, since the name starts with `_`: {project.data / '_other'}." in outcome.out


def test_the_empty_parts_that_spark_writes_hold_no_rows(store):
    store.put("t/part-0.csv", b"")
    store.put("t/part-1.csv.gz", gzip.compress(b""))
    store.put("t/part-2.csv", row(2))
    assert store.rows("t")["n"].to_list() == ["2"]


def test_only_what_a_spark_stream_has_committed_is_read(store):
    for number in range(4):
        store.put(f"t/day=1/part-{number}.parquet", row(number))
    for batch, numbers in {"8": [0], "9.compact": [0, 1], "10": [3], ".11.tmp": [2]}.items():
        lines = [json.dumps({"path": f"hdfs://x/t/day=1/part-{number}.parquet"}) for number in numbers]
        store.put(f"t/_spark_metadata/{batch}", "\n".join(["v1", *lines]).encode())
    for path in ("t", "t/day=1", "t/*/*.parquet"):
        assert store.rows(path)["n"].to_list() == [0, 1, 3]


def test_what_databricks_has_replaced_or_not_committed_is_not_read(store):
    names = [f"part-0-tid-{number}-a.parquet" for number in range(3)]
    for number, name in enumerate(names):
        store.put(f"t/{name}", row(number))
        store.put(f"t/_started_{number}", b"")
    store.put("t/_committed_0", json.dumps({"added": names[:1], "removed": []}).encode())
    store.put("t/_committed_1", json.dumps({"added": names[1:2], "removed": names[:1]}).encode())
    assert store.rows("t")["n"].to_list() == [1]


def test_a_transactional_hive_table_is_read_only_while_it_has_nothing_but_inserts(store):
    store.put("t/delta_0000001_0000001_0000/000000_0", row(1))
    store.put("t/delta_0000002_0000002_0000/000000_0", row(2))
    assert store.rows("t").height == 2
    store.put("t/base_0000003/000000_0", row(3))
    with pytest.raises(InputError, match="transactional Hive"):
        store.rows("t")


@pytest.mark.parametrize(
    ("name", "content", "encoding", "words"),
    [
        ("a.csv", gzip.compress(b"n,other\n1,x\n", mtime=0), "utf-8", "holds gzip data"),
        ("a.csv", "n,other\n1,x\n".encode("utf-16-le"), "utf-16", "Add `-le`"),
        ("a.xls", b"<table>\n<tr><td>n</td></tr></table>", "utf-8", "text or a web page"),
        ("a.json", b'{"n": {"0": 1}, "other": {"0": "x"}}', "utf-8", "wraps its rows or its columns"),
        ("a.json", b'{"data": [{"n": 1, "other": "x"}]}', "utf-8", "wraps its rows or its columns"),
    ],
    ids=["gzip", "no BOM", "web page", "columns", "rows"],
)
def test_a_file_that_is_not_what_it_seems_is_refused_for_what_it_is(tmp_path, name, content, encoding, words):
    (tmp_path / name).write_bytes(content)
    assert words in refusal_of(tmp_path / name, ["n", "other"], encoding=encoding)


def test_outcomes_of_another_kind_may_lie_among_the_scores(project):
    rows = SMALL.frame().with_row_index("id")
    project.write(rows.drop("died"))
    rows.select("id", "died").write_csv(project.data / "labels.csv")
    project.configure(columns={"id": "id", "outcome": None}, outcomes={"path": "data/labels.csv", "label": "died"})
    assert_same(project.run(), tables_of(SMALL.frame()), ["metrics"])
