import numpy as np
import pytest
from helpers import D, H, N, normal

import scratchnn as nn


class Product(nn.Layer):
    def __init__(self, mistake):
        super().__init__(normal(3))
        self.mistake = mistake

    def forward(self, a, b):
        self.cache = a, b
        return a * b * self.params[0]

    def backward(self, dy):
        (a, b), (w,) = self.cache, self.params
        dw = (dy * a * b).sum(axis=0)
        if self.mistake == "replaced":
            self.grads[0] = dw
        self.grads[0][...] = dw + (self.grads[0] if self.mistake == "adds" else 0)
        return dy * b * w if self.mistake == "no gradient" else (dy * b * w, dy * a * w)


@pytest.mark.parametrize("mistake", ["replaced", "adds", "no gradient"])
def test_gradient_check_finds_the_mistake(mistake):
    assert nn.gradient_check(Product(None), normal(2, 3), normal(2, 3)) < 1e-6
    with pytest.raises(AssertionError, match=mistake):
        nn.gradient_check(Product(mistake), normal(2, 3), normal(2, 3))


def test_gradient_check_passes_what_is_right():
    class Picked(nn.Layer):
        def forward(self, ids, b):
            self.cache = ids
            return ids * b

        def backward(self, dy):
            return None, dy * self.cache

    class Net(nn.Sequential):
        def forward(self, x, t):
            return self.layers[1].forward(self.layers[0].forward(x), t)

        def backward(self, dout=1):
            self.layers[0].backward(self.layers[1].backward(dout))

    assert nn.gradient_check(Picked(), np.arange(3), normal(3)) < 1e-6
    net = Net(nn.Affine(normal(2, 3), normal(3)), nn.SoftmaxWithLoss())
    assert nn.gradient_check(net, normal(4, 2), np.array([0, 1, 2, 1])) < 1e-6


def test_gradient_check_catches_a_wrong_backward_pass():
    class Wrong(nn.Affine):
        def backward(self, dout):
            dx = super().backward(dout)
            self.grads[1] *= 1.001
            return dx

    with pytest.raises(AssertionError, match=r"params\[1\]"):
        nn.gradient_check(Wrong(normal(D, H), normal(H)), normal(N, D))
    with pytest.raises(nn.InputError, match="float64"):
        nn.gradient_check(nn.Sigmoid(), np.ones(2, "f"))
