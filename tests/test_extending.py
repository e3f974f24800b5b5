"""A learner's own classes. Most are those of docs/extending.md, so the page is what is tested."""

import contextlib
import copy
import tempfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT, H, V, assert_all_close, assert_close, batch, blocks, build, copies
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn

PAGE = blocks(ROOT / "docs" / "extending.md", "python")
CELLS = ["TimeLeaky", "TimeMinGRU", "TimeLinearAttention"]


@pytest.fixture(scope="module")
def own():
    names = {"__name__": "example"}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        exec("".join(PAGE), names)
    return SimpleNamespace(**names)


def conv_lm(own, conv):
    np.random.seed(0)
    model = own.ConvLM(V, H, getattr(own, conv))
    model.conv.params[0][...] = nn.to_device(np.random.randn(2, H).astype("f"))
    return model


def stepwise(model, xs):
    step, state, scores = model.new_step(), None, []
    for ids in xs.T:
        score, state = step(state, ids)
        scores.append(nn.to_cpu(score))
    return np.stack(scores, axis=1)


@pytest.mark.parametrize("conv", ["CausalConv", "FastConv"])
def test_a_layer_that_looks_back_decodes_as_it_was_trained(own, conv, device):
    model, xs = conv_lm(own, conv), np.random.randint(V, size=(3, 9))
    by_step = stepwise(model, xs)
    assert_close(by_step, conv_lm(own, "CausalConv").predict(xs), 1e-5)


@pytest.mark.parametrize("conv", ["CausalConv", "FastConv"])
def test_a_beams_scores_are_the_true_log_probabilities(own, conv):
    model = conv_lm(own, conv)
    (found,) = nn.beam_search(model.new_step(), None, np.array([1]), 0, 6, 4, length_penalty=0)
    assert len(found) > 1
    for ids, score in found:
        text = [1, *ids, 0][:7]
        model.reset_state()
        chances = nn.softmax(model.predict(np.array([text[:-1]])))[0]
        assert score == pytest.approx(np.log(chances[range(len(chances)), text[1:]]).sum(), 1e-4)


def test_a_text_gets_the_same_score_with_and_without_step(own):
    text = "the cat sat on the mat.\n" * 40
    tokenizer = nn.learn_tokenizer(text, level="word")
    losses = []
    for conv in (own.CausalConv, own.FastConv):
        np.random.seed(0)
        writer = nn.Writer(own.ConvLM(len(tokenizer), H, conv), tokenizer)
        losses.append(writer.evaluate(text)["loss"])
    assert losses[0] == pytest.approx(losses[1], 1e-5)


def test_a_compiled_layers_step_lets_the_rest_be_replayed(own, monkeypatch):
    calls, step = [], nn.TimeRecurrent.step
    monkeypatch.setattr(nn.TimeRecurrent, "step", lambda *a, **k: calls.append(1) or step(*a, **k))
    stepwise(conv_lm(own, "FastConv"), np.ones((1, 30), int))
    assert len(calls) < 6


@pytest.mark.parametrize("conv", ["CausalConv", "FastConv"])
def test_sampling_between_forward_and_backward_changes_no_gradient(own, conv):
    gradients = []
    for samples in (False, True):
        model = conv_lm(own, conv)
        model.forward(*batch())
        if samples:
            stepwise(model, np.ones((2, 4), int))
        model.backward()
        gradients.append(copies(model.grads))
    assert_all_close(*gradients, 0)


@pytest.mark.parametrize("conv", ["CausalConv", "FastConv"])
def test_threads_share_a_learners_model(own, conv):
    model, texts = conv_lm(own, conv), np.random.randint(V, size=(8, 2, 25))
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda xs: stepwise(model, xs), texts))
    assert_all_close(together, [stepwise(model, xs) for xs in texts], 1e-6)


@pytest.mark.parametrize("name", CELLS)
@given(lengths=st.lists(st.integers(1, 6), min_size=1, max_size=4), reverse=st.booleans())
def test_padding_changes_no_output_or_state(own, name, lengths, reverse):
    layer = getattr(own, name).from_sizes(2, H, reverse=reverse)
    xs = np.random.randn(len(lengths), 6, 2).astype("f")
    hs, state = layer.step(xs, None, lengths=lengths)
    for n, length in enumerate(lengths):
        alone, last = layer.step(xs[n : n + 1, :length], None)
        assert_close(hs[n, :length], alone[0], 1e-4)
        assert_all_close([part[n] for part in state], [part[0] for part in last], 1e-4)


