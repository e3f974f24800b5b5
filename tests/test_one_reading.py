"""A reader has one reading or none; and a source is read alike in training, scoring and use."""

import json

import numpy as np
import pytest
from helpers import read_questions
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.datasets.corpus import are_lists, read_corpus, split_corpus
from scratchnn.datasets.pairs import PairReader
from scratchnn.text.fingerprints import Fingerprints
from scratchnn.text.sentences import CLEANINGS, SourceStyle

PAIRS = [(f"I count {k} ships.", f"Je compte {k} navires.") for k in range(12)]
NAMES = sorted(a + b + c for a in "BDKLMRTZ" for b in ("a", "e", "io") for c in ("n", "ra", "lo"))


def write(path, rows, separator=","):
    path.parent.mkdir(exist_ok=True)
    lines = (row if isinstance(row, str) else separator.join(row) for row in rows)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return path


@pytest.mark.parametrize("valid", ["valid", "Validation", "dev"])
def test_every_chapter_knows_splits_and_skips_notes(valid, tmp_path, script):
    parts = {"train": PAIRS[:8], valid: PAIRS[8:10], "test": PAIRS[10:]}
    for name, pairs in parts.items():
        write(tmp_path / "d" / f"{name}.csv", [("question", "answer"), *pairs])
        write(tmp_path / "t" / f"{name}.txt", [f"This is for {name}, and no other."] * 20)
    for folder in "dt":
        write(tmp_path / folder / "README.md", ["About these files."])
    assert PairReader().read([tmp_path / "d"]) == dict(
        zip(("train", "valid", "test"), parts.values(), strict=True)
    )
    splits = split_corpus(read_corpus([tmp_path / "t"]))
    assert splits == tuple(f"This is for {name}, and no other.\n" * 20 for name in parts)
    script("ch_arith/train_seq2seq.py", "--data", "d", "--epochs", 1, "--out", "run")
    sizes = json.loads((tmp_path / "run" / "metrics.json").read_bytes())["data"]
    assert sizes == {"train": 8, "valid": 2, "test": 2}


def test_splits_in_doubt_are_shown(tmp_path):
    for name in ("train", "test", "extra"):
        write(tmp_path / "d" / f"{name}.csv", PAIRS)
    with pytest.raises(nn.InputError, match=r"(?s)--valid.*no split: .*extra.csv"):
        PairReader().read([tmp_path / "d"])


@pytest.mark.parametrize("label", ["2031-05-06 07:08", "travel", "chapter 1.txt", "eng"])
def test_a_third_column_is_never_guessed_away(label, tmp_path):
    path = write(tmp_path / "p.csv", [(label, *pair) for pair in PAIRS])
    with pytest.raises(nn.InputError, match=r"(?s)--columns.*2: 'I count 0 ships.'"):
        PairReader().read([path])
    assert PairReader(columns=["2", "3"]).read([path]) == {"train": PAIRS}


def test_credits_settings_and_several_tables(tmp_path):
    credit = "CC-BY 2.0 (France) Attribution: tatoeba.org"
    write(tmp_path / "d" / "a.txt", [(*pair, credit) for pair in PAIRS[:6]], "\t")
    write(tmp_path / "d" / "b.txt", ["#separator:tab", "#html:false", *PAIRS[6:]], "\t")
    assert PairReader().read([tmp_path / "d"]) == {"train": PAIRS}


def test_a_spreadsheets_quotes_are_not_text(tmp_path):
    path = write(tmp_path / "d.tsv", [(f'"May {k}, 2001"', f"5/{k}") for k in (1, 2)], "\t")
    assert read_questions(path) == [("May 1, 2001", "5/1"), ("May 2, 2001", "5/2")]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(json.dumps({"source_text": a, "target_text": b}) for a, b in PAIRS),
        json.dumps([{"translation": {"en": a, "fr": b}} for a, b in PAIRS], indent=1),
        json.dumps({"en": [a for a, _ in PAIRS], "fr": [b for _, b in PAIRS]}),
        json.dumps(PAIRS),
    ],
)
def test_json_is_a_table(text, tmp_path):
    path = write(tmp_path / "p.json", [text])
    assert PairReader().read([path])["train"] == read_questions(path) == PAIRS
    assert read_corpus([path], columns=["2"])[0].text.split("\n\n")[0] == PAIRS[0][1]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("1\n00:00:04,000 --> 00:00:05,500\nGood day.", "subtitles"),
        (r"{\rtf1\ansi Good day.}", "RTF"),
        ("<!DOCTYPE html><p>Good day.</p>", "HTML"),
    ],
)
def test_markup_is_refused_by_name(text, name, tmp_path):
    path = write(tmp_path / "a.txt", [text])
    for read in (read_questions, lambda p: read_corpus([p]), lambda p: PairReader().read([p, p])):
        with pytest.raises(nn.InputError, match=name):
            read(path)
    assert read_corpus([path], raw=True)[0].text == text + "\n"


