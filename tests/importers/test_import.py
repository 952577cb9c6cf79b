"""`etl import`: what the imported project keeps, and what stops an import."""

import json
import re

import pyarrow.parquet as pq
import pytest
import yaml

from clusters import contents, on_target
from etl.importers.catalog import find_entry, operators
from etl.importers.recipe import NotCarried
from model_files import LANGUAGE_MODEL
from projects import REPOSITORY, jsonl, prose, words
from recipes import blocks, imported

LONG = " ".join(words(1, 200))
PAGES = [
    {
        "id": "mail",
        "text": "Write to ann@example.org， or see http://example.org/a now.",
        "meta": {"stars": 0},
    },
    {"id": "short", "text": "see http://example.org/a", "meta": {"stars": 9}},
    {"id": "marks", "text": "!!! ??? ... ### $$$ a", "meta": {"stars": 9}},
    {"id": "unloved", "text": prose(1), "meta": {"stars": -1}},
    {"id": "first", "text": LONG, "meta": {"stars": "7"}},
    {"id": "shouted", "text": LONG.upper() + "\n", "meta": {"stars": 9}},
    {"id": "near", "text": LONG + " and more", "meta": {"stars": 9}},
]
REFINE = [
    {"clean_email_mapper": {"repl": "<EMAIL>"}},
    {"clean_links_mapper": None},
    {"general_fused_op": {"fused_op_list": [{"punctuation_normalization_mapper": {}}]}},
    {"text_length_filter": {"max_len": "5e5", "num_proc": 4}},
    {"alphanumeric_filter": None},
    {"specified_numeric_field_filter": {"field_key": "meta.stars", "min_value": 0}},
    {"document_deduplicator": {"lowercase": True}},
    {"document_minhash_deduplicator": None},
    {"replace_content_mapper": {"pattern": "(?<=or )see", "repl": "try"}},
    {"text_length_filter": {"min_len": 20}},
]


def kept(project):
    return {row["id"]: row["text"] for row in project.exported("kept")}


def test_a_recipe_becomes_gated_models_in_its_order_with_its_thresholds_as_vars(tmp_path):
    project = imported(tmp_path, REFINE, PAGES, np=8, dataset={"max_sample_num": 1})
    assert "`dataset_path` comes first" in project.said
    assert [path.name for path in sorted((project.root / "models").iterdir())] == [
        *["01_ingest", "02_clean", "03_filter", "04_dedup", "05_dedup", "06_clean", "07_filter", "08_export"]
    ]
    settings = yaml.safe_load((project.root / "project.yml").read_text())
    assert settings["require_gates"]
    expected = {"corpus": "../data.jsonl", "min_text_len": 10, "max_text_len": 500_000, "min_text_len_2": 20}
    assert (
        settings["vars"].items() >= (expected | {"min_alnum_ratio": 0.25, "jaccard_threshold": 0.7}).items()
    )
    project.run("build")
    assert kept(project) == {"mail": "Write to <EMAIL>, or try  now.", "first": LONG}
    assert "text_len" not in project.exported("kept")[0]
    assert "text_len" in json.loads(project.run("why", "short", "--output", "json").stdout)["reason"]
    assert project.rebuilt_by(min_text_len_2=100) == {"filtered_2", "kept"}


@pytest.mark.spark
def test_spark_keeps_the_same(tmp_path):
    lines = [
        {"document_line_deduplicator": {"frequency_threshold": 1}},
        {"text_chunk_mapper": {"max_len": 500}},
    ]
    steps = [*REFINE, *lines, {"specified_field_filter": {"field_key": "meta.stars", "target_value": [0, 7]}}]
    (tmp_path / "pages.jsonl").write_bytes(jsonl(PAGES))
    dataset = {"max_sample_num": 20, "configs": [{"type": "local", "path": "pages.jsonl"}]}
    project = imported(tmp_path, steps, dataset=dataset)
    project.run("build")
    project.run("build", "--target", "spark")
    assert contents(on_target(project, "spark"), "kept") == contents(project, "kept") and kept(project)


