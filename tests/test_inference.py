from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import (
    MODELS,
    V,
    assert_all_close,
    batch,
    build,
    copies,
)

import scratchnn as nn
from scratchnn.backend import replay
from scratchnn.pretrained import ADDITION, FRENCH, PROSE


def test_threads_share_a_model():
    solver, translator, writer = map(nn.load, (ADDITION, FRENCH, PROSE))

    def use(k):
        text = writer.generate("The", 20, seed=k)
        return solver.solve(f"{220 + k}+440"), translator.translate(f"I have {k + 2} dogs."), text

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(use, range(24)))
    assert together == list(map(use, range(24))) and together[0][0] == "660"


class Squashed(nn.Rnnlm):
    def predict(self, xs):
        return np.tanh(3 * super().predict(xs))


@pytest.mark.parametrize("kind", [Squashed, nn.Rnnlm])
def test_next_tokens_is_the_trained_network(kind):
    tokenizer = nn.learn_tokenizer("abc\n")
    writer = nn.Writer(kind(4, 6, 6, embedding_scale=1.0), tokenizer)
    for writer.model.stack.residual in (False, True):
        for _ in range(3):  # run, recorded, and replayed
            expected = writer.probabilities("abca")[-1][1]
            assert dict(writer.next_tokens("abc"))["a"] == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("name", ["seq2seq", "peeky", "attention", "residual"])
def test_replayed_decoding_equals_the_layers_and_follows_the_weights(name, device):
    model, (xs, _) = build(name, dtype="float32"), batch(padded=True)
    for _ in range(2):
        found = []
        for mode in ("replayed", "replayed", "fused"):
            nn.set_device(nn.get_device(), mode=mode)
            found.append(model.beam_search(xs, 0, V, 6, width=3))
        assert found[0] == found[1] == found[2]
        model.params[-2][...] *= -2
    (_, kept), *_ = replay._kept[model.decoder].values()
    assert any(isinstance(x, tuple) for x in kept.recordings.values()) or (name, device) == (
        "peeky",
        "cpu",
    )


@pytest.mark.parametrize("name", MODELS)
def test_use_between_forward_and_backward_changes_no_gradient(name):
    found = []
    for is_used in (False, True):
        model, other = build(name, dropout_ratio=0.3), batch(seed=5)
        model.forward(*batch())
        if is_used:
            nn.eval_loss(model, *other)
            if isinstance(model, nn.Rnnlm):
                nn.greedy(model.new_step(), None, other[0][:, 0], 3)
            elif isinstance(model, nn.Seq2seq):
                model.generate_batch(other[0], 0, 3)
            else:
                model.predict(other[0])
        model.backward()
        found.append(copies(model.grads))
    assert_all_close(*found)
