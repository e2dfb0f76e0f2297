"""Files as public sources publish them, and the options that settle what is doubtful."""

import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from ocolt import DataError, OcoltWarning, read_table
from ocolt.cli.data_files import table_from

GAPS = "day,a,b\n2024-01-01,1,5\n2024-01-02,,6\n2024-01-03,3,n/a\n2024-01-04,4,8\n"
LONG = "date,ticker,close,volume\n2024-01-01,OAK,1,9\n2024-01-02,OAK,2,9\n2024-01-01,ELM,3,9\n"
SECTIONS = "Returns\n\n,a,b\n200712,0.5,1\n200801,1.5,2\n\nBy year\n,a,b\n2007,7,8\n\nCopyright\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "data.csv").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "data.csv", **options)

    return read


def dated(*days):
    return "when,a\n" + "".join(f"{day},{place}\n" for place, day in enumerate(days))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["Nov-23", "Dec-23", "Jan-24"], ["2023-11-01", "2023-12-01", "2024-01-01"]),
        (["Dec 99", "Jan 00"], ["1999-12-01", "2000-01-01"]),
        (["12/31/69", "12/31/99", "12/31/09"], ["1969-12-31", "1999-12-31", "2009-12-31"]),
        (["30-Jun-72", "30-Jun-73"], ["1972-06-30", "1973-06-30"]),
        (["2024-01-01 10:00 UTC+02:00"], ["2024-01-01 08:00"]),
        (["2024-01-01 10:00 GMT-5"], ["2024-01-01 15:00"]),
        (["2024-01-01T10:00-05:00"], ["2024-01-01 15:00"]),
        (["23.04.2019 01:00 - 23.04.2019 02:00 (CET)"], ["2019-04-23 01:00"]),
        (["2019-04-23 01:00 - 02:00"], ["2019-04-23 01:00"]),
        (["29/10/2023 02:00 (CET) - 29/10/2023 03:00 (CET)"], ["2023-10-29 02:00"]),
        (["2023-Q4", "2024Q1"], ["2023-10-01", "2024-01-01"]),
        (["2024-01-01/2024-01-07"], ["2024-01-01"]),
        (["2024/01/01 to 2024/01/07"], ["2024-01-01"]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*the year or the day")
def test_dates(read, written, meant):
    assert list(read(dated(*written)).index) == list(pd.to_datetime(meant))


def test_first_days_of_months_are_not_days_of_january(read):
    months = pd.date_range("2003-01-01", periods=30, freq="MS")
    with pytest.warns(OcoltWarning, match="date_format"):
        assert list(read(dated(*months.strftime("%m/%d/%y"))).index) == list(months)


@pytest.mark.parametrize(
    ("text", "option", "expected"),
    [
        (GAPS, {"missing": "drop"}, {"a": [1, 4], "b": [5, 8]}),
        (GAPS, {"missing": "carry"}, {"a": [1, 1, 3, 4], "b": [5, 6, 6, 8]}),
        ("a,b\n1,2\n3,x\n5,6\n", {"columns": "A"}, {"a": [1, 3, 5]}),
        (dated("2024-01-02", "2024-01-03", "2024-01-01"), {"sort": True}, {"a": [2, 0, 1]}),
        (dated("01/02/2024", "02/01/2024"), {"date_format": "%d/%m/%Y"}, {"a": [1, 0]}),
        (dated("Mar-24", "Dec-22"), {"date_format": "%b-%y"}, {"a": [1, 0]}),
        ("a,b\n1,2\n3,4\nTotal,6\n", {"skip": 4}, {"a": [1, 3], "b": [2, 4]}),
        (dated("Transform:", "2024-01-01", "2024-01-02"), {"skip": [2]}, {"a": [1, 2]}),
        ("date,a\n2024-Q2,1\n2024-Q1,:\n", {"missing": "drop"}, {"a": [1]}),
        (
            "id,date,a\n7,20240101,1\n7,20240102,2\n8,20240101,3\n8,20240102,4\n",
            {"long": "id"},
            {"7": [1, 2], "8": [3, 4]},
        ),
        ("a\tb\n1,234\t5\n", {"decimal": "."}, {"a": [1234], "b": [5]}),
        (
            LONG + "2024-01-02,ELM,4,9\n",
            {"long": "ticker", "columns": "close"},
            {"OAK": [1, 2], "ELM": [3, 4]},
        ),
    ],
)
def test_a_refusal_names_the_option_that_lifts_it(read, text, option, expected):
    with pytest.raises(DataError, match=rf"\b{next(iter(option))}(=| such as)"):
        read(text)
    assert read(text, **option).to_dict("list") == expected


@pytest.mark.parametrize("code", [-99.99, -999, 9999, "M"])
def test_a_code_for_a_gap(read, code):
    text = f"a,b\n0.5,1\n{code},2\n-0.25,3\n"
    told = pytest.raises if code == "M" else pytest.warns
    with told(DataError if code == "M" else OcoltWarning, match=f"missing_code={code!r}"):
        read(text)
    with pytest.raises(DataError, match=r"row \d, column 'a'.*missing="):
        read(text, missing_code=code)
    assert read(text, missing_code=code, missing="carry")["a"].tolist() == [0.5, 0.5, -0.25]


def test_the_dates_may_be_named_among_the_columns(read):
    assert list(read(GAPS, columns=["day", "b"], skip=(3, 4))["b"]) == [5, 8]


@pytest.mark.parametrize("skip", ["2-3", [2, "x"], 2.5, True])
def test_rows_to_skip_must_be_numbered(read, skip):
    with pytest.raises(DataError, match="skip takes a row's number"):
        read("a\n1\n2\n3\n", skip=skip)


def test_rows_of_an_array_are_not_skipped_in_name_only(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(4.0))
    with pytest.raises(DataError, match="text or xlsx file only"):
        read_table(tmp_path / "a.npy", skip=2)


def test_several_codes(read):
    table = read("a\n1\n-99.99\nM\n2\n3\n", missing_code=[-99.99, "M"], missing="drop")
    assert table["a"].tolist() == [1, 2, 3]


def test_the_chosen_index_wins_over_an_earlier_column_of_dates(read):
    text = "updated,geo,period,value\n" + "".join(
        f"2024-06-30,{geo},{period},{value}\n"
        for geo, period, value in zip("AABB", ["2023-01", "2023-02"] * 2, range(4), strict=True)
    )
    assert read(text, index="period", long=True).to_dict("list") == {"A": [0, 1], "B": [2, 3]}
    assert read("a,unix\n1,1700000060\n2,1700000000\n", index="unix")["a"].tolist() == [2, 1]


@pytest.mark.parametrize("name", ["Close/Last", "OAK.Close", "<CLOSE>", "Close*", "OAK Close"])
def test_a_column_is_found_by_a_word_of_its_name(read, name):
    assert list(read(f"OAK Adj Close,Closed,{name}\n1,2,3\n", columns="close")) == [name]


@pytest.mark.parametrize("dates", ["2019,2020,2021", "2024-01-31,2024-02-29,2024-03-31"])
def test_dates_along_a_row_are_names(read, dates):
    table = read(f"Source,A bank\n\ncountry,{dates}\nA,1.5,2,3\nB,4.5,5,6\n")
    assert list(table) == ["country", *dates.split(",")]
    assert len(table) == 2


def test_99_among_its_like_is_a_number(read):
    assert read("a\n97\n99\n90\n")["a"].tolist() == [97, 99, 90]


def test_gaps_can_be_kept_but_not_carried_into_the_first_row(read):
    assert read(GAPS, missing="keep").isna().sum().tolist() == [1, 1]
    with pytest.raises(DataError, match='missing="drop"'):
        read("a,b\n,1\n2,3\n", missing="carry")


def test_a_date_that_one_series_lacks_is_a_gap(read):
    with pytest.raises(DataError, match=r"'ELM'.*2024-01-02.*missing="):
        read(LONG, long=True, columns="close")
    assert list(read(LONG, long=True, missing="drop")) == [
        *("close OAK", "close ELM", "volume OAK", "volume ELM")
    ]


@given(order=st.permutations(range(12)))
def test_long_form_in_any_order_is_the_wide_table(order, tmp_path_factory):
    days = pd.date_range("2024-01-01", periods=4, name="date", unit="us")
    wide = pd.DataFrame(np.arange(12.0).reshape(4, 3), days, ["A", "B", "C"])
    path = tmp_path_factory.mktemp("long") / "data.csv"
    wide.melt(ignore_index=False).iloc[order].to_csv(path)
    assert_frame_equal(read_table(path, long=True)[["A", "B", "C"]], wide, check_freq=False)


@pytest.mark.parametrize("assets", [["OAK"], ["OAK", "ELM"], ["A", "B", "C", "D"]])
def test_a_header_of_several_rows(read, assets):
    names = pd.MultiIndex.from_product([["Close", "Adj Close"], assets], names=["Price", "Ticker"])
    days = pd.date_range("2024-01-01", periods=3, name="Date")
    written = pd.DataFrame(np.arange(3 * len(names)).reshape(3, -1) + 0.5, days, names)
    table = read(written.to_csv(), columns="close")
    assert list(table) == [f"Close {asset}" for asset in assets]
    assert table.to_numpy().tolist() == written["Close"].to_numpy().tolist()
    assert list(table.index) == list(days)


def test_a_row_of_units_and_a_blank_name(read):
    assert list(read("date,load,wind\n,MW,pu\n2024-01-01,5,0.5\n")) == ["load MW", "wind pu"]
    assert list(read("a,b\n-,MW\n1,2\n")) == ["a -", "b MW"]
    with pytest.raises(DataError, match="row 2, column 'a' is empty"):
        read("a,label\n,yes\n1,no\n")
    assert read("A,\x85,C\n1.5,2.5,3.5\n").to_numpy().tolist() == [[1.5, 2.5, 3.5]]


def test_several_tables_in_one_file(read):
    with pytest.warns(OcoltWarning, match="several tables.*sheet="):
        assert read(SECTIONS)["a"].tolist() == [0.5, 1.5]
    assert read(SECTIONS, sheet=2).to_dict("list") == {"a": [7], "b": [8]}
    months = read(SECTIONS, sheet=1, date_format="%Y%m").index
    assert list(months.strftime("%Y-%m")) == ["2007-12", "2008-01"]
    with pytest.raises(DataError, match="2 tables"):
        read(SECTIONS, sheet=3)


@pytest.mark.parametrize("first", ["200711", "20071130", "1990"])
def test_numbers_that_look_like_dates_are_queried(read, first):
    with pytest.warns(OcoltWarning, match="not read as a date.*date_format"):
        read(f"{first},0.5\n{first},1.5\n")


def test_index_value_pairs_are_refused_and_times_of_day_are_not(read):
    with pytest.raises(DataError, match="LIBSVM"):
        read("+1 1:0.3 4:1\n-1 2:1\n")
    assert len(read("1.5 10:30\n2.5 11:30\n")) == 2


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    for sheet, value in (book.active, 1), (book.create_sheet("Late"), 2):
        sheet.append(["a"])
        sheet.append([value])
        sheet["XFD50000"].number_format = "0.00"  # Padded to here, it would not fit in memory.
    book.save(tmp_path / "data.xlsx")
    return tmp_path / "data.xlsx"


def test_sheets(workbook):
    assert read_table(workbook, sheet="Late")["a"].tolist() == [2]
    assert read_table(workbook, sheet=1)["a"].tolist() == [1]
    with pytest.raises(DataError, match="Did you mean 'Late'"):
        read_table(workbook, sheet="late")


@pytest.mark.parametrize("part", ["xl/worksheets/sheet1.xml", "xl/workbook.xml", "xl/styles.xml"])
def test_a_damaged_workbook(workbook, part):
    with zipfile.ZipFile(workbook) as archive:
        start = archive.getinfo(part).header_offset + 30 + len(part)
    content = workbook.read_bytes()
    workbook.write_bytes(content[:start] + b"\x07" + content[start + 1 :])
    with pytest.raises(DataError, match="save it again"):
        read_table(workbook)


def test_options_after_the_name_of_a_file(tmp_path):
    (tmp_path / "a.csv").write_text(GAPS.replace("a,b", "Adj Close,b"))
    with pytest.raises(DataError, match=re.escape("data.csv:missing=drop")):
        table_from(tmp_path / "a.csv")
    table = table_from(f"{tmp_path}/a.csv:columns=[b, adj close],Missing=carry,missing-code=6")
    assert table.to_dict("list") == {"b": [5, 5, 5, 8], "Adj Close": [1, 1, 3, 4]}
