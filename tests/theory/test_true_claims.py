"""The true claims hold, and their two sides are the ones stated."""

import json
import math

import cvxpy as cp
import numpy as np
import pytest
from theory.instances import FAMILIES, applicable, instance

import ocolt
from ocolt import OGD, Problem, Yi, YiExperts, run, verify
from ocolt.theory import regret
from ocolt.theory.catalogue import CLAIMS

CEILED = [OGD(), OGD(step=0.3), Yi(), Yi(strong_convexity=2), ocolt.Ader(surrogate=False)]
CEILED += [ocolt.RECOO(), ocolt.YuanLamperski(strong_convexity=2)]


def sides(report, claim, name="regret"):
    return next(each for each in report[claim].inequalities if each.name == name)


def test_the_released_claims_keep_their_names():
    vaze = ["lemma3", "cor4", "lemma5", "lemma6", "lemma7", "thm1", "thm2"]
    vaze += ["thm1-repaired", "thm2-repaired"]
    others = {"ogd-static", "yi-step", "yi-thm1", "yi-thm2", "yi-thm3"}
    assert set(CLAIMS) >= others | {f"vaze-{name}" for name in vaze}


@pytest.mark.parametrize(("seed", "family"), list(enumerate(FAMILIES)))
def test_true_claims_hold_on_seeded_instances(seed, family):
    method, arguments, _ = instance(family, seed, most_rounds=6)
    report = verify(method, **arguments)
    assert {finding.status for finding in applicable(report).values()} == {"holds"}, report


def test_the_first_example_of_the_manual(tracking):
    report = verify(Yi(), tracking(1000))
    assert [(name, f.status) for name, f in report.items()] == [
        ("yi-step", "holds"),
        ("yi-thm1", "holds"),
    ]
    assert sides(report, "yi-thm1").rounds[-1] == 1000


def test_theorem_1_meets_the_worst_comparator_that_plain_cvxpy_finds(tracking):
    problem = tracking(8, loss=lambda x, theta: 10 * theta @ x)
    costs, method = 10 * next(iter(problem.data.values())), Yi(alpha0=4)
    alphas, y = 4 / np.sqrt(np.arange(2, 10)), cp.Variable((8, 2))
    charge = 8 / alphas[-1] * cp.sum(cp.norm(cp.diff(y, axis=0), axis=1))
    feasible = [cp.norm(y, axis=1) <= 2, cp.sum(y, axis=1) <= 0.5]
    least = cp.Problem(cp.Minimize(cp.sum(cp.multiply(costs, y)) + charge), feasible)
    bound = 16 / alphas[-1] + np.max(np.sum(costs**2, axis=1)) / 4 * alphas.sum()
    margin = bound + least.solve(solver="CLARABEL") - run(method, problem).loss.sum()
    assert charge.value > 1
    assert sides(verify(method, problem), "yi-thm1").margin[-1] == pytest.approx(margin, abs=1e-4)


def test_the_checked_sums_lie_below_the_closed_forms(tracking):
    problem, t, gamma0 = tracking(4), np.arange(1, 5), 0.5
    thetas = next(iter(problem.data.values()))

    def violation_bound(method, claim):
        steepest = 2 * np.linalg.norm(run(method, problem).x - thetas, axis=1).max()
        return sides(verify(method, problem), claim, "violation").bound, 4 * steepest

    found, fd = violation_bound(Yi(alpha0=2, c=0.25), "yi-thm1")
    assert found[0] == pytest.approx(math.sqrt(32) / gamma0)
    assert (found <= math.sqrt(2 * (2 * fd + 16)) * t**0.375 / (gamma0 * 0.75)).all()
    found, fd = violation_bound(Yi(strong_convexity=2), "yi-thm2")
    assert (found <= math.sqrt(2 * (fd + 16)) * (1 + np.log(t) / 2) / gamma0).all()
    found, fd = violation_bound(YiExperts(), "yi-thm3")
    assert found[-1] <= 10 * math.sqrt((fd + 16) * 5) / gamma0


