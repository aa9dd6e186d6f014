"""`kernsmith.sparse`, against SciPy."""

import pickle

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import linalg

import kernsmith as ks
from kernsmith.sparse import Matrix, cg

DTYPES = ["float32", "float64", "complex64", "complex128"]
EXTENTS = st.sampled_from([0, 1, 2, 31, 33, 257])


def numbers(random, shape, dtype):
    values = random.uniform(-4, 4, shape)
    return (values + 1j * random.uniform(-4, 4, shape) if "complex" in str(dtype) else values).astype(dtype)


def scattered(random, rows, columns, dtype):
    """Unsorted triplets, some at the same position."""
    count = 4 * max(rows, columns) if rows and columns else 0
    positions = random.integers(rows or 1, size=count), random.integers(columns or 1, size=count)
    return sp.coo_array((numbers(random, count, dtype), positions), shape=(rows, columns))


def laplacian(size, dtype="float64"):
    return sp.diags_array(
        [-1, np.linspace(2.5, 30, size), -1], offsets=[-1, 0, 1], dtype=dtype, shape=(size, size)
    ).tocsr()


def assert_close(found, expected, single=False):
    assert (type(found), found.shape, found.dtype) == (np.ndarray, expected.shape, expected.dtype)
    tolerance = 1e-4 if single or expected.dtype in ("float32", "complex64") else 1e-12
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=10 * tolerance, equal_nan=False)


@given(
    EXTENTS,
    EXTENTS,
    st.sampled_from([*DTYPES, "int64"]),
    st.sampled_from([*DTYPES, "int32"]),
    st.sampled_from(["coo", "csr", "csc", "bsr", "lil", "dok"]),
    st.integers(0, 2**32),
)
@settings(max_examples=60)
def test_products_equal_scipys(rows, columns, dtype, vector_dtype, form, seed):
    random = np.random.default_rng(seed)
    source = scattered(random, rows, columns, dtype).asformat(form)
    matrix = Matrix(source)
    reference, single = source.tocsr().astype(matrix.dtype), dtype in ("float32", "complex64")
    x, y = numbers(random, (columns, 3), vector_dtype), numbers(random, (rows, 3), vector_dtype)
    for vectors in (x[:, 0], x[:, :1], x, np.asfortranarray(x), x[::-1, 1], x[:, :0]):
        assert_close(matrix @ vectors, reference @ vectors, single)
    assert_close(matrix.T @ y, reference.T @ y, single)
    assert_close(matrix.rmatvec(y[:, 0]), reference.conj().T @ y[:, 0], single)
    assert_close(matrix.matmat(x), reference @ x, single)
    assert_close(matrix.H.diagonal(), reference.diagonal().conj())
    assert_close(y.T @ matrix, y.T @ reference, single)
    assert (matrix.shape, matrix.T.shape, matrix.nnz) == (source.shape, source.T.shape, reference.nnz)


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_products_and_new_values_on_the_device(dtype, device):
    random = np.random.default_rng(1)
    source = scattered(random, 300, 257, dtype).tocsr()
    matrix, x, y = Matrix(source, device=device), numbers(random, 257, dtype), numbers(random, 300, dtype)
    adjoint = matrix.H
    assert_close(matrix @ x, source @ x)
    assert_close(adjoint @ np.c_[y, 2 * y], source.conj().T @ np.c_[y, 2 * y])

    assert_close(pickle.loads(pickle.dumps(adjoint)) @ y, source.conj().T @ y)

    out = ks.asarray(np.full(300, np.nan, dtype), device=device)
    assert matrix.matvec(x, out=out) is out
    matrix.matvec(ks.asarray(x, device=device), alpha=-3, beta=0.5, out=out)
    assert_close(out.numpy(), -2.5 * (source @ x))

    for change in (lambda: source.data, lambda: source.tocoo()):
        source.data[:] = numbers(random, source.nnz, dtype)
        assert matrix.replace_values(change())
        assert_close(matrix @ x, source @ x)
        assert_close(adjoint @ y, source.conj().T @ y)


