"""Fixtures for all tests. KERNSMITH_TEST_DEVICE=cuda runs them on the GPU, and fails if there is none."""

import os

import hypothesis
import pytest
from array_libraries import AXPY, Library

import kernsmith as ks

DEVICE = os.environ.get("KERNSMITH_TEST_DEVICE") or "cpu"

# JAX would otherwise take most of the card from the other libraries.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def device():
    """The device under test."""
    return ks.Device(DEVICE)


@pytest.fixture(scope="session")
def gpu(device):
    """The same, for tests that only a GPU can run."""
    if not device.is_gpu:
        pytest.skip("needs KERNSMITH_TEST_DEVICE=cuda")
    return device


@pytest.fixture(scope="session", params=["kernsmith", "numpy", "torch", "cupy", "jax"])
def library(request, device):
    """Each library that is installed and has arrays on the device under test."""
    if request.param == ("numpy" if device.is_gpu else "cupy"):
        pytest.skip(f"{request.param} has no arrays on {device}")
    return Library(request.param, pytest.importorskip(request.param), device)


@pytest.fixture(scope="session")
def axpy(device):
    return ks.Module(AXPY, device=device).kernel("axpy")
