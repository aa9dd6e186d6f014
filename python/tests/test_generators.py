"""`Elementwise`, `Reduction` and `Scan`."""

import pickle

import numpy as np
import pytest

import kernsmith as ks

AXPY = ks.Elementwise("T a, T x, T y", "T z", "z = a * x + y")
DOT = ks.Reduction("T x, T y", "T out", "x * y", "a + b", "0")
SUMS = ks.Scan("T x", "T out", "x", "a + b", "0")
EXTREMES = ks.Reduction(
    "float x",
    "float low, float high",
    "Range<float>(x, x)",
    "Range<float>(min(a.x, b.x), max(a.y, b.y))",
    "Range<float>()",
    accumulator="Range<float>",
    preamble="""
        template <class Real> struct Range {
            Real x, y;
            __device__ explicit Range(Real x = INFINITY, Real y = -INFINITY) : x(x), y(y) {}
        };""",
    finish="low = a.x; high = a.y",
)
GRID = np.random.default_rng(0).integers(-9, 9, (5, 33)).astype(np.float32)


def test_results_are_of_the_callers_library(library):
    x, row = library.array(GRID), library.array(GRID[0])
    for found, expected in [
        (AXPY(2, x, row), 2 * GRID + GRID[0]),
        (DOT(x, row, axis=-1), GRID @ GRID[0]),
        (SUMS(x), GRID.cumsum(-1)),
        (SUMS(x, axis=0), GRID.cumsum(0)),
    ]:
        assert library.owns(found)
        np.testing.assert_array_equal(library.host(found), expected, strict=True)
    assert float(DOT(x, x)) == (GRID * GRID).sum()


def test_out_is_updated_through_its_strides(library):
    add = ks.Elementwise("T x", "T y", "y += x")
    y = library.array(GRID)
    if library.name == "jax":
        with pytest.raises(ks.ArgumentError, match="read-only"):
            add(1, out=y)
        return
    view = y[:, ::2]
    assert add(np.float32(1), out=view) is view
    np.testing.assert_array_equal(library.host(y), GRID + (np.arange(33) % 2 == 0))


def test_out_may_overlap_the_inputs(device):
    copy, values = ks.Elementwise("T x", "T y", "y = x"), np.arange(5000, dtype=np.float32) % 7
    mirror = ks.Elementwise("raw T x", "T y", "y = x[n - 1 - i]")
    for call, expected in [
        (lambda a: copy(a[::-1], out=a), values[::-1]),
        (lambda a: copy(a[:-1], out=a[1:]), np.r_[0, values[:-1]]),
        (lambda a: AXPY(1, a, a[1:2], out=a), values + 1),
        (lambda a: mirror(a, out=a), values[::-1]),
        (lambda a: SUMS(a[::-1], out=a), values[::-1].cumsum()),
        (
            lambda a: DOT(a.reshape(-1, 2), 1, axis=1, out=a[2500:]),
            np.r_[values[:2500], values[::2] + values[1::2]],
        ),
    ]:
        array = ks.asarray(values, device=device).copy()
        call(array)
        np.testing.assert_array_equal(array.numpy(), expected)


def test_autograd_notices_a_write(axpy, device):
    torch = pytest.importorskip("torch")
    for write in lambda x: AXPY(1, x, x, out=x), lambda x: axpy.launch((x, x, 1, 3), 1, 3):
        weights, x = torch.ones(3, device=str(device), requires_grad=True), torch.ones(3, device=str(device))
        loss = (weights * x).sum()
        axpy.launch((x, torch.empty_like(x), 1, 3), 1, 3)
        ks.asarray(DOT(x, x))
        loss.backward(retain_graph=True)
        write(x)
        with pytest.raises(RuntimeError, match="inplace"):
            loss.backward()
        with torch.inference_mode():
            write(torch.ones(3, device=str(device)))


def test_a_graph_has_no_results_for_other_libraries():
    with pytest.raises(ks.InputError, match="pass `out`"):
        ks.Graph(lambda: DOT(GRID, GRID), device="cpu")


@pytest.mark.parametrize(
    "x",
    [np.zeros(4, [("id", "i4"), ("value", "f8")])["value"], np.zeros(4, ">f8"), [0.0] * 4],
    ids=["packed", "big-endian", "list"],
)
def test_a_graph_refuses_an_input_that_would_be_copied(x):
    z = np.zeros(4)
    for work in lambda: AXPY(2, x, z, out=z), lambda: ks.asarray(x), lambda: ks.asarray(z, "float32"):
        with pytest.raises(ks.InputError, match="replay a copy"):
            ks.Graph(work, device="cpu")


def test_a_graph_reads_its_inputs_at_each_launch():
    x, z = np.zeros(8)[::2], np.zeros(4)
    graph = ks.Graph(lambda: AXPY(np.float64(2), memoryview(x), x, out=z), device="cpu")
    x[:] = 5
    graph.launch()
    assert z.tolist() == [15] * 4


