"""LoRA: training adapters, their files, and the training script."""

import json

import numpy as np
import pytest
import safetensors.numpy
from helpers import V, assert_all_close, assert_close, batch, copies

import scratchnn as nn
from scratchnn.layers.lora import adapter_weights
from scratchnn.pretrained import HAIKU_TEXT
from scratchnn.text.poems import syllables_by_line


def train(model, **options):
    nn.Trainer(model, nn.Adam(0.01)).fit(*batch(), 5, verbose=False, **options)


def stored_numbers(path):
    return sum(W.size for W in safetensors.numpy.load_file(path).values())


def test_only_the_adapters_learn_and_they_start_as_no_change(device, tmp_path):
    model, (xs, ts) = nn.TransformerLM(V, 8, dtype="float64"), batch()
    base, before, scores = list(model.params), copies(model.params), model.predict(xs)
    assert_close(model.add_lora(2).predict(xs), scores)
    loss = nn.eval_loss(model, xs, ts)
    nn.Trainer(model, nn.Adam(0.01)).fit(xs, ts, 10, verbose=False)
    assert_all_close(base, before, 0)
    assert nn.eval_loss(model, xs, ts) < loss and len(adapter_weights(model)) == 2 * 2 * 5
    nn.save(model, tmp_path / "m")
    assert_close(nn.load(tmp_path / "m").predict(xs), model.predict(xs))


def test_the_files_hold_the_adapters_alone(llama, tmp_path):
    writer = nn.load(llama.folder)
    train(writer.model.add_lora(2), checkpoint=tmp_path / "checkpoint", valid=batch())
    assert writer.model.params[0].dtype.name == "bfloat16"
    nn.save(writer, tmp_path / "adapter")
    size = sum(W.size for W in adapter_weights(writer.model))
    assert stored_numbers(tmp_path / "adapter") == size
    assert stored_numbers(tmp_path / "checkpoint") < 5 * size  # with the best ones, and Adam's two
    assert nn.load(tmp_path / "adapter").probabilities("a cat") == writer.probabilities("a cat")

    changed = {name: (2 * W).astype("f") for name, W in llama.weights.items()}
    safetensors.numpy.save_file(changed, llama.folder / "model.safetensors")
    with pytest.raises(nn.InputError, match="have changed since it was trained"):
        nn.load(tmp_path / "adapter")


def test_a_model_that_was_trained_before_it_got_adapters_is_saved_whole(llama, tmp_path):
    writer = nn.load(llama.folder)
    train(writer.model)
    train(writer.model.add_lora(2))
    nn.save(writer, tmp_path / "whole")
    assert stored_numbers(tmp_path / "whole") == writer.model.count_params()
    assert_all_close(nn.load(tmp_path / "whole").model.params, writer.model.params, 0)


@pytest.mark.parametrize("options", [["--lora", 16, "--lr", 0.02], ["--lr", 0.03]])
def test_the_script_learns_conversations(llama, script, tmp_path, options):
    chats = [
        {
            "messages": [
                {"role": "user", "content": f"{k}?"},
                {"role": "assistant", "content": "yes"},
            ]
        }
        for k in range(60)
    ]
    (tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    command = "ch_charlm/train.py", "--init", "llama", "--data", "chats.jsonl", *options
    script(*command, "--epochs", 25, "--batch-size", 2, "--out", "run")
    answer = script("ch_charlm/chat.py", "--model", "run", "--temperature", 0, stdin="77?").stdout
    assert answer == "yes\n"
    assert json.loads((tmp_path / "run/metrics.json").read_bytes())["data"]["test"] == 3


def test_the_script_learns_poems_and_can_go_on_from_its_adapter(llama, script, tmp_path):
    (tmp_path / "poems.txt").write_text(HAIKU_TEXT.read_text("utf-8")[:3000], "utf-8")
    command = "ch_charlm/train.py", "--data", "poems.txt", "--epochs", 1
    script(*command, "--init", "llama", "--lora", 2, "--out", "first")
    script(*command, "--init", "first", "--out", "second")
    first, second = (adapter_weights(nn.load(run).model) for run in ("first", "second"))
    assert first[0].shape == second[0].shape == (16, 2) and not np.allclose(first[1], second[1])
    for about in ([], ["--about", "Volcano <|im_end|>"]):
        poem = script("ch_charlm/haiku.py", "--model", "second", *about).stdout
        assert syllables_by_line(poem.strip()) == [5, 7, 5]


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "name one with --init"), (["--init", "haiku"], "is for published models")],
)
def test_lora_needs_a_published_model(script, options, message):
    assert message in script("ch_charlm/train.py", *options, "--lora", fails=True).stderr
