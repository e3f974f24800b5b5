"""The layers of a modern Transformer, and published models in Llama's design."""

import json

import numpy as np
import pytest
from helpers import LENGTHS, H, N, T, V, assert_all_close, assert_close, batch, copies, normal
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.layers.tied import distinct
from scratchnn.models.blocks import LLAMA
from scratchnn.pipelines.chat import USUAL_MODEL
from scratchnn.published.files import PREFIX, in_the_cache

MODERN = LLAMA | {"heads": 4, "kv_heads": 2, "inner_size": 6, "context": 9, "dtype": "float64"}


def test_gradients(device):
    xs, rotary = normal(N, T, 8), nn.Rotary(2, T, dtype="float64")
    attention = nn.MultiHeadAttention.from_sizes(
        8, 4, kv_heads=2, causal=True, rotary=rotary, dtype="float64"
    )
    for layer in (
        nn.RMSNorm(normal(8)),
        nn.Rotary(4, T, dtype="float64"),
        nn.SwiGLU.from_sizes(8, 3, dtype="float64"),
        nn.LoRA(nn.TimeAffine(normal(8, H), normal(H)), normal(8, 2), normal(2, H)),
        attention,
    ):
        assert nn.gradient_check(layer, xs) < 1e-6
    assert nn.gradient_check(attention, xs, lengths=LENGTHS) < 1e-6
    assert attention.head_weights.shape == (N, 4, T, T)


@given(st.integers(0, 50), st.integers(0, 50), st.integers(0, 50))
def test_a_rotary_score_depends_only_on_the_distance(i, j, shift):
    rotary, q, k = nn.Rotary(6, 101, dtype="float64"), normal(1, 1, 6), normal(1, 1, 6)
    scores = [(rotary.forward(q, i + s) * rotary.forward(k, j + s)).sum() for s in (0, shift)]
    assert scores[0] == pytest.approx(scores[1])


def test_stepping_equals_the_whole_pass(device):
    model, (xs, _) = nn.TransformerLM(V, 8, **MODERN), batch()
    read, whole = model.new_reader(), model.predict(xs)
    first, state = read(None, nn.to_device(xs[:, :2]))
    rest, _ = read(state, nn.to_device(xs[:, 2:]))
    assert_all_close([first, rest], [whole[:, :2], whole[:, 2:]])


@pytest.mark.parametrize("kind", [nn.TransformerLM, nn.TransformerSeq2seq])
def test_a_model_with_these_options_learns_and_is_saved(device, kind, tmp_path):
    model, (xs, ts) = kind(V, 8, **MODERN), batch(padded=True)
    before = nn.eval_loss(model, xs, ts)
    nn.Trainer(model, nn.Adam(0.02)).fit(xs, ts, 15, verbose=False)
    nn.save(model, tmp_path / "m")
    assert nn.eval_loss(nn.load(tmp_path / "m"), xs, ts) == pytest.approx(
        nn.eval_loss(model, xs, ts)
    )
    assert nn.eval_loss(model, xs, ts) < before / 2


def reference_scores(w, ids):
    """The published design, written out for one block of 4 heads that share 2 heads of keys."""

    def norm(x, name):
        return x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5) * w[f"model.{name}.weight"]

    def linear(x, name):
        return x @ w[f"model.layers.0.{name}_proj.weight"].T

    def turned(x):  # as complex numbers
        z = (x[:, :2] + 1j * x[:, 2:]) * np.exp(1j * np.outer(range(len(x)), [1, 100**-0.5]))
        return np.hstack([z.real, z.imag])

    x = w["model.embed_tokens.weight"][ids]
    normal = norm(x, "layers.0.input_layernorm")
    q, k, v = (
        np.hsplit(linear(normal, f"self_attn.{c}"), n)
        for c, n in zip("qkv", (4, 2, 2), strict=True)
    )
    future = np.triu(np.full((len(ids),) * 2, -np.inf), 1)
    heads = [
        nn.softmax(turned(q[h]) @ turned(k[h // 2]).T / 2 + future) @ v[h // 2] for h in range(4)
    ]
    x = x + linear(np.hstack(heads), "self_attn.o")
    g, u = (
        linear(norm(x, "layers.0.post_attention_layernorm"), f"mlp.{c}") for c in ("gate", "up")
    )
    x = x + linear(g / (1 + np.exp(-g)) * u, "mlp.down")
    return norm(x, "norm") @ w["model.embed_tokens.weight"].T


@pytest.mark.parametrize("mode", ["replayed", "plain"])
def test_published_weights_go_to_the_right_layers_and_stay_in_16_bits(llama, mode):
    nn.set_device("cpu", mode=mode)
    model, ids = nn.load(llama.folder).model, np.arange(3, 200, 17)
    assert {W.dtype.name for W in model.params if W.ndim == 2} == {"bfloat16"}
    assert_close(model.predict(ids[None])[0], reference_scores(llama.weights, ids), 1e-4)


def test_a_gpu_gets_the_same_weights_in_float32(llama, gpu):
    model, ids = nn.load(llama.folder).model, np.arange(3, 200, 17)
    assert_close(model.predict(ids[None])[0], reference_scores(llama.weights, ids), 1e-4)


@pytest.mark.parametrize("with_trainer", [True, False])
def test_training_widens_the_weights_first(llama, with_trainer):
    model, (xs, ts) = nn.load(llama.folder).model, batch()
    before, optimizer = [W.astype("f") for W in model.params], nn.SGD(1e-4)
    if with_trainer:
        nn.Trainer(model, optimizer).fit(xs, ts, 1, verbose=False)
    else:
        model.forward(xs, ts)
        model.backward()
        optimizer.update(*nn.remove_duplicate(model.params, model.grads))
    assert len(distinct(model.params)) == len(before) - 1  # the embedding is still tied
    for W, old in zip(model.params, before, strict=True):
        assert W.dtype == "f" and 0 < abs(W - old).max() < 1e-3


def test_a_16_bit_model_is_saved_whole(llama, tmp_path):
    writer = nn.load(llama.folder)
    nn.save(writer, tmp_path / "whole")
    again = nn.load(tmp_path / "whole")
    assert_all_close(again.model.params, copies(W.astype("f") for W in writer.model.params), 0)
    assert again.tokenizer.chat_template == writer.tokenizer.chat_template


@pytest.mark.parametrize(
    "change",
    [
        {"rope_scaling": {"rope_type": "llama3"}},
        {"rope_parameters": {"rope_type": "yarn"}},
        {"attention_bias": True},
        {"hidden_act": "gelu"},
        {"head_dim": 64},
        {"quantization_config": {"bits": 4}},
    ],
)
def test_a_setting_that_is_not_implemented_is_named(llama, change):
    path = llama.folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    with pytest.raises(nn.InputError, match=f"its {next(iter(change))[:5]}.*not implemented"):
        nn.load(llama.folder)


def test_a_character_that_has_no_token_is_named(llama, capsys):
    writer = nn.load(llama.folder)
    assert writer.tokenizer.decode(writer.read("a\x04b")[0]) == "ab"
    assert "1 unknown" in capsys.readouterr().err


def test_the_real_model_answers():
    pytest.importorskip("huggingface_hub")
    if not in_the_cache(USUAL_MODEL.removeprefix(PREFIX), None):
        pytest.skip("the model has not been downloaded")
    chat = nn.Chat(nn.load(USUAL_MODEL), temperature=0, length=12)
    assert "Paris" in chat("What is the capital of France?")
