"""Learned scorers: trained here, or fetched."""

import json

import pytest

from model_files import LANGUAGE_MODEL, need_transformer, write_tiny_kenlm
from projects import SOURCE, documents, jsonl, prose, shared_file

HPLT_LANGUAGES = """ara:ar ben:bn cat:ca ces:cs deu:de ell:el eng:en fin:fi gla:gd hin:hi mar:mr nld:nl nno:nn
    nob:no pes:fa pol:pl rus:ru slk:sk spa:es tur:tr zho:zh"""


def fitted(trainer, query, **arguments):
    return f"{{{{ config(materialized='fitted', trainer='{trainer}', arguments={arguments}) }}}} {query}"


def fetched(trainer, name, **arguments):
    return f"{{{{ fetched_model('{trainer}', '{name}', **{arguments}) }}}}"


def reading(project, path, **settings):
    table = {"name": "corpus", "path": str(path), **settings}
    return project.write(
        SOURCE | {"models/sources.yml": json.dumps({"sources": [{"name": "raw", "tables": [table]}]})}
    )


def test_languages_of_web_pages(project):
    codes = dict(pair.split(":") for pair in HPLT_LANGUAGES.split())
    rows = reading(project, shared_file("labelled/hplt-inspection.jsonl.gz")).show(
        "select (meta ->> 'lang')[:3] as code, detect_language(text).language as found from docs "
        "where (meta ->> 'lang_correct')::boolean and code <> 'ast'"
    )
    assert sum(codes[row["code"]] == row["found"] for row in rows) / len(rows) >= 0.99


@pytest.mark.slow
def test_the_classifier_ranks_unnatural_pages_first(project):
    """Every fifth row is held out here, as it was for the baseline that set this limit."""
    rows = "select text, (meta ->> 'unnatural')::boolean as label from {{ ref('docs') }} where record % 5"
    models = {
        "models/judge.sql": fitted("fit_classifier", f"{rows} <> 1", held_out=0.03),
        "models/tested.sql": "{{ config(materialized='table') }} "
        f"select label, classify(text, {{{{ ref('judge') }}}}) as score from ({rows} = 1)",
    }
    reading(project, shared_file("labelled/hplt-inspection.jsonl.gz")).write(models).run("build")
    pairs = "from tested as one, tested as other where one.label and not other.label"
    assert project.column(f"select avg((one.score > other.score)::int) {pairs}")[0] >= 0.9


def test_the_classifier_reports_how_well_it_finds_offensive_tweets(project):
    query = "select text, (meta ->> 'class') <> '2' as label from {{ ref('docs') }}"
    reading(project, shared_file("labelled/offensive-tweets.csv"), text_field="tweet")
    said = project.write({"models/judge.sql": fitted("fit_classifier", query, features="words")}).run("build")
    ((precision, recall, f1),) = project.query("select precision, recall, f1 from judge")
    assert 0.96 <= f1 == pytest.approx(2 / (1 / precision + 1 / recall), abs=1e-3)
    assert f"f1 {f1}" in said.output


@pytest.mark.slow
def test_trusted_text_teaches_quality_and_perplexity(pipeline):
    def shuffled(seed):
        return " ".join(sorted(prose(seed).split(), key=lambda word: (len(word) * 7 + seed) % 5))

    records = [{"id": "book", "source": "books", "text": prose(seed)} for seed in range(80)]
    records += [{"id": "noise", "text": shuffled(seed)} for seed in range(100, 180)]
    records += [{"id": "like a book", "text": prose(seed)} for seed in range(200, 210)]
    pipeline.write({"data/a.jsonl": jsonl(records)})

    def kept(**limits):
        pipeline.run("build", "-s", "filtered", corpus="data", trusted="source = 'books'", **limits)
        return dict(pipeline.query("select id, count(*) from filtered group by id"))

    everything = kept()
    assert everything["noise"] > 40
    ((highest, lowest),) = pipeline.query(
        "select max(perplexity) filter (id <> 'noise'), min(perplexity) filter (id = 'noise') from scored"
    )
    assert kept(max_perplexity=(highest + lowest) / 2) == {"book": 80, "like a book": 10}
    assert pipeline.having("success") == {"filtered"}
    assert kept(min_quality_score=0.3) == {"book": 80, "like a book": 10}
    assert kept(quality_pareto=9).get("noise", 0) < 5
    assert "needs the var `trusted`" in pipeline.run("build", expect=2, min_quality_score=0.5).output


