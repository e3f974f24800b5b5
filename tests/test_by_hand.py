import pytest
from helpers import run


@pytest.mark.parametrize(
    ("chapter", "result"),
    [
        ("words", "words like cat"),
        ("arith", "23+43 = 66"),
        ("charlm", "on unseen poems 1.2"),
        ("translate", "robe(dress) grise(grey)"),
    ],
)
def test_each_chapter_by_hand(chapter, result):
    assert result in run(f"ch_{chapter}/by_hand.py").stdout


def test_the_block_by_hand():
    output = run("ch_charlm/block_by_hand.py").stdout
    assert "the same result: True" in output and "gives it too: True" in output
