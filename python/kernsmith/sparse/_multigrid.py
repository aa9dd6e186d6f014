"""What a user can tell algebraic multigrid about a matrix."""

from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._errors import InputError
from ._input import converted


class AMG:
    """Algebraic multigrid as a solver's `M`, with what it should know beyond the matrix. `AMG()` is "amg".

    It holds only these settings. The levels are made by the first solve, and kept by the `Matrix`.

    Args:
        near_null_space: The vectors that the matrix nearly takes to zero, as real columns. The default is the
            constants, which suit diffusion.
        coordinates: For elasticity, the position of each node as a row of 2 or 3. Their rigid motions are the
            near-null space. The unknowns must be displacements, with those of a node next to each other.
    """

    def __init__(self, *, near_null_space: Any = None, coordinates: Any = None) -> None:
        if near_null_space is not None and coordinates is not None:
            raise InputError("give either `near_null_space` or `coordinates`, not both")
        name, given = (
            ("near_null_space", near_null_space) if coordinates is None else ("coordinates", coordinates)
        )
        self._given: dict[str, Any] = {}
        self._options = None
        if given is not None:
            table = converted(_core.asarray(given).numpy(), np.float64)
            if table.ndim > 2:
                raise InputError(f"`{name}` must be a table, but it has the shape {table.shape}")
            self._given = {name: table.copy()}
            columns = table.shape[1] if table.ndim == 2 else 1
            self._options = _core.MultigridOptions(coordinates is not None, columns, table.ravel())

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(AMG, **self._given), ()
