import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.pretrained import PROSE, STORIES

TEXT = "ab a b ba aba AB, bab abab.\n" * 9


@given(
    st.sampled_from(["char", "subword", "word"]),
    st.lists(st.sampled_from(["ab", "ba", "aba", "a b"]), min_size=1, max_size=2),
    st.integers(1, 60),
    st.sampled_from([0, 1]),
)
def test_a_skipped_word_never_appears_at_any_level(level, words, length, temperature):
    tokenizer = nn.learn_tokenizer(TEXT, level, 14)
    writer = nn.Writer(nn.Rnnlm(len(tokenizer), 3, 4, embedding_scale=1.0), tokenizer)
    for stream in writer.streams("", length, 2, skip=words, temperature=temperature):
        pieces = list(stream)
        assert len(pieces) == 1 + length
        assert not re.search(rf"(?i)\b({'|'.join(words)})\b", "".join(pieces))


@pytest.mark.parametrize("path", [STORIES, PROSE], ids=["subword", "char"])
def test_longer_words_that_begin_like_a_skipped_one_are_still_written(path):
    writer, options = nn.load(path), {"seed": 1, "temperature": 0.8}
    assert re.search(r"\b(the|said)\b", writer.generate("The", 1500, **options))
    text = writer.generate("The", 1500, skip=["the", "said"], **options)
    assert re.findall(r"(?i)\b(?:the|said)\b", text) == ["The"] and re.search(r"\bthe\w", text)


def test_a_prompts_last_word_is_not_finished_as_a_skipped_one():
    samples = nn.load(STORIES).generate("a little rabb", 4, 5, skip=["rabbit"], seed=0)
    assert not any(re.search(r"rabbit\b", sample) for sample in samples)
