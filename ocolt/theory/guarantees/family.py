"""The claims about one kind of method."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ocolt.methods.base import Method
from ocolt.theory.claim import Claim
from ocolt.theory.guarantees.steps import Round
from ocolt.theory.guarantees.violations import never_violates
from ocolt.theory.inequality import Inequality
from ocolt.theory.premises import Premises, played_by
from ocolt.theory.record import Record
from ocolt.theory.step_check import Rebuild, compared


@dataclass(frozen=True)
class Family:
    """`only_if` holds the claims that concern the method only with some of its parameters."""

    kind: type[Method]
    claims: Sequence[Claim]
    only_if: Mapping[Claim, Callable[[Any], bool]] = field(default_factory=dict)

    def about(self, method: Method) -> list[Claim]:
        return [c for c in self.claims if c not in self.only_if or self.only_if[c](method)]


@dataclass(frozen=True)
class Claims:
    """Makes the claims about the kind of `method`, which is the one that a search plays.

    Attributes:
        premises: Those of all its bounds.
    """

    method: Method
    premises: Premises

    def step(self, rebuild: Rebuild, premises: Premises | None = None) -> Claim:
        """The claim that the run has the points and queues which `rebuild` works out.

        Its premises must concern the problem alone: where they fail, an audit replays the method.
        """
        return Claim(
            f"{self.method.name}-step",
            "Each point is the method's step, and each queue follows its recursion.",
            lambda run: compared(run, rebuild),
            premises={**played_by(type(self.method)), **(premises or {})},
            method=self.method,
        )

    def bound(
        self,
        name: str,
        statement: str,
        sides: Callable[[Record], list[Inequality]],
        premises: Premises | None = None,
    ) -> Claim:
        every = {**played_by(type(self.method)), **self.premises, **(premises or {})}
        return Claim(
            f"{self.method.name}-{name}", statement, sides, premises=every, method=self.method
        )

    def round(
        self, rebuild: Callable[[Record], Round], drift: str, bound: str, within: str = "K_t"
    ) -> Claim:
        statement = f"For each y in {within}, <d_t, x_t − y> + {drift} <= {bound}."
        return self.bound("round", statement, lambda run: rebuild(run).check(run))

    def feasibility(self) -> Claim:
        return self.bound("violation", "Each point meets the constraints.", never_violates)

    def family(self, *claims: Claim) -> Family:
        return Family(type(self.method), claims)
