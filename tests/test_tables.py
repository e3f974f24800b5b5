import csv
import gzip
import io
import json
import unicodedata

import pytest
from helpers import read_questions, saved, zipped
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.datasets.corpus import joined, read_corpus
from scratchnn.datasets.pairs import PairReader
from scratchnn.text.files import Document
from scratchnn.text.tables import read_columns

SHIPS = [(f"I count {k} ships.", f"Je compte {k} navires.") for k in range(12)]


def write(path, rows, separator=","):
    path.parent.mkdir(exist_ok=True)
    lines = (row if isinstance(row, str) else separator.join(row) for row in rows)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return path


@pytest.mark.parametrize("label", ["2031-05-06 07:08", "travel", "chapter 1.txt", "eng"])
def test_a_third_column_is_never_guessed_away(label, tmp_path):
    path = write(tmp_path / "p.csv", [(label, *pair) for pair in SHIPS])
    with pytest.raises(nn.InputError, match=r"(?s)--columns.*2: 'I count 0 ships.'"):
        PairReader().read([path])
    assert PairReader(columns=["2", "3"]).read([path]) == {"train": SHIPS}


def test_credits_settings_and_several_tables(tmp_path):
    credit = "CC-BY 2.0 (France) Attribution: tatoeba.org"
    write(tmp_path / "d" / "a.txt", [(*pair, credit) for pair in SHIPS[:6]], "\t")
    write(tmp_path / "d" / "b.txt", ["#separator:tab", "#html:false", *SHIPS[6:]], "\t")
    assert PairReader().read([tmp_path / "d"]) == {"train": SHIPS}


def test_a_spreadsheets_quotes_are_not_text(tmp_path):
    path = write(tmp_path / "d.tsv", [(f'"May {k}, 2001"', f"5/{k}") for k in (1, 2)], "\t")
    assert read_questions(path) == [("May 1, 2001", "5/1"), ("May 2, 2001", "5/2")]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(json.dumps({"source_text": a, "target_text": b}) for a, b in SHIPS),
        json.dumps([{"translation": {"en": a, "fr": b}} for a, b in SHIPS], indent=1),
        json.dumps({"en": [a for a, _ in SHIPS], "fr": [b for _, b in SHIPS]}),
        json.dumps(SHIPS),
    ],
)
def test_json_is_a_table(text, tmp_path):
    path = write(tmp_path / "p.json", [text])
    assert PairReader().read([path])["train"] == read_questions(path) == SHIPS
    assert read_corpus([path], columns=["2"])[0].text.split("\n\n")[0] == SHIPS[0][1]


PAIRS = [
    ("Go.", "Va !"),
    ('"Yes," he said.', "« Oui », dit-il."),
    ("It is summer; it is hot.", "C'est l'été."),
    ('"Never', "Jamais"),
    ("I see.", "Je vois."),
]

TSV = "".join(f"{a}\t{b}\n" for a, b in PAIRS)


def table(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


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


def test_commas_under_a_single_heading_are_text(tmp_path):
    path = saved(tmp_path, "a.csv", "Verse\nold pond, a frog\nrain, wind\nsnow, night\nmoon, stars")
    assert joined(read_corpus([path])).startswith("old pond, a frog\n\nrain, wind\n")


def test_a_spreadsheets_tab_separated_quotes(tmp_path):
    path = saved(tmp_path, "a.tsv", '"Hi, Tom."\tSalut.\n"Say ""hi""."\tDis-le.\n')
    assert PairReader().read([path])["train"] == [("Hi, Tom.", "Salut."), ('Say "hi".', "Dis-le.")]


def test_questions_may_be_a_table(tmp_path):
    path = saved(tmp_path, "q.csv", 'Question;Answer\n1+2;3\n"a;b";c\n')
    assert read_questions(path) == [("1+2", "3"), ("a;b", "c")]
