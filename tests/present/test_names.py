"""`about.names` in sentences, and which slices a long table keeps."""

import re

import polars as pl
import pytest
from fairdrift.pipeline.present.column_names import ColumnNames
from fairdrift.pipeline.present.summary import summarise
from fairdrift.pipeline.simulate.world import Change, World
from fairdrift.schemas.config import load_settings
from fairdrift.schemas.errors import InputError

from ..inputs import support as fed
from ..support import SMALL, settings, simulated, tables_of


def test_alerts_use_the_names_and_keep_their_ids_and_keys():
    rows = fed.cases(**fed.when(fed.LATE & fed.NORTH, None, "lactate"))
    columns = {"groups": ["site"], "inputs": fed.INPUTS}
    names = {"site": "hospital", "lactate": "blood lactate"}
    raw, named = (tables_of(rows, columns=columns, about={"names": given}) for given in ({}, names))
    keys = ["alert_id", "attribute", "subgroup", "suspect_input"]
    assert named["alerts"][keys].equals(raw["alerts"][keys])
    (before,), (after,) = (tables["alerts"].filter(topic="change")["message"] for tables in (raw, named))
    assert "lactate went missing" in before and "site = North" in before
    assert after == before.replace("site = ", "hospital = ").replace("lactate", "blood lactate")
    assert "suspect blood lactate]" in next(summarise(named, "simulated").passages()).lines[1]

    told = [named.explain("site", "North"), named.explain(input="blood lactate"), named.whatif("site")]
    assert not re.search(r"site|(?<!blood )lactate", " ".join(map(str, told)))
    assert "thresholds by hospital" in str(told[-1]) and "blood lactate for everyone" in str(told[1])


def test_only_a_whole_column_before_a_value_is_renamed():
    columns = {"groups": ["site", "home site", "age"], "intersections": [["age", "site"]]}
    names = ColumnNames(load_settings(settings(SMALL, columns=columns, about={"names": {"site": "age", "age": "\\1"}})))
    text = "site = age; home site = x; age & site = 1 & site; stage = 2; the site's average"
    assert names.in_text(text) == "age = age; home site = x; \\1 & age = 1 & site; stage = 2; the site's average"


@pytest.mark.parametrize(
    ("names", "complaint"),
    [({"Sex": "gender"}, "Did you mean `sex`"), ({"sex": "site"}, "two columns"), ({"sex": " "}, "not blank")],
)
def test_names_that_would_mislead_are_refused(names, complaint):
    with pytest.raises(InputError, match=complaint):
        load_settings(settings(SMALL, columns={"groups": ["sex", "site"]}, about={"names": names}))


def test_of_many_slices_the_summary_keeps_those_that_matter():
    wards = {f"ward {number:02}": (0.02, 0) for number in range(49)} | {"ward 98": (0.02, -1.5)}
    world = World(
        20_000, 7, groups={"ward": wards}, changes=[Change("scores_moved", 6, where={"ward": "ward 48"}, size=-2)]
    )
    tables = simulated(world)
    (version,) = summarise(tables, "simulated").versions
    reference = tables["gaps"].select(pl.first("reference")).item()
    kept = [row[0] for row in version.rates.rows]
    assert len(kept) == 40 and {"everyone", "ward = ward 48", "ward = ward 98", f"ward = {reference}"} <= set(kept)
    assert "ward = ward 48" in [row[0] for row in version.latest.rows]
