import re
from datetime import datetime

import numpy as np
import pytest
from helpers import read_questions
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.datasets import sequence
from scratchnn.datasets.tasks import TASKS, split_pairs


def parse_date(text):
    style = "%m/%d/%y" if "/" in text else "%A, %B %d, %Y" if text.count(",") == 2 else "%B %d, %Y"
    if re.match(r"[A-Za-z]{3} ", text):
        style = "%b %d, %Y"
    day = datetime.strptime(text, style)
    return day.replace(year=1950 + (day.year - 1950) % 100).date().isoformat()


def add_up(question):
    return str(sum(map(int, re.findall("[+-]?[0-9]+", question))))


ANSWERS = {
    "add": add_up,
    "addsub": add_up,
    "sqrt": lambda question: f"{int(question) ** 0.5:.4g}",
    "sqrt-work": lambda question: f"{int(question) ** 0.5:.4g}",
    "date": parse_date,
}


@pytest.mark.parametrize("name", TASKS)
def test_generated_questions_are_seeded_distinct_and_rightly_answered(name):
    pairs = TASKS[name].pairs(2000, seed=3)
    assert pairs == TASKS[name].pairs(2000, seed=3) != TASKS[name].pairs(2000, seed=4)
    assert len(dict(pairs)) == 2000
    for question, answer in pairs:
        assert answer.rpartition("=")[2] == ANSWERS[name](question)
        assert TASKS[name].tidy(question) == question


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 2)), min_size=60), st.integers(0, 9))
def test_no_question_is_in_two_splits_and_none_is_lost(rows, seed):
    pairs = [(str(q), str(a)) for q, a in rows] + [(str(q), "x") for q in range(10)]
    splits = split_pairs(pairs, seed)
    assert sorted(sum(splits, [])) == sorted(pairs) and all(splits)
    assert sum(len(dict(part)) for part in splits) == len(dict(pairs))


WORDS = st.text("ab$é字0 ", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.tuples(WORDS, WORDS), min_size=1), st.booleans())
def test_text_survives_encoding_and_decoding(pairs, reverse):
    questions, answers = nn.text_formats(pairs, reverse=reverse)
    asked, answered = map(list, zip(*pairs, strict=True))
    assert questions.decode(questions.encode(asked)) == asked
    assert answers.decode(answers.encode(answered)[:, 1:]) == answered


def test_zero_padding_keeps_an_answer_of_zero():
    _, answers = nn.text_formats(TASKS["addsub"].pairs(), "addsub", start=False)
    texts = ["0", "-5", "100"]
    assert len(answers.characters) == 12 and answers.pad("-5") == "000-5"
    assert answers.decode(answers.encode(texts)) == texts


@pytest.mark.parametrize(
    "content",
    [
        "1+2_3\né_4\n",
        "\ufeff1+2_3\r\né_4",
        "\n1+2_3\r \t\ré_4\n\n",
        "Question_Answer\n1+2_3\ne\u0301_4\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content, tmp_path):
    (tmp_path / "q.txt").write_bytes(content.encode())
    assert read_questions(tmp_path / "q.txt") == [("1+2", "3"), ("é", "4")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1+2_3\n\n4+5=9\n", "line 3: expected question_answer"),
        (b"1+2_\n", "line 1"),
        (b"\n", "no question_answer lines"),
        (b"caf\xe9_1\n", "not utf-8 .at byte 3.*--encoding"),
        (b"1_" + b"1" * 1000, "the limit is 1,000"),
    ],
)
def test_a_malformed_file_is_named(content, message, tmp_path):
    (tmp_path / "q.txt").write_bytes(content)
    with pytest.raises(nn.InputError, match=message):
        read_questions(tmp_path / "q.txt")


def test_load_data_stands_in_for_the_books_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, widths, characters in [
        ("date.txt", (29, 11), "septmbr 27,194_-0Aug38/TUESDYPMBR5JN6ailOcoGFynCWdILjHvhVfw"),
        ("addition.txt", (7, 5), "16+75 _920384"),
        ("sqroot.txt", (5, 6), "0 _12.4375698"),
    ]:
        (x_train, t_train), (x_test, _) = sequence.load_data(name)
        char_to_id, id_to_char = sequence.get_vocab()
        assert (len(x_train), len(x_test), x_train.shape[1], t_train.shape[1]) == (
            45_000,
            5_000,
            *widths,
        )
        assert "".join(id_to_char.values()) == characters
        assert (t_train[:, 0] == char_to_id["_"]).all()
        assert not set(map(bytes, x_train)) & set(map(bytes, x_test))
    assert np.random.rand() == np.random.RandomState(0).rand()
