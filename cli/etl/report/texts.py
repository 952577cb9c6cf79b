"""How the stages changed the texts, and how varied these are."""

import re

import regex

from etl.published.build import Record
from etl.published.masks import hidden, without_masked_values
from etl.published.text_diff import Hunk, changes, spelt
from etl.report.survey import Survey

_CANDIDATES, _EXAMPLES, _HUNKS = 60, 6, 3
_LONGEST_COMPARED = 50_000
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[[\p{L}\p{M}]--\p{Han}]+", regex.V1)
_DOCUMENTS, _WORDS, _HOSTS = 1000, 100, 10


def edits(survey: Survey) -> list[Record]:
    found = []
    for name in survey.with_text:
        if not (parents := survey.stages.parents(name)):
            continue
        earlier = " union all ".join(
            f"select doc_id, text_hash, bytes from {survey.sizes(one)}" for one in parents
        )
        (counts,) = survey.build.records(
            f"""select count(*) as changed, sum(new.bytes - old.bytes) as bytes,
                min(doc_id, {_CANDIDATES}) filter (where old.bytes < {_LONGEST_COMPARED}) as doc_ids
            from {survey.sizes(name)} as new join (select distinct * from ({earlier})) as old using (doc_id)
            where new.text_hash <> old.text_hash"""
        )
        doc_ids = counts.pop("doc_ids") or []
        if counts["changed"]:
            examples = _examples(survey, name, doc_ids) if survey.with_examples else []
            documents = survey.stages.versions[name].rows
            found.append({"model": name, "documents": documents, **counts, "examples": examples})
    return found


def _examples(survey: Survey, name: str, doc_ids: list[str]) -> list[Record]:
    """Choose examples of a stage's edits, so that each shows a change that the earlier ones do not."""
    before, after = (
        survey.texts(names, doc_ids, 2 * _LONGEST_COMPARED) for names in (survey.stages.parents(name), [name])
    )
    seen, chosen = set[tuple[str, ...]](), dict[str, list[Hunk]]()
    old, new = (
        hidden(survey.build.workspace.engines, [texts[one]["text"] for one in doc_ids])
        for texts in (before, after)
    )
    for doc_id, old_text, new_text in zip(doc_ids, old, new, strict=True):
        hunks: list[Hunk] = []
        for hunk in (spelt(without_masked_values(one)) for one in changes(old_text, new_text)):
            edit = tuple(re.sub(r"(\\?.)\1+", r"\1", text) for kind, text in hunk if kind != "same")[:2]
            if edit not in seen and len(hunks) < _HUNKS:
                seen.add(edit)
                hunks.append(hunk)
        if hunks and len(chosen) < _EXAMPLES:
            chosen[doc_id] = hunks
    labels = survey.examples([name], chosen, 0)
    return [labels[doc_id] | {"hunks": hunks} for doc_id, hunks in chosen.items()]


def diversity(survey: Survey) -> Record:
    """Measure distinct n-grams before and after on equal amounts of text, as their share falls with size."""
    sides = [survey.sources, survey.with_text[-1:]]
    samples = [_sample(survey, names) for names in sides]
    size = min(map(len, samples))
    shares = (
        [[_distinct_share(sample[:size], run) for run in (1, 2, 3)] for sample in samples] if size else []
    )
    return {
        "documents": size,
        "words": _WORDS,
        "distinct": shares,
        "hosts": [_hosts(survey, one) for one in sides],
    }


def _pooled(survey: Survey, names: list[str]) -> str:
    return f"({' union all '.join(f'from {survey.sizes(name)}' for name in names)})"


def _sample(survey: Survey, names: list[str]) -> list[list[str]]:
    sql = f"""select doc_id from {_pooled(survey, names)} where bytes >= {3 * _WORDS}
        order by hash(doc_id) limit {_DOCUMENTS}"""
    doc_ids = [row["doc_id"] for row in survey.build.records(sql)]
    texts = survey.texts(names, set(doc_ids), 20 * _WORDS)
    openings = (_WORD.findall(texts[doc_id]["text"].lower())[:_WORDS] for doc_id in doc_ids)
    return [words for words in openings if len(words) == _WORDS]


def _distinct_share(texts: list[list[str]], size: int) -> float:
    runs = [tuple(words[at : at + size]) for words in texts for at in range(len(words) - size + 1)]
    return len(set(runs)) / len(runs)


def _hosts(survey: Survey, names: list[str]) -> list[Record]:
    rows = survey.build.records(
        f"""select left(host, 300) as host, count(*) as documents, count(*) over () as hosts,
            count(*) / sum(count(*)) over () as share
        from {_pooled(survey, names)} as pooled where host is not null
        group by pooled.host order by documents desc, host limit {_HOSTS}"""
    )
    return survey.mask(rows if survey.with_examples else [row | {"host": None} for row in rows], "host")
