"""Tuned PyTorch recipes, on our data and splits. Each prints its test score.

python benchmarks/torch_recipes.py addition SEED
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
from torch_models import LanguageModel, Peeky, Residual
from workloads import Workload

import scratchnn as nn
from scratchnn.datasets.corpus import joined, read_corpus
from scratchnn.datasets.pairs import MAX_TEST, PairReader, split_by_source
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


def addition(seed: str) -> float:
    torch.manual_seed(int(seed))
    data = split_pairs(TASKS["add"].pairs(seed=int(seed)), int(seed))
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


class Translation(Residual):
    def is_padded(self, xs: Tensor) -> bool:
        return bool((xs < 0).any())

    def search(self, rows: list[list[int]], *options: Any) -> list[list[Hypothesis]]:
        """Greedy, in place of `Translator.search`."""
        end, found = len(self.bias) - 1, []
        for row in rows:
            (state, *question), written = self.encode(torch.tensor([[*row, end]]).T), [end]
            for _ in range(3 * len(row) + 20):
                scores, state = self.decode(torch.tensor([written[-1:]]), state, *question)
                if (token := int(scores.argmax())) == end:
                    break
                written.append(token)
            found.append([Hypothesis(written[1:], 0)])
        return found


def tatoeba(source: str, minutes: str) -> float:
    data = split_by_source(PairReader().read([source]), max_test=MAX_TEST)
    text = "\n".join(map("\n".join, zip(*data.train, strict=True)))
    tokenizer = nn.learn_tokenizer(text, "subword", 6000, lines=False)
    translator = nn.Translator(
        nn.Seq2seq(len(tokenizer) + 1, 1, 1), tokenizer, tokenizer
    )  # for its ids
    model = Translation(
        Workload("residual", len(translator.target) + 1, 256, 256, 0, 0, dropout=0.1)
    )
    batches = ByLength(*translator.encode(data.train), 2000)
    train(model, batches, by_the_clock(minutes), 0.003, 0.1)
    vars(translator)["search"] = model.search
    return nn.eval_translation(translator, data.test)["bleu"]


if __name__ == "__main__":
    torch.manual_seed(0)
    np.random.seed(0)
    recipes: dict[str, Any] = {job.__name__: job for job in (addition, shakespeare, tatoeba)}
    print(recipes[sys.argv[1]](*sys.argv[2:]))
