"""Compiled code against NumPy: every width of vector, odd shapes and strides, and threads."""

import gc
import os
import signal
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
from helpers import (
    MODELS,
    ROOT,
    TIME_LAYERS,
    assert_all_close,
    assert_close,
    batch,
    build,
    copies,
    forget_programs,
)
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.backend import sum_by_id

pytest.importorskip("llvmlite")
from scratchnn.backend.cpu import assembler, machine, program, threads

sizes = st.sampled_from([1, 2, 3, 5, 6, 7, 8, 13, 16, 17, 31, 48, 65])
layouts = st.sampled_from(["whole", "transposed", "inside", "backwards", "spaced"])
with_fixture = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(params=[4, 8, 16])
def lanes(request, monkeypatch, compiled):
    """LLVM splits a vector that is too wide for this machine. Even tiny work is cut in parts."""
    pretended = machine.this_machine()._replace(
        lanes=request.param, registers=16 + 16 * (request.param != 8)
    )
    monkeypatch.setattr(program, "this_machine", lambda: pretended)
    monkeypatch.setattr(program, "usable_cores", lambda: 3)
    monkeypatch.setattr(program, "KERNEL_PART", 16)
    monkeypatch.setattr(program, "PRODUCT_PART", 64)


def normal(*shape):
    return np.random.randn(*shape).astype("f")


def laid_out(layout, *shape):
    """A view with NaN all round it, which shows a read or a write out of bounds."""
    *stack, r, c = shape
    memory = np.full((*stack, 2 * max(r, c) + 2, 2 * max(r, c) + 2), np.nan, "f")
    view = {
        "whole": np.empty(shape, "f"),
        "transposed": memory[..., 1 : c + 1, 1 : r + 1].swapaxes(-1, -2),
        "inside": memory[..., 1 : r + 1, 1 : c + 1],
        "backwards": memory[..., r:0:-1, 1 : c + 1],
        "spaced": memory[..., : 2 * r : 2, : 2 * c : 2],
    }[layout]
    view[...] = normal(*shape)
    return view


def is_untouched_around(view):
    return view.base is None or np.isnan(view.base).sum() == view.base.size - view.size


def both_ways(work):
    results = []
    for mode in ("replayed", "plain"):
        nn.set_device("cpu", mode=mode)
        np.random.seed(0)
        results.append(copies(work()))
    nn.set_device("cpu")
    return results


def scans(compiled):
    return [x.run for x in compiled if x.name in ("step_forward", "step_backward")]


@with_fixture
@given(sizes, sizes, sizes, layouts, layouts, layouts, st.sampled_from([(), (), (3,), (2, 3)]))
def test_products(lanes, m, k, n, first, second, third, stack):
    a, b, out = (
        laid_out(first, *stack, m, k),
        laid_out(second, *stack, k, n),
        laid_out(third, *stack, m, n),
    )
    assert_close(nn.matmul(a, b, out=out), a.astype(float) @ b, 1e-4)
    assert is_untouched_around(out)


@pytest.mark.parametrize("shape", [(530, 300, 270), (3, 600, 300), (1, 513, 70)])
@pytest.mark.parametrize("layout", ["inside", "transposed"])
def test_products_of_several_blocks(lanes, compiled, shape, layout):
    a, b = laid_out(layout, *shape[:2]), laid_out(layout, *shape[1:])
    assert_close(nn.matmul(a, b), a.astype(float) @ b, 2e-4)
    assert compiled and all(attempt.run for attempt in compiled)


@with_fixture
@given(sizes, sizes, sizes, st.booleans(), st.sampled_from(["float16", "bfloat16"]))
def test_16_bit_weights_are_widened_exactly(lanes, compiled, m, k, n, transposed, dtype):
    pytest.importorskip("ml_dtypes")  # it gives NumPy the type bfloat16
    a, b = normal(m, k), normal(n, k).astype(dtype).T if transposed else normal(k, n).astype(dtype)
    assert_close(nn.matmul(a, b), a.astype(float) @ b.astype(float), 1e-4)
    assert np.array_equal(nn.matmul(np.eye(k, dtype="f"), b), b.astype("f"))
    assert compiled and all(attempt.run for attempt in compiled)


def test_other_work_on_16_bit_arrays_is_left_to_numpy(lanes):
    x, half = normal(8, 8), normal(8, 8).astype("e")
    for function in (lambda x, h: x + h * h, lambda x, h: h @ h + x, lambda x, h: x @ x + h):
        assert np.array_equal(nn.fused(function)(x, half), function(x, half))


def masked(x, mask, scale):
    return nn.softmax(np.where(mask, x * np.exp(scale), -1e30)) * mask


