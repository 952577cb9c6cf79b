"""Do the code blocks and formulas of Sphinx's pages come out as their reStructuredText has them?"""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from udfs.pages.extraction import extract_page

_CODE = re.compile(r"\s*\.\. (?:code-block|code|sourcecode)::|(?!\s*\.\. ).*\S.*::$|\s*::$")
_MATH = re.compile(r"\s*\.\. math::(.*)")
# What stands in these is not on the page.
_UNSHOWN = re.compile(
    r"\s*\.\.(?: (?!\S+ ?::|\[|_|\|)| (?:only|testsetup|testcleanup|todo|raw|graphviz) ?::|$)"
)
_FENCED = re.compile(r"(?ms)^([ >]*?)(?:(?:-|\w+\.) )*(`{3,})[\w+#]*\n(.*?)\n([ >]*)\2$")


def check_manuals(folder: Path, is_verbose: bool = False) -> Counter[str]:
    """Of every page below `folder` that has its source beside it, and a code block or a formula in that."""
    counts = Counter[str]()
    for source in sorted(folder.glob("**/_sources/**/*.rst.txt")):
        page = Path(str(source).replace("/_sources/", "/").replace(".rst.txt", ".html"))
        if not page.is_file() or not (wanted := list(_in_source(source.read_text()))):
            continue
        counts["pages"] += 1
        text = extract_page(page.read_text())["text"]
        listings = {
            _trimmed("\n".join(line[len(found[4]) :] for line in found[3].split("\n")))
            for found in _FENCED.finditer(text)
        }
        prose = re.sub(r"(?m)^[ >]+", "", _FENCED.sub("", text)).replace("\\|", "|")
        formulas = "".join(re.sub(r"\\(begin|end)\{(split|aligned|align)\}", "", prose).split())
        for kind, written in wanted:
            bare = "".join(
                re.sub(r"\\(begin|end)\{(split|aligned|align)\}", "", written).replace("\\|", "|").split()
            )
            is_equal = written in listings if kind == "code blocks" else f"${bare}$" in formulas
            counts[kind] += 1
            counts[f"equal {kind}"] += is_equal
            if is_verbose and not is_equal:
                print(f"{page}: {written[:100]!r}")
    return counts


def _in_source(text: str) -> Iterator[tuple[str, str]]:
    lines, at, prose = text.expandtabs().splitlines(), 0, []
    while at < len(lines):
        line, stop = lines[at], at + 1
        depth = len(re.match(r"\s*(?:(?:[-*]|#\.|\(?\d+[.)]) +)?", line)[0])  # type: ignore[index]
        while stop < len(lines) and (
            not lines[stop].strip() or len(lines[stop]) - len(lines[stop].lstrip()) > depth
        ):
            stop += 1
        body = (
            re.sub(r"\A(?:\s*:[\w-]+:.*\n)+", "", "\n".join(lines[at + 1 : stop]) + "\n")
            if ".. " in line
            else "\n".join(lines[at + 1 : stop])
        )
        if math := _MATH.match(line):
            if "\n\n" not in (written := (math[1] + "\n" + body).strip()):
                yield "formulas", written
        elif _CODE.match(line) and (
            ".. " in line or not lines[at + 1 : stop][:1] or not lines[at + 1].strip()
        ):
            # Sphinx takes out doctest's directives.
            code = re.sub(r"(?m)[ \t]*# *doctest:.*$|^[ \t]*<BLANKLINE>$", "", textwrap.dedent(body))
            if code.strip():
                yield "code blocks", _trimmed(code)
        elif not _UNSHOWN.match(line):
            stop = at + 1
        prose.append(line)
        at = stop
    yield from (("formulas", one) for one in re.findall(r":math:`([^`]+)`", "\n".join(prose)))


def _trimmed(code: str) -> str:
    return "\n".join(line.rstrip() for line in code.strip("\n").split("\n")).strip("\n")
