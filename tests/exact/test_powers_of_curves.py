"""Minima at the zero of a power whose base is itself curved, and zeros that meet other kinks."""

from decimal import Decimal, localcontext

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import ocolt
from ocolt.exact.cones import Cones
from ocolt.exact.template import Template
from ocolt.exact.ties import _without_stray_multipliers

BASES = {
    "divergence": lambda x, a: cp.kl_div(x + 1.5, a + 1.5),
    "sum of divergences": lambda x, a: cp.sum(cp.kl_div(x + 1.5, a + 1.5)),
    "excess of two exponentials": lambda x, a: cp.pos(cp.exp(x - a) + cp.exp(a - x) - 2),
    "huber": lambda x, a: cp.huber(x - a),
    "squared norm": lambda x, a: cp.norm(x - a) ** 2,
    "norm": lambda x, a: cp.pnorm(x - a, 3),
}


def assert_certified_at(best, found, certified):
    assert np.all(certified)
    np.testing.assert_allclose(found, best, rtol=0, atol=1e-11)


@pytest.mark.parametrize("base", BASES)
@pytest.mark.parametrize("power", [1.5, 2])
@pytest.mark.parametrize("size", [1, 3])
def test_a_power_of_a_curved_function_is_certified_where_that_vanishes(base, power, size):
    x, target = cp.Variable(size), cp.Parameter(size)
    targets = np.vstack([np.random.default_rng(0).uniform(-0.6, 0.6, (3, size)), np.zeros(size)])
    loss = cp.sum(BASES[base](x, target) ** power)
    problem = ocolt.Problem(x, loss, domain=[cp.norm(x) <= 1.2], data={target: targets})
    best = ocolt.minimizers(problem)
    assert_certified_at(targets, best.x, best.certified)


@pytest.mark.parametrize(
    ("base", "power", "size", "seed"),
    [
        ("divergence", 1.5, 1, 130),  # Rounded constants leave a stretch of ties.
        ("divergence", 1.5, 1, 312),
        ("divergence", 2, 1, 100),  # The surface and both sides of the kink nearly coincide.
        ("divergence", 3, 1, 118),
        ("excess of two exponentials", 2, 3, 4),  # Refinement stalls 8e-9 away.
    ],
)
def test_re_solves_that_end_beside_a_touching_surface(base, power, size, seed):
    x, target = cp.Variable(size), cp.Parameter(size)
    goal = cp.Minimize(cp.sum(BASES[base](x, target) ** power))
    program = ocolt.Program(cp.Problem(goal, [x >= -1, x <= 1]))
    for best in np.random.default_rng([seed, size]).uniform(-0.65, 0.65, (3, size)):
        found = program.solve({target: best})
        assert_certified_at(best, found[x], found.certified)


def between_two_divergences(power, low, high):
    """Bisects the slope of kl(x, low)^power + 5 kl(x, high)^power, in 60 digits."""

    def slope(x, a):
        return (x * (x / a).ln() - x + a) ** Decimal(power - 1) * (x / a).ln()

    with localcontext(prec=60):
        left, right = ends = Decimal(low), Decimal(high)
        for _ in range(50):
            x = (left + right) / 2
            left, right = (left, x) if slope(x, ends[0]) + 5 * slope(x, ends[1]) > 0 else (x, right)
    return float(x)


@pytest.mark.filterwarnings("ignore::ocolt.OcoltWarning")
@pytest.mark.parametrize("power", [1.5, 2, 3])
@pytest.mark.parametrize("gap", [1e-4, 1e-6, 1e-7, 1e-8])
def test_two_zeros_that_nearly_coincide_are_not_taken_for_one(power, gap):
    x, low, high = cp.Variable(), 0.75, 0.75 + gap
    goal = cp.Minimize(cp.kl_div(x, low) ** power + 5 * cp.kl_div(x, high) ** power)
    found = ocolt.Program(cp.Problem(goal, [x <= 2])).solve()
    best = between_two_divergences(power, low, high)
    assert not found.certified or found[x] == pytest.approx(best, rel=1e-9)


def test_a_flat_zero_inside_a_slack_norm_ball_is_certified():
    x, best = cp.Variable(3), np.array([0, 0.59, 0])
    goal = cp.Minimize(cp.sum((x - best) ** 4))
    found = ocolt.Program(cp.Problem(goal, [cp.pnorm(x, 3) <= 1])).solve()
    assert_certified_at(best, found[x], found.certified)


def test_the_tip_of_a_norm_at_the_zero_of_a_slack_entropy_is_certified():
    x = cp.Variable(3)
    goal = cp.Minimize(cp.norm(x[:2]) + cp.square(x[2] - 0.3))
    found = ocolt.Program(cp.Problem(goal, [cp.sum(cp.entr(x)) >= 0])).solve()
    assert_certified_at([0, 0, 0.3], found[x], found.certified)


def test_a_squared_hinge_is_certified_on_its_bend():
    x = cp.Variable(3)
    goal = cp.Minimize(cp.sum_squares(cp.pos(x)) + cp.sum_squares(cp.pos(-x)))
    found = ocolt.Program(cp.Problem(goal, [cp.norm(x) <= 1.2, cp.abs(x) <= 1])).solve()
    assert_certified_at(np.zeros(3), found[x], found.certified)


