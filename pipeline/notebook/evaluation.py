"""One model's tables, with what the commands can tell of them. Nothing more is worked out until it is asked for."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ...schemas.frames import Tables
from ...schemas.names import ALL, MAIN
from ...schemas.tables import TABLES
from ...sql import views
from ..cube.cube import Cube
from ..present.passage import counted
from ..present.report.page import write_report
from ..present.summary import Summary, summarise
from ..publish.ddl import create_views
from ..state.cubes import segment_of, version_of
from ..system.caching import cached_property
from ..system.database import connect, quote
from .display import Text

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Evaluation(Tables):
    """The tables by name. A view is found by its name too, but only `views` lists them."""

    def __init__(self, tables: Mapping[str, pl.DataFrame], cubes: Callable[[], list[Cube]]) -> None:
        super().__init__(tables)
        # As they were given, since the user may replace or drop any entry of the mapping.
        self._tables = dict(tables)
        self._make_cubes = cubes

    def __missing__(self, name: str) -> pl.DataFrame:
        if name not in views():
            raise KeyError(name)
        return self.views[name]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in views()

    def get(self, name: str, default: Any = None, /) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle has the tables alone: the counts are as sensitive as the source."""
        return Tables, (dict(self),)

    def __repr__(self) -> str:
        run = self._tables["runs"].sort("run").row(-1, named=True)
        alerts = counted(self._tables["alerts"].filter(pl.col("state") != "resolved").height, "open alert")
        return (
            f"<Evaluation of {run['model']!r} as of {run['as_of']}: {alerts}, {len(self)} tables, {len(views())} views>"
        )

    def _repr_html_(self) -> str:
        return self.summary._repr_html_()

    @cached_property
    def views(self) -> Tables:
        """The dashboard views, by name."""
        with connect() as connection:
            for name, frame in self._tables.items():
                connection.register(name, frame)
            connection.execute(";\n".join(create_views()))
            return Tables({name: pl.DataFrame(connection.sql(f"from {quote(name)}")) for name in views()})

    @property
    def summary(self) -> Text:
        """What `fairdrift run` prints."""
        return Text(self._summary.passages())

    def report(self, path: str | Path = "report.html") -> Path:
        """Write the report, which is one file that needs no network."""
        path = Path(path).expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        as_in_a_run = {name: self._tables[name].cast({pl.String: pl.Categorical}) for name in TABLES}
        write_report(path, as_in_a_run, [self._summary])
        return path

    def plot(
        self,
        metric: str | None = None,
        attribute: str | None = None,
        *,
        gaps: bool = False,
        span: str = "period",
        segment: str = ALL,
        tier: str = MAIN,
        model_version: str | None = None,
    ) -> "Figure":
        """A plotly figure of each subgroup's metric over time, or of its gap to the reference, with 95% intervals."""
        from .plot import trend

        return trend(self._tables, self._summary, metric, attribute, gaps, span, segment, tier, model_version)

    def explain(
        self,
        attribute: str | None = None,
        subgroup: str | None = None,
        *,
        period: date | str | None = None,
        span: str = "period",
        metric: str | None = None,
        input: str | None = None,
        segment: str = ALL,
        model_version: str | None = None,
    ) -> Text:
        """Why figures moved from the baseline, as `fairdrift explain` tells it."""
        from ..advise.asking import explain

        return Text(explain(self._cube(model_version, segment), period, span, attribute, subgroup, metric, input))

    def whatif(
        self,
        attribute: str | None = None,
        *,
        threshold: float | Sequence[float] = (),
        prevalence: float | None = None,
        baseline: bool = False,
        segment: str = ALL,
        model_version: str | None = None,
    ) -> Text:
        """What other thresholds would do to each subgroup, as `fairdrift whatif` tells it."""
        from ..advise.asking import whatif

        thresholds = np.ravel(threshold).astype(float).tolist()
        return Text(whatif(self._cube(model_version, segment), attribute, thresholds, prevalence, baseline))

    @cached_property
    def _summary(self) -> Summary:
        return summarise(self._tables, self._tables["runs"]["model"][0])

    @cached_property
    def _cubes(self) -> list[Cube]:
        return self._make_cubes()

    def _cube(self, version: str | None, segment: str) -> Cube:
        return segment_of(version_of(self._cubes, version), segment)
