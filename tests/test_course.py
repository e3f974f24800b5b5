"""The book's way of subclassing, a course's assignments, the chapters by hand, and notebooks."""

import ast
import copy
import graphlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT, D, H, N, T, V, assert_close, batch, normal, run, weights

import scratchnn as nn
from scratchnn.pretrained import PROSE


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


def test_attention_for_one_step():
    hs, h = normal(N, T, H), normal(N, H)
    for layer, second in [
        (nn.Attention(), h),
        (nn.AttentionWeight(), h),
        (nn.WeightSum(), normal(N, T)),
    ]:
        assert nn.gradient_check(layer, hs, second) < 1e-6
    assert_close(nn.Attention().forward(hs, h), nn.TimeAttention().forward(hs, h[:, None])[:, 0])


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


@pytest.mark.parametrize("shape", [(N,), (N, T), (N, T, 1)])
def test_a_regressors_gradients(shape, device):
    assert (
        nn.gradient_check(nn.Regressor(2, H, dtype="float64"), normal(N, T, 2), normal(*shape))
        < 1e-6
    )


def test_a_file_of_reviews_is_learned_and_guessing_is_named(script, tmp_path):
    rng, moods = np.random.default_rng(0), {"pos": ["great", "lovely"], "neg": ["awful", "dull"]}
    filler = ["the", "film", "was", "so", "and", "plot", "it", "very"]
    rows = [
        (" ".join([*rng.choice(filler, rng.integers(2, 6)), rng.choice(moods[mood])]), mood)
        for mood in rng.choice(["pos", "neg"], 300)
    ]
    for name, labels in [("a", [m for _, m in rows]), ("b", rng.choice(["pos", "neg"], 300))]:
        lines = (f"{text},{label}\n" for (text, _), label in zip(rows, labels, strict=True))
        (tmp_path / f"{name}.csv").write_text("".join(lines))
        done = script(
            "ch_arith/train_seq2seq.py",
            "--data",
            f"{name}.csv",
            "--hidden-size",
            32,
            "--epochs",
            30,
        )
        assert (
            ("exact match 100.00%" in done.stdout)
            == ("no better" not in done.stderr)
            == (name == "a")
        )


@pytest.mark.parametrize(
    ("chapter", "result"),
    [
        ("arith", "23+43 = 66"),
        ("charlm", "on unseen poems 1.2"),
        ("translate", "robe(dress) grise(grey)"),
    ],
)
def test_each_chapter_by_hand(chapter, result):
    assert result in run(f"ch_{chapter}/by_hand.py").stdout


def test_a_notebook_shows_plots_in_place(tmp_path, monkeypatch):
    shown, trainer = [], nn.Trainer(nn.Seq2seq(V, D, H), nn.SGD())
    trainer.fit(*batch(), 2)
    trainer.plot(path=tmp_path / "warm.png")  # matplotlib looks for the real IPython just once
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "ipykernel", SimpleNamespace())
    monkeypatch.setitem(
        sys.modules, "IPython.display", SimpleNamespace(Image=bytes, display=shown.append)
    )
    trainer.plot()
    nn.plot_attention([("ab", "c", np.ones((1, 2)))])
    assert [picture[1:4] for picture in shown] == [b"PNG"] * 2 and len(
        list(tmp_path.iterdir())
    ) == 1
    frame = nn.explore(nn.load(PROSE), '"</iframe>')._repr_html_()
    assert frame.count("<") == 2 and frame.count('"') == 6


def test_imports_point_one_way():
    graph = {}
    for path in (ROOT / "scratchnn").rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        names = [x.module.split(".") for x in nodes if isinstance(x, ast.ImportFrom)]
        own = path.relative_to(ROOT / "scratchnn").parts[0].removesuffix(".py")
        graph.setdefault(own, set()).update(
            x[1] for x in names if x[0] == "scratchnn" and x[1:] and x[1] != own
        )
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert (
        order.index("backend")
        < order.index("layers")
        < order.index("models")
        < order.index("training")
    )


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


def test_attention_wired_by_hand_skips_padding():
    encoder, decoder, (xs, ts) = (
        made(nn.AttentionEncoder),
        made(nn.AttentionDecoder),
        batch(padded=True),
    )
    scores = decoder.forward(ts, encoder.forward(xs))
    assert_close(scores[1:2], decoder.forward(ts[1:2], encoder.forward(xs[1:2, :2])))


def test_a_language_models_layer_is_swapped_and_a_copy_stays_tied():
    model = nn.Rnnlm(V, H, H, tie_weights=True, dtype="float64")
    model.lstm_layer = gru = nn.TimeGRU(*weights(nn.TimeGRU, H, H), stateful=True)
    assert model.params[1] is gru.params[0] and model.get_state() == (None, None)
    model.params = list(model.params)
    twin = copy.deepcopy(model)
    assert np.shares_memory(twin.embed.params[0], twin.output.params[0])
