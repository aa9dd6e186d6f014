"""The same few operations on the arrays of each library, for tests that hold for all of them."""

import subprocess
import sys
from dataclasses import dataclass
from types import ModuleType

import numpy as np

import kernsmith as ks

AXPY = """
__global__ void axpy(const float* x, float* y, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}"""


@dataclass(frozen=True)
class Library:
    name: str
    module: ModuleType
    device: ks.Device

    def array(self, values):
        values = np.array(values)
        match self.name:
            case "kernsmith":
                return ks.asarray(values, device=self.device)
            case "torch":
                return self.module.from_numpy(values).to(str(self.device))
            case "jax":
                return self.module.device_put(
                    values, self.module.devices("gpu" if self.device.is_gpu else "cpu")[0]
                )
        return self.module.asarray(values)

    def host(self, array):
        """The elements as the library itself reads them."""
        match self.name:
            case "kernsmith":
                return array.numpy()
            case "torch":
                return array.cpu().numpy()
            case "cupy":
                return array.get()
        return np.asarray(array)

    def address(self, array):
        match self.name:
            case "kernsmith":
                return array.address
            case "torch":
                return array.data_ptr()
            case "cupy":
                return array.data.ptr
            case "jax":
                return array.unsafe_buffer_pointer()
        return array.ctypes.data

    def view(self, array):
        """The library's view of another's array."""
        if self.name == "kernsmith":
            return ks.asarray(array)
        return (self.module.numpy if self.name == "jax" else self.module).from_dlpack(array)

    def owns(self, array):
        name = {"kernsmith": "Array", "torch": "Tensor", "jax": "Array"}.get(self.name, "ndarray")
        return isinstance(array, getattr(self.module, name))


def run_python(code, **options):
    """What `code` prints in a new interpreter."""
    run = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=120, check=False, **options
    )
    assert run.returncode == 0, run.stderr
    return run.stdout.strip()
