"""Making a violation easy to check by hand: clear first, then in round numbers."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ocolt.common.arrays import Array
from ocolt.theory.search.climbing import Search, Trial, trials_for
from ocolt.theory.search.knobs import Knobs
from ocolt.theory.search.plans import Phase, Plan

_DEEPENING = 1500
"""The effort spent on making a violation larger, since a clear one survives more rounding."""
_ROUNDING = 5000
"""The most effort spent on rounding."""
_LONGEST = 500
_KEPT = 0.1
"""Rounding must leave this share of the violation."""
_DIGITS = 5


def simplified(search: Search, trial: Trial) -> Trial:
    """A violation in simpler numbers. A long one, which nobody checks by hand, is left as it is."""
    rounds = trial.game.plan.rounds
    if rounds > _LONGEST:
        return trial
    trial = search.deepened(trial, trials_for(rounds, _DEEPENING))
    allowance = trials_for(rounds, _ROUNDING)
    least, family = trial.score.excess * _KEPT, search.family
    if any(phase.lure is not None for phase in trial.game.plan.phases):
        trial = trial.written_out()

    def numbers_of(plan: Plan) -> Array:
        return np.concatenate([plan.fixed, *(phase.cycle.ravel() for phase in plan.phases)])

    plan = trial.game.plan
    limits = Knobs.joined([family.fixed, *(family.varying for p in plan.phases for _ in p.cycle)])
    for place in [*range(limits.size)] * 2:
        numbers = numbers_of(trial.game.plan)
        for rounded in _roundings(numbers[place]):
            if rounded == numbers[place] or not allowance:
                break
            if not limits.low[place] <= rounded <= limits.high[place]:
                continue
            allowance -= 1
            changed = np.where(np.arange(numbers.size) == place, rounded, numbers)
            simpler = search.tried(_with_numbers(plan, changed), trial.game)
            if simpler and simpler.score.excess >= least:
                trial = simpler
                break
    return trial


def _with_numbers(plan: Plan, numbers: Array) -> Plan:
    sizes = [plan.fixed.size, *(phase.cycle.size for phase in plan.phases)]
    fixed, *cycles = np.split(numbers, np.cumsum(sizes)[:-1])
    pairs = zip(plan.phases, cycles, strict=True)
    phases = tuple(Phase(phase.start, cycle.reshape(phase.cycle.shape)) for phase, cycle in pairs)
    return replace(plan, fixed=fixed, phases=phases)


def _roundings(value: float) -> Iterator[float]:
    """Simple numbers near `value`, the simplest first."""
    near = [0.0, math.copysign(1.0, value), float(round(value))]
    near += [float(f"{value:.{digits}g}") for digits in range(1, _DIGITS + 1)]
    return iter([value] if value in near[:2] else dict.fromkeys(near))
