"""Compiling and launching."""

import ctypes
import pickle
import threading
from dataclasses import dataclass

import numpy as np
import pytest
from array_libraries import AXPY

import kernsmith as ks

SOURCE = """
#include <cuda_fp16.h>
template <class T> __global__ void store(T* to, T value) { *to = value; }

struct Particle { float mass; double speed; };
__global__ void push(Particle* all, Particle change) {
    all[threadIdx.x].mass += change.mass;
    all[threadIdx.x].speed += change.speed;
}

__global__ void shape(const float* optional, unsigned* out) {
    extern __shared__ unsigned scratch[];
    if (threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y + blockIdx.z) return;
    scratch[99] = optional == nullptr;
    unsigned all[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z, scratch[99]};
    for (int i = 0; i < 7; i++) out[i] = all[i];
}

__constant__ int weights[3];
__device__ long long total;
__global__ void weigh(const int* x) { total = x[0] * weights[0] + x[1] * weights[1] + x[2] * weights[2]; }
"""
C_TYPES = {
    "bool": "bool",
    "uint8": "unsigned char",
    "int32": "int",
    "uint64": "unsigned long long",
    "float16": "__half",
    "float32": "float",
    "float64": "double",
    "complex64": "float2",
}
PARTICLE = np.dtype([("mass", "f4"), ("speed", "f8")], align=True)


@pytest.fixture(scope="module")
def module(device):
    return ks.Module(SOURCE, exports=[f"store<{name}>" for name in C_TYPES.values()], device=device)


def store(module, dtype, value):
    to = ks.zeros(1, dtype, device=module.device)
    module.kernel(f"store<{C_TYPES[dtype]}>").launch((to, value), 1, 1)
    return to.item()