@pytest.mark.parametrize("method", CEILED, ids=lambda method: method.label)
def test_no_comparator_exceeds_the_ceiling_of_its_prefix(tracking, monkeypatch, method):
    check, gaps = regret.RegretBound.check, []

    def spy(bound, run, ceiling):
        for n, highest in enumerate(ceiling().value, start=1):
            price = None if bound.price is None else bound.price[n - 1]
            found = regret.worst_comparator(run, n, price, bound.distance_price)
            gaps.append(highest - (found.regret - found.charge))
        return check(bound, run, ceiling)

    monkeypatch.setattr(regret.RegretBound, "check", spy)
    verify(method, tracking(5, loss=lambda x, theta: cp.sum_squares(x) + 20 * theta @ x))
    assert len(gaps) >= 5
    assert min(gaps) >= -1e-9


def on_a_segment(costs, length=1.0):
    x, cost = cp.Variable(), cp.Parameter()
    return Problem(x, cost * x, domain=[x >= 0, x <= length], data={cost: costs})


SLOW = OGD(step=lambda t: 0.2 if t == 1 else 0.1)
"""With D = 1 and gradients of length 1, its bound is 5.05 + T/20 from T = 2 on."""


def test_a_violation_is_dated_to_its_first_prefix():
    # Staying at 1 costs 1 a round up to round 14; by round 32 the regret is back at 0.
    problem = on_a_segment([1.0] * 14 + [-1.0] * 18)
    finding = verify(SLOW, problem, x=np.ones(32))["ogd-static"]
    assert (finding.status, finding.round) == ("violated", 6)
    assert finding.margin == pytest.approx(5.75 - 14)


def test_a_constant_step_is_charged_the_distance_from_x1():
    # Against y = 1 − v the regret is Tv and the bound 5v² + T/20; the worst v is T/10.
    finding = verify(OGD(step=0.1), on_a_segment(np.ones(4)), x=np.ones(4))["ogd-static"]
    assert finding.round == 2
    assert finding.margin == pytest.approx((4 - 4**2) / 20)


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e12)])
def test_a_bound_that_is_met_exactly_holds_at_any_scale(scale, offset):
    # With linear losses and no projection, the bound for a constant step is an identity.
    x, cost = cp.Variable(bounds=[-scale, scale]), cp.Parameter()
    problem = Problem(x, cost * x / scale + offset, data={cost: [0.3, 0.7, -0.1]})
    finding = verify(OGD(step=0.1 * scale**2), problem)["ogd-static"]
    assert finding.status == "holds"
    assert finding.margin == pytest.approx(0, abs=1e-12 + 1e-15 * offset)


def test_prefixes_left_unsolved_are_not_passed(monkeypatch):
    # Staying at 1/2 costs 1/4 a round, but the tangent there allows for 1/2.
    x = cp.Variable(bounds=[0, 1])
    problem, points = Problem(x, x**2), np.full(16, 0.5)
    assert verify(SLOW, problem, x=points)["ogd-static"].status == "holds"
    monkeypatch.setattr(regret, "EXTRA_SOLVES", 0)
    assert verify(SLOW, problem, x=points)["ogd-static"].status == "inconclusive"


def test_ogd_bound_is_not_below_pepit_s_worst_cases(reference):
    golden = json.loads((reference / "golden" / "pepit_ogd_worst_case.json").read_text())
    for case in golden["cases"]:
        # The worst case needs the comparator at the far end, and every gradient at full length.
        problem = on_a_segment(np.full(case["n"], case["M"]), case["D"])
        report = verify(OGD(step=case["step"]), problem, x1=case["D"])
        assert report["ogd-static"].status == "holds"
        bound = sides(report, "ogd-static").bound[-1]
        assert bound == pytest.approx(case["theory"], rel=1e-12)
        # PEPit's figure is a solver's, and lies up to 3e-7 above the exact supremum.
        assert bound >= case["worst_case_regret"] * (1 - 1e-6)


def test_exponentiated_gradient_has_its_bound_on_the_simplex():
    x, cost = cp.Variable(3, nonneg=True), cp.Parameter(3)
    costs = np.tile([1.0, -1.0, 0.5], (9, 1))
    problem = Problem(x, cost @ x, domain=[cp.sum(x) == 1], data={cost: costs})
    report = verify(ocolt.MirrorDescent(), problem)
    assert report["mirror-descent-step"].status == "holds"
    found = sides(report, "mirror-descent-regret")
    assert found.bound[-1] == pytest.approx((math.log(3) + 1 / 2) * 3)
    weights = np.exp(-np.arange(9)[:, None] * costs / 3)
    assert found.measured[-1] == pytest.approx(9 + np.sum(weights @ costs[0] / weights.sum(axis=1)))


