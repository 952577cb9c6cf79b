"""The docs cover the public surface, and what they say of the code holds."""

import re
import shlex

import pytest

from etl.commands.main import cli
from etl.commands.support.reference import reference
from etl.project.config import KEYS
from etl.project.python.udf_index import UdfIndex
from projects import REPOSITORY


def page(name):
    return (REPOSITORY / "docs" / f"{name}.md").read_text()


def missing(names, text):
    assert names
    return [name for name in names if not re.search(rf"`{re.escape(name)}\b", text)]


def test_the_command_reference_is_current_and_whole():
    assert page("reference/commands") == reference() + "\n", "run `make docs`"
    assert re.findall(r"^\| `.*` \| +(?:\[.*)?\|$", reference(), re.MULTILINE) == [], (
        "give these flags a help"
    )
    for name, command in cli.commands.items():
        for one in getattr(command, "commands", {name: command}).values():
            flags = [flag for option in one.params for flag in option.opts if flag[0] == "-"]
            assert [
                flag for flag in flags if not re.search(rf"[` ]{flag}\b", page("reference/commands"))
            ] == []


def test_the_index_lists_every_page():
    docs = REPOSITORY / "docs"
    names = [path.relative_to(docs).as_posix() for path in docs.rglob("*.md")]
    assert [name for name in names if f"({name})" not in page("README")] == ["README.md"]


def test_links_lead_somewhere():
    broken = []
    for path in [*REPOSITORY.glob("*.md"), *sorted((REPOSITORY / "docs").rglob("*.md"))]:
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", path.read_text())
        for file, anchor in re.findall(r"]\(([\w./-]*)#?([\w-]*)\)", prose):
            target = path.parent / file if file else path
            if not target.exists():
                broken.append((path.name, file))
            elif anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
                if anchor not in anchors:
                    broken.append((path.name, f"{file}#{anchor}"))
    assert broken == []


def test_every_config_key_is_documented():
    keys = [key for known in KEYS.values() for key in known]
    assert missing(keys, page("reference/project") + page("reference/sources")) == []


def test_every_udf_and_macro_is_documented():
    index = UdfIndex(REPOSITORY / "udfs", REPOSITORY / "udfs")
    sources = "".join(
        path.read_text()
        for path in (*REPOSITORY.glob("macros/**/*.sql"), *REPOSITORY.glob("packages/**/macros/*.sql"))
    )
    macros = re.findall(r"{% macro ([a-z]\w*)", sources)
    assert macros and missing([*index.functions, *index.trainers, *macros], page("reference/operators")) == []


def test_the_udf_examples_run(project):
    examples = re.findall(r"```python\n(.*?)```", page("reference/udfs"), re.DOTALL)
    fitted = re.findall(r"```sql\n(.*?)```", page("reference/udfs"), re.DOTALL)[-1].partition("\n")[2]
    project.write({f"udfs/example_{at}.py": code for at, code in enumerate(examples)})
    project.write({"models/mean_length.sql": fitted, "seeds/scored.csv": "text,word_count\na,1\nb,3\n"})
    sql = "select link_count('http') a, occurrences('b b', 'b') b, centred(5, {{ ref('mean_length') }}) c"
    sql += ", longest_word('a bcd a') d, distinct_words('a bcd a') e"
    assert project.show(sql) == [{"a": 1, "b": 2, "c": 3, "d": 3, "e": 2}]


@pytest.mark.slow
def test_the_readmes_commands_and_model_work(pipeline):
    readme = (REPOSITORY / "README.md").read_text()
    pipeline.write(dict(re.findall(r"(?s)```\w+\n(?:--|#) (models/\S+)\n(.*?)```", readme)))
    commands = [
        shlex.split(line, comments=True)
        for line in re.findall(r"(?m)^etl (?!init|browse|build --project-dir)(.*)", readme)
    ]
    said = {arguments[0]: pipeline.run(*arguments).stdout for arguments in commands}
    assert "was dropped by filtered" in said["why"]
    assert "- lost: " in said["diff"]
    assert len(pipeline.exported("long_reads")) >= 10
