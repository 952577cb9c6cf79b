"""Run dbt's data tests, each of which is a query that returns the rows at fault."""

from etl.compiler.queries import Query
from etl.display import counted
from etl.engines.engine import Engine
from etl.gates.outcome import SHOWN_ROWS, Outcome
from etl.project.nodes import Node


def run_data_test(engine: Engine, check: Node, query: Query) -> Outcome:
    config = check.config
    limit = f" limit {config['limit']}" if "limit" in config else ""
    error_if, warn_if = config.get("error_if", "!= 0"), config.get("warn_if", "!= 0")
    rows = "({})" if (count := engine.count_by_parts(query)) is None else f"range({count})"
    sql = f"select count(*), count(*) {error_if}, count(*) {warn_if} from (select 1 from {rows}{limit})"
    ((failures, is_error, is_warning),) = engine.fetch(query, sql)[1]
    fails = is_error and config.get("severity") != "warn"
    if not fails and not is_warning:
        return Outcome("pass", failures=failures)
    status = "fail" if fails else "warn"
    examples = engine.fetch(query, f"select * from ({{}}) limit {SHOWN_ROWS}")
    return Outcome(status, f"the test found {counted(failures, 'row')}", failures, examples)
