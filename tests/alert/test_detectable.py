"""The smallest change that would be found."""

from benchmarks.studies.alerts import power_at_published_size


def test_the_published_detectable_change_is_found_about_four_times_in_five():
    found = [power_at_published_size("Black", "prevalence", seed)[1] for seed in range(30)]
    assert 0.6 <= sum(found) / len(found) <= 0.95
