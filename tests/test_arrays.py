"""The CPU's short cuts, which only sizes larger than the other tests' reach."""

import numpy as np
import pytest
from helpers import assert_close, batch, build

import scratchnn as nn
from scratchnn.layers.activations import log_softmax


@pytest.mark.parametrize("offset", [-200, -33, -25, 0, 25, 33, 200])
def test_the_loss_is_as_precise_with_or_without_a_shift(offset):
    scores, labels = np.random.randn(70, 3000).astype("f"), np.random.randint(3000, size=70)
    scores[50:] += offset
    layer, log_p = nn.SoftmaxWithLoss(), log_softmax(scores.astype(float))
    assert_close(layer.forward(scores, labels), -log_p[np.arange(70), labels].mean(), 1e-6)
    assert_close(layer.backward() * 70, np.exp(log_p) - (labels[:, None] == np.arange(3000)), 1e-6)


def test_scoring_keeps_no_caches_and_training_goes_on_after_it():
    model = build("seq2seq")
    nn.eval_loss(model, *batch())
    assert model.encoder.lstm.layers[0].cache is None
    assert nn.gradient_check(model, *batch()) < 1e-6