@pytest.mark.parametrize("name", CELLS)
@pytest.mark.parametrize("model", ["seq2seq", "peeky", "attention-both-ways", "residual", "rnnlm"])
def test_a_cell_works_in_the_librarys_models_and_is_saved(own, name, model, tmp_path):
    model, (xs, ts) = build(model, cell=getattr(own, name)), batch(padded=True)
    nn.gradient_check(model, xs, ts, tolerance=1e-4)  # stacked products of q, k, v curve sharply
    nn.save(model, tmp_path / "model")
    with pytest.raises(nn.InputError, match=rf"classes=\[{name}\]"):
        nn.load(tmp_path / "model")
    loaded = nn.load(tmp_path / "model", classes=[getattr(own, name)])
    assert nn.eval_loss(loaded, xs, ts) == nn.eval_loss(model, xs, ts)
    if isinstance(model, nn.Seq2seq):
        best = [found[0][0] for found in loaded.beam_search(xs, 1, 0, 4, width=1)]
        answers = model.generate_batch(xs, 1, 4).tolist()
        assert best == [[*row, 0][: [*row, 0].index(0)] for row in answers]


@pytest.mark.parametrize("name", ["TimeLeaky", "TimeMinGRU"])
def test_a_compiled_cell_gives_the_plain_cells_results(own, name, device, compiled):
    results, xs = [], np.random.randn(3, 5, 2).astype("f")
    for promise in (False, True):
        cell = type("Cell", (getattr(own, name).cell,), {"compiled": promise})
        np.random.seed(0)
        layer = type("Time", (nn.TimeRecurrent,), {"cell": cell}).from_sizes(2, H)
        hs = layer.forward(xs, lengths=[5, 2, 4])
        results.append([hs, layer.backward(hs), *layer.grads])
        loops = [x for x in compiled if x.name.startswith("step_") and x.run]
        assert len(loops) == 2 * promise
    assert_all_close(*results, 1e-5)


def test_a_plain_cell_sees_real_numbers_at_every_step(own):
    coins = []

    class Coin(own.LeakyCell):
        @staticmethod
        def forward(products, state):
            coins.append(np.random.rand() + 0 * float(state[0].sum()))
            return own.LeakyCell.forward(products, state)

    model = nn.Rnnlm(V, H, H, cell=type("Time", (nn.TimeRecurrent,), {"cell": Coin}))
    stepwise(model, np.ones((1, 10), int))
    assert len(set(coins)) == 10


def test_one_notice_names_what_cannot_be_compiled(own, compiled, capsys):
    class Wavy(own.LeakyCell):
        compiled = True

        @staticmethod
        def forward(products, state):
            (h,), g = own.LeakyCell.forward(products, state)
            return (np.sin(h),), g

    layer = type("Time", (nn.TimeRecurrent,), {"cell": Wavy}).from_sizes(2, H)
    for rows in (1, 2, 3):
        layer.forward(np.ones((rows, 4, 2)))
    (notice,) = capsys.readouterr().err.splitlines()
    assert "Wavy cannot be compiled" in notice and "sin" in notice


class Nested(nn.Model):
    """Its layers are in a list, a dict and a tuple, and one of them is held twice."""

    def __init__(self):
        self.embed = nn.TimeEmbedding.from_sizes(V, H, dtype="float64")
        self.blocks = [nn.TimeGRU.from_sizes(H, H, dtype="float64"), nn.TimeDropout(0.5)]
        self.head = {"output": (nn.TimeAffine.from_sizes(H, V, dtype="float64"),)}
        self.loss = nn.TimeSoftmaxWithLoss()
        self.first = self.blocks[0]

    def row(self):
        return [self.embed, *self.blocks, *self.head["output"]]

    def forward(self, xs, ts):
        for layer in self.row():
            xs = layer.forward(xs)
        return self.loss.forward(xs, ts)

    def backward(self, dout=1):
        dout = self.loss.backward(dout)
        for layer in reversed(self.row()):
            dout = layer.backward(dout)


def test_a_model_is_the_layers_in_its_attributes(tmp_path, capsys):
    model, data = Nested(), batch(rows=8)
    assert len(model.params) == len(model.grads) == 6
    model.summary()
    assert f"{model.count_params():,}" in capsys.readouterr().out

    before = nn.eval_loss(model, *data)
    assert nn.eval_loss(model, *data) == before  # dropout is off
    nn.Trainer(model, nn.Adam(0.05)).fit(*data, max_epoch=20, verbose=False)
    nn.save(model, tmp_path / "model")
    for twin in (nn.load(tmp_path / "model", classes=[Nested]), copy.deepcopy(model)):
        assert nn.eval_loss(twin, *data) == nn.eval_loss(model, *data) < before