@with_fixture
@given(st.tuples(*[st.sampled_from([2, 3, 5])] * 3, sizes), *[st.tuples(*[st.booleans()] * 4)] * 2)
def test_masks_and_broadcasting_along_any_axes(lanes, shape, first, second):
    mask, scale = (normal(*np.where(kept, shape, 1)) for kept in (first, second))
    arrays = normal(*shape), mask > 0, scale
    assert_close(nn.fused(masked)(*arrays), masked(*arrays), 1e-5)


@pytest.mark.parametrize("mask_shape", [(5, 7), (2, 1, 1, 7), (3, 1, 7)])
def test_attentions_masks_are_compiled(compiled, mask_shape):
    nn.fused(masked)(normal(2, 3, 5, 7), normal(*mask_shape) > 0, normal(5, 1))
    assert compiled[0].run


def test_on_a_mac_numpy_does_the_large_products_outside_time_loops(compiled, monkeypatch):
    monkeypatch.setattr(program, "HAS_ACCELERATE", True)
    layer, xs = nn.TimeLSTM.from_sizes(64, 128), normal(32, 5, 64)
    fast, plain = both_ways(lambda: [layer.backward(layer.forward(xs)), *layer.grads])
    assert_all_close(fast, plain, 1e-4)
    assert all(scans(compiled)) and [x.run for x in compiled if x.name == "affine"] == [None]


@given(sizes, sizes, sizes, layouts)
def test_an_embeddings_gradient_is_a_sum_by_id(V, n, width, layout):
    ids, rows, out = np.random.randint(V, size=n), laid_out(layout, n, width), normal(V, width)
    sum_by_id(ids, rows, out)
    assert_close(out, np.eye(V)[ids].T @ rows, 1e-5)
    with pytest.raises(IndexError):
        sum_by_id(ids + V, rows, out)


def mixed(a, b, row, column):
    top = np.maximum(a, b).max(axis=-1, keepdims=True)
    a += np.tanh(b) * row - top * column
    return nn.concatenate(a, top, b * (b > 0)), (b * b).sum(axis=0), b.mean(axis=1, keepdims=True)


@with_fixture
@given(sizes, sizes, layouts, layouts)
def test_kernels(lanes, n, h, first, second):
    arrays = [laid_out(first, n, h), laid_out(second, n, h), normal(h), normal(n, 1)]
    plain = copies(arrays)
    assert_all_close([*nn.fused(mixed)(*arrays), *arrays], [*mixed(*plain), *plain], 1e-4)
    assert is_untouched_around(arrays[0])


@pytest.mark.parametrize("function", [np.tanh, np.exp, np.log, np.sqrt, nn.sigmoid, nn.softmax])
def test_functions_at_every_size_of_number(lanes, compiled, function):
    special = [np.nan, np.inf, 0, 1e-40, 1e-30, 88.7, 88.8, 1e10, 3e38]
    x = np.array([*np.linspace(0, 90, 991), *special], "f")
    x = np.concatenate([x, -x]).reshape(-1, 5)
    with np.errstate(all="ignore"):
        fast, plain = both_ways(lambda: [nn.fused(lambda x: function(x))(x)])
    np.testing.assert_allclose(fast, plain, 1e-6, 2e-7 if function is nn.sigmoid else 1e-36)
    assert compiled[0].run


@with_fixture
@given(
    st.sampled_from(TIME_LAYERS),
    sizes,
    sizes,
    st.integers(1, 5),
    st.booleans(),
    st.sampled_from([1, 1e20]),
)
def test_time_layers(lanes, compiled, kind, N, H, T, with_options, scale):
    def work():
        width, dropout = sum(kind.cell.products) * H, 0.3 * with_options
        layer = kind(
            normal(3, width),
            normal(H, width) / H,
            normal(width),
            recurrent_dropout=dropout,
            reverse=with_options,
        )
        lengths = np.random.randint(T + 1, size=N) if with_options else None
        hs = layer.forward(scale * normal(N, T, 3), lengths=lengths)
        dxs = layer.backward(laid_out("inside", N, T, H))
        return [hs, *layer.state, *([dxs, *layer.dstate, *layer.grads] if scale == 1 else [])]

    assert_all_close(*both_ways(work), 2e-4)
    assert scans(compiled) and all(scans(compiled))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("optimizer", [nn.Momentum, lambda lr: nn.AdamW(lr, eps=1e-3)])
def test_models_train_alike(name, optimizer):
    def work():
        model = build(name, dtype="float32", dropout_ratio=0.2)
        nn.Trainer(model, optimizer(0.01)).fit(*batch(9, padded=True), 3, 3, 0.5, verbose=False)
        return model.params

    assert_all_close(*both_ways(work), 1e-4)


