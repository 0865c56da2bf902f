"""The receivers hear of it when Prefect itself fails."""

import os
import socket
import subprocess

import pytest

from ..support import COMMAND, command, free_port
from ..webhook import HOOK, titles, webhook


@pytest.mark.parametrize(
    ("verb", "title"), [("run", "Prefect could not start the run"), ("serve", "scheduled runs have stopped")]
)
def test_a_server_that_cannot_be_reached_is_told_without_its_address(project, port, verb, title):
    absent = {"PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/SECRET/api", "PREFECT_CLIENT_MAX_RETRIES": "0"}
    with webhook(port) as received:
        arguments = [*COMMAND, verb, project.configure(notify=HOOK).config]
        done = subprocess.run(arguments, env=os.environ | absent, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert titles(received) == [title]
    assert "--direct" in received[0]["message"] and "SECRET" not in received[0]["message"]


def test_a_port_in_use_is_told_and_a_mistyped_schedule_is_not(project, port):
    config = project.configure(notify=HOOK).config
    with webhook(port) as received, socket.create_server(("127.0.0.1", 0)) as taken:
        options = ["--port", taken.getsockname()[1]]
        assert command("serve", config, *options, "--cron", "daily").status == 2
        assert received == []
        assert command("serve", config, *options).status == 2
    assert titles(received) == ["scheduled runs have stopped"] and "is in use" in received[0]["message"]
