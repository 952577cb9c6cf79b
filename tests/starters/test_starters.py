"""Each recipe of `etl init` builds its own sample, in which an id or a URL says what is planted."""

import json
from itertools import groupby

import pytest

from etl.loader import Windows
from etl.starters import STARTERS
from projects import REPOSITORY, Project, run_etl, tokenizer_in


def built(recipe, tmp_path):
    run_etl("init", recipe, "--recipe", recipe, cwd=tmp_path)
    project = Project(tmp_path / recipe)
    project.run("build", "--warn-error")
    return project


def assert_filtered(project, key, rules):
    """Exactly these documents go, each with a reason that names this column."""
    reasons = dict(
        project.query(
            f"select {key}, reason from dropped join scored s using (doc_id) where model = 'filtered'"
        )
    )
    assert {name: rules.get(name) in reason and rules[name] for name, reason in reasons.items()} == rules


@pytest.mark.slow
def test_web_turns_a_crawl_into_tokens(tmp_path):
    project = built("web", tmp_path)
    page = "split_part(s.url, '/', 4)"
    rules = {
        "blocked": "blocked_by",
        "german": "language",
        "too-short": "word_count",
        "repetitive": "repeated_line_share",
        "lorem-ipsum": "has_lorem_ipsum",
        "template": "has_curly_bracket",
        "headlines": "ended_line_share",
    }
    assert_filtered(project, page, rules)
    assert project.column("select reason from rejected_rows") == ["HTTP status 404"]
    assert sorted(project.column("select kind from duplicates")) == ["exact", "near"]

    texts = dict(project.query(f"select {page}, text from mixed s"))
    assert "uses cookies" in project.column("select text from cleaned where url like '%cookie-notice'")[0]
    assert texts["cookie-notice"].endswith("more is to come.")
    assert "<EMAIL>" in texts["personal-data"]
    assert not [text for text in texts.values() if "Sign in" in text or "<p>" in text]
    folder = project.target / "export/tokenized"
    tokenizer = tokenizer_in(folder / "tokenizer.json")
    start = tokenizer.decode(Windows(folder, 16)[0]["input_ids"].tolist())
    assert len(start) > 16 and project.exported("mixed")[0]["text"].startswith(start)


@pytest.mark.slow
def test_code_keeps_what_a_person_wrote(tmp_path):
    project = built("code", tmp_path)
    rules = {
        "charts/minified.js": "longest_line",
        "ledger/data.json": "code_language",
        "ledger/encoded.py": "encoded_length",
        "ledger/generated.py": "is_generated",
    }
    assert_filtered(project, "s.id", rules)
    assert project.column("select id from documents where id like '%node_modules%'") == []
    assert sorted(project.column("select kind from duplicates")) == ["exact", "near"]

    rows = {row["id"]: row for row in project.exported("mixed")}
    corpus = project.root / "tests/sample/corpus"
    assert rows["ledger/module_5.py"]["text"] == (corpus / "ledger/module_5.py").read_text()
    assert (rows["ledger/licensed.py"]["license"], rows["ledger/licensed.py"]["text"][:4]) == ("MIT", "def ")
    assert set(project.column("select mix_group from mix_report")) == {"Python", "JavaScript", "Markdown"}

    project.run("build", keep_together=["repository", "file"])
    laid_out = project.exported("mixed")
    runs = [[row["file"] for row in own] for _, own in groupby(laid_out, lambda row: row["repository"])]
    assert len(runs) == len({row["id"].split("/")[0] for row in laid_out}) > 1
    assert all(files == sorted(files) for files in runs)
    assert all(row["text"] == f"File: {row['id']}\n{rows[row['id']]['text']}" for row in laid_out)


