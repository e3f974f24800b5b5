import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.datasets.corpus import read_corpus, split_corpus
from scratchnn.datasets.pairs import PairReader, split_by_source
from scratchnn.text.files import Document

PAIRS = [(f"I count {k} ships.", f"Je compte {k} navires.") for k in range(12)]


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


POEMS = [f"poem {k}, the first\nand the second line\nthe third; é" for k in range(12)]


def test_no_source_is_in_two_splits():
    pairs = [(f"s{k % 40}", f"t{k}") for k in range(100)]
    for roles in ({"train": pairs}, {"train": pairs, "test": [("s1", "x"), ("new", "y")]}):
        splits = split_by_source(roles)
        sources = [{source for source, _ in part} for part in splits]
        assert all(sources) and sum(map(len, sources)) == len(set().union(*sources)) >= 40


@given(st.text("ab \n", min_size=1, max_size=30), st.integers(200, 900))
def test_the_splits_of_a_text_add_up_to_it(unit, length):
    text = ("c" + unit * length)[:length].replace("\n\n", "\nc")
    splits = split_corpus([Document("t", text)])
    assert "".join(splits) == text and all(splits) and len(splits.train) >= 0.79 * length


def test_a_repeated_poem_stays_out_of_the_test():
    splits = split_corpus([Document("t", "\n\n".join(POEMS * 3) + "\n")])
    assert sorted("".join(splits).strip().split("\n\n")) == sorted(POEMS)
