"""The four jobs of `etl browse`, done in a browser by keyboard."""

import csv
import shutil
from urllib.parse import urlencode

import pytest
from selenium.webdriver import ActionChains, Keys

from browsers import HOSTILE, Firefox
from browsing import QUESTION, REPEATED, browsing, build_corpus
from projects import Project


@pytest.fixture(scope="module")
def server(built_starter, tmp_path_factory):
    root = shutil.copytree(built_starter.root, tmp_path_factory.mktemp("browsed") / "project")
    with browsing(build_corpus(Project(root))) as started:
        yield started


@pytest.fixture(scope="module")
def firefox():
    with Firefox() as started:
        yield started


class Page:
    def __init__(self, browser, server, width):
        self.browser, self.server, self.width = browser, server, width
        self.texts = browser.texts

    def open(self, view="", **asked):
        self.browser.open(f"{self.server.url}#/{view}?{urlencode(asked)}", self.width)
        self.settle()

    def read(self, name):
        self.open("document", doc=self.server.doc_id(name))

    def settle(self):
        self.browser.wait(
            "document.querySelector('main:not(.acting, [aria-busy])')?.dataset.address === location.hash"
        )
        assert not self.browser.is_too_wide()

    def press(self, *keys):
        ActionChains(self.browser.driver).send_keys(*keys).perform()
        self.settle()

    def tab_to(self, selector, text=""):
        script = "return document.activeElement.matches(arguments[0]) && document.activeElement.textContent"
        self.browser.run("document.querySelector('.skip').focus()")
        self.press(Keys.ENTER)
        for _ in range(150):
            ActionChains(self.browser.driver).send_keys(Keys.TAB).perform()
            if (found := self.browser.run(script, selector)) is not False and text in found:
                return self
        raise AssertionError(f"the Tab key does not reach {selector}")


@pytest.fixture(params=["Chromium", "Chromium at 390", "Firefox"])
def page(request, server, browser):
    is_firefox = request.param == "Firefox"
    width = 390 if "390" in request.param else 1280
    yield Page(request.getfixturevalue("firefox") if is_firefox else browser, server, width)
    if not is_firefox:
        assert [one for one in browser.errors() if "status of 400" not in one] == []
        assert {url.startswith(server.url) for url in browser.requests()} == {True}


def test_find(page):
    page.open()
    assert page.texts("h1") == ["49 documents"]
    page.press("/")
    page.press("blue heron", Keys.ENTER)
    assert (page.texts("h1"), page.texts("mark.found")) == (["1 document"], ["Blue ¶ Heron"])
    page.tab_to(".chip").press(Keys.ENTER)

    if page.width < 860:
        page.tab_to("summary").press(Keys.ENTER)
    (short,) = page.server.project.column("select count(*) from dropped where 'word_count >= 50' in rules")
    page.tab_to(".facet", "word_count < 50").press(Keys.ENTER)
    assert page.texts("h1") == [f"{short} documents"]
    page.tab_to("[name=Signal]").press("word_count")
    values = list(map(int, page.texts(".about b")))
    assert len(values) == short and values == sorted(values)
    page.tab_to("[name=where]").press("language = 'ar'", Keys.ENTER)
    page.browser.driver.refresh()
    page.settle()
    assert page.texts(".about .name") == ["arabic"]

    page.tab_to("[name=where]").press("no_such > 1", Keys.ENTER)
    assert "no_such" in page.texts("[role=alert]")[0]
    page.open(signal="word_count")
    bar = page.browser.find(".histogram a:nth-child(3)")
    said = bar.get_attribute("title").partition(": ")[2]
    bar.click()
    page.settle()
    assert page.texts("h1") == [said]


def test_read(page):
    page.open(q="repeats")
    page.tab_to(".about .name").press(Keys.ENTER)
    assert "".join(page.texts("mark.broken")).count(REPEATED) >= 19
    assert any("repeated_line_share" in row and "fails" in row for row in page.texts("tr"))

    page.read("private")
    assert page.texts(".text mark.masked") == ["<EMAIL>"] and "<EMAIL>" in page.texts(".way ins")
    assert "secret" not in page.texts("body")[0].replace("secrets", "")
    page.read("leak")
    assert page.texts(".text mark.leak") == [QUESTION.rstrip("?")]
    page.open("document", doc=page.server.project.column("select doc_id from duplicates")[0])
    assert sorted(page.texts(".copies :is(del, ins)")) == ["the", "yonder"]

    page.read("chat")
    assert page.texts(".turn > b") == ["user", "assistant"]
    assert page.texts(".turn mark.learned") == ["It is Paris, on the Seine."]
    page.read("pair")
    assert page.texts(".answers .text") == ["An oak is one.", "A cat."]
    page.read("arabic")
    gaps = """const [box, words] = [document.querySelector('.text'), new Range()];
        words.setStart(box.firstChild, 0); words.setEnd(box.firstChild, 4);
        return box.getBoundingClientRect().right - words.getBoundingClientRect().right"""
    assert page.browser.run(gaps) < 2, "its first word stands at the right"

    page.open(source=HOSTILE)
    page.tab_to(".about .name").press(Keys.ENTER)
    assert page.texts("h1") == [HOSTILE] and "<img src=x" in page.texts(".text")[0]
    assert page.browser.run("return [window.hacked, document.querySelector('main img')]") == [None, None]


def test_try(page):
    page.open()
    page.tab_to("[name='Try a threshold']").press("word_count")
    page.tab_to("[name=value]").press("100", Keys.ENTER)
    going = "select url from filtered where word_count < 100 and kind = 'web'"
    assert sorted(page.texts(".about .name")) == sorted(urls := page.server.project.column(going)) and urls
    assert page.texts("output") == ["min_words: 100"] and page.texts(".go") == [f"{len(urls)} would go"]
    page.tab_to("[name=value]").press(Keys.DELETE, Keys.ENTER)
    assert page.texts("output") == ["min_words: null"] and page.texts(".chip bdi") == ["would come"]
    page.tab_to("[name=copy]").press(Keys.ENTER)
    page.browser.wait("document.querySelector('#said').textContent === 'Copied min_words: null'")


def test_judge(page):
    def saved():
        rows = csv.DictReader(page.server.seed.read_text().splitlines())
        return {row["document"]: (row["verdict"], row["note"]) for row in rows}

    page.server.seed.unlink(missing_ok=True)
    page.open("judge")
    (first,) = page.texts("h1")
    assert first == page.server.get("documents", sort="nearest")["documents"][0]["url"]
    page.press("n")
    page.press('a "kind", odd note', Keys.ENTER, "k")
    (second,) = page.texts("h1")
    page.press("d")
    assert saved() == {first: ("keep", 'a "kind", odd note'), second: ("drop", "")}
    page.press(Keys.LEFT)
    assert page.texts("h1") == [second] and page.texts("[aria-pressed]") == ["DropD"]
    page.press("u")
    assert list(saved()) == [first]

    page.server.seed.unlink()
    page.read("repeats")
    page.press("k")
    page.open("verdicts")
    assert page.texts("h1") == ["The pipeline agrees with 0 of 1 verdict (0.0%)"]
    assert any("repeated_line_share >" in rule for rule in page.texts("td code"))
    page.tab_to("td a").press(Keys.ENTER)
    assert page.texts(".about .name") == ["repeats"]