@pytest.mark.parametrize(
    "loss", [lambda u: u**4, lambda u: cp.sum_squares(u) ** 2, lambda u: cp.abs(u) ** 3]
)
def test_ties_along_a_flat_zero_go_to_the_nearest_minimiser(loss):
    x, total = cp.Variable(3), cp.Parameter()
    domain = [cp.norm(x) <= 2]
    problem = ocolt.Problem(x, loss(x[0] + x[1] - total), domain=domain, data={total: [1, -0.5]})
    best = ocolt.minimizers(problem)
    assert_certified_at([[0.5, 0.5, 0], [-0.25, -0.25, 0]], best.x, best.certified)


@pytest.mark.parametrize("gap", [1e-5, 1e-8])
def test_a_squared_norm_holds_x_beside_the_zero_of_a_quartic(gap):
    x, best = cp.Variable(3), np.array([0.4, 0.5, 0.8])
    # The quartic moves the minimum by 6 gap³.
    goal = cp.Minimize(cp.norm(x - best) ** 2 + cp.norm(x - (best + gap)) ** 4)
    found = ocolt.Program(cp.Problem(goal)).solve()
    assert_certified_at(best, found[x], found.certified)


@pytest.mark.filterwarnings("ignore::ocolt.OcoltWarning")
def test_a_kinked_program_that_fails_leaves_a_flagged_point():
    x, best = cp.Variable(3), np.array([0.4, 0.5, 0.8])
    goal = cp.Minimize(
        cp.sum_squares(cp.hstack([cp.norm(x - best)])) + cp.norm(x - best - 1e-8) ** 4
    )
    found = ocolt.Program(cp.Problem(goal)).solve()
    np.testing.assert_allclose(found[x], best, atol=1e-9 if found.certified else 1e-6)


@pytest.mark.parametrize(
    "loss", [cp.sum_squares, lambda u: cp.sum(cp.abs(u) ** 1.5), lambda u: cp.pnorm(u, 1.5) ** 2]
)
@pytest.mark.parametrize("ball", [cp.norm, cp.sum_squares])
def test_an_exact_fit_of_one_entry_leaves_the_other_free_in_a_ball(loss, ball):
    x, target, centre = cp.Variable(2), cp.Parameter(), np.array([0.7, -0.1])
    domain = [ball(x - centre) <= 1]
    problem = ocolt.Problem(x, loss(x[:1] - target), domain=domain, data={target: [1.2, 1.699]})
    best = ocolt.minimizers(problem)
    end_of_chord = centre[1] + np.sqrt(1 - (1.699 - centre[0]) ** 2)
    assert_certified_at([[1.2, 0], [1.699, end_of_chord]], best.x, best.certified)


def test_a_tie_on_the_axis_of_a_ball_is_no_flat_zero():
    x = cp.Variable(2)
    goal = cp.Minimize(cp.sum_squares(x[:1] - 0.99))
    found = ocolt.Program(cp.Problem(goal, [cp.norm(x - [0, 0.5]) <= 1])).solve()
    assert_certified_at(0.99, found[x][0], found.certified)


def test_squared_hinges_fit_a_matrix_of_rank_one():
    X, best = cp.Variable((2, 2), PSD=True), np.outer([0.25, -1], [0.25, -1])
    misfit = cp.vec(X - best, order="F")
    goal = cp.Minimize(cp.sum_squares(cp.pos(misfit)) + 2 * cp.sum_squares(cp.neg(misfit)))
    found = ocolt.Program(cp.Problem(goal, [cp.trace(X) == np.trace(best)])).solve()
    assert_certified_at(best, found[X], found.certified)


@pytest.mark.parametrize("p", [1.5, 3])
def test_ties_of_an_exact_fit_under_a_squared_p_norm_have_the_least_length(p):
    rng = np.random.default_rng(0)
    x, b, A = cp.Variable(4), cp.Parameter(2), rng.normal(size=(2, 4))
    targets = rng.uniform(-1, 1, (6, 2))
    best = ocolt.minimizers(ocolt.Problem(x, cp.pnorm(A @ x - b, p) ** 2, data={b: targets}))
    assert_certified_at(targets @ np.linalg.pinv(A).T, best.x, best.certified)


@pytest.mark.parametrize("p", [1.5, 3])
def test_an_exact_fit_of_many_weights_under_a_squared_p_norm_is_certified(p):
    rng, x = np.random.default_rng(0), cp.Variable(30)
    for _ in range(3):
        # Few digits, so that the fit is exact in floats.
        A, best = rng.integers(-4, 5, (60, 30)) / 2, rng.integers(-8, 9, 30) / 16
        found = ocolt.Program(cp.Problem(cp.Minimize(cp.pnorm(A @ x - A @ best, p) ** 2))).solve()
        assert_certified_at(best, found[x], found.certified)


def test_a_multiplier_that_has_all_but_underflowed_erases_no_other():
    # Minimise x0 + x1 + 1e-320 x2 over x >= 0.
    costs = np.array([1, 1, 1e-320])
    cones = Cones(zero=0, nonneg=3)
    data = Template.constant(
        cones, sp.csr_array((3, 3)), -sp.eye_array(3), np.r_[costs, 0, 0, 0, 0], np.arange(3)
    )
    y = np.r_[0, 0, 0, costs]
    np.testing.assert_array_equal(_without_stray_multipliers(data(np.ones(1)), y)[3:5], 1)
