"""A file as people save it gives the clean file's records, or a message that names the cause."""

import csv
import gzip
import io
import json
import zipfile
from datetime import date

import openpyxl
import pandas as pd
import pytest
from tables import cleaned, saved, task_of

from nightscore.pipelines import InputError
from nightscore.pipelines.ingest.inputs import find_inputs

TASK = """
label: {column: Outcome, adverse: Bad, favourable: Good}
key: account_id
columns: {account_id: text, amount: number, opened: date, note: text}
"""
HEADER = ["Account ID", "Amount", "Opened", "Note", "Outcome"]
ROWS = [
    ["007", "1234.5", "2024-01-31", 'says "hi",\nthen leaves', "Bad"],
    ["12345678901234567890", "-0.25", "2024-02-01", "café", "Good"],
    ["3", "", "2024-03-04", "", ""],
]
RECORDS = [
    {"source_row": n, "account_id": id, "amount": amount, "opened": date.fromisoformat(opened)}
    | {"note": note or None, "label": label}
    for n, (id, _, opened, note, _), amount, label in zip(
        (1, 2, 3), ROWS, (1234.5, -0.25, None), (1, 0, None), strict=True
    )
]


def written(rows=ROWS, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows([header, *rows])
    return text.getvalue()


def with_column(position, *cells):
    return [[*r[:position], c, *r[position + 1 :]] for r, c in zip(ROWS, cells, strict=True)]


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name.replace("_", "."), text)
    return content.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


