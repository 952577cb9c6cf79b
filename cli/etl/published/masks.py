"""Hide personal data in what is shown or shared, whatever the project's vars say."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from etl.formats.arrays import strings
from etl.published.text_diff import Hunk
from etl.workspace.engines import Engines

# An excerpt is masked with this many characters around it, so that no address is cut in half and missed.
MASK_MARGIN = 2000
# These come from the standard library, unless the project defines its own.
_UDFS = ["mask_pii", "normalize_whitespace", "repair_unicode"]
MASK = re.compile(r"<[A-Z]+(?:_[A-Z]+)*(?:_[0-9a-f]+)?>")
_HIDDEN = "•••"


def masked(engines: Engines, texts: Sequence[str]) -> list[str]:
    """Return the texts with personal data masked. Clip them only afterwards: half an address is not found.

    An odd space or an escape such as %40 may hide a number or an address. Then the text is cleaned too.
    """
    if not texts:
        return []
    plain = _each(engines, "mask_pii(text)", texts)
    cleaned = _each(engines, "normalize_whitespace(repair_unicode(text))", list(map(_unescaped, plain)))
    changed = [at for at, text in enumerate(cleaned) if text != plain[at]]
    for at, text in zip(
        changed, _each(engines, "mask_pii(text)", [cleaned[at] for at in changed]), strict=True
    ):
        plain[at] = plain[at] if text == cleaned[at] else text
    return plain


def hidden(engines: Engines, texts: list[str]) -> list[str]:
    """Mask personal data as •••, so that a diff still shows a stage's own masks as its changes."""

    def marked(text: str, stored: str) -> str:
        return MASK.sub(lambda found: found[0] if found[0] in stored else _HIDDEN, text)

    return list(map(marked, masked(engines, texts), texts))


def without_masked_values(hunk: Hunk) -> Hunk:
    """Hide the removed text of a hunk that adds a mask.

    The stage may have masked what `mask_pii` would miss: a name, or an address that it first repaired.
    """
    is_masked = any(kind == "added" and (MASK.search(text) or _HIDDEN in text) for kind, text in hunk)
    return [(kind, _HIDDEN if is_masked and kind == "removed" else text) for kind, text in hunk]


def _each(engines: Engines, sql: str, texts: Sequence[str]) -> list[str]:
    import pyarrow as pa

    with engines.duckdb.whole({}, _UDFS) as connection:
        rows = connection.over_batch(pa.table({"text": strings(texts)}), f"select {sql} from batch")
        return [text for (text,) in rows.fetchall()]


def _unescaped(text: str) -> str:
    while (decoded := unquote(text)) != text:
        text = decoded
    return text