def test_datasets_are_mixed_by_their_weights_and_exported_as_asked(tmp_path):
    (tmp_path / "books[1]").mkdir()
    (tmp_path / "books[1]/a.JSONL").write_bytes(jsonl({"id": "book", "body": prose(at)} for at in range(2)))
    (tmp_path / "books[1]/notes.txt").write_text("no record")
    (tmp_path / "web.jsonl").write_bytes(jsonl({"id": "web", "body": prose(at)} for at in range(2, 12)))
    configs = [
        {"type": "local", "path": "web.jsonl", "weight": 0.3},
        {"type": "local", "path": "books[1]", "weight": 0.7},
    ]
    project = imported(
        tmp_path,
        [{"words_num_filter": None}],
        dataset={"max_sample_num": 10, "configs": configs},
        text_keys="body",
        suffixes=["jsonl"],
        export_path="out/result.parquet",
        export_shard_size=100_000,
        keep_stats_in_res_ds=True,
    )
    project.run("build")
    table = pq.read_table(project.target / "export/kept")
    assert sorted(table["id"].to_pylist()) == ["book"] * 7 + ["web"] * 3
    assert min(table["num_words"].to_pylist()) > 10
    project.run("build", max_sample_num=None)
    assert project.column("select count(*) from kept") == [12]


def test_an_export_path_without_an_extension_gives_json_lines(tmp_path):
    project = imported(tmp_path, [{"text_length_filter": {"min_len": 30}}], PAGES, export_path="out/result")
    project.run("build")
    assert set(kept(project)) == {"mail", "unloved", "first", "shouted", "near"}


def test_fields_pieces_lines_and_selectors(tmp_path):
    records = [
        {"id": "a", "text": "Menu\none two\n\nthree", "n": 1, "tags": ["x"], "the title": " A\t"},
        {"id": "b", "text": "Menu\nfour", "n": 2, "tags": "y", "the title": "B"},
        {"id": "other tag", "text": "five", "n": 2, "tags": ["x", "z"]},
        {"id": "no tag", "text": "six", "n": 2},
        {"id": "inside", "text": "seven", "n": 4, "tags": "x"},
        {"id": "condition", "text": "eight", "n": 9, "tags": "x"},
        {"id": "lowest", "text": "ox", "n": 3, "tags": "x"},
        {"id": "latest", "text": "a long and late text", "n": 1, "tags": "x", "day": "2024-10-01"},
        {"id": "own field", "text": "a long and odd text", "n": 1, "tags": "x", "text_len": 0},
        {"id": "licence", "text": "a long and closed text", "n": 1, "tags": "x", "license": ["a", "c"]},
    ]
    records = [{"day": "2024-09-30", "text_len": 1, "license": ["a", "b"]} | one for one in records]
    steps = [
        {"specified_field_filter": {"field_key": "tags", "target_value": ["x", "y"]}},
        {
            "specified_numeric_field_filter": {
                "field_key": "n",
                "min_value": 3,
                "max_value": 5,
                "reversed_range": True,
            }
        },
        {"general_field_filter": {"filter_condition": "0 < n <= 4 or id == 'nobody'"}},
        {"text_length_filter": {"min_len": 0, "min_closed_interval": False}},
        {"specified_numeric_field_filter": {"field_key": "text_len", "min_value": 1}},
        {"specified_field_filter": {"field_key": "license", "target_value": ["a", "b"]}},
        {"specified_field_filter": {"field_key": "n", "target_value": [1.0, 2, 3]}},
        {"general_field_filter": {"filter_condition": "day > 1 or n > 0"}},
        {"topk_specified_field_selector": {"field_key": "day", "topk": 3, "reverse": False}},
        {"topk_specified_field_selector": {"field_key": "__dj__stats__.text_len", "topk": 2}},
        {"whitespace_normalization_mapper": {"text_key": "the title"}},
        {"whitespace_normalization_mapper": {"text_key": "titel"}},
        {"document_line_deduplicator": {"frequency_threshold": 1}},
        {"text_chunk_mapper": None},
        {"text_chunk_mapper": {"max_len": 4, "split_pattern": None}},
    ]
    project = imported(tmp_path, steps, records)
    warned = re.findall(r"Warning in test (\w+)", project.run("build").output)
    assert sorted(warned) == ["some_record_has_a_number_in_day", "some_record_has_titel"]
    assert project.query("select id, text, meta ->> 'the title' from kept order by id, piece_2, piece") == [
        *[("a", "one ", "A"), ("a", "two", "A"), ("a", "thre", "A"), ("a", "e", "A"), ("b", "four", "B")]
    ]


