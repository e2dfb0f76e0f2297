import numpy as np
import pandas as pd
import pytest

import ocolt
from ocolt.study.rates import _fit

T = np.array([100.0, 400.0, 1600.0])


def table(law, seeds=3, **keys):
    rows = [(seed, t, law(t, seed)) for seed in range(seeds) for t in T]
    return pd.DataFrame(rows, columns=["seed", "rounds", "violation"]).assign(method="a", **keys)


def fit(table, **options):
    return ocolt.fit_rates(table, metrics="violation", **options)


def test_planted_exponents_are_found_apart_and_beside_the_theory():
    both = pd.concat([table(lambda t, s: (1 + s) * t**0.25, dim=2), table(lambda t, s: t, dim=5)])
    fits = fit(both, theory={"a": {"violation": 0.5}})
    assert fits["dim"].tolist() == [2, 5]
    for column in ("exponent", "low", "high"):
        assert fits[column].tolist() == pytest.approx([0.25, 1], abs=1e-12)
    assert fits["theory"].tolist() == [0.5, 0.5]


def test_against_a_metric():
    runs = table(lambda t, s: 3 * t).assign(path_length=lambda runs: runs["rounds"] ** 2)
    assert fit(runs, against="path_length")["exponent"].item() == pytest.approx(0.5)


def test_a_seed_with_a_failed_run_is_left_out_whole():
    runs = table(lambda t, s: np.nan if (t, s) == (100, 2) else 10**s * t**0.5)
    assert fit(runs)["exponent"].item() == pytest.approx(0.5)


@pytest.mark.parametrize("law", [lambda t, s: 200 - t, lambda t, s: 1e-15 * t, lambda t, s: np.nan])
def test_no_exponent_without_positive_means(law):
    assert fit(table(law))[["exponent", "low", "high"]].isna().all(axis=None)


def test_one_seed_has_no_interval():
    assert fit(table(lambda t, s: t, seeds=1))["low"].isna().all()


@pytest.mark.parametrize("noise_in_x", [0, 0.2])
def test_intervals_cover_the_truth_as_often_as_they_say(noise_in_x):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        x = T * rng.normal(1, noise_in_x, (20, 3))
        y = T**0.75 * rng.uniform(0.5, 1.5, (20, 1)) * rng.normal(1, 0.2, (20, 3))
        _, low, high = _fit(x, y, 0.9)
        covered += low <= 0.75 <= high
    assert abs(covered - 900) < 4 * np.sqrt(1000 * 0.9 * 0.1)


def test_a_mean_that_rests_on_one_seed_has_no_interval():
    found = fit(table(lambda t, s: t * (s == 0)))
    assert found["exponent"].item() == pytest.approx(1)
    assert found[["low", "high"]].isna().all(axis=None)


def test_bad_input():
    runs = table(lambda t, s: t)
    with pytest.raises(ocolt.DataError, match="Did you mean 'rounds'"):
        fit(runs, against="round")
    with pytest.raises(ocolt.DataError, match="at least two values"):
        fit(runs[runs["rounds"] == 100])
