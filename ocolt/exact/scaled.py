"""A program in the units of one point, for the code outside the compiled loop."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from ocolt.common.arrays import Array, Indices
from ocolt.exact.certificate import evaluate
from ocolt.exact.cones import product
from ocolt.exact.cones.face import Face
from ocolt.exact.cones.second_order import DIAGONAL, NORMAL_WEIGHT, RAY_WEIGHT, VECTORS
from ocolt.exact.data import ConeData
from ocolt.exact.factors import factorized
from ocolt.exact.jit import with_fixed_types
from ocolt.exact.linearization import linearize
from ocolt.exact.scaling import FLOOR, Scaling, choose_units
from ocolt.exact.vectors import to_scipy
from ocolt.exact.workspace import new_linearization, new_scaling

_choose_units = with_fixed_types(choose_units)


class Scaled:
    """The units that the certificate takes from `origin`.

    Attributes:
        units: The unit of each entry of y.
        factors: What each row of Ky + c is multiplied by.
        weights: The size of each entry's terms, in the units of the objective.
        scale: The size of x.
        magnification: The factor by which large multipliers magnify errors.

    Args:
        room: Memory from `new_scaling` for this structure, which no other `Scaled` still needs.
    """

    def __init__(self, data: ConeData, origin: Array, room: Scaling | None = None) -> None:
        self.data = data
        self.origin = np.array(origin, dtype=float).reshape(data.c.shape)
        self._scaling = scaling = room or new_scaling(data.structure)
        scaling.kkt.values[:] = data.matrices.values
        scaling.c[:] = data.c
        scaling.summary["least_length"] = data.least_length
        _choose_units(scaling, self.origin, self.origin, FLOOR)
        self.units: Array = scaling.entries["unit"].copy()
        self.factors: Array = scaling.entries["factor"].copy()
        self.weights: Array = scaling.entries["weight"].copy()
        self.scale: float = scaling.summary["scale"].item()
        self.magnification: float = scaling.summary["magnification"].item()

    @cached_property
    def matrix(self) -> Any:
        """K in these units."""
        kkt = self.data.matrices.kkt
        if self.data.matrices.dense:
            return kkt * self.units * self.factors[:, None]
        values = kkt.data * self.units[kkt.indices] * np.repeat(self.factors, np.diff(kkt.indptr))
        return sp.csr_array((values, kkt.indices, kkt.indptr), shape=kkt.shape)

    @cached_property
    def absolute(self) -> Any:
        return abs(self.matrix)

    def equations(self, y: Array) -> Array:
        """Ky + c in these units."""
        return (self.data.matrices.kkt.dot(y) + self.data.c) * self.factors

    def errors(self, y: Array) -> Array:
        """The errors in the optimality conditions. It makes a projection."""
        evaluate(self._scaling, np.array(y, dtype=float).reshape(self.origin.shape))
        return self._scaling.errors.copy()

    def without_multipliers_up_to(self, level: float) -> Array:
        """The origin, with 0 for the multipliers of each cone whose scaled ones sum to no more."""
        n, owner = self.data.structure.n, self.data.structure.cones.owner
        sizes = np.bincount(owner, np.abs(self.origin / self.units)[n:])
        return np.concatenate([self.origin[:n], self.origin[n:] * (sizes > level)[owner]])

    def project(self, u: Array) -> Array:
        """The nearest point of the cones, as they are in these units."""
        cones = self._scaling.cones
        cones.argument[:] = u
        product.project(cones)
        return cones.nearest.copy()

    def derivative(self) -> tuple[sp.csr_array, sp.csr_array, sp.csr_array]:
        """B, L and R, where B + LᵀR is the derivative of the last projection."""
        cones, size = self._scaling.cones, self.data.structure.cones.size
        product.differentiate(cones)
        numbers, long = cones.derivatives, cones.curved["kind"] == product.SECOND_ORDER
        slack = np.flatnonzero(cones.nearest[: cones.linear] > 0)

        full = cones.curved[~long]
        sizes = full["stop"] - full["start"]
        cone, place = _enumerated(sizes**2)
        i, j = full["start"][cone] + np.divmod(place, sizes[cone])
        entries = numbers[full["block"][cone] + place]

        sizes = (cones.curved["stop"] - cones.curved["start"])[long]
        cone, place = _enumerated(sizes)
        block, rows = cones.curved["block"][long][cone], cones.curved["start"][long][cone] + place
        vectors = numbers[VECTORS + np.r_[block + place, block + sizes[cone] + place]]
        weights = numbers[np.r_[block + RAY_WEIGHT, block + NORMAL_WEIGHT]]
        places = np.r_[2 * cone, 2 * cone + 1], np.tile(rows, 2)
        left = sp.csr_array((weights * vectors, places), shape=(2 * sizes.size, size))
        right = sp.csr_array((vectors, places), shape=left.shape)
        needed = np.repeat(numbers[cones.curved["block"][long] + NORMAL_WEIGHT] != 0, 2)

        values = np.r_[np.ones(slack.size), entries, numbers[block + DIAGONAL]]
        blocks = sp.csr_array(
            (values, (np.r_[slack, i, rows], np.r_[slack, j, rows])), (size, size)
        )
        return blocks, left[needed], right[needed]

    def newton_solver(self, shift: float, keep: float) -> Callable[[Array], Array]:
        """Solves with the Newton matrix of the last projection; slack rows get zeros."""
        linear = new_linearization(self.data.structure)
        linearize(self._scaling, linear, shift, keep)
        side, kept = linear.shape["side"].item(), np.flatnonzero(linear.unknowns["place"] >= 0)
        solve = factorized(to_scipy(linear.matrix, side, side))

        def solve_whole(right_side: Array) -> Array:
            compact, step = np.zeros(side), np.zeros(right_side.size)
            compact[: kept.size] = right_side[kept]
            step[kept] = solve(compact)[: kept.size]
            return step

        return solve_whole

    def faces(self, z: Array, zero: float) -> Iterator[tuple[slice, Face]]:
        """The rows and the face of each curved cone whose scaled multiplier exceeds `zero`."""
        return product.faces(self._scaling.cones, z, zero)

    def to_standard(self) -> sp.csr_array:
        """The map from the scaled rows to the cones that solvers know."""
        rotation, cones = self.data.structure.cones.rotation, self._scaling.cones.curved
        shifted = cones[cones["kind"] == product.EXPONENTIAL]
        places = shifted["start"], shifted["start"] + 1
        return rotation + sp.csr_array((shifted["shift"].copy(), places), rotation.shape)


def _enumerated(counts: Indices) -> tuple[Indices, Indices]:
    """For the items of groups with these counts, the group of each and its place in the group."""
    group = np.repeat(np.arange(counts.size), counts)
    return group, np.arange(group.size) - (counts.cumsum() - counts)[group]
