"""dbt's selection syntax."""

import shutil

import pytest

from projects import Project, documents

FILES = {
    "project.yml": "name: demo\nmodels: {demo: {dedup: {+tags: [heavy], +materialized: table}}}\n",
    "data/a.jsonl": documents("x"),
    "seeds/weights.csv": "n\n1\n",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: pages, path: data}]}]",
    "models/docs.sql": "select id from {{ source('raw', 'pages') }}",
    "models/clean.sql": "select {{ var('column', 'id') }} from {{ ref('docs') }}",
    "models/dedup/exact.sql": "{{ config(tags='fast') }} from {{ ref('clean') }}",
    "models/dedup/near/pairs.sql": "from {{ ref('exact') }}",
    "models/dedup_report.sql": "from {{ ref('docs') }}",
    "models/mix.sql": "from {{ ref('pairs') }}, {{ ref('weights') }}",
    "models/off.sql": "{{ config(enabled=false) }} select 1",
    "models/mix.yml": "models: [{name: mix, columns: [{name: id, data_tests: [{unique: {name: check}}]}]}]",
}


def listed(project, *arguments, **variables):
    return set(project.run("ls", "--output", "name", *arguments, **variables).stdout.split())


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("graph")).write(FILES)


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ("-s dedup", "exact pairs"),
        ("-s dedup+", "exact pairs mix check"),
        ("-s +exact", "raw.pages docs clean exact"),
        ("-s 2+pairs", "clean exact pairs"),
        ("-s docs+1", "docs clean dedup_report"),
        ("-s @pairs", "raw.pages docs clean exact pairs weights mix check"),
        ("-s dedup.near", "pairs"),
        ("-s dedup*", "exact pairs dedup_report"),
        ("-s tag:heavy,tag:fast", "exact"),
        ("-s tag:fast docs -s weights", "exact docs weights"),
        ("-s path:models/dedup/near models/clean.sql docs.sql", "pairs clean docs"),
        ("-s source:raw.pages+1", "raw.pages docs"),
        ("-s source:raw", "raw.pages"),
        ("-s config.materialized:table", "exact pairs"),
        ("-s clean+ --exclude dedup mix", "clean"),
        ("-s test_name:unique", "check"),
        ("--resource-type seed test", "weights check"),
    ],
)
def test_selection(graph, arguments, names):
    assert listed(graph, *arguments.split()) == set(names.split())


def test_state_and_result(project):
    project.write(FILES).run("build")
    shutil.copytree(project.target, project.root / "earlier")
    assert listed(project, "-s", "state:modified", "--state", "earlier") == set()
    project.write({"models/fresh.sql": "select 1", "seeds/weights.csv": "n\n2\n"})
    assert listed(project, "-s", "state:new", "--state", "earlier") == {"fresh"}
    for state in (["--state", "earlier"], []):
        assert listed(project, "-s", "state:modified", *state, column="gone") == {"fresh", "weights", "clean"}
    project.run("build", expect=1, column="gone")
    assert listed(project, "-s", "result:error+1") == {"clean", "exact"}


def test_a_selection_builds_what_it_needs_and_no_more(project):
    project.write(FILES)
    assert project.rebuilt_by("-s", "exact") == {"docs", "clean", "exact"}
    project.edit("models/docs.sql", "select id", "select id, text")
    assert (
        "Building docs: the selection needs this parent, which is stale"
        in project.run("run", "-s", "clean").output
    )
    project.run("seed")
    assert list(project.results()) == ["weights"]


def test_a_test_on_several_models(project):
    project.write({"models/a.sql": "select 1 as n", "models/z.sql": "select 2 as n"})
    project.write({"tests/apart.sql": "from {{ ref('a') }} join {{ ref('z') }} using (n)"})
    assert listed(project, "-s", "a") == {"a", "apart"}
    assert listed(project, "-s", "a", "--indirect-selection", "cautious") == {"a"}
    assert "Not running apart, which also reads z" in project.run("build", "-s", "a").output