@pytest.mark.parametrize("n", [0, 1, 33, 257])
def test_a_launch_works_in_place_on_each_library(axpy, library, n):
    values = np.random.default_rng(n).integers(100, size=(2, n)).astype(np.float32)
    x, y = library.array(values[0]), library.array(values[1])
    if library.name == "jax":
        y = ks.asarray(y).copy()
    axpy.launch((x, y, 2, n), grid=-(-n // 256), block=256)
    found = y.numpy() if library.name == "jax" else library.host(y)
    np.testing.assert_array_equal(found, values[1] + 2 * values[0])


def test_a_slice_starts_where_it_should(axpy, device):
    y = ks.zeros(4, "float32", device=device)
    axpy.launch([ks.asarray([1, 2, 3], "float32", device=device)[1:], y[2:], 1, 2], 1, 32)
    assert y.numpy().tolist() == [0, 0, 2, 3]


@pytest.mark.parametrize(
    ("dtype", "value", "stored"),
    [
        ("bool", np.True_, True),
        ("uint8", 255, 255),
        ("int32", 3.0, 3),
        ("int32", True, 1),
        ("int32", np.array(4), 4),
        ("int32", np.int64(-(2**31)), -(2**31)),
        ("uint64", 2**64 - 1, 2**64 - 1),
        ("float16", 0.5, 0.5),
        ("float32", 0.1, float(np.float32(0.1))),
        ("float32", float("inf"), float("inf")),
        ("float64", 10**50, 1e50),
        ("float64", np.float32(1.5), 1.5),
        ("complex64", 1 + 2j, 1 + 2j),
        ("complex64", 3, 3),
    ],
)
def test_a_number_takes_the_parameters_type(module, dtype, value, stored):
    assert store(module, dtype, value) == stored


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("bool", 2),
        ("uint8", 256),
        ("uint8", -1),
        ("int32", 2**31),
        ("int32", 2.5),
        ("int32", float("nan")),
        ("int32", float("inf")),
        ("int32", "3"),
        ("int32", None),
        ("int32", np.zeros(1, np.int32)),
        ("uint64", 2**64),
        ("uint64", 10**50),
        ("float16", 1e5),
        ("float32", 1e39),
        ("float32", 1j),
        ("float64", 10**400),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_number_that_does_not_fit_is_refused(module, dtype, value):
    with pytest.raises(ks.ArgumentError, match="argument 2 of `store"):
        store(module, dtype, value)


def test_the_wrong_element_type_is_named_as_numpy_does(axpy, library):
    x = library.array(np.zeros(4, np.int32))
    with pytest.raises(
        ks.ArgumentError, match=r"argument 1 .* of int32[\s\S]*kernel.cu:2[\s\S]*array of float32"
    ):
        axpy.launch((x, x, 1, 4), 1, 4)


def test_a_strided_array_says_how_to_copy_it(axpy, library):
    if library.name == "jax":
        pytest.skip("its slices are copies")
    x = library.array(np.zeros(8, np.float32))
    way = {"kernsmith": "copy", "torch": "x.contiguous"}.get(
        library.name, f"{library.name}.ascontiguousarray"
    )
    with pytest.raises(ks.ArgumentError, match=rf"not contiguous[\s\S]*{way}"):
        axpy.launch((x[::2], x, 1, 4), 1, 4)


def test_a_read_only_array_is_only_read():
    axpy = ks.Module(AXPY, device="cpu").kernel("axpy")
    x, y = np.ones(4, np.float32), np.ones(4, np.float32)
    x.flags.writeable = False
    axpy.launch((x, y, 1, 4), 1, 4)
    with pytest.raises(ks.ArgumentError, match=r"argument 2[\s\S]*read-only.*const"):
        axpy.launch((y, x, 1, 4), 1, 4)
    assert (x.tolist(), y.tolist()) == ([1] * 4, [2] * 4)


@pytest.mark.parametrize("library", ["jax"], indirect=True)
def test_jax_arrays_are_never_written(axpy, library):
    x = library.array(np.ones(4, np.float32))
    with pytest.raises(ks.ArgumentError, match="immutable"):
        axpy.launch((x, x, 1, 4), 1, 4)
    with pytest.raises(ks.ArgumentError, match="outside `jit`"):
        library.module.jit(ks.integrate.trapezoid)(x)
    x.delete()
    with pytest.raises(ks.ArgumentError, match="deleted"):
        ks.asarray(x)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"args": ()}, "takes 4 argument"),
        ({"args": np.zeros(4)}, "in a tuple"),
        ({"args": ([1.0], None, 1, 0)}, "argument 1 of `axpy`: a `list`"),
        ({"args": (0, None, 1, 0)}, "the number 0"),
        ({"args": (np.zeros(1, ">f4"), None, 1, 0)}, "byte order"),
        ({"args": (np.zeros(5, "u1")[1:].view("f4"), None, 1, 0)}, "aligned"),
        ({"grid": -1}, "`grid` must be"),
        ({"grid": 1.5}, "`grid` must be"),
        ({"grid": ()}, "`grid` must be"),
        ({"block": (1, 1, 1, 1)}, "`block` must be"),
        ({"block": 2048}, "past the limit"),
        ({"shared": -1}, "negative"),
        ({"shared": 2**40}, "past the limit"),
        ({"stream": 7}, "no stream"),
    ],
)
def test_a_bad_launch_is_refused(axpy, change, words):
    with pytest.raises(ks.InputError, match=words):
        axpy.launch(**{"args": (None, None, 1, 0), "grid": 1, "block": 1} | change)


def test_shapes_shared_memory_and_null(module, device):
    out = ks.zeros(7, "uint32", device=device)
    module.kernel("shape").launch((None, out), grid=(2, np.int64(3)), block=[4, 5, 6], shared=400)
    assert out.numpy().tolist() == [2, 3, 1, 4, 5, 6, 1]


