"""Bends a steel beam under its own weight: scikit-fem assembles it, and we solve it, on a GPU if there is one."""

import numpy as np
import skfem
from skfem.models.elasticity import lame_parameters, linear_elasticity

import kernsmith as ks

LENGTH, SIDE = 2.0, 0.2  # m
YOUNG, POISSON, WEIGHT = 210e9, 0.3, 7850 * 9.81  # Pa, none, N/m^3
CELLS = 4  # across the beam; raise it for a finer mesh

across = np.linspace(0, SIDE, CELLS + 1)
mesh = skfem.MeshHex.init_tensor(np.linspace(0, LENGTH, 10 * CELLS + 1), across, across)
basis = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementHex1()), intorder=2)
stiffness = linear_elasticity(*lame_parameters(YOUNG, POISSON)).assemble(basis)
load = skfem.LinearForm(lambda v, _: -WEIGHT * v[2]).assemble(basis)

# One end is held by a wall, so its nodes leave the system.
is_free = mesh.p[0] > 0
free = basis.nodal_dofs[:, is_free].T.ravel()
A = ks.sparse.Matrix(stiffness[free][:, free], device=ks.Device())

# The nodes' positions tell multigrid about rigid motions, which cost the beam no energy.
found = ks.sparse.solve(A, load[free], M=ks.sparse.AMG(coordinates=mesh.p.T[is_free]))
print(f"{len(free)} unknowns on {A.device}: {found.iterations} iterations of {found.method}")
theory = 1.5 * WEIGHT * LENGTH**4 / (YOUNG * SIDE**2)
print(f"the tip sinks by {-1e3 * found.x[2::3].min():.3f} mm, where beam theory says {1e3 * theory:.3f}")
