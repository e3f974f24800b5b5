"""The translation chapter: the Translator, the shipped model and the scripts."""

import json
import runpy
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st
from translation_recipes import BIGRU

import scratchnn as nn
from scratchnn import pretrained
from scratchnn.datasets.phrasebook import phrasebook
from scratchnn.pipelines.translation_scores import token_accuracies
from scratchnn.pretrained import FRENCH
from scratchnn.text.sentences import CLEANINGS, SourceStyle
from scratchnn.training.batches import ByLength

TRAIN, TRANSLATE, EVALUATE = (f"ch_translate/{n}.py" for n in ("train", "translate", "evaluate"))

PAIRS = phrasebook()


def write_pairs(path, pairs):
    path.write_text("".join(f"{a}\t{b}\n" for a, b in pairs), "utf-8")


def test_the_phrasebook_is_in_correct_french():
    french = dict(PAIRS)
    assert len(french) == len(PAIRS)
    assert french["He saw an old yellow truck."] == "Il a vu un vieux camion jaune."
    assert french["I did not buy the white scarf."] == "Je n'ai pas acheté l'écharpe blanche."
    assert french["Where is my plate?"] == "Où est mon assiette ?"
    assert french["She is not going to the park today."] == "Elle ne va pas au parc aujourd'hui."
    assert french["We are going to the hotel tonight."] == "Nous allons à l'hôtel ce soir."


def test_batches_by_length_hold_every_pair_once_within_the_budget():
    lengths = np.random.randint(1, 30, size=(2, 200, 1))
    x, t = np.where(np.arange(30) < lengths, np.arange(200)[:, None], -1)
    batches = ByLength(x, t, 100)
    first, second = list(batches), list(batches)
    assert sorted(np.concatenate([x[:, 0] for x, _ in first])) == list(range(200))
    assert all(max(x.size, t.size) <= 100 and (x[:, 0] == t[:, 0]).all() for x, t in first)
    assert [sum((part[k] >= 0).sum() for part in first) for k in (0, 1)] == list(
        lengths.sum((1, 2))
    )
    assert [x[0, 0] for x, _ in first] != [x[0, 0] for x, _ in second]


def test_the_bigru_preset_has_the_published_size():
    languages = SimpleNamespace(
        start=None, source=range(199), target=range(344), width=lambda recipe: 21
    )
    model, _ = runpy.run_path(str(ROOT / TRAIN))["build"](BIGRU, languages)
    assert model.count_params() == 1_574_625


def test_the_shipped_model_scores_well_on_everyday_sentences(script):
    """The sentences and their references are model-written. Some may also be in Tatoeba."""
    scores = json.loads(script(EVALUATE, "--data", ROOT / "tests/files/everyday.tsv").stdout)
    assert scores["sentences"] == 30 and scores["bleu"] > 75 and scores["chrf"] > 85


def test_translations_are_ranked_by_the_model_alone():
    translator, source = nn.load(pretrained.FRENCH), "He saw an old yellow truck."
    (found,) = translator.search([translator.source_ids(source)])
    ranked = [score for _, score in translator.n_best(source, 5)]
    assert ranked == [score for _, score in found]


def test_the_shipped_model_translates_line_for_line(script, tmp_path):
    first = "My brother sold his old car."
    lines = f"{first}\n\n I am tired. Where is the train station? \r\nThank you ☃"
    done = script(TRANSLATE, "--attention", "a.png", stdin=lines)
    car, empty, two, thanks = done.stdout.splitlines()
    assert (car, empty) == (nn.load(pretrained.FRENCH)(first), "")
    assert two.startswith("Je suis fatigué") and two.endswith("gare ?") and "erci" in thanks
    assert thanks.endswith("☃") and (tmp_path / "a.png").exists()
    best = script(TRANSLATE, "--n-best", 3, first).stdout.strip().split("\t")
    assert best[0] == car and len(set(best)) == 3


def test_a_translation_does_not_depend_on_its_batch():
    translator, sources = nn.load(pretrained.FRENCH), [a for a, _ in PAIRS[::2500]] + ["Go!"]
    assert translator(sources) == [translator(source) for source in sources]
    ((source, target, weights),) = translator.attention(sources[0])
    truck = "He saw an old yellow truck."
    assert "".join(translator.attention(truck)[0][1][:-1]) == translator(truck).replace(" ", "")
    assert weights.shape == (len(target), len(source)) and np.allclose(weights.sum(axis=1), 1)


