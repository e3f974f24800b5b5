"""Whole models on the GPU, plain, fused and replayed."""

import numpy as np
import pytest
from helpers import MODELS, V, assert_all_close, batch, build, copies, normal

import scratchnn as nn
from scratchnn.backend import replay
from scratchnn.training.step import TrainingStep


def train(model, steps=12, optimizer=None):
    """With a changing rate, two shapes, a reset, and other arrays coming and going in between."""
    step, losses, bystanders = TrainingStep(model, optimizer or nn.AdamW(0.01), 0.5), [], []
    for k in range(steps):
        step.optimizer.lr *= 0.9
        if k == 7:
            getattr(model, "reset_state", lambda: None)()
        (xs, ts), S = batch(padded=k % 3 > 0, seed=k), 4 if k % 3 == 2 else 5
        losses.append(step(xs[:, :S], ts if isinstance(model, nn.RepeatSeq2seq) else ts[:, :S]))
        bystanders += [nn.xp.full(size, 7.0) for size in (1, 12, 60, 240)]
    assert all((nn.to_cpu(array) == 7).all() for array in bystanders)
    return copies([*losses, *model.params]), step


def recorded(step):
    return sum(
        isinstance(recording, tuple) for recording in step.replayed.graphs.recordings.values()
    )


@pytest.mark.parametrize("name", MODELS)
def test_the_gpu_trains_as_the_cpu_does(name, gpu):
    replayed, step = train(build(name))
    assert recorded(step) >= 2
    for mode in ("plain", "fused"):
        nn.set_device("gpu", mode=mode)
        assert_all_close(train(build(name))[0], replayed, 1e-8)
    nn.set_device("cpu")
    assert_all_close(train(build(name))[0], replayed, 1e-8)


