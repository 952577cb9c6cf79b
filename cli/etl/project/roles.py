"""Name the relations that the tool's own commands read, as the packages declare them."""

from dataclasses import dataclass, fields

from etl.errors import raise_together
from etl.project.packages import Package, shipped_package


@dataclass(frozen=True)
class Roles:
    """Each field is a key of `roles` in a `package.yml`."""

    # The models behind sections of `etl report`.
    duplicates: str
    source_overlap: str
    contamination: str
    filter_bias: str
    mix_report: str
    token_counts: str
    # The seed that lists what to take down, and the model with the doc_ids that it reaches.
    takedown_list: str
    taken_down: str
    # The seed that `etl browse` writes.
    verdicts: str
    # The column of a fitted model that holds its vocabulary's size, and so marks it as a tokenizer.
    vocabulary_size: str


def roles_of(packages: list[Package]) -> Roles:
    """Collect the roles. A later package wins, and the standard names hold even without that package."""
    shipped = [one for one in packages if one.is_shipped] or [shipped_package("standard")]
    names: dict[str, str] = {}
    for package in (*shipped, *(one for one in packages if not one.is_shipped)):
        for declared in (feature.settings.section("roles") for feature in package.features):
            raise_together(declared.unknown([one.name for one in fields(Roles)]))
            names |= {role: declared.required(role) for role in declared}
    return Roles(**names)
