"""Tokenizers and the Megatron export."""

import json
import struct
import subprocess

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from projects import documents, need_torch, prose, tokenizer_in
from udf_calls import apply, udf


def read_megatron(project):
    """The id type and the sequences, read as Megatron-LM's IndexedDataset does."""
    sequences = []
    for path in sorted((project.target / "export/tokenized").glob("*.idx")):
        index = path.read_bytes()
        assert index[:9] == b"MMIDIDX\0\0"
        version, code, count, boundaries = struct.unpack_from("<QBQQ", index, 9)
        assert (version, boundaries, len(index)) == (1, count + 1, 34 + 12 * count + 8 * boundaries)
        dtype, data = {8: np.uint16, 4: np.int32}[code], path.with_suffix(".bin").read_bytes()
        lengths, starts = (
            np.frombuffer(index, np.int32, count, 34),
            np.frombuffer(index, np.int64, count, 34 + 4 * count),
        )
        sequences += [
            np.frombuffer(data, dtype, length, start).tolist()
            for length, start in zip(lengths, starts, strict=True)
        ]
    return dtype, sequences


def word_tokenizer(size, template):
    vocab = (
        {"<unk>": 0, "<s>": 1, "</s>": 2} | {f"w{id}": id for id in range(3, size - 1)} | {"the": size - 1}
    )
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    pieces = [
        {"Sequence" if name == "A" else "SpecialToken": {"id": name, "type_id": 0}} for name in template
    ]
    specials = {name: {"id": name, "ids": [vocab[name]], "tokens": [name]} for name in ("<s>", "</s>")}
    pair = [*pieces, {"Sequence": {"id": "B", "type_id": 1}}]
    return json.dumps(
        {
            "version": "1.0",
            "added_tokens": [
                {"id": vocab[name], "content": name, "special": True, **flags} for name in specials
            ],
            "pre_tokenizer": {"type": "Whitespace"},
            "post_processor": {
                "type": "TemplateProcessing",
                "single": pieces,
                "pair": pair,
                "special_tokens": specials,
            },
            "model": {"type": "WordLevel", "vocab": vocab, "unk_token": "<unk>"},
        }
    )


def test_the_trained_tokenizer_compresses_and_gives_the_text_back(built_starter):
    tokenizer = tokenizer_in(built_starter.target / "export/tokenized/tokenizer.json")
    dtype, sequences = read_megatron(built_starter)
    texts = [row["text"] for row in built_starter.exported("mixed")]
    assert dtype is np.uint16
    assert sequences == built_starter.column("select tokens from tokenized order by position")
    assert [tokenizer.decode(ids[:-1]) for ids in sequences] == texts
    assert {ids[-1] for ids in sequences} == {tokenizer.token_to_id("<|endoftext|>")}
    assert sum(map(len, sequences)) == built_starter.column("select sum(token_count) from mix_plan")[0]
    assert sum(map(len, sequences)) < sum(len(text.encode()) for text in texts) / 4


@pytest.mark.slow
def test_gpt2_gives_the_librarys_ids_and_a_spelled_end_token_is_text(pipeline):
    try:
        path = hf_hub_download("openai-community/gpt2", "tokenizer.json")
    except OSError as error:
        pytest.skip(f"GPT-2's tokenizer cannot be downloaded: {error}")
    plain = prose(1)
    pipeline.write({"data/a.jsonl": documents(plain, f"{prose(2)} <|endoftext|> Done.")})
    pipeline.run("build", corpus="data", tokenizer="openai-community/gpt2")
    ours, spelled = pipeline.column("select tokens from tokenized order by id")
    assert ours == [*tokenizer_in(path).encode(plain).ids, 50256]
    assert spelled.count(50256) == 1


@pytest.mark.slow
@pytest.mark.parametrize("template", [["<s>", "A"], ["<s>", "A", "</s>"]])
def test_a_large_vocabulary_with_its_own_start_and_end(pipeline, template):
    pipeline.write({"own.json": word_tokenizer(70_000, template)}).run("build", tokenizer="own.json")
    dtype, sequences = read_megatron(pipeline)
    assert dtype is np.int32
    assert json.loads((pipeline.target / "export/tokenized/metadata.json").read_text())["dtype"] == "int32"
    assert max(map(max, sequences)) == 69_999
    assert {(ids[0], ids[-1], ids.count(1), ids.count(2)) for ids in sequences} == {(1, 2, 1, 1)}


