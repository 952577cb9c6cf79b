"""Hide personal data in what an export says about itself, as the project's vars say."""

from collections.abc import Sequence

from etl.project.nodes import Node
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace

# A placeholder for a provenance column. The name makes the macro treat it as a label, and not as text.
ORIGIN = "looked_up_id"
# The key of `origin_masks` in an export's config. A pin keeps it, and so exports the same again.
MASKS = "provenance_masks"


def origin_masks(state: ProjectState, node: Node) -> dict[str, str]:
    """Map each ancestor that is not masked yet to SQL that masks the provenance taken from it."""
    if (sql := state.compiler.render(f"{{{{ redact_field('{ORIGIN}') }}}}").strip()) == ORIGIN:
        return {}
    graph = state.graph
    ancestors = graph.ancestors([node.key])
    masking = [key for key in ancestors if "pii_action" in graph.nodes[key].vars_read]
    return dict.fromkeys(sorted(set(ancestors) - {*masking, *graph.descendants(masking)}), sql)


def redaction_sql(state: ProjectState) -> str:
    """Return SQL that masks the column `text`, with the macro that masks a record's fields."""
    return state.compiler.render("{{ redact_field('text') }}").strip()


def redacted(workspace: Workspace, texts: Sequence[str]) -> list[str]:
    if (sql := redaction_sql(workspace)) == "text" or not texts:
        return list(texts)
    import pyarrow as pa

    from etl.formats.arrays import strings

    with workspace.engine.whole({}, workspace.engine.prepare(f"select {sql}", {}).udfs) as connection:
        rows = connection.over_batch(pa.table({"text": strings(texts)}), f"select {sql} from batch")
        return [text for (text,) in rows.fetchall()]
