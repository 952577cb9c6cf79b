"""Write the corpus. Each record's `planted` field says what it is."""

import json
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path
from random import Random
from typing import Any

from etl.errors import ProjectError
from etl.fake import texts
from etl.fake.phrases import SLOTS

Record = dict[str, Any]

_SHARES = {
    "clean": 48,
    "other_language": 16,
    "code": 6,
    "exact_copy": 5,
    "near_copy": 5,
    "boilerplate": 4,
    "spam": 4,
    "too_short": 3,
    "personal_data": 4,
    "broken_encoding": 3,
    "benchmark_leak": 2,
}
_BENCHMARK_ITEMS = 40
_OTHER_LANGUAGES = [language for language in SLOTS if language != "en"]


def write_corpus(folder: Path, documents: int, shards: int, seed: int) -> Counter[str]:
    for name in ("corpus", "benchmarks"):
        if any((folder / name).glob("*")):
            fix = "remove it, or choose another"
            raise ProjectError("this folder already holds files", file=folder / name, fix=fix)
    random = Random(seed)
    items = [texts.benchmark_item(random) for _ in range(_BENCHMARK_ITEMS)]
    benchmark = [{"id": f"sum-{at}", "question": item[0], "answer": item[1]} for at, item in enumerate(items)]
    _write(folder / "benchmarks" / "sums.jsonl", benchmark)

    planted: Counter[str] = Counter()

    def records() -> Iterator[Record]:
        for record in _records(random, [question for question, _ in items], seed):
            planted[record["planted"]] += 1
            yield record

    stream, shards = records(), min(shards, documents)
    for shard in range(shards):
        size = documents * (shard + 1) // shards - documents * shard // shards
        _write(folder / "corpus" / f"shard-{shard:03}.jsonl", islice(stream, size))
    return planted


def _write(path: Path, records: Iterable[Record]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _records(random: Random, questions: list[str], seed: int) -> Iterator[Record]:
    originals: deque[Record] = deque(maxlen=1000)
    for number in count():
        (label,) = random.choices(list(_SHARES), list(_SHARES.values())) if originals else ["clean"]
        source = "code" if label == "code" else random.choice(("web", "web", "news"))
        record = {"id": f"{seed}-{number}", "source": source, "url": f"https://{source}.example/{number}"}
        record |= {"planted": label, **_content(random, label, originals, questions)}
        if label in ("clean", "other_language"):
            originals.append(record)
        yield record


def _content(random: Random, label: str, originals: deque[Record], questions: list[str]) -> Record:
    def prose(language: str = "en") -> str:
        return texts.prose(random, language, random.randint(12, 24))

    match label:
        case "other_language":
            language = random.choice(_OTHER_LANGUAGES)
            return {"written_in": language, "text": prose(language)}
        case "code" | "boilerplate" | "spam":
            return {"text": getattr(texts, label)(random)}
        case "exact_copy" | "near_copy":
            original = random.choice(originals)
            addition = f"\n\n({random.randint(1, 10**6)} views)" if label == "near_copy" else ""
            return {"copy_of": original["id"], "text": original["text"] + addition}
        case "too_short":
            return {"text": texts.prose(random, "en", random.randint(1, 3))}
        case "personal_data":
            return {"text": f"{prose()}\n\n{texts.contact_line(random)}"}
        case "broken_encoding":
            return {"text": prose(random.choice(("de", "fr", "es"))).encode().decode("cp1252", "replace")}
        case "benchmark_leak":
            item = random.randrange(len(questions))
            leaked = questions[item].upper().replace(",", " -") if random.random() < 0.5 else questions[item]
            return {"leaks": f"sum-{item}", "text": f"{prose()}\n\n{leaked}"}
    return {"text": prose()}
