"""Define patterns for where a number begins and ends, and for words that say it is a product's or paper's."""

from .hits import caseless

# A number is no part of a word, a decimal or a longer code. An escape such as \n may come before it.
START = r"(?:(?<![\w$])(?<!\d[.,/])(?<!\w-)|(?<=\\[nrt]))"
END = r"(?![\w%]|[.,/-]\d)"
# A number whose form is telling may also stand between other numbers, as in a row of CSV.
FIELD_START = rf"(?:{START}|(?<=,)(?<!\b0,))"
FIELD_END = r"(?![\w%]|[./-]\d)"
OTHER_CODE = caseless(
    r"(?<![a-z])(?:isbn|issn|doi|sku|ean|upc|part|order|invoice|serial|patent|case|tracking)[\W_]*(?:no|number|1[03])?[\W_]*\Z"
)
IN_DOI = caseless(r"\b10\.\d{4,9}(?:/|%2f)[^\s\",|]*\Z")