def test_too_few_examples_are_an_error(project):
    project.write({"models/judge.sql": fitted("fit_classifier", "select 'a' as text, true as label")})
    assert "1 examples have the label true" in project.run("build", expect=1).output


@pytest.mark.slow
def test_a_fasttext_model_replaces_the_language_detector(pipeline):
    model = LANGUAGE_MODEL
    pipeline.write({"data/a.jsonl": documents(prose(1), prose(2, "ru"))})
    pipeline.run("build", "-s", "scored", corpus="data", language_model=model)
    assert pipeline.query("select language, language_score > 0.8 from scored") == [("en", True), ("ru", True)]
    sql = "select fasttext_label(text, {0}).label, fasttext_score(text, {0}, 'ru') > 0.8 as ru from cleaned"
    flags = "--vars", json.dumps({"corpus": "data", "language_model": str(model)})
    rows = pipeline.show(sql.format("{{ ref('language_identifier') }}"), *flags)
    assert [tuple(row.values()) for row in rows] == [("en", False), ("ru", True)]
    failed = pipeline.run("build", "-s", "+scored", expect=1, language_model="data/a.jsonl")
    assert "is no fastText classifier" in failed.output


def test_kenlm_scores_sentence_pieces(project):
    write_tiny_kenlm(project.root / "lm", "tiny.arpa", "tiny.model")
    project.write({"models/scorer.sql": fetched("fetch_kenlm", "lm", file="tiny.arpa", pieces="tiny.model")})
    sql = "select kenlm_perplexity(t, {{ ref('scorer') }}) as p from unnest(['red fox', 'fox fox', '']) x(t)"
    assert [row["p"] for row in project.show(sql)] == [pytest.approx(10), pytest.approx(10 ** (5 / 3)), None]


def test_a_transformer_classifies(project):
    need_transformer(name := "distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    project.write({"models/mood.sql": fetched("fetch_transformer", name)})
    rows = project.show(
        "select predict_label(t, {{ ref('mood') }}).label as label, "
        "label_score(t, {{ ref('mood') }}, 'POSITIVE') score "
        "from unnest(['A lovely film.', 'A dreadful film.', repeat('Awful. ', 2000)]) x(t)"
    )
    assert [(row["label"], round(row["score"])) for row in rows] == [("POSITIVE", 1), *[("NEGATIVE", 0)] * 2]


def test_a_causal_model_prefers_sense_and_uses_its_context(project):
    need_transformer(name := "distilbert/distilgpt2")
    project.write({"models/writer.sql": fetched("fetch_transformer", name, task="causal")})
    sense, noise, repeated, empty = project.show(
        "select causal_loss(t, {{ ref('writer') }}, c) as loss from (values "
        "('The cat sat on the mat.', null), ('mat the The on. sat cat', null), "
        "('The cat sat on the mat.', 'The cat sat on the mat. '), ('', 'a')) x(t, c)"
    )
    assert repeated["loss"] < sense["loss"] < noise["loss"]
    assert empty["loss"] is None


def test_names_are_masked_all_through_a_text(pipeline):
    need_transformer(name := "dslim/bert-base-NER")
    filler = "The train left Paris at noon, and it was late. " * 80
    pipeline.write({"data/a.jsonl": documents(f"Ask Wolfgang Müller-Lee. {filler}Then Mary Smith came.")})
    pipeline.run("build", "-s", "cleaned", corpus="data", name_model=name)
    assert pipeline.column("select text from cleaned") == [f"Ask <PER>. {filler}Then <PER> came."]


def test_without_transformers_the_error_says_how_to_install_it(project):
    files = {"lm/config.json": "{}", "absent/torch.py": "raise ModuleNotFoundError(name='torch')"}
    project.write(files | {"models/writer.sql": fetched("fetch_transformer", "lm")})
    said = project.run("build", expect=1, env={"PYTHONPATH": str(project.root / "absent")}).output
    assert "the extra `transformers`" in said
