import numpy as np
import pandas as pd
import pytest
from comparators.by_sorting import path_length
from hypothesis import given, settings
from hypothesis import strategies as st

import ocolt
from ocolt.problems import portfolio


def load(reference, name):
    path = reference / "data" / f"{name}_relatives.csv"
    return path, np.loadtxt(path, delimiter=",", skiprows=1)


def test_prices_become_relatives_and_remarks_are_left_out():
    prices = pd.DataFrame({"a": [1, 2, 1], "b": [4, 4, 5], "note": ["", "split", ""]})
    with pytest.warns(ocolt.OcoltWarning, match="'note'"):
        problem = portfolio.build(data=prices)
    assert ocolt.comparator(problem, [0.5, 0.5]).loss == pytest.approx(-np.log([1.5, 0.875]))


PRICES = pd.DataFrame(
    {"OAK": [4, 5, 4], "LOW": [8, 4, 6]}, pd.date_range("2024-01-01", periods=3, name="date")
)


@pytest.mark.parametrize("form", ["wide", "long", "long frame"])
@pytest.mark.parametrize("values", ["prices", "relatives", "returns", "percent"])
def test_every_form_of_one_market_gives_the_same_relatives(values, form, tmp_path):
    returns = PRICES.pct_change().dropna()
    table = {"relatives": 1 + returns, "returns": returns, "percent": 100 * returns}.get(
        values, PRICES
    )
    table = table if form == "wide" else table.melt(ignore_index=False)
    table.to_csv(tmp_path / "a.csv")
    data = table.reset_index() if form == "long frame" else tmp_path / "a.csv"
    (relatives,) = portfolio.build(data=data, values=values).data.values()
    assert relatives == pytest.approx(np.array([[1.25, 0.5], [0.8, 1.5]]), rel=1e-15)


@pytest.mark.parametrize(
    "names",
    [["Open", "High", "Low", "Close"], ["Close", "Adj Close"], ["AAPL.Close", "AAPL.Volume"]],
)
def test_quotes_of_one_asset_are_no_portfolio(names):
    with pytest.raises(ocolt.DataError, match=r"columns=.*close"):
        portfolio.build(data=pd.DataFrame(2.0, range(3), names))


@pytest.mark.parametrize(
    ("columns", "remedy"),
    [
        ({"Price": [2.5, 2.6], "Volume": [900, 700]}, "columns='price'"),
        ({"Year": [2001, 2002], "OAK": [2.5, 2.6]}, "index='Year'"),
        ({"opened": [1.7e9, 1.7e9 + 60], "OAK": [2.5, 2.6]}, "index='opened'"),
        ({"2019": [1, 2], "2020": [2, 3], "2021": [3, 4]}, "Transpose"),
    ],
)
def test_what_is_no_asset_is_not_traded(columns, remedy):
    with pytest.raises(ocolt.DataError, match=remedy):
        portfolio.build(data=pd.DataFrame(columns))


def test_quotes_in_another_language_are_queried():
    quotes = [[7.1, 7.5, 7.0, 7.3], [7.3, 7.8, 7.2, 7.6], [7.6, 7.7, 7.1, 7.4]]
    with pytest.warns(ocolt.OcoltWarning, match="open, high, low and close"):
        portfolio.build(data=pd.DataFrame(quotes, columns=["Erster", "Hoch", "Tief", "Schluss"]))


def test_relatives_that_are_taken_for_prices_are_queried():
    relatives = np.random.default_rng(0).lognormal(0, 0.02, (100, 3))
    with pytest.warns(ocolt.OcoltWarning, match='values="relatives"'):
        portfolio.build(data=pd.DataFrame(relatives))


@pytest.mark.parametrize("cap", [1, 0.4, 0.25])
def test_path_length_with_many_ties(cap):
    relatives = np.random.default_rng(0).choice([0.98, 1.0, 1.03], (60, 6))
    problem = portfolio.build(data=pd.DataFrame(relatives), values="relatives", cap=cap)
    assert ocolt.minimizers(problem).path_length == pytest.approx(
        path_length(relatives, cap), rel=1e-9
    )


def test_the_sp500_file(reference):
    path, relatives = load(reference, "sp500")
    result = ocolt.run(ocolt.Yi(), portfolio.build(data=path, values="relatives", cap=1))
    metrics = result.metrics()
    assert np.isfinite(list(metrics.values())).all()
    assert np.exp(metrics["static_regret"] - metrics["loss"]) == pytest.approx(4.068627, abs=5e-7)
    assert metrics["path_length"] == pytest.approx(path_length(relatives, 1), rel=1e-9)


def test_the_tied_days_of_the_nyse_file(reference):
    """Each with the day before it. tests/benchmarks/portfolio.py checks the whole file."""
    _, relatives = load(reference, "nyse_o")
    tied = np.flatnonzero((relatives == relatives.max(axis=1, keepdims=True)).sum(axis=1) > 1)
    days = relatives[np.union1d(tied - 1, tied)]
    problem = portfolio.build(data=pd.DataFrame(days), values="relatives", cap=1)
    assert len(tied) > 10
    assert ocolt.minimizers(problem).path_length == pytest.approx(path_length(days, 1), rel=1e-9)


@settings(max_examples=10)
@given(seed=st.integers(0, 10_000), cap=st.sampled_from([1, 0.4, 0.3]))
def test_ties_among_assets_that_do_not_move(seed, cap):
    """The least loss is then exactly 0, which gives no scale to judge a multiplier by."""
    relatives = np.random.default_rng(seed).choice([0.98, 1.0], (25, 6), p=[0.3, 0.7])
    problem = portfolio.build(data=pd.DataFrame(relatives), values="relatives", cap=cap)
    assert ocolt.minimizers(problem).path_length == pytest.approx(
        path_length(relatives, cap), rel=1e-9
    )
