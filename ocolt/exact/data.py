"""The numbers of a cone program: minimise ½ xᵀPx + qᵀx subject to b − Ax in the cones.

A point is y = (x, z), with z the multipliers. With K = [[P, Aᵀ], [A, 0]] and c = (q, −b), the
vector Ky + c holds the gradient of the Lagrangian and then minus the slacks.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ocolt.common.arrays import Array, Indices, largest
from ocolt.exact.cones import Cones
from ocolt.exact.scaling import suggest_lengths
from ocolt.exact.vectors import Places, Sparse, to_scipy

_DENSE_SIDE = 260
"""Up to this side, dense arithmetic on K beats the overhead of scipy's sparse matrices."""


class Bounds(NamedTuple):
    """Inequality rows with a single entry of A that no parameter changes."""

    rows: Indices
    columns: Indices
    values: Array


@dataclass(frozen=True, eq=False)
class Structure:
    """What no parameter changes.

    Attributes:
        n: The number of variables.
        primary: The columns of the user's variables, which set the scale of x.
        epigraph: cvxpy's own variables inside curved cones, which can be in other units than x.
        sizes: 1 for each variable, or less for one in far smaller units than x.
        starts: Where each row of K starts among its stored entries.
        columns: The column of each of those.
        fixed_b: Whether b is the same for all parameter values.
        fixed_matrices: Whether P and A are.
    """

    n: int
    cones: Cones
    primary: slice | Indices
    epigraph: Indices
    sizes: Array
    bounds: Bounds
    starts: Places
    columns: Places
    fixed_b: bool
    fixed_matrices: bool

    @cached_property
    def places(self) -> Indices:
        """The place of each stored entry in K, flattened."""
        side = self.starts.size - 1
        return np.repeat(side * np.arange(side), np.diff(self.starts)) + self.columns


class Matrices:
    """K, from the `values` of its stored entries. One object serves while K stays.

    Compiled code reads the values. The other forms are made when something asks for them.
    """

    def __init__(self, structure: Structure, values: Array) -> None:
        self.structure, self.values = structure, values

    @cached_property
    def dense(self) -> bool:
        side = self.structure.starts.size - 1
        return side <= _DENSE_SIDE or 4 * self.values.size > side * side

    @property
    def stored(self) -> Sparse:
        return Sparse(self.structure.starts, self.structure.columns, self.values)

    @cached_property
    def kkt(self) -> Any:
        """K as a numpy array if it is `dense`, and else as a scipy one."""
        structure, side = self.structure, self.structure.starts.size - 1
        if not self.dense:
            return to_scipy(self.stored, side, side)
        kkt = np.zeros(side * side)
        kkt[structure.places] = self.values
        return kkt.reshape(side, side)

    @cached_property
    def absolute(self) -> Any:
        return abs(self.kkt)

    @cached_property
    def curvature(self) -> Array:
        """The diagonal of P."""
        return self.kkt.diagonal()[: self.structure.n]

    @cached_property
    def curved(self) -> slice | Indices:
        """The columns that have curvature."""
        return as_slice(self.curvature.nonzero()[0])

    @cached_property
    def quadratic(self) -> bool:
        return bool(largest(self.curvature) > 0)

    @cached_property
    def P(self) -> Any:
        return self.kkt[: self.structure.n, : self.structure.n]

    @cached_property
    def A(self) -> Any:
        return self.kkt[self.structure.n :, : self.structure.n]

    @cached_property
    def row_sizes(self) -> Array:
        """The sum of |A| along each row, or infinity for an empty row."""
        sizes = self.absolute.dot(np.ones(self.kkt.shape[0]))[self.structure.n :]
        return np.where(sizes > 0, sizes, np.inf)

    @cached_property
    def for_solvers(self) -> tuple[sp.csc_array, sp.csc_array]:
        """The upper triangle of P, and A for the usual second-order cones."""
        cones = self.structure.cones
        upper = np.triu(self.P) if self.dense else sp.triu(self.P)
        A = cones.rotation @ self.A if cones.second_order else self.A
        return sp.csc_array(upper), sp.csc_array(A)


class ConeData:
    """One program. `constant` completes the objective.

    Attributes:
        least_length: Where x is a move from another point, the size of that point.
        source: The template and the θ that gave these numbers, if any did.
    """

    least_length = 0.0
    source: Any = None

    def __init__(self, matrices: Matrices, c: Array, constant: float = 0.0) -> None:
        self.matrices, self.c, self.constant = matrices, c, constant
        self.structure = matrices.structure

    @property
    def q(self) -> Array:
        return self.c[: self.structure.n]

    @property
    def b(self) -> Array:
        return -self.c[self.structure.n :]

    def slack(self, y: Array) -> Array:
        return self.b - self.matrices.A @ y[: self.structure.n]

    def objective(self, y: Array) -> float:
        x = y[: self.structure.n]
        return float(x @ (0.5 * (self.matrices.P @ x) + self.q) + self.constant)

    @cached_property
    def lengths(self) -> Array:
        """The lengths that the data suggests for x, sorted: those of the rows and the objective."""
        lengths = np.empty(self.c.size)
        count = suggest_lengths(self.matrices.stored, self.structure.n, self.c, lengths)
        return np.sort(lengths[:count])


def as_slice(indices: Indices) -> slice | Indices:
    """Sorted indices as a slice if they have no gap, since a slice needs no copy."""
    if indices.size and indices[-1] - indices[0] + 1 == indices.size:
        return slice(int(indices[0]), int(indices[-1]) + 1)
    return indices
