"""Checking an answer against the model's own expressions, evaluated without any cone.

Affine expressions and squares in the objective go into the program as they are. Any other atom
is replaced by a bound on it. So at a right answer no constraint exceeds the program's bound on
it, and the objective equals its bound.
"""

import warnings
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.elementwise.power import Power
from cvxpy.atoms.pnorm import Pnorm

from ocolt.calculus.evaluator import Evaluator
from ocolt.calculus.lowering import Lowering
from ocolt.calculus.nodes import Node, difference, stacked
from ocolt.calculus.rules import negated
from ocolt.common.arrays import Array, largest
from ocolt.common.trees import CVXPY_LOCK, describe
from ocolt.errors import OcoltWarning
from ocolt.exact.accuracy import CERTIFIED_ERROR, Accuracy
from ocolt.exact.norms import DirectNorm
from ocolt.exact.pinning import is_small_enough
from ocolt.exact.translation.epigraphs import Epigraphs, is_power
from ocolt.exact.translation.forms import Form

_MOVE = 10 * CERTIFIED_ERROR
"""A gap passes if moving the answer by this share of its size could explain it."""
_DATA_ROUNDING = 1e-13
"""The share of the data's size by which rounding may move an answer, even one at zero."""
_SURELY = 1e-3
"""A gap within this share of the last allowance passes without working out a new one."""
_TRIALS = 6
_RARELY = 64
"""Where all atoms are safe, a loop checks one well-conditioned answer in so many."""
_LITERAL = (
    *(cp.abs, cp.maximum, cp.minimum, cp.max, cp.min, cp.norm1, cp.norm_inf),
    *(cp.cumsum, cp.cummax, cp.quad_over_lin),
)


class Agreement:
    """The check for one compilation.

    Args:
        objective: The objective and its node, or None if no atom in it was replaced.

    Attributes:
        needed: Whether any atom was replaced.
        period: One well-conditioned answer in so many should be checked by a loop.
    """

    def __init__(self, epigraphs: Epigraphs, objective: tuple[cp.Expression, Node] | None) -> None:
        self._epigraphs, self._objective = epigraphs, objective
        self.needed = bool(objective or epigraphs.bounded)
        # A power of data counts too, as cvxpy may be wrong about its sign.
        powers = [atom for atom, _ in epigraphs.data if isinstance(atom, Power)]
        safe = all(map(_is_literal, powers)) and all(map(_is_safe, epigraphs.forms))
        self.period = _RARELY if safe else 1
        self._surely: Array | float = 0.0
        self._warned = False

    def judged(self, y: Array, given: Array, accuracy: Accuracy) -> Accuracy:
        """The accuracy of an answer, given its parameters followed by 1, once it is checked."""
        if not self.needed or not accuracy.certified:
            return accuracy
        if largest(self._gaps.value(y, given[:-1]) - self._surely) <= 0:
            return accuracy
        return self.judged_together(y[None], given[None], accuracy)

    def judged_together(self, ys: Array, given: Array, accuracy: Accuracy) -> Accuracy:
        """`judged` for a row a round. The rows of `given` may be extended already."""
        if not self.needed or not accuracy.certified:
            return accuracy
        program = self._epigraphs.program
        xs, rows = ys[:, : program.n], given[:, : program.derived.given]
        with np.errstate(all="ignore"):
            gaps, allowance = self._with_allowance(xs, rows)
            excess = np.where(gaps <= allowance, 0.0, np.nan_to_num(gaps / allowance, nan=np.inf))
        self._surely = _SURELY * np.nan_to_num(allowance[0], posinf=0.0)
        if not excess.any():
            return accuracy
        self._warn(int(excess.max(axis=0).argmax()))
        return accuracy._replace(error=min(_MOVE * float(excess.max()), 1.0))

    def _with_allowance(self, xs: Array, rows: Array) -> tuple[Array, Array]:
        """The gaps, and the most that they change when the answer moves a little at random."""
        sizes = np.abs(xs)
        largest_given = np.abs(rows).max(axis=1, keepdims=True, initial=1.0)
        shift = _MOVE * (sizes + sizes.max(axis=1, keepdims=True)) + _DATA_ROUNDING * largest_given
        gaps, rng = self._gaps.values(xs, rows), np.random.default_rng(0)
        nearby = []
        for trial in range(_TRIALS):
            direction = rng.normal(size=xs.shape[1])
            # On the edge of a domain, as of sqrt(x) at 0, only a move to one side has a value.
            direction = direction if trial > 1 else np.abs(direction) * (-1) ** trial
            nearby.append(self._gaps.values(xs + shift * direction, rows))
        gaps = np.where(np.isfinite(gaps), gaps, np.fmin.reduce(nearby))
        change = np.fmax.reduce(np.abs(nearby - gaps))
        on_an_edge = np.isfinite(gaps) & ~np.isfinite(nearby).all(axis=0)
        return gaps, np.where(on_an_edge, np.inf, change)

    @cached_property
    def _parts(self) -> list[tuple[Any, Node]]:
        """What is checked, each with a node that should be at most zero."""
        with CVXPY_LOCK:
            value, parts = Lowering(self._epigraphs.leaves), []
            for constraint, bound in self._epigraphs.bounded:
                excess = value(constraint.expr)
                excess = negated(excess) if isinstance(constraint, cp.NonNeg) else excess
                parts.append((constraint, difference(excess, bound)))
            if self._objective:
                objective, bound = self._objective
                gap = difference(value(objective), bound)
                parts += [(objective, gap), (objective, negated(gap))]
        return parts

    @cached_property
    def _gaps(self) -> Evaluator:
        return Evaluator(stacked([node for _, node in self._parts]))

    def _warn(self, entry: int) -> None:
        if not self._warned:
            self._warned = True
            ends = np.cumsum([node.size for _, node in self._parts])
            culprit, _ = self._parts[ends.searchsorted(entry, side="right")]
            warnings.warn(
                f"an answer is not certified: there {describe(culprit)} does not have the value "
                "that its cones give it. Rescale it, or keep each atom's argument in its domain.",
                OcoltWarning,
                stacklevel=5,
            )


def _is_safe(form: Form) -> bool:
    """Whether it is literal, or has no edge of a domain and has been pinned."""
    finite_everywhere = isinstance(form.atom, cp.log_sum_exp | DirectNorm)
    return _is_literal(form.atom) or (finite_everywhere and is_small_enough(form))


def _is_literal(atom: Any) -> bool:
    """Whether its rows are its very definition."""
    euclidean = isinstance(atom, Pnorm) and atom.original_p == 2
    return euclidean or is_power(atom, 2) or isinstance(atom, _LITERAL)
