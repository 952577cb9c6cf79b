"""Check the keys of a property file, so that all unknown ones are reported at once."""

from collections.abc import Iterator

from etl.errors import ProjectError
from etl.project.config import KEYS, unknown_config
from etl.project.unsupported import IN_PROPERTIES
from etl.project.yaml_file import Section

CHECK_LISTS = ("expectations", "data_tests", "tests")
_ENTRY = ("name", "description", "config", "columns", "meta", "docs", *CHECK_LISTS)
_COLUMN = ("name", "description", "data_type", "meta", "tags", "quote", "config", *CHECK_LISTS)
_GROUP = ("name", "description", "config", "tables", "meta", "loader")
_UNIT_TEST = ("name", "description", "model", "given", "expect", "overrides", "config")
_FIXTURE = ("rows", "format", "fixture")
_OF_SOURCES = IN_PROPERTIES | dict.fromkeys(("schema", "database"), IN_PROPERTIES["identifier"])


def unknown_properties(file: Section) -> Iterator[ProjectError]:
    yield from file.unknown(["version", "models", "seeds", "sources", "unit_tests", "macros"], IN_PROPERTIES)
    for kind in ("model", "seed"):
        for entry in file.sections(f"{kind}s"):
            yield from entry.unknown(_ENTRY, IN_PROPERTIES)
            yield from _within(entry, kind)
    for group in file.sections("sources"):
        yield from group.unknown(_GROUP, _OF_SOURCES)
        yield from unknown_config("source", group.section("config"))
        for entry in group.sections("tables"):
            yield from entry.unknown([*_ENTRY, *KEYS["source"]], _OF_SOURCES)
            yield from _within(entry, "source")
    for entry in file.sections("unit_tests"):
        yield from entry.unknown(_UNIT_TEST, IN_PROPERTIES)
        yield from unknown_config("unit_test", entry.section("config"))
        yield from entry.section("overrides").unknown(["vars", "env_vars", "macros"])
        yield from entry.section("expect").unknown(_FIXTURE)
        for given in entry.sections("given"):
            yield from given.unknown(["input", *_FIXTURE])


def _within(entry: Section, kind: str) -> Iterator[ProjectError]:
    yield from unknown_config(kind, entry.section("config"))
    for column in entry.sections("columns"):
        yield from column.unknown(_COLUMN, IN_PROPERTIES)
        yield from column.section("config").unknown(["meta", "tags"])
    for holder in (entry, *entry.sections("columns")):
        items = (item for key in CHECK_LISTS for item in holder.typed(key, list, []))
        for item in (item for item in items if isinstance(item, Section)):
            body = next(iter(item.values())) if len(item) == 1 else item
            if isinstance(body, Section):
                yield from unknown_config("test", body.section("config"))
