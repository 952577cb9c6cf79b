"""Faults that users of other tools have hit. One corpus holds them all, and each engine builds it once."""

import pytest

from clusters import contents
from projects import UNFILTERED, Project, jsonl, prose, run_etl, words

ITEM = " ".join(words("item", 25))
PARAGRAPHS = "\n\n".join(" ".join(words(f"paragraph {number}", 30)) for number in range(3))
FOOTER = "Subscribe to our newsletter, and never miss a story."
PAGE, CHAIN, HEADER = words("page", 300), words("chain", 700), words("header", 150)
CHINESE = prose(1, "zh")


def edited(page, at, word):
    return " ".join([*page[:at], word, *page[at + 1 :]])


TEXTS = {
    "short": ["red fox", "blue whale", "red fox", "", "   ", "hi", "yo", "!!!", "???", *["four times"] * 4],
    "chain": [" ".join(CHAIN[6 * at : 6 * at + 300]) for at in range(50)],
    "headed": [" ".join(HEADER + words(at, 150)) for at in range(5000)],
    "hidden": [edited(HEADER + words(at, 150), 200, "edit") for at in range(0, 5000, 50)],
    "edits": [edited(PAGE, at % 300, f"edit{at}") for at in range(3000)],
    "chinese": [CHINESE, CHINESE[:50] + "龙" + CHINESE[51:], prose(2, "zh")],
    "paragraphs": [PARAGRAPHS, PARAGRAPHS],
    "footed": [f"{' '.join(words(f'body {at}', 60))}\n\n{FOOTER}" for at in range(3)],
    "leak": [f"{' '.join(words('before', 50))} {ITEM.upper().replace(' ', ', ')}! And so on."],
}
RECORDS = [
    {"id": f"{source} {at}", "source": source, "text": text, "url": f"https://example.org/{source}/{at}"}
    for source, texts in TEXTS.items()
    for at, text in enumerate(texts)
]
RECORDS += [
    {
        "id": "old",
        "source": "revised",
        "text": " ".join(words("old", 60)),
        "url": "http://example.org/a?utm_x=1",
    },
    {
        "id": "new",
        "source": "revised",
        "text": " ".join(words("new", 70)),
        "url": "https://www.example.org/a/",
    },
    {"id": "again", "source": "held", "text": edited(words("held", 200), 0, "first")},
]
VARS = {
    "benchmarks": "benchmark.jsonl",
    "reference": "reference.jsonl",
    "duplicate_key": "canonical_url(url)",
    "survivor_order": "word_count desc",
    "repeated_passages": {"paragraph": 2},
    "on_contamination": "cut",
    # Every made-up word holds a long number, which masking would examine.
    "pii_action": None,
}
FILES = UNFILTERED | {
    "benchmark.jsonl": jsonl([{"id": "the item", "question": ITEM}]),
    "reference.jsonl": jsonl([{"id": "held", "text": " ".join(words("held", 200))}]),
    "models/simhashed.sql": """
        {{ config(materialized='table') }}
        with hashed as (select id, simhash(text) as simhash from {{ ref('filtered') }} where source = 'chain')
        from ({{ simhash_pairs('hashed', 'id', 6) }})
    """,
    "models/simhashed.yml": "models: [{name: simhashed, columns: [{name: one, data_tests: [not_null]}]}]",
}


def built(root, engine, files):
    run_etl("init", root, cwd=root.parent)
    project = Project(root).write(FILES)
    project.write({f"data/{at}.jsonl": jsonl(RECORDS[at::files]) for at in range(files)})
    if engine == "spark":
        stages = {stage: {"+engine": "spark"} for stage in ("decontaminate", "simhashed", "dedup")}
        project.edit("project.yml", "\nvars:\n", f"\nmodels: {stages}\nvars:\n")
    project.run("build", "-s", "dedup", "decontaminate", "simhashed", corpus="data", **VARS)
    return project


@pytest.fixture(scope="module", params=["duckdb", pytest.param("spark", marks=pytest.mark.spark)])
def cases(request, tmp_path_factory):
    return built(tmp_path_factory.mktemp("cases") / "cases", request.param, 3)


def kept(project, *sources):
    return sorted(project.column(f"select text from deduped where source in {list(sources)}"))


@pytest.mark.slow
def test_short_and_empty_texts_are_copies_only_of_themselves(cases):
    assert kept(cases, "short") == ["", "!!!", "???", "blue whale", "four times", "hi", "red fox", "yo"]


def test_a_shared_header_makes_no_copies_and_hides_none(cases):
    assert len(kept(cases, "headed", "hidden")) == 5000
    removed = cases.query(
        "select id, kept_id, similarity from duplicates where id similar to '(headed|hidden).*'"
    )
    assert sorted(sorted(row[:2]) for row in removed) == sorted(
        [f"headed {50 * at}", f"hidden {at}"] for at in range(100)
    )
    assert {row[2] for row in removed} == {291 / 301}


def test_many_edits_of_one_page_are_one_cluster_of_few_pairs(cases):
    assert len(kept(cases, "edits")) == 1
    assert cases.column("select count(*) from near_candidates")[0] < 10 * len(RECORDS)
    assert cases.query("select documents, kept_source from largest_clusters limit 2") == [
        (3000, "edits"),
        (50, "chain"),
    ]


def test_one_changed_character_in_chinese_is_a_near_copy(cases):
    assert cases.column("select kind from duplicates where id like 'chinese%'") == ["near"]


def test_a_text_is_whole_when_only_its_own_copy_repeats_its_paragraphs(cases):
    assert kept(cases, "paragraphs") == [PARAGRAPHS]
    assert sorted(text.endswith(FOOTER) for text in kept(cases, "footed")) == [False, False, True]


def test_the_first_in_order_stays_for_each_url_and_the_reference_wins(cases):
    rows = cases.query(
        "select id, kept_id, kind from duplicates where id in ('old', 'new', 'again') order by id"
    )
    assert rows == [("again", "held", "near"), ("old", "new", "key")]
    assert cases.query("from source_overlap where kept_in_reference") == [("held", "reference", True, 1, 1.0)]


def test_a_disguised_item_is_found_and_cut(cases):
    assert cases.query("select id, benchmark, item, matched_text from contamination") == [
        ("leak 0", "benchmark.jsonl", "the item", ITEM.upper().replace(" ", ", "))
    ]
    text = " ".join(words("before", 50)) + " And so on."
    assert cases.column("select text from decontaminated where id = 'leak 0'") == [text]


@pytest.mark.slow
def test_the_same_documents_stay_on_any_engine_and_in_any_files(cases, tmp_path, request):
    is_spark = request.node.callspec.params["cases"] == "spark"
    for files in [3] if is_spark else [1, 8]:
        other = built(tmp_path / f"in{files}", "duckdb", files)
        for sql in (
            "select id, text from decontaminated",
            "select id, kept_id, kind, similarity from duplicates",
        ):
            assert sorted(other.query(sql)) == sorted(cases.query(sql))
    if is_spark:
        models = cases.having("success") & set(cases.column("show tables"))
        assert {"signatures", "duplicates", "simhashed"} <= models
        assert [one for one in models if contents(cases, one) != contents(other, one)] == []
