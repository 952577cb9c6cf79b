"""Label a sample, learn from it and score everything, in the standard pipeline."""

import json
import shutil
from random import Random

import pytest

from endpoints import answering, saying
from model_files import LANGUAGE_MODEL
from projects import EMBEDDER, SOURCE, jsonl, need_embedder, prose, shared_file

pytestmark = pytest.mark.slow

TOPICS = {
    "cooking": "butter oven flour garlic recipe simmer onion dough",
    "football": "goalkeeper penalty striker referee league stadium midfield coach",
    "physics": "electron photon quantum energy particle magnet velocity atom",
}


def page(number):
    """Its grade is how many sentences of it are on physics."""
    random, grade, topic = Random(number), number % 6, list(TOPICS)[number // 6 % 2]
    own = ["physics"] * grade + [topic] * (5 - grade)
    sentences = (f"The {' and the '.join(random.sample(TOPICS[one].split(), 4))} were there." for one in own)
    return {
        "id": str(number),
        "label": grade,
        "topic": topic,
        "text": f"{' '.join(sentences)} {prose(number, sentences=2)}",
    }


def on_topic(number):
    random, topic = Random(number), list(TOPICS)[number % 3]
    return {"label": topic, "text": " ".join(random.choices([*TOPICS[topic].split(), "the", "and"], k=60))}


@pytest.fixture
def graded(pipeline):
    return pipeline.write({"data/a.jsonl": jsonl(map(page, range(300)))})


@pytest.fixture
def server(monkeypatch, tmp_path):
    with answering(monkeypatch, tmp_path) as made:
        yield made


def grading(request):
    text = request["messages"][0]["content"].partition("<text>")[2]
    return saying(
        json.dumps({"reason": "Physics.", "grade": sum(map(text.count, TOPICS["physics"].split())) // 4})
    )


def test_a_language_models_grades_become_a_score_a_tier_and_a_filter(graded, server):
    server.always = grading
    settings = {"corpus": "data", "quality_rubric": "Is it {{ on }} 'physics'?", "judged_examples": 200}
    graded.run("build", "-s", "+filtered", **settings)
    assert len(server.requests) == 200
    assert "Is it {{ on }} 'physics'?" in server.requests[0]["messages"][0]["content"]
    assert graded.column("select agreement from quality_classifier")[0] > 0.85
    by_grade = "from scored group by meta ->> 'label' order by meta ->> 'label'"
    assert graded.column(f"select avg(quality_score) {by_grade}") == pytest.approx(range(6), abs=0.6)
    assert (
        graded.column(f"select mode(quality_tier) {by_grade}") == ["low"] * 2 + ["medium"] * 2 + ["high"] * 2
    )

    graded.run("build", "-s", "+filtered", min_quality_score=3.5, **settings)
    assert graded.having("success") == {"filtered"}
    assert graded.column("select min(quality_score) >= 3.5 and count(*) > 50 from filtered") == [True]
    graded.run("build", quality_tiers={"best": 4.5}, mix_by="quality_tier", **settings)
    assert "quality_scores" not in graded.having("success") and len(server.requests) == 200
    assert {(row["quality_tier"], row["quality_score"] >= 4.5) for row in graded.exported("mixed")} == {
        ("best", True),
        ("low", False),
    }


def test_grades_that_cannot_be_learned_stop_the_build_before_anything_is_scored(graded):
    noise = (
        {**page(number), "label": Random(f"noise {number}").randrange(6)} for number in range(1000, 1600)
    )
    graded.write({"labels.jsonl": jsonl(noise)})
    said = graded.run("build", expect=1, corpus="data", quality_labels="labels.jsonl").output
    assert "agreement" in said and "quality_scores" in graded.having("skipped")
    both = graded.run("build", expect=2, quality_labels="labels.jsonl", quality_rubric="Good?").output
    assert "set only one" in both


@pytest.mark.parametrize("embedder", [None, EMBEDDER])
def test_labels_in_a_file_teach_quality_and_topics(graded, embedder):
    if embedder:
        need_embedder()
    graded.write(
        {
            "grades.jsonl": jsonl(map(page, range(1000, 1200))),
            "topics.jsonl": jsonl(map(on_topic, range(150))),
        }
    )
    settings = {"quality_labels": "grades.jsonl", "topics": "topics.jsonl", "learning_embedder": embedder}
    graded.run("build", "-s", "+scored", corpus="data", **settings)
    assert graded.column("select corr(quality_score, (meta ->> 'label')::int) from scored")[0] > 0.85
    right = "topic = if(meta ->> 'label' = '5', 'physics', meta ->> 'topic')"
    assert (
        graded.column(f"select avg(({right})::int) from scored where meta ->> 'label' in ('0', '5')")[0]
        > 0.95
    )


@pytest.mark.parametrize("origin", ["words", "embeddings", "a language model"])
def test_topics_come_from_clusters_or_from_a_language_model(unfiltered, server, origin):
    def choosing(request):
        text = request["messages"][0]["content"].partition("<text>")[2]
        return saying(
            json.dumps({"choice": next(one for one in TOPICS if any(map(text.count, TOPICS[one].split())))})
        )

    if origin == "embeddings":
        need_embedder()
    server.always = choosing
    settings = {"topics": list(TOPICS) if origin == "a language model" else 3, "mix_by": "topic"}
    unfiltered.write(
        {"data/a.jsonl": jsonl({"meant": one.pop("label"), **one} for one in map(on_topic, range(150)))}
    )
    unfiltered.run(
        "build", corpus="data", learning_embedder=EMBEDDER if origin == "embeddings" else None, **settings
    )
    pairs = unfiltered.query("select distinct meta ->> 'meant', topic from mixed")
    assert len(pairs) == 3
    assert all(set() < set(found.split()) <= {meant, *TOPICS[meant].split()} for meant, found in pairs)


def test_a_published_fasttext_model_is_one_var(pipeline):
    pipeline.write({"data/a.jsonl": jsonl({"id": one, "text": prose(1, one)} for one in ("en", "ru"))})
    (pipeline.root / "model").mkdir()
    shutil.copy(LANGUAGE_MODEL, pipeline.root / "model")
    settings = {"corpus": "data", "quality_model": "model", "min_quality_score": 0.5}
    assert "name the good one in `quality_label`" in pipeline.run("build", expect=1, **settings).output
    pipeline.run("build", "-s", "+filtered", quality_label="ru", **settings)
    assert pipeline.column("select id from filtered") == ["ru"]


def test_dclms_labels_can_be_learned(pipeline):
    labels = shared_file("labelled/dclm-quality.jsonl.gz")
    pipeline.run("build", "-s", "+quality_classifier", quality_labels=labels)
    assert pipeline.column("select auc from quality_classifier")[0] > 0.85


def test_a_model_of_the_wrong_kind_says_which_function_takes_it(project):
    fitted = "{{ config(materialized='fitted', trainer='fit_classifier') }}"
    files = {
        "data/a.jsonl": jsonl({"meant": one.pop("label"), **one} for one in map(on_topic, range(150))),
        "models/judge.sql": f"{fitted} select text, meta ->> 'meant' as label from {{{{ ref('docs') }}}}",
    }
    project.write(SOURCE | files).run("build")
    assert project.show("select predict_class('an oven', {{ ref('judge') }}).label as l") == [
        {"l": "cooking"}
    ]
    wrong = project.run("show", "--inline", "select classify('a', {{ ref('judge') }})", expect=1)
    assert "use `predict_class`" in wrong.output
