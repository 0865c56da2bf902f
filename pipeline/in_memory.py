"""The whole analysis on a frame in memory, with no state and no files."""

from datetime import date
from typing import Any

import polars as pl

from ..schemas.config import SettingsLike, load_settings
from ..schemas.errors import InputError
from ..schemas.frames import Tables, plain
from ..schemas.periods import day_of
from ..schemas.settings import Settings, Source
from .analyse import Analysis
from .count.counter import count_rows
from .count.counts import Counts, together
from .job import record_run
from .read.columns import expected_names
from .read.files import list_files
from .read.scan import what_failed
from .read.units import baseline_units, open_files
from .run import Runner, today
from .state.record import State
from .state.refresh import choose_bands, unit_origins
from .state.stored import assemble


def evaluate(frame: Any, settings: SettingsLike, as_of: date | str | None = None, outcomes: Any = None) -> Tables:
    """The tables that a first run would publish, from a polars, pandas or Arrow table.

    `settings` is a settings file's path, a mapping of the same shape, or a `Settings`. Its `source.path`
    is not read. A frame of `outcomes` stands in for `outcomes.path`.
    """
    settings = load_settings(settings)
    day = day_of(as_of, "as_of") if isinstance(as_of, str) else as_of or today(settings)
    try:
        analysis, state, rows = count_frame(frame, settings, date(day.year, day.month, day.day), outcomes)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot read the frame{what_failed(error)} Check the types of its columns.") from None
    analysis.measure()
    analysis.explain()
    analysis.alert(state.log)
    return plain(record_run(state, analysis, rows, []))


def count_frame(frame: Any, settings: Settings, as_of: date, outcomes: Any = None) -> tuple[Analysis, State, int]:
    state, source, feed = (
        State(model=settings.name),
        settings.source or Source(path="frame"),
        settings.outcomes,
    )
    rows = _lazy(frame, settings, source)
    apart = baseline_units(
        settings, list_files(settings.baseline_source, "baseline_source") if settings.baseline_source else []
    )
    bands = choose_bands(
        unit_origins(apart, settings) if apart else lambda: [(rows, source, "The frame")],
        settings,
        state,
        as_of,
    )
    files = tuple(list_files(feed, "outcomes")) if feed and outcomes is None else ()
    with open_files(files, feed, settings) as known:
        if feed and outcomes is not None:
            known = [(_lazy(outcomes, settings, feed), "The outcomes")]
        counted = [count_rows([(rows, "The frame")], known, source, settings, bands, as_of)]
    counted += Runner().count_units(apart, settings, bands, as_of)
    state.outcomes_until = counted[0].outcomes_until
    analysis = Analysis(*assemble(Counts(together(part.counts for part in counted)), settings, state, as_of))
    return analysis, state, sum(part.rows for part in counted)


def _lazy(frame: Any, settings: Settings, source: Source) -> pl.LazyFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy()
    if type(frame).__module__.partition(".")[0] == "pandas":
        return _from_pandas(frame).lazy()
    if hasattr(frame, "__arrow_c_stream__"):
        return pl.DataFrame(frame).lazy()
    raise InputError(
        f"Expected a polars, pandas or Arrow table with the columns {', '.join(expected_names(settings, source))}, "
        f"not a {type(frame).__name__}."
    )


def _from_pandas(frame: Any) -> pl.DataFrame:

    if not frame.columns.is_unique:
        raise InputError("The frame has two columns with one name. Rename or drop one.")
    # Mixed Python objects and the intervals of `cut` have no polars type; as text they read like a CSV's.
    as_text = {
        name: "string"
        for name, dtype in frame.dtypes.items()
        if str(dtype) == "object" or (str(dtype) == "category" and dtype.categories.inferred_type != "string")
    }
    return pl.from_pandas(frame.astype(as_text))
