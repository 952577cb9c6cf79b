"""A source's files, and whether the store already holds them."""

from dataclasses import asdict

from etl._hashing import digest
from etl.engines.workers import Progress
from etl.errors import EtlError, counted
from etl.formats.layout import Layout
from etl.formats.locate import locate
from etl.project.config import as_list
from etl.project.nodes import REJECTED_SUFFIX, Node
from etl.runner.workspace import Workspace
from etl.store.records import Version

# Raise this when the same file would be read differently.
_READER_REVISION = 1
_LAYOUT_KEYS = ("format", "text_field", "id_field", "kind", "license")


class SourceFiles:
    def __init__(self, workspace: Workspace, node: Node) -> None:
        self._workspace = workspace
        self._node = node
        self._layout = Layout(
            node.name, **{key: node.config[key] for key in _LAYOUT_KEYS if key in node.config}
        )
        self._files, self._passed_over = locate(as_list(node.config.get("path")), workspace.settings.root)
        self._settings = digest(_READER_REVISION, asdict(self._layout))
        stamps = [(file.name, file.stamp) for file in self._files]
        self.fingerprint = digest(self._settings, workspace.settings.options.sample, stamps)

    def existing(self) -> Version | None:
        store = self._workspace.store
        version = store.published(self._node.name)
        is_current = version and version.fingerprint == self.fingerprint
        return version if is_current and store.published(self._node.name + REJECTED_SUFFIX) else None

    def read(self, progress: Progress) -> Version:
        from etl.runner.ingest import Ingest  # imports Arrow

        if self._passed_over:
            names = ", ".join(path.name for path in self._passed_over[:5])
            message = (
                f"{self._node.name}: "
                f"left out {counted(len(self._passed_over), 'file')} of other types: {names}"
            )
            self._workspace.console.log("warn", message)
        return Ingest(self._workspace, self._layout, self._settings, progress).run(
            self._files, self.fingerprint
        )


def source_fault(node: Node, version: Version) -> EtlError | None:
    """The gate of every source."""
    share = node.config.get("max_rejected_share", 0.01)
    for file in version.facts["troubled_files"]:
        name, rejected, records = file["name"], file["rejected"], file["rejected"] + file["documents"]
        if not records:
            if not node.config.get("allow_empty_files", True):
                return EtlError("the file holds no records", file=name, fix="fill it, or leave it out")
        elif not file["documents"] and file["fields"]:
            field = node.config.get("text_field", "text")
            cause = f"no record has text in `{field}`. The fields found are: {', '.join(file['fields'])}"
            return EtlError(cause, file=name, fix=f"set `text_field` of {node.name} in {node.path}")
        elif rejected > max(1, share * records):
            line, reason = file["first_rejected"]
            cause = (
                f"{rejected:,} of {records:,} records were rejected, more than {share:.1%}. "
                f"The first: {reason}"
            )
            return EtlError(cause, file=name, line=line, fix="mend the file, or raise `max_rejected_share`")
    return None
