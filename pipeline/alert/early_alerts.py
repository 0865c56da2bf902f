"""What an alert says of early reads."""

import numpy as np

from ...schemas.metrics import UNTOUCHED_RATIO, WATCHED
from ...schemas.names import SPAN_LENGTHS
from ..cube.cube import Cube
from ..present.sentences import moved, periods_named
from ..privacy.early import EarlyGate
from .early_changes import EarlyChange, EarlySign
from .watch import PREVALENCE, Levels, Movement, movement_from

# The tests at equal scores, each with the cases that it is about. The first that is clear is told.
_AT_EQUAL_SCORES = {
    "observed_expected": "For the same scores",
    UNTOUCHED_RATIO: "Among the cases that were neither flagged nor treated",
}


def early_message(whole: Cube, change: EarlyChange) -> str:
    """For a change that only early reads have shown."""
    sentences = [early_read(whole, change)]
    if resolution := early_resolution(change):
        return " ".join([*sentences, resolution])
    if all(sign.incident.resolved for sign in change.signs):
        sentences.append("It has since ended.")
    # Of the periods that were named: a younger age can put the onset earlier.
    sign = _told(change)
    has_final = sign.final_outcomes_in(sign.incident.first)
    sentences.append(
        "The final outcomes so far have not confirmed it." if has_final else "The final outcomes will join this alert."
    )
    return " ".join(sentences)


def early_resolution(change: EarlyChange) -> str | None:
    if change.taken_over:
        return "A later alert tells of these cases' final outcomes."
    return "It has ended, and the final outcomes never confirmed it." if change.decided else None


def _told(change: EarlyChange) -> EarlySign:
    """At the oldest age that showed it, which has the most events."""
    return max(change.own_signs, key=lambda sign: sign.days)


def early_read(whole: Cube, change: EarlyChange) -> str:
    """With the figures of the `early` table."""
    sign = _told(change)
    who = sign.read.cube.slices[sign.incident.row]
    read = next(part for part in whole.early[sign.days].parts if part.slices.segment == who.segment)
    timeline, row = read.timeline, read.slices.index(who)
    window = sign.incident.periods(sign.read.timeline, sign.read.has_outcomes)[-SPAN_LENGTHS["last_12"] :]
    against = sign.incident.against or timeline.baseline
    base = "the baseline's average" if against == whole.timeline.baseline else periods_named(timeline, against)
    opening = f"For {who} in {periods_named(timeline, window)}, against {base}, an early read at {sign.days} days shows"

    levels = Levels(read, timeline.cut(window))
    movement = movement_from(levels.of([against], outcomes=True), levels.of([window], outcomes=True))
    before, after = (float(level.value[row, 0, PREVALENCE]) for level in (movement.base, movement.now))
    if EarlyGate(whole).withholds(read, [against, window])[row].any() or not np.isfinite([before, after]).all():
        return f"{opening} that outcomes were not as expected; their figures are withheld."
    share = moved("prevalence", before, after, label="the share with an event by then")
    return f"{opening} that {share}.{_at_equal_scores(read, movement, row)}"


def _at_equal_scores(read: Cube, movement: Movement, row: int) -> str:
    for name, cases in _AT_EQUAL_SCORES.items():
        place = row, 0, WATCHED.index(name)
        if read.scoring.has_score and movement.is_clear[place]:
            return f" {cases}, such events were {'more' if movement.delta[place] > 0 else 'less'} common."
    return ""
