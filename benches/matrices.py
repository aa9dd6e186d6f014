"""Sparse matrices of the kinds that people have. gmsh makes the meshes, and scikit-fem refines and assembles them."""

import itertools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

# The dimensions and the edge length of each mesh of a unit square or cube with a round hole.
MESHES = {"plate": (2, 0.0051), "channel": (2, 0.0039), "fine": (3, 0.0203), "coarse": (3, 0.0268)}
QUICK_COARSENING = 5


def make_meshes(folder: Path) -> None:
    """Save the meshes, which are small enough to travel with a build, and coarser ones for quick runs."""
    import gmsh
    import numpy as np

    folder.mkdir(parents=True, exist_ok=True)
    gmsh.initialize()
    gmsh.option.setNumber("General.Terminal", 0)
    for (name, (axes, edge)), coarsening in itertools.product(MESHES.items(), (1, QUICK_COARSENING)):
        gmsh.clear()
        shapes = gmsh.model.occ
        if axes == 2:
            body, hole = shapes.addRectangle(0, 0, 0, 1, 1), shapes.addDisk(0.4, 0.5, 0, 0.2, 0.2)
        else:
            body, hole = shapes.addBox(0, 0, 0, 1, 1, 1), shapes.addSphere(0.4, 0.5, 0.5, 0.2)
        shapes.cut([(axes, body)], [(axes, hole)])
        shapes.synchronize()
        for bound in ("Min", "Max"):
            gmsh.option.setNumber(f"Mesh.MeshSize{bound}", edge * coarsening)
        gmsh.model.mesh.generate(axes)
        tags, points, _ = gmsh.model.mesh.getNodes()
        cells = gmsh.model.mesh.getElements(axes)[2][0]
        used, cells = np.unique(cells, return_inverse=True)
        points = points.reshape(-1, 3)[np.argsort(tags)][np.searchsorted(np.sort(tags), used), :axes]
        cells = cells.reshape(-1, axes + 1).astype("int32")
        np.savez_compressed(folder / f"{name}-{coarsening}.npz", points=points.T, cells=cells.T)
    gmsh.finalize()


