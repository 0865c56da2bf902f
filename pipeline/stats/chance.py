"""The rough test that keeps small counts from tripping a rule or being named in a sentence."""

from typing import Any

# In standard errors. Rules outside the budget run on every slice and period with no correction for their
# number, so their bar is high: a normal figure passes it by chance about once in 16,000 times.
SURE = 4
# In standard errors. The customary lower bar, for what is only mentioned in an alert that is open anyway.
CLEAR = 3


def beyond_chance(difference: Any, variance: Any, errors: float = SURE) -> Any:
    """Whether a difference, of either sign, is over so many standard errors. False where either is NaN."""
    return difference**2 > errors**2 * variance
