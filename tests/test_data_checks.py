import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn


def fit(model, x, t, **options):
    before = [W.copy() for W in model.params]
    try:
        nn.Trainer(model, nn.Adam()).fit(x, t, 1, 4, verbose=False, **options)
    finally:
        np.testing.assert_equal(model.params, before)


def test_labels_of_minus_one_are_refused_before_training():
    xs, ts = np.ones((20, 3), int), np.ones(20, int)
    ts[13] = -1
    with pytest.raises(nn.InputError, match="classes numbered from 0, but one is -1, in row 13"):
        fit(nn.Classifier(5, 2, 2, 2), xs, ts)
    with pytest.raises(nn.InputError, match="validation labels.*row 13"):
        fit(nn.Classifier(5, 2, 2, 2), xs, abs(ts), valid=(xs, ts))
    with pytest.raises(nn.InputError, match="between 0 and 1, but one is -1, in row 13"):
        nn.SigmoidWithLoss().forward(np.zeros(20), ts)


def test_targets_of_minus_one_are_fine_in_regression():
    trainer = nn.Trainer(nn.Regressor(1, 2), nn.Adam())
    trainer.fit(np.ones((4, 3)), np.array([1, -1, 1, -1]), 1, verbose=False)
    assert trainer.history[0].loss > 0.5


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("side", ["inputs", "targets"])
def test_a_number_that_is_not_finite_is_named_by_its_row(side, value):
    data = {"inputs": np.ones((20, 3)), "targets": np.ones((20, 3))}
    data[side][17, 1] = value
    with pytest.raises(nn.InputError, match=f"{side} must be finite.*{value}, in row 17"):
        fit(nn.Regressor(1, 2), *data.values())


def test_an_id_out_of_range_is_named_by_its_row_in_the_whole_data():
    xs = np.ones((20, 3), int)
    xs[18, 2] = 5
    with pytest.raises(nn.InputError, match="between 0 and 4, but one is 5, in row 18"):
        fit(nn.Classifier(5, 2, 2, 2), xs, np.ones(20, int))


def test_ragged_rows_are_pointed_to_pad():
    model, rows = nn.Classifier(5, 2, 2, 2), [[1, 2], [3, 1, 4]]
    for mistake in (lambda: fit(model, rows, [0, 1]), lambda: model.predict(rows)):
        with pytest.raises(nn.InputError, match=r"scratchnn.pad\(rows\)"):
            mistake()
    for mistake in (lambda: nn.pad([[0.5], [1, 2]]), lambda: nn.pad(rows, 2)):
        with pytest.raises(nn.InputError):
            mistake()


@given(st.lists(st.lists(st.integers(0, 99_999), max_size=5), min_size=1, max_size=4))
def test_padding_keeps_every_row(rows):
    padded = nn.pad(rows)
    assert padded.shape == (len(rows), max(map(len, rows)))
    assert [row[:n].tolist() for row, n in zip(padded, nn.lengths_of(padded), strict=True)] == rows
