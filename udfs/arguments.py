"""Check a UDF's arguments, so that its user gets a clear error."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import pyarrow as pa


def check_choice(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise ValueError(f"`{value}` is no {name}; choose from: {', '.join(choices)}")
    return value


def check_columns(rows: pa.Table, *names: str) -> None:
    if missing := [name for name in names if name not in rows.column_names]:
        raise ValueError(f"the query needs a column `{missing[0]}`, and has: {', '.join(rows.column_names)}")


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        cause = f"this needs the extra `{extra}`: run `pip install 'corpus-etl[{extra}]'`"
        raise ModuleNotFoundError(cause, name=error.name) from error