def test_structs(module, device):
    class Particle(ctypes.Structure):
        _fields_ = (("mass", ctypes.c_float), ("speed", ctypes.c_double))

    push, particles = module.kernel("push"), np.array([(1, 10), (2, 20), (3, 30)], PARTICLE)
    as_bytes = ks.asarray(particles.view(np.uint8), device=device).copy()
    for change in particles[0], particles[0].tobytes(), Particle(1, 10), particles[:1]:
        push.launch((as_bytes[16:], change), 1, 2)
    assert as_bytes.numpy().view(PARTICLE).tolist() == [(1, 10), (6, 60), (7, 70)]
    if not device.is_gpu:
        push.launch((particles, Particle(1, 1)), 1, 3)
        assert particles.tolist() == [(2, 11), (3, 21), (4, 31)]
    for args, words in [
        ((np.zeros(4, "f4,f8"), particles[0]), "12 bytes.* 16"),
        ((as_bytes[:17], particles[0]), "16-byte items"),
        ((as_bytes, b"short"), "pass 16 bytes"),
        ((as_bytes, particles), "one struct, but the array has 3"),
    ]:
        with pytest.raises(ks.ArgumentError, match=words):
            push.launch(args, 1, 1)


def test_a_source_may_be_bytes(device):
    module = ks.Module(b"\xef\xbb\xbf// caf\xe9\r\n__global__ void k(int* x) {}", device=device, name="k.cu")
    assert pickle.loads(pickle.dumps(module)).signatures == ["k(int*)"]
    with pytest.raises(ks.InputError, match="line 2 is not UTF-8"):
        ks.Module(b'\n__device__ char word[] = "caf\xe9";')


def test_compile_for_needs_no_gpu_and_has_the_ptx_even_from_the_cache():
    first, again = (
        ks.compile_for("sm_80", SOURCE, exports=["store<TYPE>"], defines={"TYPE": "int"}) for _ in range(2)
    )
    assert bytes(first).startswith(b"\x7fELF")
    assert "store<TYPE>(int*, int)" in first.signatures
    assert first.resources["push"]["registers"] > 0
    assert again.was_cached
    assert ".target sm_80" in again.ptx()
    assert again.ptx() == first.ptx()
    with pytest.raises(ks.CompileError, match="missing"):
        ks.compile_for("sm_80", "__global__ void k() { missing(); }")


def test_a_module_has_ptx_only_on_a_gpu(device):
    for _ in range(2):
        module = ks.Module(AXPY, device=device)
        if device.is_gpu:
            assert "fma.rn.f32" in module.ptx()
        else:
            with pytest.raises(ks.InputError, match="compile_for"):
                module.ptx()


def test_globals(module, device):
    module.write_global("weights", [1, 10.0, 100])
    module.write_global("weights", np.array([2]))
    module.kernel("weigh").launch((ks.asarray([1, 2, 3], "int32", device=device),), 1, 1)
    np.testing.assert_array_equal(module.read_global("total"), np.int64([322]), strict=True)
    for values in [0.5], [2**31], [1, 2, 3, 4], "abc":
        with pytest.raises(ks.InputError):
            module.write_global("weights", values)


def test_a_module_with_no_device_follows_its_arrays(device):
    module = ks.Module(SOURCE)
    module.write_global("weights", [1, 10, 100])
    for place, x in ("cpu", [1, 2, 3]), (device, [4, 5, 6]), ("cpu", [7, 8, 9]):
        module.kernel("weigh").launch((ks.asarray(x, "int32", device=place),), 1, 1)
        assert module.read_global("total") == np.dot(x, [1, 10, 100])


def test_a_host_array_is_refused_by_a_gpu_kernel(axpy, gpu):
    with pytest.raises(ks.ArgumentError, match=r"on cpu[\s\S]*asarray\(x, device=\"cuda:0\"\)"):
        axpy.launch((np.zeros(1, "f4"), ks.zeros(1, "f4", device=gpu), 1, 1), 1, 1)


def test_signature_strings(device):
    module = ks.Module(AXPY, device=device)
    kernel = module.kernel("axpy", "const float *x, float *y, float a, int n")
    assert [kernel.signature] == module.signatures == ["axpy(const float*, float*, float, int)"]
    with pytest.raises(ks.ArgumentError, match="signature"):
        module.kernel("axpy", "const double *x, float *y, float a, int n")
    with pytest.raises(ks.InputError, match="it has `axpy`"):
        module.kernel("saxpy")


