"""Every block of code in the docs is run, and every link and quoted line of source is looked up."""

import json
import re
import shlex

import pytest
from helpers import ROOT

from scratchnn.datasets.phrasebook import phrasebook
from scratchnn.pretrained import HAIKU_TEXT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("[cd]*/*.md"))]
QUOTED = r"<!-- from (\S+) -->\n```python\n(.*?)```"  # an excerpt of that file


def blocks(page, language):
    text = re.sub(QUOTED, "", page.read_text("utf-8"), flags=re.S)
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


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
        (poems, "tinyshakespeare ptb aozorabunko my_book.txt another_book.txt my_poems.txt"),
        (pairs, "tatoeba tatoeba:jpn small_vocab my_pairs.tsv"),
        (questions, "questions.txt"),
    ]:
        for name in names.split():
            (tmp_path / name).write_text(content, "utf-8")

    for command in commands(page):
        words = shlex.split(re.sub(r"--(minutes|epochs) [\d.]+", "", command), comments=True)
        if re.search("train|compare", words[0]) and "--resume" not in words:
            sizes = (
                [] if "--init" in words or "translate/compare" in command else ["--hidden-size", 8]
            )
            few = ["--examples", 100] if "arith" in command and "--data" not in words else []
            words += [*sizes, *few, "--epochs", 1]
        assert script(*words).stdout.strip(), command


@each_page()
def test_links_and_excerpts_are_true(page):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for name, excerpt in re.findall(QUOTED, text, re.S):
        source = " ".join((ROOT / name).read_text("utf-8").split())
        assert " ".join(excerpt.split()) in source
