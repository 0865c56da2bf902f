"""The cubes of the segments.

Each is built from its own counts, just as a run on its rows alone would build it, and so has its own score axis,
references and baseline. What concerns them all, which is privacy and the tests behind the alerts, needs one axis
and one list of slices. That is the joint cube.
"""

from collections import defaultdict
from dataclasses import fields, replace
from functools import cache

import numpy as np
import polars as pl

from ...schemas.errors import too_many_slices
from ...schemas.names import ALL, MAX_SLICES
from ...schemas.settings import Settings
from ..count.binning import Binning
from ..count.counts import Counts
from ..count.room import refuse_too_large
from ..count.tallies import PARTS, in_segments
from ..privacy.gate import Gate
from ..privacy.part import Joint, PartGate
from ..stats.arrays import Array
from .assemble import Assembly
from .cube import Cube
from .labels import Naming, natural_order
from .slices import Slice, Slices

_COUNTED = ["attribute", "subgroup"]
_OWN = {"segment": pl.String, "own_attribute": pl.Categorical, "own_subgroup": pl.Categorical}


def with_segments(cubes: list[Cube], counts: Counts, naming: Naming, binning: Binning) -> list[Cube]:
    """From each version's whole."""
    settings = cubes[0].settings
    if not settings.columns.segment:
        return cubes
    labels = _labels(counts, settings, naming)
    own_counts = _split(counts, labels)
    assemblies = [_assemblies(cube, own_counts, naming) for cube in cubes]
    wholes = [(len(cube.slices), len(cube.timeline.starts)) for cube in cubes]
    refuse_too_large([*wholes, *(assembly.shape for own in assemblies for assembly in own.values())], counts, settings)
    return [_divided(cube, own, counts, labels, naming, binning) for cube, own in zip(cubes, assemblies, strict=True)]


def _labels(counts: Counts, settings: Settings, naming: Naming) -> pl.DataFrame:
    """Each attribute and subgroup that was counted within a segment, with what it would be on the segment's rows."""
    attributes = in_segments(settings)
    counted = pl.concat(frame.select(_COUNTED).unique() for frame in counts.frames.values() if "subgroup" in frame)
    counted = counted.unique().filter(pl.col("attribute").cast(pl.String).is_in(list(attributes)))
    own = []
    for attribute, subgroup in counted.rows():
        segment, *parts = subgroup.split(PARTS)
        shown = naming.shown(attributes[attribute][:1], segment)
        own.append((shown, attribute.partition(PARTS)[2], PARTS.join(parts) if parts else ALL))
    return counted.hstack(pl.DataFrame(own, _OWN, orient="row"))


def _split(counts: Counts, labels: pl.DataFrame) -> dict[str, Counts]:
    frames: dict[str, dict[str, pl.DataFrame]] = defaultdict(dict)
    for name, frame in counts.frames.items():
        if "subgroup" in frame:
            rows = frame.join(labels, on=_COUNTED).with_columns(attribute="own_attribute", subgroup="own_subgroup")
            by_segment = rows.select("segment", *frame.columns).partition_by("segment", as_dict=True, include_key=False)
            for (segment,), own in by_segment.items():
                frames[segment][name] = own
    return {segment: Counts(frames[segment]) for segment in sorted(frames, key=natural_order)}


def _assemblies(whole: Cube, own_counts: dict[str, Counts], naming: Naming) -> dict[str, Assembly]:
    timeline, version = whole.timeline, whole.version
    assemblies = {
        segment: Assembly(own, version, timeline.ledger, naming, segment, timeline.starts)
        for segment, own in own_counts.items()
        if version in own.versions
    }
    if len(whole.slices) + sum(len(assembly.slices) for assembly in assemblies.values()) > MAX_SLICES:
        raise too_many_slices()
    return assemblies


