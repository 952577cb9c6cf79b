"""Shares, budgets, phases and splits, on the standard models of the folder `mix`."""

import shutil
from itertools import groupby
from random import Random

import pytest

from clusters import contents, on_target
from projects import jsonl, prose

SIZES = {"web": 3000, "books": 600, "code": 150}
STAND_INS = {
    "project.yml": """
        name: demo
        packages: [standard]
        vars: {tokenizer: unused}
        models:
          filter: {+enabled: false}
          dedup: {+enabled: false}
          mix: {tokenizer: {+enabled: false}}
    """,
    "models/mixed.sql": "{{ config(only_through=none) }} select doc_id from {{ ref('decontaminated') }}",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: corpus, path: data}]}]",
    "models/decontaminated.sql": """
        select *, meta ->> 'language' as language, (meta ->> 'score')::double as score
        from {{ source('raw', 'corpus') }}""",
    "models/token_counts.sql": """
        select doc_id, source, md5(text) as text_hash, length(text) as token_count
        from {{ ref('decontaminated') }}""",
    "models/signatures.sql": "select doc_id, text_hash from {{ ref('token_counts') }}",
}


@pytest.fixture
def mix(project):
    """With a token for each character, and none of the earlier stages."""
    project.write(STAND_INS)
    random = Random(1)
    for source, count in SIZES.items():
        records = (
            {
                "id": f"{source}{n}",
                "source": source,
                "text": f"{source}{n}".ljust(random.randint(50, 150), "x"),
            }
            | {"language": random.choice(["en"] * 8 + ["de", "fr"]), "score": random.random()}
            for n in range(count)
        )
        project.write({f"data/{source}.jsonl": jsonl(records)})
    return project


def ask(project, *rows):
    return project.write({"seeds/mix_shares.csv": "\n".join(["mix_group,share,phase", *rows, ""])})


def totals(project, by="source", of="sum(token_count)", where="true"):
    joined = f"mix_plan join (select * exclude (source) from decontaminated) using (doc_id) where {where}"
    return dict(project.query(f"select {by}, {of} from {joined} group by all"))


def test_shares_and_a_budget_are_met_with_repeats_and_the_best_first(mix):
    ask(mix, "web,50,", "books,30,", "code,20,").run("build", mix_budget="200K", mix_priority="score")
    assert totals(mix) == pytest.approx({"web": 100_000, "books": 60_000, "code": 40_000}, abs=75)
    assert totals(mix, of="max(epoch)")["code"] == 2
    left_out = "select max(score) from decontaminated anti join mix_plan using (doc_id) where source = 'web'"
    assert totals(mix, of="min(score)")["web"] > mix.column(left_out)[0]
    assert sorted(mix.column("select position from mix_plan")) == list(
        range(sum(totals(mix, of="count(*)").values()))
    )


def test_a_group_that_is_short_or_has_no_share_stops_the_mix(mix):
    said = ask(mix, "web,50,", "code,50,", "nwes,1,").run("build", expect=1, mix_budget=202_000).output
    (available,) = mix.column("select sum(token_count) from token_counts where source = 'code'")
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in said.splitlines()]
    assert ["code", "100000", str(available), str(100_000 - 4 * available)] in [row[:4] for row in rows]
    assert {"nwes", "books"} <= {row[0] for row in rows if row}
    assert "mix_plan" in mix.having("skipped")


def test_what_is_left_out_does_not_stand_in_for_a_misspelt_group(mix):
    assert "check its spelling" in ask(mix, "wbe,100,", "*,0,").run("build", expect=1).output
    mix.run("build", "--sample", 100, expect=1)
    assert "mix_plan" in on_target(mix, "dev/sample").having("fail")


def test_a_sample_projects_the_shortfall(mix):
    said = ask(mix, "web,50,", "*,50,").run("build", "--sample", 300, mix_budget="1M").output
    assert "no_group_is_short" in said and "projected_available" in said
    mix.target /= "sample"
    assert mix.query("select mix_group, available, short_by from mix_targets") == [
        ("*", pytest.approx(75_000, rel=0.1), pytest.approx(200_000, rel=0.15)),
        ("web", pytest.approx(300_000, rel=0.1), 0),
    ]


def test_documents_by_language_with_a_temperature(mix):
    mix.run("build", mix_by="language", mix_unit="documents", mix_temperature=2)
    roots = {
        name: count**0.5
        for name, count in mix.query("select language, count(*) from decontaminated group by 1")
    }
    expected = {name: sum(SIZES.values()) * root / sum(roots.values()) for name, root in roots.items()}
    assert totals(mix, "language", "count(*)") == pytest.approx(expected, abs=1)


def test_a_mix_too_small_for_its_shares_fails_its_gate(mix):
    said = ask(mix, "web,3,", "*,2,").run("build", expect=1, mix_budget=3, mix_unit="documents").output
    assert "Failure in test the_mix_has_the_shares_that_were_asked" in said
    said = ask(mix, "web,999,", "*,1,").run("build", expect=1, mix_budget=99, mix_unit="documents").output
    assert "Failure in test the_mix_has_the_shares_that_were_asked" in said


