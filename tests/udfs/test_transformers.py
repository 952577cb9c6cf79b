"""Scores and embeddings against those of transformers, sentence-transformers and model2vec themselves."""

import json
import re

import numpy as np
import pyarrow as pa
import pytest
import yaml

from endpoints import answering, saying
from model_files import LANGUAGE_MODEL, need_transformer
from projects import REPOSITORY, documents, prose
from udf_calls import apply, udf

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXTS = [
    "A lovely film.",
    "A dull one.",
    "",
    "Café 東京 😀",
    "x" * 9000 + " The end.",
    prose(1),
    prose(2, sentences=90),
]


def fetch(trainer, folder, name, **arguments):
    folder.mkdir()
    udf(trainer)(pa.table({}), folder, str(name), **arguments)
    return folder


def test_a_classifier_gives_transformers_scores_whatever_else_is_in_the_batch(tmp_path):
    need_transformer(SENTIMENT)
    from transformers import pipeline

    model = fetch("fetch_transformer", tmp_path / "model", SENTIMENT)
    theirs = pipeline("text-classification", SENTIMENT, device="cpu")(TEXTS, truncation=True)
    ours = apply("predict_label", TEXTS, model)
    assert ours == [one | {"score": pytest.approx(one["score"], abs=0.02)} for one in theirs]
    if not pytest.importorskip("torch").cuda.is_available():
        assert [one["score"] for one in ours] == pytest.approx([one["score"] for one in theirs], abs=1e-5)
        assert [apply("predict_label", [text], model)[0] for text in TEXTS] == ours


def test_a_causal_model_gives_transformers_loss(tmp_path):
    need_transformer(name := "distilbert/distilgpt2")
    from transformers import AutoModelForCausalLM, AutoTokenizer

    texts, folder = [TEXTS[0], prose(1)], fetch("fetch_transformer", tmp_path / "model", name, task="causal")
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForCausalLM.from_pretrained(name)
    ids = [tokenizer(tokenizer.bos_token + text, return_tensors="pt").input_ids for text in texts]
    ours = udf("causal_loss")(pa.array(texts), folder, pa.nulls(2, pa.string())).to_pylist()
    assert ours == pytest.approx([model(one, labels=one).loss.item() for one in ids], rel=2e-3)


