"""Seeded instances that meet the premises of the true claims."""

import math

import cvxpy as cp
import numpy as np

import ocolt
from ocolt import OGD, Problem, Vaze, Yi, YiExperts

DOMAINS = ("box", "polytope", "ball", "ellipsoid", "l1-ball", "l3-ball", "log-sum-exp")


def _scaled(rng):
    return 10 ** rng.uniform(-1.5, 0.5)


def _either(*choices):
    """Draws one of several methods, each a function of the generator."""
    return lambda rng: choices[rng.integers(len(choices))](rng)


def _default_or(kind, **draws):
    return _either(lambda rng: kind(), lambda rng: kind(**{k: f(rng) for k, f in draws.items()}))


def _strong(kind):
    return lambda rng: kind(strong_convexity=rng.choice([2.0, 1.0]))


def _share(rng):
    return rng.uniform(0.1, 0.9)


def _falling(rng):
    step = _scaled(rng)
    return lambda t: step / t


FIXED = {
    "ogd": _either(_default_or(OGD, step=_scaled), lambda rng: OGD(step=_falling(rng))),
    "ogd-strong": _strong(OGD),
    "yi": lambda rng: Yi(alpha0=10 ** rng.uniform(-1, 1), c=_share(rng)),
    "yi-strong": _strong(Yi),
    "yi-experts": lambda rng: YiExperts(),
    "yu-neely": _default_or(ocolt.YuNeely, gamma=lambda rng: 1.2 * _share(rng)),
    "yu-neely-doubling": lambda rng: ocolt.YuNeely(doubling=True),
    "ader": _default_or(ocolt.Ader, surrogate=lambda rng: False, rate=_scaled),
    "mahdavi": _default_or(ocolt.Mahdavi, step=lambda rng: _scaled(rng) / 10),
    "jenatton": _default_or(ocolt.Jenatton, beta=_share),
    "jenatton-strong": _strong(ocolt.Jenatton),
    "yuan-lamperski": _default_or(ocolt.YuanLamperski, beta=_share),
    "yuan-lamperski-strong": _strong(ocolt.YuanLamperski),
    "polyak-steps": _default_or(ocolt.PolyakSteps, step=_scaled),
    "sword-plus-plus": _default_or(ocolt.SwordPlusPlus, rate=_scaled),
    "scream": _default_or(ocolt.Scream, switching_cost=_scaled, decay=lambda rng: True),
    "saol": _default_or(ocolt.SAOL, warm_start=lambda rng: True),
    "online-newton-strong": _default_or(ocolt.OnlineNewton, epsilon=_scaled),
    "frank-wolfe": lambda rng: ocolt.FrankWolfe(),
}
MOVING = {
    "mokhtari-strong": _default_or(ocolt.Mokhtari, mu=lambda rng: 2 + _scaled(rng), damping=_share),
    "mosp": _default_or(ocolt.MOSP, step=_scaled, dual_step=_scaled),
    "bansap": _default_or(ocolt.BanSaP, points=lambda rng: 1),
    "cao-liu": _default_or(ocolt.CaoLiu, path_length=_scaled),
    "cao-liu-bandit": lambda rng: ocolt.CaoLiu(bandit=True),
    "vqb": _default_or(ocolt.VQB, case=lambda rng: 2),
    "recoo": _default_or(ocolt.RECOO, epsilon=_scaled),
    "recoo-strong": _strong(ocolt.RECOO),
    "sinha-vaze": lambda rng: ocolt.SinhaVaze(),
    "sinha-vaze-strong": _strong(ocolt.SinhaVaze),
    "drift-plus-penalty": _default_or(ocolt.DriftPlusPenalty, v=_scaled, alpha=_scaled),
    "coldq": _default_or(ocolt.COLDQ, epsilon=lambda rng: _scaled(rng) / 50, path_exponent=_share),
    "coldq-strong": _strong(ocolt.COLDQ),
    "nested-projection": _default_or(ocolt.NestedProjection, step=_falling),
    "nested-ogd": _default_or(ocolt.NestedOGD, step=_falling),
    "nested-ogd-strong": _strong(ocolt.NestedOGD),
    "optimistic": _default_or(ocolt.Optimistic, rate=_scaled),
    "mirror-descent": lambda rng: ocolt.MirrorDescent(geometry="euclidean", mixing=_share(rng) / 9),
    "dual-descent": _default_or(ocolt.DualDescent, step=_scaled),
    "greedy": _default_or(ocolt.Greedy, spread=lambda rng: False),
}
"""Half of their instances have constraints that move."""
SMOOTH = ("sword-plus-plus",)
FORESEEN = ("greedy",)
"""Their bounds need each round to be known before its decision."""
FAMILIES = (*FIXED, *MOVING, "vaze", "exponentiated-gradient")


def domain(kind, x, rng):
    """A set that holds 0 and lies within 3 of it."""
    n = x.size
    if kind == "box":
        return [x >= -rng.uniform(0.3, 1.4, n), x <= rng.uniform(0.3, 1.4, n)]
    if kind == "polytope":
        return [cp.abs(x) <= 1.2, rng.normal(size=(4, n)) @ x <= rng.uniform(0.3, 1, 4)]
    if kind == "ball":
        return [cp.norm(x - 0.1) <= rng.uniform(0.5, 2)]
    if kind == "ellipsoid":
        rotation = np.linalg.qr(rng.normal(size=(n, n)))[0]
        return [cp.norm(np.diag(rng.uniform(0.5, 3, n)) @ rotation @ x) <= 1]
    if kind == "l1-ball":
        return [cp.norm1(x) <= rng.uniform(0.5, 2)]
    if kind == "l3-ball":
        return [cp.pnorm(x, 3) <= rng.uniform(0.5, 1.5)]
    return [cp.log_sum_exp(cp.hstack([x, -x])) <= math.log(2 * n) + 0.2]


