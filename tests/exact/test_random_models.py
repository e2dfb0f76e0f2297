"""`tests/benchmarks/random_models.py` runs these by the thousand."""

import pytest
from exact.random_models import outcome


@pytest.mark.parametrize("seed", range(40))
def test_a_random_model_has_its_planted_answer_or_is_flagged(seed):
    verdict, seen = outcome(seed)
    assert verdict in ("certified", "flagged"), seen
    assert float(seen.split()[-1]) < 1e-6, seen


@pytest.mark.parametrize("seed", [523, 1273, 5398, 6688])
def test_an_auxiliary_variable_that_drifts_does_not_flag_a_steady_x(seed):
    assert outcome(seed)[0] == "certified"
