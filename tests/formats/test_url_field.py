"""A source's `url_field`."""

import json

from projects import jsonl

URLS = "select url from docs"


def test_the_address_comes_from_the_first_named_field_that_has_one(reader):
    records = [
        {"text": "a", "metadata": {"link": "https://a.org"}},
        {"text": "b", "metadata": {"link": "https://b.org"}, "url": "s3://copy"},
        {"text": "c", "metadata": {"link": None}, "page": "https://c.org"},
        {"text": "d", "metadata": {"link": 7}, "url": "https://d.org"},
        {"text": "e"},
    ]
    reader.read({"a.jsonl": jsonl(records)}, url_field=["metadata.link", "page"])
    assert reader.column(URLS) == [*(f"https://{name}.org" for name in "abcd"), None]
    assert json.loads(reader.column("select meta from docs")[1]) == {
        "metadata": {"link": "https://b.org"},
        "url": "s3://copy",
    }
    said = reader.read(url_field="metadata.lnk", expect=1)
    assert "`metadata.lnk`, which `url_field` names" in said and "did you mean `metadata.link`" in said


def test_it_may_name_a_field_that_fills_another_column(reader):
    reader.read({"a.csv": "text,URL,source,key\na,https://u.org,https://s.org,https://k.org\n"})
    for field, host in {"URL": "u", "url": "u", "source": "s", "key": "k"}.items():
        reader.read(url_field=field, id_field="key")
        assert reader.query("select url, id from docs") == [(f"https://{host}.org", "https://k.org")]
