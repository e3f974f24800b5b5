from helpers import H, assert_all_close, copies, normal

import scratchnn as nn


def test_ties_are_found_by_memory_and_not_by_value(device):
    W, zeros, other_zeros = normal(H, H), nn.xp.zeros((H, H)), nn.xp.zeros((H, H))
    grads = [normal(H, H) for _ in range(5)]
    before = copies(grads)
    params, summed = nn.remove_duplicate([W, zeros, W.T, other_zeros, W], grads)
    assert len(params) == 3
    assert_all_close(summed, [before[0] + before[2].T + before[4], before[1], before[3]])
