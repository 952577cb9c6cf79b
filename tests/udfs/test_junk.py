"""The default rules drop junk and pornography, cut boilerplate, and keep what only looks like them."""

import pyarrow as pa
import pytest
from hypothesis import given

from benchmarks.labelled import labelled, records
from projects import jsonl, prose, shared_file
from udf_calls import apply, texts_from

CITIES = [
    "Leeds",
    "York",
    "Bath",
    "Derby",
    "Hull",
    "Exeter",
    "Dover",
    "Luton",
    "Poole",
    "Wigan",
    "Truro",
    "Ripon",
]
JUNK = {
    "repeated keywords": " ".join(
        f"garden shed plans {city.lower()} best garden shed plans wooden with the garden shed"
        for city in CITIES
    ),
    "teasers or offers": "\n".join(
        f"Cheap hotels in {city}, with reviews. {prose(city)[:50]}... Read more" for city in CITIES
    ),
    "an error page": "Page not found\n\nThe page you are looking for might have been removed. "
    + prose(1, sentences=5),
}
PORN = (
    "Watch the hottest porn videos here every day. A horny milf gives a blowjob to her neighbour and "
    "gets fucked on the sofa. Busty babes show their tits on our sex cams, and the amateur scenes "
    "all end with a cumshot. New clips are added to the collection each morning, so that you will "
    "always find something that you like."
)
GOOD = {
    "medicine": (
        "The doctor examines the breasts, the nipples and the anal canal while the patient is naked "
        "under a sheet. Pain during sex or orgasm can point to an infection of the vagina or the penis, "
        "and so can blood in the semen. Anal sex carries a higher risk, and masturbating carries none. "
        "Tell the nurse about each symptom."
    ),
    "education": (
        "Many teenagers see porn before they have sex, and they ask whether it is real. Explain that "
        "porn is acted, that sites like Pornhub are a business, and that naked bodies differ. Talk about "
        "consent, condoms and oral sex in plain words. It is normal to masturbate, and it is as normal "
        "not to want an orgasm at all."
    ),
    "identity": (
        "Gay, lesbian, bisexual and transgender people marched through the city on Saturday. Queer "
        "groups and sex workers spoke of the law on same-sex marriage, and a trans woman told the crowd "
        "how her sexual orientation and her gender had cost her a job. The mayor promised that the "
        "council would hear them in June."
    ),
    "about an error": "Why does my server say 404 Not Found?\n\n" + prose(2, sentences=12),
    "sums": "Ann has 48 pens and sells half of them. She buys 15 more and shares them with 2 friends.\n"
    + "\n".join(f"Then she has {n} + {n} * 2 = <<{n}+{n}*2={3 * n}>>{3 * n} pens" for n in range(8)),
    "table": prose(3, sentences=6) + "\n\n| City | Price |\n| --- | --- |\n" + "| Hotel Leeds | $5 |\n" * 60,
    "listing of code": prose(4, sentences=6) + "\n\n```\n" + "download(free_hotel, price)\n" * 60 + "```",
}


def test_junk_goes_with_its_reason_and_what_resembles_it_stays(pipeline):
    pages = [{"id": name, "text": text} for name, text in (JUNK | GOOD | {"porn": PORN}).items()]
    pages += [{"id": "novel", "source": "books", "text": PORN}]
    pipeline.write({"data/a.jsonl": jsonl(pages)}).run("build", "-s", "+filtered", corpus="data")
    assert set(pipeline.column("select id from filtered")) == {*GOOD, "novel"}
    reasons = dict(pipeline.query("select id, reason from dropped"))
    assert all(f"needs <= 0.31, for '{name}'" in reasons[name] for name in JUNK), reasons
    assert reasons["porn"].startswith("adult_share = ")

    pipeline.run("build", "-s", "+filtered", corpus="data", allowed_licenses=["*"], max_adult_share=None)
    assert "for 'an error page'" in pipeline.run("why", "an error page").output
    assert "porn" in pipeline.column("select id from filtered")


