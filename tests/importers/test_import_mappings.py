"""Every entry of the mappings gives SQL that builds. `benchmarks/agreement.py` holds them to Data-Juicer."""

import json
import os
import shutil
from importlib.util import find_spec

import pytest
import yaml

from endpoints import answering
from etl.importers.catalog import find_entry, operators
from model_files import LANGUAGE_MODEL, need_model, need_transformer, write_tiny_kenlm
from projects import jsonl, prose
from recipes import blocks, imported

NEEDED = {"text": "x", "texts": ["x"], "list": [{"text": "x"}], "mapping": {"x": "any"}}
ON_LOGS = [
    "agent_dialog_normalize_mapper",
    "agent_tool_type_mapper",
    "tool_success_tagger_mapper",
    "usage_counter_mapper",
    "agent_bad_case_signal_mapper",
]


def entries(peer):
    return {name: find_entry(peer, name) for name in operators(peer)}


def with_needs(entry):
    return {name: NEEDED[kind] for name, kind in entry["needs"].items()}


def stats(project, columns):
    return project.query(f"select {columns} from kept order by id")


@pytest.mark.slow
def test_every_operator_that_needs_no_model_builds(tmp_path):
    wide = {"min_ratio": 0, "max_ratio": 1, "min_len": 0, "min_num": 0, "field_key": "n", "topk": 5}
    wide |= {
        "target_tags": [1],
        "select_num": 5,
        "upper_rank": 5,
        "swap_random_char": True,
        "drop_no_head": False,
    }
    steps, seen = [], []
    for name, entry in entries("datajuicer").items():
        if name in (*ON_LOGS, "latex_figure_context_extractor_mapper"):
            continue
        body = entry.get("models", entry)
        # An alias writes what its original does.
        is_alias = entry.get("like") in operators("datajuicer") and "models" in entry
        if "unsupported" in entry or "stands_alone" in entry or is_alias or "fetched('l" in str(body):
            continue
        if name not in ("perplexity_filter", "token_num_filter"):
            parameters = entry["defaults"] | entry["takes"] | entry["needs"]
            steps.append({name: {key: value for key, value in wide.items() if key in parameters}})
            seen.append(name)
    assert len(seen) > 50
    # The long runs of mappers and of filters then share their models, which saves time.
    project = imported(tmp_path, steps, [{"id": "a", "text": prose(1), "n": 1}])
    project.run("build")
    assert {(row["id"], row["meta"]["n"]) for row in project.exported("kept")} == {("a", 1)}
    assert len(project.exported("kept")) == 4  # each of two augmenters adds a copy


def test_every_block_of_dataverse_builds(tmp_path):
    (tmp_path / "lid.bin").symlink_to(LANGUAGE_MODEL)
    given = {"min_len": 1, "korean_ratio": 0, "sample_n_or_frac": 1.0, "col1": "text", "col2": "text"}
    given |= {"merge_col_name": "text", "whitelist": ["en"], "top_k": 2}
    chosen = {"data_ingestion___test___generate_fake_ufl": {"n": 30}}
    for name, entry in entries("dataverse").items():
        if not entry.keys() & {"unsupported", "source", "made_up", "export"}:
            parameters = entry["defaults"] | entry["takes"] | entry["needs"]
            chosen[name] = {key: value for key, value in given.items() if key in parameters}
    assert len(chosen) > 25
    project = imported(tmp_path, etl=blocks(**chosen))
    project.run("build", language_model_path=tmp_path / "lid.bin")
    texts = [row["text"] for row in project.exported("kept")]
    assert len(texts) == len(set(texts)) > 10
    assert project.column("select max(len(string_split(text, ' '))) from pieces") == [100]


@pytest.mark.parametrize(
    ("block", "arguments", "path"),
    [
        (
            "huggingface___hf2raw",
            {"name_or_path": ["a/b", "en"], "split": "train"},
            "hf://datasets/a/b/en/**/*train*",
        ),
        ("slim_pajama___hf2ufl", {}, "hf://datasets/cerebras/SlimPajama-627B"),
        ("red_pajama___parquet2ufl", {"input_paths": ["a", "s3://b/c"]}, ["../a", "s3://b/c"]),
        ("arrow___hf2raw", {"path": "saved", "sample_n": 2}, "../saved"),
        (
            "common_crawl___dump2raw",
            {"dump": "2023-23"},
            "https://data.commoncrawl.org/crawl-data/CC-MAIN-2023-23/wet.paths.gz",
        ),
    ],
)
def test_a_block_that_reads_becomes_the_source(tmp_path, block, arguments, path):
    project = imported(tmp_path, etl=blocks(**{f"data_ingestion___{block}": arguments}))
    assert yaml.safe_load((project.root / "project.yml").read_text())["vars"]["corpus"] == path


