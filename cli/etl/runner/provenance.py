"""Where the rows of an export came from."""

from collections.abc import Iterator, Mapping

from etl.store.records import Version


def ancestors_of(version: Version, versions: Mapping[str, Version]) -> Iterator[Version]:
    """The nearest first, and then by name."""
    seen, generation = {version.relation}, [version]
    while generation:
        names = sorted({name for one in generation for name in one.parents if name in versions} - seen)
        seen.update(names)
        yield from (generation := [versions[name] for name in names])
