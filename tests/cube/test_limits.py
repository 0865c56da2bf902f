"""A run that would not fit in memory is refused before it is taken, and one at the limit is not."""

import polars as pl
import pytest
from fairdrift.pipeline.count.counts import Counts
from fairdrift.pipeline.count.room import Room
from fairdrift.pipeline.cube.assemble import Assembly
from fairdrift.schemas.config import load_settings
from fairdrift.schemas.errors import InputError

from benchmarks.studies.common import settings_for

from ..support import SMALL, month, tables_of

FRAME = SMALL.frame().with_columns(w=1.0, half=(pl.int_range(pl.len()) % 2).cast(pl.String))


@pytest.mark.parametrize(
    ("sections", "cubes", "each"),
    [
        ({}, 1, 1),
        ({"columns": {"version": "half"}}, 2, 1),
        ({"columns": {"segment": "half"}}, 3, 1.5),
        ({"columns": {"weight": "w"}, "model": {"tiers": {"low": 0.1, "high": 0.5}}}, 1, 2.5),
        ({"columns": {"inputs": ["half"], "case_mix": ["site"]}, "model": {"score_bands": [0.1, 0.2, 0.4]}}, 1, 1.18),
    ],
)
def test_slices_times_periods_add_up_and_count_for_more_with_each_feature(monkeypatch, sections, cubes, each):
    # Everyone and two sexes, in six months.
    size = cubes * 3 * 6
    monkeypatch.setattr("fairdrift.pipeline.count.room.MAX_SLICE_PERIODS", size * each + 0.01)
    assert tables_of(FRAME, **sections)["coverage"].height == size
    monkeypatch.setattr("fairdrift.pipeline.count.room.MAX_SLICE_PERIODS", size * each - 0.01)
    with pytest.raises(InputError, match=f"are at least {size}, and the limit is {size - 1}.* Lengthen `periods"):
        tables_of(FRAME, **sections)


def test_the_stop_while_counting_takes_a_subgroups_spellings_as_one(project, monkeypatch):
    spelt = FRAME.with_columns(
        sex=pl.when(pl.col("half") == "0").then(pl.col("sex").str.to_lowercase()).otherwise("sex")
    )
    monkeypatch.setattr("fairdrift.pipeline.count.room.MAX_SLICE_PERIODS", 3 * 6)
    assert project.write(spelt).run()["coverage"].height == 3 * 6
    monkeypatch.setattr("fairdrift.pipeline.count.room.MAX_SLICE_PERIODS", 3 * 2)
    assert "are at least 9," in project.attempt("--full").err


def test_too_many_bins_are_refused_before_any_cube_is_built(project, monkeypatch):
    monkeypatch.setattr("fairdrift.pipeline.count.room.MAX_BIN_CELLS", 1000)
    monkeypatch.delattr(Assembly, "cube")
    outcome = project.write(FRAME).attempt()
    assert outcome.status == 2 and "bins across the slices and periods" in outcome.err


def test_the_bins_of_one_period_s_files_are_not_added_up(monkeypatch):
    def file_of(number):
        days = pl.DataFrame({"period": [month(number)]})
        cells = pl.DataFrame({"bin": range(10)}).with_columns(version=pl.lit("1"), attribute=pl.lit("sex"))
        return Counts({"days": days, "scores": cells.with_columns(subgroup=pl.lit("F"), period=month(number))})

    monkeypatch.setattr("fairdrift.pipeline.count.room.MAX_BIN_CELLS", 20)
    cells = Room(load_settings(settings_for(SMALL, 3)))
    for number in (0, 0, 0, 1, 1):
        cells.add(file_of(number))
    with pytest.raises(InputError, match="bins across"):
        cells.add(file_of(2))
