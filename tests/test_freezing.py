import copy

import numpy as np
import pytest
from helpers import MODELS, assert_all_close, batch, build, copies

import scratchnn as nn


@pytest.mark.parametrize("optimizer", [nn.SGD, nn.Momentum, nn.AdamW, nn.SOAP])
def test_frozen_weights_stay_and_the_others_learn(optimizer, device):
    model, data = build("attention"), batch(rows=16)
    trainer = nn.Trainer(model, optimizer(0.01))
    trainer.fit(*data, 2, 4, verbose=False)  # the optimizer now has momentum for every weight

    model.encoder.freeze()
    encoder, decoder = copies(model.encoder.params), copies(model.decoder.params)
    trainer.fit(*data, 2, 4, max_grad=1, verbose=False)
    assert_all_close(model.encoder.params, encoder, 0)
    assert all((a != b).any() for a, b in zip(copies(model.decoder.params), decoder, strict=True))

    model.encoder.unfreeze()
    trainer.fit(*data, 1, 4, verbose=False)
    assert all((a != b).any() for a, b in zip(copies(model.encoder.params), encoder, strict=True))


@pytest.mark.parametrize("name", MODELS)
def test_no_gradient_is_computed_for_a_frozen_model_or_its_copy(name):
    for model in (build(name).freeze(), copy.deepcopy(build(name).freeze())):
        before = copies(model.params)
        model.forward(*batch())
        model.backward()
        assert not any(grad.any() for grad in model.grads)
        nn.AdamW(0.1).update(model.params, model.grads)
        assert_all_close(model.params, before, 0)


def test_gradients_still_pass_through_a_frozen_layer():
    gradients = []
    for is_frozen in (False, True):
        model = build("seq2seq")
        if is_frozen:
            model.decoder.freeze()
        model.forward(*batch())
        model.backward()
        gradients.append(model.encoder.grads)
    assert_all_close(*gradients)


def test_a_tied_weight_is_frozen_everywhere():
    model = build("tied-rnnlm")
    W = model.layers[0].freeze().params[0].copy()
    nn.Trainer(model, nn.Adam(0.1)).fit(*batch(), 2, verbose=False)
    assert np.array_equal(model.params[0], W)