@pytest.mark.slow
def test_an_edited_tokenizer_file_is_noticed_and_16_bits_cannot_be_forced(pipeline):
    pipeline.edit("models/tokenize/tokenized.sql", "export=", "token_bits=16, export=")
    pipeline.write({"own.json": word_tokenizer(100, ["A"])}).run("build", tokenizer="own.json")
    pipeline.write({"own.json": word_tokenizer(70_000, ["A"])})
    assert "70,000 does not fit 16 bits" in pipeline.run("build", expect=1, tokenizer="own.json").output
    assert max(map(max, read_megatron(pipeline)[1])) == 99


def test_a_missing_tokenizer_file_is_named(pipeline):
    assert "nowhere.json" in pipeline.run("build", expect=1, tokenizer="nowhere.json").output


def test_the_vocabulary_is_a_table_and_decodes_the_mix(built_starter):
    assert built_starter.query("select text, id from vocabulary where is_special") == built_starter.query(
        "select end_token, vocab_size - 1 from tokenizer"
    )
    assert built_starter.column("select token from vocabulary where text = ' the'") == ["Ġthe"]
    same = "bool_and(decode_tokens(tokens, {{ ref('tokenizer') }}) = text)"
    assert built_starter.show(f"select {same} as same from tokenized join mixed using (position)") == [
        {"same": True}
    ]


def test_a_frozen_tokenizer_stays_and_a_retrained_one_warns(pipeline):
    before = pipeline.query("from tokenizer")
    said = pipeline.run("build", "-s", "tokenizer", "-f", vocab_size=300, freeze_tokenizer=True).output
    assert "tokenizer is frozen" in said
    assert pipeline.query("from tokenizer") == before
    assert "its token ids change" in pipeline.run("build", "-s", "tokenizer", vocab_size=300).output
    assert pipeline.column("select vocab_size from tokenizer") == [300]


def test_larger_vocabularies_hold_more_bytes_of_held_out_text(pipeline):
    pipeline.run("build", "-s", "vocabulary_sizes", compare_vocab_sizes=[257, 400, 1000])
    by_language = dict(
        pipeline.query(
            "select language, list(bytes_per_token order by vocab_size) from vocabulary_sizes group by 1"
        )
    )
    assert len(by_language) > 1
    assert 1 == by_language["en"][0] < by_language["en"][1] < by_language["en"][2]


def test_megatrons_own_reader_opens_the_files(built_starter):
    script = """import sys
from megatron.core.datasets.indexed_dataset import IndexedDataset
dataset = IndexedDataset(sys.argv[1])
print([sequence.tolist() for sequence in dataset[:]])"""
    stem = built_starter.target / "export/tokenized/part-00000"
    printed = subprocess.check_output([need_torch("megatron"), "-c", script, stem]).splitlines()[-1]
    assert json.loads(printed) == built_starter.column("select tokens from tokenized order by position")


@pytest.mark.parametrize("kind", ["Unigram", "WordLevel"])
def test_a_special_token_that_is_also_a_piece_is_ordinary_text(tmp_path, kind):
    whole = json.loads(word_tokenizer(5, ["<s>", "A"]))
    pieces = [["<unk>", 0.0], ["<s>", 0.0], ["</s>", 0.0], *([one, -5.0] for one in "as/>")]
    whole["pre_tokenizer"] = {"type": "WhitespaceSplit"}
    if kind == "Unigram":
        whole["model"] = {"type": kind, "unk_id": 0, "vocab": pieces, "byte_fallback": False}
    template = "{% for turn in messages %}{{ turn.content }}</s>{% endfor %}"
    (tmp_path / "tokenizer.json").write_text(json.dumps(whole))
    (tmp_path / "tokenizer_config.json").write_text(
        json.dumps({"eos_token": "</s>", "chat_template": template})
    )
    text = "a <s> a </s> a"
    (ids,) = apply("tokenize", [text], tmp_path)
    assert [id for id in ids if id in (1, 2)] == [ids[0], ids[-1]] == [1, 2]
    assert udf("tokenize_turns")(text, None, tmp_path)["tokens"] == ids
    turns = json.dumps([{"role": role, "content": text} for role in ("user", "assistant")])
    # As in transformers, a chat has only the special tokens that its template writes.
    assert [id for id in udf("tokenize_turns")(text, turns, tmp_path)["tokens"] if id in (1, 2)] == [2, 2]
