import itertools
import json
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest
from matplotlib import pyplot
from typer.testing import CliRunner

from ocolt import (
    COLDQ,
    OGD,
    BanSaP,
    Claim,
    DualDescent,
    Method,
    NestedProjection,
    OcoltError,
    Optimistic,
    Problem,
    State,
    Yi,
    load,
    run,
    worst_case,
)
from ocolt.cli import app
from ocolt.theory.search.arena import Arena
from ocolt.theory.search.moves import Moves
from ocolt.theory.search.own_family import OwnFamily
from ocolt.theory.search.plans import STRETCHES

AMPLE = 600
"""Seconds. These searches end by their count of trials, however slow the machine."""

X, THETA, LIMIT = cp.Variable(), cp.Parameter(name="theta"), cp.Parameter(name="limit")
SEGMENT = Problem(X, THETA * X, domain=[X >= -1, X <= 1])
CAPPED = Problem(X, THETA * X, domain=[X >= -1, X <= 1], constraints=[X <= LIMIT])
SIGNS = {THETA: (-1, 1)}


def worst(of, method, problem, over, rounds, trials=200, **options):
    return worst_case(of, method, problem, over, rounds, trials=trials, seconds=AMPLE, **options)


def test_ogd_s_exact_worst_case_is_found_and_can_be_replayed():
    # The regret is at most 1/(2η) + ηT/2, with equality if x ends at a wall and never hits one.
    found = worst("static_regret", OGD(step=0.2), SEGMENT, SIGNS, 25)
    assert found.value == pytest.approx(5, rel=1e-2)
    assert run(found.method, found.problem, x1=found.x1).metrics()["static_regret"] == found.value
    assert np.abs(found.to_frame()["theta"]).max() <= 1
    assert len(found.plot().axes) == 3
    pyplot.close("all")


@dataclass(frozen=True)
class Shrinking(Method):
    """Gradient descent with a falling step and weight decay, which counts its own rounds."""

    sees = ("gradient", "feasible-set")

    def start(self, setting):
        return State(x=setting.x1, rounds=0)

    def update(self, state, seen):
        state.rounds += 1
        state.x = seen.project_feasible(0.9 * state.x - 3 / state.rounds * seen.gradient)


def true_worst(step, keep, low, high, rounds):
    """The worst static regret of x ← clip(keep x − step θ) from 0, for θ in [−2, 1]."""
    x, theta, against = np.linspace(low, high, 601), np.linspace(-2, 1, 301)[:, None], []
    for y in (low, high):
        to_come = np.zeros(x.size)
        for t in range(rounds, 0, -1):
            to_come = (theta * (x - y) + np.interp(keep * x - step(t) * theta, x, to_come)).max(0)
        against.append(np.interp(0, x, to_come))
    return max(against)


@pytest.mark.parametrize(
    ("method", "keep"), [(OGD(step=lambda t: 3 / t), 1), (Shrinking(), 0.9)], ids=["ogd", "own"]
)
def test_falling_steps_on_a_lopsided_box_meet_their_true_worst_case(method, keep):
    x, theta, sides = cp.Variable(2), cp.Parameter(2, name="theta"), [(-1, 2), (-1.5, 0.2)]
    low, high = np.transpose(sides)
    problem = Problem(x, theta @ x, domain=[x >= low, x <= high])
    found = worst("static_regret", method, problem, {theta: (-2, 1)}, 30, trials=70, x1=[0, 0])
    truth = sum(true_worst(lambda t: 3 / t, keep, *side, 30) for side in sides)
    assert found.value == pytest.approx(truth, rel=5e-3)


def test_a_small_budget_reaches_every_horizon():
    # Alternating costs make the learner pay 1 in every second round.
    cases = worst("loss", OGD(step=1.0), SEGMENT, SIGNS, [4, 8], trials=20)
    assert cases.values == pytest.approx([2, 4])


def test_a_short_run_is_no_better_than_the_worst_of_all_corners_and_converges():
    method, over = Yi(alpha0=0.7), {THETA: (-2, 1)}
    problem = Problem(X, THETA * X, domain=[X >= -1, X <= 1], constraints=[X <= 0.2])
    corners = (problem.with_data({THETA: row}) for row in itertools.product((-2, 1), repeat=3))
    by_hand = max(np.maximum(run(method, each).g, 0).sum() for each in corners)
    found = worst("total_violation", method, problem, over, 3, trials=None)
    assert found.converged
    assert found.value >= by_hand - 1e-12 > 0


