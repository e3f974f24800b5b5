"""The workloads in JAX: each is one jitted call, with donated buffers, and Optax."""

import itertools
import os

import jax
import jax.numpy as jnp
import jax_models as models
import optax
from jax_models import Tree
from workloads import EVALUATED_WINDOWS, LEARNING_RATE, MAX_GRAD, Workload


def keep_all(x: Tree) -> Tree:
    return x


class Runner:
    def __init__(self, work: Workload, device: str) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the others need the GPU too
        jax.config.update("jax_platforms", "cuda" if device == "gpu" else "cpu")
        if device == "gpu" and os.environ.get("CUPY_TF32") != "1":
            jax.config.update("jax_default_matmul_precision", "highest")
        self.params, self.key = models.initial_params(work), jax.random.key(0)
        stateful = self.params["layers"] if work.model == "language" else []
        self.state = [models.zero_state(layer, work.batch) for layer in stateful]
        self.batches = itertools.cycle(
            [[jnp.asarray(ids.T) for ids in pair] for pair in work.batches()]
        )

    def gpu_bytes(self) -> int:
        return jax.devices()[0].memory_stats()["peak_bytes_in_use"]


class Training(Runner):
    def __init__(self, work: Workload, device: str) -> None:
        super().__init__(work, device)
        rule = getattr(optax, work.optimizer.lower())(LEARNING_RATE)
        optimizer = optax.chain(optax.clip_by_global_norm(MAX_GRAD), rule)
        gradient = jax.value_and_grad(models.LOSSES[work.model], has_aux=True)

        def step(carried: Tree, xs: Tree, ts: Tree) -> tuple[Tree, Tree]:
            params, moments, state, key = carried
            keys = list(jax.random.split(key, 5)) if work.dropout else [key]

            def drop(x: Tree) -> Tree:
                kept = jax.random.bernoulli(keys.pop(), 1 - work.dropout, x.shape)
                return jnp.where(kept, x / (1 - work.dropout), 0)

            (loss, state), grads = gradient(params, state, drop, xs, ts)
            updates, moments = optimizer.update(grads, moments)
            return (optax.apply_updates(params, updates), moments, state, keys[0]), loss

        self.carried = self.params, optimizer.init(self.params), self.state, self.key
        self.step = jax.jit(step, donate_argnums=0)

    def run(self, steps: int) -> float:
        for xs, ts in itertools.islice(self.batches, steps):
            self.carried, loss = self.step(self.carried, xs, ts)
        jax.block_until_ready(self.carried)
        return float(loss)


PlainLoop = Training


class Evaluating(Runner):
    def __init__(self, work: Workload, device: str) -> None:
        super().__init__(work, device)
        self.window = jax.jit(models.language, static_argnums=2)

    def run(self, steps: int) -> float:
        losses = []
        for xs, ts in itertools.islice(self.batches, steps * EVALUATED_WINDOWS):
            loss, self.state = self.window(self.params, self.state, keep_all, xs, ts)
            losses.append(loss)
        return sum(map(float, losses))


class Sampling(Runner):
    """One compiled scan for the whole sample, so nothing can be shown until it ends."""

    def __init__(self, work: Workload, device: str) -> None:
        super().__init__(work, device)

        def sample(params: Tree, key: Tree) -> Tree:
            def step(carried: Tree, key: Tree) -> tuple[Tree, Tree]:
                hs, state = models.language_features(params, *carried)
                ids = jax.random.categorical(key, hs @ params["W"] + params["b"])
                return (state, ids), ids

            first = self.state, jnp.zeros((1, work.batch), int)
            return jax.lax.scan(step, first, jax.random.split(key, work.steps))[1]

        self.sample = jax.jit(sample)

    def run(self, steps: int) -> float:
        return sum(len(self.sample(self.params, self.key).tolist()) for _ in range(steps))


class Translating(Runner):
    """Greedy only, as one compiled scan."""

    def __init__(self, work: Workload, device: str) -> None:
        super().__init__(work, device)

        def translate(params: Tree, xs: Tree) -> Tree:
            first, question = models.residual_encode(params, keep_all, xs)

            def step(carried: Tree, _: None) -> tuple[Tree, Tree]:
                state, ids = carried
                scores, state = models.residual_decode(params, state, keep_all, ids, question)
                ids = scores.argmax(axis=2)
                return (state, ids), ids

            return jax.lax.scan(step, (first, jnp.zeros_like(xs[:1])), length=work.steps)[1]

        self.translate = jax.jit(translate)

    def run(self, steps: int) -> float:
        batches = itertools.islice(self.batches, steps)
        return sum(len(self.translate(self.params, xs).tolist()) for xs, _ in batches)
