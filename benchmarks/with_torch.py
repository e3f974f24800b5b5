"""The workloads in PyTorch: oneDNN or cuDNN, fused optimizers, and batches already in place."""

import itertools
import os
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch_models import MODELS, LanguageModel, Residual
from workloads import EVALUATED_WINDOWS, LEARNING_RATE, LORA_RANK, MAX_GRAD, PROMPT, Workload


class Runner:
    def __init__(self, work: Workload, device: str) -> None:
        tf32 = os.environ.get("CUPY_TF32") == "1"  # one switch for every library
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = tf32
        self.work, self.where = work, "cuda" if device == "gpu" else "cpu"
        self.batches = itertools.cycle(
            [[torch.tensor(ids.T.copy()).to(self.where) for ids in pair] for pair in work.batches()]
        )

    def gpu_bytes(self) -> int:
        return torch.cuda.max_memory_reserved()


class Training(Runner):
    """With `graph`, each shape of batch gets a CUDA graph of the whole step."""

    def __init__(self, work: Workload, device: str, graph: bool = False) -> None:
        super().__init__(work, device)
        self.model = MODELS[work.model](work).to(self.where)
        self.params = list(self.model.parameters())
        self.optimizer = getattr(torch.optim, work.optimizer)(
            self.params, LEARNING_RATE, fused=True, **({"capturable": True} if graph else {})
        )
        shapes = itertools.islice(self.batches, work.shapes * graph)
        self.graphs = {batch[0].shape: self._capture(batch) for batch in shapes}

    def _train(self, xs: Tensor, ts: Tensor) -> Tensor:
        self.optimizer.zero_grad()
        loss = self.model(xs, ts)
        loss.backward()
        nn.utils.clip_grad_norm_(self.params, MAX_GRAD, foreach=True)
        self.optimizer.step()
        return loss.detach()

    def _capture(self, batch: list[Tensor]) -> tuple[Any, list[Tensor], Tensor]:
        inputs = [ids.clone() for ids in batch]
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                self._train(*inputs)
        with torch.cuda.graph(graph, stream=stream):
            return graph, inputs, self._train(*inputs)

    def run(self, steps: int) -> float:
        for batch in itertools.islice(self.batches, steps):
            if self.graphs:
                graph, inputs, loss = self.graphs[batch[0].shape]
                for fixed, ids in zip(inputs, batch, strict=True):
                    fixed.copy_(ids)
                graph.replay()
            else:
                loss = self._train(*batch)
        return loss.item()


PlainLoop = Training


class Evaluating(Runner):
    def __init__(self, work: Workload, device: str) -> None:
        super().__init__(work, device)
        self.model = LanguageModel(work).to(self.where).eval()

    @torch.inference_mode()
    def run(self, steps: int) -> float:
        windows = itertools.islice(self.batches, steps * EVALUATED_WINDOWS)
        return float(sum(self.model(xs, ts) for xs, ts in windows))


class Sampling(Runner):
    """A loop over nn.LSTMCell, which is faster than nn.LSTM one step at a time."""

    def __init__(self, work: Workload, device: str) -> None:
        super().__init__(work, device)
        widths = [work.wordvec] + [work.hidden] * (work.layers - 1)
        self.embed = nn.Embedding(work.vocab, work.wordvec).to(self.where)
        self.cells = [nn.LSTMCell(width, work.hidden).to(self.where) for width in widths]
        self.affine = nn.Linear(work.hidden, work.vocab).to(self.where)

    def step(self, states: list[Any], ids: Tensor) -> Tensor:
        h = self.embed(ids)
        for k, cell in enumerate(self.cells):
            h, _ = states[k] = cell(h, states[k])
        return self.affine(h)

    @torch.inference_mode()
    def run(self, steps: int) -> float:
        written = []
        for _ in range(steps):
            ids = torch.zeros(self.work.batch, dtype=torch.long, device=self.where)
            states: list[Any] = [None] * len(self.cells)
            for _ in range(self.work.steps):
                ids = torch.multinomial(self.step(states, ids).softmax(dim=1), 1)[:, 0]
                written.append(ids.tolist())
        return len(written)


class Published(Runner):
    """The transformers library, drawing from all the tokens as we do."""

    def __init__(self, work: Workload, device: str, dtype: str = "float32") -> None:
        import transformers

        super().__init__(work, device)
        model = transformers.AutoModelForCausalLM.from_pretrained(work.published, dtype=dtype)
        self.model = model.to(self.where)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(work.published)

    @torch.inference_mode()
    def run(self, steps: int) -> float:
        prompts = self.tokenizer([PROMPT] * self.work.batch, return_tensors="pt").to(self.where)
        options = dict.fromkeys(["min_new_tokens", "max_new_tokens"], self.work.steps)
        options |= {"do_sample": True, "top_k": 0, "pad_token_id": self.tokenizer.eos_token_id}
        samples = (self.model.generate(**prompts, **options) for _ in range(steps))
        return sum(len(self.tokenizer.batch_decode(ids)) for ids in samples)


class Adapting(Published):
    """LoRA by the peft library, on every matrix in the blocks."""

    def __init__(self, work: Workload, device: str) -> None:
        import peft

        super().__init__(work, device)
        adapters = peft.LoraConfig(r=LORA_RANK, target_modules="all-linear")
        self.model = peft.get_peft_model(self.model, adapters).train()
        self.params = [param for param in self.model.parameters() if param.requires_grad]
        self.optimizer = torch.optim.AdamW(self.params, LEARNING_RATE, fused=True)

    def run(self, steps: int) -> float:
        for xs, ts in itertools.islice(self.batches, steps):
            self.optimizer.zero_grad()
            scores = self.model(xs.T, use_cache=False).logits
            loss = nn.functional.cross_entropy(scores.flatten(0, 1), ts.T.flatten())
            loss.backward()
            nn.utils.clip_grad_norm_(self.params, MAX_GRAD, foreach=True)
            self.optimizer.step()
        return loss.item()


class Haiku(Sampling):
    """Our own rules and search, around PyTorch's step."""

    def __init__(self, work: Workload, device: str) -> None:
        import with_scratchnn

        super().__init__(work, device)

        def step(states: list[Any], ids: np.ndarray) -> tuple[np.ndarray, list[Any]]:
            states = (
                [tuple(map(self.as_tensor, x)) for x in states]
                if states
                else [None] * len(self.cells)
            )
            scores = self.step(states, self.as_tensor(ids))
            return scores.cpu().numpy(), [[part.cpu().numpy() for part in x] for x in states]

        self.poet = with_scratchnn.Haiku(work, "cpu")
        vars(self.poet.writer.model)["new_step"] = lambda: step
        vars(self.poet.writer.model)["new_reader"] = lambda: lambda *_: (None, None)

    def as_tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.where)

    @torch.inference_mode()
    def run(self, steps: int) -> float:
        return self.poet.run(steps)


class Translating(Runner):
    """Greedy or beam search, for `steps` tokens: with random weights, no sentence ends early."""

    def __init__(self, work: Workload, device: str) -> None:
        super().__init__(work, device)
        self.model = Residual(work).to(self.where).eval()

    @torch.inference_mode()
    def run(self, steps: int) -> float:
        for xs, _ in itertools.islice(self.batches, steps):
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