@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
def test_blocks_of_vectors_accumulate_in_either_order(orders):
    random = np.random.default_rng(2)
    source = scattered(random, 33, 257, "complex128").tocsr()
    matrix, x, y = (
        Matrix(source),
        numbers(random, (257, 9), "complex128"),
        numbers(random, (33, 9), "complex128"),
    )
    x, out = np.array(x, order=orders[0]), np.array(y, order=orders[1])
    assert matrix.matmat(x, alpha=2j, beta=-1, out=out) is out
    assert_close(out, 2j * (source @ x) - y)
    assert_close(matrix.rmatmat(out, out=x), source.conj().T @ out)
    assert (matrix @ x).flags[orders[0]]


@pytest.mark.parametrize("first_vector", [None, "float32", "float64"])
def test_new_values_may_have_lost_entries(first_vector, device):
    source, x = laplacian(40, "float32"), np.arange(40.0)
    matrix = Matrix(source, device=device if device.is_gpu else None)
    if first_vector:
        matrix @ x.astype(first_vector)
    for new in (source - sp.tril(source, -1), 0 * sp.eye_array(40), 3 * source):
        matrix.replace_values(new)
        assert_close(matrix @ x, new @ x)
        assert_close(matrix.T @ x.astype("float32"), (new.T @ x).astype("float32"))
        assert matrix.nnz == source.nnz and (matrix.tocsr() != new).nnz == 0


def test_the_way_back_to_scipy():
    source = scattered(np.random.default_rng(3), 9, 7, "complex128").tocsr()
    matrix, dense = Matrix(source), source.toarray()
    for ours, expected in [
        (matrix, dense),
        (matrix.transpose(), dense.T),
        (matrix.adjoint(), dense.conj().T),
        (matrix.conj(), dense.conj()),
        (matrix + source - 4 * matrix, -2 * dense),
    ]:
        assert isinstance(ours.tocsr(), sp.csr_array)
        assert_close(ours.toarray(), expected)
        for offset in (-10, -2, 0, 3):
            assert_close(ours.diagonal(offset), expected.diagonal(offset))
            assert np.isclose(ours.trace(offset), expected.trace(offset))
    matrix.tocsr().data[:] = 0
    assert_close(matrix.toarray(), dense)

    source, b = -0.1 * laplacian(30), np.arange(30.0)
    matrix = Matrix(source)
    np.testing.assert_allclose(linalg.expm_multiply(matrix, b), linalg.expm_multiply(source, b))
    np.testing.assert_allclose(linalg.svds(matrix, 2)[1], linalg.svds(source, 2)[1])


@pytest.mark.parametrize("library", ["cupy", "torch"])
@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_matrix_on_the_gpu_is_planned_and_changed_there(library, gpu, monkeypatch):
    module, random = pytest.importorskip(library), np.random.default_rng(4)

    def moved(rows):
        if library == "cupy":
            return pytest.importorskip("cupyx.scipy.sparse").csr_matrix(sp.csr_matrix(rows))
        return module.sparse_csr_tensor(rows.indptr, rows.indices, rows.data, rows.shape).cuda()

    def check(matrix, expected):
        x = numbers(random, (257, 5), "float64")
        assert_close(matrix @ x, expected @ x)
        assert_close(matrix @ x[:, 0].astype("float32"), expected @ x[:, 0].astype("float32"))
        assert_close(matrix.T @ np.ones(300), expected.T @ np.ones(300), single=True)
        assert (matrix.tocsr() != expected).nnz == 0

    source = scattered(random, 300, 257, "float32").tocsr()
    unsorted = sp.csr_array(([1.0, 2.0, 4.0], [1, 0, 1], [0, 3]), shape=(1, 2))
    if library == "cupy":
        assert Matrix(moved(unsorted)).toarray().tolist() == [[2, 5]]
    # Nothing may take the way through the host from here on.
    for name in ("entries_of", "rows_on_host", "converted"):
        monkeypatch.delattr(ks.sparse._matrix, name)
    check(Matrix(moved(source).tocoo() if library == "cupy" else moved(source).to_sparse_coo()), source)
    matrix = Matrix(moved(source))
    check(matrix, source)
    assert matrix.replace_values(2 * (moved(source).data if library == "cupy" else moved(source).values()))
    check(matrix, 2 * source)
    assert matrix.replace_values(moved(sp.triu(source, format="csr")))
    check(matrix, sp.triu(source, format="csr"))
    with pytest.raises(ks.InputError, match="other positions"):
        matrix.replace_values(moved(sp.eye_array(300, 257, format="csr", dtype="float32")))


