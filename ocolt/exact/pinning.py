"""Testing cvxpy's epigraph of an atom: with the arguments pinned, it must end at the atom's value.

An epigraph that is too small leaves no trace in an answer, so it is looked for here. Each form of
an atom is tested once in a process.
"""

from collections.abc import Hashable, Iterator
from typing import Any

import cvxpy as cp
import numpy as np

from ocolt.calculus.evaluator import Evaluator
from ocolt.calculus.lowering import Lowering
from ocolt.calculus.nodes import mapped, summed
from ocolt.common.arrays import Array
from ocolt.common.trees import describe
from ocolt.errors import InfeasibleError, ModelError, SolverError, UnboundedError
from ocolt.exact.engine import Engine
from ocolt.exact.translation.cone_program import ConeProgram
from ocolt.exact.translation.epigraphs import Epigraphs
from ocolt.exact.translation.forms import Form

_TOLERANCE = 1e-7
"""Well above the error of a certified answer, and far below that of a wrong epigraph."""
_LARGEST_VALUE = 1e4
"""Beyond this, as for a high power, a pin tests the solver more than the epigraph."""
_ENTRIES, _SIDE = 300, 8
"""The largest argument and semidefinite cone to test; larger ones cost as much as a solve."""

_faithful: set[Hashable] = set()


def require_faithful(form: Form) -> None:
    """Refuse the atom if its epigraph is wrong."""
    form = form.shrunk()
    if not is_small_enough(form) or form.signature in _faithful:
        return
    if (fault := _fault(form.atom, form.original.is_atom_convex())) is not None:
        raise ModelError(
            f"cvxpy compiles {describe(form.original)} wrongly: {fault}. Write it with other atoms."
        )
    _faithful.add(form.signature)


def is_small_enough(form: Form) -> bool:
    """Whether the atom has few enough entries to be pinned."""
    return sum(arg.size for arg in form.shrunk().atom.args) <= _ENTRIES


def _fault(atom: Any, convex: bool) -> str | None:
    pinned = [arg for arg in atom.args if not isinstance(arg, cp.Constant)]
    epigraphs = Epigraphs(pinned)
    bound = epigraphs(atom)
    program = epigraphs.program
    own = program.named(bound)
    cost = summed(mapped(1.0 if convex else -1.0, own))
    template = program.template(cost, own.columns)
    if max(template.structure.cones.semidefinite, default=0) > _SIDE:
        return None
    # The calculus holds variables to an atom's domain, but not parameters.
    free = ConeProgram(0)
    function = Evaluator(Lowering({id(arg): free.variables(arg.size) for arg in pinned})(atom))
    engine = Engine("auto", "a pinned atom")
    for row in _pins(pinned):
        value = function.value(row, row)
        if not np.abs(value).max() < _LARGEST_VALUE:
            continue
        try:
            point = engine.solve(template(program.derived.extended(np.append(row, 1.0))))
        except (InfeasibleError, UnboundedError):
            return "its cones give no value at a point where it has one"
        except SolverError:
            continue
        found = point.y[own.columns]
        worst = np.abs(found - value).argmax()
        if point.accuracy.certified and not np.allclose(found, value, _TOLERANCE, _TOLERANCE):
            return f"its cones give {found[worst]:.9g} at a point where it is {value[worst]:.9g}"
    return None


def _pins(arguments: list[cp.Expression]) -> Iterator[Array]:
    """Values inside every atom's domain, then values of either sign for the first argument."""
    rng = np.random.default_rng(0)
    for mixed in (False, True):
        parts: list[Array] = []
        for argument in arguments:
            value = np.array(rng.uniform(0.5, 1.5, argument.shape))
            if argument.ndim > 1 and argument.shape[-1] == argument.shape[-2]:
                value = value / argument.shape[-1] / 2 + np.eye(argument.shape[-1])
            if mixed and not parts:
                value.flat[::2] *= -1
            parts.append(value.ravel())
        yield np.concatenate(parts)
