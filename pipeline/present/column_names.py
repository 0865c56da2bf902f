"""What readers call the columns, by `about.names`. The tables' keys and the alerts' ids keep the source's names."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from ...schemas.names import AND
from ...schemas.settings import Settings
from .passage import Passage


class ColumnNames:
    def __init__(self, settings: Settings) -> None:
        columns, given = settings.columns, settings.about.names
        crossed = {
            attribute: AND.join(given.get(part, part) for part in parts)
            for attribute, parts in columns.attributes.items()
        }
        # Those that keep their names are here too, so that `site` is never found within `home site`.
        labelled = {column: given.get(column, column) for column in columns.labelled} | crossed
        self.known: Mapping[str, str] = {**given, **labelled}
        longest_first = "|".join(map(re.escape, sorted(labelled, key=len, reverse=True)))
        self._before_a_value = re.compile(rf"(?<!\w)(?:{longest_first})(?= = )") if given and labelled else None

    def of(self, name: str) -> str:
        """A column's or an attribute's."""
        return self.known.get(name, name)

    def in_text(self, text: str) -> str:
        """Every sentence gives a slice or a stratum as `column = value`, so that is all that needs finding."""
        if self._before_a_value is None:
            return text
        return self._before_a_value.sub(lambda found: self.of(found[0]), text)

    def in_lines(self, lines: Iterable[str]) -> list[str]:
        return [self.in_text(line) for line in lines]

    def in_passages(self, passages: Iterable[Passage]) -> list[Passage]:
        return [self.in_passage(passage) for passage in passages]

    def in_passage(self, passage: Passage) -> Passage:
        return replace(
            passage,
            title=self.in_text(passage.title),
            lines=self.in_lines(passage.lines),
            header=self.in_lines(passage.header),
            rows=[self.in_lines(row) for row in passage.rows],
        )
