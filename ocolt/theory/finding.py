"""The verdict on one claim."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from ocolt.common.arrays import Array
from ocolt.theory.claim import Claim
from ocolt.theory.inequality import Inequality
from ocolt.theory.record import Record, Unmet

Status: TypeAlias = Literal["holds", "violated", "premises-unmet", "inconclusive"]


@dataclass(frozen=True, eq=False)
class Finding:
    """What a run says of a claim.

    Attributes:
        claim: The claim.
        status: "holds", "violated", "premises-unmet" or "inconclusive".
        round: The first violation, counted from 1; None without one, or if it is of the whole run.
        margin: The least value of bound minus measured; NaN if a premise is unmet.
        ratio: The largest value of measured over bound; NaN without a positive bound.
        note: Unless the claim holds: the premise, the violation or the doubt, in words.
        expected: For a step that is not the method's, the right point; else None.
        inequalities: The `rounds`, `measured` and `bound` arrays of each quantity, by `name`.
    """

    claim: Claim = field(repr=False)
    status: Status
    round: int | None = None
    margin: float = np.nan
    ratio: float = np.nan
    note: str = ""
    expected: Array | None = field(default=None, repr=False)
    inequalities: tuple[Inequality, ...] = field(default=(), repr=False)


def judge(claim: Claim, run: Record) -> Finding:
    try:
        found = tuple(claim.inequalities(run))
    except Unmet as premise:
        return Finding(claim, "premises-unmet", note=str(premise))
    margin = min(float(each.margin.min()) for each in found)
    ratio = float(np.fmax.reduce([each.ratio for each in found]))
    if broken := _earliest([each.where(each.violated) for each in found]):
        t = None if broken.whole_run else int(broken.rounds[0])
        expected = None if broken.expected is None else broken.expected[0]
        note = "; ".join(filter(None, [f"{_place(broken)}: {_violation(broken)}", broken.cause]))
        return Finding(claim, "violated", t, margin, ratio, note, expected, found)
    if run.outside.any():
        i = int(np.flatnonzero(run.outside)[0])
        note = f"needs decisions in the hard set: round {i + 1} lies {run.outside[i]:.3g} outside"
        return Finding(claim, "premises-unmet", note=note)
    if doubted := _earliest([each.where(each.in_doubt) for each in found]):
        note = f"{_place(doubted)}: {doubted.doubt or _imprecision(doubted)}"
        return Finding(claim, "inconclusive", None, margin, ratio, note, None, found)
    return Finding(claim, "holds", None, margin, ratio, "", None, found)


def _earliest(inequalities: list[Inequality]) -> Inequality | None:
    some = [each for each in inequalities if each.rounds.size]
    return min(some, key=lambda each: (each.rounds[0], each.whole_run), default=None)


def _place(found: Inequality) -> str:
    when = "the whole run" if found.whole_run else f"round {found.rounds[0]}"
    return when if found.columns is None else f"{when}, column {found.columns[0]}"


def _violation(broken: Inequality) -> str:
    measured, bound = broken.measured[0], broken.bound[0]
    if broken.expected is None:
        digits = next((n for n in range(6, 17) if f"{measured:.{n}g}" != f"{bound:.{n}g}"), 17)
        return f"{broken.name} {measured:.{digits}g} exceeds {bound:.{digits}g}"
    point = np.array2string(broken.expected[0].ravel(), precision=6, separator=", ", threshold=8)
    return f"the point lies {measured:.3g} from the expected {point}"


def _imprecision(doubted: Inequality) -> str:
    return (
        f"{doubted.name} {doubted.measured[0]:.6g} cannot be told from {doubted.bound[0]:.6g}, as "
        f"inexact points and rounding can move them by {doubted.error[0]:.2g}"
    )
