"""A claim: premises, and a measured value with its bound in each round."""

import pickle
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np

from ocolt.errors import ModelError
from ocolt.methods.base import Method
from ocolt.theory.allowance import UserSides
from ocolt.theory.inequality import Inequality
from ocolt.theory.record import Record, Unmet


@dataclass(frozen=True, eq=False)
class Claim:
    """A statement about runs, to pass to `verify` or `falsify` wherever an id goes.

    Its functions receive a `run` with the round numbers `t`, the flat points `x`, their `loss`,
    `g` and `gradients`, the `minimizers`, the `constants`, the `problem`, the `result`, the
    `method` and its `tuned` copy, and each prefix's `worst_regret()`.

    Args:
        id: A short name.
        statement: The claim in words.
        sides: `sides(run)` returns the pair (measured, bound), or a dict of such pairs by what
            they measure. A side is a number, or has T or T − 1 rows, with or without a column for
            each constraint. If neither has rows, the claim is on the whole run. A bound of
            infinity exempts its entry. The function is called several times, also on slightly
            moved copies of the run, which show how far rounding can move the sides.
        premises: Maps each premise, in words, to a function of the run that says whether it is
            met. They are tried in order.
        method: The method that `falsify` plays.
    """

    id: str
    statement: str
    sides: Callable[[Record], Any] = field(repr=False)
    _: KW_ONLY
    premises: Mapping[str, Callable[[Record], Any]] = field(default_factory=dict, repr=False)
    method: Method | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.id, str) and self.id and isinstance(self.statement, str)):
            raise ModelError("a Claim starts with its id and its statement, both as text.")
        if not callable(self.sides):
            raise ModelError(f"{self.id}: sides must be a function run -> (measured, bound).")
        if not isinstance(self.premises, Mapping) or not all(map(callable, self.premises.values())):
            raise ModelError(f"{self.id}: premises must be a dict {{words: function of the run}}.")

    def __reduce__(self) -> tuple[Any, ...]:
        """A report holds its claims, whose functions are mostly lambdas, which pickle refuses."""
        import cloudpickle

        functions = cloudpickle.dumps((self.sides, dict(self.premises)))
        return _unpickled, (self.id, self.statement, functions, self.method)

    def __copy__(self) -> Self:
        return replace(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return replace(self, premises=dict(self.premises), method=deepcopy(self.method, memo))

    def inequalities(self, run: Record) -> list[Inequality]:
        """What the claim says of this run. Raises `Unmet` at the first premise that fails."""
        for words, is_met in self.premises.items():
            try:
                met = np.all(is_met(run))
            except Unmet as detail:
                raise Unmet(f"needs {words}: {detail}") from None
            if not met:
                raise Unmet(f"needs {words}")
        sides = self.sides(run)
        stated = isinstance(sides, list) and all(isinstance(side, Inequality) for side in sides)
        found = sides if stated else UserSides(self.id, self.sides, run).inequalities(sides)
        if not (found := [inequality for inequality in found if inequality.rounds.size]):
            raise Unmet("it applies to no round of this run")
        return found


def _unpickled(name: str, statement: str, functions: bytes, method: Method | None) -> Claim:
    sides, premises = pickle.loads(functions)
    return Claim(name, statement, sides, premises=premises, method=method)
