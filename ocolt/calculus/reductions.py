"""Atoms that act on groups of entries. Entries that tie share their slope equally."""

import operator
from typing import Any

import numpy as np
from scipy import special

from ocolt.calculus.entrywise import in_domain
from ocolt.calculus.nodes import Node
from ocolt.calculus.tape import Operand, Tape, flatten, unflatten
from ocolt.common.arrays import EPS, Array, largest

_UNDERFLOW = 1e-150
"""A shorter vector's squares lose their digits, so it counts as the tip of the cone."""


class Reduction(Node):
    """One number from each of `size` equal stretches of the argument.

    `value` and `slope` get each stretch along the last axis, and keep that axis.
    """

    nonnegative = False

    def __init__(self, arg: Node, groups: int) -> None:
        super().__init__(groups, arg)
        self.width = arg.size // groups

    def value(self, u: Array) -> Array:
        raise NotImplementedError

    def slope(self, u: Array) -> Array:
        raise NotImplementedError

    def forward(self, tape: Tape, *args: Operand) -> Operand:
        if self.size == 1:
            return tape.call(self.value, *args)
        values = tape.call(self.value, tape.reshape(args[0], self.size, self.width))
        return tape.call(operator.getitem, values, (..., 0))

    def backward(self, tape: Tape, weights: Operand, which: int, *args: Operand) -> Operand:
        if self.size == 1:
            return tape.times(weights, tape.call(self.slope, *args))
        slopes = tape.call(self.slope, tape.reshape(args[0], self.size, self.width))
        weights = tape.call(operator.getitem, weights, (..., None))
        return tape.call(flatten, tape.times(weights, slopes))


def _squares(u: Array) -> Array:
    return u[None].dot(u) if u.ndim == 1 else np.vecdot(u, u)[..., None]


class SumSquares(Reduction):
    value = staticmethod(_squares)

    def slope(self, u: Array) -> Array:
        return u + u


class Norm(Reduction):
    """The Euclidean norm."""

    def value(self, u: Array) -> Array:
        return np.sqrt(_squares(u))

    def slope(self, u: Array) -> Array:
        norm = self.value(u)
        norm[norm < _UNDERFLOW] = np.inf
        return u / norm


class PNorm(Reduction):
    """Convex for an exponent above 1; below 1 it is concave, of nonnegative arguments."""

    def __init__(self, arg: Node, groups: int, exponent: float) -> None:
        super().__init__(arg, groups)
        self.exponent = exponent
        self.partial = self.nonnegative = exponent < 1

    def value(self, u: Array) -> Array:
        sizes = self._sizes(u)
        # Dividing by the entry that dominates keeps large exponents from overflowing.
        if u.ndim == 1 and self.exponent > 1 and (top := largest(sizes)) > 0:
            # One vector, as in every round of a run: floats are twice as quick as short arrays.
            powers = float(np.add.reduce((sizes / top) ** self.exponent))
            return np.array([top * powers ** (1 / self.exponent)])
        unit = (sizes.max if self.exponent > 0 else sizes.min)(axis=-1, keepdims=True)
        total = ((sizes / _nonzero(unit)) ** self.exponent).sum(axis=-1, keepdims=True)
        return np.where(unit == 0, 0.0, unit * total ** (1 / self.exponent))

    def slope(self, u: Array) -> Array:
        sizes = self._sizes(u)
        if self.exponent > 1:
            scaled = sizes / _nonzero(sizes.max(axis=-1, keepdims=True))
            return np.sign(u) * (scaled / _nonzero(self.value(scaled))) ** (self.exponent - 1)
        # The slope is constant along rays, so at the tip that of any ray will do.
        norm = self.value(sizes)
        sizes = np.where(norm == 0, self._ray(sizes), sizes)
        return (self.value(sizes) / sizes) ** (1 - self.exponent)

    def _sizes(self, u: Array) -> Array:
        return np.abs(u) if self.exponent > 1 else in_domain(u)

    @staticmethod
    def _ray(sizes: Array) -> Array:
        return np.where(sizes == 0, 1.0, np.inf)


def _nonzero(divisors: Array) -> Array:
    """With 1 for each 0, where what is divided is 0 too."""
    return divisors + (divisors == 0)


class Largest(Reduction):
    def value(self, u: Array) -> Array:
        return np.maximum.reduce(u, axis=-1, keepdims=True)

    def slope(self, u: Array) -> Array:
        ties = np.heaviside(u - self.value(u), 1.0)
        return ties / np.add.reduce(ties, axis=-1, keepdims=True)


