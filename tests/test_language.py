import copy

import numpy as np
import pytest
from helpers import H, V, assert_close, batch, build, weights

import scratchnn as nn


def test_a_language_models_layer_is_swapped_and_a_copy_stays_tied():
    model = nn.Rnnlm(V, H, H, tie_weights=True, dtype="float64")
    model.lstm_layer = gru = nn.TimeGRU(*weights(nn.TimeGRU, H, H), stateful=True)
    assert model.params[1] is gru.params[0] and model.get_state() == (None, None)
    model.params = list(model.params)
    twin = copy.deepcopy(model)
    assert np.shares_memory(twin.embed.params[0], twin.output.params[0])


def test_published_parameter_counts():
    assert nn.RepeatSeq2seq(12, None, 128, 5, cell="rnn").count_params() == 52_492
    options = {"target_vocab_size": 345, "decoder_size": 256, "bidirectional": True, "cell": "gru"}
    assert nn.RepeatSeq2seq(200, 345, 512, 21, **options).count_params() == 1_574_625


def test_better_rnnlm_has_the_books_layout():
    params = nn.BetterRnnlm(V, 4, 4).params
    layer = [(4, 16), (4, 16), (16,)]
    assert [p.shape for p in params] == [(V, 4), *layer, *layer, (4, V), (V,)]
    assert np.shares_memory(params[0], params[7]) and params[0].dtype == "f"


@pytest.mark.parametrize("name", ["simple-rnnlm", "tied-rnnlm"])
def test_generate_skips_tokens_and_reads_each_token_once(name, device):
    model = build(name)
    ids = model.generate(np.array([2]), skip_ids=[0, 1, 3], sample_size=30)
    assert len(ids) == 30 and ids[0] == 2 and set(ids) == {2, 4, 5, 6}
    state, expected = model.get_state(), model.predict(np.array([[5]]))
    model.reset_state()
    assert_close(model.predict(np.array([[*ids[:-1], 5]]))[:, -1:], expected)
    model.set_state(state)
    assert_close(model.predict(np.array([[5]])), expected)


def test_sampling_follows_the_probabilities():
    model = nn.RnnlmGen(3, 2, 2)
    model.params[-2][...], model.params[-1][...] = 0, np.log([0.1, 0.6, 0.3])
    assert_close(np.bincount(model.generate(0, sample_size=2000)) / 2000, [0.1, 0.6, 0.3], 0.03)


def test_predict_between_forward_and_backward_is_an_error():
    model, (xs, ts) = build("rnnlm"), batch()
    model.forward(xs, ts)
    model.predict(xs)
    with pytest.raises(RuntimeError, match="no forward pass"):
        model.backward()
