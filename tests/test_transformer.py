"""The Transformer's layers and models, and GPT-2's files."""

import itertools
import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy
from helpers import LENGTHS, H, N, T, V, assert_close, batch, build, normal

import scratchnn as nn
from scratchnn.pretrained import HAIKU_TEXT
from scratchnn.text.byte_pairs import _BYTES
from scratchnn.text.poems import Poems, syllables_by_line

POEMS = HAIKU_TEXT.read_text("utf-8")[:6000]


def attention(**options):
    shapes = [(H, H), (H,), (H, 2 * H), (2 * H,), (H, H), (H,)]
    return nn.MultiHeadAttention(*(normal(*shape) for shape in shapes), 2, **options)


def test_gradients(device):
    xs, memory = normal(N, T, H), normal(N, 2, H)
    for layer in (nn.ReLU(), nn.GELU(), nn.Positions(normal(T + 1, H)), attention(causal=True)):
        assert nn.gradient_check(layer, xs) < 1e-6
    assert nn.gradient_check(attention(), xs, lengths=LENGTHS) < 1e-6
    assert nn.gradient_check(attention(), xs, memory, lengths=[2, 1, 2]) < 1e-6


def test_each_head_is_scaled_dot_product_attention():
    layer, xs = attention(causal=True), normal(1, T, H)
    Wq, bq, Wkv, bkv, Wo, bo = layer.params
    q, (k, v) = xs[0] @ Wq + bq, np.split(xs[0] @ Wkv + bkv, 2, axis=1)
    future = np.triu(np.full((T, T), -np.inf), 1)
    heads = [nn.softmax(q[:, c] @ k[:, c].T / 2**0.5 + future) @ v[:, c] for c in ([0, 1], [2, 3])]
    assert_close(layer.forward(xs)[0], np.hstack(heads) @ Wo + bo)


def test_stepping_equals_the_whole_pass_and_a_state_can_be_used_twice(device):
    model, (xs, _) = build("transformer-lm"), batch()
    step, state, whole = model.new_step(), None, model.predict(xs)
    for t in range(T):
        scores, after = step(state, nn.to_device(xs[:, t]))
        step(state, nn.to_device((xs[:, t] + 1) % V))
        assert_close(scores, whole[:, t])
        state = after


def test_a_beams_score_is_that_of_the_whole_pass(device):
    model, (xs, _) = build("transformer"), batch(padded=True)
    for x, found in zip(xs, model.beam_search(xs, 0, V, 4, width=3), strict=True):
        for ids, score in found:
            assert -float(model.forward(x[None, x >= 0], [[0, *ids]])) == pytest.approx(score)


def test_a_long_text_is_scored_and_continued_in_windows():
    writer = nn.Writer(build("transformer-lm"), nn.learn_tokenizer("abcdef\n"))
    text = "abcfedcbafdeb"
    ids, p = writer.read(text)[0].astype(int), [p for _, p in writer.probabilities(text)]
    for place, start in [(0, 0), (5, 0), (6, 3), (8, 3), (9, 6), (12, 7)]:
        expected = nn.softmax(writer.model.predict(ids[None, start : place + 1]))[0, -1]
        assert p[place] == pytest.approx(expected[ids[place + 1]], 1e-5)
    assert len(writer.generate("abc", 40)) == 43
    with pytest.raises(nn.InputError, match="prompt has 14 tokens.*can read 6"):
        writer.generate(text)


@pytest.mark.parametrize(
    "command",
    [
        ("ch_arith/train_seq2seq.py", "--transformer", "--examples", 200),
        ("ch_charlm/train.py", "--arch", "transformer", "--layers", 1),
        ("ch_translate/train.py", "--arch", "transformer", "--data", "a.tsv"),
    ],
)
def test_each_chapter_trains_one(command, script, tmp_path):
    (tmp_path / "a.tsv").write_text("".join(f"to {k}\tau {k}\n" for k in range(40)))
    assert "test: " in script(*command, "--hidden-size", 8, "--epochs", 1, "--out", "run").stdout
    assert "Transformer" in type(nn.load("run").model).__name__


