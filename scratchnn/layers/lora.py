"""LoRA (low-rank adaptation): we leave a large matrix W as it is, and learn a small change to it.

    y = x @ W + (x @ A) @ B           A is (D, rank) and B is (rank, H)

With a rank of 8, A and B have about a fiftieth as many weights as W. B starts at zero, so training
starts from the model as it was.
"""

from typing import Any, Self

from scratchnn.backend import Array, fused, xp
from scratchnn.layers.affine import Affine, MatMul
from scratchnn.layers.base import Layer
from scratchnn.layers.children import walk
from scratchnn.layers.freezing import trainable
from scratchnn.layers.half_precision import working_type
from scratchnn.layers.initial_weights import normal
from scratchnn.layers.mode import keeps_cache
from scratchnn.layers.sequential import Sequential
from scratchnn.layers.shapes import expect_shape, rows
from scratchnn.layers.tied import distinct
from scratchnn.layers.weight_lists import all_lists


@fused
def lora(y: Array, x: Array, A: Array, B: Array) -> tuple[Array, Array]:
    """`y` is the output of the large layer. Return the new output, and z."""
    z = x @ A
    return y + z @ B, z


@fused
def lora_backward(
    dx: Array, x: Array, z: Array, A: Array, B: Array, dy: Array, grads: list[Array] | None
) -> Array:
    """`dx` is the gradient that came through the large layer. Fill `grads`, and add our share."""
    dz = dy @ B.T
    if grads is not None:
        grads[0][...] = x.T @ dz
        grads[1][...] = z.T @ dy
    return dx + dz @ A.T


class LoRA(Layer):
    """Wraps an affine or linear `layer`, from width D to width H. Freeze that layer first."""

    compiled = pointwise = True

    def __init__(self, layer: Any, A: Array, B: Array) -> None:
        super().__init__(A, B)
        D, H = layer.params[0].shape
        expect_shape("A", A, D, "rank")
        expect_shape("B", B, A.shape[1], H)
        self.layer = layer

    @classmethod
    def around(cls, layer: Any, rank: int) -> Self:
        W = layer.params[0]
        (D, H), dtype = W.shape, working_type(W)
        return cls(layer, normal(D, rank, dtype), xp.zeros((rank, H), dtype))

    def forward(self, x: Array) -> Array:
        A, B = self._own.params
        y = self.layer.forward(x)
        x = self.check_input("x", x, *y.shape[:-1], len(A))
        y, z = lora(y, x, A, B)
        if keeps_cache():
            self.cache = x, z
        return y

    def backward(self, dout: Array) -> Array:
        self.check_cache()
        (A, B), (x, z) = self._own.params, self.cache
        dout = self.check_input("dout", dout, *x.shape[:-1], B.shape[1])
        dx, grads = self.layer.backward(dout), None if self.frozen else self._own.grads
        return lora_backward(rows(dx), rows(x), rows(z), A, B, rows(dout), grads).reshape(x.shape)


def add_adapters(layer: Any, rank: int) -> None:
    """Wrap every affine and linear layer inside `layer` in a `LoRA`."""
    for parent in walk(layer):
        holder: Any = parent if isinstance(parent, Sequential) else vars(parent)
        for key in range(len(holder)) if holder is parent else list(holder):
            if isinstance(holder[key], Affine | MatMul):
                holder[key] = LoRA.around(holder[key], rank)


def adapter_weights(model: Any) -> list[Array]:
    """A and B of every `LoRA` in the model."""
    return [W for layer in walk(model) if isinstance(layer, LoRA) for W in layer._own.params]


def changing_weights(model: Any) -> list[Array]:
    """The weights that a run has to keep copies of. With LoRA, the frozen ones are left out."""
    params = trainable(*all_lists(model))[0] if adapter_weights(model) else model.params
    return distinct(params)
