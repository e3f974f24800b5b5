"""Our models in PyTorch, on nn.LSTM, nn.GRU and nn.RNN. Batches are time-major, padded with -1."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout
from workloads import LABEL_SMOOTHING, PADDED, Workload

LAYERS: dict[str, Any] = {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}


def run_lstm(lstm: nn.LSTM, xs: Tensor, state: Any) -> tuple[Tensor, Any]:
    """A single step goes through nn.LSTMCell's kernel, which is faster for that."""
    if len(xs) > 1:
        return lstm(xs, state)
    h, c = torch.lstm_cell(xs[0], [part[0] for part in state], *lstm.all_weights[0])
    return h[None], (h[None], c[None])


class Peeky(nn.Module):
    def __init__(self, work: Workload) -> None:
        super().__init__()
        V, D, H = work.vocab, work.wordvec, work.hidden
        self.source_embed, self.target_embed = nn.Embedding(V, D), nn.Embedding(V, D)
        self.encoder, self.decoder = nn.LSTM(D, H), nn.LSTM(H + D, H)
        self.affine = nn.Linear(2 * H, V)

    def decode(self, ids: Tensor, h: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        peek = h.expand(len(ids), -1, -1)
        inputs = torch.cat([peek, self.target_embed(ids)], dim=2)
        hs, state = self.decoder(inputs, state or (h, torch.zeros_like(h)))
        return self.affine(torch.cat([peek, hs], dim=2)), state

    def encode(self, xs: Tensor) -> Tensor:
        return self.encoder(self.source_embed(xs))[1][0]

    def forward(self, xs: Tensor, ts: Tensor) -> Tensor:
        scores, _ = self.decode(ts[:-1], self.encode(xs))
        return cross_entropy(scores.flatten(0, 1), ts[1:].flatten())


class Attention(nn.Module):
    def __init__(self, work: Workload) -> None:
        super().__init__()
        V, D, H = work.vocab, work.wordvec, work.hidden
        self.source_embed, self.target_embed = nn.Embedding(V, D), nn.Embedding(V, D)
        self.encoder, self.decoder, self.affine = nn.LSTM(D, H), nn.LSTM(D, H), nn.Linear(2 * H, V)

    def forward(self, xs: Tensor, ts: Tensor) -> Tensor:
        memory, (h, _) = self.encoder(self.source_embed(xs))
        hs, _ = self.decoder(self.target_embed(ts[:-1]), (h, torch.zeros_like(h)))
        memory, hs = memory.transpose(0, 1), hs.transpose(0, 1)
        contexts = (hs @ memory.mT).softmax(dim=2) @ memory
        scores = self.affine(torch.cat([contexts, hs], dim=2))
        return cross_entropy(scores.flatten(0, 1), ts[1:].T.flatten())


class LanguageModel(nn.Module):
    state: Tensor

    def __init__(self, work: Workload) -> None:
        super().__init__()
        self.is_lstm, self.ratio = work.cell == "lstm", work.dropout
        self.embed = nn.Embedding(work.vocab, work.wordvec)
        self.rnn = LAYERS[work.cell](work.wordvec, work.hidden, work.layers, dropout=work.dropout)
        self.affine = nn.Linear(work.hidden, work.vocab)
        shape = (1 + self.is_lstm, work.layers, work.batch, work.hidden)
        self.register_buffer("state", torch.zeros(shape))

    def drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.ratio, self.training) if self.ratio else x

    def forward(self, xs: Tensor, ts: Tensor) -> Tensor:
        start = self.state.clone()  # the buffer is updated in place, as a CUDA graph needs
        hs, end = self.rnn(self.drop(self.embed(xs)), tuple(start) if self.is_lstm else start[0])
        with torch.no_grad():
            torch.stack(end if self.is_lstm else (end,), out=self.state)
        return cross_entropy(self.affine(self.drop(hs)).flatten(0, 1), ts.flatten())


