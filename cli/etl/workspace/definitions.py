"""Record what made a relation, so that a dry run can name what changed and `why` can read its SQL."""

from contextlib import suppress
from typing import Any

from etl._hashes import digest
from etl.compiler.compiler import Compiled
from etl.compiler.context import Mode
from etl.compiler.fingerprints import SHAPING_KEYS, file_fingerprints, model_fingerprint, udf_fingerprints
from etl.credentials import without_credentials
from etl.errors import EtlError
from etl.project.nodes import Node
from etl.store.checksums import read_record, write_record
from etl.store.records import Version
from etl.workspace.state import ProjectState

_SQL, _VAR = "its SQL", "the var "


def note_definition(state: ProjectState, version: Version, compiled: Compiled) -> None:
    saved = {"fingerprint": version.fingerprint, "pieces": _pieces(state, compiled.node, compiled)}
    saved["sql"] = without_credentials(compiled.sql)
    write_record(state.store.definition_path(version.relation), saved)


def query_of(state: ProjectState, version: Version) -> str | None:
    """Return the SQL that made a published version, or None if it was not recorded and has changed."""
    if sql := version.sql or _definition(state, version).get("sql"):
        return sql
    with suppress(EtlError):
        node = state.graph.nodes[version.relation]
        inputs = state.published_inputs(node)
        compiled = state.compiler.compile(node, Mode(inputs=inputs))
        if model_fingerprint(state.project, [compiled], inputs) == version.fingerprint:
            return compiled.sql
    return None


def _definition(state: ProjectState, version: Version) -> dict[str, Any]:
    saved = read_record(state.store.definition_path(version.relation)) or {}
    return saved if saved.get("fingerprint") == version.fingerprint else {}


def changed_pieces(
    state: ProjectState, node: Node, published: Version, compiled: Compiled | None
) -> list[str]:
    """Name the vars, code and config that changed since a version was built, if those were recorded."""
    before: dict[str, str] = _definition(state, published).get("pieces", {})
    now = _pieces(state, node, compiled)
    changed = [piece for piece, hashed in now.items() if before.get(piece, hashed) != hashed]
    variables = [piece for piece in changed if piece.startswith(_VAR)]
    others = [piece for piece in changed if piece not in variables]
    if variables and _SQL in others:
        return [*variables, *(piece for piece in others if piece != _SQL)]
    # A changed var is no reason by itself, since the model may compile to the same SQL.
    return changed if "its config" in others or not compiled else others


def _pieces(state: ProjectState, node: Node, compiled: Compiled | None) -> dict[str, str]:
    udfs, variables = state.project.udfs, state.settings.vars
    pieces: dict[str, object] = {_VAR + name: variables.get(name) for name in sorted(node.vars_read)}
    pieces["its config"] = [node.materialized, *map(node.config.get, (*SHAPING_KEYS, "commute"))]
    if trainer := udfs.trainers.get(node.config.get("trainer", "")):
        pieces[f"the trainer {trainer.name}"] = trainer.fingerprint
    if compiled:
        pieces[_SQL] = [compiled.sql, node.incremental_code]
        pieces |= {f"the UDF {name}": code for name, code in udf_fingerprints(udfs, compiled.udfs).items()}
        pieces["a file that it reads"] = file_fingerprints(state.project, [compiled])
    return {piece: digest(value) for piece, value in pieces.items()}
