"""How much of the labelled personal data masking finds.

People at Scrapinghub labelled webstruct's pages, and presidio-research's generator its sentences.
"""

import argparse
import gzip
import json
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import pyarrow as pa

from udfs.privacy.redaction import find_pii

_IN_PAGES = {"TEL": "phone", "FAX": "fax", "EMAIL": "email"}
_IN_SENTENCES = {
    "EMAIL_ADDRESS": "email",
    "PHONE_NUMBER": "phone",
    "CREDIT_CARD": "card",
    "IBAN_CODE": "iban",
    "US_SSN": "ssn",
    "IP_ADDRESS": "ip",
}


class Labelled(NamedTuple):
    set: str
    text: str
    # The kind, start and end of each label.
    spans: list[tuple[str, int, int]]


def labelled_texts(folder: Path) -> Iterator[Labelled]:
    with gzip.open(folder / "webstruct-contacts.jsonl.gz") as lines:
        for page in map(json.loads, lines):
            # A site repeats its numbers on each page, so its pages stay together.
            site = (urlsplit(page["url"] or "").hostname or page["id"]).removeprefix("www.")
            half = "held out" if zlib.crc32(site.encode()) % 2 else "tuning"
            spans = [(_IN_PAGES.get(one["type"]), one["start"], one["end"]) for one in page["spans"]]
            yield Labelled(f"webstruct, {half}", page["text"], [(kind, a, b) for kind, a, b in spans if kind])
    for sentence in json.loads((folder / "pii-synthetic.json").read_text()):
        spans = [
            (_IN_SENTENCES.get(one["entity_type"]), one["start_position"], one["end_position"])
            for one in sentence["spans"]
        ]
        yield Labelled("presidio", sentence["full_text"], [(kind, a, b) for kind, a, b in spans if kind])


def judged(texts: list[Labelled], kinds: str = "personal") -> Iterator[tuple[Labelled, str, int, int, bool]]:
    """Each label, and whether it is hidden: hits cover more than half of its letters and digits."""
    for one, hits in zip(
        texts, find_pii(pa.array([one.text for one in texts]), kinds).to_pylist(), strict=True
    ):
        covered = {at for hit in hits for at in range(hit["start"] - 1, hit["start"] - 1 + hit["length"])}
        for kind, start, end in one.spans:
            places = [at for at in range(start, end) if one.text[at].isalnum()]
            yield one, kind, start, end, 2 * len(covered.intersection(places)) > len(places)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds webstruct-contacts.jsonl.gz and pii-synthetic.json")
    parser.add_argument("--kinds", default="personal", help="as for find_pii")
    options = parser.parse_args()
    labels, hidden = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for one, kind, _, _, is_hidden in judged(list(labelled_texts(options.folder)), options.kinds):
        labels[one.set, kind] += 1
        hidden[one.set, kind] += is_hidden
    for key, count in sorted(labels.items()):
        print(f"{key[0]:22}{key[1]:7}{hidden[key]:4} of {count:4}  {hidden[key] / count:.1%}")


if __name__ == "__main__":
    main()
