"""Linear systems of the kinds that multigrid is for, assembled by scikit-fem on gmsh's meshes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from benches.matrices import Maker

JUMP = 1e4
ANISOTROPY = 1e-3


@dataclass(frozen=True)
class Problem:
    """`matrix x = b`, with the unknowns of a node next to each other."""

    matrix: Any
    b: Any
    symmetric: bool = True
    # A row for each node, if the unknowns are displacements.
    coordinates: Any = None


def linear_basis(mesh: Any) -> Any:
    import skfem

    element = skfem.ElementTriP1() if mesh.dim() == 2 else skfem.ElementTetP1()
    return skfem.Basis(mesh, element, intorder=1, disable_doflocs=True)


def assembled(mesh: Any, form: Callable[[Any, Any, Any], Any]) -> Any:
    import skfem

    return skfem.BilinearForm(form).assemble(linear_basis(mesh))


def gradients(u: Any, v: Any, _: Any = None) -> Any:
    return (u.grad * v.grad).sum(axis=0)


def free_nodes(matrix: Any, fixed: Any) -> Any:
    """The nodes that are not fixed, numbered by reverse Cuthill-McKee."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
    return order[~fixed[order]]


def random_load(matrix: Any) -> Any:
    import numpy as np

    return np.random.default_rng(1).random(matrix.shape[0])


def fixed_at_walls(mesh: Any, matrix: Any, symmetric: bool = True) -> Problem:
    free = free_nodes(matrix, (abs(mesh.p - 0.5) > 0.5 - 1e-9).any(axis=0))
    matrix = matrix[free][:, free].sorted_indices()
    return Problem(matrix, random_load(matrix), symmetric)


def poisson(mesh: Any) -> Problem:
    return fixed_at_walls(mesh, assembled(mesh, gradients))


def jumps(mesh: Any) -> Problem:
    """A chequerboard of 8 by 8 squares, whose edges the mesh does not follow."""

    def form(u: Any, v: Any, w: Any) -> Any:
        return JUMP ** ((8 * w.x).astype(int).sum(axis=0) % 2) * gradients(u, v)

    return fixed_at_walls(mesh, assembled(mesh, form))


def anisotropy(mesh: Any) -> Problem:
    """Diffusion is a thousand times faster along one direction, which the mesh does not follow."""

    def form(u: Any, v: Any, _: Any) -> Any:
        along_u, along_v = (0.8 * it.grad[0] + 0.6 * it.grad[1] for it in (u, v))
        return along_u * along_v + ANISOTROPY * gradients(u, v)

    return fixed_at_walls(mesh, assembled(mesh, form))


def grid_anisotropy(side: int) -> Problem:
    """Five points on a grid, along whose rows diffusion is a thousand times faster."""
    import scipy.sparse as sp

    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
    matrix = sp.kronsum(line, ANISOTROPY * line, "csr")
    return Problem(matrix, random_load(matrix))


def convection(mesh: Any, diffusion: float) -> Problem:
    """A wind that circles the square, with streamline diffusion where the cells are too large for the rest."""
    import numpy as np

    def form(u: Any, v: Any, w: Any) -> Any:
        x, y = 2 * w.x - 1
        wind = np.stack([y * (1 - x * x), -x * (1 - y * y)])
        speed = np.linalg.norm(wind, axis=0) + 1e-30
        along_u, along_v = ((wind * it.grad).sum(axis=0) for it in (u, v))
        added = np.maximum(w.h * speed / 2 - diffusion, 0) / speed**2
        return diffusion * gradients(u, v) + along_u * v + added * along_u * along_v

    return fixed_at_walls(mesh, assembled(mesh, form), symmetric=False)


def neumann(mesh: Any) -> Problem:
    import numpy as np

    matrix = assembled(mesh, gradients)
    order = free_nodes(matrix, np.zeros(matrix.shape[0], bool))
    b = random_load(matrix)
    return Problem(matrix[order][:, order].sorted_indices(), b - b.mean())


def elasticity(mesh: Any) -> Problem:
    """A cube that is clamped at one face."""
    import numpy as np

    from benches.matrices import elastic_blocks

    nodes, blocks = elastic_blocks(linear_basis(mesh))
    free = free_nodes(nodes, mesh.p[0] < 1e-9)
    matrix = blocks(nodes[free][:, free].sorted_indices()).tocsr()
    return Problem(matrix, random_load(matrix), coordinates=np.ascontiguousarray(mesh.p.T[free]))


def on_mesh(maker: Maker, name: str, refinements: int, problem: Callable[[Any], Problem]) -> Problem:
    return problem(maker.mesh(name, refinements))


def every_problem(maker: Maker) -> dict[str, Callable[[], Problem]]:
    """Each has about 250,000 unknowns."""
    on = partial(partial, on_mesh, maker)
    return {
        "Poisson, triangles": on("channel", 1, poisson),
        "Poisson, tetrahedra": on("coarse", 1, poisson),
        "Jumps of 10^4": on("channel", 1, jumps),
        "Anisotropy, triangles": on("channel", 1, anisotropy),
        "Anisotropy, grid": partial(grid_anisotropy, 100 if maker.quick else 500),
        "Elasticity, tetrahedra": on("fine", 0, elasticity),
        "Convection, diffusion 10^-2": on("channel", 1, partial(convection, diffusion=1e-2)),
        "Convection, diffusion 10^-4": on("channel", 1, partial(convection, diffusion=1e-4)),
        "Neumann, singular": on("channel", 1, neumann),
    }
