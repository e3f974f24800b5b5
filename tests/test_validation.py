import pytest
from helpers import batch, build

import scratchnn as nn


@pytest.mark.parametrize(
    ("monitor", "lower", "best"), [("ppl", None, 1), ("val_acc", None, 2), ("wit", True, 1)]
)
def test_the_monitor_has_a_direction(monitor, lower, best):
    trainer, scores = nn.Trainer(build("seq2seq"), nn.SGD()), iter([2, 1, 3])
    options = {"monitor": monitor, "validate": lambda: {monitor: next(scores)}}
    trainer.fit(*batch(), 3, lower_is_better=lower, **options)
    assert max(k for k, epoch in enumerate(trainer.history) if epoch.is_best) == best
    with pytest.raises(nn.InputError, match="lower_is_better"):
        trainer.fit(*batch(), 1, monitor="wit", validate=dict)


def test_overfitting_is_named(capsys):
    trainer = nn.Trainer(build("peeky"), nn.Adam(0.1))
    trainer.fit(*batch(), 30, valid=batch(seed=2))
    assert "overfit" in capsys.readouterr().err
