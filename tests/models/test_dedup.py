"""The settings of dedup, and its macros in a project of one's own."""

import re
from itertools import combinations, pairwise
from random import Random

import pytest

from projects import REPOSITORY, SOURCE, documents, jsonl, wait_until, words


def survivors(project, records, **variables):
    project.write({"data/a.jsonl": records}).run("build", "-s", "+deduped", corpus="data", **variables)
    return project.column("select id from deduped order by id")


@pytest.mark.slow
def test_the_threshold_is_applied_to_the_true_similarity(unfiltered):
    """By their signatures alone, a third of these pairs would fall on the wrong side."""
    texts = []
    for seed in range(60):
        page = words(seed, 104)
        texts += [" ".join(page), " ".join(page[: 83 + seed % 2])]  # 79 or 80 shingles of 100
    survivors(unfiltered, documents(*texts), minhash_bands=64)
    assert unfiltered.query("select id::int // 2, similarity from duplicates order by 1") == [
        (seed, 0.8) for seed in range(1, 60, 2)
    ]
    assert len(survivors(unfiltered, documents(*texts), near_threshold=0.5)) == 60
    assert len(survivors(unfiltered, documents(*texts), near_threshold=1)) == 120
    assert len(survivors(unfiltered, documents(*texts, texts[0]), near_threshold=None)) == 120


@pytest.mark.slow
def test_character_shingles_see_through_moved_spaces(unfiltered):
    text = " ".join(words(0, 80))
    records = documents(text, re.sub(r"(\d{4})", r"\1 ", text))
    assert len(survivors(unfiltered, records)) == 2
    assert len(survivors(unfiltered, records, shingle_characters=12)) == 1


def test_a_shared_system_prompt_makes_no_copies(unfiltered):
    def chat(name, prompt, question):
        turns = {"system": words(prompt, 500), "user": words(question, 10), "assistant": ["Yes."]}
        return {"id": name, "messages": [{"role": role, "content": " ".join(turns[role])} for role in turns]}

    chats = [chat("a", "shared", 1), chat("b", "shared", 2), chat("c", "other", 2), chat("d", "other", 2)]
    assert survivors(unfiltered, jsonl(chats), survivor_order="id") == ["a", "b", "c"]


@pytest.mark.slow
def test_the_order_chooses_the_survivor_through_every_stage_without_signing_again(unfiltered):
    page = words(0, 200)
    records = jsonl(
        [
            {"id": "first", "url": "example.org/a", "seen": "2021", "text": " ".join(words(1, 50))},
            {"id": "second", "url": "example.org/a#top", "seen": "2022", "text": " ".join(page)},
            {"id": "mirror", "seen": "2023", "text": " ".join(page[1:])},
            {"id": "no url", "text": "other"},
        ]
    )
    by_url = {"duplicate_key": ["source", "canonical_url(url)"]}
    latest = ["meta->>'seen' desc nulls last", "id"]
    assert survivors(unfiltered, records, survivor_order=latest, **by_url) == ["mirror", "no url"]
    assert unfiltered.query("select id, kept_id, kind from duplicates order by id") == [
        ("first", "mirror", "key"),
        ("second", "mirror", "near"),
    ]
    assert survivors(unfiltered, records, survivor_order="meta->>'seen'") == ["first", "no url", "second"]
    assert {"signatures", "near_pairs", "clusters"} <= unfiltered.having("reused")
    assert "is disabled" in unfiltered.run("show", "--inline", "from passage_cuts", expect=2).output


@pytest.mark.slow
def test_an_earlier_export_is_a_reference_and_only_new_files_are_signed(unfiltered):
    old, new = ([" ".join(words(seed, 100)) for seed in seeds] for seeds in (range(5), range(5, 8)))
    unfiltered.write({"old/a.jsonl": documents(*old)}).run("build", corpus="old")
    (unfiltered.target / "export" / "mixed").rename(unfiltered.root / "held")
    unfiltered.write({"held/twice.jsonl": documents(old[0], "Vie\u0302\u0323t")})
    records = documents(old[0], old[1] + " more", new[0], "Việt")
    assert survivors(unfiltered, records, reference="held") == ["2"]
    assert unfiltered.query("select id, kept_id, kind from duplicates order by id") == [
        ("0", "0", "exact"),
        ("1", "1", "near"),
        ("3", "1", "exact"),
    ]
    unfiltered.write({"data/b.jsonl": documents(old[2], new[1])})
    said = unfiltered.run("build", "-s", "dedup", corpus="data", reference="held").output
    stored, parts = map(
        int, re.search(r"signatures: (\d+) of (\d+) parts were already stored", said).groups()
    )
    assert (parts - stored, len(unfiltered.query("from deduped"))) == (1, 2)


