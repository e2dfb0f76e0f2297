import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import ocolt
from ocolt import OGD, DataError, ModelError, Problem, Yi, YiExperts, run, verify
from ocolt.theory.trajectory import points_of


@pytest.mark.parametrize(
    "method",
    [OGD(), Yi(), YiExperts(), ocolt.Ader(), ocolt.YuNeely(), ocolt.COLDQ(), ocolt.SinhaVaze()],
    ids=lambda method: method.name,
)
def test_an_audit_passes_noise_and_names_a_wrong_round(tracking, method):
    problem = tracking()
    exact = run(method, problem).x
    noisy = exact + 1e-6 * np.random.default_rng(0).normal(size=exact.shape)
    assert verify(method, problem, x=noisy, claims=[]).ok
    assert not verify(method, problem, x=noisy, claims=[], tolerance=1e-8).ok
    exact[6:] += 0.01
    [finding] = verify(method, problem, x=exact, claims=[]).values()
    assert (finding.status, finding.round) == ("violated", 7)
    np.testing.assert_allclose(finding.expected, exact[6] - 0.01, atol=1e-12)


def test_small_errors_do_not_add_up():
    x = cp.Variable(bounds=[0, 1])
    drifting = 1 - 0.0019 * np.arange(300)  # Each step is 0.0009 too long.
    assert verify(OGD(step=0.001), Problem(x, x), x=drifting, claims=[]).ok


def test_a_first_point_outside_the_domain_or_away_from_x1_is_wrong(tracking):
    problem = tracking()
    points = run(Yi(), problem).x
    assert verify(Yi(), problem, x=points, x1=[1, 0], claims=[])["yi-step"].round == 1
    points[0] = [3, 0]
    finding = verify(Yi(), problem, x=points, claims=[])["yi-step"]
    assert finding.round == 1
    np.testing.assert_allclose(finding.expected, [2, 0], atol=1e-12)


def test_a_point_where_the_loss_is_undefined_is_reported():
    x = cp.Variable(bounds=[0.1, 1])
    report = verify(OGD(step=0.01), Problem(x, -cp.log(x)), x=[0.5, 0.52, -1, 0.2], claims=[])
    assert report["ogd-step"].round == 3


def test_another_subgradient_at_a_kink_is_not_called_wrong():
    x = cp.Variable(bounds=[-1, 1])
    problem, method = Problem(x, cp.abs(x)), OGD(step=0.25)
    finding = verify(method, problem, x=[0.25, 0, -0.125, 0.125], claims=[])["ogd-step"]
    assert (finding.status, finding.round) == ("inconclusive", None)
    assert finding.note.startswith("round 3")
    assert verify(method, problem, x=[0.25, 0, -0.125, 0.5], claims=[])["ogd-step"].round == 4


def test_an_audit_replays_the_adversary(tracking):
    problem, options = tracking(data=None), {"adversary": lambda t, x: {"theta": 1 - 2 * x}}
    result = run(Yi(), problem, rounds=6, **options)
    assert verify(Yi(), problem, x=result, **options).ok


def test_the_number_of_points_must_fit(tracking):
    problem = tracking(5)
    result = run(Yi(), problem)
    assert verify(Yi(), problem, x=result.x[:3], claims=[]).ok
    assert verify(Yi(), problem, x=[*result.x, result.next_x + 1], claims=[])["yi-step"].round == 6
    for points, options, cause in [
        (np.zeros((7, 2)), {}, "only 5 rounds"),
        (result.x[:3], {"rounds": 5}, "too few"),
        (result.x[:1], {}, "no step"),
        (np.zeros((5, 3)), {}, "shape"),
        (result.x * np.nan, {}, "NaN"),
    ]:
        with pytest.raises(DataError, match=cause):
            verify(Yi(), problem, x=points, **options)


def test_a_bandit_method_cannot_be_audited(tracking):
    with pytest.raises(ModelError, match="bandit"):
        verify(ocolt.BanSaP(), tracking(), x=np.zeros((12, 2)))


def test_a_matrix_decision_is_audited_from_its_table():
    x, target = cp.Variable((2, 3), bounds=[-1, 1]), cp.Parameter((2, 3))
    data = {target: np.random.default_rng(0).normal(size=(4, 2, 3))}
    problem = Problem(x, cp.sum_squares(x - target), data=data)
    assert verify(OGD(), problem, x=run(OGD(), problem).to_frame(), tolerance=0).ok


@pytest.mark.parametrize(
    "columns",
    [
        {"a": [1, 3], "b": [2, 4]},
        {"X2": [2, 4], "X1": [1, 3], "loss": [9, 9]},
        {"round": [1, 2], "x[0]": [1, 3], "x[1]": [2, 4], "branch": ["u", "v"]},
        {"Unnamed: 0": [0, 1], "0": [1, 3], "1": [2, 4]},
        {"t": [0, 1], "x": [1, 3], "y": [2, 4]},
    ],
)
def test_coordinates_are_found_in_a_table(columns):
    assert points_of(pd.DataFrame(columns), (2,)).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (pd.DataFrame({"a": [1, 2], "b": [1, 2], "c": [1, 2]}), "has a, b, c"),
        (pd.DataFrame({"x[0]": [1, 2], "loss": [1, 2]}), "a column for each"),
        (pd.DataFrame({"round": [1, 3], "a": [1, 2], "b": [1, 2]}), "one after another"),
        (pd.DataFrame(np.ones((2, 2)), pd.Index([2, 1], name="round")), "one after another"),
        (pd.DataFrame(np.ones((2, 2)), pd.Index([5, 6], name="t")), "one after another"),
    ],
)
def test_an_ambiguous_table_is_refused(table, cause):
    with pytest.raises(DataError, match=cause):
        points_of(table, (2,))


@pytest.mark.parametrize("vertex", [-1.0, 1.0])
def test_a_tie_that_only_rounding_breaks_may_go_either_way(vertex):
    # In round 2 the linear function is (−0.1 + 0.3 − 0.2) x, which is 0 but for rounding.
    x, cost = cp.Variable(bounds=[-1, 1]), cp.Parameter()
    problem, method = (
        Problem(x, cost * x, data={cost: [0.3, -0.2]}),
        ocolt.FrankWolfe(step=1, mixing=0.1),
    )
    assert verify(method, problem, x=[0, -0.1, -0.09 + 0.1 * vertex], claims=[]).ok
