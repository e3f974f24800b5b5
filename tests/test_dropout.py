import numpy as np
from helpers import assert_close

import scratchnn as nn


def test_dropout_scales_in_training_only(device):
    x = np.ones((400, 30, 20), "f")
    assert_close(nn.Dropout(0.25).forward(x, train_flg=False), x)
    y = nn.to_cpu(nn.TimeDropout(0.25).forward(x))
    assert y.dtype == "f" and abs(y.mean() - 1) < 0.01 and abs((y == 0).mean() - 0.25) < 0.01
    assert (y[:, 0] != y[:, 1]).any()
    y = nn.to_cpu(nn.TimeDropout(0.25, variational=True).forward(x))
    assert (y == y[:, :1]).all() and (y[0] != y[1]).any()
