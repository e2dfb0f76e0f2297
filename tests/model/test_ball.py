import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ocolt

P, M = 4, 7
x, A, b = cp.Variable(P), cp.Parameter((M, P)), cp.Parameter(M)


@pytest.fixture(scope="module")
def polytope():
    return ocolt.Projection(x, [A @ x <= b])


def planted(seed, active, multiplier, scale):
    """A point on `active` faces and on the sphere, and a z pushed off it along their normals."""
    rng = np.random.default_rng(seed)
    rows, point, outward = rng.normal(size=(M, P)), scale * rng.normal(size=P), rng.normal(size=P)
    limits = rows @ point + scale * rng.uniform(0.01, 1, M) * (np.arange(M) >= active)
    arm = scale * 10 ** rng.uniform(-2, 0) * outward
    z = point + multiplier * arm + scale * rng.uniform(0, 2, active) @ rows[:active]
    sphere = {"center": point - arm, "radius": np.linalg.norm(arm)}
    return point, {"z": z, "data": {A: rows, b: limits}, **sphere}


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    active=st.integers(0, P - 1),
    multiplier=st.sampled_from([0, 1e-6, 0.3, 50]),
    scale=st.sampled_from([1e-3, 1, 1e3]),
)
def test_a_polytope_within_a_ball_gives_the_planted_point(
    polytope, seed, active, multiplier, scale
):
    point, arguments = planted(seed, active, multiplier, scale)
    np.testing.assert_allclose(polytope(**arguments), point, rtol=0, atol=1e-11 * scale)
    assert polytope.certified


@pytest.mark.parametrize("seed", [1935, 3597, 3803])
@pytest.mark.parametrize("multiplier", [1e-6, 0.3, 50])
def test_an_edge_that_is_nearly_tangent_to_the_sphere(polytope, seed, multiplier):
    point, arguments = planted(seed, active=3, multiplier=multiplier, scale=1)
    for warm_or_cold in (polytope, ocolt.Projection(x, [A @ x <= b])):
        np.testing.assert_allclose(warm_or_cold(**arguments), point, rtol=0, atol=1e-11)


@pytest.mark.parametrize("multiplier", [0, 0.3, 50])
def test_the_cone_program_is_as_exact_there_as_the_angle_allows(multiplier):
    point, given = planted(3597, active=3, multiplier=multiplier, scale=1)
    within = cp.norm(x - given["center"]) <= given["radius"]
    project = ocolt.Projection(x, [A @ x <= b, within], data=given["data"])
    normals = np.vstack([given["data"][A][:3], (point - given["center"]) / given["radius"]])
    angle = np.linalg.svd(normals, compute_uv=False)[-1]
    np.testing.assert_allclose(project(given["z"]), point, rtol=0, atol=1e-13 / angle)


@pytest.mark.parametrize("shift", [0, 1000])
@pytest.mark.parametrize("push", [10, 1000])
@pytest.mark.parametrize("along", [1e-8, 4e-7, 1e-6, 1e-3])
def test_an_edge_that_touches_the_sphere(shift, push, along):
    y, corner = cp.Variable(3), np.array([shift, shift, 0.0])
    box = ocolt.Projection(y, [y >= corner - [0, 0, 1], y <= corner + 1])
    # The face y[0] = 1 cuts the ball in a disc of radius 4, which reaches the edge y[1] = 1.
    center, s = corner - [2, 3, 0], 4 / np.hypot(push, along)
    nearest = box(np.add(center, [100 * push, push, along]), center=center, radius=5)
    expected, scale = np.add(center, [3, s * push, s * along]), 1 + shift
    np.testing.assert_allclose(nearest, expected, rtol=0, atol=1e-11 * scale)


def test_the_centre_itself_projects_on_the_set():
    box = ocolt.Projection(x, [x <= 0])
    nearest = box(np.ones(P), center=np.ones(P), radius=3)
    np.testing.assert_allclose(nearest, 0, rtol=0, atol=1e-15)
