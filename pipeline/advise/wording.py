"""Sentences that the advising commands share."""

from .rows import Rows


def about_the_rows(rows: Rows) -> list[str]:
    lines = []
    if rows.share < 1:
        lines.append(f"There are so many that a random one in {round(1 / rows.share):,} stands for them.")
    if rows.settings.has_weights:
        lines.append("The figures are weighted, apart from the numbers of cases.")
    return lines
