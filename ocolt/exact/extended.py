"""Vectors with twice the digits of a float, and a program's equations evaluated with them."""

from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from ocolt.common.arrays import Array, Indices
from ocolt.exact.data import ConeData
from ocolt.exact.vectors import Sparse, accurate_product, from_scipy, two_product, two_sum

_BATCH_TERMS = 2**16
"""Enough terms to make the cost of a call negligible, and few enough to stay in the cache."""


class Extended(NamedTuple):
    """The numbers high + low, of which `high` is the nearest float: double-double arithmetic."""

    high: Array
    low: Array

    @classmethod
    def of(cls, values: Array) -> Self:
        return cls(values, np.zeros(values.shape))

    def plus(self, high: Array, low: Array | float = 0.0) -> "Extended":
        total, lost = two_sum(self.high, high)  # type: ignore[arg-type]
        return Extended(*two_sum(total, lost + self.low + low))  # type: ignore[arg-type]

    def times(self, factor: Array) -> "Extended":
        product, lost = two_product(self.high, factor)  # type: ignore[arg-type]
        return Extended(*two_sum(product, lost + self.low * factor))  # type: ignore[arg-type]

    def at(self, places: Any) -> "Extended":
        return Extended(self.high[places], self.low[places])


def product(matrix: sp.csr_array, vector: Array) -> Extended:
    """The product, in which terms that cancel cost no digits."""
    high, low = np.empty(matrix.shape[0]), np.empty(matrix.shape[0])
    accurate_product(from_scipy(matrix), np.array(vector, dtype=float), high, low)
    return Extended(high, low)


def products(table: sp.csr_array, thetas: Array) -> Extended:
    """A row for each row of `thetas`: its `product` with the table."""
    batch = min(len(thetas), _BATCH_TERMS // (table.nnz + table.shape[0] + 1) + 1)
    steps = np.arange(batch)[:, None]
    columns = (table.indices + steps * table.shape[1]).ravel()
    starts = np.append(table.indptr[:-1] + steps * table.nnz, batch * table.nnz)
    repeated = Sparse(
        starts.astype(np.uint32), columns.astype(np.uint32), np.tile(table.data, batch)
    )
    high, low = np.empty((2, len(thetas), table.shape[0]))
    for first in range(0, len(thetas), batch):
        rounds = slice(first, first + batch)
        accurate_product(
            repeated, thetas[rounds].flatten(), high[rounds].ravel(), low[rounds].ravel()
        )
    return Extended(high, low)


def sums(terms: Extended, places: Indices, size: int) -> Extended:
    """For each place below `size`, the sum of the terms that go there."""
    adding = sp.csr_array(
        (np.ones(places.size), (places, np.arange(places.size))), (size, places.size)
    )
    return product(adding, terms.high).plus(adding @ terms.low)


class Rounding(NamedTuple):
    """What K and c lost when they were rounded to floats."""

    kkt: sp.csr_array
    c: Array


def symmetric(P: Any, A: Any) -> sp.csr_array:
    """K from its blocks."""
    return sp.block_array([[P, A.T], [A, None]], format="csr")


class Equations:
    """Ky + c, with K and c as they were before rounding."""

    def __init__(self, kkt: sp.csr_array, c: Array, rounding: Rounding) -> None:
        self.kkt, self._kkt_low, self._c = kkt, rounding.kkt, Extended(c, rounding.c)

    @classmethod
    def of(cls, data: ConeData) -> Self:
        return cls(sp.csr_array(data.matrices.kkt), data.c, rounding_of(data))

    def __call__(self, y: Extended) -> Extended:
        small = self.kkt @ y.low + self._kkt_low @ y.high
        return product(self.kkt, y.high).plus(*self._c).plus(small)


def rounding_of(data: ConeData) -> Rounding:
    side, n = data.c.size, data.structure.n
    nothing = sp.csr_array((side, side))
    if isinstance(data.source, Rounding):
        return data.source
    if data.source is None:
        return Rounding(nothing, np.zeros(side))
    template, theta = data.source
    c_low = product(template.vectors, theta).at(slice(side)).plus(-data.c).high
    if data.structure.fixed_matrices:
        return Rounding(nothing, c_low)
    P, A = (
        sp.coo_array((product(values, theta).low, (rows, columns)), shape=(height, n))
        for (rows, columns, values), height in [(template.P, n), (template.A, side - n)]
    )
    return Rounding(symmetric(P, A), c_low)
