"""The flow, against a real Prefect server on loopback; with Dask and S3."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
import zipfile
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

import httpx
import polars as pl
import pytest
from fairdrift.pipeline.simulate.world import Change

from ..many_tallies import ROWS, SECTIONS, assert_figures_of_the_rows
from ..support import AS_OF, COMMAND, SMALL, Project, assert_same, free_port, tables_of

BROKEN = replace(SMALL, cases=2000, changes=[Change("scores_moved", 4, where={"sex": "F"}, size=-1)])

STAGES = ["count", "reconcile", "assemble", "measure", "explain", "alert", "tabulate", "publish", "notify"]


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if found := condition():
                return found
        time.sleep(0.2)
    raise TimeoutError


class Server:
    """Started as a user would start one: by `serve`, with none configured."""

    def __init__(self, folder):
        self.project, self.home, port = (
            Project(folder).write().configure(name="scheduled"),
            folder / "prefect",
            free_port(),
        )
        self.url = f"http://127.0.0.1:{port}/api"
        # Prefect's scheduler and its runner each wake far less often by default.
        quick = {
            "PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS": "1",
            "PREFECT_RUNNER_POLL_FREQUENCY": "1",
        }
        soon = time.gmtime(time.time() + 75)
        self.process = subprocess.Popen(
            [
                *COMMAND,
                "serve",
                self.project.config,
                "--port",
                str(port),
                "--cron",
                f"{soon.tm_min},{(soon.tm_min + 1) % 60} * * * *",
                "--timezone",
                "America/Chicago",
            ],
            env=os.environ | quick | {"PREFECT_HOME": str(self.home)},
            stdout=subprocess.DEVNULL,
        )

    def ask(self, path, **body):
        return httpx.post(f"{self.url}/{path}/filter", json=body, timeout=30).json()

    def run(self, project):
        return subprocess.run(
            [*COMMAND, "run", project.config, "--as-of", AS_OF],
            env=os.environ | {"PREFECT_API_URL": self.url},
            capture_output=True,
            text=True,
        )

    def tasks(self, name):
        return [task for task in self.ask("task_runs") if task["name"].endswith(name)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("served"))
    try:
        until(lambda: server.ask("deployments"))
        yield server
    finally:
        server.process.terminate()
        server.process.wait(60)


def test_the_flow_has_a_task_for_each_stage_an_artifact_and_events(server, project):
    project.write(BROKEN.frame().with_columns(pl.col("sex").replace({"F": "[F](x)"}))).configure(
        name="staged", output={"path": "staged"}
    )
    done = server.run(project)
    # A slow run writes its progress there, but never Prefect's log.
    assert done.returncode == 0 and not re.search("Traceback|INFO|ERROR", done.stderr)
    assert done.stdout.index("1 open alert") < done.stdout.index("Rates for") < done.stdout.index("Report:")
    stages = until(lambda: len(found := server.tasks("staged")) == len(STAGES) and found)
    assert [task["name"].split()[0] for task in sorted(stages, key=lambda task: task["start_time"])] == STAGES
    (artifact,) = [item for item in server.ask("artifacts") if "staged" in item["key"]]
    assert r"For sex = \[F\](x)" in artifact["data"]
    wanted = {
        "event": {"name": ["fairdrift.alert.opened"]},
        "resource": {"labels": {"fairdrift.model": "staged"}},
    }
    (event,) = until(lambda: server.ask("events", filter=wanted)["events"])
    assert event["resource"]["fairdrift.severity"] == "critical"


def test_a_file_that_is_still_being_written_is_tried_again(server, project):
    path = project.write().configure(name="retried").data / "2023-03.parquet"
    whole = path.read_bytes()
    path.write_bytes(whole[:500])

    def finish():
        until(lambda: any("Retry" in log["message"] for log in server.ask("logs")))
        path.write_bytes(whole)

    (writer := threading.Thread(target=finish)).start()
    assert server.run(project).returncode == 0
    writer.join()
    assert until(lambda: [task for task in server.tasks("count retried") if task["run_count"] > 1])


def test_no_id_or_rejected_value_is_written_anywhere(server, project):
    row = pl.int_range(pl.len())
    rows = SMALL.frame().with_columns(
        id=pl.format("MARKER{}", row),
        risk=pl.when(row == 5)
        .then(pl.lit("MARKER"))
        .when(row == 6)
        .then(pl.lit("987654.25"))
        .otherwise(pl.col("risk").cast(pl.String)),
    )
    labels = project.folder / "labels.csv"
    rows.select("id", "died").write_csv(labels)
    project.write(rows).configure(
        name="private", columns={"id": "id", "outcome": None}, outcomes={"path": labels.name, "label": "died"}
    )
    runs = [server.run(project)]
    rows.select("id", died="id").write_csv(labels)
    runs.append(server.run(project))
    rows.select("id", "died").write_csv(labels)
    project.configure(name="private", source={"path": "data", "where": "cast(id as int) > 0"})
    runs.append(server.run(project))
    assert [run.returncode for run in runs] == [0, 2, 2] and not any("Traceback" in run.stderr for run in runs)
    until(lambda: any("fails on some row" in log["message"] for log in server.ask("logs")))
    said = [run.stdout + run.stderr for run in runs] + [table.write_csv() for table in project.tables().values()]
    stored = [zipfile.Path(path) for path in project.state.rglob("*.zip")]
    assert stored
    said += [pl.read_parquet(tally.read_bytes()).write_csv() for counts in stored for tally in counts.iterdir()]
    files = [
        path for folder in (project.output, project.state, server.home) for path in folder.rglob("*") if path.is_file()
    ]
    assert any(path.name == "prefect.db" for path in files)
    for text in [*said, *(path.read_bytes().decode("latin-1") for path in files)]:
        assert "MARKER" not in text and "987654.25" not in text


def test_a_database_url_does_not_reach_prefect(server, project, postgres, monkeypatch):
    monkeypatch.setenv("DWH", postgres.replace("monitor@", "monitor:PASSWORD-OF-DWH@"))
    done = server.run(project.configure(name="warehouse", source={"url_env": "DWH", "table": "absent"}))
    assert done.returncode == 2
    until(lambda: any("no table or view" in log["message"] for log in server.ask("logs")))
    assert not any(b"PASSWORD-OF-DWH" in path.read_bytes() for path in server.home.rglob("*") if path.is_file())


class Cluster(NamedTuple):
    address: str
    workers: list[subprocess.Popen]
    # Made by the worker that dies.
    victim: Path


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    port, victim = free_port(), folder / "victim"
    # The first worker to be given a file dies, with the file's task in its hands.
    preload = folder / "fatal.py"
    preload.write_text(
        "import os, signal\nfrom fairdrift.pipeline.count import counter\ncount = counter.count_rows\n"
        f"def fatal(*given, count=count):\n    try:\n        os.mkdir({str(victim)!r})\n   "
        " except FileExistsError:\n        return count(*given)\n"
        "    os.kill(os.getpid(), signal.SIGKILL)\ncounter.count_rows = fatal\n"
    )
    dask, address = [sys.executable, "-m", "dask"], f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [
        [*dask, "scheduler", "--port", str(port), *local],
        *[[*dask, "worker", address, "--nthreads", "1", "--no-nanny", "--preload", preload, *local]] * 2,
    ]
    processes = [
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=folder)
        for command in commands
    ]
    yield Cluster(address, processes[1:], victim)
    for process in processes:
        process.kill()
        process.wait()


def test_dask_gives_the_same_tables_also_when_a_worker_is_killed(server, cluster, project):
    done = server.run(project.write().configure(compute={"dask": cluster.address}))
    assert done.returncode == 0, done.stderr
    assert cluster.victim.exists() and -signal.SIGKILL in [worker.poll() for worker in cluster.workers]
    assert_same(project.tables(), tables_of(SMALL.frame()))


def test_dask_counts_weights_segments_tiers_inputs_and_follow_up_as_one_process_does(server, cluster, project):
    done = server.run(project.write(ROWS).configure(compute={"dask": cluster.address}, **SECTIONS))
    assert done.returncode == 0, done.stderr
    assert_figures_of_the_rows(project.tables())


def test_a_local_dask_cluster_is_started_and_stopped(server, project, monkeypatch):
    preload = project.folder / "note.py"
    preload.write_text(f"import os\nopen(f'{project.folder}/worker-{{os.getpid()}}', 'w').close()\n")
    monkeypatch.setenv("DASK_DISTRIBUTED__WORKER__PRELOAD", repr([str(preload)]))
    done = server.run(project.write().configure(compute={"dask": "local", "workers": 1}))
    assert done.returncode == 0, done.stderr
    assert len(list(project.folder.glob("worker-*"))) == 1
    assert_same(project.tables(), tables_of(SMALL.frame()))


def test_a_scheduled_run_fires_and_the_server_stops_on_exit(server):
    (deployment,) = server.ask("deployments")
    assert (
        deployment["schedules"][0]["schedule"]["timezone"],
        deployment["global_concurrency_limit"]["limit"],
    ) == ("America/Chicago", 1)
    until(
        lambda: any(run["deployment_id"] and run["state_type"] == "COMPLETED" for run in server.ask("flow_runs")),
        180,
    )
    assert server.project.tables()["runs"]["as_of"][0] >= date(2025, 1, 1)
    server.process.terminate()
    server.process.wait(60)
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{server.url}/health")
