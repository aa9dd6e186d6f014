"""The complex functions of generated kernels, against NumPy's, on the branch cuts and at the ends of the range."""

import numpy as np
import pytest

import kernsmith as ks

NAMES = ["sqrt", "exp", "log", "log2", "log10"]
NAMES += [form.format(name) for name in ("sin", "cos", "tan") for form in ("{}", "{}h", "a{}", "a{}h")]
ALL = ks.Elementwise(
    "T z", ", ".join(f"T {name}_z" for name in NAMES), "; ".join(f"{name}_z = {name}(z)" for name in NAMES)
)


def plane(dtype):
    """Every pair of some parts, with both signs of each."""
    limits = np.finfo(dtype)
    top = np.log(limits.max)
    parts = [
        0,
        limits.smallest_subnormal,
        limits.tiny,
        1e-20,
        1e-5,
        0.6,
        0.8,
        1 - limits.epsneg,
        1,
        1 + limits.eps,
    ]
    parts += [np.pi / 2, 2, 9, 25, 85, top + 0.25, 1e9, 1e10, 1e25, limits.max / 3, limits.max]
    parts = np.array([*parts, *np.negative(parts, dtype=float)], limits.dtype)
    z = np.empty((len(parts), len(parts)), dtype)
    z.real, z.imag = parts[:, None], parts
    return z.ravel()


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_functions_agree_with_numpy_in_wider_precision(device, dtype):
    z, limits = plane(dtype), np.finfo(dtype)
    # A GPU's real functions are off by up to 3 units in the last place, and a CPU's by about 1.
    tolerance = (16 if device.is_gpu else 8) * limits.eps
    for name, found in zip(NAMES, ALL(ks.asarray(z, device=device)), strict=True):
        with np.errstate(all="ignore"):
            exact = getattr(np, name.replace("a", "arc", name.startswith("a")))(z.astype(np.clongdouble))
            expected, found = exact.astype(dtype), found.numpy()
            fits = np.isfinite(expected)
            is_close = abs(found - exact) <= tolerance * abs(exact) + limits.tiny
        assert is_close[fits].all(), (name, z[fits & ~is_close], found[fits & ~is_close])
        assert np.isinf(found[~fits]).all(), (name, z[~fits & ~np.isinf(found)])


def test_square_roots_of_zeros_and_infinities(device):
    parts = [0.0, -0.0, 4.0, -4.0, np.inf, -np.inf]
    z = np.array(
        [complex(x, y) for x in parts for y in parts if not abs(x) == abs(y) == 4 and (x or abs(y) != 4)]
    )
    found = ALL(ks.asarray(z, device=device))[0].numpy()
    assert found.tobytes() == np.sqrt(z).tobytes()


def test_powers(device):
    powers = ks.Elementwise(
        "T z, T w",
        "T both, T whole, T of_real, double squared",
        "both = pow(z, w); whole = pow(z, 3); of_real = pow(2, w); squared = norm(z)",
    )
    z = np.array([1 + 2j, -4 + 0j, complex(-4, -0.0), 0, 0, 3 - 1j])
    w = np.array([-2, 0.5, 0.5, 0, 2.5, 0.3 + 2j])
    both, whole, of_real, squared = (
        it.numpy() for it in powers(*(ks.asarray(it, device=device) for it in (z, w)))
    )
    np.testing.assert_allclose([both, of_real], [z**w, 2**w], rtol=1e-14, equal_nan=False)
    assert (whole.tolist(), squared.tolist()) == ((z * z * z).tolist(), [5, 16, 16, 0, 0, 10])


def test_the_preambles_own_functions_and_names_come_first(device):
    preamble = """
        __device__ T sqrt(T z) { return 1; }
        template <class Real> __device__ complex<Real> sin(complex<Real> z) { return 20; }
        template <class Any> __device__ Any norm(Any z) { return 300; }"""
    own = ks.Elementwise("T z", "T w", "w = sqrt(z) + sin(z) + norm(z)", preamble=preamble)
    assert own(ks.asarray([5j], device=device)).item() == 321