def test_files_lists_layouts_and_explanations(tmp_path):
    source = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(500, 500))
    scipy.io.mmwrite(tmp_path / "a.mtx", source)
    matrix = Matrix(tmp_path / "a.mtx", dtype=np.float32)
    assert matrix.dtype == np.float32 and matrix.explain()["layout"] == "diagonal"
    assert_close(matrix @ list(range(500)), source @ np.arange(500))
    assert_close(matrix.matvec(np.ones(500), alpha=2j), 2j * (source @ np.ones(500)))
    assert Matrix(sp.csr_matrix(source), layout="general").explain()["layout"] == "general"


def test_mistakes_are_named():
    source, x = laplacian(4), np.ones(4)
    matrix, frozen = Matrix(source), np.broadcast_to(np.ones(4), 4)
    unsorted = sp.csr_array(([1.0, 2.0], [1, 0], [0, 2]), shape=(1, 2))
    broken = source.copy()
    broken.indices[0] = 9
    for mistake, message in [
        (lambda: Matrix(np.eye(2)), "expected a sparse matrix"),
        (lambda: Matrix(source, dtype="int32"), "not int32"),
        (lambda: Matrix(source * 1j, dtype="float64"), "imaginary"),
        (lambda: Matrix(source * 1e300, dtype="float32"), "too large for float32"),
        (lambda: Matrix(source, layout="best"), "best"),
        (lambda: Matrix(broken), "column 9"),
        (lambda: Matrix("missing.mtx"), "missing.mtx"),
        (lambda: matrix @ np.ones(5), "vectors of 4 elements"),
        (lambda: matrix @ 2.0, "vectors of 4 elements"),
        (lambda: matrix.matvec(x, beta=1), "no `out`"),
        (lambda: matrix.matvec(x, out=x), "share memory"),
        (lambda: matrix.matvec(x, out=frozen), "read-only"),
        (lambda: matrix.matvec(x, out=np.ones(4, "float32")), "holds float32"),
        (lambda: matrix.matmat(np.ones((4, 2)), out=np.ones((4, 3))), "needs .4, 2."),
        (lambda: matrix.replace_values(sp.eye_array(5)), "5 x 5, not 4 x 4"),
        (lambda: matrix.replace_values([1.0]), "10 entries"),
        (lambda: matrix.replace_values(sp.eye_array(4, k=2)), "other positions, such as .0, 2."),
        (lambda: Matrix(unsorted).replace_values(unsorted.data), "no order"),
        (lambda: Matrix(source.tocsc()).replace_values(source.data), "no order"),
        (lambda: cg(matrix, np.ones(5)), "4 elements"),
        (lambda: cg(matrix, x, M="ilu"), "ilu"),
    ]:
        with pytest.raises(ks.Error, match=message):
            mistake()
    assert_close(matrix @ x, source @ x)


