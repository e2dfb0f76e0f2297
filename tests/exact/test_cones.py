"""Each cone's projection against Moreau's conditions, and its derivative against differences."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocolt.exact.cones import Cones, exponential
from ocolt.exact.scaled import Scaled
from ocolt.exact.template import Template

ALPHA = 0.3
TOLERANCE = 1e-9


def as_matrix(u):
    j, i = np.tril_indices(4)
    matrix = np.zeros((4, 4))
    matrix[i, j] = matrix[j, i] = u / np.where(i == j, 1, np.sqrt(2))
    return matrix


def second_order_gap(u):
    return np.hypot(u[0] - u[1], np.sqrt(2) * np.linalg.norm(u[2:])) - u[0] - u[1]


def semidefinite_gap(u):
    return -np.linalg.eigvalsh(as_matrix(u))[0]


def exponential_gap(u):
    a, b, c = u + TOLERANCE * np.array([-1, 0, 1])
    return max(-c, a - b * np.log(c / b)) if b > 1e-12 and c > 0 else max(a, -b, -c)


def power_gap(u):
    a, b = np.maximum(u[:2], 0) + TOLERANCE
    return max(-u[0], -u[1], abs(u[2]) - a**ALPHA * b ** (1 - ALPHA))


# Each with a gap that is positive outside the cone, and a map from its dual cone onto it.
KINDS = {
    "second order": (Cones(second_order=(5,)), second_order_gap, lambda z: z),
    "semidefinite": (Cones(semidefinite=(4,)), semidefinite_gap, lambda z: z),
    "exponential": (
        Cones(exponential=1),
        exponential_gap,
        lambda z: np.array([-z[1], -z[0], np.e * z[2]]),
    ),
    "power": (Cones(power=(ALPHA,)), power_gap, lambda z: z / [ALPHA, 1 - ALPHA, 1]),
}
ALL = Cones(1, 2, (3, 6), (2, 3), 2, (0.2, 0.75))


def scaled_at(cones, rng, spread):
    """The cones in the units of a random point, whose entries span 10^±spread."""
    size = cones.size
    program = Template.constant(
        cones, np.eye(size), -np.eye(size), np.zeros(2 * size + 1), np.arange(1)
    )
    return Scaled(program(np.ones(1)), 10 ** rng.uniform(-spread, spread, 2 * size))


@pytest.mark.parametrize("kind", KINDS)
def test_a_projection_splits_a_point_into_orthogonal_parts_of_the_cone_and_its_polar(kind):
    cones, gap, from_dual = KINDS[kind]
    rng = np.random.default_rng(0)
    for u in rng.normal(size=(300, cones.size)) * rng.choice([0, 1e-3, 1, 1], (300, cones.size)):
        nearest = cones.project(u)
        assert gap(nearest) <= TOLERANCE
        assert gap(from_dual(nearest - u)) <= TOLERANCE
        assert abs(nearest @ (nearest - u)) <= 1e-13


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_the_derivative_of_the_projection_is_its_slope(seed):
    rng, step = np.random.default_rng(seed), 1e-6
    scaled = scaled_at(ALL, rng, spread=1)
    u = rng.normal(size=ALL.size)
    moves = step * np.eye(ALL.size)
    slopes = np.array([scaled.project(u + move) - scaled.project(u - move) for move in moves])
    scaled.project(u)
    blocks, left, right = scaled.derivative()
    derivative = (blocks + left.T @ right).toarray()
    np.testing.assert_allclose(derivative, slopes / (2 * step), rtol=0, atol=1e-6)


@given(st.integers(0, 10**6))
def test_the_units_of_a_point_keep_every_cone(seed):
    rng = np.random.default_rng(seed)
    scaled = scaled_at(ALL, rng, spread=4)
    factors = scaled.factors[ALL.size :]
    member = scaled.project(rng.normal(size=ALL.size)) / factors
    size = np.maximum.reduceat(np.abs(member), ALL.starts)[ALL.owner]
    assert (np.abs(ALL.project(member) - member) <= 1e-12 * size + 1e-25 / factors).all()


@pytest.mark.parametrize("guess", [-1e30, -1e19, 1e9, 1e16, 1e19, 1e30])
@pytest.mark.parametrize("point", [(0.8, -0.9, 1.0), (-0.8, 0.9, -1.0)])
def test_no_guess_is_so_far_out_that_it_passes_for_the_root(point, guess):
    nearest = np.zeros(3)
    exponential.project(np.array(point), 0.0, guess, nearest)
    a, b, c = nearest
    normal = np.array([1, 1 - a / b, -b / c])
    assert b * np.exp(a / b) == pytest.approx(c, rel=1e-12)
    np.testing.assert_allclose(point - nearest, (point[0] - a) * normal, atol=1e-12)
