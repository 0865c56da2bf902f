"""Refusing a run that would not fit in memory, as soon as that is sure."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date

from ...schemas.errors import too_many_bin_cells, too_many_slice_periods
from ...schemas.names import MAX_BIN_CELLS, MAX_SLICE_PERIODS
from ...schemas.settings import Settings
from ..read.values import fold
from .counts import Counts
from .tallies import DAYS, PARTS, SCORES, STRATA, TALLIES

# What each of these adds to the memory of a slice's period, in round figures, from runs over 104 weeks.
_A_FURTHER_CUBE = 1 / 2
_AN_INPUT = 1 / 10
_A_BAND = 1 / 50
_A_STRATUM = 1 / 100


def refuse_too_large(shapes: Iterable[tuple[int, int]], counts: Counts, settings: Settings) -> None:
    """From each cube's slices and periods, which the memory of a run follows."""
    of_strata = _A_STRATUM * counts[STRATA].n_unique(["column", "stratum"])
    _refuse_beyond(MAX_SLICE_PERIODS / (_size(settings) + of_strata), shapes)


def _size(settings: Settings) -> float:
    """How many plain ones a slice's period counts for."""
    scorings = settings.scorings
    further_cubes = max(len(one.tiers) for one in scorings) + len(settings.model.early_days)
    further_cubes += settings.has_unequal_cases + bool(settings.columns.segment)
    bands = max(len(one.bands) for one in scorings)
    return 1 + _A_FURTHER_CUBE * further_cubes + _AN_INPUT * len(settings.columns.inputs) + _A_BAND * bands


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
    """The stop while counting."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # By first and last period. Files of the same periods are summed, which leaves at least the most of any one.
        self._bin_cells: Counter[tuple[date, ...]] = Counter()
        # By version. The spellings of one subgroup are one slice.
        self._slices: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        self._periods: dict[str, set[date]] = defaultdict(set)

    def add(self, counts: Counts) -> Counts:
        """The same counts, unless they and those before them are sure to be too many."""
        periods = sorted(counts[DAYS]["period"])
        stretch = (*periods[:1], *periods[-1:])
        self._bin_cells[stretch] = max(self._bin_cells[stretch], _bin_cells(counts))
        _refuse_bins(self._bin_cells.total())
        for version, attribute, subgroup in counts[SCORES].select("version", "attribute", "subgroup").unique().rows():
            self._slices[version].add((attribute, *map(fold, subgroup.split(PARTS))))
        for version, period in counts[SCORES].select("version", "period").unique().rows():
            self._periods[version].add(period)
        shapes = [(len(slices), len(self._periods[version])) for version, slices in self._slices.items()]
        _refuse_beyond(MAX_SLICE_PERIODS / _size(self._settings), shapes)
        return counts