class LogSumExp(Reduction):
    def value(self, u: Array) -> Array:
        if self.width > 100:
            return special.logsumexp(u, axis=-1, keepdims=True)
        return np.logaddexp.reduce(u, axis=-1, keepdims=True)

    def slope(self, u: Array) -> Array:
        shares = np.exp(u - np.maximum.reduce(u, axis=-1, keepdims=True))
        return shares / np.add.reduce(shares, axis=-1, keepdims=True)


class GeometricMean(Reduction):
    partial = nonnegative = True

    def __init__(self, arg: Node, groups: int, shares: Array) -> None:
        super().__init__(arg, groups)
        self.shares = shares

    def value(self, u: Array) -> Array:
        return (in_domain(u) ** self.shares).prod(axis=-1, keepdims=True)

    def slope(self, u: Array) -> Array:
        u = in_domain(u)
        # The slope is constant along rays, so at the tip that of any ray will do.
        u = np.where(u.any(axis=-1, keepdims=True), u, 1.0)
        return self.shares * self.value(u) / u


class Ranked(Node):
    """For each of `groups` stretches of the argument, `count` numbers in rising order.

    Only a function that is symmetric in those numbers is put on top. For such a function the
    chain rule gives a subgradient even where some of them coincide.
    """

    partial = True

    def __init__(self, arg: Node, shape: tuple[int, ...]) -> None:
        self.shape, self.count = shape, min(shape)
        self.groups = arg.size // int(np.prod(shape))
        super().__init__(self.groups * self.count, arg)

    def ranked(self, u: Array) -> Array:
        raise NotImplementedError

    def spread(self, weights: Array, u: Array) -> Array:
        raise NotImplementedError

    def forward(self, tape: Tape, *args: Operand) -> Operand:
        return tape.call(self.value, *args)

    def backward(self, tape: Tape, weights: Operand, which: int, *args: Operand) -> Operand:
        return tape.call(self._pull, weights, *args)

    def value(self, u: Array) -> Array:
        finite = np.isfinite(u).all(axis=-1, keepdims=True)  # LAPACK raises on the others
        ranked = self.ranked(unflatten(np.where(finite, u, 0.0), (self.groups, *self.shape)))
        return np.where(finite, flatten(ranked), np.nan)

    def _pull(self, weights: Array, u: Array) -> Array:
        shape = (*weights.shape[:-1], u.size)
        if not np.isfinite(u).all():
            return np.full(shape, np.nan)
        weights = unflatten(weights, (self.groups, self.count))
        return self.spread(weights, u.reshape(self.groups, *self.shape)).reshape(shape)


class Sorted(Ranked):
    def ranked(self, u: Array) -> Array:
        return np.sort(u)

    def spread(self, weights: Array, u: Array) -> Array:
        order = np.argsort(u)
        shared = _shared(weights, np.take_along_axis(u, order, axis=-1), 0.0)
        return shared[..., np.arange(self.groups)[:, None], np.argsort(order)]


class Eigenvalues(Ranked):
    """Of symmetric matrices."""

    def ranked(self, u: Array) -> Any:
        return np.linalg.eigvalsh(u)

    def spread(self, weights: Array, u: Array) -> Array:
        values, vectors = np.linalg.eigh(u)
        return (vectors * _shared(weights, values, 4 * EPS)[..., None, :]) @ vectors.mT


class SingularValues(Ranked):
    def ranked(self, u: Array) -> Any:
        return np.linalg.svd(u, compute_uv=False)[..., ::-1]

    def spread(self, weights: Array, u: Array) -> Array:
        left, values, right = np.linalg.svd(u, full_matrices=False)
        weights = _shared(weights, values[..., ::-1], 4 * EPS)[..., ::-1]
        # A singular value of zero is a kink like that of abs.
        weights = weights * (values > 4 * EPS * values[..., :1])
        return (left * weights[..., None, :]) @ right


def _shared(weights: Array, rising: Array, tolerance: float) -> Array:
    """`weights`, averaged over each run of values that tie to this relative tolerance."""
    gap = tolerance * np.abs(rising).max(axis=-1, keepdims=True)
    apart = np.ones(rising.shape, dtype=bool)
    apart[..., 1:] = rising[..., 1:] - rising[..., :-1] > gap
    if apart.all():
        return weights
    starts = np.flatnonzero(apart)
    counts = np.diff(starts, append=apart.size)
    means = np.add.reduceat(flatten(weights), starts, axis=-1) / counts
    return means.repeat(counts, axis=-1).reshape(weights.shape)
