"""Real numbers in and out, as in forecasting."""

from typing import Any

import numpy as np

from scratchnn.backend import Array, to_device, xp
from scratchnn.layers.losses import MeanSquaredError
from scratchnn.layers.walk import for_use, training
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import Model


class Regressor(Model):
    """`xs`, (N, T, inputs) -> a prediction at every step, (N, T, outputs), and its squared error.

    `ts` has a target for every step, or for the last alone. An axis of one input or output may be
    left out. It has to be `stateful` to learn from one long series with `RnnlmTrainer`.
    """

    def __init__(
        self,
        inputs: int,
        hidden_size: int,
        outputs: int = 1,
        *,
        stateful: bool = False,
        **options: Any,
    ) -> None:
        sizes = {"inputs": inputs, "hidden_size": hidden_size, "outputs": outputs}
        self._configure({"stateful": stateful, **options}, **sizes)
        arch = Architecture(**options)
        self.stack = arch.stack(inputs, hidden_size, stateful=stateful)
        self.output = arch.output(hidden_size, outputs)
        self.error = MeanSquaredError()
        super().__init__(self.stack, self.output)

    def _outputs(self, xs: Array) -> Array:
        xs = to_device(xs, self.output.params[-1].dtype)
        return self.output.forward(self.stack.forward(xs[:, :, None] if xs.ndim == 2 else xs))

    def forward(self, xs: Array, ts: Array, train_flg: bool = True) -> Array:
        ts = to_device(ts)
        with training(self, train_flg):
            ys = self._outputs(xs)
        is_for_the_last = ts.size == len(ys) * ys.shape[2] and ts.ndim < 3
        steps = -1 if is_for_the_last else slice(None)
        self.remember(ys.shape, steps)
        return self.error.forward(ys[:, steps], ts)

    def backward(self, dout: float = 1) -> None:
        (shape, steps), derror = self.recall(), self.error.backward(dout)
        dys = xp.zeros(shape, derror.dtype)
        dys[:, steps] = derror
        self.stack.backward(self.output.backward(dys))

    def predict(self, xs: Array) -> Array:
        """(N, T, outputs), from a fresh state."""
        model = for_use(self)
        model.reset_state()
        return model._outputs(xs)

    def reset_state(self) -> None:
        self.stack.reset_state()

    def count_targets(self, ts: np.ndarray) -> int:
        return ts.size