def test_several_horizons_give_the_exponent():
    cases = worst("loss", OGD(step=1.0), SEGMENT, SIGNS, [32, 8, 16], trials=400)
    # After the first round the learner can be made to pay 1 in every second round, and no more.
    assert [case.rounds for case in cases] == [32, 8, 16]
    assert cases.values == pytest.approx([16, 4, 8], rel=0.02)
    assert cases.exponent == pytest.approx(1, abs=0.03)
    assert len(cases.plot().axes) == 1
    pyplot.close("all")


def test_a_claim_s_ratio_is_made_large_and_the_start_may_be_searched():
    claim = Claim("reach", "", lambda run: (np.abs(run.x[:, 0] - run.x[0, 0]), 4))
    fixed = worst(claim, OGD(step=0.5), SEGMENT, SIGNS, 6, trials=30)
    free = worst(claim, OGD(step=0.5), SEGMENT, SIGNS | {"x1": (-3, 3)}, 6, trials=100)
    assert (fixed.value, free.value, abs(free.x1)) == pytest.approx((0.25, 0.5, 1))
    assert free.report[claim].status == "holds"
    assert len(free.plot().axes) == 3
    pyplot.close("all")


def test_the_seed_alone_decides_and_no_time_still_gives_an_instance():
    arguments = ("dynamic_regret", OGD(), CAPPED, SIGNS | {"limit": (0, 1)}, 5)
    first, second = (worst(*arguments, trials=40, seed=4) for _ in range(2))
    assert (first.problem.rows == second.problem.rows).all()
    shares = []
    hurried = worst_case(*arguments, seconds=1e-9, progress=lambda done, _: shares.append(done))
    assert (hurried.rounds, hurried.converged, shares[-1]) == (5, False, 100)


def test_data_outside_over_stays_and_declarations_are_kept():
    x, target = cp.Variable(2), cp.Parameter(2, name="target")
    tilt = cp.Parameter((2, 2), name="tilt", symmetric=True)
    curvature = cp.Parameter((2, 2), name="curvature", PSD=True)
    loss = cp.sum_squares(curvature @ x) + cp.sum(tilt @ x) + target @ x
    data = {
        target: np.arange(8.0).reshape(4, 2),
        tilt: np.zeros((4, 2, 2)),
        curvature: [np.eye(2)] * 4,
    }
    problem = Problem(x, loss, domain=[x >= -1, x <= 1], data=data)
    over = {tilt: (-1, 1), curvature: (np.eye(2), [[2, 1], [1, 2]])}
    found = worst("loss", OGD(step=0.3), problem, over, 3, trials=30).problem
    assert (found.data[target] == data[target][:3]).all()
    assert problem.with_data(found.data).T == 3


@pytest.mark.filterwarnings("ignore:.*guarantee")
def test_a_budget_is_for_the_horizon_that_is_searched():
    price, stock = cp.Parameter(name="price"), cp.Parameter(name="stock")
    problem = Problem(
        X,
        price * X,
        domain=[X >= 0, X <= 1, stock >= X],
        budgets={"use": X <= 2},
        known=[price],
        carry={stock: (stock - X + 0.5, 1)},
    )
    found = worst(lambda result: result.g.sum(), Yi(), problem, {price: (-1, 1)}, 6, trials=30)
    again = run(found.method, problem.with_data(found.problem.data), x1=found.x1)
    assert found.value == pytest.approx(again.x.sum() - 2)
    assert found.value > -2
    assert found.to_frame()["stock"].tolist() == pytest.approx(again.carried["stock"])
    with pytest.raises(OcoltError, match="stock is carried"):
        worst("loss", Yi(), problem, {price: (-1, 1), stock: (0, 1)}, 6)


def test_plan_regret_is_no_better_than_at_the_worst_corner():
    problem = Problem(X, THETA * X, domain=[X >= 0, X <= 1], budgets={"use": X <= 1}, known=[THETA])
    corners = (problem.with_data({THETA: row}) for row in itertools.product((-1, -0.2), repeat=3))
    by_hand = max(run(DualDescent(), each).metrics()["plan_regret"] for each in corners)
    found = worst("plan_regret", DualDescent(), problem, {THETA: (-1, -0.2)}, 3, trials=40)
    assert found.value >= by_hand - 1e-9 > 0