def test_model_files_get_vars_and_are_found_in_datajuicers_cache(tmp_path, built_starter):
    steps = [
        {"language_id_score_filter": {"lang": ["en", "no"], "min_score": 0.01}},
        {"perplexity_filter": {"max_ppl": 500}},
        {"words_num_filter": {"tokenization": True, "min_num": 1}},
        {"stopwords_filter": {"tokenization": True, "min_ratio": 0.1}},
        {"flagged_words_filter": None},
        {"alphanumeric_filter": {"tokenization": True}},
        {"token_num_filter": {"min_num": 1}},
    ]
    texts = {"a": "red fox", "b": "red fox 42", "odd": "the hen is in the barn", "russian": prose(1, "ru")}
    records = [{"id": key, "text": text} for key, text in texts.items()]
    cache = {"DATA_JUICER_CACHE_HOME": str(tmp_path / "cache")}
    bare = imported(tmp_path, steps, records, env=cache)
    for name in (
        "language_model_path",
        "pieces_en_path",
        "kenlm_en_path",
        "tokenizer_path",
        "stopwords_en_path",
    ):
        assert f"the var {name} to" in bare.said
    assert "set it to the file en.arpa.bin" in bare.run("build", expect=2).output
    shutil.rmtree(bare.root)

    write_tiny_kenlm(tmp_path / "cache/models", "en.arpa.bin", "en.sp.model")
    shutil.copy(LANGUAGE_MODEL, tmp_path / "cache/models/lid.176.bin")
    (tmp_path / "cache/assets").mkdir()
    (tmp_path / "cache/assets/stopwords.json").write_text(json.dumps({"en": ["▁fox"], "de": ["▁red"]}))
    project = imported(tmp_path, steps, records, env=cache, keep_stats_in_res_ds=True)
    tokenizer = next(built_starter.target.rglob("tokenizer.json"))
    assert "own word list stands in" in project.run("build", tokenizer_path=tokenizer).output
    # The piece ▁42 is a word, where 42 alone is none.
    assert stats(project, "id, lang, num_words, round(stopwords_ratio, 2)") == [
        ("a", "en", 2, 0.5),
        ("b", "en", 3, 0.33),
    ]
    assert stats(project, "perplexity, alpha_token_ratio * num_token")[0] == (10, pytest.approx(6))


@pytest.mark.slow
def test_every_operator_that_asks_a_language_model_builds(tmp_path, monkeypatch):
    (tmp_path / "x").write_bytes(jsonl([{"messages": [{"content": "Who?"}, {"content": "Ann."}]}]))
    asking = {name: entry for name, entry in entries("datajuicer").items() if "llm" in entry["let"]}
    assert len(asking) > 40
    # The judges differ in a word.
    steps = [{name: with_needs(entry)} for name, entry in asking.items() if entry["like"] != "_judge"]
    steps += [
        {"dialog_coreference_mapper": {"sampling_params": {"temperature": 0.5}, "system_prompt": "Be fair."}}
    ]
    steps[:0] = [ON_LOGS[0], {"key_value_grouper": {"group_by_keys": ["x"]}}]
    steps.append({"agent_bad_case_signal_mapper": {"dialog_quality_low_score_threshold": 4}})
    fields = dict.fromkeys(
        ["text", "query", "response", "history", "dialog_history", "prompt", "x"], "Some words."
    )
    fields["messages"] = [{"role": "user", "content": "Some words."}, {"tool_calls": [{"name": "ls"}]}]
    project = imported(tmp_path, steps, [fields], keep_stats_in_res_ds=True)
    with answering(monkeypatch, tmp_path) as server:
        project.run("build")
    (row,) = project.exported("kept")
    assert (row["llm_quality_score"], row["dialog_coreference"], row["rejected_response"]) == (0.8, 4, "x")
    assert row["meta"]["query"] == "x" and row["entity_attribute"] and row["new_prompts"] == ["x"]
    assert row["agent_skill_insights"] == ["x"] and row["agent_insight_llm"]["needs_review"]
    assert row["agent_bad_case_signals"] == ["dialog_turn_quality_meta_low"]
    last = server.requests[-1]
    assert (last["model"], last["temperature"], last["messages"][0]["content"]) == (
        "qwen-turbo",
        0.5,
        "Be fair.",
    )


