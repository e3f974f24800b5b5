"""Small float64 layers, models and batches. The sizes all differ, so a swapped axis shows."""

import gc
import io
import os
import re
import subprocess
import sys
import weakref
import zipfile
from importlib import import_module
from pathlib import Path

import numpy as np

import scratchnn as nn
from scratchnn.backend import fusion
from scratchnn.text.files import read_documents
from scratchnn.text.readers import questions_in

ROOT = Path(__file__).parents[1]
N, T, D, H, V = 3, 5, 2, 4, 7
LENGTHS = np.array([5, 2, 0])
TIME_LAYERS = [nn.TimeRNN, nn.TimeLSTM, nn.TimeGRU]


def normal(*shape):
    return nn.to_device(np.random.randn(*shape) * 0.6)


def weights(layer, D=D, H=H):
    width = sum(layer.cell.products) * H
    return normal(D, width), normal(H, width), normal(width)


def assert_close(actual, expected, tolerance=1e-9):
    actual, expected = nn.to_cpu(actual), nn.to_cpu(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=False)


def assert_all_close(actual, expected, tolerance=1e-9):
    for a, b in zip(actual, expected, strict=True):
        assert_close(a, b, tolerance)


def copies(arrays):
    return [nn.to_cpu(array).copy() for array in arrays]


MODELS = {
    "seq2seq": (nn.Seq2seq, (V, D, H), {}),
    "peeky": (nn.PeekySeq2seq, (V, D, H), {}),
    "peeky-gru-deep": (nn.PeekySeq2seq, (V, 1, H), {"cell": "gru", "num_layers": 2}),
    "attention": (nn.AttentionSeq2seq, (V, D, H), {"target_vocab_size": V + 1}),
    "attention-both-ways": (
        nn.AttentionSeq2seq,
        (V, D, H),
        {"cell": "gru", "bidirectional": True, "layer_norm": True},
    ),
    "repeat-one-hot": (nn.RepeatSeq2seq, (V, None, H, T), {"cell": "rnn"}),
    "repeat-both-ways": (
        nn.RepeatSeq2seq,
        (V, D, H, T),
        {"bidirectional": True, "decoder_size": 6},
    ),
    "residual": (nn.ResidualSeq2seq, (V, H, H), {"num_layers": 2, "label_smoothing": 0.1}),
    "tagger": (nn.Tagger, (V, D, H), {"bidirectional": True, "target_vocab_size": V + 1}),
    "transformer": (
        nn.TransformerSeq2seq,
        (V, H),
        {"heads": 2, "inner_size": 3, "context": 9, "tie_weights": True},
    ),
    "transformer-lm": (nn.TransformerLM, (V, H), {"heads": 2, "inner_size": 3, "context": 6}),
    "simple-rnnlm": (nn.SimpleRnnlm, (V, D, H), {}),
    "rnnlm": (nn.Rnnlm, (V, D, H), {}),
    "tied-rnnlm": (nn.BetterRnnlm, (V, H, H), {"dropout_ratio": 0.0}),
}


def build(name, seed=0, **more):
    kind, sizes, options = MODELS[name]
    np.random.seed(seed)
    return kind(*sizes, **{"dtype": "float64", "embedding_scale": 1.0, **options, **more})


def batch(rows=N, padded=False, seed=1):
    rng = np.random.default_rng(seed)
    xs, ts = rng.integers(V, size=(2, rows, T))
    if padded:
        beyond = np.arange(T) >= np.resize([5, 2, 3], rows)[:, None]
        xs[beyond], ts[beyond] = -1, -1
    return xs, ts


def read_questions(path, columns=None):
    return questions_in(read_documents(path), columns)


def run(*command, cwd=None, stdin="", prefix=()):
    """A script of the checkout, as a user runs it."""
    script, *arguments = map(str, command)
    return subprocess.run(
        [*prefix, sys.executable, str(ROOT / script), *arguments],
        cwd=cwd,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])},
        timeout=120,
    )


EVERY_PROGRAMS = weakref.WeakSet()


def forget_programs():
    """So that the next call of each fused function compiles it again."""
    if not EVERY_PROGRAMS:
        import_module("scratchnn.pipelines.model_file"), import_module("scratchnn.training.soap")
        EVERY_PROGRAMS.update(x for x in gc.get_objects() if type(x) is fusion.Programs)
    for programs in EVERY_PROGRAMS:
        programs.runners.clear()


QUOTED = r"<!-- from (\S+) -->\n```python\n(.*?)```"  # an excerpt of that file


def blocks(page, language):
    text = re.sub(QUOTED, "", page.read_text("utf-8"), flags=re.S)
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()
