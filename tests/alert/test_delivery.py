"""Notifications, to real HTTP and SMTP servers on loopback."""

import logging
from dataclasses import replace
from email import message_from_bytes, policy

import polars as pl
from aiosmtpd.controller import Controller
from fairdrift.pipeline.simulate.world import Change, World

from ..support import SEX, command, free_port, month
from ..webhook import HOOK, titles, webhook

WORLD = World(3000, 9, groups=SEX, changes=[Change("scores_moved", 3, 5, {"sex": "F"}, -1)])


def test_one_digest_tells_each_opening_worsening_and_resolution_once(project, port):
    # Fewer are flagged, which is no harm by itself, and outcomes then show that the calibration is far off.
    project.write(WORLD.frame()).configure(notify=HOOK, model={"outcome_horizon_days": 20, "flag_is": "adverse"})
    with webhook(port) as received:
        for day in (month(4), month(4), "2023-05-25", month(5), month(9), month(9)):
            project.run(as_of=day)
    assert titles(received) == ["1 opened", "1 worsened", "1 resolved"]
    assert "For sex = F" in received[0]["message"]


def test_a_backfill_tells_only_what_is_still_open(project, port):
    with webhook(port) as received:
        assert project.write(WORLD.frame()).configure(notify=HOOK).run(as_of=month(9))["alerts"].height == 1
    assert received == []


def test_a_receiver_that_was_down_is_told_by_the_next_run_and_its_url_appears_nowhere(project, port, caplog):
    caplog.set_level(logging.DEBUG)
    failed = project.write(WORLD.frame()).configure(notify=HOOK).attempt(as_of=month(4))
    assert failed.status == 1 and "HOOK_URL" in failed.err
    assert project.tables()["alerts"].height == 1
    with webhook(port) as received:
        project.run(as_of=month(4))
        project.run(as_of=month(4))
    assert titles(received) == ["1 opened"]
    assert "SECRET" not in failed.out + failed.err + caplog.text
    assert not [path for path in project.folder.rglob("*") if path.is_file() and b"SECRET-TOKEN" in path.read_bytes()]


def test_a_silence_mutes_delivery_until_it_expires(project, port):
    alert = project.write(WORLD.frame()).run(as_of=month(4))["alerts"]["alert_id"][0]
    command("alerts", "silence", project.config, alert, "--until", "2023-05-10")
    with webhook(port) as received:
        assert project.configure(notify=HOOK).run(as_of="2023-05-09")["alerts"]["state"][0] == "open"
        assert received == []
        project.run(as_of="2023-05-10")
    assert titles(received) == ["1 opened"]


def test_a_failed_run_is_told_whatever_the_least_severity(project, port):
    project.write(replace(WORLD, changes=[]).frame()).configure(notify=[HOOK[0] | {"min_severity": "critical"}])
    with webhook(port) as received:
        assert project.run(as_of=month(12))["alerts"]["severity"].to_list() == ["warning"]
        (project.data / "2023-02.parquet").write_bytes(b"PAR1")
        project.refusal(as_of=month(12))
    assert titles(received) == ["the run failed"] and "2023-02.parquet" in received[0]["message"]


def test_mail_arrives_with_names_as_text(project, monkeypatch):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    server = Controller(inbox := Inbox(), hostname="127.0.0.1", port=free_port())
    monkeypatch.setenv(
        "MAIL_URL", f"mailto://127.0.0.1:{server.port}?from=monitor@example.org&to=committee@example.org"
    )
    project.write(WORLD.frame().with_columns(pl.col("sex").replace({"F": "<b>F</b>"}))).configure(
        notify=[{"url_env": "MAIL_URL"}]
    )
    server.start()
    try:
        project.run(as_of=month(4))
    finally:
        server.stop()
    (mail,) = inbox
    assert "1 opened" in mail["Subject"]
    assert mail.get_content_type() == "text/plain" and "For sex = <b>F</b>" in mail.get_content()


def test_an_info_alert_fails_only_a_run_that_asks_for_it(project):
    project.write().configure(limit=[{"metric": "tpr", "min": 0.9, "attribute": "(all)", "severity": "info"}])
    assert [project.attempt("--fail-on", level).status for level in ("info", "warning")] == [3, 0]
