"""Dedup by meaning, with a real model."""

import shutil

import pytest
from huggingface_hub import hf_hub_download

from clusters import contents
from projects import EMBEDDER, jsonl, need_embedder, prose

HEADER = prose(0, sentences=25)
TEXTS = {
    "a": "The central bank raised interest rates on Tuesday in order to fight rising inflation.",
    "a again": "The central bank raised interest rates on Tuesday in order to fight rising inflation.",
    "a reworded": "To fight rising inflation, interest rates were raised by the central bank on Tuesday.",
    "b": "Boil the pasta for nine minutes, then stir in the garlic and the olive oil.",
    "c": "The goalkeeper saved two penalties, and her team went through to the final.",
    "headed 1": HEADER + "".join(f" In {year} the volcano erupted, and lava flowed." for year in range(40)),
    "headed 2": HEADER + "".join(f" Line {line} of the program has a type error." for line in range(40)),
    "russian": prose(1, "ru"),
}


@pytest.fixture
def semantic(unfiltered):
    need_embedder()
    return unfiltered.write({"data/a.jsonl": jsonl({"id": id, "text": text} for id, text in TEXTS.items())})


def build(project, model, *flags, **options):
    variables = {"corpus": "data", "semantic_model": model, "semantic_threshold": 0.9}
    return project.run("build", "-s", "duplicates", *flags, survivor_order="id desc", **variables, **options)


@pytest.mark.slow
def test_rewordings_are_copies_and_a_shared_opening_is_not(semantic):
    build(semantic, EMBEDDER)
    rows = semantic.query("select id, kept_id, kind, similarity from duplicates order by id")
    assert [row[:3] for row in rows] == [("a", "a reworded", "exact"), ("a again", "a reworded", "semantic")]
    assert 0.9 < rows[1][3] < 1
    assert semantic.column("select id from filtered anti join embeddings using (doc_id)") == ["russian"]

    embeddings = contents(semantic, "embeddings")
    (semantic.root / "folder").mkdir()
    for name in ("onnx/model.onnx", "tokenizer.json"):
        shutil.copy(hf_hub_download(EMBEDDER, name), semantic.root / "folder")
    build(semantic, "folder")
    assert contents(semantic, "embeddings") == embeddings
    (semantic.root / "folder" / "model.onnx").unlink()
    assert "there is no file" in build(semantic, "folder", expect=1).output


@pytest.mark.spark
def test_spark_finds_the_same_rewordings(semantic):
    models = ["embeddings", "semantic_pairs", "semantic_clusters", "semantic_duplicates"]
    build(semantic, EMBEDDER)
    expected = [contents(semantic, model) for model in models]
    semantic.edit("project.yml", "\nvars:\n", "\nmodels: {dedup: {semantic: {+engine: spark}}}\nvars:\n")
    assert "agree" not in build(semantic, EMBEDDER, "dedup.semantic", "--full-refresh").output
    assert [contents(semantic, model) for model in models] == expected


def test_without_the_extra_the_error_says_how_to_install_it(unfiltered):
    unfiltered.write({"absent/onnxruntime.py": "raise ModuleNotFoundError(name='onnxruntime')"})
    hidden = {"PYTHONPATH": str(unfiltered.root / "absent")}
    failed = unfiltered.run("build", "-s", "embedder", expect=1, env=hidden, semantic_model=EMBEDDER)
    assert "pip install 'corpus-etl[semantic]'" in failed.output
