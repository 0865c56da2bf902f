"""Telling a table of labels from one of events, every row of which makes a case positive."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

import polars as pl

from ...schemas.errors import InputError
from ...schemas.rows import is_dated
from ...schemas.settings import Settings
from ...schemas.sources import Outcomes
from .field import NOTHING, Field
from .files import File
from .scan import scan
from .selection import Selection
from .times import read_time
from .values import NO, YES, fold, read_name
from .wanted import folded

# A label has two classes, and perhaps a few values for what is not known yet.
MOST_CLASSES = 6
# A column with more values than that among so many first rows is not read to its end.
_FIRST_ROWS = 1000
# Of names as `words_of` gives them.
NAMED_AS_OUTCOME = r"\b(outcome|label|target|actual|truth|true|observed)s?\b|^(y|class|(\w+ )?(status|result))$"
NAMED_AS_EVENT = r"^((is|has|had) )?(died|dead|death|deceased|event|default(ed)?|bad|fraud)( (flag|ind|\d+ ?\w*))?$"
# Values that say, whatever the column's name, that some rows are negative.
OPPOSITES = [
    *zip(YES, NO, strict=True),
    ("1", "-1"),
    ("positive", "negative"),
    ("pos", "neg"),
    ("dead", "alive"),
    ("deceased", "alive"),
    ("died", "survived"),
    ("bad", "good"),
    ("b", "g"),
    ("ja", "nein"),
    ("ja", "nee"),
    ("oui", "non"),
    ("sim", "não"),
]
# Things that a case may or may not come to. With a further word, as in `fraud_type`, a name only describes an event.
_NAMED_AS_CONDITION = (
    r"^((is|has|had|was|hospital|discharge) )?"
    r"(mortality|surviv\w+|expired?|churn(ed)?|readmi\w+|recid\w*|delinquent|repaid|sepsis|disposition)"
    r"( (flag|ind|\d+ ?\w*))?$"
)
# A folded value that says that nothing happened.
_NO_EVENT = (
    r"no|(no|not|non)[-_ ](?!known|stated|recorded|specified|available|applicable|data).+"
    r"|alive|living|survived|censored|negative|benign|healthy|retained|stayed"
    r"|legit(imate)?|genuine|repaid|(fully )?paid"
)
_DATE = r"\d{1,4}[-/.]\w{1,3}[-/.]\d\d|(19|20)\d\d[01]\d[0-3]\d$"
_NAMED_AS_EVENT_TIME = r"\b(dod|death\w*|died|event|outcome|default\w*|churn\w*|readmi\w+|onset|fraud)\b"

# By column, its folded values; None stands for any that spell out no value.
Values = dict[str, set[str | None]]


def words_of(name: str) -> str:
    """A column's name as words in lower case: `PatientID` and `patient_id` are both `patient id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def refuse_label_in_files(files: Sequence[File], source: Outcomes, settings: Settings) -> None:
    if source.label or source.only_events:
        return
    found = []
    for file in files:
        # These columns are not used, so they may not stop a run. A fault of the whole file is told when it is read.
        with suppress(InputError), scan(file, source) as rows:
            found.append(_few_values(rows, source, settings))
    _refuse(found, source, settings)


def refuse_label_in_frame(rows: pl.LazyFrame, source: Outcomes, settings: Settings) -> None:
    if not (source.label or source.only_events):
        _refuse([_few_values(rows, source, settings)], source, settings)


