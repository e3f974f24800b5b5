"""A short training run that can be stopped and resumed."""

import signal

import numpy as np
from helpers import V, batch, build, copies

import scratchnn as nn

CORPUS = np.random.default_rng(0).integers(V, size=90)


def stop_at(step, number=signal.SIGINT):
    """A function that sends this process a signal on its `step`-th call."""
    calls = iter(range(1, 10**6))
    return lambda *_: signal.raise_signal(number) if next(calls) == step else None


def train(name, path, seed=0, stop=None, dropout=0.2, **changes):
    recurrent = {} if name == "transformer" else {"recurrent_dropout": dropout}
    model = build(name, seed, dropout_ratio=dropout, **recurrent)
    if name == "tied-rnnlm":
        trainer, data = nn.RnnlmTrainer(model, nn.SOAP()), (CORPUS[:-1], CORPUS[1:])
        options = {"batch_size": 4, "time_size": 5}
    else:
        trainer, data = nn.Trainer(model, nn.Adam(0.1)), batch(rows=19, padded=True)
        options = {"batch_tokens": 15} if name == "residual" else {"batch_size": 4}

    def slow_down(epoch):
        trainer.optimizer.lr /= 2

    options |= {"max_epoch": 3, "max_grad": 1, "eval_interval": 3, "valid": data, "verbose": False}
    options |= {"schedule": nn.linear_schedule(), "callbacks": [slow_down], "checkpoint": path}
    trainer.fit(*data, **options | changes, checkpoint_seconds=0, on_checkpoint=stop)
    return copies(model.params), trainer.loss_list, [(e.loss, e.valid) for e in trainer.history]
