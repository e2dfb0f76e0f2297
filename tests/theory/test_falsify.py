import itertools
import shutil
import subprocess
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

from ocolt import OGD, Claim, ModelError, Problem, Vaze, falsify, verify
from ocolt.theory.search import horizons
from ocolt.theory.search.climbing import Budget, Search
from ocolt.theory.search.goals import Heading
from ocolt.theory.search.own_family import OwnFamily
from ocolt.theory.search.standard import standard_families

AMPLE = 600
"""Seconds. These searches end by success or by their count of trials, however slow the machine."""

TIMID = Claim(
    "timid",
    "OGD never moves further than 1 from a start near 0.",
    lambda run: (np.linalg.norm(run.x - run.x[0], axis=1), 1),
    premises={"a start near 0": lambda run: np.abs(run.x[0]) <= 0.5},
    method=OGD(step=0.1),
)


def regret_below(bound, method=OGD()):  # noqa: B008
    def sides(run):
        return run.worst_regret(), bound(run.need("lipschitz_f"), run.need("diameter"), run.t)

    return Claim("rate", "", sides, method=method)


@pytest.fixture(scope="module")
def segment():
    x, theta = cp.Variable(), cp.Parameter(name="theta")
    return {"problem": Problem(x, theta * x, domain=[x >= -1, x <= 1]), "over": {theta: (-1, 1)}}


@pytest.fixture(scope="module")
def logarithmic():
    return falsify(regret_below(lambda G, D, t: G * D * (1 + np.log(t))), seconds=AMPLE)


def test_the_printed_theorem_1_is_refuted_and_the_script_repeats_it(capsys):
    found = falsify("vaze-thm1", seconds=AMPLE)
    assert verify(found.method, found.problem, x1=found.x1)["vaze-thm1"].status == "violated"
    exec(found.script, {})
    assert capsys.readouterr().out == f"{found.report}\n"


def test_one_s_own_claim_is_refuted_the_same_way_each_time(capsys):
    first, second = (falsify(TIMID, seed=3, seconds=AMPLE) for _ in range(2))
    assert first.script == second.script
    assert first.method == OGD(step=0.1)
    assert first.report[TIMID].round == first.problem.T
    exec(first.script, {"claim": TIMID})
    assert "violated" in capsys.readouterr().out


def test_a_referee_can_recompute_the_table_of_a_wrong_rate(logarithmic):
    table = logarithmic.to_frame()
    cost, x, t = table["cost[0]"].to_numpy(), table["x[0]"].to_numpy(), table.index.to_numpy()
    slope = logarithmic.problem.assume.get("lipschitz_f", np.abs(cost).max())
    steps = np.clip(x - 2 / (slope * np.sqrt(t)) * cost, -1, 1)
    assert x[1:] == pytest.approx(steps[:-1])
    assert table["measured"].to_numpy() == pytest.approx((cost * x).cumsum() + abs(cost.cumsum()))
    assert table["bound"].to_numpy() == pytest.approx(2 * slope * (1 + np.log(t)))
    assert table["violated"].tolist() == [False] * (len(t) - 1) + [True]


def test_latex_keeps_text_as_text_and_can_leave_rounds_out(logarithmic, tmp_path):
    claim = replace(logarithmic.claim, id=r"50%_of \x & η", statement="one\n\\end{document}")
    method, problem, x1 = logarithmic.method, logarithmic.problem, logarithmic.x1
    report = verify(method, problem, x1=x1, claims=claim)
    found = replace(logarithmic, claim=claim, report=report)
    whole, short = found.to_latex(), found.to_latex(rows=4)
    assert r"50\%\_of \textbackslash{}x \& $\eta$" in whole
    assert whole.count(r"\\" + "\n") == problem.T + 1
    assert (short.count(r"\\" + "\n"), short.count(r"\vdots"), short.count("mathbf")) == (6, 1, 2)
    if shutil.which("pdflatex"):
        page = rf"\documentclass{{article}}\begin{{document}}{whole}{short}\end{{document}}"
        (tmp_path / "page.tex").write_text(page, encoding="utf-8")
        subprocess.run(["pdflatex", "-halt-on-error", "page"], cwd=tmp_path, check=True)


def test_a_rising_ratio_is_followed_to_a_long_horizon():
    found = falsify(regret_below(lambda G, D, t: 3 * G * D * t ** (1 / 3)), seconds=AMPLE)
    # OGD's regret is at most 1.5 GD √T, so nothing shorter can break this bound.
    assert found.problem.T > 2**6


@pytest.mark.parametrize(("distance", "noise"), [(0.5, 1), (1, 0.5)])
def test_neither_term_of_ogd_s_bound_can_be_halved(distance, noise):
    claim = regret_below(
        lambda G, D, t: distance * D**2 / 0.2 + noise * 0.05 * G**2 * t, OGD(step=0.1)
    )
    assert falsify(claim, seconds=AMPLE).report[claim].status == "violated"


def test_one_s_own_family_is_searched_at_the_given_horizon_alone(segment, capsys):
    def final_regret_below(bound):
        return Claim("final", "", lambda run: (run.worst_regret()[-1], bound(run.T)))

    # With the step 1/√T the worst regret is √T. In shorter runs this step does worse than that.
    options = {"method": OGD(step=1 / 6), "rounds": 36, "seconds": AMPLE, **segment}
    assert falsify(final_regret_below(np.sqrt), trials=150, **options) is None
    wrong = final_regret_below(lambda T: 0.95 * np.sqrt(T))
    found = falsify(wrong, **options)
    assert (found.problem.T, found.x1) == (36, 0)
    assert np.abs(found.to_frame()["theta"]).max() <= 1
    exec(found.script, {"claim": wrong, "problem": segment["problem"]})
    assert capsys.readouterr().out == f"{found.report}\n"


