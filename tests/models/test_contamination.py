"""Benchmark items are found in documents, and nothing else is."""

import json
import shutil
from random import Random

import pyarrow as pa
import pytest

from benchmarks import labelled
from benchmarks.contamination import EDITS, inside, lettered, planted, with_words_changed
from projects import EMBEDDER, documents, jsonl, need_embedder, prose, shared_file, words
from udf_calls import apply, udf


def own(seed, count):
    return " ".join(words(seed, count))


@pytest.fixture
def only_cleaned(pipeline):
    """The starter with its documents going from cleaning straight to decontamination, which is quicker."""
    return pipeline.write({"models/curate/curated.sql": "from {{ ref('cleaned') }}"})


def leaks(project, records, items, **variables):
    project.write({"data/a.jsonl": records, "held/quiz.jsonl": jsonl(items)})
    project.run("build", "-s", "decontaminated", corpus="data", benchmarks="held", **variables)
    return dict(project.query("select id, item from contamination"))


def test_short_items_must_match_whole_and_counting_is_no_leak(only_cleaned):
    numbers, chinese = " ".join(map(str, range(30))), "小明有五个苹果又在市场买了三个现在共有几个"
    items = [
        {"id": "long", "question": own(1, 25)},
        {"id": "brief", "turns": [own(2, 9)]},
        {"id": "brief question", "question": own(3, 8), "answer": own(4, 7)},
        {"id": "numbers", "q": f"list: {numbers}"},
        {"id": "tiny", "q": own(5, 7)},
        {"id": "chinese", "q": chinese},
    ]
    texts = [own(1, 13), own(2, 9), own(3, 8), f"问：{chinese[:5]}，{chinese[5:]}？"]
    texts += [own(1, 12), own(1, 13) + "s", own(2, 8), own(4, 7), numbers, own(5, 7)]
    records = documents(*(f"{prose(at)} {text} {prose(at + 20)}" for at, text in enumerate(texts)))
    assert leaks(only_cleaned, records, items) == {
        "0": "long",
        "1": "brief",
        "2": "brief question",
        "3": "chinese",
    }
    assert only_cleaned.column("select items_too_short from benchmark_ngrams") == [2]

    only_cleaned.write({"held/b.jsonl": ""})
    failed = only_cleaned.run("build", "-s", "decontaminated", expect=1, corpus="data", benchmarks="held")
    assert "b.jsonl: the file holds no records" in failed.output


def test_stock_phrases_and_templates_are_no_leak_but_a_popular_question_is(only_cleaned):
    phrase, template = own("phrase", 20), own("template", 15)
    items = [{"id": "quoting", "question": f"{phrase} {own(1, 30)}"}]
    items += [{"id": "popular", "question": own(2, 20), "answer": own(3, 90)}]
    items += [{"id": f"templated {at}", "question": f"{template} {own(at + 10, 20)}"} for at in range(11)]
    texts = [*[phrase] * 11, *[own(2, 20)] * 11, template, f"{phrase} {own(1, 2)}"]
    records = documents(*(f"{own(f'page {at}', 50)} {text}" for at, text in enumerate(texts)))
    popular = dict.fromkeys(map(str, range(11, 22)), "popular")
    assert leaks(only_cleaned, records, items) == popular | {"23": "quoting"}
    assert len(leaks(only_cleaned, records, items, max_ngram_documents=12)) == 23


@pytest.mark.slow
def test_only_the_named_fields_count_and_a_leak_is_dropped_cut_or_flagged(unfiltered):
    items = [
        {"task_id": f"t{at}", "ask": {"text": own(at, 20 + at)}, "context": own(9, 30)} for at in range(2)
    ]
    items[0]["source"] = items[0].pop("ask")["text"]
    texts = [f"{own(3, 50)}\n{own(0, 20)}?\n{own(4, 9)} {own(1, 21)}", f"{own(5, 50)} {own(9, 30)}"]
    chat = {"id": "chat", "messages": [{"role": "user", "content": own(0, 20)}]}
    records, fields = (
        documents(*texts) + jsonl([chat, {"id": "stub", "text": f"Problem 7. {own(1, 21)}"}]),
        {"benchmark_fields": ["ask.text", "source"]},
    )

    assert leaks(unfiltered, records, items, **fields) == {"0": "t1", "chat": "t0", "stub": "t1"}
    assert unfiltered.query("select items, share from contamination where id = '0'") == [(2, 1)]
    assert unfiltered.column("select id from decontaminated") == ["1"]
    leaks(unfiltered, records, items, on_contamination="cut", **fields)
    assert unfiltered.column("select text from decontaminated") == [f"{own(3, 50)}\n{own(4, 9)}", texts[1]]
    unfiltered.run("build", corpus="data", benchmarks="held", on_contamination="flag", **fields)
    flags = {row["id"]: row["is_contaminated"] for row in unfiltered.exported("mixed")}
    assert flags == {"0": True, "1": False, "chat": True, "stub": True}

    failed = unfiltered.run("build", expect=1, corpus="data", benchmarks="held", benchmark_fields=["a", "b"])
    assert "no record has text in `a or b`. The fields found are: ask.text, context, task_id" in failed.output


