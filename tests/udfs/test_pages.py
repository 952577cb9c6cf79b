"""A page comes out as Markdown, with its structure and its formulas, and without the site around it."""

import hashlib
import html
import re
from collections import Counter
from statistics import mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from turbohtml import parse

from benchmarks.extraction.pages import HELD_OUT, f1_of, labelled_pages
from projects import prose, shared_file
from udf_calls import library, udf

OPENING = prose(1, sentences=4)


def whole(markup):
    return udf("extract_page")(markup, False)["text"]


def in_article(markup):
    """What stays of the markup, as the end of an article on a site."""
    page = f"""<body><nav class="menu"><a href="/">Home</a> <a href="/shop">Shop</a></nav>
        <article><p>{OPENING}</p>{markup}</article>
        <footer class="site-footer"><p>Copyright 2020. All rights reserved.</p></footer></body>"""
    text = udf("extract_page")(page)["text"]
    assert text.startswith(OPENING)
    return text.removeprefix(OPENING).strip("\n")


KATEX = (
    '<span class="katex"><span class="katex-mathml"><math><semantics><mi>x</mi>'
    '<annotation encoding="application/x-tex">\\frac{b}{2}</annotation></semantics></math></span>'
    '<span class="katex-html" aria-hidden="true"><span>2</span><span>b</span></span></span>'
)
WIKI = (
    '<span class="mwe-math-element"><span style="display: none;"><math alttext="{\\displaystyle mc^{2}}">'
    '<mi>m</mi></math></span><img src="x.svg" alt="{\\displaystyle mc^{2}}"></span>'
)
DRAWN = (
    '<span class="MathJax_Preview">y</span><span class="MathJax"><nobr>y</nobr><math><mi>y</mi></math></span>'
)
INLINE = {
    "<span>−</span>5, <i>x</i> <b>≤</b> <i>y</i>, it<span>’</span>s <b>不</b>能": "−5, x ≤ y, it’s 不能",
    "10<sup>6</sup>, 2<sup>10</sup>, H<sub>2</sub>O, m<sup>−1</sup>": "10^6, 2^{10}, H_{2}O, m^{−1}",
    "2<sup>n<sup>2</sup></sup> and <sup>14</sup>C": "2^{n^2} and ^{14}C",
    '1874<sup><a href="#n3">3</a></sup> and 12<a href="#n4"><sup>4</sup></a>': "1874[3] and 12[4]",
    "1<sup>st</sup> Acme<sup>®</sup> 9<sup>[1]</sup>": "1st Acme® 9[1]",
    "<ruby>今朝<rp>(</rp><rt>けさ</rt><rp>)</rp></ruby>から": "今朝から",
    '<a href="https://a.example">*star*</a>, <b>a_b</b> &lt;b&gt; # 1.': "*star*, a_b <b> # 1.",
    "call <code>f(<b>x</b>)</code> now": "call `f(x)` now",
    "was <del>9</del> 7": "was ~~9~~ 7",
    'a <span style="display:none">hidden</span>b<span class="sr-only">(opens)</span>': "a b",
    KATEX: "$\\frac{b}{2}$",
    WIKI: "$mc^{2}$",
    f'{DRAWN}<script type="math/tex">\\sqrt{{y}}</script>': "$\\sqrt{y}$",
    "<mjx-container><svg></svg><mjx-assistive-mml><math><msup><mi>x</mi><mn>2</mn></msup></math>"
    "</mjx-assistive-mml></mjx-container>": "$x^{2}$",
    "<math><mfrac><mn>1</mn><mrow><mi>α</mi><mi>b</mi></mrow></mfrac></math>": "$\\frac{1}{\\alpha b}$",
    "<math><munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover>"
    "<mroot><mi>x</mi><mn>3</mn></mroot></math>": ("$\\sum_{i}^{n}\\sqrt[3]{x}$"),
    '<span class="math notranslate">\\(a &lt; b\\)</span>': "$a < b$",
    '<img class="latex" src="latex.php" alt="\\pi r^2"><img src="cat.png" alt="A cat">': "$\\pi r^2$",
    '2<span style="vertical-align: super">8</span> CO<span class="subscript">2</span>': "2^8 CO_2",
    '3<sup><span style="vertical-align:super">4</span></sup>': "3^4",
    "V<sub>th</sub>, e<sup>st</sup>, L<sup>∞</sup>, n<sup>th</sup>": "V_{th}, e^{st}, L^{∞}, nth",
    f"2<sup>{'n+' * 20}1</sup>": f"2^{{{'n+' * 20}1}}",
    '<span>1</span><span class="sr-only">/</span><span>2</span>': "1/2",
    '<s> 9 </s>8 <span style="text-decoration: line-through">7</span> <strike>6</strike>': (
        "~~9~~ 8 ~~7~~ ~~6~~"
    ),
    "<code>a`b</code>, <tt>``</tt>, <code>os.</code><code>open</code>": "`` a`b ``, ``` `` ```, `os.open`",
    "<b>i</b><span>Phone</span> <span>Posted</span><span>Today</span><button>2</button>": (
        "iPhone Posted Today 2"
    ),
    'so<img class="aftermath" alt="Ruins"><img alt="AC\\DC">': "so",
    '<img class="tex" alt="a"><img class="tex" alt="b">': "$a$ $b$",
    "<math><mtext>if 2, then </mtext><mi>x</mi></math>": "$\\text{if 2, then }x$",
    "<math><msup><mrow><mi>(a)</mi><mi>(b)</mi></mrow><mn>2</mn></msup></math>": "${(a)(b)}^{2}$",
    'f(x)<a class="copiable-anchor" href="#f"> ¶</a>': "f(x)",
    'SO<span class="template-chem2-su"><span>2−</span><span>4</span></span>': "SO^{2−}_4",
    "<span><sup>14</sup><br><sub>6</sub></span>": "^{14}_6",
    "on<noscript>No scripts</noscript>off (<noscript><img></noscript>a<noscript><img></noscript>)": (
        "on No scripts off (a)"
    ),
    '<i>USB</i><i class="block px-2">red</i>4<b style="display: block">5</b>6<b class="d-block">7</b>': (
        "USB red 4 5 6 7"
    ),
    '<b class="inline-block">o</b><b class="wp-block">n</b><b style="display:inline-block">e</b>': "one",
    '<i>13</i><a href="/a">94 tips</a><i>100%</i>, <i>20</i><i>19</i>, <i>$9</i><i>$0</i>': (
        "13 94 tips 100%, 2019, $9 $0"
    ),
    '<span class="mr-2 line-through">$99</span> $0': "~~$99~~ $0",
    '<code>a<a href="/cdn-cgi/l" class="__cf_email__" data-cfemail="01634135">[email protected]</a></code>': (
        "`ab@4`"
    ),
    '<a class="__cf_email__" data-cfemail="z">[email protected]</a>': "[email protected]",
    '<span class="math">x^2</span> or <span class="math">sums</span>': "$x^2$ or sums",
    '<img src="https://s0.wp.example/latex.php?latex=e%5Ex+%2B1&amp;bg=fff">': "$e^x +1$",
}


