"""The words that a translator was taught: how they are spelled, and what it had better copy."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from scratchnn.text.copying import NUMBER_MARKS, WORD_MARKS, Piece, find, pair_with_marks
from scratchnn.text.readers import Pair
from scratchnn.text.sentences import PICTURE, lower_case
from scratchnn.text.words import has_no_spaces

_LETTERS = r"(?:[^\W\d_]|[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0971-\u0e4e])+"
_WORD = re.compile(rf"{_LETTERS}(?:'{_LETTERS}){{0,3}}")  # with the vowel signs of other scripts
_NUMBER = re.compile(r"(?:(?<!\S)[-−+.])?[£¥₹]?\d+(?:[.,:/-]\d+)*(?:°[CF]?)?")
_VERBATIM = [
    r"(?i:https?://|www\.)(?:[^\s()]|\(\S{0,99}?\))*(?<![.,;:!?'\"])",
    r"(?<![\w.+'-])[\w.+'-]*[@#]\w+(?:[.-]\w+)*",  # a mail address, a handle or a tag
    r"(?<![\w.-])[\w.-]+\.(?i:com|org|net|edu|gov|io|uk|fr|txt|pdf|jpg|py)\b(?:/\S*[\w/])?",
    r"(?<!\w)(?!\d+(?i:st|nd|rd|th|s|am|pm|km|kg)\b)(?:\d+[A-Za-z]|[A-Za-z]+\d)\w*",  # 221B, MP3
    rf"(?:{PICTURE}|[=<>_|~^*#°§]|[£¥₹](?!\d))+",
]
_PART = re.compile(
    rf"(?P<verbatim>{'|'.join(_VERBATIM)})|(?P<number>{_NUMBER.pattern})"
    rf"|(?P<ordinal>(?<=\d)(?i:st|nd|rd|th)\b)|(?P<word>{_WORD.pattern})|. ?",
    re.DOTALL,
)

COMMON = 20  # a name that comes this often is learned as a word, with its gender
RARE = 2  # and one that comes no more often than this is not learned, even if it was translated
ENDING, STEM = 3, 4  # an unseen word is familiar if, with so many letters off, so many are known
INFORMAL = 0.25  # of the training sources are written as people type
PRACTICE = 0.2  # of the familiar words that could be copied, are


@dataclass
class Lexicon:
    words: list[str]  # as the sources spell them, the commonest first; without the rare names
    capitalised: bool = False  # sentences began with a capital
    copies_words: bool = False
    copies_numbers: bool = False

    @classmethod
    def of(cls, pairs: Sequence[Pair], earlier: Lexicon | None = None) -> Lexicon:
        """Words and numbers are copied only if the pairs do so. In some, 7 becomes "seven".

        An `earlier` lexicon keeps its ways, and gains words.
        """
        sources = [source for source, _ in pairs]
        numbers = [bool(find(n, t)) for source, t in pairs for n in _NUMBER.findall(source)]
        copies_numbers = sum(numbers) >= len(numbers) / 4
        if has_no_spaces("".join(sources[:1000])):
            return earlier or cls([], copies_numbers=copies_numbers)

        capitalised = sum(not source[0].islower() for source in sources) > 0.9 * len(sources)
        seen, kept, opening = Counter[str](), Counter[str](), Counter[str]()
        for source, target in pairs:
            words, in_target = _WORD.findall(source), re.findall(r"[^\W\d_]+", target)
            opening.update(words[:capitalised])  # these say nothing about their letter case
            seen.update(words[capitalised:])
            kept.update(w for w in words if len(w) > 2 and w.removesuffix("'s") in in_target)
        spelled = {lower_case(word): word for word, _ in reversed(seen.most_common())}
        for word, count in opening.items():
            usual = word if word in kept else lower_case(word)
            seen[spelled.get(lower_case(word), usual)] += count

        # Where most words stay the same, as in correcting text, it is the rare ones that change.
        copies_words = kept.total() >= COMMON and 0.003 < kept.total() / seen.total() < 0.4
        copies_words = earlier.copies_words if earlier else copies_words
        names = {
            word
            for word, count in seen.items()
            if word[0].isupper() and (count <= RARE or count / 2 < kept[word] and count < COMMON)
        }
        words = [w for w, _ in seen.most_common() if not (copies_words and w in names)]
        if earlier:
            return replace(earlier, words=list(dict.fromkeys(earlier.words + words)))
        return cls(words, capitalised, copies_words, copies_numbers)

    @cached_property
    def _known(self) -> set[str]:
        return set(self.words)

    @cached_property
    def _usual(self) -> dict[str, str]:
        """A word in lower case, or without its apostrophe too -> its commonest spelling."""
        lower = {lower_case(word): word for word in reversed(self.words)}
        return {key.replace("'", ""): word for key, word in lower.items() if "'" in key} | lower

    def pieces(self, sentence: str) -> list[Piece]:
        """The sentence in the spelling that the model knows, and with what to copy picked out."""
        sentence = re.sub(r"(?<=\w)[´`](?=\w)", "'", sentence)
        words = [word for word in _WORD.findall(sentence) if word.partition("'")[0] != "I"]
        is_a_title = len(words) > 1 and all(word[0].isupper() for word in words)
        caseless = is_a_title or sentence.isupper() or sentence.islower()
        pieces: list[Piece] = []
        for piece in self._parts(sentence, caseless):
            pieces.append(piece)
            if len(pieces) > 2 and _is_one_name(*pieces[-3:]):
                pieces[-3:] = [Piece("".join(piece.text for piece in pieces[-3:]), WORD_MARKS)]
        first = next((k for k, (text, _) in enumerate(pieces) if text[0].isalnum()), None)
        if self.capitalised and first is not None and not pieces[first].marks:
            pieces[first] = Piece(pieces[first].text[0].upper() + pieces[first].text[1:])
        return pieces

    def _parts(self, sentence: str, caseless: bool) -> Iterator[Piece]:
        opens = True  # whether a capital here may be only that of a sentence
        for part in _PART.finditer(sentence):
            if part["word"]:
                yield from self._word(part[0], opens, caseless)
            elif part["number"]:
                yield Piece(part[0], NUMBER_MARKS * self.copies_numbers)
            elif part["ordinal"]:  # after a mark, they are all alike
                yield Piece("th" if self.copies_numbers else part[0])
            else:
                yield Piece(part[0], WORD_MARKS * bool(part["verbatim"]))
            opens = bool(re.match(f'[.!?:"]|{PICTURE}', part[0])) or (opens and not part.lastgroup)

    def _word(self, word: str, opens: bool, caseless: bool) -> list[Piece]:
        lower = lower_case(word)
        usual = self._usual.get(lower)
        is_a_name = word[0].isupper() and not (opens or caseless or word.isupper())
        if word in self._known and not caseless:
            spelling = word
        elif usual and not (is_a_name and usual.islower() and self.copies_words):
            spelling = word if opens and word.istitle() and not caseless else usual
        elif clitic := re.fullmatch(r"(.+)('(?i:s|d|ll))", word):  # Kevin's
            return [*self._word(clitic[1], opens, caseless), Piece(clitic[2].lower())]
        elif clitic := re.fullmatch(r"((?:[^\W\dO]|[Qq]u)')(.+)", word):  # l'homme, not O'Brien
            return [Piece(clitic[1]), *self._word(clitic[2], False, caseless)]
        elif self.copies_words and (is_a_name or not self._has_a_known_stem(word)):
            return [Piece(word, WORD_MARKS)]
        else:
            spelling = lower if caseless and self.words else word
        return [Piece(spelling)]

    def _has_a_known_stem(self, word: str) -> bool:
        """Then the subwords have a fair chance: "photographers", from "photographer"."""
        ending = 1 if word.istitle() else ENDING  # Sandra has nothing to do with sand
        stems = (word[:stop] for stop in range(max(len(word) - ending, STEM), len(word)))
        return any(self._usual.get(lower_case(stem), "").islower() for stem in stems)

    def lessons(self, pairs: Sequence[Pair], seed: int) -> Iterator[Pair]:
        """The pairs with marks, and with some sources written as people type."""
        rng = random.Random(seed)
        for source, target in pairs:
            if source.count(" ") < 2:  # short ones are few, and are the ones that people try
                spellings = [source, _informal(source, rng)]
            elif self.copies_numbers and any(find(n, target) for n in _NUMBER.findall(source)):
                spellings = [source, source, _informal(source, rng)]  # these are few too
            else:
                spellings = [_informal(source, rng) if rng.random() < INFORMAL else source]
            for spelling in spellings:
                pieces = [
                    Piece(piece.text, WORD_MARKS)
                    if self.copies_words and not piece.marks and _is_practice(piece.text, rng)
                    else piece
                    for piece in self.pieces(spelling)
                ]
                yield pair_with_marks(pieces, target, rng.randrange(len(WORD_MARKS)))


def _is_one_name(first: Piece, between: Piece, last: Piece) -> bool:
    """Such as Jean-Luc, or J. Okafor."""
    return first.marks == last.marks == WORD_MARKS and between.text in (" ", "-", ". ")


def _is_practice(text: str, rng: random.Random) -> bool:
    """Short words are alike by chance: the English "car" is not the French one."""
    return len(text) > (2 if text[0].isupper() else 4) and rng.random() < PRACTICE


def _informal(source: str, rng: random.Random) -> str:
    """In lower case, with no final stop; and half of them with no commas or apostrophes."""
    text = lower_case(source).rstrip(".!?。！？ ") or source
    return re.sub(r",(?= )|(?<=\w)'(?=\w)", "", text) if rng.random() < 0.5 else text
