import pickle
import time

import numpy as np
import pytest
from helpers import V, assert_all_close, assert_close, batch, build, copies

import scratchnn as nn
from scratchnn.runs.clock import Clock


class Recorder:
    """A reader's model, with only what the book asks for."""

    def __init__(self):
        self.params, self.grads, self.seen = [np.zeros(1)], [np.ones(1)], []

    def forward(self, x, t):
        self.seen.append(x)
        return 1.0

    def backward(self):
        pass


@pytest.mark.parametrize(("rows", "sizes"), [(10, [4, 4, 2]), (3, [3])])
def test_every_example_is_seen_once_an_epoch(rows, sizes):
    model = Recorder()
    nn.Trainer(model, nn.SGD()).fit(np.arange(rows), np.arange(rows), 1, 4)
    assert list(map(len, model.seen)) == sizes
    assert sorted(np.concatenate(model.seen)) == list(range(rows))


def test_a_corpus_is_read_in_rows_that_go_on_from_call_to_call():
    model, corpus = Recorder(), np.arange(13)
    trainer = nn.RnnlmTrainer(model, nn.SGD())
    for _ in range(2):
        trainer.fit(corpus, corpus, max_epoch=1, batch_size=2, time_size=4)
    assert_close(np.hstack(model.seen), np.array([np.arange(16), np.arange(6, 22)]) % 13)
    assert trainer.current_epoch == 2 and trainer.ppl_list[0] == pytest.approx(np.e)


def test_it_learns_to_copy_from_reversed_views(device):
    xs = np.random.randint(1, V, size=(64, 3))
    ts = np.hstack([np.zeros((64, 1), int), xs])
    model = nn.PeekySeq2seq(V, 8, 32, embedding_scale=1.0)
    trainer = nn.Trainer(model, nn.Adam(0.02))
    trainer.fit(xs[:, ::-1], ts, 40, 32, 5.0, verbose=False)
    assert_close(model.generate_batch(xs[:, ::-1], 0, 3), xs)
    names = dict(enumerate("_abcdef"))
    assert nn.eval_seq2seq(model, xs[:1, ::-1], ts[:1], names, True, True) == 1
    assert nn.eval_seq2seq(model, xs[:1, ::-1], ts[:1] * 0, names) == 0


def test_one_seed_gives_one_result(device):
    def train(seed):
        model = build("attention", dropout_ratio=0.2)
        np.random.seed(seed)
        nn.Trainer(model, nn.Adam()).fit(*batch(rows=8), 2, 4, verbose=False)
        return copies(model.params)

    np.testing.assert_equal(train(1), train(1))
    assert not np.array_equal(train(1)[0], train(2)[0])


def test_early_stopping_ends_with_the_best_weights():
    model, scores = Recorder(), iter([0.1, 0.5, 0.4, 0.5, 0.9])
    trainer = nn.Trainer(model, nn.SGD(1))
    options = {"validate": lambda: {"accuracy": next(scores)}, "monitor": "accuracy", "patience": 2}
    trainer.fit([0], [0], 10, **options)
    assert [epoch.is_best for epoch in trainer.history] == [True, True, False, False]
    assert model.params[0] == -2


def test_a_callback_can_stop_and_a_schedule_scales_the_rate():
    model, optimizer = Recorder(), nn.SGD(2)
    options = {"schedule": lambda done: done, "callbacks": [lambda epoch: epoch.number == 2]}
    nn.Trainer(model, optimizer).fit([0], [0], 4, **options)
    assert model.params[0] == -2 * (1 / 8 + 3 / 8) and optimizer.lr == 2


def test_a_callback_that_returns_something_else_does_not_stop_training():
    trainer = nn.Trainer(Recorder(), nn.SGD())
    trainer.fit([0], [0], 3, callbacks=[lambda epoch: f"epoch-{epoch.number}.png"])
    assert trainer.current_epoch == 3


def test_minutes_take_the_place_of_epochs(monkeypatch):
    model = Recorder()
    monkeypatch.setattr("time.perf_counter", lambda: 10.0 * len(model.seen))
    monkeypatch.setattr("time.process_time", lambda: 10.0 * len(model.seen))
    trainer = nn.Trainer(model, nn.SGD())
    trainer.fit([0] * 4, [0] * 4, 1, 1, minutes=1)
    assert [epoch.position for epoch in trainer.history] == [1, 1.75]


def test_validation_does_not_disturb_training(device):
    corpus, results = np.random.randint(V, size=100), []
    for options in ({}, {"valid": (corpus[:30], corpus[1:31]), "monitor": "loss"}):
        trainer = nn.RnnlmTrainer(build("rnnlm", dropout_ratio=0.2), nn.SGD(0.1))
        trainer.fit(corpus[:-1], corpus[1:], 3, 4, 5, verbose=False, **options)
        results.append(trainer.loss_list)
    assert_close(*results)


