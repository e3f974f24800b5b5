"""Fusion and matrix products, on the stand-in and on a real GPU."""

import ctypes
import itertools
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import stand_in
from helpers import (
    LENGTHS,
    TIME_LAYERS,
    D,
    H,
    N,
    T,
    assert_all_close,
    assert_close,
    batch,
    build,
    copies,
    normal,
    weights,
)
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.backend.gpu import cublas


@given(
    st.integers(1, 5),
    st.integers(1, 5),
    st.sampled_from("CF"),
    st.sampled_from([1, 2, -1]),
    st.integers(0, 2),
)
def test_a_layout_addresses_the_same_elements(rows, columns, order, step, margin):
    memory = np.arange(400.0)
    matrix = memory.reshape((20, 20), order=order)[margin:, margin:][::step][:rows, :columns]
    found = cublas.layout(matrix.shape, matrix.strides, 8)
    assert found or step != 1
    if found:
        stored = matrix.T if found.transposed else matrix
        i, j = np.indices(stored.shape)
        assert found.leading >= len(stored)
        assert_close(matrix[0, 0] + i + j * found.leading, stored)


@pytest.mark.parametrize(("m", "k", "n"), [(3, 4, 5), (1, 4, 5), (3, 1, 5), (3, 4, 1), (1, 4, 1)])
@pytest.mark.parametrize("stack", [(), (2,)])
def test_products_of_every_layout(m, k, n, stack, gpu):
    layouts = [
        lambda r, c: normal(*stack, r, c),
        lambda r, c: normal(*stack, c, r).swapaxes(-1, -2),
        lambda r, c: normal(*stack, r + 2, c + 3)[..., 1 : r + 1, 2 : c + 2],
        lambda r, c: normal(*stack, 2 * r, 2 * c)[..., ::2, ::2],
    ]
    for first, second, third in itertools.product(layouts, repeat=3):
        a, b, out = first(m, k), second(k, n), third(m, n)
        nn.matmul(a, b, out=out)
        assert_close(out, nn.to_cpu(a) @ nn.to_cpu(b))


def every_operation(a, b, row):
    a += np.maximum(a, b) / np.minimum(b, -row) - abs(b) ** 1.5 * (a > 0) * (b < row)
    return np.exp(-np.square(a)) + np.log(np.sqrt(b * b + 1)), np.tanh(b[:, 1:3] * row[:, 1:3]), b


def old_value_after_a_product(a, b, row):
    old = a * 2
    a[...] = b
    return (old + nn.matmul(a, b),)


def write_through_a_view(a, b, row):
    total = a + b
    left = total[:, :2]
    left *= 2
    return (total,)


def adding_truths(a, b, row):
    return (((a > 0) + (b > 0)) * a,)


def unknown_operations(a, b, row):
    return (a - b.sum(axis=0), a if float(row.sum()) > 0 else b)


@pytest.mark.parametrize(
    "function",
    [
        every_operation,
        old_value_after_a_product,
        write_through_a_view,
        unknown_operations,
        adding_truths,
    ],
)
def test_a_fused_function_equals_the_plain_one(function, gpu):
    fused = nn.fused(function)
    for _ in range(2):
        arrays = [normal(4, 4), normal(4, 4).T, normal(1, 4)]
        on_host = copies(arrays)
        results = fused(*arrays)
        nn.set_device("cpu")
        assert_all_close([*results, *arrays], [*function(*on_host), *on_host])
        nn.set_device("gpu", mode="fused")


def test_every_operation_is_one_kernel_for_each_shape(fake_gpu):
    arrays, before = [normal(4, 4), normal(4, 4), normal(1, 4)], fake_gpu.launches
    nn.fused(every_operation)(*arrays)
    assert fake_gpu.launches - before == 2


@pytest.mark.parametrize(("kind", "launches"), [(nn.TimeRNN, 4), (nn.TimeLSTM, 4), (nn.TimeGRU, 9)])
def test_a_time_step_is_one_kernel_for_each_product(kind, launches, fake_gpu):
    def count(T):
        layer, before = kind(*weights(kind)), fake_gpu.launches
        layer.backward(layer.forward(normal(N, T, D)))
        return fake_gpu.launches - before

    assert count(T + 1) - count(T) == launches


@pytest.mark.parametrize("kind", TIME_LAYERS)
def test_fused_gradients_with_masks_and_dropout(kind, gpu):
    layer = kind(*weights(kind), recurrent_dropout=0.3)
    assert nn.gradient_check(layer, normal(N, T, D), lengths=LENGTHS) < 1e-6


