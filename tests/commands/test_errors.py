"""A mistake gives the file, the line as written, the cause and the fix."""

import pytest

# The macro and the loop make the rendered lines differ from the written ones.
START = (
    "{{ config(materialized='table') }}\n{#\n#}\nselect {{ tall() }},\n{% for n in range(3) %}\n"
    "{{ n }} as c{{ n }},\n{% endfor %}\n"
)
BASE = {
    "macros/tall.sql": (
        "{% macro tall() %}1\n\n\n\nas one{% endmacro %}\n{% macro broken() %}\n"
        "{{ nothing.here }}{% endmacro %}"
    ),
    "models/base.sql": "select 'a' as text",
    "udfs/links.py": "from etl import udf\n@udf\ndef link_count(text: str) -> int:\n    return 0\n",
}


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("{{ var('x' }}", 2, ["not valid Jinja"]),
        ("{% if true %}", 2, ["not valid Jinja", "endif"]),
        ("text from {{ ref('bsae') }}", 2, ["ref('bsae') names no model", "did you mean `base`?"]),
        ("text from {{ source('raw', 'x') }}", 2, ["is not declared"]),
        ("{{ tal() }}", 2, ["did you mean `tall`?"]),
        ("{{ broken() }}", 2, ["`nothing`", "macros/tall.sql:7"]),
        ("{{ var('unset') }}", 2, ["the var `unset` is not set"]),
        ("{{ env_var('ETL_TEST_UNSET') }}", 2, ["ETL_TEST_UNSET is not set"]),
        ("{{ config(materialised='view') }}", 2, ["did you mean `materialized`?"]),
        ("{{ config(export='json') }}", 2, ["did you mean `jsonl`?"]),
        ("text from {{ ref('base') }} wher text > 'a' and 1", 1, ["not valid SQL"]),
        ("'never closed", 1, ["never closed"]),
        ("txet from {{ ref('base') }}", 1, ["txet", "did you mean `text`?"]),
        ("link_cuont(text) from {{ ref('base') }}", 1, ["link_cuont", "did you mean `link_count`?"]),
        ("text + 1 from {{ ref('base') }}", 1, ["Binder Error"]),
        ("text from base", 1, ["write {{ ref('base') }}"]),
        ("1 from {{ ref('faulty') }}", 2, ["cycle: faulty -> faulty"]),
    ],
)
def test_a_mistake_in_a_model(project, line, code, said):
    output = project.write(BASE | {"models/faulty.sql": START + line}).run("build", expect=code).output
    for words in ("models/faulty.sql:8", "Fix:", *said):
        assert words in output


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("models/base.yml", "models:\n  - name: base\n   columns: []\n", "models/base.yml:3: not valid YAML"),
        ("models/base.yml", "models:\n  - name: bsae\n", "models/base.yml:2: there is no model `bsae`"),
        ("models/base.yml", "models:\n  - name: base\n    colums: []\n", "did you mean `columns`?"),
        ("models/base.yml", "models:\n  - name: base\n    tests: [uniqe]\n", "did you mean `unique`?"),
        (
            "models/base.yml",
            "models: [{name: base, expectations: [expect_column_values_to_be_uniqe]}]",
            "to_be_unique`?",
        ),
        ("models/base.yml", "models:\n  - name: {{ x }}\n", "put Jinja in quotes"),
        ("project.yml", "name: demo\nvars:\n  a: 1\n  a: 2\n", "project.yml:4: `a` is given twice"),
        ("project.yml", "name: demo\nmodels:\n  +materialize: table\n", "project.yml:3: unknown config key"),
        ("profiles/dev.yml", "thread: 2", "did you mean `threads`?"),
        ("udfs/bad.py", "x = 1\ndef (:\n", "udfs/bad.py:2: not valid Python"),
        ("models/again/base.sql", "select 1", "has the same name"),
        (
            "models/base.sql",
            "{{ config(materialized='fitted', trainer='fit_tokeniser') }}",
            "`fit_tokenizer`?",
        ),
        ("models/base.sql", "{{ exceptions.raise_compiler_error('stop here') }}", "base.sql:1: stop here"),
    ],
)
def test_a_mistake_in_the_project(project, name, content, said):
    assert said in project.write(BASE | {name: content}).run("build", expect=2).output


def test_a_longer_cycle_is_spelled_out(project):
    project.write(
        {f"models/{one}.sql": f"from {{{{ ref('{other}') }}}}" for one, other in ("ab", "bc", "ca")}
    )
    assert "a -> b -> c -> a" in project.run("ls", expect=2).output


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--select", "dedpu+"], "did you mean `dedup`?"),
        (["--select", "cleaned", "dedpu+"], "did you mean `dedup`?"),
        (["--exclude", "tag:none"], "matches nothing"),
        (["--select", "tga:x"], "did you mean `tag`?"),
        (["--select", "@cleaned+"], "is not a selector"),
        (["--vars", "{min_word: 3}"], "did you mean `min_words`?"),
        (["--vars", "{min_words: many}"], "must be a number"),
        (["--vars", "{near_threshold: 80}"], "must be 1 or less"),
        (["--vars", "min_words=3"], "expected a YAML mapping"),
        (["--target", "cii"], "did you mean `ci`?"),
        (["--memory-limit", "lots"], "write it like 1GB"),
        (["--project-dir", "models"], "there is no project.yml"),
    ],
)
def test_a_mistake_on_the_command_line(built_starter, arguments, said):
    assert said in built_starter.run("build", *arguments, expect=2).output


def test_a_misspelt_var_in_a_profile_and_a_call_with_too_many_arguments(project):
    project.write(
        BASE
        | {
            "project.yml": "name: demo\nvars: {corpus: a}",
            "profiles/dev.yml": "vars: {corpsu: b, limit_2: 2}",
            "models/m.sql": "select link_count('{{ var('corpus') }}', {{ var('limit_2') }})",
        }
    )
    output = project.run("build", expect=2).output
    assert (
        "profiles/dev.yml:1: nothing reads the var `corpsu`" in output and "did you mean `corpus`?" in output
    )
    project.edit("profiles/dev.yml", "corpsu", "corpus")
    output = project.run("build", expect=1).output
    assert "limit_2" not in output
    assert "the arguments that `etl ops link_count` shows" in output
