import itertools

import numpy as np
import pytest
from helpers import assert_close, batch, build
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.decoding.beam import beam_search

P = np.array([0.1, 0.5, 0.25, 0.15])


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, P),
        ({"temperature": 0.5}, P**2),
        ({"temperature": 0}, [0, 1, 0, 0]),
        ({"temperature": 1e-320}, [0, 1, 0, 0]),
        ({"top_k": 2}, P * [0, 1, 1, 0]),
        ({"top_k": 9, "top_p": 1}, P),
        ({"top_p": 0.8}, P * [0, 1, 1, 1]),
        ({"top_p": 0.01}, [0, 1, 0, 0]),
        ({"skip_ids": [1], "top_k": 2}, P * [0, 0, 1, 1]),
    ],
)
def test_the_sampler_draws_with_the_right_chances(options, weights):
    drawn = nn.Sampler(4, **options).draw(np.tile(np.log(P) + 3, (40_000, 1)))
    shares, expected = np.bincount(drawn, minlength=4) / len(drawn), weights / np.sum(weights)
    assert_close(shares, expected, 0.01)
    assert_close(shares == 0, expected == 0)


class Doubled(nn.TimeGRU):
    def forward(self, xs, **options):
        return 2 * super().forward(xs, **options)


@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm", Doubled])
@pytest.mark.parametrize("sizes", [(7, None, 4), (300, 3, 4)])
def test_stepping_equals_the_forward_pass(cell, sizes, device):
    model = nn.Rnnlm(*sizes, cell=cell, num_layers=2, layer_norm=True, dtype="float64")
    xs, _ = batch()
    states = None
    for ids, expected in zip(xs.T, nn.to_cpu(model.predict(xs)).swapaxes(0, 1), strict=True):
        scores, states = model.new_step()(states, nn.to_device(ids))
        assert_close(scores, expected)


@pytest.mark.parametrize("name", ["peeky-gru-deep", "attention", "residual"])
def test_a_beam_of_one_is_greedy_and_no_batch_changes_a_beam(name, device):
    model, (xs, _) = build(name, seed=3), batch(rows=6, padded=True)
    greedy = [
        [i for i in row if i not in (-1, 2)] for row in model.generate_batch(xs, 0, 6, end_id=2)
    ]
    assert [best.ids for (best,) in model.beam_search(xs, 0, 2, 6, width=1)] == greedy

    limits = np.arange(3, 9)
    for row, limit, found in zip(xs, limits, model.beam_search(xs, 0, 2, limits), strict=True):
        (alone,) = model.beam_search(row[None, row >= 0], 0, 2, limit)
        assert [h.ids for h in found] == [h.ids for h in alone]
        assert_close([h.score for h in found], [h.score for h in alone])


@given(st.integers(0, 1000), st.sampled_from([0.0, 1.0]))
def test_a_wide_enough_beam_ranks_every_answer(seed, penalty):
    """The model: the next token depends on the last two. Token 0 starts and ends an answer."""
    log_p = np.log(np.random.default_rng(seed).dirichlet(np.ones(3), (3, 3)))
    expected = {}
    for length in range(4):
        for ids in itertools.product([1, 2], repeat=length):
            path = [0, 0, *ids, 0][:5]
            terms = [log_p[tuple(path[k : k + 3])] for k in range(len(path) - 2)]
            expected[ids] = sum(terms) / len(terms) ** penalty

    def step(before, ids):
        return log_p[before, ids], ids

    (found,) = beam_search(step, np.zeros(1, int), np.zeros(1, int), 0, 3, 20, penalty)
    assert {tuple(ids): score for ids, score in found} == pytest.approx(expected)
    assert [h.score for h in found] == sorted((h.score for h in found), reverse=True)


def test_decoding_stops_at_the_end_token(device):
    model, (xs, _) = build("peeky"), batch(rows=8)
    free = model.generate_batch(xs, 1, 6)
    is_end = free == free[0, 1]
    expected = np.where(is_end.cumsum(axis=1) - is_end > 0, -1, free)
    assert_close(model.generate_batch(xs, 1, 6, end_id=int(free[0, 1])), expected)


def test_a_large_vocabulary_is_sampled_with_the_right_probabilities():
    scores, ids = np.full((4000, 5000), -np.inf, "f"), [3, 511, 512, 4999]
    scores[:, ids] = np.log([0.1, 0.2, 0.3, 0.4])
    drawn = nn.Sampler(5000, seed=0).draw(scores)
    assert set(drawn) == set(ids)
    assert np.allclose(np.bincount(drawn)[ids] / 4000, [0.1, 0.2, 0.3, 0.4], atol=0.025)
