"""A model that reads and predicts real numbers, as in forecasting."""

from typing import Any

import numpy as np

from scratchnn.backend import Array, to_device, xp
from scratchnn.layers.book_style import inference_on_copy, train_flg_mode
from scratchnn.layers.indices import as_array, is_checked
from scratchnn.layers.mode import is_training, keeps_cache
from scratchnn.layers.scaling import Standardize
from scratchnn.layers.shapes import expect_shape
from scratchnn.layers.squared_error import MeanSquaredError
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import Model


class Regressor(Model):
    """Maps `xs`, (N, T, inputs), to a prediction at every step, (N, T, outputs).

    `ts` has a target for every step, or only for the last. An axis of one input or output may be
    left out. To learn from one long series with `RnnlmTrainer`, the model has to be `stateful`.

    Unless `scale` is False, it standardises inputs and targets by the first data it is trained on.
    The loss is the mean squared error of the standardised values, so guessing the mean scores 1.
    """

    compiled = True

    def __init__(
        self,
        inputs: int,
        hidden_size: int,
        outputs: int = 1,
        *,
        stateful: bool = False,
        scale: bool = True,
        **options: Any,
    ) -> None:
        sizes = {"inputs": inputs, "hidden_size": hidden_size, "outputs": outputs}
        self.configure({"stateful": stateful, "scale": scale, **options}, **sizes)
        arch = Architecture(**options)
        self.stack = arch.stack(inputs, hidden_size, stateful=stateful)
        self.output = arch.output(hidden_size, outputs)
        self.error = MeanSquaredError()
        self.input_scaling = Standardize(inputs, arch.dtype, measured=scale)
        self.target_scaling = Standardize(outputs, arch.dtype, measured=scale)

    def adapt_to(self, x: Array, t: Array) -> None:
        self.input_scaling.fit_once(x)
        self.target_scaling.fit_once(t)

    def _standardised_predictions(self, xs: Array) -> Array:
        xs = as_array(xs)
        xs = self.input_scaling.forward(xs[:, :, None] if xs.ndim == 2 else xs)
        return self.output.forward(self.stack.forward(xs))

    def forward(self, xs: Array, ts: Array, train_flg: bool = True) -> Array:
        with train_flg_mode(self, train_flg):
            if is_training() and not is_checked():  # in a loop of your own, the first batch counts
                self.adapt_to(xs, ts)
            ys, ts = self._standardised_predictions(xs), to_device(ts)
            is_for_the_last = ts.size == len(ys) * ys.shape[2] and ts.ndim < 3
            steps = -1 if is_for_the_last else slice(None)
            if keeps_cache():
                self.cache = ys.shape, steps
            ys = ys[:, steps]
            ts = ts[..., None] if ts.ndim < ys.ndim else ts
            expect_shape("Regressor: ts", ts, *ys.shape)
            return self.error.forward(ys, self.target_scaling.forward(ts))

    def backward(self, dout: float = 1) -> None:
        derror = self.error.backward(dout)
        shape, steps = self.cache
        dys = xp.zeros(shape, derror.dtype)
        dys[:, steps] = derror
        self.stack.backward(self.output.backward(dys))

    def predict(self, xs: Array) -> Array:
        """Return (N, T, outputs), in the units of the targets. It starts from a fresh state."""
        with inference_on_copy(self) as model:
            return self.target_scaling.undo(model._standardised_predictions(xs))

    def count_targets(self, ts: np.ndarray) -> int:
        return ts.size