def test_scores_count_every_reference():
    translator, source = nn.load(pretrained.FRENCH), "He saw an old yellow truck."
    pairs = [(source, "Rien de tel."), (source, translator(source))]
    perfect = {"bleu": 100, "chrf": 100, "exact_match": 1, "sentences": 1}
    assert nn.eval_translation(translator, pairs) == pytest.approx(perfect)
    assert nn.eval_translation(translator, pairs[:1])["bleu"] < 10
    assert nn.eval_translation(translator, [*pairs, ("so " * 200, "si")])["exact_match"] == 0.5


def test_a_language_without_spaces_is_scored_by_character_and_a_cut_is_named(capsys):
    characters = nn.learn_tokenizer("我们")
    translator = nn.Translator(nn.RepeatSeq2seq(3, 2, 2, 5), characters, characters)
    translator.model.params[-1][characters.ids["我"]] = 99
    assert nn.eval_translation(translator, [("们", "我" * 5)])["bleu"] == pytest.approx(100)
    assert translator("们") == "我" * 5 and "may be cut short" in capsys.readouterr().err


def test_padding_flatters_a_model_that_writes_nothing():
    words = nn.learn_tokenizer("a b", "word")
    translator = nn.Translator(nn.Tagger(3, 2, 2), words, words, max_length=5)
    translator.model.params[-1][-1] = 99
    scores = token_accuracies(translator, [("a", "b a")])
    assert scores == {"token_accuracy": 0.6, "unpadded_accuracy": 0} and translator("a") == ""


@pytest.mark.parametrize(
    ("options", "least_bleu"),
    [
        ((), 50),
        (("--arch", "peeky", "--cell", "gru", "--level", "word", "--swap"), 20),
        (("--arch", "seq2seq", "--layers", 2), 5),
        (("--arch", "repeat", "--clean", "plain", "--level", "word"), 5),
        (("--arch", "tagger", "--one-hot"), 5),
    ],
)
def test_training_then_scoring(options, least_bleu, script, tmp_path):
    write_pairs(tmp_path / "a.tsv", PAIRS[::23])
    write_pairs(tmp_path / "t.tsv", PAIRS[1::460])
    sizes = ("--hidden-size", 32, "--epochs", 4, "--lr", 0.02)
    script(TRAIN, "--data", "a.tsv", "--test", "t.tsv", *options, *sizes, "--out", "run")
    test = json.loads((tmp_path / "run" / "metrics.json").read_text())["test"]
    swap = [option for option in options if option == "--swap"]
    scores = json.loads(script(EVALUATE, "--model", "run", "--data", "t.tsv", *swap).stdout)
    assert scores["bleu"] == test["bleu"] > least_bleu and scores["sentences"] == 45


def test_compare_writes_one_table_and_one_plot(script, tmp_path):
    write_pairs(tmp_path / "a.tsv", PAIRS[::1000])
    options = ("--data", "a.tsv", "--epochs", 1, "--only", "tagger", "default", "--out", "run")
    table = script("ch_translate/compare.py", *options).stdout
    assert len(table.splitlines()) == 7 and "92.06%" in table
    assert (tmp_path / "run" / "compare.png").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ((TRANSLATE, "so " * 200), "limit is 100"),
        ((TRANSLATE, "Hi.", "--beam", 1000), "from 1 to 100"),
        ((TRANSLATE, "--attention", "Hello."), "name of the picture"),
        ((TRANSLATE, "Hi.", "--model", "haiku"), "another chapter: scratchnn charlm"),
        ((TRAIN, "--one-hot"), "see --arch"),
        ((TRAIN, "--hidden-size", 15), "must be even"),
    ],
)
def test_a_mistake_is_one_message(command, message, script, tmp_path):
    assert message in script(*command, fails=True).stderr and not list(tmp_path.iterdir())


def test_one_bad_line_loses_no_other_answer(script):
    done = script("ch_arith/solve.py", stdin="1+1\nten\n\n2+2\n", fails=True)
    assert done.stdout == "2\n\n\n4\n" and "line 2" in done.stderr
    done = script("ch_translate/translate.py", "x " * 200, "Thank you.", fails=True)
    assert done.stdout.startswith("\nMerci") and "line 1" in done.stderr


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


def test_n_best_takes_one_line_or_a_list():
    translator = nn.load(FRENCH)
    assert translator.n_best("Hi", 1) == translator.n_best(["Hi"], 1)[0]
