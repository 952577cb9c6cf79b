"""Convert language codes as people write them to those that the language detector gives."""

from contextlib import suppress
from pathlib import Path

from etl._hashes import file_digest
from etl._user_cache import remembered
from etl.display import excerpt
from etl.errors import ProjectError, suggest

UNKNOWN = "und"
# Where detectors differ from the standard's own choice.
_USUAL = {"nb": "no", "fil": "tl"}
_SCRIPTS = {"Hans": "Hani", "Hant": "Hani", "Kore": "Hang"}
_OF_CLD2 = {"iw": "he", "jw": "jv"}


def language_codes(written: object, is_cld2: bool = True) -> list[str]:
    """Return CLD2's code for each language, or all codes that another model may give, as `de`, `deu`."""
    names = written if isinstance(written, list | tuple) else str(written).replace(",", " ").split()
    names = [str(name).strip() for name in names]

    def work_out() -> list[str]:
        return list(dict.fromkeys(code for name in names for code in _codes(name, is_cld2)))

    # Loading the tables would add a tenth to a build that has nothing to do.
    return remembered(work_out, file_digest(Path(__file__)), names, is_cld2)


def _codes(name: str, is_cld2: bool) -> list[str]:
    import pycld2
    from langcodes import Language
    from langcodes.data_dicts import NORMALIZED_MACROLANGUAGES

    if name.lower() == UNKNOWN:
        return [UNKNOWN]
    detected = {
        one.lower(): code.partition("-")[0]
        for one, code in pycld2.LANGUAGES
        if one in pycld2.DETECTED_LANGUAGES
    }
    detected = {one: _OF_CLD2.get(code, code) for one, code in detected.items() if code != "xx"}
    language = None
    with suppress(ValueError):
        language = Language.get(name)
    if not (language and language.language and language.is_valid()):
        fix = suggest(name.lower(), [*detected, *detected.values()], "use ISO 639 codes, like en or deu")
        meant = detected.get(fix.partition("`")[2][:-2])
        fix = f"did you mean `{meant}`?" if meant else fix
        raise ProjectError(f"{excerpt(name)} is no language code", fix=fix)

    own, wider = language.language, language.prefer_macrolanguage().language or ""
    codes = [_USUAL.get(own, own), own, wider]
    if is_cld2:
        if not (known := [code for code in codes if code in detected.values()]):
            fix = "name another, or set `language_model` to a fastText model that knows this one"
            raise ProjectError(f"CLD2 never detects the language {excerpt(name)}", fix=fix)
        return known[:1]
    codes += [member for member, macro in (NORMALIZED_MACROLANGUAGES | _USUAL).items() if macro in codes]
    long = [Language.get(code, normalize=False).to_alpha3() for code in codes]
    if not language.script:
        return [name.lower(), *codes, *long]
    usual = Language.make(own).maximize().script
    is_usual = _SCRIPTS.get(language.script, language.script) == _SCRIPTS.get(usual or "", usual)
    return codes[:3] if is_usual else [f"{code}-{language.script}" for code in codes[:3]]
