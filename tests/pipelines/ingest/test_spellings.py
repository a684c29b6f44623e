"""What lenders' systems write is read as they mean it, or refused with its cause."""

import io
import json
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pytest
from tables import cleaned, saved, task_of

from nightscore.pipelines import InputError


@pytest.fixture
def read(tmp_path):
    def read(columns, content, *settings, name="in.csv"):
        task = task_of(f"{{label: bad, columns: {{{columns}}}}}", *settings)
        return cleaned(task, saved(content, tmp_path / name))

    return read


def lines(header, rows):
    return "\n".join([header, *rows]) + "\n"


def column(found, name):
    return [record[name] for record in found.records]


def reasons(found):
    return [(reject["source_row"], reject["reason"]) for reject in found.rejects]


def workbook(rows, formats=(), first_column=1):
    book = openpyxl.Workbook()
    for at, row in enumerate(rows, 3):
        for position, value in enumerate(row):
            cell = book.active.cell(at, first_column + position, value)
            cell.number_format = dict(formats).get(position, cell.number_format)
    book.save(content := io.BytesIO())
    return content.getvalue()


FEBRUARY = [f"{n},{1 + n % 12:02}/02/2026" for n in range(299)]


@pytest.mark.parametrize("odd", [1, 5, 20])
def test_a_stated_date_order_beats_odd_cells(read, odd):
    content = lines("id,opened", [*FEBRUARY, *["0,02/13/2026"] * odd])
    found = read("opened: date", content, "source.date_order=day_first")
    assert [day.month for day in column(found, "opened")] == [2] * 299
    assert ["source.date_order" in reason for _, reason in reasons(found)] == [True] * odd


def test_a_stated_decimal_mark_beats_an_odd_cell(read):
    content = lines("id;balance", [*(f"{n};1,{200 + n}" for n in range(50)), "50;0,5"])
    found = read("balance: number", content, "source.decimal=.")
    assert column(found, "balance") == list(range(1200, 1250))
    assert reasons(found) == [(51, "a number with the other decimal mark (see source.decimal)")]


def test_one_odd_cell_decides_nothing_and_a_whole_file_does(read):
    with pytest.raises(InputError, match=r"two ways\. Set source\.date_order"):
        read("opened: date", lines("id,opened", [*FEBRUARY, "0,02/13/2026"]))
    american = lines("id,opened", [f"{day},02/{day:02}/2026" for day in range(1, 29)])
    found = read("opened: date", american, "source.date_order=day_first")
    assert column(found, "opened") == [date(2026, 2, day) for day in range(1, 29)]


@pytest.mark.parametrize(
    ("columns", "header"),
    [
        ("count: {from: '# Bad'}", "# Bad"),
        ("count: {from: 'bad%'}", "bad%"),
        ("count: {from: BAD}", "BAD"),
        ("b_ad: number", "b_ad"),
        ("id: number", "Bad %"),
    ],
)
def test_an_absent_label_takes_no_look_alike(read, columns, header):
    assert column(read(columns, f"id,{header}\n1,1\n2,0\n"), "label") == [None, None]


def test_one_header_serves_one_column(read):
    twins = "paid: number, paid_pct: number"
    (record,) = read(twins, "PAID%,PAID\n5,100\n").records
    assert (record["paid"], record["paid_pct"]) == (100, 5)
    with pytest.raises(InputError, match='column "paid" is missing'):
        read(twins, "id,Paid %\n1,5\n")
    with pytest.raises(InputError, match='column "score_1" is missing'):
        read("score1: number, score_1: number", "id,score1\n1,5\n")
    assert column(read("fee: {optional: true}, id: text", "id,Fee %\n1,5\n"), "fee") == [None]
    assert column(read("rate: number", "id,Rate %\n1,5\n"), "rate") == [5]
    (record,) = read("pay_0: number, copy: {from: PAY_0}", "id,Pay 0\n1,5\n").records
    assert record["pay_0"] == record["copy"] == 5


RATIOS = [1.234, 2.125, 12.375]
MIXED = pd.DataFrame({"ratio": RATIOS, "fee": ["0,5", "12,75", "1,250"]})


@pytest.mark.parametrize("settings", [[], ["source.decimal=,"]])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xlsx", workbook([MIXED.columns, *MIXED.values])),
        ("a.jsonl", MIXED.to_json(orient="records", lines=True)),
        ("single.parquet", MIXED.astype({"ratio": "float32"}).to_parquet()),
        ("decimal.parquet", MIXED.assign(ratio=[Decimal(str(r)) for r in RATIOS]).to_parquet()),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_typed_number_keeps_its_value_whatever_the_decimal_mark(read, name, content, settings):
    found = read("ratio: number, fee: number", content, *settings, name=name)
    assert (column(found, "ratio"), column(found, "fee")) == (RATIOS, [0.5, 12.75, 1.25])


