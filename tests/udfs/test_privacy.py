"""Personal data is found, hidden as the vars say, and kept out of the export."""

import gzip
import ipaddress
import json
import re
from itertools import chain
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from projects import documents, jsonl, prose, shared_file
from udf_calls import apply, texts_from

# In pieces, so that no scanner takes this file for a leak.
ACCESS_KEY, TOKEN = "AKIA" + "IOSFODNN7EXAMPLE", "ghp" + "_" + "a1B2" * 9
PRIVATE_KEY = "-----BEGIN {0}-----\n{1}\n{1}\nab==\n-----END {0}-----".format("PRIVATE KEY", "Ab1+" * 16)
FOUND = {
    "email": ["a@mailroom.zz", "B@Mailroom.ZZ", "o'brien+tag@mail.mailroom.co.zz", "zoë@mailroom.zz"],
    "phone": ["(212) 555-0142", "212-555-0142 x12", "+44 20 7946 0958", "010-1234-5678", "01 23 45 67 89"],
    # Those that example.com had.
    "ip": ["93.184.216.34", "2606:2800:220:1::25c8:1946", "2606:2800::1", "::ffff:93.184.216.34"],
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
    "git clone git@github.com:harbour/tides.git, ssh://git@gitlab.com/harbour/maps.git or git@forge.zz:tides",
    "ssh -T git@github.com; ssh -p 22 deploy@web.harbour.zz; scp a.txt deploy@web.harbour.zz:backup",
    "https://ann@forge.zz/ann/tides.git, ann@forge.zz:ann/tides.git, postgres://user:password@db.harbour.zz/a",
    "npm i lodash@latest.js react@18.2.0-rc.next; backup@daily.timer; Ciphers aes128-gcm@openssh.com",
    "doi:10.1016/j.cell.2019.05.031, https://doi.org/10.1007/978-354-0142 and 10.1000/536-90-4399",
    "Mozilla/5.0 (X11; Linux x86_64) Chrome/120.0.0.0 YaBrowser/41.33.2.71 OPR/106.0.45.70",
    'Server: openresty/1.9.7.1\nAssemblyVersion("52.1.3.40")',
    "V8 5.0.71.47, 12.4.254.14-node.11, 31.1.0.77-beta, version `44.2.7.1`, LANG=sd_IN@devanagari.UTF-8",
    "Route 93.184.216.0/24 and 2606:2800::/32, and ask DNS at 8.8.8.8",
    "```python\ny = x@self.weight + x@self.wq + q@k.transpose(1, 2) + x@layer.bias\n```",
    "Either `x@layer.weight` or $x@layer.weight$, as in\n\n    y = x@self.weight",
    "Decimal('+35236450.6'), +3.140000 and +1 234 567 890 people",
    "Sales 4220 4632 5041 5490",
    "Year 2019 2020 2021 2022\nSales 4111 1111 1111 1111",
    "quanta 2650 1514 1514 1514 1514 1514, and 3276 4265 3636 3319 3750 4111 1111 1111 1111",
    "Cell 2011 144 646–674. Mobile 2019 2020 sales, from 1990–2005. Cost 555 867 5309\n| Mobile | 1234567 |",
    "MIX = 6217000000000000012; h = h * 6217000000000000012",
]
ON_REQUEST = {
    "private_ip": [
        *(
            "192.168.1.0",
            "10.0.0.7",
            "172.31.44.5",
            "169.254.40.1",
            "100.64.77.1",
            "192.0.2.44",
            "203.0.113.9",
        ),
        *("2001:db8::8a2e:370:7334", "fe80::1", "fd12:3456::1", "::ffff:192.0.2.1"),
    ],
    "example_email": [
        *("user@example.com", "B@Example.ORG", "a@mail.example.net", "a@shop.example", "a@a.test"),
        *("a@nowhere.invalid", "a@app.localhost"),
    ],
}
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
        "Telefon: 555 010 142, 555 010 143 or 555 010 144": "Telefon: <PHONE>, <PHONE> or <PHONE>",
        "Tel: 555 0142, 12345678901 sold": "Tel: <PHONE>, 12345678901 sold",
        "Tel: 069 / 555 01 42, and 069 / 555 01 is a ratio": "Tel: <PHONE>, and 069 / 555 01 is a ratio",
        "热线：4005550142、4005550143": "热线：<PHONE>、<PHONE>",
        "+44 20 7946 0958 24 hours": "<PHONE> 24 hours",
        "ann,25,4111111111111111,7,123-45-6789,1990": "ann,25,<CARD>,7,<SSN>,1990",
        json.dumps(["josé@mailroom.zz", "“a@mailroom.zz"]): '["<EMAIL>", "\\u201c<EMAIL>"]',
    }
    assert apply("mask_pii", list(cases)) == list(cases.values())


