"""`etl diff` between versions, targets and git revisions."""

import json
import os
import subprocess

import pytest
from markdown_it import MarkdownIt

from projects import SOURCE, Project, documents, jsonl

KEPT = "select * from {{ ref('measured') }} where size >= {{ var('least') }}"
STORED_KEPT = "{{ config(materialized='table') }}" + KEPT
STAGES = SOURCE | {
    "project.yml": "name: demo\nvars: {least: 1, copies: 1}",
    "data/a.jsonl": documents("a", "bb", "ccc", "dddd"),
    "models/measured.sql": (
        "{{ config(materialized='external') }} "
        "select doc_id, id, text, len(text) as size from {{ ref('docs') }}"
    ),
    "models/kept.sql": KEPT,
    "models/repeated.sql": (
        "{{ config(materialized='table') }} select kept.*, epoch from {{ ref('kept') }} as kept, "
        "range({{ var('copies') }}) as epochs(epoch) where epoch = 0 or id = '3'"
    ),
}


def diff(project, *arguments, expect=0, **variables):
    found = json.loads(project.run("diff", *arguments, "--output", "json", expect=expect, **variables).stdout)
    return found | {"models": {model["model"]: model for model in found["models"]}}


def counts(found):
    return {name: (one["gained"], one["lost"], one["changed"]) for name, one in found["models"].items()}


@pytest.mark.slow
def test_the_last_two_versions_outlast_partial_idle_and_unrelated_builds(project):
    project.write(STAGES)
    assert "nothing built" in project.run("diff", expect=2).output
    project.run("build")
    assert "only one version" in project.run("diff", "kept", expect=2).output
    project.edit("project.yml", "least: 1", "least: 3")
    for flags in (["--select", "kept"], [], []):
        project.run("build", *flags)
    found = diff(project)
    assert counts(found) == {"kept": (0, 2, 0), "repeated": (0, 2, 0)}
    kept, repeated = found["models"].values()
    assert sorted(example["text"] for example in kept["examples"]) == ["a", "bb"]
    assert (repeated["inherited"], repeated["examples"]) == (2, [])
    (size,) = kept["signals"]
    assert (size["before"]["mean"], size["after"]["mean"], size["after"]["p10"]) == (2.5, 3.5, 3)

    for copies in (2, 3):
        project.run("build", copies=copies)
    found = diff(project, "repeated", "kept", "--no-examples")
    assert counts(found) == {"kept": (0, 2, 0), "repeated": (0, 0, 1)}
    repeated = found["models"]["repeated"]
    assert (repeated["rows_before"], repeated["rows_after"], repeated["repeated_differently"]) == (3, 4, 1)
    assert repeated["changed_columns"] == {"epoch": 1}
    assert found["models"]["kept"]["examples"] == []
    assert "did you mean `kept`" in project.run("diff", "keept", expect=2).output


def test_two_targets_with_other_columns_and_no_key(project):
    rows = """{{ config(materialized='table') }}
        {% if target.name == 'ci' %}
        from (values (1, 'x', [0], 1.0, 'nan'::double), (2, null, [], 2.0, 1),
            (2, null, [], 2.0, 1), (3, 'z', [1], 3, 1)) as rows("a ""{}"" key", key, whole, gone, score)
        {% else %}
        select * replace ("a ""{}"" key"::double as "a ""{}"" key"), true as fresh
        from (values (1, 'x', [0, 0], 'nan'::double), (2, null, [], 1), (3, 'z', [1], 1),
            (4, '', null, 1e300)) as rows("a ""{}"" key", key, whole, score)
        {% endif %}"""
    project.write({"models/rows.sql": rows, "profiles/ci.yml": "store: elsewhere"})
    project.run("build")
    project.run("build", "--target", "ci")
    key = 'a "{}" key'
    found = diff(project, "--against", "ci")
    assert counts(found) == {"rows": (2, 2, 0)}
    assert len(found["models"]["rows"]["examples"]) == 4
    assert found["models"]["rows"]["column_types"] == {
        key: ["INTEGER", "DOUBLE"],
        "gone": ["DECIMAL(11,1)", None],
        "fresh": [None, "BOOLEAN"],
    }
    found = diff(project, "rows", "--key", key, "--target", "ci", "--against", "target/dev")
    assert counts(found) == {"rows": (0, 1, 2)}
    assert found["models"]["rows"]["changed_columns"] == {"whole": 1}
    assert "is the one in use" in project.run("diff", "--against", "dev", expect=2).output


