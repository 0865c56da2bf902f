"""Errors that are told to the user as they stand. Their text never holds a value from a row."""

from .names import (
    MAX_BIN_CELLS,
    MAX_SEGMENTS,
    MAX_SLICE_PERIODS,
    MAX_SLICES,
    MAX_SUBGROUPS,
    MAX_VERSIONS,
)


class FairdriftError(Exception):
    """A failure with a message written for the user."""

    exit_status = 1


class InputError(FairdriftError):
    """Bad settings or data. The message names the fault and its remedy."""

    exit_status = 2


class SourceUnavailableError(InputError):
    """A source that is locked, cut short or out of reach, which another try may find whole."""


class PortInUseError(InputError):
    """The local Prefect server cannot start on the port that was chosen."""


class DeliveryError(FairdriftError):
    """The tables were published, but a notification or an export did not arrive."""


def refuse(problems: list[str], heading: str = "") -> None:
    """Raise one error for all the problems, if there are any."""
    if len(problems) == 1:
        raise InputError(f"{heading}: {problems[0]}" if heading else problems[0])
    if problems:
        lines = "".join(f"\n  - {problem}" for problem in problems)
        raise InputError(f"{heading or 'The input'} has {len(problems)} problems:{lines}")


def safe_message(error: BaseException) -> str:
    """What may be stored or sent about a failure: other libraries' messages can quote rows."""
    if isinstance(error, FairdriftError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return f"Unexpected {type(error).__name__}. Run `fairdrift run --direct` to see where it arose."


def too_many_subgroups(column: str) -> InputError:
    return InputError(
        f"Column `{column}` has too many distinct values to be a group or case-mix column: the limit is "
        f"{MAX_SUBGROUPS}, and fewer where most rows have their own. If it is an identifier, take it out of "
        "`[columns]`; if it is a number, band it under `[bands]`."
    )


def too_many_segments(column: str) -> InputError:
    return InputError(
        f"`columns.segment` is `{column}`, which has over {MAX_SEGMENTS} values, the limit for segments. "
        "Use a coarser column, band it under `[bands]`, or make it one of `columns.groups`."
    )


def too_many_slices() -> InputError:
    return InputError(
        f"The groups and intersections, in the whole and in any segments, make over {MAX_SLICES:,} slices, the limit. "
        "Drop an intersection, or band or merge the values of a column."
    )


_LESS_TO_HOLD = (
    "Lengthen `periods.length`, drop an intersection, band or merge the values of a column, or leave out old rows "
    "with `source.where`. `fairdrift forget` drops periods that have left the source."
)


def too_many_slice_periods(found: int, limit: int) -> InputError:
    features = "tiers, early reads, inputs, score bands, strata, segments, weights and follow-up"
    lowered = f" Or use fewer {features}: with none, the limit is {MAX_SLICE_PERIODS:,}." * (limit < MAX_SLICE_PERIODS)
    return InputError(
        f"The slices times the periods, over all versions and segments, are at least {found:,}, and the limit is "
        f"{limit:,}. {_LESS_TO_HOLD}{lowered}"
    )


def too_many_bin_cells() -> InputError:
    return InputError(
        f"The scores fill over {MAX_BIN_CELLS:,} bins across the slices and periods, the limit. {_LESS_TO_HOLD}"
    )


def too_many_versions(column: str | None) -> InputError:
    return InputError(f"Column `{column}` has over {MAX_VERSIONS} values, the limit for versions.")
