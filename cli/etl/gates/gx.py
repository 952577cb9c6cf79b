"""Have Great Expectations itself judge rows. It takes seconds to import, so it is imported late."""

import logging
import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any

from etl.display import excerpt
from etl.errors import EtlError, suggest
from etl.gates.measures import Verdict, share_judge
from etl.gates.outcome import SHOWN_ROWS


@cache
def _batch_definition() -> Any:
    import great_expectations as gx

    logging.getLogger("great_expectations").setLevel(logging.CRITICAL)
    # Ephemeral, so that no setting in the environment can send results to GX Cloud.
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("etl").add_dataframe_asset("model")
    return asset.add_batch_definition_whole_dataframe("rows")


def is_about_each_row(name: str) -> bool:
    with warnings.catch_warnings(action="ignore"):
        from great_expectations.expectations import expectation
    from great_expectations.expectations.registry import get_expectation_impl

    kinds = (
        expectation.ColumnMapExpectation,
        expectation.ColumnPairMapExpectation,
        expectation.MulticolumnMapExpectation,
    )
    return issubclass(get_expectation_impl(name), kinds)


def judge(name: str, arguments: dict[str, Any], tables: Iterable[Any], is_in_order: bool = False) -> Verdict:
    """Judge Arrow tables as one. With `is_in_order`, each row is compared with the one before."""
    import pyarrow as pa

    verdicts, last, repeated = [], None, 0
    for table in tables:
        if last:
            table, repeated = pa.concat_tables([last, table]), repeated + 1
        verdicts.append(_verdict(name, arguments, table))
        if is_in_order:
            present = table.drop_null()
            last = present.slice(max(len(present) - 1, 0))
    if len(verdicts) == 1 or "unexpected_count" not in verdicts[0].found:
        return min(verdicts, key=lambda one: one.success)
    rows, missing, unexpected = (
        sum(one.found.get(key) or 0 for one in verdicts)
        for key in ("element_count", "missing_count", "unexpected_count")
    )
    whole = share_judge(_expectation(name, arguments).mostly)(rows - missing - repeated, unexpected)
    values = [value for one in verdicts for value in one.found.get("partial_unexpected_list", ())]
    return whole._replace(found=whole.found | {"partial_unexpected_list": values[:SHOWN_ROWS]})


def _verdict(name: str, arguments: dict[str, Any], table: Any) -> Verdict:
    with warnings.catch_warnings(action="ignore"):
        batch = _batch_definition().get_batch({"dataframe": _frame(table)})
        expectation = _expectation(name, arguments)
        try:
            result = batch.validate(expectation)
        except Exception as error:
            raise EtlError(f"Great Expectations could not run it: {error}") from error

    raised = result.exception_info or {}
    for info in [raised] if "raised_exception" in raised else raised.values():
        if info["raised_exception"]:
            raise EtlError(f"Great Expectations could not run it: {excerpt(info['exception_message'], 400)}")
    found = result.result
    unexpected = found.get("unexpected_count")
    if unexpected is None:
        message = f"observed {excerpt(found.get('observed_value'), 200)}"
    else:
        message = f"{unexpected:,} of {found.get('element_count', table.num_rows):,} rows unexpected"
    return Verdict(bool(result.success), message, found)


def _frame(table: Any) -> Any:
    """Convert a table for pandas, where a null makes floats of integers and so merges those over 2**53."""
    import pyarrow as pa
    import pyarrow.compute as pc

    gapped = (one for one in table.columns if pa.types.is_integer(one.type) and one.null_count)
    ends = (end or 0 for one in gapped for end in pc.min_max(one).as_py().values())
    return table.to_pandas(integer_object_nulls=any(abs(end) > 2**53 for end in ends))


def _expectation(name: str, arguments: dict[str, Any]) -> Any:
    from great_expectations.expectations.registry import get_expectation_impl

    kind = get_expectation_impl(name)
    for argument in arguments.keys() - kind.__fields__.keys():
        raise EtlError(f"{name} has no argument `{argument}`", fix=suggest(argument, kind.__fields__))
    try:
        return kind(**arguments)
    except Exception as error:
        raise EtlError(" ".join(str(error).split()), fix="correct the arguments") from error
