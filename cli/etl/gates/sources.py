"""The gate of every source: no record is lost, and few are rejected."""

from typing import Any

from etl.errors import EtlError
from etl.project.nodes import Node
from etl.store.records import Version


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
    return next(filter(None, (_file_fault(node, file, is_common) for file in facts["troubled_files"])), None)


def _file_fault(node: Node, file: dict[str, Any], do_most_files_fail: bool) -> EtlError | None:
    name, rejected = file["name"], file["rejected"]
    records = file["documents"] + rejected + file["excused"]
    share = node.config.get("max_rejected_share", 0.01)
    if not records and not node.config.get("allow_empty_files", True):
        return EtlError("the file holds no records", file=name, fix="fill it, or leave it out")
    if rejected <= (0 if do_most_files_fail and not file["documents"] else 1):
        return None
    line, reason = file["first_rejected"]
    if not file["documents"] and file["fields"]:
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
        return EtlError(f"{missing}. The fields found are: {', '.join(file['fields'])}", file=name, fix=fix)
    if rejected > share * records:
        cause = (
            f"{rejected:,} of {records:,} records were rejected, more than {share:.1%}. The first: {reason}"
        )
        return EtlError(cause, file=name, line=line, fix="mend the file, or raise `max_rejected_share`")
    return None
