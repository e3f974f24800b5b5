"""Files that look like one kind of data and are another."""

import json

import pytest
from helpers import read_questions

import scratchnn as nn
from scratchnn.datasets.corpus import read_corpus
from scratchnn.datasets.pairs import PairReader

TURNS = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Ann\tB-PER\nsings\tO\n\nRome\tB-LOC\nburns\tO\n"),
        ("a.txt", "Ann NNP B-PER\nsings VBZ O\n"),
        ("a.tsv", "Go\tVERB\n.\tPUNCT\n\nStop\tVERB\n.\tPUNCT\n\n"),
        ("a.CONLL", "Go\tVERB\nhome\tNOUN\n"),
    ],
)
def test_tagged_tokens_are_refused_by_name(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    for read in (lambda path: PairReader().read([path]), read_questions):
        with pytest.raises(nn.InputError, match="one token and its tag on each line"):
            read(tmp_path / name)


def test_a_list_of_words_with_empty_rows_is_not_taken_for_tags(tmp_path):
    (tmp_path / "a.tsv").write_text("Ann\tO\n\nBo\tB-\n\nCy\tO\n")
    assert read_questions(tmp_path / "a.tsv") == [("Ann", "O"), ("Bo", "B-"), ("Cy", "O")]


@pytest.mark.parametrize("columns", [None, ["messages.1.content"]])
def test_conversations_are_refused_by_name(columns, tmp_path):
    (tmp_path / "a.jsonl").write_text(f"{json.dumps({'messages': TURNS})}\n" * 3)
    with pytest.raises(nn.InputError, match="conversations in a chat format"):
        read_corpus([tmp_path / "a.jsonl"], columns=columns)


def test_a_line_with_several_underscores_is_not_cut_at_a_guess(tmp_path):
    (tmp_path / "a.txt").write_text("1+1_2\nwalk twice OUT: I_WALK I_WALK\n")
    with pytest.raises(nn.InputError, match="line 2.*several '_'.*two columns"):
        read_questions(tmp_path / "a.txt")


def test_questions_in_columns_may_hold_underscores(script, tmp_path):
    pairs = [(f"{a}_{b}", a + b.upper()) for a in "abcde" for b in "vwxyz"]
    (tmp_path / "a.csv").write_text("".join(f"{a},{b}\n" for a, b in [("input", "output"), *pairs]))
    assert read_questions(tmp_path / "a.csv") == pairs
    script("ch_arith/train_seq2seq.py", "--data", "a.csv", "--out", "run")
    assert nn.load("run").evaluate(pairs)["exact_match"] >= 0.8


def write(path, rows, separator=","):
    path.parent.mkdir(exist_ok=True)
    lines = (row if isinstance(row, str) else separator.join(row) for row in rows)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return path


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
