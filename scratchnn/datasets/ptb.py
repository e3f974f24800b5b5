"""The Penn Treebank, in Mikolov's split: 10,000 words, with <eos> for a line end."""

from pathlib import Path

from scratchnn.datasets.word_corpus import Loaded, load_words


def load_data(data_type: str = "train", *, path: str | Path = "ptb") -> Loaded:
    """corpus, word_to_id, id_to_word. `path` is a folder or zip to read instead of downloading."""
    return load_words(data_type, path, "utf-8")
