"""The standard pipeline, on the sample and on real text."""

import json
import re
from collections import Counter

import pytest

from projects import REPOSITORY, Project, documents, jsonl, prose, run_etl, shared_file

RECORDS = [
    json.loads(line)
    for path in sorted((REPOSITORY / "tests/sample/corpus").glob("*.jsonl"))
    for line in path.read_bytes().splitlines()
]


def planted(*labels):
    found = {record["id"]: record for record in RECORDS if record["planted"] in labels}
    assert found
    return found


def ids(project, model):
    return set(project.column(f"select id from {model}"))


def test_the_sample_is_what_etl_fake_writes(tmp_path):
    run_etl("fake", tmp_path, "--documents", 600, "--shards", 3, cwd=tmp_path)
    sample = REPOSITORY / "tests/sample"
    names = [path.relative_to(sample) for path in sample.rglob("*.jsonl")]
    assert len(names) == 4
    assert all((tmp_path / name).read_bytes() == (sample / name).read_bytes() for name in names)
    assert "already holds files" in run_etl("fake", tmp_path, cwd=tmp_path, expect=2).output


def test_the_filters_remove_the_planted_junk_and_nothing_else(built_starter):
    dropped = ids(built_starter, "scored") - ids(built_starter, "filtered")
    assert dropped == planted("boilerplate", "spam", "too_short").keys()


def test_one_of_each_planted_family_of_copies_stays(built_starter):
    family = {record["id"]: record.get("copy_of", record["id"]) for record in RECORDS}
    removed = built_starter.query("select id, kept_id from duplicates")
    assert len(removed) == len(planted("exact_copy", "near_copy"))
    assert all(family[gone] == family[kept] for gone, kept in removed)
    assert max(Counter(family[id] for id in ids(built_starter, "deduped")).values()) == 1
    assert set(built_starter.column("select kind from duplicates")) == {"exact", "near"}


def test_planted_leaks_are_removed_and_name_their_item(built_starter):
    leaks = {id: record["leaks"] for id, record in planted("benchmark_leak").items()}
    assert dict(built_starter.query("select id, item from contamination")) == leaks
    assert ids(built_starter, "deduped") - ids(built_starter, "decontaminated") == leaks.keys()


def test_planted_addresses_and_mojibake_are_mended_and_other_text_is_untouched(built_starter):
    cleaned = dict(built_starter.query("select id, text from cleaned"))
    for id, record in planted("personal_data").items():
        assert cleaned[id] == re.sub(r"\S+@\S+", "<EMAIL>", record["text"]) != record["text"]
    for id, record in planted("broken_encoding").items():
        assert cleaned[id] == record["text"].encode("cp1252").decode() != record["text"]
    for id, record in planted("clean", "other_language", "code").items():
        assert cleaned[id] == record["text"]


def test_planted_languages_are_identified(built_starter):
    found = dict(built_starter.query("select id, language from scored"))
    expected = {
        id: record.get("written_in", "en") for id, record in planted("clean", "other_language").items()
    }
    assert {id: found[id] for id in expected} == expected


def test_models_have_the_promised_columns(built_starter):
    shared = {"doc_id", "id", "source", "url", "text", "meta", "file", "record", "license"}
    promised = dict.fromkeys(
        ["documents", "cleaned", "scored", "filtered", "deduped", "decontaminated"], shared
    ) | {
        "mixed": shared | {"position", "split", "epoch"},
        "tokenized": {"doc_id", "id", "tokens", "position", "split", "epoch"},
        "rejected_rows": {"file", "line", "reason", "raw"},
        "duplicates": {"doc_id", "id", "kept_doc_id", "kept_id", "kind", "similarity"},
    }
    for model, columns in promised.items():
        assert columns <= set(built_starter.column(f"describe {model}")), model


def test_the_export_holds_each_survivor_once_in_shuffled_order(built_starter):
    exported = built_starter.exported("mixed")
    assert [row["position"] for row in exported] == list(range(len(exported)))
    assert sorted(row["id"] for row in exported) == sorted(ids(built_starter, "decontaminated"))
    assert [row["record"] for row in exported[:50]] != sorted(row["record"] for row in exported[:50])
    assert all(row["meta"]["planted"] for row in exported)


@pytest.mark.slow
def test_selecting_dedup_onward_works_as_the_first_command(tmp_path):
    run_etl("init", "fresh", cwd=tmp_path)
    fresh = Project(tmp_path / "fresh")
    assert (
        "Building cleaned: the selection needs this parent" in fresh.run("build", "--select", "dedup+").output
    )
    assert {"documents", "filtered", "deduped", "tokenized"} <= fresh.having("success")