def _divided(
    whole: Cube, assemblies: dict[str, Assembly], counts: Counts, labels: pl.DataFrame, naming: Naming, binning: Binning
) -> Cube:
    if not assemblies:
        return whole
    parts = [whole, *(assembly.cube(binning) for assembly in assemblies.values())]
    joint = _JointAssembly(counts, parts, labels, naming).cube(binning)
    *parts, joint = _behind_one_gate([*parts, joint])
    return replace(parts[0], segments=dict(zip(assemblies, parts[1:], strict=True)), joint=joint)


def _behind_one_gate(cubes: list[Cube]) -> list[Cube]:
    """The last is the joint one. Bands add up across segments only where they all have the same edges."""
    joint = cubes[-1]
    same_bands = len({tuple(cube.bands.edges) for cube in cubes if cube.bands}) == 1
    strata = {column: own.names for column, own in joint.strata.items()}
    shared = cache(lambda gate: Joint(gate, strata, joint.bands.cases if joint.bands and same_bands else None))

    def gated(cube: Cube, of_joint: Cube) -> Cube:
        own = {field.name: getattr(cube.gate, field.name) for field in fields(Gate) if field.init}
        rows = joint.slices.index(cube.slices[0]) + cube.slices.rows
        tiers = {name: gated(tier, of_joint.tiers[name]) for name, tier in cube.tiers.items()}
        return replace(cube, gate=PartGate(**own, joint=shared(of_joint.gate), rows=rows), tiers=tiers)

    return [gated(cube, joint) for cube in cubes]


class _JointAssembly(Assembly):
    def __init__(self, counts: Counts, parts: list[Cube], labels: pl.DataFrame, naming: Naming) -> None:
        """The whole is the first of the parts."""
        self.parts, self.labels = parts, labels
        # The row at which each part's slices begin.
        self.firsts = np.cumsum([0, *(len(part.slices) for part in parts[:-1])]).tolist()
        super().__init__(counts, parts[0].version, parts[0].timeline.ledger, naming)

    def _slices(self, counted: pl.DataFrame) -> tuple[Slices, pl.DataFrame]:
        of_whole, whole_rows = super()._slices(counted)
        names = [one for part in self.parts for one in part.slices]
        placed = [(part.slices, first) for part, first in zip(self.parts, self.firsts, strict=True)]
        parent = np.concatenate([np.where(own.is_total, of_whole.whole, own.parent + first) for own, first in placed])
        reference = np.concatenate([own.reference + first for own, first in placed])
        columns = {**of_whole.columns, ALL: (self.settings.columns.segment or "",)}

        row_of = {one: row for row, one in enumerate(names)}
        labels = self.labels.join(counted, on=_COUNTED)
        rows = [
            row_of.get(Slice(attribute, self.naming.shown(of_whole.columns[attribute], subgroup), segment))
            for segment, attribute, subgroup in labels.select(*_OWN).rows()
        ]
        segment_rows = labels.select(*_COUNTED, slice=pl.Series(rows, dtype=pl.Int16)).drop_nulls()
        return Slices(names, parent, reference, columns), pl.concat([whole_rows, segment_rows])

    def _overlaps(self) -> list[Array]:
        """What a segment's slice shares with another there, it shares with that one in the whole."""
        in_whole, whole = self.slices.in_whole, self.slices.whole
        found = [[pairs] for pairs in self.parts[0].overlaps]
        for part, first in zip(self.parts[1:], self.firsts[1:], strict=True):
            subgroups = np.flatnonzero(~part.slices.is_total)
            sizes, total = part.periods.cases[subgroups], first + part.slices.whole
            rows = first + subgroups
            for position, pairs in enumerate(part.overlaps):
                (one, other), shared = first + pairs[:2].astype(int), pairs[2]
                size = sizes[:, position]
                further = [
                    (one, other, shared),
                    (in_whole[one], other, shared),
                    (one, in_whole[other], shared),
                    (rows, in_whole[rows], size),
                    (total, in_whole[rows], size),
                    (rows, whole, size),
                ]
                found[position] += [np.stack(np.broadcast_arrays(*columns)) for columns in further]
        joined = [np.concatenate(pairs, axis=1) for pairs in found]
        return [pairs[:, pairs[2] > 0].astype(self.parts[0].overlaps[0].dtype) for pairs in joined]
