"""Files as people save them, and the two libraries' books."""

import csv
import gzip
import io
import unicodedata
import zipfile

import pytest
from helpers import read_questions
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.datasets.corpus import joined, read_corpus, split_corpus
from scratchnn.datasets.pairs import PairReader, split_by_source
from scratchnn.text import files
from scratchnn.text.files import Document
from scratchnn.text.tables import read_columns

PAIRS = [
    ("Go.", "Va !"),
    ('"Yes," he said.', "« Oui », dit-il."),
    ("It is summer; it is hot.", "C'est l'été."),
    ('"Never', "Jamais"),
    ("I see.", "Je vois."),
]
TSV = "".join(f"{a}\t{b}\n" for a, b in PAIRS)
POEMS = [f"poem {k}, the first\nand the second line\nthe third; é" for k in range(12)]


def table(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.txt", TSV),
        ("données à 猫.TXT", "\ufeff" + TSV.replace("\n", "\r\n")),
        ("mixed.txt", TSV.replace("\n", "\r", 2).rstrip()),
        ("blanks.tsv", "\n \n" + TSV.replace("\n", "\n\t\n  \n")),
        ("accents.txt", unicodedata.normalize("NFD", TSV)),
        ("spaces.txt", TSV.replace(" !", "\u202f!").replace("vois", "vo\u00adis\u200b")),
        ("three.txt", TSV.replace("\n", "\tCC-BY 2.0 (France)\n")),
        ("empty column.txt", TSV.replace("\t", "\t\t")),
        ("header.txt", "ENGLISH\tFrench\n" + TSV),
        ("title.txt", "My sentences\n\nsource\ttarget\n" + TSV),
        ("other language.txt", "English\tSwahili\n" + TSV),
        ("title with commas.csv", "My phrases, week 1\nEnglishText,FrenchText\n" + table(PAIRS)),
        ("commas.CSV", table(PAIRS) + ",\n"),
        ("semicolons.csv", table(PAIRS, delimiter=";")),
        ("quoted.csv", table(PAIRS, quoting=csv.QUOTE_ALL)),
        ("spreadsheet.tsv", table(PAIRS, delimiter="\t")),
        ("all quoted.tsv", table(PAIRS, delimiter="\t", quoting=csv.QUOTE_ALL)),
        ("two lines.csv", table((a.replace(" ", "\n"), b) for a, b in PAIRS)),
        ("numbered.csv", table((k, *pair) for k, pair in enumerate(PAIRS))),
        ("named.csv", table([("Target", "id", "Source"), *((b, "x", a) for a, b in PAIRS)])),
        ("pairs.tsv.GZ", gzip.compress(TSV.encode())),
        ("x.ZIP", zipped({"_about.txt": "hi", "a/fra.txt": TSV, "__MACOSX/a/._fra.txt": b"\xff"})),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_pairs_read_the_same_however_they_were_saved(name, content, tmp_path):
    assert PairReader().read([saved(tmp_path, name, content)]) == {"train": PAIRS}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("My sentences\n" + TSV, "line 1: .* title"),
        (TSV + "no tab here\n" + TSV, "line 6: 1 cell"),
        (table(PAIRS) + "Well, yes,Oui\n", "line 6: 3 cell"),
        (table(PAIRS) + '"Open,Ouvert\n', "line 6: check its quotation marks"),
        (table([*p, ""] for p in PAIRS) + "Well, yes,Oui,\n", "line 6: 4 cell"),
        ("source,english,hmong\na,b,c\nd,e,f\n", "3 column.*--columns"),
        ("French\tEnglish\n" + TSV, "either way round.*--columns"),
        ("a,b;c\nd,e;f\n", "commas or at semicolons"),
        ("one\ncolumn\n", "no columns"),
        (TSV.encode("utf-16-le").replace(b"\xab", b" ").replace(b"\xbb", b" ")[:60], "--encoding"),
        (b"Tea\tTh\xe9\n", r"p.txt is not utf-8 \(at byte 6\).*--encoding"),
    ],
)
def test_a_table_that_cannot_be_read_is_named(content, message, tmp_path):
    with pytest.raises(nn.InputError, match=message):
        PairReader().read([saved(tmp_path, "p.txt", content)])


def test_columns_swap_and_encoding(tmp_path):
    path, swapped = saved(tmp_path, "p.txt", ("b\ta\n" + TSV).encode("cp1252")), []
    for columns, swap in [(["A", "b"], False), (["b", "a"], True)]:
        swapped.append(PairReader("cp1252", columns, swap).read([path])["train"])
    assert swapped == [[(b, a) for a, b in PAIRS]] * 2
    with pytest.raises(nn.InputError, match="no column '3'"):
        PairReader("cp1252", ["1", "3"]).read([path])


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


