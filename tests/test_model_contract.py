import copy

import numpy as np
import pytest
from helpers import MODELS, V, assert_all_close, batch, build, copies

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


@pytest.mark.parametrize("name", ["peeky", "tied-rnnlm"])
def test_a_deep_copy_trains_like_the_original(name):
    models = [build(name), copy.deepcopy(build(name))]
    for model in models:
        np.random.seed(0)
        nn.Trainer(model, nn.SGD(1)).fit(*batch(), 2)
    assert_all_close(models[0].params, models[1].params)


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
