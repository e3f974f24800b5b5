"""The translation workloads in PyTorch: the same models as ResidualSeq2seq and the bigru preset."""

import itertools
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout
from workloads import LABEL_SMOOTHING, Workload


class Residual(nn.Module):
    """Batches are time-major, and padded with -1."""

    def __init__(self, work: Workload) -> None:
        super().__init__()
        H, self.ratio = work.hidden, work.dropout
        self.embed, self.bias = nn.Embedding(work.vocab, H), nn.Parameter(torch.zeros(work.vocab))
        nn.init.normal_(self.embed.weight, std=0.1)
        self.ahead, self.back = nn.LSTM(H, H // 2), nn.LSTM(H, H // 2)
        self.lower, self.upper = nn.LSTM(H, H), nn.LSTM(H, H)
        self.query, self.norm = nn.Linear(H, H), nn.LayerNorm(H)

    def drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.ratio, self.training)

    def encode(self, xs: Tensor) -> tuple[Any, Tensor, Tensor]:
        """Rows are reversed by indexing: a packed sequence would lose oneDNN's fast LSTM."""
        last, rows = (xs >= 0).sum(0) - 1, torch.arange(xs.shape[1], device=xs.device)
        flipped = (last - torch.arange(len(xs), device=xs.device)[:, None]) % len(xs)
        embedded = self.embed(xs.clamp(min=0))
        inputs = self.drop(embedded)
        ahead, back = self.ahead(inputs)[0], self.back(inputs[flipped, rows])[0][flipped, rows]
        h = torch.cat([ahead[last, rows], back[0]], dim=1)[None]
        memory = (embedded + torch.cat([ahead, back], dim=2)).transpose(0, 1).contiguous()
        return (h, *[torch.zeros_like(h)] * 3), memory, (xs < 0).T[:, None]

    def decode(
        self, ids: Tensor, state: Any, memory: Tensor, padding: Tensor
    ) -> tuple[Tensor, Any]:
        hs, lower = self.lower(self.drop(self.embed(ids)), state[:2])
        queries = self.query(hs).transpose(0, 1).reshape(len(memory), -1, hs.shape[2])
        weights = (queries @ memory.mT).masked_fill(padding, -1e30).softmax(dim=2)
        us = hs + (weights @ memory).reshape(hs.shape[1], len(hs), -1).transpose(0, 1)
        out, upper = self.upper(self.drop(us), state[2:])
        features = self.drop(self.norm(us + out))
        return nn.functional.linear(features, self.embed.weight, self.bias), (*lower, *upper)

    def forward(self, xs: Tensor, ts: Tensor) -> Tensor:
        scores, _ = self.decode(ts[:-1].clamp(min=0), *self.encode(xs))
        return cross_entropy(
            scores.flatten(0, 1), ts[1:].flatten(), ignore_index=-1, label_smoothing=LABEL_SMOOTHING
        )


class BiGRU(nn.Module):
    """nn.GRU has no recurrent dropout, so this does a little less than ours."""

    def __init__(self, work: Workload) -> None:
        super().__init__()
        D, H, self.steps, self.ratio = work.wordvec, work.hidden, work.steps, work.dropout
        self.embed, self.affine = nn.Embedding(work.vocab, D), nn.Linear(H // 2, work.vocab)
        self.encoder = nn.GRU(D, H // 2, bidirectional=True)
        self.decoder = nn.GRU(H, H // 4, bidirectional=True)

    def forward(self, xs: Tensor, ts: Tensor) -> Tensor:
        _, h = self.encoder(dropout(self.embed(xs), self.ratio))
        repeated = dropout(torch.cat(tuple(h), dim=1), self.ratio).expand(self.steps, -1, -1)
        return cross_entropy(self.affine(self.decoder(repeated)[0]).flatten(0, 1), ts.flatten())


class Translating:
    """Greedy or beam search, for `steps` tokens: with random weights, no sentence ends early."""

    def __init__(self, work: Workload, device: str) -> None:
        where = "cuda" if device == "gpu" else "cpu"
        self.work, self.model = work, Residual(work).to(where).eval()
        self.batches = itertools.cycle(
            [torch.tensor(x.T.copy()).to(where) for x, _ in work.batches()]
        )

    @torch.inference_mode()
    def run(self, steps: int) -> float:
        for xs in itertools.islice(self.batches, steps):
            written = (self._greedy if self.work.beam == 1 else self._beam)(xs).tolist()
        return len(written)

    def _greedy(self, xs: Tensor) -> Tensor:
        (state, *question), written = self.model.encode(xs), [torch.zeros_like(xs[:1])]
        for _ in range(self.work.steps):
            scores, state = self.model.decode(written[-1], state, *question)
            written.append(scores.argmax(dim=2))
        return torch.cat(written)

    def _beam(self, xs: Tensor) -> Tensor:
        (state, *question), N, K = self.model.encode(xs), xs.shape[1], self.work.beam
        written, log_p = torch.zeros_like(xs[:1]), torch.zeros(N, 1, device=xs.device)
        for _ in range(self.work.steps):
            scores, state = self.model.decode(written[-1:], state, *question)
            width, V = log_p.shape[1], scores.shape[2]
            log_p, chosen = (log_p.view(-1, 1) + scores[0].log_softmax(dim=1)).view(N, -1).topk(K)
            rows = (chosen // V + width * torch.arange(N, device=xs.device)[:, None]).flatten()
            state = tuple(part[:, rows] for part in state)
            written = torch.cat([written[:, rows], (chosen % V).view(1, -1)])
        return written

    def gpu_bytes(self) -> int:
        return torch.cuda.max_memory_reserved()
