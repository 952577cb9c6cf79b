"""Define what each HTML tag means for the text in it."""

import numpy as np

BLOCK, VOID, PRE, LINK, BOLD, CODE, BREAK = (1 << bit for bit in range(7))
# What a block may stand in, at any depth. All after IN_HEADING come from attributes.
REGIONS = (
    "nav",
    "aside",
    "footer",
    "header",
    "form",
    "article",
    "main",
    "li",
    "table",
    "blockquote",
    "figure",
)
IN_HEADING, HIDDEN, KEEPS_LINES, IN_NOTE = (1 << len(REGIONS) + bit for bit in range(4))
# An inline element that is shown apart from its neighbours. What it holds does not inherit this.
APART = IN_NOTE << 1
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

_FLAGS = {
    BLOCK: """address article aside blockquote body caption center dd details dialog dir div dl dt fieldset
        figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol p pre
        search section summary table tbody td tfoot th thead tr ul""",
    VOID: """area base basefont bgsound br col embed frame hr img input keygen link meta param source track
        wbr""",
    PRE: "pre",
    LINK: "a button",
    BOLD: "b strong",
    CODE: "code kbd samp tt",
    BREAK: "br",
}
# A tag's number is its place here. 0 is any other.
NAMES = ("", *sorted({name for names in _FLAGS.values() for name in names.split()}))
NUMBERS = {name: number for number, name in enumerate(NAMES)}
FLAGS = np.array([sum(flag for flag, names in _FLAGS.items() if name in names.split()) for name in NAMES])
REGION_BITS = np.array(
    [1 << REGIONS.index(name) if name in REGIONS else IN_HEADING * (name in HEADINGS) for name in NAMES]
)
