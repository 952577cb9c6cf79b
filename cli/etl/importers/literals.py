"""Quote a recipe's values, so that they cannot become code in SQL, in Jinja or in comments."""

import json
import re
import textwrap

_JINJA_BLOCK = re.compile(r"\{\{ (.*?) \}\}", re.DOTALL)
_ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r", "\\": "\\\\"}


class Sql(str):
    """This string is code, and goes into a model as it is."""


def sql(value: object) -> Sql:
    if isinstance(value, Sql):
        return value
    if value is None or isinstance(value, bool | int | float):
        return Sql(json.dumps(value))
    if isinstance(value, list | tuple):
        return Sql(f"[{', '.join(map(sql, value))}]")
    if isinstance(value, dict):
        return Sql(f"map {{{', '.join(f'{sql(key)}: {sql(one)}' for key, one in value.items())}}}")
    return Sql(_string(str(value)))


def jinja(value: object) -> Sql:
    """Write a value as a Jinja expression. SQL becomes a string, with its own Jinja joined in."""
    if isinstance(value, Sql):
        parts = enumerate(_JINJA_BLOCK.split(value))
        return Sql(" ~ ".join(part if at % 2 else jinja(part) for at, part in parts if part) or "''")
    if value is None or isinstance(value, bool | int | float):
        return Sql("none" if value is None else json.dumps(value))
    if isinstance(value, list | tuple):
        return Sql(f"[{', '.join(map(jinja, value))}]")
    if isinstance(value, dict):
        pairs = ", ".join(f"{jinja(key)}: {jinja(one)}" for key, one in value.items())
        return Sql("{" + pairs + (" }" if pairs.endswith("}") else "}"))
    text = str(value)
    quote = '"' if "'" in text and '"' not in text else "'"
    body = "".join(_in_jinja(character, quote) for character in text)
    # No block seems to start or end within the string.
    return Sql(quote + re.sub(r"(?<=\{)\{|(?<=\})\}", lambda brace: f"\\x{ord(brace[0]):x}", body) + quote)


def comment(text: str, mark: str = "--") -> str:
    plain = "".join(character if character.isprintable() else " " for character in text)
    lines = textwrap.wrap(re.sub(r"\{(?=[{%#])", "{ ", plain), 106, break_on_hyphens=False)
    return "".join(f"{mark} {line}\n" for line in lines)


def identifier(text: str, noun: str = "field") -> str:
    """Make an identifier of a text. `noun` replaces words in other scripts, and precedes a leading digit."""
    name = re.sub(
        r"[^a-z0-9]+", "_", re.sub(r"(?<![^\W_])[^\W\0-\x7f]+(?![^\W_])", noun, text.lower())
    ).strip("_")
    return name if name[:1].isalpha() else f"{noun}_{name}".rstrip("_")


def _string(text: str) -> str:
    """Write a SQL string literal, cut where Jinja would see a tag and at unprintable characters."""
    pieces: list[str] = []
    run = ""
    for character in text:
        is_hidden = not character.isprintable() and character not in _ESCAPES
        if run and (is_hidden or (run[-1] == "{" and character in "{%#")):
            pieces, run = [*pieces, _quoted(run)], ""
        if is_hidden:
            pieces.append(f"chr({ord(character)})")
        else:
            run += character
    if run or not pieces:
        pieces.append(_quoted(run))
    return pieces[0] if len(pieces) == 1 else f"({' || '.join(pieces)})"


def _quoted(text: str) -> str:
    doubled = text.replace("'", "''")
    return f"'{doubled}'" if text.isprintable() else f"e'{doubled.translate(str.maketrans(_ESCAPES))}'"


def _in_jinja(character: str, quote: str) -> str:
    if character in _ESCAPES or character == quote:
        return _ESCAPES.get(character, "\\" + character)
    return character if character.isprintable() else character.encode("unicode_escape").decode()
