"""Personal data is found, hidden as the vars say, and kept out of the export."""

import json
import re
from itertools import chain

import pytest
from hypothesis import given

from kernels import apply, texts_from
from projects import documents, jsonl, prose, shared_file

# In pieces, so that no scanner takes this file for a leak.
ACCESS_KEY, TOKEN = "AKIA" + "IOSFODNN7EXAMPLE", "ghp" + "_" + "a1B2" * 9
PRIVATE_KEY = "-----BEGIN {0}-----\n{1}\n{1}\nab==\n-----END {0}-----".format("PRIVATE KEY", "Ab1+" * 16)
FOUND = {
    "email": ["a@example.org", "B@Example.ORG", "o'brien+tag@mail.example.co.uk", "zoë@example.de"],
    "phone": ["(212) 555-0142", "212-555-0142 x12", "+44 20 7946 0958", "010-1234-5678", "01 23 45 67 89"],
    "ip": ["192.0.2.44", "2001:db8::8a2e:370:7334", "fe80::1", "::ffff:192.0.2.1"],
    "card": ["4111 1111 1111 1111", "5555555555554444", "3782-822463-10005"],
    "iban": ["DE89 3704 0044 0532 0130 00", "GB82WEST12345698765432"],
    "ssn": ["536-90-4399"],
    "rrn": ["900101-1234567"],
    "secret": [ACCESS_KEY, TOKEN, PRIVATE_KEY, "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln"],
}
LOOKALIKES = [
    "loss=0.314159265358979; xs[::2]; std::map; release v3.1.4.1; ISBN 978-3-16-148410-0",
    "4111 1111 1111 1112 and DE88 3704 0044 0532 0130 00 fail their checks",
    "On 2024-01-15 12:30:45, and in 1990-2005, it cost 1,234,567.89 or 1700000000",
    "49.6.4.11. Cursors\nHosts (3.2.1.3 Addressing) at 127.0.0.1, mask 255.255.255.0",
    "4d 5a 01 00 00 89 44 24 and +14 22.8 21.3",
    "logo@2x.png, commit 3f786850e387550fdab836ed7e6dc881de23001b, token = read_token_from_file_v2",
]
KEY = {"ETL_ENV_SECRET_PII_KEY": "not-a-real-key-0123"}


@pytest.mark.parametrize("kind", FOUND)
def test_each_kind_is_found_where_it_stands(kind):
    texts = [f"Voilà: {value}, said 她." for value in FOUND[kind]]
    assert apply("find_pii", texts) == [
        [{"kind": kind, "start": 8, "length": len(one)}] for one in FOUND[kind]
    ]
    assert set(apply("mask_pii", texts)) == {f"Voilà: <{kind.upper()}>, said 她."}


def test_neighbours_and_escapes_hide_nothing():
    cases = {
        "Call 1-800-555-0142 7 days a week": "Call <PHONE> 7 days a week",
        "NY 10001 212-555-0142/212-555-0143": "NY 10001 <PHONE>/<PHONE>",
        "+44 20 7946 0958 24 hours": "<PHONE> 24 hours",
        "ann,25,4111111111111111,7,123-45-6789,1990": "ann,25,<CARD>,7,<SSN>,1990",
        json.dumps(["josé@example.org", "“a@example.org"]): '["<EMAIL>", "\\u201c<EMAIL>"]',
    }
    assert apply("mask_pii", list(cases)) == list(cases.values())


def test_a_mask_may_look_like_an_address():
    masks = [("email", "<user@example.com>")]
    assert apply("mask_pii", ["a@example.org <user@example.com>"], "all", False, masks) == [
        "<user@example.com> <user@example.com>"
    ]


def test_lookalikes_stay():
    assert apply("mask_pii", LOOKALIKES) == LOOKALIKES


@given(texts_from([*chain(*FOUND.values()), " ", " ", "\n", "\\n", '"', "tel ", "card ", "5550142", "-"], 8))
def test_masking_leaves_nothing_and_json_stays_json(texts):
    masked = apply("mask_pii", texts)
    assert apply("find_pii", masked) == [[]] * len(texts)
    for written in apply("mask_pii", [json.dumps({"a": text, "b": 4111111111111111}) for text in texts]):
        assert json.loads(written)["b"] == "<CARD>"


