"""A model together with its way of reading and writing: questions in, answers out."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scratchnn.backend import to_cpu
from scratchnn.datasets.tasks import TASKS
from scratchnn.errors import InputError
from scratchnn.models.attention import AttentionSeq2seq
from scratchnn.text.fixed_width import FixedWidth, characters_in
from scratchnn.text.readers import SEPARATOR, Pair

BATCH_SIZE = 256
OTHER_START = "\x02"  # ASCII's "start of text" begins the answers if the questions contain "_"


def text_formats(
    pairs: Sequence[Pair], task: str | None = None, *, reverse: bool = False, start: bool = True
) -> tuple[FixedWidth, FixedWidth]:
    """The formats of questions and of answers that fit `pairs`. They share one vocabulary."""
    padding, least = (TASKS[task].padding, TASKS[task].widths) if task else (" ", (0, 0))
    widths = [max(least[side], *(len(pair[side]) for pair in pairs)) for side in (0, 1)]
    is_taken = any(SEPARATOR in question for question, _ in pairs)
    token = (OTHER_START if is_taken else SEPARATOR) if start else ""
    characters = "".join(sorted(characters_in([padding, token, *map("".join, pairs)])))
    return (
        FixedWidth(characters, widths[0], padding, reverse=reverse),
        FixedWidth(characters, widths[1], padding, start=token),
    )


@dataclass
class Solver:
    model: Any  # a Seq2seq of any kind, or a RepeatSeq2seq
    questions: FixedWidth
    answers: FixedWidth
    task: str | None = None  # a name in TASKS; None for the user's own data

    def __post_init__(self) -> None:
        if self.task is not None and self.task not in TASKS:
            raise InputError(f"the task is one of {', '.join(TASKS)}, not {self.task!r}")

    def encode(self, pairs: Sequence[Pair]) -> tuple[np.ndarray, np.ndarray]:
        """The x and t to train on."""
        questions, answers = zip(*pairs, strict=True)
        return self.questions.encode(questions), self.answers.encode(answers)

    def solve(self, questions: str | Sequence[str], *, working: bool = False) -> Any:
        """One answer for one question, or a list for a list. `working` keeps a model's working."""
        if isinstance(questions, str):
            return self.solve([questions], working=working)[0]
        xs = self.questions.encode([self._tidy(question) for question in questions])
        written: list[str] = []
        for start in range(0, len(xs), BATCH_SIZE):
            written += self.answers.decode(self._generate(xs[start : start + BATCH_SIZE]))
        return written if working else [self.final_answer(text) for text in written]

    __call__ = solve

    def check(self, question: str) -> None:
        """Raise the error that `solve` would."""
        self.questions.encode([self._tidy(question)])

    def _tidy(self, question: str) -> str:
        question = unicodedata.normalize("NFC", question).strip()
        if not question:
            raise InputError("a question is empty")
        if self.answers.start == SEPARATOR and SEPARATOR in question:
            raise InputError(f"{question[:40]!r} has a {SEPARATOR!r}: give the question alone")
        return TASKS[self.task].tidy(question) if self.task else question

    def _generate(self, xs: np.ndarray) -> Any:
        if not self.answers.start:
            return self.model.generate_batch(xs)
        start_id = self.answers.characters.index(self.answers.start)
        return self.model.generate_batch(xs, start_id, self.answers.width)

    def final_answer(self, text: str) -> str:
        return text.rpartition("=")[2] if self.task and TASKS[self.task].shows_work else text

    def evaluate(self, pairs: Sequence[Pair]) -> dict[str, float]:
        """The shares of final answers, and of their characters with padding, that are right."""
        guesses = self.solve([question for question, _ in pairs])
        truths = [self.final_answer(answer) for _, answer in pairs]
        width = max(map(len, truths))
        if not (self.task and TASKS[self.task].shows_work):
            width = max(width, self.answers.width)
        pad = FixedWidth("", width, self.answers.padding).pad
        exact = characters = 0
        for guess, truth in zip(guesses, truths, strict=True):
            exact += guess == truth
            characters += sum(a == b for a, b in zip(pad(guess), pad(truth), strict=False))
        return {
            "exact_match": exact / len(pairs),
            "token_accuracy": characters / len(pairs) / width,
        }

    def marked(self, pairs: Sequence[Pair]) -> str:
        """A line for each question, with the model's answer marked right or wrong."""
        written = self.solve([question for question, _ in pairs], working=True)
        width, lines = max(len(question) for question, _ in pairs), []
        for (question, answer), guess in zip(pairs, written, strict=True):
            truth = self.final_answer(answer)
            mark, note = (
                ("✓", "") if self.final_answer(guess) == truth else ("✗", f"  (should be {truth})")
            )
            lines.append(f"  {mark} {question:>{width}} → {guess}{note}")
        return "\n".join(lines)

    def attention(self, question: str, head: int | None = None) -> tuple[str, str, np.ndarray]:
        """The padded question, the answer, and where each of the answer's characters looked.

        For a Transformer, that is one `head` of its top block, or the mean of them all.
        """
        if not isinstance(self.model, AttentionSeq2seq):
            raise InputError("this model has no attention: train one with --attention")
        question, answer = self._tidy(question), self.solve(question, working=True)
        attention = self.model.attention_after(*self.encode([(question, answer)]))
        weights = np.stack([to_cpu(w)[0] for w in attention.attention_weights])
        if head is not None:
            weights = to_cpu(attention.head_weights)[0, head]
        in_reading_order = weights[:, :: -1 if self.questions.reverse else 1]
        return self.questions.pad(question), self.answers.pad(answer), in_reading_order