def test_soap_and_every_float_function_of_a_step_are_compiled(compiled):
    model = build("residual", dtype="float32", dropout_ratio=0.2)
    nn.Trainer(model, nn.SOAP()).fit(*batch(padded=True), 6, max_grad=0.1)
    on_floats = [attempt for attempt in compiled if attempt.dtypes == {"f"}]
    expected = {"step_forward", "step_backward", "affine_backward", "layer_norm", "_rotated_rule"}
    assert {attempt.name for attempt in on_floats} >= expected
    assert all(attempt.run for attempt in on_floats)


def test_a_nan_spoils_its_own_row_only():
    layer, xs = nn.TimeLSTM(normal(3, 20), normal(5, 20), normal(20)), normal(4, 6, 3)
    xs[1, 2, 0] = np.nan
    assert np.isnan(layer.forward(xs)).any(axis=2).sum(axis=1).tolist() == [0, 4, 0, 0]


def test_mistakes_reach_no_machine_code():
    frozen = normal(2, 2)
    frozen.flags.writeable = False
    for mistake in (
        lambda: nn.matmul(normal(2, 3), normal(2, 3)),
        lambda: nn.matmul(normal(4, 2, 3), normal(5, 3, 2)),
        lambda: nn.matmul(normal(2, 3), normal(3, 2), out=normal(3, 3)),
        lambda: nn.fused(np.add)(normal(2, 3), normal(2, 4)),
        lambda: nn.SGD().update([frozen], [normal(2, 2)]),
    ):
        with pytest.raises(ValueError):
            mistake()


class Leaky(nn.Cell):
    leak = 0.5

    @staticmethod
    def forward(products, state):
        return (Leaky.leak * state[0] + np.tanh(products[0].forward(state[0])),), ()


def layer_of(cell):
    np.random.seed(0)
    return type("TimeOwn", (nn.TimeRecurrent,), {"cell": cell})(
        normal(2, 4), normal(4, 4), normal(4)
    )


def test_a_cell_is_compiled_only_if_it_says_so(compiled, monkeypatch):
    class Promised(Leaky):
        compiled = True

    class Changed(Promised):
        forward = staticmethod(lambda products, state: Leaky.forward(products, state))

    for leak in (0.5, 0.25):
        monkeypatch.setattr(Leaky, "leak", leak)
        for cell in (Leaky, Changed):
            work = lambda cell=cell: [layer_of(cell).forward(normal(3, 5, 2))]  # noqa: E731
            assert_all_close(*both_ways(work), 1e-5)
    assert not scans(compiled)
    assert_all_close(*both_ways(lambda: [layer_of(Promised).forward(normal(3, 5, 2))]), 1e-5)
    assert len(scans(compiled)) == 1 and all(scans(compiled))


@pytest.mark.parametrize(
    ("operation", "named"),
    [
        (np.sin, "np.sin"),
        (lambda a: np.clip(a, 0, 1), "np.clip"),
        (lambda a: a.cumsum(axis=1), ".cumsum"),
        (lambda a: a[::-1], "indexes"),
        (lambda a: a**1.5, "power"),
    ],
)
def test_one_notice_names_what_prevents_compiling(operation, named, compiled, capsys):
    class Odd(nn.Cell):
        compiled = True
        forward = staticmethod(
            lambda gates, state: ((operation(abs(gates[0].forward(*state))),), ())
        )

    for rows in (3, 4):
        assert_all_close(*both_ways(lambda n=rows: [layer_of(Odd).forward(normal(n, 5, 2))]), 1e-4)
    (notice,) = capsys.readouterr().err.splitlines()
    assert notice.startswith("Odd cannot be compiled") and named in notice


def test_a_cell_that_is_edited_in_a_notebook_is_compiled_again(monkeypatch):
    layer, xs = nn.TimeRNN(normal(2, 4), normal(4, 4), normal(4)), normal(3, 5, 2)
    assert layer.forward(xs).any()
    edited = lambda products, state: ((0 * products[0].forward(state[0]),), None)  # noqa: E731
    monkeypatch.setattr(layer.cell.forward, "__code__", edited.__code__)
    assert not layer.forward(xs).any()


@pytest.mark.parametrize("decorate", [lambda step: step, nn.fused], ids=["plain", "fused"])
def test_scan_keeps_no_closure_alive(decorate):
    def run():
        W = normal(4, 4)
        nn.scan(decorate(lambda h, x: (np.tanh(x + h @ W), h)), normal(2, 4), normal(2, 3, 4))
        return weakref.ref(W)

    weight = run()
    gc.collect()
    assert weight() is None


def test_a_fused_function_takes_keywords_and_uses_where(lanes, compiled):
    leaky = nn.fused(lambda x, *, slope: np.where(x > 0, x, slope * x))
    x = normal(3, 21)
    for slope in (0.1, 0.2):
        assert_close(leaky(x, slope=slope), np.maximum(x, slope * x), 1e-6)
    assert len(compiled) == 2 and all(attempt.run for attempt in compiled)