def test_phases_follow_each_other_and_repeat_nothing_early(mix):
    ask(mix, "web,70,1", "books,10,1", "books,10,2", "web,10,2", "code,0,").run("build", mix_budget=250_000)
    assert totals(mix, "phase || source") == pytest.approx(
        {"1web": 175_000, "1books": 25_000, "2books": 25_000, "2web": 25_000}, abs=150
    )
    assert totals(mix, "phase", "max(position)")[1] + 1 == totals(mix, "phase", "min(position)")[2]
    assert set(totals(mix, of="max(epoch)").values()) == {0}


@pytest.mark.spark
def test_spark_plans_the_same_mix(mix):
    settings = {"mix_budget": 250_000, "mix_priority": "round(score, 1)", "splits": {"test": 0.1}}
    settings |= {"mix_temperature": 2, "split_key": "id", "keep_together": ["substr(id, 1, 6)", "id"]}
    settings |= {"mix_weight": "1 + round(score, 1)"}
    ask(mix, "web,70,1", "books,10,1", "books,10,2", "*,5,2").run("build", **settings)
    mix.write({"profiles/spark.yml": "type: spark\n"})
    assert "agree" not in mix.run("build", "--target", "spark", **settings).output
    for model in ("mix_targets", "mix_plan", "mix_report"):
        assert contents(on_target(mix, "spark"), model) == contents(mix, model)


def test_held_out_documents_stand_once_and_stay_put(mix):
    splits = {"validation": 0.1, "test": 0.05}
    mix.write({"seeds/mix_weights.csv": "source,weight\nbooks,2\n"}).run("build", splits=splits)
    before = totals(mix, "id", "list(distinct split)")
    assert {len(own) for own in before.values()} == {1}
    counts = totals(mix, "split", "count(distinct doc_id) / 3750")
    assert counts == pytest.approx(splits | {"train": 0.85}, abs=0.015)
    assert totals(mix, "split", "max(epoch)") == {"train": 1, "validation": 0, "test": 0}

    shutil.move(mix.root / "data/web.jsonl", mix.root / "data/moved.jsonl")
    mix.write({"data/a.jsonl": jsonl({"id": n, "text": prose(n)} for n in range(50))}).run(
        "build", splits=splits
    )
    assert before.items() < totals(mix, "id", "list(distinct split)").items()


def test_a_key_keeps_documents_together_and_those_without_one_are_still_split(mix):
    key = "case when source <> 'web' then source || language end"
    said = mix.run("build", splits={"test": 0.5, "tiny": 1e-9}, split_key=key).output
    counts = totals(mix, "source || language", "count(distinct split)")
    assert {(name[:3], count) for name, count in counts.items()} == {("web", 2), ("boo", 1), ("cod", 1)}
    assert "Warning in test every_split_has_documents" in said and "tiny" in said
    assert "`val-2` cannot name a split" in mix.run("build", expect=2, splits={"val-2": 0.1}).output


@pytest.mark.slow
def test_pieces_that_are_cut_after_dedup_stay_in_their_parents_split(pipeline):
    splits = {"splits": {"test": 0.3}}
    pipeline.run("build", "-s", "+mix_documents", **splits)
    before = dict(pipeline.query("select doc_id, split from mix_documents"))
    pieces = (
        "{{ config(materialized='external') }} {{ child_rows(ref('deduped'), '[text[:200], text[200:]]') }}"
    )
    pipeline.write({"models/curate/curated.sql": pieces}).run("build", "-s", "+mix_documents", **splits)
    found = pipeline.query(
        "select parent_doc_id, split from mix_documents join decontaminated using (doc_id)"
    )
    assert sorted(found) == sorted(2 * list(before.items())) and set(before.values()) == {"train", "test"}


def test_a_weight_in_sql_repeats_some_documents_and_samples_others(mix):
    mix.run("build", mix_weight="case source when 'code' then 3 when 'books' then 0 else score end")
    assert totals(mix, of="count(*)") == {"code": 450, "web": pytest.approx(1500, rel=0.05)}
    by_half = totals(mix, "score > 0.5", "count(*)", "source = 'web'")
    assert by_half == pytest.approx({True: 1125, False: 375}, rel=0.12)
    said = mix.run("build", expect=1, mix_weight="nullif(source = 'web', true)::int").output
    assert "every_weight_is_a_number" in said


def test_a_group_is_laid_out_together_in_its_order_and_in_one_split(mix):
    mix.run("build", keep_together=["id[:5]", "id"], splits={"test": 0.3})
    rows = mix.query("select id, split from mix_plan join decontaminated using (doc_id) order by position")
    runs = [(name, list(own)) for name, own in groupby(rows, lambda row: row[0][:5])]
    names = [name for name, _ in runs]
    assert len(rows) == 3750 and len(names) == len(set(names)) and names != sorted(names)
    assert all(own == sorted(own) and len({split for _, split in own}) == 1 for _, own in runs)
