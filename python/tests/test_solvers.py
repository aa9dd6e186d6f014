"""The solvers of `kernsmith.sparse`, against SciPy."""

import pickle
import threading

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse import linalg

import kernsmith as ks
from kernsmith import sparse

pytestmark = pytest.mark.filterwarnings("error")

NAMES = ["cg", "minres", "bicgstab", "gmres"]
SIZE = 60
B = np.random.default_rng(0).uniform(-1, 1, SIZE)


def chain(name="cg", size=SIZE):
    """A tridiagonal matrix of the hardest kind that the method takes."""
    diagonal = np.linspace(2.5, 30, size)
    diagonal[::3] *= -1 if name == "minres" else 1
    upper = -1.0 if name in ("cg", "minres") else 0.5
    return sp.diags_array([-1.0, diagonal, upper], offsets=[-1, 0, 1], shape=(size, size)).tocsr()


def residual(A, b, x):
    return np.linalg.norm(b - A @ x) / np.linalg.norm(b)


@pytest.mark.parametrize("name", NAMES)
def test_the_iterates_are_scipys(name, device):
    source, ours, theirs = chain(name), [], []
    options = {"rtol": 1e-13, "maxiter": 4}
    # Only GMRES applies its preconditioner on another side than SciPy's.
    options |= {"restart": 3, "callback_type": "x"} if name == "gmres" else {"M": sp.diags_array(2 + B)}
    getattr(linalg, name)(source, B, B, callback=lambda x: theirs.append(x.copy()), **options)
    x, info = getattr(sparse, name)(
        sparse.Matrix(source, device=device), B, B, callback=ours.append, **options
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)
    assert info == 4 and residual(source, B, x) == min(residual(source, B, it) for it in ours)


@pytest.mark.parametrize("name", NAMES)
def test_every_form_of_matrix_and_preconditioner(name):
    source, solve = chain(name), getattr(sparse, name)
    weights = 1 / abs(source.diagonal())
    inverse = sp.diags_array(weights)
    for A, M, b in [
        (source, "jacobi", B + 1j),
        (source.toarray(), inverse.toarray(), B[:, None]),
        (linalg.aslinearoperator(source), linalg.aslinearoperator(inverse), B),
        (source.dot, lambda r: weights * r, B.tolist()),
        (sparse.Matrix(source.T).T, sparse.Matrix(inverse), B),
    ]:
        for x0 in (None, "Mb"):
            x, info = solve(A, b, x0, rtol=1e-10, M=M, maxiter=25)
            assert info == 0 and x.shape == (SIZE,) and residual(source, np.ravel(b), x) <= 1e-10


@pytest.mark.parametrize("name", NAMES)
def test_functions_get_the_kind_of_array_that_b_is(name, library, device):
    source, seen = chain(name), set()
    inverse = sp.diags_array(1 / abs(source.diagonal()))
    b = library.array(B.astype("float32"))

    def noting(apply):
        def function(x):
            seen.add((type(x), ks.asarray(x).device, threading.get_ident()))
            return apply(x)

        return function

    A, M = (noting(sparse.Matrix(it, dtype="float32").matvec) for it in (source, inverse))
    found = sparse.solve(A, b, method=name, M=M, callback=noting(id))
    assert seen == {(type(b), device, threading.get_ident())} and type(found.x) is type(b)
    assert found.iterations < 25 and residual(source, B, ks.asarray(found.x).numpy()) < 2e-5


def test_cupy_functions_on_a_stream_of_their_own(gpu):
    cupy, cupyx = pytest.importorskip("cupy"), pytest.importorskip("cupyx.scipy.sparse.linalg")
    source = chain("gmres", 200_000)
    with cupy.cuda.Stream(non_blocking=True):
        A, b = pytest.importorskip("cupyx.scipy.sparse").csr_matrix(source), cupy.ones(200_000)
        weights = 1 / A.diagonal()
        for operator in (A, cupyx.aslinearoperator(A), lambda x: A @ x):
            for solve in (sparse.gmres, sparse.bicgstab):
                x, info = solve(operator, b, rtol=1e-10, maxiter=30, M=lambda r: weights * r)
                assert info == 0 and residual(source, b.get(), x.get()) <= 1e-10


def test_solve_says_what_it_chose():
    for kind, method in [("cg", "cg"), ("minres", "minres"), ("gmres", "bicgstab")]:
        found = sparse.solve(chain(kind), B)
        assert (found.converged, found.method, found.preconditioner) == (True, method, "jacobi")
        assert "symmetric" in found.reason and found.relative_residual <= 1e-8
        assert found.relative_residual == pytest.approx(residual(chain(kind), B, found.x), rel=1e-4)
    with pytest.warns(RuntimeWarning, match="iteration limit"):
        found = sparse.solve(chain(), B, method="gmres", M=None, maxiter=5, restart=2)
    assert (found.converged, found.iterations, found.preconditioner) == (False, 5, "none")