@pytest.mark.slow
def test_multilingual_lifts_small_languages(tmp_path):
    project = built("multilingual", tmp_path)
    assert_filtered(project, "s.id", {"too-short": "word_count", "mixed-languages": "language_score"})
    tokens = dict(project.query("select language, tokens from language_report"))
    mixed = dict(
        project.query(
            "select language, sum(len(tokens)) from tokenized join mixed using (position) group by 1"
        )
    )
    assert mixed == dict(project.query("select language, mixed_tokens from language_report"))
    # The one French document runs out, which shrinks neither the mix nor the others' ratios.
    assert mixed["fr"] == 4 * tokens["fr"]
    assert sum(mixed.values()) == pytest.approx(sum(tokens.values()), rel=0.02)
    assert mixed["en"] / mixed["es"] == pytest.approx((tokens["en"] / tokens["es"]) ** (1 / 3), rel=0.05)

    project.run(
        "build", "--select", "mix_targets", "mix_plan", "mix_report", mix_budget=800, mix_tolerance=0.2
    )
    assert project.column("select documents from mix_report where mix_group = 'fr'") == [0]

    # An even draw of 25 would hardly find the French one.
    compiled = project.run("compile", "--select", "tokenizer", tokenizer_documents=25).stdout
    drawn = f"select distinct language from deduped where text in ({compiled})"
    assert set(project.column(drawn)) == set(tokens)


@pytest.mark.slow
def test_chat_learns_only_the_assistant(tmp_path):
    project = built("chat", tmp_path)
    rules = {
        "refusal": "is_refusal",
        "cut-off": "is_cut_off",
        "unanswered": "roles_in_order",
        "empty-reply": "empty_turns",
        "unwanted-reply": "unwanted_share",
        "no-chat": "turn_count",
    }
    assert_filtered(project, "s.id", rules)
    assert project.query("select list_sort([id, kept_id]) from duplicates") == [(["chat-1", "near-copy"],)]
    assert set(project.column("select split from mixed")) == {"train", "validation"}

    ((tokens, mask),) = project.query("select tokens, loss_mask from tokenized where id = 'tool-call'")
    tokenizer = tokenizer_in(project.target / "export/tokenized/tokenizer.json")
    learned = tokenizer.decode([token for token, is_learned in zip(tokens, mask, strict=True) if is_learned])
    assert "weather" in learned and "seven millimetres" in learned
    assert "Did it rain" not in learned and "rain_mm" not in learned
    exported = json.dumps([row["messages"] for row in project.exported("mixed")])
    assert "<EMAIL>" in exported and "tool_calls" in exported


def test_init_replaces_no_file_of_the_users(project):
    (project.root / "project.yml").unlink()
    project.write({"macros/source_files.sql": "mine"})
    assert (
        "already holds macros/source_files.sql"
        in project.run("init", ".", "--recipe", "code", expect=2).output
    )
    assert [path.read_text() for path in project.root.rglob("*.*")] == ["mine"]


def test_every_starter_is_a_recipe_and_repeats_the_standard_rules():
    starters = {path.name: path for path in (REPOSITORY / "starters").iterdir()}
    assert starters.keys() == {*STARTERS, "common", "releases"}
    for name in ("models/filter/filtered.sql", "models/ingest/sources.yml"):
        standard = set((REPOSITORY / name).read_text().splitlines())
        own = list(REPOSITORY.glob(f"starters/*/{name}"))
        assert own
        for path in own:
            lacking = standard - set(path.read_text().splitlines())
            assert [line for line in lacking if "symbol_word_share" not in line] == [], path


def test_code_cuts_only_a_header_that_the_license_column_repeats(tmp_path):
    run_etl("init", "code", "--recipe", "code", cwd=tmp_path)
    project, body = Project(tmp_path / "code"), "s = 'cafÃ© e\u0301\u200b'\n"
    unknown, other = (
        f"# Copyright Ann. All rights reserved.\n{body}",
        f"# SPDX-License-Identifier: 0BSD\n{body}",
    )
    project.write({"in/a.py": unknown, "in/b.py": other})
    project.run("build", "--select", "+cleaned", corpus="in")
    assert project.query("select license, text from cleaned order by id") == [
        ("unknown", unknown),
        ("0BSD", body),
    ]
    project.run("build", "--select", "+cleaned", corpus="in", license="MIT")
    assert project.column("select text from cleaned order by id") == [unknown, other]
