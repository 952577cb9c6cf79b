"""Passages that repeat across the corpus are cut."""

import pytest

from projects import jsonl, words

QUOTE = " ".join(words("quote", 50))
SENTENCES = "It rained all day. Nobody came out. The shops closed early."


def own(seed, count=60):
    return " ".join(words(seed, count))


def deduped(project, texts, **variables):
    records = [
        {"id": id, "source": "code" if "code" in id else "web", "text": text} for id, text in texts.items()
    ]
    project.write({"data/a.jsonl": jsonl(records)})
    project.run("build", "-s", "dedup", corpus="data", survivor_order="id", **variables)
    return dict(project.query("select id, text from deduped"))


def test_boilerplate_goes_from_every_page_and_spares_code_and_refrains(unfiltered):
    texts = {str(at): f"Home | About us\n{own(at)}\n\nHOME, about us!\nThe end" for at in range(3)}
    texts["twice"], texts["too"] = f"Table of contents\n{own(3)}", f"Table of contents\n{own(4)}"
    texts["song"] = f"La la la\n{own(5)}\nLa la la\nLa la la"
    texts["code"] = f"Home about us\n{own(6)}"
    texts["nothing else"] = "Home about us\nand little more"
    found = deduped(unfiltered, texts, repeated_passages={"line": 3}, keep_one_passage=False)
    del texts["nothing else"]
    assert found == texts | {str(at): f"{own(at)}\n\nThe end" for at in range(3)}
    assert unfiltered.column("select word_count from deduped where id = '0'") == [62]
    assert unfiltered.query("select distinct passage, documents, kept_doc_id from passage_cuts") == [
        ("line", 4, None)
    ]


@pytest.mark.slow
def test_the_first_document_keeps_a_span_or_a_run_of_sentences(unfiltered):
    texts = {
        "a": f"{own(0)} {QUOTE} {own(1)}. {SENTENCES}",
        "b": f'{own(2)}: "{QUOTE.upper()}." {own(3)}',
        "c": f"{own(4)} {QUOTE.rpartition(' ')[0]} {own(5)}",
        "d": f"{own(6)}. {SENTENCES} {own(7)}.",
        "e": f"{own(8)}. {SENTENCES.rpartition('The')[0]}{own(9)}.",
    }
    assert deduped(unfiltered, texts, repeated_passages={"span": 2, "sentences": 2}) == texts | {
        "b": f"{own(2)}: {own(3)}",
        "d": f"{own(6)}. {own(7)}.",
    }
    explained = """
        select passage, kept.id, substr(cut.text, start, length)
        from passage_cuts join filtered cut using (doc_id) join filtered kept on kept.doc_id = kept_doc_id
    """
    assert sorted(unfiltered.query(explained)) == [
        ("sentences", "a", SENTENCES),
        ("span", "a", QUOTE.upper()),
    ]

    unfiltered.write({"held.jsonl": jsonl([{"text": f"{own(10)} {QUOTE}"}])})
    found = deduped(unfiltered, texts, repeated_passages={"span": 2}, reference="held.jsonl")
    assert found["a"] == f"{own(0)} {own(1)}. {SENTENCES}"