class Residual(nn.Module):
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

    def is_padded(self, xs: Tensor) -> bool:
        """Known from the shape, since a CUDA graph cannot look."""
        return tuple(xs.shape) in PADDED

    def encode(self, xs: Tensor) -> tuple[Any, Tensor, Any]:
        """Padded rows are reversed by indexing: packing would lose oneDNN's fast LSTM."""
        embedded, is_padded = self.embed(xs.clamp(min=0)), self.is_padded(xs)
        inputs = self.drop(embedded)
        ahead = self.ahead(inputs)[0]
        if is_padded:
            last, rows = (xs >= 0).sum(0) - 1, torch.arange(xs.shape[1], device=xs.device)
            flipped = (last - torch.arange(len(xs), device=xs.device)[:, None]) % len(xs)
            end, back = ahead[last, rows], self.back(inputs[flipped, rows])[0][flipped, rows]
        else:
            end, back = ahead[-1], self.back(inputs.flip(0))[0].flip(0)
        h = torch.cat([end, back[0]], dim=1)[None]
        memory = (embedded + torch.cat([ahead, back], dim=2)).transpose(0, 1).contiguous()
        return (h, *[torch.zeros_like(h)] * 3), memory, (xs < 0).T[:, None] if is_padded else None

    def decode(self, ids: Tensor, state: Any, memory: Tensor, padding: Any) -> tuple[Tensor, Any]:
        hs, lower = run_lstm(self.lower, self.drop(self.embed(ids)), state[:2])
        queries = self.query(hs).transpose(0, 1).reshape(len(memory), -1, hs.shape[2])
        scores = queries @ memory.mT
        weights = (scores if padding is None else scores.masked_fill(padding, -1e30)).softmax(dim=2)
        us = hs + (weights @ memory).reshape(hs.shape[1], len(hs), -1).transpose(0, 1)
        out, upper = run_lstm(self.upper, self.drop(us), state[2:])
        features = self.drop(self.norm(us + out))
        return nn.functional.linear(features, self.embed.weight, self.bias), (*lower, *upper)

    def forward(self, xs: Tensor, ts: Tensor) -> Tensor:
        scores, _ = self.decode(ts[:-1].clamp(min=0), *self.encode(xs))
        return cross_entropy(
            scores.flatten(0, 1), ts[1:].flatten(), ignore_index=-1, label_smoothing=LABEL_SMOOTHING
        )


class BiGRU(nn.Module):
    """nn.GRU has no recurrent dropout, and multiplies the repeated input at every step."""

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


class Block(nn.Module):
    def __init__(self, H: int, heads: int) -> None:
        super().__init__()
        self.heads, self.out = heads, nn.Linear(H, H)
        self.qkv = nn.Sequential(nn.LayerNorm(H), nn.Linear(H, 3 * H))
        self.feed = nn.Sequential(
            nn.LayerNorm(H), nn.Linear(H, 4 * H), nn.GELU("tanh"), nn.Linear(4 * H, H)
        )

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        contexts = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(contexts.transpose(1, 2).flatten(2))
        return x + self.feed(x)


class Transformer(nn.Module):
    def __init__(self, work: Workload) -> None:
        super().__init__()
        V, H = work.vocab, work.hidden
        self.embed, self.output = nn.Embedding(V, H), nn.Linear(H, V)
        self.embed.weight = self.output.weight
        self.positions = nn.Parameter(0.1 * torch.randn(work.steps, H))
        self.blocks = nn.Sequential(
            *(Block(H, work.heads) for _ in range(work.layers)), nn.LayerNorm(H)
        )

    def forward(self, xs: Tensor, ts: Tensor) -> Tensor:
        scores = self.output(self.blocks(self.embed(xs.T) + self.positions))
        return cross_entropy(scores.flatten(0, 1), ts.T.flatten())


MODELS: dict[str, Any] = {
    "peeky": Peeky,
    "attention": Attention,
    "language": LanguageModel,
    "residual": Residual,
    "bigru": BiGRU,
    "transformer": Transformer,
}