def test_typed_and_written_numbers_in_one_column(read):
    content = workbook([["id", "x"], [1, 1.234], [2, "1.234,5"], [3, "oops"], [4, None]])
    found = read("x: number", content, name="a.xlsx")
    assert (column(found, "x"), reasons(found)) == ([1.234, 1234.5, None], [(3, "not a number")])


def test_a_sheet_gives_the_values_of_its_csv(read):
    rows = [["zip", "rate", "plain"], [2101, 0.0525, 5.25], [90210, 0.07, 7], [1, "#DIV/0!", 1]]
    formats = {0: "00000", 1: "0.00%", 2: '0.00"%"'}
    text = "zip,rate,plain\n02101,5.25%,5.25%\n90210,7.00%,7.00%\n00001,#DIV/0!,1.00%\n"
    columns = "zip: text, rate: {unit: '%'}, plain: {unit: '%'}"
    sheet, csv = read(columns, workbook(rows, formats, 2), name="a.xlsx"), read(columns, text)
    assert (sheet.records, reasons(sheet)) == (csv.records, reasons(csv))
    assert (column(sheet, "rate"), column(sheet, "zip")) == ([5.25, 7], ["02101", "90210"])
    assert column(read("rate: number", workbook(rows, formats), name="a.xlsx"), "rate") == [
        0.0525,
        0.07,
    ]
    assert reasons(read("rate: number", text))[0] == (1, "a percentage (set the column's unit)")


def test_a_workbook_that_stands_for_gigabytes_is_refused(read):
    with zipfile.ZipFile(io.BytesIO(workbook([["a"]]))) as plain:
        parts = {name: plain.read(name).decode() for name in plain.namelist()}
    parts["xl/sharedStrings.xml"] = f"<sst><si><t>{'x' * 32_000}</t></si></sst>"
    corners = (
        '<row r="1"><c r="A1"><v>1</v></c></row><row r="999999"><c r="XFD999999"><v>1</v></c></row>'
    )
    for rows in '<row><c t="s"><v>0</v></c></row>' * 100_000, corners:
        sheet = {
            "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
        }
        with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as bomb:
            for name, text in (parts | sheet).items():
                bomb.writestr(name, text)
        with pytest.raises(InputError, match=r"within \d{3} MiB of memory|Cell limit"):
            read("a: number", content.getvalue(), name="a.xlsx")


def test_a_dot_is_missing_in_every_column(read):
    columns = "n: integer, day: date, kind: category, is_new: boolean, x: number"
    (record,) = read(columns, "n,day,kind,is_new,x,bad\n.,.,.,.,.A,.\n").records
    assert set(record.values()) == {1, None}


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *((cell, (2020, 1, 31, 10, 15)) for cell in ("31JAN2020:10:15:00", "31JAN20:10:15:00.000")),
        *((cell, (2020, 1, 31, 10, 15)) for cell in ("2020-01-31-10.15.00", "20200131101500")),
        ("31-JAN-20 10.15.00.000000 PM", (2020, 1, 31, 22, 15)),
        *((cell, (2014, 2, 1)) for cell in ("Feb-2014", "February 2014", "FEB14", "Feb-14")),
        *((cell, (2014, 2, 1)) for cell in ("02/2014", "2014/02", "201402", "2014M02", "2014-Feb")),
        ("45293", (2024, 1, 2)),
        ("45293.427083333", (2024, 1, 2, 10, 15)),
    ],
)
def test_times(read, cell, expected):
    found = read("at: timestamp", f"id,at\n1,{cell}\n")
    assert column(found, "at") == [datetime(*expected, tzinfo=UTC)]


def test_days_that_may_be_counted_as_sas_does_need_their_format(read):
    with pytest.raises(InputError, match="days since 1960-01-01"):
        read("day: date", "id,day\n1,23377\n")
    found = read("day: {type: date, format: days since 1960-01-01}", "id,day\n1,23377\n")
    assert column(found, "day") == [date(2024, 1, 2)]


def test_two_digit_years(read):
    """The batch is of 1 January 2026."""

    def years(name, more=""):
        content = lines(f"id,{name}", [f"1,15-03-{year}" for year in ("94", "25", "26", "50")])
        found = read(f"{name}: {{type: date, format: '%d-%m-%y'{more}}}", content)
        return [day.year for day in column(found, name)], reasons(found)

    past, future = ([1994, 2025, 1926, 1950], []), ([1994, 2025, 2026, 2050], [])
    assert years("date_of_birth") == years("since", ", two_digit_years: past") == past
    assert years("maturity") == years("last", ", two_digit_years: future") == future
    either = "a year that could be in either century (set the column's two_digit_years)"
    assert years("day") == ([1994, 2025, 2026], [(4, either)])
    assert column(read("dob: date", "id,dob\n1,15MAR50\n"), "dob") == [date(1950, 3, 15)]


