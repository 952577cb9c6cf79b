"""Carry an error from an executor to the user. Spark passes on only its text."""

import json
import re
from collections.abc import Iterable

from etl.display import excerpt
from etl.engines.connection import SqlError
from etl.errors import EtlError

_PACKED = re.compile(r"etl error ([0-9a-f]+)")
_CONDITION = re.compile(r"\[[A-Z_.]{6,}\] .*")
_EXCEPTION = re.compile(r"\b\w+(?:Error|Exception): .*")
# Turning these off would give other results than DuckDB's.
_SPARKS_ADVICE = re.compile(r" (Use `?'?try_|If necessary set|SQLSTATE).*")


def packed(error: EtlError) -> RuntimeError:
    fields = [isinstance(error, SqlError), error.cause, error.file, error.line, error.fix]
    return RuntimeError(f"etl error {json.dumps(fields).encode().hex()}")


def unpacked(error: Exception, log: object, secrets: Iterable[str]) -> EtlError:
    text = hide(str(error), secrets)
    if found := _PACKED.search(text):
        is_sql, cause, file, line, fix = json.loads(bytes.fromhex(found[1]))
        return SqlError(cause, fix=fix) if is_sql else EtlError(cause, file=file, line=line, fix=fix)
    if missing := re.search(r"No module named '[\w.]+'|Cannot run program \"[^\"]+\"", text):
        fix = "install corpus-etl on every executor, and set `spark.pyspark.python` to that Python"
        return EtlError(f"an executor failed: {missing[0]}", fix=fix)
    if "OutOfMemoryError" in text:
        fix = "raise spark.executor.memory under `conf` in the profile, or spark.driver.memory for local[*]"
        return EtlError("Spark ran out of memory", fix=fix)
    reasons = _CONDITION.findall(text)[:1] or _EXCEPTION.findall(text)[-1:] or [text]
    reason = _SPARKS_ADVICE.sub("", reasons[0].strip())
    return SqlError(f"Spark: {reason if len(reason) < 800 else excerpt(reason, 800)}", fix=f"see {log}")


def hide(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, "*****") if len(secret) > 5 else text
    return text
