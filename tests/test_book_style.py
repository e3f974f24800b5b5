import numpy as np
import pytest
from helpers import D, H, T, V, batch, normal, weights

import scratchnn as nn


class MeanEncoder:
    """Written as the book's are, with nothing from the library but a layer."""

    def __init__(self):
        self.embed = nn.TimeEmbedding(normal(V, H))
        self.params, self.grads = self.embed.params, self.embed.grads

    def forward(self, xs):
        return self.embed.forward(xs).mean(axis=1)

    def backward(self, dh):
        self.embed.backward(np.repeat(dh[:, None], T, axis=1) / T)


class SummingDecoder(nn.Decoder):
    """It carries something through time that no layer knows of."""

    def forward(self, xs, h):
        self.lstm.set_state(h)
        return self.affine.forward(self.lstm.forward(self.embed.forward(xs)).cumsum(axis=1))

    def backward(self, dscores):
        dhs = self.affine.backward(dscores)[:, ::-1].cumsum(axis=1)[:, ::-1]
        self.embed.backward(self.lstm.backward(dhs))
        return self.lstm.dh


class Mine(nn.Seq2seq):
    def __init__(self, encoder, decoder):
        self.encoder, self.decoder, self.softmax = encoder, decoder, nn.TimeSoftmaxWithLoss()
        self.params, self.grads = encoder.params + decoder.params, encoder.grads + decoder.grads


def made(kind):
    return kind(V, D, H, nn.Architecture(dtype="float64", embedding_scale=1.0))


@pytest.mark.parametrize(
    "halves",
    [
        lambda: (MeanEncoder(), made(nn.PeekyDecoder)),
        lambda: (made(nn.Encoder), made(SummingDecoder)),
        lambda: (made(nn.AttentionEncoder), made(nn.AttentionDecoder)),
    ],
)
def test_a_readers_halves_run_in_our_seq2seq(halves):
    model, (xs, ts) = Mine(*halves()), batch()
    assert nn.gradient_check(model, xs, ts) < 1e-6
    nn.Trainer(model, nn.Adam(0.05)).fit(xs, ts, 60, verbose=False)
    assert model.generate(xs[:1], ts[0, 0], T - 1) == ts[0, 1:].tolist()
    assert (
        model.decoder.generate(model.encoder.forward(xs[1:2]), ts[1, 0], T - 1)
        == ts[1, 1:].tolist()
    )
    assert model.beam_search(xs[2:], ts[2, 0], V, T - 1)[0][0].ids == ts[2, 1:].tolist()


def test_an_encoder_can_be_swapped_in(tmp_path):
    model = nn.Seq2seq(V, D, H, dtype="float64")
    model.encoder = mine = MeanEncoder()
    assert model.params[0] is mine.params[0] and nn.gradient_check(model, *batch()) < 1e-6
    with pytest.raises(nn.InputError, match="save_params"):
        nn.save(model, tmp_path / "m")


def test_a_readers_language_model_goes_through_predict(capsys):
    class Stubborn(nn.Rnnlm):
        def __init__(self):
            self.lstm_layer = nn.TimeLSTM(*weights(nn.TimeLSTM), stateful=True)
            self.layers = [
                nn.TimeEmbedding(normal(V, D)),
                self.lstm_layer,
                nn.TimeAffine(normal(H, V), normal(V)),
            ]
            self.loss_layer = nn.TimeSoftmaxWithLoss()
            self.params = [W for layer in self.layers for W in layer.params]
            self.grads = [dW for layer in self.layers for dW in layer.grads]

        def predict(self, xs):
            return super().predict(xs) + 50 * (np.arange(V) == 3)

    model, text = Stubborn(), np.full(40, 3)
    assert model.generate(0, sample_size=4) == [0, 3, 3, 3] and model.lstm_layer.h.shape == (1, H)
    model.reset_state()
    assert nn.gradient_check(model, *batch()) < 1e-6
    model.reset_state()
    nn.RnnlmTrainer(model, nn.SGD()).fit(text, text, 1, 2, 5)
    assert "perplexity 1.00" in capsys.readouterr().err


class BooksDecoder(nn.Decoder):
    def generate(self, h, start_id, sample_size):
        self.lstm.set_state(h)
        ids = [start_id]
        for _ in range(sample_size):
            hs = self.lstm.forward(self.embed.forward(np.array([ids[-1:]])))
            ids.append(int(self.affine.forward(hs).argmax()))
        return ids[1:]


def test_a_stateful_decoder_as_the_book_writes_it():
    model, (xs, ts) = Mine(made(nn.Encoder), made(BooksDecoder)), batch(8)
    nn.Trainer(model, nn.Adam(0.05)).fit(xs, ts, 30, verbose=False)
    assert [model.generate(x[None], 1, 6) for x in xs] == model.generate_batch(xs, 1, 6).tolist()
    model.decoder.lstm.stateful = True
    assert nn.eval_loss(model, xs, ts, batch_size=3) == pytest.approx(model.forward(xs, ts))
