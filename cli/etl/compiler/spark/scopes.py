"""Resolve which column a name means, and which columns a star stands for."""

from dataclasses import dataclass, field

from sqlglot import exp

from etl.compiler.spark.state import OUTER, Field, State
from etl.compiler.spark.types import kind_of, members
from etl.compiler.sql_trees import with_members


@dataclass
class Scope:
    # By alias, in lower case.
    tables: dict[str, list[Field]] = field(default_factory=dict)
    # What `*` gives: a column that two tables are joined on with `using` is there once.
    visible: list[Field] = field(default_factory=list)
    outer: "Scope | None" = None

    def find(self, path: list[str]) -> exp.Expr | None:
        """Resolve a dotted name to a column, with or without its table, and then to members of it."""
        if len(path) > 1 and (found := named(self.tables.get(path[0].lower(), []), path[1])):
            return with_members(found.column, path[2:])
        found = named(self.visible, path[0])
        return with_members(found.column, path[1:]) if found else None

    def find_further(self, path: list[str]) -> exp.Expr | None:
        """Resolve a name to a table as a struct, or to a column one query out, as far as Spark looks."""
        if len(path) == 1 and (fields := self.tables.get(path[0].lower())):
            pairs = ((exp.to_identifier(one.name, quoted=True), one.column) for one in fields)
            return exp.Struct(expressions=[exp.PropertyEQ(this=key, expression=one) for key, one in pairs])
        found = self.outer.find(path) if self.outer else None
        for column in found.find_all(exp.Column) if found else ():
            column.meta[OUTER] = True
        return found

    def expand(self, item: exp.Expr, state: State) -> list[tuple[str, exp.Expr, bool]]:
        """Expand a star to each column's name and expression, and whether that is already bound."""
        star = item if isinstance(item, exp.Star) else item.this
        path = [part.name for part in item.parts[:-1]] if isinstance(item, exp.Column) else []
        if not isinstance(star, exp.Star) or star.args.get("ilike"):
            raise state.refusal(item, "this kind of star", "name the struct in an earlier step")
        if len(path) == 1 and path[0].lower() in self.tables:
            columns = [(one.name, one.column) for one in self.tables[path[0].lower()]]
        elif path:
            if (struct := self.find(path)) is None or kind_of(type := state.type_of(struct)) != "struct":
                raise state.refusal(item, "this kind of star", "list the columns")
            columns = [(name, with_members(struct, [name])) for name, _ in members(type)]  # type: ignore[misc]
        else:
            columns = [(one.name, one.column) for one in self.visible]

        def means(written: exp.Expr, name: str, column: exp.Expr) -> bool:
            table = written.text("table")
            return written.name.lower() == name.lower() and (not table or self.find([table, name]) == column)

        expanded, replacements = [], star.args.get("replace") or []
        for name, column in columns:
            if not any(means(one, name, column) for one in star.args.get("except_") or []):
                new = [one.this for one in replacements if one.alias.lower() == name.lower()]
                names = [one.alias for one in star.args.get("rename") or [] if means(one.this, name, column)]
                expanded.append(([*names, name][0], [*new, column][0], not new))
        return expanded


def named(fields: list[Field], name: str) -> Field | None:
    return next((one for one in fields if one.name.lower() == name.lower()), None)