def test_a_dataverse_config(tmp_path):
    rows = ["id,body", "a,Café  4111-1111-1111-1111 ok", "b,Café 4111-1111-1111-1111 ok", "c,two words"]
    (tmp_path / "rows.csv").write_text(
        "\n".join([*rows, 'd,"Top\nRRN 900101-1234567"', 'e,"top \nthe end here"'])
    )
    on_body = {"subset": "body"}
    project = imported(
        tmp_path,
        etl=blocks(
            data_ingestion___csv___csv2raw={"path": "rows.csv", "repartition": 3},
            cleaning___char___normalize_whitespace=on_body,
            cleaning___char___remove_accent=on_body,
            cleaning___length___word_len_filter=on_body | {"min_len": 3},
            data_load___huggingface___ufl2hf={"save_path": "x"},
            deduplication___exact___column={"subset": ["body"]},
            deduplication___common_crawl___exact_line=on_body,
            pii___card___replace_card_number=on_body | {"start_token": "<"},
            pii___nin___replace_korean_rrn=on_body | {"replace_pii": True},
            utils___log___count=None,
            data_save___parquet___ufl2parquet={"save_path": "y"},
        ),
        spark={"appname": "x", "driver": {"memory": "4g"}},
    )
    project.run("build")
    found = {row["id"]: row["text"] for row in pq.read_table(project.target / "export/kept").to_pylist()}
    card = found.pop("a")
    assert re.fullmatch(r"Cafe <(\d{4}-){3}\d{4} ok", card) and "1111-1111" not in card
    assert found == {"d": "Top\nRRN [NIN]", "e": "the end here"}
    assert pq.read_table(project.target / "export/saved/part-00000.parquet").num_rows == 4
    assert "spark.driver.memory: 4g" in (project.root / "profiles/spark.yml").read_text()


def test_all_that_cannot_be_carried_over_is_named_and_no_code_is_run(tmp_path):
    touch = f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch()"
    gaps = [
        {"image_size_filter": None},
        {"video_duration_filter": None},
        {"audio_size_filter": None},
        {"human_preference_annotation_mapper": None},
        {"python_lambda_mapper": {"lambda_str": f"lambda row: {touch}"}},
        {"general_field_filter": {"filter_condition": f"{touch} == 1"}},
        {"text_lenght_filter": None},
        {"words_num_filter": {"min_nun": 3}},
        {"replace_content_mapper": {"pattern": "("}},
        {"range_specified_field_selector": {"field_key": "__dj__stats__.image_sizes", "upper_rank": 1}},
        {"odd\n{{ 1 / 0 }}": None},
    ]
    steps = [*gaps[:5], {"text_length_filter": {"min_len": 100}}, *gaps[5:]]
    refused = imported(tmp_path, steps, PAGES, expect=2, encrypt_before_export=True)
    names = [*(name.split()[0] for step in gaps for name in step), "encrypt_before_export"]
    assert [name for name in names if not re.search(rf"line \d+: {name}", refused.said)] == []
    assert "did you mean `text_length_filter`" in refused.said and "did you mean `min_num`" in refused.said
    assert not refused.root.exists()

    project = imported(tmp_path, steps, PAGES, "--skip-unsupported", encrypt_before_export=True)
    written = "".join(path.read_text() for path in project.root.rglob("*.sql"))
    assert [name for name in names if f"-- SKIPPED {name}" not in written] == []
    settings = (project.root / "project.yml").read_text()
    assert "min_text_len" in settings and "min_num_words" not in settings
    project.run("build")
    assert set(kept(project)) == {"unloved", "first", "shouted", "near"}
    assert not (tmp_path / "ran").exists()