def _few_values(rows: pl.LazyFrame, source: Outcomes, settings: Settings) -> Values:
    """Of each column that could be a label, in the rows that would be events. One too many where it has more."""
    in_use = (source.id or settings.columns.id, source.event_time, *settings.columns.labelled)
    others = {folded(name) for name in in_use if name}
    schema = rows.collect_schema()
    names = [name for name in schema if folded(name) not in others and _can_be_label(Field.of(schema, name))]
    if not names:
        return {}
    selection = Selection(rows, source, "`[outcomes]`")
    for place, name in enumerate(names):
        selection.take(str(place), name, "outcomes.label", read_name)
    is_event = pl.lit(True)
    if source.event_time:
        selection.take("event", source.event_time, "outcomes.event_time", partial(read_time, source=source, zone=None))
        is_event = is_dated(pl.col("event").dt.date())
    events = selection.frame().filter(is_event)
    first = events.head(_FIRST_ROWS).collect()
    found = {alias: first[alias].unique() for alias in map(str, range(len(names)))}
    if few := [alias for alias, values in found.items() if values.len() <= 2 * MOST_CLASSES]:
        distinct = events.select(pl.col(few).unique().head(_FIRST_ROWS).implode()).collect()
        found |= {alias: distinct[alias][0] for alias in few}
    classes = {names[int(alias)]: set(map(_class_of, values)) for alias, values in found.items()}
    for place, name in enumerate(names):
        if _is_event_time(name, classes[name], source):
            text = Field(name, pl.col(str(place)), pl.String()).text
            if events.select(text.has_nulls()).collect().item():
                classes[name].add(None)
    return classes


def _is_event_time(name: str, values: set[str | None], source: Outcomes) -> bool:
    """Whether the column has the events' dates, though `event_time` is not set."""
    is_named = re.search(_NAMED_AS_EVENT_TIME, words_of(name)) is not None
    return is_named and not source.event_time and _are_dates(values)


def _are_dates(values: set[str | None]) -> bool:
    return any(values) and all(re.match(_DATE, value) for value in values if value)


def _can_be_label(field: Field) -> bool:
    return field.is_text or field.dtype.is_numeric() or field.dtype in (pl.Boolean, pl.Date, pl.Datetime)


def _class_of(value: str | None) -> str | None:
    return None if value is None or value.strip().lower() in NOTHING else fold(value)


def _refuse(by_file: Iterable[Values], source: Outcomes, settings: Settings) -> None:
    together: Values = defaultdict(set)
    for found in by_file:
        for name, values in found.items():
            together[name] |= values
    suspects = [name for name, values in together.items() if _looks_like_label(name, values, source, settings)]
    if not suspects:
        _refuse_blank_dates(together, source)
        return
    if source.event_time:
        remedy = "Keep only the events with a condition on it in `outcomes.where`"
    else:
        remedy = "Name the label's column in `outcomes.label`"
    raise InputError(
        f"In `[outcomes]`, {' and '.join(f'`{name}`' for name in suspects)} looks like a label, but every row would "
        f"count as a positive. {remedy} or, if every row is a positive event, set `outcomes.only_events = true`."
    )


def _refuse_blank_dates(columns: Values, source: Outcomes) -> None:
    """A date that only some rows have is a label too, unless another is there in every row."""
    dated = {name: values for name, values in columns.items() if _is_event_time(name, values, source)}
    if dated and all(None in values for values in dated.values()):
        raise InputError(
            f"In `[outcomes]`, `{next(iter(dated))}` looks like the date of an event, but rows without one would count "
            "as positives too. Name it in `outcomes.event_time` or, if every row is a positive event, set "
            "`outcomes.only_events = true`."
        )


def _looks_like_label(name: str, values: set[str | None], source: Outcomes, settings: Settings) -> bool:
    classes = values - {None}
    if not 1 <= len(classes) <= MOST_CLASSES or _are_dates(values):
        return False
    if classes & {fold(label) for label in settings.labels.negative} and not classes <= {*YES, *NO}:
        return True
    is_yes_or_blank = None in values and classes <= {*YES, "x"}
    if re.search(f"{NAMED_AS_OUTCOME}|{NAMED_AS_EVENT}", words_of(name)):
        return len(classes) > 1 or classes <= set(NO) or is_yes_or_blank
    # A row with the time of an event is good evidence of one, which only a column's name outweighs.
    if source.event_time:
        return False
    if is_yes_or_blank:
        return True
    says_no_event = any(re.fullmatch(_NO_EVENT, value) for value in classes if value)
    if len(classes) > 1 and (says_no_event or re.search(_NAMED_AS_CONDITION, words_of(name))):
        return True
    is_pair = any({*pair} <= classes for pair in OPPOSITES)
    is_a_count = len(classes) > 2 and {"0", "1", "2"} <= classes
    return is_pair and not is_a_count
