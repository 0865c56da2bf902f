"""From counts to tables and alerts: the stages that touch no row, file or clock."""

from collections import defaultdict
from dataclasses import dataclass, field

import polars as pl

from ..schemas.frames import Tables, from_records
from ..schemas.tables import TABLES
from .alert.find import find_alerts
from .alert.log import AlertLog, in_order
from .cube.cube import Cube
from .cube.figures import Figures, measure
from .cube.ledger import PeriodLedger, data_quality
from .stats.arrays import allow_nan
from .system.threads import in_threads
from .tables.blocks import Block, table_of
from .tables.curves import curves_table
from .tables.drift import explanation_tables
from .tables.metrics import coverage_table, gaps_table, metrics_table, version_costs
from .tables.rows import TableRows


@dataclass
class Analysis:
    ledger: PeriodLedger
    cubes: list[Cube]
    blocks: dict[str, list[Block]] = field(default_factory=lambda: defaultdict(list))
    records: dict[str, list[dict[str, object]]] = field(default_factory=dict)
    _measured: list[tuple[TableRows, Figures]] = field(default_factory=list)

    @allow_nan()
    def measure(self) -> None:
        for cube in self.cubes:
            layout = TableRows(cube, cube.timeline.spans, also=cube.timeline.compared_spans)
            figures = measure(cube, layout.windows)
            self._measured.append((layout, figures))
            tables = {
                "curves": curves_table(cube),
                "gaps": gaps_table(layout, figures),
                "metrics": metrics_table(layout, figures),
            }
            for name, blocks in zip(tables, in_threads(list, list(tables.values())), strict=True):
                self.blocks[name] += blocks
            self.blocks["coverage"].append(coverage_table(cube))
        self.records = {"version_costs": list(version_costs(self.cubes)), "data_quality": data_quality(self.ledger)}

    @allow_nan()
    def explain(self) -> None:
        for layout, figures in self._measured:
            for name, blocks in explanation_tables(layout.cube, figures).items():
                self.blocks[name] += blocks

    @allow_nan()
    def alert(self, log: AlertLog) -> None:
        found = find_alerts(self.ledger, [(layout.cube, figures) for layout, figures in self._measured])
        self.blocks["detectable"] += found.detectable
        log.update(found.alerts, found.judged, self.ledger.calendar.latest_complete(self.ledger.as_of))

    def tables(self, log: AlertLog, runs: list[dict[str, object]]) -> Tables:
        tables = {name: from_records(name, records) for name, records in {**self.records, "runs": runs}.items()}
        tables |= log_tables(self.ledger.settings.name, log)
        tables |= {name: table_of(name, self.blocks.pop(name, [])) for name in TABLES if name not in tables}
        return Tables({name: tables[name] for name in TABLES})


def log_tables(model: str, log: AlertLog) -> dict[str, pl.DataFrame]:
    return {
        "alerts": from_records("alerts", (alert.record() for alert in in_order(list(log.alerts.values())))),
        "alert_history": from_records("alert_history", ({"model": model, **vars(event)} for event in log.history)),
    }
