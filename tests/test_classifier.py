import numpy as np
import pytest
from helpers import D, H, V, assert_close, batch

import scratchnn as nn


@pytest.mark.parametrize("bidirectional", [False, True])
def test_a_classifier_ignores_padding_and_saves(bidirectional, device, tmp_path):
    model = nn.Classifier(V, D, H, 3, bidirectional=bidirectional, dtype="float64")
    xs, ts = batch(padded=True)[0], np.array([2, 0, 1])
    assert nn.gradient_check(model, xs, ts) < 1e-6
    nn.Trainer(model, nn.Adam(0.1)).fit(xs, ts, 15, batch_tokens=6, verbose=False)
    nn.save(model, tmp_path / "m")
    scores = nn.to_cpu(nn.load(tmp_path / "m").predict(xs))
    assert scores.argmax(axis=1).tolist() == [2, 0, 1]
    assert_close(scores[1:2], model.predict(xs[1:2, :2]))
