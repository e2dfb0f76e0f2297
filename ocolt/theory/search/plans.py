"""An adversary's plan: a few phases, each of which repeats a cycle or reacts to the learner."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ocolt.common.arrays import Array

STRETCHES = ((0.5, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 0.0), (0.5, 0.5), (1.0, 0.5))
"""The powers of the horizon with which short phases and cycles may grow. A learner whose steps are
of order 1/√T takes √T rounds to cross its set, hence the halves."""


@dataclass(frozen=True, eq=False)
class Phase:
    """From round `start` + 1 on, the rows of `cycle` in turn.

    With a `lure` the phase is greedy: each number of the cycle's first row goes to whichever limit
    makes the learner's point look worst beside the lure. That draws the learner towards the lure
    and then keeps it swinging across it.
    """

    start: int
    cycle: Array
    lure: Array | None = None


@dataclass(frozen=True, eq=False)
class Plan:
    """The numbers of an instance with this many rounds.

    Attributes:
        fixed: The numbers that hold for the whole run.
        phases: In the order of their starts, of which the first is 0.
        stretch: The entry of `STRETCHES` by which it came from a shorter plan.
    """

    rounds: int
    fixed: Array
    phases: tuple[Phase, ...]
    stretch: tuple[float, float] = STRETCHES[0]

    @staticmethod
    def of(rounds: int, fixed: Array, *phases: Phase) -> "Plan":
        """A plan from phases in any order; of two with the same start, the later one counts."""
        by_start = {max(phase.start, 0): phase for phase in phases if phase.start < rounds}
        starts = sorted(by_start)
        ordered = (replace(by_start[s], start=s if s > starts[0] else 0) for s in starts)
        return Plan(rounds, fixed, tuple(ordered))

    @property
    def spans(self) -> list[tuple[Phase, int]]:
        """Each phase with its end."""
        ends = [*(phase.start for phase in self.phases[1:]), self.rounds]
        return list(zip(self.phases, ends, strict=True))

    @cached_property
    def values(self) -> Array:
        """A row for each round; in a greedy phase, the row that it starts from."""
        return np.vstack(
            [p.cycle[np.arange(end - p.start) % len(p.cycle)] for p, end in self.spans]
        )

    def playing(self, values: Array) -> "Plan":
        """The plan with these rows, as one cycle that is as long as the run."""
        return replace(self, phases=(Phase(0, values),))

    def shared_rounds(self, other: "Plan") -> int:
        """For how many rounds the two plans do the same."""
        if self.rounds != other.rounds or not np.array_equal(self.fixed, other.fixed):
            return 0
        differs = np.append((self.values != other.values).any(axis=1), True)
        for mine, my_end in self.spans:
            for theirs, their_end in other.spans:
                if mine.lure is not theirs.lure:
                    differs[max(mine.start, theirs.start) : min(my_end, their_end)] = True
        return int(differs.argmax())

    def stretched(self, rounds: int, stretch: tuple[float, float]) -> "Plan":
        """The plan for a longer horizon. Its longest phase takes the rounds that are left over."""
        phase_factor, cycle_factor = ((rounds / self.rounds) ** power for power in stretch)
        spans = np.array([end - phase.start for phase, end in self.spans])
        lengths = np.floor(spans * phase_factor).astype(int)
        lengths[spans.argmax()] += rounds - lengths.sum()
        phases = tuple(
            Phase(int(start), _slowed(phase.cycle, cycle_factor), phase.lure)
            for phase, start in zip(self.phases, lengths.cumsum() - lengths, strict=True)
        )
        return Plan(rounds, self.fixed, phases, stretch)


def _slowed(cycle: Array, factor: float) -> Array:
    if len(cycle) == 1:
        return cycle
    period = round(len(cycle) * factor)
    return cycle[np.arange(period) * len(cycle) // period]
