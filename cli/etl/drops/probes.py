"""Build probes: queries that test a model's conditions and joins one by one, where each is written."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

from sqlglot import exp

from etl.compiler.names import literal, quoted
from etl.compiler.parser import called
from etl.compiler.sql_trees import clauses_of, with_ctes_of
from etl.drops.findings import finding_sql, first_findings_sql
from etl.drops.rules import Rule, rules_in, shown
from etl.drops.spine import (
    decides_alone,
    ephemeral_around,
    name_of,
    on_spine,
    relation_of,
    restricted,
    steps_of,
)
from etl.store.records import Column, Version

_MOST_DETAILS = 8
_NEVER_FAILING = (exp.Case, exp.If, exp.Connector, exp.Coalesce)


@dataclass
class Conditions:
    """This probe tests the conditions of one `where` or `qualify`."""

    # The model's whole query, and the `select` without these conditions and the clauses after them.
    tree: exp.Query
    rows: exp.Select
    rules: list[Rule]
    suffix: str
    # Whether another threshold would change only the fate of the documents that cross it.
    is_final: bool
    # Whether a rule with a UDF is tested only on the rows that pass those before it.
    is_cautious: bool = False

    @property
    def labels(self) -> list[str]:
        return [rule.label + self.suffix for rule in self.rules]

    def measuring(self, only: exp.Expr | None, udfs: Collection[str], exempt: bool = False) -> exp.Query:
        """Return a query of `document`, and for each rule N `passes N`, `value N i` and maybe `exempt N`."""
        aliased = _aliases_needed(self.rows, [rule.condition for rule in self.rules])
        select = self.rows.copy()
        select.set("expressions", [*aliased, _document(select)])
        for at, rule in enumerate(self.rules):
            items = {f"passes {at}": rule.condition, **({f"exempt {at}": rule.is_exempt} if exempt else {})}
            items |= {f"value {at} {place}": value for place, value in enumerate(rule.values)}
            for name, item in items.items():
                safe = self._guarded(item.copy(), at, aliased, udfs)
                select.append("expressions", exp.Paren(this=safe).as_(name, quoted=True, copy=False))
        return with_ctes_of(self.tree, select if only is None else restricted(select, only))

    def _guarded(self, item: exp.Expr, at: int, aliased: list[exp.Expr], udfs: Collection[str]) -> exp.Expr:
        """Keep an expression from raising an error on rows that an earlier rule would have dropped."""
        if all(isinstance(one, _NEVER_FAILING) for one in item.find_all(exp.Func)):
            return item
        has_udf = any(called(one, udfs) for one in (item, *aliased))
        if not has_udf and not any(one.find(exp.Query, exp.Window) for one in (item, *aliased)):
            return exp.Try(this=item)
        untested = exp.true() if item == self.rules[at].condition else exp.null()
        # `try` takes no UDF, subquery or window.
        item = item.transform(
            lambda one: exp.TryCast(**one.args) if type(one) is exp.Cast else one, copy=False
        )
        if not (at and has_udf and self.is_cautious):
            return item
        failing = (exp.not_(exp.paren(rule.condition).is_(exp.true())) for rule in self.rules[:at])
        return exp.Case(ifs=[exp.If(this=one, true=untested.copy()) for one in failing], default=item)

    def findings_sql(self, measures: str) -> str:
        found = []
        for at, (rule, label) in enumerate(zip(self.rules, self.labels, strict=True)):
            values = [f'"value {at} {place}"' for place in range(len(rule.values))]
            finding = finding_sql(label, rule.words(self.suffix), values, own=self._own_label(rule, values))
            found.append(f'if("passes {at}", null, {finding})')
        return first_findings_sql(f"[one for one in [{', '.join(found)}] if one is not null]", measures)

    def _own_label(self, rule: Rule, values: Sequence[str]) -> str:
        if not rule.around_threshold:
            return "null"
        before, after = rule.around_threshold
        number = f"printf('%.15g', nullif(cast({values[1]} as double), {rule.threshold}))"
        return f"{literal(before)} || {number} || {literal(after + self.suffix)}"


@dataclass
class Lookup:
    """This probe tests a join in which a document must have a match, or must have none."""

    # The model's whole query, and the documents that the join drops.
    tree: exp.Query
    rows: exp.Select
    label: str
    # The start of the reason, and the match's columns that complete it.
    reason: str
    details: list[Column] = field(default_factory=list)

    @property
    def labels(self) -> list[str]:
        return [self.label]

    def measuring(self, only: exp.Expr | None, udfs: Collection[str]) -> exp.Query:
        select = self.rows.copy()
        match = select.args["joins"][-1].this.alias_or_name
        details = [exp.column(name, match, quoted=True) for name, _ in self.details]
        select.set("expressions", [_document(select), *details])
        return with_ctes_of(self.tree, select if only is None else restricted(select, only))

    def findings_sql(self, measures: str) -> str:
        names = [name for name, _ in self.details]
        words = [f"{', ' if at else self.reason + ': '}{name} = " for at, name in enumerate(names)]
        pairs = ", ".join(f"{literal(name)}, {quoted(name)}" for name in names)
        details = f"json_object({pairs})" if names else "null"
        finding = finding_sql(self.label, words or [self.reason], list(map(quoted, names)), details)
        return first_findings_sql(f"[{finding}]", measures)


Probe = Conditions | Lookup


def probes_of(tree: exp.Query, versions: Mapping[str, Version]) -> Iterator[Probe | str]:
    """Yield the probes of a tree with a marked spine, and a label for each clause that cannot be probed."""
    parents = [name_of(table) for table in tree.find_all(exp.Table) if on_spine(table)]
    for step in steps_of(tree):
        suffix = f" (in {model})" if (model := ephemeral_around(step)) else ""
        if len(set(parents)) < len(parents) and step.find_ancestor(exp.Union):
            suffix += " (in one side of a union)"
        if isinstance(step, exp.Select) and on_spine(source := step.args["from_"].this):
            yield from _lookups(tree, step, suffix, versions)
            yield from _conditions(tree, step, suffix, versions)
            holders = [one for one in (source, source.this) if not isinstance(one, exp.Select)]
            for kind in ("joins", "pivots", "sample"):
                if any(one.args.get(kind) for one in holders):
                    yield f"the {kind} in its `from`{suffix}"
        elif isinstance(step, exp.Select):
            yield f"its joins and conditions{suffix}"
        elif not isinstance(step, exp.Union):
            yield f"{step.key}{suffix}"
        for clause in ("having", "distinct", "sample", "limit", "offset"):
            if isinstance(node := step.args.get(clause), exp.Expr):
                yield shown(node).strip() + suffix


def _conditions(
    tree: exp.Query, select: exp.Select, suffix: str, versions: Mapping[str, Version]
) -> Iterator[Probe | str]:
    if (where := select.args.get("where")) and (rules := rules_in(where.this)):
        _add_notes(rules, select.args["from_"].this, versions)
        rows = _keeping(select, "from_", "joins", "expressions")
        # A document that a join drops may fail these too.
        joins = rows.args.get("joins") or []
        rows.set("joins", [join for join in joins if join.kind not in ("ANTI", "SEMI")])
        yield Conditions(tree, rows, rules, suffix, decides_alone(select, "where"))
    if qualify := select.args.get("qualify"):
        if select.args.get("group"):
            yield shown(qualify).strip() + suffix
        else:
            rows = _keeping(select, "from_", "joins", "expressions", "where", "windows")
            yield Conditions(tree, rows, rules_in(qualify.this), suffix, decides_alone(select, "qualify"))


def _add_notes(rules: Sequence[Rule], source: exp.Expr, versions: Mapping[str, Version]) -> None:
    passes_all = isinstance(source, exp.Subquery) and source.is_star
    relation = relation_of(source) or (source.alias if passes_all else "")
    columns = versions[relation].column_names if relation in versions else []
    for rule in rules:
        if isinstance(rule.subject, exp.Column) and rule.subject.name.endswith("_score"):
            name = rule.subject.name.removesuffix("score") + "reason"
            rule.note = exp.column(name, source.alias_or_name) if name in columns else None


def _lookups(
    tree: exp.Query, select: exp.Select, suffix: str, versions: Mapping[str, Version]
) -> Iterator[Probe | str]:
    for at, join in enumerate(select.args.get("joins") or []):
        other = join.this
        if join.side in ("LEFT", "FULL") and join.kind not in ("ANTI", "SEMI"):
            continue
        relation = relation_of(other)
        name = relation or other.alias or ", ".join(map(name_of, other.find_all(exp.Table)))
        if not (join.args.get("on") or join.args.get("using")) or join.method:
            yield f"the join with {name or shown(other)}{suffix}"
            continue
        rows = _keeping(select, "from_", "joins")
        *earlier, opposite = rows.args["joins"][: at + 1]
        rows.set("joins", [*(one for one in earlier if one.kind not in ("ANTI", "SEMI")), opposite])
        opposite.set("side", None)
        opposite.set("kind", None if join.kind == "ANTI" else "ANTI")
        if join.kind == "ANTI":
            details = _telling_columns(versions[relation].columns) if relation in versions else []
            yield Lookup(tree, rows, f"not in {name}{suffix}", f"is in {name}{suffix}", details)
        else:
            yield Lookup(tree, rows, f"in {name}{suffix}", f"has no match in {name}{suffix}")


def _telling_columns(columns: Sequence[Column]) -> list[Column]:
    own = ("doc_id", "id", "text", "meta", "messages", "document")
    return [one for one in columns if one.name not in own and not one.type.endswith("]")][:_MOST_DETAILS]


def _keeping(select: exp.Select, *clauses: str) -> exp.Select:
    return exp.Select(**{key: deepcopy(select.args[key]) for key in clauses_of(select) & set(clauses)})


def _document(select: exp.Select) -> exp.Expr:
    return exp.column("doc_id", select.args["from_"].this.alias_or_name, quoted=True).as_("document")


def _aliases_needed(select: exp.Select, users: Sequence[exp.Expr]) -> list[exp.Expr]:
    """Return the select's aliased columns that these conditions use, directly or through each other."""
    users = [*users, select.args.get("where") or exp.true()]
    names = {column.name.lower() for user in users for column in user.find_all(exp.Column)}
    needed: list[exp.Expr] = []
    for item in reversed(select.expressions):
        if isinstance(item, exp.Alias) and item.alias.lower() in names and not _is_aggregate(item):
            needed.append(item.copy())
            names |= {column.name.lower() for column in item.find_all(exp.Column)}
    return needed[::-1]


def _is_aggregate(item: exp.Expr) -> bool:
    return bool(item.find(exp.AggFunc)) and not item.find(exp.Window, exp.Query)
