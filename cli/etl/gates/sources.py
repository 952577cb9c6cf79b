"""Check that a source has lost no record, and has rejected few."""

import difflib
from collections.abc import Iterator
from typing import Any

from etl.display import counted, first_few, in_units
from etl.errors import EtlError, suggest
from etl.formats.records import NO_TEXT
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.store.records import Version

# A smaller file that gives no document may be one of settings, like a package.json.
_SIZEABLE_BYTES = 10_000


def source_fault(node: Node, version: Version) -> EtlError | None:
    facts = version.facts
    if facts["records"] != version.rows + facts["rejected"]:
        cause = (
            f"{facts['records']:,} records were read, but {version.rows:,} documents "
            f"and {facts['rejected']:,} rejected rows are stored"
        )
        return EtlError(cause, file=node.path, line=node.line, fix="build with --full-refresh, and report it")
    # A file of one record, like a package.json, may lose it, unless that is so for most of the source.
    failed = sum(1 for file in facts["troubled_files"] if file["rejected"] and not file["documents"])
    is_common = not version.rows or failed > max(1, version.rows)
    faults = (_file_fault(node, file, is_common) for file in facts["troubled_files"])
    return next(filter(None, faults), None) or _field_fault(node, facts)


def source_warnings(node: Node, version: Version) -> Iterator[str]:
    """Yield warnings of the losses that a source's gate allows, for every build to show."""
    facts = version.facts
    troubled = facts["troubled_files"]
    if faulty := [file for file in troubled if file["rejected"] or file.get("damage") or _is_barren(file)]:
        count = sum(file["rejected"] + (0 if file["documents"] else file["excused"]) for file in faulty)
        names = first_few([file["name"] for file in faulty])
        yield f"{node.name} rejected {counted(count, 'record')}, in {names}. See its rejected rows."
    if unread := facts.get("unread_files"):
        yield f"{node.name} did not read {first_few(unread)}. Convert what is data, and `exclude` the rest."
    if lost := facts.get("of_no_split"):
        yield f"{node.name} did not read {first_few(lost)}, of no split. A glob as `path` reads all."
    for remark in facts.get("remarks", ()):
        yield f"{node.name} {remark}."
    for name in facts.get("missing_fields", ()):
        yield f"no record of {node.name} has the field `{name}`."


def _field_fault(node: Node, facts: dict[str, Any]) -> EtlError | None:
    """Report a configured field that no record has. In a list of fields to try, only a likely typo counts."""
    missing = facts.get("missing_fields", ())
    for key in ("text_field", "license_field", "id_field", "url_field"):
        named = as_list(node.config.get(key))
        others = set(facts.get("fields", ())) - set(named)
        for name in (name for name in named if name in missing):
            if set(named) <= set(missing) or difflib.get_close_matches(name, others, cutoff=0.8):
                cause = f"no record has the field `{name}`, which `{key}` names"
                fix = suggest(name, others, None if others else "remove that setting")
                return EtlError(cause, file=node.path, line=node.line, fix=fix)
    return None


def _is_barren(file: dict[str, Any]) -> bool:
    """Tell whether a sizeable file had content but gave no document. Empty tables and scans don't count."""
    if file["first_rejected"] and file["first_rejected"][1] == NO_TEXT:
        return False
    has_content = file["rejected"] or file["excused"] or file["format"] == "warc"
    return bool(has_content and not file["documents"] and file.get("size", 0) >= _SIZEABLE_BYTES)


def _file_fault(node: Node, file: dict[str, Any], do_most_files_fail: bool) -> EtlError | None:
    name, rejected = file["name"], file["rejected"]
    records = file["documents"] + rejected + file["excused"]
    share = node.config.get("max_rejected_share", 0.01)
    if not records and not node.config.get("allow_empty_files", True):
        return EtlError("the file holds no records", file=name, fix="fill it, or leave it out")
    is_lost = _is_barren(file) and node.config.get("on_damaged_file") != "set_aside"
    if not is_lost and rejected <= (0 if do_most_files_fail and not file["documents"] else 1):
        return None
    line, reason = file["first_rejected"] or (None, "it holds no page of text")
    if not file["documents"] and file["fields"] and rejected:
        field = file["text_field"]
        missing = f"no record has text in `{field}`"
        if "text_field" not in node.config:
            missing += ", and no other field clearly holds it"
        fix = (
            f"set `text_field` of {node.name} in {node.path}, or the var that it takes; "
            "or leave the file out with `exclude`, or read files whole with `format: text`"
        )
        if file["format"] in ("csv", "tsv"):
            fix += ". If these are not its columns, put a header in its first row, or set `delimiter`"
        fix += ". For a table with no text, such as scores to join, add a source with `format: table`"
        return EtlError(f"{missing}. The fields found are: {', '.join(file['fields'])}", file=name, fix=fix)
    if is_lost and rejected <= 1:
        fix = "mend or convert it, leave it out with `exclude`, or go on with `on_damaged_file: set_aside`"
        cause = f"its {in_units(file['size'])} gave no document: {reason}"
        return EtlError(cause, file=name, line=line, fix=fix)
    if rejected > share * records:
        cause = f"{rejected:,} of {records:,} records were rejected, more than {share:.1%}"
        fix = "mend the file, or raise `max_rejected_share`"
        return EtlError(f"{cause}. The first: {reason}", file=name, line=line, fix=fix)
    return None