def test_a_block_that_is_replaced_is_used():
    model, (xs, _) = build("transformer-lm"), batch()
    before = stepwise(model, xs)
    model.blocks[0] = nn.TimeAffine.from_sizes(H, H, dtype="float64")
    assert any(param is model.blocks[0].params[0] for param in model.params)
    assert_close(stepwise(model, xs), model.predict(xs))
    assert not np.allclose(before, model.predict(xs))


class OnlyForward(nn.Layer):
    def forward(self, x):
        return x


def cell_returning(result):
    cell = type("Cell", (nn.Cell,), {"forward": staticmethod(lambda gates, state: result(*state))})
    return type("Time", (nn.TimeRecurrent,), {"cell": cell}).from_sizes(2, H)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda own: nn.Rnnlm(V, H, H, cell=own.LeakyCell), "TimeRecurrent"),
        (lambda own: nn.Sequential(own.LeakyCell()), "only one time step"),
        (lambda own: nn.Sequential(OnlyForward()).backward(1), "OnlyForward has no backward"),
        (lambda own: nn.TimeRecurrent.from_sizes(2, H), "cell = MyCell"),
        (lambda own: nn.TimeLSTM(2, H, H), "from_sizes"),
        (lambda own: cell_returning(lambda h: h).forward(np.ones((3, 5, 2))), "two things"),
        (lambda own: cell_returning(lambda h: (h, 0)).forward(np.ones((3, 5, 2))), "as a tuple"),
        (lambda own: cell_returning(lambda h: ([h.T], 0)).forward(np.ones((3, 5, 2))), "shapes"),
        (
            lambda own: own.TimeLeaky.from_sizes(2, H).step(np.ones((3, 5, 2)), [np.ones((3, 9))]),
            r"the state .*\(3, 4\)",
        ),
    ],
)
def test_a_mistake_is_named(own, mistake, message):
    with pytest.raises(nn.InputError, match=message):
        mistake(own)


@pytest.mark.parametrize(
    ("train", "use"),
    [
        (["ch_arith/train_seq2seq.py", "--examples", 200], ["ch_arith/solve.py", "1+1"]),
        (["ch_charlm/train.py", "--data", "text.txt"], ["ch_charlm/generate.py", "--length", 9]),
        (["ch_translate/train.py", "--data", "pairs.tsv"], ["ch_translate/translate.py", "I see."]),
    ],
)
def test_the_scripts_take_a_cell_from_a_file(train, use, script, tmp_path):
    code = next(block for block in PAGE if "class MinGRUCell" in block)
    (tmp_path / "my cells.py").write_text(f"import numpy as np\nimport scratchnn as nn\n{code}")
    (tmp_path / "text.txt").write_text("the cat sat on the mat, and then it slept. " * 50)
    (tmp_path / "pairs.tsv").write_text("".join(f"I see {k}.\tJe vois {k}.\n" for k in range(40)))
    cell = ["--cell", "my cells.py:TimeMinGRU"]

    script(*train, *cell, "--epochs", 1, "--hidden-size", 8, "--out", "run")
    assert script(*use, *cell, "--model", "run").stdout.endswith("\n")
    assert "--cell FILE.py:TimeMinGRU" in script(*use, "--model", "run", fails=True).stderr


def test_a_step_that_looks_back_is_used_even_if_the_parent_is_pointwise():
    class RunningSum(nn.TimeAffine):
        def step(self, xs, total):
            ys = xs.cumsum(axis=1) + (0 if total is None else total[:, None])
            return ys, ys[:, -1]

    model, (xs, _) = build("rnnlm"), batch()
    model.layers.insert(-1, RunningSum.from_sizes(H, H))
    assert_close(stepwise(model, xs), model.predict(xs))


def test_a_backward_that_assigns_a_new_list_of_grads_is_trained():
    class Shift(nn.Layer):
        def forward(self, xs):
            return xs + self.params[0]

        def backward(self, dys):
            self.grads = [dys.sum(axis=(0, 1))]
            return dys

    model = build("rnnlm")
    model.layers.append(Shift(np.zeros(V)))
    nn.Trainer(model, nn.SGD(0.1)).fit(*batch(), max_epoch=1, verbose=False)
    assert model.layers[-1].params[0].all()


def test_a_dict_as_the_state_of_a_compiled_layer_is_named(own):
    class Counting(nn.Layer):
        compiled = True

        def step(self, xs, state):
            return xs, {"last": xs}

    model = build("rnnlm")
    model.layers.insert(1, Counting())
    with pytest.raises(nn.InputError, match="holds a dict"):
        stepwise(model, np.ones((1, 3), int))
