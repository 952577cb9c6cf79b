"""`etl evaluate`: a proxy model on equal budgets of two builds."""

import json
import shlex
import shutil
import statistics
import sys
from random import Random

import duckdb
import pytest

from projects import SOURCE, Project, jsonl, need_torch, prose, words

TRUSTED = [prose(1000 + seed) for seed in range(6)]
# Keeps what it was given, and scores the share of letters.
SPY = """
    import json, os, shutil, sys
    texts = [json.loads(line)["text"] for line in open(os.environ["ETL_TRAIN_FILE"])]
    with open(sys.argv[1], "a") as seen:
        held_out = open(os.environ["ETL_HELD_OUT_FILE"]).read().splitlines()
        print(json.dumps([os.environ["ETL_SEED"], texts, len(held_out), sys.argv[2:]]), file=seen)
    print("step 1")
    print("accuracy:", sum(map(str.isalpha, "".join(texts))) / len("".join(texts)))
"""


def records(source, texts):
    return jsonl({"source": source, "text": text} for text in texts)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """`kept` is prose now, and was junk as well before."""
    made = Project(tmp_path_factory.mktemp("evaluate")).write(
        SOURCE
        | {
            "project.yml": "{name: demo, vars: {unwanted: junk, held_out: trusted.jsonl}}",
            "models/kept.sql": "from {{ ref('docs') }} where source <> '{{ var('unwanted') }}'",
            "models/sizes.sql": "select length(text) as size from {{ ref('docs') }}",
            "data/prose.jsonl": records("prose", map(prose, range(60))),
            "data/junk.jsonl": records("junk", (" ".join(words(seed, 150)) for seed in range(60))),
            "trusted.jsonl": records("trusted", [*TRUSTED, "Too short."]),
            "spy.py": SPY,
        }
    )
    made.run("build", unwanted="nothing")
    made.run("build")
    return made


@pytest.fixture
def demo(built, tmp_path):
    return Project(shutil.copytree(built.root, tmp_path / "demo"))


def spied(project, *arguments, extra=""):
    """The output, and each training's seed, texts, number of held-out texts and arguments."""
    command = f"{shlex.quote(sys.executable)} -S spy.py seen.jsonl {extra}"
    done = project.run("evaluate", *arguments, "--command", command)
    return done.stdout, list(map(json.loads, (project.root / "seen.jsonl").read_text().splitlines()))


def test_better_data_has_a_lower_loss_and_results_accumulate(demo):
    before, after = json.loads(demo.run("evaluate", "kept", "--output", "json").stdout)["sides"]
    assert (before["name"], after["name"], after["verdict"]) == ("kept@previous", "kept", "better")
    assert 0 < after["score"] < before["score"] < 8
    assert before["budget"] == after["budget"]
    changes = [new - old for old, new in zip(before["scores"], after["scores"], strict=True)]
    assert after["margin"] == pytest.approx(2.776 * statistics.stdev(changes) / 5**0.5, rel=1e-3)
    assert after["spread"] == pytest.approx(statistics.stdev(after["scores"]))

    # `docs` holds the same rows as `kept` did.
    said = demo.run("evaluate", "kept", "docs", "kept@previous", "--budget", after["budget"]).stdout
    assert "docs is worse than kept." in said
    assert "sample" not in said
    rows = duckdb.sql(f"select name, score from '{demo.target / 'leaderboard.jsonl'}'").fetchall()
    old, new = before["score"], after["score"]
    assert rows == [
        ("kept@previous", old),
        ("kept", new),
        ("kept", new),
        ("docs", old),
        ("kept@previous", old),
    ]

    demo.run("clean", "--all")
    ranking = demo.run("evaluate", "--leaderboard").stdout.splitlines()[3:]
    assert [line.split()[1] for line in ranking] == ["kept", "kept@previous", "docs"]


def test_text_of_eight_random_characters_costs_three_bits_each(project):
    def noise(seed, size):
        return records("noise", ["".join(Random(seed).choices("abcdefg ", k=size))])

    project.write(SOURCE | {"data/a.jsonl": noise(1, 2000), "trusted.jsonl": noise(2, 2000)}).run("build")
    flags = "--held-out", "trusted.jsonl", "--seeds", 1, "--budget", 2000, "--output", "json"
    assert 3 < json.loads(project.run("evaluate", "docs", "docs", *flags).stdout)["sides"][0]["score"] < 3.6