@pytest.fixture
def gpt2(tmp_path):
    """A tiny checkpoint in the published layout: its folder, and its weights."""
    pytest.importorskip("tokenizers")
    letters = "abcdefghijklmnopqrstuvwxyz"
    merges = [("Ġ", c) for c in letters] + list(itertools.product(letters, "aeiou"))[:117]
    tokens = [*_BYTES, *map("".join, merges), "<|endoftext|>"]
    shapes = {"wte.weight": (400, 8), "wpe.weight": (32, 8), "ln_f.weight": (8,), "ln_f.bias": (8,)}
    matrices = {
        "attn.c_attn": (8, 24),
        "attn.c_proj": (8, 8),
        "mlp.c_fc": (8, 32),
        "mlp.c_proj": (32, 8),
    }
    for name, shape in (matrices | {"ln_1": (8,), "ln_2": (8,)}).items():
        shapes |= {f"h.0.{name}.weight": shape, f"h.0.{name}.bias": shape[-1:]}
    weights = {name: normal(*shape).astype("f") for name, shape in shapes.items()}
    config = {
        "model_type": "gpt2",
        "vocab_size": 400,
        "n_embd": 8,
        "n_layer": 1,
        "n_head": 2,
        "n_positions": 32,
    }
    (folder := tmp_path / "gpt2").mkdir()
    (folder / "vocab.json").write_text(json.dumps({token: k for k, token in enumerate(tokens)}))
    lines = ["#version: 0.2", *map(" ".join, merges)]
    (folder / "merges.txt").write_text("\n".join(lines) + "\n", "utf-8")
    (folder / "config.json").write_text(json.dumps(config))
    safetensors.numpy.save_file(
        {f"transformer.{k}": w for k, w in weights.items()}, folder / "model.safetensors"
    )
    return folder, weights


def test_published_weights_go_to_the_right_layers(gpt2):
    (folder, w), text = gpt2, "thé 月 moon"
    writer = nn.load(folder)
    ids = writer.tokenizer.encode(text).astype(int)

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    def affine(x, name):
        return x @ w[f"h.0.{name}.weight"] + w[f"h.0.{name}.bias"]

    x = w["wte.weight"][ids] + w["wpe.weight"][: len(ids)]
    q1, q2, k1, k2, v1, v2 = np.split(affine(norm(x, "h.0.ln_1"), "attn.c_attn"), 6, axis=1)
    future = np.triu(np.full((len(ids),) * 2, -np.inf), 1)
    heads = [nn.softmax(q @ k.T / 2 + future) @ v for q, k, v in ((q1, k1, v1), (q2, k2, v2))]
    x = x + affine(np.hstack(heads), "attn.c_proj")
    u = affine(norm(x, "h.0.ln_2"), "mlp.c_fc")
    x = x + affine(u * (1 + np.tanh(0.7978846 * (u + 0.044715 * u**3))) / 2, "mlp.c_proj")
    assert_close(writer.model.predict(ids[None])[0], norm(x, "ln_f") @ w["wte.weight"].T, 1e-4)
    assert writer.tokenizer.decode(ids) == text and writer.generate(text, 3).startswith(text)


def test_the_end_of_text_is_one_token_and_ends_a_sample(gpt2, script):
    writer = nn.load(gpt2[0])
    assert writer.tokenizer.split("a<|endoftext|>b") == ["a", "<|endoftext|>", "b"]
    writer.model.params[-1][writer.tokenizer.ids["<|endoftext|>"]] = 1e3
    assert writer.generate("the", 5, 2) == ["the", "the"]
    assert writer.generate("the", 2, stop_at_end=False) == "the" + "\n" * 4
    nn.save(writer, "ending")
    command = "ch_charlm/generate.py", "--model", "ending", "--start", "the", "--length", 1
    assert script(*command).stdout == "the\n"
    assert script(*command, "--keep-going").stdout == "the\n\n\n"


