"""Replace what one of Python's regular expressions matches."""

from random import Random

import regex

from etl import udf

# With this timeout, a pattern that backtracks without end stops the build, which names the document.
PATTERN_SECONDS = 60


@udf
def replace_matches(text: str, pattern: str, replacement: str = "") -> str:
    r"""Replace each match of a pattern in Python's syntax, as in replace_content_mapper.

    A dot matches a newline too.
    `replace_patterns` is faster, but has no lookarounds, and its `\w` and `\d` know only ASCII.

    Example: replace_matches('5 €, 7 kg', '(\d)(?= €)', '\1.00') => '5.00 €, 7 kg'
    """
    return regex.sub(pattern, replacement, text, flags=regex.DOTALL, timeout=PATTERN_SECONDS)


@udf
def scramble_digits(text: str, pattern: str, before: str = "", after: str = "", seed: int = 1) -> str:
    r"""Put made-up digits in each match, as in card___replace_card_number and nin___replace_korean_rrn.

    The digits follow the seed and the rest of the text, so they tell nothing of the real ones. `before` and
    `after` go around the match.

    Example: scramble_digits('No. 1 is 12-34', '\d+-\d+', '<', '>') like 'No. 1 is <__-__>' => true
    """
    rest = replace_matches(text, pattern)
    if rest == text:
        return text
    random = Random(f"{seed}:{rest}")

    def scrambled(match: regex.Match[str]) -> str:
        return before + regex.sub(r"\d", lambda _: str(random.randrange(10)), match[0]) + after

    return regex.sub(pattern, scrambled, text, flags=regex.DOTALL, timeout=PATTERN_SECONDS)