def test_ogd_s_logarithmic_bound_is_met_with_equality_by_a_running_mean():
    # With η_t = 1/(2t) on (x − θ)², OGD plays the mean so far, and the proof has no slack.
    x, target = cp.Variable(bounds=[-1, 1]), cp.Parameter()
    problem = Problem(x, cp.square(x - target), data={target: [1.0, -1.0, 0.5, 0.2]})
    found = verify(OGD(strong_convexity=2), problem)["ogd-strongly-convex"]
    assert (found.status, found.ratio) == ("holds", pytest.approx(1))
    assert found.inequalities[0].bound[:2] == pytest.approx([1, 3])


def test_ader_s_bound_lies_below_its_closed_form():
    for T in 3, 40, 1000:
        tuned = run(ocolt.Ader(), on_a_segment(np.ones(T))).parameters
        steps, prior, rate = np.array(tuned["steps"]), np.array(tuned["prior"]), tuned["rate"]
        for path in np.linspace(0, T, 50):
            by_expert = (1 + 2 * path) / (2 * steps) + steps * T / 2 - np.log(prior) / rate
            k = math.floor(math.log2(1 + 4 * path / 7) / 2) + 1
            closed = math.sqrt(2 * T) * (5 / 8 * math.sqrt(7 + 4 * path) + math.log(k + 1) + 1 / 8)
            assert by_expert.min() + rate * T / 8 <= closed


def test_the_bounds_of_the_mixtures_have_the_stated_terms():
    # One expert with η = 1/4 walks from 1 to 0 on a loss of slope 1, so D = G_f = 1.
    problem, options = on_a_segment(np.ones(4)), {"x1": 1.0}
    scream = verify(ocolt.Scream(switching_cost=2, steps=[0.25], rate=0.1), problem, **options)
    found = sides(scream, "scream-regret", "regret with the switching cost")
    assert found.measured[-1] == pytest.approx(2.5 + 2 * 0.75)
    assert found.bound[-1] == pytest.approx(2 + (1 / 2 + 2) + 0.1 * 4 * 3 * 7 / 8)
    sword = verify(ocolt.SwordPlusPlus(steps=[0.25], rate=0.1, smoothness=0.5), problem, **options)
    assert sides(sword, "sword-plus-plus-regret").bound[-1] == pytest.approx(2 + 0.25 + 0.1 / 8)
    lives = [2 * math.log(8) + n / 2 + 1.5 * math.sqrt(1 + n) for n in (1, 2, 1)]
    saol = verify(ocolt.SAOL(), problem, **options)
    assert sides(saol, "saol-regret").bound[-1] == pytest.approx(sum(lives))


def test_greedy_meets_a_budget_if_its_last_round_is_known_and_can():
    x, need = cp.Variable(bounds=[0, 5]), cp.Parameter(name="need")

    def finding(needs, **options):
        parts = {"budgets": [x <= 6], "data": {need: needs}} | options
        return verify(ocolt.Greedy(), Problem(x, -x, **parts))["greedy-violation"]

    known = {"domain": [x >= need], "known": [need]}
    assert finding([3.0, 0.0, 1.0], **known).status == "holds"
    assert (
        finding([3.0, 0.0, 4.0], **known).note == "needs a last round that can meet its allowance"
    )
    assert "known in advance" in finding([3.0, 0.0, 1.0], constraints=[x >= need]).note


@pytest.mark.parametrize(
    "method",
    [ocolt.PolyakSteps(step=1e-9), ocolt.RECOO(epsilon=12)],
    ids=lambda method: method.name,
)
def test_a_round_met_with_equality_is_not_doubted_for_a_constraint_far_away(tracking, method):
    problem = tracking(8, constraints=lambda x, theta: [cp.sum(x) <= 2.5])
    assert verify(method, problem)[f"{method.name}-round"].status == "holds"


def test_frank_wolfe_moves_towards_the_feasible_set_without_a_gradient():
    x = cp.Variable(bounds=[0, 1])
    problem = Problem(x, 0 * x, constraints=[x <= 0.5]).first(2)
    method = ocolt.FrankWolfe(step=1, mixing=0.5)
    assert run(method, problem, x1=1).x[1] <= 0.75
    assert verify(method, problem, x1=1)["frank-wolfe-step"].status == "holds"
