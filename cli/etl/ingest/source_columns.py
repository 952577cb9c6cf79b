"""Predict the columns of a source before it is read."""

from contextlib import suppress

from etl.errors import EtlError
from etl.formats.layout import DOCUMENT_COLUMNS, REJECTED_COLUMNS
from etl.ingest.pinned_sources import pinned_source, reads_pin
from etl.ingest.source_files import SourceFiles, is_plain_table
from etl.project.nodes import Node
from etl.store.records import Column, columns_of
from etl.workspace.workspace import Workspace


def source_columns(workspace: Workspace, node: Node) -> list[list[Column]] | None:
    """Return the columns of a source and of its rejected rows, or None if that is slow or impossible."""
    columns = None
    with suppress(EtlError, OSError):
        if reads_pin(node):
            columns = pinned_source(workspace, node)[0].columns
        elif is_plain_table(node):
            files = workspace.located.get(node.key) or SourceFiles(workspace, node, is_forced=False)
            columns = files.table_columns()
        else:
            columns = columns_of(DOCUMENT_COLUMNS)
    return [columns, columns_of(REJECTED_COLUMNS)] if columns else None
