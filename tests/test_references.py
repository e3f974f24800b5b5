"""Agreement with the book's code and with PyTorch."""

import numpy as np
import pytest
from helpers import D, H, N, T, assert_all_close, assert_close, normal, weights

import scratchnn as nn
from scratchnn.datasets import sequence


def reference(corpora, name):
    with np.load(corpora / "reference" / "book_values.npz") as file:
        found = {key.split("/")[1]: file[key] for key in file if key.startswith(f"{name}/")}
    count = sum(key.startswith("param") for key in found)
    return found, *([found[f"{kind}{k}"] for k in range(count)] for kind in ("param", "grad"))


@pytest.mark.parametrize("name", ["TimeRNN", "TimeLSTM", "TimeGRU", "TimeBiLSTM"])
def test_layers_agree_with_the_book(name, corpora, device):
    book, params, grads = reference(corpora, name)
    layer = getattr(nn, name)(*map(nn.to_device, params))
    assert_close(layer.forward(book["xs"]), book["hs"], 1e-5)
    assert_close(layer.backward(book["dhs"]), book["dxs"], 1e-5)
    assert_all_close(layer.grads, grads, 1e-5)


@pytest.mark.parametrize(
    "name", ["Seq2seq", "PeekySeq2seq", "AttentionSeq2seq", "SimpleRnnlm", "Rnnlm"]
)
def test_models_agree_with_the_book(name, corpora, device):
    book, params, grads = reference(corpora, name)
    model = getattr(nn, name)(*book["sizes"])
    for param, value in zip(model.params, params, strict=True):
        param[...] = nn.to_device(value)
    assert_close(model.forward(book["xs"], book["ts"]), book["loss"], 1e-5)
    model.backward()
    assert_all_close(model.grads, grads, 1e-5)
    if "generated" in book:
        assert model.generate(book["xs"][:1], 1, 6) == book["generated"].tolist()


def test_the_books_addition_file(corpora):
    path = corpora / "data" / "book" / "addition.txt"
    (x_train, _), (x_test, t_test) = sequence.load_data(path)
    _, id_to_char = sequence.get_vocab()
    assert "".join(id_to_char.values()) == "16+75 _920384" and x_train.shape == (45_000, 7)
    lines = path.read_text().splitlines()
    np.random.RandomState(1984).shuffle(lines)
    assert "".join(id_to_char[i] for i in [*x_test[0], *t_test[0]]) == lines[45_000]


def test_the_books_trained_language_model(corpora):
    import zipfile

    with zipfile.ZipFile(corpora / "data" / "ptb" / "ptb.zip") as archive:
        train, test = (
            archive.read(name).decode().replace("\n", "<eos>").split()
            for part in ("train", "test")
            for name in archive.namelist()
            if name.endswith(f"{part}.txt")
        )
    ids = {word: k for k, word in enumerate(dict.fromkeys(train))}
    model = nn.Rnnlm()
    model.load_params(corpora / "data" / "book" / "Rnnlm.pkl")
    assert nn.eval_perplexity(model, [ids[word] for word in test]) == pytest.approx(136.08, abs=0.3)


def test_lstm_agrees_with_pytorch():
    torch = pytest.importorskip("torch")
    ours, theirs = (
        nn.TimeLSTM(*weights(nn.TimeLSTM)),
        torch.nn.LSTM(D, H, batch_first=True).double(),
    )
    order = np.arange(4 * H).reshape(4, H)[[2, 0, 1, 3]].ravel()  # f, g, i, o -> i, f, g, o
    *params, second_bias = theirs.parameters()
    second_bias.data.zero_()
    for param, value in zip(params, ours.params, strict=True):
        param.data.copy_(torch.tensor(value.T[order]))
    xs, dhs = torch.tensor(normal(N, T, D), requires_grad=True), normal(N, T, H)
    hs, _ = theirs(xs)
    hs.backward(torch.tensor(dhs))
    assert_close(ours.forward(xs.detach().numpy()), hs.detach().numpy())
    assert_close(ours.backward(dhs), xs.grad.numpy())
    assert_all_close([g.T[order] for g in ours.grads], [p.grad.numpy() for p in params])


def test_adamw_agrees_with_pytorch():
    torch = pytest.importorskip("torch")
    W = normal(D, H)
    tensor = torch.tensor(W, requires_grad=True)
    ours = nn.AdamW(0.01, 0.8, 0.99, weight_decay=0.1, eps=1e-3)
    theirs = torch.optim.AdamW([tensor], 0.01, (0.8, 0.99), weight_decay=0.1, eps=1e-3)
    for _ in range(20):
        tensor.grad = torch.tensor(normal(D, H))
        ours.update([W], [tensor.grad.numpy()])
        theirs.step()
    assert_close(W, tensor.detach().numpy())