def test_evaluating_a_readers_model_finds_its_dropout_and_its_ignored_label():
    class Own(nn.BaseModel):
        def __init__(self):
            self.parts = (nn.TimeEmbedding(np.random.randn(V, V)), nn.TimeDropout())
            self.named = {"loss": nn.TimeSoftmaxWithLoss()}
            self.named["loss"].ignore_label = 0

        def forward(self, xs, ts):
            return self.named["loss"].forward(self.parts[1].forward(self.parts[0].forward(xs)), ts)

    model, data = Own(), batch(rows=9)
    assert nn.eval_loss(model, *data, 9) == pytest.approx(nn.eval_loss(model, *data, 2))


def test_perplexity_does_not_depend_on_the_window():
    model, corpus = build("tied-rnnlm"), np.random.randint(V, size=41)
    whole = np.exp(model.forward(corpus[:-1].reshape(2, 20), corpus[1:].reshape(2, 20)))
    assert nn.eval_perplexity(model, corpus, 2, 7) == pytest.approx(whole)


def test_the_trainer_takes_the_steps_of_the_books_loop():
    by_hand, trained, corpus = build("tied-rnnlm"), build("tied-rnnlm"), np.arange(21) % V
    nn.RnnlmTrainer(trained, nn.SGD(1)).fit(corpus[:-1], corpus[1:], 1, 2, 5, max_grad=0.1)
    xs, ts = corpus[:-1].reshape(2, 10), corpus[1:].reshape(2, 10)
    for window in (slice(0, 5), slice(5, 10)):
        by_hand.forward(xs[:, window], ts[:, window])
        by_hand.backward()
        params, grads = nn.remove_duplicate(by_hand.params, by_hand.grads)
        nn.clip_grads(grads, 0.1)
        nn.SGD(1).update(params, grads)
    assert_all_close(trained.params, by_hand.params)


def test_progress_is_plain_lines_and_plots_are_new_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    trainer = nn.Trainer(build("seq2seq"), nn.Adam())
    trainer.fit(*batch(), 2, valid=batch(seed=2))
    out, err = capsys.readouterr()
    assert out == "" and "\r" not in err and err.count("valid loss") == 2
    paths = [trainer.plot(), trainer.plot(ylim=(0, 3))]
    assert [path.name for path in paths] == ["loss.png", "loss-2.png"]
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in paths)


def test_mistakes_are_named(monkeypatch):
    model = Recorder()
    with pytest.raises(nn.InputError, match="same, nonzero, length"):
        nn.Trainer(model, nn.SGD()).fit([1, 2], [1])
    with pytest.raises(nn.InputError, match="lower batch_size"):
        nn.RnnlmTrainer(model, nn.SGD()).fit([1, 2], [2, 3])
    monkeypatch.setattr(model, "forward", lambda x, t: np.nan)
    with pytest.raises(nn.DivergedError, match="lower the learning rate"):
        nn.Trainer(model, nn.SGD()).fit([1], [1])
    monkeypatch.setattr(model, "forward", lambda x, t: np.empty(1 << 58))
    with pytest.raises(MemoryError, match="lower the batch size"):
        nn.Trainer(model, nn.SGD()).fit([1], [1])


def test_the_clock_stops_with_the_process(monkeypatch):
    now = {"perf_counter": 0, "process_time": 0}
    for name in now:
        monkeypatch.setattr(time, name, lambda name=name: now[name])
    clock = Clock(10)
    now.update(perf_counter=3, process_time=6)  # two cores at work
    assert clock.read() == 13
    now.update(perf_counter=3600)
    assert clock.read() == 13.5


def test_a_frozen_models_loss_is_the_same_in_every_epoch():
    model, data = build("seq2seq"), batch(9, padded=True)
    trainer = nn.Trainer(model, nn.SGD(0))
    trainer.fit(*data, 4, batch_size=8)
    assert [e.loss for e in trainer.history] == pytest.approx([nn.eval_loss(model, *data)] * 4)
    assert pickle.loads(pickle.dumps(trainer)).history == trainer.history
    with pytest.raises(TypeError, match=r"fit\(\) has no keyword 'patients'.*'patience'"):
        trainer.fit(*data, patients=2)


def test_batch_tokens_is_refused_for_real_numbers():
    with pytest.raises(nn.InputError, match="batch_tokens"):
        nn.Trainer(build("seq2seq"), nn.SGD()).fit(np.random.rand(3, 5), batch()[1], batch_tokens=9)