def test_print_and_a_debugger_see_numbers_at_each_step(capsys):
    class Talking(Leaky):
        @staticmethod
        def forward(products, state):
            print("h is", float(state[0][0, 0]))
            return Leaky.forward(products, state)

    hs, seen = layer_of(Talking).forward(normal(3, 5, 2)), []
    assert capsys.readouterr().out.split()[2::3] == [str(float(h)) for h in [0, *hs[0, :-1, 0]]]

    def debugger(frame, *_):
        if frame.f_code is nn.TimeRNN.cell.forward.__code__:
            seen.append(type(frame.f_locals["state"][0]))

    before = sys.gettrace()
    sys.settrace(debugger)
    layer_of(nn.TimeRNN.cell).forward(normal(3, 5, 2))
    sys.settrace(before)
    assert seen == [np.ndarray] * 5


def trained():
    np.random.seed(0)
    model, text = nn.Rnnlm(50, 24, 96), np.arange(4000) ** 2 % 50
    nn.RnnlmTrainer(model, nn.Adam()).fit(text[:-1], text[1:], 1, 32, 40, verbose=False)
    return model.params


def test_the_number_of_threads_changes_no_bit(monkeypatch, compiled):
    results = []
    for count in (1, 2, 5):
        monkeypatch.setattr(program, "usable_cores", lambda count=count: count)
        forget_programs()
        results.append(trained())
    np.testing.assert_equal(results[1:], results[:-1])


def test_one_thread_on_request_and_numpy_is_left_alone():
    code = """
import threading, numpy as np, threadpoolctl
before = threadpoolctl.threadpool_info(), np.geterr()
import scratchnn as nn
nn.matmul(*np.ones((2, 300, 300), "f"))
assert (threadpoolctl.threadpool_info(), np.geterr()) == before and threading.active_count() == 1
"""
    subprocess.run(
        [sys.executable, "-c", code],
        cwd=ROOT,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        check=True,
    )


def test_numpy_alone_runs_everything():
    code = """
import sys
sys.modules["llvmlite"] = None
import scratchnn as nn
from scratchnn.pretrained import ADDITION
assert nn.load(ADDITION).solve("57+5") == "62"
"""
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_goes_on():
    expected = trained()
    if not (child := os.fork()):
        os._exit(int(not all(map(np.array_equal, trained(), expected, strict=True))))
    assert os.waitpid(child, 0)[1] == 0


def test_ctrl_c_comes_through_and_leaves_the_threads_in_order():
    a = normal(300, 300)
    expected = nn.matmul(a, a)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.02, signal.raise_signal, [signal.SIGINT]).start()
        for _ in range(10**5):
            nn.matmul(a, a)
    assert np.array_equal(nn.matmul(a, a), expected)


def test_everything_compiles_for_arm(monkeypatch, compiled):
    machine.llvm.initialize_all_targets()
    machine.llvm.initialize_all_asmprinters()
    arm, codes = machine.Machine("aarch64-unknown-linux-gnu", "generic", "+neon", 4, 32), []
    monkeypatch.setattr(
        assembler, "load", lambda *args: codes.append(machine.object_code(*args)) or 1
    )
    monkeypatch.setattr(program, "this_machine", lambda: arm)
    monkeypatch.setattr(program.pool, "run", lambda *args: None)
    with np.errstate(all="ignore"):  # nothing is run, so the arrays hold anything
        model = build("residual", dtype="float32")
        model.forward(*batch())
        model.backward()
    for routine in (threads._run, threads._help, threads._do_part):
        routine(arm)
    assert len(codes) > 15 and all(code[:4] == b"\x7fELF" and code[18] == 183 for code in codes)


def test_a_product_does_not_overwrite_its_input(lanes):
    def advance(h, W):
        h[...] = h @ W
        return np.tanh(h)

    h, W = normal(9, 130), normal(130, 130) / 9
    expected = np.tanh(h @ W)
    assert_close(nn.fused(advance)(h, W), expected, 1e-5)


def test_a_change_in_what_is_returned_is_noticed():
    either, x = nn.fused(lambda x, choice: (x + x, x * x)[choice]), normal(2, 3)
    for choice, expected in enumerate([x + x, x * x]):
        assert_close(either(x, choice), expected, 1e-6)


def test_an_output_is_not_the_cache():
    layer, dhs = nn.TimeRNN(normal(2, 4), normal(4, 4), normal(4)), normal(3, 5, 4)
    hs = layer.forward(normal(3, 5, 2))
    expected = layer.backward(dhs)
    hs += 1
    assert_close(layer.backward(dhs), expected)


def test_concatenate_does_not_round_floats_to_integers():
    assert nn.concatenate(np.array([[1]]), np.array([[0.5]])).tolist() == [[1, 0.5]]
