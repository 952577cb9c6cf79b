"""Convert Word's equations (OMML) to LaTeX."""

import re

from etl.formats.readers.word.elements import UNSEEN, Element, child, is_on, members, name_of, value

_NAMES = """
    α alpha β beta γ gamma δ delta ε epsilon ϵ epsilon ζ zeta η eta θ theta ι iota κ kappa λ lambda μ mu ν nu
    ξ xi π pi ρ rho σ sigma τ tau υ upsilon φ varphi ϕ phi χ chi ψ psi ω omega Γ Gamma Δ Delta Θ Theta
    Λ Lambda Ξ Xi Π Pi Σ Sigma Φ Phi Ψ Psi Ω Omega ∑ sum ∏ prod ∐ coprod ∫ int ∬ iint ∭ iiint ∮ oint ⋃ bigcup
    ⋂ bigcap ⋁ bigvee ⋀ bigwedge ∞ infty ∂ partial ∇ nabla ± pm ∓ mp × times ÷ div ⋅ cdot · cdot ∙ cdot ∘ circ
    ≤ leq ≥ geq ≠ neq ≈ approx ≡ equiv ∼ sim ∝ propto ≪ ll ≫ gg → to ← leftarrow ↔ leftrightarrow ⇒ Rightarrow
    ⇔ Leftrightarrow ↦ mapsto ∈ in ∉ notin ⊂ subset ⊆ subseteq ∪ cup ∩ cap ∅ emptyset ∀ forall ∃ exists ¬ neg
    ∧ wedge ∨ vee ⊕ oplus ⊗ otimes ⊥ perp … ldots ⋯ cdots ⋮ vdots ⋱ ddots ⟨ langle ⟩ rangle
    〈 langle 〉 rangle ℏ hbar ℓ ell ∖ setminus ⌊ lfloor ⌋ rfloor ⌈ lceil ⌉ rceil \\ backslash
"""
_SYMBOLS = str.maketrans(
    {symbol: f"\\{name} " for symbol, name in re.findall(r"(\S) (\w+)", _NAMES)}
    | {symbol: f"\\{symbol}" for symbol in "{}%#&$_"}
    | {"−": "-", "′": "'", "″": "''", "∗": "*", "‖": "\\|", "∥": "\\|", "\xa0": " "}
    | dict.fromkeys("\u2061\u2062\u2063\u2064\u200b", "")
)
_FUNCTIONS = re.compile("(arc)?(sin|cos|tan|cot|sec|csc)h?|log|ln|exp|lim|max|min|sup|inf|det|dim|gcd|arg")
_MARKS = """
    \u0300 grave \u0301 acute \u0302 hat \u0303 tilde \u0304 bar \u0305 overline \u0306 breve \u0307 dot
    \u0308 ddot \u030c check \u20d7 vec \u20d6 overleftarrow \u20db dddot ‾ overline ¯ overline ^ hat ~ tilde
    → vec ⏞ overbrace ⏟ underbrace
"""
_ACCENTS = dict(re.findall(r"(\S) (\w+)", _MARKS))
_FONTS = {"double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak", "b": "mathbf"}
_FONTS |= {"bi": "boldsymbol", "sans-serif": "mathsf", "monospace": "mathtt"}
_ALIGN = "\0"


def latex_of(math: Element) -> str:
    latex = " ".join(_row(math).replace(_ALIGN, "\\&").split())
    # What is left is a space that ends a command, or that is within a text.
    return re.sub(r"(\\text\{(?:\\.|[^}\\])*\})|(?<!\\) (?=[\W\d_])(?!\\)", lambda one: one[1] or "", latex)


def _row(element: Element) -> str:
    return "" if element is None else "".join(map(_latex, element))


