"""Keep a streamed part in order through joins, which give rows as their hash tables have them."""

from sqlglot import exp

from etl.compiler.parsing import find_cte

PLACE = "place in part"


def with_places(tree: exp.Query) -> exp.Query | None:
    """A streaming query with a last column PLACE. None if it needs none, or if its SQL would see it."""
    tree = tree.copy()
    nested = (select.find_ancestor(exp.Select, exp.CTE, exp.From) for select in tree.find_all(exp.Select))
    if not tree.find(exp.Join) and not any(isinstance(holder, exp.Select) for holder in nested):
        return None
    return tree if not tree.find(exp.Columns) and _pass_on(tree) else None


def _pass_on(node: exp.Expr) -> bool:
    if isinstance(node, exp.Union):
        return _pass_on(node.this) and _pass_on(node.expression)
    if isinstance(node, exp.Subquery):
        return _pass_on(node.this)
    if isinstance(node, exp.Select):
        source = node.args["from_"].this
        name = source.alias_or_name.lower()
        if any(not column.table and column.name.lower() == name for column in node.find_all(exp.Column)):
            return False  # the whole row, as a struct
        for item in node.expressions:
            if isinstance(item, exp.Star) or (item.is_star and item.text("table").lower() == name):
                (item if isinstance(item, exp.Star) else item.this).append("except_", _place())
        node.append("expressions", _place())
        return _pass_on(source)
    if isinstance(node, exp.Table) and (cte := find_cte(node)):
        return _pass_on(cte.this)
    table = node.copy()
    table.set("alias", None)
    numbered = exp.select("*", exp.alias_(exp.maybe_parse("row_number() over ()"), PLACE, quoted=True))
    node.replace(exp.Subquery(this=numbered.from_(table), alias=node.args["alias"]))
    return True


def _place() -> exp.Column:
    return exp.column(PLACE, quoted=True)
