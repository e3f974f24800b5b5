"""Every block of code in the docs is run, and every link and quoted line of source is looked up."""

import json
import math
import re
import shlex
from pathlib import Path

import pytest
from helpers import QUOTED, ROOT, blocks

from scratchnn.datasets.phrasebook import phrasebook
from scratchnn.pretrained import HAIKU_TEXT
from scratchnn.text.poems import syllables_by_line

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("[cd]*/*.md"))]


def commands(page):
    return re.findall(
        r"^(?:.* && )?python (ch_(?!\w+/by_hand).*)", "".join(blocks(page, "sh")), re.M
    )


def each_page(wanted=lambda page: True):
    pages = [pytest.param(p, id=str(p.relative_to(ROOT))) for p in PAGES if wanted(p)]
    return pytest.mark.parametrize("page", pages)


@each_page(lambda page: blocks(page, "python"))
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for code in blocks(page, "python"):
        exec(code, names)
    assert "nn" in names


def test_the_notebook_runs(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "notebook"}
    for cell in json.loads((ROOT / "docs" / "tour.ipynb").read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert "TimeLSTM" in capsys.readouterr().out and names["trainer"].history[-1].loss < 2


@each_page(commands)
def test_the_commands_run(page, script, tmp_path):
    """With tiny models. A small file named like a corpus stands in for it: paths come first."""
    poems = HAIKU_TEXT.read_text("utf-8")[:3000]
    pairs = "".join(f"{a}\t{b}\n" for a, b in phrasebook()[::500])
    questions = "".join(f"{n}_{n + 1}\n" for n in range(50))
    for content, names in [
        (poems, "tinyshakespeare aozorabunko my_book.txt another_book.txt my_poems.txt"),
        (pairs, "tatoeba tatoeba:jpn small_vocab my_pairs.tsv"),
        (questions, "questions.txt"),
        ((poems + "\nmonday dollar japan he his she\n") * 5, "ptb"),
        ("the\ta\t9\nthe\tof\t3\nin\ta\t1\n", "wordsim353"),
    ]:
        for name in names.split():
            (tmp_path / name).write_text(content, "utf-8")

    for command in commands(page):
        words = shlex.split(re.sub(r"--(minutes|epochs) [\d.]+", "", command), comments=True)
        if re.search("train|compare", words[0]) and "--resume" not in words:
            has_no_size = "--init" in words or re.search("translate/compare|ch_words", command)
            sizes = [] if has_no_size else ["--hidden-size", 8]
            few = ["--examples", 100] if "arith" in command and "--data" not in words else []
            words += [*sizes, *few, "--epochs", 1]
        check_output(words, script(*words).stdout)


def check_output(words, output):
    """Each kind of script has to print its own kind of result."""
    job, lines = Path(words[0]).stem, output.strip().splitlines()
    if "--resume" in words:
        assert "finished already" in output
    elif "ch_words" in words[0] and job == "train":
        assert len(lines) == 6 and all(len(line.split(", ")) == 6 for line in lines)
    elif job in ("similar", "analogy"):
        cosines = [float(line.split()[0]) for line in lines]
        assert len(cosines) >= 5 and cosines == sorted(cosines, reverse=True)
    elif job.startswith("train"):
        scores = re.findall(r"\b(?:loss|perplexity) (\S+)", lines[-1].partition("test: ")[2])
        loss, perplexity = map(float, scores)
        assert perplexity == pytest.approx(math.exp(loss), rel=1e-3)
    elif job == "compare":
        assert len(lines) >= 4 and len({line.count("|") for line in lines}) == 1
    elif job == "evaluate":
        assert all(math.isfinite(score) for score in json.loads(output).values())
    elif job in ("explore", "gradients", "plot"):
        assert Path(lines[0]).stat().st_size > 10_000
    elif job == "haiku" and "--free" not in words:
        assert all(syllables_by_line(poem) == [5, 7, 5] for poem in output.strip().split("\n\n"))
    elif job in ("haiku", "generate"):
        prompt = words[words.index("--start") + 1] if "--start" in words else ""
        assert output.startswith(prompt) and len(output) > len(prompt) + 10
    else:  # solve and translate print a line for each argument that is not an option's value
        options = [k for k, word in enumerate(words) if word.startswith("--")]
        values = [k for k in options if words[k] != "--show-work"]
        assert len(output.splitlines()) == len(words) - 1 - len(options) - len(values)


@each_page()
def test_links_and_excerpts_are_true(page):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for name, excerpt in re.findall(QUOTED, text, re.S):
        source = " ".join((ROOT / name).read_text("utf-8").split())
        assert " ".join(excerpt.split()) in source
