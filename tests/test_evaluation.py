import numpy as np
import pytest
from helpers import (
    normal,
)

import scratchnn as nn


def test_evaluation_finds_every_dropout():
    class Net:
        def __init__(self):
            self.blocks = {"a": [[nn.Dropout(0.9)]]}
            self.loss, self.params, self.grads = nn.SoftmaxWithLoss(), [], []

        def forward(self, x, t):
            return self.loss.forward(self.blocks["a"][0][0].forward(x), t)

    x, t, net = normal(8, 3), np.zeros(8, int), Net()
    assert nn.eval_loss(net, x, t) == pytest.approx(nn.SoftmaxWithLoss().forward(x, t))
    assert net.forward(x, t) != pytest.approx(nn.eval_loss(net, x, t))
