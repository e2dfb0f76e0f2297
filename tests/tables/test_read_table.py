import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal
from tables import forms

from ocolt import DataError, OcoltWarning
from ocolt.tables import read_table


@pytest.fixture
def read(tmp_path):
    def read(text, name="data.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return read_table(tmp_path / name)

    return read


@pytest.mark.parametrize("form", forms.DATED)
def test_each_form_gives_the_same_table(form, tmp_path):
    table = read_table(forms.write(form, tmp_path))
    assert_array_equal(table.to_numpy(), forms.PRICES, strict=True)
    assert list(table.index) == forms.DAYS
    assert [name.capitalize() for name in table] == forms.NAMES


@pytest.mark.parametrize("form", forms.UNDATED)
def test_forms_without_dates_give_the_same_numbers(form, tmp_path):
    assert_array_equal(read_table(forms.write(form, tmp_path)), forms.PRICES, strict=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("word", "rows"), [("£", 1), ("É", 3), ("€", 300)])
def test_text_is_decoded_however_little_of_it_there_is(word, rows, encoding, tmp_path):
    (tmp_path / "data.csv").write_text("a;b\n" + f"{word};2\n" * rows, encoding=encoding)
    assert read_table(tmp_path / "data.csv")["a"].tolist() == [word] * rows


@given(
    values=arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, min_side=2),
        elements=st.floats(allow_nan=False, allow_infinity=False),
    ),
    marks=st.sampled_from([",.", "\t.", " .", ";,"]),
    header=st.booleans(),
)
def test_floats_come_back_exactly(values, marks, header, tmp_path_factory):
    path = tmp_path_factory.mktemp("floats") / "data.csv"
    frame = pd.DataFrame(values).add_prefix("x")
    frame.to_csv(path, sep=marks[0], decimal=marks[1], header=header, index=False)
    assert_array_equal(read_table(path), values)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.5\n2.5\n", {0: [1.5, 2.5]}),
        ("Closing price\n1.5\n2.5\n", {"Closing price": [1.5, 2.5]}),
        ("A title\nprice\n1.5\n", {"price": [1.5]}),
        ("A title\n1.5,2\n3,4\n", {0: [1.5, 3], 1: [2, 4]}),
        ("0,1\n1,0\n", {0: [0, 1], 1: [1, 0]}),
        ("# a b\n1.5 2\n", {"a": [1.5], "b": [2]}),
        ("# by hand\n# a,b\n1.5,2\n# the end\n", {"a": [1.5], "b": [2]}),
        ("t,a\n2e30,1\n1e30,2\n", {"a": [2, 1]}),
        ("0,1,2\n0.5,1.5,2.5\n", {"0": [0.5], "1": [1.5], "2": [2.5]}),
        (",0\n0,0.5\n1,1.5\n", {"0": [0.5, 1.5]}),
        (",a\n0,0.5\n1,1.5\n", {"a": [0.5, 1.5]}),
        ("round,a\n1,0.5\n2,1.5\n", {"a": [0.5, 1.5]}),
        ("t,a\n20.5,1\n21.5,2\n", {"t": [20.5, 21.5], "a": [1, 2]}),
        ("Date,7203,6758\n2024-01-10,5,6\n2024-01-11,7,8\n", {"7203": [5, 7], "6758": [6, 8]}),
        ("a,timestamp\n1,45301.5\n2,45301.25\n", {"a": [2, 1]}),
        ("a;b\n1,234;2,500\n", {"a": [1.234], "b": [2.5]}),
        ("a;b\n1.234;2,5\n", {"a": [1234], "b": [2.5]}),
        ("a,b,c\n1.1%,−2,(3.5)\n", {"a": [0.011], "b": [-2], "c": [-3.5]}),
        ("a,label\n1,yes\n2,no\n", {"a": [1, 2], "label": ["yes", "no"]}),
    ],
)
def test_headers_and_numbers(read, text, expected):
    assert read(text).to_dict("list") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\na,b\n1,2\n3,x\n5,6\n", "row 5, column 'b' holds 'x'"),
        ("a,b\n1,2\n3,\n", "row 3, column 'b' is empty"),
        ("a,b\n1,2\n3\n", "row 3, column 'b' is empty"),
        ("a,b\nn/a,n/a\n1,2\n", "row 2, column 'a' holds 'n/a'"),
        ("a,b\n1,NaN\n2,NaN\n", "row 2, column 'b' holds 'NaN'"),
        ("a,b\n1,2\n1e999,2\n", "row 3, column 'a' holds '1e999'"),
        ("a,b\n1,2\n1_0,2\n3,4\n", "row 3, column 'a' holds '1_0'"),
        ("a\n1\n2\n3x\n", "row 4, column 'a' holds '3x'"),
        ("a,b\n1,2\n3,4\n5x\n", "row 4, column 'a' holds '5x'"),
        ("a,b\nx,3\n1,2\n4,5\n", "row 2, column 'a' holds 'x'"),
        ("a,b\n1.5x,2.5x\n1,2\n4,5\n", "row 2, column 'a' holds '1.5x'"),
        ("1.5,x,2\n1,2,3\n", "row 1, column 2 holds 'x'"),
        ("a,b\n1,2\n1,234,5\n", "row 3 has '5' in a column without a name"),
        ("a,a\n1,2\n", "2 columns are named 'a'"),
        ("a;b\n1,5;2,5\n3.5;4,5\n", "row 3, column 'a' holds '3.5', but the file's decimal mark"),
        ("a\tb\n1,234\t5\n", "could mark decimals or thousands"),
        ("a;b\n1.234;5\n987;6\n", "could mark decimals or thousands"),
        ("price\n1,5\n2,25\n", "could be a decimal mark or a separator"),
        ("0,1\n0.5,0.25\n", "could be a header or data"),
        ("d,a\n01/02/2024,1\n02/01/2024,2\n", "the day or the month first"),
        ("d,a\n2024-01-01,1\n2024-01-05,2\n2024-01-03,3\n", "row 4, column 'd' holds '2024-01-03'"),
        ("d,a\n2024-02-28,1\n2024-02-30,2\n", "'2024-02-30', which is not a date"),
        ("d,a\n2024-02-27,1\n2024-02-28,2\nTotal,3\n", "'Total', so the row seems to sum up"),
        ("day,a\nMon,1\nTue,2\nSum,3\n", "row 4, column 'day' holds 'Sum'"),
        ("a,b\n1.5,2\n# 2.5,3\n3.5,4\n", "row 3, column 'a' holds '# 2.5'"),
        ("a,b\n", "holds no numbers"),
        ("", "is empty"),
        ("\0\1\2", "not text"),
    ],
)
def test_faults_and_doubts_are_named(read, text, message):
    with pytest.raises(DataError, match=f"data.csv: .*{re.escape(message)}"):
        read(text)


