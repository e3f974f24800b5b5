"""Our models in JAX, with `scan` over time. Batches are time-major, padded with -1.

Each loss takes (params, state, drop, xs, ts), and returns the state to carry beside the loss.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from workloads import GATES, LABEL_SMOOTHING, PADDED, Workload

Tree = Any
type Drop = Callable[[Tree], Tree]


def lstm(Wh: Tree, state: Tree, ax: Tree) -> Tree:
    h, c = state
    f, g, i, o = jnp.split(ax + h @ Wh, 4, axis=1)
    c = jax.nn.sigmoid(f) * c + jnp.tanh(g) * jax.nn.sigmoid(i)
    return jax.nn.sigmoid(o) * jnp.tanh(c), c


def gru(Wh: Tree, state: Tree, ax: Tree) -> Tree:
    (h,), (W_gates, W_candidate), H = state, Wh, state[0].shape[1]
    z, r = jnp.split(jax.nn.sigmoid(ax[:, : 2 * H] + h @ W_gates), 2, axis=1)
    return (h + z * (jnp.tanh(ax[:, 2 * H :] + (r * h) @ W_candidate) - h),)


def rnn(Wh: Tree, state: Tree, ax: Tree) -> Tree:
    return (jnp.tanh(ax + state[0] @ Wh),)


def zero_state(layer: Tree, N: int) -> Tree:
    H, width = layer["Wh"].shape
    return tuple(jnp.zeros((N, H)) for _ in range(2 if width == 4 * H else 1))


def recurrent(
    layer: Tree,
    xs: Tree,
    state: Tree = None,
    *,
    live: Tree = None,
    peek: Tree = None,
    reverse: bool = False,
) -> tuple[Tree, Tree]:
    """The last state, and every step's h. The cell is known by the width of its weights.

    `peek` is an input that is the same at every step, and is multiplied only once.
    """
    Wh, H = layer["Wh"], len(layer["Wh"])
    cell = {1: rnn, 3: gru, 4: lstm}[Wh.shape[1] // H]
    Wh = jnp.split(Wh, [2 * H], axis=1) if cell is gru else Wh

    def step(old: Tree, inputs: Tree) -> tuple[Tree, Tree]:
        ax, present = inputs
        new = cell(Wh, old, ax)
        if present is not None:
            new = tuple(jnp.where(present[:, None], *pair) for pair in zip(new, old, strict=True))
        return new, new[0]

    state = state or zero_state(layer, xs.shape[1])
    P = 0 if peek is None else peek.shape[1]
    constant = layer["b"] + peek @ layer["Wx"][:P] if P else layer["b"]
    return jax.lax.scan(step, state, (xs @ layer["Wx"][P:] + constant, live), reverse=reverse)


def both_ways(layers: Tree, xs: Tree, **options: Tree) -> tuple[Tree, Tree]:
    """The two last h's, and every step's."""
    ends, hs = zip(
        *(recurrent(layer, xs, reverse=k == 1, **options) for k, layer in enumerate(layers)),
        strict=True,
    )
    return jnp.concatenate([end[0] for end in ends], axis=1), jnp.concatenate(hs, axis=2)


def attend(memory: Tree, queries: Tree, live: Tree = None) -> Tree:
    scores = jnp.einsum("tnh,snh->nts", queries, memory)
    weights = jax.nn.softmax(scores, where=None if live is None else live.T[:, None])
    return jnp.einsum("nts,snh->tnh", weights, memory)


def output_loss(params: Tree, hs: Tree, ts: Tree) -> Tree:
    scores = hs.reshape(ts.size, -1) @ params["W"] + params["b"]
    return optax.softmax_cross_entropy_with_integer_labels(scores, ts.ravel()).mean()


def language_features(params: Tree, state: Tree, xs: Tree) -> tuple[Tree, Tree]:
    hs, ends = params["embed"][xs], []
    for layer, start in zip(params["layers"], state, strict=True):
        end, hs = recurrent(layer, hs, start)
        ends.append(end)
    return hs, ends


def language(params: Tree, state: Tree, drop: Drop, xs: Tree, ts: Tree) -> tuple[Tree, Tree]:
    hs, ends = language_features(params, state, xs)
    return output_loss(params, hs, ts), ends


def peeky(params: Tree, state: Tree, drop: Drop, xs: Tree, ts: Tree) -> tuple[Tree, Tree]:
    encoder, decoder = params["layers"]
    (h, _), _ = recurrent(encoder, params["embed"][xs])
    peek = jnp.broadcast_to(h, (len(ts) - 1, *h.shape))
    _, hs = recurrent(decoder, params["target_embed"][ts[:-1]], (h, jnp.zeros_like(h)), peek=h)
    return output_loss(params, jnp.concatenate([peek, hs], axis=2), ts[1:]), state


def attention(params: Tree, state: Tree, drop: Drop, xs: Tree, ts: Tree) -> tuple[Tree, Tree]:
    encoder, decoder = params["layers"]
    (h, _), memory = recurrent(encoder, params["embed"][xs])
    _, hs = recurrent(decoder, params["target_embed"][ts[:-1]], (h, jnp.zeros_like(h)))
    return output_loss(params, jnp.concatenate([attend(memory, hs), hs], axis=2), ts[1:]), state


def bigru(params: Tree, state: Tree, drop: Drop, xs: Tree, ts: Tree) -> tuple[Tree, Tree]:
    """With no recurrent dropout, so it does a little less than ours."""
    h, _ = both_ways(params["layers"][:2], drop(params["embed"][xs]))
    _, hs = both_ways(params["layers"][2:], jnp.zeros((*ts.shape, 0)), peek=drop(h))
    return output_loss(params, hs, ts), state


def residual_encode(params: Tree, drop: Drop, xs: Tree) -> tuple[Tree, Tree]:
    embedded, live = params["embed"][xs], xs >= 0 if xs.shape in PADDED else None
    h, hs = both_ways(params["layers"][:2], drop(embedded), live=live)
    zero = jnp.zeros_like(h)
    return ((h, zero), (zero, zero)), (embedded + hs, live)


def residual_decode(params: Tree, state: Tree, drop: Drop, ids: Tree, question: Tree) -> Tree:
    (memory, live), (lower, upper) = question, params["layers"][2:]
    low, hs = recurrent(lower, drop(params["embed"][ids]), state[0])
    us = hs + attend(memory, hs @ params["Wq"] + params["bq"], live)
    high, out = recurrent(upper, drop(us), state[1])
    features = drop(jax.nn.standardize(us + out) * params["gamma"] + params["beta"])
    return features @ params["embed"].T + params["b"], (low, high)


def residual(params: Tree, state: Tree, drop: Drop, xs: Tree, ts: Tree) -> tuple[Tree, Tree]:
    first, question = residual_encode(params, drop, xs)
    scores, _ = residual_decode(params, first, drop, ts[:-1], question)
    at_label = jnp.take_along_axis(scores, ts[1:, :, None], axis=2)[:, :, 0]
    smoothed = at_label + LABEL_SMOOTHING * (scores.mean(axis=2) - at_label)
    return (jax.nn.logsumexp(scores, axis=2) - smoothed).mean(), state


LOSSES = {loss.__name__: loss for loss in (language, peeky, attention, bigru, residual)}


def initial_params(work: Workload) -> Tree:
    V, D, H, rng = work.vocab, work.wordvec, work.hidden, np.random.default_rng(0)

    def matrix(rows: int, columns: int) -> Tree:
        return jnp.asarray(rng.standard_normal((rows, columns), np.float32) * rows**-0.5)

    def layer(inputs: int, units: int) -> Tree:
        width = GATES[work.cell] * units
        return {"Wx": matrix(inputs, width), "Wh": matrix(units, width), "b": jnp.zeros(width)}

    sizes, features = {
        "language": ([(D, H)] + [(H, H)] * (work.layers - 1), H),
        "peeky": ([(D, H), (H + D, H)], 2 * H),
        "attention": ([(D, H)] * 2, 2 * H),
        "bigru": ([(D, H // 2)] * 2 + [(H, H // 4)] * 2, H // 2),
        "residual": ([(H, H // 2)] * 2 + [(H, H)] * 2, H),
    }[work.model]
    params = {"embed": matrix(V, D), "layers": [layer(*size) for size in sizes], "b": jnp.zeros(V)}
    if work.model == "residual":
        norm = {"gamma": jnp.ones(H), "beta": jnp.zeros(H)}
        return params | norm | {"Wq": matrix(H, H), "bq": jnp.zeros(H)}
    if work.model in ("peeky", "attention"):
        params["target_embed"] = matrix(V, D)
    return params | {"W": matrix(features, V)}
