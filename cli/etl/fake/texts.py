"""Make up texts of each kind: prose, code, boilerplate, spam and benchmark questions."""

from itertools import pairwise
from random import Random

from etl.fake.phrases import SLOTS, UNSPACED

_NAMES = ("Asha", "Bruno", "Chen", "Dalia", "Emeka", "Freya", "Goran", "Hana", "Ivo", "Juno")
_GOODS = ("pears", "stamps", "marbles", "candles", "tickets", "bricks", "buttons", "melons")
_MENU = ("Home", "About us", "Contact", "Privacy policy", "Accept cookies", "Sign in", "Share this page")
_OFFERS = ("cheap watches", "best casino", "miracle pills", "free followers", "instant loans")
_VERBS = ("load", "merge", "scale", "filter", "count", "rank", "split", "clip")
_NOUNS = ("rows", "prices", "scores", "events", "orders", "samples", "weights", "labels")


def prose(random: Random, language: str, sentences: int) -> str:
    """Make up sentences in which no two phrases meet twice, so that the text does not look repetitive."""
    gap, stop = ("", "。") if language in UNSPACED else (" ", ".")
    met: set[tuple[str, str]] = set()
    written: list[str] = []
    while len(written) < sentences:
        phrases = [random.choice(slot) for slot in SLOTS[language]]
        if met.isdisjoint(pairwise(phrases)):
            met.update(pairwise(phrases))
            sentence = gap.join(phrases) + stop
            written.append(sentence[0].upper() + sentence[1:])
    return "\n\n".join(gap.join(written[start : start + 5]) for start in range(0, sentences, 5))


def code(random: Random) -> str:
    functions = []
    for verb, noun in zip(random.sample(_VERBS, 3), random.sample(_NOUNS, 3), strict=True):
        limit = f"{random.choice(_VERBS)}_{random.randrange(1000)}"
        item = f"{noun[:-1]}_{random.randrange(100)}"
        functions.append(
            f"def {verb}_{noun}({noun}, {limit}={random.randrange(1000)}):\n"
            f"    result = []\n"
            f"    for {item} in {noun}:\n"
            f"        if {item} {random.choice('<>')} {limit}:  # case {random.randrange(10000)}\n"
            f"            result.append({item} {random.choice('+-*')} {random.randrange(1000)})\n"
            f"    return result\n"
        )
    return "\n\n".join(functions)


def boilerplate(random: Random) -> str:
    return "\n".join(random.sample(_MENU, 5) * random.randint(8, 14))


def spam(random: Random) -> str:
    offer = random.choice(_OFFERS)
    if random.random() < 0.5:
        return " ".join(f"Buy the {offer} and save {random.randrange(90)}%!" for _ in range(20))
    return " ".join(f"#{random.choice(_OFFERS).replace(' ', '')}{random.randrange(1000)}" for _ in range(80))


def contact_line(random: Random) -> str:
    # Masking spares example.org. No country can get the code ZZ, so this is nobody's address either.
    address = f"{random.choice(_NAMES).lower()}.{random.randrange(1000)}@mailroom.zz"
    return f"Questions go to {address.upper() if random.random() < 0.3 else address} at any time."


def benchmark_item(random: Random) -> tuple[str, str]:
    first, second = random.sample(_NAMES, 2)
    goods = random.choice(_GOODS)
    crates, each, given = (random.randint(11, 99) for _ in range(3))
    question = (
        f"{first} packs {crates} crates of {goods}, {each} in every crate. {second} takes away {given} "
        f"{goods} on day {random.randint(1, 365)}. How many {goods} does {first} still own?"
    )
    return question, str(crates * each - given)