@pytest.mark.slow
def test_changing_min_words_reruns_nothing_before_filtered(pipeline):
    rebuilt = pipeline.rebuilt_by(min_words=150)
    assert {"filtered", "deduped", "tokenized"} <= rebuilt
    assert {"documents", "cleaned", "scored", "benchmark_ngrams"} <= pipeline.having("reused")
    assert pipeline.column("select min(word_count) from filtered where kind = 'web'") == [150]


@pytest.mark.slow
def test_the_result_does_not_depend_on_threads_memory_or_files(built_starter, pipeline):
    pipeline.write({f"data/{at}.jsonl": jsonl(RECORDS[::-1][at::7]) for at in range(7)})
    pipeline.run(
        "build",
        "--threads",
        1,
        "--memory-limit",
        "500MB",
        corpus="data",
        benchmarks="tests/sample/benchmarks",
    )
    sql = "select id, tokens from tokenized order by position"
    assert pipeline.query(sql) == built_starter.query(sql)


@pytest.mark.slow
def test_another_seed_gives_another_order(built_starter, pipeline):
    pipeline.run("build", seed=2)
    texts = "select text from mixed where id not in (select kept_id from duplicates) order by position"
    assert pipeline.column(texts) != built_starter.column(texts)
    assert sorted(pipeline.column(texts)) == sorted(built_starter.column(texts))


def test_weights_scale_each_sources_tokens(pipeline):
    pipeline.write({"seeds/mix_weights.csv": "source,weight\nweb,0.5\ncode,2.5\nnwes,3\n"})
    output = pipeline.run("build").output
    tokens = "select source, sum(token_count) from {} group by source"
    before, after = (dict(pipeline.query(tokens.format(model))) for model in ("token_counts", "mix_plan"))
    assert {name: after[name] / before[name] for name in before} == pytest.approx(
        {"web": 0.5, "code": 2.5, "news": 1}, abs=0.03
    )
    assert pipeline.column("select max(epoch) from tokenized") == [2]
    assert "nwes" in output
    assert pipeline.having("warn", "test") == {"every_weight_names_a_source"}


def test_kinds_and_sources_have_their_own_thresholds(pipeline):
    short = prose(1, sentences=2)
    rows = [
        {"id": f"{source}{n}", "source": source, "text": short}
        for source in ("chat", "forum", "web")
        for n in range(10)
    ]
    pipeline.write({"data/a.jsonl": jsonl(rows)})
    pipeline.run(
        "build",
        "-s",
        "filtered",
        corpus="data",
        thresholds_by_source={"forum": {"min_words": 5, "min_stop_words": None}},
    )
    assert set(pipeline.column("select source from filtered")) == {"chat", "forum"}
    assert "web" in pipeline.results()["no_source_loses_nearly_everything"]["message"]
    assert (
        "wbe"
        in pipeline.run(
            "build", "-s", "filtered", corpus="data", thresholds_by_source={"wbe": {"min_words": 5}}
        ).output
    )
    misspelt = pipeline.run("build", expect=2, thresholds_by_source={"forum": {"min_wrods": 5}})
    assert "did you mean `min_words`?" in misspelt.output


def test_languages_can_be_chosen(pipeline):
    pipeline.run("build", "-s", "filtered", languages=["ja", "de"])
    assert set(pipeline.column("select language from filtered where kind = 'web'")) == {"ja", "de"}


def test_masking_finds_addresses_and_spares_lookalikes(pipeline):
    lookalikes = "loss=0.314159265358979; xs[::2]; std::map; release v3.1.4.1; ISBN 978-3-16-148410-0"
    texts = [
        "write to a@mailroom.zz or B@Mailroom.ZZ.",
        "联系a@example.cn谢谢",
        lookalikes,
        "a" * 100_000 + "@",
    ]
    pipeline.write({"data/a.jsonl": documents(*texts)}).run("build", "-s", "cleaned", corpus="data")
    assert pipeline.column("select text from cleaned") == [
        "write to <EMAIL> or <EMAIL>.",
        "联系<EMAIL>谢谢",
        *texts[2:],
    ]


@pytest.mark.slow
def test_a_sample_build_leaves_the_full_one_alone(pipeline):
    pipeline.run("build", "--sample", 100)
    assert pipeline.show(
        "select count(*) as n, count(distinct file) as files from documents", "--sample", 100
    ) == [{"n": 100, "files": 3}]
    assert pipeline.rebuilt_by() == set()


@pytest.mark.slow
def test_real_pages_go_through(pipeline):
    pipeline.run(
        "build", corpus=shared_file("web/wcxb.jsonl.gz"), benchmarks=shared_file("eval/gsm8k-test.jsonl")
    )
    rows = {name: result["rows"] for name, result in pipeline.results().items()}
    assert rows["documents"] == 1981
    assert 0.8 * 1981 < rows["tokenized"] < rows["filtered"] < 1981
