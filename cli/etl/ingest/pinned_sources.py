"""Read a source whose `path` is a model of a pinned build, like `pin:january/deduped`. Nothing is copied."""

from dataclasses import replace

from etl._hashes import digest
from etl.compiler.names import literal, qualified, quoted
from etl.errors import ProjectError, suggest
from etl.formats.layout import DOCUMENT_COLUMNS, REJECTED_COLUMNS
from etl.ingest.source_files import is_plain_table
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.store.pins import PIN_PREFIX
from etl.store.records import IS_PLAIN_TABLE, REJECTED_SUFFIX, Version, columns_of
from etl.workspace.state import ProjectState


def reads_pin(node: Node) -> bool:
    return node.kind == "source" and any(
        one.startswith(PIN_PREFIX) for one in as_list(node.config.get("path"))
    )


def pinned_source(state: ProjectState, node: Node) -> tuple[Version, Version]:
    """Return the version of the source's rows, and an empty version for its rejected rows."""
    pinned = _pinned_model(state, node)
    selected, columns = "*", pinned.columns
    if {"doc_id", "text"} <= set(pinned.column_names) and not is_plain_table(node):
        selected = ", ".join(_as_documents(node, pinned))
        columns = columns_of(DOCUMENT_COLUMNS)
    sql = f"select {selected} from {qualified(pinned.relation)}"
    version_id = digest(sql, pinned.id, pinned.rows)
    facts: dict[str, object]
    facts = {"records": pinned.rows, "rejected": 0, "repaired": 0, "files": 0, "troubled_files": []}
    facts |= {IS_PLAIN_TABLE: True} if is_plain_table(node) else {}
    blank = Version(node.name, version_id, version_id, "source", columns, 0, facts=facts)
    rejected = columns_of(REJECTED_COLUMNS)
    return (
        replace(blank, rows=pinned.rows, sql=sql, parents={pinned.relation: pinned.id}),
        replace(blank, relation=node.name + REJECTED_SUFFIX, columns=rejected),
    )


def _pinned_model(state: ProjectState, node: Node) -> Version:
    path, *others = as_list(node.config["path"])
    if others:
        fix = "declare a table of its own for each pin"
        raise ProjectError("a pin cannot share `path` with anything else", fix=fix)
    options = state.settings.options
    if options.sample or options.is_trial:
        fix = "leave the pin out with --vars"
        raise ProjectError(f"a sample or a trial has a store of its own, which lacks {path}", fix=fix)
    name, _, model = path.removeprefix(PIN_PREFIX).partition("/")
    published = state.store.pins.get(name).manifest.published
    if model not in published:
        fix = suggest(model, published, f"name one of its models, like {PIN_PREFIX}{name}/deduped")
        raise ProjectError(f"{path} names no model of that pin", fix=fix)
    version = state.store.get(model, published[model])
    if version.materialized in ("ephemeral", "fitted"):
        raise ProjectError(f"{model} is {version.materialized}", fix="name a model that has stored rows")
    return version


def _as_documents(node: Node, pinned: Version) -> list[str]:
    """Return the select list for documents. They get new ids, so that they can stand beside the originals."""
    values = {name: quoted(name) for name in pinned.column_names}
    # A mix may repeat a document.
    identity = [literal(node.name), *(values[name] for name in ("doc_id", "position") if name in values)]
    values["doc_id"] = f"md5(concat_ws(':', {', '.join(identity)}))"
    values.setdefault("kind", literal(node.config.get("kind", "web")))
    values.setdefault("source", literal(node.name.partition(".")[2]))
    values.setdefault("license", literal(node.config.get("license", "unknown")))
    return [
        f"cast({values.get(name, 'null')} as {kind}) as {quoted(name)}"
        if dict(pinned.columns).get(name) != kind
        else f"{values[name]} as {quoted(name)}"
        for name, kind in DOCUMENT_COLUMNS.items()
    ]
