"""Verdicts are true in any units, and a user's claim may take several forms."""

from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import pytest
from online.operations import plant, readings

import ocolt
from ocolt import OGD, Claim, ModelError, Problem, run, verify
from ocolt.theory import worst_regret
from ocolt.theory.programs import Programs
from ocolt.theory.record import Record


def finding(method, problem, sides, **options):
    return verify(method, problem, claims=Claim("mine", "", sides), **options)["mine"]


def chasing(targets, *, box=2.0, unit=1.0, offset=0.0):
    """A target in the plane, under the soft constraint that the entries add up to at most 1."""
    x, target = cp.Variable(2), cp.Parameter(2)
    loss, rows = unit * cp.sum_squares(x - target), [cp.sum(x - offset) <= 1]
    data = {target: offset + np.asarray(targets, float)}
    return Problem(x, loss, domain=[cp.abs(x - offset) <= box], constraints=rows, data=data)


@pytest.mark.parametrize(
    ("units", "status"),
    [
        ({"box": 1e10}, "violated"),
        ({"unit": 1e12}, "violated"),
        ({"unit": 1e-12}, "violated"),
        ({"offset": 1e8}, "violated"),
        ({"offset": 1e13, "box": 1e3}, "inconclusive"),
    ],
    ids=str,
)
def test_a_broken_claim_holds_in_no_units(units, status):
    # Without a multiplier worth the name, the points run to (1, 1), where g is 1.
    problem = chasing(np.ones((30, 2)), **units)
    method = ocolt.MOSP(step=0.25 / units.get("unit", 1), dual_step=1e-20)
    x1 = np.full(2, units.get("offset", 0.0))
    assert finding(method, problem, lambda run: (run.g, 0), x1=x1).status == status


@pytest.mark.parametrize("step", [1e-2, 1e-4, 1e-10, 1e-14, 1e-18])
def test_rounding_that_a_claim_magnifies_is_no_violation_and_a_large_one_no_pass(step):
    # Inside the set, a move is exactly the step times the gradient.
    def sides(run):
        speed = np.linalg.norm(np.diff(run.x, axis=0), axis=1) / step
        return speed, np.linalg.norm(run.gradients[:-1], axis=1)

    problem = chasing(np.random.default_rng(0).normal(size=(20, 2)))
    found = finding(OGD(step=step), problem, sides, x1=[-0.3, -0.7])
    assert found.status == ("holds" if step >= 1e-4 else "inconclusive")


@pytest.mark.parametrize("unit", [1e-9, 1, 1e18])
def test_no_violation_at_all_holds_in_any_units(unit):
    problem = chasing(np.random.default_rng(0).normal(1, 1, size=(20, 2)))
    found = finding(OGD(), problem, lambda run: (unit * np.maximum(run.g, 0).cumsum(), 0))
    assert (found.status, found.margin) == ("holds", 0)


def test_a_loss_whose_offset_drowns_the_regret_leaves_it_in_doubt():
    x, cost = cp.Variable(bounds=[-1, 1]), cp.Parameter()
    problem = Problem(x, cost * x + 1e17, data={cost: np.ones(9)})

    def sides(run):
        return run.result.regret(ocolt.best_fixed(run.problem)), 0

    assert finding(OGD(step=0.1), problem, sides).status == "inconclusive"


def test_a_shake_across_a_kink_is_not_taken_for_an_error():
    x = cp.Variable(bounds=[-1, 1])
    found = finding(
        OGD(step=0.25), Problem(x, cp.abs(x)), lambda run: (run.gradients, 1), x1=0.5, rounds=4
    )
    assert found.status == "holds"


def test_the_error_of_a_step_widens_the_allowance(tracking):
    problem = tracking(3)
    claim = Claim("near", "", lambda run: (run.loss + 1e-10, np.array(exact.loss)))
    exact, programs = run(OGD(), problem), Programs(problem.statement, "auto")
    for error, violated in (0.0, True), (1e-9, False):
        result = replace(exact, error=np.full(3, error))
        [stated] = claim.inequalities(Record(OGD(), problem, lambda r=result: r, programs))
        assert stated.violated.any() == violated


@dataclass(frozen=True)
class Runaway(ocolt.Method):
    def update(self, state, seen):
        state.x = state.x + 1


def test_no_claim_holds_on_a_run_that_leaves_the_hard_set():
    problem = chasing(np.zeros((5, 2)))
    with pytest.warns(ocolt.OcoltWarning, match="outside"):
        found = finding(Runaway(), problem, lambda run: (0, 1))
    assert found.status == "premises-unmet"
    assert "hard set: round 4 lies 1.41 outside" in found.note
    audited = finding(OGD(), problem, lambda run: (0, 1), x=[[0, 0], [0, 3]])
    assert "hard set: round 2 lies 1 outside" in audited.note


def test_a_wide_box_does_not_let_an_audit_pass_anything():
    problem, method = chasing(np.zeros((5, 2)), box=1e6), OGD(step=0.1)
    found = verify(method, problem, x=np.full((5, 2), -1.0), claims=[])["ogd-step"]
    assert (found.status, "tolerance=" in found.note) == ("inconclusive", True)


def test_too_many_rounds_are_refused_at_once():
    x = cp.Variable(bounds=[0, 1])
    with pytest.raises(ModelError, match="limit"):
        verify(OGD(), Problem(x, x), rounds=10**12)