def test_multigrid_is_kept_and_follows_new_values(device):
    side = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(60, 60))
    source, b = sp.kronsum(side, side).tocsr(), np.ones(3600)
    matrix = sparse.Matrix(source, device=device)
    for name in NAMES:
        found = sparse.solve(matrix, b, method=name, M="amg")
        assert found.iterations < 25 and residual(source, b, found.x) <= 1e-8
        assert found.multigrid["levels"][0]["rows"] == 3600 and not found.multigrid["refreshed"]
    matrix.replace_values(-3 * source)
    found = sparse.solve(matrix, b, M=sparse.AMG())
    assert found.multigrid["refreshed"] and residual(-3 * source, b, found.x) <= 1e-8
    vectors = np.stack([b, np.arange(3600)]).T
    copied = pickle.loads(pickle.dumps(sparse.AMG(near_null_space=vectors)))
    assert sparse.solve(matrix, b, M=copied).multigrid["near_null_vectors"] == 2
    found = sparse.solve(source, b.astype("complex128"), M="amg")
    assert residual(source, b, found.x) <= 1e-8 and "levels" not in repr(found)
    assert sparse.solve(matrix, b).multigrid is None
    for options, message in [
        ({"coordinates": vectors}, "3600 nodes and 3600 rows"),
        ({"coordinates": vectors, "near_null_space": vectors}, "not both"),
        ({"near_null_space": 1j * b}, "complex"),
        ({"near_null_space": vectors[None]}, "must be a table"),
    ]:
        with pytest.raises(ks.InputError, match=message):
            sparse.cg(matrix, b, M=sparse.AMG(**options))


def test_the_arguments_of_gmres_and_minres(capsys):
    source, ours, theirs = chain("gmres"), [], []
    for solve, seen in ((sparse.gmres, ours), (linalg.gmres, theirs)):
        assert solve(source, B, restart=4, maxiter=2, callback=seen.append, callback_type="pr_norm")[1] == 2
        with pytest.warns(DeprecationWarning, match="callback_type"):
            assert solve(source, B, restart=4, maxiter=3, callback=seen.append)[1] == 3
    np.testing.assert_allclose(ours, theirs)
    assert type(ours[0]) is type(theirs[0])
    x, info = sparse.minres(chain(), B, shift=7.0, rtol=1e-9, check=True, show=True)
    assert info == 0 and residual(chain() - 7 * sp.eye_array(SIZE), B, x) <= 1e-9
    assert "converged in" in capsys.readouterr().out


def test_failures_say_why():
    side = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(100, 100))
    poisson, ones = sp.kronsum(side, side).astype("float32"), np.ones(10_000, "float32")
    with pytest.warns(RuntimeWarning, match="(?s)rounding keeps.*double precision.*SciPy"):
        x, info = sparse.cg(poisson, ones)
    theirs, their_info = linalg.cg(poisson, ones)
    assert (
        0 < info < 2000 and their_info == 0 and residual(poisson, ones, x) < residual(poisson, ones, theirs)
    )
    for solve, A, M, cause in [
        (sparse.gmres, sp.eye_array(SIZE, k=1), "jacobi", "zero in row 1"),
        (sparse.bicgstab, lambda x: x * np.nan, None, "NaN"),
        (sparse.minres, chain(), lambda r: r * np.sign(B), "preconditioner is not definite"),
        (sparse.cg, chain(), np.zeros_like, "preconditioner is not definite"),
    ]:
        with pytest.warns(RuntimeWarning, match=cause):
            x, info = solve(A, B, M=M)
        assert info == -1 and np.isfinite(x).all()


def test_mistakes_and_exceptions_reach_the_caller():
    matrix = sparse.Matrix(chain())
    for mistake, message in [
        (lambda: sparse.solve(matrix, B, method="lu"), "no method .lu.: expected one of auto, cg"),
        (lambda: sparse.solve(matrix, B, method="cg", restart=3), "`restart` is for the method"),
        (lambda: sparse.gmres(matrix, B, restart=0), "at least one"),
        (lambda: sparse.gmres(matrix, B, callback=id, callback_type="y"), "pr_norm"),
        (lambda: sparse.minres(chain("gmres"), B, check=True), "`A` is not symmetric"),
        (lambda: sparse.minres(matrix, B, M=chain("gmres"), check=True), "`M` is not symmetric"),
        (lambda: sparse.cg(matrix.dot, B, M="jacobi"), "an operator does not give"),
        (lambda: sparse.cg(matrix, B, M=sp.eye_array(3)), "`M` has the shape .3, 3."),
        (lambda: sparse.cg(matrix, B, M=lambda r: r[1:]), "`M` returned the shape .59."),
        (lambda: sparse.cg(lambda x: 1j * x, B), "make b complex"),
        (lambda: sparse.cg(lambda x: None, B), "the result of `A`"),
        (lambda: sparse.cg(matrix, B, M=3), "`M` must be a matrix"),
        (lambda: sparse.cg(matrix, B, "b"), "`x0` must be"),
        (lambda: sparse.cg(matrix, B, callback=lambda x: matrix.replace_values(chain())), "under way"),
    ]:
        with pytest.raises(ks.InputError, match=message):
            mistake()
    for options in ({"M": lambda r: 1 // 0}, {"callback": lambda r: 1 // 0, "callback_type": "pr_norm"}):
        with pytest.raises(ZeroDivisionError):
            sparse.gmres(matrix, B, **options)
    # A function may make the matrix plan for another type, and it can have new values afterwards.
    assert sparse.cg(matrix, B, callback=lambda x: matrix @ (1j * x))[1] == 0
    matrix.replace_values(2 * chain())
    assert residual(2 * chain(), B, sparse.cg(matrix, B)[0]) <= 1e-5