def test_examples_are_masked_and_hostile_text_stays_text(project):
    hostile = "``` <img src=x> [a](https://a.org) @team #1 \\| ` \x1b[2J\n```\n# heading"

    def build(*texts):
        rows = [
            {"id": hostile, "source": hostile, "url": "?ann%40mailroom.zz", "text": text} for text in texts
        ]
        project.write({"data/a.jsonl": jsonl(rows)}).run("build", "--sample", 9)

    project.write(SOURCE)
    build(f"Write to ann@mailroom.zz {'soon ' * 9}today", "To ann@mailroom.zz", f"{hostile} bob@mailroom.zz")
    build(f"Write to ann@mailroom.zz {'soon ' * 9}tomorrow", "To eve@mailroom.zz")
    markdown = project.run("diff", "--sample", 9, "--output", "markdown").stdout
    text = project.run("diff", "--sample", 9).stdout
    for output in (markdown, text):
        assert "Duplicates are understated" in output and "[-today-]{+tomorrow+}" in output
        assert "only in personal data" in output and "# heading <EMAIL>" in output
        assert "mailroom.zz" not in output and "\x1b" not in output

    blocks = MarkdownIt("commonmark").enable("table").parse(markdown)
    inline = [token for block in blocks for token in block.children or ()]
    assert {token.type for token in inline} == {"text", "code_inline"}
    assert not [token for token in inline if token.type == "text" and set(token.content) & set("@#<[`")]
    assert [token for token in inline if token.type == "code_inline" and "@team" in token.content]
    assert [block.type for block in blocks].count("fence") == 1
    assert (
        "| 3 | 2 | -1 |" in markdown and markdown.split("| 3 | 2 | -1")[0].rpartition("\n")[2].count("|") == 1
    )


def git(folder, *arguments):
    identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.org"]
    isolated = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    isolated |= {"GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(["git", *identity, *arguments], cwd=folder, env=isolated, check=True, capture_output=True)


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not {".diff", "__pycache__"} & set(path.parts)}


@pytest.mark.slow
def test_a_revision_is_built_on_the_working_trees_files_and_nothing_is_touched(tmp_path):
    udf = "from etl import udf\n\n@udf\ndef styled(text: str) -> str:\n    return text.{}()\n"
    styled = "{{ config(materialized='incremental', export='jsonl') }} select doc_id, styled(text) as text "
    project = Project(tmp_path / "repository" / "in [here]").write(
        STAGES
        | {
            "udfs/style.py": udf.format("lower"),
            "models/kept.sql": "{{ config(materialized='table') }}"
            + KEPT
            + " and id not in (select id::varchar from read_csv('blocked.csv'))",
            "models/styled.sql": styled + "from {{ ref('kept') }}, read_csv('large.csv')",
            "models/old.sql": "select 1 as one",
            "blocked.csv": "id\n9\n",
            "large.csv": "one\n1\n",
            ".gitignore": "target\nlarge.csv\n",
        }
    )
    repository = project.root.parent
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
        git(repository, *command)
    project.write({"data/b.jsonl": documents("on both sides")}).run("build")
    (project.root / "models/old.sql").unlink()
    project.write({"blocked.csv": "id\n1\n", "udfs/style.py": udf.format("upper")})
    git(repository, "add", "-u")
    project.write({"models/new.sql": "select {{ var('added') }} as one"})

    before = snapshot(repository)
    done = project.run("diff", "--base", "main", "--output", "json", "--no-examples", added=2)
    assert snapshot(repository) == before
    assert [path.name for path in (project.target / ".diff").iterdir()] == [".lock"]
    found = json.loads(done.stdout)
    assert {one["model"]: (one["rows_before"], one["lost"], one["changed"]) for one in found["models"]} == {
        "kept": (5, 1, 0),
        "repeated": (5, 1, 0),
        "styled": (5, 1, 4),
    }
    assert {(one["model"], one["rows_after"]) for one in found["not_compared"]} == {("new", 1), ("old", None)}
    assert done.stderr.count("REUSED sql external model main.measured") == 2

    project.write({"models/new.sql": "select nothing", "models/kept.sql": KEPT + " and false"})
    found = diff(project, "kept", "new", "--base", "HEAD", "--no-examples", expect=1)
    assert (counts(found), found["failed"]) == ({"kept": (0, 5, 0)}, {"the working tree": ["new"]})
    assert "knows no revision" in project.run("diff", "--base=--output=x", expect=2).output