def test_aligned_files_stay_aligned(tmp_path):
    en = write(tmp_path / "a.en", ["one\rmore", "two", "three", "four"])
    fr = write(tmp_path / "a.fr", ["un", "deux", "trois\rde plus", ""])
    expected = [("one more", "un"), ("two", "deux"), ("three", "trois de plus")]
    assert PairReader().read([en, fr]) == {"train": expected}


def test_a_list_is_split_by_item_and_written_by_item(tmp_path, script):
    documents = read_corpus([write(tmp_path / "names.txt", NAMES)])
    train, valid, test = (part.split() for part in split_corpus(documents, items=True))
    assert are_lists(documents) and sorted(train + valid + test) == NAMES
    assert {name[0] for name in train} == set("BDKLMRTZ")
    script("ch_charlm/train.py", "--data", "names.txt", "--hidden-size", 32, "--out", "run")
    done = script("ch_charlm/generate.py", "--model", "run", "-n", 30, "--seed", 1)
    items = done.stdout.splitlines()
    assert len(items) == 30 and f"{sum(x in train for x in items)} of 30 are copies" in done.stderr


def test_recited_prose_is_known():
    text = " ".join(np.random.choice(NAMES, 500))
    seen = Fingerprints.of(text, by_item=False)
    assert (seen.share_recited([text[300:600]]), seen.share_recited([text[600:300:-1]])) == (1, 0)


def test_other_scripts():
    assert CLEANINGS["lower"]("İki") == "iki"
    for text, tokens in [("वह आया।", ["वह", "आया", "।"]), ("نعم، لا؟", ["نعم", "،", "لا", "؟"])]:
        assert nn.learn_tokenizer(text, "word").split(text) == tokens
    with pytest.raises(nn.InputError, match="char or subword"):
        nn.learn_tokenizer("今天天气很好我们去公园。\n他喜欢看书也喜欢写字。\n" * 9, "word")


WORDS = st.sampled_from(["Wir", "am", "3.", "Juni", "don’t", "don't", "bzw.", "Tee", "“ja”", "so,"])
ENDS = st.sampled_from([".", " .", "?", ""])
SOURCES = st.builds(lambda words, end: " ".join(words) + end, st.lists(WORDS, min_size=1), ENDS)


@given(
    st.lists(SOURCES, min_size=1, max_size=5),
    st.sampled_from(list(CLEANINGS)),
    st.sampled_from(["word", "char"]),
)
def test_training_scoring_and_use_read_a_source_alike(tmp_path_factory, written, clean, level):
    """Training has the cleaned source, and a user types the one that was in the file."""
    style, cleaned = SourceStyle.of(written), [CLEANINGS[clean](source) for source in written]
    tokenizer = nn.learn_tokenizer("\n".join([*map(style.apply, cleaned), "x y"]), level)
    model, path = nn.Seq2seq(len(tokenizer) + 1, 2, 2), tmp_path_factory.mktemp("m") / "m"
    nn.save(nn.Translator(model, tokenizer, tokenizer, clean, 1000, style), path)
    translator, searched = nn.load(path), []
    search = translator.search
    translator.search = lambda rows, *options: searched.append(rows) or search(rows, *options)
    for typed, source in zip(written, cleaned, strict=True):
        if source:
            trained = translator.encode([(source, "x")])[0][0, :-1].tolist()
            nn.eval_translation(translator, [(source, "x")], beam=1)
            translator.translate(typed, beam=1)
            assert searched[-2:] == [[trained], [trained]]
