"""Minima at which the curvature is infinite or zero are certified and right, or else flagged."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import softmax

import ocolt

LEAST_AT_ZERO = {
    "power 1.1": lambda u: cp.sum(cp.abs(u) ** 1.1),
    "power 1.2": lambda u: cp.sum(cp.abs(u) ** 1.2),
    "power of a norm": lambda u: cp.norm(u) ** 1.5,
    "power 5": lambda u: cp.sum(cp.abs(u) ** 5),
    "power 6": lambda u: cp.sum(u**6),
    "power 8": lambda u: cp.sum(cp.abs(u) ** 8),
    "cube of a cube": lambda u: cp.sum((cp.abs(u) ** 3) ** 3),
    "cube of a square": lambda u: cp.sum((u**2) ** 3),
    "power of a sum of squares": lambda u: cp.sum_squares(u) ** 4,
}


def solve(objective, constraints=()):
    return ocolt.Program(cp.Problem(cp.Minimize(objective), list(constraints))).solve()


def assert_honest(found, x, best):
    error = np.abs(found[x] - best).max() / max(np.abs(best).max(), 1e-2)
    assert error <= max(1e-13, 10 * found.error)


@pytest.mark.parametrize("name", LEAST_AT_ZERO)
@pytest.mark.parametrize("size", [1, 3])
def test_a_minimum_at_a_zero_is_certified_in_every_re_solve(name, size):
    x, target = cp.Variable(size), cp.Parameter(size)
    goal = cp.Minimize(LEAST_AT_ZERO[name](x - target))
    program = ocolt.Program(cp.Problem(goal, [x >= -1, x <= 1]))
    for best in [*np.random.default_rng(0).uniform(-1, 1, (2, size)), np.zeros(size)]:
        found = program.solve({target: best})
        assert found.certified
        assert_honest(found, x, best)


@settings(max_examples=15)
@given(st.sampled_from([1.05, 1.1, 1.3, 1.5]), st.integers(0, 2**16))
def test_a_sharp_penalty_shrinks_each_entry_to_the_root_of_its_slope(p, seed):
    targets = np.random.default_rng(seed).normal(size=4) * [1e-6, 1e-2, 0.1, 3]

    def shrunk(target):
        size = brentq(lambda u: p * u ** (p - 1) + 2 * (u - abs(target)), 0, 20, xtol=1e-17)
        return np.copysign(size, target)

    x = cp.Variable(4)
    found = solve(cp.sum_squares(x - targets) + cp.sum(cp.abs(x) ** p))
    assert found.certified
    assert_honest(found, x, np.array([shrunk(target) for target in targets]))


def test_a_faint_entropy_leaves_weights_that_are_all_but_zero():
    x, costs = cp.Variable(4), np.array([0.3, 0.0, 0.01, 2.0])
    found = solve(costs @ x - 0.01 * cp.sum(cp.entr(x)), [cp.sum(x) == 1])
    assert found.certified
    assert_honest(found, x, softmax(-costs / 0.01))


@pytest.mark.parametrize("p", [1.1, 1.75, 2.5])
def test_a_fit_without_noise_is_certified_in_any_norm(p):
    rng = np.random.default_rng(0)
    x, features, weights = cp.Variable(7), cp.Parameter((14, 7)), cp.Parameter(7)
    program = ocolt.Program(cp.Problem(cp.Minimize(cp.pnorm(features @ (x - weights), p))))
    for _ in range(10):
        best = rng.normal(size=7) * (rng.random(7) < 0.5)
        found = program.solve({features: rng.normal(size=(14, 7)), weights: best})
        assert found.certified
        assert_honest(found, x, best)


@pytest.mark.filterwarnings("ignore::ocolt.OcoltWarning")
@pytest.mark.parametrize("p", [4, 5, 6, 8])
@pytest.mark.parametrize("slope", [1e-10, 1e-16, 1e-20])
def test_a_faint_slope_is_not_lost_at_a_flat_zero(p, slope):
    x, y = cp.Variable(), cp.Variable()
    found = solve(cp.abs(x - 0.3) ** p - slope * x + cp.square(y - 1), [cp.abs(x) <= 3])
    best = 0.3 + (slope / p) ** (1 / (p - 1))
    assert not found.certified or found[x] == pytest.approx(best, abs=1e-9)


@pytest.mark.filterwarnings("ignore::ocolt.OcoltWarning")
def test_a_penalty_that_vanishes_only_where_two_curves_touch_is_right_or_flagged():
    x, target = cp.Variable(), cp.Parameter()
    excess = cp.exp(x - target) + cp.exp(target - x) - 2
    program = ocolt.Program(cp.Problem(cp.Minimize(cp.pos(excess) ** 2), [cp.abs(x) <= 0.5]))
    for best in [0.4, -0.1, 0.25, 0.0]:
        found = program.solve({target: best})
        assert not found.certified or found[x] == pytest.approx(best, abs=1e-11)


def test_the_best_plan_under_market_impact_is_certified_where_it_does_not_trade():
    x, before, target = cp.Variable(3), cp.Parameter(3), cp.Parameter(3)
    start = np.array([0.2, 0.3, 0.5])
    problem = ocolt.Problem(
        x,
        loss=cp.sum(cp.abs(x - before) ** 1.1) + cp.sum_squares(x - target),
        domain=[x >= 0, x <= 1],
        carry={before: (x, start)},
        data={target: np.tile(start, (12, 1))},
    )
    plan = ocolt.best_plan(problem)
    assert plan.certified.all()
    np.testing.assert_allclose(plan.x, np.tile(start, (12, 1)), atol=1e-12)


def test_a_sharp_fit_holds_against_a_pull_that_only_a_long_chord_resists():
    # The slope 1.1 |u|^0.1 balances the pull at |u| = 1e-13.
    x, pull = cp.Variable(3), 1.1 * 1e-13**0.1
    best = np.array([0.4, -0.7, 0.2])
    found = solve(cp.sum(cp.abs(x - best) ** 1.1) + pull * cp.sum(x), [cp.abs(x) <= 10])
    assert found.certified
    assert_honest(found, x, best - 1e-13)


def test_trades_under_market_impact_and_fees_meet_their_optimality_condition():
    w, held, gains = cp.Variable(6), cp.Parameter(6), cp.Parameter(6)
    cost = 0.01 * cp.sum(cp.abs(w - held) ** 1.5) + 0.002 * cp.norm1(w - held)
    program = ocolt.Program(cp.Problem(cp.Minimize(cost - gains @ w)))
    best = np.full(6, 1 / 6)
    for drawn in 0.004 * np.random.default_rng(0).normal(size=(5, 6)):
        found = program.solve({gains: drawn, held: best})
        best = best + np.sign(drawn) * (np.maximum(np.abs(drawn) - 0.002, 0) / 0.015) ** 2
        assert found.certified
        assert_honest(found, w, best)


@pytest.mark.parametrize("p", [4, 5, 6])
def test_a_flat_zero_next_to_a_bound_is_not_taken_for_the_bound(p):
    x, target = cp.Variable(), cp.Parameter()
    program = ocolt.Program(cp.Problem(cp.Minimize(cp.abs(x - target) ** p), [cp.abs(x) <= 1]))
    for best in [1 - 1e-5, 1 - 1e-7]:
        program.solve({target: 2})
        found = program.solve({target: best})
        assert found.certified
        assert_honest(found, x, np.array(best))


def test_breaking_ties_does_not_move_a_flat_zero_on_a_bound():
    x, target = cp.Variable(3), cp.Parameter(3)
    loss = cp.sum(cp.abs(x - target) ** 6)
    problem = ocolt.Problem(x, loss, domain=[cp.abs(x) <= 1], data={target: np.ones((1, 3))})
    best = ocolt.minimizers(problem)
    assert best.certified.all()
    np.testing.assert_allclose(best.x, 1, rtol=1e-13)


z = cp.Variable(3)


@pytest.mark.filterwarnings("ignore::ocolt.OcoltWarning")
@pytest.mark.parametrize(
    ("objective", "constraints"),
    [
        (cp.rel_entr(z[0], z[1]) + 40 * z[0], [z[2] == 0]),
        (cp.rel_entr(z[0], z[1]) + 100 * z[0], [z[2] == 0]),
        (z[0] - 0.01 * z[2], [cp.PowCone3D(z[0], z[1], z[2], 1 / 1.1)]),
    ],
)
def test_the_faint_pull_on_the_scale_of_a_perspective_is_no_tie(objective, constraints):
    # Each minimum over the other entries is a tiny negative number times z[1].
    found = solve(objective, [*constraints, z[1] >= 0.1, z[1] <= 1])
    assert not found.certified or found[z][1] == pytest.approx(1, abs=1e-9)


def hinge(u, power):
    return cp.sum(cp.pos(u) ** power)


AT_THE_ORIGIN = {
    "cubed hinges in a quarter ball": lambda x, a: (
        5 * cp.norm(x - a) ** 2 + 5 * hinge(x, 3) + hinge(x, 3),
        [cp.sum_squares(x) <= 1, x >= 0],
    ),
    "three powers at the zero of an entropy": lambda x, a: (
        hinge(x - a, 2) + cp.norm(x - a) ** 2 + cp.sum((x - a) ** 4),
        [cp.sum(cp.entr(x)) >= 0, x <= 1],
    ),
    "the tip of a 3-norm": lambda x, a: (
        5 * cp.sum(cp.abs(x - a) ** 3) + cp.pnorm(x, 3) + 0.1 * cp.sum((x - a) ** 4),
        [cp.sum(cp.entr(x)) >= 0, x <= 1],
    ),
    "a flat zero on a sharp one": lambda x, _: (hinge(x, 3), [cp.sum(cp.entr(x)) >= 0, x <= 1]),
}


@pytest.mark.parametrize("name", AT_THE_ORIGIN)
@pytest.mark.parametrize("size", [1, 4, 6])
def test_an_answer_at_the_origin_is_certified_among_many_cones(name, size):
    # Each loss rises in every entry of x >= 0.
    x = cp.Variable(size)
    for below in np.random.default_rng(0).uniform(-0.3, -0.02, (2, size)):
        found = solve(*AT_THE_ORIGIN[name](x, below))
        assert found.certified
        assert_honest(found, x, np.zeros(size))


@pytest.mark.filterwarnings("ignore::ocolt.OcoltWarning")
@pytest.mark.parametrize("p", [3, 4, 6, 8])
@pytest.mark.parametrize("gap", [1e-9, 1e-8, 1e-7, 1e-5])
def test_two_flat_zeros_side_by_side_are_not_taken_for_one(p, gap):
    x, ratio = cp.Variable(2), 5 ** (1 / (p - 1))
    loss = cp.abs(x[0] - 0.3) ** p + 5 * cp.abs(x[0] - (0.3 + gap)) ** p + cp.square(x[1] - 0.1)
    found = solve(loss, [cp.norm(x) <= 1])
    best = [0.3 + gap * ratio / (1 + ratio), 0.1]
    assert not found.certified or found[x] == pytest.approx(best, abs=3e-10)


@pytest.mark.parametrize("small", [1e-6, 1e-9])
def test_a_small_weight_is_not_taken_for_zero_in_a_projection_on_an_entropy(small):
    x, best = cp.Variable(5), np.array([small, 0.52, 0.73, 0.83, 0.26])
    projection = ocolt.Projection(x, [-cp.sum(cp.entr(x)) <= best @ np.log(best)])
    np.testing.assert_allclose(projection(best + 1e-6 * (np.log(best) + 1)), best, atol=1e-12)
    assert projection.certified