@pytest.mark.parametrize(("markup", "text"), INLINE.items())
def test_a_sentence_says_what_it_said(markup, text):
    assert in_article(f"<p>As we saw in class, it is {markup} in the end.</p>") == (
        f"As we saw in class, it is {text} in the end."
    )


BLOCKS = {
    '<h2>Steps<a class="headerlink" href="#s">¶</a></h2><ol start="3"><li>Melt the wax.<ul><li>Slowly.</ul>'
    '<li value="7">Stir.<li>Repeat step 3.</ol>': (
        "## Steps\n\n3. Melt the wax.\n   - Slowly.\n7. Stir.\n8. Repeat step 3."
    ),
    '<p>You will need these:</p><ul><li><a href="/a">Oil</a><li><a href="/b">Wax</a></ul>': (
        "You will need these:\n\n- Oil\n- Wax"
    ),
    '<ol type="a" reversed><li>The second.<li>The first.</ol>': "b. The second.\na. The first.",
    "<blockquote><p>One line<br>&nbsp;&nbsp;and the next</p><p>A second verse</p></blockquote>": (
        "> One line\n>   and the next\n>\n> A second verse"
    ),
    '<pre><code class="language-python">def f():\n\n\n    return  "```" &lt; 1\n</code></pre>': (
        '````python\ndef f():\n\n\n    return  "```" < 1\n````'
    ),
    '<table><tr><td class="linenos"><pre>1\n2</pre><td><pre>a = 1\n  b</pre></table>': "```\na = 1\n  b\n```",
    '<div class="fragment"><div class="line">if (a)</div>\n<div class="line">  b();</div></div>': (
        "```\nif (a)\n  b();\n```"
    ),
    "<table><tr><th>Boat<th>Mon<th>Tue<tr><td>Heron<td><td>9<tr><td>Tern<td>a|b<td></table>": (
        "| Boat | Mon | Tue |\n| --- | --- | --- |\n| Heron |  | 9 |\n| Tern | a\\|b |  |"
    ),
    '<table><tr><th rowspan="2">Boat<th colspan="2">Trips<tr><th>Mon<th>Tue<tr><td>Tern<td>1<td>2</table>': (
        "| Boat | Trips |  |\n| --- | --- | --- |\n|  | Mon | Tue |\n| Tern | 1 | 2 |"
    ),
    "<table><tfoot><tr><td>All<td>3<thead><tr><th rowspan=5>Boat<th>Mon<tbody><tr><td rowspan=0>Tern<td>1"
    "<tr><td hidden>0<td>2</table>": "| Boat | Mon |\n| --- | --- |\n| Tern | 1 |\n|  | 2 |\n| All | 3 |",
    '<table><tr><th>Boat<th><th>Sail<tr><td>Tern<td><td><img src="/i/tick.png"><tr><td>Auk<td><td>'
    '<i class="fa fa-xmark"></i><tr><td>Gull<td><td><span class="sr-only">Yes</span></table>': (
        "| Boat | Sail |\n| --- | --- |\n| Tern | ✓ |\n| Auk | ✗ |\n| Gull | Yes |"
    ),
    "<table><tr><th>Steps<th>Sizes<tr><td><ol><li>Cut<li>Sew</ol><td><ul><li>1<li>2</ul></table>": (
        "| Steps | Sizes |\n| --- | --- |\n| 1. Cut 2. Sew | • 1 • 2 |"
    ),
    "<table><tr><td><h2>Sail</h2><p>By wind.<td><h2>Row</h2><p>By hand.</table>": (
        "## Sail\n\nBy wind.\n\n## Row\n\nBy hand."
    ),
    '<ol class="post-list"><li><p>Cut.<p>Twice.</li><ol style="list-style: lower-alpha"><li>Fold.</ol>'
    "<div><li>Sew.</div></ol>": "1. Cut.\n\n   Twice.\n   a. Fold.\n2. Sew.",
    '<pre><span class="line">a</span><span class="line"> <del>b</del></span></pre>': "```\na\n b\n```",
    '<div class="fragment"><div class="line">f();</div><div class="ttc">'
    '<div class="ttname">f</div></div></div>': ("```\nf();\n```"),
    '<blockquote>Said.<div class="bbCodeBlock-expandLink"><a>Click to expand...</a></div></blockquote>': (
        "> Said."
    ),
    "<h2>Oars</h2><h2>Oars</h2><p>\u200b</p><h3>\ufeff</h3><p>Two of them.</p>": "## Oars\n\nTwo of them.",
    "<h2>\u200b \xad\u2063</h2><h3>\u202a\u202c</h3><p>Two of them.</p>": "Two of them.",
    '<h2><a class="doc-anchor" href="#p">§</a>Panics</h2><p>Never.</p>': "## Panics\n\nNever.",
    r"<p>$\begingroup$</p><p>$\begingroup$ It is $x$. $\endgroup$</p><p>$\endgroup$</p>": "It is $x$.",
    "<pre><div><div><span>1</span><div>if a:\n</div></div>"
    "<div><span>2</span><div>  2\n</div></div></div></pre>": "```\nif a:\n  2\n```",
    "<pre><div><div>1</div><div>2</div></div></pre>": "```\n1\n2\n```",
    "<table><tr><th>Name<th>Since<th>Use<tr><td>if<td><td><pre>if a:\n\n  b</pre>"
    "<tr><td>do<td>2<td>None</table>": (
        "- Name: if\n\n  Use:\n\n  ```\n  if a:\n\n    b\n  ```\n\n- Name: do\n\n  Since: 2\n\n  Use: None"
    ),
    '<p>Footnotes</p><aside class="footnote-list"><aside class="footnote"><span>[1]</span>'
    '<p>See <a href="/b">the whole book</a>.</aside></aside>': "Footnotes\n\n[1] See the whole book.",
    "<blockquote><cite>Ann wrote:</cite>Hello</blockquote>": "> Ann wrote:\n> Hello",
    '<figure class="wp-block-table"><table><tr><td>a<td>b</table>'
    "<figcaption>Two letters</figcaption></figure>": ("| a | b |\n| --- | --- |\n\nTwo letters"),
    '<div class="math"><span class="eqno">(1)</span>\\[a^2 +\n b\\]</div>': "$$a^2 +\nb$$",
    '<script type="math/tex; mode=display">\\int x</script>': "$$\\int x$$",
}