def test_tokens_are_shown_as_the_characters_that_they_make_up(gpt2):
    writer = nn.load(gpt2[0])
    assert "".join(token for token, _ in writer.probabilities("Naïve 日本")) == "aïve 日本"
    assert "\\xe6" in dict(writer.next_tokens("a", 400))
    assert all(token.startswith(" ") for token, _ in writer.next_tokens("the ", 400))


def test_a_tokenizer_file_of_the_older_kind_opens_without_its_truncation(gpt2):
    folder, text = gpt2[0], "the moon is low"
    expected = nn.load(folder).tokenizer.split(text)
    merges = (folder / "merges.txt").read_text("utf-8").splitlines()[1:]
    vocab = json.loads((folder / "vocab.json").read_bytes())
    by_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    rules = {
        "version": "1.0",
        "truncation": {"max_length": 2, "strategy": "LongestFirst", "stride": 0},
        "added_tokens": [],
        "pre_tokenizer": by_bytes,
        "decoder": by_bytes,
        "model": {"type": "BPE", "vocab": vocab, "merges": merges},
    }
    (folder / "tokenizer.json").write_text(json.dumps(rules))
    assert nn.load(folder).tokenizer.split(text) == expected and len(expected) > 2


def test_a_fine_tuned_model_is_one_file_and_keeps_to_the_form(gpt2, script, tmp_path):
    (tmp_path / "poems.txt").write_text(POEMS, "utf-8")
    script("ch_charlm/train.py", "--init", "gpt2", "--data", "poems.txt", "--out", "run")
    gpt2[0].rename(tmp_path / "gone")
    poem = script(
        "ch_charlm/haiku.py", "--model", "run/model.safetensors", "--start", "the old"
    ).stdout
    assert poem.startswith("the old ") and syllables_by_line(poem.strip()) == [5, 7, 5]


@pytest.mark.parametrize("level", ["char", "subword", "word"])
def test_haiku_keep_to_the_form_with_any_tokenizer(level):
    tokenizer = nn.learn_tokenizer(POEMS, level, 300)
    writer = nn.Writer(nn.Rnnlm(len(tokenizer), 4, 4), tokenizer, Poems.of(POEMS))
    for start in ("", "the"):
        assert [syllables_by_line(poem) for poem in nn.haiku(writer, 2, start)] == [[5, 7, 5]] * 2


def test_what_cannot_be_opened_is_named(gpt2, monkeypatch):
    folder, weights = gpt2
    del weights["ln_f.bias"]
    safetensors.numpy.save_file(
        weights | {"extra": np.zeros(999, "f")}, folder / "model.safetensors"
    )
    for change, message in [
        (lambda: None, "lacks the weights ln_f.bias"),
        ((folder / "model.safetensors").unlink, "has no model.safetensors"),
        (lambda: (folder / "config.json").write_text('{"model_type": "bert"}'), "is a bert model"),
    ]:
        change()
        with pytest.raises(nn.InputError, match=message):
            nn.load(folder)

    def offline(*args, **options):
        raise ConnectionError("no route")

    monkeypatch.setitem(sys.modules, "huggingface_hub", SimpleNamespace(snapshot_download=offline))
    with pytest.raises(nn.InputError, match=r"a/b: the download failed \(no route\)"):
        nn.load("hf:a/b")


def test_a_readers_own_mixing_layer_sees_the_whole_text():
    class RunningSum(nn.Layer):
        def forward(self, xs, lengths=None):
            return xs.cumsum(axis=1)

        backward = None

    writer = nn.Writer(build("transformer-lm"), nn.learn_tokenizer("abcdef\n"))
    writer.model.blocks[0].attention.layer = RunningSum()
    assert dict(writer.next_tokens("abc", V))["d"] == pytest.approx(
        writer.probabilities("abcd")[-1][1], 1e-5
    )