def test_a_published_regressor_is_one_var(pipeline):
    """It has the form of FineWeb-Edu's classifier, with a head that is not trained."""
    need_transformer(SMALL)
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    model, tokenizer = (
        AutoModelForSequenceClassification.from_pretrained(SMALL, num_labels=1),
        AutoTokenizer.from_pretrained(SMALL),
    )
    for one in (model, tokenizer):
        one.save_pretrained(pipeline.root / "edu")
    pipeline.write({"data/a.jsonl": documents(*map(prose, range(6)))})
    assert "Version 1 gives the same ids" in pipeline.run("build", corpus="data", quality_model="edu").output
    texts, scores = zip(*pipeline.query("select text, quality_score from mixed"), strict=True)
    theirs = model.eval()(**tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")).logits
    assert scores == pytest.approx(theirs[:, 0].tolist(), abs=1e-3)
    assert "was not trained for the task" in pipeline.run("build", expect=1, quality_model=SMALL).output


def sentence_modules():
    need_transformer(SMALL)
    library = pytest.importorskip("sentence_transformers", reason="`make test-models` has it")
    from sentence_transformers.sentence_transformer import modules

    return library.SentenceTransformer, modules


def assert_same_embeddings(tmp_path, name, theirs, texts=TEXTS):
    ours = np.array(apply("embed", texts, fetch("fetch_embedder", tmp_path / "fetched", name), 1))
    np.testing.assert_allclose(ours, theirs / np.linalg.norm(theirs, axis=1, keepdims=True), atol=5e-4)


def test_a_hub_name_gives_sentence_transformers_embeddings(tmp_path):
    model, _ = sentence_modules()
    assert_same_embeddings(tmp_path, SMALL, model(SMALL, device="cpu").encode(TEXTS))


@pytest.mark.parametrize(
    "mode", ["cls", "lasttoken", ("max", "weightedmean", "mean_sqrt_len_tokens"), "mean"], ids=str
)
def test_a_models_own_pooling_length_prompt_and_layers_are_used(tmp_path, mode):
    model, modules = sentence_modules()
    pooling = modules.Pooling(384, mode, include_prompt=mode != "mean")
    layers = [
        modules.Transformer(SMALL, max_seq_length=100),
        pooling,
        modules.Dense(pooling.pooling_output_dimension, 32),
    ]
    made = model(modules=layers, device="cpu", prompts={"page": "passage: "}, default_prompt_name="page")
    made.save(str(tmp_path / "made"))
    assert_same_embeddings(tmp_path, tmp_path / "made", made.encode(TEXTS))


def test_an_older_folders_cls_pooling_is_used(tmp_path):
    model, modules = sentence_modules()
    made = model(modules=[modules.Transformer(SMALL), modules.Pooling(384, "cls")], device="cpu")
    made.save(str(tmp_path / "made"))
    flags = {
        "word_embedding_dimension": 384,
        "pooling_mode_cls_token": True,
        "pooling_mode_mean_tokens": False,
    }
    (tmp_path / "made/1_Pooling/config.json").write_text(json.dumps(flags))
    assert_same_embeddings(tmp_path, tmp_path / "made", made.encode(TEXTS))


@pytest.mark.parametrize("form", ["model2vec", "sentence-transformers"])
def test_static_embeddings_are_their_librarys(tmp_path, form):
    model, modules = sentence_modules()
    from model2vec import StaticModel
    from tokenizers import Tokenizer

    tokenizer, random = Tokenizer.from_pretrained(SMALL), np.random.default_rng(1)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    size = tokenizer.get_vocab_size()
    table = random.normal(size=(size, 16)).astype(np.float32)
    if form == "model2vec":
        made = StaticModel(
            table[:99], tokenizer, weights=random.random(size), token_mapping=np.arange(size) % 99
        )
    else:
        made = model(modules=[modules.StaticEmbedding(tokenizer, table)], device="cpu")
    made.save_pretrained(str(tmp_path / "made"))
    texts = [TEXTS[0], TEXTS[3], prose(1)]
    assert_same_embeddings(tmp_path, tmp_path / "made", made.encode(texts), texts)


@pytest.mark.parametrize("recipe", range(4), ids=["FineWeb-Edu", "its method", "DCLM", "Nemotron-CC"])
def test_the_manuals_recipes_run_on_stand_ins(unfiltered, monkeypatch, tmp_path, recipe):
    need_transformer(SMALL)
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    AutoModelForSequenceClassification.from_pretrained(SMALL, num_labels=1).save_pretrained(tmp_path / "edu")
    AutoTokenizer.from_pretrained(SMALL).save_pretrained(tmp_path / "edu")
    # The language detector, with a label renamed, is a fastText model like DCLM's.
    (tmp_path / "dclm").mkdir()
    (tmp_path / "dclm/model.bin").write_bytes(
        LANGUAGE_MODEL.read_bytes().replace(b"__label__en\0", b"__label__hq\0")
    )
    page = (REPOSITORY / "docs/guides/recipes.md").read_text()
    for name, stand_in in {r"\w+/[\w-]+-classifier": "edu", "mlfoundations/[\\w-]+": "dclm"}.items():
        page = re.sub(name, str(tmp_path / stand_in), page)
    page = page.replace("Snowflake/snowflake-arctic-embed-m", SMALL)
    settings = yaml.safe_load(re.findall(r"(?s)```yaml\n(vars:.*?)```", page)[recipe])["vars"]
    if "rewrites" in settings:
        unfiltered.write(dict(re.findall(r"(?s)(?:--|#) (models/\S+)\n(.*?)(?=-- models|```)", page)))
    unfiltered.write(
        {"data/a.jsonl": documents(*(prose(seed, ["en", "de"][seed % 2], 5) for seed in range(120)))}
    )
    with answering(monkeypatch, tmp_path) as server:
        if "quality_rubric" in settings:
            server.always = lambda asked: saying(json.dumps({"reason": "", "grade": 5 * ("ä" in str(asked))}))
        unfiltered.run("build", corpus="data", **settings)
    if "rewrites" in settings:
        assert unfiltered.column("select distinct bucket from mixed where rewrite = 'qa'") == [19]
    else:
        assert unfiltered.column("select count(distinct quality_tier) from mixed") == [3]
