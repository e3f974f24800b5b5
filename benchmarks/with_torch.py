"""The workloads in PyTorch: nn.LSTM and nn.GRU (oneDNN or cuDNN), and fused Adam."""

import itertools
import os
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from with_torch_translation import BiGRU, Residual, Translating
from workloads import LEARNING_RATE, MAX_GRAD, Workload

__all__ = ["Sampling", "Training", "Translating"]


class Peeky(nn.Module):
    def __init__(self, work: Workload) -> None:
        super().__init__()
        V, D, H = work.vocab, work.wordvec, work.hidden
        self.source_embed, self.target_embed = nn.Embedding(V, D), nn.Embedding(V, D)
        self.encoder, self.decoder = nn.LSTM(D, H), nn.LSTM(H + D, H)
        self.affine = nn.Linear(2 * H, V)

    def forward(self, xs: Tensor, ts: Tensor) -> Tensor:
        _, (h, _) = self.encoder(self.source_embed(xs))
        peek = h.expand(len(ts) - 1, -1, -1)
        inputs = torch.cat([peek, self.target_embed(ts[:-1])], dim=2)
        hs, _ = self.decoder(inputs, (h, torch.zeros_like(h)))
        scores = self.affine(torch.cat([peek, hs], dim=2))
        return cross_entropy(scores.flatten(0, 1), ts[1:].flatten())


class LanguageModel(nn.Module):
    state: Tensor

    def __init__(self, work: Workload) -> None:
        super().__init__()
        self.is_lstm = work.cell == "lstm"
        self.embed = nn.Embedding(work.vocab, work.wordvec)
        self.rnn = (nn.LSTM if self.is_lstm else nn.GRU)(work.wordvec, work.hidden, work.layers)
        self.affine = nn.Linear(work.hidden, work.vocab)
        shape = (1 + self.is_lstm, work.layers, work.batch, work.hidden)
        self.register_buffer("state", torch.zeros(shape))

    def forward(self, xs: Tensor, ts: Tensor) -> Tensor:
        start = self.state.clone()  # the buffer is updated in place, as a CUDA graph needs
        hs, end = self.rnn(self.embed(xs), tuple(start) if self.is_lstm else start[0])
        with torch.no_grad():
            torch.stack(end if self.is_lstm else (end,), out=self.state)
        return cross_entropy(self.affine(hs).flatten(0, 1), ts.flatten())


MODELS: dict[str, Any] = {
    "peeky": Peeky,
    "language": LanguageModel,
    "residual": Residual,
    "bigru": BiGRU,
}


class Sampling:
    """A loop over nn.LSTMCell, which is faster than nn.LSTM one step at a time."""

    def __init__(self, work: Workload, device: str) -> None:
        self.work, self.where = work, "cuda" if device == "gpu" else "cpu"
        widths = [work.wordvec] + [work.hidden] * (work.layers - 1)
        self.embed = nn.Embedding(work.vocab, work.wordvec).to(self.where)
        self.cells = [nn.LSTMCell(width, work.hidden).to(self.where) for width in widths]
        self.affine = nn.Linear(work.hidden, work.vocab).to(self.where)

    @torch.inference_mode()
    def run(self, steps: int) -> float:
        written = []
        for _ in range(steps):
            ids = torch.zeros(1, dtype=torch.long, device=self.where)
            states: list[Any] = [None] * len(self.cells)
            for _ in range(self.work.steps):
                h = self.embed(ids)
                for k, cell in enumerate(self.cells):
                    h, _ = states[k] = cell(h, states[k])
                ids = torch.multinomial(self.affine(h).softmax(dim=1), 1)[0]
                written.append(ids.item())
        return len(written)

    def gpu_bytes(self) -> int:
        return torch.cuda.max_memory_reserved()


class Training:
    """Batches are time-major and already on the device, which is PyTorch's best case."""

    def __init__(self, work: Workload, device: str, graph: bool = False) -> None:
        tf32 = os.environ.get("CUPY_TF32") == "1"  # one switch for both libraries
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = tf32
        where = "cuda" if device == "gpu" else "cpu"
        self.model = MODELS[work.model](work).to(where)
        self.params = list(self.model.parameters())
        self.optimizer = torch.optim.Adam(self.params, LEARNING_RATE, fused=True, capturable=graph)
        self.batches = itertools.cycle(
            [[torch.tensor(ids.T.copy(), device=where) for ids in pair] for pair in work.batches()]
        )
        self.graph = self._capture() if graph else None

    def _train(self, xs: Tensor, ts: Tensor) -> None:
        self.optimizer.zero_grad()
        loss = self.model(xs, ts)
        loss.backward()
        nn.utils.clip_grad_norm_(self.params, MAX_GRAD, foreach=True)
        self.optimizer.step()
        self.loss = loss.detach()

    def _capture(self) -> torch.cuda.CUDAGraph:
        self.inputs = [ids.clone() for ids in next(self.batches)]
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                self._train(*self.inputs)
        with torch.cuda.graph(graph, stream=stream):
            self._train(*self.inputs)
        return graph

    def run(self, steps: int) -> float:
        for batch in itertools.islice(self.batches, steps):
            if self.graph is None:
                self._train(*batch)
            else:
                for fixed, ids in zip(self.inputs, batch, strict=True):
                    fixed.copy_(ids)
                self.graph.replay()
        return self.loss.item()

    def gpu_bytes(self) -> int:
        return torch.cuda.max_memory_reserved()
