"""Hide personal data in what is shown or shared, whatever the project's own vars say of it."""

from collections.abc import Sequence
from urllib.parse import unquote

from etl.formats.arrays import strings
from etl.runner.workspace import Workspace

# The library's, unless the project has its own.
_UDFS = ["mask_pii", "normalize_whitespace", "repair_unicode"]


def masked(workspace: Workspace, texts: Sequence[str]) -> list[str]:
    """Cut an excerpt afterwards: half an address would not be found.

    An odd space or an escape such as %40 may hide a number or an address. Then the text is cleaned too.
    """
    if not texts:
        return []
    plain = _each(workspace, "mask_pii(text)", texts)
    cleaned = _each(workspace, "normalize_whitespace(repair_unicode(text))", list(map(_unescaped, plain)))
    changed = [at for at, text in enumerate(cleaned) if text != plain[at]]
    for at, text in zip(
        changed, _each(workspace, "mask_pii(text)", [cleaned[at] for at in changed]), strict=True
    ):
        plain[at] = plain[at] if text == cleaned[at] else text
    return plain


def _each(workspace: Workspace, sql: str, texts: Sequence[str]) -> list[str]:
    import pyarrow as pa

    with workspace.engine.whole({}, _UDFS) as connection:
        rows = connection.over_batch(pa.table({"text": strings(texts)}), f"select {sql} from batch")
        return [text for (text,) in rows.fetchall()]


def _unescaped(text: str) -> str:
    while (decoded := unquote(text)) != text:
        text = decoded
    return text
