"""Give the documents that an append-only source has held since format 1 the columns that chats have now."""

from msgspec.structs import replace

from etl.formats.layout import DOCUMENT_COLUMNS
from etl.formats.older_chats import with_chat_columns
from etl.sources.notes import Note
from etl.sources.sink import table_of
from etl.store.part_erasure import read_part
from etl.store.parts import open_part, store_table
from etl.store.records import Part
from etl.store.store import Store


def widened(store: Store, source: str, note: Note) -> Note:
    """Rewrite a note's parts with the current columns. The old parts stay for the pins that use them."""

    def rewritten(part: Part) -> Part:
        documents = map(with_chat_columns, read_part(store, source, part).to_pylist())
        table = table_of([tuple(map(one.get, DOCUMENT_COLUMNS)) for one in documents], DOCUMENT_COLUMNS)
        return store_table(store.parts_folder(source), table, store.compression)

    def is_narrow(part: Part) -> bool:
        with open_part(store.part_path(source, part.key)) as file:
            return file.schema_arrow.names != list(DOCUMENT_COLUMNS)

    if not any(map(is_narrow, note.documents[:1])):
        return note
    return replace(note, documents=list(map(rewritten, note.documents)))
