"""`kernsmith.integrate` against SciPy."""

import inspect

import numpy as np
import pytest
import scipy.integrate
from hypothesis import given
from hypothesis import strategies as st

import kernsmith as ks
from kernsmith import integrate

RULES = ["trapezoid", "simpson", "romb", "cumulative_trapezoid", "cumulative_simpson"]
CUBES = [n**3 for n in range(10)]


@pytest.mark.parametrize("rule", RULES)
def test_signatures_are_scipys(rule):
    ours, theirs = (
        inspect.signature(getattr(it, rule)).parameters.values() for it in (integrate, scipy.integrate)
    )
    described = [[(it.name, it.kind, it.default) for it in all_] for all_ in (ours, theirs)]
    added = [it for it in described[0] if it[0] in ("even", "time_unit")]
    assert all(kind == inspect.Parameter.KEYWORD_ONLY for _, kind, _ in added)
    assert [it for it in described[0] if it not in added] == described[1]


@pytest.mark.parametrize("rule", RULES)
@given(data=st.data())
def test_agrees_with_scipy(device, rule, data):
    random = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    shape = data.draw(st.lists(st.integers(1, 4), max_size=2))
    axis = data.draw(st.integers(0, len(shape)))
    n = data.draw(st.sampled_from([2, 3, 5, 33, 257] + ([] if rule == "romb" else [4, 6, 31, 32, 1000])))
    shape.insert(axis, n)
    # Each kernel takes a moment to compile on a GPU, and the Rust tests go through every type there.
    dtype = np.dtype(data.draw(st.sampled_from(["f4"] if device.is_gpu else ["f8", "f4", "i4", "c16"])))
    y = random.normal(size=shape) * 100
    y = (y + 1j * random.normal(size=shape) if dtype.kind == "c" else y).astype(dtype)
    samples = ks.asarray(y, device=device)
    if data.draw(st.booleans()):
        y, samples, axis = y.T, samples.T, len(shape) - 1 - axis

    options = {"axis": axis - data.draw(st.sampled_from([0, y.ndim]))}
    spacing = data.draw(st.sampled_from(["dx"] if rule == "romb" else ["dx", "line", "grid"]))
    if spacing == "dx":
        options["dx"] = data.draw(st.floats(0.125, 8))
    elif spacing == "line":
        options["x"] = random.uniform(0.5, 1.5, n).cumsum().tolist()
    else:
        options["x"] = random.uniform(0.5, 1.5, y.shape).cumsum(axis)
    if rule.startswith("cumulative") and data.draw(st.booleans()):
        options["initial"] = 0 if rule == "cumulative_trapezoid" else 2.5

    expected = getattr(scipy.integrate, rule)(y.astype(np.result_type(dtype, float)), **options)
    found = getattr(integrate, rule)(samples, **options).numpy()
    assert (found.shape, found.dtype) == (np.shape(expected), float if dtype.kind == "i" else dtype)
    tolerance = (1e-6 if dtype == np.float32 else 1e-12) * 8 * np.abs(y).sum(axis).max()
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance, equal_nan=False)


def test_results_are_of_the_callers_library(library):
    y = np.arange(15, dtype=np.float32).reshape(3, 5) ** 2
    x = np.float32([0, 1, 3, 4, 8])
    for positions in x.tolist(), library.array(x):
        found = integrate.cumulative_trapezoid(library.array(y), positions)
        assert library.owns(found)
        np.testing.assert_array_equal(
            library.host(found), scipy.integrate.cumulative_trapezoid(y, x), strict=True
        )
    assert float(integrate.trapezoid(library.array(y[0]))) == 22
    weights = integrate.trapezoid_weights(3, dtype="float32", like=library.array(x))
    assert library.owns(weights)
    assert library.host(weights).tolist() == [0.5, 1, 0.5]


def test_lists_and_the_like_give_numpy():
    area = integrate.trapezoid([1, 2, 3])
    assert (type(area), area) == (np.float64, 4)
    assert integrate.trapezoid(range(3), dx=np.float32(0.5)) == 1
    assert integrate.trapezoid([]) == 0
    assert integrate.trapezoid(np.array([1, 2, 3], ">f8")[::-1], x=(0, 1, 3), dx=None) == 5.5
    running = integrate.cumulative_simpson([[1, 1, 1]], dx=[[2]], initial=[[1]])
    assert running.tolist() == [[1, 3, 5]]
    assert running.flags.writeable


