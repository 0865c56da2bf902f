"""The counts in a state folder, and the cubes that they make."""

import io
from collections import defaultdict
from collections.abc import Iterable
from datetime import date

import polars as pl

from ...schemas.errors import InputError
from ...schemas.settings import Settings
from ..count.counts import SUMMED_AT_ONCE, Counts, merged, summed, together
from ..cube.assemble import build_cubes
from ..cube.cube import Cube
from ..cube.labels import Labels, choose_labels
from ..cube.ledger import PeriodLedger, read_ledger
from ..stats.arrays import allow_nan
from ..system.atomic import sync
from .record import State, UnitRecord
from .store import RESTORE, Store


def write_counts(store: Store, counts: pl.DataFrame) -> str:
    path = store.new_file()
    path.touch(mode=0o600)
    # Through memory, so that a full disk is an OSError. Small row groups stay in the cache, and are quicker.
    counts.write_parquet(data := io.BytesIO(), compression="lz4", statistics=False, row_group_size=32_768)
    path.write_bytes(data.getbuffer())
    sync(path)
    return path.name


def _read(store: Store, files: list[str]) -> pl.DataFrame:
    try:
        return pl.read_parquet([store.folder / name for name in files], glob=False) if files else together([])
    except (OSError, pl.exceptions.PolarsError):
        raise InputError(f"A file of counts in {store.folder} is missing or damaged. {RESTORE}") from None


def unit_counts(store: Store, units: Iterable[UnitRecord]) -> pl.DataFrame:
    """Units that end in the same period are read and summed together, as a file for each day would be."""
    by_period: dict[int, list[str]] = defaultdict(list)
    for unit in units:
        by_period[store.calendar.index(date.fromordinal(max(unit.valid_from.toordinal() - 1, 1)))].append(unit.file)
    lots = [files[k : k + SUMMED_AT_ONCE] for files in by_period.values() for k in range(0, len(files), SUMMED_AT_ONCE)]
    alone = _read(store, [lot[0] for lot in lots if len(lot) == 1])
    return together([alone, merged(summed(_read(store, lot)) for lot in lots if len(lot) > 1)])


def without(counts: pl.DataFrame, periods: Iterable[date]) -> pl.DataFrame:
    periods = list(periods)
    return counts.filter(~pl.col("period").is_in(periods).fill_null(False)) if periods else counts


def current_counts(store: Store, state: State, from_source: pl.DataFrame | None = None) -> pl.DataFrame:
    """What the source gave, with the retained periods in place of any remnant of them."""
    if from_source is None:
        from_source = unit_counts(store, state.units.values())
    retained = _read(store, [record.retained_file for record in state.periods.values() if record.retained_file])
    return together([without(from_source, [*state.retained, *state.forgotten]), retained])


@allow_nan()
def assemble(counts: Counts, settings: Settings, state: State, as_of: date) -> tuple[PeriodLedger, list[Cube]]:
    """Also notes in `state` the spellings and references that are to be kept."""
    ledger = read_ledger(counts.brief, settings, as_of, state.outcomes_until, state.retained)
    labels, kept = choose_labels(counts.brief, ledger, Labels(state.spellings, state.references))
    state.spellings, state.references = kept.spellings, kept.references
    return ledger, build_cubes(counts, ledger, labels)


def stored_cube(settings: Settings, version: str | None) -> Cube:
    """One version as the last run saw it: by default the one with the latest data."""
    store = Store(settings)
    store.load_after_a_run()
    with store.locked():
        state = store.load()
        counts = current_counts(store, state)
    # Costs and privacy need no recount, so today's apply; the rest must be what the counts were made under.
    ran = Settings.model_validate(state.settings)
    model = ran.model.model_copy(update={"miss_cost": settings.model.miss_cost})
    ran = ran.model_copy(update={"model": model, "privacy": settings.privacy})
    cubes = assemble(Counts(counts), ran, state, state.runs[-1].as_of)[1]
    if version is None:
        return max(reversed(cubes), key=lambda cube: cube.timeline.starts[-1])
    for cube in cubes:
        if cube.version == version:
            return cube
    raise InputError(f"There is no version `{version}`. The versions are: {', '.join(cube.version for cube in cubes)}.")