@pytest.fixture(scope="module")
def climbing():
    """OGD climbs by 1 a round from (0, 0), so g_t is (t − 11, t − 21)."""
    x = cp.Variable(2, bounds=[0, 9])
    return OGD(step=1), Problem(x, -cp.sum(x), constraints=[x <= [10, 20]]).first(5)


@pytest.mark.parametrize(
    ("sides", "round_", "note"),
    [
        (lambda run: (np.diff(run.x[:, 0] ** 2), 4), 3, "round 3: measured 5 exceeds 4"),
        (lambda run: (run.g, [0, -18]), 4, "round 4, column 1: measured -17 exceeds -18"),
        (lambda run: (run.g, -3 * run.t), 3, "round 3, column 0: measured -8 exceeds -9"),
        (lambda run: (np.diff(run.g, axis=0), 0.5), 1, "round 1, column 0: measured 1 exceeds 0.5"),
        (lambda run: (run.x.sum(), 19), None, "the whole run: measured 20 exceeds 19"),
        (lambda run: (run.g.sum(axis=0), [0, -91]), None, "the whole run, column 1: measured -90"),
    ],
)
def test_each_form_of_the_sides_is_placed_rightly(climbing, sides, round_, note):
    report = verify(*climbing, claims=Claim("mine", "", sides))
    assert (report["mine"].status, report["mine"].round) == ("violated", round_)
    assert report["mine"].note.startswith(note)


@pytest.mark.parametrize(
    ("sides", "cause"),
    [
        (lambda run: (run.loss[:3], 0), r"measured side has shape \(3,\).*\(5,\) or \(4,\)"),
        (lambda run: {"cost": (0, run.g.T)}, r"bound of 'cost' has shape \(2, 5\).*\(5, 2\)"),
        (lambda run: (run.loss[1:], run.t), r"shape \(4,\), but the bound \(5,\)"),
        (lambda run: (run.loss, None), "real numbers, not None"),
        (lambda run: (run.worst_regret(run.t[1:]), 0), r"shape \(5,\) by prefix, not \(4,\)"),
    ],
)
def test_a_wrong_shape_is_stated_beside_the_right_ones(climbing, sides, cause):
    with pytest.raises(ModelError, match=cause):
        finding(*climbing, sides)


def worst_by_cvxpy(losses, y_of, n, price):
    """The least that a comparator in the unit box, under sum(y) <= 0.5, pays in n rounds."""
    y = cp.Variable((1 if price is None else n, 2))
    paid = sum(losses(y[y_of(t)], t) for t in range(n))
    if price is not None and n > 1:
        paid += price * cp.sum(cp.norm(cp.diff(y, axis=0), axis=1))
    feasible = [cp.abs(y) <= 1, cp.sum(y, axis=1) <= 0.5]
    return cp.Problem(cp.Minimize(paid), feasible).solve(solver="CLARABEL")


LOSSES = {
    "linear": lambda x, theta: theta @ x,
    "round": lambda x, theta: cp.sum_squares(x - theta),
    "least squares": lambda x, theta: cp.square(theta @ x - 1),
    "huber": lambda x, theta: cp.sum(cp.huber(x - theta, 0.3)),
}


@pytest.mark.parametrize(("name", "price"), [*((name, None) for name in LOSSES), ("round", 0.5)])
def test_worst_regret_is_that_against_plain_cvxpy_s_comparators(tracking, name, price):
    problem = tracking(4, loss=LOSSES[name], domain=lambda x, theta: [cp.abs(x) <= 1])
    thetas, played = next(iter(problem.data.values())), run(OGD(), problem).loss.cumsum()
    least = [
        worst_by_cvxpy(
            lambda y, t: LOSSES[name](y, thetas[t]), lambda t: t if price else 0, n, price
        )
        for n in range(1, 5)
    ]
    found = finding(OGD(), problem, lambda run: (run.worst_regret(price), 99))
    np.testing.assert_allclose(found.inequalities[0].measured, played - least, atol=1e-6)


def test_a_long_run_solves_only_the_prefixes_that_decide(tracking, monkeypatch):
    problem, seen = tracking(12, loss=LOSSES["huber"]), {}
    finding(OGD(), problem, lambda run: (seen.setdefault("all", run.worst_regret()), 99))
    monkeypatch.setattr(worst_regret, "_SHORT", 2)
    for slack, status in (1e-6, "holds"), (-1e-6, "violated"):
        bound = np.where(np.arange(1, 13) == 11, seen["all"] + slack, 99)
        found = finding(OGD(), problem, lambda run, b=bound: (run.worst_regret(), b))
        assert (found.status, found.round) == (status, None if slack > 0 else 11)


@pytest.mark.filterwarnings("ignore:.*guarantee does not cover")
def test_on_an_operational_problem_steps_are_checked_and_bounds_name_their_premise():
    problem, method = plant(readings(5)).problem, ocolt.RECOO()
    report = verify(method, problem)
    assert report["recoo-step"].status == "holds"
    assert report["recoo-regret"].note == "needs a hard set that does not change with t"
    table = run(method, problem).to_frame()
    assert verify(method, problem, x=table, tolerance=0).ok
    table.iloc[3, table.columns.get_loc("bought")] += 0.1
    assert verify(method, problem, x=table)["recoo-step"].round == 4
