"""Say where each file lies in a store's folder, as docs/reference/store.md describes."""

from collections.abc import Callable, Iterable

from etl.store.files import Place, children
from etl.store.integrity import Integrity, part_files
from etl.store.pins import Pins
from etl.store.records import Part


def artifact_name(relation: str, key: str) -> str:
    return f"{relation}/artifacts/{key}"


class StoreFolder:
    def __init__(self, root: Place, damaged: Callable[[], list[str]]) -> None:
        self.root = root
        self.pins = Pins(root)
        self._integrity = Integrity(root, damaged)

    def relation_folders(self) -> list[Place]:
        return [one for one in children(self.root) if not one.name.startswith(".") and one.is_dir()]

    def parts_folder(self, relation: str) -> Place:
        return self.root / relation / "parts"

    def part_path(self, relation: str, key: str) -> Place:
        return self.parts_folder(relation) / f"{key}.parquet"

    def paths(self, relation: str, parts: Iterable[Part]) -> list[Place]:
        return [self.part_path(relation, part.key) for part in parts]

    def artifact_path(self, relation: str, key: str) -> Place:
        """Return a fitted model's folder, which is named by the key of its one part."""
        return self.root / artifact_name(relation, key)

    def version_path(self, relation: str, version_id: str) -> Place:
        return self.root / relation / "versions" / f"{version_id}.json"

    def tasks_path(self, relation: str) -> Place:
        """Return the log in which a model that is built part by part lists its finished parts."""
        return self.root / relation / "tasks.jsonl"

    def notes_path(self, relation: str) -> Place:
        """Return the log in which a source lists the input files that it has read."""
        return self.root / relation / "inputs.jsonl"

    def held_path(self, source: str) -> Place:
        """Return the record in which an append-only source lists its files and their parts."""
        return self.root / source / "held.json"

    def results_folder(self, relation: str) -> Place:
        """Return the folder of a model's UDF results. A file's name starts with its input part's key."""
        return self.root / relation / "results"

    def memory_folder(self, udf: str) -> Place:
        """Return the folder of a UDF's remembered results, which has a file for each fingerprint."""
        return self.root / ".remembered" / udf

    def holds(self, relation: str, parts: Iterable[Part]) -> bool:
        return self._integrity.are_there(part_files(relation, parts))
