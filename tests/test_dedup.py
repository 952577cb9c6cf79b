"""Duplicates and contamination."""

from itertools import pairwise
from random import Random

import pytest

from projects import documents, jsonl, prose


def words(seed, count):
    random = Random(seed)
    return [f"w{random.randrange(10**9)}" for _ in range(count)]


@pytest.fixture
def unfiltered(pipeline):
    return pipeline.write({"models/filter/filtered.sql": "select * from {{ ref('scored') }}"})


def survivors(project, *texts, **variables):
    project.write({"data/a.jsonl": documents(*texts)}).run("build", "-s", "dedup", corpus="data", **variables)
    return sorted(project.column("select text from deduped"))


def test_short_and_empty_texts_are_copies_only_of_themselves(unfiltered):
    texts = ["red fox", "blue whale", "red fox", "", "   ", "hi", "yo", "!!!", "???", *["four times"] * 4]
    assert survivors(unfiltered, *texts) == [
        "",
        "!!!",
        "???",
        "blue whale",
        "four times",
        "hi",
        "red fox",
        "yo",
    ]


def test_a_shared_header_makes_no_duplicates(unfiltered):
    texts = [" ".join(words(0, 150) + words(seed, 150)) for seed in range(1, 2001)]
    assert len(survivors(unfiltered, *texts)) == 2000


def test_many_edits_of_one_page_are_one_cluster(unfiltered):
    page = words(0, 300)
    texts = [" ".join([*page[: n % 300], f"edit{n}", *page[n % 300 + 1 :]]) for n in range(3000)]
    assert len(survivors(unfiltered, *texts)) == 1
    assert unfiltered.column("select count(*) from near_pairs")[0] < 40 * 3000


def test_one_changed_character_in_chinese_is_a_near_copy(unfiltered):
    text = prose(1, "zh")
    assert len(survivors(unfiltered, text, text[:50] + "龙" + text[51:], prose(2, "zh"))) == 2
    assert unfiltered.column("select kind from duplicates") == ["near"]


def test_a_chain_has_the_same_survivor_however_it_is_split(unfiltered):
    stream = words(0, 700)
    chain = [{"id": str(n), "text": " ".join(stream[6 * n : 6 * n + 300])} for n in range(50)]
    kept = []
    for files in (1, 8):
        unfiltered.write({f"in{files}/{at}.jsonl": jsonl(chain[at::files]) for at in range(files)})
        unfiltered.run("build", "-s", "dedup", corpus=f"in{files}")
        kept.append(unfiltered.column("select id from deduped"))
    assert kept[0] == kept[1]
    assert len(kept[0]) == 1


def test_near_threshold_decides_what_is_a_copy(unfiltered):
    pair = " ".join(words(0, 200)), " ".join(words(0, 160) + words(1, 40))
    assert len(survivors(unfiltered, *pair, near_threshold=0.5)) == 1
    assert len(survivors(unfiltered, *pair, near_threshold=0.9)) == 2
    assert len(survivors(unfiltered, *pair, near_threshold=1)) == 2


def test_components_match_union_find_and_a_long_chain_takes_few_rounds(project):
    random = Random(0)
    order = random.sample(range(10_000), 10_000)
    edges = [
        *pairwise(order),
        *((random.randrange(10_000, 13_000), random.randrange(10_000, 13_000)) for _ in range(1500)),
    ]
    project.write(
        {
            "seeds/pairs.csv": "one,other\n" + "".join(f"{one},{other}\n" for one, other in edges),
            "models/parts.sql": (
                "{{ config(materialized='fixpoint', max_rounds=20) }} "
                "{{ connected_components(ref('pairs')) }}"
            ),
        }
    ).run("build")
    leader = {}

    def find(node):
        while leader.setdefault(node, node) != node:
            leader[node] = node = leader[leader[node]]
        return node

    for one, other in edges:
        low, high = sorted((find(one), find(other)))
        leader[high] = low
    assert dict(project.query("select member, root from parts")) == {
        node: find(node) for node in leader if find(node) != node
    }


def test_leaks_are_found_in_any_case_and_counting_is_no_leak(unfiltered):
    item, brief, numbers = " ".join(words(1, 25)), " ".join(words(2, 9)), " ".join(map(str, range(30)))
    items = [
        {"id": "long", "question": item},
        {"id": "brief", "turns": [brief]},
        {"id": "numbers", "q": f"list: {numbers}"},
    ]
    texts = [f"{prose(1)} {item.upper().replace(' ', ', ')}!", f"{brief} {prose(2)}", f"{prose(3)} {numbers}"]
    texts.append(f"{prose(4)} {' '.join(item.split()[:12])}")
    unfiltered.write({"data/a.jsonl": documents(*texts), "held/a.jsonl": jsonl(items)})
    unfiltered.run("build", "-s", "decontaminated", corpus="data", benchmarks="held")
    assert unfiltered.query("select id, item from contamination order by id") == [
        ("0", "long"),
        ("1", "brief"),
    ]

    unfiltered.write({"held/b.jsonl": ""})
    output = unfiltered.run(
        "build", "-s", "decontaminated", expect=1, corpus="data", benchmarks="held"
    ).output
    assert "b.jsonl: the file holds no records" in output