def _latex(element: Element) -> str:
    name = name_of(element)
    if name in UNSEEN or name.endswith("Pr"):
        return ""
    if name == "r":
        return _token(element)
    settings = child(element, f"{name}Pr")
    if child(settings, "ctrlPr", "del") is not None:
        return "".join(map(_row, element))

    def part(inner: str) -> str:
        return _row(child(element, inner)).strip()

    def setting(key: str, default: str) -> str:
        return default if (text := value(settings, key)) is None else text

    def scripts() -> str:
        lower, upper = ("" if is_on(child(settings, f"{one}Hide")) else part(one) for one in ("sub", "sup"))
        primes = upper if set(upper) == {"'"} else ""
        return f"_{{{lower}}}" * bool(lower) + (primes or f"^{{{upper}}}" * bool(upper))

    match name:
        case "f" if setting("type", "") == "lin":
            return f"{_grouped(part('num'), '()')}/{_grouped(part('den'), '()')}"
        case "f" if setting("type", "") == "noBar":
            return f"{{{part('num')} \\atop {part('den')}}}"
        case "f":
            return f"\\frac{{{part('num')}}}{{{part('den')}}}"
        case "sSup" | "sSub" | "sSubSup":
            return _grouped(part("e")) + scripts()
        case "sPre":
            return "{}" + scripts() + _grouped(part("e"))
        case "rad":
            degree = "" if is_on(child(settings, "degHide")) else part("deg")
            return f"\\sqrt{f'[{degree}]' * bool(degree)}{{{part('e')}}}"
        case "nary":
            return f"{setting('chr', '∫').translate(_SYMBOLS).strip()}{scripts()} {part('e')} "
        case "d":
            marks = (("begChr", "("), ("sepChr", "|"), ("endChr", ")"))
            return _bracketed(element, *(setting(*mark).translate(_SYMBOLS) for mark in marks))
        case "func":
            return f"{part('fName')} {part('e')} "
        case "limLow" | "limUpp":
            base, mark, command = part("e"), *(("_", "underset") if name == "limLow" else ("^", "overset"))
            if part("lim") in ("⏞", "⏟"):
                return f"\\{_ACCENTS[part('lim')]}{{{base}}}"
            if _FUNCTIONS.fullmatch(base[1:]) or base.startswith(("\\underbrace", "\\overbrace")):
                return f"{base}{mark}{{{part('lim')}}}"
            return f"\\{command}{{{part('lim')}}}{{{base}}}"
        case "acc" | "groupChr":
            sign = setting("chr", "\u0302" if name == "acc" else "⏟")
            side = "overset" if name == "acc" or setting("pos", "") == "top" else "underset"
            command = _ACCENTS.get(sign) or f"{side}{{{sign.translate(_SYMBOLS)}}}"
            return f"\\{command}{{{part('e')}}}"
        case "bar":
            return f"\\{'overline' if setting('pos', '') == 'top' else 'underline'}{{{part('e')}}}"
        case "borderBox":
            return f"\\boxed{{{part('e')}}}"
        case "phant" if setting("show", "1") in ("0", "off", "false"):
            return ""
        case "m":
            rows = (" & ".join(map(_row, members(row, "e"))) for row in members(element, "mr"))
            return "\\begin{matrix}" + " \\\\ ".join(rows) + "\\end{matrix}"
        case "eqArr":
            rows = (_row(row).replace(_ALIGN, "&") for row in members(element, "e"))
            return "\\begin{aligned}" + " \\\\ ".join(rows) + "\\end{aligned}"
    return _row(element)


def _grouped(latex: str, brackets: str = "{}") -> str:
    is_one = re.fullmatch(r".|\\[A-Za-z]+(\{\w+\})?|[\d.]+|\([^()]*\)", latex)
    return f"{latex} " if is_one else f"{brackets[0]}{latex}{brackets[1]}"


def _bracketed(element: Element, opening: str, separator: str, closing: str) -> str:
    inner = separator.join(map(_row, members(element, "e")))
    stack = child(element, "e", "f")
    if opening == "(" and value(stack, "fPr", "type") == "noBar" and inner == _latex(stack):
        return f"\\binom{{{_row(child(stack, 'num'))}}}{{{_row(child(stack, 'den'))}}}"
    if "\\begin{" in inner or "\\frac" in inner:
        return f"\\left{opening or '.'}{inner}\\right{closing or '.'}"
    return opening + inner + closing


def _token(run: Element) -> str:
    text = "".join(one.text or "" for one in members(run, "t"))
    # A run has the settings of maths, and those of any text.
    settings = {name_of(one): one for group in run.iterchildren("{*}rPr") for one in group}
    if is_on(settings.get("vanish")):
        return ""
    if _FUNCTIONS.fullmatch(text):
        return f"\\{text} "
    if is_on(settings.get("nor")) and text.strip():
        return "\\text{" + re.sub(r"([{}%#&$_])", r"\\\1", text) + "}"
    latex, style = text.replace("&", _ALIGN).translate(_SYMBOLS), value(settings.get("sty")) or ""
    font = _FONTS.get(value(settings.get("scr")) or "") or _FONTS.get(style)
    if not font and style == "p" and len(text) > 1 and text.isascii():
        font = "mathrm"
    return f"\\{font}{{{latex.strip()}}}" if font and text.isalpha() else latex
