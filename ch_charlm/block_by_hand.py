"""Build one block of a modern Transformer from its formulas, and compare it with the library's."""

import numpy as np

import scratchnn as nn

np.random.seed(0)

T, D = 5, 16  # five tokens, each a vector of 16 numbers
HEADS, KV_HEADS, INNER = 4, 2, 40
d = D // HEADS


def matrix(inputs: int, outputs: int) -> np.ndarray:
    return np.random.randn(inputs, outputs) / inputs**0.5


Wq, Wk, Wv, Wo = matrix(D, D), matrix(D, KV_HEADS * d), matrix(D, KV_HEADS * d), matrix(D, D)
W_gate, W_up, W_down = matrix(D, INNER), matrix(D, INNER), matrix(INNER, D)
gamma1, gamma2 = np.random.uniform(0.5, 1.5, (2, D))


def rms_norm(x: np.ndarray, gamma: np.ndarray) -> np.ndarray:
    return gamma * x / np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-5)


def rotate(x: np.ndarray) -> np.ndarray:
    """Turn the pairs of numbers in row t of one head, (T, d), by angles that grow with t."""
    angles = np.arange(T)[:, None] * 10_000 ** (-np.arange(0, d, 2) / d)  # (T, d/2)
    x1, x2, cos, sin = x[:, : d // 2], x[:, d // 2 :], np.cos(angles), np.sin(angles)
    return np.hstack([x1 * cos - x2 * sin, x2 * cos + x1 * sin])


def attention(x: np.ndarray) -> np.ndarray:
    queries = np.hsplit(x @ Wq, HEADS)  # each (T, d)
    keys, values = np.hsplit(x @ Wk, KV_HEADS), np.hsplit(x @ Wv, KV_HEADS)
    future = np.triu(np.full((T, T), -np.inf), 1)  # adding this hides the later tokens
    contexts = []
    for head, query in enumerate(queries):
        group = head // (HEADS // KV_HEADS)  # two heads of queries share one of keys and values
        scores = rotate(query) @ rotate(keys[group]).T / d**0.5  # (T, T)
        contexts.append(nn.softmax(scores + future) @ values[group])
    return np.hstack(contexts) @ Wo


def swiglu(x: np.ndarray) -> np.ndarray:
    g = x @ W_gate
    return (g * nn.sigmoid(g) * (x @ W_up)) @ W_down


def block(x: np.ndarray) -> np.ndarray:
    x = x + attention(rms_norm(x, gamma1))
    return x + swiglu(rms_norm(x, gamma2))


# The same block from the library's layers, which also have backward passes and a KV cache.
rotary = nn.Rotary(d, context=T, dtype="float64")
Wkv = np.hstack([Wk, Wv])
heads = nn.MultiHeadAttention(Wq, None, Wkv, None, Wo, None, HEADS, causal=True, rotary=rotary)
feed_forward = nn.SwiGLU(nn.TimeMatMul(W_gate), nn.TimeMatMul(W_up), nn.TimeMatMul(W_down))
layer = nn.TransformerBlock(
    nn.Residual(nn.RMSNorm(gamma1), heads), nn.Residual(nn.RMSNorm(gamma2), feed_forward)
)

x = np.random.randn(T, D)
print("the library's block gives the same result:", np.allclose(block(x), layer.forward(x[None])))
print(f"its gradients differ from numerical ones by {nn.gradient_check(layer, x[None]):.0e}")

# Decoding reads one token at a time. The state holds the keys and values of the earlier tokens.
state, outputs = None, []
with nn.inference():
    for t in range(T):
        y, state = layer.step(x[None, t : t + 1], state)
        outputs.append(y[0, 0])
print("reading one token at a time gives it too:", np.allclose(block(x), outputs))
