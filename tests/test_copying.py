"""What people really type: the lexicon, the marks, and a translator that has both."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.datasets.phrasebook import phrasebook
from scratchnn.pretrained import FRENCH
from scratchnn.text.copying import MARKS, Piece, pair_with_marks, restored, with_marks
from scratchnn.text.lexicon import Lexicon
from scratchnn.text.sentences import split_sentences, tidy, without_pictures

TRAIN = "ch_translate/train.py"
WORDS = "I don't know Tom the bill is in Paris US us photographer"
LEXICON = Lexicon(WORDS.split(), capitalised=True, copies_words=True, copies_numbers=True)


def write_pairs(path, pairs):
    path.write_text("".join(f"{a}\t{b}\n" for a, b in pairs), "utf-8")


@pytest.mark.parametrize(
    ("typed", "read", "copied"),
    [
        ("i dont know tom", "I don't know Tom", []),
        ("THE BILL IS IN PARIS.", "The bill is in Paris.", []),
        ("The Bill Is In Paris", "The bill is in Paris", []),
        ("I know Bill.", "I know ❶.", ["Bill"]),
        ("The US know us.", "The US know us.", []),
        (
            "I know Jean-Luc O'Brien's photographers",
            "I know ❶'s photographers",
            ["Jean-Luc O'Brien"],
        ),
        ("kevin is in oslo", "❶ is in ❷", ["kevin", "oslo"]),
        ("The bill is $1,250.50.", "The bill is $①.", ["1,250.50"]),
        ("I know a.b@c.org, www.x.org/?a=1.", "I know ❶, ❷.", ["a.b@c.org", "www.x.org/?a=1"]),
        ("I Know The Bill", "I know the bill", []),
        ("I know 😴 The bill", "I know ❶ The bill", ["😴"]),
        ("Photographe is -5°C, £20, 22nd", "❶ is ①, ②, ③th", ["Photographe", "-5°C", "£20", "22"]),
        ("I don´t know नमस्ते in 221B", "I don't know ❶ in ❷", ["नमस्ते", "221B"]),
        ("o'b@x.com is in http://x.y/a_(b).", "❶ is in ❷.", ["o'b@x.com", "http://x.y/a_(b)"]),
        ("I ❤️ ①, Tom", "I ❶, Tom", ["❤️ ①"]),
    ],
)
def test_a_source_is_respelled_and_marked(typed, read, copied):
    text, copies = with_marks(LEXICON.pieces(typed))
    assert (text, [original for _, original in copies]) == (read, copied)


@given(st.text("aKé '.-@/:7①❶😀東", max_size=30).map(tidy))
def test_marks_lose_nothing(line):
    pieces = Lexicon([], copies_words=True, copies_numbers=True).pieces(line)
    assert restored(*with_marks(pieces)) == (line, 0)
    assert "".join(without_pictures(line)) == line


def test_slips_are_mended_and_counted():
    assert restored("❷ voit ❸ ici", [("❶", "Ana"), ("❷", "Bo")]) == ("Bo voit ici Ana", 2)


def test_only_what_both_sides_have_is_marked():
    pieces = [Piece("al", "❶❷"), Piece(" "), Piece("Rome", "❶❷"), Piece(" "), Piece("12", "①")]
    assert pair_with_marks(pieces, "123 aller 12 Al") == ("❶ Rome ①", "123 aller ① ❶")


def test_nothing_is_copied_where_the_pairs_do_not_copy():
    spelled_out = Lexicon.of([(str(n), "so many") for n in range(100)])
    assert with_marks(spelled_out.pieces("855")) == ("855", [])
    corrected = Lexicon.of([(f"thiss is the {n} line", f"this is the {n} line") for n in range(99)])
    assert with_marks(corrected.pieces("the lyne 7"))[0] == "the lyne ①"


def test_a_few_more_pairs_add_their_words_but_not_their_names():
    grown = Lexicon.of([("I know Kevin, a vet.", "Je connais Kevin, un véto.")], LEXICON)
    assert with_marks(grown.pieces("the vet is Kevin"))[0] == "The vet is ❶"


def test_lessons_vary_the_source_alone_and_repeat_with_their_seed():
    pairs = phrasebook()[::100]
    lexicon = Lexicon.of(pairs)
    lessons = list(lexicon.lessons(pairs, 0))
    assert lessons == list(lexicon.lessons(pairs, 0)) != list(lexicon.lessons(pairs, 1))
    assert 0.1 < sum(x[-1] not in ".?" for x, _ in lessons) / len(lessons) < 0.4
    assert all(t[-1] in ".?" for _, t in lessons)


def test_a_line_without_capitals_is_cut_into_sentences():
    assert split_sentences("hi! ask mr. lee... now", typed=True) == ["hi!", "ask mr. lee... now"]


def test_the_shipped_model_takes_what_people_type(capsys):
    french = nn.load(FRENCH)
    as_written = french("I don't know where the station is.")
    assert french("I DON'T KNOW WHERE THE STATION IS.") == as_written
    assert french("i dont know where the station is").endswith("où est la gare.")
    assert french("Kevin has 855 books.") == "Kevin a 855 livres."
    assert french("🎉 Thank you! 😊") == f"🎉 {french('Thank you!')} 😊"
    assert "ana@example.org" in french("Write to ana@example.org today.")
    untouched = ["7", "3.14 + 2", "---", "😊", "https://example.org/a?b=1", "Kevin"]
    assert french(untouched) == untouched and not french.attention("7")
    assert "blockchain" in french("I like the blockchain.")
    assert "copied: 'blockchain'" in capsys.readouterr().err


def test_a_model_of_ones_own_learns_to_copy(script, tmp_path):
    names = [a + b + c for a in "BDFKLMNP" for b in "aeiou" for c in ("lo", "ra", "ni")]
    verbs = {"sees": "voit", "wants": "veut", "has": "a", "sells": "vend"}
    pairs = [
        (f"{name} {verb} {7 * k + 2} cats.", f"{name} {verbe} {7 * k + 2} chats.")
        for k, name in enumerate(names)
        for verb, verbe in verbs.items()
    ]
    write_pairs(tmp_path / "a.tsv", pairs)
    script(TRAIN, "--data", "a.tsv", "--hidden-size", 32, "--epochs", 5, "--out", "run")
    typed = ["Zbigniew sells 90210 cats.", "OKSANA WANTS 31 CATS"]
    assert nn.load("run")(typed) == ["Zbigniew vend 90210 chats.", "OKSANA veut 31 chats."]


def test_fine_tuning_adds_to_what_the_model_knew(script, tmp_path):
    write_pairs(
        tmp_path / "a.tsv", [(a, b.replace("camion", "ŧruc")) for a, b in phrasebook()[::400]]
    )
    script(TRAIN, "--data", "a.tsv", "--init", "french", "--epochs", 1, "--out", "run")
    tuned, french = nn.load("run"), nn.load(FRENCH)
    assert tuned.source.tokens == [*french.source.tokens, "ŧ"]
    assert tuned("kevin doesnt know") == french("kevin doesnt know")
    assert json.loads((tmp_path / "run" / "metrics.json").read_text())["test"]["bleu"] > 40
    assert (
        "leave out --layers" in script(TRAIN, "--init", "french", "--layers", 3, fails=True).stderr
    )
    assert not set(MARKS) - set(tuned.source.tokens)
