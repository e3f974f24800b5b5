"""The workloads in JAX: one jitted step with donated buffers, `scan` over time, and Optax."""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from workloads import LEARNING_RATE, MAX_GRAD, Workload

Tree = Any


def lstm(layer: Tree, xs: Tree, state: Tree) -> tuple[Tree, Tree]:
    def step(state: Tree, ax: Tree) -> tuple[Tree, Tree]:
        h, c = state
        f, g, i, o = jnp.split(ax + h @ layer["Wh"], 4, axis=1)
        c = jax.nn.sigmoid(f) * c + jnp.tanh(g) * jax.nn.sigmoid(i)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    return jax.lax.scan(step, state, xs @ layer["Wx"] + layer["b"])


def gru(layer: Tree, xs: Tree, state: Tree) -> tuple[Tree, Tree]:
    H = len(layer["Wh"])
    W_gates, W_candidate = jnp.split(layer["Wh"], [2 * H], axis=1)

    def step(state: Tree, ax: Tree) -> tuple[Tree, Tree]:
        (h,) = state
        z, r = jnp.split(jax.nn.sigmoid(ax[:, : 2 * H] + h @ W_gates), 2, axis=1)
        h = h + z * (jnp.tanh(ax[:, 2 * H :] + (r * h) @ W_candidate) - h)
        return (h,), h

    return jax.lax.scan(step, state, xs @ layer["Wx"] + layer["b"])


def output_loss(params: Tree, hs: Tree, ts: Tree) -> Tree:
    scores = hs.reshape(ts.size, -1) @ params["W"] + params["b"]
    return optax.softmax_cross_entropy_with_integer_labels(scores, ts.ravel()).mean()


def peeky_loss(params: Tree, state: Tree, xs: Tree, ts: Tree) -> tuple[Tree, Tree]:
    encoder, decoder = params["layers"]
    (h, _), _ = lstm(encoder, params["embed"][xs], state[0])
    peek = jnp.broadcast_to(h, (len(ts) - 1, *h.shape))
    inputs = jnp.concatenate([peek, params["target_embed"][ts[:-1]]], axis=2)
    _, hs = lstm(decoder, inputs, (h, jnp.zeros_like(h)))
    return output_loss(params, jnp.concatenate([peek, hs], axis=2), ts[1:]), state


def language_loss(params: Tree, state: Tree, xs: Tree, ts: Tree) -> tuple[Tree, Tree]:
    hs, ends = params["embed"][xs], []
    for layer, start in zip(params["layers"], state, strict=True):
        end, hs = (lstm if len(start) == 2 else gru)(layer, hs, start)
        ends.append(end)
    return output_loss(params, hs, ts), ends


def initial_params(work: Workload) -> Tree:
    V, D, H, rng = work.vocab, work.wordvec, work.hidden, np.random.default_rng(0)
    width = (4 if work.cell == "lstm" else 3) * H

    def matrix(rows: int, columns: int) -> Tree:
        return jnp.asarray(rng.standard_normal((rows, columns), np.float32) * rows**-0.5)

    inputs = [D, H + D] if work.source_steps else [D] + [H] * (work.layers - 1)
    layers = [
        {"Wx": matrix(n, width), "Wh": matrix(H, width), "b": jnp.zeros(width)} for n in inputs
    ]
    params = {"embed": matrix(V, D), "layers": layers, "b": jnp.zeros(V)}
    if work.source_steps:
        return params | {"target_embed": matrix(V, D), "W": matrix(2 * H, V)}
    return params | {"W": matrix(H, V)}


class Sampling:
    """One compiled scan for the whole sample, so nothing can be shown until it ends."""

    def __init__(self, work: Workload, device: str) -> None:
        jax.config.update("jax_platforms", device)
        self.params, self.key = initial_params(work), jax.random.key(0)

        def sample(params: Tree, key: Tree) -> Tree:
            def step(carried: Tree, key: Tree) -> tuple[Tree, Tree]:
                (ids, state), ends = carried, []
                hs = params["embed"][ids][None]
                for layer, start in zip(params["layers"], state, strict=True):
                    end, hs = lstm(layer, hs, start)
                    ends.append(end)
                ids = jax.random.categorical(key, hs[0] @ params["W"] + params["b"])
                return (ids, ends), ids

            first = jnp.zeros(1, int), [(jnp.zeros((1, work.hidden)),) * 2] * work.layers
            return jax.lax.scan(step, first, jax.random.split(key, work.steps))[1]

        self.sample = jax.jit(sample)

    def run(self, steps: int) -> float:
        return sum(len(self.sample(self.params, self.key).tolist()) for _ in range(steps))


class Training:
    def __init__(self, work: Workload, device: str) -> None:
        jax.config.update("jax_platforms", device)
        optimizer = optax.chain(optax.clip_by_global_norm(MAX_GRAD), optax.adam(LEARNING_RATE))
        gradient = jax.value_and_grad(
            peeky_loss if work.source_steps else language_loss, has_aux=True
        )

        def step(carried: Tree, xs: Tree, ts: Tree) -> tuple[Tree, Tree]:
            params, moments, state = carried
            (loss, state), grads = gradient(params, state, xs, ts)
            updates, moments = optimizer.update(grads, moments)
            return (optax.apply_updates(params, updates), moments, state), loss

        params, parts = initial_params(work), 2 if work.cell == "lstm" else 1
        shape = (work.batch, work.hidden)
        state = [tuple(jnp.zeros(shape) for _ in range(parts)) for _ in range(work.layers)]
        self.carried = params, optimizer.init(params), state
        self.step = jax.jit(step, donate_argnums=0)
        self.batches = itertools.cycle(
            [[jnp.asarray(ids.T) for ids in pair] for pair in work.batches()]
        )

    def run(self, steps: int) -> float:
        for xs, ts in itertools.islice(self.batches, steps):
            self.carried, loss = self.step(self.carried, xs, ts)
        jax.block_until_ready(self.carried)
        return float(loss)
