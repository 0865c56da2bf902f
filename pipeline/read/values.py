"""Reading yes/no values, labels, bands and ids from columns of any type that can hold them."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from ...schemas.names import MISSING
from ...schemas.section import Label
from ...schemas.sources import Source
from .field import NARROWED, NO_LABEL, NOTHING, Field, Reading, WrongTypeError
from .numbers import AS_WRITTEN, read_number

# A whole number that is written with decimals, such as 1.0.
_WHOLE = r"^(-?\d+)[.,]0+$"
_INVISIBLE = "[\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}]"
_NARROWING = str.maketrans(NARROWED)
_UUID = r"(?i-u)^\{?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?$"
# Of bytes in hexadecimal. Every standard UUID has a byte that is not.
_PRINTABLE = r"^([2-7][0-9a-f])*$"
YES = ["1", "true", "yes", "t", "y"]
NO = ["0", "false", "no", "f", "n"]


def _tidy(label: object) -> str:
    """Trimmed, with plain spaces, in one Unicode form, and 1 for 1.0."""
    text = str(label).lower() if isinstance(label, bool) else str(label)
    visible = re.sub(_INVISIBLE, "", unicodedata.normalize("NFC", text))
    return re.sub(_WHOLE, r"\1", " ".join(visible.split()))


def shown_label(label: object) -> str:
    """A group's or stratum's label as it is shown."""
    text = _tidy(label)
    return MISSING if text.lower() in NO_LABEL else text


def fold(label: object) -> str:
    """What all the spellings of one label share."""
    return shown_label(label).translate(_NARROWING).lower()


def read_yes_no(
    field: Field, yes: Sequence[Label] = (), no: Sequence[Label] = (), unknown: Sequence[Label] = (), keys: str = ""
) -> Reading:
    """1, 0 or null. Without labels, 0/1, true/false and yes/no are understood. `keys` are the settings for labels."""
    advice = "the labels set. Add them to one of" if yes else "0/1, true/false or yes/no. Say what they mean with"
    remedy = f"values other than {advice} {keys}, or remove any row that is no case, such as a total"
    if field.dtype == pl.Boolean and not yes:
        return Reading(field.values.cast(pl.Int8))
    if field.dtype.is_numeric() and not (yes or unknown):
        numbers = field.without_nan
        return Reading((numbers == 1).cast(pl.Int8), lambda _: (numbers != 0) & (numbers != 1), remedy)
    if not (field.is_text or field.dtype.is_numeric() or field.dtype == pl.Boolean):
        raise WrongTypeError("0/1, true/false, yes/no or labels")
    ones = [_tidy(label).lower() for label in yes] or YES
    zeros = [_tidy(label).lower() for label in no] or NO
    meanings = dict.fromkeys(zeros, 0) | dict.fromkeys(ones, 1)
    not_known = [*NOTHING, *(_tidy(label).lower() for label in unknown)]

    def folded(rows: pl.Expr) -> pl.Expr:
        return field.only(rows).raw.map_batches(_lower_and_tidy, pl.String, is_elementwise=True)

    # Folding is slow, so the usual spellings are looked up as they stand.
    usual = field.raw.replace_strict(_usual_spellings(meanings), default=None, return_dtype=pl.Int8)
    unusual = folded(usual.is_null()).replace_strict(meanings, default=None, return_dtype=pl.Int8)
    return Reading(pl.coalesce(usual, unusual), lambda read: ~folded(read.is_null()).is_in(not_known), remedy)


def _lower_and_tidy(texts: pl.Series) -> pl.Series:
    spellings = {text: _tidy(text).lower() for text in texts.drop_nulls().unique()}
    return texts.replace(spellings)


def _usual_spellings(meanings: dict[str, int]) -> dict[str, int]:
    return {
        spelling: meaning
        for word, meaning in meanings.items()
        for spelling in (word, word.title(), word.upper())
        if spelling.lower() == word
    }


def read_label(field: Field) -> Reading:
    _require_label_type(field)
    if field.labels is not None:
        return Reading(field.labels)
    return Reading(field.values if field.dtype in (pl.Categorical, pl.Enum) else field.raw)


def read_name(field: Field) -> Reading:
    _require_label_type(field)
    no_name = [spelling for word in NO_LABEL for spelling in (word, word.upper())]
    return Reading(pl.when(~field.raw.is_in(no_name)).then(field.raw))


def read_id(field: Field) -> Reading:
    if field.dtype.is_integer():
        return Reading(field.values.cast(pl.Int128 if field.dtype in (pl.UInt64, pl.Int128) else pl.Int64))
    if field.dtype == pl.Binary:
        field = Field(field.name, _text_of_bytes(field.values), pl.String())
    _require_label_type(field)
    return Reading(field.text.map_batches(_plain_ids, pl.String, is_elementwise=True))


def _text_of_bytes(values: pl.Expr) -> pl.Expr:
    """Text that was stored as bytes is that text. Other bytes, such as a UUID's, are given in hexadecimal."""
    digits = values.bin.encode("hex")
    return pl.coalesce(pl.when(digits.str.contains(_PRINTABLE)).then(values).cast(pl.String), digits)


def _plain_ids(ids: pl.Series) -> pl.Series:
    """1 for 1.0, and a UUID as its digits in lower case."""
    if ids.str.contains_any([".0", ",0"]).any():
        ids = ids.str.replace(_WHOLE, "$1")
    is_uuid = ids.str.contains(_UUID).fill_null(False)
    if not is_uuid.any():
        return ids
    digits = ids.str.to_lowercase().str.replace_all("-", "", literal=True).str.strip_chars("{}")
    return digits.zip_with(is_uuid, ids)


def _require_label_type(field: Field) -> None:
    if not field.can_be_labels:
        raise WrongTypeError("text, whole numbers or booleans")


def band_names(edges: Sequence[float]) -> list[str]:
    shown = [f"{edge:.10g}" for edge in edges]
    inner = [f"{low} to under {high}" for low, high in pairwise(shown)]
    return [f"under {shown[0]}", *inner, f"{shown[-1]} and over"]


def read_band(field: Field, source: Source, edges: Sequence[float]) -> Reading:
    number = read_number(field, source, edges, AS_WRITTEN).values
    names = band_names(edges)
    edges_passed = pl.sum_horizontal((number >= edge).cast(pl.UInt32) for edge in edges)
    bands = pl.when(number.is_not_nan()).then(edges_passed.replace_strict(range(len(names)), names))
    if not field.is_text:
        return Reading(bands)
    return Reading(bands, lambda _: number.is_nan(), "text that is not a number, so cannot be banded")
