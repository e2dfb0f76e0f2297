"""The product of cones that a program's slacks lie in."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from ocolt.common.arrays import Array, Indices, Mask
from ocolt.exact.cones.product import CONE, POWER, SEMIDEFINITE, Product, derivative_sizes, project
from ocolt.exact.cones.second_order import HALF_ROOT
from ocolt.exact.vectors import Table


@dataclass(frozen=True)
class Cones:
    """The rows come in the order of these fields: first the linear ones, then the curved ones.

    `second_order` holds dimensions, `semidefinite` side lengths and `power` exponents.
    """

    zero: int = 0
    nonneg: int = 0
    second_order: tuple[int, ...] = ()
    semidefinite: tuple[int, ...] = ()
    exponential: int = 0
    power: tuple[float, ...] = ()

    @cached_property
    def linear(self) -> int:
        return self.zero + self.nonneg

    @cached_property
    def kinds(self) -> list[Indices]:
        """For each kind of curved cone, the number of rows of each of its cones."""
        return [
            np.array(dims, dtype=np.intp)
            for dims in (
                self.second_order,
                [side * (side + 1) // 2 for side in self.semidefinite],
                [3] * self.exponential,
                [3] * len(self.power),
            )
        ]

    @cached_property
    def edges(self) -> Indices:
        """The first row of each cone, a linear row being a cone of its own, then the end."""
        return np.concatenate([[0], np.ones(self.linear, dtype=np.intp), *self.kinds]).cumsum()

    @cached_property
    def starts(self) -> Indices:
        return self.edges[:-1]

    @cached_property
    def size(self) -> int:
        return int(self.edges[-1])

    @cached_property
    def first_exponential(self) -> int:
        """The first row of the exponential cones."""
        return self.size - 3 * (self.exponential + len(self.power))

    @cached_property
    def polyhedral(self) -> bool:
        return self.size == self.linear

    @cached_property
    def owner(self) -> Indices:
        """The cone of each row."""
        return np.repeat(np.arange(self.edges.size - 1), np.diff(self.edges))

    @cached_property
    def never_negative(self) -> Mask:
        """The rows whose cone alone keeps them at zero or above."""
        parts: list[ArrayLike] = [np.arange(self.linear) >= self.zero]
        parts += [np.arange(size) < 2 for size in self.second_order]
        parts += [np.equal(*np.tril_indices(side)) for side in self.semidefinite]
        parts += [[False, True, True]] * self.exponential
        parts += [[True, True, False]] * len(self.power)
        return np.concatenate(parts)

    @cached_property
    def table(self) -> Table:
        """A record for each curved cone."""
        counts = [dims.size for dims in self.kinds]
        table = np.zeros(sum(counts), CONE)
        table["kind"] = np.repeat(np.arange(len(counts)), counts)
        table["start"], table["stop"] = self.edges[self.linear : -1], self.edges[self.linear + 1 :]
        table["side"][table["kind"] == SEMIDEFINITE] = self.semidefinite
        table["alpha"][table["kind"] == POWER] = self.power
        room = 2 * table["side"] ** 2
        table["spectrum"] = room.cumsum() - room
        room = derivative_sizes(table)
        table["block"] = room.cumsum() - room
        return table

    @cached_property
    def rotation(self) -> sp.csr_array:
        """Turns the usual second-order cones into the rotated ones, and back."""
        a = self.edges[self.linear : self.linear + len(self.second_order)]
        others = np.setdiff1d(np.arange(self.size), [a, a + 1])
        values = np.concatenate(
            [np.ones(others.size), np.repeat([1, 1, 1, -1], a.size) * HALF_ROOT]
        )
        rows = np.concatenate([others, a, a, a + 1, a + 1])
        columns = np.concatenate([others, a, a + 1, a, a + 1])
        return sp.csr_array((values, (rows, columns)), shape=(self.size, self.size))

    def curved_among(self, rows: Mask) -> "Cones":
        """The curved cones whose rows are marked."""
        marked = rows[self.edges[self.linear : -1]]
        second, definite, exponential, power = np.split(
            marked, np.cumsum([dims.size for dims in self.kinds[:-1]])
        )
        return Cones(
            second_order=tuple(compress(self.second_order, second)),
            semidefinite=tuple(compress(self.semidefinite, definite)),
            exponential=int(exponential.sum()),
            power=tuple(compress(self.power, power)),
        )

    def product(self) -> Product:
        """These cones for compiled code, with room of their own."""
        spectra = np.empty(2 * sum(side * side for side in self.semidefinite))
        derivatives = np.empty(derivative_sizes(self.table).sum())
        vectors = np.zeros((2, self.size))
        zero, linear = int(self.zero), int(self.linear)
        return Product(zero, linear, self.table.copy(), spectra, derivatives, *vectors)

    def project(self, u: Array) -> Array:
        """The nearest point."""
        product = self.product()
        product.argument[:] = u
        project(product)
        return product.nearest