def test_two_texts_of_two_million_words_fit_a_small_memory_limit(unfiltered):
    text = " ".join(f"w{number}" for number in range(2_000_000))
    unfiltered.write({"data/a.jsonl": documents(text, text + " more")})
    unfiltered.write({"models/filter/filtered.sql": "from {{ ref('documents') }}"})
    unfiltered.run("build", "-s", "duplicates", "--memory-limit", "400MB", corpus="data")
    assert unfiltered.column("select similarity > 0.99 from duplicates") == [True]
    assert unfiltered.column("select octet_length(shingles) from shingle_samples") == [8192, 8192]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"minhash_bands": 500}, "`minhash_bands` is 500, and must be 128 or less"),
        ({"repeated_passages": {"lines": 2}}, "takes one of: line, paragraph, sentences, span"),
        ({"repeated_passages": {"line": 1}}, "must be 2 or more"),
        ({"repeated_passages": "line"}, "must be a mapping"),
        ({"survivor_order": {"word_count": "desc"}}, "must be SQL as text"),
        ({"shingle_words": 2.5}, "must be a whole number"),
        ({"on_contamination": "remove"}, "takes one of: drop, cut, flag"),
    ],
)
def test_a_wrong_setting_is_refused_before_anything_runs(built_starter, variables, message):
    assert message in built_starter.run("ls", expect=2, **variables).output


def test_the_recipes_in_the_manual_run(project):
    page = (REPOSITORY / "docs/guides/dedup.md").read_text()
    recipes = dict(
        re.findall(r"^-- (models/\w+\.sql)\n(.*?)(?=^-- models|^```)", page, re.DOTALL | re.MULTILINE)
    )
    long = " ".join(words(0, 2000))
    titles = ["Red Fox!", "red fox", "Blue whale", None, None]
    texts = [long, long + " more", "other", "other", "third"]
    records = [{"id": str(at), "title": title, "text": texts[at]} for at, title in enumerate(titles)]
    project.write(
        recipes | SOURCE | {"data/a.jsonl": jsonl(records), "models/filtered.sql": "from {{ ref('docs') }}"}
    )
    project.run("build")

    def pairs(model):
        return project.query(
            f"select least(id, kept_id), greatest(id, kept_id), kind from {model} order by 1"
        )

    assert pairs("same_titles") == [("0", "1", "exact")]
    assert pairs("simhash_duplicates") == [("0", "1", "near"), ("2", "3", "exact")]


def test_simhash_pairs_are_all_those_within_the_distance(project):
    random = Random(0)
    hashes = {0}
    for _ in range(60):
        centre = random.getrandbits(64)
        hashes |= {centre ^ sum(1 << bit for bit in random.sample(range(64), count)) for count in range(9)}
    rows = "".join(f"{at},{value - (value >> 63 << 64)}\n" for at, value in enumerate(hashes))
    project.write({"seeds/hashed.csv": f"key,simhash\n{rows}"})
    project.write({"project.yml": "name: demo\nseeds: {+column_types: {simhash: bigint}}"}).run("seed")
    for distance in (0, 3, 8):
        found = project.show(f"{{{{ simhash_pairs(ref('hashed'), 'key', {distance}) }}}}")
        distances = {
            (one, other): (a ^ b).bit_count() for (one, a), (other, b) in combinations(enumerate(hashes), 2)
        }
        assert sorted((row["one"], row["other"], row["similarity"]) for row in found) == [
            (*pair, 1 - bits / 64) for pair, bits in distances.items() if bits <= distance
        ]