def test_it_is_a_linear_operator_in_scipys_solvers():
    source, b = laplacian(60), np.arange(60.0)
    matrix, expected = Matrix(source), linalg.spsolve(source, b)
    for solver in (linalg.cg, linalg.gmres, linalg.bicg, linalg.minres):
        np.testing.assert_allclose(solver(matrix, b, rtol=1e-12)[0], expected, atol=1e-7)
    np.testing.assert_allclose(
        linalg.lsqr(matrix, b, atol=1e-13, btol=1e-13, iter_lim=999)[0], expected, atol=1e-7
    )
    np.testing.assert_allclose(linalg.eigsh(matrix, 2)[0], np.linalg.eigvalsh(source.toarray())[-2:])


@pytest.mark.parametrize("M", [None, "jacobi"])
def test_cg_meets_its_goal(M, device):
    source, b, guess = laplacian(300), np.arange(300.0), np.ones(300)
    matrix = Matrix(source, device=device)
    x, info = cg(matrix, b, guess, rtol=1e-11, M=M)
    assert info == 0 and np.linalg.norm(b - source @ x) <= 1e-11 * np.linalg.norm(b) and (guess == 1).all()
    assert cg(matrix, b[:, None], maxiter=2, M=M)[1] == 2
    assert cg(matrix, b, x, maxiter=1, M=M)[1] == 0


def test_multiples_are_new_matrices():
    source = sp.csr_array(np.array([[1, 2j, 0], [0, 3, 4 - 1j]]))
    matrix, dense = Matrix(source), source.toarray()
    for ours, expected in [
        (2 * matrix, 2 * dense),
        (np.float64(3) * matrix.T, 3 * dense.T),
        (matrix.H * 2j, 2j * dense.conj().T),
        (-matrix / 4, dense / -4),
        (1j * Matrix(source.real), 1j * dense.real),
        (matrix, dense),
    ]:
        np.testing.assert_array_equal(ours @ np.eye(ours.shape[1]), expected)
    assert (0.5 * Matrix(source.real, dtype="float32")).dtype == np.float32
    with pytest.raises(ks.ArgumentError, match="A @ x"):
        matrix * np.ones(3)


def test_an_interruption_stops_cg():
    def interrupt(done, total):
        raise KeyboardInterrupt

    # Left alone, this would take half a million iterations.
    source = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(10**6, 10**6))
    with pytest.raises(KeyboardInterrupt):
        cg(source, np.ones(10**6), progress=interrupt)


def test_cg_takes_scipys_other_arguments():
    source, b, iterates = laplacian(50), np.ones(50), []
    assert cg(source, b, maxiter=10**30)[1] == 0
    x, info = cg(source, b, M=sp.diags_array(1 / source.diagonal()), callback=iterates.append, rtol=1e-10)
    assert info == 0 and len(iterates) > 3 and np.allclose(source @ x, b)
    np.testing.assert_array_equal(cg(source, b, M="jacobi", callback=len, rtol=1e-10)[0], x)
    np.testing.assert_allclose(cg(linalg.aslinearoperator(source), b, rtol=1e-10)[0], x)
    x, info = cg(source.toarray(), 1j * b, maxiter=1e3, atol=1e-3, rtol=0)
    assert info == 0 and np.linalg.norm(source @ x - 1j * b) <= 1e-3
    np.testing.assert_array_equal(cg(-source, b)[0], -cg(source, b)[0])
    with pytest.warns(RuntimeWarning, match="not positive definite"):
        assert cg(source - sp.eye_array(50) * source.diagonal().mean(), np.arange(50.0))[1] == -1


@pytest.mark.filterwarnings("ignore:Sparse")
def test_pytorch(device):
    torch, place = pytest.importorskip("torch"), str(device)
    dense = torch.from_numpy(laplacian(40).toarray()).triu()[:, :38].contiguous().to(place)
    x = torch.arange(38.0, dtype=torch.float64, device=place)
    for source in (
        dense.to_sparse(),
        dense.to_sparse_csr(),
        dense.to_sparse_csc(),
        dense.to_sparse_bsr((2, 2)),
    ):
        torch.testing.assert_close(Matrix(source) @ x, dense @ x)
    b = torch.ones(40, dtype=torch.float64, device=place)
    solution, _ = cg(laplacian(40), b, rtol=1e-12)
    torch.testing.assert_close(Matrix(laplacian(40)) @ solution, b)
    with pytest.raises(ks.ArgumentError, match="gradients"):
        Matrix(dense.to_sparse().requires_grad_())


