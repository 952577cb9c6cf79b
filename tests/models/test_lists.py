"""Block lists, flagged words, and the measures of bias."""

import gzip

import pytest

from projects import documents, jsonl, prose

BLOCKED = (
    "entry,kind\nspam.example,\nhttps://www.example.org/ads/,\ncasino,word\nfree,soft_word\nwin,soft_word\n"
)
URLS = {
    "http://a.SPAM.example:8080/x": "spam.example",
    "http://notspam.example/spam.example": None,
    "example.org/ads/1?a=b": "example.org/ads",
    "example.org/adsl": None,
    "example.net/best-casino": "casino",
    "example.net/free": None,
    "example.net/free/win": "free win",
    None: None,
}


def test_the_block_list_names_the_entry(pipeline):
    records = jsonl({"url": url, "text": prose(seed)} for seed, url in enumerate(URLS))
    pipeline.write({"seeds/blocked_urls.csv": BLOCKED, "data/a.jsonl": records})
    pipeline.run("build", "-s", "filtered", corpus="data")
    assert dict(pipeline.query("select url, blocked_by from scored")) == URLS
    assert pipeline.column("select url from filtered") == [url for url, entry in URLS.items() if not entry]


@pytest.mark.slow
def test_public_lists_block_sites_and_score_nothing_again(pipeline):
    urls = ["http://a.SPAM.example/x", "https://www.hosts.example", "ads.example/a", "example.org/ads/1?a"]
    spared = ["http://notspam.example/spam.example", "example.org/adsl", "third.example", "localhost", None]
    records = jsonl({"url": url, "text": prose(seed)} for seed, url in enumerate(urls + spared))
    lists = {
        "lists/domains": "\ufeff# Title, with a comma\r\nspam.example\r\n\r\n".encode(),
        "lists/hosts.gz": gzip.compress(b"127.0.0.1 localhost\n0.0.0.0 hosts.example # why\n"),
        "lists/rules.txt": "! comment\n||ads.example^\n||third.example^$third-party\nexample.org/ads/\n",
    }
    pipeline.write(lists | {"data/a.jsonl": records}).run("build", "-s", "+filtered", corpus="data")
    assert "scored" not in pipeline.rebuilt_by("-s", "+filtered", corpus="data", blocklists="lists")
    assert set(pipeline.column("select url from filtered")) == set(spared)
    assert "spam.example" in pipeline.run("why", urls[0]).output


def test_the_seed_adds_flagged_words_and_allows_others(pipeline):
    texts = [
        f"{prose(1)} {ending * 5}" for ending in ("Bullshit! ", "Buy  NOW. ", "bollocks ", "Scunthorpe ")
    ]
    seed = "term,language,allowed\nbuy now,en,\nbollocks,,true\nScunthorpe,de,\n"
    pipeline.write({"seeds/flagged_words.csv": seed, "data/a.jsonl": documents(*texts)})
    pipeline.run("build", "-s", "filtered", corpus="data", max_toxicity=0.01)
    assert pipeline.column("select id from filtered") == ["2", "3"]


@pytest.fixture
def biased(pipeline):
    """Half of the documents about wizards are too short, and a tenth of the others."""
    texts = [f"A wizard came. {prose(seed, sentences=2 if seed < 20 else 15)}" for seed in range(40)]
    texts += [prose(seed, sentences=2 if seed < 110 else 15) for seed in range(100, 200)]
    terms = "term,label,replacement\nwizard,wizards,hedge witch\n"
    return pipeline.write({"seeds/identity_terms.csv": terms, "data/a.jsonl": documents(*texts)})


@pytest.mark.slow
def test_a_rule_that_drops_an_identity_more_is_named_and_can_stop_the_mix(biased):
    said = biased.run("build", "-s", "+filter.bias", corpus="data", measure_bias=True).output
    assert "no_rule_drops_an_identity_more" in said
    assert biased.query("select identity, documents, kept_documents from representation") == [
        ("wizards", 40, 20)
    ]
    measures = "select dropped, drop_share, other_drop_share, round(ratio) from filter_bias where rule like "
    assert biased.query(measures + "'word_count >=%'") == [(20, 0.5, 0.1, 5)]
    assert biased.query(measures + "'any rule'") == [(20, 0.5, 0.1, 5)]

    biased.run("build", expect=1, corpus="data", on_biased_filter="fail")
    assert "mixed" in biased.having("skipped")


@pytest.mark.slow
def test_reweighting_restores_an_identitys_share(biased):
    biased.run("build", corpus="data", max_identity_weight=3)
    assert biased.column("select distinct weight from identity_weights") == [pytest.approx(0.9 / 0.5)]
    counts = dict(biased.query("select contains(text, 'wizard'), count(*) from mixed group by 1"))
    assert counts[False] == 90
    assert 31 <= counts[True] <= 40

    sql = "select swap_terms('A WIZARD, a Wizard, wizardry.', {{ ref('identity_list') }}) as swapped"
    assert biased.show(sql, "--vars", "{measure_bias: true}") == [
        {"swapped": "A HEDGE WITCH, a Hedge witch, wizardry."}
    ]


@pytest.mark.slow
def test_an_entry_that_is_replaced_by_another_takes_effect(pipeline):
    """The fitted list then reports the same count, and only its files differ."""
    records = jsonl({"url": f"{name}.example", "text": prose(name)} for name in "ab")
    for blocked, left in ("ab", "ba"):
        pipeline.write(
            {"seeds/blocked_urls.csv": f"entry,kind\n{blocked}.example,\n", "data/a.jsonl": records}
        )
        pipeline.run("build", "-s", "+filtered", corpus="data")
        assert pipeline.column("select url from filtered") == [f"{left}.example"]
