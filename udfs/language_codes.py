"""Convert any code for a language to the one that `detect_language` would give."""

from functools import cache

_USUAL = {"nb": "no", "fil": "tl", "zxx": "und"}
_SCRIPTS = {"Hans": "Hani", "Hant": "Hani", "Kore": "Hang"}


@cache
def usual_code(written: str) -> str | None:
    """Turn a code like `deu_Latn` into `de`.

    A script that is unusual for the language stays, as in `sr-Latn`.
    """
    import langcodes

    if not langcodes.tag_is_valid(written):
        return None
    language = langcodes.Language.get(written).prefer_macrolanguage()
    code = _USUAL.get(language.language or "", language.language or "und")
    if code == "und" or not language.script:
        return code
    usual = langcodes.Language.make(language.language).maximize().script or ""
    is_usual = _SCRIPTS.get(language.script, language.script) == _SCRIPTS.get(usual, usual)
    return code if is_usual else f"{code}-{language.script}"
