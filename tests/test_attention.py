import numpy as np
from helpers import LENGTHS, D, H, N, T, V, assert_close, batch, normal

import scratchnn as nn


def made(kind):
    return kind(V, D, H, nn.Architecture(dtype="float64", embedding_scale=1.0))


def test_attention_for_one_step():
    hs, h = normal(N, T, H), normal(N, H)
    for layer, second in [
        (nn.Attention(), h),
        (nn.AttentionWeight(), h),
        (nn.WeightSum(), normal(N, T)),
    ]:
        assert nn.gradient_check(layer, hs, second) < 1e-6
    assert_close(nn.Attention().forward(hs, h), nn.TimeAttention().forward(hs, h[:, None])[:, 0])


def test_attention_wired_by_hand_skips_padding():
    encoder, decoder, (xs, ts) = (
        made(nn.AttentionEncoder),
        made(nn.AttentionDecoder),
        batch(padded=True),
    )
    scores = decoder.forward(ts, encoder.forward(xs))
    assert_close(scores[1:2], decoder.forward(ts[1:2], encoder.forward(xs[1:2, :2])))


def test_masked_attention(device):
    layer, hs_enc, hs_dec = nn.TimeAttention(), normal(N, T, H), normal(N, 2, H)
    assert nn.gradient_check(layer, hs_enc, hs_dec, lengths=LENGTHS) < 1e-6
    contexts = layer.forward(hs_enc, hs_dec, lengths=LENGTHS)
    assert_close(layer.attention_weights[1].sum(axis=1), np.array([1.0, 1, 0]))
    assert_close(contexts[1:2], layer.forward(hs_enc[1:2, :2], hs_dec[1:2]))