def test_recall_on_labelled_sentences():
    records = json.loads(shared_file("labelled/pii-synthetic.json").read_text())
    wanted = {
        "EMAIL_ADDRESS": 0.98,
        "CREDIT_CARD": 0.98,
        "IBAN_CODE": 0.98,
        "US_SSN": 0.98,
        "IP_ADDRESS": 0.98,
    }
    wanted["PHONE_NUMBER"] = 0.85
    hidden = {kind: [] for kind in wanted}
    for record, masked in zip(records, apply("mask_pii", [one["full_text"] for one in records]), strict=True):
        for span in record["spans"]:
            hidden.get(span["entity_type"], []).append(span["entity_value"] not in masked)
    assert [kind for kind, found in hidden.items() if sum(found) / len(found) < wanted[kind]] == []


def test_nothing_reaches_the_export_from_texts_turns_or_tool_calls(unfiltered):
    call = {"function": {"name": "by_ssn", "arguments": '{"n": 536904399, "to": "a@example.org"}'}}
    turns = [
        {
            "role": "user",
            "content": "Ring me on (212) 555-0142",
            "name": "b@example.org",
            "via": "c@example.org",
        },
        {"role": "assistant", "content": "", "tool_calls": [call]},
    ]
    records = [{"id": "chat", "messages": turns}, {"id": "page", "text": f"{prose(1)} {TOKEN}", "n": 1}]
    unfiltered.write({"data/a.jsonl": jsonl(records)}).run("build", corpus="data")
    rows = {row["id"]: row for row in unfiltered.exported("mixed")}
    assert not re.search(
        f"536904399|example.org|0142|{TOKEN}", str([(r["text"], r["messages"]) for r in rows.values()])
    )
    arguments = rows["chat"]["messages"][1]["tool_calls"][0]["function"]["arguments"]
    assert json.loads(arguments) == {"n": "<SSN>", "to": "<EMAIL>"}
    assert [json.loads(meta) for meta in unfiltered.column("select meta from cleaned")] == [
        {"pii_counts": {"email": 1, "phone": 1, "ssn": 1}},
        {"n": 1, "pii_counts": {"secret": 1}},
    ]

    unfiltered.edit("models/clean/cleaned.sql", "redact_turns()", """each_turn(redact_pii('turn.content'))""")
    assert "no_personal_data" in unfiltered.run("build", corpus="data", expect=1).output
    assert {row["id"]: row for row in unfiltered.exported("mixed")} == rows


def test_the_other_actions(pipeline):
    texts = [f"{prose(1)} a@example.org 192.0.2.44", f"{prose(2)} A@Example.org b@example.org", prose(3)]
    pipeline.write({"data/a.jsonl": documents(*texts)})

    def endings(**options):
        pipeline.run("build", "-s", "+filtered", corpus="data", **options)
        return [
            text.split()[-2:] for text in pipeline.column("select text from filtered where pii_count > 0")
        ]

    assert endings(pii_action="count") == [text.split()[-2:] for text in texts[:2]]
    assert endings(pii_kinds=["ip"]) == [["a@example.org", "<IP>"]]
    assert endings(pii_action="drop") == []
    assert pipeline.column("select id from filtered") == ["2"]
    assert endings(pii_action="drop", max_pii_count=2) == [["<EMAIL>", "<IP>"], ["<EMAIL>", "<EMAIL>"]]

    (first, _), (same, other) = endings(pii_action="pseudonym", env=KEY)
    assert first == same != other
    assert re.fullmatch("<EMAIL_[0-9a-f]{12}>", first)
    stored = b"".join(path.read_bytes() for path in pipeline.target.rglob("*") if path.is_file())
    assert KEY["ETL_ENV_SECRET_PII_KEY"].encode() not in stored
    assert endings(pii_action="pseudonym", env=dict.fromkeys(KEY, "another-key-456789"))[0][0] != first
    failed = pipeline.run("build", "-s", "+cleaned", expect=1, corpus="data", pii_action="pseudonym")
    assert "set ETL_ENV_SECRET_PII_KEY" in failed.output


def test_other_fields_are_masked_on_request(pipeline):
    pipeline.write({"data/a.jsonl": jsonl([{"text": "hello", "author": "a@example.org"}])})
    pipeline.run("build", "-s", "cleaned", corpus="data", pii_in_meta=True)
    assert pipeline.column("select meta from cleaned") == ['{"author":"<EMAIL>"}']
