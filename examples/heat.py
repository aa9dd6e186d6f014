"""Spreads heat along a ring with a kernel that is written for the given weights, on a GPU if there is one."""

import numpy as np

import kernsmith as ks

STENCIL = ks.Template("""
__global__ void step(const float* from, float* to) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= {{ cells }}) return;
    float sum = 0;
    {% for offset, weight in weights|items %}
    sum += float({{ weight }}) * from[(i + {{ cells + offset }}) % {{ cells }}];
    {% endfor %}
    to[i] = sum;
}
""")
CELLS = 1024

device = ks.Device()
source = STENCIL.render(cells=CELLS, weights={-1: 0.25, 0: 0.5, 1: 0.25})
step = ks.Module(source, device=device).kernel("step")

# Arrays of PyTorch or CuPy would do as well as ours.
heat = ks.asarray(np.arange(CELLS) == CELLS // 2, "float32", device=device)
scratch = ks.zeros(CELLS, "float32", device=device)
for _ in range(200):
    step.launch((heat, scratch), grid=CELLS // 256, block=256)
    step.launch((scratch, heat), grid=CELLS // 256, block=256)

variance = ks.Reduction("T h, T centre", "T out", "h * (i - centre) * (i - centre)", "a + b", "0")
print(f"on {device.name}: total heat {ks.integrate.simpson(heat).item():.4f}")
print(f"variance {variance(heat, CELLS // 2).item():.1f}, where theory says 200")
