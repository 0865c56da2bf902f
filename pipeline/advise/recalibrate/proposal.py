"""A correction of the scores: fitting it, applying it, and writing it as SQL."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit

from ....schemas.names import ALL
from ...cube.slices import Slice
from ...privacy.rounded import any_small
from ...read.columns import label_column
from ...read.numbers import AS_WRITTEN, percent_beside
from ...read.values import band_names
from ...stats.arrays import Array
from ...stats.correction import Cells
from ...stats.influence import NEAREST_TO_AN_END, log_odds_of
from ..reopened import Reopened
from ..rows import Rows
from ..sql import SourceColumns, number

# Scores within this step of log-odds are fitted at their mean.
_STEP = 0.1
_DECIMALS = 4


class Term(NamedTuple):
    slice: Slice
    # The columns and labels that make the slice.
    labels: tuple[tuple[str, str], ...]
    intercept: float
    slope: float


@dataclass(frozen=True)
class Correction:
    """The corrected log-odds are z plus, for each term whose slice holds the case, intercept + slope * z."""

    terms: tuple[Term, ...] = ()

    @property
    def kind(self) -> str:
        if self.uses_groups:
            return "subgroups"
        return "segments" if any(term.labels for term in self.terms) else "everyone" if self.terms else "none"

    @property
    def uses_groups(self) -> bool:
        return any(term.slice.attribute != ALL for term in self.terms)

    def risks(self, rows: Rows) -> Array:
        """A case in no term's slice keeps its score exactly."""
        z, added, is_corrected = log_odds_of(rows["risk"]), np.zeros(len(rows)), np.zeros(len(rows), bool)
        shown = {column: rows.shown(column) for column in {column for term in self.terms for column, _ in term.labels}}
        for term in self.terms:
            inside = np.all(
                [np.ones(len(rows), bool), *((shown[column] == label).to_numpy() for column, label in term.labels)], 0
            )
            added += inside * (term.intercept + term.slope * z)
            is_corrected |= inside
        return np.where(is_corrected, expit(z + added), rows["risk"])

    def loss(self, rows: Rows) -> float:
        """The negative log-likelihood of the outcomes."""
        z = log_odds_of(self.risks(rows))
        return float(rows.mass @ (np.logaddexp(0, z) - rows["outcome"] * z))


def fit(rows: Rows, may_correct: Callable[[Slice], bool]) -> Correction:
    """On rows with an outcome."""
    if "inflation" not in rows.frame.columns:
        rows = replace(rows, frame=rows.frame.with_columns(inflation=1.0))
    # How much more the outcomes' sum varies than that of as many equal cases, all followed to the horizon.
    outcome, mean = rows["outcome"], rows.mass @ rows["outcome"] / rows.mass.sum()
    spread = outcome * (1 - mean) ** 2 + (1 - outcome) * mean**2
    design_effect = (rows.squared * rows["inflation"]) @ spread / (rows.mass @ spread) if 0 < mean < 1 else 1

    z, mass = pl.col("z"), pl.col("mass")
    labels = [label_column(rows.settings, name) for name in rows.settings.columns.slicing]
    cells = (
        rows.frame.with_columns(z=log_odds_of(rows["risk"]), mass=rows.mass / design_effect)
        .group_by(*labels, step=(z / _STEP).floor())
        .agg(
            z=(mass * z).sum() / mass.sum(),
            mass=mass.sum(),
            positives=(mass * pl.col("outcome")).sum(),
            cases=pl.col("cases").sum(),
            events=(pl.col("cases") * pl.col("outcome")).sum(),
        )
        .filter(mass > 0)
    )
    cells = replace(rows, frame=cells)

    def has_enough(own: Array) -> bool:
        events = cells["events"][own].sum()
        classes = events, cells["cases"][own].sum() - events
        return min(classes) > 0 and not any_small(rows.settings.privacy, *classes)

    slices = [found for found in cells.slices() if may_correct(found[0]) and has_enough(found[2])]
    if not slices or slices[0][1]:
        return Correction()
    lines = Cells(cells["z"], cells["positives"], cells["mass"], [own for _, _, own in slices]).correction()
    return Correction(
        tuple(
            Term(
                slices[place][0],
                slices[place][1],
                round(float(line.intercept), _DECIMALS),
                round(float(line.slope), _DECIMALS),
            )
            for place, line in lines.items()
        )
    )


@dataclass(frozen=True)
class Writer:
    monitor: Reopened
    # Whose spellings the conditions are to match.
    rows: Rows
    source: SourceColumns
    certainty: float

    def record(self, correction: Correction) -> dict[str, Any]:
        coefficients = [
            {**term.slice.key, "where": self._where(term) or "TRUE", "intercept": term.intercept, "slope": term.slope}
            for term in correction.terms
        ]
        return {"correction": correction.kind, "sql": self.sql(correction), "coefficients": coefficients}

    def sql(self, correction: Correction) -> str:
        """A score that is missing, invalid or a `no_score` code stays as it is."""
        settings = self.monitor.settings
        column = settings.columns.score or ""
        score = f"CAST({self.source.name(column)} AS DOUBLE PRECISION)"
        if not self.source.is_numeric(column):
            score = self.source.as_number(column, percent=percent_beside([self.certainty]) or AS_WRITTEN)
        if not correction.terms:
            return score
        is_valid = f"{score} BETWEEN 0 AND {number(self.certainty)}"
        if codes := settings.model.no_score:
            is_valid += f" AND {score} NOT IN ({', '.join(map(number, codes))})"
        conditions = [self._where(term) for term in correction.terms]
        if all(conditions):
            is_valid += f" AND ({' OR '.join(conditions)})"

        def total(start: float, values: list[float]) -> str:
            constant = start + sum(value for value, where in zip(values, conditions, strict=True) if not where)
            cases = [
                f"CASE WHEN {where} THEN {number(value)} ELSE 0 END"
                for value, where in zip(values, conditions, strict=True)
                if where and value
            ]
            return f"({' + '.join([number(constant), *cases])})"

        risk = score if self.certainty == 1 else f"{score} / {number(self.certainty)}"
        risk = f"LEAST(GREATEST({risk}, {NEAREST_TO_AN_END:f}), {1 - NEAREST_TO_AN_END:f})"
        intercept = total(0, [term.intercept for term in correction.terms])
        slope = total(1, [term.slope for term in correction.terms])
        corrected = f"{number(self.certainty)} / (1 + EXP(-{intercept} - {slope} * LN({risk} / (1 - {risk}))))"
        return f"CASE WHEN {is_valid} THEN {corrected} ELSE {score} END"

    def _where(self, term: Term) -> str:
        return " AND ".join(self._has(column, label) for column, label in term.labels)

    def _has(self, column: str, label: str) -> str:
        if not (edges := self.monitor.binning.bands.get(column)):
            return self.source.one_of(column, self.rows.subgroups(column), label)
        ends = dict(zip(band_names(edges), zip([None, *edges], [*edges, None], strict=True), strict=True))
        return self.source.in_band(column, *ends.get(label, (None, None)))
