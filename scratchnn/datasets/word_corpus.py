"""What the book's loaders for the Penn Treebank and Aozora Bunko share."""

import functools
from pathlib import Path

import numpy as np

from scratchnn.datasets.corpus import TextSplits, read_corpus, split_corpus
from scratchnn.errors import InputError
from scratchnn.text.levels import learn_tokenizer
from scratchnn.text.tokenizer import Tokenizer

type Loaded = tuple[np.ndarray, dict[str, int], dict[int, str]]  # corpus, word_to_id, id_to_word


def load_words(data_type: str, source: str | Path, encoding: str) -> Loaded:
    role = "valid" if data_type == "val" else data_type
    if role not in TextSplits._fields:
        raise InputError(f'data_type is "train", "val", "valid" or "test", not {data_type!r}')
    splits, tokenizer = _prepared(source, encoding)
    corpus = tokenizer.encode(getattr(splits, role)).astype(np.int64)
    return corpus, dict(tokenizer.ids), dict(enumerate(tokenizer.tokens))


@functools.lru_cache(maxsize=1)  # scripts ask for the three splits one after another
def _prepared(source: str | Path, encoding: str) -> tuple[TextSplits, Tokenizer]:
    splits = split_corpus(read_corpus([source], encoding))
    return splits, learn_tokenizer(splits.train, "word")
