import pytest
from helpers import saved

import scratchnn as nn
from scratchnn.datasets.pairs import PairReader


def write(path, rows, separator=","):
    path.parent.mkdir(exist_ok=True)
    lines = (row if isinstance(row, str) else separator.join(row) for row in rows)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return path


def test_aligned_files_stay_aligned(tmp_path):
    en = write(tmp_path / "a.en", ["one\rmore", "two", "three", "four"])
    fr = write(tmp_path / "a.fr", ["un", "deux", "trois\rde plus", ""])
    expected = [("one more", "un"), ("two", "deux"), ("three", "trois de plus")]
    assert PairReader().read([en, fr]) == {"train": expected}


def test_aligned_files_and_what_is_dropped(tmp_path, capsys):
    en = saved(tmp_path, "a.en", f"one\n\ntwo\none\n{'x' * 1001}\nthree\n\n")
    fr = saved(tmp_path, "a.fr", "un\nrien\ndeux\nun\ny\ntrois")
    assert PairReader().read([en, fr])["train"] == [
        ("one", "un"),
        ("two", "deux"),
        ("three", "trois"),
    ]
    assert "1 duplicates, 1 with an empty side, 1 over 1,000" in capsys.readouterr().err
    with pytest.raises(nn.InputError, match="has 6 lines and .* has 2"):
        PairReader().read([en, saved(tmp_path, "b.fr", "un\ndeux\n")])