def test_a_recipes_text_stays_text(tmp_path):
    odd = "it's \"{{ 1 / 0 }}\" {% x %} {# }} \n\t\x07'); -- é"
    steps = [
        {"clean_email_mapper": {"repl": odd}},
        {"replace_content_mapper": {"pattern": "Q", "repl": odd + "\\\\"}},
        {"specified_field_filter": {"field_key": odd, "target_value": [odd]}},
        {"general_field_filter": {"filter_condition": f"label == {odd!r}"}},
        {"remove_specific_chars_mapper": {"chars_to_remove": odd, "text_key": "label"}},
    ]
    project = imported(tmp_path, steps, [{"text": "a@b.cd Q", odd: odd, "label": odd}, {"text": "other"}])
    project.run("build")
    assert [(row["text"], row["meta"]["label"]) for row in project.exported("kept")] == [
        (f"{odd} {odd}\\", "")
    ]


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("name: x", "lists its operators under `process`"),
        ("process: [", "recipe.yaml:2: not valid YAML"),
        ("process:\n  - text_length_filter:\n    min_len: 3", "recipe.yaml:2: `process` holds"),
        (
            "process:\n  - text_length_filter:\n      min_len: few",
            "recipe.yaml:3: `min_len` of text_length_filter",
        ),
        ("process:\n  - chinese_convert_mapper: {mode: s2x}", "did you mean `s2t`"),
        ("process: [naive_grouper, {random_selector: {select_num: 1}}]", "choose among groups"),
        ("process: [{clean_email_mapper: {repl: 的}}]".encode("gbk"), "save it as UTF-8"),
        (
            "{process: [], dataset: {configs: [{type: remote, source: hf, path: a/b, split: 'x[:9]'}]}}",
            "no plain name",
        ),
        ("process: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("etl:\n  - name: data_ingestion___csv___csv2raw", "has no `path`"),
        ("etl:\n  - {name: data_ingestion___csv___csv2raw, args: {path: '${oc.env:HOME}'}}", "write it out"),
    ],
)
def test_a_bad_recipe_gets_a_clear_error(project, recipe, message):
    project.write({"recipe.yaml": recipe})
    assert message in project.run("import", "recipe.yaml", "new", expect=2).output
    assert not (project.root / "new").exists()


def test_a_folder_that_is_in_use_is_left_alone(project):
    project.write({"recipe.yaml": "process: []"})
    assert "not empty" in project.run("import", "recipe.yaml", ".", expect=2).output
    assert (project.root / "project.yml").read_text() == "name: demo\n"


def test_every_operator_of_the_peers_is_mapped_or_refused_for_a_reason():
    def listed(peer):
        _comment, *lines = (REPOSITORY / f"tests/fixtures/peers/{peer}.txt").read_text().splitlines()
        return set(lines)

    names, endings = listed("datajuicer"), listed("dataverse")
    assert len(names) > 120
    assert names - set(operators("datajuicer")) == set()
    assert len(endings) > 40
    assert [one for one in endings if not any(name.endswith(one) for name in operators("dataverse"))] == []


def test_the_docs_list_each_operator_that_is_refused():
    page = (REPOSITORY / "docs/reference/importing.md").read_text()
    for peer in ("datajuicer", "dataverse"):
        refused = [name for name in operators(peer) if "unsupported" in find_entry(peer, name)]
        assert refused and [name for name in refused if f"`{name}`" not in page] == []
    with pytest.raises(NotCarried, match="images"):
        find_entry("datajuicer", "phrase_grounding_recall_filter")