def test_scikit_cudas_names():
    assert integrate.simps(CUBES) == pytest.approx(1642.5)
    assert integrate.simps(CUBES, 2.0, "first") == pytest.approx(2 * 1644.5)
    assert integrate.simps(CUBES, even="last") == pytest.approx(1640.5)
    assert integrate.trapz(CUBES, 0.5) == scipy.integrate.trapezoid(CUBES, dx=0.5)
    assert integrate.gen_simps_mult(10, np.float64) @ CUBES == pytest.approx(1642.5)
    np.testing.assert_array_equal(
        integrate.gen_trapz_mult(3, np.complex64), np.complex64([0.5, 1, 0.5]), strict=True
    )
    assert integrate.gen_trapz2d_mult((2, 3), np.float32).tolist() == [[0.25, 0.5, 0.25]] * 2


@pytest.mark.parametrize("rule", ["trapezoid", "simpson"])
@given(rows=st.integers(2, 9), columns=st.integers(2, 9))
def test_grids_and_weights(rule, rows, columns):
    random, reference = np.random.default_rng(rows * columns), getattr(scipy.integrate, rule)
    z, x = random.uniform(1, 2, (rows, columns)), random.uniform(1, 2, columns).cumsum()
    volume = pytest.approx(reference(reference(z, dx=0.5), dx=3.0))
    assert getattr(integrate, f"{rule}_2d")(z, 0.5, 3.0) == volume
    assert (getattr(integrate, f"{rule}_weights_2d")(z.shape, dx=0.5, dy=3.0) * z).sum() == volume
    assert z @ getattr(integrate, f"{rule}_weights")(columns, x=x) == pytest.approx(reference(z, x))
    if rule == "trapezoid":
        assert integrate.trapz2d(z, 0.5, 3.0) == volume


def test_rombergs_table_is_scipys(capsys):
    tables = []
    for library in integrate, scipy.integrate:
        library.romb(np.sin(np.arange(9.0)), 0.5, show=True)
        tables.append([line.split() for line in capsys.readouterr().out.splitlines() if "." in line])
    assert tables[0] == tables[1]
    assert len(tables[0]) == 4


@pytest.mark.parametrize(
    "call",
    [
        lambda: integrate.trapezoid(3.0),
        lambda: integrate.trapezoid(["a", "b"]),
        lambda: integrate.trapezoid([1, 2], x=[1, 2, 3]),
        lambda: integrate.trapezoid([1, 2], axis=1),
        lambda: integrate.trapezoid([1, 2], axis=-(2**63)),
        lambda: integrate.trapezoid([1, 2], dx=1j),
        lambda: integrate.trapezoid([1, 2], dx="wide"),
        lambda: integrate.simpson([]),
        lambda: integrate.simpson([1, 2], even="odd"),
        lambda: integrate.romb([1, 2, 3, 4]),
        lambda: integrate.cumulative_trapezoid([1, 2], initial=1),
        lambda: integrate.cumulative_simpson([1, 2, 3], x=[0, 2, 1]),
        lambda: integrate.trapz([[1, 2]]),
        lambda: integrate.trapz2d([1, 2]),
        lambda: integrate.trapz2d([[1, 2]], dx=1j),
        lambda: integrate.trapezoid_weights(-1),
        lambda: integrate.gen_trapz_mult(3, int),
        lambda: integrate.gen_trapz2d_mult((3,), float),
    ],
)
def test_bad_input_is_a_value_error(call):
    with pytest.raises(ks.InputError):
        call()


def test_dates_and_durations_are_positions():
    days = np.array(["2032-02-28", "2032-02-29", "2032-03-02"], "M8[D]")
    with pytest.warns(UserWarning, match="times days"):
        assert ks.integrate.trapezoid([1, 2, 4], days) == 7.5
    for x in (days, days.astype("M8[ns]"), days - days[0], days.tolist(), days.astype("M8[s]").tolist()):
        assert ks.integrate.trapezoid([1, 2, 4], x, time_unit="h") == 180
    assert ks.integrate.trapezoid([1, 1, 1], dx=np.timedelta64(90, "s"), time_unit="minutes") == 3
    close = np.array([2**60, 2**60 + 1], "M8[ns]")
    assert ks.integrate.cumulative_trapezoid([1, 3], close, time_unit="ns").tolist() == [2]
    for x, unit in [(np.array([0, "NaT"], "m8[s]"), "s"), ([0, 1], "s"), (days[:2], "M"), (days[:2], "x")]:
        with pytest.raises(ks.InputError):
            ks.integrate.trapezoid([1, 2], x, time_unit=unit)