def test_subtraction_does_not_negate_in_the_other_type():
    one = Matrix(sp.csr_array([[1.0]]))
    assert (one - np.int8([[-128]])).tolist() == [[129]]
    assert (one - sp.csr_array(np.uint8([[200]]))).toarray().tolist() == [[-199]]


def test_values_from_the_gpu_keep_a_layout_that_the_host_split(gpu):
    sparse = pytest.importorskip("cupyx.scipy.sparse")
    size = 100_000
    strays = sp.coo_array((np.full(3, 0.5), ([5, 700, 9000], [60_000, 31, 77_777])), shape=(size, size))
    source, x = sp.csr_matrix(laplacian(size) + strays), np.arange(size) % 7.0
    matrix = Matrix(source, device=gpu)
    assert_close(matrix @ x, source @ x)
    assert matrix.replace_values(sparse.csr_matrix(2 * source))
    assert_close(matrix @ x, 2 * source @ x)


def test_cupy_on_a_stream_of_its_own(gpu):
    cupy, sparse = pytest.importorskip("cupy"), pytest.importorskip("cupyx.scipy.sparse")
    source, x = laplacian(100_000), np.arange(100_000.0)
    for form in (sparse.csr_matrix, sparse.coo_matrix, sparse.csc_matrix):
        matrix = Matrix(form(sp.csr_matrix(source).asformat(form.format)))
        with cupy.cuda.Stream(non_blocking=True):
            y = matrix @ cupy.arange(100_000, dtype="int64")
            solution, info = cg(matrix, y, rtol=1e-13, M="jacobi")
            assert matrix.device.is_gpu and isinstance(solution, cupy.ndarray) and info == 0
            np.testing.assert_allclose(y.get(), source @ x, rtol=1e-12)
            np.testing.assert_allclose(solution.get(), x, atol=1e-4)


@pytest.mark.parametrize(
    ("value", "total"), [(np.int8(100), 200), (np.True_, 2), (np.float32(2.0**127), 2.0**128)]
)
@pytest.mark.parametrize("source", ["scipy", "torch"])
def test_repeats_are_summed_in_the_type_of_the_matrix(source, value, total):
    values, places = np.array([value, value, value]), [[1, 0, 1], [0, 1, 0]]
    if source == "torch":
        repeated = pytest.importorskip("torch").sparse_coo_tensor(
            places, values, (2, 2), check_invariants=True
        )
    else:
        repeated = sp.coo_array((values, tuple(places)), shape=(2, 2))
    assert (Matrix(repeated, dtype="float64") @ np.ones(2)).tolist() == [total / 2, total]


def test_a_graph_records_a_product_or_refuses_it_by_name(device):
    matrix = Matrix(2 * sp.eye(3, format="csr"), device=device)
    x, y = ks.asarray(np.ones(3), device=device), ks.zeros(3, device=device)
    block, image = ks.asarray(np.ones((3, 2)), device=device), ks.zeros((3, 2), device=device)

    def work():
        matrix.matvec(x, beta=1, out=y)
        matrix.T.matmat(block, alpha=3, beta=1, out=image)

    graph = ks.Graph(work, device=device)
    graph.launch()
    graph.launch()
    assert y.numpy().tolist() == [4, 4, 4] and image.numpy().tolist() == [[12, 12]] * 3
    with pytest.raises(ks.InputError, match="sparse product whose vector"):
        ks.Graph(lambda: matrix.matvec(np.ones(3, "float32"), out=y), device=device)
    with pytest.raises(ks.InputError, match="sparse solve"):
        ks.Graph(lambda: cg(matrix, x), device=device)