def test_a_cycle_is_found_in_a_short_run_and_repeated_until_the_bound_breaks(segment, monkeypatch):
    monkeypatch.setattr(horizons, "_CYCLE_EFFORT", 600)
    claim = Claim("bounded", "", lambda run: (run.loss.cumsum(), 100), method=OGD(step=0.5))
    family = OwnFamily(claim.method, segment["problem"], segment["over"], None)
    family.periodic = True
    budget = Budget(AMPLE, None, lambda *_: None)
    search = Search(family, Heading(claim), "auto", budget, np.random.default_rng(0))
    search.enough = 0.0
    [found] = horizons.along_cycles(search, attempts=1)
    # The loss is at most 1/(2η) + ηT/2, so it takes over 396 rounds to reach 100.
    assert 396 < found.score.failure <= found.game.plan.rounds
    assert len(found.game.plan.phases[0].cycle) <= 3


def test_a_claim_may_take_a_constraint_for_granted():
    claim = Claim("near", "", lambda run: (run.g.max(axis=1), 0.4), method=OGD())
    assert falsify(claim, seconds=AMPLE).problem.m == 1


def test_a_premise_may_ask_for_a_long_run():
    claim = replace(TIMID, premises={"T > 100": lambda run: run.T > 100})
    assert falsify(claim, seconds=AMPLE).problem.T > 100


def test_finding_nothing_reports_a_ratio_and_no_proof(caplog):
    assert falsify("ogd-static", trials=100, seconds=AMPLE) is None
    assert "tightest ratio of measured to bound was 1." in caplog.text
    assert "no proof" in caplog.text


def test_few_trials_are_not_all_spent_on_one_round(segment):
    claim = Claim("short", "", lambda run: (run.t, 3), method=OGD(step=0.1))
    assert falsify(claim, trials=60, seconds=AMPLE, **segment).problem.T == 4


def test_trials_limit_a_search_at_a_given_horizon(segment, caplog):
    claim = Claim("true", "", lambda run: (run.t, 9), method=OGD(step=0.1))
    assert falsify(claim, rounds=3, trials=40, seconds=AMPLE, **segment) is None
    assert "among 40 instances" in caplog.text


@pytest.mark.parametrize("bound", [0.5, 2])
def test_ctrl_c_keeps_a_violation_or_the_tightest_ratio(segment, caplog, bound):
    calls = itertools.count()

    def sides(run):
        if next(calls) == 5:
            raise KeyboardInterrupt
        return np.abs(run.rows[:, 0]), bound

    with pytest.raises(KeyboardInterrupt) as stopped:
        falsify(Claim("c", "", sides, method=OGD(step=0.1)), seconds=AMPLE, **segment)
    if bound < 1:
        assert stopped.value.result.report["c"].status == "violated"
    else:
        assert stopped.value.result is None
        assert "was 0.5." in caplog.text


@pytest.mark.parametrize("method", [OGD(), Vaze(1)], ids=repr)
def test_the_constants_of_searched_instances_are_valid(method):
    rng = np.random.default_rng(0)
    for family in standard_families(method, tuning=False):
        problem = family.instance(family.fixed.drawn(rng), family.varying.drawn(rng, 3)).problem
        known, corners = problem.assume, rng.choice([-1.0, 1.0], size=(16, problem.dim))
        for name, function in {"f": problem.statement.f, "g": problem.statement.g}.items():
            for row in problem.rows if function.size else ():
                slopes = np.array([function.gradient(y, row) for y in corners])
                assert np.linalg.norm(slopes, axis=1).max() <= known[f"lipschitz_{name}"] + 1e-9
                hessian = [function.gradient(y, row) for y in np.eye(problem.dim)]
                curvatures = np.linalg.eigvalsh(hessian - function.gradient(0 * corners[0], row))
                assert curvatures.min() >= known[f"strong_convexity_{name}"] - 1e-9
                assert curvatures.max() <= known[f"smoothness_{name}"] + 1e-9


def test_the_premise_that_blocks_is_named_and_not_one_that_some_instances_meet():
    premises = {
        "two dimensions": lambda run: run.problem.dim == 2,
        "three constraints": lambda run: run.problem.m == 3,
        "luck": lambda run: False,
    }
    with pytest.raises(ModelError, match="needs three constraints"):
        falsify(replace(TIMID, premises=premises), rounds=100)


def test_a_fault_in_the_claim_s_own_code_comes_through():
    with pytest.raises(ZeroDivisionError):
        falsify(replace(TIMID, premises={}, sides=lambda run: 1 / 0), rounds=100)


@pytest.mark.parametrize(
    ("claim", "options", "cause"),
    [
        ("vaze-thm", {}, "Did you mean"),
        ("vaze-thm1", {"seconds": 0}, "seconds"),
        ("vaze-thm1", {"seed": -1}, "seed"),
        ("vaze-thm1", {"rounds": []}, "rounds"),
        ("vaze-thm1", {"over": {"theta": (0, 1)}}, "both problem= and over="),
        (Claim("c", "", min), {}, "method="),
        (
            Claim("c", "", min, premises={"dim = 9": lambda run: False}, method=Vaze(1)),
            {},
            "dim = 9",
        ),
    ],
)
def test_what_cannot_be_searched_is_refused(claim, options, cause):
    with pytest.raises(ModelError, match=cause):
        falsify(claim, **options)
