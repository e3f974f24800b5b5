"""From the word scripts' options to a corpus of ids, and to saved vectors."""

import argparse

import numpy as np

import scratchnn as nn
from scratchnn.datasets.corpus import joined, read_corpus
from scratchnn.datasets.roles import by_role
from scratchnn.notices import notify
from scratchnn.text.tokenizer import MAX_VOCAB, UNKNOWN

MIN_WORDS = 20  # in the vocabulary


def read_words(args: argparse.Namespace, max_vocab: int) -> tuple[list[str], np.ndarray]:
    """Return the vocabulary, with the commonest word first, and the text as its ids.

    The text is put into lower case. Punctuation and rare words are left out.
    """
    documents = read_corpus(args.data, args.encoding, args.raw, args.columns)
    text = joined(by_role(documents)["train"]).lower()
    tokenizer = nn.learn_tokenizer(text, "word", MAX_VOCAB)
    ids, tokens = tokenizer.encode(text), tokenizer.tokens
    counts = np.bincount(ids, minlength=len(tokens))

    def is_a_word(token: str) -> bool:
        return any(map(str.isalnum, token)) and token not in (UNKNOWN, tokenizer.line_end)

    by_count = np.argsort(-counts, kind="stable")
    kept = [k for k in by_count if counts[k] >= args.min_count and is_a_word(tokens[k])][:max_vocab]
    if len(kept) < MIN_WORDS:
        raise nn.InputError(
            f"only {len(kept)} words occur {args.min_count} times or more, and {MIN_WORDS} are "
            "needed: give more text, or a lower --min-count"
        )
    new_ids = np.full(len(tokens), -1, np.int32)
    new_ids[kept] = np.arange(len(kept))
    corpus = new_ids[ids]
    corpus = corpus[corpus >= 0]
    notify(f"data: {len(corpus):,} words, of which {len(kept):,} are different")
    return [tokens[k] for k in kept], corpus


def add_vectors_option(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(device="cpu")
    parser.add_argument(
        "--model",
        required=True,
        metavar="PATH",
        help="a run's folder, or any file of vectors in word2vec's or GloVe's text format",
    )


def show(found: list[tuple[str, float]]) -> None:
    for word, cosine in found:
        print(f"{cosine:6.3f}  {word}")
