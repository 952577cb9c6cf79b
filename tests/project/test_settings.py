"""A setting does what it says, or the build stops."""

import pytest

from projects import jsonl, prose

NORWEGIAN = (
    "Det var en gang en gutt som bodde i en liten bygd langt inne i fjellene. Han gikk hver dag til skolen "
    "sammen med søsteren sin, og om vinteren måtte de bruke ski for å komme fram. Læreren fortalte dem om "
    "havet og de store byene, og gutten drømte om å reise dit når han ble voksen. Nå jobber han på en båt, "
    "men han savner fortsatt hjemmet."
)
FILTERED = ("build", "-s", "+filtered")


@pytest.fixture
def languages(pipeline):
    texts = [NORWEGIAN, *(prose(1, language) for language in ("en", "de", "zh", "fr"))]
    pipeline.edit("project.yml", "corpus: tests/sample/corpus", "corpus: a.jsonl")
    return pipeline.write({"a.jsonl": jsonl({"text": text} for text in texts)})


@pytest.mark.slow
def test_languages_in_any_form(languages):
    for written, kept in {
        "[en, no]": ["en", "no"],
        "no": ["no"],
        "[deu, ZH, nb-NO, fre]": ["de", "fr", "no", "zh"],
    }.items():
        languages.run(*FILTERED, "--vars", f"{{languages: {written}}}")
        assert languages.column("select language from filtered order by 1") == kept
    for written, said in {
        "german": "did you mean `de`?",
        "enn": "CLD2 never detects",
        "xx": "no language code",
    }.items():
        assert said in languages.run(*FILTERED, expect=2, languages=["en", written]).output


def test_yes_and_no_are_text_and_still_switch(project):
    model = "select '{{ var('word') }}' as word, {{ 1 if var('flag') else 0 }} as flag, "
    model += "'{{ var('list')[0] }}' as first"
    files = {
        "project.yml": "name: demo\nrequire_gates: no\nvars: {word: no, flag: off, list: [on]}",
        "models/m.sql": model,
        "models/off.sql": "select error('on')",
        "models/off.yml": "models: [{name: off, config: {enabled: no}}]",
    }
    project.write(files).run("build")
    assert project.query("from m") == [("no", 0, "on")]


@pytest.mark.parametrize(
    ("line", "nearest"),
    [("allowed_licences: [MIT]", "allowed_licenses"), ("pii_in_metadata: true", "pii_in_meta")],
)
def test_a_misspelt_var_in_the_project_is_an_error(pipeline, line, nearest):
    pipeline.edit("project.yml", "\nvars:\n", f"\nvars:\n  {line}\n")
    said = pipeline.run("build", expect=2).output
    assert "project.yml:11: nothing reads the var" in said and f"did you mean `{nearest}`?" in said


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"thresholds_by_": 1}, "did you mean `thresholds_by_kind`?"),
        ({"thresholds_by_kind": {"books": {"min_words": 1}}}, "takes one of: web, book"),
        ({"source_kinds": {"boook": ["gutenberg"]}}, "takes one of: web, book"),
        ({"thresholds_by_source": {"web": {"max_repeted_*": None}}}, "matches no var"),
    ],
)
def test_a_misspelt_name_on_the_command_line_is_an_error(built_starter, variables, said):
    assert said in built_starter.run("ls", expect=2, **variables).output


def test_any_other_unread_var_warns_unless_a_disabled_model_reads_it(project):
    files = {
        "project.yml": "name: demo\nvars: {spare: 1, sleeping: 2, branch: 3}",
        "models/a.sql": "select 1 {% if false %}{{ number_var('branch') }}{% endif %}",
        "models/b.sql": "{{ config(enabled=false) }} select {{ var('sleeping') }}",
    }
    said = project.write(files).run("build").output
    assert "project.yml:2: nothing reads the var `spare`" in said and " WARN=1 " in said


def test_a_field_that_no_record_has(reader):
    records = [{"text": "a"}, {"text": "b", "key": 1, "metadata": {"license": "GPL-3.0"}}]
    files = {"a.jsonl": jsonl(records[::-1]), "b.jsonl": jsonl(records[:1]), "c.txt": b"c"}
    said = reader.read(files, license_field="metadata.licence", license="MIT", expect=1)
    assert "no record has the field `metadata.licence`" in said and "did you mean `metadata.license`?" in said
    assert "did you mean `key`?" in reader.read(id_field="keys", expect=1)
    assert "did you mean `key`?" in reader.read(text_field=["text", "kye", "keyy"], expect=1)
    said = reader.read(license_field=["rights", "metadata.license"], id_field="key")
    assert "has the field `rights`" in said and " WARN=1 " in said
    assert reader.column("select license from docs")[0] == "GPL-3.0"


def test_a_field_of_meta_that_no_record_has(pipeline):
    pipeline.write(
        {"a.jsonl": jsonl([{"text": prose(1), "my field": 1, "about": {"score": 2}, "tags": ["a"]}])}
    )
    right = [
        "meta ->> 'my field'",
        "meta ->> '$.about.score'",
        "meta -> 'about' ->> 'score'",
        "meta ->> '$.tags[0]'",
    ]
    pipeline.run("build", "-s", "+cleaned", corpus="a.jsonl", survivor_order=right)
    wrong = ["meta ->> 'my feild'", "meta ->> '$.about.scroe'", "meta ->> 'about.score'"]
    said = pipeline.run("build", "-s", "+cleaned", expect=1, corpus="a.jsonl", survivor_order=wrong).output
    assert (said.count("the nearest is my field"), said.count("the nearest is about/score")) == (1, 2)