def test_outputs_may_interleave_but_not_share_memory(device):
    both = ks.Elementwise("T x", "T p, T q", "p = x; q = -x // a closing comment")
    x, z = ks.asarray([1.0, 2.0], device=device), ks.zeros(4, device=device)
    for out in (z[:2], z[:2]), (z[:2], z[1:3]), (z[::2], z[2::-2]):
        with pytest.raises(ks.ArgumentError, match="outputs 1 and 2 share memory"):
            both(x, out=out)
    both(x, out=(z[::2], z[1::2]))
    assert z.numpy().tolist() == [1, -1, 2, -2]


def test_generators_pickle():
    norms = ks.Scan("T x", "T out", "x * x", "a + b", "0", finish="ROOT(a)", options="-DROOT=sqrt")
    norms, axpy, dot = pickle.loads(pickle.dumps((norms, AXPY, DOT)))
    assert norms([3.0, 4.0, 12.0]).tolist() == [3, 5, 13]
    assert dot(axpy(1, GRID, GRID), GRID) == 2 * (GRID * GRID).sum()


def test_several_outputs_and_a_preamble(device):
    split = ks.Elementwise(
        "int x",
        "int q, int r",
        "q = x / BASE; r = rest(x)",
        preamble="__device__ int rest(int x) { return x % BASE; }",
        options=["-DBASE=10"],
    )
    q, r = split(ks.asarray([42, 7], "int32", device=device))
    assert (q.numpy().tolist(), r.numpy().tolist()) == ([4, 0], [2, 7])


@pytest.mark.parametrize("axis", [None, (), -1, (0, 2), (-1, 1), (2, 0, 1)], ids=str)
@pytest.mark.parametrize("keepdims", [False, True])
def test_axes_and_several_results_are_numpys(device, axis, keepdims):
    values = GRID.reshape(5, 3, 11)
    low, high = EXTREMES(ks.asarray(values, device=device), axis=axis, keepdims=keepdims)
    np.testing.assert_array_equal(low.numpy(), values.min(axis, keepdims=keepdims), strict=True)
    np.testing.assert_array_equal(high.numpy(), values.max(axis, keepdims=keepdims), strict=True)
    EXTREMES(ks.asarray(values, device=device), axis=axis, keepdims=keepdims, out=(high, low))
    np.testing.assert_array_equal(low.numpy(), values.max(axis, keepdims=keepdims), strict=True)


def test_argmax_with_a_struct_of_one_letter(device):
    argmax = ks.Reduction(
        "T x",
        "int64 at",
        "P{x, i}",
        "a.value > b.value || (a.value == b.value && a.at < b.at) ? a : b",
        "P{-INFINITY, 0}",
        accumulator="P",
        finish="a.at",
        preamble="struct P { T value; long long at; };",
    )
    assert argmax(ks.asarray(GRID, device=device), axis=1).numpy().tolist() == GRID.argmax(1).tolist()


def test_a_size_for_raw_arrays(device):
    mirror, x = (
        ks.Elementwise("raw T x", "raw T z", "z[i] = x[n - 1 - i]"),
        ks.asarray([1, 5, 2], device=device),
    )
    assert mirror(x, size=2).numpy().tolist() == [5, 1]
    assert mirror(x, out=x, size=3).numpy().tolist() == [2, 5, 1]
    with pytest.raises(ks.InputError, match="state the size"):
        mirror(x, out=x)


def test_a_raw_output_may_be_an_input(device):
    x = ks.asarray(np.arange(5000), device=device)
    ks.Elementwise("T x", "raw T z", "z[n - 1 - i] = x")(x, out=x)
    np.testing.assert_array_equal(x.numpy(), np.arange(5000)[::-1])


def test_a_raw_table_does_not_count_for_a_negative_axis(device):
    mean = ks.Reduction(
        "raw T table, int x", "T out", "table[x]", "a + b", "0", accumulator="double", finish="a / n"
    )
    table, x = ks.asarray(GRID, device=device), ks.asarray([1, 40], "int32", device=device)
    assert mean(table, x, axis=-1).item() == GRID.flat[[1, 40]].mean()


def test_an_exclusive_scan_of_a_list():
    offsets = ks.Scan("T x", "int out", "x > 0", "a + b", "0", exclusive=True)
    assert offsets([3, -1, 4, 1]).tolist() == [0, 1, 1, 2]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: AXPY(1, GRID), "3 input"),
        (lambda: AXPY(1, 2, 3), "no operand is an array"),
        (lambda: AXPY(1, GRID, GRID.astype(float)), "float32.*float64"),
        (lambda: AXPY(1, GRID, GRID.T), "broadcast"),
        (lambda: AXPY(1e39, GRID, GRID), "number"),
        (lambda: AXPY(1, GRID, GRID, out=[[0.0]]), "expected an array"),
        (lambda: DOT(GRID, GRID, axis=2), "axis 2"),
        (lambda: DOT(GRID, GRID, axis=-3), "axis -3"),
        (lambda: DOT(GRID, GRID, axis=(0, -2)), "axis 0 twice"),
        (lambda: AXPY(1, GRID, GRID, size=-1), "out of range"),
        (lambda: DOT(GRID, GRID, out=()), "1 output"),
        (lambda: ks.Elementwise("x", "T y", ""), "x"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ks.InputError, match=words):
        call()


def test_operands_on_two_devices_are_refused(gpu):
    with pytest.raises(ks.ArgumentError, match="asarray"):
        AXPY(1, GRID, ks.asarray(GRID, device=gpu))
