"""The order of work between our streams and those of other libraries.

A slow kernel holds one stream back, so that work which is not ordered after it sees the old value.
"""

import contextlib
import gc
from functools import partial

import numpy as np
import pytest
from array_libraries import Library

import kernsmith as ks

N = 1024
SLOW = """
extern "C" __global__ void slowly_add(const float* x, float* y, float a) {
    for (long long start = clock64(); clock64() - start < 60000000;) {}
    y[threadIdx.x] = x[threadIdx.x] + a;
}"""


def test_streams_and_events(axpy, device):
    stream, x = ks.Stream(device), ks.asarray([1], "float32", device=device)
    with stream:
        assert ks.Stream.current(device).handle == stream.handle
        start = stream.record()
        axpy.launch((x, x, 1, 1), 1, 1)
    end = stream.record()
    ks.Stream.current(device).wait(end)
    assert end.seconds_since(start) > 0
    assert end.is_complete()
    assert (x.item(), stream.device) == (2, device)
    assert not device.is_gpu or ks.Stream.current(device).handle != stream.handle


class Streams:
    """A library with a stream that CUDA does not order with its default one."""

    def __init__(self, library):
        self.library, module = library, library.module
        if library.name == "torch":
            self.stream = module.cuda.Stream()
        else:
            self.stream = module.cuda.Stream(non_blocking=True)
            self.slow = module.RawKernel(SLOW, "slowly_add")

    def current(self):
        return self.library.module.cuda.stream(self.stream) if self.library.name == "torch" else self.stream

    def zeros(self):
        zeros = self.library.array(np.zeros(N, np.float32))
        # Loading a kernel at its first use waits for the device, which would hide a race.
        self.slowly_add(zeros, 0)
        _ = zeros + 0
        self.library.device.synchronize()
        return zeros

    def slowly_add(self, x, a):
        if self.library.name == "torch":
            self.library.module.cuda._sleep(60_000_000)
            x += a
        else:
            self.slow((1,), (N,), (x, x, np.float32(a)))


@pytest.fixture(params=["torch", "cupy"])
def other(request, gpu):
    streams = Streams(Library(request.param, pytest.importorskip(request.param), gpu))
    with streams.current():
        yield streams


@pytest.fixture(scope="module")
def slowly_add(gpu):
    kernel, x = ks.Module(SLOW, device=gpu).kernel("slowly_add"), ks.zeros(N, "float32", device=gpu)
    kernel.launch((x, x, 0), 1, N)
    return lambda x, y, a, **options: kernel.launch((x, y, a), 1, N, **options)


class Only:
    """An array that shows nothing but one protocol."""

    def __init__(self, array, protocol):
        self.array, self.protocol = array, protocol

    def __getattr__(self, name):
        if not name.startswith(self.protocol):
            raise AttributeError(name)
        return getattr(self.array, name)


def test_these_tests_can_see_a_race(other, axpy, gpu):
    x, y = other.zeros(), ks.zeros(N, "float32", device=gpu)
    axpy.launch((y, y, 1, N), 1, N)
    unordered = Only(x, "nothing")
    unordered.__cuda_array_interface__ = x.__cuda_array_interface__ | {"stream": None}
    other.slowly_add(x, 1)
    axpy.launch((unordered, y, 1, N), 1, N, stream=ks.Stream(gpu))
    assert (y.numpy() == 0).all()
    gpu.synchronize()


@pytest.mark.parametrize("ours", [False, True], ids=["on their stream", "on ours"])
@pytest.mark.parametrize("route", ["direct", "asarray", "__dlpack", "__cuda_array"])
def test_a_launch_comes_between_the_producers_earlier_and_later_work(other, slowly_add, gpu, route, ours):
    if (other.library.name, route) == ("torch", "__cuda_array"):
        pytest.skip("its interface names no stream")
    x = other.zeros()
    passed = x if route == "direct" else ks.asarray(x) if route == "asarray" else Only(x, route)
    with ks.Stream(gpu) if ours else contextlib.nullcontext():
        for _ in range(2):
            other.slowly_add(x, 1)
            other.slowly_add(x, 1)
            slowly_add(passed, passed, 10)
    assert (other.library.host(x + 0) == 24).all()


