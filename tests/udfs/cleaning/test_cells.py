from datetime import UTC, date, datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightscore.udfs.cleaning.cells import clean
from nightscore.udfs.cleaning.rule import ARROW_TYPES, Rule, Spelling

FAULT = object()


def cleaned(cells, type, decimal=".", order=None, **settings):
    result = clean(
        pa.array(cells, pa.string()), Rule("x", type, **settings), Spelling(decimal, order)
    )
    faults = result.faults.to_pylist() if result.faults else [None] * len(cells)
    assert result.values.type == ARROW_TYPES[type]
    return [FAULT if f else v for v, f in zip(result.values.to_pylist(), faults, strict=True)]


@pytest.mark.parametrize(
    ("decimal", "expected"),
    [
        (".", {"1,234.5": 1234.5, "12,34,567": 1234567, "1 234": 1234, "1'234.5": 1234.5}),
        (".", {"(5.5)": -5.5, "5-": -5, "\u22125": -5, "$1,000": 1000, "-$3": -3, " 7\xa0": 7}),
        (
            ".",
            {"5e+05": 500000, "1.4005E7": 14005000, ".5": 0.5, "NA": None, "nan": None, "": None},
        ),
        (
            ".",
            dict.fromkeys(["1,5", "12,34", "0,123", "inf", "1e999", "0x10", "5%", "1.2.3"], FAULT),
        ),
        (",", {"1.234,5": 1234.5, "1,234": 1.234, "1.234": 1234, "1\u202f234,5 €": 1234.5}),
        (",", {"1.5": FAULT, "1,234.5": FAULT, "0.123": FAULT}),
        (None, {"1,5": 1.5, "1.5": 1.5, "1.234": FAULT, "1,234": FAULT, "12": 12}),
    ],
)
def test_numbers(decimal, expected):
    assert cleaned(list(expected), "number", decimal) == list(expected.values())
    assert [cleaned([cell], "number", decimal)[0] for cell in expected] == list(expected.values())


def test_integers_keep_every_digit_or_are_refused():
    cells = ["9007199254740993", "-9007199254740993.0", "2.0", "5e+05", "1.5", "1.2E+17", "9" * 19]
    assert cleaned(cells, "integer") == [2**53 + 1, -(2**53) - 1, 2, 500000, FAULT, FAULT, FAULT]


def test_text_keeps_zeros_and_refuses_what_a_spreadsheet_rounded():
    assert cleaned(["007", "NA", " a ", "4.11111E+15"], "text") == ["007", "NA", "a", FAULT]
    assert cleaned(["6037", "6037.0", "NY"], "text", digits=5) == ["06037", "06037", "NY"]


def test_sentinels_match_by_value_and_are_counted():
    rule = Rule("x", "number", missing=("1111", "Exempt"))
    result = clean(pa.array(["1111.0", "1,111", "EXEMPT", "11"]), rule, Spelling())
    assert result.values.to_pylist() == [None, None, None, 11]
    assert result.changes == {'"1111" read as missing': 2, '"Exempt" read as missing': 1}


def test_recodes_and_allowed_values_ignore_case():
    settings = {"recode": {"1": "male", "F": "female"}, "allowed": ("male", "female")}
    cells = ["1.0", "f", "MALE", "x", None]
    assert cleaned(cells, "category", **settings) == ["male", "female", "male", FAULT, None]


def test_a_recode_gives_a_plain_number_whatever_the_files_decimal_mark():
    assert cleaned(["low", "1,5"], "number", ",", recode={"low": "0.125"}) == [0.125, 1.5]


@pytest.mark.parametrize(
    ("outside", "result"), [("reject", FAULT), ("missing", None), ("keep", 121)]
)
def test_what_happens_outside_a_range(outside, result):
    assert cleaned(["18", "120", "121"], "integer", min=18, max=120, outside=outside) == [
        18,
        120,
        result,
    ]


def test_a_label_that_no_list_names_is_never_taken_as_favourable():
    assert cleaned(["2", "1", "0", "", "NA"], "label", recode={"2": "1", "1": "0"}) == [
        1,
        0,
        FAULT,
        None,
        None,
    ]


def test_booleans():
    assert cleaned(["Yes", "FALSE", "1.0", "n", "maybe"], "boolean") == [
        True,
        False,
        True,
        False,
        FAULT,
    ]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-02", "2024/1/2", "20240102", "02/01/2024", "2.1.2024", "2 Jan 2024"),
        *("02JAN2024", "January 2nd, 2024", "Tue, 02 Jan 2024", "2024-01-02 00:00:00"),
    ],
)
def test_date_spellings(cell):
    assert cleaned([cell], "date", order="day_first") == [date(2024, 1, 2)]


def test_dates_that_are_impossible_or_ambiguous_are_faults():
    cells = [
        "2024-02-30",
        "2024-13-01",
        "1/2/24",
        "02/01/2024",
        "99999",
        "03/03/2024",
        "9999-12-31",
    ]
    assert cleaned(cells, "date") == [*[FAULT] * 5, date(2024, 3, 3), date(9999, 12, 31)]
    assert cleaned(["1/2/24"], "date", format="%m/%d/%y") == [date(2024, 1, 2)]


def test_one_cells_zone_is_not_lent_to_the_next():
    cells = [
        "2024-01-02T03:00+02:00",
        "2024-01-02 03:00",
        "1/2/2024 12:30 AM",
        "1/2/2024 3:00:00 PM",
    ]
    times = [(1, 0), (3, 0), (0, 30), (15, 0)]
    expected = [datetime(2024, 1, 2, *time, tzinfo=UTC) for time in times]
    assert cleaned(cells, "timestamp", order="month_first") == expected


@given(st.lists(st.decimals(-(10**9), 10**9, places=2), max_size=5), st.sampled_from(".,"))
def test_any_grouped_amount_reads_back(amounts, decimal):
    marks = str.maketrans(".,", ",.") if decimal == "," else {}
    cells = [f"{amount:,}".translate(marks) for amount in amounts]
    assert cleaned(cells, "number", decimal) == [float(amount) for amount in amounts]


@given(
    st.datetimes(timezones=st.just(UTC)).filter(lambda time: time.year >= 1000),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%fZ", "%d/%m/%Y %I:%M:%S.%f %p", "%d %B %Y %H:%M:%S,%f"]),
)
def test_any_time_reads_back(time, format):
    assert cleaned([time.strftime(format)], "timestamp", order="day_first") == [time]


@given(
    st.lists(st.none() | st.text("0123456789.,-+eE ()/:$TZanM'\u0663", max_size=12), max_size=6),
    st.sampled_from(list(ARROW_TYPES)),
    st.sampled_from([".", ",", None]),
)
def test_a_cell_is_cleaned_the_same_whatever_stands_beside_it(cells, type, decimal):
    assert cleaned(cells, type, decimal) == [cleaned([cell], type, decimal)[0] for cell in cells]