def test_no_source_is_in_two_splits():
    pairs = [(f"s{k % 40}", f"t{k}") for k in range(100)]
    for roles in ({"train": pairs}, {"train": pairs, "test": [("s1", "x"), ("new", "y")]}):
        splits = split_by_source(roles)
        sources = [{source for source, _ in part} for part in splits]
        assert all(sources) and sum(map(len, sources)) == len(set().union(*sources)) >= 40


CELL = st.text("ab é,;\"'\n", min_size=1).map(lambda text: f"x{text}.")


@given(st.lists(st.tuples(CELL, CELL), min_size=2), st.sampled_from(",;\t"), st.booleans())
def test_whatever_a_spreadsheet_writes_is_read_back_or_refused(rows, separator, quote_all):
    rows = [("First.", "Premier."), ("Second.", "Deuxième."), *rows]
    text = table(rows, delimiter=separator, lineterminator="\n", quoting=int(quote_all))
    assert [tuple(row.cells) for row in read_columns(Document("t", text), 2).rows] == rows


@given(st.text('ab1 ,;"\t\n'), st.integers(1, 2))
def test_any_table_gives_rows_or_a_message(text, count):
    try:
        assert all(len(row.cells) == count for row in read_columns(Document("t", text), count).rows)
    except nn.InputError as error:
        assert str(error).startswith("t")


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


def test_commas_under_a_single_heading_are_text(tmp_path):
    path = saved(tmp_path, "a.csv", "Verse\nold pond, a frog\nrain, wind\nsnow, night\nmoon, stars")
    assert joined(read_corpus([path])).startswith("old pond, a frog\n\nrain, wind\n")


def test_a_spreadsheets_tab_separated_quotes(tmp_path):
    path = saved(tmp_path, "a.tsv", '"Hi, Tom."\tSalut.\n"Say ""hi""."\tDis-le.\n')
    assert PairReader().read([path])["train"] == [("Hi, Tom.", "Salut."), ('Say "hi".', "Dis-le.")]


@given(st.text("ab \n"), st.integers(1, 5))
def test_blocks_are_bounded_and_add_up_to_the_text(text, size):
    blocks = list(files.in_blocks(text, size))
    assert "".join(blocks) == text and all(0 < len(block) <= 2 * size for block in blocks)


def test_questions_may_be_a_table(tmp_path):
    path = saved(tmp_path, "q.csv", 'Question;Answer\n1+2;3\n"a;b";c\n')
    assert read_questions(path) == [("1+2", "3"), ("a;b", "c")]


def test_a_folder_leaves_out_what_is_not_text(tmp_path, capsys):
    for name, content in [("b.src", "two"), ("a.md", "one\n"), (".x", b"\xff"), ("c.png", b"\xff")]:
        saved(tmp_path, name, content)
    assert joined(read_corpus([tmp_path])) == "one\n\ntwo\n" and "c.png" in capsys.readouterr().err


def test_archives_are_limited_and_never_unpacked_to_disk(tmp_path, monkeypatch):
    (folder := tmp_path / "in").mkdir()
    path = saved(folder, "a.zip", zipped({"../out.txt": "x", "in.txt": "y" * 99}))
    assert [d.text for d in files.read_documents(path)] == ["y" * 99]
    assert list(tmp_path.rglob("*")) == [folder, path]
    with pytest.raises(nn.InputError, match="cannot be unpacked"):
        files.read_documents(saved(folder, "cut.zip", path.read_bytes()[:50]))
    monkeypatch.setattr(files, "MAX_BYTES", 90)
    for archive in (path, saved(folder, "a.gz", gzip.compress(b"y" * 99))):
        with pytest.raises(nn.InputError, match="limit of 90 bytes"):
            files.read_documents(archive)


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


@given(st.text("ab \n", min_size=1, max_size=30), st.integers(200, 900))
def test_the_splits_of_a_text_add_up_to_it(unit, length):
    text = ("c" + unit * length)[:length].replace("\n\n", "\nc")
    splits = split_corpus([Document("t", text)])
    assert "".join(splits) == text and all(splits) and len(splits.train) >= 0.79 * length


def test_a_repeated_poem_stays_out_of_the_test():
    splits = split_corpus([Document("t", "\n\n".join(POEMS * 3) + "\n")])
    assert sorted("".join(splits).strip().split("\n\n")) == sorted(POEMS)