@pytest.mark.parametrize(("markup", "text"), BLOCKS.items())
def test_structure_becomes_markdown(markup, text):
    assert in_article(markup) == text


ADDITIONS = [
    '<h2>One</h2><ul><li><a href="/a">Two</a><li><a href="/b">Three</a></ul>',
    '<h2 class="wp-block-heading">One</h2><ul class="wp-block-list"><li>Two<li>Three</ul>',
    '<div class="table-wrap"><table><caption>One</caption><tr><th>Two<th>A<tr><td><a href="/x">Three</a><td>4'
    "</table></div>",
    '<h2 id="x">One</h2><h3><a href="#y">Two</a></h3><p>Three it is.</p>',
    "<dl><dt>One<dd>Two</dl><details><summary>Three</summary><p>Inside.</p></details>",
    "<blockquote><p>One, Two.</p><footer>Three</footer></blockquote>",
]


@pytest.mark.parametrize(
    "box", ["<article>{}</article>", '<div class="content">{}</div>', "<form>{}</form>", "{}"]
)
@pytest.mark.parametrize("addition", ADDITIONS)
def test_a_small_page_keeps_all_that_its_author_wrote(box, addition):
    content = box.format(f"<p>{OPENING}</p>{addition}")
    for page in (content, f'<nav><a href="/">Menu</a></nav>{content}<footer><p>Copyright 2020</p></footer>'):
        text = udf("extract_page")(page)["text"]
        assert re.findall("Menu|One|Two|Three|Copyright", text.replace(OPENING, "")) == [
            "One",
            "Two",
            "Three",
        ]


