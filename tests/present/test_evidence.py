"""The view that each kind of alert leads to."""

import numpy as np
import polars as pl
import pytest
from fairdrift.pipeline.present.report.evidence import Evidence
from fairdrift.pipeline.present.sentences import moved
from fairdrift.pipeline.present.summary import summarise
from fairdrift.pipeline.simulate.events import as_known_on, with_event_times
from fairdrift.pipeline.simulate.world import Change, World
from fairdrift.schemas.names import MAIN

from ..support import SEX, month, tables_of


def views(tables):
    summary = summarise(tables, "simulated")
    return [(alert, Evidence(summary, tables).view(alert)) for alert in summary.alerts]


def test_a_limit_leads_to_its_tier_or_its_input():
    rows = World(2000, 6, groups=SEX).frame().with_columns(x=pl.col("risk") + pl.col("scored_at").dt.month() / 10)
    limits = [{"metric": "fpr", "max": 0.01, "tier": "low"}, {"metric": "psi", "input": "x", "max": 0.1}]
    tables = tables_of(rows, columns={"inputs": ["x"]}, model={"tiers": {"low": 0.1}}, limit=limits)
    found = {alert["topic"].split()[0]: view for alert, view in views(tables) if alert["kind"] == "limit"}
    assert found["fpr"].items() >= {"metric": "fpr", "tier": "low", "period": str(month(5))}.items()
    assert found["psi"].items() >= {"input": "x", "at": "inputs"}.items()


def test_an_early_read_leads_to_its_age():
    world = World(4000, 9, groups=SEX, changes=[Change("outcomes_moved", 6, where={"sex": "F"}, size=1.2)])
    rows = as_known_on(with_event_times(world.frame(), 120, np.random.default_rng(0)), month(9), 120)
    model = {"outcome_horizon_days": 120, "early_days": [30]}
    ((_, view),) = views(tables_of(rows, month(9), columns={"follow_up_days": "days"}, model=model))
    assert view.items() >= {"subgroup": "F", "age": "30", "at": "early"}.items()


@pytest.mark.parametrize("flag_is", ["benefit", "adverse"])
def test_a_card_leads_to_the_first_figure_that_its_alert_words(flag_is):
    subgroup = "knee, PPV was low"
    world = World(4000, 7, groups=SEX, changes=[Change("scores_moved", 5, where={"sex": "F"}, size=-1.5)])
    rows = world.frame().with_columns(pl.col("sex").replace("F", subgroup))
    tables = tables_of(rows, model={"flag_is": flag_is, "tiers": {"high (ICU)": 0.5}})
    alert, view = next((alert, view) for alert, view in views(tables) if alert["kind"] == "fairness")
    assert (view["metric"], view["tier"]) == ("fpr" if flag_is == "adverse" else "tpr", MAIN)

    evidence = Evidence(summarise(tables, "simulated"), tables)
    opening = alert["message"].partition("average,")[0] + "average,"
    for name in ("tpr", "fpr", "ppv", "auc", "prevalence", "selection_rate"):
        assert evidence.view(alert | {"message": f"{opening} {moved(name, 0.2, 0.1, flag_is)}."})["metric"] == name
    at_tier = f"{opening} no change in the rates can be shown. At the tier high (ICU) (0.5), {moved('fpr', 0.2, 0.1)}."
    assert evidence.view(alert | {"message": at_tier}).items() >= {"metric": "fpr", "tier": "high (ICU)"}.items()
