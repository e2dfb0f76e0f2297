"""Finding the rounds in which other code may rightly have picked another subgradient."""

from collections.abc import Callable

import numpy as np

from ocolt.common.arrays import Array, Mask, length
from ocolt.theory.record import Record

_NUDGE = 1e-9
"""A kink this near to a point, relative to the size of the points, counts as lying on it."""
_LONGER = 1e3
"""Over a span so many times longer, a smooth gradient changes about so many times more."""


def kinks(run: Record) -> Mask:
    """The rounds in which a subgradient that the method may see is not unique."""
    statement = run.problem.statement
    gradients: list[Callable[[Array, Array], Array]] = [statement.f.jacobian]
    if statement.m and "constraint-gradients" in run.method.feedback:
        gradients.append(statement.g.jacobian)
    direction = np.random.default_rng(0).normal(size=run.problem.dim)
    nudge = _NUDGE * run.size * direction / length(direction)

    def jumps(gradient: Callable[[Array, Array], Array], x: Array, row: Array) -> bool:
        """Across a kink the gradient changes as much over a short span as over a long one."""
        ahead = gradient(x + nudge, row)
        near = np.linalg.norm(ahead - gradient(x - nudge, row))
        far = np.linalg.norm(
            gradient(x + _LONGER * nudge, row) - gradient(x - _LONGER * nudge, row)
        )
        return bool(near > far / 10 and near > _NUDGE * np.linalg.norm(ahead))

    rounds = zip(run.x, run.rows, strict=True)
    with np.errstate(all="ignore"):  # A nudge may leave the function's domain.
        return np.array([any(jumps(each, x, row) for each in gradients) for x, row in rounds])
