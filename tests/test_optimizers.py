import numpy as np
import pytest
from helpers import assert_all_close, assert_close, copies, normal

import scratchnn as nn


def adam(steps):
    return sum(0.1 * (1 - 0.999**t) ** 0.5 / ((1 - 0.999**t) ** 0.5 + 1e-7) for t in steps)


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        (nn.SGD, 0.1, 0.1),
        (nn.Momentum, 0.1, 0.19),
        (nn.Nesterov, 0.19, 0.271),
        (nn.AdaGrad, 0.1 / (1 + 1e-7), 0.1 / (2**0.5 + 1e-7)),
        (nn.RMSprop, 0.1 / (0.1 + 1e-7), 0.1 / (0.0199**0.5 + 1e-7)),
        (nn.Adam, adam([1]), adam([2])),
        (nn.AdamW, 0.1 / (1 + 1e-8), 0.1 / (1 + 1e-8) * 0.999),
    ],
)
def test_two_steps_on_a_gradient_of_one(kind, first, second, device):
    shapes = [(3,), (300, 200), (2, 3, 4)]  # the second is updated in blocks
    optimizer, params = kind(lr=0.1), [nn.xp.zeros(shape) for shape in shapes]
    for total in (first, first + second):
        optimizer.update(params, [nn.xp.ones(shape) for shape in shapes])
        assert_all_close(params, [np.full(shape, -total) for shape in shapes])
    optimizer.lr = 0
    if not isinstance(optimizer, nn.Momentum):
        optimizer.update(params, [nn.xp.ones(shape) for shape in shapes])
        assert_close(params[0], np.full(3, -total))


def test_an_optimizer_refuses_another_models_weights():
    optimizer = nn.Adam()
    optimizer.update([normal(2)], [normal(2)])
    with pytest.raises(nn.InputError, match="its own"):
        optimizer.update([normal(3)], [normal(3)])


def test_clipping(device):
    grads = [normal(4, 3).T, normal(5), normal(4, 6)[:, :2]]
    before = copies(grads)
    norm = np.sqrt(sum((grad**2).sum() for grad in before))
    nn.clip_grads(grads, norm * 2)
    assert_all_close(grads, before)
    nn.clip_grads(grads, norm / 4)
    assert_all_close(grads, [grad / 4 for grad in before], 1e-6)


def test_schedules():
    shares = [0, 0.05, 0.1, 0.55, 1]
    assert_close(list(map(nn.linear_schedule(0.1, 0.5), shares)), [0, 0.5, 1, 0.9, 0])
    assert_close(list(map(nn.cosine_schedule(0.1, 0.2), shares)), [0, 0.5, 1, 0.6, 0.2])
    assert set(map(nn.linear_schedule(0, 0), shares)) == {1}


@pytest.mark.parametrize("shape", [(6, 9), (9, 6)])
def test_soap_is_adam_along_the_gradients_own_axes(shape, device):
    """With a constant gradient, Adam's step is lr * sign(grad). SOAP's is that, turned."""
    grad, W, bias = np.random.randn(*shape), nn.to_device(np.zeros(shape)), nn.xp.ones(3)
    optimizer = nn.SOAP(0.1, 0.5, 0.5, weight_decay=0.01)
    for _ in range(60):
        before = nn.to_cpu(W).copy()
        optimizer.update([W, bias], [nn.to_device(grad), nn.xp.zeros(3)])
    step = before * (1 - 0.1 * 0.01) - nn.to_cpu(W)
    grad, step = (grad, step) if shape[0] < shape[1] else (grad.T, step.T)
    Q = np.linalg.eigh(grad @ grad.T)[1]
    assert_close(step, 0.1 * Q @ np.sign(Q.T @ grad), 1e-3)
    assert_close(bias, np.ones(3))


@pytest.mark.parametrize("mode", ["plain", "replayed"])
@pytest.mark.parametrize(
    "new_optimizer", [nn.Momentum, lambda: nn.RMSprop(0.01, 0.9), lambda: nn.Adam(beta2=0.9)]
)
def test_the_means_of_an_unused_weight_end_at_zero_and_are_never_denormal(new_optimizer, mode):
    nn.set_device("cpu", mode=mode)
    optimizer, W = new_optimizer(), np.ones((2, 3), "f")
    optimizer.update([W], [np.ones_like(W)])
    for _ in range(1100):
        optimizer.update([W], [np.zeros_like(W)])
        means = np.abs(optimizer.memory[0])
        assert ((means == 0) | (means >= np.finfo("f").tiny)).all()
    assert not means.any()
