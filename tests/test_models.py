import copy

import numpy as np
import pytest
from helpers import MODELS, V, assert_all_close, assert_close, batch, build, copies

import scratchnn as nn

SEQ2SEQ = [name for name in MODELS if issubclass(MODELS[name][0], nn.Seq2seq)]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("padded", [False, True], ids=["whole", "padded"])
def test_gradients(name, padded):
    assert nn.gradient_check(build(name), *batch(padded=padded)) < 1e-6


@pytest.mark.parametrize("name", ["peeky-gru-deep", "repeat-both-ways", "tied-rnnlm"])
def test_gradients_with_dropout_which_evaluation_turns_off(name):
    model = build(name, recurrent_dropout=0.3, **({} if "lm" in name else {"dropout_ratio": 0.3}))
    assert nn.gradient_check(model, *batch(padded=True)) < 1e-6
    expected = build(name).forward(*batch())
    assert nn.eval_loss(model, *batch()) == pytest.approx(expected)
    getattr(model, "reset_state", lambda: None)()
    assert model.forward(*batch()) != pytest.approx(expected)


@pytest.mark.parametrize("name", SEQ2SEQ)
def test_a_padded_batch_equals_its_rows_one_by_one(name, device):
    model, (xs, ts) = build(name), batch(padded=True)
    answers, loss = model.generate_batch(xs, 1, 6), float(model.forward(xs, ts))
    model.backward()
    grads = copies(model.grads)
    for x, t, answer in zip(xs, ts, answers, strict=True):
        x, t = x[None, x >= 0], t[None, t >= 0]
        assert model.generate(x, 1, 6) == answer.tolist()
        share = model.count_targets(t) / model.count_targets(ts)
        loss -= share * float(model.forward(x, t))
        model.backward(share)
        grads = [total - nn.to_cpu(grad) for total, grad in zip(grads, model.grads, strict=True)]
    assert abs(loss) < 1e-12
    assert_all_close(grads, [np.zeros_like(grad) for grad in grads])


def test_decoding_stops_at_the_end_token(device):
    model, (xs, _) = build("peeky"), batch(rows=8)
    free = model.generate_batch(xs, 1, 6)
    is_end = free == free[0, 1]
    expected = np.where(is_end.cumsum(axis=1) - is_end > 0, -1, free)
    assert_close(model.generate_batch(xs, 1, 6, end_id=int(free[0, 1])), expected)


@pytest.mark.parametrize("name", ["peeky", "tied-rnnlm"])
def test_a_deep_copy_trains_like_the_original(name):
    models = [build(name), copy.deepcopy(build(name))]
    for model in models:
        np.random.seed(0)
        nn.Trainer(model, nn.SGD(1)).fit(*batch(), 2)
    assert_all_close(models[0].params, models[1].params)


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


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: build("rnnlm").generate(0, skip_ids=range(V)), "every token"),
        (lambda: build("rnnlm").generate(V), "one is 7"),
        (lambda: build("peeky").forward([[1, V]], [[1, 2]]), "ids in xs must lie between 0 and 6"),
        (lambda: build("peeky").forward([[1]], [[1, -2]]), "ids in ts"),
        (lambda: build("peeky").forward([[-1, 1]], [[1, 2]]), "only come at the end"),
        (lambda: build("peeky").forward([[1], [2]], [[1, 2]]), r"ts has shape \(1, 2\)"),
        (lambda: build("peeky").forward([[1]], [[1]]), "start token"),
        (lambda: build("peeky").generate(batch()[0], 0, 3), "generate_batch"),
        (lambda: build("peeky", cell="lsmt"), "one of lstm, gru, rnn"),
        (lambda: nn.Seq2seq(V, 2, 0), "hidden_size"),
        (lambda: nn.BetterRnnlm(V, 2, 3), "tied weights"),
    ],
)
def test_mistakes_are_named(mistake, message, device):
    with pytest.raises(nn.InputError, match=message):
        mistake()


class Wrapped(nn.TimeGRU):
    def forward(self, xs, *, lengths=None, state=None):
        return super().forward(xs, lengths=lengths, state=state)


def test_a_readers_own_time_layer_gets_the_repeated_vector_in_full():
    results = []
    for cell in ("gru", Wrapped):
        model = build("repeat-both-ways", cell=cell)
        loss = model.forward(*batch())
        model.backward()
        results.append([loss, *model.grads])
    assert_all_close(*results)
