import numpy as np
from helpers import assert_close
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import scratchnn as nn


@given(arrays("f8", (2, 3, 4), elements=st.floats(-1e4, 1e4)))
def test_softmax_and_sigmoid_agree_with_their_definitions(x):
    assert_close(nn.softmax(x), np.exp(x - np.logaddexp.reduce(x, axis=2, keepdims=True)))
    assert_close(nn.sigmoid(x), np.exp(-np.logaddexp(0, -x)))
