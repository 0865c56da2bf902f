"""What is withheld, and that it cannot be worked out."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from fairdrift.pipeline import evaluate
from fairdrift.pipeline.simulate.world import World

from ..support import SMALL, command, month, one, public_data, simulated, tables_of

FRAME = SMALL.frame()


def test_small_slices_are_withheld_in_every_table_view_and_export(project):
    rare = pl.when(pl.int_range(pl.len()) % 500 == 0).then(pl.lit("X")).otherwise("sex")
    project.write(FRAME.with_columns(sex=rare)).configure(columns={"case_mix": ["site"]}).run()
    assert command("export", project.config, "--format", "parquet").status == 0
    checked = 0
    for path in (project.output / "export").iterdir():
        table = pl.read_parquet(path)
        for column in {"subgroup", "stratum"} & set(table.columns):
            figures = table.filter(pl.col(column) == "X").select(
                pl.selectors.numeric().exclude("threshold", "periods_used", "position", "score_from", "score_below")
            )
            assert not any(figure.count() for figure in figures), path.name
            checked += figures.height > 0
    assert checked >= 12


def test_under_the_strict_level_no_small_count_follows_from_the_published_ones():
    """By linear algebra: no small cell's count may be a sum or difference of published counts."""
    groups = {
        "sex": {"M": (0.5, 0), "F": (0.5, 0)},
        "race": {"a": (0.5, 0), "b": (0.3, 0), "c": (0.13, 0), "d": (0.07, 0)},
    }
    world = World(2200, 6, groups=groups)
    frame = world.frame().with_columns(month=pl.col("scored_at").dt.month_start().dt.date())
    atoms = frame.filter(pl.col("died") == 1, pl.col("risk") > 0.3).group_by("month", "sex", "race").len()

    def recoverable(strict):
        metrics = simulated(world, 3, columns={"intersections": [["sex", "race"]]}, privacy={"strict": strict})[
            "metrics"
        ].filter(metric="tpr")
        sums = np.array(
            [
                [
                    row["first_period"] <= m <= row["period"]
                    and row["subgroup"] in ("(all)", sex, race, f"{sex} & {race}")
                    for m, sex, race, _ in atoms.rows()
                ]
                for row in metrics.iter_rows(named=True)
            ],
            float,
        )
        published, small = (
            sums[metrics["numerator"].is_not_null()],
            sums[sums @ atoms["len"].to_numpy() <= 10],
        )
        assert len(published) > 30 and len(small) > 3
        return (np.abs(small - small @ np.linalg.pinv(published) @ published).max(1) < 1e-9).sum()

    assert recoverable(strict=False) > 0 and recoverable(strict=True) == 0


def _with_a_lone_person(risk, died):
    lone = FRAME.filter(pl.col("scored_at") >= month(4)).head(1)
    changed = {"sex": pl.lit("X"), "risk": risk, "died": pl.lit(died, pl.Int8)}
    return pl.concat([FRAME, lone.with_columns(**changed)])


@pytest.mark.parametrize("strict", [False, True])
def test_a_withheld_slice_looks_the_same_whatever_happened_in_it(project, strict):
    sections = {
        "columns": {"case_mix": ["site"], "intersections": [["sex", "site"]]},
        "privacy": {"strict": strict},
        "limit": [{"metric": "prevalence", "max": 0.05}],
        "model": {"flag_is": "benefit"},
    }
    seen = []
    for risk, died in ((0.1, 0), (0.1, 1), (0.9, 0), (0.9, 1)):
        tables = project.write(_with_a_lone_person(risk, died)).configure(**sections).run()
        own = pl.col("subgroup").str.starts_with("X")
        rows = {name: table.filter(own).rows() for name, table in tables.items() if "subgroup" in table.columns}
        said = [
            command("explain", project.config, "--attribute", "sex", "--subgroup", "X", "--period", "2023-05").out,
            *(line for line in command("whatif", project.config).out.splitlines() if "= X" in line),
        ]
        seen.append((rows, [" ".join(text.split()) for text in said]))
    assert seen[0][0]["metrics"] and all(other == seen[0] for other in seen[1:])
    statuses = tables["metrics"].filter(subgroup="X", span="period", period=month(4))["status"]
    assert set(statuses) - {"not_applicable"} == {"too_few"}


def test_no_status_tells_what_happened_to_a_handful_of_one_hospitals_patients():
    rows = pl.read_parquet(public_data("rhc"))
    settings = {
        "name": "rhc",
        "columns": {"time": "date", "score": "score", "outcome": "outcome", "groups": ["diagnosis"]},
        "model": {"threshold": 0.5, "outcome_horizon_days": 0},
        "periods": {"baseline": ["1989-06-01", "1990-05-31"]},
    }
    sizes = rows.group_by(subgroup="diagnosis", period=pl.col("date").dt.month_start().cast(pl.Date)).len()
    few = sizes.filter(pl.col("len") <= 10)
    tables = evaluate(rows, settings, "1994-04-05")
    for name in ("metrics", "gaps", "drift", "attribution", "estimates", "coverage"):
        statuses = tables[name].filter(span="period").join(few, on=["subgroup", "period"])["status"]
        assert statuses.len() > 100 and set(statuses) - {"not_applicable"} == {"too_few"}, name


def test_whoever_runs_the_monitor_is_told_why_a_large_subgroup_is_withheld(project):
    assert (
        "Some figures of sex = F are withheld only because" in project.write(_with_a_lone_person(0.1, 0)).attempt().out
    )


def test_an_alert_on_a_withheld_slice_gives_no_figures():
    world = World(3000, 8, groups={"sex": {"M": (0.97, 0), "F": (0.03, 0)}})
    late = (pl.col("scored_at") >= month(7)) & (pl.col("sex") == "F")
    tables = simulated(
        world,
        frame=world.frame().with_columns(died=pl.when(late).then(pl.int_range(pl.len()) % 25 > 0).otherwise("died")),
    )
    assert one(tables["metrics"], metric="prevalence", subgroup="F", period=month(7))["status"] == "too_few"
    assert "%" not in one(tables["alerts"], kind="fairness", subgroup="F")["message"]


def test_the_strict_level_tries_no_other_threshold(project):
    project.write().run()
    assert "Flagged" in command("whatif", project.config, "--threshold", 0.85).out
    project.configure(privacy={"strict": True})
    assert "Flagged" not in command("whatif", project.config, "--threshold", 0.85).out


@pytest.mark.parametrize("day", [month(6), month(-40)], ids=["a period that has just begun", "a stray date"])
def test_a_few_cases_outside_the_monitored_periods_do_not_make_the_reference_the_cover(day):
    row = pl.int_range(pl.len()) % 1000
    race = pl.when(row < 3).then(pl.lit("rare")).when(row < 200).then(pl.lit("middle")).otherwise(pl.lit("large"))
    rows = World(2000, 6).frame().with_columns(race=race)
    few = rows.filter(race="large").head(3).with_columns(scored_at=pl.lit(day).cast(rows.schema["scored_at"]))
    tables = tables_of(pl.concat([rows, few]), month(6) + timedelta(2), columns={"groups": ["race"]})
    periods = tables["metrics"].filter(pl.col("period").is_between(month(0), month(5)), span="period", metric="tpr")
    statuses = {name: set(periods.filter(subgroup=name)["status"]) for name in ("rare", "middle", "large")}
    assert statuses == {"rare": {"too_few"}, "middle": {"too_few"}, "large": {"ok"}}