class ReluCell(nn.Cell):
    compiled = True

    @staticmethod
    def forward(products, state):
        h = np.maximum(products[0].forward(state[0]), 0)
        return (h,), h

    @staticmethod
    def backward(products, h, dstate):
        return (products[0].backward(dstate[0] * (h > 0)),)


class SineCell(nn.Cell):
    """The tracer has no sine, so this one runs unfused."""

    compiled = True

    @staticmethod
    def forward(products, state):
        a = products[0].forward(state[0])
        return (np.sin(a),), a

    @staticmethod
    def backward(products, a, dstate):
        return (products[0].backward(dstate[0] * np.cos(a)),)


class BoxedCell(nn.Cell):
    """Its cache is an object, which the tracer cannot see into."""

    compiled = True

    @staticmethod
    def forward(products, state):
        h = np.tanh(products[0].forward(state[0]))
        return (h,), SimpleNamespace(h=h)

    @staticmethod
    def backward(products, cache, dstate):
        return (products[0].backward(dstate[0] * (1 - cache.h**2)),)


@pytest.mark.parametrize("cell", [ReluCell, SineCell, BoxedCell])
def test_a_readers_own_cell(cell, device):
    layer = type("TimeOwn", (nn.TimeRecurrent,), {"cell": cell})
    assert nn.gradient_check(layer(normal(D, H), normal(H, H), normal(H)), normal(N, T, D)) < 1e-6


def test_nvrtc_compiles_every_kernel(fake_gpu):
    pathfinder = pytest.importorskip("cuda.pathfinder")
    try:
        nvrtc = ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path)
    except pathfinder.DynamicLibNotFoundError:
        pytest.skip("NVRTC is not installed")
    for cell, padded, dropout in itertools.product(["rnn", "lstm", "gru"], [False, True], [0, 0.3]):
        model = build("peeky", cell=cell, recurrent_dropout=dropout, dtype="float32")
        model.forward(*batch(padded=padded))
        model.backward()
    for kind in (nn.SGD, nn.Momentum, nn.Nesterov, nn.AdaGrad, nn.RMSprop, nn.Adam, nn.AdamW):
        kind().update(model.params, model.grads)
    nn.fused(every_operation)(normal(4, 4), normal(4, 4), normal(1, 4))

    assert len(fake_gpu.sources) > 30
    for source in fake_gpu.sources:  # those of all earlier tests too
        program, options = ctypes.c_void_p(), (ctypes.c_char_p * 1)(b"-arch=sm_90")
        nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"fused.cu", 0, None, None)
        assert nvrtc.nvrtcCompileProgram(program, 1, options) == 0, source
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


def test_without_cupy_auto_takes_the_cpu_and_gpu_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert nn.set_device("auto") == "cpu"
    with pytest.raises(nn.DeviceError, match=r"CuPy cannot be imported.*cupy-cuda13x\[ctk\]"):
        nn.set_device("gpu")


@pytest.mark.parametrize("mode", ["plain", "replayed"])
def test_auto_does_not_trust_a_gpu_whose_products_fail(mode, fake_gpu, monkeypatch):
    assert nn.set_device("auto", mode=mode) == "gpu"
    monkeypatch.setattr(stand_in.Cublas, "cublasGemmEx", lambda *args: 13)
    monkeypatch.setattr(stand_in.cupy, "matmul", lambda a, b, out: out.fill(0))
    assert nn.set_device("auto", mode=mode) == "cpu"
    with pytest.raises(nn.DeviceError, match="cuBLAS cannot multiply"):
        nn.set_device("gpu", mode=mode)


def test_weights_left_on_the_cpu_are_named(gpu):
    with pytest.raises(nn.InputError, match="to_device"):
        nn.MatMul(np.ones((2, 2)))


def test_a_function_of_very_many_arrays_stays_within_a_kernels_parameters(gpu):
    arrays = [normal(2, 3) for _ in range(140)]
    assert_close(nn.fused(lambda arrays: sum(arrays[1:], arrays[0]))(arrays), sum(copies(arrays)))


def test_the_stand_in_is_as_strict_as_cupy(fake_gpu):
    x = normal(3, 4)
    assert (x.T + 1).flags.c_contiguous and not hasattr(x.flags, "writeable")
    stream = nn.xp.cuda.Stream(non_blocking=True)
    stream.begin_capture()
    x += 1
    graph = stream.end_capture()
    graph.launch()
    del x
    with pytest.raises(AssertionError, match="freed memory"):
        graph.launch()
