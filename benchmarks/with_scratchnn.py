"""The workloads in scratchnn, through the calls that users make."""

import itertools
from typing import Any

from workloads import LABEL_SMOOTHING, LEARNING_RATE, MAX_GRAD, Workload

import scratchnn as nn
from scratchnn.cli.translation_recipes import BIGRU
from scratchnn.training.step import TrainingStep


def new_model(work: Workload, device: str) -> Any:
    nn.set_device(device, mode="replayed")
    sizes = work.vocab, work.wordvec, work.hidden
    if work.model == "bigru":
        return BIGRU.new_model(work.vocab, work.vocab, work.steps)
    if work.model == "residual":
        return nn.ResidualSeq2seq(
            *sizes, dropout_ratio=work.dropout, label_smoothing=LABEL_SMOOTHING
        )
    kind = nn.PeekySeq2seq if work.model == "peeky" else nn.Rnnlm
    return kind(*sizes, cell=work.cell, num_layers=work.layers)


class Runner:
    def gpu_bytes(self) -> int:
        return nn.xp.get_default_memory_pool().total_bytes()


class Training(Runner):
    """The step that Trainer takes. Checking a batch and moving it is part of the time."""

    def __init__(self, work: Workload, device: str) -> None:
        self.step = TrainingStep(new_model(work, device), nn.Adam(LEARNING_RATE), MAX_GRAD)
        self.batches = itertools.cycle(work.batches())

    def run(self, steps: int) -> float:
        for xs, ts in itertools.islice(self.batches, steps):
            loss = self.step(xs, ts)
        return float(loss)

    def gpu_bytes(self) -> int:
        graphs = self.step.replayed.pool.total_bytes() if self.step.replayed else 0
        return super().gpu_bytes() + graphs


class Sampling(Runner):
    def __init__(self, work: Workload, device: str) -> None:
        tokenizer = nn.learn_tokenizer("".join(chr(48 + k) for k in range(work.vocab)))
        self.writer, self.length = nn.Writer(new_model(work, device), tokenizer), work.steps

    def run(self, steps: int) -> float:
        return sum(len(self.writer.generate(length=self.length)) for _ in range(steps))


class Translating(Runner):
    def __init__(self, work: Workload, device: str) -> None:
        self.work, self.model = work, new_model(work, device)
        self.model.output.affine.params[1][1] = -1e9  # token 1 ends a sentence, and never comes
        self.batches = itertools.cycle(work.batches())

    def run(self, steps: int) -> float:
        for xs, _ in itertools.islice(self.batches, steps):
            found = self.model.beam_search(xs, 0, 1, self.work.steps, width=self.work.beam)
        return len(found)