def test_the_logs_of_agents_and_the_figures_of_a_paper(tmp_path):
    paper = r"""See \cref{x, all}.

\begin{figure}\subfloat[Left]{\includegraphics[width=1cm]{a.png}\label{a}}
\caption{Both {\em of} them}\label{all}\end{figure}\begin{figure}\caption{No image}\end{figure}"""
    calls = [{"function": {"name": name}} for name in ("ls", "cat", "ls")]
    turns = [
        {"role": "user", "content": "List it."},
        {"role": "assistant", "content": None, "tool_calls": calls},
        *({"role": "tool", "content": result} for result in ("a.txt", "Error: gone", "")),
        {"role": "assistant", "content": [{"type": "text", "text": "Done."}]},
    ]
    record = {"text": "", "messages": turns, "usage": {"input_tokens": 3, "output_tokens": 4}, "paper": paper}
    steps = [*ON_LOGS, {"latex_figure_context_extractor_mapper": {"text_key": "paper"}}]
    project = imported(tmp_path, steps, [record, {"text": "no figure"}])
    project.run("build")
    (row,) = project.exported("kept")
    assert row["text"].startswith(
        "User: List it.\n\nAssistant: [Tool calls: ls, cat]\n[Tool result]\na.txt\n"
    )
    assert row["meta"]["dialog_history"] == [["List it.", row["meta"]["response"]]]
    expected = {
        "primary_tool_type": "ls",
        "tool_unknown_count": 1,
        "tool_success_ratio": 0.5,
        "total_tokens": 7,
    }
    expected |= {"agent_bad_case_tier": "high_precision", "caption": "Left", "images": ["a.png"]}
    expected |= {"parent_caption": r"Both {\em of} them", "citing_paragraphs": [r"See \cref{x, all}."]}
    assert {name: row[name] for name in expected} == expected


def test_blank_documents_to_fill(tmp_path):
    project = imported(tmp_path, [], generated_dataset_config={"type": "EmptyFormatter", "length": 3})
    project.run("build")
    assert [row["text"] for row in project.exported("kept")] == [""] * 3


@pytest.mark.slow
def test_operators_that_embed(tmp_path):
    need_model(name := "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    like = {
        "api_or_hf_model": name,
        "is_hf_model": True,
        "valid_dataset": [{"text": "A dog barks."}],
        "min_score": 0.4,
    }
    steps = [
        {"text_embd_similarity_filter": like},
        {"text_pair_similarity_filter": {"text_key_second": "other", "min_score": 0.5}},
    ]
    pairs = [
        ("The dog is barking.", "A hound barks."),
        ("The dog is barking.", "Taxes rose."),
        ("Taxes rose.",) * 2,
    ]
    project = imported(
        tmp_path, steps, [{"id": at, "text": one, "other": other} for at, (one, other) in enumerate(pairs)]
    )
    project.run("build", embedder_2_path=name)
    assert stats(project, "id") == [("0",)]


def test_operators_that_run_a_transformer(tmp_path):
    need_transformer(writer := "distilbert/distilgpt2")
    need_transformer(judge := "distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    causal = {"hf_model": writer, "query_template": "{query}", "min_score": 0, "max_score": 1000}
    steps = [
        {"llm_perplexity_filter": causal},
        {"instruction_following_difficulty_filter": causal},
        {
            "in_context_influence_filter": causal
            | {"valid_dataset": [{"query": "Say it.", "text": "It is a lovely day."}]}
        },
        {"query_sentiment_detection_mapper": {"hf_model": judge}},
    ]
    texts = ["It is a lovely day.", "zxq day vv a It"]
    records = [{"query": texts[0], "text": text} for text in texts]
    project = imported(tmp_path, steps, records, keep_stats_in_res_ds=True)
    project.run("build")
    found = stats(project, "text, ifd_score < 1, in_context_influence > 1, query_sentiment_label")
    assert found == [(texts[0], True, True, "POSITIVE")]


def test_operators_that_parse_sentences(tmp_path):
    if not (model := os.environ.get("ETL_TEST_SPACY_MODEL")) or not find_spec("spacy"):
        pytest.skip("needs the extra `spacy`, and an English pipeline in ETL_TEST_SPACY_MODEL")
    steps = [{"text_action_filter": None}, {"text_entity_dependency_filter": {"min_dependency_num": 2}}]
    texts = ["The big dog chased a cat and the hen.", "A big dog.", "It rained."]
    project = imported(tmp_path, steps, [{"text": text} for text in texts], keep_stats_in_res_ds=True)
    project.run("build", grammar_en_path=model)
    assert stats(project, "num_action, num_dependency_edges") == [(1, [3, 4, 2])]