def test_copies_of_held_out_text_are_removed_from_both_sides(project):
    held_out = [words(seed, 100) for seed in range(5)]
    chinese = "".join(map(chr, Random(1).choices(range(0x4E00, 0x9FA5), k=60)))
    leaks = [
        " ".join(held_out[0]),
        ",\n".join(held_out[1]).upper(),
        " ".join([*words(20, 300), *held_out[2][40:53], *words(21, 300)]),
        " ".join(
            [*words(22, 300), *("edit" if at % 8 == 0 else word for at, word in enumerate(held_out[3]))]
        ),
        "前言" + chinese[10:40],
    ]
    clean = [" ".join([*words(23, 50), *held_out[4][:12]]), *(" ".join(words(n, 50)) for n in range(30, 35))]
    own_split = " ".join(words(40, 50))
    project.write(
        SOURCE
        | {
            "models/plain.sql": """
                select text, if(source = 'own', 'test', 'train') as split from {{ ref('docs') }}
                union all select null, 'train'""",
            "models/mine.sql": "from {{ ref('docs') }} where source <> 'own'",
            "data/a.jsonl": records("web", [*leaks, *clean, clean[1]]) + records("own", [own_split]),
            "trusted.csv": "body\n" + "\n".join([*map(" ".join, held_out), chinese]),
            "spy.py": SPY,
        }
    ).run("build")
    everything = sorted([*clean, clean[1]])
    flags = ["--held-out", "select body as text from read_csv('trusted.csv')", "--seeds", 1, "--budget"]
    said, seen = spied(project, "mine", "plain", *flags, size := len("".join(everything)))
    assert [(sorted(texts), count) for _, texts, count, _ in seen] == [(everything, 6)] * 2
    assert "One seed cannot tell" in said

    refusal = project.run("evaluate", "mine", "plain", *flags, size + 1, expect=2).output
    assert f"only {size:,} bytes" in refusal
    assert f"{len(''.join(leaks).encode()):,} overlap the held-out text" in refusal


def test_a_command_gets_equal_budgets_and_no_shell(demo):
    demo.run("build", "--sample", 40, "--target-path", "other", unwanted="prose")
    flags = "--budget", "5kB", "--seeds", 3, "--higher-is-better"
    said, seen = spied(demo, "kept@other/sample", "kept@dev", *flags, extra="'a b' $(touch made) ; >made")
    assert "kept@dev is better than kept@other/sample." in said
    assert "Duplicates are understated" in said
    assert [seed for seed, *_ in seen] == list("123123")
    assert {len("".join(texts).encode()) for _, texts, _, _ in seen} == {5000}
    assert len({tuple(texts) for _, texts, _, _ in seen}) == 6
    assert seen[0][3] == ["a b", "$(touch", "made)", ";", ">made"]
    assert not (demo.root / "made").exists()
    best, worst = demo.run("evaluate", "--leaderboard").stdout.splitlines()[3:5]
    assert "kept@dev" in best
    assert "(sample)" in worst and '{"unwanted": "prose"}' in worst


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["docs"], 2, "docs has no previous version"),
        (["kept@previos", "kept"], 2, "did you mean `previous`?"),
        (["sizes", "kept"], 2, "sizes has no column `text`"),
        (["kept", "--held-out", "doc"], 2, "did you mean `docs`?"),
        (["kept", "--held-out", "select 'a few words' as text"], 2, "no text of 13 words"),
        (["kept", "--vars", "held_out: null"], 2, "no held-out text"),
        (["kept", "--command", "no-such-program"], 2, "names no program"),
        (["kept", "--command", "false"], 1, "exited with 1"),
        (["kept", "--command", "echo loss nan"], 1, "gave no score: its last line is 'loss nan'"),
    ],
)
def test_mistakes_are_explained_and_record_nothing(built, arguments, code, message):
    assert message in built.run("evaluate", *arguments, expect=code).output
    assert not (built.target / "leaderboard.jsonl").exists()


def test_the_transformer_prefers_prose_to_junk(demo):
    need_torch()
    flags = "--proxy", "transformer", "--seeds", 1, "--budget", "40kB", "--output", "json"
    before, after = json.loads(demo.run("evaluate", "kept", *flags).stdout)["sides"]
    assert after["score"] < before["score"] < 7
