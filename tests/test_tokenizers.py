import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.text.sentences import CLEANINGS, split_sentences

ALPHABET = "abc é猫.,<>\t\n"

SUBWORDS = nn.learn_tokenizer(f"a cab, a cab. {ALPHABET}" * 9, "subword", 40)


@given(st.text(min_size=1).filter(str.strip), st.integers(1, 9))
def test_characters_round_trip(text, times):
    text = unicodedata.normalize("NFC", text * times)
    tokenizer = nn.learn_tokenizer(text)
    assert tokenizer.decode(tokenizer.encode(text)) == text


@given(st.text(ALPHABET))
def test_subwords_round_trip(text):
    assert SUBWORDS.decode(SUBWORDS.encode(text)) == text


def test_words_round_trip_with_their_punctuation():
    text = 'She said, "It\'s a well-known (old) song."\nIt costs $1,000.50!\n'
    tokenizer = nn.learn_tokenizer(text, "word")
    assert {"It's", "well-known", "1,000.50", "<eos>", ","} < set(tokenizer.tokens)
    assert tokenizer.decode(tokenizer.encode(text)) == text


def test_text_that_is_cut_already_is_only_split_at_spaces():
    tokenizer = nn.learn_tokenizer(" mr. <unk> does n't \n", "word")
    assert tokenizer.tokens == ["mr.", "<unk>", "does", "n't", "<eos>"]


def test_the_rarest_words_become_unk():
    tokenizer = nn.learn_tokenizer("a b a c a b d e\n", "word", 4)
    ids, unknown = tokenizer.read("a b c z z\n")
    assert tokenizer.decode(ids) == "a b <unk> <unk> <unk>\n" and unknown == {"c": 1, "z": 2}


@pytest.mark.parametrize("level", ["char", "word", "subword"])
@pytest.mark.parametrize("times", [1, 50])
def test_unknown_tokens_are_counted_and_can_be_added(level, times):
    tokenizer, text = nn.learn_tokenizer("a b a\n", level), "a Ω b\n" * times
    assert tokenizer.read(text).unknown == {"Ω": times}
    extended = tokenizer.extended(text)
    assert extended.tokens == [*tokenizer.tokens, "Ω"]
    assert extended.decode(extended.encode(text)) == text


def test_japanese_words():
    pytest.importorskip("janome")
    tokenizer = nn.learn_tokenizer("これは本です。「はい」\nそれは猫です。\n", "word")
    assert tokenizer.tokens[:5] == ["これ", "は", "本", "です", "<eos>"]
    assert (
        tokenizer.decode(tokenizer.encode("「猫です」\n本です。これ"))
        == "「猫です」\n本です。\nこれ"
    )


def test_the_tutorials_cleanings():
    text = "L'été, c'est-à-dire 2 mois !"
    assert CLEANINGS["plain"](text) == "lete cestadire mois"
    assert CLEANINGS["lower"](text) == "l'été c'est à dire 2 mois"


@pytest.mark.parametrize(
    "sentences",
    [
        ["Hi.", "Where is Mr. Smith?", '"Gone!"', "So am I.", "Élodie is at 3.5 p.m. Monday."],
        ["it is lower case . so it is one"],
        ["はい。", "「そう。」と言った。"],
    ],
)
def test_a_line_is_cut_into_sentences(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_words_in_other_writing_systems():
    assert CLEANINGS["lower"]("İki") == "iki"
    for text, tokens in [("वह आया।", ["वह", "आया", "।"]), ("نعم، لا؟", ["نعم", "،", "لا", "؟"])]:
        assert nn.learn_tokenizer(text, "word").split(text) == tokens
    with pytest.raises(nn.InputError, match="char or subword"):
        nn.learn_tokenizer("今天天气很好我们去公园。\n他喜欢看书也喜欢写字。\n" * 9, "word")
