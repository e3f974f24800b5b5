import functools
import io
import json
import os
import runpy
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy
import stand_in
from helpers import forget_programs
from hypothesis import settings

import scratchnn
from scratchnn.backend import fusion
from scratchnn.backend.gpu import cublas
from scratchnn.text.byte_pairs import _BYTES

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

REAL = pytest.param("real", marks=pytest.mark.gpu)


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="fail, not skip, if no GPU works")


@pytest.fixture(autouse=True)
def fresh_start():
    np.random.seed(0)
    yield
    scratchnn.set_device("cpu")


@functools.cache
def has_gpu():
    return scratchnn.set_device("auto") == "gpu"


def choose(request, monkeypatch):
    if request.param == "stand-in":
        if not shutil.which("g++"):
            pytest.skip("the stand-in GPU compiles its kernels with g++")
        monkeypatch.setitem(sys.modules, "cupy", stand_in.cupy)
        monkeypatch.setattr(cublas, "load_library", stand_in.Cublas)
    elif request.param == "real" and not request.config.getoption("--gpu") and not has_gpu():
        pytest.skip("no GPU")
    scratchnn.set_device("cpu" if request.param == "cpu" else "gpu", mode="replayed")
    return request.param


@pytest.fixture(params=["cpu", "stand-in", REAL])
def device(request, monkeypatch):
    """Runs the test on each device."""
    return choose(request, monkeypatch)


@pytest.fixture(params=["stand-in", REAL])
def gpu(request, monkeypatch):
    return choose(request, monkeypatch)


@pytest.fixture(params=["stand-in"])
def fake_gpu(request, monkeypatch):
    """The stand-in's counters."""
    choose(request, monkeypatch)
    return stand_in.state


@pytest.fixture
def corpora():
    """The folder, named by SCRATCHNN_TEST_DATA, that holds data/ and reference/."""
    if "SCRATCHNN_TEST_DATA" not in os.environ:
        pytest.skip("SCRATCHNN_TEST_DATA is not set")
    return Path(os.environ["SCRATCHNN_TEST_DATA"])


@pytest.fixture
def script(monkeypatch, capsys, tmp_path):
    """Runs a script in this process, which is quicker than `helpers.run`, from an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SCRATCHNN_DATA", str(tmp_path / "cache"))

    def call(path, *arguments, stdin="", fails=False):
        monkeypatch.setattr(sys, "argv", [path, *map(str, arguments), "--device", "cpu"])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        capsys.readouterr()
        code = None
        try:
            runpy.run_path(str(Path(__file__).parents[1] / path), run_name="__main__")
        except SystemExit as error:
            code = error.code
        out, err = capsys.readouterr()
        assert bool(code) == fails, (code, err)
        return SimpleNamespace(stdout=out, stderr=err + str(code or ""))

    return call


@pytest.fixture
def compiled(monkeypatch):
    """Forgets all programs, and lists each attempt to compile one from then on."""
    attempts, compile_one = [], fusion._compile

    def spy(record, function, args, arrays, name):
        run = compile_one(record, function, args, arrays, name)
        label = getattr(function, "__name__", "stack")
        attempts.append(SimpleNamespace(name=label, dtypes={x.dtype.kind for x in arrays}, run=run))
        return run

    monkeypatch.setattr(fusion, "_compile", spy)
    monkeypatch.setattr(fusion, "_reported", set())
    forget_programs()
    yield attempts
    forget_programs()


CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{{ '\\n' }}"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant{{ '\\n' }}{% endif %}"
)


@pytest.fixture
def llama(tmp_path):
    """A tiny chat model with random weights, in the files of a published one."""
    ml_dtypes, *_ = map(pytest.importorskip, ("ml_dtypes", "jinja2", "tokenizers"))
    marks = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    merges = [("Ġ", c) for c in "abcdefghijklmnopqrstuvwxyz"]
    tokens = [*marks, *(c for c, byte in _BYTES.items() if byte != 4), *map("".join, merges)]
    by_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    added = [{"id": k, "content": x, "special": True, **flags} for k, x in enumerate(marks)]
    rules = {"version": "1.0", "added_tokens": added, "pre_tokenizer": by_bytes}
    rules["model"] = {
        "type": "BPE",
        "vocab": {x: k for k, x in enumerate(tokens)},
        "merges": merges,
    }

    shapes = {"embed_tokens": (len(tokens), 16), "norm": (16,)}
    in_block = {"input_layernorm": (16,), "post_attention_layernorm": (16,)}
    in_block |= {f"self_attn.{c}_proj": (16 if c in "qo" else 8, 16) for c in "qkvo"}
    in_block |= {"mlp.gate_proj": (24, 16), "mlp.up_proj": (24, 16), "mlp.down_proj": (16, 24)}
    shapes |= {f"layers.0.{name}": shape for name, shape in in_block.items()}
    weights = {}
    for name, shape in shapes.items():
        W = np.random.randn(*shape) / 4 + (len(shape) == 1)  # a norm's gamma is near 1
        weights[f"model.{name}.weight"] = W.astype(ml_dtypes.bfloat16)
    config = {"model_type": "llama", "vocab_size": len(tokens), "tie_word_embeddings": True}
    config |= {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 1}
    config |= {"num_attention_heads": 4, "num_key_value_heads": 2, "rms_norm_eps": 1e-5}
    config |= {"max_position_embeddings": 160, "rope_theta": 100}

    (folder := tmp_path / "llama").mkdir()
    chat = {"chat_template": CHAT_TEMPLATE, "eos_token": "<|im_end|>"}
    for name, content in {"config": config, "tokenizer": rules, "tokenizer_config": chat}.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    safetensors.numpy.save_file(weights, folder / "model.safetensors")
    return SimpleNamespace(folder=folder, weights={k: W.astype(float) for k, W in weights.items()})
