"""State of format 3.

The fixture was written by that release from ROWS, January to April, after two runs between which January left
the source.
"""

import shutil
from zipfile import ZipFile

import polars as pl
import pytest

from ..many_tallies import ROWS, SECTIONS, assert_figures_of_the_rows
from ..support import ROOT, month

FIXTURE = ROOT / "tests" / "fixtures" / "state-format-3"


@pytest.mark.usefixtures("blank_reports")
def test_every_count_of_format_3_gives_the_figures_of_its_rows(project):
    for path in FIXTURE.glob("*/*.zip"):
        with ZipFile(path) as counts:
            filled = {name for name in counts.namelist() if pl.read_parquet(counts.read(name)).height}
        assert filled >= {f"{tally}.parquet" for tally in ("scores", "early", "follow_up", "inputs", "leads")}
    shutil.copytree(FIXTURE, project.state)
    # Only the state has the first four months.
    project.configure(**SECTIONS).write(ROWS.filter(pl.col("scored_at") >= month(4)))
    tables = project.run()

    assert_figures_of_the_rows(tables)
    assert tables["runs"]["periods_restated"].to_list() == [None] * 3
    assert tables["runs"]["periods_retained"][-1] == ",".join(str(month(number)) for number in range(4))
