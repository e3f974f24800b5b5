import csv
import io

import pytest
from helpers import saved
from hypothesis import given
from hypothesis import strategies as st

from scratchnn.datasets.corpus import joined, read_corpus
from scratchnn.text import files

POEMS = [f"poem {k}, the first\nand the second line\nthe third; é" for k in range(12)]


def table(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\n \n" + "\r\n \r\n\r\n".join(POEMS)),
        ("b.csv", table([poem] for poem in POEMS)),
        ("c.csv", table([["Haiku"], *([poem] for poem in POEMS)], delimiter=";")),
        ("d.csv", table([("author", "poem"), *((f"by {p[5]}", p) for p in POEMS)])),
    ],
)
def test_poems_read_the_same_however_they_were_saved(name, content, tmp_path):
    assert joined(read_corpus([saved(tmp_path, name, content)])) == "\n\n".join(POEMS) + "\n"


@given(st.text("ab \n"), st.integers(1, 5))
def test_blocks_are_bounded_and_add_up_to_the_text(text, size):
    blocks = list(files.in_blocks(text, size))
    assert "".join(blocks) == text and all(0 < len(block) <= 2 * size for block in blocks)


def test_a_gutenberg_book_is_cleaned_unless_raw(tmp_path):
    line = "a line that is long enough to have been wrapped by the press"
    text = (
        "Licence\n*** START OF THE PROJECT GUTENBERG EBOOK X ***\n\nProduced by A\n\n\n"
        f"{line}\nand ends.\n\n  A verse\n  of two\n\nEnd of Project Gutenberg's X\n\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK X ***\nMore licence\n"
    )
    path = saved(tmp_path, "pg1.txt", text.replace("\n", "\r\n"))
    assert joined(read_corpus([path])) == f"{line} and ends.\n\nA verse\nof two\n"
    assert joined(read_corpus([path], raw=True)) == text


def test_an_aozora_book_is_cleaned(tmp_path):
    text = (
        f"題\n著者\n\n{'-' * 55}\n《》：ルビ\n{'-' * 55}\n\n"
        "［＃５字下げ］一［＃「一」は中見出し］\n"
        "　一番｜綺麗《きれい》な花を※［＃「てへん＋劣」、第3水準1-84-77］る。\n\n"
        "底本：「本」\n入力：某\n"
    )
    path = saved(tmp_path, "1_ruby.txt", text.encode("cp932"))
    assert joined(read_corpus([path], "cp932")) == "一\n一番綺麗な花を挘る。\n"
    path = saved(tmp_path, "two.txt", f"{text}青空文庫作成ファイル：\nこのファイルは\n{text}")
    assert joined(read_corpus([path])) == "一\n一番綺麗な花を挘る。\n" * 2
