"""What is withheld, and that it cannot be worked out."""

import numpy as np
import polars as pl
from fairdrift.pipeline.simulate.world import World

from ..support import SMALL, command, month, one, simulated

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
                pl.selectors.numeric().exclude("threshold", "periods_used")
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


def test_an_alert_on_a_withheld_slice_gives_no_figures():
    world = World(3000, 8, groups={"sex": {"M": (0.97, 0), "F": (0.03, 0)}})
    late = (pl.col("scored_at") >= month(7)) & (pl.col("sex") == "F")
    tables = simulated(
        world,
        frame=world.frame().with_columns(died=pl.when(late).then(pl.int_range(pl.len()) % 25 > 0).otherwise("died")),
    )
    assert one(tables["metrics"], metric="prevalence", subgroup="F", period=month(7))["status"] == "too_few"
    assert "%" not in one(tables["alerts"], kind="fairness", subgroup="F")["message"]
