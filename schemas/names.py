"""The fixed words of the tables, and the stated limits."""

import difflib
from collections.abc import Iterable
from enum import IntEnum

ALL = "(all)"
MISSING = "(missing)"
# The tier of `model.threshold`.
MAIN = "(main)"
AND = " & "
# The subgroups that one of `[conditions]` makes.
MET, NOT_MET = "yes", "no"

MAX_SUBGROUPS = 500
MAX_SEGMENTS = 100
MAX_SLICES = 3000
MAX_PERIODS = 1100
MAX_VERSIONS = 50
MAX_INPUTS = 200
MAX_TIERS = 10
MAX_BAND_EDGES = 50
# A run takes about 4 GB at either of these: slices times periods, over all versions and segments,
MAX_SLICE_PERIODS = 115_000
# and the occupied cells of slice, period, outcome and score bin.
MAX_BIN_CELLS = 18_000_000
MAX_ROWS_PER_PERIOD = 500_000_000
# The share of `alerts.budget` that goes to the tests of the inputs, where there are any.
INPUTS_BUDGET = 0.1
# Fewer rows of two files can have the same days, subgroups and scores by chance.
FEWEST_TO_TELL_TWINS = 10

SPANS = ("period", "last_3", "last_12", "baseline", "all")
SPAN_LENGTHS = {"period": 1, "last_3": 3, "last_12": 12}
CAUSES = ("stable", "prevalence", "case_mix", "calibration", "mixed", "unclear")
# A further cause of alerts: the decisions changed, at the same scores.
OVERRIDES = "overrides"
# A further cause, and a kind of alert: who was treated changed.
CARE = "care"
# The cause of an alert whose change is in when flags come, or how often they repeat.
TIMING = "timing"
# Good periods in a row before an alert resolves, so that it does not flap.
RECOVERY_PERIODS = 2
# With early reads: their share of what the tests of the rates may spend, divided equally among the ages.
EARLY_BUDGET = 0.5
MAX_EARLY_DAYS = 6
# The kinds of alert, in the order in which they are listed, each with its heading in the report.
KINDS = {
    "fairness": "A gap moved",
    "population": "Everyone moved",
    "standing_gap": "A gap from the start",
    "miscalibrated": "The scores are off",
    CARE: "Care after a flag",
    "limit": "A limit is broken",
    "data": "The data",
}
# The ways in which an input breaks. One that is `absent` is no longer in the source, though the model may have it.
PROBLEMS = ("missing", "unknown_values", "swapped", "stuck", "out_of_range", "shifted", "no_link", "absent")
# How far an input has drifted, broken or not.
INPUT_DRIFTS = ("small", "harmless", "material")
# What becomes of a gap in the whole within segments, where it comes from who is seen where.
VERDICTS = ("absent", "reversed", "smaller")
# The most periods on each side of a recorded change. Fewer come before it, so that they are the state that it met.
MOST_BEFORE_A_CHANGE, MOST_AFTER_A_CHANGE = 6, 12
CHANGE_VERDICTS = ("improved", "worsened", "moved", "unchanged", "too_early", "unclear")
TO_BASELINE = ("back", "away", "stayed", "unclear")
SEVERITIES = ("info", "warning", "critical")
STATES = ("open", "acknowledged", "resolved")


class Status(IntEnum):
    """Why a figure is withheld. The lowest that applies is the one published."""

    invalid = 0
    no_data = 1
    not_applicable = 2
    not_observable = 3
    pending = 4
    # By the privacy gate. It comes before every status that depends on what happened in the slice.
    withheld = 5
    not_followed = 6
    undefined = 7
    too_few = 8
    no_baseline = 9
    no_overlap = 10
    # From here on, the figure is shown.
    partial = 11
    incomplete = 12
    ok = 13

    @property
    def word(self) -> str:
        """As it is published."""
        return Status.too_few.name if self is Status.withheld else self.name


STATUSES = tuple(dict.fromkeys(status.word for status in Status))


def reaches(severity: str, level: str) -> bool:
    return SEVERITIES.index(severity) >= SEVERITIES.index(level)


def suggestion(word: str, known: Iterable[str]) -> str:
    """A "Did you mean" sentence for the nearest known word, or nothing."""
    by_folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1, cutoff=0.6)
    return f" Did you mean `{by_folded[nearest[0]]}`?" if nearest else ""


# The rule of `data_quality` for cases that a later score can still make positive.
STILL_WATCHED = "still_watched"
# And for cases whose next score is not yet overdue.
STILL_SCORED = "still_scored"
