"""Kills, full disks, runs at once, dashboards that hold the file, and what must never be written."""

import errno
import os
import shutil
import subprocess
import sys
import time

import duckdb
import polars as pl
import pytest

from ..support import (
    AS_OF,
    COMMAND,
    SMALL,
    Project,
    assert_same,
    month,
    tables_of,
    uv_command,
)

FRAME = SMALL.frame()
# A real run that dies without warning just before its nth step of renaming, deleting, copying or syncing.
DIES = """
import os, signal, sys
from fairdrift.cli.app import main
left = int(sys.argv[1])
def step(*_):
    global left
    left -= 1
    if left == 0:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(lambda event, _: event in ("os.rename", "os.remove", "shutil.copyfile") and step())
sync = os.fsync
os.fsync = lambda descriptor: (step(), sync(descriptor))
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture
def due(project):
    """A project that has run once, with a file changed and a month added since."""
    project.write(FRAME.filter(pl.col("scored_at") < month(5))).run()
    return project.write(FRAME.filter(pl.col("scored_at") >= month(4)))


def arguments(project):
    return ["run", str(project.config), "--direct", "--as-of", AS_OF]


def assert_old_or_new_and_recovers(project):
    tables = project.tables()
    assert tables["metrics"].filter(status="ok", span="period")["period"].max() == month(3 + tables["runs"].height)
    assert (project.output / "report.html").read_text().endswith("</html>")
    for entry in project.output.glob("archive/*/2*"):
        assert len(list(entry.iterdir())) == 3
    assert_same(project.run(), tables_of(FRAME), ["metrics", "gaps", "drift"])
    assert len(list(project.output.glob("archive/*/2*"))) == 2
    assert not list(project.folder.rglob(".draft*"))
    return tables["runs"].height


def test_a_run_killed_at_any_step_leaves_the_old_output_or_the_new(due, tmp_path_factory):
    seen = []
    for step in range(1, 100, 2):
        project = Project(shutil.copytree(due.folder, tmp_path_factory.mktemp("killed") / "project"))
        status = subprocess.run(
            [sys.executable, "-c", DIES, str(step), *arguments(project)], capture_output=True
        ).returncode
        seen.append(assert_old_or_new_and_recovers(project))
        if status == 0:
            break
    assert len(seen) > 8 and set(seen[:-1]) == {1, 2}


def test_a_run_killed_while_it_writes_the_database_leaves_the_old_one(due):
    with subprocess.Popen([*COMMAND, *arguments(due)], stdout=subprocess.DEVNULL) as run:
        while run.poll() is None and not (due.output / ".draft-monitoring.duckdb").exists():
            time.sleep(0.001)
        run.kill()
    assert assert_old_or_new_and_recovers(due) == 1


@pytest.mark.parametrize("limit", [2_000, 200_000, 2_000_000])
def test_a_disk_that_fills_leaves_the_last_good_output(due, limit):
    """A limit on the size of files makes writes fail as a full disk does: in the counts, or in the output."""
    limited = (
        "import resource, sys; from fairdrift.cli.app import main; "
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({limit},) * 2); sys.exit(main())"
    )
    failed = subprocess.run([sys.executable, "-B", "-c", limited, *arguments(due)], capture_output=True, text=True)
    assert failed.returncode == 1 and "Traceback" not in failed.stderr, failed.stderr
    assert os.strerror(errno.EFBIG) in failed.stderr
    assert assert_old_or_new_and_recovers(due) == 1


def test_runs_at_once_take_turns(project):
    other = project.write().configure(name="other").config.rename(project.folder / "other.toml")
    project.configure()
    runs = [
        subprocess.Popen([*COMMAND, "run", config, "--direct", "--as-of", AS_OF], stdout=subprocess.DEVNULL)
        for config in (project.config, other, project.config)
    ]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert project.query("select model, run, rows_read from runs order by all").rows() == [
        ("other", 1, 3600),
        ("simulated", 1, 3600),
        ("simulated", 2, 0),
    ]


@pytest.mark.parametrize("read_only", [True, False])
def test_a_run_succeeds_while_a_dashboard_holds_the_database(due, read_only):
    with duckdb.connect(due.database, read_only=read_only) as dashboard:
        if not read_only:
            dashboard.execute("create table scratch as select 1")
        assert subprocess.run([*COMMAND, *arguments(due)], capture_output=True).returncode == 0
        assert dashboard.sql("select count(*) from runs").fetchall() == [(1,)]
    assert due.tables()["runs"].height == 2


def test_duckdb_1_1_opens_every_table_and_view(project):
    uv = uv_command()
    project.write().run()
    script = (
        "import duckdb, sys; c = duckdb.connect(sys.argv[1], read_only=True); print(duckdb.__version__);"
        "print(sum(len(c.sql('from ' + name).fetchall()) for name, in c.sql('show tables').fetchall()))"
    )
    old = subprocess.run(
        [
            uv,
            "run",
            "--quiet",
            "--no-project",
            "--isolated",
            "--with",
            "duckdb==1.1.3",
            "python",
            "-c",
            script,
            project.database,
        ],
        capture_output=True,
        text=True,
        cwd=project.folder,
    )
    rows = sum(project.query(f"from {name}").height for name in project.query("show tables")["name"])
    assert old.stdout.split() == ["1.1.3", str(rows)], old.stderr


def test_a_closed_pipe_does_not_hide_the_exit_status(project):
    project.write().configure(limit=[{"metric": "tpr", "min": 0.99}])
    words = ["run", project.config, "--direct", "--as-of", "2023-07-01", "--fail-on", "warning"]
    with subprocess.Popen([*COMMAND, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 3)


def test_a_run_needs_no_temporary_folder(project, monkeypatch):
    monkeypatch.setattr("fairdrift.pipeline.publish.blank._kept", [])
    monkeypatch.setattr("tempfile.tempdir", str(project.folder / "absent"))
    assert project.write().run()["metrics"].height


def test_an_interrupted_run_says_so_and_leaves_the_last_output(project, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = project.write().run()
    monkeypatch.setattr("fairdrift.pipeline.publish.output.write_report", interrupt)
    outcome = project.attempt()
    assert outcome.status == 130 and "interrupted" in outcome.err
    assert project.tables()["runs"].height == before["runs"].height == 1
