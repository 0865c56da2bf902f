"""A first settings file, proposed from a look at the data. Each module settles one part of it."""

from ....schemas.sources import Source
from ...read.files import skipped_notices
from .data import Data
from .draft import Draft, Given, Question, Questioner
from .groups import propose_groups, propose_id, propose_version
from .inputs import propose_inputs
from .outcome import propose_decision, propose_outcome
from .scale import propose_scale
from .score import propose_score, take_positive_class
from .time import propose_time

__all__ = ["Draft", "Given", "Question", "propose"]


def propose(source: Source, given: Given, ask: Questioner) -> Draft:
    """Where the data can be read in two ways and nothing is `given`, `ask` is called for the answer."""
    draft = Draft(Data(source), given, ask)
    draft.notes += skipped_notices(draft.data.files)
    propose_time(draft)
    propose_score(draft)
    propose_decision(draft)
    propose_outcome(draft)
    if draft.score:
        take_positive_class(draft)
    propose_version(draft)
    propose_id(draft)
    propose_groups(draft)
    if draft.score:
        propose_scale(draft)
    if draft.outcome:
        question = Question("--horizon-days", "How many days until an outcome is final (0 if at once)?")
        days = draft.number(question) if given.horizon_days is None else given.horizon_days
        draft.set("model", "outcome_horizon_days", days, "how long until an outcome is final")
    propose_inputs(draft)
    for role, name in draft.sizes().items():
        draft.notes.append(
            f"Left `{name}` out. If it says how many cases each row stands for, set `columns.{role}`: "
            "until then each row is one case. If the model is fed it, add it to `columns.inputs`."
        )
    return draft
