"""Hide personal data in what an export says about itself, as the project's vars say."""

from collections.abc import Sequence

from etl.runner.workspace import Workspace


def redaction_sql(workspace: Workspace) -> str:
    """An expression over `text`, by the macro that hides it in a record's fields."""
    return workspace.compiler.render("{{ redact_field('text') }}").strip()


def redacted(workspace: Workspace, texts: Sequence[str]) -> list[str]:
    if (sql := redaction_sql(workspace)) == "text" or not texts:
        return list(texts)
    import pyarrow as pa

    from etl.formats.arrays import strings

    with workspace.engine.whole({}, workspace.engine.prepare(f"select {sql}", {}).udfs) as connection:
        rows = connection.over_batch(pa.table({"text": strings(texts)}), f"select {sql} from batch")
        return [text for (text,) in rows.fetchall()]
