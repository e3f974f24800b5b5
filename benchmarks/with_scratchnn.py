"""The workloads in scratchnn, through the calls that users make."""

import itertools
import string
from typing import Any

import numpy as np
from workloads import (
    EVALUATED_WINDOWS,
    LABEL_SMOOTHING,
    LEARNING_RATE,
    LORA_RANK,
    MAX_GRAD,
    Workload,
)

import scratchnn as nn
from scratchnn.decoding.sampling import Sampler
from scratchnn.pipelines.haiku import drafts
from scratchnn.published.opening import downloaded, read_model
from scratchnn.text.tokenizer import Characters
from scratchnn.training.step import TrainingStep

MODELS: dict[str, Any] = {
    "language": nn.Rnnlm,
    "peeky": nn.PeekySeq2seq,
    "attention": nn.AttentionSeq2seq,
}


def new_model(work: Workload, device: str) -> Any:
    nn.set_device(device)
    np.random.seed(0)
    sizes = work.vocab, work.wordvec, work.hidden
    if work.model == "transformer":
        options: Any = {"num_layers": work.layers, "heads": work.heads, "context": work.steps}
        return nn.TransformerLM(work.vocab, work.hidden, **options)
    if work.model == "bigru":
        keras: Any = dict.fromkeys(["dropout_ratio", "recurrent_dropout"], work.dropout)
        keras |= {"variational": True, "output_dropout": 0, "decoder_size": work.hidden // 2}
        return nn.RepeatSeq2seq(*sizes, work.steps, cell=work.cell, bidirectional=True, **keras)
    if work.model == "residual":
        return nn.ResidualSeq2seq(
            *sizes, dropout_ratio=work.dropout, label_smoothing=LABEL_SMOOTHING
        )
    return MODELS[work.model](*sizes, cell=work.cell, num_layers=work.layers)


def new_writer(work: Workload, device: str) -> nn.Writer:
    characters = "\n " + string.ascii_lowercase + "".join(map(chr, range(0x4E00, 0xA000)))
    return nn.Writer(new_model(work, device), nn.learn_tokenizer(characters[: work.vocab]))


class Runner:
    def gpu_bytes(self) -> int:
        return nn.xp.get_default_memory_pool().total_bytes()


class Training(Runner):
    """The step that Trainer takes. Checking a batch and moving it is part of the time."""

    def __init__(self, work: Workload, device: str) -> None:
        optimizer = getattr(nn, work.optimizer)(LEARNING_RATE)
        self.step = TrainingStep(new_model(work, device), optimizer, MAX_GRAD)
        self.batches = itertools.cycle(work.batches())

    def run(self, steps: int) -> float:
        for xs, ts in itertools.islice(self.batches, steps):
            loss = self.step(xs, ts)
        return float(loss)

    def gpu_bytes(self) -> int:
        recorder = self.step.replayed and self.step.replayed.graphs.recorder
        return super().gpu_bytes() + (recorder.pool.total_bytes() if recorder else 0)


class PlainLoop(Runner):
    def __init__(self, work: Workload, device: str) -> None:
        self.model = new_model(work, device)
        self.optimizer = getattr(nn, work.optimizer)(LEARNING_RATE)
        self.batches = itertools.cycle(work.batches())

    def run(self, steps: int) -> float:
        for xs, ts in itertools.islice(self.batches, steps):
            loss = self.model.forward(xs, ts)
            self.model.backward()
            nn.clip_grads(self.model.grads, MAX_GRAD)
            self.optimizer.update(self.model.params, self.model.grads)
        return float(loss)


class Evaluating(Runner):
    def __init__(self, work: Workload, device: str) -> None:
        self.work, self.model = work, new_model(work, device)
        self.corpus = np.random.randint(
            work.vocab, size=EVALUATED_WINDOWS * work.batch * work.steps + 1
        )

    def run(self, steps: int) -> float:
        sizes = self.work.batch, self.work.steps
        return sum(nn.eval_perplexity(self.model, self.corpus, *sizes) for _ in range(steps))


class Sampling(Runner):
    prompt = ""

    def __init__(self, work: Workload, device: str) -> None:
        self.work, self.writer = work, new_writer(work, device)

    def run(self, steps: int) -> float:
        sizes = self.work.steps, self.work.batch
        return sum(len(self.writer.generate(self.prompt, *sizes)) for _ in range(steps))


class Published(Sampling):
    """The transformers library cannot be installed beside the tokenizers library that we need.

    So here the model writes a character for each of its tokens, after a prompt of three.
    """

    def __init__(self, work: Workload, device: str) -> None:
        nn.set_device(device)
        tokenizer = Characters(["\n", *map(chr, range(0x20001, 0x20000 + work.vocab))])
        self.work, self.prompt = work, "\n\n"
        self.writer = nn.Writer(read_model(downloaded(work.published, None)), tokenizer)


class Adapting(Training):
    """A training step with LoRA on every matrix in the blocks."""

    def __init__(self, work: Workload, device: str) -> None:
        nn.set_device(device)
        model = read_model(downloaded(work.published, None)).add_lora(LORA_RANK)
        self.step = TrainingStep(model, nn.AdamW(LEARNING_RATE), MAX_GRAD)
        self.batches = itertools.cycle(work.batches())


class Haiku(Runner):
    def __init__(self, work: Workload, device: str) -> None:
        self.writer = new_writer(work, device)

    def run(self, steps: int) -> float:
        sampler = Sampler(len(self.writer.tokenizer), temperature=0.6, seed=0)
        return sum(map(len, itertools.islice(drafts(self.writer, 32, sampler), 3 * steps)))


class Translating(Runner):
    def __init__(self, work: Workload, device: str) -> None:
        self.work, self.model = work, new_model(work, device)
        self.model.params[-1][1] = -1e9  # token 1 ends a sentence, and never comes
        self.batches = itertools.cycle(work.batches())

    def run(self, steps: int) -> float:
        for xs, _ in itertools.islice(self.batches, steps):
            found = self.model.beam_search(xs, 0, 1, self.work.steps, width=self.work.beam)
        return len(found)
