"""The shipped stories model, its text, and how a sample begins and ends."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.datasets.corpus import read_corpus
from scratchnn.pretrained import STORIES
from scratchnn.text.endings import AT_MOST, ENOUGH, to_a_sentence_end
from scratchnn.text.poems import WORD, syllables

GENERATE = "ch_charlm/generate.py"


@pytest.fixture(scope="module")
def writer():
    return nn.load(STORIES)


def test_the_default_is_a_story_that_ends_with_its_sentence(script):
    done = script(GENERATE, "-n", 4, "--seed", 0)
    samples = [sample.strip() for sample in done.stdout.split("-" * 40)]
    assert "shipped stories model" in done.stderr and len(samples) == 4
    assert all(len(s) >= ENOUGH - 2 and re.search(r"""[.!?]["']*$""", s) for s in samples)
    words = WORD.findall(done.stdout)
    assert sum(bool(syllables(word)) for word in words) > 0.95 * len(words)


@pytest.mark.parametrize(
    ("prompt", "word"),
    [
        ("Once there was a little rabb", "rabbit"),
        ("It was a beau", "beautiful"),
        ("Sudd", "Sudden"),
    ],
)
def test_a_word_that_is_begun_is_finished(writer, prompt, word):
    whole = prompt[: prompt.rfind(" ") + 1] + word
    assert all(s.startswith(whole) for s in writer.generate(prompt, 3, 8, top_p=0.9, seed=0))


def test_a_word_before_a_space_is_finished_already(writer):
    samples = writer.generate("He said to the ra ", 2, 20, seed=0)
    assert all(sample.startswith("He said to the ra ") for sample in samples)


def test_a_common_word_is_left_whole_even_if_it_is_skipped(writer):
    assert all(re.match(r"I\b", s) for s in writer.generate("I", 2, 9, top_p=0.9, seed=0))
    assert writer.generate("Peter and", 1, skip=["▁and"], top_p=0.9).startswith("Peter and ")


def test_samples_finish_a_word_each_in_its_own_way(writer):
    samples = writer.generate("He saw a gre", 4, 12, seed=0)
    assert len({sample.split()[3] for sample in samples}) > 1
    assert samples == writer.generate("He saw a gre", 4, 12, seed=0)


def test_curly_quotes_and_accents_are_read_as_plain_ones(writer, capsys):
    typed, plain = "“Zoë’s laptop—it’s gone…”", "\"Zoe's laptop--it's gone...\""
    assert writer.next_tokens(typed) == writer.next_tokens(plain)
    assert writer.generate(typed, 3).startswith(typed) and not capsys.readouterr().err


@pytest.mark.parametrize(
    ("rest", "kept"),
    [
        (" saw Mr. Crow. He ran.", " saw Mr. Crow."),
        (' said, "Go. Now!" and ran. So', ' said, "Go. Now!" and ran.'),
        (' cried, "Go!"\n\nThen', ' cried, "Go!"'),
        ("だ。それから", "だ。"),
    ],
)
def test_a_sample_ends_with_a_sentence(rest, kept):
    assert "".join(to_a_sentence_end("a" * ENOUGH + rest)) == "a" * ENOUGH + kept


@given(st.text('a ."\n', min_size=1, max_size=9))
def test_a_sample_always_ends(cycle):
    assert ENOUGH <= len("".join(to_a_sentence_end("a" + cycle * 2 * AT_MOST))) <= AT_MOST


def test_the_text_is_clean_and_the_model_reads_unseen_books(writer, corpora, script, tmp_path):
    books = corpora / "data" / "stories.zip"
    script("dataset/prepare_stories.py", "--data", books, "--out", "text")
    train = (tmp_path / "text" / "train.txt").read_text("utf-8")
    assert len(train) > 13e6 and not re.search(r"\b[Cc]oons?\b|Gutenberg|GROSSET|\[Illus", train)
    unseen = read_corpus([tmp_path / "text" / "valid.txt"])[0].text[:30_000]
    scores = writer.evaluate(unseen)
    assert unseen[:200] not in train and scores["loss"] * scores["tokens"] / len(unseen) < 0.95


@pytest.mark.parametrize("prompt", ["He ran to the ", "He ran to the", "a little rabb"])
def test_next_tokens_are_those_that_generate_chooses_among(writer, prompt):
    ((token, _),) = writer.next_tokens(prompt, 1)
    assert token.startswith("▁")
    assert token.replace("▁", " ") in writer.generate(prompt, 1, temperature=0)[-20:]
