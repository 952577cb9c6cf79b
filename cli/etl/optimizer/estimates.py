"""Estimate what each step of a chain costs, and what share of the rows each condition passes."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby

from sqlglot import exp

from etl._hashes import digest
from etl.compiler.sql_trees import with_ctes_of
from etl.errors import EtlError
from etl.optimizer.chains import Chain, Step, column
from etl.optimizer.costs import Trial
from etl.optimizer.plan import Plan
from etl.optimizer.samples import largest_table

_GUESSED_RATE = 0.5
# Seconds for a row in a batch function, a row function, and one that may not be tried, like a paid one.
_GUESSED_SECONDS = {"batch": 2e-5, "row": 2e-4, "untried": 1.0}


class Estimates:
    """Only UDFs are given a cost. Beside them SQL is nearly free, and the engines move it as they like."""

    def __init__(self, plan: Plan, chain: Chain) -> None:
        self._plan = plan
        self._chain = chain
        rows = chain.as_select([], [exp.Literal.number(1)])
        self.source = largest_table(plan.query, with_ctes_of(plan.query.tree, rows))
        self.rates = chain.rates
        self._bytes_per_row: dict[str, float] = {}

    def measure(self, steps: Sequence[Step], filters: Sequence[Step]) -> bool:
        """Measure steps on sample rows that pass the `filters`. Return False if that raised an error."""
        plan, chain, history = self._plan, self._chain, self._plan.setting.history
        conditions = [step for step in steps if step.is_condition]
        guards = chain.needed_by(step.id for step in filters)
        needed = [step for step in chain.needed_by(step.id for step in steps) if step not in guards]
        computed = [*guards, *(step for step in needed if not step.is_condition)]
        tests = [exp.Is(this=exp.paren(step.value), expression=exp.true()) for step in conditions]
        items: list[exp.Expr] = [*tests, *(column(step.id) for step in steps if not step.is_condition)]
        named = [item.as_(f"result {at}", quoted=True) for at, item in enumerate(items)]
        tree = with_ctes_of(plan.query.tree, chain.as_select(computed, named))
        calls = Counter(name for step in computed for name in step.udfs)
        key = digest(
            [chain.shown(step) for step in (*computed, *conditions)],
            [one.fingerprint for name in sorted(calls) for one in plan.definitions(name)],
            self.source and self.source.relation,
        )
        trial = history.trial(key)
        if self.source and not (trial and trial.content_id == self.source.content_id) and plan.may_try(tree):
            try:
                sampled = plan.setting.sampler.run(plan.query_of(tree), self.source)
            except EtlError:
                return False
            if sampled and len(sampled.results):
                results = sampled.results.columns[: len(conditions)]
                rows = list(zip(*(one.to_pylist() for one in results), strict=True))
                passed = [sum(all(row[: at + 1]) for row in rows) for at in range(len(conditions))]
                sizes = {
                    name: usage.bytes / max(sampled.result_rows, 1) / (calls[name] or 1)
                    for name, usage in sampled.usages.items()
                }
                trial = Trial(self.source.content_id, len(sampled.results), passed, sizes)
                trial = history.note_trial(key, trial)
        if trial:
            self._bytes_per_row |= trial.bytes_per_row
            reaching = [trial.rows, *trial.passed]
            for step, passed_before, passing in zip(conditions, reaching, trial.passed, strict=False):
                self.rates[step.id] = passing / passed_before if passed_before else 1
        return True

    def measure_in_order(self, wanted: Collection[Step]) -> None:
        """Measure each wanted step after the plain SQL conditions or, if it needs them, all earlier ones."""
        chain, filters = self._chain, list[Step]()
        is_guarded = any(step.is_fixed for step in chain.steps)
        for are_conditions, grouped in groupby(chain.steps, key=lambda step: step.is_condition):
            run = list(grouped)
            if steps := [step for step in run if step in wanted]:
                plain = [one for one in filters if not any(step.udfs for step in chain.needed_by([one.id]))]
                if is_guarded or not self.measure(steps, plain):
                    self.measure(steps, filters)
            filters += run if are_conditions else []

    def rate(self, step: Step) -> float:
        return self.rates.get(step.id, _GUESSED_RATE) if step.is_condition else 1

    def seconds(self, step: Step) -> float:
        """Estimate a step's seconds for each row that reaches it."""
        return sum(map(self._seconds_of, self._udfs(step)))

    def seconds_per_byte(self, step: Step) -> float:
        usages = map(self._plan.setting.history.usage, self._udfs(step))
        return sum(usage.seconds_per_byte for usage in usages if usage)

    def is_measured(self, step: Step) -> bool:
        """Tell whether a step's cost is known. A UDF with side effects counts as costly, however fast."""
        usage, udfs = self._plan.setting.history.usage, self._plan.setting.duckdb.udfs.functions
        return all(usage(udf) and not udfs[udf].side_effects for udf in self._udfs(step))

    def total(self, steps: Sequence[Step]) -> float:
        """Estimate the seconds that these steps take for each row that enters the first."""
        seconds, share = 0.0, 1.0
        for step in steps:
            seconds, share = seconds + share * self.seconds(step), share * self.rate(step)
        return seconds

    def _udfs(self, step: Step) -> list[str]:
        return [udf for name in step.udfs for udf in self._plan.variants[name].udfs]

    def _seconds_of(self, udf: str) -> float:
        setting = self._plan.setting
        usage = setting.history.usage(udf)
        if setting.duckdb.udfs.functions[udf].side_effects:
            return _GUESSED_SECONDS["untried"]
        if usage and udf in self._bytes_per_row:
            return usage.seconds_per_byte * self._bytes_per_row[udf]
        if usage:
            return usage.seconds / usage.rows
        is_batch = setting.duckdb.registry.get(udf).signature.result.is_batch
        return _GUESSED_SECONDS["batch" if is_batch else "row"]


def duration(seconds: float) -> str:
    units = (("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("µs", 1e-6))
    name, size = next(((name, size) for name, size in units if seconds >= size), ("ns", 1e-9))
    return f"{seconds / size:.{0 if seconds / size >= 10 else 1}f} {name}"
