"""Run dbt's unit tests, in which a model's SQL on given rows must give the expected ones."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from etl._hashes import digest
from etl.compiler.compiler import Compiler
from etl.compiler.context import Mode
from etl.compiler.names import literal, quoted
from etl.display import counted
from etl.engines.engine import Engine
from etl.errors import EtlError, suggest
from etl.formats.header import Header
from etl.formats.seeds import parse_csv
from etl.formats.text import read_text
from etl.gates.outcome import SHOWN_ROWS, Outcome
from etl.project.nodes import Node
from etl.project.yaml_file import Section
from etl.store.records import Column, Version


def run_unit_test(
    engine: Engine, compiler: Compiler, check: Node, model: Node, parents: Mapping[str, Version], mode: Mode
) -> Outcome:
    """Run a unit test. An input that is not given has no rows, but a fitted model is used as it is built."""
    files = compiler.fixtures(check)
    overrides = check.arguments.section("overrides")
    # Macros see the columns of the parents, as in a build, but not their rows.
    shapes = {
        name: replace(Version.shape(name, one.materialized, one.columns), rows=None)
        for name, one in parents.items()
    }
    mode = replace(mode, inputs=shapes, overrides={key: overrides.section(key) for key in overrides})
    inputs = {
        name: version if version.materialized == "fitted" else replace(version, sql=None, parts=[])
        for name, version in parents.items()
    }
    if model.materialized in ("incremental", "fixpoint"):
        first = compiler.compile(model, replace(mode, overrides={**mode.overrides, "macros": {}}))
        columns = engine.describe(engine.prepare(first.tree, inputs))
        inputs[model.name] = Version(model.name, "", "", "view", columns, 0)
    for given in check.arguments.sections("given"):
        name = compiler.relation_in(given.required("input"), check)
        if name not in inputs:
            raise given.error(f"{model.name} does not read `{name}`", "input", suggest(name, inputs))
        sql = _fixture(engine, files, given, inputs[name].columns, every_column=True)
        inputs[name] = replace(inputs[name], id=digest(sql), sql=sql, parents={}, facts={})

    compiled = compiler.compile(model, mode)
    query = engine.prepare(compiled.on(engine.name).tree, inputs)
    expect = check.arguments.section("expect")
    columns = engine.describe(engine.prepare(compiled.tree, inputs))
    expected_sql = _fixture(engine, files, expect, columns, every_column=False)
    names, expected = engine.fetch(engine.prepare(expected_sql, {}))
    _, actual = engine.fetch(query, f"select {', '.join(map(quoted, names))} from ({{}})")
    missing, extra = _lacking(expected, actual), _lacking(actual, expected)
    if not missing and not extra:
        return Outcome("pass")
    rows = [("missing", *row) for row in missing[:SHOWN_ROWS]]
    rows += [("extra", *row) for row in extra[:SHOWN_ROWS]]
    message = f"{counted(len(missing), 'expected row')} missing, and {len(extra)} extra"
    return Outcome("fail", message, len(missing) + len(extra), (["", *names], rows))


def _lacking(wanted: list[tuple[Any, ...]], found: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    by_text = {repr(row): row for row in wanted}
    return [by_text[text] for text in (Counter(map(repr, wanted)) - Counter(map(repr, found))).elements()]


def _fixture(
    engine: Engine, files: Sequence[Path], spec: Section, columns: Sequence[Column], every_column: bool
) -> str:
    """Return a query for a fixture's rows, in the types of `columns`."""
    form = spec.typed("format", str, "dict")
    if form not in ("dict", "csv", "sql"):
        raise spec.error(f"unknown format `{form}`", "format", "use dict, csv or sql")
    if form == "sql":
        text = _text(files, spec, form)
        given = [column.name for column in engine.describe(engine.prepare(text, {}))]
        rows: list[dict[str, str]] = [{name: quoted(name) for name in given}]
        origin = f" from ({text}\n)"
    else:
        records: Sequence[Mapping[str, Any]] = spec.sections("rows") if form == "dict" else []
        if form == "csv":
            cells = parse_csv(_text(files, spec, form).strip(), spec.file, Header(",", 0))
            records = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
        for name, kind in columns:
            if "INT" in kind and any(isinstance(one.get(name), float) and one[name] % 1 for one in records):
                raise spec.error(f"`{name}` holds whole numbers, and this has a fraction", "rows")
        rows = [{name: literal(value) for name, value in record.items()} for record in records]
        origin = "" if rows else " where false"

    named = {name for row in rows for name in row}
    known = [column.name for column in columns]
    for name in sorted(named.difference(known)):
        raise spec.error(f"there is no column `{name}`", "rows", suggest(name, known))
    chosen = [column for column in columns if every_column or not named or column.name in named]
    selects = [
        ", ".join(f"cast({row.get(name, 'null')} as {kind}) as {quoted(name)}" for name, kind in chosen)
        for row in rows or [{}]
    ]
    return " union all ".join(f"select {values}{origin}" for values in selects)


def _text(files: Sequence[Path], spec: Section, form: str) -> str:
    if name := spec.typed("fixture", str):
        if not (found := [path for path in files if path.match(f"{name}.{form}")]):
            fix = suggest(name, [path.stem for path in files], f"add tests/fixtures/{name}.{form}")
            raise spec.error(f"there is no fixture `{name}.{form}`", "fixture", fix)
        return read_text(min(found, key=lambda path: len(path.parts)))
    if (text := spec.typed("rows", str)) is None:
        fix = "add `rows` or `fixture`"
        raise EtlError("this fixture has no `rows`", file=spec.file, line=spec.line, fix=fix)
    return text