CLEAN = written()
TYPED = [
    [r["account_id"], r["amount"], r["opened"], r["note"], t[4]]
    for r, t in zip(RECORDS, ROWS, strict=True)
]
FORMS = {
    "clean.csv": CLEAN,
    "bom.csv": "\ufeff" + written(quoting=csv.QUOTE_ALL),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "no_last_newline.csv": CLEAN.rstrip(),
    "tabs.tsv": written(delimiter="\t"),
    "pipes.txt": written(delimiter="|"),
    "european.csv": written(with_column(1, "1.234,50", "-0,25", ""), delimiter=";"),
    "accounting.csv": written(with_column(1, "$1,234.50", "(0.25)", "N/A")),
    "title.csv": 'sep=,\n"Accounts, Q1",,,,\nAmount in dollars\n\n' + CLEAN,
    "empty_rows.csv": written([[], ROWS[0], [""] * 5, *ROWS[1:], [], [" "]]),
    "spaces.csv": written([[f" {c} " for c in r] for r in ROWS], [f" {n} " for n in HEADER]),
    "upper_case.csv": written(with_column(4, "BAD", "good", ""), [n.upper() for n in HEADER]),
    "day_first.csv": written(with_column(2, "31/01/2024", "01/02/2024", "4/3/2024")),
    "month_first.csv": written(with_column(2, "1/31/2024", "02/01/2024", "Mar 4, 2024")),
    "reordered.csv": written([["x", *r[::-1]] for r in ROWS], ["", *HEADER[::-1]]),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.zip": zipped(rows_csv=CLEAN, readme_md="About"),
    "lines.jsonl": "\n\n".join(json.dumps(dict(zip(HEADER, r, strict=True))) for r in ROWS),
    "typed.parquet": pd.DataFrame(TYPED, columns=HEADER).to_parquet(),
    "book.xlsx": workbook(About=[["Notes"]], Data=[["Accounts"], [], HEADER, *TYPED], Empty=[]),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_records(name, tmp_path):
    read = cleaned(task_of(TASK), saved(FORMS[name], tmp_path / name))
    assert (read.records, read.rejects) == (RECORDS, [])


AMBIGUOUS_DATES = written(with_column(2, "01/02/2024", "02/01/2024", "03/04/2024"))
AMBIGUOUS_NUMBERS = written(with_column(1, "1.234", "2", ""), delimiter=";")
REFUSED = {
    "empty.csv": (b"", "empty.csv is empty"),
    "blank.csv": ("\n\n", "blank.csv is empty"),
    "renamed.csv": (CLEAN.replace("Amount", "Amounts"), '"amount" is missing. .*"Amounts"'),
    "twice.csv": (
        written([[*r, "1"] for r in ROWS], [*HEADER, "AMOUNT"]),
        'both "Amount" .*"AMOUNT"',
    ),
    "dates.csv": (AMBIGUOUS_DATES, '"01/02/2024" in opened, .* two ways. Set source.date_order'),
    "mixed.csv": (written(with_column(2, "31/01/2024", "01/31/2024", "")), "mixes two spellings"),
    "numbers.csv": (AMBIGUOUS_NUMBERS, '"1.234" in amount, .* two ways. Set source.decimal'),
    "latin.csv": (CLEAN.encode("cp1252"), "not UTF-8 text.*source.encoding"),
    "wide_characters.csv": (CLEAN.encode("utf-16"), "not UTF-8 text"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode())[:-12], "cannot be read"),
    "list.json": (json.dumps(ROWS, indent=1), "not JSON Lines"),
    "sheets.xlsx": (workbook(Jan=[HEADER], Feb=[HEADER]), "several sheets that fit: Jan, Feb"),
    "long_cell.csv": (CLEAN + f"4,1,,{'x' * 2**21},Bad\n", "a cell of over 1 MiB"),
    "wide.csv": (written([], HEADER + [f"c{n}" for n in range(20_000)]), "the limit is 20,000"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_each_refusal_names_its_cause(name, tmp_path):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        cleaned(task_of(TASK), saved(content, tmp_path / name))


def test_a_file_that_unpacks_beyond_reason_is_refused(tmp_path):
    with gzip.open(tmp_path / "bomb.csv.gz", "wb") as bomb:
        bomb.writelines([CLEAN.encode(), *[b"\n" * 2**20] * 300])
    with pytest.raises(InputError, match="unpacks to over 500 times its size"):
        cleaned(task_of(TASK), tmp_path / "bomb.csv.gz")


@pytest.mark.parametrize(
    ("content", "setting", "column", "first"),
    [
        (AMBIGUOUS_DATES, "date_order=day_first", "opened", date(2024, 2, 1)),
        (AMBIGUOUS_NUMBERS, "decimal=,", "amount", 1234),
        (AMBIGUOUS_NUMBERS, "decimal=.", "amount", 1.234),
        (CLEAN.encode("utf-16"), "encoding=utf-16", "amount", 1234.5),
        (CLEAN.partition("\n")[2], f"names={HEADER}", "account_id", "007"),
        (CLEAN, f"names={HEADER}", "account_id", "007"),
    ],
)
def test_the_task_settles_what_the_file_leaves_open(content, setting, column, first, tmp_path):
    read = cleaned(task_of(TASK, f"source.{setting}"), saved(content, tmp_path / "a.csv"))
    assert (read.records[0][column], len(read.records)) == (first, 3)


def test_a_row_of_totals_is_no_record(tmp_path):
    content = CLEAN + "Total,5,2024-01-01,a firm of that name,\nTOTAL,1239.25,,,\n"
    read = cleaned(task_of(TASK), saved(content, tmp_path / "a.csv"))
    assert (read.records[:3], read.records[3]["account_id"]) == (RECORDS, "Total")
    assert [(r["source_row"], r["reason"]) for r in read.rejects] == [(5, "a row of totals")]


def test_totals_may_sum_identifiers_and_labels_but_a_merchant_may_be_called_total(tmp_path):
    task = task_of("{label: fraud, columns: {shop: text, till: text, town: text, amount: number}}")
    content = "shop,till,town,amount,fraud\nTotal,7,75001,5,0\nEsso,8,Metz,6,1\nTotal,15,,11,1\n"
    read = cleaned(task, saved(content, tmp_path / "a.csv"))
    assert [record["till"] for record in read.records] == ["7", "8"]
    assert [(r["source_row"], r["reason"]) for r in read.rejects] == [(3, "a row of totals")]


def test_json_keeps_long_numbers_and_rejects_a_broken_line(tmp_path):
    lines = '{"account_id": 12345678901234567890, "amount": 1, "opened": null, "note": [1]}'
    lines += '\n{"oops\n{"Account_ID": 2}'
    read = cleaned(task_of(TASK), saved(lines, tmp_path / "a.jsonl"))
    assert [r["account_id"] for r in read.records] == ["12345678901234567890", "2"]
    assert [(r["source_row"], r["raw"]) for r in read.rejects] == [(2, '{"oops')]


def test_folders_globs_and_uris(tmp_path):
    for name in "b.csv", "a [1].csv", "_SUCCESS", "notes.md", "old/c.csv", "region=N%2FW/d.csv":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        saved(CLEAN, tmp_path / name)

    def names(path, notes=None):
        return [input.name for input in find_inputs([path], [] if notes is None else notes)]

    assert names(tmp_path, notes := []) == ["a [1].csv", "b.csv", "d.csv"]
    assert "notes.md, old" in notes[0]
    assert names(tmp_path / "a [1].csv") == ["a [1].csv"]
    assert names(tmp_path / "*" / "?.csv") == ["c.csv", "d.csv"]
    assert names(f"{tmp_path.as_uri()}/?.csv") == ["b.csv"]
    task = task_of(TASK, "columns.region={type: text, optional: true}")
    assert {r["region"] for r in cleaned(task, tmp_path).records} == {None, "N/W"}
    with pytest.raises(InputError, match=r'no such file or folder. The nearest is "b\.csv"'):
        names(tmp_path / "bb.csv")
