"""The smallest neural network: two affine layers, with a sigmoid between them."""

from scratchnn.backend import Array, xp
from scratchnn.layers.activations import Sigmoid
from scratchnn.layers.affine import Affine
from scratchnn.layers.cross_entropy import SoftmaxWithLoss
from scratchnn.layers.initial_weights import normal
from scratchnn.layers.mode import inference
from scratchnn.layers.sequential import backward_through, forward_through
from scratchnn.models.base import Model


class TwoLayerNet(Model):
    """Classifies x, (N, input_size). The labels are classes, (N,), or one-hot rows."""

    def __init__(self, input_size: int, hidden_size: int, output_size: int) -> None:
        self.layers = [
            Affine(normal(input_size, hidden_size, "f", std=0.01), xp.zeros(hidden_size, "f")),
            Sigmoid(),
            Affine(normal(hidden_size, output_size, "f", std=0.01), xp.zeros(output_size, "f")),
        ]
        self.loss_layer = SoftmaxWithLoss()

    def predict(self, x: Array) -> Array:
        """Return the scores, (N, output_size)."""
        with inference():
            return forward_through(self.layers, x, None)

    def forward(self, x: Array, t: Array) -> Array:
        return self.loss_layer.forward(forward_through(self.layers, x, None), t)

    def backward(self, dout: float = 1) -> Array:
        return backward_through(self.layers, self.loss_layer.backward(dout))
