"""List the records that purges erased, so that reading their files again does not store them again."""

import msgspec

from etl.errors import EtlError
from etl.ingest.seeds import read_seed
from etl.workspace.state import ProjectState


class _Document(msgspec.Struct):
    source: str
    doc_id: str
    sha256: str = ""


class _Entry(msgspec.Struct):
    entry: str | int | None


class _Receipt(msgspec.Struct):
    entries: list[_Entry]
    documents: list[_Document]


def purged_records(state: ProjectState, source: str) -> dict[str, set[str]]:
    """Return the SHA-256s of purged texts by doc_id. A purge holds while all its entries are still listed."""
    paths = sorted(state.path.glob("receipts/purge-*.json"))
    seed = state.graph.nodes.get(state.settings.roles.takedown_list)
    if not paths or not seed or seed.kind != "seed":
        return {}
    listed = {(cell or "").strip() for cell in read_seed(state.settings.root, seed)[0].get("entry", [])}
    purged: dict[str, set[str]] = {}
    for path in paths:
        try:
            receipt = msgspec.json.decode(path.read_bytes(), type=_Receipt)
        except (msgspec.DecodeError, UnicodeError) as error:
            fix = "restore it, or delete it and run `etl purge` after the build"
            raise EtlError(f"this receipt of a purge is damaged: {error}", file=path, fix=fix) from error
        if all(str(one.entry).strip() in listed for one in receipt.entries if one.entry):
            for document in (one for one in receipt.documents if one.source == source):
                purged.setdefault(document.doc_id, set()).add(document.sha256)
    return purged
