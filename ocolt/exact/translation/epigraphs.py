"""A model's expressions as affine nodes, with each curved atom replaced by its epigraph."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import BinaryOperator, DivExpression
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.affine.wraps import Wrap
from cvxpy.atoms.atom import Atom
from cvxpy.atoms.elementwise.power import Power
from cvxpy.atoms.pnorm import Pnorm
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.atoms.suppfunc import SuppFuncAtom
from cvxpy.constraints import Equality, Inequality
from cvxpy.reductions.cone2cone.approx import ApproxCone2Cone
from cvxpy.transforms.partial_optimize import PartialProblem

from ocolt.calculus import entrywise, matrices
from ocolt.calculus.evaluator import Evaluator
from ocolt.calculus.lowering import Lowering, data_nodes, is_empty_sum, is_symmetric
from ocolt.calculus.nodes import Node, constant, difference, mapped, picked
from ocolt.calculus.products import MatMul, constant_times, multiply
from ocolt.calculus.rare import Foreign
from ocolt.calculus.rules import negated, places_of, reciprocal, symmetrised
from ocolt.common.arrays import Array, Indices
from ocolt.common.convexity import require_real
from ocolt.common.parameters import generic_values, stored_entries
from ocolt.common.trees import describe, nodes
from ocolt.errors import DataError, ModelError, OcoltError
from ocolt.exact.translation import cone_rows
from ocolt.exact.translation.cone_program import Block, ConeProgram
from ocolt.exact.translation.cone_rows import Kind, Rows
from ocolt.exact.translation.forms import Form, form_of
from ocolt.exact.translation.roots import Root, Semidefinite, is_semidefinite, root

_ASYMMETRY = 1e-10
"""Within this share of its transpose, a matrix is symmetric but for rounding."""
_PRODUCTS = (BinaryOperator, cp.kron, cp.convolve)
_REARRANGING = (index, special_index, cp.reshape, cp.transpose, Promote, NegExpression)


def stored_places(variable: cp.Variable) -> Indices:
    """Which of a variable's columns holds each entry, in numpy's order; −1 if it is always zero."""
    places = places_of(variable.shape)
    if not variable._has_dim_reducing_attr:
        return places.ravel()
    if is_symmetric(variable):
        places = np.minimum(places, places.swapaxes(-1, -2))
    stored = stored_entries(variable)
    return np.where(stored, np.unique(places[stored]).searchsorted(places), -1).ravel()


class Epigraphs(Lowering):
    """Lowers convex and concave expressions, and adds to `program` the rows that this takes.

    Args:
        row: The parameters' values, which only the exponents of power cones take as fixed.
        stepwise: Give each `compound` factor variables of its own, so that no product rounds.

    Attributes:
        columns: By its id, each Variable and its entries' columns; −1 for one that is always zero.
        forms: The atoms whose epigraphs came from cvxpy.
        bounded: Each inequality with a curved atom, and the node that bounds its excess.
        data: Each expression of parameters alone, with a node that must be finite.
        held_symmetric: The atoms for which a matrix had to be made symmetric.
        compound: Whether some product multiplies more than a Variable's entries, as A @ (x - c).
        exponents: The nodes of the exponents that were taken from `row`.
    """

    def __init__(
        self,
        parameters: Sequence[cp.Parameter],
        row: Array | None = None,
        *,
        stepwise: bool = False,
    ) -> None:
        super().__init__(data_nodes(parameters))
        self.program = ConeProgram(sum(parameter.size for parameter in parameters))
        self.columns: dict[int, tuple[cp.Variable, Indices]] = {}
        self.forms: list[Form] = []
        self.bounded: list[tuple[cp.Constraint, Node]] = []
        self.data: list[tuple[cp.Expression, Node]] = []
        self.held_symmetric: list[Any] = []
        self.exponents: list[Node] = []
        self.compound = False
        self._parameters, self._row, self._stepwise = parameters, row, stepwise
        for parameter in parameters:
            require_real(parameter)
            if parameter.attributes["diag"] or parameter.attributes["sparsity"]:
                mask = matrices.diagonal(stored_entries(parameter).ravel().astype(float))
                self._keep(parameter, mapped(mask, self(parameter)))

    def declare(self, variable: cp.Variable, *, bare: bool = False) -> Node:
        """Give it columns and, unless `bare`, the rows that its attributes imply."""
        require_real(variable)
        places, declared = stored_places(variable), variable.attributes
        stored = self.program.variables(int(places.max(initial=-1)) + 1)
        columns = np.where(places < 0, -1, stored.place.start + places)
        self.columns[id(variable)] = variable, columns
        node = self._keep(variable, picked(stored, places))
        if bare:
            return node
        if declared["bounds"] is not None:
            for constraint in variable.domain:
                self.constrain(constraint)
            return node
        if variable.is_nonneg():
            self.program.add(cone_rows.linear(Kind.NONNEG, stored.size), [stored])
        if variable.is_nonpos():
            self.program.add(cone_rows.linear(Kind.NONNEG, stored.size), [negated(stored)])
        if declared["PSD"] or declared["NSD"]:
            signed = node if declared["PSD"] else negated(node)
            self.program.add(cone_rows.semidefinite(variable.shape), [signed])
        return node

    def constrain(self, constraint: cp.Constraint) -> Block | None:
        """Add its rows. They are one block, unless the constraint stands for several others."""
        if isinstance(constraint, Inequality | cp.NonPos | cp.NonNeg | Equality | cp.Zero):
            expression = constraint.expr
            slack = self(expression)
            slack = slack if isinstance(constraint, cp.NonNeg) else negated(slack)
            if not expression.is_affine():
                self.bounded.append((constraint, negated(slack)))
            kind = Kind.ZERO if isinstance(constraint, Equality | cp.Zero) else Kind.NONNEG
            return self.program.add(cone_rows.linear(kind, slack.size), [slack])
        if isinstance(constraint, cp.RelEntrConeQuad | cp.OpRelEntrConeQuad):
            first, others = ApproxCone2Cone.CANON_METHODS[type(constraint)](constraint, None)
            for part in (first, *others):
                self.constrain(part)
            return None
        arguments = [self(argument) for argument in constraint.args]
        return self.program.add(self._cone_rows(constraint), arguments)

    def standing_for(self, node: Node, shape: tuple[int, ...]) -> cp.Variable:
        """A Variable that lowers to `node`, for use in cvxpy's expressions."""
        stand_in = cp.Variable(shape)
        self.assign(stand_in, node)
        return stand_in

    def affine(self, atom: Any, lower: Lowering) -> Node:
        """An affine atom, over the nodes that `lower` gives for its arguments."""
        if isinstance(atom, BinaryOperator) and not atom.is_affine():
            self._require_sign(next(arg for arg in atom.args if arg.is_constant()))
        if isinstance(atom, DivExpression):
            self.data.append((atom, reciprocal(self(atom.args[1]), nonnegative=False)))
        if isinstance(atom, _PRODUCTS) and lower is self:
            for factor in filter(_is_compound, atom.args):
                self.compound = True
                if self._stepwise:
                    self.assign(factor, self.program.named(self(factor)))
        node = Lowering._lowered(lower, atom)
        return node.linearised() if isinstance(node, Foreign) else node

    def huber(self, atom: Any) -> cp.Expression:
        """The same function as a square and an absolute value, of two parts of the argument."""
        near, far = cp.Variable(atom.shape), cp.Variable(atom.shape)
        self.constrain(self.standing_for(self(atom.args[0]), atom.shape) == near + far)
        return cp.square(near) + 2 * atom.M * cp.abs(far)

    def definite_sign(self, form: QuadForm) -> float:
        """1 or −1. Only a leaf has been held to it; psd_wrap, for one, is taken on trust."""
        matrix, sign = form.args[1], 1.0 if form.is_atom_convex() else -1.0
        if isinstance(matrix, cp.Constant | cp.Parameter):
            return sign
        if not self.is_fixed(matrix):
            self._require(matrix, Semidefinite(mapped(sign, self(matrix))))
        elif not is_semidefinite(sign * matrix.value):
            raise ModelError(f"the matrix of {describe(form)} is not semidefinite; correct it.")
        return sign

    def _require(self, expression: cp.Expression, finite: Node) -> None:
        """Have every solve work out a node of the parameters, and stop if it is not finite."""
        self.data.append((expression, finite))
        self.program.terms(finite)

    def _keep(self, expression: Any, node: Node) -> Node:
        """Make it a leaf, which any other lowering of the model takes as it is."""
        self.leaves[id(expression)] = node
        self.assign(expression, node)
        return node

    def _cone_rows(self, cone: Any) -> Rows:
        first = cone.args[0]
        if isinstance(cone, cp.SOC):
            return cone_rows.second_order(first.size, cone.args[1].shape, cone.axis)
        if isinstance(cone, cp.PSD):
            return cone_rows.semidefinite(first.shape)
        if isinstance(cone, cp.ExpCone):
            return cone_rows.exponential(first.size)
        if isinstance(cone, cp.PowCone3D):
            return cone_rows.power(self._exponents(cone))
        if isinstance(cone, cp.PowConeND):
            return cone_rows.geometric_means(self._exponents(cone).reshape(first.shape), cone.axis)
        raise ModelError(f"{describe(cone)} is no cone that ocolt knows; write it with atoms.")

    def _exponents(self, cone: Any) -> Array:
        node = self(cone.alpha)
        if node.has_row:
            self.exponents.append(node)
            if self._row is None:
                return np.full(node.size, 0.5)
        row = np.empty(0) if self._row is None else self._row
        exponents = Evaluator(node).value(row, row)
        whole = isinstance(cone, cp.PowConeND)
        if not (exponents > 0).all() or not (whole or (exponents < 1).all()):
            raise DataError(f"the exponents {describe(cone.alpha)} must lie between 0 and 1.")
        return exponents

    def _lowered(self, expression: Any) -> Node:
        if expression.size == 0:
            return constant([])
        if isinstance(expression, cp.Variable):
            return self.declare(expression)
        if isinstance(expression, PartialProblem | cp.transforms.indicator):
            return self._keep(expression, self._constrained_value(expression))
        if expression.is_constant() or is_empty_sum(expression):
            self.data.append((expression, super()._lowered(expression)))
            return self.data[-1][1]
        if is_affine_atom(expression):
            return self.affine(expression, self)
        if isinstance(expression, cp.huber):
            return self(self.huber(expression))
        if is_squared_norm(expression):
            return self(as_sum_of_squares(expression))
        if isinstance(expression, QuadForm):
            return self._quadratic_form(expression)
        if isinstance(expression, cp.perspective):
            return self._keep(expression, self._perspective(expression))
        node = self._by_cvxpy(expression)
        # A support function's value would take a solve, so checks take the bound in its place.
        return self._keep(expression, node) if isinstance(expression, SuppFuncAtom) else node

    def _by_cvxpy(self, atom: Any) -> Node:
        try:
            form = form_of(atom)
            bound, constraints = form.epigraph()
        except OcoltError:
            raise
        except (ValueError, TypeError, IndexError, AssertionError, NotImplementedError) as error:
            raise ModelError(f"cvxpy cannot turn {describe(atom)} into cones: {error}") from error
        for stand_in, argument, picks in zip(form.atom.args, atom.args, form.picks, strict=True):
            node = picked(self(argument), picks)
            if stand_in.attributes["symmetric"]:
                node = self._symmetric(node, stand_in.shape, atom)
            self.assign(stand_in, node)
        self.forms.append(form)
        node = self(bound)
        for constraint in constraints:
            self.constrain(constraint)
        return node

    def _symmetric(self, matrix: Node, shape: tuple[int, ...], atom: Any) -> Node:
        """Its symmetric part. As in cvxpy, variables that could break the symmetry may not."""
        places = places_of(shape)
        upper = places < places.swapaxes(-1, -2)
        above, below = places[upper], places.swapaxes(-1, -2)[upper]
        rng, evaluator = np.random.default_rng(0), Evaluator(matrix)
        row = generic_values(self._parameters, rng)
        first, second = (evaluator.value(rng.normal(size=self.program.n), row) for _ in range(2))
        change = first - second
        free = np.abs(change[above] - change[below]) > _ASYMMETRY * np.abs(first).max()
        if free.any():
            gaps = difference(picked(matrix, above[free]), picked(matrix, below[free]))
            self.program.add(cone_rows.linear(Kind.ZERO, gaps.size), [gaps])
            self.held_symmetric.append(atom)
        return symmetrised(matrix, shape)

    def _quadratic_form(self, atom: QuadForm) -> Node:
        vector, matrix = self(atom.args[0]), atom.args[1]
        sign = self.definite_sign(atom)
        scale: Node
        if self.is_fixed(matrix):
            factor, size = root(sign * (matrix.value + matrix.value.T) / 2)
            if not factor.shape[0]:
                return constant(0.0)
            image, scale = constant_times(factor, vector), constant(size)
        else:
            found = Root(mapped(sign, self(matrix)))
            image = MatMul(picked(found, found.places), vector, vector.size)
            scale = picked(found, np.array([found.size - 1]))
        squares = self(cp.sum_squares(self.standing_for(image, (image.size,))))
        return mapped(sign, multiply(scale, squares))

    def _perspective(self, atom: cp.perspective) -> Node:
        """s·f(x/s) has the epigraph of f, with s in the place of 1."""
        (scale,) = self.program.terms(self(atom.args[0])).monomials
        inside = copy(self)
        inside._nodes, inside.leaves, inside.bounded = dict(self.leaves), dict(self.leaves), []
        first = len(self.program.blocks)
        value = self.program.named(inside(atom.f))
        for block in self.program.blocks[first:]:
            monomials = block.slacks.monomials
            block.slacks = block.slacks._replace(monomials=np.where(monomials, monomials, scale))
        return value

    def _constrained_value(self, expression: Any) -> Node:
        """An indicator, or a partial minimum, whose constraints join the program's."""
        partial = isinstance(expression, PartialProblem)
        for constraint in expression.args[0].constraints if partial else expression.args:
            self.constrain(constraint)
        return self(expression.args[0].objective.expr) if partial else constant(0.0)

    def _require_sign(self, weight: cp.Expression) -> None:
        """Hold the weight of a curved term to its sign: cvxpy calls even p**3 nonnegative."""
        atoms = [node for node in nodes(weight) if isinstance(node, Atom)]
        if any(isinstance(atom, Wrap) or not isinstance(atom, AffAtom) for atom in atoms):
            signed = mapped(1.0 if weight.is_nonneg() else -1.0, self(weight))
            self._require(weight, entrywise.Power(signed, 1.0, nonnegative=True))


def is_affine_atom(expression: Any) -> bool:
    """Whether the calculus lowers it to affine nodes. A running sum is sparser as equations."""
    affine = isinstance(expression, AffAtom) and not isinstance(expression, cp.cumsum)
    return affine or is_power(expression, 1)


def _is_compound(factor: Any) -> bool:
    """Whether it has coefficients or an offset, whose products with other numbers would round."""
    while isinstance(factor, _REARRANGING):
        factor = factor.args[0]
    return not isinstance(factor, cp.Variable) and not factor.is_constant()


def is_squared_norm(expression: Any) -> bool:
    if not (is_power(expression, 2) and isinstance(norm := expression.args[0], Pnorm)):
        return False
    return norm.size == 1 and norm.original_p == 2


def as_sum_of_squares(squared_norm: Any) -> cp.Expression:
    """The same function without the norm's cone, whose tip the square would leave unpressed."""
    return cp.sum_squares(squared_norm.args[0].args[0])


def is_power(expression: Any, exponent: float) -> bool:
    """Whether it has just this exponent, before cvxpy's rounding."""
    return isinstance(expression, Power) and bool(expression.p.value == exponent)