def test_a_definition_keeps_its_terms():
    terms = "".join(f'<dt class="share related"><a href="/{name}">{name}</a></dt>' for name in ("f()", "g()"))
    text = in_article(f"<dl>{terms}<dd><p>{prose(2, sentences=4)}</p></dd></dl>")
    assert text == f"f()\n\ng()\n\n{prose(2, sentences=4)}"


def test_a_text_does_not_move_under_the_heading_before_its_own():
    names = ["Properties", "Methods", "Share", "Related"]
    sections = "".join(
        f'<section class="part"><h2 class="title"><a class="to" href="#{name}">{name}</a></h2>'
        f"<div><p>{prose(seed, sentences=4)}</p></div></section>"
        for seed, name in enumerate(names, 2)
    )
    assert re.findall("## (.*)", in_article(sections)) == names


def rendered(markup, kept):
    """The Markdown of the blocks whose numbers are `kept`, whatever the model thinks of them."""
    body, layout = library("pages.extraction").laid_out(parse(markup))
    return library("pages.markdown").markdown_of(body, layout, np.isin(np.arange(len(layout.blocks)), kept))


def test_named_columns_keep_their_rows():
    rows = '<tr><td><a href="/a">Tern</a><td>4<tr hidden><td>Auk<td>5'
    assert rendered(f"<table><tr><th>Boat<th>Oars{rows}</table>", [0, 1]) == (
        "| Boat | Oars |\n| --- | --- |\n| Tern | 4 |"
    )


