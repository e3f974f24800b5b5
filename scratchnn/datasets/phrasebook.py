"""A synthetic English-French phrasebook, from a small model-written grammar.

It is small, but it has what makes French hard for a word-by-word model: gender, agreement,
adjectives that move, elision, and a negation in two parts.
"""

import itertools
import re
from collections.abc import Iterator

from scratchnn.text.readers import Pair


def _rows(table: str) -> list[list[str]]:
    return [[cell.strip() for cell in row.split(",")] for row in table.split(";")]


# English, French, gender
THINGS = _rows("""truck, camion, m; car, voiture, f; bicycle, vélo, m; house, maison, f;
    book, livre, m; shirt, chemise, f; hat, chapeau, m; suitcase, valise, f; table, table, f;
    umbrella, parapluie, m; scarf, écharpe, f; boat, bateau, m; plate, assiette, f""")
PLACES = _rows("""train station, gare, f; museum, musée, m; hotel, hôtel, m; beach, plage, f;
    market, marché, m; school, école, f; airport, aéroport, m; bank, banque, f; park, parc, m""")
# English, masculine, feminine. Those of age and size come before the noun, and colours after it.
BEFORE = _rows("old, vieux, vieille; small, petit, petite; big, grand, grande")
AFTER = _rows("""yellow, jaune, jaune; red, rouge, rouge; green, vert, verte; blue, bleu, bleue;
    white, blanc, blanche; black, noir, noire""")
PEOPLE = _rows("I, je; you, vous; he, il; she, elle; we, nous; they, ils")
HAVE = ["ai", "avez", "a", "a", "avons", "ont"]
GO = ["vais", "allez", "va", "va", "allons", "vont"]
BE = ["am", "are", "is", "is", "are", "are"]
WANT = ["veux", "voulez", "veut", "veut", "voulons", "veulent"]
PAST = _rows("see, saw, vu; buy, bought, acheté; sell, sold, vendu; find, found, trouvé")
TIMES = _rows("today, aujourd'hui; tomorrow, demain; tonight, ce soir; on Monday, lundi")


def _things() -> Iterator[tuple[str, str, bool]]:
    """With up to two adjectives, and no article: English, French, and whether it is feminine."""
    none = [["", "", ""]]
    for (thing, chose, gender), size, colour in itertools.product(
        THINGS, none + BEFORE, none + AFTER
    ):
        form = 2 if gender == "f" else 1
        yield f"{size[0]} {colour[0]} {thing}", f"{size[form]} {chose} {colour[form]}", form == 2


def _sentences() -> Iterator[Pair]:
    for (thing, chose, feminine), (k, (who, qui)) in itertools.product(
        _things(), enumerate(PEOPLE)
    ):
        un, le = ("une", "la") if feminine else ("un", "le")
        s = "s" * (who in ("he", "she"))
        yield f"{who} want{s} a {thing}.", f"{qui} {WANT[k]} {un} {chose}."
        for verb, past, participle in PAST:
            yield f"{who} {past} a {thing}.", f"{qui} {HAVE[k]} {participle} {un} {chose}."
            yield (
                f"{who} did not {verb} the {thing}.",
                f"{qui} ne {HAVE[k]} pas {participle} {le} {chose}.",
            )
    for thing, chose, feminine in _things():
        yield f"where is my {thing}?", f"où est {'ma' if feminine else 'mon'} {chose} ?"
    for place, lieu, gender in PLACES:
        le = "la" if gender == "f" else "le"
        yield f"where is the {place}?", f"où est {le} {lieu} ?"
        for (k, (who, qui)), (when, quand) in itertools.product(enumerate(PEOPLE), TIMES):
            end, fin = f"going to the {place} {when}.", f"à {le} {lieu} {quand}."
            yield f"{who} {BE[k]} {end}", f"{qui} {GO[k]} {fin}"
            yield f"{who} {BE[k]} not {end}", f"{qui} ne {GO[k]} pas {fin}"


def _written(sentence: str, rules: list[tuple[str, str]]) -> str:
    sentence = " ".join(sentence.split()).replace(" .", ".")
    for pattern, replacement in rules:
        sentence = re.sub(pattern, replacement, sentence)
    return sentence[0].upper() + sentence[1:]


def phrasebook() -> list[Pair]:
    vowel = "(?=[aeéèiouh])"
    english = [(r"\ba (?=[aeiou])", "an ")]
    french = [(rf"\b([jnl])[ea] {vowel}", r"\1'"), (rf"\bma {vowel}", "mon "), ("à le ", "au ")]
    return [(_written(a, english), _written(b, french)) for a, b in _sentences()]
