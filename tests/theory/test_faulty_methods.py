"""For every method with full information, an audit passes the right run and catches wrong ones."""

import re
from dataclasses import MISSING, fields, replace

import cvxpy as cp
import numpy as np
import pytest
from theory.mutants import QUEUES, leaking, misreading_g, moving_by, pulled_outside

import ocolt
from ocolt import run, verify
from ocolt.methods import METHODS

EVERY = [
    # With the losses' own smoothness, Sword++ has one expert here and no weight to leak.
    kind(smoothness=0.05) if kind is ocolt.SwordPlusPlus else kind()
    for kind in METHODS.values()
    if kind is not ocolt.BanSaP and all(field.default is not MISSING for field in fields(kind))
] + [ocolt.Vaze(0.5)]


def step(method, problem, x, **options):
    [finding] = verify(method, problem, x=x, claims=[], **options).values()
    return finding


@pytest.mark.parametrize("method", EVERY, ids=lambda method: method.name)
def test_a_short_step_and_a_leaking_queue_are_caught(method):
    problem, x1 = pulled_outside(method)
    right = run(method, problem, x1=x1)
    assert step(method, problem, right, tolerance=0).status == "holds"

    short = run(moving_by(0.99, method), problem, x1=x1).x
    first = np.linalg.norm(short - right.x, axis=1).round(9).nonzero()[0][0]
    finding = step(method, problem, short, tolerance=1e-9)
    assert (finding.status, finding.round) == ("violated", first + 1)
    np.testing.assert_allclose(finding.expected, right.x[first], atol=1e-9)
    assert step(method, problem, short).status == "violated"
    assert (
        step(method, problem, run(moving_by(1.01, method), problem, x1=x1).x).status == "violated"
    )

    if right.state.keys() & set(QUEUES) and method.name != "yuan-lamperski":
        leaky = run(leaking(method), problem, x1=x1)
        assert step(method, problem, leaky, tolerance=1e-9).status == "violated"


QUEUED = [ocolt.Yi(), ocolt.YuNeely(), ocolt.Mahdavi(), ocolt.Jenatton(), ocolt.YuanLamperski()]
QUEUED += [ocolt.MOSP(), ocolt.SinhaVaze(), ocolt.DriftPlusPenalty(), ocolt.Optimistic()]


@pytest.mark.parametrize("fault", [{"factor": 1.01}, {"lag": 1}], ids=str)
@pytest.mark.parametrize("method", QUEUED, ids=lambda method: method.name)
def test_a_wrong_dual_step_is_caught_from_the_points_at_the_default_tolerance(method, fault):
    problem, x1 = pulled_outside(method)
    points = run(misreading_g(method, **fault), problem, x1=x1).x
    assert step(method, problem, points).status == "violated"


def saddle_point_loop(targets, *, dual=1.0, floor=0.0, early=False, noise=0.0):
    """Mahdavi's method with η = 0.01 and δ = 1, by hand, on the problem of `tracking`."""
    rng, x, multiplier, points = np.random.default_rng(0), np.zeros(2), 0.0, []
    for target in targets:
        points.append(x)
        following = max(multiplier + dual * 0.01 * (x.sum() - 0.5 - 0.01 * multiplier), floor)
        x = x - 0.01 * (2 * (x - target) + (following if early else multiplier))
        x, multiplier = x + noise * rng.normal(size=2), following
    return np.array(points)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"dual": 0.99}, "a dual step that is 1% too small"),
        ({"floor": -np.inf}, "a queue without its max"),
        ({"floor": -np.inf, "noise": 1e-5}, "a queue without its max"),
        ({"early": True, "noise": 1e-8}, "a queue that is updated a round early"),
        ({"noise": 1e-5}, ""),
    ],
    ids=str,
)
def test_a_fault_far_below_the_tolerance_is_told_from_noise_and_named(tracking, fault, cause):
    problem, method = tracking(60), ocolt.Mahdavi(step=0.01, delta=1)
    points = saddle_point_loop(next(iter(problem.data.values())), **fault)
    assert step(method, problem, points, tolerance=4e-3).status == "holds"  # The default's width.
    found = step(method, problem, points)
    assert (found.status, found.note.endswith(cause)) == ("violated" if cause else "holds", True)


@pytest.mark.parametrize(
    ("method", "wrong"),
    [
        (ocolt.Ader(rate=0.5), {"rate": 0.505}),
        (ocolt.Vaze(0.5, alpha=0.1), {"alpha": 0.101}),
        (ocolt.Rescaled(ocolt.Mahdavi()), {"constraints": 1.01}),
    ],
    ids=["rebuilt", "replayed", "rescaled"],
)
def test_a_parameter_that_is_slightly_off_is_named(method, wrong):
    problem, x1 = pulled_outside(method)
    found = step(method, problem, run(replace(method, **wrong), problem, x1=x1).x)
    assert re.search(r"fit a .* that is (1|0.99)% too", found.note)


def test_a_wrong_step_is_caught_though_all_moves_have_one_length():
    x, cost = cp.Variable(bounds=[-1, 1]), cp.Parameter()
    problem = ocolt.Problem(x, cost * x, data={cost: [1, -1, -1, 1, -1, -1, -1, 1]})
    points = run(ocolt.OGD(step=0.101), problem).x
    assert step(ocolt.OGD(step=0.1), problem, points).status == "violated"
    printed = run(ocolt.OGD(step=0.0104), problem).x.round(3)
    assert step(ocolt.OGD(step=0.0104), problem, printed).status == "holds"


@pytest.mark.parametrize("method", QUEUED[:4], ids=lambda method: method.name)
def test_a_steady_error_and_a_rounded_table_are_no_faults(method):
    # On a line, with one target, a solver's steady error lies along the effect of every fault.
    x = cp.Variable(bounds=[-1, 1])
    problem = ocolt.Problem(x, cp.square(x - 0.6), constraints=[x <= 0.2]).first(30)
    result = run(method, problem, x1=0.5)
    assert step(method, problem, result.x - 1e-6 * np.arange(30)).status == "holds"
    assert step(method, problem, result.to_frame().round(5)).status == "holds"


def test_a_queue_that_the_points_hide_is_found_in_a_table():
    # The floor of the queue alone keeps each step on the boundary, whatever lies above it.
    method = ocolt.COLDQ()
    problem, x1 = pulled_outside(method)
    table = run(leaking(method), problem, x1=x1).to_frame()
    assert step(method, problem, table[["x[0]", "x[1]"]], tolerance=1e-9).status == "holds"
    assert "distance of the queue from its recursion" in step(method, problem, table).note


def test_a_queue_may_be_noted_after_its_update():
    method = ocolt.MOSP()
    problem, x1 = pulled_outside(method)
    table = run(method, problem, x1=x1).to_frame()
    table["multiplier[0]"] = table["multiplier[0]"].shift(-1)
    assert step(method, problem, table).status == "holds"


@pytest.mark.parametrize("method", [ocolt.BanSaP(), ocolt.CaoLiu(bandit=True)], ids=repr)
def test_a_bandit_method_s_own_run_shows_its_faults(method):
    problem, x1 = pulled_outside(method)
    for played, status in (method, "holds"), (leaking(method), "violated"):
        [finding] = verify(played, problem, x1=x1, seed=0).values()
        assert finding.status == status
