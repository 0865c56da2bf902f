"""Refusing a run that would not fit in memory, as soon as that is sure."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date

from ...schemas.errors import too_many_bin_cells, too_many_slice_periods
from ...schemas.names import MAX_BIN_CELLS, MAX_SLICE_PERIODS
from ...schemas.settings import Settings
from .counts import Counts
from .tallies import DAYS, INPUTS, STRATA, TALLIES

# What each of these adds to the memory of a slice's period, in round figures, from runs over 104 weeks.
_A_FURTHER_CUBE = 1 / 2
_AN_INPUT = 1 / 10
_A_BAND = 1 / 50
_A_STRATUM = 1 / 100


def refuse_too_large(shapes: Iterable[tuple[int, int]], counts: Counts, settings: Settings) -> None:
    """From each cube's slices and periods, which the memory of a run follows."""
    scorings = [settings.scoring(version) for version in (None, *settings.versions)]
    further_cubes = max(len(one.tiers) for one in scorings) + len(settings.model.early_days)
    further_cubes += settings.has_unequal_cases + bool(settings.columns.segment)
    size = 1 + _A_FURTHER_CUBE * further_cubes + _of_inputs(settings)
    size += _A_BAND * max(len(one.bands) for one in scorings)
    size += _A_STRATUM * counts[STRATA].n_unique(["column", "stratum"])
    _refuse_beyond(MAX_SLICE_PERIODS / size, shapes)


def _of_inputs(settings: Settings) -> float:
    return _AN_INPUT * len(settings.columns.inputs)


def _refuse_beyond(limit: float, shapes: Iterable[tuple[int, int]]) -> None:
    if (found := sum(slices * periods for slices, periods in shapes)) > limit:
        raise too_many_slice_periods(found, int(limit))


def refuse_too_many_bins(counts: Counts) -> None:
    _refuse_bins(_bin_cells(counts))


def _bin_cells(counts: Counts) -> int:
    return sum(counts[tally].height for tally in TALLIES if "bin" in tally.keys)


def _refuse_bins(cells: int) -> None:
    if cells > MAX_BIN_CELLS:
        raise too_many_bin_cells()


class Room:
    """The stop while counting, for the tallies that could fill the memory before the cubes are built."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # By first and last period. Files of the same periods are summed, which leaves at least the most of any one.
        self._bin_cells: Counter[tuple[date, ...]] = Counter()
        # By version, those that inputs were counted in.
        self._slices: dict[str, set[tuple[str, str]]] = defaultdict(set)
        self._periods: dict[str, set[date]] = defaultdict(set)

    def add(self, counts: Counts) -> Counts:
        """The same counts, unless they and those before them are sure to be too many."""
        periods = sorted(counts[DAYS]["period"])
        stretch = (*periods[:1], *periods[-1:])
        self._bin_cells[stretch] = max(self._bin_cells[stretch], _bin_cells(counts))
        _refuse_bins(self._bin_cells.total())
        if counts[INPUTS].height:
            cells = counts[INPUTS].select("version", "period", "attribute", "subgroup").unique()
            for version, period, attribute, subgroup in cells.rows():
                self._slices[version].add((attribute, subgroup))
                self._periods[version].add(period)
            shapes = [(len(slices), len(self._periods[version])) for version, slices in self._slices.items()]
            _refuse_beyond(MAX_SLICE_PERIODS / (1 + _of_inputs(self._settings)), shapes)
        return counts