def test_pairs_can_be_judged_by_their_signatures_alone(project):
    texts = [" ".join(words(0, 200)), " ".join(words(0, 199)), " ".join(words(1, 200))]
    project.write(SOURCE | {"data/a.jsonl": documents(*texts)}).run("build")
    signed = "with signed as (select id, minhash_signature(text) as signature from {{ ref('docs') }})"
    assert project.show(signed + " select one, other from ({{ similar_pairs('signed', 'id', 0.8) }})") == [
        {"one": "0", "other": "1"}
    ]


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


def test_a_killed_fixpoint_goes_on_after_its_last_round(project, start):
    code = """
        import time
        from pathlib import Path
        from etl import udf

        @udf
        def halve(n: int) -> int:
            with open("seen", "a") as seen:
                print(n, file=seen)
            while n == 16 and Path("hold").exists():
                time.sleep(0.02)
            return n // 2
    """
    # Grouped, so that no stored part can stand in for a round.
    sql = """
        {{ config(materialized='fixpoint') }}
        {% if is_first_round() %} select 64::bigint as n
        {% else %} select halve(max(n)) as n from {{ this }} {% endif %}
    """
    project.write({"udfs/halve.py": code, "models/halved.sql": sql, "hold": "", "seen": ""})
    build = start(project)
    wait_until(lambda: "16" in (project.root / "seen").read_text())
    build.kill()
    build.wait()
    (project.root / "hold").unlink()
    assert "going on after round 3" in project.run("build").output
    assert (project.root / "seen").read_text().split() == ["64", "32", "16", "16", "8", "4", "2", "1", "0"]
    assert project.query("from halved") == [(0,)]
    assert len(list((project.target / "store" / "halved" / "versions").iterdir())) == 1


@pytest.mark.slow
def test_one_copy_stays_in_each_group_and_knows_how_many_it_stands_for(unfiltered):
    page = words(0, 200)
    texts = {"a": page, "b": page, "c": page[1:], "d": page, "e": page[2:], "f": words(1, 200), "g": page}
    dumps = {"a": 1, "b": 1, "c": 1, "d": 2, "e": 2, "f": 2, "g": None}
    records = jsonl({"id": name, "text": " ".join(texts[name]), "dump": dumps[name]} for name in texts)
    sizes = "select id, cluster_size from deduped"

    survivors(unfiltered, records, survivor_order="id")
    assert dict(unfiltered.query(sizes)) == {"a": 6, "f": 1}
    settings = {"survivor_order": "id", "dedup_within": "meta->>'dump'", "corpus": "data"}
    assert "signatures" not in unfiltered.rebuilt_by("-s", "+deduped", **settings)
    assert dict(unfiltered.query(sizes)) == {"a": 3, "d": 2, "f": 1, "g": 1}

    unfiltered.run("build", "-s", "+mixed", mix_weight="cluster_size", mix_unit="documents", **settings)
    assert sorted(row["id"] for row in unfiltered.exported("mixed")) == list("aaaddfg")


@pytest.mark.slow
def test_near_copies_that_stay_in_their_groups_share_a_split(unfiltered):
    records = jsonl(
        {"id": str(page), "dump": dump, "text": " ".join(words(page, 200)[dump:])}
        for page in range(30)
        for dump in range(3)
    )
    unfiltered.write({"data/a.jsonl": records})
    unfiltered.run("build", "-s", "+mixed", corpus="data", dedup_within="meta->>'dump'", splits={"test": 0.5})
    assert unfiltered.query("select distinct count(*), count(distinct split) from mixed group by id") == [
        (3, 1)
    ]


@pytest.mark.slow
def test_the_manuals_lookup_with_datasketch_finds_near_copies(unfiltered, monkeypatch):
    page = words(0, 200)
    survivors(unfiltered, documents(" ".join(page), " ".join(words(1, 200)), " ".join(page[2:])))
    (program,) = re.findall(
        r"```python\n(.*?)```", (REPOSITORY / "docs/guides/dedup.md").read_text(), re.DOTALL
    )
    monkeypatch.chdir(unfiltered.root)
    exec(program, names := {})
    found = names["near_copies"](" ".join(page[1:]).upper() + " it's {{ this }}")
    assert sorted(found) == unfiltered.column("select doc_id from documents where id <> '1' order by 1")
    assert names["near_copies"](" ".join(words(2, 200))) == []
