"""Infer the type of a plain table's column from its cells, as they were written."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from etl.formats.seeds import TYPES

# Programs also write the far ends of a double, which nobody types into a seed.
_FORMS = {kind: form.pattern for kind, form in TYPES.items()}
_FORMS["DOUBLE"] += r"|-?(inf(inity)?|[1-9][0-9]*\.[0-9]+|[0-9](\.[0-9]+)?e[-+]?[0-9]{3})"
# As R, pandas, spreadsheets and databases write a missing value.
_GAP = r"|na|#?n/a|<na>|nan|null|none|\\n"
# Where a comma may be the decimal sign, 1.200 may be twelve hundred.
_GROUPED = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"
_LIKE_A_NUMBER = r"[-+\x{2212}(]?[$€£]?[0-9]+([., '\x{a0}\x{202f}][0-9]{3})*([.,][0-9]+)?[-)]?[ \x{a0}]?[%€]?"


class Survey(NamedTuple):
    # The types that every value fits, the narrowest first.
    types: list[str]
    values: int
    # How many cells look like numbers to a person, and the index of the first that cannot be read as one.
    numbers: int = 0
    odd: int | None = None


def survey(cells: pa.Array, has_decimal_commas: bool) -> Survey:
    values = as_numbers(cells, has_decimal_commas)
    if has_decimal_commas:
        has_point = pc.match_substring(cells, ".")
        if _matches(values, _GROUPED).true_count == has_point.true_count:
            values = pc.if_else(has_point, _unfit(cells), values)
    fits = {kind: _matches(values, form) for kind, form in _FORMS.items()}
    is_number = pc.or_(fits["BIGINT"], fits["DOUBLE"])
    # Digits that fit no type are a code, like 007.
    odd = pc.indices_nonzero(pc.invert(pc.or_(is_number, _matches(values, r"\+?[0-9]+"))))
    return Survey(
        [kind for kind, fit in fits.items() if pc.all(fit, min_count=0).as_py()],
        len(values) - values.null_count,
        pc.or_(is_number, _matches(cells, _LIKE_A_NUMBER)).true_count,
        odd[0].as_py() if len(odd) else None,
    )


def without_gaps(cells: pa.Array) -> pa.Array:
    """Turn marks like `NA` into nulls. Do not use it on a text column, where `NA` may be Namibia."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(_matches(cells, _GAP), pa.nulls(len(cells), cells.type), cells)


def as_numbers(cells: pa.Array, has_decimal_commas: bool) -> pa.Array:
    """Spell numbers as SQL does. 1.234 beside 0,5 is not clear, nor 60% beside 40, so they fit no type."""
    cells = without_gaps(cells)
    if has_decimal_commas and pc.match_substring(cells, ",").true_count:
        swapped = pc.replace_substring(cells, ".", ","), pc.replace_substring(cells, ",", ".")
        cells = pc.if_else(pc.match_substring(cells, "."), *swapped)
    if pc.all(pc.ends_with(cells, "%")).as_py():
        cells = pc.replace_substring_regex(cells, r"[ \x{a0}]*%$", "e-2")
    return cells


def as_integers(numbers: pa.Array) -> pa.Array:
    """Spoil the cells that hold fractions, so that a cast to an integer fails and does not round them."""
    return pc.if_else(_matches(numbers, r"[^.e]*(\.0?0?)?|[0-9]e\+?[0-9]+"), numbers, _unfit(numbers))


def _unfit(cells: pa.Array) -> pa.Array:
    return pc.utf8_replace_slice(cells, 0, 0, "?")


def _matches(cells: pa.Array, form: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^({form})$", ignore_case=True)