@pytest.mark.slow
def test_every_build_says_when_no_benchmark_is_set(unfiltered):
    assert "does nothing" not in unfiltered.run("build", "-s", "decontaminate").output
    unfiltered.write({"data/a.jsonl": documents(prose(1))})
    for _ in range(2):
        said = unfiltered.run("build", "-s", "decontaminate", corpus="data").output
        assert said.count("Decontamination does nothing") == 1


@pytest.mark.parametrize(
    ("item", "text", "is_found"),
    [
        (f"{own(0, 6)} Vie\u0302\u0323t {own(1, 6)}", f"{own(0, 6)} Việt {own(1, 6)}", True),
        (f"{own(0, 5)} λόγος Straße ılık {own(1, 5)}", f"{own(0, 5)} ΛΌΓΟΣ STRASSE ILIK {own(1, 5)}", True),
        (f"{own(0, 6)} don't 80,000 {own(1, 4)}", f"{own(0, 6)} dont 80000 {own(1, 4)}", True),
        # Fifteen characters are one name.
        (
            "根据中华人民共和国民事诉讼法的规定，下列哪些案件应当由中级法院管辖",
            "中华人民共和国民事诉讼法的规定很多",
            False,
        ),
    ],
)
def test_a_match_is_as_long_in_any_script_and_survives_any_case(tmp_path, item, text, is_found):
    udf("index_ngrams")(pa.table({"item": ["a"], "text": [item]}), tmp_path)
    assert [bool(found) for found in apply("benchmark_matches", [item, text], tmp_path)] == [True, is_found]


def test_the_overlap_of_a_text_is_its_first_item_and_a_count(tmp_path):
    udf("index_ngrams")(pa.table({"item": ["a", "b"], "text": [own(0, 14), own(1, 15)]}), tmp_path)
    assert apply("benchmark_overlap", [f"{own(1, 15)} {own(0, 14)}", "none"], tmp_path) == [
        {"item": "b", "shared_ngrams": 5},
        {"item": None, "shared_ngrams": 0},
    ]


@pytest.mark.slow
def test_gsm8k_and_humaneval_are_found_in_real_pages_under_any_disguise(unfiltered):
    (test_sets := unfiltered.root / "sets").mkdir()
    for name in ("gsm8k-test.jsonl", "humaneval.jsonl.gz"):
        shutil.copy(shared_file(f"eval/{name}"), test_sets)
    shutil.copy(shared_file("web/wcxb.jsonl.gz"), unfiltered.root)
    unfiltered.write({"models/curate/curated.sql": "from {{ ref('documents') }}"})
    unfiltered.run("build", "-s", "contamination", corpus="wcxb.jsonl.gz", benchmarks=test_sets)
    assert unfiltered.query("from contamination") == []

    records = list(planted(unfiltered.column("select text[:1000] from curated order by doc_id"), test_sets))
    unfiltered.write({"planted.jsonl": "".join(json.dumps(record) + "\n" for record in records)})
    unfiltered.run("build", "-s", "contamination", corpus="planted.jsonl", benchmarks=test_sets)
    assert unfiltered.column("select count(*) from contamination where id = item")[0] >= 0.99 * len(records)