def test_files_headers_and_defines(device, tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "a.cuh").write_text("#define A 1")
    path = tmp_path / "sum.cu"
    path.write_text(
        '#include <a.cuh>\n#include "b.cuh"\n__global__ void sum(int* y) { *y = A + B + C + D + E; }'
    )
    options = {"include_dirs": [tmp_path / "more"], "headers": {"b.cuh": "#define B 2"}, "device": device}
    y = ks.zeros(1, "int32", device=device)
    ks.Module(path, "-DC=4", defines={"D": 8, "E": True}, **options).kernel("sum").launch((y,), 1, 1)
    assert y.item() == 16
    with pytest.raises(FileNotFoundError) as caught:
        ks.Module(tmp_path / "absent.cu")
    assert isinstance(caught.value, ks.FileError)
    with pytest.raises(ks.ArgumentError, match="pathlib"):
        ks.Module(str(path))


def test_a_compile_error_quotes_the_line_and_pickles(device):
    with pytest.raises(ks.CompileError, match=r"broken.cu:2[\s\S]*\*y = nowhere") as caught:
        ks.Module("__global__ void f(int* y) {\n*y = nowhere;\n}", name="broken.cu", device=device)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.log) == (str(caught.value), caught.value.log)
    assert "nowhere" in copy.log


def test_templates(device):
    @dataclass
    class Tap:
        offset: int

    template = ks.Template(
        "{% for k, v in table|items %}{{ k + v }} {% endfor %}{{ tap.offset }} {{ w|sum }} {{ big }}"
    )
    rendered = template.render(table={2: 10, 1: 20}, tap=Tap(np.int8(-1)), w=np.array([0.5, 1]), big=2**64)
    assert str(rendered) == f"12 21 -1 1.5 {2**64}"
    with pytest.raises(ks.CompileError, match="undefined"):
        template.render()
    with pytest.raises(ks.ArgumentError, match="`object`"):
        template.render(table=object())
    endless = []
    endless.append(endless)
    with pytest.raises(ks.InputError, match="deep"):
        template.render(table=endless)
    with pytest.raises(ks.CompileError, match=r"\{\{ value \}\}"):
        ks.Module(
            ks.Template("__global__ void f(int* y) { *y = {{ value }}; }").render(value="z"), device=device
        )


def test_specializing(axpy, device):
    x = ks.asarray([1, 2], "float32", device=device)
    axpy.specialize({2: 3, 3: 1}).launch((x, x), 1, 32)
    assert x.numpy().tolist() == [4, 2]
    for fixed in {4: 1}, {-1: 1}, {0: x}, {3: 0.5}:
        with pytest.raises(ks.ArgumentError):
            axpy.specialize(fixed)


def test_a_specialized_kernel_sees_the_globals(device):
    source = "__device__ int step, total; __global__ void add(int times) { total += times * step; }"
    module = ks.Module(source, device=device)
    twice = module.kernel("add").specialize({0: 2})
    module.write_global("step", 5)
    twice.launch((), 1, 1)
    assert module.read_global("total") == 10


def test_kernels_pickle(device):
    source = ks.Template("__global__ void put(int* y, int a) { *y = a + {{ b }} + C; }").render(b=10)
    kernel = ks.Module(source, defines={"C": 100}, device=device).kernel("put").specialize({1: 1})
    y = ks.zeros(1, "int32", device=device)
    pickle.loads(pickle.dumps(kernel)).launch((y,), 1, 1)
    assert int(y) == 111


def test_occupancy(axpy):
    assert axpy.occupancy(256) >= 1
    for threads in -1, 0, 2048:
        with pytest.raises(ks.InputError):
            axpy.occupancy(threads)


