"""Tuned PyTorch recipes for the three chapters, on our data splits. Each prints its test score.

python benchmarks/torch_recipes.py addition
python benchmarks/torch_recipes.py shakespeare DATA MINUTES
python benchmarks/torch_recipes.py tatoeba DATA MINUTES
"""

import itertools
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch_models import LanguageModel, Peeky
from workloads import Workload

import scratchnn as nn
from scratchnn.datasets.corpus import joined, read_corpus
from scratchnn.datasets.pairs import PairReader, split_by_source
from scratchnn.datasets.tasks import TASKS, split_pairs
from scratchnn.decoding.beam import Hypothesis
from scratchnn.training.batches import ByLength, Examples, Windows


def tensors(*arrays: np.ndarray) -> list[Tensor]:
    return [torch.tensor(array.T.copy(), dtype=torch.long) for array in arrays]


def train(model: Any, batches: Iterable[Any], done: Iterable[float], lr: float, wd: float) -> None:
    """`done` gives the share of training at each step, and ends it."""
    optimizer = torch.optim.AdamW(model.parameters(), lr, (0.9, 0.99), weight_decay=wd, fused=True)
    schedule, endless = (
        nn.linear_schedule(),
        itertools.chain.from_iterable(itertools.repeat(batches)),
    )
    for share, batch in zip(done, endless, strict=False):
        optimizer.param_groups[0]["lr"] = lr * schedule(share)
        optimizer.zero_grad()
        model(*tensors(*batch)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
    model.eval()
    torch.set_grad_enabled(False)


def by_the_clock(minutes: str) -> Iterator[float]:
    started = time.perf_counter()
    while (share := (time.perf_counter() - started) / 60 / float(minutes)) < 1:
        yield share


def addition() -> float:
    data = split_pairs(TASKS["add"].pairs())
    formats = nn.text_formats(data.train, "add", reverse=True)
    (x, t), (x_test, t_test) = (
        [side.encode(texts) for side, texts in zip(formats, zip(*pairs, strict=True), strict=True)]
        for pairs in (data.train + data.valid, data.test)
    )
    model, batches = Peeky(Workload("peeky", 13, 16, 128, 128, 4)), Examples(x, t, 128)
    train(model, batches, np.linspace(0, 1, 5 * len(batches) + 2)[1:-1].tolist(), 0.01, 0)
    xs, ts = tensors(x_test, t_test)
    h, state, written = model.encode(xs), None, [ts[:1]]
    for _ in ts[1:]:
        scores, state = model.decode(written[-1], h, state)
        written.append(scores.argmax(dim=2))
    return float((torch.cat(written) == ts).all(dim=0).float().mean())


def shakespeare(source: str, minutes: str) -> float:
    text = joined(read_corpus([source]))
    ids = nn.learn_tokenizer(text).encode(text)
    seen, unseen = np.split(ids, [len(ids) * 9 // 10])
    model = LanguageModel(Workload("language", 65, 64, 256, 32, 64, layers=2, dropout=0.1))
    train(model, Windows(seen[:-1], seen[1:], 32, 64), by_the_clock(minutes), 0.005, 0.1)
    model.state = torch.zeros(2, 2, 1, 256)
    return float(model(*tensors(unseen[None, :-1], unseen[None, 1:])))


class Translation(torch.nn.Module):
    """Tied embeddings, a BiLSTM encoder, dot attention and layer normalisation, 256 wide."""

    def __init__(self, V: int, H: int = 256) -> None:
        super().__init__()
        layers = torch.nn
        self.embed, self.bias = layers.Embedding(V, H), layers.Parameter(torch.zeros(V))
        layers.init.normal_(self.embed.weight, std=H**-0.5)
        self.encoder, self.decoder = layers.LSTM(H, H // 2, bidirectional=True), layers.LSTM(H, H)
        self.join, self.norm = layers.Linear(2 * H, H), layers.LayerNorm(H)
        self.drop, self.scale = layers.Dropout(0.1), H**0.5

    def encode(self, xs: Tensor) -> tuple[Any, Tensor, Tensor]:
        """Batches are of one length or nearly, so the LSTM may read what padding there is."""
        hs, ends = self.encoder(self.drop(self.embed(xs.clamp(min=0)) * self.scale))
        state = tuple(torch.cat(tuple(part), dim=1)[None] for part in ends)
        return state, hs.transpose(0, 1), (xs < 0).T[:, None]

    def decode(self, ids: Tensor, state: Any, memory: Tensor, padding: Tensor) -> Any:
        hs, state = self.decoder(self.drop(self.embed(ids) * self.scale), state)
        weights = (hs.transpose(0, 1) @ memory.mT).masked_fill(padding, -1e30).softmax(dim=2)
        features = self.norm(self.join(torch.cat([hs, (weights @ memory).transpose(0, 1)], dim=2)))
        return torch.nn.functional.linear(self.drop(features), self.embed.weight, self.bias), state

    def forward(self, xs: Tensor, ts: Tensor) -> Tensor:
        scores, _ = self.decode(ts[:-1].clamp(min=0), *self.encode(xs))
        return cross_entropy(
            scores.flatten(0, 1), ts[1:].flatten(), ignore_index=-1, label_smoothing=0.1
        )

    def greedy(self, row: list[int], end: int) -> list[int]:
        (state, *question), written = self.encode(torch.tensor([*row, end])[:, None]), [end]
        for _ in range(3 * len(row) + 20):
            scores, state = self.decode(torch.tensor([written[-1:]]), state, *question)
            written.append(int(scores.argmax()))
            if written[-1] == end:
                break
        return written[1:]


def tatoeba(source: str, minutes: str) -> float:
    data = split_by_source(PairReader().read([source]))
    pieces = nn.learn_tokenizer("\n".join(map("\n".join, data.train)), "subword", 6000, lines=False)
    translator = nn.Translator(nn.Seq2seq(len(pieces) + 1, 1, 1), pieces, pieces)  # for its text
    model = Translation(len(pieces) + 1)
    train(model, ByLength(*translator.encode(data.train), 2000), by_the_clock(minutes), 0.003, 0.1)
    vars(translator)["search"] = lambda rows, *_: [
        [Hypothesis(model.greedy(row, len(pieces)), 0.0)] for row in rows
    ]
    return nn.eval_translation(translator, data.test)["bleu"]


if __name__ == "__main__":
    torch.manual_seed(0)
    np.random.seed(0)
    recipes: dict[str, Any] = {"addition": addition, "shakespeare": shakespeare, "tatoeba": tatoeba}
    print(recipes[sys.argv[1]](*sys.argv[2:]))