def test_a_mask_may_look_like_an_address():
    masks = [("email", "<user@mailroom.zz>")]
    assert apply("mask_pii", ["a@mailroom.zz <user@mailroom.zz>"], "personal", False, masks) == [
        "<user@mailroom.zz> <user@mailroom.zz>"
    ]


def test_lookalikes_stay():
    assert apply("mask_pii", LOOKALIKES) == LOOKALIKES


def test_lookalikes_stay_in_code_and_in_fields():
    assert apply("mask_pii", LOOKALIKES, "personal", True) == apply("mask_field", LOOKALIKES) == LOOKALIKES
    constants = ["SEEDS = [1, 6217000000000000012,\n    6217000000000000012]"]
    assert apply("mask_pii", constants, "personal", True) == constants


def test_what_only_resembles_a_lookalike_is_masked():
    cases = {
        "git@mailroom.zz, ann@mailroom.zz:hunter2, http://ann@mailroom.zz": "<EMAIL>, <EMAIL>:hunter2, http://<EMAIL>",
        "ann@mailroom.zz.INVALID, ann@myexample.zz, ann@example.com.zz": "<EMAIL>, <EMAIL>, <EMAIL>",
        "```\n# ann@mailroom.zz\n```\nAsk bob@mailroom.invented": "```\n# <EMAIL>\n```\nAsk <EMAIL>",
        "https://ann:hunter2@example.com/a": "https://ann:<SECRET>@example.com/a",
        "TCP/93.184.216.34, /ip/93.184.216.34, 93.184.216.34/24": "TCP/<IP>, /ip/<IP>, <IP>/24",
        "10.1000/182,212-555-0142": "10.1000/182,<PHONE>",
        "Registrant: +1.2125550142\n| Phone | 555 0142 |": "Registrant: <PHONE>\n| Phone | <PHONE> |",
        "4111 1111 1111 1111 0927\n5555 5555 5555 4444": "<CARD> 0927\n<CARD>",
        "4111 1111 1111 1111 5555 5555 5555 4444": "<CARD> <CARD>",
        "Paid with 6217000000000000012, or 6217 0000 0000 0000 012.": "Paid with <CARD>, or <CARD>.",
        "Tel: (+44-20) 7946-0958, fax (212) 555 - 0142": "Tel: <PHONE>, fax <PHONE>",
        "Call 212 555 0142": "Call <PHONE>",
        "né—212–555–0142—and 212-555-0142—24 hours": "né—<PHONE>—and <PHONE>—24 hours",
    }
    assert apply("mask_pii", list(cases)) == list(cases.values())


@pytest.mark.parametrize(("dash", "space"), [*zip("‐‑‒–—−－", "\xa0\u2007\u2009\u202f\xa0  ", strict=True)])
def test_typographic_marks_hide_no_number(dash, space):
    values = [(kind, one) for kind in ("phone", "card", "iban", "ssn", "rrn") for one in FOUND[kind]]
    typeset = [one.replace("-", dash).replace(" ", space).replace(f"{space}x", " x") for _, one in values]
    assert apply("mask_pii", [f"É{space}{dash} {one}{space}é" for one in typeset]) == [
        f"É{space}{dash} <{kind.upper()}>{space}é" for kind, _ in values
    ]


@pytest.mark.parametrize(("kind", "mask"), [("private_ip", "<IP>"), ("example_email", "<EMAIL>")])
def test_what_identifies_nobody_is_masked_only_on_request(kind, mask):
    texts = [f"See {value} now" for value in ON_REQUEST[kind]]
    for is_code in (False, True):
        assert apply("mask_pii", texts, "personal", is_code) == texts
        assert set(apply("mask_pii", texts, f"personal, {kind}", is_code)) == {f"See {mask} now"}
    assert {one["kind"] for found in apply("find_pii", texts, kind) for one in found} == {kind}


def test_pythons_ipaddress_runs_after_masking():
    [masked] = apply("mask_pii", [Path(ipaddress.__file__).read_text()], "personal", True)
    exec(masked, module := {"__name__": "masked"})
    assert module["ip_address"]("192.168.1.1").is_private and module["ip_address"]("93.184.216.34").is_global


