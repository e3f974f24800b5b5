"""The jobs that every library is timed on, and their random batches."""

from dataclasses import dataclass, replace

import numpy as np

MAX_GRAD = 5.0
LEARNING_RATE = 0.001
LABEL_SMOOTHING = 0.1
GATES = {"rnn": 1, "gru": 3, "lstm": 4}
PROMPT = "The old pond"
LORA_RANK = 8
EVALUATED_WINDOWS = 8  # in one call

# Tatoeba's French in batches of 2,000 tokens: one batch for each quarter of the lengths. One in
# four has padded sources. (rows, shortest source, longest source, target with its start and end)
SENTENCES = [(222, 7, 7, 9), (181, 8, 10, 11), (142, 12, 12, 14), (100, 15, 15, 20)]

PADDED = {(S, N) for N, shortest, S, _ in SENTENCES if shortest < S}  # the others need no masks


@dataclass(frozen=True)
class Workload:
    model: str  # "language", "peeky", "attention", "residual", "bigru", "transformer"
    vocab: int
    wordvec: int
    hidden: int
    batch: int
    steps: int
    source_steps: int = 0
    layers: int = 1
    cell: str = "lstm"
    dropout: float = 0.0
    job: str = "Training"  # the class that does it, in each library's module
    optimizer: str = "Adam"
    beam: int = 1
    published: str = ""  # a model's name on Hugging Face

    @property
    def trains(self) -> bool:
        return self.job in ("Training", "PlainLoop")

    @property
    def heads(self) -> int:
        return max(self.hidden // 64, 4)

    @property
    def shapes(self) -> int:
        """How many steps it takes to see every shape of batch."""
        return len(SENTENCES) if self.model == "residual" and self.trains else 1

    def batches(self, count: int = 8) -> list[tuple[np.ndarray, np.ndarray]]:
        """Seeded (xs, ts) pairs. An answer that begins with a start token is one longer."""
        rng = np.random.default_rng(0)
        if self.shapes > 1:
            return [self._sentences(rng, *shape) for shape in SENTENCES]
        widths = (
            self.source_steps or self.steps,
            self.steps + (self.model in ("peeky", "attention")),
        )
        xs, ts = (rng.integers(self.vocab, size=(count, self.batch, width)) for width in widths)
        return list(zip(xs, ts, strict=True))

    def _sentences(
        self, rng: np.random.Generator, N: int, shortest: int, S: int, T: int
    ) -> tuple[np.ndarray, np.ndarray]:
        xs, ts = (rng.integers(self.vocab, size=(N, width)) for width in (S, T))
        xs[np.arange(S) >= rng.integers(shortest, S + 1, size=(N, 1))] = -1
        return xs, ts

    def flops(self) -> float:
        """Of a training step's products: six for each weight and token that meet."""
        V, D, H, gates = self.vocab, self.wordvec, self.hidden, GATES[self.cell]

        def layer(inputs: int, width: int) -> int:
            return gates * width * (inputs + width)

        # The weights that each token of the source meets, each of the target, and each row once.
        source, target, once = {
            "language": (0, layer(D, H) + (self.layers - 1) * layer(H, H) + H * V, 0),
            "transformer": (0, self.layers * H * (12 * H + 2 * self.steps) + H * V, 0),
            "peeky": (layer(D, H), layer(D, H) + 2 * H * V, gates * H * H),
            "attention": (layer(D, H), layer(D, H) + 2 * H * V, 0),
            "residual": (2 * layer(H, H // 2), 2 * layer(H, H) + H * H + H * V, 0),
            "bigru": (2 * layer(D, H // 2), 2 * layer(0, H // 4) + H // 2 * V, gates * H * H // 2),
        }[self.model]
        shapes = [(N, S, T - 1) for N, _, S, T in SENTENCES] if self.shapes > 1 else None
        shapes = shapes or [(self.batch, self.source_steps, self.steps)]
        return 6 * float(np.mean([N * (S * source + T * target + once) for N, S, T in shapes]))


_ADDITION = Workload("peeky", vocab=13, wordvec=16, hidden=128, batch=128, steps=4, source_steps=7)
_CHARACTERS = Workload("language", 65, 64, 256, batch=50, steps=50, layers=2)
_WORDS = Workload("language", 10_000, 100, 100, batch=20, steps=35)
_FRENCH = Workload("residual", 4000, 256, 256, batch=64, steps=12, source_steps=11, dropout=0.1)

WORKLOADS = {
    # The chapters' models
    "addition": _ADDITION,
    "sqrt": Workload("peeky", 13, 16, 192, batch=128, steps=5, source_steps=5),
    "dates": Workload("attention", 59, 16, 256, batch=128, steps=10, source_steps=29),
    "char-lstm": _CHARACTERS,
    "char-gru": replace(_CHARACTERS, cell="gru"),
    "ptb-small": _WORDS,
    "ptb-medium": replace(_WORDS, wordvec=650, hidden=650, layers=2),
    "translation": _FRENCH,
    "bigru": Workload("bigru", 345, 345, 512, 256, 21, source_steps=15, cell="gru", dropout=0.25),
    # Unusual sizes
    "odd-rnn": Workload("language", 83, 47, 203, batch=37, steps=41, layers=2, cell="rnn"),
    "batch-1": replace(_CHARACTERS, batch=1),
    "batch-512": Workload("language", 97, 33, 150, batch=512, steps=20, cell="gru"),
    "steps-500": Workload("language", 97, 33, 150, batch=16, steps=500),
    "vocab-50k": Workload("language", 50_000, 130, 130, batch=24, steps=30),
    # The book's loop: forward, backward, clip_grads, update
    "loop-addition": replace(_ADDITION, job="PlainLoop"),
    "loop-ptb": replace(_WORDS, job="PlainLoop", optimizer="SGD"),
    # Using a model
    "score-chars": replace(_CHARACTERS, job="Evaluating", batch=32, steps=64),
    "score-words": replace(_WORDS, job="Evaluating", batch=10),
    "sample": replace(_CHARACTERS, job="Sampling", batch=1, steps=400),
    "sample-64": replace(_CHARACTERS, job="Sampling", batch=64, steps=100),
    "sample-words": replace(_WORDS, job="Sampling", batch=1, steps=100),
    "haiku": replace(_CHARACTERS, job="Haiku"),
    "greedy-1": replace(_FRENCH, job="Translating", batch=1),
    "greedy-64": replace(_FRENCH, job="Translating"),
    "beam-1": replace(_FRENCH, job="Translating", batch=1, beam=5),
    "beam-64": replace(_FRENCH, job="Translating", beam=5),
}
RECURRENT = list(WORKLOADS)  # what is timed by default

_GPT2 = Workload("transformer", 50_257, 768, 768, batch=8, steps=64, layers=12, optimizer="AdamW")
# Shapes on which nothing was tuned, through the book's loop
_LOOP = Workload("language", 71, 40, 320, batch=40, steps=45, job="PlainLoop")
WORKLOADS |= {
    "new-lstm": _LOOP,
    "new-gru": replace(_LOOP, vocab=3000, wordvec=90, hidden=180, batch=30, steps=25, cell="gru"),
    "new-peeky": replace(
        _LOOP, model="peeky", vocab=30, hidden=96, batch=100, steps=8, source_steps=12
    ),
    "new-attention": replace(
        _LOOP, model="attention", vocab=900, hidden=160, steps=14, source_steps=18
    ),
}

_CHAT = replace(_GPT2, vocab=49_152, published="HuggingFaceTB/SmolLM2-135M-Instruct")
GPT2 = "openai-community/gpt2"
WORKLOADS |= {
    "transformer": replace(_GPT2, vocab=65, hidden=128, layers=4, batch=24),
    "gpt2": _GPT2,
    "gpt2-sample": replace(_GPT2, job="Published", batch=1, steps=40, published=GPT2),
    "gpt2-sample-128": replace(_GPT2, job="Published", batch=128, steps=24, published=GPT2),
    "chat": replace(_CHAT, job="Published", batch=1, steps=100),
    "lora": replace(_CHAT, job="Adapting"),
}