def test_a_graph_runs_only_when_launched(axpy, device):
    x, y = ks.asarray([1, 2], "float32", device=device), ks.zeros(2, "float32", device=device)
    graph = ks.Graph(lambda: [axpy.launch((x, y, a, 2), 1, 32) for a in (1, 2)], device=device)
    assert y.numpy().tolist() == [0, 0]
    graph.launch()
    graph.launch(stream=ks.Stream(device))
    assert y.numpy().tolist() == [6, 12]
    with pytest.raises(ZeroDivisionError):
        ks.Graph(lambda: 1 / 0, device=device)
    with pytest.raises(ks.InputError, match="one stream"):
        ks.Graph(lambda: axpy.launch((x, y, 1, 2), 1, 32, stream=ks.Stream(device)), device=device)
    axpy.launch((x, y, 1, 2), 1, 32)
    assert y.numpy().tolist() == [7, 14]


def test_a_graph_refuses_work_on_another_device(gpu):
    axpy, x = ks.Module(AXPY).kernel("axpy"), np.ones(1, np.float32)
    with pytest.raises(ks.InputError, match="graph is of cuda:0"):
        ks.Graph(lambda: axpy.launch((x, x, 1, 1), 1, 1), device=gpu)


def test_a_running_kernel_does_not_hold_the_gil():
    source = "__global__ void meet(volatile int* flag) { flag[0] = 1; while (!flag[1]) {} }"
    meet, flags = ks.Module(source, device="cpu").kernel("meet"), np.zeros(2, np.int32)

    def answer():
        while not flags[0]:
            pass
        flags[1] = 1

    threading.Thread(target=answer, daemon=True).start()
    meet.launch((flags,), 1, 1)
    assert flags.tolist() == [1, 1]


def test_a_failed_assertion_is_an_exception():
    source = "#include <assert.h>\n__global__ void check(int n) { assert(n > 0); }"
    with pytest.raises(ks.DeviceError, match="n > 0"):
        ks.Module(source, device="cpu").kernel("check").launch((0,), 1, 1)


def test_a_refused_kernel_leaves_the_others_and_blocks_may_cooperate():
    source = """
    #include <cooperative_groups.h>
    __global__ void image(int* y, cudaTextureObject_t t) { *y = tex1Dfetch<int>(t, 0); }
    __global__ void meet(int* y) { y[blockIdx.x] = 7; cooperative_groups::this_grid().sync(); atomicAdd(y + 2, y[1]); }
    """
    module, y = ks.Module(source, device="cpu"), np.zeros(3, np.int32)
    assert "texture" in module.refused["image"] and module.refused["meet"] is None
    module.kernel("meet").launch((y,), grid=2, block=1, cooperative=True)
    assert y.tolist() == [7, 7, 14]


def test_repeated_launches_on_tensors_keep_every_check(axpy, device):
    torch = pytest.importorskip("torch")
    x, y = torch.arange(8.0, device=str(device)), torch.zeros(2, 4, device=str(device))
    for factor in 1, np.float32(2), np.int32(3), np.uint64(4):
        versions = x._version, y._version
        axpy.launch((x[2:], y, factor, np.int64(6)), 1, 8)
        assert (x._version, y._version) == (versions[0], versions[1] + 1)
    assert y.flatten().tolist() == [20, 30, 40, 50, 60, 70, 0, 0]
    for args, words in [
        ((x, y.T, 1, 8), "argument 2.*not contiguous"),
        ((x.double(), y, 1, 8), "argument 1.*float64"),
        ((x, torch.nn.Parameter(y), 1, 8), "argument 2.*no autograd"),
        ((x[:1].cfloat().conj().imag, y, 1, 1), "argument 1.*negated"),
        ((x, y, 1, np.uint32(2**31)), "argument 4"),
        ((x, y, x, 8), "argument 3"),
        ((x, y, 1), "4"),
        ((x, y, 1, 8, 0), "4"),
    ]:
        with pytest.raises(ks.ArgumentError, match=words):
            axpy.launch(args, 1, 8)