class Maker:
    """Each method gives one kind of matrix, by its name in the tables. `smaller` ones suit a few cores."""

    def __init__(self, meshes: Path, quick: bool, smaller: bool) -> None:
        self.meshes, self.quick, self.smaller = meshes, quick, smaller

    def mesh(self, name: str, refinements: int) -> Any:
        import numpy as np
        import skfem

        saved = np.load(self.meshes / f"{name}-{QUICK_COARSENING if self.quick else 1}.npz")
        refinements = max(refinements - 2 * self.smaller, 0)
        kind = skfem.MeshTri if MESHES[name][0] == 2 else skfem.MeshTet
        return kind(*(np.ascontiguousarray(saved[it]) for it in ("points", "cells"))).refined(refinements)

    def laplacian(self, name: str, refinements: int, order: int) -> Any:
        import skfem
        from skfem.models.poisson import laplace

        element = getattr(skfem, f"Element{'Tri' if MESHES[name][0] == 2 else 'Tet'}P{order}")()
        mesh = self.mesh(name, refinements)
        return laplace.assemble(skfem.Basis(mesh, element, intorder=order, disable_doflocs=True))

    def both_numberings(self, title: str, *problem: Any) -> dict[str, Any]:
        matrix = self.laplacian(*problem)
        return {title: reordered(matrix), f"{title}, own numbering": matrix}

    def squared(self) -> dict[str, Any]:
        matrix = reordered(self.laplacian("coarse", 1, 1))
        return {"A mesh matrix squared": matrix @ matrix}

    def elasticity(self) -> dict[str, Any]:
        import skfem

        basis = skfem.Basis(self.mesh("coarse", 1), skfem.ElementTetP1(), intorder=1, disable_doflocs=True)
        nodes, blocks = elastic_blocks(basis)
        return {"Tetrahedra, 3 unknowns a node": blocks(reordered(nodes))}

    def saddle_point(self) -> dict[str, Any]:
        """Stokes flow on Taylor-Hood triangles, with the velocities before the pressures."""
        import scipy.sparse as sp
        import skfem
        from scipy.sparse.csgraph import reverse_cuthill_mckee
        from skfem.models.general import divergence
        from skfem.models.poisson import vector_laplace

        velocity = skfem.Basis(
            self.mesh("plate" if self.smaller else "channel", 0),
            skfem.ElementVector(skfem.ElementTriP2()),
            intorder=2,
        )
        coupling = divergence.assemble(velocity, velocity.with_element(skfem.ElementTriP1()))
        matrix = sp.bmat([[vector_laplace.assemble(velocity), coupling.T], [coupling, None]], "csr")
        order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
        order = order[(order >= velocity.N).argsort(kind="stable")]
        return {"Saddle point": matrix[order][:, order]}

    def scattered(self, rows: int) -> tuple[int, Any]:
        import numpy as np

        return rows // (100 if self.quick else 10 if self.smaller else 1), np.random.default_rng(rows)

    def roads(self) -> dict[str, Any]:
        """A street grid that has lost over a third of its streets, with a length for each."""
        import numpy as np

        count, random = self.scattered(2_500_000)
        side = int(count**0.5)
        grid = np.arange(side * side).reshape(side, side)
        ends = np.c_[[grid[:, :-1].ravel(), grid[:, 1:].ravel()], [grid[:-1].ravel(), grid[1:].ravel()]]
        starts, stops = ends[:, random.random(ends.shape[1]) < 0.63]
        streets = with_values(random, starts, stops, (side * side,) * 2)
        return {"Roads": reordered(streets + streets.T)}

    def neighbours(self) -> dict[str, Any]:
        import numpy as np
        from scipy.spatial import KDTree

        count, random = self.scattered(1_000_000)
        points = random.random((count, 3))
        nearest = KDTree(points).query(points, 21, workers=-1)[1][:, 1:]
        matrix = with_values(random, np.arange(count).repeat(20), nearest.ravel(), (count, count))
        return {"20 nearest neighbours": matrix}

    def circuit(self) -> dict[str, Any]:
        """Parts that are wired to others nearby, and eight supply rails that each reach one node in 30."""
        import numpy as np

        count, random = self.scattered(4_000_000)
        nodes, wired = np.arange(count), random.integers(count, size=2 * count)
        near = (wired + random.geometric(0.01, len(wired))) % count
        rails = random.integers(count, size=8).repeat(count // 30)
        starts, ends = np.r_[wired, rails], np.r_[near, random.integers(count, size=len(rails))]
        matrix = with_values(random, np.r_[nodes, starts, ends], np.r_[nodes, ends, starts], (count, count))
        return {"Circuit": matrix}

    def documents(self) -> dict[str, Any]:
        """Lengths are log-normal. Words follow Zipf's law, and are numbered in no order, as by the alphabet."""
        import numpy as np

        count, random = self.scattered(500_000)
        words, rows = 2 * count // 5, np.arange(count).repeat(random.lognormal(4.1, 0.6, count).astype(int))
        ranks = (words ** random.random(len(rows))).astype(int)
        return {"Documents": with_values(random, rows, random.permutation(words)[ranks], (count, words))}

    def small(self) -> dict[str, Any]:
        return {"Tetrahedra, P1, small": reordered(self.laplacian("coarse", 0, 1))}

    def jobs(self) -> list[Callable[[], dict[str, Any]]]:
        return [
            self.small,
            self.saddle_point,
            self.roads,
            self.neighbours,
            self.circuit,
            self.documents,
            self.squared,
            partial(self.both_numberings, "Tetrahedra, P1", "fine", 1, 1),
            partial(self.both_numberings, "Tetrahedra, P2", "coarse" if self.smaller else "fine", 0, 2),
            partial(self.both_numberings, "Triangles, P1", "plate", 3, 1),
            self.elasticity,
        ]


def elastic_blocks(basis: Any) -> tuple[Any, Callable[[Any], Any]]:
    """The nodes' graph with its entries numbered, and what turns any part of it into the matrix of elasticity.

    Both of Lamé's parameters are 1. Nine scalar forms assemble many times faster than one of vectors.
    """
    import numpy as np
    import scipy.sparse as sp
    import skfem

    def derivatives(i: int, j: int) -> Any:
        terms = skfem.BilinearForm(lambda u, v, _: v.grad[i] * u.grad[j]).elemental(basis)
        return sp.csr_matrix((terms.data, tuple(terms.indices)))

    parts = [derivatives(i, j) for i in range(3) for j in range(3)]
    blocks = np.stack([part.data for part in parts], axis=1).reshape(-1, 3, 3)
    blocks = blocks + blocks.transpose(0, 2, 1) + np.einsum("nii,jk->njk", blocks, np.eye(3))
    nodes = sp.csr_matrix((np.arange(len(blocks)), parts[0].indices, parts[0].indptr))
    return nodes, lambda part: sp.bsr_matrix((blocks[part.data], part.indices, part.indptr))


def with_values(random: Any, rows: Any, columns: Any, shape: tuple[int, ...]) -> Any:
    import scipy.sparse as sp

    return sp.csr_matrix((random.random(len(rows)), (rows, columns)), shape)


def reordered(matrix: Any) -> Any:
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
    return matrix[order][:, order].sorted_indices()


def save(job: Callable[[], dict[str, Any]], folder: str) -> list[str]:
    import scipy.sparse as sp

    made = job()
    for name, matrix in made.items():
        sp.save_npz(Path(folder, f"{name}.npz"), matrix.tocsr().sorted_indices(), compressed=False)
    return list(made)


def every_kind(maker: Maker) -> Iterator[tuple[str, Any]]:
    """Each matrix with its name, in sorted compressed rows. All are built first, on every core."""
    import scipy.sparse as sp

    with TemporaryDirectory() as folder:
        with ProcessPoolExecutor(len(os.sched_getaffinity(0)), mp_context=get_context("spawn")) as pool:
            made = list(pool.map(partial(save, folder=folder), maker.jobs()))
        for name in sorted(itertools.chain(*made)):
            yield name, sp.load_npz(Path(folder, f"{name}.npz"))
