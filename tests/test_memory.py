"""What keeps a wide run's memory down must not change its tables."""

import gc

from fairdrift.pipeline.cube.measures import Measures

from .many_tallies import ROWS, SECTIONS, assert_figures_of_the_rows
from .support import tables_of


def test_life_tables_and_figures_made_a_few_slices_at_a_time_and_written_in_rounds_are_the_same(project, monkeypatch):
    with monkeypatch.context() as small:
        small.setattr("fairdrift.pipeline.cube.lost._BANDS_AT_ONCE", 1)
        small.setattr("fairdrift.pipeline.cube.cube._FIGURES_AT_ONCE", 40)
        small.setattr("fairdrift.pipeline.publish.write._INSERTED_AT_ONCE", 3000)
        small.setattr("fairdrift.pipeline.publish.write._HELD_AT_ONCE", 8000)
        tables = project.configure(**SECTIONS).write(ROWS).run()
    assert_figures_of_the_rows(tables)


def test_no_run_of_slices_waits_for_the_collector():
    gc.collect()
    gc.disable()
    try:
        before = sum(type(one) is Measures for one in gc.get_objects())
        tables_of(ROWS, **SECTIONS)
        assert sum(type(one) is Measures for one in gc.get_objects()) == before
    finally:
        gc.enable()