def test_a_term_that_stays_keeps_its_definition():
    _, layout = library("pages.extraction").laid_out(parse('<dl><dt>See also<dd><a href="/a">Oars</a></dl>'))
    page = library("pages.selection")._Page(layout, np.ones(2), np.array([0.9, 0.0]))
    page.keep_terms()
    assert page.kept.all()


@pytest.mark.parametrize(("said", "author"), [("By Ann", "Ann"), ("Byron", "Byron"), ("No Author", None)])
def test_an_author_is_a_name(said, author):
    assert udf("extract_page")(f'<meta name="author" content="{said}">')["author"] == author


def test_a_post_beside_its_author_is_no_table():
    posts = [prose(seed, sentences=2) for seed in (1, 2, 3)]
    page = f"<table><tr><td>Monday<td>#1<tr><td>Ann<td><p>{'<p>'.join(posts)}</table>"
    assert whole(page).split("\n\n") == ["Monday", "#1", "Ann", *posts]


def test_a_linked_heading_stays_if_it_is_the_title_and_not_the_logo():
    head = '<title>Why do boats float? - Sea</title><h1 class="logo"><a href="/">Sea</a></h1>'
    body = f'<div class="post"><p>{OPENING}</p></div>'
    question = '<h1><a href="/q">Why do boats float?</a></h1>'
    assert udf("extract_page")(head + question + body)["text"] == f"# Why do boats float?\n\n{OPENING}"
    assert udf("extract_page")(head + body)["text"] == OPENING


def test_a_sidebar_does_not_stay_for_being_set_as_a_listing():
    links = "".join(f'<li><a href="/{n}">Archive {n}</a>' for n in range(3))
    side = f'<aside class="widget sidebar"><ul>{links}</ul><pre>About this blog</pre></aside>'
    foot = '<div class="footer copyright"><p style="white-space: pre-wrap">All rights reserved</p></div>'
    assert udf("extract_page")(f"<article><p>{OPENING}</p></article>{side}{foot}")["text"] == OPENING


def test_a_hidden_span_around_a_block_cuts_no_character():
    assert whole("a<br><span hidden><div></div>éé</span>") == "a\n\néé"


def test_a_lone_surrogate_costs_only_itself():
    assert whole("<p>a\ud800b") in ("a?b", "a\ufffdb")


def test_cells_that_span_every_row_do_not_multiply_the_text():
    assert len(whole("<table>" + "<tr><td rowspan=9999 colspan=50>a<td>b" * 500)) < 200_000


