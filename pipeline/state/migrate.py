"""Reading the `state.json` of earlier releases. Nothing is changed on disk until a run or an action saves the state."""

from typing import Any


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """The contents of `state.json`, from any earlier format to the present one."""
    if stored["format"] == 1:
        # Its files of counts stay as they are, and `format_1.py` reads them. Its periods' digests are not needed.
        periods = {
            period: {key: value for key, value in record.items() if key != "digest"}
            for period, record in stored["periods"].items()
        }
        stored = {**stored, "format": 2, "periods": periods}
    return stored
