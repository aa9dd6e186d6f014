"""cuSPARSE's products on CuPy's arrays, called directly, with preprocessing and reused buffers."""

import ctypes
import functools
import os
from collections.abc import Callable, Iterator
from ctypes import byref, c_int64, c_size_t, c_void_p
from typing import Any

INDEX_32 = 2
COLUMN_MAJOR, ROW_MAJOR = 1, 2
ALGORITHMS = {"SpMV": (2, 3), "SpMM": (4, 6, 12)}
NOT_SUPPORTED = 10


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(os.environ.get("CUSPARSE_LIBRARY", "libcusparse.so.12"))


def call(name: str, *arguments: object) -> None:
    status = getattr(library(), f"cusparse{name}")(*arguments)
    if status:
        raise (NotImplementedError if status == NOT_SUPPORTED else RuntimeError)(f"{name}: status {status}")


def create(name: str, *arguments: object) -> c_void_p:
    handle = c_void_p()
    call(f"Create{name}", byref(handle), *arguments)
    return handle


context = functools.cache(lambda: create(""))


def products(matrix: Any, x: Any, y: Any) -> Iterator[Callable[[], None]]:
    """`y = matrix @ x` by each algorithm for compressed rows. Each is valid until the next is asked for."""
    import cupy

    kind, number = (0, ctypes.c_float) if matrix.dtype == "float32" else (1, ctypes.c_double)

    def dense(array: Any) -> c_void_p:
        shape, address = map(c_int64, array.shape), c_void_p(array.data.ptr)
        if array.ndim == 1:
            return create("DnVec", *shape, address, kind)
        order = ROW_MAJOR if array.flags.c_contiguous else COLUMN_MAJOR
        return create("DnMat", *shape, c_int64(max(array.strides) // array.itemsize), address, kind, order)

    name, transposes = ("SpMV", [0]) if x.ndim == 1 else ("SpMM", [0, 0])
    arrays = [c_void_p(it.data.ptr) for it in (matrix.indptr, matrix.indices, matrix.data)]
    for algorithm in ALGORITHMS[name]:
        sparse = create(
            "Csr", *map(c_int64, (*matrix.shape, matrix.nnz)), *arrays, INDEX_32, INDEX_32, 0, kind
        )
        operands = (byref(number(1)), sparse, dense(x), byref(number(0)), dense(y))
        arguments, size = (context(), *transposes, *operands, kind, algorithm), c_size_t()
        try:
            call(f"{name}_bufferSize", *arguments, byref(size))
            workspace = cupy.zeros(size.value + 1, "uint8")
            call(f"{name}_preprocess", *arguments, c_void_p(workspace.data.ptr))
        except NotImplementedError:
            continue
        yield functools.partial(call, name, *arguments, c_void_p(workspace.data.ptr))
