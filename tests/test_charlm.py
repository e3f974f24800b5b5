"""The text chapter: the Writer, haiku, the shipped models and the scripts."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, assert_close
from text_recipes import RECIPES

import scratchnn as nn
from scratchnn import pretrained
from scratchnn.cli.budget import Budget
from scratchnn.datasets.corpus import are_lists, joined, read_corpus, split_corpus
from scratchnn.decoding.haiku import Draft
from scratchnn.pipelines.haiku_choice import dependence, merit
from scratchnn.shipped import corpus_path
from scratchnn.text.fingerprints import Fingerprints
from scratchnn.text.poems import WORD, Poems, syllables_by_line

TRAIN, GENERATE, HAIKU, EVALUATE = (
    f"ch_charlm/{name}.py" for name in ("train", "generate", "haiku", "evaluate")
)

SOURCES = ["haiku.txt", "more_haiku.txt", "gpt2_haiku.txt"]

TINY = ("--hidden-size", 16, "--epochs", 2)

TEXT = "the cat sat on the mat.\n"


def new_writer(level="char"):
    tokenizer = nn.learn_tokenizer(TEXT, level)
    model = nn.Rnnlm(len(tokenizer), 3, 4, dropout_ratio=0.5, embedding_scale=1.0, dtype="float64")
    return nn.Writer(model, tokenizer)


@pytest.mark.parametrize("level", ["char", "word", "subword"])
def test_probabilities_agree_with_next_tokens_and_with_the_loss(level, device):
    writer = new_writer(level)
    tokens, p = zip(*writer.probabilities(TEXT), strict=True)
    likeliest = writer.next_tokens(TEXT[:-1], 999)
    assert "".join(writer.tokenizer.spell(tokens)) == TEXT
    assert dict(likeliest)[tokens[-1]] == pytest.approx(p[-1], rel=1e-5)
    assert sum(dict(likeliest).values()) == pytest.approx(1) and likeliest[0][1] > likeliest[-1][1]
    scores = writer.evaluate(TEXT)
    assert scores["loss"] == pytest.approx(-np.log(p).mean()) and scores["tokens"] == len(tokens)
    greedy = writer.generate(TEXT[:-1], 1, temperature=0)
    assert greedy == "".join(writer.tokenizer.spell([*tokens[:-1], likeliest[0][0]]))


def test_a_long_text_is_scored_whole_and_a_long_prompt_read_whole():
    writer, text = new_writer(), TEXT * 700 + "ta"
    p = [p for _, p in writer.probabilities(text)]
    scores = writer.evaluate(text + "€€")
    assert (scores["tokens"], scores["unknown"]) == (len(text), 2)
    assert scores["loss"] == pytest.approx(-np.log(p).mean(), rel=1e-3)
    assert dict(writer.next_tokens(text[:-1], 99))["a"] == pytest.approx(p[-1], rel=1e-5)


def test_generate_follows_its_options(device, capsys):
    writer = new_writer()
    samples = writer.generate("the Ω", 30, 3, skip=["t", "\n"], seed=1)
    assert "'Ω'" in capsys.readouterr().err and len(set(samples)) == 3
    assert all(s.startswith("the Ω") and len(s) == 35 and "t" not in s[5:] for s in samples)
    assert samples == writer.generate("the Ω", 30, 3, skip=["t", "\n"], seed=1)
    assert writer.generate("", 0) == "" and writer.model.get_state() == (None, None)


@pytest.mark.parametrize("tied", [False, True])
def test_a_grown_model_keeps_what_it_knew(tied, device):
    model = nn.Rnnlm(5, 4, 4, tie_weights=tied, layer_norm=True)
    grown, xs = nn.with_vocabulary(model, 8), np.array([[1, 4, 2]])
    assert_close(grown.predict(xs)[:, :, :5], model.predict(xs), 1e-6)


def poems_in(name):
    return (ROOT / "dataset" / name).read_text("utf-8")


@pytest.mark.parametrize("name", SOURCES)
def test_the_haiku_that_ship_are_all_different_and_in_form(name):
    poems = poems_in(name).strip().split("\n\n")
    assert len(set(poems)) == len(poems) >= 1000
    assert all(syllables_by_line(poem) == [5, 7, 5] for poem in poems)
    assert syllables_by_line("an old silent pond\nxqzv") == [5, None]


@pytest.mark.parametrize("start", ["", "The old,", "one two three four five six"])
def test_even_an_untrained_model_writes_in_form(start):
    text = corpus_path("haiku.txt").read_text("utf-8")[:2000].rpartition("\n\n")[0]
    tokenizer = nn.learn_tokenizer(text)
    writer = nn.Writer(nn.Rnnlm(len(tokenizer), 2, 2), tokenizer, Poems.of(text))
    for poem in nn.haiku(writer, 3, start, top_k=9):
        assert syllables_by_line(poem) == [5, 7, 5] and " ".join(poem.split()).startswith(start)
        assert set(WORD.findall(poem)) <= set(WORD.findall(f"{text} {start}"))
    assert writer.poems.count_copies([text.split("\n")[4].upper(), "a new line"]) == 1


def test_the_shipped_haiku_model_writes_new_lines(script):
    done = script(HAIKU, "-n", 8, "--seed", 0)
    poems = done.stdout.strip().split("\n\n")
    assert [syllables_by_line(poem) for poem in poems] == [[5, 7, 5]] * 8
    known = set("".join(map(poems_in, SOURCES)).split("\n")) - {""}
    assert sum(line in known for line in done.stdout.split("\n")) <= 4
    assert "of 24 lines" in done.stderr and "of 2 poems" in script(HAIKU, "--free", "-n", 2).stderr


def test_the_choice_of_a_poem_charges_for_filler_repeats_and_loose_ends():
    def worth(text):
        return merit(Draft(text, [], 0.0, 0.0), new_writer())

    good = worth("a crow\nin snow")
    assert good > worth("the crow\nis there") > worth("a crow\nin crows") == worth("a crow\nin a")


def test_an_ending_depends_on_its_own_first_line():
    writer, poems = nn.load(pretrained.HAIKU), poems_in("haiku.txt").split("\n\n")[:12]
    drafts = [Draft(poem, writer.begin(f"{poem}\n\n")[1].tolist(), 0, 0) for poem in poems]
    assert dependence(drafts, writer).mean() > 1
    assert dependence(drafts[:1] * 4, writer) == pytest.approx([0] * 4, abs=1e-3)


def test_distilling_keeps_the_best_share(script, tmp_path):
    script("dataset/distil_haiku.py", "--model", "haiku", "--drafts", 1, "--out", "best.txt")
    poems = (tmp_path / "best.txt").read_text("utf-8").strip().split("\n\n")
    assert [syllables_by_line(poem) for poem in poems] == [[5, 7, 5]] * 32


def test_the_shipped_prose_model_writes_english(script):
    text = script(
        GENERATE, "--model", "prose", "--start", "you", "--length", 400, "--seed", 0
    ).stdout
    assert text.startswith("you") and len(text) == 404
    words = WORD.findall(text)
    assert sum(syllables_by_line(word) != [None] for word in words) > 0.9 * len(words)


def test_the_shipped_prose_model_on_a_book_it_has_not_seen(corpora):
    text = joined(read_corpus([corpora / "data" / "gutenberg" / "11-0.txt"]))
    assert nn.load(pretrained.PROSE).evaluate(text)["loss"] < 1.25


@pytest.mark.parametrize(
    "options",
    [
        ("--cell", "gru", "--layers", 2),
        ("--level", "word", "--max-vocab", 12),
        ("--level", "subword", "--cell", "rnn"),
        ("--preset", "BetterRnnlm"),
        ("--preset", "SimpleRnnlm"),
    ],
)
def test_training_then_generating_and_scoring(options, script, tmp_path):
    lines = [f"the {a} sees {b} {c}.\n" for a in "ABCD" for b in range(9) for c in ("cats", "dogs")]
    (tmp_path / "a.txt").write_text("".join(lines * 3))
    (tmp_path / "t.txt").write_text("".join(lines[::-5]))
    done = script(TRAIN, "--data", "a.txt", "--test", "t.txt", *options, *TINY, "--out", "run")
    assert "│" in done.stderr and (tmp_path / "run" / "curves.png").exists()
    metrics = json.loads((tmp_path / "run" / "metrics.json").read_text())
    scores = json.loads(script(EVALUATE, "--model", "run", "--data", "t.txt").stdout)
    assert metrics["test"].items() <= scores.items() and scores["tokens"] == metrics["data"]["test"]
    samples = script(GENERATE, "--model", "run", "--start", "the Ω", "-n", 2).stdout
    assert samples.count("the Ω") == 2 and "<unk>" not in samples


def test_fine_tuning_adds_tokens_and_learns_them(script, tmp_path):
    nn.save(writer := new_writer(), "old.safetensors")
    (tmp_path / "a.txt").write_text("the Ωmega\n" * 300, "utf-8")
    options = ["--init", "old.safetensors", "--lr", 0.05, "--epochs", 6]
    script(TRAIN, "--data", "a.txt", *options, "--out", "run")
    tuned = nn.load("run")
    assert tuned.tokenizer.tokens == [*writer.tokenizer.tokens, "g", "Ω"]
    assert tuned.next_tokens("the ")[0][0] == "Ω"


def test_compare_writes_one_table_and_one_plot(script, tmp_path):
    (tmp_path / "a.txt").write_text(TEXT * 30)
    table = script("ch_charlm/compare.py", "--data", "a.txt", *TINY, "--out", "run").stdout
    assert [line.split()[1] for line in table.splitlines()[2:]] == [
        "RNN",
        "GRU",
        "LSTM",
        "Transformer",
        "Llama",
    ]
    assert (tmp_path / "run" / "compare.png").exists()


def test_output_is_utf_8_anywhere_and_survives_a_closed_pipe():
    command = [sys.executable, ROOT / GENERATE, "--start", "é", "--length", "1000000"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, **pipes
    ) as process:
        assert process.stdout.read(4).startswith("é".encode())
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ((TRAIN, "--data", "short.txt"), "too short"),
        ((TRAIN, "--data", "tatoeba"), "not one of the catalogue's ptb"),
        ((TRAIN, "--init", "prose", "--layers", 3), "leave out --layers"),
        ((TRAIN, "--hidden-size", 10**7), "the limit is 500,000,000"),
        ((TRAIN, "--max-vocab", 10**6), "200,000"),
        ((GENERATE, "--length", 10**9), "10,000,000 tokens"),
        ((GENERATE, "--top-p", 2), "at most 1"),
        ((GENERATE, "--model", pretrained.ADDITION), "another chapter: scratchnn arith"),
        ((HAIKU, "--start", "xqzv"), "no syllables for 'xqzv'"),
        ((HAIKU, "--start", "one two three banana"), "room for 2"),
        ((EVALUATE, "--data", "short.txt", "--encoding", "klingon"), "no encoding called"),
    ],
)
def test_a_mistake_is_one_message(command, message, script, tmp_path):
    (tmp_path / "short.txt").write_text("hello")
    assert message in script(*command, fails=True).stderr and not (tmp_path / "runs").exists()


def test_dropout_by_character_is_recurrent_first_and_can_be_turned_off():
    def ratios(**given):
        recipe = replace(RECIPES["char"], **given).fitted(10**6, 10**6, None, False)
        return recipe.dropouts()

    few, many = ratios(epochs=5), ratios(epochs=16)
    assert few["dropout_ratio"] == 0 < few["recurrent_dropout"] < many["recurrent_dropout"]
    assert many["dropout_ratio"] > 0
    assert not any(ratios(epochs=16, dropout=0).values())


def test_dropout_follows_the_measured_rate_and_the_models_room(script, tmp_path):
    assert Budget(10**6, 10**4).dropout(100, 0.1) == 0 < Budget(10**6, 10**6).dropout(100, 0.1)
    done = script("ch_charlm/train.py", "--minutes", 0.005, "--hidden-size", 8, "--out", "run")
    assert "this machine should do about" in done.stderr
    assert json.loads((tmp_path / "run" / "options.json").read_bytes())["recipe"]["dropout"] == 0


NAMES = sorted(a + b + c for a in "BDKLMRTZ" for b in ("a", "e", "io") for c in ("n", "ra", "lo"))


def write(path, rows, separator=","):
    path.parent.mkdir(exist_ok=True)
    lines = (row if isinstance(row, str) else separator.join(row) for row in rows)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return path


def test_a_list_is_split_by_item_and_written_by_item(tmp_path, script):
    documents = read_corpus([write(tmp_path / "names.txt", NAMES)])
    train, valid, test = (part.split() for part in split_corpus(documents, items=True))
    assert are_lists(documents) and sorted(train + valid + test) == NAMES
    assert {name[0] for name in train} == set("BDKLMRTZ")
    script("ch_charlm/train.py", "--data", "names.txt", "--hidden-size", 32, "--out", "run")
    done = script("ch_charlm/generate.py", "--model", "run", "-n", 30, "--seed", 1)
    items = done.stdout.splitlines()
    assert len(items) == 30 and f"{sum(x in train for x in items)} of 30 are copies" in done.stderr


def test_recited_prose_is_known():
    text = " ".join(np.random.choice(NAMES, 500))
    seen = Fingerprints.of(text, by_item=False)
    assert (seen.share_recited([text[300:600]]), seen.share_recited([text[600:300:-1]])) == (1, 0)