def test_an_article_loses_its_teasers_and_a_forum_keeps_its_posts():
    teasers = "".join(f'<li><a href="/{n}">Ten more things about boats, part {n}</a></li>' for n in range(5))
    extras = f"""<div class="newsletter-signup"><p>Sign up for our newsletter to get the news.</p></div>
        <div class="related-posts"><h3>Related articles</h3><ul>{teasers}</ul></div>"""
    ending = prose(2, sentences=4)
    assert in_article(f"<p>{ending}</p>{extras}") == ending
    posts = [prose(seed, sentences=1 + seed % 3) for seed in range(3, 9)]
    thread = "".join(
        f"""<li class="message"><div class="message-user"><a href="/u">User {n}</a></div>
        <div class="message-body">{post}</div><a class="button" href="/r">Reply</a></li>"""
        for n, post in enumerate(posts)
    )
    text = udf("extract_page")(f'<h1>Boats</h1><ol class="thread">{thread}</ol>')["text"]
    assert all(f"\n\n{post}" in text for post in posts) and "Reply" not in text


def test_a_page_says_who_wrote_it_and_whether_it_may_be_trained_on():
    data = (
        '{"@graph": [{"headline": "x", "author": [{"name": "A. Writer"}], "datePublished": "2021-03-04T05"}]}'
    )
    head = f'<title> Tea\n time </title><script type="application/ld+json">{data}</script>'
    page = udf("extract_page")(f'{head}<meta name="robots" content="index, NoAI"><p>Hot.')
    assert page == {
        "text": "Hot.",
        "title": "Tea time",
        "author": "A. Writer",
        "date": "2021-03-04",
        "no_ai_training": True,
    }
    bare = udf("extract_page")(
        '<meta name="robots" content="noindex, noimageai"><meta name="date" content="x">'
    )
    assert bare == {"text": "", "title": None, "author": None, "date": None, "no_ai_training": False}


TAGS = "p div span b a li ul ol table tr td th blockquote pre code h2 sup sub br dl dd caption em my-tag"
VISIBLE = st.text(
    st.sampled_from("abXY19<&>\"'−≤不能é😀*_") | st.characters(categories=["L", "S"]), max_size=6
)
PIECES = st.one_of(
    VISIBLE.map(lambda text: (html.escape(text), text)),
    st.sampled_from([" ", "\n", "&nbsp;", "<!-- <p> -->"]).map(lambda markup: (markup, "")),
    st.tuples(
        st.sampled_from(["<{}>", "</{}>", '<{} href="x" class="a b">']), st.sampled_from(TAGS.split())
    ).map(lambda pair: (pair[0].format(pair[1]), "")),
)


@given(st.lists(PIECES, max_size=60))
def test_no_visible_character_of_a_kept_block_is_lost(pieces):
    markup, visible = ("".join(side) for side in zip(*pieces, ("", ""), strict=True))
    assert Counter(visible) - Counter(whole(markup)) == Counter()


@given(
    st.lists(st.sampled_from(re.findall(r"<[^>]*>|[^<]+", "".join([*INLINE, *BLOCKS]))) | st.text(max_size=4))
)
def test_any_broken_markup_gives_a_text(pieces):
    text = udf("extract_page")("".join(pieces))["text"]
    assert "\0" not in text and len(text.encode()) <= 100 + 10 * len("".join(pieces))


@pytest.mark.parametrize("piece", ["<div>a b", "<ul><li>a b", "<table><tr><td>a<td>b", "<blockquote>a b"])
def test_a_page_of_any_depth_keeps_its_words_and_stays_small(piece):
    text = whole(piece * 3000)
    assert text.count("a") == text.count("b") == 3000 and len(text) < 200_000


def test_the_code_names_its_weights():
    model = library("pages.model")
    assert hashlib.sha256(model.WEIGHTS.read_bytes()).hexdigest() == model.WEIGHTS_SHA256


@pytest.mark.slow
def test_the_main_text_of_unseen_sites_is_found():
    pages = labelled_pages(shared_file("web/wcxb-html-dev.jsonl.gz").parent)
    scores = [
        f1_of(page, udf("extract_page")(page.html)["text"])
        for page in pages
        if page.set == "wcxb" and page.fold == HELD_OUT
    ]
    assert len(scores) > 300 and mean(scores) > 0.85
