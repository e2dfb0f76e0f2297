"""The allowance of a claim whose sides are a user's function.

Nothing is known of that function: it may divide a move by a step of 1e-7, or work in any units.
So it is asked. It is evaluated again on copies of the run whose numbers have moved by their
possible errors, and the allowance is a multiple of the most that its margin moves.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ocolt.common.arrays import Array, length
from ocolt.theory.inequality import ROUNDING, Inequality
from ocolt.theory.perturbation import AtCeilings, Perturbed
from ocolt.theory.record import Record
from ocolt.theory.regret import EXTRA_SOLVES
from ocolt.theory.sides import Sides, read_sides, require_finite
from ocolt.theory.worst_regret import Bracket

_PERTURBATIONS = 4
_SAFETY = 4
"""A few random perturbations miss the worst direction, so their effect counts so many times."""
_CLEAR = 1e3
"""A margin of so many allowances is settled by the first two perturbations."""
_WIDE = 1e-4
"""A perturbation by this share of the points' spread shows the range of a quantity."""


class UserSides:
    """The inequalities that the function `sides` of a claim states on one run."""

    def __init__(self, claim: str, sides: Callable[[Record], Any], run: Record) -> None:
        self._claim, self._sides, self._run = claim, sides, run
        self._real: dict[str, Sides] = {}

    def inequalities(self, returned: Any) -> list[Inequality]:
        """`returned` is what the function gave on the real run."""
        self._read(returned)
        found = self._stated(dict.fromkeys(self._real, 0.0))
        # A search meets few violations, and only those need to be told from rounding.
        if not (self._run.thorough or any(each.violated.any() for each in found)):
            return found
        found = self._with_open_prefixes(self._errors())
        if self._run.thorough:
            self._sides(self._run)  # A function that keeps what it saw is left with the real run.
        return found

    def _read(self, returned: Any) -> None:
        self._real = read_sides(self._claim, returned, self._run.T, self._run.problem.m)
        for name, sides in self._real.items():
            require_finite(self._claim, name, sides)

    def _errors(self) -> dict[str, Any]:
        errors: dict[str, Any] = dict.fromkeys(self._real, 0.0)
        for seed in range(_PERTURBATIONS):
            for name, (left, right) in self._changes(
                Perturbed(self._run, seed, drift=seed % 2 == 1)
            ):
                errors[name] = np.maximum(errors[name], _SAFETY * (left + right))
            if seed and (not self._run.thorough or self._clear(errors)):
                break
        return errors

    def _clear(self, errors: dict[str, Any]) -> bool:
        return all(
            not (np.abs(sides.bound - sides.measured) <= _CLEAR * errors[name]).any()
            for name, sides in self._real.items()
        )

    def _with_open_prefixes(self, errors: dict[str, Any]) -> list[Inequality]:
        """Adds the effect of what `worst_regret` has left open, and solves what is in doubt."""
        brackets = [each for each in self._run.memory.values() if isinstance(each, Bracket)]
        for _ in range(EXTRA_SOLVES):
            if not any(each.open.size for each in brackets):
                break
            gaps = {name: sum(change) for name, change in self._changes(AtCeilings(self._run))}
            found = self._stated({name: errors[name] + gaps.get(name, 0.0) for name in errors})
            doubted = _first_doubt(found, gaps, self._real)
            if doubted is None:
                return self._resolved(found)
            for each in (each for each in brackets if each.open.size):
                each.solve(_prefix_to_solve(each, *doubted))
            self._read(self._sides(self._run))
        else:
            doubt = "worst_regret is too near the bound to pass without a solve for each prefix"
            return [replace(each, doubt=doubt) for each in found]
        return self._resolved(self._stated(errors))

    def _resolved(self, found: list[Inequality]) -> list[Inequality]:
        """Lifts the doubt on `quantity <= 0` where the quantity is at zero and has a wide range."""
        run = self._run
        if not (run.thorough and any(each.in_doubt.any() for each in found)):
            return found
        spread = length(np.ptp(run.points, axis=0))
        distance = _WIDE * (spread if spread > ROUNDING * run.size else run.extent)
        ranges: dict[str, Any] = dict.fromkeys(self._real, 0.0)
        for seed in range(_PERTURBATIONS):
            for name, (left, right) in self._changes(Perturbed(run, seed, distance=distance)):
                sides = self._real[name]
                bound_is_zero = (sides.bound == 0) & (right == 0)
                against_zero = bound_is_zero | (sides.measured == 0) & (left == 0)
                widest = np.max(left + right, initial=0.0) / _WIDE
                ranges[name] = np.maximum(ranges[name], np.where(against_zero, widest, 0.0))
        wider = self._stated(dict.fromkeys(self._real, 0.0), ranges)
        return [replace(a, negligible=b.negligible) for a, b in zip(found, wider, strict=True)]

    def _stated(
        self, errors: dict[str, Any], ranges: dict[str, Any] | None = None
    ) -> list[Inequality]:
        found = []
        for name, sides in self._real.items():
            applies = sides.bound != np.inf
            measured, bound = np.where(applies, (sides.measured, sides.bound), 0.0)
            options = {"rounds": sides.rounds, "scale": ranges[name] if ranges else 0.0}
            stated = self._run.at_most(name, measured, bound, errors[name], **options)
            if sides.whole_run or sides.columns is not None:
                stated = replace(stated, columns=sides.columns, whole_run=sides.whole_run)
            found.append(stated if applies.all() else stated.where(applies))
        return found

    def _changes(self, other: Record) -> list[tuple[str, tuple[Array, Array]]]:
        """How far each side of each quantity lies from the real one on another copy of the run."""
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                perturbed = read_sides(self._claim, self._sides(other), other.T, other.problem.m)
                return [
                    (name, (_gap(real.measured, moved.measured), _gap(real.bound, moved.bound)))
                    for name, real in self._real.items()
                    if (moved := perturbed.get(name)) and moved.bound.shape == real.bound.shape
                ]
        except Exception:  # The function took the real run, so it refuses only the moved points.
            return []


def _gap(real: Array, moved: Array) -> Array:
    gap = np.abs(moved - real)
    return np.where(np.isfinite(gap), gap, 0.0)


def _first_doubt(
    found: list[Inequality], gaps: dict[str, Any], real: dict[str, Sides]
) -> tuple[int, bool] | None:
    """The first round that open prefixes leave in doubt, if it comes before any violation."""
    broken = min((t for each in found for t in each.rounds[each.violated]), default=np.inf)
    doubts = []
    for each in found:
        sides = real[each.name]
        gap = np.broadcast_to(gaps.get(each.name, 0.0), sides.bound.shape)[sides.bound != np.inf]
        # The other errors are small parts of a gap that matters.
        matters = each.in_doubt & (gap > each.error / 2) & (each.rounds < broken)
        doubts += [(int(t), each.whole_run) for t in each.rounds[matters][:1]]
    return min(doubts, default=None)


def _prefix_to_solve(bracket: Bracket, round_in_doubt: int, whole_run: bool) -> int:
    """That of the round if it is open, and else the one whose regret may be the largest."""
    if not whole_run and round_in_doubt in bracket.open:
        return round_in_doubt
    return int(bracket.open[bracket.ceiling[bracket.open - 1].argmax()])
