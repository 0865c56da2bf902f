"""What it takes to add a kind of alert, or a data rule."""

from fairdrift.pipeline.alert import kinds
from fairdrift.pipeline.alert.feed_rules import FEED_RULES
from fairdrift.pipeline.alert.find import find_alerts
from fairdrift.pipeline.alert.record import Alert
from fairdrift.pipeline.cube.figures import measure
from fairdrift.pipeline.cube.timeline import Windows
from fairdrift.schemas.names import KINDS

from ..support import SMALL
from .worlds import cube_of

NEW_KIND = """
from fairdrift.pipeline.alert.record import Alert


def find(monitored):
    for version in monitored.versions:
        last = version.cube.timeline.starts[-1]
        yield Alert(monitored.ledger.settings.name, "quiet", "all_well", "Nothing moved.", last, last, last)
"""


def found():
    cube = cube_of(SMALL)
    figures = measure(cube, Windows(cube.timeline.spans, cube.timeline.compared_spans))
    return [(alert.kind, alert.topic) for alert in find_alerts(cube.timeline.ledger, [(cube, figures)]).alerts]


def test_a_kind_is_one_module_and_one_line(tmp_path, monkeypatch):
    (tmp_path / "quiet.py").write_text(NEW_KIND)
    monkeypatch.setattr(kinds, "__path__", [*kinds.__path__, str(tmp_path)])
    assert found() == []
    monkeypatch.setitem(KINDS, "quiet", "Nothing moved")
    assert found() == [("quiet", "all_well")]


def test_a_data_rule_is_one_function_in_a_list(monkeypatch):
    def short_history(ledger):
        first, *_, last = ledger.periods
        yield Alert(ledger.settings.name, "data", "short_history", "Under a year.", last, first, last)

    monkeypatch.setattr("fairdrift.pipeline.alert.kinds.data.FEED_RULES", [*FEED_RULES, short_history])
    assert found() == [("data", "short_history")]
