"""Take a model's conditions apart into rules: what each measures, and what it asks of that."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from etl.compiler.conditions import terms_of, usual_value
from etl.compiler.parser import to_sql
from etl.display import clipped

_OPERATORS: dict[type, str] = {
    exp.GT: ">",
    exp.GTE: ">=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.EQ: "=",
    exp.NEQ: "<>",
}
_MIRRORED = {">": "<", ">=": "<=", "<": ">", "<=": ">="}
_LONGEST_LABEL = 160
_GAP = "\ue000"


@dataclass(eq=False)
class Rule:
    condition: exp.Expr
    # `word_count`, `>=` and `50`, if it is a comparison.
    subject: exp.Expr | None = None
    operator: str | None = None
    bound: exp.Expr | None = None
    # The other sides of its `or`.
    exemptions: list[exp.Expr] = field(default_factory=list)
    # The side of its `or` that the subject, the operator and the bound come from.
    test: exp.Expr | None = None
    # The column that explains its subject, as `junk_reason` does `junk_score`.
    note: exp.Column | None = None

    @cached_property
    def label(self) -> str:
        return shown(self.condition)

    @cached_property
    def around_threshold(self) -> list[str] | None:
        """Return the label's text before and after a threshold that has overrides."""
        if self.bound is None or self.threshold is None or not self.bound.find(exp.Case):
            return None
        gap = exp.Var(this=_GAP)
        sides = shown(self.condition.transform(lambda one: gap if one == self.bound else one)).split(_GAP)
        return sides if len(sides) == 2 else None

    @cached_property
    def threshold(self) -> float | None:
        """Return the threshold without overrides, if the rule limits a number from one side."""
        if self.bound is None or self.operator not in _MIRRORED:
            return None
        usual = self.bound.transform(usual_value).unnest()
        return float(usual.to_py()) if usual.is_number else None

    @property
    def is_exempt(self) -> exp.Expr:
        """Return a condition for the documents that an exemption or an override decides instead."""
        cases = [] if self.bound is None else list(self.bound.find_all(exp.Case))
        overrides = [
            exp.EQ(this=case.this.copy(), expression=branch.this.copy()) if case.this else branch.this
            for case in cases
            for branch in case.args["ifs"]
        ]
        return exp.or_(exp.false(), *self.exemptions, *overrides)

    @property
    def values(self) -> Sequence[exp.Expr]:
        """Return the expressions whose values the rule's reason shows."""
        if self.subject is not None and self.bound is not None:
            return [self.subject, self.bound, *filter(None, [self.note])]
        test = self.test or self.condition
        columns = [] if test.find(exp.Query, exp.Lambda) else list(test.find_all(exp.Column, bfs=False))
        telling = (one for one in columns if one.name.lower() != "text" and not one.is_star)
        return list(dict.fromkeys(telling))[:3]

    def words(self, suffix: str) -> list[str]:
        """Return the text around the `values` in a reason such as `word_count = 31, needs >= 50`."""
        end = (f" (unless {' or '.join(map(shown, self.exemptions))})" if self.exemptions else "") + suffix
        if self.subject is not None:
            note = [", for "] if self.note else []
            return [f"{shown(self.subject)} = ", f", needs {self.operator} ", *note, end]
        words = [f"{shown(one)} = " for one in self.values]
        words.append(f"needs {shown(self.test or self.condition)}{end}")
        return [words[0], *(f", {word}" for word in words[1:])]


def rules_in(condition: exp.Expr) -> list[Rule]:
    return [_read(half) for term in terms_of(condition) for half in _halves(term) if half != exp.true()]


def _halves(term: exp.Expr) -> list[exp.Expr]:
    if not isinstance(term, exp.Between) or term.args.get("symmetric"):
        return [term]
    sides = (exp.GTE, "low"), (exp.LTE, "high")
    return [kind(this=term.this.copy(), expression=term.args[side].copy()) for kind, side in sides]


def _read(condition: exp.Expr) -> Rule:
    sides = [side.unnest() for side in condition.flatten()] if isinstance(condition, exp.Or) else [condition]
    rules = [_comparison(condition, side) for side in sides]
    rule = next((one for one in reversed(rules) if one.threshold is not None), rules[-1])
    rule.exemptions = [side for side in sides if side is not rule.test]
    return rule


def _comparison(condition: exp.Expr, test: exp.Expr) -> Rule:
    operator = _OPERATORS.get(type(test))
    if not operator or isinstance(test.expression, exp.Any | exp.All):
        return Rule(condition, test=test)
    subject, bound = test.this, test.expression
    if subject.transform(usual_value).is_number or subject.is_string:
        subject, operator, bound = bound, _MIRRORED.get(operator, operator), subject
    return Rule(condition, subject, operator, bound, test=test)


def shown(node: exp.Expr) -> str:
    """Return an expression as a short label, with each threshold's usual value and no overrides."""

    def plain(inner: exp.Expr) -> exp.Expr:
        if isinstance(inner, exp.Table) and inner.db == "main":
            return exp.table_(inner.name, alias=inner.alias or None)
        return usual_value(inner)

    text = to_sql(node.transform(plain) if node.find(exp.Case, exp.Table) else node)
    return clipped(text, _LONGEST_LABEL, "...")