def test_a_launch_on_the_current_stream_does_not_wait(other, slowly_add):
    x = other.zeros()
    slowly_add(x, x, 1)
    assert not (other.stream.query() if other.library.name == "torch" else other.stream.done)
    assert (other.library.host(x) == 1).all()


def test_their_stream_can_be_named(other, slowly_add, gpu):
    x = ks.zeros(N, "float32", device=gpu)
    slowly_add(x, x, 1, stream=other.stream)
    assert not (other.stream.query() if other.library.name == "torch" else other.stream.done)
    assert (x.numpy() == 1).all()


@pytest.mark.parametrize("ours", [False, True], ids=["on their stream", "on ours"])
def test_an_integral_waits_for_its_samples_and_is_waited_for(other, slowly_add, gpu, ours):
    x, stream = other.zeros(), ks.Stream(gpu)
    _ = ks.integrate.cumulative_trapezoid(x) + 0
    other.slowly_add(x, 1)
    with stream if ours else contextlib.nullcontext():
        slowly_add(x, x, 1)
        running = ks.integrate.cumulative_trapezoid(x)
    np.testing.assert_array_equal(other.library.host(running + 0), 2 * np.arange(1, N))


@pytest.mark.parametrize("protocol", ["__dlpack", "__cuda_array"])
def test_a_consumer_waits_for_our_stream(other, slowly_add, gpu, protocol):
    if (other.library.name, protocol) == ("torch", "__cuda_array"):
        pytest.skip("it ignores the interface's stream")
    x, _ = ks.zeros(N, "float32", device=gpu), other.zeros()
    slowly_add(x, x, 1, stream=ks.Stream(gpu))
    view = (
        other.library.view(x) if protocol == "__dlpack" else other.library.module.asarray(Only(x, protocol))
    )
    assert other.library.address(view) == x.address
    assert (other.library.host(view + 0) == 1).all()


@pytest.mark.parametrize("protocol", ["__dlpack", "__cuda_array"])
def test_memory_is_not_reused_under_a_consumers_work(other, gpu, protocol):
    other.zeros()
    x = Only(ks.zeros(N, "float32", device=gpu), protocol)
    gpu.synchronize()
    module = other.library.module
    take = partial(module.as_tensor, device="cuda") if other.library.name == "torch" else module.asarray
    view = other.library.view(x) if protocol == "__dlpack" else take(x)
    other.slowly_add(view, 1)
    del view, x
    fresh = ks.zeros(N, "float32", device=gpu)
    gpu.synchronize()
    gc.collect()
    assert (fresh.numpy() == 0).all()


def test_jax_waits_and_is_waited_for(slowly_add, gpu):
    jax = pytest.importorskip("jax")
    count = jax.jit(lambda x: jax.lax.fori_loop(0, 2000, lambda _, x: x + 1, x))
    count(jax.numpy.zeros(N)).block_until_ready()
    y = ks.zeros(N, "float32", device=gpu)
    with ks.Stream(gpu):
        slowly_add(count(jax.numpy.zeros(N)), y, 1)
        slowly_add(y, y, 1)
    assert (np.asarray(jax.numpy.from_dlpack(y)) == 2002).all()


def test_all_libraries_see_one_memory(slowly_add, gpu):
    torch, cupy, jax = map(pytest.importorskip, ["torch", "cupy", "jax"])
    ours = ks.zeros(N, "float32", device=gpu)
    tensor, array = torch.from_dlpack(ours), cupy.from_dlpack(ours)
    tensor += 1
    array += 10
    slowly_add(tensor, array, 100)
    frozen = jax.numpy.from_dlpack(ours)
    assert tensor.data_ptr() == array.data.ptr == frozen.unsafe_buffer_pointer() == ours.address
    assert torch.as_tensor(Only(ours, "__cuda_array"), device="cuda").data_ptr() == ours.address
    assert tensor[0].item() == array[1].item() == frozen[2].item() == ours[3].item() == 111


def test_a_launch_enters_a_graph_that_pytorch_captures(axpy, gpu):
    torch = pytest.importorskip("torch")
    x, graph = torch.ones(N, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        axpy.launch((x, x, 1, N), 1, N)
    graph.replay()
    graph.replay()
    assert (x == 4).all()
