"""Each language is judged on its own terms."""

import pytest
import yaml

from projects import jsonl, prose, shared_file
from udf_calls import library


@pytest.fixture
def mixed_languages(pipeline):
    pages = [{"id": f"{code}{n}", "text": prose(n, code)} for code in ("en", "de", "fr") for n in range(120)]
    return pipeline.write({"data/a.jsonl": jsonl(pages)})


def kept(project, **variables):
    project.run("build", "-s", "+filtered", corpus="data", **variables)
    return dict(project.query("select language, count(*) from filtered group by 1"))


@pytest.mark.slow
def test_a_language_has_its_own_limits_and_stop_words(mixed_languages):
    everything = kept(mixed_languages, max_mean_word_length=2)
    assert everything == {"de": 120, "fr": 120}
    assert kept(mixed_languages, thresholds_by_language={"deu": {"max_mean_word_length": 2}}) == {
        "en": 120,
        "fr": 120,
    }
    own = {
        "de": {"stop_words": ["Der", "die"], "min_stop_words": 1},
        "fr": {"stop_words": ["der"], "min_stop_words": 1},
    }
    assert kept(mixed_languages, thresholds_by_language=own) == {"en": 120, "de": 120}
    for said, wrong in {
        "klingonese": {"klingonese": {"min_words": 1}},
        "did you mean `min_words`": {"de": {"min_wrods": 1}},
    }.items():
        assert said in mixed_languages.run("ls", expect=2, thresholds_by_language=wrong).output


def test_derived_settings_can_be_pasted_and_drop_the_outliers(mixed_languages):
    kept(mixed_languages)
    derived = mixed_languages.show("{{ derive_thresholds() }}")
    settings = yaml.safe_load("\n".join(row["setting"] for row in derived))
    assert settings.keys() == {"en", "de", "fr"} and "der" in settings["de"]["stop_words"]
    assert settings["de"]["max_mean_word_length"] > settings["en"]["max_mean_word_length"]
    counts = kept(mixed_languages, thresholds_by_language=settings)
    assert counts.keys() == settings.keys() and all(105 <= count < 120 for count in counts.values())


def test_nearly_every_translation_of_the_declaration_is_kept_and_none_is_dropped_as_english(pipeline):
    pipeline.run("build", "-s", "filtered", corpus=shared_file("labelled/udhr.jsonl.gz"))
    languages = set(pipeline.column("select meta ->> 'lang' from filtered"))
    assert {"cmn", "jpn", "tha", "khm", "mya", "hin", "arb", "kor", "amh"} <= languages
    assert pipeline.results()["filtered"]["rows"] > 0.9 * 383
    assert (
        pipeline.column("select id from scored anti join filtered using (doc_id) where word_count >= 50")
        == []
    )
    # Scots and Nigerian Pidgin share most of their words with English.
    assert set(pipeline.column("select meta ->> 'lang' from scored where language = 'en'")) == {
        "eng",
        "sco",
        "pcm",
    }


@pytest.mark.parametrize(
    ("label", "code"),
    [
        ("deu_Latn", "de"),
        ("cmn_Hani", "zh"),
        ("srp_Latn", "sr-Latn"),
        ("nob_Latn", "no"),
        ("zxx_Zzzz", "und"),
    ],
)
def test_a_wider_detectors_labels_get_the_usual_codes(label, code):
    assert library("language_codes").usual_code(label) == code
