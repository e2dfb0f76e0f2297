"""The built-in claims, and which of them concern a method."""

from typing import Any

from ocolt.errors import ModelError, unknown
from ocolt.methods import Method
from ocolt.theory.claim import Claim
from ocolt.theory.guarantees import (
    ader,
    bandits,
    drift_plus_penalty,
    dual_descent,
    frank_wolfe,
    greedy,
    hinges,
    jenatton,
    mahdavi,
    mirror_descent,
    mokhtari,
    mosp,
    nested,
    ogd,
    online_newton,
    optimistic,
    polyak_steps,
    saol,
    scream,
    sinha_vaze,
    sword_plus_plus,
    vaze,
    vqb,
    yi,
    yu_neely,
    yuan_lamperski,
)
from ocolt.theory.guarantees.family import Family
from ocolt.theory.record import Record

_MODULES = (
    ogd,
    yi,
    vaze,
    yu_neely,
    ader,
    mahdavi,
    jenatton,
    yuan_lamperski,
    mokhtari,
    mosp,
    bandits,
    vqb,
    hinges,
    sinha_vaze,
    drift_plus_penalty,
    polyak_steps,
    nested,
    sword_plus_plus,
    scream,
    saol,
    optimistic,
    online_newton,
    mirror_descent,
    frank_wolfe,
    dual_descent,
    greedy,
)
_FAMILIES: dict[type, Family] = {
    family.kind: family for module in _MODULES for family in module.FAMILIES
}

CLAIMS: dict[str, Claim] = {
    claim.id: claim for family in _FAMILIES.values() for claim in family.claims
}


def claim_from(claim: Any) -> Claim:
    """The claim itself, or the built-in one with this id."""
    if isinstance(claim, Claim):
        return claim
    if not isinstance(claim, str) or claim not in CLAIMS:
        raise ModelError(unknown("claim", claim, CLAIMS))
    return CLAIMS[claim]


def claims_about(method: Method, *, audit: bool = False) -> list[Claim]:
    """Those of the method's class, or of the built-in class that it extends.

    A round's inequality is met with equality, so the tolerance of an audit would leave it in
    doubt. An audit leaves it out, as it follows from the step.
    """
    family = next((_FAMILIES[kind] for kind in type(method).mro() if kind in _FAMILIES), None)
    claims = [] if family is None else family.about(method)
    return [claim for claim in claims if not (audit and claim.id.endswith("-round"))]


def rebuilt_step(run: Record) -> Claim | None:
    """The claim that checks the steps apart from the method's code, if one serves this problem."""
    family = _FAMILIES.get(type(run.method))
    for claim in family.claims if family else []:
        if claim.id.endswith("-step") and all(is_met(run) for is_met in claim.premises.values()):
            return claim
    return None
