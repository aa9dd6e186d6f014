"""`Array`, and arrays going in and out without a copy."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from array_libraries import run_python
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import kernsmith as ks

DTYPES = [np.dtype(code) for code in "?bhilBHILefdFD"]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_element_type_survives_the_trip(device, dtype):
    values = np.arange(6).reshape(2, 3).astype(dtype)
    array = ks.asarray(values, device=device)
    assert (array.dtype, array.shape, array.strides, array.device) == (dtype, (2, 3), values.strides, device)
    np.testing.assert_array_equal(array.numpy(), values, strict=True)
    np.testing.assert_array_equal(ks.asarray(OnlyDlpack(array)).numpy(), values, strict=True)


def test_memory_is_shared_both_ways(library):
    theirs = library.array(np.arange(12, dtype=np.float32).reshape(3, 4))
    assert ks.asarray(theirs).address == library.address(theirs)
    ours = ks.zeros((3, 4), "float32", device=library.device)
    view = library.view(ours)
    assert library.owns(view)
    assert library.address(view) == ours.address


@given(st.data())
def test_indexing_is_numpys(device, data):
    shape = data.draw(hnp.array_shapes(min_dims=1, max_dims=3, min_side=0))
    key = data.draw(hnp.basic_indices(shape, allow_newaxis=True))
    values = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    array = ks.asarray(values, device=device)
    np.testing.assert_array_equal(array[key].numpy(), values[key], strict=True)
    np.testing.assert_array_equal(ks.asarray(np.asarray(values[key]).T).copy().numpy(), values[key].T)


@given(st.data())
def test_assignment_is_numpys(device, data):
    shape = data.draw(hnp.array_shapes(min_dims=0, max_dims=3, min_side=0))
    key = data.draw(hnp.basic_indices(shape, allow_newaxis=True))
    values = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    target = np.shape(values[key])
    spread = [data.draw(st.sampled_from([1, n])) for n in target[data.draw(st.integers(0, len(target))) :]]
    source = -np.arange(np.prod(spread)).reshape(spread) - 1.5
    array = ks.asarray(values, device=device).copy()
    array[key] = source
    values[key] = source
    np.testing.assert_array_equal(array.numpy(), values, strict=True)


def test_assignment_takes_numbers_lists_any_library_and_itself(library):
    values = np.arange(5000, dtype=np.int32).reshape(-1, 4)
    array = ks.asarray(values, device=library.device).copy()
    for it, row in (array, library.array(np.float32([9, 8, 7, 6]))), (values, np.float32([9, 8, 7, 6])):
        it[0] = row
        it[1:] = it[:-1]
        it[...] = it[::-1, ::-1]
        it[6:9] = it[7, 1:2]
        it[2, 1], it[3], it[4, :2], it[5] = -2.7, np.int8(3), [True, False], np.arange(4)[None, None]
    np.testing.assert_array_equal(array.numpy(), values)


def test_a_graph_replays_an_assignment(device):
    x, y = ks.zeros(2, device=device), ks.zeros(3, device=device)

    def work():
        y[:2], y[2] = x, 7

    graph = ks.Graph(work, device=device)
    x[:] = 5
    graph.launch()
    assert y.numpy().tolist() == [5, 5, 7]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (300, "300"),
        (np.nan, "NaN"),
        (1j, "imaginary"),
        ([1, 2], "broadcasts"),
        ([[1] * 3] * 2, "broadcasts"),
        ("x", "str"),
    ],
)
def test_a_bad_assignment_changes_nothing(device, value, words):
    array = ks.zeros(3, "uint8", device=device)
    with pytest.raises(ks.InputError, match=words):
        array[:] = value
    assert not array.numpy().any()


def test_a_read_only_array_takes_no_assignment():
    with pytest.raises(ks.ArgumentError, match="read-only"):
        ks.asarray(np.frombuffer(bytes(8)))[0] = 1


@pytest.mark.parametrize(
    ("key", "error"),
    [(3, IndexError), (-4, IndexError), ((0, 0), IndexError), (0.5, TypeError), (True, TypeError)],
)
def test_a_bad_index_is_refused(key, error):
    with pytest.raises(error):
        ks.asarray([1, 2, 3])[key]


def test_a_view_keeps_its_memory_and_then_lets_go():
    values = np.arange(5.0)
    alive = weakref.ref(values)
    view = np.from_dlpack(ks.asarray(values)[1:])
    unused_capsule = ks.asarray(values).__dlpack__()
    del values
    gc.collect()
    assert view.tolist() == [1, 2, 3, 4]
    del view
    assert alive() is not None
    del unused_capsule
    ks.asarray([0])
    assert alive() is None


def test_read_only_memory_stays_so():
    array = ks.asarray(np.frombuffer(bytes(8)))
    assert not array.numpy().flags.writeable
    assert not ks.asarray(OnlyDlpack(array)).numpy().flags.writeable
    assert array.copy().numpy().flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        array.__dlpack__()


def test_dlpack_copies_only_when_asked_or_needed(device):
    array = ks.asarray([1.0, 2.0], device=device)
    with pytest.raises(BufferError, match="negative strides"):
        array[::-1].__dlpack__()
    second = ks.asarray(OnlyDlpack(array, copy=True))
    assert second.address != array.address
    assert second.numpy().tolist() == np.from_dlpack(array, device="cpu").tolist() == [1, 2]
    with pytest.raises(BufferError):
        array.__dlpack__(stream=0)
    for rocm_pinned_managed_or_absent in (10, 0), (3, 0), (13, 0), (2, 99):
        with pytest.raises(BufferError):
            array.__dlpack__(dl_device=rocm_pinned_managed_or_absent)


def test_a_producers_copy_is_no_output(device):
    copied = OnlyDlpack(ks.zeros(2, device=device), copy=True)
    with pytest.raises(ks.ArgumentError, match="read-only"):
        ks.Elementwise("T x", "T y", "y = x")(1.0, out=copied)


def test_a_producer_from_before_dlpack_1_is_read():
    class Old(OnlyDlpack):
        def __dlpack__(self, stream=None):
            return self.array.__dlpack__(stream=stream)

    assert ks.asarray(Old(np.arange(4)[::-2])).numpy().tolist() == [3, 1]


def test_odd_numpy_arrays_are_copied_for_reading():
    records = np.array([(1, 2.5), (3, 4.5)], dtype=[("flag", "u1"), ("value", "f8")])
    assert ks.asarray(records["value"]).numpy().tolist() == [2.5, 4.5]
    assert ks.asarray(np.array([1.5, 2.5], ">f4")).numpy().tolist() == [1.5, 2.5]


def test_conversion(library):
    assert ks.asarray(library.array(np.int32([1, 2])), "float32").numpy().dtype == np.float32


def test_bfloat16(device):
    values = np.array([1.5, -2], pytest.importorskip("ml_dtypes").bfloat16)
    np.testing.assert_array_equal(ks.asarray(values, device=device).numpy(), values, strict=True)


def test_numbers_and_pickles(device):
    array = ks.asarray([[2.5]], device=device)
    assert (array.item(), float(array), bool(array), len(array)) == (2.5, 2.5, True, 1)
    assert (int(array), complex(array), array.reshape(-1).shape, array.reshape(1, 1, 1).ndim) == (
        2,
        2.5,
        (1,),
        3,
    )
    for second in pickle.loads(pickle.dumps(array)), copy.copy(array):
        assert (second.device, second.numpy().tolist()) == (device, [[2.5]])
        assert second.address != array.address
    assert pickle.loads(pickle.dumps(device)) == device


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: ks.asarray(["a"]), ks.ArgumentError, "expected numbers"),
        (lambda: ks.asarray([[1], [2, 3]]), ks.ArgumentError, "cannot make an array"),
        (lambda: ks.asarray(None), ks.ArgumentError, "expected numbers"),
        (lambda: ks.asarray(np.ma.array([1, 2], mask=[0, 1])), ks.ArgumentError, "mask"),
        (lambda: ks.asarray(np.zeros(2, np.longdouble)), ks.ArgumentError, "float128"),
        (lambda: ks.asarray([1j], "float32"), ks.ArgumentError, "complex"),
        (lambda: ks.asarray(np.array([1j]), "float32"), ks.InputError, "imaginary"),
        (lambda: ks.zeros(range(2**40)), ks.InputError, "shape"),
        (lambda: ks.zeros(-1), ks.InputError, "shape"),
        (lambda: ks.zeros((2**40, 2**40)), ks.InputError, None),
        (lambda: ks.zeros(2**60), ks.OutOfMemoryError, "out of memory"),
        (lambda: ks.zeros(1, "quaternion"), ks.ArgumentError, "no element type"),
        (lambda: ks.zeros(1, device="tpu"), ks.DeviceError, "cuda:N"),
        (lambda: ks.zeros(1, device="cuda:99"), ks.DeviceError, None),
        (lambda: ks.zeros(1, device=0.5), ks.ArgumentError, "no device"),
        (lambda: ks.zeros(6).reshape(4), ks.InputError, None),
        (lambda: ks.zeros(2).item(), ks.ArgumentError, "2 elements"),
        (lambda: ks.Device("cpu", threads=0), ks.InputError, "positive"),
    ],
)
def test_bad_input_is_named(make, error, words):
    with pytest.raises(error, match=words):
        make()


class TestTorch:
    @pytest.fixture
    def torch(self):
        return pytest.importorskip("torch")

    def test_what_cannot_be_shared_says_what_to_do(self, torch, device):
        values = torch.ones(2, dtype=torch.complex64, device=str(device))
        for tensor, words in [
            (torch.nn.Parameter(values), r"no autograd[\s\S]*detach"),
            (values.conj(), "resolve_conj"),
            (values.conj().imag, "resolve_neg"),
            (values.to_sparse(), "dense"),
            (values.to("meta"), "dense|no memory"),
            (values.real.to(torch.float8_e5m2), "element type"),
        ]:
            with pytest.raises(ks.ArgumentError, match=words):
                ks.asarray(tensor)

    def test_its_types_devices_and_odd_shapes(self, torch, device):
        ours = ks.zeros(3, torch.bfloat16, device=torch.device(str(device)))
        assert torch.from_dlpack(ours).dtype == torch.bfloat16
        values = torch.arange(12, device=str(device))
        for tensor in values[3], values[:0], values[2:].view(2, 5).T, values[1:2].expand(4):
            np.testing.assert_array_equal(ks.asarray(tensor).numpy(), tensor.cpu().numpy(), strict=True)

    def test_memory_outlives_a_tensor_that_is_given_other_memory(self, torch):
        tensor = torch.ones(4)
        storage, ours = weakref.ref(tensor.untyped_storage()), ks.asarray(tensor)
        tensor.data = torch.zeros(4)
        assert storage() is not None
        assert ours.numpy().tolist() == [1] * 4

    def test_versions_without_the_exchange_api(self, torch, device):
        code = f"""
import torch, kernsmith as ks
torch.Tensor.__dlpack_c_exchange_api__ = None
print(ks.integrate.trapezoid(torch.arange(6.0, device="{device}")[1::2]).item())"""
        assert run_python(code) == "6.0"


class OnlyDlpack:
    """An array of a library that kernsmith has never heard of."""

    def __init__(self, array, **keywords):
        self.array, self.keywords = array, keywords

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords, **self.keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()