def test_accounting_formats(read):
    cells = {" $-   ": 0, " -   ": 0, "- €": 0, " $  41.50 ": 41.5, "$ (5.25)": -5.25}
    cells |= {"12.50 CR": -12.5, "12.50cr": -12.5, "12.50 DR": 12.5, "12.50+": 12.5}
    found = read("x: number", lines("id,x", [f"1,{cell}" for cell in (*cells, "-")]))
    assert column(found, "x") == list(cells.values())
    assert "either zero or no value" in found.rejects[0]["reason"]


def test_cells_that_are_wrapped_to_keep_their_zeros(read):
    content = 'id,zip,x\n="00001","=""02101""",="1.5"\n\'00002,="",2\n'
    found = read("id: text, zip: category, x: number", content)
    assert [[row[name] for name in ("id", "zip", "x")] for row in found.records] == [
        ["00001", "02101", 1.5],
        ["00002", None, 2],
    ]


@pytest.mark.parametrize(
    ("header", "end", "settings"),
    [
        ("id,x,\n", "", []),
        ("id,x\n", ",", []),
        ("id,x,\n", ",,", []),
        ("", ",", ["source.names=[id, x]"]),
    ],
)
def test_a_separator_at_the_end_of_the_header_or_of_the_rows(read, header, end, settings):
    content = header + "".join(f"L{n},{n}{end}\n" for n in range(5))
    found = read("id: text, x: number", content, *settings)
    assert (column(found, "x"), found.rejects) == (list(range(5)), [])


def test_a_shifted_row_is_not_taken_for_one_with_a_separator_at_its_end(read):
    columns, rows = "name: text, x: text", [f"L{n},{n}" for n in range(70)]
    assert len(read(columns, lines("name,x", [*rows, "Doe, Jo,"])).rejects) == 1
    padded = read(columns, lines("name,x", [*(f"{row}," for row in rows), "Doe, Jo,5"]))
    assert reasons(padded) == [(71, "a value beyond the header's last column")]


@pytest.mark.parametrize("word", ["Total", "SUM"])
def test_a_merchant_called_total_is_kept_and_a_row_of_totals_is_not(read, word):
    amounts = [1 + n * 7 % 19 for n in range(300)]
    rows = [f"{[word, 'Shop', 'Bakery'][n % 3]},{n},{amounts[n]}," for n in range(300)]
    content = lines("merchant,id,amount,memo", [*rows, f"{word},,{sum(amounts)},"])
    for columns in "merchant: category, id: integer, amount: number, memo: text", "amount: number":
        found = read(columns, content)
        assert (column(found, "amount"), reasons(found)) == (amounts, [(301, "a row of totals")])


@pytest.mark.parametrize(("first", "last"), [(10, 900), (10, 11), (1, 1000)])
@pytest.mark.parametrize("row", ["{0},{1},0", "{1},{0},0", "{0},0,{1}"])
def test_two_stray_quotes_swallow_no_row(read, first, last, row):
    memos = {first: '"Big Al', last: 'TV 55"'}
    rows = [row.format(n, memos.get(n, "shop")) for n in range(1, 1001)]
    found = read(
        "id: integer, memo: text", lines(row.format("id", "memo").replace("0", "bad"), rows)
    )
    assert column(found, "id") == [n for n in range(1, 1001) if n != first]
    assert reasons(found) == [(first, "a quote is not closed")]


def test_prose_over_several_lines_stays_one_cell(read):
    memos = ["Called, no answer\nLeft a note, again", "1 High St, Flat 2\nLeeds, West, UK\nLS1"]
    found = read("memo: text", lines("id,memo,bad", [f'1,"{memo}",0' for memo in memos]))
    assert column(found, "memo") == memos


def test_a_json_key_that_first_comes_late(read, monkeypatch):
    monkeypatch.setattr("nightscore.udfs.reading.text.BLOCK_BYTES", 200)
    rows = [{"id": n, "inner": {"fee": 1}} | ({"fee": 9} if n >= 90 else {}) for n in range(100)]
    content = "\n".join(map(json.dumps, rows))
    found = read("id: integer, fee: {optional: true}", content, name="a.jsonl")
    assert column(found, "fee") == [None] * 90 + [9] * 10


def test_special_codes_are_no_numbers_and_are_kept_apart(read):
    found = read("months: {special: [-9, -7]}", "id,months\n1,12\n2,-9.0\n3,-7\n4,\n")
    assert column(found, "months") == [12, None, None, None]
    assert column(found, "months_special") == [None, "-9", "-7", None]


def test_a_reject_keeps_no_column_that_the_task_leaves_out(read):
    content = "id,ssn,x\n1,078-05-1120,oops\n2,078-05-1120\n"
    assert [row["raw"] for row in read("id: text, x: number", content).rejects] == [
        '{"id": "1", "x": "oops"}',
        "9,999-99-9999",
    ]
