"""Premises, verdicts, users' own claims and the report."""

import pickle
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import pytest

import ocolt
from ocolt import OGD, Claim, ModelError, Vaze, Yi, run, verify
from ocolt.theory.catalogue import CLAIMS
from ocolt.theory.finding import judge
from ocolt.theory.programs import Programs
from ocolt.theory.record import Record

DISC = {"constraints": lambda x, theta: [cp.sum_squares(x) <= 1]}
LINEAR = {"loss": lambda x, theta: theta @ x}


@pytest.mark.parametrize(
    ("claim", "method", "changes", "named"),
    [
        ("yi-thm1", OGD(), {}, "the method Yi"),
        ("yi-thm1", Yi(strong_convexity=2), {}, "α₀/t^c"),
        ("yi-thm2", Yi(), {}, "1/(μt)"),
        ("yi-thm2", Yi(strong_convexity=2), LINEAR, "σ = 0"),
        ("yi-thm1", Yi(), {"constraints": lambda x, theta: [x <= theta]}, "do not change"),
        ("yi-thm1", Yi(), {"constraints": lambda x, theta: [x >= 5]}, "a point of X"),
        ("yi-thm1", Yi(), {"domain": []}, "diameter could not be derived"),
        ("ogd-static", OGD(step=lambda t: t), {}, "do not increase"),
        ("vaze-thm1", Vaze(0.5), DISC, 'variant="printed"'),
        ("vaze-thm1-repaired", Vaze(0.5, variant="printed"), DISC, 'variant="repaired"'),
        ("vaze-lemma3", Vaze(0.5), {}, "strongly convex, smooth constraint"),
        ("vaze-lemma3", Vaze(0.5), DISC | LINEAR, "strongly convex, smooth losses"),
        ("vaze-lemma3", Vaze(0.5), {"constraints": lambda x, _: [x**2 <= 1]}, "exactly one"),
        (
            "vaze-lemma3",
            Vaze(0.5),
            {"constraints": lambda x, _: [x[0] ** 2 + x[1] ** 2 + 1]},
            "feasible",
        ),
        ("vaze-lemma3", Vaze(0.5, smoothness_f=1), DISC, "smoothness_f = 1 is below"),
        ("vaze-thm2", Vaze(0.5, alpha=1, variant="printed"), DISC, "α < 1"),
        # A wrong constant is the user's fault, not the theorem's.
        ("yi-thm1", Yi(), {"assume": {"diameter": 0.1}}, "given as 0.1"),
        ("yi-thm1", Yi(), {"assume": {"lipschitz_g": 0.1}}, "given as 0.1"),
        ("yi-thm2", Yi(strong_convexity=9), {"assume": {"strong_convexity_f": 9}}, "shows 2"),
        ("vaze-lemma3", Vaze(0.5), DISC | {"assume": {"smoothness_f": 0.5}}, "shows 2"),
        ("vaze-lemma3", Vaze(0.5), DISC | {"assume": {"lipschitz_f": 0.5}}, "G_f is given"),
    ],
)
def test_a_failed_premise_is_named(tracking, claim, method, changes, named):
    report = verify(method, tracking(4, **changes), claims=[claim])
    finding = report[claim]
    assert (finding.status, finding.round, report.ok) == ("premises-unmet", None, False)
    assert named in finding.note
    assert named in str(report)


def test_ogd_needs_a_feasible_start(tracking):
    assert "feasible x1" in verify(OGD(), tracking(4), x1=[1, 1])["ogd-static"].note


def test_the_step_check_does_not_trust_the_method_s_code(tracking):
    @dataclass(frozen=True, kw_only=True)
    class Forgetful(Yi):
        def update(self, state, seen):
            state.queue = 0 * state.queue
            super().update(state, seen)

    assert verify(Forgetful(), tracking(), x1=[1, 1], claims="yi-step")["yi-step"].round == 3


def test_a_claim_of_one_s_own(tracking):
    problem = tracking()
    losses = np.cumsum(run(Yi(), problem).loss)
    limit = (losses[4] + losses[5]) / 2
    budget = Claim("budget", "The loss stays in budget.", lambda run: (run.loss.cumsum(), limit))
    later = replace(budget, id="later", premises={"T > 99": lambda run: run.T > 99})
    both = Claim(
        "both",
        "Two sides.",
        lambda run: {
            "a": (run.t, np.where(run.t > 3, np.inf, 3)),
            "b": (0, run.constants.diameter),
        },
    )
    report = verify(Yi(), problem, claims=[budget, later, both, "yi-step"])
    assert (report[budget].status, report["budget"].round) == ("violated", 6)
    assert report[budget].margin == pytest.approx(limit - losses[-1])
    assert report[later].note == "needs T > 99"
    assert (report[both].status, report[both].margin) == ("holds", 0)
    assert not report
    assert verify(Yi(), problem, claims=[later, both]).ok


