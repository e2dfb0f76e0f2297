"""A new start from a point so far down the tail of an exponential that Newton's method stands.

It goes where the slope leads, by the form of the cones. It is a guess, judged like any other.
"""

from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.optimize import OptimizeResult, linprog

from ocolt.common.arrays import Array
from ocolt.exact.data import ConeData

_FAINT_EXPONENT = -25.0
"""The exponential of this is 1e-11, a slope that steers Newton's method no more."""
_MOST_TAILS = 100
"""Each costs a linear program."""
_SAME_EXPONENT = 1e-11
"""Above the rounding error of a vertex, and below what would move a certified x."""


def at_end_of_tails(data: ConeData, y: Array) -> Array | None:
    """Lowers faint exponentials' arguments until linear rows stop them, if all can be least."""
    n, cones = data.structure.n, data.structure.cones
    A, P = sp.csr_array(data.matrices.A), sp.csr_array(data.matrices.P)
    slack = data.slack(y)
    exponents = cones.first_exponential + 3 * np.arange(cones.exponential)
    scales = slack[exponents + 1]
    faint = exponents[(scales > 0) & (slack[exponents] < _FAINT_EXPONENT * scales)]
    if not 0 < faint.size <= _MOST_TAILS:
        return None
    limits = np.arange(cones.zero, cones.linear)
    held = np.setdiff1d(np.arange(cones.size), np.concatenate([limits, faint]))
    fixed = sp.vstack([A[held], P])
    least = partial(
        linprog,
        A_ub=A[limits],
        b_ub=slack[limits].clip(min=0.0),
        A_eq=fixed,
        b_eq=np.zeros(fixed.shape[0]),
        bounds=np.where(data.q[:, None] == 0, [-np.inf, np.inf], 0.0),
    )
    arguments = -A[faint].toarray()
    found = least(arguments.sum(axis=0))
    # Beside other costs, the certificate cannot weigh one faint slope against another.
    if not found.success or any(_can_fall(row @ found.x, least(row)) for row in arguments):
        return None
    x, z = y[:n] + found.x, y[n:].copy()
    slack = data.slack(x)
    ratios = slack[faint] / slack[faint + 1]
    slopes = z[faint + 2] * np.exp(ratios)
    z[faint], z[faint + 1] = -slopes, slopes * (ratios - 1)
    z[limits] -= found.ineqlin.marginals[: limits.size] * slopes.mean()
    start = np.concatenate([x, z])
    return start if np.isfinite(start).all() else None


def _can_fall(value: float, least: OptimizeResult) -> bool:
    return not least.success or least.fun < value - _SAME_EXPONENT
