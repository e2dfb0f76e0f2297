"""The objective, in which squares need no cones: the program has a quadratic term for them."""

from typing import Any

import cvxpy as cp
from cvxpy.atoms.quad_form import QuadForm

from ocolt.calculus.lowering import Lowering, is_empty_sum
from ocolt.calculus.nodes import Node
from ocolt.calculus.products import Multiply
from ocolt.exact.translation.epigraphs import (
    Epigraphs,
    as_sum_of_squares,
    is_affine_atom,
    is_power,
    is_squared_norm,
)


class Objective(Lowering):
    """Lowers sums and multiples of squares itself, and leaves all else to `epigraphs`."""

    def __init__(self, epigraphs: Epigraphs) -> None:
        super().__init__({})
        self._epigraphs = epigraphs

    def _operands(self, expression: Any) -> list[Any]:
        above_squares = is_affine_atom(expression) and not expression.is_affine()
        return super()._operands(expression) if above_squares else []

    def _lowered(self, expression: Any) -> Node:
        epigraphs = self._epigraphs
        if expression.is_affine() or is_empty_sum(expression):
            return epigraphs(expression)
        if is_affine_atom(expression):
            return epigraphs.affine(expression, self)
        if isinstance(expression, cp.huber):
            return self(epigraphs.huber(expression))
        if is_squared_norm(expression):
            return self(as_sum_of_squares(expression))
        if not self._is_square(expression):
            return epigraphs(expression)
        if isinstance(expression, QuadForm):
            epigraphs.definite_sign(expression)
        leaves = {id(arg): epigraphs(arg) for arg in expression.args if not self.is_fixed(arg)}
        # Multiplied out, |x − c|² would lose its digits wherever c is large.
        base = id(expression.args[0])
        if not epigraphs.program.terms.is_plain(leaves[base]):
            leaves[base] = epigraphs.program.named(leaves[base])
        node = Lowering(leaves)(expression)
        if isinstance(expression, cp.quad_over_lin) and isinstance(node, Multiply):
            epigraphs.data.append((cp.inv_pos(expression.args[1]), node.args[1]))
        return node

    def _is_square(self, atom: Any) -> bool:
        if isinstance(atom, cp.quad_over_lin):
            divisor = atom.args[1]
            return bool(divisor.value > 0) if self.is_fixed(divisor) else divisor.is_constant()
        return isinstance(atom, QuadForm) or is_power(atom, 2)