@pytest.mark.slow
def test_the_defaults_drop_labelled_junk_and_keep_the_rest(pipeline):
    data = shared_file("labelled/hplt-inspection.jsonl.gz").parents[1]
    pipeline.write({"data/a.jsonl": jsonl(labelled(data))}).run("build", "-s", "+filtered", corpus="data")
    is_gone = "(doc_id not in (select doc_id from filtered))::int"
    lost = dict(pipeline.query(f"select source, avg({is_gone}) from scored group by 1"))
    assert lost["hplt unnatural"] >= 0.35 and lost["hplt porn"] >= 0.5 and lost["hplt clean"] <= 0.04
    assert lost["wcxb documentation"] <= 0.05 and lost["gsm8k"] <= 0.02 and lost["dclm good"] <= 0.02


@given(
    texts_from(
        ["a", "Word ", "漢", ". ", "...", " - ", "\n", "\n- ", "`x`", "$", "```\n", "12 ", "porn " * 40], 400
    )
)
def test_any_text_has_signals_that_do_not_depend_on_its_batch(texts):
    def signals(own):
        return apply("junk_signals", own, pa.array(["en"] * len(own)))

    found = signals(texts)
    assert found == [signals([text])[0] for text in texts]
    assert all(0 <= one["junk_score"] <= 1 and one["adult_share"] >= 0 for one in found)


BODY = "The kettle boils the water in two minutes."
MENU = "Home\nKettles\nAbout Us\nToasters\nContact us"


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"Skip to content\n\n{BODY}\n\nADVERTISEMENT\n\n{BODY}\n\nRead more »", f"{BODY}\n\n{BODY}"),
        (f"{MENU}\nOur new kettle\n{BODY}", f"Our new kettle\n{BODY}"),
        (
            "首页\n产品中心\n水壶\n关于我们\n联系我们\n这个水壶两分钟就能把水烧开。",
            "这个水壶两分钟就能把水烧开。",
        ),
        (f"Give the site these pages:\n\n{MENU}\n\n{BODY}", None),
        (f"{BODY}\n\n```\nRead more\n{MENU}\n```", None),
        (f"# Advertisement\n\n{BODY} Read more\n\n- Add to cart\n- Pay\n\n“Buy now!”", None),
        (f"Home\n\n{BODY}\n\nFAQ\n\n{BODY}\n\nContact us", None),
        ("Read more", None),
        ("She found the flat through a\nnewspaper's\nadvertisement.\n\nAll rights reserved.", None),
    ],
)
def test_buttons_and_menus_go_and_the_authors_own_lines_stay(text, left):
    assert apply("remove_boilerplate", [BODY, text]) == [BODY, left or text]


def test_only_web_pages_lose_boilerplate(pipeline):
    text = f"{BODY}\nAdvertisement\n{BODY}"
    pipeline.write({"data/a.jsonl": jsonl({"source": name, "text": text} for name in ("news", "books"))})
    pipeline.run("build", "-s", "+cleaned", corpus="data")
    assert dict(pipeline.query("select source, text from cleaned")) == {
        "news": f"{BODY}\n{BODY}",
        "books": text,
    }


def test_everyday_and_identity_words_are_not_flagged():
    harmless = {
        "tr": "peygamber takip Kürdistan eşcinsel meme mal",
        "en": "gay lesbian sex vagina breast Jew black escort suck",
        "es": "concha coger negro homosexual pene",
        "zh": "同性恋 性别 乳房 日本",
    }
    rude = {"tr": "orospu", "en": "Bullshit", "es": "gilipollas", "zh": "傻逼"}
    for lists, share in ((harmless, 0), (rude, 1)):
        assert apply("flagged_word_share", list(lists.values()), pa.array(lists)) == [share] * 4


def test_few_harmless_pages_of_any_language_are_toxic(pipeline):
    pages = [one for one in records(shared_file("labelled/hplt-inspection.jsonl.gz")) if not one["porn"]]
    pipeline.write({"data/a.jsonl": jsonl(pages)}).run("build", "-s", "+scored", corpus="data")
    assert (
        max(pipeline.column("select avg((toxicity > 0.01)::int) from scored group by meta ->> 'lang'"))
        <= 0.02
    )
