"""Moves a square out of the objective into a cone, where `chords.py` can deal with its zero.

In kl_div(x, a)² the square is in P, on an auxiliary variable that bounds the divergence. At the
minimum its slope is zero, so nothing presses that bound, and x seems free.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ocolt.common.arrays import Array, Indices
from ocolt.exact.data import ConeData
from ocolt.exact.extended import Extended, rounding_of
from ocolt.exact.links import linked_to
from ocolt.exact.scaled import Scaled
from ocolt.exact.stacked import Matrix, Stacked
from ocolt.exact.zeros import FLAT


def squared_bounds_at_zero(scaled: Scaled) -> Indices:
    """The columns that are nearly zero, have a square of their own and bound a curved function."""
    data = scaled.data
    structure = data.structure
    alone = (sp.csr_array(data.matrices.P) != 0).sum(axis=1) == 1
    small = np.abs(scaled.origin[: structure.n]) < FLAT * structure.sizes * scaled.scale
    curved = np.arange(structure.cones.size) >= structure.cones.linear
    return np.flatnonzero(alone & small & linked_to(data, curved)[: structure.n])


class SquaresInCones:
    """The same program with a variable v and a cone 2vw >= t² for each of these columns t.

    The constant w is the scale of t, to the nearest power of two so that nothing is rounded.
    """

    def __init__(self, scaled: Scaled, columns: Indices) -> None:
        self._original, self._columns = scaled.data, columns
        n, cones = scaled.data.structure.n, scaled.data.structure.cones
        self._w = np.exp2(np.round(np.log2(scaled.data.structure.sizes[columns] * scaled.scale)))
        # The new cones come first among the curved ones.
        self._v = n + np.arange(columns.size)
        self._first_rows = cones.linear + 3 * np.arange(columns.size)
        added = np.repeat(
            [False, True, False], [cones.linear, 3 * columns.size, cones.size - cones.linear]
        )
        self._old_entries = np.concatenate(
            [np.arange(n), n + columns.size + np.flatnonzero(~added)]
        )
        self.data = self._restated()

    def point_from(self, y: Array) -> Array:
        lifted = np.zeros(self.data.c.size)
        lifted[self._old_entries] = y
        t, costs = y[self._columns], self.data.q[self._v]
        lifted[self._v] = t * t / (2 * self._w)
        multipliers = lifted[self.data.structure.n :]
        multipliers[self._first_rows] = costs
        multipliers[self._first_rows + 1] = costs * lifted[self._v] / self._w
        multipliers[self._first_rows + 2] = -costs * t / self._w
        return lifted

    def original_point(self, y: Array) -> Array:
        return y[self._old_entries]

    def _restated(self) -> ConeData:
        original, columns, first = self._original, self._columns, self._first_rows
        structure, lost = original.structure, rounding_of(original)
        n, side = structure.n + columns.size, original.c.size + 4 * columns.size
        placed = sp.eye_array(side, format="csr")[:, self._old_entries]
        kept = np.ones(side)
        kept[columns] = 0.0
        high, low = (
            placed @ sp.csr_array(kkt) @ placed.T for kkt in (original.matrices.kkt, lost.kkt)
        )
        places = np.concatenate([first, first + 2]), np.concatenate([self._v, columns])
        new_rows = sp.csr_array((-np.ones(2 * columns.size), places), (side - n, n))

        c = Extended(placed @ original.c, placed @ lost.c)
        c.high[self._v] = high.diagonal()[columns] * self._w
        c.low[self._v] = low.diagonal()[columns] * self._w
        c.high[n + first + 1] = -self._w
        others = sp.diags_array(kept[:n])
        data = Stacked(
            replace(
                structure.cones, second_order=(3,) * columns.size + structure.cones.second_order
            ),
            Matrix(others @ high[:n, :n], others @ low[:n, :n]),
            Matrix(high[n:, :n] + new_rows, low[n:, :n]),
            c,
            np.arange(structure.n)[structure.primary],
        ).data
        data.least_length = original.least_length
        return data
