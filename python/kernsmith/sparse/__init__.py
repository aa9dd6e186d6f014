"""Sparse products in the layout that suits each matrix, and iterative solvers.

`solve` chooses a method. `cg`, `minres`, `bicgstab` and `gmres` have SciPy's arguments and results.
"""

from ._matrix import Matrix
from ._multigrid import AMG
from ._scipy_solvers import bicgstab, cg, gmres, minres
from ._solve import Solution, solve

__all__ = ["AMG", "Matrix", "Solution", "bicgstab", "cg", "gmres", "minres", "solve"]

# Pickles name the public module.
for _class in (AMG, Matrix, Solution):
    _class.__module__ = __name__
