"""The claims of Vaze (2022) as printed, and their repairs. docs/vaze.md compares them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ocolt.common.arrays import Array
from ocolt.methods.vaze import Vaze
from ocolt.theory.ceilings import optima
from ocolt.theory.claim import Claim
from ocolt.theory.guarantees.family import Family
from ocolt.theory.guarantees.vaze_optimize import contraction
from ocolt.theory.guarantees.vaze_setting import Rates, premises, rates
from ocolt.theory.inequality import ROUNDING, Inequality
from ocolt.theory.record import LEAST_ERROR, Record, norms, path_lengths


def _one_round(
    rate_of: Callable[[Rates], float], sign: int | None, run: Record
) -> list[Inequality]:
    """‖a_{t+1} − x_t*‖ <= rate ‖a_t − x_t*‖, where g_t(a_t) has this sign or in every round."""
    count, rate = len(run.points) - 1, rate_of(rates(run))
    best, reach = optima(run)[:count], run.error_radii(run.minimizers)[:count]
    before, after = norms(run.points[:-1] - best), norms(run.points[1:] - best)
    error = run.step_error[:count] + 2 * reach
    name, promised = "distance to x_t*", (1 - rate) * before
    found = run.at_most(name, after, rate * before, error, unit=promised, scale=run.extent)
    # The step is continuous across g = 0, so a point within rounding of it is on the boundary.
    g, rounding = run.g[:count, 0], run.tuned.lipschitz_g * LEAST_ERROR * run.size
    return [found if sign is None else found.where(np.sign(g) * (np.abs(g) > rounding) == sign)]


def _sums(run: Record, *, repaired: bool) -> list[Inequality]:
    """R_d <= G_f Z and P_g <= G_g Z with Z = (start + V)/(1 − c); if repaired, also distances."""
    best, y = run.minimizers, optima(run)
    distances = norms(run.x - y)
    start = distances[0] if repaired else run.need("diameter")
    gap = 1 - (rates(run).repaired if repaired else rates(run).c)
    total = (start + path_lengths(y)) / gap
    error = 2 * np.cumsum(run.accuracy[: run.T] + run.error_radii(best)) / gap
    scale = run.extent / gap

    def summed(name: str, played: Array, ideal: Array, slope: float) -> Inequality:
        measured, rounding = np.abs(played - ideal).cumsum(), ROUNDING * np.abs(played).cumsum()
        return run.at_most(
            name, measured, slope * total, slope * error + rounding, scale=slope * scale
        )

    found = [
        summed("regret R_d", run.loss, best.loss, run.need("lipschitz_f")),
        summed("penalty P_g", run.g[:, 0], best.g[:, 0], run.tuned.lipschitz_g),
    ]
    if repaired:
        found.append(run.at_most("summed distance", distances.cumsum(), total, error, scale=scale))
    return found


_PRINTED, _REPAIRED = Vaze(1.0, variant="printed"), Vaze(1.0)

LEMMA_3 = Claim(
    "vaze-lemma3",
    "With μ >= L, OPTIMIZE shrinks the squared distance to the minimiser of h over I by the "
    "factor 1 − αν/μ.",
    partial(contraction, below_the_step=False),
    premises=premises(),
    method=_REPAIRED,
)
COROLLARY_4 = Claim(
    "vaze-cor4",
    "The same holds for each point of I at which h is no higher than at the undamped step.",
    partial(contraction, below_the_step=True),
    premises=premises(),
    method=_REPAIRED,
)
LEMMA_5 = Claim(
    "vaze-lemma5",
    "Where g_t(a_t) < 0, ‖a_{t+1} − x_t*‖ <= max(c₂, c₃) ‖a_t − x_t*‖.",
    partial(_one_round, lambda rates: max(rates.c2, rates.c3), -1),
    premises=premises(),
    method=_PRINTED,
)
LEMMA_6 = Claim(
    "vaze-lemma6",
    "Where g_t(a_t) = 0, ‖a_{t+1} − x_t*‖ <= c₂ ‖a_t − x_t*‖.",
    partial(_one_round, lambda rates: rates.c2, 0),
    premises=premises(),
    method=_PRINTED,
)
LEMMA_7 = Claim(
    "vaze-lemma7",
    "Where g_t(a_t) > 0, the printed variant has ‖a_{t+1} − x_t*‖ <= c ‖a_t − x_t*‖.",
    partial(_one_round, lambda rates: rates.c, 1),
    premises=premises("printed"),
    method=_PRINTED,
)
THEOREM_1 = Claim(
    "vaze-thm1",
    "In every round the printed variant has ‖a_{t+1} − x_t*‖ <= c ‖a_t − x_t*‖.",
    partial(_one_round, lambda rates: rates.c, None),
    premises=premises("printed"),
    method=_PRINTED,
)
THEOREM_2 = Claim(
    "vaze-thm2",
    "The printed variant has R_d <= G_f (D + V)/(1 − c) and P_g <= G_g (D + V)/(1 − c).",
    partial(_sums, repaired=False),
    premises=premises("printed") | {"α < 1": lambda run: run.method.alpha < 1},
    method=_PRINTED,
)
THEOREM_1_REPAIRED = Claim(
    "vaze-thm1-repaired",
    "In every round the repaired variant has ‖a_{t+1} − x_t*‖ <= c* ‖a_t − x_t*‖.",
    partial(_one_round, lambda rates: rates.repaired, None),
    premises=premises("repaired"),
    method=_REPAIRED,
)
THEOREM_2_REPAIRED = Claim(
    "vaze-thm2-repaired",
    "With Z = (‖a_1 − x_1*‖ + V)/(1 − c*), the repaired variant has Σ ‖a_t − x_t*‖ <= Z, "
    "R_d <= G_f Z and P_g <= G_g Z.",
    partial(_sums, repaired=True),
    premises=premises("repaired"),
    method=_REPAIRED,
)

_AS_PRINTED = (LEMMA_5, LEMMA_6, LEMMA_7, THEOREM_1, THEOREM_2)
_REPAIRS = (THEOREM_1_REPAIRED, THEOREM_2_REPAIRED)
FAMILIES = [
    Family(
        Vaze,
        (LEMMA_3, COROLLARY_4, *_AS_PRINTED, *_REPAIRS),
        dict.fromkeys(_AS_PRINTED, lambda method: method.variant == "printed")
        | dict.fromkeys(_REPAIRS, lambda method: method.variant == "repaired"),
    )
]
