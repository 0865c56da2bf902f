"""A search's findings in sentences."""

import json
from collections.abc import Iterator, Sequence

from ...cube.cube import Cube
from ...cube.slices import in_segment
from ...present.passage import Passage, counted, first_few, of_version
from ..rows import Rows
from ..wording import about_the_rows
from .findings import Finding

_AT_EQUAL_SCORES = "other cases with the same scores"
_POSITIVES = "of its cases were positive", _AT_EQUAL_SCORES
_MISSED = "of its positives were not flagged", "the other cases' rate"
_WRONGLY_FLAGGED = "of its negatives were flagged", "the other cases' rate"
# By kind: the claim, what is counted, and what that is set against.
_KINDS = {
    "understated": ("For {}, risk is higher than for other cases with the same scores", *_POSITIVES),
    "overstated": ("For {}, risk is lower than for other cases with the same scores", *_POSITIVES),
    "risk_rose": ("For {}, risk has risen beside that of other cases with the same scores", *_POSITIVES),
    "risk_fell": ("For {}, risk has fallen beside that of other cases with the same scores", *_POSITIVES),
    "missed": (
        "For {}, more positives are missed than the scores explain",
        "of its unflagged cases were positive",
        _AT_EQUAL_SCORES,
    ),
    "wrongly_flagged": (
        "For {}, more flags are wrong than the scores explain",
        "of its flagged cases were negative",
        _AT_EQUAL_SCORES,
    ),
    "missed_often": ("For {}, a greater share of the positives is missed", *_MISSED),
    "wrongly_flagged_often": ("For {}, a greater share of the negatives is flagged", *_WRONGLY_FLAGGED),
    "missed_more": ("For {}, the share of positives missed has grown beside other cases'", *_MISSED),
    "wrongly_flagged_more": ("For {}, the share of negatives flagged has grown beside other cases'", *_WRONGLY_FLAGGED),
}
# Beyond what the rounding of two counts could make of equal ones.
_OFF = 1.15
_OF_CHANGE = ("risk_rose", "risk_fell", "missed_more", "wrongly_flagged_more")


def passages(findings: Sequence[Finding], cube: Cube, rows: Rows, when: str, names: list[str]) -> Iterator[Passage]:
    lines = [f"Searched the cases of {when}, by up to three conditions on {first_few(names)}.", *about_the_rows(rows)]
    if cube.care:
        lines.append("Risk is judged on the cases that were neither flagged nor treated.")
    if findings and rows.frame["outcome"].has_nulls():
        lines.append(
            "Some outcomes are not known. A subgroup's size includes those cases, and its other counts do not."
        )
    if findings:
        lines.append(
            f"{counted(len(findings), 'subgroup')} held on cases that the search did not see."
            + " They are listed by the people affected." * (len(findings) > 1)
        )
    else:
        lines.append(
            "No subgroup was found that also held on the cases that the search did not see. A small subgroup, a "
            "small difference, or one that these columns do not describe could still be there."
        )
    where = in_segment(cube.slices.segment)
    yield Passage(f"{cube.settings.name}{of_version(cube.version)}: undeclared subgroups{where}", lines)
    for number, finding in enumerate(findings, 1):
        yield _told(finding, number)


def _sentences(finding: Finding) -> str:
    claim, what, against = _KINDS[finding.kind]
    text = f"{claim.format(finding.subgroup)}. It has about {finding.cases:,} cases."
    if finding.observed is None:
        return f"{text} Its other figures are withheld, since they are about a few people."
    opening = "Since the baseline, about" if finding.kind in _OF_CHANGE else "About"
    text += f" {opening} {finding.observed:,} {what}, where {against} would give about {finding.expected:,}."
    if finding.predicted is not None:
        ratio = finding.observed / max(finding.predicted, 1)
        so = ", so they understate its risk" if ratio > _OFF else ", so they overstate its risk" * (ratio < 1 / _OFF)
        text += f" Its scores predict about {finding.predicted:,}{so}."
    if finding.baseline_observed is not None:
        text += f" In the baseline it was about {finding.baseline_observed:,} against {finding.baseline_expected:,}."
    if finding.changed and finding.kind not in _OF_CHANGE:
        text += " That is a change beyond chance."
    if finding.kind.endswith("_often"):
        text += " Different risks can explain such a gap, but these are still people who are served worse."
    return text


def _told(finding: Finding, number: int) -> Passage:
    title, name = f"{number}. {finding.subgroup}", f"found_{number}"
    if finding.declared:
        return Passage(title, [_sentences(finding), "It is already monitored."])
    how = f'To monitor it, add "{name}" to `columns.groups`, and this under [conditions]:'
    setting = f"  {name} = {json.dumps(finding.where, ensure_ascii=False)}"
    return Passage(title, [_sentences(finding), how], code=[setting])
