"""Three novels by Natsume Soseki and a story by Miyazawa Kenji, in their 10,000 commonest words."""

from pathlib import Path

from scratchnn.datasets.word_corpus import Loaded, load_words


def load_data(
    data_type: str = "train", *, path: str | Path = "aozorabunko", encoding: str = "cp932"
) -> Loaded:
    """corpus, word_to_id, id_to_word. `path` is a file or folder to read instead of downloading."""
    return load_words(data_type, path, encoding)