def test_source_files_that_are_picked_by_suffix_stay_whole(tmp_path):
    (tmp_path / "code").mkdir()
    files = {"A.C": "int a;", "i.html": "<script>b</script>", "package.json": "{ // no record"}
    for name, text in files.items():
        (tmp_path / "code" / name).write_text(text)
    steps = [
        {"suffix_filter": {"suffixes": [".c", ".html"]}},
        {"stopwords_filter": {"stopwords_dir": "absent", "min_ratio": 0}},
        {"replace_content_mapper": {"pattern": [";"], "repl": [None]}},
    ]
    project = imported(tmp_path, steps, dataset_path="code")
    project.run("build")
    assert kept(project) == {"A.C": "int a", "i.html": files["i.html"]}


def test_names_that_the_import_chooses(tmp_path):
    steps = [{"specified_numeric_field_filter": {"field_key": "分数", "min_value": 1}}]
    project = imported(tmp_path, steps, dataset_path="owner/name")
    chosen = yaml.safe_load((project.root / "project.yml").read_text())["vars"]
    assert (chosen["corpus"], chosen["min_field"]) == ("hf://datasets/owner/name/**/*train*", 1)


def test_dataverse_reads_wet_files_and_judges_languages(tmp_path):
    english, russian, korean = prose(1), prose(1, "ru"), "가,나,다 ok"
    pages = {"en": f"Hi\n {english}", "ru": f"Top \n {russian} \n{korean}\n", "ko": f"Short\n{korean}"}
    head = "WARC/1.0\r\nWARC-Type: conversion\r\nWARC-Target-URI: http://example.org/{}\r\n"
    head += "Content-Type: text/plain\r\nContent-Length: {}\r\n\r\n"
    wet = "".join(f"{head.format(key, len(page.encode()))}{page}\r\n\r\n" for key, page in pages.items())
    (tmp_path / "crawl").mkdir()
    for name in ("a.wet", "a.warc"):
        (tmp_path / "crawl" / name).write_bytes(wet.encode())
    project = imported(
        tmp_path,
        etl=blocks(
            data_ingestion___common_crawl___wet2raw={"wet_path": "crawl"},
            data_ingestion___common_crawl___raw2ufl=None,
            cleaning___korean___filter_by_ratio={"korean_ratio": 0},
            quality___language___fasttext_filter={"blacklist": ["en"], "threshold": 0.1},
        ),
    )
    project.run("build", language_model_path=LANGUAGE_MODEL)
    assert project.query("select title, text from kept order by title") == [
        ("Short", korean),
        ("Top", f"{russian}\n{korean}"),
    ]
    assert project.column("select korean_ratio from measured where title = 'Short'") == [0.75]
    # An unsure guess goes too, whatever its language.
    assert (
        "filtered"
        in project.run("build", language_model_path=LANGUAGE_MODEL, min_lang_score=2, expect=1).output
    )


def test_dataverses_text_stays_the_text_and_a_merged_column_leaves_no_copy(tmp_path):
    (tmp_path / "rows.csv").write_text("title,text,year\nPart 1,Room 2,2024\n")
    steps = blocks(
        data_ingestion___csv___csv2raw={"path": "rows.csv"},
        cleaning___unicode___normalize={"subset": "title"},
        cleaning___number___normalize=None,
        cleaning___table___merge_col_vertical={"col1": "title", "col2": "text"},
    )
    project = imported(tmp_path, etl=steps)
    project.run("build")
    assert project.column("select text from cleaned") == ["Room 0"]
    assert sorted((row["text"], row["meta"]) for row in project.exported("kept")) == [
        (text, {"year": "2024"}) for text in ("Part 1", "Room 0")
    ]


def test_a_page_and_an_empty_text_reach_the_first_step_as_they_are(tmp_path):
    pages = [{"id": "a", "html": "<nav>Menu</nav><p>Tea</p>"}, {"id": "b", "html": ""}]
    project = imported(tmp_path, [], pages, text_keys=["html"])
    project.run("build")
    assert kept(project) == {page["id"]: page["html"] for page in pages}