def test_rounding_is_no_violation_but_a_billionth_is(tracking):
    def verdict(excess):
        claim = Claim("feasible", "OGD is feasible.", lambda run: (run.g[:, 0] + excess, 0))
        return verify(OGD(step=1), tracking(4), claims=claim)[claim]

    assert (verdict(1e-15).status, verdict(1e-15).margin) == ("holds", 0)
    assert verdict(1e-9).status == "violated"


@pytest.mark.parametrize(
    ("margin", "status"),
    [(1, "holds"), (1e-5, "inconclusive"), (-1e-5, "inconclusive"), (-1, "violated")],
)
def test_uncertified_steps_settle_only_a_clear_margin(tracking, margin, status):
    problem = tracking(3)
    rough = replace(run(Yi(), problem), residual=np.full(3, 1e-8))
    record = Record(Yi(), problem, lambda: rough, Programs(problem.statement, "auto"))
    assert judge(Claim("c", "", lambda run: (run.loss, run.loss + margin)), record).status == status
    assert judge(CLAIMS["yi-step"], record).status == "inconclusive"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"claims": ["yi-thm"]}, "Did you mean 'yi-thm"),
        ({"claims": 3}, "unknown claim"),
        ({"tolerance": -1}, "tolerance"),
        ({"solver": "gurobi"}, "solver"),
        ({"method": Yi}, "expected a method"),
        ({"method": ocolt.Method()}, "no claim to check for method"),
        ({"claims": [Claim("yi-step", "", min), "yi-step"]}, "two claims"),
        ({"claims": Claim("c", "", lambda run: run.loss)}, "a pair"),
        ({"claims": Claim("c", "", lambda run: run.loss[:2])}, "a pair"),
        ({"claims": Claim("c", "", lambda run: (run.x, 0))}, r"shape \(3, 2\).*\(3,\)"),
        ({"claims": Claim("c", "", lambda run: ([0, np.nan, 0], 1))}, "round 2: .*NaN"),
    ],
)
def test_bad_arguments_are_named(tracking, options, cause):
    with pytest.raises(ModelError, match=cause):
        verify(**{"method": Yi(), "problem": tracking(3)} | options)


def test_a_malformed_claim_is_refused():
    for arguments in [{"sides": 1}, {"premises": [min]}, {"id": ""}]:
        with pytest.raises(ModelError):
            Claim(**{"id": "c", "statement": "", "sides": min} | arguments)


def test_the_report_as_a_table_a_frame_and_a_figure(tracking):
    report = verify(Yi(), tracking(4), claims=["yi-thm1", "yi-thm2"])
    assert str(report).splitlines()[2].split()[:3] == ["yi-thm1", "holds", "-"]
    frame = report.to_frame()
    assert frame["status"].to_dict() == {"yi-thm1": "holds", "yi-thm2": "premises-unmet"}
    assert frame.loc["yi-thm1", "margin"] == report["yi-thm1"].margin > 0
    panels = report.plot().axes
    assert [axes.get_title("left") or axes.get_title() for axes in panels] == [
        "yi-thm1: regret",
        "yi-thm1: violation",
    ]
    violation = np.maximum(run(Yi(), tracking(4)).g[:, 0], 0).cumsum()
    np.testing.assert_allclose(panels[1].lines[0].get_ydata(), violation)
    with pytest.raises(KeyError, match="yi-thm1"):
        report["yi-step"]


def test_a_report_survives_pickling_with_built_in_claims_and_lambdas(tracking):
    limit, problem = 0.1, tracking(4)
    own = Claim(
        "own", "", lambda run: (run.loss, limit), premises={"rounds": lambda run: run.T > 1}
    )
    report = verify(Yi(), problem, claims=["yi-step", "yi-thm1", own])
    loaded = pickle.loads(pickle.dumps(report))
    assert str(loaded) == str(report)
    assert str(verify(Yi(), problem, claims=[found.claim for found in loaded.values()])) == str(
        report
    )