@pytest.mark.parametrize("name", ["attention-both-ways", "rnnlm"])
def test_replay_equals_eager_with_dropout(name, gpu):
    options = {"dropout_ratio": 0.3, "recurrent_dropout": 0.2}
    replayed, step = train(build(name, **options), 40)
    assert recorded(step) >= 2
    nn.set_device("gpu", mode="fused")
    assert_all_close(train(build(name, **options), 40)[0], replayed, 1e-12)


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_float32_at_a_realistic_size(cell, gpu):
    corpus, results = np.random.randint(300, size=1300), []
    for device in ("gpu", "cpu"):
        nn.set_device(device, mode="replayed")
        np.random.seed(0)
        model = nn.BetterRnnlm(300, 40, 40, 0.0, cell=cell, embedding_scale=0.3)
        trainer = nn.RnnlmTrainer(model, nn.Momentum(0.5))
        trainer.fit(corpus[:-1], corpus[1:], 1, 13, 17, 0.25, 1, verbose=False)
        results.append(copies([trainer.loss_list, *model.params]))
    assert_all_close(*results, 1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_float32_stays_float32(name, gpu):
    dropout = {"dropout_ratio" if "transformer" in name else "recurrent_dropout": 0.2}
    results, step = train(build(name, dtype="float32", **dropout), 6)
    assert recorded(step) and all(x.dtype == "f" and np.isfinite(x).all() for x in results)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("mode", ["plain", "fused", "replayed"])
def test_a_step_reads_nothing_back(name, mode, fake_gpu):
    nn.set_device("gpu", mode=mode)
    step = TrainingStep(build(name), nn.Adam(), 1.0)
    reads, replays = fake_gpu.reads, fake_gpu.replays
    for _ in range(4):
        step(*batch(padded=True))
    assert fake_gpu.reads == reads and (fake_gpu.replays > replays) == (mode == "replayed")


def test_scoring_and_sampling_are_replayed_and_agree_with_the_cpu(gpu, monkeypatch):
    text, results, made = "the quick brown fox jumps over the lazy dog\n" * 9, [], []
    record, tokenizer = replay.Replayed._record, nn.learn_tokenizer(text)
    monkeypatch.setattr(replay.Replayed, "_record", lambda *a: made.append(record(*a)) or made[-1])
    monkeypatch.setattr("scratchnn.pipelines.text_scores.WINDOW", 32)
    for device in ("gpu", "cpu"):
        nn.set_device(device)
        np.random.seed(0)
        options = {"embedding_scale": 1.0, "layer_norm": True, "dtype": "float64"}
        writer = nn.Writer(nn.BetterRnnlm(len(tokenizer), 6, 6, **options), tokenizer)
        perplexity = nn.eval_perplexity(writer.model, tokenizer.encode(text), 3, 7)
        samples = writer.generate("the", 30, 2, seed=0)
        results.append([*samples, perplexity, writer.evaluate(text)["loss"]])
        if device == "gpu":
            assert len(made) >= 3 and all(made)
    assert results[0] == pytest.approx(results[1])


def test_a_bad_id_is_refused_on_a_replay_too(gpu):
    _, step = train(build("peeky"), 3)
    xs, ts = batch()
    with pytest.raises(nn.InputError, match="ids in xs"):
        step(xs + V, ts)


def test_the_cache_of_graphs_is_bounded(gpu, monkeypatch):
    monkeypatch.setattr(replay, "MAX_GRAPHS", 3)
    double = replay.Replayed(lambda state, x: (x * 2, state))
    for size in [1, 1, 2, 2, 3, 3, 4, 4, 1, 1, 4]:
        x = np.random.rand(size)
        assert_all_close(double(None, x)[:1], [x * 2])
        assert len(double.recordings) <= 3


class Noisy(nn.Seq2seq):
    """Keeps a count in Python, which a replay would not advance."""

    calls = 0

    def backward(self, dout=1):
        self.calls += 1
        super().backward(dout / self.calls)


class ReadsBack(nn.Seq2seq):
    compiled = True

    def forward(self, *batch):
        loss = super().forward(*batch)
        self.last = float(loss)
        return loss


class Multiplies(nn.Seq2seq):
    compiled = True

    def backward(self, dout=1):
        super().backward(dout)
        self.grads[0][...] = self.grads[0] @ self.params[1][:, :2]


@pytest.mark.filterwarnings("ignore:running without CUDA graphs")
@pytest.mark.parametrize("kind", [Noisy, ReadsBack, Multiplies])
def test_a_readers_model_that_cannot_be_recorded_trains_eagerly(kind, gpu):
    results = []
    for device in ("gpu", "cpu"):
        nn.set_device(device, mode="replayed")
        np.random.seed(0)
        result, step = train(kind(V, 2, 4, dtype="float64"))
        assert not (step.replayed and step.replayed.graphs.enabled)
        results.append(result)
    assert_all_close(*results, 1e-8)


def test_a_method_replaced_on_a_model_runs_at_every_step(gpu):
    model, calls = build("peeky"), []
    backward = model.backward
    model.backward = lambda: calls.append(backward())
    train(model, 6)
    assert len(calls) == 6


def test_a_model_in_the_books_style_trains_on_the_gpu(gpu):
    class Classifier:
        def __init__(self):
            self.affine, self.loss = nn.Affine(normal(2, 2), normal(2)), nn.SoftmaxWithLoss()
            self.params, self.grads = self.affine.params, self.affine.grads

        def forward(self, x, t):
            return self.loss.forward(self.affine.forward(nn.xp.maximum(x, -9)), t)

        def backward(self):
            self.affine.backward(self.loss.backward())

    x, trainer = np.random.randn(40, 2), nn.Trainer(Classifier(), nn.SGD(1))
    trainer.fit(x, x.argmax(axis=1), 20, 20, verbose=False)
    assert trainer.loss_list[-1] < 0.3


def test_settings_changed_between_epochs_reach_the_replay(gpu):
    def results():
        model = build("peeky", dropout_ratio=0.5)
        trainer = nn.Trainer(model, nn.SGD(0.1))
        for ratio, max_grad in [(0.5, 1), (0.1, 1), (0.1, 0.01), (0.1, 0.01)]:
            model.decoder.affine.dropout.dropout_ratio = ratio
            trainer.fit(*batch(rows=12), 1, 3, max_grad, verbose=False)
        return copies(model.params)

    replayed = results()
    nn.set_device("gpu", mode="fused")
    assert_all_close(results(), replayed, 1e-12)


def test_a_model_saved_on_one_device_loads_on_the_other(gpu, tmp_path):
    model, path = build("tied-rnnlm"), tmp_path / "model.safetensors"
    expected = [float(model.forward(*batch()))]
    for device in ("cpu", "gpu"):
        nn.save(model, path)
        nn.set_device(device, mode="replayed")
        model = nn.load(path)
        assert_all_close([model.forward(*batch())], expected)


@pytest.mark.gpu
@pytest.mark.parametrize("gpu", ["real"], indirect=True)
def test_running_out_of_gpu_memory_names_the_batch_size(gpu):
    model, pool = nn.Rnnlm(1000, 8, 8), nn.xp.get_default_memory_pool()
    pool.set_limit(size=pool.total_bytes() + (64 << 20))
    try:
        with pytest.raises(MemoryError, match="GPU ran out of memory.*lower the batch size"):
            TrainingStep(model, nn.SGD())(*np.zeros((2, 20_000, 20), int))
    finally:
        pool.set_limit(size=0)
