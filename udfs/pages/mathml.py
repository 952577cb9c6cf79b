"""Write MathML that comes without its source as LaTeX."""

import re

from turbohtml import Element, Text

_NAMES = """
    α alpha β beta γ gamma δ delta ε epsilon ϵ epsilon ζ zeta η eta θ theta ι iota κ kappa λ lambda μ mu
    ν nu ξ xi π pi ρ rho σ sigma τ tau υ upsilon φ varphi ϕ phi χ chi ψ psi ω omega Γ Gamma Δ Delta
    Θ Theta Λ Lambda Ξ Xi Π Pi Σ Sigma Φ Phi Ψ Psi Ω Omega ∑ sum ∏ prod ∫ int ∬ iint ∮ oint ∞ infty
    ∂ partial ∇ nabla ± pm ∓ mp × times ÷ div ⋅ cdot · cdot ∘ circ ≤ leq ≥ geq ≠ neq ≈ approx ≡ equiv
    ∼ sim ∝ propto ≪ ll ≫ gg → to ← leftarrow ↔ leftrightarrow ⇒ Rightarrow ⇔ Leftrightarrow ↦ mapsto
    ∈ in ∉ notin ⊂ subset ⊆ subseteq ∪ cup ∩ cap ∅ emptyset ∀ forall ∃ exists ¬ neg ∧ wedge ∨ vee
    ⊕ oplus ⊗ otimes ⊥ perp … ldots ⋯ cdots ⟨ langle ⟩ rangle ℏ hbar ℓ ell ∖ setminus ⌊ lfloor ⌋ rfloor
    ⌈ lceil ⌉ rceil \\ backslash
"""
_SYMBOLS = str.maketrans(
    {symbol: f"\\{name} " for symbol, name in re.findall(r"(\S) (\w+)", _NAMES)}
    | {symbol: f"\\{symbol}" for symbol in "{}%#&$_"}
    | {"−": "-", "′": "'", "∗": "*", "‖": "\\|", "\xa0": " "}
    | dict.fromkeys("\u2061\u2062\u2063\u2064\u200b", "")
)
_FUNCTIONS = re.compile("(arc)?(sin|cos|tan|cot|sec|csc)h?|log|ln|exp|lim|max|min|sup|inf|det|dim|gcd|arg")
_ACCENTS = {
    "^": "hat",
    "ˆ": "hat",
    "¯": "overline",
    "‾": "overline",
    "―": "overline",
    "~": "tilde",
    "˜": "tilde",
}
_ACCENTS |= {
    "→": "vec",
    "\u20d7": "vec",
    "˙": "dot",
    "¨": "ddot",
    "⏞": "overbrace",
    "⏟": "underbrace",
    "_": "underline",
}
_FONTS = {"bold": "mathbf", "double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak"}
_UNSEEN = ("annotation", "annotation-xml", "mphantom", "none", "mprescripts")
_DEEPEST = 60


def latex_of(math: Element) -> str:
    # Spaces count only in text, and between a command and a letter.
    spaced = " ".join(_latex(math, 0).split())
    return re.sub(r"(\\text\{(?:\\.|[^\\}])*+\})|(?<!\\) (?=[\W\d_])(?!\\)", r"\1", spaced)


def script_mark(mark: str, text: str, is_followed: bool = False) -> str:
    """Write a script as `^2` or `^{n+1}`. A letter or a digit right after it also calls for the braces."""
    return f"{mark}{text}" if len(text) == 1 and text.isalnum() and not is_followed else f"{mark}{{{text}}}"


def _latex(element: Element, depth: int) -> str:
    tag = element.tag.rpartition(":")[2]
    if tag in _UNSEEN:
        return ""
    children = [child for child in element if isinstance(child, Element)]
    if tag in ("mi", "mn", "mo", "mtext", "ms") or depth > _DEEPEST:
        return _token(tag, element)
    if not children:
        return "".join(child.data for child in element if isinstance(child, Text)).strip() or " " * (
            tag == "mspace"
        )
    parts = [
        _latex(child, depth + 1).strip() if tag != "mrow" else _latex(child, depth + 1) for child in children
    ]
    base = parts[0] if re.fullmatch(r".|\\[A-Za-z]+|[\d.]+|\([^()]*\)|", parts[0]) else f"{{{parts[0]}}}"
    match tag, len(parts):
        case "mfrac", 2:
            name = "binom" if (element.attr("linethickness") or "").rstrip("ptxem") == "0" else "frac"
            return f"\\{name}{{{parts[0]}}}{{{parts[1]}}}"
        case "mroot", 2:
            return f"\\sqrt[{parts[1]}]{{{parts[0]}}}"
        case "mover" | "munder", 2 if accent := _ACCENTS.get(children[1].text.strip()):
            return f"\\{accent}{{{parts[0]}}}"
        case "msup" | "mover" | "msub" | "munder", 2:
            mark = "^" if tag in ("msup", "mover") else "_"
            return base + (parts[1] if set(parts[1]) == {"'"} else script_mark(mark, parts[1], True))
        case "msubsup" | "munderover", 3:
            return f"{base}_{{{parts[1]}}}^{{{parts[2]}}}"
        case "mmultiscripts", _:
            split = next(
                (at for at, child in enumerate(children) if child.tag.endswith("mprescripts")), len(parts)
            )
            return (
                f"{'{}' * (split < len(parts))}{_scripts(parts[split + 1 :])}{base}{_scripts(parts[1:split])}"
            )
        case "mfenced", _:
            opening, closing = (element.attr(*one) or "" for one in (("open", "("), ("close", ")")))
            separator = (element.attr("separators", ",") or "").strip()[:1]
            return opening.translate(_SYMBOLS) + separator.join(parts) + closing.translate(_SYMBOLS)
        case "mtable", _:
            return "\\begin{matrix}" + " \\\\ ".join(parts) + "\\end{matrix}"
        case "mtr" | "mlabeledtr", _:
            return " & ".join(parts[tag == "mlabeledtr" :])
        case "semantics" | "maction", _:
            return parts[0]
    joined = "".join(f"{part} " if re.search(r"\\[A-Za-z]+$", part[-20:]) else part for part in parts)
    return f"\\sqrt{{{joined.strip()}}}" if tag == "msqrt" else joined


def _token(tag: str, element: Element) -> str:
    text = element.text if tag == "mtext" else element.text.strip()
    if _FUNCTIONS.fullmatch(text):
        return f"\\{text} "
    if tag in ("mtext", "ms") and text.strip():
        return "\\text{" + re.sub(r"([{}%#&$_])", r"\\\1", text) + "}"
    font = _FONTS.get(element.attr("mathvariant") or "") or (
        "mathrm" if len(text) > 1 and text.isalpha() else ""
    )
    return f"\\{font}{{{text.translate(_SYMBOLS).strip()}}}" if font else text.translate(_SYMBOLS)


def _scripts(parts: list[str]) -> str:
    return "".join(f"{'_^'[at % 2]}{{{part}}}" for at, part in enumerate(parts) if part)