def test_a_forecast_stays_as_given_and_is_shown():
    problem = SEGMENT.with_data({THETA: np.zeros(6)}, forecast={THETA: np.arange(6) / 6})
    found = worst("static_regret", Optimistic(), problem, SIGNS, 4, trials=60)
    assert found.to_frame()["theta (forecast)"].tolist() == pytest.approx(np.arange(4) / 6)


def test_ctrl_c_keeps_what_was_found():
    values = []

    def loss(result):
        values.append(result.loss.sum())
        if len(values) == 12:
            raise KeyboardInterrupt
        return values[-1]

    with pytest.raises(KeyboardInterrupt) as stopped:
        worst(loss, OGD(step=0.5), SEGMENT, SIGNS, 6)
    assert stopped.value.result.value == max(values[:11]) > values[0]
    assert not stopped.value.result.converged


@pytest.mark.parametrize("method", [COLDQ(), NestedProjection(), BanSaP()], ids=lambda m: m.name)
def test_replayed_and_greedy_trials_equal_plain_runs(method):
    family = OwnFamily(method, CAPPED, SIGNS | {LIMIT: (0.1, 1)}, None)
    arena = Arena(family, "auto", lambda: None)
    moves, parent, greedy = Moves(arena, np.random.default_rng(0)), None, 0
    for trial in range(24):
        plan = moves.changed(parent.plan) if trial % 3 else moves.fresh(9)
        record, game = arena.play(plan, parent)
        points, parent = record.result.x, game()
        greedy += any(phase.lure is not None for phase in plan.phases)
        if trial % 3 == 2:
            assert points == pytest.approx(run(method, record.problem, seed=0).x, abs=1e-9)
        assert all(len(plan.stretched(31, stretch).values) == 31 for stretch in STRETCHES)
    assert greedy


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"of": "regret"}, "Did you mean"),
        ({"over": {}}, "nothing to search"),
        ({"over": {"thet": (0, 1)}}, "Did you mean 'theta'"),
        ({"over": {THETA: (1, 0)}}, "above the high one"),
        ({"over": {THETA: 1}}, "pair"),
        ({"over": {THETA: (0, np.inf)}}, "finite"),
        ({"over": {THETA: ([0, 0], 1)}}, "shape"),
        ({"problem": CAPPED}, "limit varies, but has neither"),
        ({"problem": CAPPED.with_data({THETA: [0], LIMIT: [1]})}, "has only 1"),
        ({"rounds": [4, 0]}, "rounds"),
        ({"rounds": np.array(2.5)}, "rounds"),
        ({"of": "plan_regret"}, "search dynamic_regret"),
        ({"x1": 3}, "outside the domain"),
        ({"of": "yi-thm1"}, "needs the method Yi"),
    ],
)
def test_bad_input_is_named(changes, cause):
    arguments = {"of": "loss", "method": OGD(), "problem": SEGMENT, "over": SIGNS, "rounds": 4}
    with pytest.raises(OcoltError, match=cause):
        worst_case(**arguments | changes)


FILE = """
import cvxpy as cp
import ocolt

def build(width=1):
    x = cp.Variable(bounds=[-width, width])
    return ocolt.Problem(x, cp.Parameter(name="theta") * x)

near = ocolt.Claim("near", "", lambda run: (abs(run.x[:, 0]), 1.5), method=ocolt.OGD(step=1))
"""


def test_the_commands_search_a_file_s_problem(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(FILE)

    def ocolt(line):
        return CliRunner().invoke(app, line.split())

    start = "worst-case mine.py -m ogd:step=0.5 --trials 60 --seconds 600 --rounds 2,4"
    printed = json.loads(ocolt(f"{start} --over theta=-1:1 --json --out found").stdout)
    assert [case["value"] for case in printed["cases"]] == pytest.approx([1.5, 2])
    assert load("found/worst-4.npz").metrics()["static_regret"] == pytest.approx(2)
    assert "NAME=LOW:HIGH" in ocolt(f"{start} --over theta=-1,1").stderr

    found = ocolt("falsify mine.py --problem mine.py --set width=2 --over theta=-1:1 --latex a.tex")
    assert found.exit_code == 1
    exec(found.stdout, {})
    assert "violated" in capsys.readouterr().out
    assert "tabular" in (tmp_path / "a.tex").read_text()
