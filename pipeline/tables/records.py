"""The tables that are made of records and not of figures: `data_quality`, `alerts` and `alert_history`."""

import polars as pl

from ...schemas.frames import from_records
from ..alert.log import AlertLog, in_order
from ..cube.ledger import PeriodLedger


def log_tables(model: str, log: AlertLog) -> dict[str, pl.DataFrame]:
    return {
        "alerts": from_records("alerts", (alert.record() for alert in in_order(list(log.alerts.values())))),
        "alert_history": from_records("alert_history", ({"model": model, **vars(event)} for event in log.history)),
    }


def data_quality(ledger: PeriodLedger) -> list[dict[str, object]]:
    """Every period has an `invalid_rows` line, so that a clean one shows as checked."""
    records = []
    for period in [*ledger.periods, None]:
        failures = dict(ledger.failures.get(period, {}))
        if period is not None:
            failures.setdefault("invalid_rows", 0)
            if period in ledger.not_counted:
                failures["not_counted"] = ledger.not_counted[period]
            if ledger.is_final(period) and ledger.unknown.get(period):
                failures["outcome_missing"] = ledger.unknown[period]
        total = ledger.total if period is None else ledger.rows[period]
        records += [{"period": period, "rule": r, "failures": n, "total": total} for r, n in sorted(failures.items())]
    if ledger.external:
        failures, total = ledger.failures.get(ledger.external, {}), ledger.rows.get(ledger.external, 0)
        records += [{"rule": f"baseline_{r}", "failures": n, "total": total} for r, n in sorted(failures.items())]
    return [{"model": ledger.settings.name, **record} for record in records]