def instance(family, seed, most_rounds=60):
    """The method, the arguments of `verify`, and words for what was drawn."""
    rng = np.random.default_rng([seed, *family.encode()])
    kind = DOMAINS[seed % len(DOMAINS)]
    adaptive, rounds = bool(rng.random() < 0.35), int(rng.integers(5, most_rounds))
    x = cp.Variable(int(rng.integers(1, 5)))
    build = {"vaze": _local, "exponentiated-gradient": _on_the_simplex}.get(family, _long_term)
    method, parts, draw, constraint = build(family, x, rng, rounds)
    if "domain" in parts:
        kind = "simplex"
    else:
        parts["domain"] = domain(kind, x, rng)
    # The constants of a moving constraint need the data, and so does a forecast.
    adaptive = adaptive and "moving" not in constraint and family not in FORESEEN
    if adaptive:
        arguments = {"problem": Problem(x, **parts), "adversary": draw, "rounds": rounds}
    else:
        played = [draw(t, None) for t in range(1, rounds + 1)]
        data = {name: np.array([values[name] for values in played]) for name in played[0]}
        parts |= {"assume": None, "data": data, "forecast": data if family in FORESEEN else None}
        arguments = {"problem": Problem(x, **parts)}
    return method, arguments, (family, kind, constraint, "adaptive" if adaptive else "oblivious")


def _unit(vector):
    return vector / max(np.linalg.norm(vector), 1e-12)


def _long_term(family, x, rng, rounds):
    """0 meets every constraint strictly."""
    n, theta = x.size, cp.Parameter(x.size, name="theta")
    moving = family in MOVING and rng.random() < 0.5
    shift = cp.Parameter(n, name="shift") if moving else np.zeros(n)
    rows = rng.normal(size=(2, n))
    affine = [rows @ (x - shift) <= rng.uniform(0.1, 0.3, 2) * np.linalg.norm(rows, axis=1)]
    offset = x - shift - 0.3 * _unit(rng.normal(size=n))
    curved = [cp.sum_squares(offset) <= 0.2 if rng.random() < 0.5 else cp.norm(offset) <= 0.4]
    constraint = str(rng.choice(["affine", "curved", "both"]))
    constraints = {"affine": affine, "curved": curved, "both": affine + curved}[constraint]
    losses = [cp.sum_squares(x - theta), theta @ x, cp.norm1(x - theta)]
    loss = losses[0 if family.endswith("-strong") else rng.integers(2 + (family not in SMOOTH))]
    drift, noise, period = rng.normal(size=n), rng.uniform(0, 1), rng.integers(2, rounds)
    sway = rng.choice([0.01, 0.09])

    def draw(t, played):
        target = (-1) ** (t // period) * drift + noise * rng.normal(size=n)
        if played is not None:  # Makes the point that was played a poor one.
            target = (1 if loss is losses[1] else -1) * played + 0.1 * target
        shifted = {"shift": sway * _unit(rng.normal(size=n))} if moving else {}
        return {"theta": 2 * _unit(target)} | shifted

    parts = {"loss": loss, "constraints": constraints, "assume": {"lipschitz_f": 10}}
    return (FIXED | MOVING)[family](rng), parts, draw, "moving " * moving + constraint


def _on_the_simplex(family, x, rng, rounds):
    theta = cp.Parameter(x.size, name="theta")

    def draw(t, played):
        return {"theta": rng.uniform(-1, 1, x.size) if played is None else _unit(played)}

    loss = theta @ x if rng.random() < 0.5 else cp.sum_squares(x + theta)
    method = _default_or(ocolt.MirrorDescent, v=_scaled, alpha=_scaled)(rng)
    return method, {"loss": loss, "domain": [x >= 0, cp.sum(x) == 1]}, draw, "none"


def _local(family, x, rng, rounds):
    n, theta, center = x.size, *(cp.Parameter(x.size, name=name) for name in ("theta", "center"))
    a, c = rng.uniform(0.5, 2, n), 10 ** rng.uniform(-0.3, 0.8, n)
    spread = rng.uniform(0, 1)

    def draw(t, played):
        away = rng.normal(size=n) if played is None else -played + 0.01 * rng.normal(size=n)
        jump = _unit(away) if t % 7 == 1 or played is not None else None
        draw.target = draw.target if jump is None else jump
        return {"theta": 2 * draw.target, "center": spread * 0.1 * _unit(rng.normal(size=n))}

    # The constraint holds at 0, wherever its centre is drawn.
    level = (0.1 * c.max()) ** 2 * spread + 10 ** rng.uniform(-2, 1)
    parts = {
        "loss": cp.sum_squares(cp.multiply(a, x - theta)),
        "constraints": [cp.sum_squares(cp.multiply(c, x - center)) <= level],
        "assume": {"lipschitz_f": 10 * a.max() ** 2, "lipschitz_g_row": 6.2 * c.max() ** 2},
    }
    return Vaze(10 ** rng.uniform(-1.5, 0), alpha=rng.uniform(0.1, 1)), parts, draw, "curved"


def applicable(report):
    """Its findings, but for a bound on the violation where there is no constraint."""
    return {name: found for name, found in report.items() if "no round" not in found.note}
