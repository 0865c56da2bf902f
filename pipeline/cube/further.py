"""What a cube gains from the edges that are counted beside its thresholds: tiers, overrides and score bands.

Each is laid out on its own, so none of them moves the main figures.
"""

from dataclasses import replace

import numpy as np

from ..privacy.gate import Gate
from ..stats.arrays import CLASSES
from .bands import bands_of
from .care import Care
from .cube import Cube, OnAxis
from .overrides import Overrides
from .score_cells import ScoreCells


def with_further_edges(cube: Cube, scores: ScoreCells) -> Cube:
    if not cube.scoring.has_score or cube.timeline.ledger.age:
        return cube
    if cube.scoring.cut_offs:
        sides = scores.cells["by_cut_off"], scores.cells["flagged"]
        gate = replace(cube.gate, overrides=scores.cases(*sides))
        cube = replace(cube, gate=gate, overrides=Overrides(scores.sample(*sides), cube.timeline))
    gate = _gate_of_tiers(cube, scores)
    tiers = {name: _tier(cube, scores, name, gate) for name, _ in cube.scoring.tiers}
    bands = bands_of(scores, lambda: cube.baseline_risk)
    return replace(cube, tiers=tiers, bands=bands, with_cut_off=_with_cut_off(scores))


def _with_cut_off(main: ScoreCells) -> OnAxis | None:
    """It was not counted as an edge, but each cell has its verdict."""
    scoring = main.scoring
    if scoring.thresholds or not scoring.cut_offs:
        return None
    _, cut_off = scoring.cut_offs[0]
    passed = np.where(main.cells["by_cut_off"] == 1, scoring.sign * cut_off, -np.inf)
    cells = main.cells | {"strictest_passed": np.maximum(main.cells["strictest_passed"], passed)}
    scores = ScoreCells(cells, main.slices, main.timeline.under(scoring.cut_at([cut_off])))
    periods = scores.sample(cells["outcome"], cells["flagged"])
    return OnAxis(scores.axis, scores.bins, periods, scores.fine(), Care.of(scores))


def _tier(cube: Cube, main: ScoreCells, name: str, gate: Gate) -> Cube:
    settings = cube.settings.at_tier(name)
    scoring = settings.scoring(cube.version)
    scores = ScoreCells(main.cells, cube.slices, cube.timeline.under(scoring))
    return replace(
        cube,
        settings=settings,
        scoring=scoring,
        timeline=scores.timeline,
        axis=scores.axis,
        fine_bins=scores.bins,
        gate=gate,
        periods=scores.sample(scores.cells["outcome"], scores.thresholds_passed),
        fine=scores.fine(),
        strata={},
        overrides=None,
        care=Care.of(scores),
        tier=name,
        main=cube,
        exact=scores.exact,
    )


def _gate_of_tiers(cube: Cube, scores: ScoreCells) -> Gate:
    """Two thresholds' counts differ by the cases between them, whom the strict level must protect too."""
    if not (cube.scoring.tiers and cube.gate.privacy.strict):
        return cube.gate
    cells, tiers = scores.cells, [threshold for _, threshold in cube.scoring.tiers]
    tiers_passed = scores.cut_at(tiers).thresholds_passed
    # Beside a decision, it is the override rates that give the cases past the main threshold.
    past_main = cells["by_cut_off"] == 1 if cube.scoring.cut_offs else cells["flagged"] & bool(cube.scoring.schedule)
    stretch = (2 * tiers_passed + past_main.astype(np.int16), 2 * len(tiers) + 2)
    return replace(cube.gate, between_thresholds=scores.summed(cells["cases"], (cells["outcome"], CLASSES), stretch))
