import numpy as np
import pytest
from helpers import (
    LENGTHS,
    D,
    H,
    N,
    T,
    V,
    assert_all_close,
    assert_close,
    copies,
    normal,
    weights,
)

import scratchnn as nn


def test_a_layer_used_twice_is_refused():
    lstm, affine = nn.TimeLSTM(*weights(nn.TimeLSTM, H, H)), nn.Affine(normal(H, H), normal(H))
    with pytest.raises(nn.InputError, match="twice"):
        nn.TimeStack([lstm, lstm])
    for layer, x in ((lstm, normal(N, T, H)), (affine, normal(N, H))):
        dx = layer.backward(layer.forward(layer.forward(x)))
        with pytest.raises(RuntimeError, match="used twice"):
            layer.backward(dx)


def ids(*shape, stop=V):
    return np.random.randint(stop, size=shape)


def masked_ids():
    return np.where(np.arange(T) < LENGTHS[:, None], ids(N, T), -1)


CASES = {
    "MatMul": lambda: (nn.MatMul(normal(D, H)), normal(N, D)),
    "Affine": lambda: (nn.Affine(normal(D, H), normal(H)), normal(N, D)),
    "TimeAffine": lambda: (nn.TimeAffine(normal(D, H), normal(H)), normal(N, T, D)),
    "Sigmoid": lambda: (nn.Sigmoid(), normal(N, D)),
    "Softmax": lambda: (nn.Softmax(), normal(N, T, V)),
    "Embedding": lambda: (nn.Embedding(normal(V, D)), ids(11)),
    "Embedding-large": lambda: (nn.Embedding(normal(D, 257).T), np.array([256, 3, 3, 0])),
    "TimeEmbedding": lambda: (nn.TimeEmbedding(normal(V, D)), ids(N, T)),
    "SoftmaxWithLoss": lambda: (nn.SoftmaxWithLoss(), normal(N, V), ids(N)),
    "SigmoidWithLoss": lambda: (nn.SigmoidWithLoss(), normal(T), ids(T, stop=2)),
    "TimeSoftmaxWithLoss": lambda: (nn.TimeSoftmaxWithLoss(), normal(N, T, V), masked_ids()),
    "output-wide": lambda: (
        nn.TimeAffineWithLoss(normal(D, V), normal(V)),
        normal(N, T, D),
        masked_ids(),
    ),
    "output-narrow": lambda: (
        nn.TimeAffineWithLoss(normal(H, V), normal(V)),
        normal(N, T, H),
        masked_ids(),
    ),
    "Dropout": lambda: (nn.Dropout(0.4), normal(N, H)),
    "TimeDropout": lambda: (nn.TimeDropout(0.4, variational=True), normal(N, T, H)),
    "LayerNorm": lambda: (nn.LayerNorm(normal(H), normal(H)), normal(N, T, H)),
    "RepeatVector": lambda: (nn.RepeatVector(T), normal(N, H)),
    "TimeAttention": lambda: (nn.TimeAttention(), normal(N, T, H), normal(N, 2, H)),
}


@pytest.mark.parametrize("name", CASES)
def test_gradients(name, device):
    assert nn.gradient_check(*CASES[name]()) < 1e-6


@pytest.mark.parametrize("name", CASES)
def test_results_stay_as_they_are_and_backward_repeats(name):
    layer, *inputs = CASES[name]()
    kept_inputs, out = copies(inputs), layer.forward(*inputs)
    kept, dout = np.copy(out), normal(*out.shape) if out.ndim else 1
    first, grads = layer.backward(dout), copies(layer.grads)
    np.testing.assert_equal(layer.backward(dout), first)
    assert_all_close(layer.grads, grads)
    assert_all_close(inputs, kept_inputs)
    layer.forward(*CASES[name]()[1:])
    assert_close(out, kept)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (
            lambda: nn.Embedding(normal(V, D)).forward(np.array([-1])),
            "between 0 and 6, but one is -1",
        ),
        (lambda: nn.Embedding(normal(V, D)).forward(nn.to_device(np.array([V]))), "one is 7"),
        (lambda: nn.Embedding(normal(V, D)).forward(np.array([1.0])), "must be integers"),
        (
            lambda: nn.Affine(normal(D, H), normal(H)).forward(normal(N, H)),
            r"\(3, 4\), but \(N, 2\)",
        ),
        (lambda: nn.Affine(normal(D, H), normal(1)), "b has shape"),
        (
            lambda: nn.SoftmaxWithLoss().forward(normal(N, V), np.array([0, 1, V])),
            "labels must lie",
        ),
        (lambda: nn.TimeSoftmaxWithLoss().forward(normal(N, T, V), ids(T, N)), "labels has shape"),
        (lambda: nn.Dropout(1), "dropout ratio"),
    ],
)
def test_mistakes_are_named(mistake, message, device):
    with pytest.raises(nn.InputError, match=message):
        mistake()
