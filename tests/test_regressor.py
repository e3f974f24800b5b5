import numpy as np
import pytest
from helpers import H, N, T, normal

import scratchnn as nn


@pytest.mark.parametrize("shape", [(N,), (N, T), (N, T, 1)])
def test_a_regressors_gradients(shape, device):
    assert (
        nn.gradient_check(nn.Regressor(2, H, dtype="float64"), normal(N, T, 2), normal(*shape))
        < 1e-6
    )


@pytest.mark.parametrize("optimizer", [nn.SGD(0.1), nn.Adam(0.02)])
def test_unscaled_data_is_learned_and_its_scale_is_saved(optimizer, tmp_path):
    wave = 350 + 250 * np.sin(np.arange(600) / 3)
    windows = np.lib.stride_tricks.sliding_window_view(wave, 11)
    xs, ts = windows[:, :-1], windows[:, -1]
    model = nn.Regressor(1, 8)
    nn.Trainer(model, optimizer).fit(xs, ts, max_epoch=15, verbose=False)

    nn.save(model, tmp_path / "whole")
    nn.save(model, tmp_path / "half", half=True)
    model.save_params(tmp_path / "params")
    from_params = nn.Regressor(1, 8)
    from_params.load_params(tmp_path / "params")
    for trained in (model, nn.load(tmp_path / "whole"), nn.load(tmp_path / "half"), from_params):
        error = trained.predict(xs)[:, -1, 0] - ts
        assert np.abs(error).mean() < np.abs(xs[:, -1] - ts).mean() / 2
