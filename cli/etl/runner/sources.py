"""A source's files, whether the store already holds them, and its gate."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from etl._hashing import digest
from etl.engines.workers import Progress
from etl.errors import EtlError
from etl.formats.layout import Layout
from etl.project.config import as_list
from etl.project.nodes import REJECTED_SUFFIX, Node
from etl.runner.workspace import Workspace
from etl.sources.locate import Locator
from etl.store.records import Version

# Raise this when the same file would be read differently.
_READER_REVISION = 2


class SourceFiles:
    def __init__(self, workspace: Workspace, node: Node, is_forced: bool) -> None:
        config, settings = node.config, workspace.settings
        self._workspace = workspace
        self._is_forced = is_forced
        self._is_on_spark = workspace.engine_name(node) == "spark"
        self.sets_damage_aside = config.get("on_damaged_file") == "set_aside"
        self._compression = config.get("compression", "zstd")
        given = {field.name: config[field.name] for field in fields(Layout) if field.name in config}
        given["exclude"] = as_list(config.get("exclude"))
        self.layout = Layout(node.name, **given)
        output = settings.target.path.parent if settings.options.sample else settings.target.path
        named = [
            place for place in (settings.target.store, settings.target.export) if isinstance(place, Path)
        ]
        outputs = [settings.root / "target", output, *named]
        self._locator = Locator(self.layout, settings.root, outputs, config.get("immutable", False))
        self.files = self._locator.locate(as_list(config.get("path")), config.get("base_url"))
        self._settings = digest(_READER_REVISION, asdict(self.layout))
        states = [file.identity for file in self.files]
        self.fingerprint = digest(self._settings, self.sets_damage_aside, settings.options.sample, states)

    def existing(self) -> Version | None:
        if self._is_forced or not all(file.state.stamp for file in self.files):
            return None
        store, name = self._workspace.store, self.layout.source
        version = store.published(name)
        is_current = version and version.fingerprint == self.fingerprint
        return version if is_current and store.published(name + REJECTED_SUFFIX) else None

    def read(self, progress: Progress) -> Version:
        from etl.runner.ingest import Ingest  # imports Arrow

        ingest = Ingest(
            self._workspace,
            self.layout,
            self.files,
            self._settings,
            self.sets_damage_aside,
            progress,
            self._is_on_spark,
            self._compression,
        )
        return ingest.run(self.fingerprint, self._locator.left_out, self._is_forced)


def source_fault(node: Node, version: Version) -> EtlError | None:
    """The gate of every source."""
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