def test_a_doubt_about_dates_that_cannot_change_the_order_is_a_warning(read):
    with pytest.warns(OcoltWarning, match="taking it as 2024-03-02"):
        table = read("d,a\n02/03/2024,2\n01/03/2024,1\n")
    assert table["a"].tolist() == [1, 2]


def test_dates_that_stay_text_are_a_warning(read):
    with pytest.warns(OcoltWarning, match="'3. Mai 2024', which is not read as a date"):
        assert read("Datum;a\n3. Mai 2024;1\n2. Mai 2024;2\n")["a"].tolist() == [1, 2]


def test_a_repeated_date_is_a_warning(read):
    with pytest.warns(OcoltWarning, match="row 3"):
        assert len(read("d,a\n2024-01-01,1\n2024-01-01,2\n")) == 2


def test_a_workbook_names_its_own_row(tmp_path):
    book = openpyxl.Workbook()
    for place, value in {"B3": "a", "C3": "b", "B4": 1, "C4": 2, "B5": 3, "C5": "#N/A"}.items():
        book.active[place] = value
    book.save(tmp_path / "data.xlsx")
    with pytest.raises(DataError, match="row 5, column 'b' holds '#ERROR!'"):
        read_table(tmp_path / "data.xlsx")


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[1, 2], [3, np.nan]]), "row 2, column 2 holds nan"),
        (np.array([{}]), "not an npy array of numbers"),
        (np.array([1j]), "complex128"),
    ],
)
def test_bad_arrays(array, message, tmp_path):
    np.save(tmp_path / "data.npy", array)
    with pytest.raises(DataError, match=message):
        read_table(tmp_path / "data.npy")


def test_files_that_cannot_be_read(read, tmp_path):
    for name, message in {"a.xlsx": "not an xlsx", "a.npy": "not an npy", "a.xls": "save"}.items():
        with pytest.raises(DataError, match=message):
            read("1,2\n", name)
    with pytest.raises(DataError, match="No such file"):
        read_table(tmp_path / "absent.csv")
    with (tmp_path / "large.csv").open("wb") as large:
        large.truncate(251_000_000)
    with pytest.raises(DataError, match="251 MB and the limit for its format is 250 MB"):
        read_table(tmp_path / "large.csv")


@given(text=st.text('0123456789,;.-/e% "\t\r\naJn', max_size=40))
@pytest.mark.filterwarnings("ignore::ocolt.OcoltWarning")
def test_any_text_gives_finite_numbers_or_a_data_error(text, tmp_path_factory):
    path = tmp_path_factory.mktemp("noise") / "data.csv"
    path.write_bytes(text.encode())
    try:
        table = read_table(path)
    except DataError:
        return
    assert len(table)
    assert np.isfinite(table.select_dtypes("number").to_numpy(float)).all()


@pytest.mark.parametrize("name", ["sp500_relatives", "nyse_o_relatives"])
def test_real_files_agree_with_numpy(name, reference):
    path = reference / "data" / f"{name}.csv"
    assert_array_equal(read_table(path), np.loadtxt(path, delimiter=",", skiprows=1))
