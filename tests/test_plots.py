import runpy
import sys
from types import SimpleNamespace

import numpy as np
from helpers import ROOT, D, H, V, batch
from matplotlib import font_manager

import scratchnn as nn
from scratchnn.plots.figures import plot_attention
from scratchnn.pretrained import PROSE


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


def test_gates_keep_the_gradient_and_clipping_only_scales_it(script, tmp_path):
    sizes = runpy.run_path(str(ROOT / "ch_charlm" / "gradients.py"))["gradient_sizes"]
    assert sizes(nn.TimeRNN, 1, 3, 60)[0][-1] < 1e-4 * sizes(nn.TimeLSTM, 1, 3, 60)[0][-1]
    exploded, clipped = sizes(nn.TimeRNN, 4, 3, 60)
    assert (
        exploded[-1] > 100
        and clipped.max() < 5
        and np.allclose(*np.diff(np.log([exploded, clipped])))
    )
    assert (tmp_path / script("ch_charlm/gradients.py", "--steps", 5).stdout.strip()).exists()


def test_labels_stay_text_and_a_missing_font_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    plot_attention([([r"$\nope$", "é_"], ["猫", "<b>"], np.eye(2))], path=tmp_path / "a.png")
    assert "no installed font has '猫'." in capsys.readouterr().err
