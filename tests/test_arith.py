"""The arithmetic chapter's scripts, run as a user runs them."""

import json
import re

import numpy as np
import pytest
from helpers import run

import scratchnn as nn
from scratchnn import pretrained

TRAIN, SOLVE = "ch_arith/train_seq2seq.py", "ch_arith/solve.py"

TINY = ("--examples", 200, "--epochs", 1, "--hidden-size", 8)


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def on_device(request):
    if request.param == "gpu" and not request.config.getoption("--gpu"):
        pytest.skip("needs --gpu")
    return "--device", request.param, "--mode", "replayed"


def test_training_on_a_users_file_and_asking_the_model(tmp_path, on_device):
    (tmp_path / "my data.txt").write_text(
        "".join(f"${n}_{str(n)[::-1]}$\n" for n in range(100, 1000))
    )
    options = ("--data", "my data.txt", "--attention", "--hidden-size", 48, "--epochs", 25)
    trained = run(TRAIN, *options, "--batch-size", 32, "--lr", 0.005, *on_device, cwd=tmp_path)
    assert trained.returncode == 0, trained.stderr
    assert (
        "✓" in trained.stdout
        and "✗" in trained.stderr
        and f"device: {on_device[1]}" in trained.stderr
    )

    (folder,) = (tmp_path / "runs").iterdir()
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics["data"] == {"train": 720, "valid": 90, "test": 90}
    assert metrics["test"]["exact_match"] > 0.95
    assert {"curves.png", "attention.png"} < {path.name for path in folder.iterdir()}
    asked = run(SOLVE, "--model", folder, *on_device, stdin="$123\n\n $907\n")
    assert asked.stdout == "321$\n\n709$\n"

    again = run(TRAIN, *TINY, "--out", folder)
    assert again.returncode == 1 and "never overwritten" in again.stderr


@pytest.mark.parametrize(
    "options",
    [
        ("--task", "addsub", "--repeat", "--cell", "rnn", "--preset", "tutorial"),
        ("--task", "sqrt", "--show-work", "--layers", 2),
        ("--task", "date", "--reverse", "--attention", "--cell", "gru", "--preset", "book"),
    ],
)
def test_every_task_trains_and_its_saved_model_gives_the_reported_score(options, tmp_path):
    from scratchnn.datasets.tasks import TASKS, split_pairs

    done = run(TRAIN, *options, *TINY, "--device", "cpu", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    solver, reported = (
        nn.load(tmp_path),
        json.loads((tmp_path / "metrics.json").read_text())["test"],
    )
    test = split_pairs(TASKS[solver.task].pairs(200)).test
    assert solver.evaluate(test).items() <= reported.items()
    assert nn.eval_loss(solver.model, *solver.encode(test)) == pytest.approx(reported["loss"])


def test_compare_writes_one_table_and_one_plot(tmp_path):
    done = run("ch_arith/compare.py", *TINY, "--out", tmp_path)
    assert done.stdout.count("%") == 6 and done.stdout == (tmp_path / "compare.md").read_text()
    assert (tmp_path / "compare.png").exists()


def test_the_shipped_model_adds(device):
    operands = [*np.random.randint(1000, size=(300, 2)), *np.ndindex(10, 10)]
    answers = nn.load(pretrained.ADDITION).solve([f"{a}+{b}" for a, b in operands])
    assert answers == [str(a + b) for a, b in operands]


def test_solve_works_at_once():
    done = run(SOLVE, "57+5", " 999 + 999", "007+0")
    assert done.stdout == "62\n1998\n7\n" and "shipped" in done.stderr


def test_the_square_root_file(tmp_path):
    run("dataset/create_sqroot_dataset.py", "--out", tmp_path / "roots.txt")
    lines = (tmp_path / "roots.txt").read_text().splitlines()
    assert [lines[2], lines[4], lines[-1]] == ["2    _1.414", "4    _2    ", "49999_223.6"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ((SOLVE, "1234+5"), "from 0 to 999"),
        ((SOLVE, "5*5"), "cannot read '5*5'"),
        ((SOLVE, "1+1", "--model", "nowhere"), "no model file at nowhere"),
        ((TRAIN, "--data", "missing.txt"), "missing.txt: No such file"),
        ((TRAIN, "--data", "small.txt"), "too few to split"),
        ((TRAIN, "--show-work"), "goes with --task sqrt"),
        ((TRAIN, "--task", "addsub", "--examples", 30_000), "at most 20,000"),
        ((TRAIN, "--epochs", 0), "must be at least 1"),
        ((TRAIN, *TINY, "--out", "small.txt/run"), "small.txt"),
    ],
)
def test_a_mistake_is_one_message(command, message, tmp_path):
    (tmp_path / "small.txt").write_text("1+1_2\n")
    done = run(*command, "--device", "cpu", cwd=tmp_path)
    assert done.returncode != 0 and done.stdout.strip() == ""
    assert message in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "runs").exists()


def test_a_question_that_a_users_model_cannot_read():
    formats = nn.text_formats([("ab", "ba")])
    solver = nn.Solver(nn.Seq2seq(len(formats[0].characters), 2, 2), *formats)
    for question, message in [("aba", "at most 2"), ("ax", "never seen: 'x'"), (" ", "empty")]:
        with pytest.raises(nn.InputError, match=message):
            solver.solve(question)


def test_a_file_of_reviews_is_learned_and_guessing_is_named(script, tmp_path):
    rng, moods = np.random.default_rng(0), {"pos": ["great", "lovely"], "neg": ["awful", "dull"]}
    filler = ["the", "film", "was", "so", "and", "plot", "it", "very"]
    rows = [
        (" ".join([*rng.choice(filler, rng.integers(2, 6)), rng.choice(moods[mood])]), mood)
        for mood in rng.choice(["pos", "neg"], 300)
    ]
    for name, labels in [("a", [m for _, m in rows]), ("b", rng.choice(["pos", "neg"], 300))]:
        lines = (f"{text},{label}\n" for (text, _), label in zip(rows, labels, strict=True))
        (tmp_path / f"{name}.csv").write_text("".join(lines))
        done = script(
            "ch_arith/train_seq2seq.py",
            "--data",
            f"{name}.csv",
            "--hidden-size",
            32,
            "--epochs",
            30,
        )
        assert (
            ("exact match 100.00%" in done.stdout)
            == ("no better" not in done.stderr)
            == (name == "a")
        )


def test_square_roots_are_padded_with_zeros_and_scored_by_length(script):
    options = "--task", "sqrt", "--examples", 300, "--epochs", 1, "--hidden-size", 8
    table = script(TRAIN, *options, "--out", "run").stdout
    tested = re.findall(r"^\| \d \|.* of (\d+) \|$", table, re.M)
    assert len(tested) >= 2 and sum(map(int, tested)) == 30
    assert nn.load("run").questions.pad("42") == "00042"
