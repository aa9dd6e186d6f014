"""Fixtures for all tests. KERNSMITH_TEST_DEVICE=cuda runs them on the GPU, and fails if there is none."""

import os

import hypothesis
import kernsmith as ks
import pytest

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
