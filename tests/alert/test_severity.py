"""The rule for a serious harm."""

import pytest
from fairdrift.pipeline.alert.severity import serious_harms


@pytest.mark.parametrize(
    ("metric", "before", "after", "serious_for"),
    [
        ("selection_rate", 0.23, 0.47, {"adverse", None}),
        ("selection_rate", 0.30, 0.48, {"adverse", None}),
        ("selection_rate", 0.01, 0.02, {"adverse", None}),
        ("selection_rate", 0.30, 0.40, set()),
        ("selection_rate", 0.90, 0.80, {"benefit", None}),
        ("tpr", 0.55, 0.35, {"benefit", None}),
        ("tpr", 0.35, 0.90, set()),
        ("fpr", 0.10, 0.16, {"adverse", None}),
        ("prevalence", 0.05, 0.50, set()),
    ],
)
def test_a_rate_harms_by_its_size_and_direction(metric, before, after, serious_for):
    found = {
        flag_is for flag_is in ("benefit", "adverse", None) if serious_harms({metric: (before, after)}, 1, flag_is)
    }
    assert found == serious_for


def test_calibration_that_is_twice_as_far_off_harms_whatever_a_flag_is():
    assert serious_harms({}, 2.1, "adverse") == ["observed_expected"]
    assert serious_harms({}, 1.9, "adverse") == []
