"""The kinds of tokenizer, by name."""

from typing import Any

from scratchnn.errors import InputError
from scratchnn.text.byte_pairs import BytePairs
from scratchnn.text.subwords import USUAL_SIZE, Subwords
from scratchnn.text.tokenizer import MAX_VOCAB, Characters, Tokenizer
from scratchnn.text.words import JapaneseWords, Words, has_unspaced_words, is_japanese, is_spaced

KINDS: dict[str, Any] = {
    kind.level: kind for kind in (Characters, Words, JapaneseWords, Subwords, BytePairs)
}
USUAL_VOCAB = {"char": 10_000, "word": 10_000, "subword": USUAL_SIZE}


def learn_tokenizer(
    text: str, level: str = "char", max_vocab: int | None = None, *, lines: bool = True
) -> Tokenizer:
    """A tokenizer by "char", "word" or "subword", with at most `max_vocab` of the text's tokens.

    Without `lines`, the text's line ends only separate sentences, and need no token.
    """
    if level not in USUAL_VOCAB:
        raise InputError(f"the level is one of {', '.join(USUAL_VOCAB)}, not {level!r}")
    size = USUAL_VOCAB[level] if max_vocab is None else max_vocab
    if not 3 <= size <= MAX_VOCAB:
        raise InputError(f"a vocabulary has from 3 to {MAX_VOCAB:,} tokens, not {size:,}")
    if not text or text.isspace():
        raise InputError("there is no text to learn tokens from")
    if level == "subword":
        return Subwords.learn(text, max_vocab)
    tokenizer: Tokenizer = Characters()
    if level == "word" and is_japanese(text):
        tokenizer = JapaneseWords()
    elif level == "word" and has_unspaced_words(text):
        raise InputError("this text has no spaces between its words: use --level char or subword")
    elif level == "word":
        tokenizer = Words(spaced=is_spaced(text), any_script=True)
    return tokenizer.extended(text if lines else text.replace("\n", " "), size)