def losses(model):
    return {(one["model"], one["rule"]): (one["documents"], one["alone"]) for one in model["lost_by"]}


@pytest.mark.slow
def test_each_lost_document_has_its_rule_in_any_later_model(project):
    project.write(STAGES | {"data/b.jsonl": documents("gone")}).run("build")
    project.run("build", "--target-path", "before")
    (project.root / "data/b.jsonl").unlink()
    project.write({"models/kept.sql": KEPT + " and id not in ('0', '2')"}).run("build", least=3)
    expected = {
        ("kept", "size >= 3"): (2, 1),
        ("kept", "NOT id IN ('0', '2')"): (2, 1),
        (None, "no longer in the input"): (1, 1),
    }
    for arguments in ([], ["repeated"], ["repeated", "--against", "before"], ["repeated", "--key", "text"]):
        assert losses(diff(project, *arguments)["models"]["repeated"]) == expected
    examples = diff(project, "repeated", "--limit", 9)["models"]["repeated"]["examples"]
    reasons = {one["text"]: one["reason"] for one in examples}
    assert (reasons["bb"], reasons["gone"]) == ("kept: size = 2, needs >= 3", "no longer in the input")
    text = project.run("diff").stdout
    assert "why: kept: size = 2, needs >= 3" in text and text.count("| size >= 3 ") == 1
    assert "| `size >= 3` | `kept` | 2 | 1 |" in project.run("diff", "--output", "markdown").stdout


@pytest.mark.slow
def test_rules_are_found_by_id_and_for_pieces(project):
    pieces = "from ({{ child_rows(ref('kept'), \"string_split(text, ' ')\") }})"
    project.write(STAGES | {"data/a.jsonl": documents("a b", "long text"), "models/pieces.sql": pieces})
    project.run("build")
    project.run("build", least=4)
    assert losses(diff(project, "pieces")["models"]["pieces"]) == {("kept", "size >= 4"): (2, 2)}
    # The document that is lost now has another's doc_id.
    moved = [{"id": "1", "text": "cut"}, {"id": "2", "text": "another"}]
    project.write({"data/a.jsonl": jsonl(moved)}).run("build", least=4)
    assert losses(diff(project, "kept", "--key", "id")["models"]["kept"]) == {("kept", "size >= 4"): (1, 1)}


def test_a_reason_shows_no_personal_data_and_nothing_that_is_taken_down(project):
    texts = ["To ann@mailroom.zz", f"{'x' * 66} bob.smith@mailroom.zz", "Withdrawn", "ok"]
    project.write(STAGES | {"data/a.jsonl": documents(*texts)}).run("build")
    taken_down = "select doc_id from {{ ref('docs') }} where id = '2'"
    project.write({"models/kept.sql": KEPT + " and text = 'ok'", "models/taken_down.sql": taken_down})
    project.run("build")
    output = project.run("diff").stdout
    assert "why: kept: text = 'To <EMAIL>'" in output and "why: taken down" in output
    assert not [word for word in ("ann@", "bob", "Withdrawn") if word in output]


def test_max_lost_fails_past_a_share_that_gains_do_not_make_up_for(project):
    project.write(STAGES | {".gitignore": "target", "models/kept.sql": STORED_KEPT})
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
        git(project.root, *command)
    project.run("build")
    project.edit("project.yml", "least: 1", "least: 2")
    found = diff(project, "--base", "main", "--max-lost", "24.9%", expect=1)
    assert (found["lost_too_much"], found["models"]["kept"]["lost_share"]) == (["kept", "repeated"], 0.25)
    assert losses(found["models"]["kept"]) == {("kept", "size >= 2"): (1, 1)}

    project.write({"data/b.jsonl": documents("new", "newer")}).run("build")
    assert diff(project, "--max-lost", 0.25)["lost_too_much"] == []
    done = project.run("diff", "kept", "--max-lost", 0, "--output", "markdown", expect=1)
    assert "`kept` lost 25%" in done.stdout and "kept lost 25%" in done.stderr
    assert "like 5%" in project.run("diff", "--max-lost", 5, expect=2).output