@pytest.mark.slow
def test_choices_with_letters_and_changed_words_are_found_and_cut(unfiltered):
    gas = {"question": "Which gas do plants take in?", "subject": "biology", "answer": 0}
    gas["choices"] = ["Carbon dioxide from air", "Helium from the soil", "Neon from rain water", "Old argon"]
    items = [{"id": "gas"} | gas, {"id": "long", "question": own(1, 40)}]
    numbered = " ".join([gas["question"], *(f"({n}) {one}" for n, one in enumerate(gas["choices"][::-1]))])
    stuffed = " ".join(f"{word} um" if at % 5 == 4 else word for at, word in enumerate(words(1, 40)))
    texts = [lettered(gas), numbered, with_words_changed(own(1, 40), 6), stuffed]
    scattered = " ".join(f"{' '.join(words(1, 40)[at : at + 8])} {own(at + 9, 60)}" for at in range(0, 40, 8))
    texts += [f"{gas['question']} Carbon dioxide.", with_words_changed(own(1, 24), 6), scattered]
    records = documents(*(f"{own(f'a{at}', 50)}\n{text}\n{own('end', 5)}" for at, text in enumerate(texts)))
    assert leaks(unfiltered, records, items) == {"0": "gas", "1": "gas", "2": "long", "3": "long"}
    assert leaks(unfiltered, records, items, contamination_overlap=None) == {}

    leaks(unfiltered, records, items, on_contamination="cut")
    left = unfiltered.column("select text from decontaminated where id in ('0', '2', '3') order by id")
    assert [[word for word in text.split() if word != "um"] for text in left] == [
        words(f"a{at}", 50) + words("end", 5) for at in (0, 2, 3)
    ]


@pytest.mark.slow
def test_a_common_formula_and_a_quotation_are_no_leak_but_a_question_of_formulas_is(only_cleaned):
    formula = r"$\sin(a+b) = \sin a \cos b + \cos a \sin b$"
    roots = r"$x = \frac{-b \pm \sqrt{b^2 - 4ac}}{2a}$ for $ax^2 + bx + c = 0$"
    task = r"Simplify $\frac{x^2 + 3y}{z - 7} + \sqrt{w + 11 k} \cdot (p + q)^5$"
    items = [
        {"id": "sine", "problem": own(1, 10), "solution": f"We use {formula} and use 45 and 30."},
        {"id": "roots", "problem": own(2, 10), "solution": f"{own(3, 5)} {roots} {own(4, 5)}"},
        {"id": "task", "problem": task},
        {"id": "speech", "problem": f'{own(5, 15)} "{own(6, 16)}" {own(7, 15)}'},
    ]
    texts = [f"Recall that {formula} and use it.", roots, own(6, 16), task, f"{own(5, 15)} {own(6, 16)}"]
    records = documents(*(f"{prose(at)} {text}" for at, text in enumerate(texts)))
    assert leaks(only_cleaned, records, items) == {"3": "task", "4": "speech"}


def test_a_short_program_of_common_words_is_not_found_in_another(tmp_path):
    item = "if n < 2: return False\nfor k in range(2, n - 1):\n if n % k == 0: return False\nreturn True"
    other = item.replace("range(2, n - 1)", "range(3, root(n) + 1)")
    udf("index_ngrams")(pa.table({"item": ["a"], "text": [item]}), tmp_path, min_overlap=0.7)
    assert [bool(found) for found in apply("benchmark_matches", [item, other], tmp_path)] == [True, False]


@pytest.mark.slow
def test_mmlu_is_found_after_editing_and_real_pages_are_spared(unfiltered):
    items, random = labelled.records(shared_file("eval/mmlu-test.jsonl.gz")), Random(1)
    pages = [one["text"] for one in labelled.records(shared_file("web/wcxb.jsonl.gz"))]
    records = [{"source": "untouched", "text": page} for page in pages] + [
        {"source": how, "text": inside(random.choice(pages)[:500], edit(item), random)}
        for how, edit in EDITS.items()
        for item in random.sample(items, 1000)
    ]
    unfiltered.write({"models/curate/curated.sql": "from {{ ref('documents') }}"})
    leaks(unfiltered, jsonl(records), items)
    found = dict(
        unfiltered.query("select source, count(*) from contamination join curated using (doc_id) group by 1")
    )
    assert found["lettered choices"] >= 990 and found["every eighth word changed"] >= 950
    assert "untouched" not in found


@pytest.mark.slow
def test_an_embedding_model_finds_an_item_in_other_words(only_cleaned):
    need_embedder()
    item = "A baker makes 24 rolls every morning and sells 17 of them before noon. How many are left then?"
    texts = [
        "Each morning a baker bakes 24 rolls, and 17 are sold by midday. What number of them remains?",
        "A cyclist rides 24 miles on Monday and 17 miles on Tuesday. How far does she ride in all?",
    ]
    records = documents(
        *(f"{prose(at, sentences=7)} {text} {prose(9, sentences=4)}" for at, text in enumerate(texts))
    )
    assert leaks(only_cleaned, records, [{"id": "rolls", "question": item}]) == {}
    found = leaks(only_cleaned, records, [{"id": "rolls", "question": item}], contamination_model=EMBEDDER)
    assert found == {"0": "rolls"}
    assert only_cleaned.column("select matched_text from contamination") == texts[:1]
