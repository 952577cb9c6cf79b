"""Have Great Expectations itself judge rows. It takes seconds to import, so it is imported late."""

import logging
import warnings
from functools import cache
from typing import Any

from etl.errors import EtlError, excerpt, suggest
from etl.gates.measures import Verdict


@cache
def _batch_definition() -> Any:
    import great_expectations as gx

    logging.getLogger("great_expectations").setLevel(logging.CRITICAL)
    # Ephemeral, so that no setting in the environment can send results to GX Cloud.
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("etl").add_dataframe_asset("model")
    return asset.add_batch_definition_whole_dataframe("rows")


def judge(name: str, arguments: dict[str, Any], table: Any) -> Verdict:
    """The verdict on an Arrow table."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        batch = _batch_definition().get_batch({"dataframe": table.to_pandas()})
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


def _expectation(name: str, arguments: dict[str, Any]) -> Any:
    from great_expectations.expectations.registry import get_expectation_impl

    kind = get_expectation_impl(name)
    for argument in arguments.keys() - kind.__fields__.keys():
        raise EtlError(f"{name} has no argument `{argument}`", fix=suggest(argument, kind.__fields__))
    try:
        return kind(**arguments)
    except Exception as error:
        raise EtlError(" ".join(str(error).split()), fix="correct the arguments") from error