@given(
    texts_from(
        [
            *chain(*FOUND.values(), *ON_REQUEST.values()),
            *(" ", "\n", "\n```\n", "`", "$", '"', "–", ",", "@", ".", "tel ", "ssh ", "://", "x@layer.bias"),
            *(".test", "2125550142", "6217000000000000012", "1514"),
        ],
        8,
    ),
    st.sampled_from(["personal", "all", "phone, card"]),
    st.booleans(),
)
def test_the_gate_finds_nothing_that_masking_left(texts, kinds, is_code):
    for function in ("mask_pii", "mask_field"):
        masked = apply(function, texts, kinds, is_code)
        assert apply(function, masked, kinds, True) == masked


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


def test_recall_on_labelled_pages():
    with gzip.open(shared_file("labelled/webstruct-contacts.jsonl.gz")) as lines:
        pages = list(map(json.loads, lines))
    wanted = {"EMAIL": 0.98, "TEL": 0.88, "FAX": 0.9}
    hidden = {kind: [] for kind in wanted}
    for page, masked in zip(pages, apply("mask_pii", [one["text"] for one in pages]), strict=True):
        for span in page["spans"]:
            hidden.get(span["type"], []).append(span["value"] not in masked)
    assert [kind for kind, found in hidden.items() if sum(found) / len(found) < wanted[kind]] == []


@pytest.mark.slow
def test_nothing_reaches_the_export_from_texts_turns_or_tool_calls(unfiltered):
    call = {"function": {"name": "by_ssn", "arguments": '{"n": 536904399, "to": "a@mailroom.zz"}'}}
    turns = [
        {
            "role": "user",
            "content": "Ring me on (212) 555-0142",
            "name": "b@mailroom.zz",
            "via": "c@mailroom.zz",
        },
        {"role": "assistant", "content": "", "tool_calls": [call]},
    ]
    records = [{"id": "chat", "messages": turns}, {"id": "page", "text": f"{prose(1)} {TOKEN}", "n": 1}]
    unfiltered.write({"data/a.jsonl": jsonl(records)}).run("build", corpus="data")
    rows = {row["id"]: row for row in unfiltered.exported("mixed")}
    assert not re.search(
        f"536904399|mailroom.zz|0142|{TOKEN}", str([(r["text"], r["messages"]) for r in rows.values()])
    )
    arguments = rows["chat"]["messages"][1]["tool_calls"][0]["function"]["arguments"]
    assert json.loads(arguments) == {"n": "<SSN>", "to": "<EMAIL>"}
    assert [json.loads(meta) for meta in unfiltered.column("select meta from cleaned")] == [
        {"pii_counts": {"email": 1, "phone": 1, "ssn": 1}},
        {"n": 1, "pii_counts": {"secret": 1}},
    ]

    unfiltered.edit(
        "models/clean/cleaned.sql",
        "redact_chat() }}",
        """each_turn(redact_pii('turn.content')) }} as messages""",
    )
    assert "no_personal_data" in unfiltered.run("build", corpus="data", expect=1).output
    assert {row["id"]: row for row in unfiltered.exported("mixed")} == rows


@pytest.mark.slow
def test_the_other_actions(pipeline):
    texts = [f"{prose(1)} a@mailroom.zz 93.184.216.34", f"{prose(2)} A@Mailroom.zz b@mailroom.zz", prose(3)]
    pipeline.write({"data/a.jsonl": documents(*texts)})

    def endings(**options):
        pipeline.run("build", "-s", "+filtered", corpus="data", **options)
        return [
            text.split()[-2:] for text in pipeline.column("select text from filtered where pii_count > 0")
        ]

    assert endings(pii_action="count") == [text.split()[-2:] for text in texts[:2]]
    assert endings(pii_kinds=["ip"]) == [["a@mailroom.zz", "<IP>"]]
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


def test_private_addresses_are_a_kind_to_ask_for(pipeline):
    pipeline.write({"data/a.jsonl": documents("a@mailroom.zz at 192.168.1.20, like user@example.com")})
    pipeline.run("build", "-s", "+cleaned", corpus="data", pii_kinds=["personal", "private_ip"])
    assert pipeline.query("select text, meta from cleaned") == [
        ("<EMAIL> at <IP>, like user@example.com", '{"pii_counts":{"email":1,"private_ip":1}}')
    ]


def test_other_fields_are_masked_on_request(pipeline):
    pipeline.write({"data/a.jsonl": jsonl([{"text": "hello", "author": "a@mailroom.zz"}])})
    pipeline.run("build", "-s", "cleaned", corpus="data", pii_in_meta=True)
    assert pipeline.column("select meta from cleaned") == ['{"author":"<EMAIL>"}']
